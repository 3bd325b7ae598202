"""Amiss says when a stream cannot see."""

import time

import yaml
from prometheus_client.parser import text_string_to_metric_families

from amiss.usecases.engine.status import NOT_ASKED, Status
from tests.support.processes import ROOT
from tests.support.prometheus import promtool


def gauges(api, name):
    samples = (
        sample
        for family in text_string_to_metric_families(api.send("GET", "/metrics").text)
        for sample in family.samples
    )
    found = {sample.name: sample.value for sample in samples if sample.labels.get("stream") == name}
    return found["amiss_stream_last_success_seconds"], found["amiss_stream_blind"]


def test_a_stream_is_blind_while_all_its_records_are_skipped(api, stream, name):
    api.put(stream, {"fields": ["cpu"]})
    assert gauges(api, name) == (0, 0)
    api.post(f"{stream}/records", [{"cpu": 1}, {"cpu": "busy"}])
    success, blind = gauges(api, name)
    assert (abs(success - time.time()) < 60, blind, api.get(stream)["blind"]) == (True, 0, None)

    api.post(f"{stream}/records", [{"CPU %": 1}])
    health = api.get("/health")
    assert health["status"] == "degraded"
    assert f"stream {name} is blind: all its records are skipped" in health["warnings"]
    assert gauges(api, name) == (success, 1)

    api.post(f"{stream}/records", [{"cpu": 1}])
    assert name not in "".join(api.get("/health")["warnings"])
    assert gauges(api, name) > (success, 1)


def test_a_query_that_nobody_asks_makes_its_stream_blind():
    status = Status()
    status.await_answer(1000, step=60)
    assert [status.blindness(now) for now in (1300, 1400)] == [None, NOT_ASKED]
    status.note_answer(1400, step=60)
    assert status.blindness(1700) is None
    status.await_answer(1700, step=None)
    assert status.blindness(1e9) is None


def test_the_shipped_rule_fires_for_a_blind_stream_and_not_for_an_idle_one(tmp_path):
    series = [
        {"series": f'amiss_stream_{metric}{{stream="{name}",instance="{replica}"}}', "values": f"{value}+0x10"}
        for name, blind in (("blind", 1), ("idle", 0))
        for metric, value in (("last_success_seconds", 0), ("blind", blind))
        for replica in "ab"
    ]
    summary = "Stream blind cannot see, so it will not alert. Its warnings say why."
    firing = [{"exp_labels": {"stream": "blind"}, "exp_annotations": {"summary": summary}}]
    checks = [
        {"eval_time": at, "alertname": "AmissStreamBlind", "exp_alerts": alerts}
        for at, alerts in (("3m", []), ("7m", firing))
    ]
    test = {"interval": "1m", "input_series": series, "alert_rule_test": checks}
    (tmp_path / "test.yml").write_text(
        yaml.safe_dump({"rule_files": [str(ROOT / "deploy/amiss-rules.yml")], "tests": [test]})
    )
    promtool("test", "rules", tmp_path / "test.yml")
