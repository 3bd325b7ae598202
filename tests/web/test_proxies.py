"""Behind a real nginx, and under probes."""

from urllib.parse import urljoin

import pytest
import requests
import yaml

from tests.support.client import Client
from tests.support.nginx import nginx
from tests.support.processes import Amiss

VALUES = list(range(20, 40)) * 2


@pytest.fixture(scope="module")
def in_a_pod(tmp_path_factory):
    with Amiss(tmp_path_factory.mktemp("pod"), 1, AMISS_AUTH="local") as amiss:
        yield amiss


def status_of(amiss):
    """The shared service is degraded once another test has left a blind stream in it."""
    return Client(amiss.url).get("/health")["status"]


@pytest.mark.parametrize(
    "directives",
    [
        "proxy_http_version 1.0; proxy_set_header Connection close;",  # As a bare proxy_pass of 1.22 does.
        "proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;",
    ],
)
def test_with_no_keys_a_proxy_is_refused_except_for_health(service, in_a_pod, tmp_path, model, directives):
    for amiss in (service, in_a_pod):
        with nginx(tmp_path, f"location / {{ proxy_pass {amiss.url}; {directives} }}") as url:
            assert "AMISS_API_KEYS" in Client(url).refusal(403, "POST", f"{model}/train", VALUES)
            assert Client(url).get("/health")["status"] == status_of(amiss)
        Client(amiss.url).refusal(404, "GET", model)


@pytest.mark.parametrize("header", ["Forwarded", "Via", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP"])
def test_each_usual_mark_of_a_proxy_is_seen(api, header):
    assert "proxy" in api.refusal(403, "GET", "/v1/models", headers={header: "localhost"})


def test_health_answers_a_probe_by_the_address_of_its_pod(service, in_a_pod):
    for amiss in (service, in_a_pod):
        probe = Client(amiss.url, headers={"Host": "10.1.2.3:8000"})
        assert (probe.get("/health/live")["status"], probe.get("/health")["status"]) == ("ok", status_of(amiss))
        probe.refusal(403, "GET", "/v1/models")


def follows_a_job_and_the_specification(base):
    started = requests.post(f"{base}/v1/models/m/train", json=VALUES, headers={"Prefer": "respond-async"})
    job = urljoin(started.url, started.headers["Location"])
    assert requests.get(job).json()["id"] == started.json()["id"]
    served = requests.get(f"{base}/openapi.yaml")
    (server,) = yaml.load(served.text, yaml.CSafeLoader)["servers"]
    assert urljoin(served.url, server["url"]) == base


def test_a_prefix_that_the_proxy_names(tmp_path):
    with Amiss(tmp_path, 1, AMISS_AUTH="off") as amiss:
        told = f"location /a/b/ {{ proxy_pass {amiss.url}/; proxy_set_header X-Forwarded-Prefix /a/b; }}"
        with nginx(tmp_path, told) as url:
            follows_a_job_and_the_specification(f"{url}/a/b")
        elsewhere = {"Prefer": "respond-async", "X-Forwarded-Prefix": "//elsewhere.example"}
        reply = Client(amiss.url).send("POST", "/v1/models/m/train", VALUES, headers=elsewhere)
        assert reply.headers["Location"].startswith("/v1/jobs/")


def test_the_prefix_of_the_public_url_holds_whether_or_not_the_proxy_strips_it(tmp_path):
    with Amiss(tmp_path, 1, AMISS_AUTH="off", AMISS_PUBLIC_URL="https://example.org/amiss/") as amiss:
        for target in (f"{amiss.url}/", amiss.url):
            with nginx(tmp_path, f"location /amiss/ {{ proxy_pass {target}; }}") as url:
                follows_a_job_and_the_specification(f"{url}/amiss")
                assert requests.get(f"{url}/amiss/").text == requests.get(amiss.url).text
                assert requests.get(f"{url}/amiss/console/main.js").ok
        started = requests.post(f"{amiss.url}/v1/models/m/train", json=VALUES, headers={"Prefer": "respond-async"})
        assert requests.get(amiss.url + started.headers["Location"]).json()["id"] == started.json()["id"]
