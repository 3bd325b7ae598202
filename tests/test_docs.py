"""The manual's examples run, print what it shows, and its links lead somewhere.

Each `sh` block is an example, unless it starts or needs another server, or follows `<!-- not run: WHY -->`. The
block after it is its output, and with none it must print nothing. In `text`, `…` stands for anything. In `json`, fields
may be left out and numbers rounded, and "…" stands for any value or, at the end of a list, for the rest.
"""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import fields
from decimal import Decimal
from pathlib import Path

import pytest

from amiss import settings
from tests.support.needs import needed
from tests.support.processes import AMISS, ROOT, Amiss, clean_environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]+\n+)?```sh\n(.*?)```\n(?:\n```(text|json)\n(.*?)```)?", re.DOTALL)
SERVES = re.compile(r"^(make|docker|vmagent) |amiss (serve|demo)|--prometheus", re.MULTILINE)
# No other program is on an example's PATH, so none can start a server.
TOOLS = ("cat", "curl", "grep", "gzip", "head", "jq", "sed", "tail")
# Any refusal fails the example, even in the middle of a pipe. Whatever URL curl is given, it calls the test's service.
PRELUDE = """set -eo pipefail
curl() {{ command curl -q -sS --fail-with-body --noproxy '*' --connect-to ::127.0.0.1:{port} "$@"; }}
amiss() {{ [[ $1 == backtest || $1 == apply ]] && "{amiss}" "$@"; }}
python3() {{ "{python}" "$@"; }}
"""
CAPTURED = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}


def examples(page):
    blocks = BLOCK.findall(page.read_text())
    return [example for excuse, *example in blocks if not (excuse or SERVES.search(example[0]))]


def documents(text):
    if not (text := text.strip()):
        return []
    document, end = json.JSONDecoder(parse_float=Decimal).raw_decode(text)
    return [document, *documents(text[end:])]


def shows(shown, printed):
    """
    >>> printed = documents('{"a": [1.26, 2, 3], "b": true}')
    >>> [shows(documents(each), printed) for each in ('{"a": [1.3, "…"]}', '{"a": [1.2, "…"]}', '{"a": [1.3]}')]
    [True, False, False]
    >>> [shows(documents(each), printed) for each in ('{"b": "…"}', '{"c": "…"}', '{"b": 1}', '{} {}')]
    [True, False, False, False]
    """
    if isinstance(shown, dict) and isinstance(printed, dict):
        return all(name in printed and shows(shown[name], printed[name]) for name in shown)
    if isinstance(shown, list) and isinstance(printed, list):
        printed = printed[: len(shown)] if shown[-1:] == ["…"] else printed
        return len(shown) == len(printed) and all(map(shows, shown, printed))
    if {type(shown), type(printed)} <= {int, Decimal}:
        return abs(shown - printed) <= Decimal(10) ** Decimal(shown).as_tuple().exponent / 2
    if isinstance(shown, str) and isinstance(printed, str):
        return bool(re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed, re.DOTALL))
    return shown == "…" or shown is printed


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_in_order_and_print_what_is_shown(tmp_path, page):
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    (tools := tmp_path / "bin").mkdir()
    for tool in TOOLS:
        (tools / tool).symlink_to(needed(shutil.which(tool), tool))
    shell = {"executable": shutil.which("bash"), "shell": True, "cwd": tmp_path, "env": clean_environment(PATH=tools)}
    wrong = []
    with Amiss(tmp_path / "service", 1) as service:
        prelude = PRELUDE.format(port=service.port, amiss=AMISS, python=sys.executable)
        for script, form, shown in examples(page):
            ours = re.sub(r"(localhost|127\.0\.0\.1):8000", f"127.0.0.1:{service.port}", script)
            addresses = re.findall(r"(?:https?://|(?=localhost|127\.0\.0\.1))([^/\s'\"]+)", ours)
            assert set(addresses) <= {f"127.0.0.1:{service.port}"}, f"{script}calls another address than Amiss's"
            ended = subprocess.run(prelude + ours, timeout=120, **shell, **CAPTURED)
            read = documents if form == "json" else str.strip
            if ended.returncode or not shows(read(shown), read(ended.stdout)):
                wrong.append(f"{script}printed:\n{ended.stdout[:3000]}\n{ended.stderr}")
    assert not wrong, "\n".join(wrong)


def test_each_variable_has_one_row_in_the_manual():
    read = set(re.findall(r"AMISS_[A-Z_]*[A-Z]\b", Path(settings.__file__).read_text()))
    limits = {limit.name.upper() for limit in fields(settings.Limits)}
    first_cells = re.findall(r"^\| ([^|]*)\|.*\n(?!\|-)", "".join(map(Path.read_text, PAGES)), re.MULTILINE)
    rows = Counter(re.findall(r"`([A-Z_]{4,})`", " ".join(first_cells)))
    assert rows == dict.fromkeys(read - {"AMISS_MAX_RECORDS"} | limits | {"REDIS_URL"}, 1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.is_file(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
