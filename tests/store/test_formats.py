"""What a release stored or exported opens whole. The fixtures are that release's own bytes: never regenerate one."""

import json
from base64 import b64decode

import pytest

from tests.support.client import Client
from tests.support.processes import ROOT, Amiss, Redis, eventually

FILES = sorted((ROOT / "tests/data").glob("format-*.json"))


@pytest.fixture(scope="module", params=FILES, ids=lambda file: file.stem)
def stored(request):
    return json.loads(request.param.read_text())


@pytest.fixture(scope="module")
def restored(stored, tmp_path_factory):
    folder = tmp_path_factory.mktemp("format")
    with Redis(folder / "redis") as redis:
        for key, fields in stored["hashes"].items():
            redis.client.hset(key, mapping={field: b64decode(value) for field, value in fields.items()})
        for key, members in stored["sorted sets"].items():
            redis.client.zadd(key, members)
        for key, entries in stored.get("logs", {}).items():
            for entry_id, entry in entries.items():
                redis.client.xadd(key, {"": b64decode(entry)}, entry_id)
        with Amiss(folder, 1, REDIS_URL=redis.url) as amiss:
            yield redis.client, Client(amiss.url)


def says_all_that(now, then):
    """A later release may add to a reply, and keeps a score in fewer bits."""
    if isinstance(then, dict):
        return all(says_all_that(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(says_all_that, now, then))
    return now == (pytest.approx(then, rel=1e-6) if isinstance(then, float) else then)


def is_charted(old, points):
    def spans(point):
        least, most = (point.get(edge, point["values"])["v"] for edge in ("least", "most"))
        is_then = point["time"] <= old["time"] <= point.get("until", point["time"])
        return is_then and least - 0.2 <= old["values"]["v"] <= most + 0.2

    return any(map(spans, points))


def test_everything_reads_as_it_did_and_a_stream_goes_on_from_what_it_had_learned(stored, restored):
    redis, api = restored
    for path, reply in stored["replies"].items():
        now = api.get(path)
        if "recent" in reply:  # What is older than the latest records may now be in buckets, which must span it.
            older, reply = reply["recent"][:-91], reply | {"recent": reply["recent"][-91:]}
            assert all(is_charted(point, now["recent"]) for point in older)
            now["recent"] = now["recent"][-len(reply["recent"]) :]
        assert says_all_that(now, reply), path
    reply = api.post("/v1/streams/s/records", stored["next records"][:2])  # An ordinary record, and a wild one.
    assert reply["flags"] == [False, True]
    assert [alert["index"] for alert in reply["alerts"]] == [1]
    assert json.loads(redis.hget("amiss:stream:{s}:meta", "definition"))["state_format"] == 4
    assert not redis.exists("amiss:stream:{s}:hot")
    assert [incident["state"] for incident in api.get("/v1/streams/s/incidents")["incidents"]][:2] == ["open"] * 2


def test_a_high_record_that_its_keys_long_tail_explains_opens_no_alert(stored, restored):
    """The key's stored records reach 170, and the peaks that it remembered 320."""
    for record in stored["next records"][2:]:
        assert restored[1].post("/v1/streams/s/records", [record | {"v": 1500}])["alerts"] == []


def test_each_family_scores_as_it_did_stored_or_imported(stored, restored):
    _, api = restored
    for version, scores in stored["scores"].items():
        api.put("/v1/models/imported", stored["replies"][f"/v1/models/m?version={version}"])
        assert api.post("/v1/models/m/score", stored["records"], version=version)["scores"] == pytest.approx(scores)
        assert api.post("/v1/models/imported/score", stored["records"])["scores"] == pytest.approx(scores)


def test_its_incidents_join_their_scope_and_take_a_verdict(restored):
    _, api = restored
    listed = eventually(lambda: api.get("/v1/incidents")["incidents"])
    own = api.get("/v1/streams/s/incidents")["incidents"]
    assert sorted(each["id"] for each in own) == sorted(each["id"] for each in listed if each["streams"] == ["s"])
    assert sum(each["alert_count"] for each in own) == len(api.get("/v1/streams/s/alerts")["alerts"])
    (still_open, *_) = api.get("/v1/incidents", state="open", page="true")["incidents"]
    assert api.call("PATCH", f"/v1/incidents/{still_open['id']}", {"verdict": "noise"})["closed_time"]


def test_a_newer_format_is_refused_and_left_alone(restored):
    redis, api = restored
    newer = json.dumps({"format": 99})
    redis.hset("amiss:stream:{newer}:meta", "definition", newer)
    for method in ("GET", "PUT"):
        assert "format 99" in api.refusal(409, method, "/v1/streams/newer", {})
    assert redis.hget("amiss:stream:{newer}:meta", "definition").decode() == newer
