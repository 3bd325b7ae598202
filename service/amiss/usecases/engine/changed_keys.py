"""Which of a stream's keys were farthest from their baselines in a stretch of time."""

import math

import numpy as np

from amiss.maths import changes
from amiss.maths.detector.arrivals import arrival_marks
from amiss.usecases.engine import alerts
from amiss.usecases.engine.ledger import Ledger
from amiss.usecases.engine.open_alerts import ROUNDING_SECONDS
from amiss.usecases.incidents.suspects import is_resource
from amiss.usecases.replies import Document

_SERIES_AT_A_TIME = 2000
_RESOURCE_WEIGHT = 4
_LEAST_SCORE = 1


def search_a_piece(
    ledger: Ledger, first: int, since: float, until: float, most: int, above: float
) -> tuple[list[Document], int | None]:
    """Some keys from row `first` on, and the row at which to go on, if there are more."""
    count = len(ledger.keys.names)
    stop = min(first + _SERIES_AT_A_TIME // ledger.keys.d + 1, count)
    rows = first + ledger.keys.used[first:stop].nonzero()[0]
    return _farthest(ledger, rows, since, until, most, above) if len(rows) else [], stop if stop < count else None


def _farthest(ledger: Ledger, rows: np.ndarray, since: float, until: float, most: int, above: float) -> list[Document]:
    """Of these rows, the `most` with the highest scores `above` that."""
    keys, fields = ledger.keys, ledger.definition.fields or []
    value, expected, low, high, new, distance = _distances(
        ledger, rows, since - ROUNDING_SECONDS, until + ROUNDING_SECONDS
    )
    # A resource counts for more only as far as it has just changed, so a calm one is not put before a real change.
    as_resource = distance * np.clip(np.fmin(new, distance) - 1, 1, _RESOURCE_WEIGHT)
    by_field = np.where([is_resource("", name) for name in fields], as_resource, distance)
    if "value" in fields:  # It is named by its key, and only keys that have a chance are read.
        j = fields.index("value")
        hopeful = (as_resource[:, j] > above).nonzero()[0]
        resources = hopeful[[is_resource(key, "value") for key in keys.names_at(rows[hopeful])]]
        by_field[resources, j] = as_resource[resources, j]
    scores, found = by_field.max(axis=1, initial=0), []
    for at in np.argsort(-scores, kind="stable")[:most].tolist():
        if scores[at] > max(above, _LEAST_SCORE):
            row, shares = int(rows[at]), by_field[at] / by_field[at].sum()
            columns = (np.where(distance[at] > 0, part[at], math.nan) for part in (value, expected, low, high))
            blamed = alerts.blamed(fields, ledger.rates(row), (), *columns, shares)
            changed = {name for name, score in zip(fields, by_field[at], strict=True) if score > _LEAST_SCORE}
            shown = [field for field in blamed if field["name"] in changed]
            found.append({"key": keys.names[row], "score": float(scores[at]), "fields": shown})
    return found


def _distances(ledger: Ledger, rows: np.ndarray, since: float, until: float) -> np.ndarray:
    """The parts of `changes.Distances`, as (6, m, d)."""
    keys, deviations = ledger.keys, ledger.rules.for_detector.band
    rings, counts = keys.history.take(rows), keys.history.counts[rows]
    is_old = changes.needs_buckets(rings, counts, since)
    found = np.array(changes.of_records(rings, counts * ~is_old, since, until, deviations))
    if len(old := rows[is_old]):
        times = np.tile([since, until], (len(old), 1))
        if not ledger.definition.timed:
            for at, row in enumerate(old.tolist()):
                own, arrivals = arrival_marks(keys.states.keys[row].clock)
                times[at] = np.interp(times[at], arrivals, own) if until >= arrivals[0] else -math.inf
        found[:, is_old] = np.array(changes.of_buckets(keys.states, old, times, deviations))[:, :, -keys.d :]
    return found
