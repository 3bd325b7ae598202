"""The chart renders, a real API server takes its objects, and its containers' commands work together."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from amiss.server.private_redis import find_server
from tests.support.client import Client
from tests.support.kubernetes import api_server, helm
from tests.support.processes import AMISS, ROOT, Process, clean_environment, free_port

CHART = ROOT / "deploy/helm/amiss"
STREAMS = {
    "hosts": {"key_field": "host", "ceiling": 2_000_000, "floor": 1e-7, "annotations": {"runbook_url": "x/{key}"}}
}
EVERYTHING = {
    "streams": STREAMS,
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "env": {"AMISS_MAX_BODY_BYTES": 20_000_000, "AMISS_PUBLIC_URL": "https://amiss.example.org"},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
}
SERVICE_MONITORS = {
    "metadata": {"name": "servicemonitors.monitoring.coreos.com"},
    "spec": {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"plural": "servicemonitors", "kind": "ServiceMonitor"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        ],
    },
}


def with_values(folder, values, *arguments):
    (file := folder / "values.yaml").write_text(yaml.safe_dump(values))
    return helm(folder, *arguments, CHART, "--values", file)


def rendered(folder, values, release="amiss"):
    """By kind and name."""
    ended = with_values(folder, values, "template", release)
    assert not ended.returncode, ended.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(ended.stdout)}


def decoded(secret):
    return {name: base64.b64decode(value).decode() for name, value in secret["data"].items()}


def selected(objects, selector):
    """The workloads whose pods it picks."""
    pods = {name: each["spec"]["template"] for name, each in objects.items() if "template" in each.get("spec", ())}
    return [name for name, pod in pods.items() if selector.items() <= pod["metadata"]["labels"].items()]


def test_it_passes_lint_and_each_selector_picks_only_its_own(tmp_path):
    assert not with_values(tmp_path, EVERYTHING, "lint", "--strict").returncode
    objects = rendered(tmp_path, EVERYTHING)
    specs = {name: each.get("spec") for name, each in objects.items()}
    for selector in (
        specs["Service", "amiss"]["selector"],
        specs["PodDisruptionBudget", "amiss"]["selector"]["matchLabels"],
    ):
        assert selected(objects, selector) == [("Deployment", "amiss")]
    assert selected(objects, specs["Service", "amiss-redis"]["selector"]) == [("StatefulSet", "amiss-redis")]
    monitored = specs["ServiceMonitor", "amiss"]["selector"]["matchLabels"].items()
    services = {name: each["metadata"]["labels"] for (kind, name), each in objects.items() if kind == "Service"}
    assert [name for name, labels in services.items() if monitored <= labels.items()] == ["amiss"]


@pytest.mark.parametrize("example", sorted((ROOT / "deploy/streams").glob("*.yaml")), ids=lambda path: path.stem)
def test_a_streams_file_serves_as_values_and_comes_through_unchanged(tmp_path, example):
    ended = helm(tmp_path, "template", "amiss", CHART, "--values", example, "--show-only", "templates/streams.yaml")
    (config,) = (each for each in yaml.safe_load_all(ended.stdout) if each["kind"] == "ConfigMap")
    assert json.loads(config["data"]["streams.yaml"]) == {"streams": yaml.safe_load(example.read_text())["streams"]}


def test_with_your_own_redis_and_secret_it_makes_neither(tmp_path):
    objects = rendered(tmp_path, {"redis": {"enabled": False}, "existingSecret": "mine"}, "prod")
    assert {kind for kind, _ in objects} == {"Deployment", "Service", "PodDisruptionBudget"}
    (container,) = objects["Deployment", "prod-amiss"]["spec"]["template"]["spec"]["containers"]
    assert {"name": "REDIS_URL", "valueFrom": {"secretKeyRef": {"name": "mine", "key": "REDIS_URL"}}} in container[
        "env"
    ]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"redis": {"enabled": False}}, "secrets.REDIS_URL"),
        ({"secrets": {"REDIS_URL": "redis://mine"}}, "redis.enabled to false"),
        ({"secrets": {"REDIS_PASSWORD": "a/b"}}, "part of a URL"),
        ({"secrets": {"AMISS_API_KEYS": "k"}, "existingSecret": "mine"}, "not both"),
        ({"replicaCount": 3}, "replicaCount"),
    ],
)
def test_values_that_cannot_work_are_refused_with_their_cause(tmp_path, values, cause):
    ended = with_values(tmp_path, values, "template", "amiss")
    assert ended.returncode
    assert cause in ended.stderr


def test_an_api_server_takes_it_under_restricted_pod_security_and_an_upgrade_keeps_the_keys(tmp_path):
    release, namespace = "a-release-with-the-longest-name-that-helm-will-take-x", "/api/v1/namespaces/watch"

    def install(values):
        # With no controller, the Job would never finish.
        ended = with_values(tmp_path, values, "upgrade", "--install", "--no-hooks", "--namespace=watch", release)
        assert not ended.returncode, ended.stderr
        (secret,) = call("GET", f"{namespace}/secrets", labelSelector="app.kubernetes.io/name=amiss").json()["items"]
        return decoded(secret)

    def try_out(path, made):
        reply = call("POST", path, made, dryRun="All", fieldValidation="Strict")
        assert reply.ok, reply.text

    with api_server(tmp_path) as call:
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        assert call("POST", "/api/v1/namespaces", {"metadata": {"name": "watch", "labels": labels}}).ok
        assert call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", SERVICE_MONITORS).ok
        keys = install({})
        assert install(EVERYTHING) == keys
        assert len(set(keys.values())) == 3
        for (kind, name), each in rendered(tmp_path, EVERYTHING, release).items():
            if kind == "Job":
                try_out("/apis/batch/v1/namespaces/watch/jobs", each)
            if pod := each.get("spec", {}).get("template"):
                claims = [claim["metadata"]["name"] for claim in each["spec"].get("volumeClaimTemplates", ())]
                pod["spec"]["volumes"] += [{"name": at, "persistentVolumeClaim": {"claimName": at}} for at in claims]
                try_out(f"{namespace}/pods", pod | {"metadata": pod["metadata"] | {"name": f"{name}-0"}})


def test_its_containers_commands_start_redis_and_amiss_and_apply_the_streams(tmp_path):
    """There is no kubelet and no image, so they run here, with the cluster's addresses changed to loopback."""
    objects = rendered(tmp_path, EVERYTHING | {"secrets": {"AMISS_API_KEYS": "new,old"}, "apply": {"prune": True}})
    secret, redis_port, port = decoded(objects["Secret", "amiss"]), free_port(), free_port()
    here = {
        "amiss-redis:6379": f"127.0.0.1:{redis_port}",
        "amiss:8000": f"127.0.0.1:{port}",
        "/etc/amiss": str(tmp_path),
    }
    for name in ("amiss-redis", "amiss-streams"):
        for file, text in objects["ConfigMap", name]["data"].items():
            (tmp_path / file).write_text(text)
    (tmp_path / "redis-server").symlink_to(find_server())
    path = f"{tmp_path}:{Path(AMISS).parent}:{os.environ['PATH']}"

    def container(kind, name):
        """Its description, its environment and its command."""
        (described,) = objects[kind, name]["spec"]["template"]["spec"]["containers"]
        variables = dict(secret) if "envFrom" in described else {}

        def expanded(text):
            text = re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], text)
            return re.sub("|".join(here), lambda found: here[found[0]], text)

        for each in described["env"]:
            reference = each.get("valueFrom", {}).get("secretKeyRef")
            variables[each["name"]] = secret[reference["key"]] if reference else expanded(each["value"])
        command = [expanded(word) for word in described.get("command", []) + described.get("args", [])]
        return described, clean_environment(PATH=path, **variables), command

    _, environment, command = container("StatefulSet", "amiss-redis")
    redis = Process(
        tmp_path / "redis", [*command, "--bind", "127.0.0.1", "--port", redis_port], environment, lambda: True
    )
    server, environment, _ = container("Deployment", "amiss")
    amiss = Process(tmp_path / "amiss", [AMISS, "serve", "--bind", here["amiss:8000"]], environment, lambda: True)
    _, environment, command = container("Job", "amiss-apply")
    with redis, amiss:
        job = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=200)
        assert not job.returncode, job.stdout + job.stderr
        anyone = Client(f"http://127.0.0.1:{port}")
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert anyone.get(server[probe]["httpGet"]["path"])["status"] == "ok"
        assert anyone.get("/health")["redis"]["warnings"] == []
        (endpoint,) = objects["ServiceMonitor", "amiss"]["spec"]["endpoints"]
        key = secret[endpoint["authorization"]["credentials"]["key"]]
        scraper = Client(anyone.url, headers={"Authorization": f"Bearer {key}"})
        assert scraper.send("GET", endpoint["path"]).ok
        assert not anyone.send("GET", endpoint["path"]).ok
        assert scraper.get("/v1/streams/hosts").items() >= STREAMS["hosts"].items()
