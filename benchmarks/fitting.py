"""Fitting and scoring in process, beside scikit-learn, in CPU time.

OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 python -m benchmarks.fitting
"""

import time
import tracemalloc
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV

from amiss.maths.densities.base import Recipe
from amiss.maths.densities.mixture import Mixture
from amiss.maths.densities.scales import measure
from amiss.maths.model import Model
from amiss.maths.training import TrainingOptions, train
from benchmarks.shapes import SHAPES, clusters, correlated
from benchmarks.tables import mixture_by_bic

STEPS = 50


def timed(work: Callable[..., Any], *arguments: Any, repeats: int = 3, **options: Any) -> tuple[float, Any]:
    """The least CPU time of a few rounds, for one call, and the call's result."""
    best = np.inf
    for _ in range(repeats):
        calls, began = 0, time.process_time()
        while not calls or time.process_time() - began < 0.05:
            result = work(*arguments, **options)
            calls += 1
        best = min(best, (time.process_time() - began) / calls)
    return best, result


def fit(values: np.ndarray, **options: Any) -> Model:
    return train(values, [f"x{index}" for index in range(values.shape[1])], TrainingOptions(**options))


def show(job: str, ours: float, theirs: float) -> None:
    print(f"| {job} | {ours * 1000:,.3f} ms | {theirs * 1000:,.3f} ms | {theirs / ours:.1f}× |")


def describe(model: Model) -> str:
    count = len(model.density.parameters().get("weights", []))
    return f"{model.family} of {count}" if count else model.family


def compare_em(values: np.ndarray) -> None:
    """The same steps from the same start: EM alone, then all of training."""
    weights, means, identities = np.full(4, 0.25), values[:4], np.tile(np.eye(values.shape[1]), (4, 1, 1))
    peer = GaussianMixture(
        4,
        max_iter=STEPS,
        tol=0,
        init_params="random_from_data",
        weights_init=weights,
        means_init=means,
        precisions_init=identities,
    )
    theirs, _ = timed(peer.fit, values, repeats=2)
    start = {"weights": weights.tolist(), "means": means.tolist(), "covariances": identities.tolist()}
    recipe = Recipe(
        "mixture",
        measure(values),
        start=Mixture.from_parameters(start, values.shape[1]),
        max_iterations=STEPS,
        tolerance=0,
    )
    ours, result = timed(Mixture.fit, values, recipe)
    likelihoods = f"{-result.density.scores(values).mean():.6f} against {peer.score(values):.6f}"
    show(f"{STEPS} EM steps, 100,000 × 8; log-likelihood {likelihoods}", ours, theirs)
    ours, _ = timed(fit, values, family="mixture", start=start, max_iterations=STEPS, tolerance=0)
    show("The same with screening and calibration", ours, theirs)


def compare_auto(name: str, values: np.ndarray) -> None:
    """All of default training, against five-fold search over as many mixtures, of the same sizes."""
    ours, model = timed(fit, values)
    candidates = model.to_document()["selection"]["candidates"]
    grid = [
        {"n_components": [candidate["components"]], "reg_covar": [1e-2 if candidate["shrinkage"] else 1e-6]}
        for candidate in candidates
    ]
    theirs, _ = timed(GridSearchCV(GaussianMixture(random_state=0), grid, cv=5).fit, values, repeats=1)
    show(f"`auto`, {name}, {len(values):,} × {values.shape[1]}: {len(grid)} candidates", ours, theirs)

    peer = mixture_by_bic(values)
    for count in (1, 1000):
        job = f"Judge {count:,} with its {describe(model)}; BIC chose {peer.n_components}"
        show(job, timed(model.judge, values[:count])[0], timed(peer.score_samples, values[:count])[0])


def show_growth(name: str, make: Callable[[int], np.ndarray]) -> None:
    for rows in (5000, 50_000, 500_000):
        values = make(rows)
        seconds, model = timed(fit, values, repeats=1)
        tracemalloc.start()
        fit(values)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {name}, {rows:,} × {values.shape[1]} | {describe(model)} | {seconds:.2f} s | {peak / 1e6:.0f} MB |")


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    rng = np.random.default_rng(0)
    made: dict[str, Callable[[int], np.ndarray]] = {
        "4 clusters": lambda rows: clusters(rng, rows, 8, 4),
        "skewed": lambda rows: np.exp(clusters(rng, rows, 8, 12) / 4) + correlated(rng, rows, 8) ** 2,
    }
    print("| Job | Amiss | scikit-learn | Ratio |\n|---|---|---|---|")
    compare_em(made["4 clusters"](100_000))
    compare_auto("gamma", SHAPES["gamma"](rng, 1000))
    compare_auto("2 clusters", clusters(rng, 1000, 1, 2))
    for name, make in made.items():
        compare_auto(name, make(10_000))
    compare_auto("4 clusters", clusters(rng, 5000, 38, 4))
    print("\n| Default training | Chosen | Time | Peak memory beside the values |\n|---|---|---|---|")
    for name, make in made.items():
        show_growth(name, make)


if __name__ == "__main__":
    main()
