"""What a pager hears from the real Alertmanager, under the configuration that is shipped."""

import json
import re
import shutil
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler

import pytest
import requests
import yaml

from amiss.usecases.alertmanager.notifier import OVERLAP_SECONDS
from tests.integrations.test_alertmanager import MILD, STEADY
from tests.support.client import Client
from tests.support.needs import needed
from tests.support.processes import ROOT, Amiss, eventually
from tests.support.prometheus import server
from tests.support.stand_in import serving
from tests.support.streams import spike, trouble, warmed_up

SHIPPED = (ROOT / "deploy/alertmanager.yml").read_text()


class Pager(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.heard[self.path].append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"ok")


class OnCall:
    def __init__(self, api, alertmanager_url, heard):
        self.api, self._alertmanager_url, self._heard = api, alertmanager_url, heard

    def feed(self, stream, values, keys):
        records = [{"k": key, "v": value} for value in values for key in keys]
        return self.api.post(f"/v1/streams/{stream}/records", records)["alerts"]

    def pages(self, stream, receiver="/pages"):
        return [page for page in self._heard[receiver] if page["alerts"][0]["labels"]["stream"].startswith(stream)]

    def slack(self, stream):
        texts = (message["attachments"][0]["text"] for message in self._heard["/slack"])
        return [text for text in texts if stream in text]

    def firing(self, stream):
        found = requests.get(f"{self._alertmanager_url}/api/v2/alerts", {"filter": f"stream={stream}"}, timeout=10)
        return [alert["labels"]["severity"] for alert in found.json()]


@pytest.fixture(scope="module")
def on_call(tmp_path_factory):
    """The shipped configuration with receivers and a shorter wait. Streams named `hasty…` have updates sooner too."""
    program = needed(shutil.which("prometheus-alertmanager") or shutil.which("alertmanager"), "Alertmanager")
    folder = tmp_path_factory.mktemp("on-call")
    with ExitStack() as stack:
        pager = stack.enter_context(serving(Pager))
        pager.heard = {"/pages": [], "/others": [], "/slack": []}
        configuration = yaml.safe_load(SHIPPED)
        slack = yaml.safe_load(re.sub(r"(?m)^    # ", "", SHIPPED[SHIPPED.index("    # slack_configs") :]))
        slack["slack_configs"][0]["api_url"] = f"{pager.url}/slack"
        configuration["receivers"][0] |= {"webhook_configs": [{"url": f"{pager.url}/others"}]}
        configuration["receivers"][1] |= slack | {"webhook_configs": [{"url": f"{pager.url}/pages"}]}
        hasty = {"matchers": ["stream =~ hasty.*"], "group_wait": "1s", "group_interval": "1s"}
        for route in configuration["route"]["routes"]:
            route |= {"group_wait": "3s", "routes": [hasty]}
        (folder / "alertmanager.yml").write_text(yaml.safe_dump(configuration))
        flags = ("--cluster.listen-address=", "--storage.path=data")
        url = stack.enter_context(server(folder, program, "alertmanager.yml", *flags)).url
        amiss = stack.enter_context(Amiss(folder / "amiss", 1, AMISS_ALERTMANAGER_URL=url))
        yield OnCall(Client(amiss.url), url, pager.heard)


def test_a_superseded_alert_outlasts_the_wait_for_its_successors_page():
    wait = yaml.safe_load(SHIPPED)["route"]["routes"][0]["group_wait"]
    assert int(wait.removesuffix("s")) < OVERLAP_SECONDS


def test_an_incident_on_25_keys_is_one_page_which_an_earlier_alert_does_not_delay(on_call, name):
    keys = [f"k{number}" for number in range(25)]
    on_call.api.put(f"/v1/streams/{name}", {"key_field": "k", "scope": name, "labels": {"team": "db"}})
    on_call.feed(name, STEADY, [*keys, "early"])
    on_call.feed(name, [500], ["early"])
    eventually(lambda: on_call.pages(name))
    on_call.feed(name, STEADY[:40], [*keys, "new"])
    opened = on_call.feed(name, [500], keys)
    # The earlier alert's group hears of nothing more for five minutes.
    eventually(lambda: len(on_call.pages(name)) > 1)
    time.sleep(1)
    _, page = on_call.pages(name)
    assert sorted(alert["labels"]["key"] for alert in page["alerts"]) == sorted(keys)
    assert page["groupLabels"] == {"incident": opened[0]["incident"]}
    assert page["commonLabels"]["team"] == "db"
    links = {f"{on_call.api.url}/#/streams/{name}?key={alert['key']}&alert={alert['id']}" for alert in opened}
    assert {alert["generatorURL"] for alert in page["alerts"]} == links


def test_a_database_and_five_streams_that_follow_it_are_one_page_that_can_be_acted_on(on_call, name):
    streams = [f"{name}-db", *(f"{name}-{number}" for number in range(5))]
    runbook = {"runbook_url": "https://wiki.example.org/{host}"}
    for stream in streams:
        warmed_up(on_call.api, f"/v1/streams/{stream}", scope=name, fields=["ms"], unit="seconds", annotations=runbook)
    for late, stream in zip([0, 1, 2, 2, 3, 3], streams, strict=True):
        records = [*trouble(2, first=600 + late), spike(step=602 + late, ms=450)]
        on_call.api.post(f"/v1/streams/{stream}/records", records)
    (page,) = eventually(lambda: on_call.pages(name))
    assert sorted(alert["labels"]["stream"] for alert in page["alerts"]) == sorted(streams)
    (text,) = eventually(lambda: on_call.slack(name))
    assert re.match(rf"Critical: ms is 7.5 min, expected [\d.]+ s to [\d.]+ s \(a in {name}-db\)\n", text)
    assert text.endswith(
        f"Runbook: https://wiki.example.org/a\n{on_call.api.url}/#/incidents/{page['groupLabels']['incident']}"
    )
    assert on_call.pages(name, "/others") == []


def test_an_alert_that_comes_to_page_is_not_told_as_resolved_and_one_that_adapts_says_so(on_call):
    stream, keys = "hasty-b", "abcdefgh"
    on_call.api.put(f"/v1/streams/{stream}", {"key_field": "k", "scope": stream, "pages_per_week": 1})
    on_call.feed(stream, STEADY, keys)
    on_call.feed(stream, [500], "ab")
    on_call.feed(stream, STEADY[:200], keys)
    on_call.api.put(f"/v1/streams/{stream}", {"adapt_after": 3600})
    (alert,) = on_call.feed(stream, [500], "c")
    eventually(lambda: on_call.pages(stream, "/others"))
    on_call.feed(stream, [500], "defgh")
    eventually(lambda: [page for page in on_call.pages(stream) if page["groupLabels"]["incident"] == alert["id"]])
    time.sleep(1.2)  # The other receiver's group has its next turn.
    on_call.feed(stream, [value + 550 for value in STEADY[:99]] + [600], "cdefgh")
    last = eventually(lambda: [text for text in on_call.slack(alert["id"]) if text.startswith("Not recovered")])
    assert last[0].startswith("Not recovered: v is taken as the new normal, still at 600 (")
    assert [page["status"] for page in on_call.pages(stream, "/others")] == ["firing"]


def test_a_warning_that_turns_critical_is_never_told_as_resolved_and_leaves_nothing_firing(on_call):
    def told():
        pages = on_call.pages("hasty-a")
        return [[(alert["labels"]["severity"], alert["status"]) for alert in page["alerts"]] for page in pages]

    on_call.api.put("/v1/streams/hasty-a", {"key_field": "k", "scope": "hasty-a"})
    on_call.feed("hasty-a", [*STEADY, *MILD[:5]], "a")
    eventually(told)
    on_call.feed("hasty-a", MILD, "a")
    eventually(lambda: on_call.firing("hasty-a") == ["critical"])
    eventually(lambda: len(told()) > 1)
    on_call.feed("hasty-a", STEADY, "a")
    eventually(lambda: len(told()) > 2)
    assert told() == [[("warning", "firing")], [("critical", "firing")], [("critical", "resolved")]]
    assert on_call.firing("hasty-a") == []
