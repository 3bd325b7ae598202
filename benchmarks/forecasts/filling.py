"""Made disks and heaps, some of which fill, and real series under a ceiling that they never reach."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amiss.records.times import iso_seconds
from benchmarks.detection.suites import load
from benchmarks.forecasts.streams import engine_with, feed

DAY, STEP, START, DAYS, CEILING = 86_400, 300, 1_700_000_000, 36, 90.0
HISTORY_DAYS = 14
FILLING = (
    "steady",
    "office hours",
    "begins to grow",
    "rotation dies",
    "rotation leaves some",
    "leaking heap",
    "weekly",
)
HEALTHY = ("flat", "rotated nightly", "rotated weekly", "rotated by size", "heap", "a step up", "grows slowly")
REAL = ("kpi", "wsd", "nab", "cloud", "machines", "services")


class Made(NamedTuple):
    times: np.ndarray
    values: np.ndarray


def made(kind: str, seed: int) -> Made:
    """Percent used, every five minutes for 36 days. Those that fill do so between about day 18 and day 32."""
    rng = np.random.default_rng([seed, (FILLING + HEALTHY).index(kind)])
    days = np.arange(DAYS * DAY // STEP) * STEP / DAY
    phase, base, full_at = days + rng.random(), rng.uniform(15, 45), rng.uniform(22, 32)
    room, wave = CEILING - base, np.sin(2 * np.pi * phase)
    # What is written, in days' worth: more by day than by night, and more on some days than on others.
    pace = (1 + rng.uniform(0, 0.8) * wave) * rng.lognormal(0, 0.1, DAYS + 2)[phase.astype(int)]
    weekend = (phase + rng.integers(7)) % 7 >= 5
    written = np.cumsum(pace * np.where(weekend & (kind == "office hours"), 0.3, 1)) * STEP / DAY
    onset = full_at - rng.uniform(3, 12)

    def since(cleanups: np.ndarray) -> np.ndarray:
        return written - np.maximum.accumulate(written * (np.diff(cleanups, prepend=cleanups[0]) > 0))

    def growth(first_day: float, size: float = room) -> np.ndarray:
        before, by_then = np.interp([first_day, full_at], days, written)
        return size * np.maximum(written - before, 0) / (by_then - before)

    collected = rng.uniform(5, 20) * (written * rng.uniform(10, 60) % 1)
    nightly = room * rng.uniform(0.1, 0.5) * since(phase // 1)
    used = {
        "steady": lambda: growth(0),
        "office hours": lambda: growth(0),
        "begins to grow": lambda: growth(onset),
        "rotation dies": lambda: room / (full_at - onset) * since(np.minimum(phase, onset) // 1),
        "rotation leaves some": lambda: nightly + growth(0, room - nightly.max()),
        "leaking heap": lambda: collected + growth(onset, room - collected.max()),
        "weekly": lambda: growth(0) + rng.uniform(1, 4) * np.sin(2 * np.pi * phase / 7),
        "flat": lambda: room * rng.uniform(0, 0.8) + 0 * days,
        "rotated nightly": lambda: room * rng.uniform(0.2, 0.6) * since(phase // 1),
        "rotated weekly": lambda: room * rng.uniform(0.4, 0.75) / 7 * since((phase + rng.integers(7)) // 7),
        "rotated by size": lambda: room * rng.uniform(0.3, 0.8) * (written / rng.uniform(0.3, 5) % 1),
        "heap": lambda: collected + room * rng.uniform(0, 0.4),
        "a step up": lambda: room * rng.uniform(0.2, 0.8) * np.clip((days - onset) / rng.uniform(0.001, 0.1), 0, 1),
        "grows slowly": lambda: growth(0, room * rng.uniform(0.1, 0.4)),
    }[kind]()
    season, noise = rng.uniform(0, 3) * np.sin(2 * np.pi * (phase + rng.random())), rng.uniform(0.05, 0.8)
    return Made(START + DAY * days.round(9), base + used + season + rng.normal(0, noise, len(days)))


def warnings_of(series: Made, history: int, ceiling: float = CEILING) -> list[dict]:
    """Each version of each forecast alert, with the time by which it was known, to within six hours."""
    engine, versions = engine_with(ceiling=ceiling), []
    feed(engine, series.times[:history], series.values[:history], history=True)
    cuts = np.unique(series.times.searchsorted(np.arange(series.times[history], series.times[-1], DAY / 4)))
    for first, last in zip(cuts, [*cuts[1:], len(series.times)], strict=True):
        found = feed(engine, series.times[first:last], series.values[first:last])
        versions += [each | {"known": series.times[last - 1]} for each in found if each["kind"] == "forecast"]
    return versions


def score_made(seeds: range) -> Iterator[str]:
    history, totals = HISTORY_DAYS * DAY // STEP, []
    yield f"{'fills':22} warned a day ahead | time within a fifth: when opened, a day ahead | median error | alerts"
    for kind in FILLING:
        rows = []
        for series in (made(kind, seed) for seed in seeds):
            at = int((series.values > CEILING).argmax())
            if series.times[at] < series.times[history] + 2 * DAY:
                continue  # It does not fill, or too soon after its history.
            full, versions = series.times[at], warnings_of(Made(series.times[:at], series.values[:at]), history)
            ahead = [each for each in versions if each["known"] <= full - DAY]
            errors = [np.inf, np.inf]
            if is_warned := bool(ahead) and ahead[-1]["state"] == "open":
                opened = next(each for each in ahead if each["id"] == ahead[-1]["id"])
                told = (opened, full - iso_seconds(opened["time"])), (ahead[-1], DAY)
                errors = [abs(iso_seconds(alert["reaches_at"]) - full) / left for alert, left in told]
            rows.append([is_warned, *errors, len({each["id"] for each in versions})])
        totals += rows
        yield _filling_line(kind, rows)
    yield _filling_line("all", totals)
    false = {kind: [bool(warnings_of(made(kind, seed), history)) for seed in seeds] for kind in HEALTHY}
    yield from (f"{kind:22} {sum(each)} of {len(each)} warned falsely" for kind, each in false.items())
    yield f"{'all healthy':22} {np.mean(list(false.values())):.1%} in {DAYS - HISTORY_DAYS} days"


def _filling_line(name: str, rows: list) -> str:
    warned, first, last, alerts = np.array(rows, float).T
    right = f"{np.mean(first <= 0.2):4.0%} {np.mean(last <= 0.2):4.0%} | {np.median(first):.2f}"
    return f"{name:22} {warned.mean():6.1%} of {len(rows):3} | {right} | {alerts.mean():.2f}"


def score_real(data: Path, half: int, most: int = 60) -> Iterator[str]:
    """The ceiling lies a tenth of its range above the highest value of a series. It is judged from its first record."""
    for suite in REAL:
        found = _single_series(data, suite)[half::2]
        chosen = found[:: -(-len(found) // most)]
        ceilings = [each.values.max() + 0.1 * np.ptp(each.values) for each in chosen]
        counts = [len({a["id"] for a in warnings_of(s, 1, c)}) for s, c in zip(chosen, ceilings, strict=True)]
        days = sum(np.ptp(each.times) for each in chosen) / DAY
        warned = np.count_nonzero(counts)
        yield f"{suite:10} {warned} of {len(chosen)} series warned, {sum(counts)} times in {days:,.0f} days"


def _single_series(data: Path, suite: str) -> list[Made]:
    if suite == "machines":
        files = [dict(np.load(path)) for path in sorted((data / suite).iterdir())]
        tables = [(file.pop("steps").cumsum().astype(float), np.column_stack(list(file.values()))) for file in files]
    else:
        tables = [(each.times, each.values) for each in load(data, suite)]
    columns = [(times, column) for times, values in tables for column in values.T.astype(float)]
    rising = [(times, column, times > np.r_[0, np.maximum.accumulate(times)[:-1]]) for times, column in columns]
    return [Made(times[kept], column[kept]) for times, column, kept in rising if np.ptp(column) > 0]
