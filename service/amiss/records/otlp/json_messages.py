"""OTLP's JSON encoding, under the names that metrics.proto has, so that one reader serves both.

Protobuf's own JSON parser is written in Python, and is far too slow for bulk.
"""

import math
from typing import Annotated

import msgspec
from msgspec import Meta, Raw

NO_INTEGER = -(2**63)

_NO_ATTRIBUTES = Raw(b"[]")
_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_Integer = Annotated[int, Meta(ge=NO_INTEGER, le=2**63 - 1)]


class _Message(msgspec.Struct, rename="camel", gc=False, frozen=True):
    pass


class _Buckets(_Message, frozen=True):
    offset: _Integer = 0
    bucket_counts: tuple[_Count, ...] = ()


class _Quantile(_Message, frozen=True):
    quantile: float = 0
    value: float | None = 0


class _Point(_Message, frozen=True):
    """Of any kind."""

    attributes: Raw = _NO_ATTRIBUTES
    start_time_unix_nano: _Count = 0
    time_unix_nano: _Count = 0
    flags: _Count = 0
    # JavaScript writes NaN and the infinities as null.
    as_double: float | None = math.nan
    as_int: float | None = NO_INTEGER
    count: _Count = 0
    bucket_counts: tuple[_Count, ...] = ()
    explicit_bounds: tuple[float, ...] = ()
    scale: _Integer = 0
    zero_count: _Count = 0
    positive: _Buckets = _Buckets()
    negative: _Buckets = _Buckets()
    quantile_values: tuple[_Quantile, ...] = ()


class _Points(_Message, frozen=True):
    data_points: tuple[_Point, ...] = ()
    aggregation_temporality: int | str = 0
    is_monotonic: bool = False


class _Metric(_Message, frozen=True):
    name: str = ""
    gauge: _Points = _Points()
    sum: _Points = _Points()
    histogram: _Points = _Points()
    exponential_histogram: _Points = _Points()
    summary: _Points = _Points()


class _Source(_Message, frozen=True):
    """A resource or a scope."""

    name: str = ""
    attributes: Raw = _NO_ATTRIBUTES


class _ScopeMetrics(_Message, frozen=True):
    scope: _Source = _Source()
    metrics: tuple[_Metric, ...] = ()


class _ResourceMetrics(_Message, frozen=True):
    resource: _Source = _Source()
    scope_metrics: tuple[_ScopeMetrics, ...] = ()


class _Request(_Message, frozen=True):
    resource_metrics: tuple[_ResourceMetrics, ...] = ()


# Not strict, since 64-bit integers and NaN come in quotes.
decode_request = msgspec.json.Decoder(_Request, strict=False).decode


def split_attributes(text: bytes) -> list[bytes]:
    return list(map(bytes, msgspec.json.decode(text, type=list[Raw] | None) or ()))
