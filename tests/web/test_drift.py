import numpy as np
import pytest
import yaml

from benchmarks.shapes import correlated
from tests.support.client import Client
from tests.support.models import rng
from tests.support.processes import ROOT, eventually
from tests.support.prometheus import promtool
from tests.web.test_metrics import scrape


def rows(seed, count, moved=0.0):
    return (correlated(rng(seed), count, 3) + np.array([0, moved, 0])).tolist()


def drift_after(api, model, records):
    """The report, once every worker has stored its counts."""
    eventually(lambda: api.get(f"{model}/drift")["records"] >= records)
    return api.get(f"{model}/drift")


def test_drift_is_summed_over_workers_and_follows_the_latest_records(anywhere, model):
    anywhere.post(f"{model}/train", rows(0, 5000), family="normal", false_alarm_rate=0.01)
    assert anywhere.get(f"{model}/drift").items() >= {"state": "unknown", "records": 0, "flag_rate": None}.items()
    flagged = sum(sum(anywhere.post(f"{model}/score", rows(seed, 300))["flags"]) for seed in range(1, 11))
    anywhere.post(f"{model}/score", rows(0, 3000, moved=5), track=False)
    steady = drift_after(anywhere, model, 3000)
    assert (steady["state"], steady["flag_rate"], steady["false_alarm_rate"]) == ("steady", flagged / 3000, 0.01)
    anywhere.post(f"{model}/score", rows(11, 20_000, moved=0.5))
    drifting = drift_after(anywhere, model, 20_000)
    assert drifting["state"] == "drifting"
    assert drifting["fields"][0] == {"name": "x1", "shift": pytest.approx(0.5, abs=0.06), "drifting": True}


def test_each_version_has_its_own_traffic_and_a_request_s_own_rate_does_not_count(api, model):
    api.post(f"{model}/train", rows(0, 2000), family="normal")
    api.post(f"{model}/score", rows(1, 30_000), false_alarm_rate=0.5)
    assert drift_after(api, model, 30_000)["flag_rate"] < 0.004
    api.call("PATCH", model, {"false_alarm_rate": 0.01})
    assert api.get(f"{model}/drift")["state"] == "unknown"
    assert api.get(f"{model}/drift", version=1)["state"] == "steady"


def test_each_model_has_metrics(api, model, name):
    api.post(f"{model}/train", rows(0, 2000), family="normal")
    flagged = sum(api.post(f"{model}/score", rows(1, 1000, moved=3))["flags"])
    drift_after(api, model, 1000)
    found = {sample[0]: (value, sample[2:]) for sample, value in scrape(api).items() if sample[1:2] == (name,)}
    assert found == {
        "amiss_model_records_total": (1000, ()),
        "amiss_model_flags_total": (flagged, ()),
        "amiss_model_flag_rate": (flagged / 1000, ()),
        "amiss_model_false_alarm_rate": (0.001, ()),
        "amiss_model_drifting": (1, ()),
        "amiss_model_shift": (api.get(f"{model}/drift")["fields"][0]["shift"], ("x1",)),
    }
    api.delete(model)
    assert ("amiss_model_drifting", name) not in scrape(api)


def test_the_shipped_rule_needs_both_drift_and_more_flags(tmp_path):
    series = [
        {"series": f'amiss_model_{metric}{{model="{name}",instance="{replica}"}}', "values": values}
        for name, flags, drifting in (("harmed", 30, 1), ("harmless", 12, 1), ("dirty", 30, 0))
        for metric, values in (
            ("records_total", "0+10000x60"),
            ("flags_total", f"0+{flags}x60"),
            ("false_alarm_rate", "0.001x60"),
            ("drifting", f"{drifting}x60"),
        )
        for replica in "ab"
    ]
    check = {"expr": 'ALERTS{alertname="AmissModelDrifting"}', "eval_time": "50m"}
    firing = {"labels": 'ALERTS{alertname="AmissModelDrifting",alertstate="firing",model="harmed"}', "value": 1}
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [check | {"exp_samples": [firing]}]}
    rules = {"rule_files": [str(ROOT / "deploy/amiss-rules.yml")], "tests": [test]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump(rules))
    promtool("test", "rules", tmp_path / "test.yml")


def test_only_the_latest_records_of_a_burst_count(two_replicas, model):
    api = Client(two_replicas.url)  # Its one worker gets them all, mostly between two of its stores.
    api.post(f"{model}/train", rows(0, 5000), family="normal")
    for batch, repeats in ((rows(1, 7001, moved=3), 3), (rows(2, 7001), 4)):
        for _ in range(repeats):
            api.post(f"{model}/score", batch)
    drift = api.get(f"{model}/drift")
    assert (drift["state"], drift["records"]) == ("steady", 21_003)
