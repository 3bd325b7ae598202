"""Bytes become UTF-8, in blocks of whole lines."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from amiss.errors import TooLarge, Unreadable
from amiss.settings import Limits

BLOCK_BYTES = 1 << 17
"""Text of this size is read in a few milliseconds."""

# Python has these codecs too, and some of them take quadratic time.
_NOT_CHARACTER_SETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape", "utf-7")
# Given more to choose from, a guess takes one "ä" for Chinese.
_GUESSED = ["cp1252", "cp1251"]
_OTHER_KINDS = re.compile(
    rb"(?P<PDF>%PDF-)|(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG)|(?P<xz>\xfd7zXZ)|(?P<zstd>\(\xb5/\xfd)|(?P<bzip2>BZh\d1AY)"
)
_LONGEST_RECORD = 1 << 17
# A quotation mark opens a cell only at the cell's start.
_RECORDS = re.compile(rb'(?:(?:[^"\r\n]++|(?<=[^;\t,| \r\n"])"++|(?:"[^"]*+")++)*+[\r\n])*+')


def refuse_other_kinds(start: bytes) -> None:
    if found := _OTHER_KINDS.match(start):
        raise Unreadable(f"this is a file in {found.lastgroup} format, and no table; save or unpack its records as CSV")


def as_utf8(body: bytes, charset: str | None = None) -> bytes:
    refuse_other_kinds(body)
    encoding = charset or json.detect_encoding(body)
    if encoding == "utf-8" and body.isascii():
        return body  # Spares two copies of a large one.
    with suppress(LookupError, ValueError):
        if codecs.lookup(encoding).name not in _NOT_CHARACTER_SETS:
            return body.decode(encoding).removeprefix("\ufeff").encode()
    if not charset and b"\0" not in body:
        from charset_normalizer import from_bytes

        if guesses := list(from_bytes(body, cp_isolation=_GUESSED, threshold=1)):
            return str(min(guesses, key=lambda guess: (guess.chaos, guess.encoding != _GUESSED[0]))).encode()
    raise Unreadable(
        f"the text cannot be decoded{f' as {charset!r}' if charset else ''}; save it as UTF-8, or name its encoding, "
        "as in Content-Type: text/csv; charset=shift_jis"
    )


def chunks_of(text: bytes, start: int = 0) -> Iterator[bytes]:
    return (text[at : at + BLOCK_BYTES] for at in range(start, len(text), BLOCK_BYTES))


def whole_lines(chunks: Iterable[bytes], limits: Limits, quoted: bool = False) -> Iterator[bytes]:
    """The same text, cut only between lines and, if cells may be `quoted`, not inside one. No block is a short tail."""
    held, size = list[bytes](), 0
    for chunk in chunks:
        if held and len(chunk) >= BLOCK_BYTES // 2 and (end := chunk.find(b"\n") + 1 or chunk.find(b"\r") + 1):
            block, chunk = b"".join([*held, chunk[:end]]), chunk[end:]
            end = _end_of_records(block) if quoted else len(block)
            yield block[:end]
            held, size = [block[end:]], 0
        held.append(chunk)
        if (size := size + len(chunk)) > limits.body_bytes:
            raise too_long(limits)
    yield b"".join(held)


def too_long(limits: Limits) -> TooLarge:
    return TooLarge(
        f"a line or a JSON document is longer than {limits.named('body_bytes')}; save the records one a line"
    )


def _end_of_records(block: bytes) -> int:
    """Past the last line break outside quotation marks. A mark that stays open for too long is a stray one."""
    lines = _RECORDS.match(block) if b'"' in block else None
    return lines.end() if lines and len(block) - lines.end() < _LONGEST_RECORD else len(block)
