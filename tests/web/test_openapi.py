"""The specification is current, true, and enough to build a client from."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.client import Client
from tests.support.processes import AMISS, ROOT, Amiss

PUBLISHED = ROOT / "openapi.yaml"
TOOLS = Path(sys.executable).parent


def run(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stdout[-6000:] + ended.stderr[-2000:]
    return ended.stdout


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    with Amiss(tmp_path_factory.mktemp("openapi"), 1, AMISS_MAX_FIT_SECONDS=5) as amiss:
        yield Client(amiss.url)


def test_the_published_file_is_current(fresh):
    assert PUBLISHED.read_text() == run(AMISS, "openapi") == fresh.send("GET", "/openapi.yaml").text, "run make openapi"


def test_every_example_runs(fresh):
    ran = 0
    for path, operations in yaml.safe_load(PUBLISHED.read_text())["paths"].items():
        for method, operation in operations.items():
            for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
                if "example" in content:
                    body = {"json" if media_type == "application/json" else "data": content["example"]}
                    if sought := re.search(r"{(\w+)_id}", path):  # No example can know an id, so it must be sought.
                        unknown = path.replace(sought[0], "0" * 31).format(name="example")
                        assert sought[1] in fresh.refusal(404, method, unknown, type=media_type, **body)
                    else:
                        fresh.call(method, path.format(name="example"), type=media_type, **body)
                    ran += 1
    assert ran >= 13


def test_schemathesis_finds_no_500_and_no_reply_outside_the_specification(fresh, tmp_path):
    """For a longer run, set AMISS_FUZZ_EXAMPLES."""
    checks = [
        "not_a_server_error",
        *(f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")),
    ]
    examples = os.environ.get("AMISS_FUZZ_EXAMPLES", "12")
    # Made-up names would get only 404s, so it is held to a model and a stream that exist, and may not delete them.
    fresh.post("/v1/models/fuzzed/train", list(range(50)))
    fresh.put("/v1/streams/fuzzed", {})
    (tmp_path / "schemathesis.toml").write_text(
        f'hooks = "{ROOT}/tests/support/fuzzing_hooks.py"\n[parameters]\n"path.name" = "fuzzed"\n'
    )
    flags = {
        # It cannot write protobuf; tests/records/test_remote_write.py fuzzes that reader.
        "exclude-operation-id-regex": "^(remote_write|delete_stream|delete_model)$",
        "url": fresh.url,
        "checks": ",".join(checks),
        "seed": "1",
        "max-examples": examples,
        "phases": "examples,fuzzing",
    }
    run(TOOLS / "schemathesis", "run", PUBLISHED, *(f"--{name}={value}" for name, value in flags.items()), cwd=tmp_path)
    reached = re.findall(r'amiss_requests_total{operation="(\w+)",status="200"}', fresh.send("GET", "/metrics").text)
    assert {"get_model", "get_stream", "list_alerts", "list_keys"} <= set(reached)


def test_a_generated_client_trains_and_scores(fresh, tmp_path):
    generate = ["generate", "--path", PUBLISHED, "--meta", "none", "--output-path", tmp_path / "generated"]
    run(TOOLS / "openapi-python-client", *generate, env=os.environ | {"PATH": f"{TOOLS}:{os.environ['PATH']}"})
    program = f"""
from generated import Client
from generated.api.models import score_records, train_model
from generated.models import ScoreRecordsRequest, TrainModelRequest

client = Client({fresh.url!r}, raise_on_unexpected_status=True)
model = train_model.sync("generated", client=client, body=TrainModelRequest(records=[4, 5, 6, 5, 7, 3, 5, 6] * 9))
scored = score_records.sync("generated", client=client, body=ScoreRecordsRequest(records=[5, 500], explain=True))
print(model.version, scored.flags, scored.explanations[0].index)
"""
    assert run(sys.executable, "-c", program, cwd=tmp_path) == "1 [False, True] 1\n"
