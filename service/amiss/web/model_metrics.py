"""Prometheus metrics for each model."""

from collections.abc import Iterator

from prometheus_client import Counter
from prometheus_client.core import GaugeMetricFamily, Metric

from amiss.usecases.drift import DriftWatch

_RECORDS = Counter("amiss_model_records", "Records that a model scored", ["model"])
_FLAGS = Counter("amiss_model_flags", "Records that a model flagged", ["model"])
_GAUGES = {
    "flag_rate": "The share of a model's recent records that it flagged",
    "false_alarm_rate": "The share that it should flag",
    "drifting": "Whether its recent records are unlike its training records",
}


def count_scored(model: str, records: int, flagged: int) -> None:
    _RECORDS.labels(model).inc(records)
    _FLAGS.labels(model).inc(flagged)


def drift_gauges(watch: DriftWatch) -> Iterator[Metric]:
    """These come from Redis, so every replica reports the same."""
    reports = [report | {"drifting": report["state"] == "drifting"} for report in watch.reports()]
    for name, meaning in _GAUGES.items():
        gauge = GaugeMetricFamily(f"amiss_model_{name}", meaning, labels=["model"])
        for report in reports:
            gauge.add_metric([report["model"]], float(report[name]))
        yield gauge
    shift = GaugeMetricFamily("amiss_model_shift", "A drifting model's most shifted field", labels=["model", "field"])
    for report in reports:
        for field in report["fields"][: report["drifting"]]:
            shift.add_metric([report["model"], field["name"]], field["shift"])
    yield shift
