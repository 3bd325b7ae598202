"""Steady noise of many shapes, on which no alert should open."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.detection.suites import Series

RECORDS = 50_000
NOISE = {
    "normal": lambda rng, shape: rng.normal(50, 5, shape),
    "gamma, shape 2": lambda rng, shape: rng.gamma(2, 10, shape),
    "gamma, shape 1": lambda rng, shape: rng.gamma(1, 10, shape),
    "gamma, shape 0.5": lambda rng, shape: rng.gamma(0.5, 10, shape),
    "counts, mean 3": lambda rng, shape: rng.poisson(3, shape).astype(float),
    "constant": lambda rng, shape: np.full(shape, 7.0),
    "AR(1), 0.9": lambda rng, shape: lfilter([1], [1, -0.9], rng.normal(size=shape), axis=0),
    "lognormal, 0.5": lambda rng, shape: rng.lognormal(0, 0.5, shape),
    "lognormal, 1": lambda rng, shape: rng.lognormal(0, 1, shape),
    "lognormal, 1.5": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "Student-t, 3": lambda rng, shape: rng.standard_t(3, shape),
    "Pareto, 3": lambda rng, shape: rng.pareto(3, shape),
    "Pareto, 1.5": lambda rng, shape: rng.pareto(1.5, shape),
    "idle 90%": lambda rng, shape: (rng.random(shape) < 0.1) * rng.lognormal(0, 1, shape),
    "idle 97%": lambda rng, shape: (rng.random(shape) < 0.03) * rng.exponential(1, shape),
    "bursts of 5": lambda rng, shape: _in_bursts(rng, shape) * rng.lognormal(0, 1, shape),
}


def _in_bursts(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return lfilter(np.ones(5), [1], rng.random(shape) < 0.01, axis=0) > 0


def noise_series(shape: str, d: int, step: float, seed: int, records: int = RECORDS) -> Series:
    """It has no history, so it includes the time when a key knows least. A `step` of 0 gives no times."""
    values = NOISE[shape](np.random.default_rng([seed, d, int(step), list(NOISE).index(shape)]), (records, d))
    times = 1.7e9 + step * np.arange(records) if step else None
    return Series(shape, values, 0, np.zeros(records, bool), times)
