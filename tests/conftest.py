import os

# As in the service. Two test processes with a thread a core each would only slow each other down.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import secrets
from contextlib import ExitStack

import pytest
from hypothesis import settings

from tests.support.client import Client
from tests.support.needs import needed
from tests.support.processes import ROOT, Amiss, Redis, find_valkey, start_cluster

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The files that take longest start first, so that no process is left to finish one alone."""
    items.sort(key=lambda item: item.path.parent.name not in ("server", "integrations", "console"))


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """`amiss serve` as a newcomer runs it: two workers and a private Redis."""
    with Amiss(tmp_path_factory.mktemp("amiss")) as amiss:
        yield amiss


@pytest.fixture(scope="session")
def api(service):
    return Client(service.url)


@pytest.fixture(scope="session")
def two_replicas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicas")
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(folder / "redis"))
        yield Client(*(stack.enter_context(Amiss(folder / name, 1, REDIS_URL=redis.url)).url for name in "ab"))


@pytest.fixture(scope="session")
def on_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        yield Client(stack.enter_context(Amiss(folder, REDIS_URL=start_cluster(folder, stack)[0].url)).url)


@pytest.fixture(scope="session")
def on_valkey(tmp_path_factory):
    folder, server = tmp_path_factory.mktemp("valkey"), needed(find_valkey(), "Valkey (make valkey)")
    with Redis(folder / "valkey", server=server) as valkey, Amiss(folder, REDIS_URL=valkey.url) as amiss:
        yield Client(amiss.url)


@pytest.fixture(params=["api", "two_replicas", "on_cluster", "on_valkey"])
def anywhere(request):
    """Each deployment in turn: whatever touches Redis must behave the same on all of them."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def name():
    return "n" + secrets.token_hex(6)


@pytest.fixture
def model(name):
    return f"/v1/models/{name}"


@pytest.fixture
def stream(name):
    return f"/v1/streams/{name}"


@pytest.fixture(scope="session")
def davis_csv():
    return (ROOT / "tests/data/davis.csv").read_bytes()
