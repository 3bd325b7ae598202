"""A backtest of a live Prometheus."""

import math
import os
from collections.abc import Callable, Iterator
from typing import Any

from amiss.cli.backtest.terminal import progress
from amiss.errors import Unusable
from amiss.records.batch import Batch
from amiss.records.prometheus.series import name_of
from amiss.records.times import iso_time
from amiss.settings import Limits, read_prometheus_access
from amiss.usecases.backtest.replay import Replay
from amiss.usecases.engine.definition import StreamSettings
from amiss.usecases.prometheus.client import Prometheus
from amiss.usecases.prometheus.paging import settled
from amiss.usecases.prometheus.reader import Reader
from amiss.usecases.replies import Document

_DAY, _DAYS = 86_400, 14


class NoValues(Unusable):
    """The query's answer is empty."""


def replay_prometheus(
    flags: dict[str, Any], limits: Limits, start: Callable[[dict[str, Any]], Replay], now: float, name: str = ""
) -> tuple[Replay, Document, list[str]]:
    """The warnings that come last are about Prometheus and the query."""
    prometheus, query = _connect(flags["prometheus"], limits), flags["query"]
    step, warnings = int(flags["step"] or StreamSettings.step), list[str]()
    replay = start({"query": query, "step": step})
    doing = f"Asking Prometheus for {name}" if name else "Asking Prometheus"
    for batch in _batches(prometheus, replay.definition.settings, flags["days"] or _DAYS, now, doing, warnings):
        replay.feed_series(batch)
    outcome = replay.outcome()
    for alert in outcome["alerts"]:  # There is no file for them to point into.
        alert["index"] = alert["closed_index"] = None
    levels = (name_of(key) for key, row in replay.keys.rows.items() if not replay.keys.states.is_counter[row].any())
    if total := next((name for name in levels if name.endswith("_total")), None):
        warnings.append(f"{total} is judged as a level; if it is a counter, ask for rate({total}[5m])")
    return replay, outcome | {"chosen": []}, warnings


def _batches(
    prometheus: Prometheus, settings: StreamSettings, days: float, now: float, doing: str, warnings: list[str]
) -> Iterator[Batch]:
    """The last `days` of the query's series, with a progress bar on a terminal. It adds to `warnings`."""
    step, in_gaps = int(settings.step), 0
    last = settled(prometheus, now, step)
    steps, first = min(math.ceil(days * _DAY / step), last // step), None
    with progress(doing, steps, " steps") as show:
        for page in Reader(prometheus, settings.query or "", step, last - steps * step, settings.silent_after).pages(
            last
        ):
            in_gaps += page.steps_in_gaps
            warnings += [warning for warning in page.warnings if warning not in warnings]
            if first is None and page.batch.keys:
                first = page.batch.times[0]  # type: ignore[index]
            if first is not None:
                yield page.batch
            show(steps - (last - page.last) // step)
    if first is None:
        cause = f"Prometheus at {prometheus.address} has no values for this query in the last {days:g} days"
        raise NoValues("; ".join([cause, *warnings]))
    if last - first < 0.9 * (steps - 1) * step:
        warnings.append(f"Prometheus has values for this query only from {iso_time(first)}")
    if in_gaps:
        warnings.append(f"{in_gaps:,} steps lie in gaps in Prometheus's scraping, which open no alerts")


def _connect(url: str, limits: Limits) -> Prometheus:
    try:
        access = read_prometheus_access(os.environ | {"AMISS_PROMETHEUS_URL": url if "://" in url else f"http://{url}"})
    except Unusable as refusal:
        raise Unusable(str(refusal).replace("AMISS_PROMETHEUS_URL", "--prometheus")) from None
    assert access
    return Prometheus(access, limits)
