"""The figures on the labelled suites. Each series is judged by a classifier that was fitted without it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.detection.fit import Suites
from benchmarks.detection.plain import caught
from benchmarks.detection.replay import opened, opening_rows, replay, settings_for
from benchmarks.detection.suites import SUITES, TOLERANCE, Series, alert_f1, nab_score, nab_tally, tally
from benchmarks.detection.verdicts import openings_with_verdicts

ClassifierFor = Callable[[str, int], np.ndarray]
"""From a suite's name and a series' place in it."""
Row = dict[str, str]


class Run(NamedTuple):
    series: Series
    openings: np.ndarray
    first_fields: np.ndarray
    """Of each alert."""
    normal_rows: np.ndarray
    """How many there were, how many of them were in an alert, and how many others were flagged."""


Runs = dict[str, list[Run]]


def run_all(suites: Suites, classifier_for: ClassifierFor, sensitivity: str = "medium") -> Runs:
    def run(series: Series, classifier: np.ndarray) -> Run:
        results = replay(series, settings_for(series, sensitivity, classifier=classifier))
        is_normal = ~series.labels & (np.arange(len(series.labels)) >= series.history)
        counts = is_normal, is_normal & results.alerting, is_normal & ~results.alerting & results.flags
        first_fields = np.array([alert.share.argmax() for alert in opened(results)], int)
        return Run(series, opening_rows(results), first_fields, np.sum(counts, axis=1))

    return {
        suite: [run(series, classifier_for(suite, at)) for at, series in enumerate(each)]
        for suite, each in suites.items()
    }


def tallies(runs: Runs) -> dict[str, np.ndarray]:
    """For each suite, the `tally` of each series."""
    return {suite: np.array([tally(run.series, run.openings) for run in each]) for suite, each in runs.items()}


def tallies_with_verdicts(suites: Suites, classifier_for: ClassifierFor) -> dict[str, np.ndarray]:
    def judged(suite: str) -> Iterator[np.ndarray]:
        for place, series in enumerate(suites[suite]):
            yield tally(
                series, openings_with_verdicts(series, settings_for(series, classifier=classifier_for(suite, place)))
            )

    return {suite: np.array(list(judged(suite))) for suite in suites}


def f1_row(counts: dict[str, np.ndarray], which: slice = slice(None)) -> Row:
    scores = {suite: alert_f1(each[which].sum(axis=0)) for suite, each in counts.items()}
    scores["mean of 7"] = np.mean([scores[suite] for suite in SUITES])
    return {name: f"{score:.2f}" for name, score in scores.items()}


def count_rows(counts: dict[str, np.ndarray]) -> dict[str, Row]:
    totals = {suite: each.sum(axis=0) for suite, each in counts.items()}
    names = ("Incidents", "Caught", "False alerts")
    rows = {name: {suite: f"{total[at]:,}" for suite, total in totals.items()} for at, name in enumerate(names)}
    return rows | {"Alerts for each caught": {suite: f"{total[3] / total[1]:.2f}" for suite, total in totals.items()}}


def normal_time_rows(runs: Runs) -> dict[str, Row]:
    totals = {suite: np.sum([run.normal_rows for run in each], axis=0) for suite, each in runs.items()}
    return {
        "Normal rows in an alert": {suite: f"{total[1] / total[0]:.1%}" for suite, total in totals.items()},
        "Other normal rows flagged": {
            suite: f"{total[2] / (total[0] - total[1]):.2%}" for suite, total in totals.items()
        },
    }


def cause_row(runs: Runs, causes: Callable[[Series], list]) -> Row:
    row = {}
    for suite, each in runs.items():
        named = [
            field in fields
            for run in each
            for first, last, fields in causes(run.series)
            for field in run.first_fields[(run.openings >= first - TOLERANCE) & (run.openings <= last + TOLERANCE)][:1]
        ]
        row[suite] = f"{sum(named)} of {len(named)}" if named else ""
    return row


def nab(runs: Runs) -> float:
    return nab_score(np.sum([nab_tally(run.series, run.openings) for run in runs["nab"]], axis=0))


def plain_row(suites: Suites, classifier_for: ClassifierFor) -> Row:
    totals = {
        suite: sum(
            caught(series, place, settings_for(series, classifier=classifier_for(suite, place)))
            for place, series in enumerate(all_series)
        )
        for suite, all_series in suites.items()
        if all_series[0].values.shape[1] == 1
    }
    totals["the labelled suites"] = sum(total for suite, total in totals.items() if suite != "machines")
    return {suite: f"{hits} of {count}, {hits / count:.1%}" for suite, (hits, count) in totals.items() if count}
