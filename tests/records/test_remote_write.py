import math
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amiss.errors import TooLarge, Unreadable
from amiss.records.prometheus import remote_write
from amiss.records.prometheus.remote_write import read_remote_write
from amiss.records.prometheus.series import key_of, labels_of, name_of
from amiss.settings import Limits
from tests.support.remote_write import STALE, body, field, metadata, sample, series, varint

NOW = 1_800_000_000_000
UP = {"__name__": "up", "job": "node"}

texts = st.text('ab{}=,"\\n\n \u2028é\x00\x12\x10\x09\x07', min_size=1, max_size=8) | st.text(min_size=1)
label_sets = st.dictionaries(st.just("__name__") | texts, texts, min_size=1, max_size=4)
samples = st.tuples(st.integers(NOW, NOW + 10**9) | st.integers(0, 2**62), st.just(0.0) | st.floats(allow_nan=False))
all_series = st.lists(st.tuples(label_sets, st.lists(samples, max_size=3)), max_size=6)


def read(*parts, **limits):
    return read_remote_write(body(*parts), Limits(**limits))


@given(label_sets)
def test_a_key_gives_back_its_labels_so_no_two_series_share_one(labels):
    assert labels_of(key_of(labels)) == labels
    assert name_of(key_of(labels)) == labels.get("__name__", "")


@given(all_series)
def test_every_sample_is_read_in_order(sent):
    batch = read(*(series(labels, *samples) for labels, samples in sent))
    expected = [(key_of(labels), at / 1000, value) for labels, samples in sent for at, value in samples]
    assert batch.keys == [key for key, _, _ in expected]
    assert batch.times.tolist() == pytest.approx([at for _, at, _ in expected], rel=1e-15)
    assert batch.values[:, 0].tolist() == [value for _, _, value in expected]
    assert set(batch.faults) == {index for index, (_, _, value) in enumerate(expected) if math.isinf(value)}


@settings(max_examples=300)
@given(all_series, st.lists(st.tuples(st.integers(0, 400), st.binary(max_size=3), st.integers(0, 3)), max_size=3))
def test_a_request_is_read_soundly_or_refused_for_its_damage(sent, damage):
    def damaged(data):
        for at, insert, drop in damage:
            at %= len(data) + 1
            data = data[:at] + insert + data[at + drop :]
        return data

    message = b"".join(series(labels, *samples) for labels, samples in sent)
    for data in (body(damaged(message)), damaged(body(message))):
        try:
            batch = read_remote_write(data, Limits())
        except (Unreadable, TooLarge):
            assert data != body(message)
        else:
            assert batch.values.shape == (len(batch.keys), 1) == (len(batch.times), 1)
            assert np.isfinite(batch.values[batch.usable()]).all()


def test_bytes_that_only_look_like_a_sample_are_not_taken_for_one():
    lookalike = sample(NOW, 7.0)
    batch = read(series(UP, (NOW, 1), more=field(3, lookalike)), series({"a": lookalike}), series(UP, (NOW + 1, 0)))
    assert batch.values.tolist() == [[1], [0]]
    ends_like_a_zero = b"\0" * 6 + b"\x12\x07"
    assert read(series(UP, (NOW, ends_like_a_zero))).values[0, 0] == struct.unpack("<d", ends_like_a_zero)[0]


def test_labels_are_sorted_and_empty_ones_dropped():
    assert read(series({"z": "1", "__name__": "a", "b": "2", "none": ""}, (NOW, 1))).keys == ['a{b="2",z="1"}']


def test_a_stale_marker_is_neither_a_value_nor_an_error():
    batch = read(series(UP, (NOW, 1), (NOW + 500, STALE)), series({"__name__": "idle"}, (NOW, math.nan)))
    assert (batch.keys, batch.ended_keys) == (['up{job="node"}', "idle"], {'up{job="node"}': NOW / 1000 + 0.5})
    assert list(batch.faults) == [1]


def test_exemplars_are_ignored():
    assert read().keys == read(series(UP, more=field(3, b"\x11" + bytes(8)))).keys == []


def test_metadata_gives_each_name_of_a_family_its_type():
    told = {"sessions_count": "gauge", "faults": "counter", "sent_total": "counter", "wait": "summary", "x": "unknown"}
    disputed = metadata("depth", "gauge") + metadata("depth", "counter") * 2
    types = read(*(metadata(*each) for each in told.items()), metadata("size", "histogram"), disputed).metric_types
    assert {name for name, kind in types.items() if kind == "gauge"} == {"sessions_count", "wait"}
    counters = "faults faults_total sent_total wait_count wait_sum size_bucket size_count size_sum depth_total"
    assert {name for name, kind in types.items() if kind == "counter"} == set(counters.split())


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (series(UP, (NOW, -math.inf)), 'up{job="node"} is -inf'),
        (series(UP, more=field(4, b"\x08\x01")), "native histogram"),
        (series(UP, (-5, 1)), "before 1970"),
        (series({}, (NOW, 1)), "no labels"),
        (series({"job": b"\xff"}, (NOW, 1)), "UTF-8"),
        (series([("a", "1"), ("a", "2")], (NOW, 1)), "twice"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_sample_spoils_only_itself(bad, cause):
    batch = read(series(UP, (NOW, 3), (NOW, STALE)), bad, series(UP, (NOW + 1, 4)))
    (fault,) = batch.faults.values()
    assert cause in fault.message
    assert batch.values[batch.usable()].tolist() == [[3], [4]]


def test_limits_are_checked_before_the_work_is_done():
    with pytest.raises(TooLarge, match="AMISS_MAX_BODY_BYTES"):
        read_remote_write(varint(2**32 - 1) + b"\0", Limits())
    for parts in ([series(UP)] * 4, [series(UP, *[(NOW, 1)] * 4)], [series(UP, *[(NOW, 1)] * 2)] * 2):
        with pytest.raises(TooLarge, match="AMISS_MAX_RECORDS"):
            read(*parts, records=3)
    with pytest.raises(TooLarge, match="AMISS_MAX_VALUES"):
        read(field(1, b"\x0a\x00" * 200_000), values=1000)


def test_the_labels_that_are_remembered_are_bounded():
    pods = (series({"pod": str(number)}, (NOW, 1)) for number in range(500))
    assert len(set(read(*pods, stream_memory_bytes=160_000).keys)) == 500
    assert len(remote_write._described) < 50
