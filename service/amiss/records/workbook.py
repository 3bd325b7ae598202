"""Turns a workbook's sheet into CSV, which has the same titles, notes and totals to get past.

That is done in a process of its own. The library reads a sheet in one long call, and makes room for every cell between
its corners, so a small file can stall a worker or take all of its memory.
"""

import csv
import io
import re
import resource
import subprocess
import sys
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from functools import cache, partial
from typing import Any, NoReturn
from xml.etree import ElementTree

from amiss.errors import TooLarge, Unreadable, Unusable
from amiss.settings import MIB, Limits

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

# A cell takes about this many times as much XML as CSV.
_WORDINESS = 4
_LEAST_MEMORY, _MOST_MEMORY, _MEMORY_FOR_A_BYTE = 160 * MIB, 1024 * MIB, 16
_UNREADABLE, _UNUSABLE = 3, 4
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_ODS_PERCENTAGE = r'<table:table-cell(?=[^<>]* office:value-type="percentage")[^<>]*? office:value="'
# A cell of numbers in one of some styles, up to its value, past any formula.
_XLSX_NUMBER = r'<(?:\w+:)?c (?![^<>]*\bt="[^n])[^<>]*?\bs="(?:{})"[^<]*(?:</?(?:\w+:)?f\b[^<]*)*<(?:\w+:)?v>'
# Made at its first use, when the server has made locks cooperative.
_two_at_a_time = cache(lambda: threading.Semaphore(2))


def workbook_as_csv(body: bytes, sheet: str | None, decimal: str | None, limits: Limits) -> tuple[bytes, list[str]]:
    """The named `sheet`, or else the largest. Also gives a warning if that leaves others unread."""
    too_large = TooLarge(
        f"unpacked, the workbook is past {limits.named('body_bytes')}, {limits.named('values')} or "
        f"{limits.named('read_seconds')}; clear any cells far from the table, or save it as CSV"
    )
    try:
        parts = zipfile.ZipFile(io.BytesIO(body)).infolist() if body.startswith(SIGNATURES[0]) else []
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Unreadable("the workbook is damaged or cut short; save or send it again") from None
    if (unpacked := sum(part.file_size for part in parts) or len(body)) > _WORDINESS * limits.body_bytes:
        raise too_large
    memory = min(_LEAST_MEMORY + _MEMORY_FOR_A_BYTE * unpacked, _MOST_MEMORY)
    arguments = [memory, int(limits.read_seconds) + 1, limits.body_bytes, 2 * limits.values, decimal or ""]
    command = [sys.executable, "-P", "-X", "utf8", "-m", __name__, *map(str, arguments)]
    with _two_at_a_time():
        done = subprocess.run([*command, (sheet or "").replace("\0", "")[:256]], input=body, capture_output=True)
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode:
        raise {_UNREADABLE: Unreadable(said), _UNUSABLE: Unusable(said)}.get(done.returncode, too_large)
    return done.stdout, [said] if said else []


def _convert(memory: int, seconds: int, most_bytes: int, most_cells: int, decimal: str, wanted: str) -> None:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

    for limit, most in (resource.RLIMIT_CORE, 0), (resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory):
        with suppress(ValueError):  # macOS has no limit on memory.
            resource.setrlimit(limit, (most, most))
    is_zipped = (body := sys.stdin.buffer.read()).startswith(SIGNATURES[0])
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_with_percentages_as_shown(body) if is_zipped else body))
        shown = [
            each.name
            for each in book.sheets_metadata
            if (each.typ, each.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        ]
        names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()] if wanted else shown
        sheets = [
            sheet for sheet in map(partial(book.get_sheet_by_name, load_merged_cells=False), names) if sheet.height
        ]
    except PasswordError:
        _end(_UNREADABLE, "the workbook has a password; save it without one")
    except (CalamineError, zipfile.BadZipFile, zlib.error, SyntaxError) as error:
        cause = f"this is no workbook, or a damaged one ({error}); save it again, or as CSV, and not in a zip"
        _end(1 if "limit exceeded" in str(error) else _UNREADABLE, cause)
    if not sheets:
        _end(_UNUSABLE, f"no such sheet holds records; the workbook has {', '.join(map(repr, shown[:20]))}")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if sheet.height * sheet.width > most_cells:
        _end(1, "")
    writer, written = csv.writer(sys.stdout, lineterminator="\n"), sys.stdout.write("sep=,\n")
    as_text = partial(_text, "," if decimal == "comma" else ".")
    for row in sheet.iter_rows() if is_zipped else _rows_of_xls(body, sheet):
        if (written := written + writer.writerow(map(as_text, row[-sheet.width :]))) > most_bytes:
            _end(1, "")
    _end(
        0, f"only the largest sheet, {sheet.name!r}, was read; choose another with the option sheet" * (len(sheets) > 1)
    )


def _with_percentages_as_shown(body: bytes) -> bytes:
    """A cell that shows 35% holds 0.35, and in a CSV it is 35. The library tells no formats, so it is given 35."""
    book, before_value = zipfile.ZipFile(io.BytesIO(body)), _ODS_PERCENTAGE
    if "xl/styles.xml" in book.namelist():
        styles = ElementTree.fromstring(book.read("xl/styles.xml"))
        codes = {"9": "%", "10": "%"} | {
            each.get("numFmtId"): _LITERAL.sub("", each.get("formatCode", ""))
            for each in styles.iterfind("{*}numFmts/*")
        }
        cell_styles = enumerate(styles.iterfind("{*}cellXfs/*"))
        if not (shown := [str(at) for at, style in cell_styles if "%" in codes.get(style.get("numFmtId"), "")]):
            return body
        before_value = _XLSX_NUMBER.format("|".join(shown))
    percentage = re.compile(rf"({before_value})(-?\d*\.?\d+(?:[eE][+-]?\d{{1,3}})?)".encode())
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as changed:
        for name in book.namelist():
            changed.writestr(
                name, percentage.sub(lambda cell: b"%b%r" % (cell[1], _hundredfold(cell[2].decode())), book.read(name))
            )
    return copy.getvalue()


def _rows_of_xls(body: bytes, sheet: Any) -> Iterator[list[Any]]:
    """With its percentages as shown. Another library knows the formats of this older kind."""
    import xlrd  # type: ignore[import-untyped]

    book = xlrd.open_workbook(
        file_contents=body, formatting_info=True, on_demand=True, ignore_workbook_corruption=True, logfile=io.StringIO()
    )
    codes = [_LITERAL.sub("", book.format_map[style.format_key].format_str or "") for style in book.xf_list]
    style_at = book.sheet_by_name(sheet.name).cell_xf_index
    for down, row in enumerate(sheet.to_python(skip_empty_area=False)):
        shown = (type(cell) in (int, float) and "%" in codes[style_at(down, at)] for at, cell in enumerate(row))
        yield [_hundredfold(str(cell)) if is_shown else cell for cell, is_shown in zip(row, shown, strict=True)]


def _hundredfold(number: str) -> float:
    return float(Decimal(number).scaleb(2))


def _text(mark: str, cell: Any) -> str:
    if isinstance(cell, timedelta):
        return f"{_text(mark, cell.total_seconds())} s"
    if isinstance(cell, float):  # A fourth decimal shows that the mark does not group thousands.
        text = str(cell)
        return (f"{text}0" if text[-4:-3] == "." and "e" not in text else text.removesuffix(".0")).replace(".", mark)
    return str(cell)


def _end(status: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


if __name__ == "__main__":
    _convert(*map(int, sys.argv[1:5]), *sys.argv[5:])  # type: ignore[arg-type]
