"""Training and clustering over HTTP, beside scikit-learn in process."""

import json
import warnings
from functools import partial

import numpy as np
from sklearn.cluster import Birch, KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from benchmarks.speed import made, rig

STEPS, GROUPS = 50, 100


def training(seconds: int, quick: bool) -> None:
    table = rig.Table("Training, in seconds", "Rows × fields", "Options", "Amiss", "scikit-learn's fit", "Ratio")
    steps = {"components": made.COMPONENTS, "max_iterations": STEPS, "tolerance": 0}
    cases = [(100_000, 8, steps), (20_000, 38, steps)]
    if not quick:
        cases += [(100_000, 1, steps), (100_000, 8, {"family": "gamma"})]
        cases += [(1000, 1, {}), (10_000, 8, {}), (100_000, 8, {})]
    warnings.simplefilter("ignore", ConvergenceWarning)
    with rig.amiss() as amiss:
        for count, width, options in cases:
            rows = made.mixture_rows(count, width)
            body = rig.as_json({"records": rows.tolist(), **options})
            ours = rig.seconds_of(partial(rig.Caller(amiss.port).send, "POST", "/v1/models/m/train", body), 3)
            beside: list[object] = [None, None]
            if options is steps:
                peer = GaussianMixture(made.COMPONENTS, max_iter=STEPS, tol=0, random_state=0)
                beside = [theirs := rig.seconds_of(partial(peer.fit, rows), 3), rig.times(theirs / ours)]
            described = f"4 components, {STEPS} steps" if options is steps else options.get("family", "none")
            table.row(f"{count:,} × {width}", described, ours, *beside)


def clustering(seconds: int, quick: bool) -> None:
    columns = ("Points × dimensions", "Algorithm", "Clusters", "Amiss", "Peer", "Its time", "Ratio")
    table = rig.Table("Clustering, in seconds", *columns)
    with rig.amiss() as amiss:
        for width in (2, 50) if quick else (2, 10, 50):
            points = grouped_points(100_000, width)
            reach = width**0.5 + 4.5
            cases = [
                ("threshold", {"threshold": reach}, "Birch", Birch(threshold=reach / 1.5, n_clusters=None), 3),
                ("Ball and Hall's", {"clusters": GROUPS}, "KMeans × 10", KMeans(GROUPS, n_init=10, random_state=0), 1),
                ("Ball and Hall's, not told", {}, None, None, 0),
            ]
            for algorithm, options, peer_name, peer, repeats in cases[: 1 if quick else None]:
                body = rig.as_json({"points": points.tolist(), **options})
                post = partial(rig.Caller(amiss.port).send, "POST", "/v1/cluster/isodata", body)
                found, ours = len(json.loads(post())["clusters"]), rig.seconds_of(post, 3)
                beside: list[object] = [None] * 3
                if peer:
                    theirs = rig.seconds_of(partial(peer.fit, points), repeats)
                    beside = [f"{peer_name}, {len(set(peer.labels_))} clusters", theirs, rig.times(theirs / ours)]
                table.row(f"100,000 × {width}", algorithm, found, ours, *beside)


def grouped_points(count: int, width: int) -> np.ndarray:
    """A hundred round groups of unit spread, at random places: in the plane, some touch."""
    random = np.random.default_rng(width)
    centres = random.uniform(0, 400 if width == 2 else 30, (GROUPS, width))
    return (centres[random.integers(GROUPS, size=count)] + random.normal(size=(count, width))).round(4)
