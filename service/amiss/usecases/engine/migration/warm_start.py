"""Gives keys the state that they would have if today's detector had learned what their summaries say."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from amiss.maths import detector, history
from amiss.maths.detector.history import USUAL_WIDTH, WIDTHS
from amiss.maths.detector.state import AlertState
from amiss.maths.detector.tuning import FIRST_VALUES, YOUNG_BUCKETS
from amiss.records.pacing import paced
from amiss.records.times import iso_seconds
from amiss.usecases.engine import charts
from amiss.usecases.engine.ledger import Ledger
from amiss.usecases.engine.migration.summary import MOST_BUCKETS, Estimates, Summary
from amiss.usecases.engine.open_alerts import cause_of
from amiss.usecases.replies import Document

PastAlerts = Mapping[str, Sequence[Document]]
"""By key, its closed anomalies."""

_RECORDS_FED, _WITH_PEAKS, _RECORDS_JUDGED = 540, 240, 16
# Three weeks show a weekly season, and more would only slow the refits.
_ESTIMATED_SECONDS, _FEWEST_ESTIMATED = 22 * 86_400, 1000
_SECONDS_A_RECORD = 60  # without times


@np.errstate(all="ignore")
def warm_start(ledger: Ledger, rows: np.ndarray, summaries: Sequence[Summary], past_alerts: PastAlerts) -> None:
    """Nothing is logged, so the keys' pages must be stored."""
    # A slow key needs only a share of the warm-up, and that too must exceed what is fed.
    settings = replace(ledger.rules.for_detector, warm_up=10 * _RECORDS_FED)
    for row, summary in paced(zip(rows.tolist(), summaries, strict=True)):
        latest = summary.records[-history.FULL :]
        ledger.keys.history.counts[row] = max(summary.record_count - len(latest), 0) * (len(latest) == history.FULL)
        ledger.keys.history.append(np.full(len(latest), row), latest, np.zeros(len(latest), bool))
        if len(latest) or summary.seen.any():
            _Start(ledger, row, summary, past_alerts.get(ledger.keys.names[row] or "", ())).run(settings)


class _Start:
    def __init__(self, ledger: Ledger, row: int, summary: Summary, alerts: Sequence[Document]) -> None:
        self._ledger, self._row, self._timed = ledger, row, ledger.definition.timed
        settings, records = ledger.definition.settings, summary.records
        records = charts.in_order(records if self._timed else records[-history.FULL :])
        step = (summary.step if self._timed else 0) or _SECONDS_A_RECORD
        last_time = summary.last_time
        if np.isnan(last_time):
            last_time = float(records["time"][-1]) if self._timed and len(records) else 0.0
        peaks = _ordinary_peaks(summary.peaks, [cause_of(alert, ledger.definition) for alert in alerts])
        self._summary = replace(summary, step=step, last_time=last_time, peaks=peaks)
        self._arrivals = records["time"]
        self._times = records["time"] if self._timed else last_time - step * np.arange(len(records))[::-1]
        # Under a followed model, the score was judged, and the fields are only kept.
        self._values = np.vstack([records["score"], records["values"].T]) if settings.model else records["values"].T
        self._in_incident = _in_incident(records, alerts, summary.alert, self._timed)
        self._is_latest = np.arange(len(records)) >= len(records) - history.FULL
        # Records from before the baseline was last changed say nothing of it, nor do any if it is frozen.
        changes = [iso_seconds(alert["ended_time"]) for alert in alerts if alert["reason"] in ("adapted", "normal")]
        is_current = records["time"] > max(changes, default=-np.inf) + 0.001
        self._teaches = self._is_latest & is_current & ~self._in_incident & settings.learn
        offset = datetime.fromtimestamp(max(last_time, 0), ZoneInfo(settings.timezone)).utcoffset()
        ordinary = self._times[self._teaches], self._values[: len(summary.seen), self._teaches]
        self._estimates = Estimates(self._summary, offset.total_seconds() if offset and self._timed else 0, *ordinary)

    def run(self, unwarmed: detector.Settings) -> None:
        """`unwarmed` has a warm-up so long that nothing is judged."""
        states, summary, row = self._ledger.keys.states, self._summary, self._row
        times, values = self._latest_records()
        # Without times, the new clock starts at the first record that is fed.
        shift = 0 if self._timed else _SECONDS_A_RECORD * len(times) - summary.last_time
        is_old = summary.seen.any() and max(summary.seen.max(), summary.record_count) > history.FULL
        width, middles, fields = self._buckets() if is_old else (0.0, np.zeros(1), [])
        # What is learned from single records is learned against the baseline, so the history comes first.
        judged_from = max(len(times) - _RECORDS_JUDGED, FIRST_VALUES)
        self._feed(unwarmed, times, values, slice(FIRST_VALUES))
        for field, columns in enumerate(fields):
            earlier = (column[middles + width / 2 <= times[:FIRST_VALUES][-1]] for column in columns)
            detector.write_history(states, row, field, width, middles[0] + shift, *earlier)
        self._feed(unwarmed, times, values, slice(FIRST_VALUES, min(_WITH_PEAKS, judged_from)))
        if len(times) == _RECORDS_FED:  # The peaks were far too many for so few records, and would raise the p-values.
            states.keys["density"]["farther"][row] = 0
        self._feed(unwarmed, times, values, slice(_WITH_PEAKS, judged_from))

        # The last few are judged as they were, so that an open alert knows how deep it is, and there is a latest band.
        seen = states.fields["predictor"]["seen"][row, : len(summary.seen)]
        np.maximum(seen, summary.seen - _RECORDS_JUDGED, out=seen)
        states.learned[row], states.keys["is_borrowed"][row] = summary.learned - _RECORDS_JUDGED, summary.is_borrowed
        flags = np.r_[np.zeros(len(times), bool), self._in_incident][-len(times) :] & bool(summary.alert)
        self._resume_alert(shift)
        self._feed(self._ledger.rules.for_detector, times, values, slice(judged_from, None), flags[judged_from:])
        self._resume_alert(shift)
        states.learned[row] = summary.learned
        for field, columns in enumerate(fields):
            detector.write_history(states, row, field, width, middles[0] + shift, *columns)
        if summary.is_borrowed and not summary.record_count:
            detector.adopt(states, row, [row])

    def _resume_alert(self, shift: float) -> None:
        states, summary = self._ledger.keys.states, self._summary
        if summary.alert and states.keys["alert"]["state"][self._row] != AlertState.FIRING:
            field, side, onset = summary.alert
            states.resume_alert(self._row, field, side, onset if self._timed else summary.last_time + shift)

    def _latest_records(self) -> tuple[np.ndarray, np.ndarray]:
        """Times (n,) and values (fields, n). Synthetic ones precede the key's own, and replace unlearnable ones."""
        summary, m = self._summary, len(self._summary.seen)
        times, values = self._times[self._is_latest], self._values[:, self._is_latest]
        count = max(min(summary.seen.max(), _RECORDS_FED) - len(times), 0)
        first = times[0] if len(times) else summary.last_time + summary.step
        times = np.r_[first - summary.step * np.arange(count, 0, -1), times]
        values = np.hstack([np.full((len(values), count), np.nan), values])
        is_kept = self._teaches.copy()
        is_kept[-_RECORDS_JUDGED:] |= self._in_incident[-_RECORDS_JUDGED:] & bool(summary.alert)
        unfit = count + (~is_kept[self._is_latest]).nonzero()[0]
        for part, with_peaks in ((np.arange(count), _WITH_PEAKS * (len(times) == _RECORDS_FED)), (unfit, 0)):
            if len(part):
                made = self._estimates.records(times[part], with_peaks)
                values[:m, part] = np.where(summary.seen[:, None], made, np.nan)
        if abs(times[-1] - summary.last_time) < 1e-5:  # A stored time's last bit is the record's flag.
            times[-1] = summary.last_time
        for field in summary.is_counter.nonzero()[0]:
            rises = np.nan_to_num(values[field]) * (np.diff(times, prepend=times[0]) if self._timed else 1)
            values[field] = summary.count[field] - rises.sum() + rises.cumsum()
        return times, values

    def _feed(
        self,
        settings: detector.Settings,
        times: np.ndarray,
        values: np.ndarray,
        part: slice,
        flags: np.ndarray | bool = False,
    ) -> None:
        """All that matters here of a followed model's p-values is which records it `flags`."""
        keys, mode = self._ledger.keys, detector.TEACH | detector.CLOCK
        if not self._timed and len(self._arrivals):
            times = np.pad(self._arrivals, (len(times) - len(self._arrivals), 0), "edge")
        if count := len(times[part]):
            records, p_values = (
                (np.full(count, self._row), times[part], values.T[part]),
                np.where(flags, 0, np.full(count, 0.5)),
            )
            detector.advance(keys.states, settings, *records, mode, keys.policy, model_p_values=p_values)

    def _buckets(self) -> tuple[float, np.ndarray, list[tuple[np.ndarray, ...]]]:
        """Their width and middles, and each field's columns for `write_history`.

        A bucket with a stored record is real, and the others are estimated. The estimates hold all that the key
        had learned, so incidents and an old span's extremes are marked quiet: they are charted, but teach nothing.
        """
        summary = self._summary
        age = summary.step * summary.seen.max()
        least_width = max(0.85 * summary.step, min(USUAL_WIDTH, age / YOUNG_BUCKETS))
        width = WIDTHS[min(WIDTHS.searchsorted(least_width), len(WIDTHS) - 1)]
        end = summary.last_time + width / 2 if width > USUAL_WIDTH else (summary.last_time // width + 1) * width
        age = min(age, max(_ESTIMATED_SECONDS, _FEWEST_ESTIMATED * width))
        count = int(min(np.ceil(max(age, end - self._times.min(initial=end)) / width), MOST_BUCKETS))
        middles = end - width * (np.arange(count)[::-1] + 0.5)
        estimates = self._estimates.buckets(middles, max(round(width / summary.step), 1))
        places = ((self._times - end) // width).astype(int) + count
        is_held = (places >= 0) & (places < count)
        incident = np.bincount(places[is_held & self._in_incident], minlength=count) > 0
        quiet = np.bincount(places[is_held & ~self._teaches], minlength=count) > 0
        fields: list[tuple[np.ndarray, ...]] = []
        for field, values in enumerate(self._values):
            mean, least, most = np.full((3, count), np.nan)
            if field < len(summary.seen) and summary.seen[field]:
                is_learned = middles > end - width - min(age, summary.step * summary.seen[field])
                mean, least, most = np.where(is_learned, estimates[:, field], np.nan)
            own = is_held & ~np.isnan(values)
            at, held = places[own], np.bincount(places[own], minlength=count)
            mean[at] = least[at] = most[at] = np.bincount(at, values[own], count)[at] / held[at]
            np.minimum.at(least, at, values[own])
            np.maximum.at(most, at, values[own])
            fields.append((mean, least, most, held == 0, incident, quiet & (held > 0)))
        return width, middles, fields


def _in_incident(
    records: np.ndarray, closed: Sequence[Document], open_alert: tuple[int, int, float] | None, timed: bool
) -> np.ndarray:
    within = np.zeros(len(records), bool)
    for alert in closed:
        start, end = iso_seconds(alert["time"]), iso_seconds(alert["ended_time"])
        within |= (records["time"] >= start - 0.001) & (records["time"] <= end + 0.001)
    if open_alert:
        within |= records["time"] >= (open_alert[2] - 0.001 if timed else -np.inf)
    # Without times, a whole batch has the time of its arrival.
    return within if timed else within & history.flags_of(records)


def _ordinary_peaks(peaks: np.ndarray, causes: Sequence[tuple[int, int, float]]) -> np.ndarray:
    """Incidents were remembered among the peaks, where they would hide the next. So one goes for each alert."""
    peaks = -np.sort(-np.nan_to_num(peaks))
    for field, side, _ in causes:
        own = peaks[field, int(side < 0)]
        own[:-1] = own[1:]
    return peaks
