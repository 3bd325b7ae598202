"""Asks a key about its past and its future. Each question refits a copy, so it changes nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amiss.maths.compiling import cached_njit
from amiss.maths.detector import history as buckets
from amiss.maths.detector.arrivals import arrival_marks
from amiss.maths.detector.bands import baseline_edge
from amiss.maths.detector.baseline import Expectation, highest_expected
from amiss.maths.detector.batch import refit
from amiss.maths.detector.calendar import calendars
from amiss.maths.detector.compiled import OPTIONS, compiled
from amiss.maths.detector.contract import Settings
from amiss.maths.detector.grid import Calendar, Grid, index_of
from amiss.maths.detector.history import ESTIMATED, INCIDENT, KIND, REACH
from amiss.maths.detector.level import level_at
from amiss.maths.detector.seasons import season_ahead
from amiss.maths.detector.state import Field
from amiss.maths.detector.states import States
from amiss.maths.detector.transform import inverse


class Buckets(NamedTuple):
    """n buckets of a key's d fields, oldest first. A field has NaN where it has nothing."""

    start: np.ndarray  # (n,), as are `until` and `incident`
    until: np.ndarray
    mean: np.ndarray  # (n, d), as are the next five
    least: np.ndarray
    most: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    incident: np.ndarray


def fitted(states: States, row: int, j: int, settings: Settings) -> tuple[States, np.ndarray] | None:
    """A copy of one field, refitted as of its key's latest record, and its grid, which lasts until the next refit."""
    copy = States.fresh(1, 1)
    copy.keys.view(np.uint8)[:] = states.keys[row : row + 1].view(np.uint8)
    copy.fields.view(np.uint8)[:] = states.fields[row, j : j + 1].view(np.uint8)
    if not buckets.can_fit(copy.fields[0, 0].history):
        return None
    copy.keys["refit_time"], copy.fields["baseline"]["valid_until"] = copy.keys["clock"]["last_time"], -np.inf
    return copy, refit(copy, settings, np.zeros(1, np.int64))


@np.errstate(all="ignore")
def read_history(states: States, row: int, settings: Settings) -> Buckets:
    """The bands are those of today's baseline. Fields whose buckets differ in width are given at the widest."""
    tables, width, offset = {}, 0.0, 0.0
    for j in range(int(settings.follows_model), states.width):
        if found := fitted(states, row, j, settings):
            copy, grid = found
            table, calendar = np.empty((REACH + 1, 9)), calendars(settings, copy.keys["refit_time"])
            count = _tabulate(copy.fields[0], grid, calendar, np.zeros(1, Expectation.dtype), settings.band, table)
            tables[j], history = table[:count], copy.fields[0, 0].history
            width, offset = max((width, offset), (float(history.width), float(history.offset)))
    numbers = {j: np.floor((table[:, 0] - offset) / width + 1e-6) for j, table in tables.items()}
    firsts, counts = np.unique(np.concatenate([np.zeros(0), *numbers.values()]), return_counts=True)
    start, until = offset + firsts * width, offset + (firsts + 1) * width
    columns, incident = np.full((6, len(firsts), states.width), np.nan), np.zeros(len(firsts), bool)
    for j, table in tables.items():
        places, edges, counts = np.unique(firsts.searchsorted(numbers[j]), return_index=True, return_counts=True)
        if len(places):
            until[places] = np.maximum(until[places], np.maximum.reduceat(table[:, 1], edges))
            incident[places] |= np.maximum.reduceat(table[:, 8], edges) > 0
            for part, join in enumerate((np.add, np.minimum, np.maximum) * 2):
                columns[part, places, j] = join.reduceat(table[:, 2 + part], edges) / (counts if join is np.add else 1)
    if settings.follows_model or states.warming_up(settings)[row]:
        columns[3:] = np.nan
    if not settings.timed:
        start, until = np.interp([start, until], *arrival_marks(states.keys[row].clock))
    return Buckets(start, until, *columns, incident)  # type: ignore[call-arg]


@cached_njit(**OPTIONS)
def _tabulate(
    fields: Sequence[Field],
    grids: Sequence[Grid],
    calendar: Sequence[Calendar],
    room: Sequence[Expectation],
    deviations: float,
    table: np.ndarray,
) -> int:
    """A row for each bucket: start, end, mean, least, most, expected, low, high, and whether it had an incident."""
    field, grid, expectation, count = fields[0], grids[0], room[0], 0
    history, transform, bucket = field.history, field.baseline.transform, buckets.oldest(field.history)
    is_open = False
    while not is_open:
        word, end, is_open = buckets.word_of(history, bucket), bucket + 1, bucket >= history.end
        if is_open:
            word, bucket, end = buckets.open_word(history), history.open_bucket, history.open_bucket + 1
        elif bucket < history.end - buckets.FINE:
            end = min((bucket // buckets.MERGED + 1) * buckets.MERGED, history.end - buckets.FINE)
        if word & KIND > ESTIMATED and buckets.start_of(history, end) > history.own_from:
            row = table[count]
            row[0], row[1] = buckets.start_of(history, bucket), buckets.start_of(history, end)
            row[2], row[3], row[4] = buckets.unpack(history.origin, word)
            expect_at(field, grid, index_of(grid, history, calendar[0], (bucket + end - 1) // 2), expectation)
            row[5], row[8] = (
                inverse(transform, expectation.centre + expectation.alternative / 2),
                word & KIND >= INCIDENT,
            )
            row[6] = inverse(transform, baseline_edge(field, expectation, 1, deviations))
            row[7] = inverse(transform, baseline_edge(field, expectation, 0, deviations))
            count += 1
        bucket = end
    return count


@compiled
def expect_at(field: Field, grid: Grid, index: int, into: Expectation) -> None:
    """The baseline at any index of a fitted grid, past or to come."""
    phase = (index - grid.length) % grid.scale_period
    into.scales[0], into.scales[1] = grid.coming_scales[0, phase], grid.coming_scales[1, phase]
    into.season, into.alternative = season_ahead(grid, index)
    level = level_at(field.level, float(grid.first_bucket + index))
    if grid.start <= index < grid.length:
        into.season, into.alternative, level = grid.season[index], grid.alternative[index], grid.level[index]
    elif index < grid.start:
        level = grid.rough_level[max(index, 0)] if index >= grid.regime_start else np.nan
    into.centre = min(into.season + level, highest_expected(field.baseline))
