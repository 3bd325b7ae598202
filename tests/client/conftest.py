import asyncio
from contextlib import ExitStack

import httpx
import pytest

from amiss_client import AsyncClient, Client, steps


class Awaited:
    """An `AsyncClient` whose calls are run to their end, so that one test serves both clients."""

    def __init__(self, runner, client):
        self._runner, self._client = runner, client

    def __getattr__(self, name):
        return lambda *arguments, **options: self._runner.run(getattr(self._client, name)(*arguments, **options))


class Network(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """The way to the real service. `fault(request, forward)` may stand in for it, and `requests` lists what set out."""

    def __init__(self):
        self.requests, self.fault, self._real = [], None, httpx.HTTPTransport()

    def _forward(self, request):
        response = self._real.handle_request(request)
        return httpx.Response(response.status_code, headers=response.headers, content=response.read())

    def handle_request(self, request):
        self.requests.append(request)
        return self.fault(request, self._forward) if self.fault else self._forward(request)

    async def handle_async_request(self, request):
        return self.handle_request(request)

    def lose_replies(self, *numbers):
        """These requests from now on, counted from 0, arrive and get no reply."""
        first = len(self.requests)

        def fault(request, forward):
            response = forward(request)
            if len(self.requests) - 1 - first in numbers:
                raise httpx.ReadError("connection reset")
            return response

        self.fault = fault


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(steps, "FIRST_WAIT", 0.002)


@pytest.fixture
def network():
    return Network()


@pytest.fixture(params=["sync", "async"])
def connect(request):
    with ExitStack() as stack:

        def connect(url, **options):
            if request.param == "sync":
                return stack.enter_context(Client(url, **options))
            client = Awaited(stack.enter_context(asyncio.Runner()), AsyncClient(url, **options))
            stack.callback(client.aclose)
            return client

        yield connect


@pytest.fixture
def amiss(connect, service, network):
    return connect(service.url, transport=network)
