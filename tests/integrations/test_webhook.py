"""Pages reach the webhook once and in order, whatever happens to it or to the workers."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest

from amiss.store.stream_keys import stream_keys
from tests.support.client import Client
from tests.support.processes import Amiss, Redis, eventually
from tests.support.stand_in import serving
from tests.support.streams import opened, spike, telemetry, trouble, warmed_up

CLAIM = "amiss:{incidents}:claim"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.bodies.append(body | {"path": self.path, "key": self.headers["Idempotency-Key"]})
        self.send_response(self.server.status)
        self.end_headers()


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("webhook")
    with ExitStack() as stack:
        hook, redis = stack.enter_context(serving(Hook)), stack.enter_context(Redis(folder / "redis"))
        hook.bodies, hook.status = [], 200
        variables = {"REDIS_URL": redis.url, "AMISS_WEBHOOK_URL": f"{hook.url}/secret/?token=hidden"}
        # The second has no webhook of its own, and the first sends the pages of both.
        replicas = [stack.enter_context(Amiss(folder / "a", 1, **variables))]
        replicas.append(stack.enter_context(Amiss(folder / "b", 1, REDIS_URL=redis.url)))
        for replica in replicas:
            stack.callback(replica.kill_everything)  # Handing their streams over would only take time.
        yield SimpleNamespace(
            hook=hook, redis=redis.client, replicas=replicas, apis=[Client(each.url) for each in replicas]
        )


def heard(deployment, scope, last):
    """Once the `last` event has come."""

    def own():
        return [body for body in deployment.hook.bodies if body["incident"]["scope"] == scope]

    eventually(lambda: last in [body["event"] for body in own()])
    return own()


def test_an_incident_pages_grows_worse_and_is_not_said_to_recover_when_it_adapts(deployment, name, stream):
    api, hosts = deployment.apis[0], ["<!channel>", *"bcde"]
    warmed_up(api, stream, hosts, adapt_after=3600, fields=["ms"], unit="ms")
    opened(api, stream, [*trouble(2, hosts[:1]), spike(hosts[0], 602, 450)])
    (page,) = heard(deployment, name, "page")
    assert page["text"].startswith("Critical: ms is 450 ms, expected ")
    assert f"(&lt;!channel&gt; in {name})" in page["text"]
    assert (page["path"], page["key"], page["incident"]["page"]) == ("/secret/?token=hidden", page["id"], True)
    opened(api, stream, trouble(2, hosts[1:], 610))
    assert heard(deployment, name, "worse")[-1]["incident"]["alert_count"] == 5
    api.post(
        f"{stream}/records",
        telemetry(90, hosts[1:], first=612) + trouble(99, hosts[:1], 603) + [spike(hosts[0], 702, 381)],
    )
    *_, end = told = heard(deployment, name, "end")
    assert [each["event"] for each in told] == ["page", "worse", "end"]
    assert end["text"].startswith("Not recovered: ms is taken as the new normal, still at 381 ms")


def test_a_page_ends_when_its_stream_is_deleted_and_says_so(deployment, name, stream):
    api = deployment.apis[0]
    warmed_up(api, stream, "ab", fields=["ms"])
    opened(api, stream, trouble(3, "ab"))
    heard(deployment, name, "page")
    api.call("DELETE", stream, status=204)
    end = heard(deployment, name, "end")[-1]
    heading, size, _ = end["text"].splitlines()
    assert heading.startswith("Its stream was deleted: ms was ")
    assert size.startswith(f"2 alerts in stream {name}, since ")
    assert (end["incident"]["state"], end["incident"]["severity"]) == ("closed", "critical")


def test_a_page_waits_for_a_webhook_that_is_down_whose_secret_is_never_shown(deployment, name, stream):
    api = deployment.apis[0]
    warmed_up(api, stream)
    deployment.hook.status = 503
    opened(api, stream, trouble(3))
    (warning,) = eventually(lambda: api.get("/health")["warnings"])
    assert warning == f"Pages are not reaching the webhook at {deployment.hook.url[7:]}: it answered 503."
    api.post(f"{stream}/records", telemetry(60, first=603))
    deployment.hook.status = 200
    page, end = heard(deployment, name, "end")
    assert (page["event"], end["text"][:10]) == ("page", "Recovered:")
    assert not any("secret" in each.log.read_text() for each in deployment.replicas)


def test_a_worker_that_is_killed_between_its_commit_and_the_scope_loses_no_page(deployment, name, stream):
    (a, b), redis = deployment.apis, deployment.redis
    warmed_up(a, stream)
    redis.set(CLAIM, "another worker's")
    (alert,) = opened(a, stream, trouble(3))
    (entry,) = redis.lrange(stream_keys(name).journal, 0, -1)
    assert b.get("/v1/incidents", scope=name)["incidents"] == []
    for replica in deployment.replicas:
        eventually(replica.workers)[0].kill()
    redis.delete(CLAIM)
    assert heard(deployment, name, "page")[0]["incident"]["id"] == alert["incident"]

    # As if it had been killed just after the scope took the entry.
    eventually(lambda: not redis.exists(stream_keys(name).journal))
    redis.rpush(stream_keys(name).journal, entry)
    redis.hdel(stream_keys(name).meta, "owner")
    eventually(lambda: all(replica.is_ready() for replica in deployment.replicas))
    b.post(f"{stream}/records", telemetry(60, first=603))
    assert [each["event"] for each in heard(deployment, name, "end")] == ["page", "end"]


def test_streams_that_alert_at_once_on_two_replicas_are_one_page(deployment, name):
    owned = [(deployment.apis[number % 2], f"/v1/streams/{name}-{number}") for number in range(6)]
    for api, stream in owned:
        warmed_up(api, stream, scope=name)
    # No stream sees another's alert in the scope, so each begins an incident of its own.
    deployment.redis.set(CLAIM, "another worker's")
    with ThreadPoolExecutor(len(owned)) as pool:
        alerts = [alert for (alert,) in pool.map(lambda each: opened(*each, trouble(3)), owned)]
    assert len({alert["incident"] for alert in alerts}) == 6
    deployment.redis.delete(CLAIM)
    api = deployment.apis[0]
    eventually(lambda: [each["alert_count"] for each in api.get("/v1/incidents", scope=name)["incidents"]] == [6])
    for api, stream in owned:
        api.post(f"{stream}/records", telemetry(60, first=603))
    assert [each["event"] for each in heard(deployment, name, "end")] == ["page", "end"]


def test_an_incident_ends_though_a_failover_lost_its_alert_from_the_stream_alone(deployment, name, stream):
    api, redis = deployment.apis[0], deployment.redis
    warmed_up(api, stream)
    replicated = {key: redis.dump(key) for key in stream_keys(name)}
    opened(api, stream, trouble(3))
    heard(deployment, name, "page")
    with redis.pipeline() as failover:
        failover.delete(*replicated)
        for key, value in replicated.items():
            if value:
                failover.restore(key, 0, value)
        failover.execute()
    api.post(f"{stream}/records", telemetry(3, first=600))
    assert heard(deployment, name, "end")[-1]["incident"]["state"] == "closed"
