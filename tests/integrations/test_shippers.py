"""Bodies in the shapes that log shippers send, into streams set up as deploy/shippers/ says."""

import gzip
import json

import pytest

START = 1_700_000_000


def as_array(records):
    return json.dumps(records).encode()


def as_lines(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def as_metrics(records):
    return json.dumps({"metrics": records}, separators=(",", ":")).encode()


def telegraf(host, step, name="cpu", **fields):
    return {
        "fields": fields or {"usage_user": step % 7},
        "name": name,
        "tags": {"host": host},
        "timestamp": START + step,
    }


def vector(host, step):
    when = f"2023-11-14T22:13:{20 + step}.000000001Z"
    return {"name": "load1", "tags": {"host": host}, "timestamp": when, "kind": "absolute", "gauge": {"value": step}}


def fluent_bit(host, step):
    return {"date": START + step + 0.000123, "cpu_p": step / 4, "host": host}


TELEGRAF = {"key_field": "tags.host", "time_field": "timestamp"}
VECTOR = {"key_field": ["name", "tags.host"], "time_field": "timestamp"}
FLUENT_BIT = {"key_field": "host", "time_field": "date"}
SHAPES = [
    (telegraf, TELEGRAF, as_metrics, "application/json", "fields.usage_user", "a"),
    (telegraf, TELEGRAF, as_metrics, "text/plain; charset=utf-8", "fields.usage_user", "a"),
    (vector, VECTOR, as_array, "application/json", "gauge.value", "load1,a"),
    (vector, VECTOR, as_lines, "application/x-ndjson", "gauge.value", "load1,a"),
    (fluent_bit, FLUENT_BIT, as_array, "application/json", "cpu_p", "a"),
    (fluent_bit, FLUENT_BIT, as_lines, "application/x-ndjson", "cpu_p", "a"),
]


@pytest.mark.parametrize(("record", "settings", "encode", "media_type", "field", "key"), SHAPES)
def test_a_shipper_feeds_the_right_fields_and_keys(api, stream, record, settings, encode, media_type, field, key):
    api.put(stream, settings)
    first, second = (encode([record(host, step) for step in steps for host in "ab"]) for steps in ([0, 1], [2, 3]))
    api.post(f"{stream}/records", data=first, type=media_type)
    chunks = iter([(packed := gzip.compress(second))[:20], packed[20:]])
    api.post(f"{stream}/records", data=chunks, type=media_type, headers={"Content-Encoding": "gzip"})
    described = api.get(stream)
    assert [described[part] for part in ("fields", "keys", "records", "warnings")] == [[field], 2, 8, []]
    assert api.get(f"{stream}/key", key=key)["last_time"] == "2023-11-14T22:13:23Z"


def test_a_measurement_that_the_first_batch_lacked_is_not_lost_in_silence(api, stream):
    api.put(stream, TELEGRAF)
    api.post(f"{stream}/records", {"metrics": [telegraf("a", 0)]})
    mixed = {"metrics": [telegraf("a", 1), telegraf("a", 1, "mem", used=5, note="text")]}
    (ignored,) = api.post(f"{stream}/records", mixed)["warnings"]
    assert "fields 'fields.used' are ignored" in ignored
    _, skipped = api.post(f"{stream}/records", mixed)["warnings"]
    assert "keep being skipped: 1 of 2" in skipped
    assert api.post(f"{stream}/records", {"metrics": [telegraf("a", 2)]})["warnings"] == []
    assert api.get(stream)["warnings"] == [ignored, skipped]


@pytest.mark.parametrize(
    ("settings", "first_options"), [({"fields": ["v"]}, {}), ({"exclude": ["id"]}, {}), ({}, {"fields": "v"})]
)
def test_fields_that_are_left_out_on_purpose_draw_no_warning(api, stream, settings, first_options):
    api.put(stream, settings)
    record = {"date": START, "id": 7, "v": 1, "path": "/"}
    assert api.post(f"{stream}/records", [record], **first_options)["warnings"] == []
    assert api.post(f"{stream}/records", [record])["warnings"] == api.get(stream)["warnings"] == []
