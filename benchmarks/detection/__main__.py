"""How well streams detect, with one set of defaults: python -m benchmarks.detection DATA [PART...]."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

import click
import numpy as np

from amiss.maths.detector import classifier as classifiers
from benchmarks.detection import fit, labelled
from benchmarks.detection.made import everyday, independent, kit, unseen
from benchmarks.detection.made.noise import NOISE, noise_series
from benchmarks.detection.network import Recipe
from benchmarks.detection.replay import opened, replay, settings_for, spans
from benchmarks.detection.suites import SERVICES, Series, alert_f1, causes, load_machines, tally
from benchmarks.speed.rig import Table

FOLDS = 4
DRAWS = 10  # Of each kind of situation.
# Words in the names of the features, for each group that is left out in turn.
GROUPS = {
    "nothing": (),
    "error, jump and relation": ("error/", "jump/", "relation/"),
    "short, shift and drift": ("short/", "shift/", "drift/"),
    "residual and height": ("residual/", "height/"),
    "buckets": ("bucket", "sustained", "hour/", "long/"),
    "noise and stillness": ("noise/", "stillness/"),
    "distance and breadth": ("distance/", "breadth/"),
    "past events": ("/sixth", "ordinary"),
    "precedents": ("habit",),
}


class Report:
    def __init__(self, data: Path) -> None:
        self.data, self.series = data, fit.load_all(data)
        self._parts = cache(lambda: fit.gather(self.series))
        self._classifier = cache(self._classifier_without)

    def suites(self) -> None:
        """Cross-validated by series."""
        runs = labelled.run_all(self.series, self._of_fold)
        counts = labelled.tallies(runs)
        rows = {
            "Alert F1": labelled.f1_row(counts),
            "Last fold alone": labelled.f1_row(counts, np.s_[FOLDS - 1 :: FOLDS]),
        }
        rows |= labelled.count_rows(counts) | labelled.normal_time_rows(runs)
        rows["First field is a cause"] = labelled.cause_row(runs, partial(causes, self.data))
        rows["Alert F1 in the second half"] = {SERVICES: _second_half_f1(runs[SERVICES])}
        show("Cross-validated", rows)
        nab = {"nab": self.series["nab"]}
        scores = {each: labelled.nab(labelled.run_all(nab, self._of_fold, each)) for each in ("low", "medium", "high")}
        show("Sensitivity", {"NAB's score": {each: f"{score:.1f}" for each, score in scores.items()}})

    def plain(self) -> None:
        """Cross-validated by series. The machines are never in the fit."""
        show(
            "Plain faults",
            {"Caught": labelled.plain_row(self.series | {"machines": load_machines(self.data)}, self._of_fold)},
        )

    def made(self) -> None:
        """The shipped classifier, on draws that it was not fitted to."""
        for group, kinds in (
            ("everyday", everyday.KINDS),
            ("unseen", unseen.KINDS),
            ("independent", independent.KINDS),
        ):
            right = _handled_rightly(kinds, DRAWS)
            rows = {kind: {"Right": f"{count} of {DRAWS}"} for kind, count in right.items() if count < DRAWS}
            show(f"{group}, {len(right)} kinds", rows | {"All": {"Right": f"{right.total() / len(right) / DRAWS:.1%}"}})

    def noise(self) -> None:
        """The shipped classifier. Means of three draws: without times, 15 seconds apart, and a minute apart."""
        rows: dict[str, dict[str, str]] = {shape: {} for shape in NOISE}
        for shape, row in rows.items():
            for d in (1, 8):
                draws = (noise_series(shape, d, step, seed=0) for step in (0, 15, 60))
                runs = (replay(series, settings_for(series)) for series in draws)
                alerts, flagged = np.mean([(len(opened(run)), run.flags[~run.alerting].mean()) for run in runs], axis=0)
                row |= {f"Alerts, {d}": f"{alerts:.1f}", f"Flagged, {d}": f"{flagged:.2%}"}
        show("Noise", rows)

    def strangers(self) -> None:
        """Each suite is left out of the fit whole."""
        runs = labelled.run_all(self.series, lambda suite, _: self._classifier(None, suite))
        show("Suite left out", {"Alert F1": labelled.f1_row(labelled.tallies(runs))})

    def verdicts(self) -> None:
        """Cross-validated, while someone judges each alert by the labels."""
        counts = labelled.tallies_with_verdicts(self.series, self._of_fold)
        show("With verdicts", {"Alert F1": labelled.f1_row(counts)} | labelled.count_rows(counts))

    def ablation(self) -> None:
        """Fitted without each group of features in turn, on two folds."""
        rows = {}
        for name, words in GROUPS.items():
            documents = (
                fit.fit(self._parts(), partial(_is_outside, fold, 2), Recipe(left_out=words)) for fold in range(2)
            )
            fitted = list(map(classifiers.from_document, documents))
            runs = labelled.run_all(self.series, lambda _, place, fitted=fitted: fitted[place % 2])
            right = _handled_rightly(everyday.KINDS, 4, classifier=fitted[0])
            rows[name] = labelled.f1_row(labelled.tallies(runs)) | {
                "situations": f"{right.total() / len(right) / 4:.0%}"
            }
        show("Without", rows)

    def peers(self) -> None:
        """On the suites with many fields."""
        from benchmarks.detection.peers import PEERS, best_f1  # River is needed only here.

        wide = ("smd", "asd", "skab")
        rows = {
            name: {each: f"{best_f1(peer, self.series[each]):.2f}" for each in wide} for name, peer in PEERS.items()
        }
        show("Alert F1 of peers", rows)

    def _of_fold(self, _: str, place: int) -> np.ndarray:
        return self._classifier(place % FOLDS, None)

    def _classifier_without(self, fold: int | None, suite: str | None) -> np.ndarray:
        def is_used(part: fit.Part) -> bool:
            return _is_outside(fold, FOLDS, part) and (suite is None or part.suite != suite)

        return classifiers.from_document(fit.fit(self._parts(), is_used, Recipe()))


def _is_outside(fold: int | None, folds: int, part: fit.Part) -> bool:
    return part.suite is None or part.place % folds != fold


def _second_half_f1(runs: list[labelled.Run]) -> str:
    total = np.zeros(4)
    for series, openings, *_ in runs:
        middle = len(fit.first_half(series).values)
        later = Series(series.name, series.values[middle:], 0, series.labels[middle:])
        total += tally(later, openings[openings >= middle] - middle)
    return f"{alert_f1(total):.2f}"


def _handled_rightly(kinds: Iterable[kit.Kind], draws: int, **changes: object) -> Counter:
    right: Counter = Counter()
    for situation, series in kit.draws(kinds, range(200, 200 + draws)):
        right[series.name] += not kit.faults(situation, spans(replay(series, settings_for(series, **changes))))
    return right


def show(title: str, rows: dict[str, dict[str, str]]) -> None:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    table = Table(title, "", *columns)
    for name, row in rows.items():
        table.row(name, *map(row.get, columns))


PARTS = ("suites", "plain", "made", "noise", "strangers", "verdicts", "ablation", "peers")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(data: Path, parts: tuple[str, ...]) -> None:
    report = Report(data)
    for part in parts or PARTS:
        getattr(report, part)()


if __name__ == "__main__":
    main()
