"""Fits the detector's classifier, and writes it into the package: python -m benchmarks.detection.fit DATA."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from amiss.maths.detector import classifier as classifiers
from benchmarks.detection import examples
from benchmarks.detection.made import everyday, practice, workloads
from benchmarks.detection.made.composed import composed, with_routine
from benchmarks.detection.made.kit import Situation, draws
from benchmarks.detection.made.noise import NOISE, noise_series
from benchmarks.detection.network import Bags, Recipe, fit_networks
from benchmarks.detection.plain import with_plain_faults
from benchmarks.detection.replay import settings_for
from benchmarks.detection.suites import SERVICES, SUITES, Series, load

FIRST_FITTED_SEED = 1000  # Those below are left for reports.
# The kinds and the draws of each group of made series.
MADE = {
    "composed": ([composed], 1500),
    "routine": ([with_routine], 900),
    "everyday": (everyday.KINDS, 14),
    "varied": (everyday.VARIED, 36),
    "workloads": (workloads.KINDS, 8),
    "long": (practice.LONG_KINDS, 14),
    "short": (practice.SHORT_KINDS, 300),
    "young": (practice.YOUNG_KINDS, 120),
    "cyclic": (practice.CYCLIC_KINDS, 300),
    "wide": (practice.WIDE_KINDS, 120),
}
# What an incident and a quiet stretch count for. Small suites count for more, or the large ones would drown them.
WEIGHTS = {
    "kpi": (3.5, 1),
    "wsd": (3, 2),
    "cloud": (9, 4),
    "nab": (50, 2.5),
    "smd": (26, 10),
    "asd": (30, 7),
    "skab": (9, 4),
}
WEIGHTS |= {SERVICES: (12, 2), "plain": (22, 0), "composed": (3, 2), "routine": (2.5, 3.5), "noise": (0, 12)}
WEIGHTS |= {"everyday": (20, 6), "varied": (20, 6), "workloads": (6, 4), "cyclic": (8, 4)}
WEIGHTS |= {"long": (14, 6), "short": (14, 4), "young": (8, 2), "wide": (6, 2)}
_LABEL_NOISE = 0.03, 0.005  # Public labels mark some incidents that no value shows, and miss some that are plain.
# The fields, seconds between records, and records of each shape of noise.
_NOISES = ((1, 60, 60_000), (8, 60, 12_000), (1, 15, 20_000), (1, 300, 15_000), (1, 3600, 3000), (8, 300, 3000))
_LONG_TAILED = ("Student", "Pareto", "bursts")
_LABELLED_IN_WINDOWS = ("nab", "cloud", "skab", SERVICES)  # An incident may show only late in its label.

Suites = dict[str, list[Series]]


class Part(NamedTuple):
    source: str  # A suite, or a group of made series.
    suite: str | None  # That of the real series behind it, which has the next place there.
    place: int
    examples: examples.Examples


def load_all(data: Path) -> Suites:
    return {suite: load(data, suite) for suite in (*SUITES, SERVICES)}


def gather(suites: Suites, classifier: np.ndarray | None = None) -> list[Part]:
    """What a field is like during and after an episode depends on the classifier, so a rough one is fitted first.

    That knows only made series. So no label of one real series shapes the features of another, and any can be held out.
    """
    if classifier is None:
        never = np.zeros(1, classifiers.Network.dtype)
        never["bias"] = -np.inf
        rough = fit(list(_made_parts(never, 0.3)), lambda _: True, Recipe(epochs=20, networks=2))
        classifier = classifiers.from_document(rough)
    return [*_real_parts(suites, classifier), *_made_parts(classifier, 1)]


def fit(parts: list[Part], is_used: Callable[[Part], bool], recipe: Recipe) -> dict:
    used = [part for part in parts if is_used(part)]
    is_first = np.concatenate([np.diff(part.examples.bags, prepend=-1) != 0 for part in used])
    is_incident = np.concatenate([part.examples.is_incident for part in used])[is_first]
    owners = np.repeat(np.arange(len(used)), [len(part.examples.bags) for part in used])[is_first]
    weights = np.array([WEIGHTS[part.source] for part in used])[owners, 1 - is_incident]
    noise = np.array([part.source == part.suite for part in used])[owners] * np.take(_LABEL_NOISE, 1 - is_incident)
    features = np.vstack([part.examples.features for part in used])
    return fit_networks(Bags(features, np.flatnonzero(is_first), is_incident, weights, noise), recipe)


def first_half(series: Series) -> Series:
    end = (series.history + len(series.values)) // 2
    return replace(series, values=series.values[:end], labels=series.labels[:end], times=series.times[:end])


def _real_parts(suites: Suites, classifier: np.ndarray) -> Iterator[Part]:
    for suite, all_series in suites.items():
        for place, whole in enumerate(all_series):
            # The services share their incidents, so only a later time is held out from them all.
            series = first_half(whole) if suite == SERVICES else whole
            settings = settings_for(series, classifier=classifier)
            yield Part(suite, suite, place, examples.of_labelled(series, suite in _LABELLED_IN_WINDOWS, settings))
            for seed in range(FIRST_FITTED_SEED, FIRST_FITTED_SEED + (1 if suite == "wsd" else 4)):
                if series.values.shape[1] == 1 and (faulty := with_plain_faults(series, seed, outages=0.2)):
                    yield Part("plain", suite, place, examples.of_situation(*faulty, settings))


def _made_parts(classifier: np.ndarray, share: float) -> Iterator[Part]:
    for group, (kinds, count) in MADE.items():
        for situation, series in draws(
            kinds, FIRST_FITTED_SEED * (1 + (group == "varied")) + np.arange(round(share * count))
        ):
            yield Part(
                group, None, 0, examples.of_situation(situation, series, settings_for(series, classifier=classifier))
            )
    for shape in NOISE:
        # A long tail shows its worst only seldom, so it takes more draws.
        for (d, step, records), draw in product(_NOISES, range(6 if shape.startswith(_LONG_TAILED) else 1)):
            series = noise_series(shape, d, step, FIRST_FITTED_SEED + draw, round(share * records))
            quiet = Situation(series.times, series.values, settled=0)
            yield Part(
                "noise", None, 0, examples.of_situation(quiet, series, settings_for(series, classifier=classifier))
            )


def write_classifier(document: dict) -> None:
    """A line for each feature and each other part, so that the file can be read."""
    classifiers.FILE.write_text(json.dumps(document, separators=(",", ":")).replace(',"', ',\n"') + "\n")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    write_classifier(fit(gather(load_all(data)), lambda _: True, Recipe()))


if __name__ == "__main__":
    main()
