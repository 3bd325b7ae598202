"""The highest of a set of scores: where they break away from the rest, and how they go on past the last one."""

import numpy as np

# So few records cannot be expected to crowd together beyond a break.
FEW = 3


def count_apart(ordered: np.ndarray, most: int) -> int:
    """How many of the rising scores, up to `most`, are too far above the others to be their tail.

    However heavy a tail is, the gaps between the logarithms of its scores, each times its rank from the top, are
    about alike. Scores from another source show as a run of gaps far wider than those further in.
    """
    # A handful of scores is ragged, and after a break the new highest is often a little apart: ask more of both.
    apart, price = 0, max(1, 50 / len(ordered))
    while apart < most and (more := _count_beyond_break(ordered[: len(ordered) - apart], most - apart, price)):
        apart, price = apart + more, price + 3
    return apart


def _count_beyond_break(ordered: np.ndarray, most: int, price: float) -> int:
    """How many scores lie beyond the clearest break whose evidence, in nats, is worth `price`."""
    if len(ordered) < 5:
        return 0
    median = ordered[len(ordered) // 2]
    top = ordered[::-1][: min(max(3 * most, 2 * most + 30), max(len(ordered) // 2, 6)) + 1]
    gaps = -np.diff(np.log(np.maximum(top - median, 0) + 3))
    totals = np.concatenate([[0], np.cumsum(gaps * np.arange(1, len(top)))])

    # Try each rank as the inner end of a run, with runs of 1, 2, 4, ... gaps.
    ranks = np.arange(1, min(most, len(gaps) // 3) + 1)
    inner_end = np.minimum(2 * ranks + np.maximum(ranks, 30), len(gaps))
    usual = np.maximum((totals[inner_end] - totals[2 * ranks]) / (inner_end - 2 * ranks), 0.15)
    runs = np.minimum(2 ** np.arange(int(ranks[-1]).bit_length())[:, None], ranks)
    # A tail that only grows heavier outward is no break: beyond one, the scores crowd together again.
    beyond = totals[ranks - runs] / np.maximum(ranks - runs, 1)
    beyond = np.where(ranks <= FEW, 0, np.where(ranks - runs < ranks / 3, np.inf, beyond))
    ratios = np.maximum((totals[ranks] - totals[ranks - runs]) / runs / np.clip(beyond, usual, 5 * usual), 1)
    # The log-likelihood ratio of a break, less a price that grows with what is at stake.
    evidence = np.where(ratios > 3.5, runs * (ratios - 1 - np.log(ratios)), 0) - price - 3 * np.log(ranks)
    run, rank = np.unravel_index(evidence.argmax(), evidence.shape)
    if evidence[run, rank] <= 0:
        return 0
    # The run ends among the last ordinary scores: go back out to its first wide gap.
    first = ranks[rank] - runs[run, rank]
    window = gaps[first : ranks[rank]]
    return int(first + 1 + np.flatnonzero(window >= 0.4 * window.max())[-1])


def extrapolate(ordered: np.ndarray, level: float, depths: np.ndarray) -> np.ndarray:
    """How far above their quantile at tail probability `level` the scores reach at level · exp(−depths).

    A generalised Pareto is fitted to the highest scores. A density's own scores have a tail that is about
    exponential with scale 1, so the fit is held near that until the scores show otherwise.
    """
    n = len(ordered)
    count = min(n // 2, max(30, int(2 * np.sqrt(n))))
    excess = np.append(np.minimum(ordered[n - count :] - ordered[n - count - 1], 1e100), [1.0, 1.0])
    scales = max(np.minimum(excess, 10 * np.median(excess)).mean(), 0.5) * np.geomspace(0.25, 1.5, 32)[:, None]
    shapes = np.linspace(0.001, 0.96, 25)
    logs = np.log1p((shapes / scales)[:, :, None] * excess).sum(axis=2)
    costs = len(excess) * np.log(scales) + (1 + 1 / shapes) * logs + 3 * shapes
    row, column = np.unravel_index(costs.argmin(), costs.shape)
    shape = shapes[column]
    scale = max(scales[row, 0] * ((count + 1) / (n + 1) / level) ** shape, 0.5)
    return scale * np.expm1(shape * depths) / shape
