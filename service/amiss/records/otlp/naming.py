"""The key of each point, from its metric's name and the attributes of its resource and itself."""

from collections.abc import Callable, Hashable, Iterable
from enum import IntEnum
from functools import partial
from itertools import compress, islice
from operator import attrgetter
from typing import Any, NamedTuple

import orjson
from google.protobuf import json_format
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from amiss.errors import TooLarge
from amiss.records.otlp.json_messages import split_attributes
from amiss.records.otlp.metrics_pb2 import Outline
from amiss.records.pacing import pause
from amiss.records.prometheus.series import NAME, key_of, labels_of
from amiss.records.protobuf import Memo

KINDS = ("gauge", "sum", "histogram", "exponential_histogram", "summary")

_points_by_kind = attrgetter(*(f"{kind}.data_points" for kind in KINDS))
_POINTS_AT_A_TIME = 5000
# Four times what the SDKs allow, and more than fit in a key.
_MOST_ATTRIBUTES = 512

# These describe a source without telling it from another. An upgrade changes them, and a command may hold secrets.
_DESCRIPTIVE = ("telemetry.", "process.command", "process.executable.", "process.runtime.", "os.description")


class Reading(IntEnum):
    """How a point's number is to be taken."""

    LEVEL = 0
    DELTA = 1
    CUMULATIVE = 2
    NO_TEMPORALITY = 3
    NO_NAME = 4


# JSON must give the number, but protobuf's own writers give the name unless they are told.
_TEMPORALITIES = {
    spelling: reading
    for reading in (Reading.DELTA, Reading.CUMULATIVE)
    for spelling in (reading.value, f"AGGREGATION_TEMPORALITY_{reading.name}")
}


class Named(NamedTuple):
    """A resource's points of one kind."""

    keys: list[str]
    readings: bytearray


class Namer:
    def __init__(self, frozen: Callable[[Any], Hashable], pairs: Callable[[Any], Iterable[tuple[str, str]]]) -> None:
        """`frozen` gives a list of attributes as it is encoded, and `pairs` decodes that."""
        self._frozen, self._pairs = frozen, pairs
        self._sources, self._keys = Memo(self._source), Memo(self._key)

    def name(self, outline: Any, most_bytes: int) -> dict[str, Named]:
        """By kind. `outline` is one resource's metrics, in either encoding. Their keys may take `most_bytes`."""
        named: dict[str, Named] = {}
        frozen, known, count = self._frozen, self._keys, 0
        of_resource = frozen(outline.resource.attributes)
        for scoped in outline.scope_metrics:
            source = self._sources[of_resource, scoped.scope.name]
            for metric in scoped.metrics:
                for kind, points in compress(zip(KINDS, found := _points_by_kind(metric), strict=True), found):
                    keys, readings = named.get(kind) or named.setdefault(kind, Named([], bytearray()))
                    readings += bytes([_reading(metric, kind)]) * len(points)
                    name = metric.name
                    check_unpacked(most_bytes := most_bytes - (len(source) + len(name)) * len(points))
                    for point in points:
                        keys.append(known[source, name, frozen(point.attributes)])
                        if (count := count + 1) % _POINTS_AT_A_TIME == 0:
                            pause()
        return named

    def _labels(self, attributes: Hashable) -> dict[str, str]:
        if len(pairs := list(islice(self._pairs(attributes), _MOST_ATTRIBUTES + 1))) > _MOST_ATTRIBUTES:
            raise TooLarge(f"a point or a resource has more attributes than the limit of {_MOST_ATTRIBUTES}")
        return {name: value for name, value in pairs if value}

    def _source(self, encoded: tuple[Hashable, str]) -> str:
        """Two libraries in one process may give a metric the same name, so the scope is a label too."""
        attributes, scope = encoded
        labels = self._labels(attributes) | ({"otel.scope.name": scope} if scope else {})
        return key_of({name: value for name, value in labels.items() if not name.startswith(_DESCRIPTIVE)})

    def _key(self, encoded: tuple[str, str, Hashable]) -> str:
        source, metric, attributes = encoded
        labels = labels_of(source) | {NAME: metric}
        for name, value in self._labels(attributes).items():
            while labels.get(name, value) != value:
                name = f"exported_{name}"
            labels[name] = value
        return key_of(labels)


def check_unpacked(left: int) -> None:
    if left < 0:
        raise TooLarge(
            "with each point's attributes and buckets written out, the export is past twice AMISS_MAX_BODY_BYTES; "
            "send fewer points at a time, or shorter attributes"
        )


def _reading(metric: Any, kind: str) -> Reading:
    if not metric.name:
        return Reading.NO_NAME
    if kind in ("gauge", "summary"):
        return Reading.LEVEL if kind == "gauge" else Reading.CUMULATIVE
    reading = _TEMPORALITIES.get(getattr(metric, kind).aggregation_temporality, Reading.NO_TEMPORALITY)
    return Reading.LEVEL if kind == "sum" and reading == Reading.CUMULATIVE and not metric.sum.is_monotonic else reading


def _pair(attribute: KeyValue) -> tuple[str, str]:
    value = _plain(attribute.value)
    return attribute.key, "" if value is None else value if isinstance(value, str) else orjson.dumps(value).decode()


def _plain(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return list(map(_plain, value.array_value.values))
        case "kvlist_value":
            return {each.key: _plain(each.value) for each in value.kvlist_value.values}
        case "bytes_value":
            return value.bytes_value.hex()
    return getattr(value, kind)


def _derived(parts: tuple[str, str, str]) -> str:
    key, ending, quantile = parts
    labels = labels_of(key)
    if quantile and "quantile" in labels:
        labels["exported_quantile"] = labels["quantile"]
    return key_of(labels | {NAME: labels[NAME] + ending} | ({"quantile": quantile} if quantile else {}))


def count_key(key: str) -> str:
    return _derived_keys[key, "_count", ""]


def quantile_key(key: str, quantile: float) -> str:
    """As Prometheus names the parts of a summary.

    >>> count_key('wait{a="b"}'), quantile_key('wait{a="b"}', 0.99)
    ('wait_count{a="b"}', 'wait{a="b",quantile="0.99"}')
    """
    return _derived_keys[key, "", f"{quantile:g}"]


_derived_keys = Memo(_derived)
_protobuf_pair = Memo(lambda encoded: _pair(KeyValue.FromString(encoded))).__getitem__
_protobuf_namer = Namer(tuple, partial(map, _protobuf_pair))
name_encoded = Memo(lambda asked: _protobuf_namer.name(Outline.FromString(asked[0]), asked[1])).__getitem__
_json_pair = Memo(lambda text: _pair(json_format.Parse(text, KeyValue(), ignore_unknown_fields=True))).__getitem__
name_json = Namer(bytes, lambda text: map(_json_pair, split_attributes(text))).name
