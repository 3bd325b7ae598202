"""Prometheus remote write 1.0: a `WriteRequest` in protobuf, compressed as one Snappy block."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import cramjam
import numpy as np
from google.protobuf.message import DecodeError

from amiss.errors import TooLarge, Unreadable, Unsupported
from amiss.records.batch import Batch
from amiss.records.faults import too_many
from amiss.records.pacing import TimeLimit, slices
from amiss.records.prometheus.remote_write_pb2 import Contents, EncodedOutlines, Label, Metadata, Outline, Outlines
from amiss.records.prometheus.series import key_of, series_batch
from amiss.records.protobuf import MEDIA_TYPE, Memo, check_size, outline
from amiss.settings import Limits

_STALE_MARKER = 0x7FF0000000000002
_PIECE = 5000

# For each type of family, what its series' names end in, and their types. OpenMetrics names a counter without `_total`.
_MEMBERS = {
    Metadata.COUNTER: {"": "counter", "_total": "counter"},
    Metadata.GAUGE: {"": "gauge"},
    Metadata.HISTOGRAM: {"_bucket": "counter", "_count": "counter", "_sum": "counter"},
    Metadata.GAUGE_HISTOGRAM: {"_bucket": "gauge", "_gcount": "gauge", "_gsum": "gauge"},
    Metadata.SUMMARY: {"": "gauge", "_count": "counter", "_sum": "counter"},
}


class _Series(NamedTuple):
    key: str
    samples: int
    histograms: int
    problem: str


def check_protocol(media_type: str, parameters: Mapping[str, str], encoding: str) -> None:
    """Only the header tells version 2.0: its body would read as a request with no series."""
    if media_type != MEDIA_TYPE:
        raise Unsupported(
            f"remote write is {MEDIA_TYPE}, not {media_type!r}; post other formats to the stream's /records"
        )
    if parameters.get("proto", "prometheus.WriteRequest") != "prometheus.WriteRequest":
        raise Unsupported("only remote write 1.0 is read; set protobuf_message to prometheus.WriteRequest")
    if encoding.lower() not in ("snappy", ""):
        raise Unsupported(f"remote write is compressed with snappy, not {encoding!r}; check Content-Encoding")


def read_remote_write(body: bytes, limits: Limits) -> Batch:
    """A record for each sample. Stale markers end their keys, metadata gives types, and exemplars are ignored."""
    message = _decompress(body, limits)
    check_size(message, limits)
    Memo.keep_within(limits)
    try:
        contents = Contents.FromString(message)
        samples, outlines = contents.timeseries.samples, outline(message, Outlines, EncodedOutlines).timeseries
        if max(len(samples), len(outlines), len(contents.metadata)) > limits.records:
            raise too_many("records", limits)
        with TimeLimit(limits):
            keys, problems, histograms = _keys(outlines, limits)
    except DecodeError:
        raise Unreadable("the body is not a remote write 1.0 WriteRequest in protobuf; check the sender") from None
    values, milliseconds = np.empty(len(samples)), np.empty(len(samples))
    for piece in slices(len(samples), _PIECE):
        some = samples[piece]
        values[piece], milliseconds[piece] = [each.value for each in some], [each.timestamp for each in some]
    ended = values.view(np.uint64) == _STALE_MARKER
    unread = {key: f"{key[:200]} is a native histogram; ask for its quantiles with a query" for key in histograms}
    batch = series_batch(keys, milliseconds / 1000, values, ended, problems, [unread[key] for key in histograms])
    batch.metric_types = _types(contents.metadata)
    return batch


def _decompress(body: bytes, limits: Limits) -> bytes:
    try:
        if cramjam.snappy.decompress_raw_len(body) > limits.body_bytes:
            raise TooLarge(
                f"the decompressed body has more bytes than {limits.named('body_bytes')}; lower max_samples_per_send"
            )
        return bytes(cramjam.snappy.decompress_raw(body))
    except cramjam.DecompressionError as error:
        raise Unreadable(f"the body is not one raw Snappy block ({error}); send it whole and unframed") from None


def _keys(outlines: Sequence[bytes], limits: Limits) -> tuple[list[str], dict[int, str], list[str]]:
    """Each sample's key, the problems of some of them, and each native histogram's key."""
    keys: list[str] = []
    problems: dict[int, str] = {}
    histograms: list[str] = []
    for piece in slices(len(outlines), _PIECE):
        for series in map(_described.__getitem__, outlines[piece]):
            if isinstance(series, str):
                keys.append(series)
                continue
            if series.problem:
                problems |= dict.fromkeys(range(len(keys), len(keys) + series.samples), series.problem)
            keys += [series.key] * series.samples
            histograms += [series.key] * series.histograms
    if len(keys) + len(histograms) > limits.records:
        raise too_many("records", limits)
    return keys, problems, histograms


def _describe(encoded: bytes) -> str | _Series:
    """Just the key, for the usual series of one sample."""
    series = Outline.FromString(encoded)
    key, problem = _identify(series.labels)
    described = _Series(key, len(series.samples), len(series.histograms), problem)
    return key if described == (key, 1, 0, "") else described


_described = Memo(_describe)


def _identify(encoded_labels: Iterable[bytes]) -> tuple[str, str]:
    """The key, and what is wrong with it."""
    try:
        pairs = [(label.name.decode(), label.value.decode()) for label in map(Label.FromString, encoded_labels)]
    except UnicodeDecodeError:
        return "", "a series has a label that is not UTF-8"
    labels = {name: value for name, value in pairs if value}  # To Prometheus an empty label is no label.
    if not labels:
        return "", "a series has no labels"
    key = key_of(labels)
    return key, f"{key[:200]} has a label twice" if len(dict(pairs)) < len(pairs) else ""


def _types(metadata: Iterable[Metadata]) -> dict[str, str]:
    """By series' name. Where exporters disagree about a name, it has no type."""
    types: dict[str, str] = {}
    for family in metadata:
        for ending, kind in _MEMBERS.get(family.type, {}).items():
            name = family.metric_family_name.removesuffix(ending if ending == "_total" else "") + ending
            types[name] = kind if types.get(name, kind) == kind else ""
    return dict(compress(types.items(), types.values()))
