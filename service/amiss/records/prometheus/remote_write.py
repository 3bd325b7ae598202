"""Prometheus remote write 1.0: a `WriteRequest` in protobuf, compressed as one Snappy block.

A sender repeats the same label sets for ever, so they are handled as opaque bytes, and each is decoded once.
"""

from collections.abc import Mapping
from itertools import chain, compress
from typing import Any, NamedTuple

import cramjam
import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from amiss.errors import TooLarge, Unreadable, Unsupported
from amiss.records.batch import Batch
from amiss.records.faults import Fault, too_many
from amiss.records.pacing import in_pieces
from amiss.records.prometheus.series import FIELD, NAME, key_of
from amiss.settings import MIB, Limits

MEDIA_TYPE = "application/x-protobuf"

_COUNTER_ENDINGS = ("_total", "_count", "_sum", "_bucket")
_STALE_MARKER = 0x7FF0000000000002
_HISTOGRAM = 0x7FF8000000000003  # Our own NaN, which stands in for a native histogram.
_LABEL_CACHE_BYTES = 64 * MIB

# Only what is read of prompb/types.proto. A sample's value is a double, taken as its bits to tell NaNs apart.
_MESSAGES = {
    "Request": {"series": (1, "repeated", "bytes")},
    "Series": {
        "labels": (1, "repeated", "bytes"),
        "samples": (2, "repeated", "bytes"),
        "histograms": (4, "repeated", "bytes"),
    },
    "Label": {"name": (1, "optional", "bytes"), "value": (2, "optional", "bytes")},
    "Sample": {"bits": (1, "optional", "fixed64"), "milliseconds": (2, "optional", "int64")},
}
_REPEATED_TAGS = b"\x0a\x12\x22\x8a\x92\xa2"  # The first byte of fields 1, 2 and 4, in the short form or a padded one.

# Prometheus sends a series as its labels and then one sample, whose time takes 6 bytes until the year 2109.
_TAIL = np.dtype([("tags", "S3"), ("bits", "<u8"), ("time_tag", "u1"), ("time", "u1", (6,))])
_ZERO_TAIL_BYTES = 9  # A value of 0 is left out.


def _message_classes() -> list[Any]:
    field, file = descriptor_pb2.FieldDescriptorProto, descriptor_pb2.FileDescriptorProto(name="remote_write")
    for message, fields in _MESSAGES.items():
        described = file.message_type.add(name=message)
        for name, (number, label, kind) in fields.items():
            label, kind = f"LABEL_{label.upper()}", f"TYPE_{kind.upper()}"
            described.field.append(field(name=name, number=number, label=label, type=kind))  # type: ignore[arg-type]
    messages = DescriptorPool().AddSerializedFile(file.SerializeToString()).message_types_by_name
    return [message_factory.GetMessageClass(messages[message]) for message in _MESSAGES]


_Request, _Series, _Label, _Sample = _message_classes()


class _Identity(NamedTuple):
    key: str
    is_counter: bool = False
    problem: str = ""


class _Identities(dict[bytes, _Identity | None]):
    """By the bytes of a label set; None for bytes that are anything more or less than that."""

    _bytes = 0

    def __missing__(self, labels: bytes) -> _Identity | None:
        try:
            series = _Series.FromString(labels)
            if series.samples or series.histograms:
                return None
            identity = _identify(series.labels)
        except DecodeError:
            return None
        if self._bytes > _LABEL_CACHE_BYTES:
            self.clear()
            self._bytes = 0
        self._bytes += 2 * len(labels) + 250
        self[labels] = identity
        return identity


_identities = _Identities()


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
    """A record for each sample. Stale markers end their keys; metadata and exemplars are ignored."""
    message = _decompress(body, limits)
    # Decoding takes memory for each repeated field, however small, so their number is bounded first.
    most_fields = limits.values + 100_000
    if len(message) > most_fields and len(message) - len(message.translate(None, _REPEATED_TAGS)) > most_fields:
        raise too_many("values", limits)
    try:
        series = _Request.FromString(message).series
        if len(series) > limits.records:
            raise too_many("records", limits)
        return _batch(*_samples(series[:], limits))
    except DecodeError:
        raise Unreadable("the body is not a remote write 1.0 WriteRequest in protobuf; check the sender") from None


def _decompress(body: bytes, limits: Limits) -> bytes:
    try:
        if cramjam.snappy.decompress_raw_len(body) > limits.body_bytes:
            raise TooLarge(
                f"the decompressed body has more bytes than {limits.named('body_bytes')}; lower max_samples_per_send"
            )
        return bytes(cramjam.snappy.decompress_raw(body))
    except cramjam.DecompressionError as error:
        raise Unreadable(f"the body is not one raw Snappy block ({error}); send it whole and unframed") from None


def _samples(series: list[bytes], limits: Limits) -> tuple[list[_Identity], np.ndarray, np.ndarray]:
    """Each sample's series, the bits of its value and its milliseconds, in the order sent."""
    sizes, bits, milliseconds = _read_tails(series)
    # The guess at a tail is proven when all that comes before it is labels.
    usual: list[_Identity | None] = []
    for piece in in_pieces(zip(series, sizes, strict=True)):
        usual += [_identities[each[:-size]] if size else None for each, size in piece]
    if all(usual):
        return usual, bits, milliseconds  # type: ignore[return-value]
    identities: list[_Identity] = []
    samples: list[tuple[int, int]] = []
    tails = zip(bits.tolist(), milliseconds.tolist(), strict=True)
    for each, identity, tail in chain.from_iterable(in_pieces(zip(series, usual, tails, strict=True))):
        identity, found = (identity, [tail]) if identity else _read_whole(each, limits)
        identities += [identity] * len(found)
        samples += found
        if len(samples) > limits.records:
            raise too_many("records", limits)
    columns = np.array(samples, [("bits", "u8"), ("milliseconds", "i8")])
    return identities, columns["bits"], columns["milliseconds"]


def _read_tails(series: list[bytes]) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The sample that each series seems to end in: its size in bytes, or 0 for none, its bits and its milliseconds."""
    size = _TAIL.itemsize
    tails = np.array([each[-size:].rjust(size) for each in series], f"S{size}").view(_TAIL)
    timed = (tails["time_tag"] == 0x10) & (tails["time"] >> 7 == [1, 1, 1, 1, 1, 0]).all(axis=1)
    valued, zero = tails["tags"] == b"\x12\x10\x09", tails["bits"] >> 48 == 0x0712
    sizes = timed * np.where(valued, size, zero * _ZERO_TAIL_BYTES)
    return sizes.tolist(), tails["bits"] * valued, (tails["time"] & 0x7F) @ (128 ** np.arange(6))


def _read_whole(encoded: bytes, limits: Limits) -> tuple[_Identity, list[tuple[int, int]]]:
    series = _Series.FromString(encoded)
    if len(series.samples) + len(series.histograms) > limits.records:
        raise too_many("records", limits)
    identity = _identities[_Series(labels=series.labels).SerializeToString()]
    if identity is None:
        raise DecodeError
    samples = [(sample.bits, sample.milliseconds) for sample in map(_Sample.FromString, series.samples)]
    return identity, samples + [(_HISTOGRAM, 0)] * len(series.histograms)


def _identify(encoded_labels: list[bytes]) -> _Identity:
    try:
        pairs = [(label.name.decode(), label.value.decode()) for label in map(_Label.FromString, encoded_labels)]
    except UnicodeDecodeError:
        return _Identity("", problem="a series has a label that is not UTF-8")
    labels = {name: value for name, value in pairs if value}  # To Prometheus an empty label is no label.
    if not labels:
        return _Identity("", problem="a series has no labels")
    key = key_of(labels)
    if len(dict(pairs)) < len(pairs):
        return _Identity(key, problem=f"{key[:200]} has a label twice")
    return _Identity(key, labels.get(NAME, "").endswith(_COUNTER_ENDINGS))


def _batch(identities: list[_Identity], bits: np.ndarray, milliseconds: np.ndarray) -> Batch:
    times, ended = milliseconds / 1000, dict[str, float]()
    if (stale := bits == _STALE_MARKER).any():
        markers = zip(compress(identities, stale), times[stale].tolist(), strict=True)
        for (key, _, problem), time in markers:
            if not problem:
                ended[key] = max(time, ended.get(key, time))
        identities, bits, times = list(compress(identities, ~stale)), bits[~stale], times[~stale]
    keys, counters, problems = zip(*identities, strict=True) if identities else ((), (), ())
    values, faults = bits.view(float), {}
    for index in np.flatnonzero(~np.isfinite(values)).tolist():
        what = "a native histogram" if bits[index] == _HISTOGRAM else values[index]
        faults[index] = Fault(FIELD, f"{keys[index][:200]} is {what}, not a finite number")
    for index in np.flatnonzero(times < 0).tolist():
        faults[index] = Fault(None, f"{keys[index][:200]} has a time before 1970")
    for index in compress(range(len(keys)), problems):
        faults[index] = Fault(None, problems[index])
    return Batch(list(keys), times, values[:, None], faults, set(compress(keys, counters)), ended)
