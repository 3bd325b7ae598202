"""A stream's bands, as Prometheus scrapes them, and the dashboard and rules that read them."""

import json
import re

import numpy as np
import pytest
import requests
import yaml
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from amiss.records.prometheus.exposition import FAMILIES, exposition, series_bands
from amiss.records.prometheus.series import exported, key_of
from tests.support.processes import ROOT, eventually
from tests.support.prometheus import ask, prometheus, promtool
from tests.support.remote_write import STALE, series, write

START = 1_700_000_000_000


def parsed(text):
    """Each sample's value, by its family and its labels."""
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    found = {(sample.name, *sorted(sample.labels.items())): sample.value for sample in samples}
    assert len(found) == len(samples)
    return found


def scrape(api, stream):
    return parsed(api.send("GET", f"{stream}/metrics").text)


def steady(labels, mean, *last):
    values = [*np.random.default_rng(0).normal(mean, mean / 50, 300).tolist(), *last]
    return series(labels, *((START + 15_000 * step, value) for step, value in enumerate(values)))


names = st.sampled_from(["__name__", "metric", "a.b", "a_b", "1", "é", "job", "xmetric"])


@given(st.dictionaries(names, st.text('ab"\\\n,=.}é', min_size=1)))
def test_any_labels_are_written_as_prometheuss_own_parser_reads_them(labels):
    text = b"".join(exposition([series_bands([key_of(labels)], np.ones((len(FAMILIES), 1, 1)))])).decode()
    assert parsed(text) == {(family, *sorted(exported(labels).items())): 1 for family in FAMILIES}
    assert sorted(exported(labels).values()) == sorted(labels.values())


def test_series_whose_labels_get_one_name_stay_apart():
    keys = ['up{a_b="1",z="2"}', 'up{a.b="1",z="2"}', 'up{a-b="1",z="2"}', 'up{a.b="alone"}']
    text = b"".join(exposition([series_bands([key], np.ones((len(FAMILIES), 1, 1))) for key in keys])).decode()
    labels = [dict(sample[1:]) for sample in parsed(text) if sample[0] == "amiss_value"]
    assert [each.get("amiss_series") for each in labels] == [None, *keys[1:3], None]


def test_other_keys_have_key_and_field_and_no_band_until_they_are_warm(anywhere, stream):
    anywhere.put(stream, {"key_field": "host"})
    assert scrape(anywhere, stream) == {}
    records = [{"host": 'a"', "cpu": cpu, "mem": mem} for cpu, mem in np.random.default_rng(0).normal(50, 1, (300, 2))]
    anywhere.post(f"{stream}/records", [*records, {"host": 'a"', "cpu": 500, "mem": 50}, {"host": "b", "cpu": 1}])
    found = scrape(anywhere, stream)
    value, expected, low, high, score, alerting, to_limit = (
        found.get((each, ("field", "cpu"), ("key", 'a"'))) for each in FAMILIES
    )
    assert to_limit is None
    latest = anywhere.get(f"{stream}/key", key='a"')["recent"][-1]
    assert (value, alerting, low < 50 < high < 60) == (500, 1, True)
    assert (expected, score) == pytest.approx((latest["expected"]["cpu"], latest["score"]), rel=1e-2)
    young = {(family, field): value for (family, (_, field), (_, key)), value in found.items() if key == "b"}
    assert young == {("amiss_value", "cpu"): 1, ("amiss_alerting", "cpu"): 0, ("amiss_alerting", "mem"): 0}
    anywhere.refusal(404, "GET", f"{stream}.missing/metrics")


def test_every_series_is_there_once_but_for_ended_ones_and_bands_written_back(api, stream):
    api.put(stream, {})
    many = [series({"__name__": "up", "pod": str(pod)}, (START, pod)) for pod in range(4100)]
    write(api, stream, *many, series({"__name__": "amiss_value", "metric": "up"}, (START, 1)))
    write(api, stream, series({"__name__": "up", "pod": "7"}, (START + 1, STALE)))
    found = {sample[1:]: value for sample, value in scrape(api, stream).items() if sample[0] == "amiss_value"}
    assert found == {(("metric", "up"), ("pod", str(pod))): pod for pod in range(4100) if pod != 7}


def test_the_dashboard_and_the_rules_find_what_they_ask_for_in_a_real_prometheus(api, name, stream, tmp_path):
    api.put(stream, {})
    shop, odd = {"__name__": "errors", "job": "shop"}, {"__name__": "odd.name", "k8s.pod": 'a"\n', "metric": "m"}
    write(api, stream, steady(shop, 0.005, 0.3), steady(odd, 0.5))
    configuration = yaml.safe_load((ROOT / "deploy/prometheus.yml").read_text())
    (job,) = (job for job in configuration["scrape_configs"] if job["job_name"] == "amiss-bands")
    job["static_configs"] = [{"targets": [api.url.removeprefix("http://")], "labels": {"amiss_stream": name}}]
    with prometheus(tmp_path, {"scrape_configs": [job | {"scrape_interval": "1s"}]}) as real:

        def answers(query):
            return ask(
                real, re.sub(r"\$stream|error-ratio", name, query).replace("$metric", ".*").replace("$__range", "1h")
            )

        assert eventually(lambda: answers("count(amiss_value)"))[0]["value"][1] == "2"
        assert answers('amiss_high{metric="odd.name", exported_metric="m", k8s_pod="a\\"\\n"}')
        dashboard = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())
        shown = {panel["title"]: [answers(each["expr"]) for each in panel["targets"]] for panel in dashboard["panels"]}
        assert all(answer for panel in shown.values() for answer in panel)
        for (only,) in shown["Value and expected range"] + shown["Alerting now"]:
            assert only["metric"]["job"] == "shop"
        for variable in (each for each in dashboard["templating"]["list"] if each["type"] == "query"):
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            asked = {"match[]": selector.replace("$stream", name)}
            assert requests.get(f"{real.url}/api/v1/label/{label}/values", asked).json()["data"]
        (group,) = yaml.safe_load((ROOT / "deploy/band-rules.yml").read_text())["groups"]
        assert [len(answers(rule["expr"])) for rule in group["rules"]] == [1, 1, 1]
    promtool("check", "rules", ROOT / "deploy/band-rules.yml")
