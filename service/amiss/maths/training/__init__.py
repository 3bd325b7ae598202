"""Records -> Model: set anomalies aside, choose a density, fit it and calibrate it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from amiss.errors import Unusable
from amiss.maths.densities import FAMILIES
from amiss.maths.densities.base import Density, Fit, Recipe
from amiss.maths.densities.scales import LARGEST_VALUE, measure
from amiss.maths.model import Model
from amiss.maths.model.calibration import Calibration
from amiss.maths.model.partial import PartialScorer
from amiss.maths.model.reference import Reference
from amiss.maths.progress import Progress, between, unwatched
from amiss.maths.training import advice
from amiss.maths.training.folds import held_out_scores
from amiss.maths.training.options import TrainingOptions
from amiss.maths.training.screening import find_anomalies
from amiss.maths.training.selection import select

__all__ = ["TrainingOptions", "train"]

FEWEST_RECORDS = 3
# A tiling of shrunken components gains next to nothing from more records than this.
TILED_RECORDS = 40_000


@np.errstate(all="ignore")
def train(
    values: np.ndarray,
    fields: Sequence[str],
    options: TrainingOptions,
    progress: Progress = unwatched,
    indices: np.ndarray | None = None,
) -> Model:
    """Fit (n, d) values, leaving out the records that have a NaN. If they are part of a table, `indices` say which.

    >>> values = np.random.default_rng(0).gamma(2, 10, size=(2000, 1))
    >>> model = train(values, ["latency"], TrainingOptions())
    >>> model.family, model.judge(np.array([[25.0], [250.0]])).flags.tolist()
    ('gamma', [False, True])
    """
    # With its default buffer, NumPy copies blocks of records to broadcast over them. `errstate` restores it.
    np.setbufsize(512)
    try:
        return _train(values, tuple(fields), options.settled(), progress, indices)
    except np.linalg.LinAlgError:
        raise Unusable(
            "the values, or the `start`, span too many orders of magnitude to fit; drop the most extreme records"
        ) from None


def _train(
    posted: np.ndarray,
    fields: tuple[str, ...],
    options: TrainingOptions,
    progress: Progress,
    indices: np.ndarray | None,
) -> Model:
    rows = _complete_rows(posted, fields)
    values = complete = posted if len(rows) == len(posted) else posted[rows]
    rows = rows if indices is None else indices[rows]
    recipe = options.recipe(values)
    if options.family != "auto":
        _refuse_any(*FAMILIES[options.family].ruled_out(values, recipe), values, rows, fields)

    aside = rare = np.zeros(len(rows), dtype=bool)
    if options.robust:
        aside, rare = find_anomalies(values, recipe.scales, options.seed)
    if aside.any():
        values = values[~aside]
        recipe = replace(recipe, scales=measure(values))
    too_large = np.abs(values) > np.minimum(1e100 * recipe.scales.spread, LARGEST_VALUE)
    way_out = "drop the records like it" if options.robust else "drop the record, or use `robust`"
    _refuse_any(too_large, f"that is too large to fit; {way_out}", values, rows[~aside], fields)
    warnings = (*advice.about_fields(values, fields, recipe.scales), *advice.about_screening(aside, rows[rare]))

    values = values.take(np.random.default_rng(options.seed).permutation(len(values)), axis=0)
    report: dict[str, Any] = {}
    start, done = recipe.start, 0.05
    progress(done)
    if options.needs_search:
        recipe, start, report["selection"] = select(values, recipe, options.most_tiles, between(progress, done, 0.5))
        done = 0.5
    fit, scores, calibration = _fit_and_calibrate(values, recipe, start, between(progress, done, 1))

    report["training"] = {
        "records": len(rows),
        "incomplete": len(posted) - len(rows),
        "set_aside": rows[aside].tolist(),
        "log_likelihood": -float(scores.sum()),
        "converged": fit.converged,
        "iterations": fit.iterations,
    }
    threshold, rate = calibration.cutoff(options.false_alarm_rate, options.threshold)
    partial = PartialScorer.fit(values, fit.density, calibration, fit.density.added_variance(recipe.scales))
    model = Model(fields, fit.density, calibration, partial, threshold, rate, warnings, report)
    return replace(model, reference=Reference.fit(complete, aside, model))


def _fit_and_calibrate(
    shuffled: np.ndarray, recipe: Recipe, start: Density | None, progress: Progress
) -> tuple[Fit, np.ndarray, Calibration]:
    """The fit to (n, d) values in random order, its scores of them, and its calibration."""
    records_to_spare = recipe.shrinkage > 0 and len(shuffled) >= 2 * TILED_RECORDS
    fitted = shuffled[:TILED_RECORDS] if records_to_spare else shuffled
    fit = FAMILIES[recipe.family].fit(fitted, replace(recipe, start=start), between(progress, 0, 0.7))
    scores = fit.density.scores(shuffled)
    if records_to_spare:
        calibration = Calibration.fit(scores[TILED_RECORDS:], scores[TILED_RECORDS:])
    else:
        held_out = held_out_scores(shuffled, recipe, fit, between(progress, 0.7, 1))
        calibration = Calibration.fit(held_out, scores, fit.density.size)
    progress(1)
    return fit, scores, calibration


def _complete_rows(values: np.ndarray, fields: Sequence[str]) -> np.ndarray:
    missing = np.isnan(values)
    rows = np.flatnonzero(~missing.any(axis=1)) if missing.any() else np.arange(len(values))
    if len(rows) >= FEWEST_RECORDS:
        return rows
    way_out = "send more"
    if missing.any():
        worst = missing.sum(axis=0).argmax()
        way_out += f", or `exclude` field '{fields[worst]}', which {missing[:, worst].sum():,} records lack"
    raise Unusable(f"training needs at least {FEWEST_RECORDS} complete records, and got {len(rows)}; {way_out}")


def _refuse_any(unfit: np.ndarray, why: str, values: np.ndarray, rows: np.ndarray, fields: Sequence[str]) -> None:
    """Name the first of the (n, d) values in the `unfit` mask, by its record's place in `rows`."""
    if unfit.any():
        row, column = divmod(int(unfit.argmax()), len(fields))
        raise Unusable(f"record {rows[row]} has {values[row, column]:g} in field '{fields[column]}', but {why}")
