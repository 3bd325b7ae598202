"""The public suites, and the measures by which alerts are marked on them."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

SUITES = ("kpi", "wsd", "cloud", "nab", "smd", "asd", "skab")
SERVICES = "services"  # One estate, which is reported apart from the mean.
TOLERANCE = 10  # rows by which an alert may miss an incident


@dataclass(frozen=True)
class Series:
    """One file: `values` (n, d), of which the first `history` rows are only learned; `labels` (n,) marks incidents."""

    name: str
    values: np.ndarray
    history: int
    labels: np.ndarray
    times: np.ndarray | None = None
    settings: dict = field(default_factory=dict)


def load(data: Path, suite: str) -> list[Series]:
    return [(_nab_file if suite == "nab" else _npz_file)(path) for path in sorted((data / suite).iterdir())]


def _npz_file(path: Path) -> Series:
    with np.load(path) as file:
        train, test, labels = file["train"], file["test"], file["labels"]
        times = file["steps"].cumsum().astype(float) if "steps" in file else None
    values = np.vstack([train, test]).astype(float)
    return Series(path.stem, values, len(train), np.r_[np.zeros(len(train)), labels] > 0, times)


def _nab_file(path: Path) -> Series:
    with path.open() as file:
        stamps, values, windows = zip(*list(csv.reader(file))[1:], strict=True)
    times = np.array(stamps, "datetime64[s]").astype(float)
    history = min(int(0.15 * len(times)), 750)
    return Series(path.stem, np.array(values, float)[:, None], history, np.array(windows, float) > 0, times)


def load_machines(data: Path) -> list[Series]:
    """Each field of each virtual machine, with two weeks as history. They have no labels."""
    found = []
    for path in sorted((data / "machines").iterdir()):
        with np.load(path) as file:
            times, names = file["steps"].cumsum().astype(float), sorted(set(file) - {"steps"})
            history, labels = int(np.searchsorted(times, times[0] + 14 * 86_400)), np.zeros(len(times), bool)
            found += [
                Series(f"{path.stem} {name}", file[name].astype(float)[:, None], history, labels, times)
                for name in names
            ]
    return found


def causes(data: Path, series: Series) -> list[tuple[int, int, set[int]]]:
    """The first row, last row and fields to blame (from 0) of each incident whose causes were published."""
    path = data / "causes" / f"{series.name}.txt"
    found = []
    for line in path.read_text().split() if path.exists() else []:
        rows, fields = line.split(":")
        first, last = (series.history + int(row) for row in rows.split("-"))
        found.append((first, last, {int(field) - 1 for field in fields.split(",")}))
    return found


def incidents(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last row of each run of labelled rows."""
    edges = np.diff(np.r_[0, labels, 0])
    return np.flatnonzero(edges == 1), np.flatnonzero(edges == -1) - 1


def alerts_from_flags(flags: np.ndarray) -> np.ndarray:
    """The rows at which a peer, which has only flags, opens alerts."""
    rows = np.flatnonzero(flags)
    return rows[np.diff(rows, prepend=-np.inf) > TOLERANCE]


def tally(series: Series, alerts: np.ndarray) -> np.ndarray:
    """Counts of incidents, incidents caught, false alerts and other alerts, given the rows at which alerts opened."""
    first, last = incidents(series.labels)
    hits = (alerts[:, None] >= first - TOLERANCE) & (alerts[:, None] <= last + TOLERANCE)
    return np.array([len(first), hits.any(axis=0).sum(), (~hits.any(axis=1)).sum(), hits.any(axis=1).sum()])


def alert_f1(counts: np.ndarray) -> float:
    return float(2 * counts[1] / counts[:3].sum())


def nab_tally(series: Series, alerts: np.ndarray) -> np.ndarray:
    """The count of windows, and the points earned under NAB's standard profile."""
    first, last = incidents(series.labels)
    points = 0.0
    for start, end in zip(first, last, strict=True):
        inside = alerts[(alerts >= start) & (alerts <= end)]
        points += _sigmoid(-(end - inside[0] + 1) / (end - start + 1)) / _sigmoid(-1) if len(inside) else -1
    for row in alerts[~series.labels[alerts]]:
        before = np.searchsorted(last, row) - 1
        points += 0.11 * (_sigmoid((row - last[before]) / (last[before] - first[before])) if before >= 0 else -1)
    return np.array([len(first), points])


def nab_score(totals: np.ndarray) -> float:
    windows, points = totals
    return float(100 * (points + windows) / (2 * windows))


def _sigmoid(position: float) -> float:
    return -1.0 if position > 3 else 2 / (1 + np.exp(5 * position)) - 1
