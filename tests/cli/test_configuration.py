"""`amiss apply`, `export` and `schema`, and the file that they share."""

import io
import json
import re

import jsonschema_rs
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from amiss.cli.configuration import applying
from amiss.cli.configuration.files import as_yaml, read_streams
from amiss.errors import Refusal
from tests.support.client import Client
from tests.support.processes import ROOT, Amiss
from tests.support.streams import telemetry

EXAMPLES = sorted((ROOT / "deploy/streams").glob("*.yaml"))
FILE = """\
streams:
  db: {}
  web:
    key_field: host
    time_field: time
    adapt_after: 7200
    labels:
      team: 'no'
    rules:
      - match: '*-1'
        ceiling: 0.5
"""


def read(text):
    file = io.BytesIO(text if isinstance(text, bytes) else text.encode())
    file.name = "s.yaml"
    return read_streams([file])


@pytest.fixture(scope="module")
def own_service(tmp_path_factory):
    """`--prune` would delete other tests' streams."""
    with Amiss(tmp_path_factory.mktemp("applied"), 1, AMISS_API_KEYS="secret", AMISS_SCORING_KEYS="reader") as amiss:
        yield Client(amiss.url, headers={"Authorization": "Bearer secret"})


@pytest.fixture
def api(own_service):
    yield own_service
    for stream in own_service.all_pages("/v1/streams", "streams"):
        own_service.delete(f"/v1/streams/{stream['name']}")


@pytest.fixture
def apply(amiss, api, tmp_path, monkeypatch):
    def run(text, *flags, key="secret"):
        monkeypatch.setenv("AMISS_API_KEY", key)
        (tmp_path / "s.yaml").write_text(text)
        return amiss("apply", tmp_path / "s.yaml", "--url", api.url, *flags)

    return run


def test_a_file_is_applied_once_and_exported_as_it_was(amiss, api, apply):
    status, planned, _ = apply(FILE, "--dry-run", key="reader")
    assert (status, api.get("/v1/streams")["streams"]) == (0, [])
    assert "web: create\n  + key_field: host\n" in planned
    assert apply(FILE)[1].endswith("Streams: 2 created.\n")
    api.post("/v1/streams/web/records", telemetry(5))
    assert apply(FILE) == (0, "Streams: 2 unchanged.\n", "")
    assert amiss("export", "--url", api.url) == (0, FILE, "")


def test_what_is_left_out_goes_back_to_its_default_and_nothing_is_lost(api, apply):
    apply(FILE)
    api.post("/v1/streams/web/records", telemetry(5))
    api.put("/v1/streams/web", {"sensitivity": "low"})
    api.put("/v1/streams/other", {})
    assert apply(FILE.replace("0.5", "0.75"))[1].splitlines() == [
        "web: change",
        "  - sensitivity: low",
        "  + sensitivity: medium",
        "    rules:",
        "      - match: '*-1'",
        "  -     ceiling: 0.5",
        "  +     ceiling: 0.75",
        "Streams: 1 changed, 1 unchanged, 1 not in the file and left alone.",
    ]
    assert api.get("/v1/streams/web").items() >= {"sensitivity": "medium", "keys": 1, "fields": ["cpu", "ms"]}.items()
    assert apply(FILE, "--prune")[0] == 0
    api.refusal(404, "GET", "/v1/streams/other")


@pytest.mark.parametrize(
    ("text", "told", "after"),
    [
        (FILE + "    fields: [cpu, sm]\n", "This forgets all that was learned of 'ms'", {"fields": ["cpu", "sm"]}),
        (FILE.replace("host", "pod"), "web: replace", {"key_field": "pod", "records": 0}),
        ("streams:\n  db: {}\n", "web: delete", {"status": 404}),
    ],
)
def test_forgetting_needs_force_and_without_it_no_stream_changes(api, apply, text, told, after):
    apply(FILE)
    api.post("/v1/streams/web/records", telemetry(5))
    before, text = api.get("/v1/streams"), text.replace("db: {}", "db: {warm_up: 5}")
    status, output, errors = apply(text, "--prune")
    assert (status, told in output, "--force" in errors) == (1, True, True)
    assert apply(text, "--prune", "--force", "--dry-run")[0] == 0
    assert api.get("/v1/streams") == before
    assert apply(text, "--prune", "--force")[0] == 0
    assert api.send("GET", "/v1/streams/web").json().items() >= after.items()


def test_a_refusal_by_the_service_changes_nothing(api, apply):
    assert "stream last: model: " in apply(FILE + "  last: {model: absent}\n")[2]
    assert "AMISS_API_KEY " in apply(FILE, key="wrong")[2]
    assert "scoring key" in apply(FILE, key="reader")[2]
    assert api.get("/v1/streams")["streams"] == []


def test_an_edit_made_after_the_comparison_is_not_overwritten(api, apply, monkeypatch):
    apply(FILE)
    monkeypatch.setattr(applying, "_show", lambda step: api.put("/v1/streams/web", {"warm_up": 7}))
    status, _, errors = apply(FILE.replace("7200", "60"))
    assert (status, "someone else" in errors, api.get("/v1/streams/web")["warm_up"]) == (1, True, 7)


def test_values_mean_what_their_setting_says_and_not_what_yaml_guesses():
    text = """
x-shared: &shared {warm_up: 010, step: 5m, learn: no}
streams:
  404:
    <<: *shared
    step: 1h30m
    false_alarm_rate: 1e-4
    season: none
    labels: {country: NO, version: 1.10, on: 12:30}
    quiet: [{start: 2027-01-31 22:00:00, end: 2027-02-01}]
---
"""
    wanted = {"warm_up": 10, "step": 5400, "learn": False, "false_alarm_rate": 0.0001, "season": "none"}
    wanted["labels"] = {"country": "NO", "version": "1.10", "on": "12:30"}
    wanted["quiet"] = [{"start": "2027-01-31 22:00:00", "end": "2027-02-01"}]
    for saved in (text, text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16")):
        assert read(saved) == {"404": wanted}


ALIASES = "x-0: &a0 {a: b}\n" + "".join(f"x-{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "must begin with `streams:`"),
        ("streams:\n", "write `streams: {}`"),
        ("streams:\nweb: {}", "line 2: 'web' is out of place"),
        ("streams:\n  web:\n  fields:\n", "line 3: stream 'fields': this is the name of a setting"),
        ("streams:\n  a: {}\n  a: {}", "line 3: 'a' is given twice"),
        ("streams: {a: }\n---\nstreams: {a: }", "line 3: the stream a is given twice"),
        ("streams:\n  a/b: {}", "name must match"),
        ("streams:\n  a:\n    cieling: 1", "line 3: stream 'a': there is no setting 'cieling'; did you mean ceiling?"),
        ("streams:\n  a:\n    step: 1\n    ceiling: 0,9", "line 4: stream 'a': ceiling must be a number"),
        ("streams:\n  a: {floor: 2, ceiling: 1}", "line 2: stream 'a': floor must not be above"),
        ("streams:\n  a:\n    step: 1\n    timezone: Mars", "line 4: stream 'a': timezone must"),
        ("streams:\n\xa0 a: {}", "line 2: there is a no-break space"),
        ("streams:\n\ta: {}", "not tabs"),
        ("streams:\n  a:\n    rules:\n      - match: *-1", "single quotes"),
        ("streams:\n  a: !!python/object/apply:os.getcwd []", "line 2"),
        ("streams: &a {a: *a}", "holds itself"),
        ('streams: {a: {query: "\\ud83d"}}', "not YAML"),
        ("[" * 2000, "nested too deeply"),
        (ALIASES, "aliases written out"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_file_is_refused_with_its_cause(text, told):
    with pytest.raises(Refusal, match=f"^s.yaml: .*{re.escape(told)}"):
        read(text)


@settings(max_examples=150)
@given(st.dictionaries(st.text(min_size=1), st.text() | st.sampled_from(["~", "null", "<<", "=", " a\n"]), max_size=3))
def test_any_text_survives_an_export_and_json(labels):
    streams = {"a": {"labels": labels}}
    assert read(as_yaml({"streams": streams})) == streams
    assert read(json.dumps({"streams": streams})) == streams


def test_the_published_schema_is_current_and_tells_good_files_from_bad(amiss):
    published = (ROOT / "deploy/streams/schema.json").read_text()
    assert published == amiss("schema")[1], "run make openapi"
    validator = jsonschema_rs.validator_for(json.loads(published))
    for text in (FILE, *(path.read_text() for path in EXAMPLES)):
        validator.validate(yaml.safe_load(text))
    for bad in ({"cieling": 1}, {"page": "often"}, {"step": "soon"}, {"rules": [{"ceiling": 1}]}):
        assert not validator.is_valid({"streams": {"a": bad}})
