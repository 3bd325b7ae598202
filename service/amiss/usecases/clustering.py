"""Clusters a posted point set or picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from amiss.maths.isodata import ClusterOptions, cluster
from amiss.records.choice import choose_fields, left_out_warnings, read_values
from amiss.records.faults import Fault, refuse_faults
from amiss.records.picture import dark_points
from amiss.records.table import Table
from amiss.settings import Limits
from amiss.usecases.isolation import Progress
from amiss.usecases.jobs import Task
from amiss.usecases.replies import Document, spread


def of_records(
    limits: Limits,
    table: Table,
    *,
    fields: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    skip_incomplete: bool = False,
    **options: Any,
) -> Task:
    choice = choose_fields(table, limits, fields, exclude, coordinates=True)
    points, faults = read_values(table, choice.fields, limits)
    lacks_any = (missing := np.isnan(points)).any(axis=1)
    incomplete = {
        index: Fault(choice.fields[missing[index].argmax()], "the value is missing")
        for index in np.flatnonzero(lacks_any).tolist()
        if index not in faults
    }
    way_out = "every point needs a number in every field, so mend or remove it, or exclude the field"
    refuse_faults(faults, way_out)  # Any that are left are of lines that are no records.
    kept = np.flatnonzero(~lacks_any)
    if not (skip_incomplete and len(kept)):
        refuse_faults(incomplete, way_out + ", or set skip_incomplete" * bool(len(kept)))
    warnings = left_out_warnings(table, [] if fields else choice.ignored, exclude)
    if incomplete:
        first, count = min(incomplete), "1 point was" if len(incomplete) == 1 else f"{len(incomplete):,} points were"
        warnings.append(f"{count} left out of the clusters: {incomplete[first].sentence(first)}")

    def calculate(progress: Progress) -> Document:
        found = _clustered(points[kept] if len(kept) < len(points) else points, options, limits, progress)
        found["labels"] = spread(found["labels"], kept, len(points))
        return {"fields": choice.fields, "ignored_fields": choice.ignored, "warnings": warnings} | found

    return Task("clustering", calculate)


def of_picture(limits: Limits, picture: bytes, *, sample: int = 1000, **options: Any) -> Task:
    def calculate(progress: Progress) -> Document:
        points = dark_points(picture, sample, options.get("seed", 0), limits)
        about = {"fields": ["x", "y"], "ignored_fields": [], "warnings": [], "points": points}
        return about | _clustered(points, options, limits, progress)

    return Task("clustering", calculate)


def _clustered(points: np.ndarray, options: dict[str, Any], limits: Limits, progress: Progress) -> Document:
    found = cluster(points, ClusterOptions(**options), limits.clusters, progress)
    parts = (part.tolist() for part in (found.centers, found.sizes, found.mins, found.maxs, found.radii))
    return {
        "algorithm": found.algorithm,
        "converged": found.converged,
        "iterations": found.iterations,
        "clusters": [
            dict(zip(("center", "size", "min", "max", "radius"), each, strict=True))
            for each in zip(*parts, strict=True)
        ],
        "labels": found.labels,
    }
