"""What a release stored or exported opens whole. The fixtures are that release's own bytes: never regenerate one."""

import json
from base64 import b64decode

import pytest

from tests.support.client import Client
from tests.support.processes import ROOT, Amiss, Redis

STORED = json.loads((ROOT / "tests/data/format-1.json").read_text())


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with Redis(folder / "redis") as redis, Amiss(folder, 1, REDIS_URL=redis.url) as amiss:
        for key, fields in STORED["hashes"].items():
            redis.client.hset(key, mapping={field: b64decode(value) for field, value in fields.items()})
        for key, members in STORED["sorted sets"].items():
            redis.client.zadd(key, members)
        yield redis.client, Client(amiss.url)


@pytest.mark.parametrize("path", STORED["replies"])
def test_everything_reads_as_it_did(restored, path):
    assert restored[1].get(path).items() >= STORED["replies"][path].items()


def test_each_family_scores_as_it_did_stored_or_imported(restored):
    _, api = restored
    for version, scores in STORED["scores"].items():
        api.put("/v1/models/imported", STORED["replies"][f"/v1/models/m?version={version}"])
        assert api.post("/v1/models/m/score", STORED["records"], version=version)["scores"] == pytest.approx(scores)
        assert api.post("/v1/models/imported/score", STORED["records"])["scores"] == pytest.approx(scores)


def test_a_stream_goes_on_from_what_it_had_learned(restored):
    redis, api = restored
    assert api.post("/v1/streams/s/records", STORED["next records"])["flags"] == [False, True]
    assert json.loads(redis.hget("amiss:stream:{s}:meta", "definition"))["state_format"] == 2


def test_a_newer_format_is_refused_and_left_alone(restored):
    redis, api = restored
    newer = json.dumps({"format": 2})
    redis.hset("amiss:stream:{newer}:meta", "definition", newer)
    for method in ("GET", "PUT"):
        assert "format 2" in api.refusal(409, method, "/v1/streams/newer", {})
    assert redis.hget("amiss:stream:{newer}:meta", "definition").decode() == newer
