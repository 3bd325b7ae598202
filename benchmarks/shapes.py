"""The kept false-alarm rate, and what `robust` sets aside, on made data of many shapes.

python -m benchmarks.shapes
"""

import argparse
from collections.abc import Callable

import numpy as np

from benchmarks.tables import train_default

FRESH = 200_000


def correlated(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    return 0.7 * rng.standard_normal((n, d)) + 0.7 * rng.standard_normal((n, 1))


def clusters(rng: np.random.Generator, n: int, d: int, count: int) -> np.ndarray:
    centres = 4 * np.random.default_rng(count).standard_normal((count, d))
    return centres[rng.integers(count, size=n)] + correlated(rng, n, d)


def idle(rng: np.random.Generator, n: int, d: int, busy: float) -> np.ndarray:
    return rng.gamma(2, 500, (n, d)) * (rng.random((n, d)) < busy)


def telemetry(rng: np.random.Generator, n: int) -> np.ndarray:
    """Skew, counts, idle zeros, a constant and a sum of two fields, in very different units."""
    load = rng.gamma(3, 1, n)
    sent, received = 1e9 * load * rng.lognormal(0, 0.2, (2, n))
    latency = 1e-3 * rng.lognormal(0.2 * load, 0.5)
    return np.column_stack([sent, received, sent + received, latency, rng.poisson(load), idle(rng, n, 1, 0.3), [8] * n])


SHAPES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "normal": lambda rng, n: rng.normal(50, 5, (n, 1)),
    "gamma": lambda rng, n: rng.gamma(2, 10, (n, 1)),
    "gamma, shape 0.5, 3 fields": lambda rng, n: rng.gamma(0.5, 10, (n, 3)),
    "lognormal": lambda rng, n: rng.lognormal(3, 1.2, (n, 1)),
    "lognormal, 4 correlated fields": lambda rng, n: np.exp(correlated(rng, n, 4)),
    "Student-t, 3 degrees": lambda rng, n: rng.standard_t(3, (n, 1)),
    "Student-t, 5 fields": lambda rng, n: correlated(rng, n, 5) / np.sqrt(rng.chisquare(3, (n, 1)) / 3),
    "Pareto": lambda rng, n: rng.pareto(1.5, (n, 1)),
    "uniform, 2 fields": lambda rng, n: rng.random((n, 2)),
    "counts": lambda rng, n: rng.poisson(3, (n, 1)).astype(float),
    "counts, 4 fields": lambda rng, n: rng.poisson([0.2, 1, 4, 20], (n, 4)).astype(float),
    "idle 60%": lambda rng, n: idle(rng, n, 1, 0.4),
    "idle 97%": lambda rng, n: idle(rng, n, 1, 0.03),
    "idle 70%, 4 fields": lambda rng, n: idle(rng, n, 4, 0.3),
    "3 clusters, 2 fields": lambda rng, n: clusters(rng, n, 2, 3),
    "4 clusters, 8 fields": lambda rng, n: clusters(rng, n, 8, 4),
    "a 2% mode, 4 fields": lambda rng, n: correlated(rng, n, 4) + 12 * (rng.random((n, 1)) < 0.02),
    "30 fields": lambda rng, n: correlated(rng, n, 30),
    "telemetry": telemetry,
}


def routes(rng: np.random.Generator, n: int, share: float, larger: list[float], sigma: float) -> np.ndarray:
    """Requests of two common routes and a rare one, whose fields are so many times `larger`."""
    sizes = np.array([np.ones(len(larger)), np.full(len(larger), 2.5), larger])
    return sizes[rng.choice(3, n, p=[0.7 - share, 0.3, share])] * np.exp(sigma * correlated(rng, n, len(larger)))


def with_group(rng: np.random.Generator, n: int, share: float, offset: list[float], width: float) -> np.ndarray:
    values = correlated(rng, n, len(offset))
    return np.where(rng.random((n, 1)) < share, width * values + offset, values)


# Clean records, of which a share is of a rare kind.
RARE_KINDS: dict[str, Callable[[np.random.Generator, int, float], np.ndarray]] = {
    "a route, 1 field": lambda rng, n, share: routes(rng, n, share, [50], 0.4),
    "a route, 2 fields": lambda rng, n, share: routes(rng, n, share, [3000, 40], 0.4),
    "a route, apart in 1 of 5 fields": lambda rng, n, share: routes(rng, n, share, [30, 1, 1, 1, 1], 0.3),
    "a group, 1 field": lambda rng, n, share: with_group(rng, n, share, [9], 1),
    "a wide group, 6 fields": lambda rng, n, share: with_group(rng, n, share, [20] * 3 + [0] * 3, 3),
}


def scattered(rng: np.random.Generator, normal: np.ndarray, count: int) -> np.ndarray:
    """Anomalies in every direction, 2 to 5 times as far out as the 0.1% and 99.9% quantiles of the normal records."""
    low, high = np.quantile(normal, [0.001, 0.999], axis=0)
    directions = rng.uniform(-1, 1, (count, normal.shape[1]))
    directions /= np.abs(directions).max(axis=1, keepdims=True)
    return (low + high) / 2 + (high - low) / 2 * directions * rng.uniform(2, 5, (count, 1))


def kept_rates(name: str, rows: int, rate: float, seed: int) -> tuple[float, float]:
    """The share flagged over the share asked for: of fresh records, and of those that lack fields."""
    rng = np.random.default_rng(seed)
    model = train_default(SHAPES[name](rng, rows), rate)
    fresh = SHAPES[name](rng, FRESH)
    complete = model.judge(fresh).flags.mean()
    fresh[:, 1::2] = np.nan
    return complete / rate, model.judge(fresh).flags.mean() / rate


def screened(name: str, rows: int, seed: int) -> tuple[float, int, float]:
    """With 2% anomalies in training: the share of them set aside, normal rows set aside, and new anomalies caught."""
    rng = np.random.default_rng(seed)
    normal = SHAPES[name](rng, rows)
    model = train_default(np.vstack([normal, scattered(rng, normal, rows // 50)]), 0.01)
    aside = np.array(model.to_document()["training"]["set_aside"])
    caught = model.judge(scattered(rng, normal, 1000)).flags.mean()
    return np.sum(aside >= rows) / (rows // 50), np.sum(aside < rows), caught


def rate_with_rare_kind(name: str, share: float, seed: int) -> float:
    rng = np.random.default_rng(100 + seed)
    model = train_default(RARE_KINDS[name](rng, 20_000, share), 0.001)
    return model.judge(RARE_KINDS[name](rng, FRESH, share)).flags.mean() / 0.001


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)

    print("Means over the seeds. Rates are the share of fresh records flagged over the share asked for, and partial")
    print("records lack every second field. The last three columns have 2% anomalies in 3,000 training rows.\n")
    print("| Shape | 1%, 3,000 rows | partial | 0.1%, 30,000 rows | partial | Set aside | Normal rows | Caught |")
    print("|---" * 8 + "|")
    for name in SHAPES:
        runs = [
            [*kept_rates(name, 3000, 0.01, seed), *kept_rates(name, 30_000, 0.001, seed), *screened(name, 3000, seed)]
            for seed in seeds
        ]
        *rates, found, wronged, caught = np.mean(runs, axis=0)
        print(f"| {name} |", *(f"{rate:.2f} |" for rate in rates), f"{found:.0%} | {wronged:.0f} | {caught:.0%} |")

    shares = (0.005, 0.01, 0.03, 0.05, 0.1)
    print(
        "\nThe rate at 0.1% with 20,000 clean rows, by the share of a rare kind among them: the worst of the seeds.\n"
    )
    print("| Kind | " + " | ".join(f"{share:.1%}" for share in shares) + " |\n" + "|---" * (len(shares) + 1) + "|")
    for name in RARE_KINDS:
        worst = (max(rate_with_rare_kind(name, share, seed) for seed in seeds) for share in shares)
        print(f"| {name} |", *(f"{rate:.2f} |" for rate in worst))


if __name__ == "__main__":
    main()
