"""The time of each record, as programs and spreadsheets write it."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import chain, filterfalse, takewhile
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from amiss.records.cells import quote
from amiss.records.faults import Fault, Faults
from amiss.records.pacing import in_pieces
from amiss.records.spelling import read_number
from amiss.records.table import Table

ORDERS = ("day-first", "month-first", "year-first")

_DAY = 86_400
_HASHABLE = (str, int, float, type(None))
_YEAR_1000, _YEAR_9999 = -30_610_224_000, 253_370_764_800
# In days since 1899-12-30, from 1980 to 2100.
_SERIAL_DAYS, _SERIAL_1970 = (29_221, 73_051), 25_569
_ZONE = r"(?:UTC|GMT)?\s*[+-]\d\d?:?(?:\d\d)?(?: [A-Z]+)?|Z|UTC|MSK|MES?Z|(?!OCT|OKT|SEPT)[A-Z]{2,3}T"
_AFTER_MINUTES = rf"(?:[.,:](\d+))?\s*(?:([AP])\.? ?M\.?|UHR)?\s*({_ZONE})?(?:\s*[(\[].*)?(?=\s|$)"
_CLOCK = re.compile(
    r"(?:^|[\s_,:@]\s*|(?<=\d)T|(?<=\d{8})-|(?<=[日일]))(\d\d?)(:)(\d\d?)(?::(\d\d?))?" + _AFTER_MINUTES
)
_CLOCK_WITHOUT_COLONS = re.compile(r"(?<=\d)[ _T](\d\d?)([.H-]|(?=\d{4}))(\d\d)(?:\2(\d\d))?" + _AFTER_MINUTES + "$")
# Others, such as CST and IST, stand for several offsets.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2}
_ZONE_HOURS |= {"EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_ZONE_HOURS |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_OFFSET_IN_NAME = re.compile(r"^\(PDH-.*\((-?\d{1,3})\)$|(?:UTC|GMT) ?([+-])([01]?\d)(?::([0-5]\d))?\b")
_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
_PART_NAME = re.compile(r"date|day|datum|time|(?:uhr)?zeit", re.IGNORECASE)
_DURATION_NAME = re.compile(r"dur|elapsed|took|uptime|latency", re.IGNORECASE)
_MONTH_NAMES = ["JAN ENE GEN", "FEB FÉV", "MAR MÄR MRZ MRT", "APR AVR ABR", "MAY MAI MEI MAG", "JUN GIU", "JUL LUG"]
_MONTH_NAMES += ["AUG AOÛ AGO", "SEP SET", "OCT OKT OTT", "NOV", "DEC DEZ DÉC DIC"]
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTHS |= {"JUIN": 6, "JUIL": 7}
_DATE_PART = re.compile(r"(\d+)(?:ST|ND|RD|TH)?|([^\W\d_]+)")
_SHORT_WEEKDAY = re.compile(r"^[A-Z]{2}\b")
_NOT_THE_DATE = re.compile(r"(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|AT|DE|[A-Z]+(?:TAG|WOCH|DI|DAG)|[年月日년월일]")


class TimeForm(NamedTuple):
    """What only the whole column can tell."""

    date_order: str | None = None
    numbers: str = "unix"
    """`unix`; `serial`, for a spreadsheet's days; or `digits`, as in 20261231."""


def read_times(table: Table, field: str, faults: Faults, zone: str = "UTC", form: TimeForm | None = None) -> np.ndarray:
    """(size,) Unix seconds. Records without a time are added to `faults`. `zone` is for times that name none."""
    form, local = form or time_form(table, field), _zone_in_name(field) if zone == "UTC" else ZoneInfo(zone)
    if _holds_text(table, field):
        times = np.concatenate([np.empty(0), *(_each_once(cells, form, local) for cells in _cells(table, field))])
    elif form.numbers == "unix":
        times = unix_seconds(table.column(field).values)
    else:
        numbers = in_pieces(table.column(field).values.tolist())
        times = np.concatenate([_each_once(some, form, local) for some in numbers])
    unread = np.flatnonzero(~((times >= _YEAR_1000) & (times < _YEAR_9999)))
    posted = list(chain.from_iterable(_cells(table, field))) if len(unread) else []
    for index in chain.from_iterable(in_pieces(unread.tolist())):
        faults.setdefault(index, _fault(field, posted[index]))
    return times


def time_form(table: Table, field: str) -> TimeForm:
    if _holds_text(table, field):
        is_year_first = _first_text(table, field)[:4].isdigit()
        return TimeForm(table.date_order or (None if is_year_first else _evident_order(table, field)))
    numbers = table.column(field).values
    least, most = np.fmin.reduce(numbers, initial=math.inf), np.fmax.reduce(numbers, initial=-math.inf)
    if _SERIAL_DAYS[0] < least <= most < _SERIAL_DAYS[1] and (table.from_spreadsheet or "dat" in field.lower()):
        return TimeForm(numbers="serial")
    if any(19e6 * scale < least <= most < 21e6 * scale for scale in (1, 1e2, 1e4, 1e6)):
        digits = TimeForm(numbers="digits")
        if all(
            math.isfinite(_seconds(float(number), digits, UTC))
            for number in (least, most, *numbers[:100])
            if number == number
        ):
            return digits
    return TimeForm()


def iso_seconds(text: Any, local: tzinfo = UTC) -> float:
    """NaN unless it is ISO 8601."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        return (moment if moment.tzinfo else datetime.combine(moment, moment.time(), local)).timestamp()
    except (AttributeError, ValueError):
        return math.nan


def iso_time(seconds: float) -> str:
    """
    >>> iso_time(1798884000), iso_time(0.25)
    ('2027-01-02T10:00:00Z', '1970-01-01T00:00:00.250Z')
    """
    moment = datetime.fromtimestamp(round(seconds, 3), UTC)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds").replace("+00:00", "Z")


def is_time(text: Any) -> bool:
    """Whether it is a date in words or marks, with or without a time of day."""
    return type(text) is str and len(text) > 5 and not text.isdigit() and any(_readings(_split(text)[0]))


def other_parts(table: Table, field: str) -> list[str]:
    """The fields that complete its times: a time of day for a date, a date for a time of day, or a year's months."""
    if field.lower() == _CALENDAR[0]:
        parts = list(takewhile(table.names.__contains__, table.spelled(_CALENDAR[1:])))
        return parts if len(parts) > 1 else []
    day, clock, _ = _split(own := _first_text(table, field))
    if bool(clock) == any(_readings(day)) or field not in table.names:
        return []
    at = table.names.index(field)
    beside = (*table.names[at + 1 : at + 2], *table.names[max(at - 1, 0) : at])
    for other in filterfalse(_DURATION_NAME.search, (*beside, *filter(_PART_NAME.fullmatch, table.names))):
        # 090000 is a time of day only under such a name, and with its zeros.
        more = _first_text(table, other, exact=bool(_PART_NAME.fullmatch(other)))
        whole = _split(f"{more} {own}" if clock else f"{own} {more}")
        if (
            other != field
            and (clock or ":" in more or (len(more) == 6 and more.isdigit()))
            and whole[1]
            and any(_readings(whole[0]))
        ):
            return [other]
    return []


def _holds_text(table: Table, field: str) -> bool:
    return is_time(_first_text(table, field)) or bool(other_parts(table, field) or table.column(field).bad.any())


def _cells(table: Table, field: str) -> Iterator[list[Any]]:
    """In pieces, each joined with its other parts."""
    cells, *others = (
        chain.from_iterable(table.parts(name, exact=True)) for name in (field, *other_parts(table, field))
    )
    for piece in in_pieces(map(_joined, cells, *others) if others else cells):
        are_plain = set(map(type, piece)).issubset(_HASHABLE)
        yield piece if are_plain else [cell if type(cell) in _HASHABLE else quote(cell) for cell in piece]


def _joined(*cells: Any) -> str | None:
    if None in cells or "" in cells:
        return None
    parts = [str(cell).removesuffix(".0") for cell in cells]
    return " ".join(parts) if len(parts) == 2 else "{}-{}-{} {}:{}:{}".format(*parts, 0, 0, 0)


def _each_once(cells: list[Any], form: TimeForm, local: tzinfo) -> np.ndarray:
    known = {cell: _seconds(cell, form, local) for cell in set(cells)}
    return np.fromiter(map(known.__getitem__, cells), float, len(cells))


def _first_text(table: Table, field: str, exact: bool = False) -> str:
    """Of numbers, only one that may be a date, as 20261231."""
    cells = next(table.parts(field, exact))[:100]
    if isinstance(cells, np.ndarray):
        return f"{cells[0]:.0f}" if len(cells) and 19e6 < cells[0] < 21e6 else ""
    return next((str(cell) for cell in cells if cell and type(cell) in (str, int)), "")


def _zone_in_name(field: str) -> tzinfo:
    """Loggers give it once, in the header. Windows gives the minutes that UTC is ahead."""
    bias, sign, hours, minutes = found.groups("0") if (found := _OFFSET_IN_NAME.search(field)) else "0000"
    offset = timedelta(hours=int(hours), minutes=int(minutes) - int(bias))
    return timezone(-offset if sign == "-" else offset)


def unix_seconds(numbers: Any) -> Any:
    """Seconds reach 1e11 in the year 5138, and milliseconds did in 1973. The finer units follow suit."""
    return numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], np.abs(numbers), "right")


def _seconds(cell: Any, form: TimeForm, local: tzinfo) -> float:
    if type(cell) is str and cell[4:14:3] in ("--T:", "-- :") and math.isfinite(seconds := iso_seconds(cell, local)):
        return seconds
    with suppress(TypeError, ValueError, OverflowError, KeyError):
        if type(cell) is not str or cell.strip().replace(".", "", 1).isdigit():
            number = float(cell)
            if form.numbers == "serial":  # A spreadsheet keeps too few digits for less than a second.
                return iso_seconds(iso_time(round((number - _SERIAL_1970) * _DAY))[:-1], local)
            digits = f"{number:.0f}"
            return (
                float(unix_seconds(number))
                if form.numbers == "unix"
                else iso_seconds(f"{digits[:8]}T{digits[8:] or '00'}", local)
            )
        day, clock, zone = _split(cell)
        readings = _readings(day)
        chosen = readings[ORDERS.index(form.date_order)] if form.date_order else len(set(readings)) == 1 and readings[0]
        if not chosen:
            return iso_seconds(cell, local)  # Its rarer forms, such as 2026-W10-1.
        moment = datetime.fromisoformat(f"{chosen}T{clock or '00'}")
        if moment.tzinfo is None and zone and zone != local.tzname(moment):
            local = timezone(timedelta(hours=_ZONE_HOURS[zone]))
        return (moment if moment.tzinfo else moment.replace(tzinfo=local)).timestamp()
    return math.nan


@lru_cache(16)
def _split(text: str) -> tuple[str, str, str]:
    """The date as it is written, the time of day as ISO 8601 has it, and the name of a zone that has no offset.

    >>> _split("Mar 2, 2026 2:05 pm PST"), _split("02/Mar/2026:14:05:00 +0100")
    (('MAR 2, 2026', '14:05:00.0', 'PST'), ('02/MAR/2026', '14:05:00.0+0100', ''))
    """
    found = _CLOCK.search(text := text[:80].upper().strip()) or _CLOCK_WITHOUT_COLONS.search(text)
    if found is None:
        return text, "", ""
    hour, _, minute, second, fraction, half, zone = found.groups("")
    hours = int(hour) % 12 + 12 * (half == "P") if half else int(hour)
    offset = "" if zone.isalpha() else re.sub(r"[A-Z\s]|(?<=[+-])(?=\d(?:\D|$))", lambda at: "" if at[0] else "0", zone)
    clock = f"{hours:02}:{minute:0>2}:{second:0>2}.{fraction or 0}{offset}"
    return f"{text[: found.start()]} {text[found.end() :]}".strip(), clock, "" if offset else zone


def _readings(text: str) -> tuple[date | None, ...]:
    return _readings_on(text, int(time.time() // _DAY))


@lru_cache(4096)
def _readings_on(text: str, today: int) -> tuple[date | None, ...]:
    """In each of the `ORDERS`. A date without a year is the latest such day."""
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", text)
    parts = [part for part in _DATE_PART.findall(_SHORT_WEEKDAY.sub("", text)) if not _NOT_THE_DATE.fullmatch(part[1])]
    numbers, words = [number for number, _ in parts if number], [word for _, word in parts if word]
    if len(parts) not in (2, 3) or len(words) > 1 or (not words and read_number(text)):
        return None, None, None
    if words:
        month = _MONTHS.get(words[0][:4]) or _MONTHS.get(words[0][:3], 0)
        numbers.sort(key=lambda number: len(number) == 4)
        numbers = ["1", str(month), *numbers] if len(numbers[0]) == 4 else [numbers[0], str(month), *numbers[1:]]
    elif is_year_first := len(numbers[0]) == 4:
        numbers = [*numbers, "1"][2::-1]
    day, month_, year = [*numbers, ""][:3]
    # Only a plain pair of numbers can be either way round. Nobody puts the month first between points.
    is_fixed = bool(words) or is_year_first or "." in text
    day_first = _date(year, month_, day, today)
    month_first = day_first if is_fixed else _date(year, day, month_, today)
    has_short_year = not words and len(day) == len(year) == 2
    return day_first, month_first, _date(day, month_, year, today) if has_short_year else day_first


def _date(year: str, month: str, day: str, today: int) -> date | None:
    latest = date.fromtimestamp((today + 1) * _DAY)
    with suppress(ValueError, OverflowError):
        if year:
            return datetime.strptime(f"{year} {month} {day}", "%Y %m %d" if len(year) > 2 else "%y %m %d").date()
        return date(latest.year - ((int(month), int(day)) > (latest.month, latest.day)), int(month), int(day))
    return None


def _evident_order(table: Table, field: str) -> str | None:
    """The order in which most of the dates exist and, of several, the one in which time runs evenly. None is open."""
    days, moments, today = dict[str, None](), 0, date.today().toordinal() + 1
    for cells in _cells(table, field):
        texts = [cell for cell in dict.fromkeys(cells) if type(cell) is str]
        days |= dict.fromkeys(_split(text)[0] for text in texts)
        moments += len(texts)
    readings = [_readings(day) for piece in in_pieces(days) for day in piece]
    orders: dict[tuple[int, ...], str] = {}
    for at, order in enumerate(ORDERS):
        orders.setdefault(tuple(dict.fromkeys(day.toordinal() for each in readings if (day := each[at]))), order)
    left = {order: np.array(dates) for dates, order in orders.items() if len(dates) == max(map(len, orders))}
    if len(orders) == 1:
        return None
    if len(left) > 1 and (as_years := left.get(ORDERS[2])) is not None:
        # A live sender's day is the later of the two, and people seldom put a short year first between points.
        is_earlier = not table.is_file and as_years.max() < max(dates.max() for dates in left.values()) <= today
        if as_years.max() > today or (len(days) == 1 and (is_earlier or "." in min(days))):
            del left[ORDERS[2]]
    # A few dates with no times of day may as well be days in a row as the firsts of some months.
    if len(left) > 1 and (ORDERS[2] in left or len(days) > 12 or moments >= 2 * len(days)):
        flaws = {order: _unevenness(dates) for order, dates in left.items()}
        left = {order: left[order] for order in left if all((flaws[order] <= other).all() for other in flaws.values())}
    return next(iter(left)) if len(left) == 1 else None


def _unevenness(days: np.ndarray) -> np.ndarray:
    """Whether the days go back and forth as they come, and the longest gap between them."""
    return np.array([len(set(np.sign(np.diff(days)))) > 1, np.diff(np.sort(days)).max(initial=0)])


@lru_cache(256)
def _fault(field: str, cell: Any) -> Fault:
    if cell in (None, ""):
        return Fault(field, "the time is missing")
    if type(cell) is str and len(set(readings := _readings(_split(cell)[0]))) > 1:
        orders = {day: order for order, day in reversed(list(zip(ORDERS, readings, strict=True))) if day}
        ways = " or ".join(f"{order} ({day})" for day, order in reversed(orders.items()))
        return Fault(
            field,
            f"the dates leave the order of {quote(cell)} open, or contradict it; set the option date_order to {ways}",
        )
    if type(cell) is str and is_time(cell) and (zone := _split(cell)[2]) and zone not in _ZONE_HOURS:
        return Fault(
            field, f"{quote(cell)} is in {zone}, which may be several zones; set the option timezone to its own"
        )
    return Fault(field, f"{quote(cell)} is not a time; use ISO 8601 (2027-01-31 14:00:00), or Unix seconds")
