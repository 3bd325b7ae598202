"""How people write numbers in a CSV: with a decimal point or a decimal comma, and perhaps grouped in thousands."""

import re
from collections.abc import Mapping

POINT, COMMA = "point", "comma"
MARKS = {POINT: ".", COMMA: ","}
BETWEEN_CELLS = "\0"

_SPACERS = " '’\u00a0\u202f\u2009"
_PADDING = r"[\s\u00a0]*+"
_GROUPING = {POINT: "," + _SPACERS, COMMA: "." + _SPACERS}
_NUMBER = {
    decimal: rf"[+\-−]?(?:(?:\d++|[1-9]\d{{0,2}}(?:[{_GROUPING[decimal]}]\d{{3}})++)(?:[{mark}]\d*+)?|[{mark}]\d++)"
    r"(?:[eE][+-]?\d++)?"
    for decimal, mark in MARKS.items()
}
_PATTERNS = {decimal: re.compile(number, re.ASCII) for decimal, number in _NUMBER.items()}
_TO_PLAIN = {decimal: str.maketrans(f"{mark}−", ".-", _GROUPING[decimal]) for decimal, mark in MARKS.items()}
_EITHER = re.compile("|".join(_NUMBER.values()), re.ASCII)
_ONLY = {
    this: re.compile(rf"\0{_PADDING}(?!{_NUMBER[other]}{_PADDING}\0){_NUMBER[this]}{_PADDING}(?=\0)", re.ASCII)
    for this, other in ((POINT, COMMA), (COMMA, POINT))
}
# Without its own mark, only two groups of thousands can show a decimal mark. Looking for those is far quicker.
_GROUPED_TWICE = {
    decimal: re.compile(rf"\{grouping[0]}\d\d\d[{grouping}]", re.ASCII) for decimal, grouping in _GROUPING.items()
}


def spells_number(text: str) -> bool:
    return _EITHER.fullmatch(text) is not None


def evident_decimals(cells: str) -> set[str]:
    r"""The decimal marks of those cells, joined by `BETWEEN_CELLS`, that can be read in only one way.

    >>> [evident_decimals(cells) for cells in ("1,234\0" "0,5", "1,234.5", "1,234\0" "7")]
    [{'comma'}, {'point'}, set()]
    """
    framed = f"{BETWEEN_CELLS}{cells}{BETWEEN_CELLS}"
    possible = (decimal for decimal, mark in MARKS.items() if mark in cells or _GROUPED_TWICE[decimal].search(cells))
    return {decimal for decimal in possible if _ONLY[decimal].search(framed)}


def plain_spelling(text: str, decimal_given: Mapping[str, str], only: str | None = None) -> str | None:
    """A number as `float` reads it. If it reads both ways, as 1,234 does, its mark must be in `decimal_given`.

    >>> plain_spelling("1.053,5", {}), plain_spelling("1,234", {}), plain_spelling("1,234", {",": POINT})
    ('1053.5', None, '1234')
    """
    decimals = [decimal for decimal in ([only] if only else MARKS) if _PATTERNS[decimal].fullmatch(text)]
    if len(decimals) == 2 and ("," in text or "." in text):
        decimals = [decimal for mark, decimal in decimal_given.items() if mark in text]
    return text.translate(_TO_PLAIN[decimals[0]]) if decimals else None
