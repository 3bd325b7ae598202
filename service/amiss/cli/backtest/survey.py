"""Finds which of a file's fields are its time, its key and its running totals."""

import re
import time
from collections.abc import Collection, Sequence
from itertools import filterfalse

import numpy as np

from amiss.maths.detector import is_counter
from amiss.records.choice import CLOCK_NAME, holds_days, is_unix_time
from amiss.records.table import Table
from amiss.records.times import is_time, other_parts, time_form, unix_seconds


def _named(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:(?:{words})(?:[ _-]?(?:name|id))?)$")


_SOURCE = _named(
    "host|instance|server|node|pod|container|service|device|sensor|entity|machine|station|series|metric|measurement"
    "|computer|field|iface|interface|dev|disk"
)
_MAYBE_A_SOURCE = _named(
    "label|name|key|id|job|app|site|region|target|endpoint|cpu|core|channel|unit|queue|topic|gpu|index|item"
)
# Splitting by one of these would give an incident a key, and a baseline, of its own.
_OUTCOME = _named("success|ok|status|state|result|level|severity|errors?|code|message|anomaly|class|alarm|alert|thread")
# Under a growing load these only rise too.
_STATISTIC = re.compile(
    r"%|/s|(?<![a-z])(?:p\d\d|avg|average|mean|median|min|max|latency|rate)(?![a-z])", re.IGNORECASE
)
_MOST_FIELDS_SEEN = 256
_FEWEST_RECORDS = 20


def find_time(table: Table, taken: Collection[str]) -> str | None:
    """The field of times that has the most different ones."""
    found = [name for name in table.names[:_MOST_FIELDS_SEEN] if name not in taken and _holds_times(table, name)]
    # Of a request's start and end, the first will do.
    kinds = {name: round(np.log2(len(set(map(str, table.cells(name)))))) for name in found} if len(found) > 1 else {}
    return max(found, key=lambda name: (kinds.get(name), bool(CLOCK_NAME.search(name))), default=None)


def find_key(table: Table, times: np.ndarray | None, taken: Collection[str], warm_up: float) -> list[str]:
    """The fields that tell the file's hosts or sensors apart. `warm_up` is in the records of this sample."""
    names = [name for name in table.names[:_MOST_FIELDS_SEEN] if name not in taken and not _OUTCOME.search(name)]
    key, groups = list[str](), np.zeros(table.size, int)
    for name in sorted(names, key=lambda name: (not _SOURCE.search(name), not _MAYBE_A_SOURCE.search(name))):
        if (kinds := _kinds(table, name, may_lack=times is not None)) is not None:
            finer = _within(groups, kinds)
            if _is_key(table, name, times, groups, finer, warm_up):
                key, groups = [*key, name], finer
    return sorted(key, key=table.names.index)


def find_counters(table: Table, fields: Sequence[str], key: Sequence[str], times: np.ndarray | None) -> list[str]:
    """The detector tells by the values, with the name for a hint."""
    groups = np.zeros(table.size, int)
    for name in key:
        groups = _within(groups, _numbered(table.cells(name)))
    order, counters = np.arange(table.size) if times is None else np.argsort(times, kind="stable"), []
    for name in filterfalse(_STATISTIC.search, fields):
        values = table.column(name).values
        present = order[~np.isnan(values[order])]
        counters += [name] * is_counter(groups[present], values[present], is_likely="total" in name.lower())
    return counters


def _holds_times(table: Table, name: str) -> bool:
    part = next((part for part in table.parts(name) if isinstance(part, list) and any(part)), [])
    some = [cell for cell in part[:50] if cell not in (None, "")]
    if sum(map(is_time, some)) > len(some) / 2 or (
        (CLOCK_NAME.search(name) or name.lower() == "year") and other_parts(table, name)
    ):
        return True
    values = table.column(name).values
    values = values[~np.isnan(values)]
    if len(values) < table.size / 2:
        return False
    if CLOCK_NAME.search(name):
        return holds_days(table, name) or is_unix_time(np.quantile(values, [0.05, 0.95]))
    # A count of bytes may be as large as a Unix time, but it is neither first nor in such even steps.
    steps = np.abs(np.diff(np.unique(values)))
    is_even = len(steps) >= _FEWEST_RECORDS and (np.abs(steps - np.median(steps)) <= np.median(steps) / 10).mean() > 0.8
    # Serial days without a fraction may as well be row numbers.
    form = time_form(table, name).numbers
    may_be_times = is_unix_time(values) or form == "digits" or (form == "serial" and (values % 1).any())
    is_placed = name == table.names[0] or (form == "unix" and unix_seconds(values.max()) < time.time())
    return bool(may_be_times and (name == "t" or name.lower().endswith("_at") or (is_even and is_placed)))


def _kinds(table: Table, name: str, may_lack: bool) -> np.ndarray | None:
    """Each record's value, numbered. None unless nearly all have a text or, under a likely name, a whole number."""
    values, bad, doubtful = table.column(name)
    is_likely = _SOURCE.search(name) or _MAYBE_A_SOURCE.search(name)
    usable = bad.sum() - doubtful + (np.count_nonzero(values == np.floor(values)) if is_likely else 0)
    # In a file of several tables, only one may have the field.
    present = np.count_nonzero(bad | ~np.isnan(values)) if is_likely and may_lack else table.size - len(table.broken)
    if usable < 0.95 * max(present, table.size / 20):
        return None
    cells = table.cells(name)
    return None if is_time(cells[0]) or type(cells[0]) in (list, dict, bool) else _numbered(cells)


def _is_key(
    table: Table, name: str, times: np.ndarray | None, groups: np.ndarray, finer: np.ndarray, warm_up: float
) -> bool:
    """Whether the `finer` groups run side by side in time, as hosts do, and not one after another, as phases do."""
    is_label, count = table.column(name).bad.any() or name.lower().endswith("id"), finer.max() + 1
    is_named, take_turns = is_label and bool(_SOURCE.search(name)) and count <= table.size / 2, False
    if count == groups.max() + 1:
        return is_named
    if times is not None:
        moments = np.unique(times, return_inverse=True)[1]
        before, after = _within(groups, moments).max() + 1, _within(finer, moments).max() + 1
        # They share their times, and most of them are there at each.
        if after >= 1.5 * before and (is_named or after / count >= max(0.5 * before / (groups.max() + 1), 2)):
            return True
        changes, goes_back = np.diff(finer) != 0, np.diff(times) < 0
        if not is_named and (not is_label or table.size < _FEWEST_RECORDS * count):
            return False
        # The file has one after another.
        if goes_back[changes].mean() > 0.5 and goes_back[~changes].sum() < (~changes).sum() / 2:
            return True
        take_turns = (np.diff(finer[np.argsort(times, kind="stable")]) != 0).mean() > 0.3
    # The times prove nothing, and a name is no reason to split the file into keys that would spend it warming up.
    judged = np.maximum(np.bincount(finer) - warm_up, 0).sum() / table.size
    if judged >= 0.5 and (is_named or (take_turns and _MAYBE_A_SOURCE.search(name))):
        return True
    return bool(judged and (is_named or take_turns) and _explains_a_field(table, groups, finer, name))


@np.errstate(all="ignore")
def _explains_a_field(table: Table, groups: np.ndarray, finer: np.ndarray, but: str) -> bool:
    """Whether the `finer` groups halve the variance that is left within the `groups`."""
    for name in set(table.names[:_MOST_FIELDS_SEEN]) - {but}:
        present = ~np.isnan(values := table.column(name).values)
        if present.any():
            before, after = (_variance_within(each[present], values[present]) for each in (groups, finer))
            # One that never changes within a group, such as a server's distance, is only another label.
            if before / 2 > after > 1e-9 * np.var(values[present]) > 0:
                return True
    return False


def _variance_within(groups: np.ndarray, values: np.ndarray) -> float:
    return float(np.var(values - (np.bincount(groups, values) / np.bincount(groups))[groups]))


def _numbered(cells: Sequence[object]) -> np.ndarray:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault("" if cell is None else str(cell), len(numbers)) for cell in cells])


def _within(groups: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    return np.unique(groups * (kinds.max() + 1) + kinds, return_inverse=True)[1]
