"""How well ISODATA recovers groups: round ones that overlap, blobs of other shapes, curves, and public sets.

    python -m benchmarks.cluster_quality [--sets 100] [--seed 0] [--public DATA/points] [--only PART]

Scores are adjusted Rand indices against the true groups. Each `.npz` of the public sets holds `points` and `labels`.
"""

import argparse
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from amiss.maths.isodata import Clustering, ClusterOptions, cluster, compile_loops
from benchmarks.cluster_shapes import (
    BLOBS,
    BLOBS_WITH_ARMS,
    CURVES,
    UNSEEN_BLOBS,
    UNSEEN_CURVES,
    Blob,
    apart,
    in_other_units,
)

DIMENSIONS = (1, 2, 2, 2, 3, 5, 10, 20, 50)
MAX_CLUSTERS = 10_000
MOST_SEARCHED = 45
TOLERANCE = 0.02


class Sample(NamedTuple):
    name: str
    points: np.ndarray
    truth: np.ndarray
    groups: int


def packed_centers(count: int, dimensions: int, gap: float, rng: np.random.Generator) -> np.ndarray:
    """Random centres at least `gap` apart, in a box that grows only when they do not fit."""
    centers, side = np.zeros((1, dimensions)), gap / 2
    while len(centers) < count:
        tries = rng.uniform(0, side, (20, dimensions))
        free = tries[cdist(tries, centers).min(axis=1) >= gap]
        centers, side = np.vstack([centers, free[:1]]), side if len(free) else side * 1.03
    return centers


def scattered_centers(count: int, dimensions: int, gap: float, rng: np.random.Generator) -> np.ndarray:
    """Centres that fall anywhere, typically 1.5 `gap` from the next: some pairs all but coincide."""
    centers = rng.random((count, dimensions))
    return centers * 1.5 * gap / np.median(np.sort(cdist(centers, centers))[:, 1])


def grid_centers(count: int, dimensions: int, gap: float, rng: np.random.Generator) -> np.ndarray:
    """Centres on a square lattice, which from afar looks like one even cloud."""
    axes = min(dimensions, 3)
    cells = np.unravel_index(np.arange(count), [int(np.ceil(count ** (1 / axes)))] * axes)
    return gap * np.column_stack(cells) @ np.linalg.qr(rng.normal(size=(dimensions, axes)))[0].T


def draw(rng: np.random.Generator) -> Sample:
    """2 to 40 groups whose centres are 3 to 6 standard deviations apart, in arbitrary units."""
    groups, dimensions, gap = int(rng.integers(2, 41)), rng.choice(DIMENSIONS), rng.uniform(3, 6)
    size = int(np.exp(rng.uniform(np.log(max(300, 15 * groups)), np.log(100_000))))
    layout = (packed_centers, scattered_centers, grid_centers)[rng.integers(3)]
    size_ratio, width_ratio = rng.choice([1, 20]), rng.choice([1, 1, 2])
    weights, widths = size_ratio ** rng.random(groups), width_ratio ** rng.uniform(-0.5, 0.5, groups)
    truth = rng.choice(groups, size, p=weights / weights.sum())
    points = layout(groups, dimensions, gap, rng)[truth] + widths[truth, None] * rng.normal(size=(size, dimensions))
    name = (
        f"{size:6} × {dimensions:2}, {groups:2} {layout.__name__.removesuffix('_centers'):9} gap {gap:.1f}, "
        f"sizes 1:{size_ratio:<2} widths 1:{width_ratio}"
    )
    return Sample(name, (points + rng.uniform(-1000, 1000)) * 10 ** rng.uniform(-6, 6), truth, groups)


def report(title: str, ours: np.ndarray, peer: np.ndarray) -> None:
    behind = peer - ours
    print(
        f"{title}: mean {ours.mean():.3f} against {peer.mean():.3f}; within {TOLERANCE} on "
        f"{(behind <= TOLERANCE).sum()} of {len(ours)} sets; at worst {behind.max():.3f} behind"
    )


def overlapping(sets: int, seed: int) -> None:
    """Beside the best of ten k-means runs that are told the number."""
    print(f"{'':55} k-means   told (found)  not told (found)")
    scores = []
    for index in range(sets):
        name, points, truth, groups = draw(np.random.default_rng([seed, index]))
        peer = KMeans(groups, n_init=10, random_state=0).fit(points).labels_
        told = cluster(points, ClusterOptions(clusters=groups), MAX_CLUSTERS)
        free = untold(points)
        row = [adjusted_rand_score(truth, labels) for labels in (peer, told.labels, free.labels)]
        print(f"{name:55} {row[0]:7.3f} {row[1]:9.3f} ({len(told.sizes):2}) {row[2]:12.3f} ({len(free.sizes):2})")
        scores.append(row)
    peer_scores, told_scores, free_scores = np.array(scores).T
    report("Told the number", told_scores, peer_scores)
    report("Not told", free_scores, peer_scores)


def shapes(title: str, blobs: dict[str, Blob], seed: int) -> None:
    """One, three and eight blobs of each shape, with 50 to 1,000 points each, in 2 to 5 dimensions."""
    rng, rows = np.random.default_rng(seed), []
    cases = [(count, count * size, d) for count, size, d in product((1, 3, 8), (50, 200, 1000), (2, 5))]
    for name, blob in blobs.items():
        samples = [apart(blob, *case, rng) for case in cases]
        found = [untold(points).labels for points, _ in samples]
        counts = [int(labels.max()) + 1 for labels in found]
        right = sum(count == case[0] for count, case in zip(counts, cases, strict=True))
        index = np.mean([adjusted_rand_score(truth, labels) for (_, truth), labels in zip(samples, found, strict=True)])
        rows.append((index, right))
        print(f"{name:13} mean {index:.3f}; the right number in {right} of {len(cases)} sets: {counts}")
    index, right = np.mean(rows, axis=0)
    print(f"{title}: mean {index:.3f}; the right number in {right * len(rows):.0f} of {len(cases) * len(rows)} sets")


def curves(sets: int, seed: int) -> None:
    """Rings and crescents of 300 to 20,000 points. Every other draw has each field in units of its own."""
    rng, every = np.random.default_rng(seed), []
    for name, curve in (CURVES | UNSEEN_CURVES).items():
        whole = []
        for index, size in enumerate(np.geomspace(300, 20_000, sets).astype(int).tolist()):
            points, truth = curve(rng, size)
            found = untold(in_other_units(points, rng) if index % 2 else points)
            whole.append(len(found.sizes) == len(set(truth)) and adjusted_rand_score(truth, found.labels) > 0.95)
        print(f"{name:15} whole in {sum(whole)} of {sets} draws")
        every.append(whole)
    as_made, rescaled = np.mean(np.array(every)[:, ::2]), np.mean(np.array(every)[:, 1::2])
    print(f"Curves: whole in {np.mean(every):.1%}; {as_made:.1%} as made, and {rescaled:.1%} in other units")


def public(folder: Path, seed: int) -> None:
    """As they are, with each field in other units, and by k-means with its number chosen by silhouette."""
    rng, rows = np.random.default_rng(seed), []
    for path in sorted(folder.glob("*.npz")):
        points, truth = np.load(path)["points"].astype(float), np.load(path)["labels"]
        began = time.process_time()
        found, between = untold(points), time.process_time()
        tried = (KMeans(count, n_init=3, random_state=0).fit(points).labels_ for count in range(2, MOST_SEARCHED + 1))
        peer = max(tried, key=partial(silhouette_score, points, sample_size=2000, random_state=0))
        seconds = between - began, time.process_time() - between
        rescaled = untold(in_other_units(points, rng))
        rows.append([*(adjusted_rand_score(truth, each) for each in (found.labels, rescaled.labels, peer)), *seconds])
        print(f"{path.stem:18} {len(found.sizes):3} of {len(set(truth)):3}", *(f"{cell:7.3f}" for cell in rows[-1]))
    ours, in_units, theirs, our_time, their_time = np.mean(rows, axis=0)
    print(f"Public sets: mean {ours:.3f} against {theirs:.3f}, at {their_time / our_time:.1f}× the speed")
    print(f"In other units: mean {in_units:.3f}")


def untold(points: np.ndarray) -> Clustering:
    return cluster(points, ClusterOptions(), MAX_CLUSTERS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--public", type=Path)
    parser.add_argument("--only", choices=("overlapping", "shapes", "unseen", "curves", "public"))
    arguments = parser.parse_args()
    compile_loops()
    if arguments.only in (None, "overlapping"):
        overlapping(arguments.sets, arguments.seed)
    if arguments.only in (None, "shapes"):
        shapes("Shapes of the design", BLOBS | BLOBS_WITH_ARMS, arguments.seed)
    if arguments.only in (None, "unseen"):
        shapes("Unseen shapes", UNSEEN_BLOBS, arguments.seed)
    if arguments.only in (None, "curves"):
        curves(arguments.sets // 2, arguments.seed)
    if arguments.only in (None, "public") and arguments.public:
        public(arguments.public, arguments.seed)


if __name__ == "__main__":
    main()
