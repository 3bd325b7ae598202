"""A Redis server or Cluster, with its failures put into words."""

import hashlib
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import gevent
from redis import ConnectionPool, Redis, RedisCluster, exceptions
from redis.backoff import NoBackoff
from redis.client import PubSub
from redis.retry import Retry

from amiss.errors import Unavailable, Unusable
from amiss.settings import MIB, OLDEST_REDIS, split_redis_url
from amiss.store.servers import Server, describe

# Short enough that a caller hears of a silent server within two seconds.
TIMEOUT_SECONDS = 1.5
_PATIENT_SECONDS = 60
_REROUTING_SECONDS = 0.25
# Requests that queued behind one that timed out fail at once, and do not each wait in turn.
_SILENCE_REMEMBERED_SECONDS = 0.2
_JUST_USED_SECONDS = 0.02
_MOST_CONNECTIONS = 2000
_LITTLE_DISK_BYTES = 64 * MIB

_SILENT = "Redis is not answering; check that it runs and is not stalled"
_DISK_FULL = (
    "the disk that holds AMISS_DATA_DIR is full ({free:.1f} MB free); "
    "free some space, or delete streams or models, and Amiss goes on by itself"
)
_CAUSES: list[tuple[type[Exception], str]] = [
    (exceptions.BusyLoadingError, "Redis is loading its data; try again shortly"),
    (exceptions.OutOfMemoryError, "Redis is full (out of memory); raise its maxmemory, or delete streams or models"),
    (exceptions.ReadOnlyError, "Redis is read-only; point REDIS_URL at the primary"),
    (exceptions.AuthenticationError, "Redis refused the user name or password; check REDIS_URL"),
    (exceptions.TimeoutError, _SILENT),
    (exceptions.ConnectionError, "Redis cannot be reached ({error}); check that it runs, and REDIS_URL"),
    (Exception, "Redis cannot serve the request ({error})"),
]
_FAULTS = (exceptions.RedisError, exceptions.RedisClusterException, OSError)
_LOST = (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ClusterError, exceptions.RedisClusterException)


class _TooOld(exceptions.RedisError):
    pass


class _Pool(ConnectionPool):
    """Trusts a connection that has just answered. Under gevent, checking one takes a turn of the event loop."""

    def ensure_connection(self, connection: Any) -> None:
        if not connection.is_connected or time.monotonic() > getattr(connection, "trusted_until", 0):
            super().ensure_connection(connection)

    def release(self, connection: Any) -> None:
        connection.trusted_until = time.monotonic() + _JUST_USED_SECONDS
        super().release(connection)


class Connection:
    def __init__(self, url: str, data_dir: Path | None = None) -> None:
        """`data_dir` is the private Redis's."""
        self._urls, self._data_dir = split_redis_url(url), data_dir
        self._clients: dict[bool, Redis | RedisCluster] = {}
        self._search: gevent.Greenlet | None = None
        self._silent_until = 0.0

    def call(self, *command: Any) -> Any:
        return self._guarded(lambda client: client.execute_command(*command))

    def calls(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        """In one round trip to each server, and not atomically."""

        def run(client: Any) -> list[Any]:
            pipeline = client.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            return pipeline.execute()

        return self._guarded(run)

    def script(self, name: str, keys: Sequence[str], args: Sequence[Any] = (), *, patient: bool = False) -> Any:
        """Run `lua/NAME.lua`. `patient` is for a write so large that a healthy server needs a while."""
        source, digest = _script(name)

        def run(client: Any) -> Any:
            try:
                return client.evalsha(digest, len(keys), *keys, *args)
            except exceptions.NoScriptError:
                return client.eval(source, len(keys), *keys, *args)

        return self._guarded(run, patient)

    def subscribe(self, channel: str) -> PubSub:
        """To a sharded channel. It returns once the server has said yes."""

        def run(client: Any) -> PubSub:
            if isinstance(client, RedisCluster):
                client = client.get_redis_connection(client.get_node_from_key(channel))
            subscription = client.pubsub()
            try:
                subscription.ssubscribe(channel)
                if not subscription.get_message(timeout=TIMEOUT_SECONDS):
                    raise exceptions.TimeoutError
            except BaseException:
                subscription.close()
                raise
            return subscription

        return self._guarded(run)

    def health(self) -> dict[str, Any]:
        """What the servers say of themselves. Raises `Unavailable` unless they would take a write."""
        servers = self._guarded(_writable_primaries)
        return {
            "version": servers[0].version,
            "mode": "cluster" if servers[0].in_cluster else "single",
            "used_memory": _total([server.used_memory for server in servers]),
            "max_memory": _total([server.max_memory for server in servers]),
            "warnings": sorted({warning for server in servers for warning in server.warnings()}),
        }

    def refuse_if_too_old(self) -> None:
        """For the start. A server that is away is checked when it is first reached."""
        try:
            self._guarded(lambda client: None)
        except Unavailable as error:
            if isinstance(error.__cause__, _TooOld):
                raise Unusable(str(error.__cause__)) from None

    def _guarded(self, use: Callable[[Any], Any], patient: bool = False) -> Any:
        if time.monotonic() < self._silent_until:
            raise Unavailable(_SILENT)
        client = self._clients.get(patient)
        try:
            if isinstance(client, Redis):
                return use(client)
            # After a timeout a Cluster's client asks each node in turn for the slots, waiting as long again for each.
            with gevent.Timeout((_PATIENT_SECONDS if patient else TIMEOUT_SECONDS) + _REROUTING_SECONDS, False):
                return use(client or self._connect(patient))
            raise exceptions.TimeoutError
        except _FAULTS as error:
            if isinstance(error, exceptions.TimeoutError):
                self._silent_until = time.monotonic() + _SILENCE_REMEMBERED_SECONDS
            if isinstance(error, exceptions.ReadOnlyError):
                self._clients.clear()  # After a failover the same name leads to the new primary, on new connections.
            if isinstance(client, RedisCluster) and isinstance(error, _LOST) and not self._search:
                self._search = gevent.spawn(self._find_cluster_again)
            raise Unavailable(self._cause(error)) from error

    def _find_cluster_again(self) -> None:
        """A Cluster's client remembers only its nodes' addresses, which may all have changed behind REDIS_URL's names.

        It stays in use unless this succeeds, since those names may be of the very nodes that have failed.
        """
        with suppress(*_FAULTS):
            self._connect(patient=False)
            self._clients.pop(True, None)
        gevent.sleep(TIMEOUT_SECONDS)

    def _cause(self, error: Exception) -> str:
        if self._data_dir and type(error) in (exceptions.ConnectionError, exceptions.OutOfMemoryError):
            with suppress(OSError):
                if (free := shutil.disk_usage(self._data_dir).free) < _LITTLE_DISK_BYTES:
                    return _DISK_FULL.format(free=free / 1e6)
        return next(cause for kind, cause in _CAUSES if isinstance(error, kind)).format(error=str(error).rstrip("."))

    def _connect(self, patient: bool) -> Redis | RedisCluster:
        for url in (urls := self._urls):
            # A node that is silent uses up the caller's time, so it goes last until it has answered.
            self._urls = [*(other for other in self._urls if other != url), url]
            try:
                self._clients[patient] = client = _client_of(url, patient)
            except _FAULTS:
                if url is urls[-1]:
                    raise
            else:
                self._urls = [url, *(other for other in self._urls if other != url)]
                break
        return client


def _client_of(url: str, patient: bool) -> Redis | RedisCluster:
    options: dict[str, Any] = {
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "max_connections": _MOST_CONNECTIONS,
        "protocol": 2,
        # A write that is sent again may apply twice.
        "retry": Retry(NoBackoff(), 0),
    }
    with Redis.from_url(url, socket_timeout=TIMEOUT_SECONDS, **options) as scout:
        server = describe(scout)
    if server.is_too_old:
        raise _TooOld(
            f"REDIS_URL names version {server.version} of Redis, which cannot be mended after a crash in a write; "
            f"use Redis {OLDEST_REDIS} or later, or Valkey"
        )
    options["socket_timeout"] = _PATIENT_SECONDS if patient else TIMEOUT_SECONDS
    if server.in_cluster:
        return RedisCluster.from_url(url, **options)
    return Redis.from_pool(_Pool.from_url(url, **options))


def _writable_primaries(client: Redis | RedisCluster) -> list[Server]:
    primaries = (
        map(client.get_redis_connection, client.get_primaries()) if isinstance(client, RedisCluster) else [client]
    )
    servers = list(map(describe, primaries))
    if any(server.loading for server in servers):
        raise exceptions.BusyLoadingError
    if any(server.is_full for server in servers):
        raise exceptions.OutOfMemoryError
    # A server that is read-only, or cannot save, still answers PING and INFO.
    client.set("amiss:health", 1, px=10_000)
    return servers


def _total(amounts: list[Any]) -> int | None:
    return None if None in amounts else sum(amounts)


def seconds_of(time_reply: Sequence[bytes]) -> float:
    """What the command TIME gave, as Unix seconds."""
    seconds, microseconds = time_reply
    return int(seconds) + int(microseconds) / 1e6


@cache
def _script(name: str) -> tuple[bytes, str]:
    source = (files(__package__) / "lua" / f"{name}.lua").read_bytes()
    return source, hashlib.sha1(source, usedforsecurity=False).hexdigest()
