from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Outlines(_message.Message):
    __slots__ = ("resource_metrics",)
    RESOURCE_METRICS_FIELD_NUMBER: _ClassVar[int]
    resource_metrics: _containers.RepeatedCompositeFieldContainer[Outline]
    def __init__(self, resource_metrics: _Optional[_Iterable[_Union[Outline, _Mapping]]] = ...) -> None: ...

class Outline(_message.Message):
    __slots__ = ("resource", "scope_metrics")
    class Resource(_message.Message):
        __slots__ = ("attributes",)
        ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
        attributes: _containers.RepeatedScalarFieldContainer[bytes]
        def __init__(self, attributes: _Optional[_Iterable[bytes]] = ...) -> None: ...
    class Scope(_message.Message):
        __slots__ = ("name",)
        NAME_FIELD_NUMBER: _ClassVar[int]
        name: str
        def __init__(self, name: _Optional[str] = ...) -> None: ...
    class Numbers(_message.Message):
        __slots__ = ("data_points", "aggregation_temporality", "is_monotonic")
        class Point(_message.Message):
            __slots__ = ("attributes",)
            ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
            attributes: _containers.RepeatedScalarFieldContainer[bytes]
            def __init__(self, attributes: _Optional[_Iterable[bytes]] = ...) -> None: ...
        DATA_POINTS_FIELD_NUMBER: _ClassVar[int]
        AGGREGATION_TEMPORALITY_FIELD_NUMBER: _ClassVar[int]
        IS_MONOTONIC_FIELD_NUMBER: _ClassVar[int]
        data_points: _containers.RepeatedCompositeFieldContainer[Outline.Numbers.Point]
        aggregation_temporality: int
        is_monotonic: bool
        def __init__(self, data_points: _Optional[_Iterable[_Union[Outline.Numbers.Point, _Mapping]]] = ..., aggregation_temporality: _Optional[int] = ..., is_monotonic: _Optional[bool] = ...) -> None: ...
    class Histograms(_message.Message):
        __slots__ = ("data_points", "aggregation_temporality")
        class Point(_message.Message):
            __slots__ = ("attributes",)
            ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
            attributes: _containers.RepeatedScalarFieldContainer[bytes]
            def __init__(self, attributes: _Optional[_Iterable[bytes]] = ...) -> None: ...
        DATA_POINTS_FIELD_NUMBER: _ClassVar[int]
        AGGREGATION_TEMPORALITY_FIELD_NUMBER: _ClassVar[int]
        data_points: _containers.RepeatedCompositeFieldContainer[Outline.Histograms.Point]
        aggregation_temporality: int
        def __init__(self, data_points: _Optional[_Iterable[_Union[Outline.Histograms.Point, _Mapping]]] = ..., aggregation_temporality: _Optional[int] = ...) -> None: ...
    class ExponentialHistograms(_message.Message):
        __slots__ = ("data_points", "aggregation_temporality")
        class Point(_message.Message):
            __slots__ = ("attributes",)
            ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
            attributes: _containers.RepeatedScalarFieldContainer[bytes]
            def __init__(self, attributes: _Optional[_Iterable[bytes]] = ...) -> None: ...
        DATA_POINTS_FIELD_NUMBER: _ClassVar[int]
        AGGREGATION_TEMPORALITY_FIELD_NUMBER: _ClassVar[int]
        data_points: _containers.RepeatedCompositeFieldContainer[Outline.ExponentialHistograms.Point]
        aggregation_temporality: int
        def __init__(self, data_points: _Optional[_Iterable[_Union[Outline.ExponentialHistograms.Point, _Mapping]]] = ..., aggregation_temporality: _Optional[int] = ...) -> None: ...
    class Metric(_message.Message):
        __slots__ = ("name", "gauge", "sum", "histogram", "exponential_histogram", "summary")
        NAME_FIELD_NUMBER: _ClassVar[int]
        GAUGE_FIELD_NUMBER: _ClassVar[int]
        SUM_FIELD_NUMBER: _ClassVar[int]
        HISTOGRAM_FIELD_NUMBER: _ClassVar[int]
        EXPONENTIAL_HISTOGRAM_FIELD_NUMBER: _ClassVar[int]
        SUMMARY_FIELD_NUMBER: _ClassVar[int]
        name: str
        gauge: Outline.Numbers
        sum: Outline.Numbers
        histogram: Outline.Histograms
        exponential_histogram: Outline.ExponentialHistograms
        summary: Outline.Numbers
        def __init__(self, name: _Optional[str] = ..., gauge: _Optional[_Union[Outline.Numbers, _Mapping]] = ..., sum: _Optional[_Union[Outline.Numbers, _Mapping]] = ..., histogram: _Optional[_Union[Outline.Histograms, _Mapping]] = ..., exponential_histogram: _Optional[_Union[Outline.ExponentialHistograms, _Mapping]] = ..., summary: _Optional[_Union[Outline.Numbers, _Mapping]] = ...) -> None: ...
    class ScopeMetrics(_message.Message):
        __slots__ = ("scope", "metrics")
        SCOPE_FIELD_NUMBER: _ClassVar[int]
        METRICS_FIELD_NUMBER: _ClassVar[int]
        scope: Outline.Scope
        metrics: _containers.RepeatedCompositeFieldContainer[Outline.Metric]
        def __init__(self, scope: _Optional[_Union[Outline.Scope, _Mapping]] = ..., metrics: _Optional[_Iterable[_Union[Outline.Metric, _Mapping]]] = ...) -> None: ...
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    SCOPE_METRICS_FIELD_NUMBER: _ClassVar[int]
    resource: Outline.Resource
    scope_metrics: _containers.RepeatedCompositeFieldContainer[Outline.ScopeMetrics]
    def __init__(self, resource: _Optional[_Union[Outline.Resource, _Mapping]] = ..., scope_metrics: _Optional[_Iterable[_Union[Outline.ScopeMetrics, _Mapping]]] = ...) -> None: ...

class EncodedOutlines(_message.Message):
    __slots__ = ("resource_metrics",)
    RESOURCE_METRICS_FIELD_NUMBER: _ClassVar[int]
    resource_metrics: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, resource_metrics: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Contents(_message.Message):
    __slots__ = ("resource_metrics",)
    class Numbers(_message.Message):
        __slots__ = ("data_points",)
        DATA_POINTS_FIELD_NUMBER: _ClassVar[int]
        data_points: _containers.RepeatedCompositeFieldContainer[NumberPoint]
        def __init__(self, data_points: _Optional[_Iterable[_Union[NumberPoint, _Mapping]]] = ...) -> None: ...
    class Histograms(_message.Message):
        __slots__ = ("data_points",)
        DATA_POINTS_FIELD_NUMBER: _ClassVar[int]
        data_points: _containers.RepeatedCompositeFieldContainer[HistogramPoint]
        def __init__(self, data_points: _Optional[_Iterable[_Union[HistogramPoint, _Mapping]]] = ...) -> None: ...
    class ExponentialHistograms(_message.Message):
        __slots__ = ("data_points",)
        DATA_POINTS_FIELD_NUMBER: _ClassVar[int]
        data_points: _containers.RepeatedCompositeFieldContainer[ExponentialHistogramPoint]
        def __init__(self, data_points: _Optional[_Iterable[_Union[ExponentialHistogramPoint, _Mapping]]] = ...) -> None: ...
    class Summaries(_message.Message):
        __slots__ = ("data_points",)
        DATA_POINTS_FIELD_NUMBER: _ClassVar[int]
        data_points: _containers.RepeatedCompositeFieldContainer[SummaryPoint]
        def __init__(self, data_points: _Optional[_Iterable[_Union[SummaryPoint, _Mapping]]] = ...) -> None: ...
    class Metrics(_message.Message):
        __slots__ = ("gauge", "sum", "histogram", "exponential_histogram", "summary")
        GAUGE_FIELD_NUMBER: _ClassVar[int]
        SUM_FIELD_NUMBER: _ClassVar[int]
        HISTOGRAM_FIELD_NUMBER: _ClassVar[int]
        EXPONENTIAL_HISTOGRAM_FIELD_NUMBER: _ClassVar[int]
        SUMMARY_FIELD_NUMBER: _ClassVar[int]
        gauge: Contents.Numbers
        sum: Contents.Numbers
        histogram: Contents.Histograms
        exponential_histogram: Contents.ExponentialHistograms
        summary: Contents.Summaries
        def __init__(self, gauge: _Optional[_Union[Contents.Numbers, _Mapping]] = ..., sum: _Optional[_Union[Contents.Numbers, _Mapping]] = ..., histogram: _Optional[_Union[Contents.Histograms, _Mapping]] = ..., exponential_histogram: _Optional[_Union[Contents.ExponentialHistograms, _Mapping]] = ..., summary: _Optional[_Union[Contents.Summaries, _Mapping]] = ...) -> None: ...
    class ScopeMetrics(_message.Message):
        __slots__ = ("metrics",)
        METRICS_FIELD_NUMBER: _ClassVar[int]
        metrics: Contents.Metrics
        def __init__(self, metrics: _Optional[_Union[Contents.Metrics, _Mapping]] = ...) -> None: ...
    class ResourceMetrics(_message.Message):
        __slots__ = ("scope_metrics",)
        SCOPE_METRICS_FIELD_NUMBER: _ClassVar[int]
        scope_metrics: Contents.ScopeMetrics
        def __init__(self, scope_metrics: _Optional[_Union[Contents.ScopeMetrics, _Mapping]] = ...) -> None: ...
    RESOURCE_METRICS_FIELD_NUMBER: _ClassVar[int]
    resource_metrics: Contents.ResourceMetrics
    def __init__(self, resource_metrics: _Optional[_Union[Contents.ResourceMetrics, _Mapping]] = ...) -> None: ...

class NumberPoint(_message.Message):
    __slots__ = ("start_time_unix_nano", "time_unix_nano", "as_double", "as_int", "flags")
    START_TIME_UNIX_NANO_FIELD_NUMBER: _ClassVar[int]
    TIME_UNIX_NANO_FIELD_NUMBER: _ClassVar[int]
    AS_DOUBLE_FIELD_NUMBER: _ClassVar[int]
    AS_INT_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    start_time_unix_nano: int
    time_unix_nano: int
    as_double: float
    as_int: int
    flags: int
    def __init__(self, start_time_unix_nano: _Optional[int] = ..., time_unix_nano: _Optional[int] = ..., as_double: _Optional[float] = ..., as_int: _Optional[int] = ..., flags: _Optional[int] = ...) -> None: ...

class HistogramPoint(_message.Message):
    __slots__ = ("start_time_unix_nano", "time_unix_nano", "count", "bucket_counts", "explicit_bounds", "flags")
    START_TIME_UNIX_NANO_FIELD_NUMBER: _ClassVar[int]
    TIME_UNIX_NANO_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    BUCKET_COUNTS_FIELD_NUMBER: _ClassVar[int]
    EXPLICIT_BOUNDS_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    start_time_unix_nano: int
    time_unix_nano: int
    count: int
    bucket_counts: _containers.RepeatedScalarFieldContainer[int]
    explicit_bounds: _containers.RepeatedScalarFieldContainer[float]
    flags: int
    def __init__(self, start_time_unix_nano: _Optional[int] = ..., time_unix_nano: _Optional[int] = ..., count: _Optional[int] = ..., bucket_counts: _Optional[_Iterable[int]] = ..., explicit_bounds: _Optional[_Iterable[float]] = ..., flags: _Optional[int] = ...) -> None: ...

class ExponentialHistogramPoint(_message.Message):
    __slots__ = ("start_time_unix_nano", "time_unix_nano", "count", "scale", "zero_count", "positive", "negative", "flags")
    class Buckets(_message.Message):
        __slots__ = ("offset", "bucket_counts")
        OFFSET_FIELD_NUMBER: _ClassVar[int]
        BUCKET_COUNTS_FIELD_NUMBER: _ClassVar[int]
        offset: int
        bucket_counts: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, offset: _Optional[int] = ..., bucket_counts: _Optional[_Iterable[int]] = ...) -> None: ...
    START_TIME_UNIX_NANO_FIELD_NUMBER: _ClassVar[int]
    TIME_UNIX_NANO_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    ZERO_COUNT_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    start_time_unix_nano: int
    time_unix_nano: int
    count: int
    scale: int
    zero_count: int
    positive: bytes
    negative: bytes
    flags: int
    def __init__(self, start_time_unix_nano: _Optional[int] = ..., time_unix_nano: _Optional[int] = ..., count: _Optional[int] = ..., scale: _Optional[int] = ..., zero_count: _Optional[int] = ..., positive: _Optional[bytes] = ..., negative: _Optional[bytes] = ..., flags: _Optional[int] = ...) -> None: ...

class SummaryPoint(_message.Message):
    __slots__ = ("start_time_unix_nano", "time_unix_nano", "count", "quantile_values", "flags")
    class Quantile(_message.Message):
        __slots__ = ("quantile", "value")
        QUANTILE_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        quantile: float
        value: float
        def __init__(self, quantile: _Optional[float] = ..., value: _Optional[float] = ...) -> None: ...
    START_TIME_UNIX_NANO_FIELD_NUMBER: _ClassVar[int]
    TIME_UNIX_NANO_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    QUANTILE_VALUES_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    start_time_unix_nano: int
    time_unix_nano: int
    count: int
    quantile_values: _containers.RepeatedCompositeFieldContainer[SummaryPoint.Quantile]
    flags: int
    def __init__(self, start_time_unix_nano: _Optional[int] = ..., time_unix_nano: _Optional[int] = ..., count: _Optional[int] = ..., quantile_values: _Optional[_Iterable[_Union[SummaryPoint.Quantile, _Mapping]]] = ..., flags: _Optional[int] = ...) -> None: ...

class Status(_message.Message):
    __slots__ = ("message",)
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    message: str
    def __init__(self, message: _Optional[str] = ...) -> None: ...
