"""Alerts for a field whose trend will reach its ceiling or floor, and each key's time to its limit.

Finding a trend costs as much as some hundred records. So a key is looked at once an hour, by its records' times, and
searched only if a cheap test suspects a trend, or if its last estimate is due to be renewed.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from amiss.maths.forecasting import reaching
from amiss.maths.forecasting.past import Cursors
from amiss.maths.forecasting.reaching import FIELD, NEXT_SEARCH, OUTLOOK_SIZE, REACHES_AT, TOLERANCE, VALUE
from amiss.maths.limits import Signal
from amiss.records.times import iso_seconds, iso_time
from amiss.usecases.engine import alerts
from amiss.usecases.engine.alerts import FORECAST, LIMIT
from amiss.usecases.engine.events import Events
from amiss.usecases.engine.ledger import Judged
from amiss.usecases.replies import Document

if TYPE_CHECKING:
    from amiss.usecases.engine.engine import Engine

_HOLDING = 1.5
"""An open alert stays while its limit is within so many times `warn_ahead`."""
_SEARCHES_ON_THE_WAY = 10
"""An estimate is renewed after this part of the time that is left."""
_MOVED = 0.25
"""Or sooner, if the distance to the limit has changed by this share, as it does in a clean-up."""
_WORTH_STORING = 0.01
"""The share of the time left by which `reaches_at` must move for a new version of the alert."""


class _Found(NamedTuple):
    time: float
    field: int
    side: str
    limit: float


class Looks:
    """The keys' hourly checks in one piece of a batch. A pair is one such look and one of its key's limits."""

    def __init__(self, engine: "Engine", events: Events, rows: np.ndarray, judged: Judged, signals: np.ndarray) -> None:
        self._ledger, self._open_alerts, self._events = engine.ledger, engine.open_alerts, events
        keys, rules, definition = engine.ledger.keys, engine.ledger.rules, engine.definition
        self._names, self._warn_ahead = definition.fields or [], definition.settings.warn_ahead
        self._horizon = max(reaching.FARTHEST_SECONDS, _HOLDING * self._warn_ahead)
        self._places = (signals & Signal.LOOK_AHEAD).nonzero()[0]
        self._rows, self._values = rows[self._places], judged.results.values[self._places]
        self._times = judged.records["time"][self._places].round(3)
        by_side = np.stack([rules.ceilings, rules.floors], axis=-1)[keys.policy[self._rows]]
        self._looks, self._fields, self._sides = pairs = (by_side == by_side).nonzero()
        self._limits, looks = by_side[pairs], self._looks
        fields = self._fields + keys.judged_fields - keys.d
        self._cursors = Cursors(keys.states, self._rows[looks], fields, self._times[looks], definition.timed)
        far = (signals[self._places] & Signal.LOOK_FAR > 0)[looks]
        self._suspected = reaching.suspect(self._cursors, self._limits, 1 - 2 * self._sides, far, self._horizon)
        self._is_suspect = np.bincount(looks, self._suspected, len(self._rows)) > 0
        if warned := self._open_alerts.open[FORECAST]:
            self._is_suspect |= np.fromiter(map(warned.__contains__, self._rows.tolist()), bool)
        self._outlooks: dict[int, np.ndarray] = {}

    def places_due(self) -> np.ndarray:
        """Of the looks that may need a search. One search changes what its key's later looks have to do."""
        due = _is_due(self._ledger.keys.outlook[self._rows], self._is_suspect, self._times, self._values)
        return self._places[np.isin(self._rows, self._rows[due]) if due.any() else due]

    def follow(self, at: int) -> Iterator[Document]:
        """Each alert that opens or closes at one of those places. Call it in their order, and then `store`."""
        look = int(self._places.searchsorted(at))
        row, one = int(self._rows[look]), slice(look, look + 1)
        outlook = self._outlooks.get(row, self._ledger.keys.outlook[row])
        if _is_due(outlook[None], self._is_suspect[one], self._times[one], self._values[one])[0]:
            found = self._search(look, outlook)
            if found or outlook[REACHES_AT]:
                self._outlooks[row] = self._outlook(look, found, outlook)
            yield from self._update_alert(look, found)

    def store(self) -> None:
        if self._outlooks:
            self._ledger.assign(np.array(list(self._outlooks)), "outlook", np.array(list(self._outlooks.values())))

    def _search(self, look: int, outlook: np.ndarray) -> list[_Found]:
        """The soonest first."""
        row, found = int(self._rows[look]), []
        warned, passed = (alerts.limits_named(self._open_alerts.open[kind].get(row)) for kind in (FORECAST, LIMIT))
        for pair in range(*self._looks.searchsorted([look, look + 1])):
            field, side, limit = int(self._fields[pair]), alerts.SIDES[self._sides[pair]], float(self._limits[pair])
            named, is_known = (self._names[field], side), outlook[REACHES_AT] and outlook[FIELD] == field
            if named in passed or not (self._suspected[pair] or is_known or named in warned):
                continue
            if past := self._cursors.past(pair):
                holding = _HOLDING * self._warn_ahead * (named in warned)
                if reach := reaching.reach_of(past, limit, side == "floor", self._horizon, holding):
                    found.append(_Found(reach.time, field, side, limit))
        return sorted(found)

    def _outlook(self, look: int, found: list[_Found], earlier: np.ndarray) -> np.ndarray:
        outlook = np.zeros(OUTLOOK_SIZE)
        if found:
            (reaches_at, field, _, limit), now = found[0], self._times[look]
            wait = (reaches_at - now) / _SEARCHES_ON_THE_WAY
            if reaches_at - now > self._warn_ahead:
                wait = min(wait, reaches_at - now - self._warn_ahead)
            outlook[[REACHES_AT, FIELD, VALUE]] = reaches_at, field, self._values[look, field]
            outlook[TOLERANCE] = _MOVED * abs(limit - outlook[VALUE])
            # After a sudden move, the next hour tells more.
            has_moved = earlier[REACHES_AT] and abs(outlook[VALUE] - earlier[VALUE]) > earlier[TOLERANCE]
            outlook[NEXT_SEARCH] = now if has_moved else now + wait
        return outlook

    def _update_alert(self, look: int, found: list[_Found]) -> Iterator[Document]:
        at, now, row = int(self._places[look]), float(self._times[look]), int(self._rows[look])
        alert = self._open_alerts.open[FORECAST].get(row)
        soon = [each for each in found if each.time - now <= self._warn_ahead * (_HOLDING if alert else 1)]
        if not soon:
            yield from [self._events.close(alert, alerts.RECOVERED, at)] if alert else ()
            return
        known = {field["name"]: field for field in (*self._events.fields_at(at), *(alert["fields"] if alert else ()))}
        fields = [
            {part: each for part, each in known[name].items() if part not in alerts.SIDES}
            | {side: limit, "reaches_at": iso_time(round(time)), "share": 1 / len(soon)}
            for time, field, side, limit in soon[: alerts.MOST_FIELDS_BLAMED]
            if (name := self._names[field]) in known
        ]
        if fields and not alert:
            yield from self._events.open(FORECAST, "warning", fields, at, reaches_at=fields[0]["reaches_at"])
        elif fields and alert:
            renewed = alert | {"fields": fields, "reaches_at": fields[0]["reaches_at"]}
            moved = abs(soon[0].time - iso_seconds(alert["reaches_at"])) > _WORTH_STORING * (soon[0].time - now)
            if moved or alerts.limits_named(renewed) != alerts.limits_named(alert):
                self._open_alerts.update(row, renewed)


def _is_due(outlooks: np.ndarray, suspected: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each look, whether to search. A key with an estimate goes by that."""
    own = values[np.arange(len(values)), outlooks[:, FIELD].astype(int)]
    is_stale = (times >= outlooks[:, NEXT_SEARCH]) | (np.abs(own - outlooks[:, VALUE]) > outlooks[:, TOLERANCE])
    return np.where(outlooks[:, REACHES_AT], is_stale, suspected)


def seconds_to_limit(engine: "Engine", rows: np.ndarray) -> np.ndarray:
    """(m, d), from each key's latest record. It is 0 past a limit, and NaN but for the field that is due first."""
    keys, names = engine.ledger.keys, engine.definition.fields or [""]
    seconds = np.full((len(rows), len(names)), np.nan)
    if engine.ledger.rules.has_limits:
        known = keys.outlook[rows, REACHES_AT].nonzero()[0]
        outlooks, times = keys.outlook[rows[known]], keys.history.newest(rows[known])["time"]
        seconds[known, outlooks[:, FIELD].astype(int)] = np.maximum(outlooks[:, REACHES_AT] - times, 0).round()
        for at, alert in enumerate(map(engine.open_alerts.open[LIMIT].get, rows.tolist())):
            if alert:
                seconds[at, [names.index(field["name"]) for field in alert["fields"]]] = 0
    return seconds
