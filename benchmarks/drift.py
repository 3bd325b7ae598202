"""How often steady traffic is called drifting, and how often a shift that doubles the flags is told, on made data.

python -m benchmarks.drift
"""

import argparse
from collections.abc import Callable

import numpy as np

from amiss.maths.model import Model
from amiss.maths.model.drift import Drift, Monitor
from amiss.maths.model.segments import Segments
from amiss.usecases.drift import WINDOW
from benchmarks.shapes import SHAPES
from benchmarks.tables import train_default

# A field's values, and a size from 0 up -> the shifted values
SHIFTS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "Moved": lambda column, size: column + size * column.std(),
    "Widened": lambda column, size: column + size * (column - np.median(column)),
    "Noisier": lambda column, size: column + size * column.std() * np.random.default_rng(0).normal(size=len(column)),
}


def drift_of(model: Model, values: np.ndarray) -> Drift:
    monitor, zeros = Monitor(Segments([], [], [model])), np.zeros(len(values), np.intp)
    return monitor.compare(monitor.merged(list(monitor.sketch(values, zeros, model.judge(values).p_values, zeros))))


def shifted(values: np.ndarray, field: int, shift: str, size: float) -> np.ndarray:
    values = values.copy()
    values[:, field] = SHIFTS[shift](values[:, field], size)
    return values


def doubling_size(model: Model, values: np.ndarray, field: int, shift: str) -> float:
    """The size of a shift at which twice as many of the values are flagged."""
    wanted, low, high = 2 * max(model.judge(values).flags.mean(), model.false_alarm_rate), 1e-4, 100.0
    for _ in range(10):
        size = (low * high) ** 0.5
        is_enough = model.judge(shifted(values, field, shift, size)).flags.mean() >= wanted
        low, high = (low, size) if is_enough else (size, high)
    return high


def trial(name: str, rows: int, rate: float, seed: int) -> list[float]:
    """The share of steady windows called drifting; and for each shift, whether it was told with its field first."""
    rng = np.random.default_rng(seed)
    model = train_default(SHAPES[name](rng, rows), rate)
    steady = [drift_of(model, SHAPES[name](rng, size)).is_drifting for size in (300, 3000, WINDOW)]
    many, window = SHAPES[name](rng, int(60 / rate)), SHAPES[name](rng, WINDOW)
    field, told = int(rng.choice(np.flatnonzero(window.std(axis=0) > 0))), []
    for shift in SHIFTS:
        drift = drift_of(model, shifted(window, field, shift, doubling_size(model, many, field, shift)))
        told.append(drift.is_drifting and drift.shifts.argmax() == field)
    return [float(np.mean(steady)), *told]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100, help="the design was tried on seeds under 100")
    parser.add_argument("--rows", type=int, default=10_000, help="to train on")
    parser.add_argument("--rate", type=float, default=0.001)
    given = parser.parse_args()
    seeds, table = range(given.first_seed, given.first_seed + given.seeds), []
    print("| Shape | Steady, called drifting | " + " | ".join(SHIFTS) + " |\n" + "|---" * (len(SHIFTS) + 2) + "|")
    for name in SHAPES:
        table.append(np.mean([trial(name, given.rows, given.rate, seed) for seed in seeds], axis=0))
        print(f"| {name} |", *(f"{share:.0%} |" for share in table[-1]), flush=True)
    print("| Mean |", *(f"{share:.1%} |" for share in np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
