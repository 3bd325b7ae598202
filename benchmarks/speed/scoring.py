"""Scoring over HTTP, beside MLServer and FastAPI, both serving scikit-learn."""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import joblib
import numpy as np
import requests
from sklearn.mixture import GaussianMixture

from benchmarks.speed import made, rig
from tests.support.processes import ROOT, Process, clean_environment, free_port

RECORDS, WIDTHS, FORMS = (1, 100, 1000, 100_000), (1, 8, 38), ("rows", "objects", "NDJSON", "CSV")
TRAINING_ROWS = 10_000
MLSERVER = ROOT / ".tools/mlserver/bin/mlserver"


class Case(NamedTuple):
    records: int
    form: str = "rows"
    model: str = "mixture"
    width: int = 8


class Servers(NamedTuple):
    amiss: str
    fastapi: str
    mlserver: str


class Target(NamedTuple):
    url: str
    body: bytes
    headers: dict[str, str]


HEADLINE = [
    Case(1),
    *(Case(1000, form) for form in (*FORMS, "labelled CSV")),
    *(Case(records, model="auto") for records in (1, 1000)),
]


def run(seconds: int, quick: bool) -> None:
    with tempfile.TemporaryDirectory() as folder, rig.amiss() as amiss:
        _train(Path(folder), rig.Caller(amiss.port))
        with _peers(Path(folder)) as peers:
            _headline(Servers(amiss.url, *peers), seconds)
            if not quick:
                _every_case(Servers(amiss.url, *peers))


def _headline(servers: Servers, seconds: int) -> None:
    """The median of five rounds, in each of which the servers take turns."""
    columns = ("Records × 8", "Form", "Model", "Amiss", "Its p99, ms", "FastAPI", "Ratio", "MLServer", "Ratio")
    table = rig.Table("Scoring, in requests a second", *columns)
    for case in HEADLINE:
        targets = _targets(servers, case, made.mixture_rows(case.records, case.width, seed=1))
        loads = [[_load(target, seconds, case.records) for target in targets] for _ in range(5)]
        (ours, p99), *peers = np.median(loads, axis=0).tolist()
        beside = [cell for theirs, _ in peers for cell in (theirs, rig.times(ours / theirs))] + [None, None]
        table.row(case.records, case.form, case.model, ours, p99, *beside[:4])


def _every_case(servers: Servers) -> None:
    title = "Scoring in every form: requests a second, the ratio to the faster peer, and that ratio with `explain`"
    table = rig.Table(title, "Model", "Fields", "Form", *(f"{count:,} record{'s' * (count > 1)}" for count in RECORDS))

    def cell(case: Case) -> str:
        rows = made.mixture_rows(case.records, case.width, seed=1)
        rows[::100, 0] += 50  # One record in a hundred, and always the first, has something to explain.
        amiss, *peers = _targets(servers, case, rows)
        targets = [amiss, amiss._replace(url=f"{amiss.url}?explain=true"), *peers]
        plain, explained, *theirs = (_load(target, 1, case.records).per_second for target in targets)
        return f"{rig.shown(plain)}; {rig.times(plain / max(theirs))}; {rig.times(explained / max(theirs))}"

    for model, width, form in product(("mixture", "gamma"), WIDTHS, FORMS):
        table.row(model, width, form, *(cell(Case(records, form, model, width)) for records in RECORDS))


def _targets(servers: Servers, case: Case, rows: np.ndarray) -> list[Target]:
    """Amiss, then each peer that takes this form."""
    body, media_type = made.body(rows, case.form)
    name, headers = f"{case.model}-{case.width}", {"Content-Type": media_type}
    peer_name = name.replace("gamma", "normal")  # scikit-learn has no gamma; one Gaussian is its cheapest density.
    targets = [
        Target(f"{servers.amiss}/v1/models/{name}/score", body, headers | rig.KEYED),
        Target(f"{servers.fastapi}/{peer_name}/{quote(case.form)}", body, headers),
    ]
    if case.form == "rows":
        inputs = [{"name": "x", "shape": rows.shape, "datatype": "FP64", "data": rows.ravel().tolist()}]
        targets.append(
            Target(f"{servers.mlserver}/v2/models/{peer_name}/infer", rig.as_json({"inputs": inputs}), headers)
        )
    return targets


def _load(target: Target, seconds: int, records: int) -> rig.Load:
    def post() -> None:
        requests.post(target.url, target.body, headers=target.headers).raise_for_status()

    post()
    if records <= 1000:
        return rig.wrk(target.url, [target.body], target.headers, seconds)
    # Too few of these finish in a few seconds for a count to be exact.
    return rig.Load(1 / (taken := rig.seconds_of(post, 3)), 1000 * taken)


def _train(folder: Path, amiss: rig.Caller) -> None:
    for width in WIDTHS:
        rows = made.mixture_rows(TRAINING_ROWS, width)
        for name, options in [("mixture", {"components": made.COMPONENTS}), ("gamma", {"family": "gamma"})]:
            amiss.send("POST", f"/v1/models/{name}-{width}/train", {"records": rows.tolist(), **options})
        _save(folder / f"mixture-{width}", GaussianMixture(made.COMPONENTS, random_state=0).fit(rows))
        _save(folder / f"normal-{width}", GaussianMixture(1).fit(rows))
    rows = made.mixture_rows(TRAINING_ROWS, 8)
    amiss.send("POST", "/v1/models/auto-8/train", rows.tolist())
    candidates = (GaussianMixture(components, random_state=0).fit(rows) for components in (1, 2, 4, 8))
    _save(folder / "auto-8", min(candidates, key=lambda mixture: mixture.bic(rows)))


def _save(folder: Path, mixture: GaussianMixture) -> None:
    folder.mkdir()
    joblib.dump(mixture, folder / "model.joblib")
    settings = {"name": folder.name, "implementation": "densities.Density", "parameters": {"uri": "model.joblib"}}
    (folder / "model-settings.json").write_text(json.dumps(settings))


@contextmanager
def _peers(folder: Path) -> Iterator[tuple[str, str]]:
    ports = {"http_port": free_port(), "grpc_port": free_port(), "metrics_port": free_port()}
    fast = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "gzip_enabled": False, "metrics_endpoint": None}
    (folder / "settings.json").write_text(json.dumps(ports | fast))
    # MLServer's scikit-learn runtime serves `predict` and has no way to ask for `score_samples`.
    (folder / "densities.py").write_text(
        "from mlserver_sklearn import SKLearnModel\n"
        "class Density(SKLearnModel):\n"
        "    async def load(self):\n"
        "        await super().load()\n"
        "        self._model.predict = self._model.score_samples\n"
        "        return True\n"
    )
    fastapi, mlserver = f"http://127.0.0.1:{(port := free_port())}", f"http://127.0.0.1:{ports['http_port']}"
    uvicorn = [sys.executable, "-m", "uvicorn", "benchmarks.speed.fastapi_peer:app", "--port", port, "--no-access-log"]
    servers = [
        (uvicorn, {"PYTHONPATH": ROOT, "MODELS": folder}, f"{fastapi}/docs"),
        ([MLSERVER, "start", folder], {"PYTHONPATH": folder}, f"{mlserver}/v2/models/auto-8/ready"),
    ]
    with ExitStack() as stack:
        for command, variables, ready in servers:
            pinned, environment = [*rig.ON_SERVER_CORE, *command], clean_environment(**variables)
            stack.enter_context(Process(folder, pinned, environment, lambda ready=ready: requests.get(ready).ok))
        yield fastapi, mlserver
