"""The queries of `deploy/streams/` give the right numbers in a real Prometheus, and find the odd one."""

import time

import numpy as np
import pytest

from amiss.cli.configuration.files import read_streams
from tests.support.processes import ROOT
from tests.support.prometheus import ask, prometheus

NODE, WEB, POD = 'job="node",instance="a"', 'job="web",instance="b"', 'namespace="n",pod="p",container="c"'
GAUGES = {
    f"up{{{NODE}}}": 1,
    f"up{{{WEB}}}": 1,
    f"node_boot_time_seconds{{{NODE}}}": 1,
    f"node_memory_MemAvailable_bytes{{{NODE}}}": 1,
    f"node_memory_MemTotal_bytes{{{NODE}}}": 4,
    **{
        f'node_filesystem_{name}{{{NODE},mountpoint="{mount}",fstype="ext4"}}': value
        for mount, values in {"/": (2, 10, 0), "/image": (0, 10, 1)}.items()
        for name, value in zip(("avail_bytes", "size_bytes", "readonly"), values, strict=True)
    },
    f"container_memory_working_set_bytes{{{POD}}}": 3,
    f'kube_pod_container_resource_limits{{{POD},resource="memory"}}': 5,
    f'kube_pod_container_resource_limits{{{POD},resource="cpu"}}': 9,
    'kube_deployment_status_replicas_available{namespace="n",deployment="d"}': 1,
    'kube_deployment_spec_replicas{namespace="n",deployment="d"}': 2,
    'kube_deployment_status_replicas_available{namespace="n",deployment="off"}': 0,
    'kube_deployment_spec_replicas{namespace="n",deployment="off"}': 0,
}
RATES = {
    f'node_cpu_seconds_total{{{NODE},cpu="0",mode="idle"}}': 0.5,
    f'node_cpu_seconds_total{{{NODE},cpu="0",mode="user"}}': 0.5,
    f'node_cpu_seconds_total{{{NODE},cpu="1",mode="idle"}}': 0.9,
    f'node_cpu_seconds_total{{{NODE},cpu="1",mode="user"}}': 0.1,
    f'node_disk_io_time_seconds_total{{{NODE},device="sda"}}': 0.1,
    **{
        f'node_network_{way}_bytes_total{{{NODE},device="{device}"}}': 100
        for way in ("receive", "transmit")
        for device in ("eth0", "lo")
    },
    f"container_cpu_usage_seconds_total{{{POD}}}": 2,
    'container_cpu_usage_seconds_total{namespace="n",pod="p"}': 2,
    f"container_cpu_cfs_throttled_periods_total{{{POD}}}": 1,
    f"container_cpu_cfs_periods_total{{{POD}}}": 10,
    f"kube_pod_container_status_restarts_total{{{POD}}}": 1 / 600,
    f'http_requests_total{{{WEB},code="200"}}': 9,
    f'http_requests_total{{{WEB},code="503"}}': 1,
    'http_requests_total{job="flawless",code="200"}': 5,
    **{f'http_request_duration_seconds_bucket{{{WEB},le="{edge}"}}': 10 for edge in ("1", "+Inf")},
}
ANSWERS = {
    "node-cpu": [0.3],
    "node-memory": [0.75],
    "node-disk-space": [0.8],
    "node-disk-busy": [0.1],
    "node-network": [200],
    "node-up": [1],
    "pod-cpu": [2],
    "pod-memory": [0.6],
    "pod-throttling": [0.1],
    "pod-restarts": [3],
    "deployment-availability": [0.5],
    "http-traffic": [5, 10],
    "http-errors": [0, 0.1],
    "http-latency": [0.95],
    "http-latency-by-instance": [0.5],
}


def test_each_query_gives_what_its_comment_says(tmp_path):
    times = range(int(time.time()) - 3600, int(time.time()) + 120, 30)
    past = {key: [(at, value) for at in times] for key, value in GAUGES.items()}
    past |= {key: [(at, rate * (at - times[0])) for at in times] for key, rate in RATES.items()}
    streams = {}
    for path in (ROOT / "deploy/streams").glob("*.yaml"):
        with path.open("rb") as file:
            streams |= read_streams([file])
    with prometheus(tmp_path, past=past) as server:
        answers = {name: ask(server, stream["query"]) for name, stream in streams.items()}
    values = {name: sorted(float(each["value"][1]) for each in answer) for name, answer in answers.items()}
    assert values == {name: pytest.approx(answer) for name, answer in ANSWERS.items()}
    for name, answer in answers.items():
        assert set(streams[name].get("peers", ())) <= answer[0]["metric"].keys()


def test_the_streams_that_seek_outliers_page_for_the_odd_pod_and_for_no_new_one(tmp_path, outcome):
    """Of seven pods, one is busy, one is large and one is slow, all from the start. The last is replaced each hour."""
    random, minutes = np.random.default_rng(0), np.arange(6 * 60)
    times, past = (int(time.time()) - 60 * minutes[::-1]).tolist(), {}
    lives = dict.fromkeys(("busy", "large", "slow", "a", "b", "c"), minutes)
    for name, life in (lives | {f"new{hour}": minutes[60 * hour :][:60] for hour in range(6)}).items():
        pod, web = f'namespace="n",pod="{name}",container="c"', f'job="web",instance="{name}"'
        load = random.normal(1, 0.03, len(life))
        filled = np.minimum(0.6 + 0.4 * (life - life[0]) / 30, 1) if life[0] else 1
        quick = 0.1 if name == "slow" else 0.9
        series = {
            f"container_cpu_usage_seconds_total{{{pod}}}": (30 * load * (3 if name == "busy" else 1)).cumsum(),
            f"container_memory_working_set_bytes{{{pod}}}": 2.5e8 * load * filled * (3 if name == "large" else 1),
            f'kube_pod_container_resource_limits{{{pod},resource="memory"}}': np.full(len(life), 1e9),
        }
        for edge, share in (("0.1", quick), ("0.5", 1), ("+Inf", 1)):
            series[f'http_request_duration_seconds_bucket{{{web},le="{edge}"}}'] = (600 * share * load).cumsum()
        past |= {
            key: [(times[at], value) for at, value in zip(life, each, strict=True)] for key, each in series.items()
        }
    with prometheus(tmp_path, past=past) as server:
        results = [
            outcome("--config", ROOT / "deploy/streams" / name, "--prometheus", server.url, "--days", 0.25)
            for name in ("kubernetes-pods.yaml", "http-services.yaml")
        ]
    found = {
        (alert["stream"], alert["labels"].get("pod") or alert["labels"]["instance"], alert["state"])
        for result in results
        for alert in result["alerts"]
        if alert["kind"] == "outlier"
    }
    odd = {"pod-cpu": "busy", "pod-memory": "large", "http-latency-by-instance": "slow"}
    assert found == {(*each, "open") for each in odd.items()}
    pages = [incident for result in results for incident in result["incidents"] if incident["page"]]
    assert {(each["stream"], each["kind"]) for page in pages for each in page["suspects"]} == {
        (name, "outlier") for name in odd
    }
