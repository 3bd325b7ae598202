"""An exporter, Prometheus, Amiss and Alertmanager, end to end."""

import random
import shutil
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler

import requests

from tests.support.client import Client
from tests.support.needs import needed
from tests.support.processes import ROOT, Amiss, eventually
from tests.support.prometheus import prometheus, promtool, server
from tests.support.stand_in import serving

STREAM = "/v1/streams/prometheus"
DOWN = -1


class Exporter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.scrapes += 1
        text = f"jobs_total {self.server.scrapes}\njobs_idle NaN\n"
        if level := self.server.level:
            text += f'queue_depth{{queue="mail"}} {level + self.server.noise.gauss(0, 1)}\n'
        text += f"# TYPE jobs_count gauge\njobs_count {self.server.scrapes}\n"
        self.send_response(503 if level == DOWN else 200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(text.encode())


def prometheus_configuration(exporter, amiss, sent="queue_.*|jobs_.*"):
    write = {
        "url": f"{amiss.url}{STREAM}/prometheus",
        "queue_config": {"batch_send_deadline": "100ms"},
        "metadata_config": {"send_interval": "1s"},
        "write_relabel_configs": [{"source_labels": ["__name__"], "regex": sent, "action": "keep"}],
    }
    targets = [{"targets": [f"127.0.0.1:{exporter.server_port}"]}]
    scrape = {"job_name": "shop", "scrape_interval": "50ms", "static_configs": targets}
    return {"scrape_configs": [scrape], "remote_write": [write]}


def test_a_jump_in_a_gauge_fires_in_alertmanager_and_resolves(tmp_path):
    program = needed(shutil.which("prometheus-alertmanager") or shutil.which("alertmanager"), "Alertmanager")
    flags = ("--cluster.listen-address=", "--storage.path=data")
    alertmanager = server(tmp_path / "alertmanager", program, ROOT / "deploy/alertmanager.yml", *flags)

    def firing():
        found = requests.get(f"{alertmanager.url}/api/v2/alerts", timeout=10).json()
        return [alert for alert in found if alert["labels"].get("metric") == "queue_depth"]

    with ExitStack() as stack:
        exporter = stack.enter_context(serving(Exporter))
        exporter.level, exporter.scrapes, exporter.noise = 20, 0, random.Random(0)
        stack.enter_context(alertmanager)
        amiss = stack.enter_context(Amiss(tmp_path / "amiss", AMISS_ALERTMANAGER_URL=alertmanager.url))
        api = Client(amiss.url)
        api.put(STREAM, {"warm_up": 64, "min_change": 50})
        stack.enter_context(prometheus(tmp_path / "prometheus", prometheus_configuration(exporter, amiss)))

        eventually(lambda: api.get(f"{STREAM}/keys", contains="queue")["keys"], 60)
        eventually(lambda: api.get(f"{STREAM}/keys", contains="queue")["keys"][0]["state"] == "normal", 60)
        assert firing() == []
        exporter.level = 900
        (alert,) = eventually(firing)
        exporter.level = None  # Prometheus marks the series as stale.
        instance = f"127.0.0.1:{exporter.server_port}"
        key = f'queue_depth{{instance="{instance}",job="shop",queue="mail"}}'
        own = {"metric": "queue_depth", "instance": instance, "job": "shop", "queue": "mail"}
        assert alert["labels"].pop("severity") in ("warning", "critical")
        assert alert["labels"].pop("incident")
        assert alert["labels"].pop("page") == "true"
        assert alert["labels"] == {"alertname": "AmissAnomaly", "stream": "prometheus", "key": key, **own}
        assert "expected" in alert["annotations"]["summary"]
        assert alert["generatorURL"].startswith(f"{amiss.url}/#/streams/prometheus?key=queue_depth%7B")
        eventually(lambda: not firing())
        assert api.get(f"{STREAM}/alerts", key=key)["alerts"][-1]["reason"] == "forgotten"
        # It only rises and is named as a counter is, so nothing but Prometheus's metadata makes it a gauge.
        rising = f'jobs_count{{instance="{instance}",job="shop"}}'
        eventually(lambda: api.get(f"{STREAM}/key", key=rising)["rates"] == {})
        assert "jobs_idle" in api.get(STREAM)["last_error"]
        assert '"status":4' not in amiss.log.read_text()


def test_an_alert_lasts_while_its_target_is_down(tmp_path):
    with ExitStack() as stack:
        exporter = stack.enter_context(serving(Exporter))
        exporter.level, exporter.scrapes, exporter.noise = 900, 0, random.Random(0)
        amiss = stack.enter_context(Amiss(tmp_path / "amiss", 1))
        api = Client(amiss.url)
        api.put(STREAM, {"ceiling": 100, "warm_up": 10_000})
        configuration = prometheus_configuration(exporter, amiss, "up|queue_.*")
        stack.enter_context(prometheus(tmp_path / "prometheus", configuration))

        (opened,) = eventually(lambda: api.get(f"{STREAM}/alerts")["alerts"], 60)
        exporter.level = DOWN
        eventually(lambda: "queue_depth" not in api.send("GET", f"{STREAM}/metrics").text)
        assert api.get(f"{STREAM}/alerts/{opened['id']}")["state"] == "open"
        exporter.level = 20
        assert eventually(lambda: api.get(f"{STREAM}/alerts/{opened['id']}")["reason"], 60) == "recovered"


def test_the_compose_profile_configures_prometheus_validly():
    promtool("check", "config", ROOT / "deploy/prometheus.yml")
