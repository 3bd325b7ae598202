"""Which of a table's fields to learn from."""

import re
from collections.abc import Collection, Sequence
from operator import gt
from typing import NamedTuple

import numpy as np

from amiss.errors import TooLarge, Unusable
from amiss.records.cells import quote
from amiss.records.faults import Faults, refuse_faults, too_many
from amiss.records.pacing import paced
from amiss.records.pieces import LONGEST_NAME
from amiss.records.table import Table
from amiss.records.times import is_time, time_form
from amiss.settings import Limits

_LONG_RUN = 10
# Left to choose, it reads every column. Some will be text, but a table far wider than the limit is not worth reading.
_COLUMNS_FOR_EACH_FIELD = 4
_CLOCK_WORDS = r"(?:(?:date|unix)?[ _]?time(?:_?stamp)?|ts|date|epoch|datum|zeit(?:stempel|punkt)?)(?:_?[mnu]?s)?"
_PLAIN_CLOCK_NAME = re.compile(rf"[\W_]?(?:{_CLOCK_WORDS}|day|when|clock|created|updated)", re.IGNORECASE)
CLOCK_NAME = re.compile(
    rf"(?i:^{_PLAIN_CLOCK_NAME.pattern}$)|(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:{_CLOCK_WORDS})(?: ?[(\[]\w+[)\]])?$"
)
_STARTS_WITH_A_NUMBER = re.compile(r"[<>≤≥~≈]?\s*[-+]?\d+(?:[.,]\d+)?(?:$|[^\d.:/-])")
_HOURS_AND_MINUTES = re.compile(r"\d+(?::\d\d){1,2}(?:\.\d+)?")
_CELLS_TO_SEE = 200
_COUNTING_NAME = re.compile(
    r"(^|[\W_]|(?<=[a-z])(?=I[dD]$))(?i:id|idx|index|row|rownames|no|nr|num|number|seq|time|timestamp|ts|date|datetime"
    r"|epoch)\W*$|^(#|Unnamed: \d+|column \d+|)$"
)
_ID_NAME = re.compile(r"(?:^|[\W_]|(?<=[a-z])(?=I[dD]$))(?i:id)$|^(?i:#|idx|index|row(?:names)?|no\.?|nr\.?)$")
# As pandas saves an index that has no name: in Parquet, in a CSV that it has read before, and in one that it has not.
_INDEX_NAME = re.compile(r"__index_level_\d+__|Unnamed: 0|column 1")


class Choice(NamedTuple):
    fields: list[str]
    ignored: list[str]


class LeftOut(NamedTuple):
    reason: str
    numeric: bool
    """Whether it could be learned, if it were asked for."""
    is_doubtful: bool
    """Whether it looks like measurements."""


def choose_fields(
    table: Table,
    limits: Limits,
    wanted: Sequence[str] | None = None,
    exclude: Collection[str] = (),
    *,
    always: Collection[str] = (),
    sparse: bool = False,
    coordinates: bool = False,
) -> Choice:
    """The `wanted` fields, or else every mostly numeric one that is no row number or clock.

    Those in `always` may rise evenly, and so may `coordinates` unless they are named like a row number.
    With `sparse`, a field that most records lack is chosen too.
    """
    require_records(table)
    check_wanted(wanted, limits)
    if len(table.names) > _COLUMNS_FOR_EACH_FIELD * limits.fields and not wanted:
        raise _too_many_fields(limits)
    wanted, exclude = wanted and table.spelled(wanted), table.spelled(exclude)
    require_fields(table, wanted or (), "fields")
    candidates = [name for name in wanted or table.names if name not in exclude]
    if table.size * len(candidates) > 2 * limits.values:
        raise too_many("values", limits)
    if candidates and not wanted:
        known = set(candidates if table.has_only_numbers(candidates) else always)
        numeric = [name for name in paced(candidates) if name in known or _mostly_numeric(table, name, sparse)]
        if not numeric:
            raise _nothing_numeric(table, candidates)
        numeric = [name for name in numeric if name in always or not _is_id(table, name)] or numeric
        always = [*always, *(name for name in numeric if coordinates and not _COUNTING_NAME.search(name))]
        candidates = [name for name in paced(numeric) if name in always or not _is_clock(table, name)] or numeric
    if not candidates:
        raise Unusable("no field is left to learn from; exclude fewer, or send records that have values")
    if len(candidates) > limits.fields:
        raise _too_many_fields(limits)
    if len(longest := max(candidates, key=len)) > LONGEST_NAME:
        raise Unusable(f"the name {quote(longest)} is past the limit of {LONGEST_NAME} characters; shorten it")
    return Choice(candidates, [name for name in table.names if name not in candidates])


def why_left_out(table: Table, name: str) -> LeftOut:
    """Of a field that was left out with nobody asking for that."""
    values, bad, _ = table.column(name)
    numbers, texts = np.count_nonzero(~np.isnan(values)), np.count_nonzero(bad)
    if numbers and _mostly_numeric(table, name, sparse=True):
        if not _is_clock(table, name):
            if _is_id(table, name):
                return LeftOut("it tells the records apart, like a row number", True, False)
            return LeftOut("most records have no value in it", True, True)
        if CLOCK_NAME.search(name) or is_unix_time(values):
            is_sure = _PLAIN_CLOCK_NAME.fullmatch(name) or (CLOCK_NAME.search(name) and _keeps_direction(values))
            return LeftOut("it holds times", True, table.named and not is_sure)
        return LeftOut(
            "it rises in even steps, like a row number", True, not _COUNTING_NAME.search(name) and table.named
        )
    if not texts:
        return LeftOut("it holds no numbers", False, False)
    cells = table.cells(name)
    samples = [cells[index] for index in np.flatnonzero(bad)[:_CELLS_TO_SEE].tolist()]
    if is_time(samples[0]):
        return LeftOut("it holds times", False, False)
    # Names such as 5xx start with digits too, but come in few kinds.
    nearly = {cell for cell in samples if type(cell) is str and len(cell) < 24 and _STARTS_WITH_A_NUMBER.match(cell)}
    # Times of day mostly rise, and durations such as 00:01:40 do not.
    clocks = [cell.zfill(8) for cell in samples if type(cell) is str and _HOURS_AND_MINUTES.fullmatch(cell)]
    nearly |= (
        set(clocks) if sum(map(gt, clocks, clocks[1:])) > len(clocks) / 5 < sum(map(gt, clocks[1:], clocks)) else set()
    )
    if numbers > texts / 10 or len(nearly) > min(len(samples) / 2, 9):
        return LeftOut(f"most of it cannot be read: {table.why_bad(samples[0])}", False, True)
    return LeftOut("it holds text", False, False)


def left_out_warnings(table: Table, ignored: Sequence[str], exclude: Collection[str] = ()) -> list[str]:
    """Of all that was not read or chosen, and yet looks like measurements. For use where no `fields` were named."""
    excluded = table.spelled(exclude)
    reasons = {name: why_left_out(table, name) for name in ignored if name not in excluded}
    doubtful = [f"{quote(name)} was left out, because {why.reason}" for name, why in reasons.items() if why.is_doubtful]
    return [*table.warnings, *doubtful[:20]]


def holds_days(table: Table, name: str) -> bool:
    """Whether a field that is named like a clock holds a spreadsheet's days, or dates such as 20261231."""
    is_likely = "dat" in name.lower() or _keeps_direction(table.column(name).values)
    return is_likely and time_form(table, name).numbers != "unix"


def _keeps_direction(values: np.ndarray) -> bool:
    """A field such as response_time may be as large as a date, but it goes up and down."""
    steps = np.diff(values[~np.isnan(values)] / 2)
    return bool(len(steps) >= _LONG_RUN and min((steps > 0).sum(), (steps < 0).sum()) <= len(steps) / 5)


def is_unix_time(values: np.ndarray) -> bool:
    """From 2001 to 2096, in seconds or a finer unit."""
    return any(not ((values <= 1e9 * unit) | (values >= 4e9 * unit)).any() for unit in (1, 1e3, 1e6, 1e9))


def check_wanted(fields: Sequence[str] | None, limits: Limits) -> None:
    if len(fields or ()) > limits.fields:
        raise Unusable(f"fields: more than {limits.named('fields')}")


def require_records(table: Table) -> None:
    if not table.size:
        raise Unusable("the request has no records; send at least one")


def read_values(table: Table, fields: Sequence[str], limits: Limits) -> tuple[np.ndarray, Faults]:
    if table.size * len(fields) > limits.values:
        raise too_many("values", limits)
    return table.numbers(fields)


def require_fields(table: Table, names: Collection[str], option: str) -> None:
    for name in names:
        if name not in table.names:
            raise Unusable(f"{option} names {quote(name)}, which no record has; the records have {listed(table.names)}")


def listed(names: Sequence[str], most: int = 20) -> str:
    return (", ".join(map(quote, names[:most])) + (", …" if len(names) > most else "")) or "no fields"


def _mostly_numeric(table: Table, name: str, sparse: bool) -> bool:
    values, bad, doubtful = table.column(name)
    numbers, texts = np.count_nonzero(~np.isnan(values)) + doubtful, np.count_nonzero(bad) - doubtful
    return bool(numbers and numbers >= texts and (sparse or 2 * (numbers + texts) >= table.size - len(table.broken)))


def _is_id(table: Table, name: str) -> bool:
    is_index = not table.positional and _INDEX_NAME.fullmatch(name)
    if not (is_index or _ID_NAME.search(name)) or (values := table.column(name).values)[values % 1 > 0].any():
        return False
    return bool(is_index or len(np.unique(values)) >= max(0.9 * table.size, _LONG_RUN))


def _is_clock(table: Table, name: str) -> bool:
    values = table.column(name).values
    values = values[~np.isnan(values)]
    if CLOCK_NAME.search(name) and (is_unix_time(values) or holds_days(table, name)):
        return True
    if len(values) < _LONG_RUN:
        return False
    # Halved, so that no difference overflows. Rows get deleted and samples skipped: most steps being even is enough.
    steps = np.diff(values / 2)
    if np.count_nonzero(steps > 0) < 0.9 * len(steps):  # Then neither test below can pass.
        return False
    usual = np.quantile(steps, 0.5, method="lower")
    even = (steps > 0.99 * usual) & (0.99 * steps < usual)
    return bool(usual > 0 and (even.mean() >= 0.9 or (even.mean() >= 0.6 and (steps > 0).all())))


def _nothing_numeric(table: Table, candidates: Sequence[str]) -> Unusable:
    if len(table.broken) == table.size:
        refuse_faults(table.broken, "mend the records")
    example = ""
    for name in candidates:
        if (bad := table.column(name).bad).any():
            index = int(bad.argmax())
            example = f" (record {index}, field {name!r}: {table.why_bad(table.cells(name)[index])})"
            break
    return Unusable(f"no field holds mostly numbers{example}; the records have {listed(table.names)}")


def _too_many_fields(limits: Limits) -> TooLarge:
    return TooLarge(f"the records have more fields than {limits.named('fields')}; choose some with the option fields")
