"""The shape of a JSON text, read from its brackets and commas before any value is built."""

import numpy as np

from amiss.errors import TooLarge
from amiss.records.faults import too_many
from amiss.settings import Limits

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},"'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def outline_of(text: bytes) -> bytes:
    r"""The brackets and commas that lie outside strings.

    >>> outline_of(rb'{"a[\",": [[1, 2], [3, 4]]}')
    b'{[[,],[,]]}'
    """
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = text.translate(None, _NOT_STRUCTURE)
    if b'"' in marks:
        marks = marks.replace(b'""', b"")
    if b'"' not in marks:
        return marks
    codes = np.frombuffer(marks, np.uint8)
    quotes = codes == ord('"')
    return codes[~(np.logical_xor.accumulate(quotes) | quotes)].tobytes()


def check_outline(outline: bytes, limits: Limits, record_depth: int) -> None:
    """Refuse what would be too deep or too much to build. Exact counts are checked again on the table."""
    if len(outline) <= limits.json_depth:
        return
    steps = np.frombuffer(outline.translate(_STEPS, b","), np.int8)
    depths = steps.cumsum(dtype=np.int16)
    if depths.max(initial=0) > limits.json_depth:
        raise TooLarge(f"the JSON is nested deeper than {limits.named('json_depth')}; send flatter records")
    room_for_options = 100_000
    if len(steps) > limits.records and (
        np.count_nonzero((depths == record_depth) & (steps == 1)) > limits.records + room_for_options
    ):
        raise too_many("records", limits)
    if len(outline) - len(steps) // 2 > limits.values + limits.records + room_for_options:
        raise too_many("values", limits)
