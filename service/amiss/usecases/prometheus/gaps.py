"""While Prometheus is down it scrapes nothing, and a range with either end in that gap gives too low a rate.

So a restart would make every `rate` seem to drop twice: during the gap, and again one range later. Each scrape leaves
a sample of `up`, even one that fails. A gap is where nearly all targets have fewer of those than usual.
"""

import math
from collections.abc import Sequence

import numpy as np

from amiss.usecases.prometheus.client import Prometheus
from amiss.usecases.prometheus.paging import matrices

# Every common scrape interval divides this, so the count in such a window is constant.
_WINDOW_SECONDS = 120
_EARLIER_WINDOWS, _MOST_RANGES = 9, 3


def in_gaps(prometheus: Prometheus, ranges: Sequence[float], times: np.ndarray, step: int) -> np.ndarray:
    """For each step, whether it or the start of one of the `ranges` lies in a gap. A store without `up` has none.

    It goes only by samples up to that step, so a backtest finds what a live stream did.
    """
    window = math.ceil(min([_WINDOW_SECONDS, *ranges]))
    offsets = [0, *(math.ceil(seconds - window / 2) for seconds in ranges[:_MOST_RANGES])]
    stride = math.ceil(window / step)
    before = _EARLIER_WINDOWS * stride
    counts = np.full((before + len(times), len(offsets)), np.nan)
    first, query = int(times[0]) - before * step, " or ".join(_scrapes(window, *each) for each in enumerate(offsets))
    columns = {f'{{amiss_window="{number}"}}': number for number in range(len(offsets))}
    for matrix in matrices(prometheus, query, max(first - step, 0), int(times[-1]), step, len(offsets)):
        rows = (matrix.times - first).astype(int) // step
        for key, values in zip(matrix.keys, matrix.values.T, strict=True):
            if key in columns:
                counts[rows, columns[key]] = values
    # The usual count is the median of the latest windows that have any. NaN sorts last.
    latest = np.sort([counts[start : start + len(times), 0] for start in range(0, before + 1, stride)], axis=0)
    usual = latest[np.isfinite(latest).sum(axis=0) // 2, np.arange(len(times))]
    return (usual >= 2) & (np.nan_to_num(counts[before:]).min(axis=1) < usual)


def _scrapes(window: int, number: int, offset: int) -> str:
    """A high quantile, so that pods that come and go do not look like a gap.

    Where targets are scraped only twice in a window, a short gap spares some of them, so the quantile is lower.
    """
    count = f"count_over_time(up[{window}s]{f' offset {offset}s' if offset else ''})"
    usual = f"ceil(quantile(0.9, {count})) > 2 or ceil(quantile(0.7, {count}))"
    return f'label_replace({usual}, "amiss_window", "{number}", "", "")'
