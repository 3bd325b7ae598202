"""What an earlier release knew of a key, and synthetic values that stand in for the history that it did not keep."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

KNOTS = 7 * 96
MOST_BUCKETS = 5040
FEWEST_RECORDS = 16

_RECORDS_OF_PEAKS = 10_000  # About how many the remembered peaks were the highest of.
_PEAKS_FED = 6
_WANDER_BUCKETS = 12


@dataclass
class Summary:
    """Of the m fields that were judged, in the user's units. Times are on the key's own clock."""

    learned: int
    seen: np.ndarray
    """(m,) values learned by each field, or 0 if it had no baseline yet."""
    last_time: float
    step: float
    period: float
    baseline: np.ndarray
    """(m, KNOTS) over seven periods of local time, from Unix time 0."""
    trend: np.ndarray
    """(m,) a second."""
    spread: np.ndarray
    """(m, KNOTS) standard deviations from the baseline."""
    noise_share: np.ndarray
    """(m,) the one-step error's standard deviation, as a share of that. The rest is wandering."""
    peaks: np.ndarray
    """(m, 2, p) the largest residuals up and down, in spreads."""
    correlation: np.ndarray
    is_signed: np.ndarray
    is_counter: np.ndarray
    count: np.ndarray
    """(m,) a counter's last sample."""
    alert: tuple[int, int, float] | None
    """The field, side and onset of an open one."""
    records: np.ndarray
    """Its latest records, after any older extremes."""
    record_count: int
    is_borrowed: bool = False
    """Whether it started from a peer."""


class Estimates:
    """Values like the key's own: its baseline, plus wandering, plus noise with the tails that it had shown."""

    def __init__(self, summary: Summary, utc_offset: float, times: np.ndarray, values: np.ndarray) -> None:
        """`values` (m, n) are ordinary ones of those times."""
        self._summary, self._utc_offset = summary, utc_offset
        self._noise_share = np.nan_to_num(summary.noise_share, nan=1).clip(0, 1)[:, None]
        baseline, spread = self._at(times)
        self._residuals = (values - baseline) / spread

    def records(self, times: np.ndarray, with_peaks: int = 0) -> np.ndarray:
        """(m, n). Among the first `with_peaks` are the remembered peaks, which few records reach by chance."""
        baseline, spread = self._at(times)
        m, carried = len(baseline), np.sqrt(1 - self._noise_share**2)
        residuals = self._shaped(self._mixed(_noise(1)[0], len(times))) * self._noise_share
        peaks = (self._summary.peaks[..., :_PEAKS_FED] * [[1], [-1]]).swapaxes(1, 2).reshape(m, -1)
        apart = with_peaks // (peaks.shape[1] + 2)
        if apart >= FEWEST_RECORDS:
            fields = np.arange(m)[:, None]
            places = apart * np.arange(2, peaks.shape[1] + 2) + 5 * fields % apart
            residuals[fields, places] = peaks * self._noise_share
        # The wandering of one record is carried into the next.
        for lag in 1 << np.arange(len(times).bit_length()):
            residuals[:, lag:] += carried**lag * residuals[:, :-lag]
        return self._floored(baseline + spread * residuals)

    def buckets(self, middles: np.ndarray, records_each: int) -> np.ndarray:
        """(3, m, n): the mean, least and most."""
        baseline, spread = self._at(middles)
        means, leasts, mosts = _noise(min(records_each, 64))
        wander = self._mixed(_wander(), len(middles)) * np.sqrt(1 - self._noise_share**2)
        mean = self._mixed(means, len(middles))
        reaches = (mean + _rolled(extreme - means, *mean.shape) for extreme in (leasts, mosts))
        least, most = map(self._shaped, reaches)
        if records_each == 1:
            mean = least
        else:
            typical = self._shaped(np.broadcast_to(_noise(1)[0, :500], (len(mean), 500)))
            mean = (typical.mean(axis=1)[:, None] + typical.std(axis=1)[:, None] * mean).clip(least, most)
        return self._floored(baseline + spread * (wander + self._noise_share * np.array([mean, least, most])))

    def _at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        summary = self._summary
        places = (times + self._utc_offset) * (KNOTS / 7 / summary.period if summary.period else 0)
        knots, past = np.floor(places).astype(int) % KNOTS, places % 1
        before, after = summary.baseline[:, knots], summary.baseline[:, (knots + 1) % KNOTS]
        drift = summary.trend[:, None] * (times - summary.last_time)
        return before + past * (after - before) + drift, self._spread[:, knots]

    @cached_property
    def _spread(self) -> np.ndarray:
        """It is wider at a sharp edge, such as a nightly job's, since the knots do not tell just where that was."""
        baseline, spread = self._summary.baseline, self._summary.spread
        rises = np.roll(baseline, -1, axis=1) - baseline
        bends = np.maximum(*(np.abs(rises - np.roll(rises, side, axis=1)) for side in (-1, 1)))
        return np.maximum(spread, np.minimum(np.abs(rises), bends) / 2 - spread)

    def _floored(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(values, np.where(self._summary.is_signed, -np.inf, 0)[:, None])

    def _mixed(self, noise: np.ndarray, count: int) -> np.ndarray:
        return self._root_of_correlation @ _rolled(noise, len(self._summary.seen), count)

    @cached_property
    def _root_of_correlation(self) -> np.ndarray:
        correlation = np.nan_to_num(self._summary.correlation, posinf=0, neginf=0).clip(-1, 1)
        np.fill_diagonal(correlation, 1)
        sizes, axes = np.linalg.eigh(correlation)
        return axes * np.sqrt(sizes.clip(0)) @ axes.T

    def _shaped(self, scores: np.ndarray) -> np.ndarray:
        """Normal scores, as the residuals of the same rank."""
        return np.array([np.interp(own, *shape) for own, shape in zip(scores, self._shapes, strict=True)])

    @cached_property
    def _shapes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        shapes, summary = [], self._summary
        for residuals, share, peaks, seen in zip(
            self._residuals, self._noise_share[:, 0], summary.peaks, summary.seen, strict=True
        ):
            known = np.sort(residuals[np.isfinite(residuals)])
            # The few records of a field that wanders show too little of its range.
            if share < 0.8 or len(known) < FEWEST_RECORDS:
                known = ndtri((np.arange(50) + 0.5) / 50)
            ranks = (np.arange(len(known)) + 0.5) / len(known)
            rarer = (np.arange(peaks.shape[1]) + 0.5) / max(min(seen, _RECORDS_OF_PEAKS), 1)
            rarer = rarer[rarer < ranks[0]]
            upper, lower = -np.sort(-peaks)[:, : len(rarer)]
            sizes = np.r_[np.minimum(-lower, known[0]), known, np.maximum(upper, known[-1])[::-1]]
            shapes.append((ndtri(np.r_[rarer, ranks, 1 - rarer[::-1]]), sizes))
        return shapes


@cache
def _noise(records_each: int) -> np.ndarray:
    """(3, MOST_BUCKETS): the mean, least and most of so many standard normal values."""
    values = np.random.default_rng(0).normal(size=(MOST_BUCKETS, records_each))
    return np.array([values.mean(axis=1), values.min(axis=1), values.max(axis=1)])


@cache
def _wander() -> np.ndarray:
    weights = np.exp(-np.arange(10 * _WANDER_BUCKETS) / _WANDER_BUCKETS)
    wander = np.convolve(np.random.default_rng(1).normal(size=MOST_BUCKETS + len(weights) - 1), weights, "valid")
    return wander / wander.std()


def _rolled(noise: np.ndarray, fields: int, count: int) -> np.ndarray:
    """(fields, count), each from another place, so that they are independent."""
    return noise.take(np.arange(count) + 1949 * np.arange(fields)[:, None], mode="wrap")
