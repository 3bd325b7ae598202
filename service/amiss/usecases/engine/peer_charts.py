"""A key and its peers on one grid of times."""

import warnings

import numpy as np

from amiss.errors import Unusable
from amiss.maths import history
from amiss.records.pacing import paced
from amiss.records.times import iso_time
from amiss.usecases.engine import charts, key_charts
from amiss.usecases.engine.engine import Engine
from amiss.usecases.replies import Document

_MOST_TIMES = 200
_FEWEST_PEERS, _MOST_PEERS, _MOST_FIELDS_READ = 5, 30, 120
"""Reading a field's older history refits it, so a wide stream reads fewer peers."""
_WIDEST_BUCKET_SECONDS = 1800


def of_key(engine: Engine, key: str, since: float | None, until: float | None) -> Document:
    """By default, over the time of the key's latest whole records."""
    row, keys, names = engine.row_of(key), engine.ledger.keys, engine.definition.fields or []
    if not engine.definition.settings.peers:
        raise Unusable("the stream has no peers; set peers to the key fields or labels in which like keys differ")
    latest = charts.in_order(keys.history.read(row))["time"]
    if len(latest):
        since, until = latest[0] if since is None else since, latest[-1] if until is None else until
    if since is None or until is None or since > until:
        return {"key": key, "peers": 0, "times": [], "fields": {}}
    others = _living(engine, np.setdiff1d(engine.peers.of(row), row), since, until)
    most = min(max(_MOST_FIELDS_READ // len(names), _FEWEST_PEERS), _MOST_PEERS, len(others))
    chosen = others[np.linspace(0, len(others) - 1, most).round().astype(int)]
    samples = [_samples(engine, each, since, until) for each in paced([row, *chosen.tolist()])]
    known = np.concatenate([times for times, _ in samples]).clip(since, until)
    count = min(max(len(times) for times, _ in samples), _MOST_TIMES)
    grid = np.unique(np.linspace(known.min(), known.max(), count)) if count else known
    own, *theirs = (_on_grid(grid, *each) for each in paced(samples))
    with warnings.catch_warnings(action="ignore"):  # No peer may have lived at some time.
        low, median, high = np.nanquantile(theirs or [own * np.nan], [0.1, 0.5, 0.9], axis=0).reshape(3, *own.shape)
    parts = {"value": own, "median": median, "low": low, "high": high}
    fields = {name: {part: each[:, j].tolist() for part, each in parts.items()} for j, name in enumerate(names)}
    return {"key": key, "peers": len(others), "times": list(map(iso_time, grid.tolist())), "fields": fields}


def _living(engine: Engine, rows: np.ndarray, since: float, until: float) -> np.ndarray:
    keys = engine.ledger.keys
    rows = rows[(keys.history.counts[rows] > 0) & (keys.history.newest(rows)["time"] >= since)]
    return rows[keys.states.keys["clock"]["first_time"][rows] <= until] if engine.definition.timed else rows


def _samples(engine: Engine, row: int, since: float, until: float) -> tuple[np.ndarray, np.ndarray]:
    """Times and (n, d) values: the means of buckets, and then whole records. One more at each end, if there is one."""
    records = charts.in_order(engine.ledger.keys.history.read(row))
    times, values = records["time"], records["values"]
    if engine.ledger.keys.history.counts[row] > history.FULL and since < times[0]:
        buckets = key_charts.buckets_between(engine, row, since, min(until, times[0]))
        buckets = charts.chosen(buckets, (middles := (buckets.start + buckets.until) / 2) < times[0])
        times, values = np.r_[middles[middles < times[0]], times], np.r_[buckets.mean, values]
    within = slice(max(times.searchsorted(since) - 1, 0), times.searchsorted(until, "right") + 1)
    return times[within], values[within]


@np.errstate(all="ignore")
def _on_grid(grid: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of the samples nearest to each time. Without any, it lies between its neighbours, if they are near."""
    found = np.full((len(grid), values.shape[1]), np.nan)
    if not len(times):
        return found
    step = (grid[-1] - grid[0]) / max(len(grid) - 1, 1) or 1.0
    places = ((times - grid[0]) / step).round().clip(-1, len(grid)).astype(int) + 1
    longest_gap = 2 * max(np.median(np.diff(times, prepend=times[0])), _WIDEST_BUCKET_SECONDS)
    for j, column in enumerate(values.T):
        if (present := ~np.isnan(column)).any():
            own, column = times[present], column[present]
            sums, counts = (np.bincount(places[present], each, len(grid) + 2)[1:-1] for each in (column, None))
            gaps = np.diff(own, prepend=-np.inf, append=np.inf)[own.searchsorted(grid)]
            between = np.where(gaps <= longest_gap, np.interp(grid, own, column), np.nan)
            found[:, j] = np.where(counts, sums / counts, between)
    return found
