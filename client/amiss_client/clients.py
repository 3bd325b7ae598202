"""The two ways to carry out a call's steps."""

import asyncio
import time
from typing import Any, Self

import httpx

from amiss_client.calls import Calls
from amiss_client.steps import Steps, T


class Client(Calls):
    """Calls Amiss at `url`. It keeps its connections open, so make one and share it between threads."""

    _http: httpx.Client
    _http_class = httpx.Client

    def _run(self, steps: Steps[T]) -> T:
        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return end.value
            if not isinstance(step, httpx.Request):
                time.sleep(step)
                continue
            try:
                outcome = self._http.send(step)
            except httpx.RequestError as error:
                outcome = error

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(Calls):
    """The methods of `Client`, to be awaited under asyncio."""

    _http: httpx.AsyncClient
    _http_class = httpx.AsyncClient

    async def _run(self, steps: Steps[T]) -> T:
        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return end.value
            if not isinstance(step, httpx.Request):
                await asyncio.sleep(step)
                continue
            try:
                outcome = await self._http.send(step)
            except httpx.RequestError as error:
                outcome = error

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
