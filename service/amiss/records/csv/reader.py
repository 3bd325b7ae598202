"""Reads a CSV: finds its layout, and cuts the lines below into a sheet."""

import csv
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from amiss.errors import Refusal, Unreadable, Unusable
from amiss.records.cells import quote
from amiss.records.csv.cutting import cut_any_lines, cut_even_lines
from amiss.records.csv.layout import Layout, find_layout
from amiss.records.csv.sheet import Sheet
from amiss.records.table import Options
from amiss.settings import Limits

_LONGEST_HEADER_REMEMBERED = 16_384


def read_csv(text: bytes, limits: Limits, hints: Options) -> tuple[Sheet, Options]:
    names, decimal, sheet = hints.get("fields", ()), hints.get("decimal"), None
    # Programs send the same header each time, right above plain numbers. That needs no search for the layout.
    first_line = text[: text.find(b"\n", 0, _LONGEST_HEADER_REMEMBERED) + 1]
    usual = _layout_of_header(first_line)
    if usual and (cut := cut_even_lines(text[len(first_line) :], usual, limits)):
        sheet = Sheet(cut, usual, decimal)
        if sheet.holds_only_numbers() and set(names).issubset(sheet.names):
            return sheet, {}
    whole = text.decode()
    layout = read_layout(whole, names)
    if sheet is None or layout != usual:
        sheet = read_rows(whole[layout.start :].encode(), layout, limits, decimal)
    return sheet, {}


def read_layout(text: str, names: Collection[str] = ()) -> Layout:
    try:
        layout = find_layout(text, names)
    except csv.Error as error:
        raise Unreadable(f"not valid CSV: {error}") from None
    for name, count in Counter(layout.header).items():
        if count > 1:
            raise Unusable(f"the header names {quote(name)} twice; give each column its own name")
    return layout


def read_rows(text: bytes, layout: Layout, limits: Limits, decimal: str | None = None) -> Sheet:
    """The records in `text`, which is some or all of what lies below the header."""
    return Sheet(cut_even_lines(text, layout, limits) or cut_any_lines(text, layout, limits), layout, decimal)


@lru_cache(64)
def _layout_of_header(line: bytes) -> Layout | None:
    """None unless the whole line, taken alone, is a header."""
    with suppress(Refusal):
        layout = read_layout(text := line.decode())
        return layout if layout.header and layout.start == len(text) else None
    return None
