import json

import numpy as np
import pytest

from amiss.errors import Unusable
from amiss.maths.model.segments import Segments
from amiss.maths.training import TrainingOptions
from amiss.maths.training.advice import explained_shares
from amiss.maths.training.segments import train_segments
from benchmarks.shapes import clusters, correlated
from tests.support.models import fit, rng


@pytest.fixture(scope="module")
def every_family():
    """Segments of each family, some of them twice, and the records that they were trained on."""
    skewed, idle = np.exp(correlated(rng(), 300, 3)), rng().gamma(2, 3, (300, 3)) * (rng(1).random((300, 3)) < 0.7)
    half_skewed = np.column_stack([skewed[:, 0], correlated(rng(1), 300, 2)])
    trainings = [
        (correlated(rng(), 300, 3) + 1e6, {"family": "normal"}),
        (clusters(rng(), 300, 3, 3), {"components": 3}),
        (skewed, {"family": "skewed", "components": 2}),
        (half_skewed, {"family": "skewed", "components": 1}),
        (skewed, {"family": "lognormal"}),
        (5 * skewed, {"family": "lognormal"}),
        (skewed, {"family": "gamma"}),
        (idle, {"family": "gamma"}),
    ]
    models = [fit(values, false_alarm_rate=0.05, **options) for values, options in trainings]
    return Segments(["kind"], list("abcdefg"), models), [values for values, _ in trainings]


@pytest.mark.parametrize("repeats", [1, 10])
def test_a_mixed_batch_is_judged_as_each_segment_alone_would(every_family, repeats):
    segments, trained = every_family
    odd = [[np.nan, 1, 1], [1e300, -1e300, 0], [-1, 0, 1], [0, 0, 0], [40, 1, 1]]
    tables = [np.tile(np.vstack([values[:60], odd]), (repeats, 1)) for values in trained]
    order = rng().permutation(len(tables) * len(tables[0]))
    values, members = np.vstack(tables)[order], (np.arange(len(order)) // len(tables[0]))[order]
    before = values.copy()
    for way in ("judge", "explain"):
        together = np.array(getattr(segments, way)(values, members))
        for member, model in enumerate(segments.models):
            alone = getattr(model, way)(values[members == member])
            np.testing.assert_allclose(together[:, members == member], alone, rtol=1e-7, atol=1e-9)
    np.testing.assert_array_equal(values, before)


def test_segments_survive_export_and_take_another_rate(every_family):
    segments, _ = every_family
    document = json.loads(json.dumps(segments.to_document()))
    assert Segments.from_document(document).to_document() == document
    stricter = [model.with_cutoff(0.01).threshold for model in segments.models]
    assert segments.with_cutoff(0.01).thresholds.tolist() == stricter
    assert segments.rates.tolist() == [0.05] * 8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document: document.pop("by"), "needs `by`"),
        (lambda document: document.update(by=["x0"]), "among `fields`"),
        (lambda document: document["segments"].append(7), "must be an object"),
        (lambda document: document["segments"][1].update(key="a"), "`key` of its own"),
        (lambda document: document["segments"][1].update(threshold=None), "in segment 'b', `threshold`"),
        (lambda document: document["segments"][1]["reference"]["cuts"][0].reverse(), "must rise"),
    ],
)
def test_a_damaged_export_is_refused(every_family, change, cause):
    change(document := every_family[0].to_document())
    with pytest.raises(Unusable, match=cause):
        Segments.from_document(document)


def test_each_segment_keeps_the_rate_and_its_records_keep_their_index():
    def routes(generator, count):
        labels = generator.choice([1, 2, 3], count, p=[0.7, 0.2, 0.1])
        return generator.lognormal(3 * labels[:, None], 0.2 * labels[:, None], (count, 2)), labels

    values, labels = routes(rng(), 10_000)
    values[9000], labels[9000] = [1e7, 1e7], 1
    labels[:5] = 4
    keys, options = ["", "/a", "/b", "/c", "/small"], TrainingOptions(false_alarm_rate=0.02)
    segments = train_segments(values, ["size", "latency"], ["route"], keys, labels, options, lambda done: None)
    assert segments.keys == ("/a", "/b", "/c")
    assert segments.models[1].report["training"]["set_aside"][-1] == 9000
    assert "5 records" in segments.pooled.warnings[0]
    fresh, members = routes(rng(1), 60_000)
    flags = segments.judge(fresh, members).flags
    assert all(0.012 < flags[members == member].mean() < 0.03 for member in (1, 2, 3))


def test_labels_explain_only_the_fields_that_follow_them():
    labels = rng().integers(0, 50, 2000)
    values = rng(1).standard_normal((2000, 3)) + np.outer(labels, [0, 1, 0]) + np.outer(labels == 7, [0, 0, 15])
    unrelated, followed, rare = explained_shares(values, labels, 0 * labels)
    assert abs(unrelated) < 0.03
    assert followed > 0.9
    assert rare > 0.15
    assert not explained_shares(values, labels, labels).any()
    assert (explained_shares(values, np.arange(2000), 0 * labels) <= 0).all()
