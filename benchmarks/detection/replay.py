"""Runs one series through the detector, as a stream with default settings would."""

from dataclasses import replace

import numpy as np

from amiss.maths.detector import CLOCK, LIVE, TEACH, Closed, Opened, Policy, Results, Settings, States, advance
from amiss.maths.detector.loop import Work
from benchmarks.detection.suites import Series


def settings_for(series: Series, sensitivity: str = "medium", **changes: object) -> Settings:
    """`changes` are to the detector's own settings, such as its classifier."""
    d, own = series.values.shape[1], series.settings
    policy = replace(
        Policy.default(d),
        kinds=np.array([f"v{j}" in own.get("counters", ()) for j in range(d)], np.int8),
        direction=np.full(d, {"both": 0, "up": 1, "down": -1}[own.get("direction", "both")], np.int8),
        sensitivity=sensitivity,
    )
    default = Settings.default(d, timed=series.times is not None)
    warm_up = own.get("warm_up", min(default.warm_up, series.history or default.warm_up))
    return replace(default, warm_up=warm_up, timezone=own.get("timezone", "UTC"), policies=[policy], **changes)


def modes_of(series: Series) -> np.ndarray:
    return np.where(np.arange(len(series.values)) < series.history, TEACH | CLOCK, LIVE)


def replay(series: Series, settings: Settings, work: Work | None = None) -> Results:
    n, d = series.values.shape
    rows = np.zeros(n, int)
    return advance(States.fresh(1, d), settings, rows, series.times, series.values, modes_of(series), work=work)


def opened(results: Results) -> list[Opened]:
    return [event for event in results.events if isinstance(event, Opened) and not event.rehearsed]


def opening_rows(results: Results) -> np.ndarray:
    return np.array([alert.index for alert in opened(results)], int)


def spans(results: Results) -> list[tuple[int, int | None]]:
    """The rows at which each alert opened and closed."""
    closings = [event.index for event in results.events if isinstance(event, Closed) and not event.rehearsed]
    return list(zip(opening_rows(results).tolist(), [*closings, None], strict=False))
