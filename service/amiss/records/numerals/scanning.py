"""Compiled loops over text. Its last byte must be one that no number holds, so that no loop passes its end."""

from fractions import Fraction

import numpy as np
from numba import njit

from amiss.maths.compiling import cached_njit

_OPEN, _CLOSE, _COMMA, _QUOTE, _SPACE, _TAB, _RETURN, _NEWLINE = b'[]," \t\r\n'
_ZERO, _NINE, _POINT, _MINUS, _PLUS, _SMALL_E, _CAPITAL_E = b"09.-+eE"
_MOST_DIGITS, _FARTHEST_POWER = 18, 250
# Each power of ten as the nearest float, and what that leaves.
_POWERS = np.array(
    [
        (float(power), float(power - Fraction(float(power))))
        for power in (Fraction(10) ** exponent for exponent in range(-_FARTHEST_POWER, _FARTHEST_POWER + 1))
    ]
)
# Counting references to the text at each call would take longer than reading the number.
_step = njit(_nrt=False, forceinline=True, error_model="numpy")  # type: ignore[call-overload]


@cached_njit()
def scan_list(text: np.ndarray) -> np.ndarray:
    """The rows of a JSON list, or none."""
    numbers, refused = np.empty(_count(text, _COMMA) + 1), np.empty((0, 0))
    if _code(text, 0) != _OPEN:
        return refused
    at, count, width = _past_blanks(text, 1), 0, 0
    has_rows = _code(text, at) == _OPEN
    while True:
        if has_rows and _code(text, at) != _OPEN:
            return refused
        first, at = count, at + has_rows
        while True:
            number, at = _number(text, _past_blanks(text, at))
            if np.isnan(number):
                return refused
            numbers[np.uint64(count)], count, at = number, count + 1, _past_blanks(text, at)
            if not has_rows or _code(text, at) != _COMMA:
                break
            at += 1
        width = width or count
        if count - first != width or (has_rows and _code(text, at) != _CLOSE):
            return refused
        at = _past_blanks(text, at + has_rows)
        if _code(text, at) != _COMMA:
            return numbers.reshape(-1, width) if _code(text, at) == _CLOSE and at == len(text) - 2 else refused
        at = _past_blanks(text, at + 1)


@cached_njit()
def scan_lines(text: np.ndarray, delimiter: int, is_numeric: np.ndarray) -> np.ndarray:
    """The numeric cells of every line, or of none."""
    rows, width, refused = _count(text, _NEWLINE), len(is_numeric), np.empty((0, 0))
    if rows * width > len(text):
        return refused
    numbers, at = np.empty((rows, _count(is_numeric, True))), 0
    for row in range(rows):
        column = 0
        for cell in range(width):
            if is_numeric[cell]:
                number, at = _number(text, _past_spaces(text, at))
                if np.isnan(number):
                    return refused
                numbers[row, np.uint64(column)], column, at = number, column + 1, _past_spaces(text, at)
            else:
                while _code(text, at) != delimiter and _code(text, at) != _QUOTE and _code(text, at) >= _SPACE:
                    at += 1
            is_last = cell == width - 1
            at += is_last and _code(text, at) == _RETURN
            if _code(text, at) != (_NEWLINE if is_last else delimiter):
                return refused
            at += 1
    return numbers


@_step
def _code(text: np.ndarray, at: int) -> int:
    """An unsigned index spares Numba's check for a negative one."""
    return text[np.uint64(at)]


@_step
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """The JSON number at this place, or NaN, and the place after it."""
    is_negative = _code(text, at) == _MINUS
    start = at + is_negative
    digits, at = _digits(text, start, 0)
    count, exponent = at - start, 0
    if digits < 0 or count == 0 or (count > 1 and _code(text, start) == _ZERO):
        return np.nan, at
    if _code(text, at) == _POINT:
        digits, end = _digits(text, at + 1, digits)
        exponent, at = at + 1 - end, end
        if digits < 0 or exponent == 0:
            return np.nan, at
    if _code(text, at) == _SMALL_E or _code(text, at) == _CAPITAL_E:
        is_small = _code(text, at + 1) == _MINUS
        start = at + 1 + (is_small or _code(text, at + 1) == _PLUS)
        power, at = _digits(text, start, 0)
        if not 0 < at - start <= 3:
            return np.nan, at
        exponent += -power if is_small else power
    if abs(exponent) > _FARTHEST_POWER:
        return np.nan, at
    number = _nearest_float(digits, exponent)
    return -number if is_negative else number, at


@_step
def _digits(text: np.ndarray, at: int, whole: int) -> tuple[int, int]:
    """`whole` with these digits after it, or -1 if they are too many, and the place after them."""
    while _ZERO <= _code(text, at) <= _NINE:
        if whole >= 10 ** (_MOST_DIGITS - 1):
            return -1, at
        whole, at = 10 * whole + _code(text, at) - _ZERO, at + 1
    return whole, at


@_step
def _nearest_float(digits: int, exponent: int) -> float:
    """The float nearest to digits × 10^exponent, or NaN if two are too nearly as near to tell."""
    head = float(digits)
    if digits < 2**53 and -22 <= exponent <= 0:  # Both are exact, so the division's own rounding is right.
        return head / _POWERS[_FARTHEST_POWER - exponent, 0]
    power, power_left = _POWERS[_FARTHEST_POWER + exponent, 0], _POWERS[_FARTHEST_POWER + exponent, 1]
    # Dekker's product: halves multiply exactly, and so show what the product of the wholes lost.
    product, (a, b), (c, d) = head * power, _halves(head), _halves(power)
    left = a * c - product + a * d + b * c + b * d + (head * power_left + (digits - int(head)) * power)
    doubt = product * 2.0**-95
    return product + left if product + (left - doubt) == product + (left + doubt) else np.nan


@_step
def _halves(number: float) -> tuple[float, float]:
    stretched = number * (2.0**27 + 1)
    high = stretched - (stretched - number)
    return high, number - high


@_step
def _is_blank(code: int) -> bool:
    return code <= _SPACE and ((code == _SPACE) | (code == _NEWLINE) | (code == _RETURN) | (code == _TAB))


@_step
def _past_blanks(text: np.ndarray, at: int) -> int:
    while _is_blank(_code(text, at)):
        at += 1
    return at


@_step
def _past_spaces(text: np.ndarray, at: int) -> int:
    while _code(text, at) == _SPACE:
        at += 1
    return at


@_step
def _count(items: np.ndarray, wanted: int) -> int:
    count = 0
    for at in range(len(items)):
        count += items[at] == wanted
    return count
