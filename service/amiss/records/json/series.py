"""Series as monitoring systems export them become records: a `time`, a `series` and a `value` each."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from amiss.errors import Unusable
from amiss.records.pieces import Columns
from amiss.records.prometheus.series import FIELD, NAME, key_of

TIME, SERIES = "time", "series"
COLUMNS = (TIME, SERIES, FIELD)
_MARKS = {"metric", "Timestamps", "target"}


class Series(Columns):
    """Records whose keys are series."""


def read_series(items: list[Any]) -> Series | None:
    """None unless the first item is a series. Each series comes oldest first.

    >>> read_series([{"metric": {"job": "web"}, "values": [[60, "2"], [0, "1"]]}]).column("value")
    ['1', '2']
    """
    if not items or type(items[0]) is not dict or _MARKS.isdisjoint(items[0]):
        return None
    times, keys, values = list[Any](), list[str](), list[Any]()
    try:
        if not _samples(items[0]):
            return None
        for labels, samples in map(_samples, items):  # type: ignore[misc]
            ordered = sorted(samples, key=lambda sample: sample[0])
            times += [time for time, _ in ordered]
            values += [None if value == "NaN" else value for _, value in ordered]
            keys += [_key(labels)] * len(ordered)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Unusable("a series is not a list of times and values; send the export as it was saved") from None
    return Series(len(times), COLUMNS, dict(zip(COLUMNS, (times, keys, values), strict=True)))


def records_of_export(document: Any) -> list[Any] | None:
    """The series or the records in the reply of a monitoring system, or in a table that pandas saved."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        match document:
            case {"data": {"result": list(items)}} | {"MetricDataResults": list(items)} | {"series": list(items)}:
                return items
            case {"timeSeries": list(items)}:  # Google Cloud
                return items
            case {"value": [{"timeseries": list()}, *_] as metrics}:  # Azure Monitor
                return [
                    each for metric in metrics for series in metric["timeseries"] for each in _of_azure(metric, series)
                ]
            case {"Datapoints": list(points)}:  # CloudWatch gives them in any order.
                return sorted(points, key=lambda point: str(type(point) is dict and point.get("Timestamp")))
            case {"metric": dict(), "values": list()}:
                return [document]
            case {"schema": dict(), "data": list(records)}:
                return records
            case {"columns": list(names), "data": list(rows)} | {"labels": list(names), "data": list(rows)}:
                return [dict(zip(map(str, names), row, strict=True)) for row in rows]
            case {"results": list(results)}:  # InfluxQL
                return [record for result in results for series in result["series"] for record in _of_influx(series)]
    return None


def _key(labels: dict[str, Any]) -> str:
    return key_of({name: str(value) for name, value in labels.items()}) or "{}"


def _of_influx(series: dict[str, Any]) -> list[dict[str, Any]]:
    key = _key({NAME: series["name"]} | series.get("tags", {}))
    names = [SERIES, *map(str, series["columns"])]
    return [dict(zip(names, [key, *row], strict=True)) for row in series["values"]]


def _of_azure(metric: dict[str, Any], series: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A series for each aggregation that was asked for, as Prometheus writes it."""
    labels = {each["name"]["value"]: each["value"] for each in series.get("metadatavalues") or ()}
    for kind in ("average", "total", "minimum", "maximum", "count"):
        pairs = [(point["timeStamp"], point.get(kind)) for point in series["data"]]
        if any(value is not None for _, value in pairs):
            yield {"metric": labels | {NAME: metric["name"]["value"], "aggregation": kind}, "values": pairs}


def _samples(item: dict[str, Any]) -> tuple[dict[str, Any], Any] | None:
    """Its labels, and its pairs of time and value."""
    match item:
        case {"metric": dict(labels), "timestamps": list(times), "values": list(values)}:  # VictoriaMetrics
            return labels, zip(times, values, strict=True)
        case {"metric": dict(labels), "values": list(pairs)}:  # Prometheus, for a range
            return labels, pairs
        case {"metric": dict(labels), "value": [time, value]}:  # Prometheus, for an instant
            return labels, [(time, value)]
        case {"metric": {"type": name} as metric, "resource": dict(resource), "points": list(points)}:  # Google Cloud
            labels = resource.get("labels", {}) | metric.get("labels", {}) | {NAME: name}
            typed = (value for point in points for value in point["value"].values())
            means = (value.get("mean") if type(value) is dict else value for value in typed)  # Of a distribution.
            return labels, zip((point["interval"]["endTime"] for point in points), means, strict=True)
        case {"Timestamps": list(times), "Values": list(values)}:  # CloudWatch
            # The queries of two instances have the same label.
            labels = {NAME: item.get("Label") or item.get("Id"), "id": item.get("Label") and item.get("Id")}
            return {name: value for name, value in labels.items() if value}, zip(times, values, strict=True)
        case {"target": name, "datapoints": list(pairs)}:  # Graphite
            return {NAME: name}, (pair[::-1] for pair in pairs)
        case {"metric": name, "pointlist": list(pairs)}:  # Datadog
            return {NAME: name, "scope": item.get("scope", "*")}, pairs
        case {"metric": name, "tags": dict(tags), "dps": dict(points)}:  # OpenTSDB
            return {NAME: name} | tags, ((float(time), value) for time, value in points.items())
    return None
