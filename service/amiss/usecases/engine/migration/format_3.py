"""State format 3, of release 0.2.0. Its pages and log are framed as today's are, so they are replayed in the same way.

A page held the old detector's state, and a history of the latest records and of three queues of ever longer spans.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from amiss.maths import history
from amiss.settings import Limits
from amiss.usecases.engine import checkpoints, packing
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.ledger import Ledger
from amiss.usecases.engine.migration.summary import KNOTS, Summary
from amiss.usecases.engine.migration.warm_start import PastAlerts, warm_start
from amiss.usecases.replies import Document

_LATEST, _SPANS = 91, (6, 20, 41)
_COLUMNS = ("used", "policy", "declared_kind", "heard", "silence_suppressed", "end_time")
_RENAMED = {"told": "declared_kind", "hushed": "silence_suppressed"}
_DEVIATIONS_A_SPREAD = np.sqrt(np.pi / 2)  # A spread was a mean absolute error.
_UPWARD, _DOWNWARD, _HIGHEST = 2, 10, 7
"""Among the remembered peaks: the channels of the deviation, and where the list of the highest begins."""


def _layout(size: int, **members: tuple[Any, int]) -> np.dtype:
    formats, offsets = zip(*members.values(), strict=True)
    return np.dtype({"names": list(members), "formats": formats, "offsets": offsets, "itemsize": size})


_KEY = _layout(
    928,
    learned=("<i8", 0),
    has_time=("?", 16),
    borrowed=("?", 17),
    last_time=("<f8", 32),
    step=("<f8", 48),
    open=("?", 80),
)
_FIELD = _layout(
    7768,
    count=("<f8", 0),
    count_time=("<f8", 8),
    has_count=("?", 40),
    is_counter=("?", 42),
    was_negative=("?", 43),
    seen=("<i8", 48),
    time=("<f8", 72),
    level=("<f8", 96),
    trend=("<f8", 104),
    spreads=("(2,)<f8", 120),
    mean=("<f8", 312),
    side=("i1", 944),
    firing=("?", 945),
    onset=("<f8", 1008),
    peaks=("(18,15)<f4", 1248),
    period=("<f8", 2360),
    centre=("<f8", 2368),
    growth=("<f8", 2376),
    offsets=("(2,)<f8", 2416),
    shares=("(2,)<f4", 2472),
    spread_weights=("(2,3)<f4", 2480),
    mean_day_spreads=("(2,)<f8", 2504),
    day=("(96,)<f4", 2520),
    day_spreads=("(2,96)<f4", 3288),
    week=("(672,)<f4", 4056),
)


def restore(
    limits: Limits,
    status: bytes,
    pages: Iterable[bytes],
    entries: Iterable[bytes],
    open_alerts: Iterable[Document],
    past_alerts: PastAlerts,
    now: float,
) -> Engine:
    """Every page of the result is yet to be stored."""
    ledger = checkpoints.restore(limits, pages, entries, partial(_Ledger, past_alerts))
    ledger.definition = replace(ledger.definition, state_format=packing.FORMAT)
    return Engine.resume(ledger, status, open_alerts, now)


class _Ledger(Ledger):
    def __init__(self, past_alerts: PastAlerts, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._past_alerts = past_alerts

    def load_page(self, rows: np.ndarray, header: Any, arrays: list[np.ndarray]) -> None:
        states, queues, *columns, counts = arrays
        self.keys.add(rows, header)
        for name, column in zip(_COLUMNS, columns, strict=True):
            getattr(self.keys, name)[rows] = column
        records = map(_records, queues.view(history.record_type(self.keys.d)), counts)
        warm_start(self, rows, list(map(self._summary, states, records, counts[:, 0])), self._past_alerts)

    def overwrite(self, rows: np.ndarray, state: np.ndarray, layout: Any) -> None:
        """It gave new keys a peer's state, or else it stored a verdict, which is taken from its alert instead."""
        if len(rows := rows[self.keys.history.counts[rows] == 0]):
            no_records = np.zeros(0, history.record_type(self.keys.d))
            warm_start(self, rows, [self._summary(state[0], no_records, 0)] * len(rows), {})

    def assign(self, rows: np.ndarray, column: str, values: np.ndarray) -> None:
        super().assign(rows, _RENAMED.get(column, column), values)

    def begin_incident(self, incident: Any) -> None:
        """Incidents are no longer the ledger's."""

    @np.errstate(all="ignore")
    def _summary(self, state: np.ndarray, records: np.ndarray, record_count: int) -> Summary:
        m = 1 if self.definition.settings.model else self.keys.d
        head, rest, matrices = np.split(state, [_KEY.itemsize, _KEY.itemsize + m * _FIELD.itemsize])
        key, fields, covariance = head.view(_KEY)[0], rest.view(_FIELD), matrices.view("<f4").reshape(2, m, m)[0]
        baseline, (noise, spread) = _baseline(fields), fields["spreads"].T
        peaks = fields["peaks"][:, [_UPWARD, _DOWNWARD], _HIGHEST:]
        deviations = np.sqrt(covariance.diagonal())
        counted = fields["is_counter"] & fields["has_count"]
        blamed = int((fields["firing"] & (fields["side"] != 0)).argmax())
        return Summary(
            learned=int(key["learned"]),
            seen=np.where(fields["seen"] >= 8, fields["seen"], 0),
            last_time=key["last_time"] if key["has_time"] or not self.definition.timed else fields["time"].max(),
            step=key["step"],
            period=max(fields["period"].max(), 0),
            baseline=baseline,
            trend=fields["trend"],
            noise_share=noise / spread,
            spread=_DEVIATIONS_A_SPREAD * spread[:, None] * _spread_factors(fields, baseline),
            peaks=peaks / _DEVIATIONS_A_SPREAD,
            correlation=covariance / np.outer(deviations, deviations),
            is_signed=fields["was_negative"],
            is_counter=fields["is_counter"],
            count=np.where(counted, fields["count"], np.nan),
            alert=(blamed, int(fields["side"][blamed]) or 1, float(fields["onset"][blamed])) if key["open"] else None,
            records=records,
            record_count=record_count,
            is_borrowed=bool(key["borrowed"]),
        )


def _baseline(fields: np.ndarray) -> np.ndarray:
    """The level, as far as the day's and then the week's profile had not taken over from it."""
    baseline = np.repeat(fields["level"][:, None], KNOTS, axis=1)
    for which, profile in enumerate((np.tile(fields["day"], 7), fields["week"])):
        own = (1 + fields["growth"][:, None]) * (fields["centre"][:, None] + profile)
        baseline += fields["shares"][:, which, None] * np.nan_to_num(own + fields["offsets"][:, which, None] - baseline)
    # The profiles of a field with a steep trend had only learned that trend.
    is_steep = np.abs(fields["trend"]) * fields["period"] > 10 * fields["spreads"][:, 1]
    return np.where(is_steep[:, None], fields["level"][:, None], baseline)


def _spread_factors(fields: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """A spread was partly constant, partly by the time of day, and partly by the level."""
    of_day = np.tile(fields["day_spreads"][:, 1] / fields["mean_day_spreads"][:, 1, None], 7)
    of_day = np.where(np.isfinite(of_day) & (of_day > 0), of_day, 1)
    is_positive = ~fields["was_negative"] & (fields["mean"] > 0)
    of_level = np.where(is_positive[:, None], (baseline / fields["mean"][:, None]).clip(0.01, 10), 1)
    constant, by_day, by_level = fields["spread_weights"][:, 1].T[..., None]
    return np.where(constant > 0, constant + by_day * of_day + by_level * of_level, 1)


def _records(queues: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Oldest first. A span was two records: of each field's lowest value, and of its highest."""

    def places() -> Iterator[np.ndarray]:
        for queue in reversed(range(len(_SPANS))):
            count, room = counts[queue + 1], _SPANS[queue]
            spans = _LATEST + 2 * (sum(_SPANS[:queue]) + np.arange(max(count - room, 0), count) % room)
            yield (spans[:, None] + np.arange(2)).ravel()
        yield np.arange(max(counts[0] - _LATEST, 0), counts[0]) % _LATEST

    return queues[np.concatenate(list(places()))]
