"""A Redis server or Cluster, with its failures put into words."""

import hashlib
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import gevent
import hiredis
from redis import Redis, RedisCluster, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from amiss.errors import Unavailable

# Short enough that a caller hears of a silent server within two seconds.
TIMEOUT_SECONDS = 1.5
_PATIENT_SECONDS = 60
_REROUTING_SECONDS = 0.25
# Requests that queued behind one that timed out fail at once, and do not each wait in turn.
_SILENCE_REMEMBERED_SECONDS = 0.2
_MOST_CONNECTIONS = 2000

_SILENT = "Redis is not answering; check that it runs and is not stalled"
_LOADING = "Redis is loading its data; try again shortly"
_FULL = "Redis is full (out of memory); raise its maxmemory, or delete streams or models"
_READ_ONLY = "Redis is read-only; point REDIS_URL at the primary"
_CAUSES: list[tuple[type[Exception], str]] = [
    (exceptions.BusyLoadingError, _LOADING),
    (exceptions.OutOfMemoryError, _FULL),
    (exceptions.ReadOnlyError, _READ_ONLY),
    (exceptions.AuthenticationError, "Redis refused the user name or password; check REDIS_URL"),
    (exceptions.TimeoutError, _SILENT),
    (exceptions.ConnectionError, "Redis cannot be reached ({error}); check that it runs, and REDIS_URL"),
    (Exception, "Redis cannot serve the request ({error})"),
]


class Connection:
    def __init__(self, url: str) -> None:
        self._url = url
        self._clients: dict[bool, Redis | RedisCluster] = {}
        self._silent_until = 0.0

    def call(self, *command: Any) -> Any:
        return self._guarded(lambda client: client.execute_command(*command))

    def script(self, name: str, keys: Sequence[str], args: Sequence[Any] = (), *, patient: bool = False) -> Any:
        """Run `lua/NAME.lua`. `patient` is for a write so large that a healthy server needs a while."""
        source, digest = _script(name)

        def run(client: Any) -> Any:
            try:
                return client.evalsha(digest, len(keys), *keys, *args)
            except exceptions.NoScriptError:
                return client.eval(source, len(keys), *keys, *args)

        return self._guarded(run, patient)

    def transaction(self, *commands: Sequence[Any], patient: bool = False) -> list[Any]:
        """MULTI and EXEC. In a Cluster the commands' keys must share a slot."""

        def run(client: Any) -> list[Any]:
            with client.pipeline(transaction=True) as pipeline:
                for command in commands:
                    pipeline.execute_command(*command)
                return pipeline.execute()

        return self._guarded(run, patient)

    def health(self) -> dict[str, Any]:
        """What the servers say of themselves. Raises `Unavailable` unless they would take a write."""
        servers = self._guarded(_info_of_primaries)
        for server in servers:
            if server.get("loading"):
                raise Unavailable(_LOADING)
            if 0 < server.get("maxmemory", 0) <= server["used_memory"] and not _evicts(server):
                raise Unavailable(_FULL)
        # A server that is read-only, or cannot save, still answers PING and INFO.
        self.call("SET", "amiss:health", 1, "PX", 10_000)
        warnings = {
            f"Redis may evict Amiss's data when it is full (maxmemory-policy {server['maxmemory_policy']}); "
            "set maxmemory-policy to noeviction"
            for server in servers
            if _evicts(server)
        }
        if not all(server.get("aof_enabled") for server in servers):
            warnings.add("Redis has no append-only file, so its crash loses recent writes; set appendonly to yes")
        return {
            "version": str(servers[0].get("valkey_version") or servers[0]["redis_version"]),
            "mode": "cluster" if servers[0].get("cluster_enabled") else "single",
            "used_memory": sum(server["used_memory"] for server in servers),
            "max_memory": sum(server.get("maxmemory", 0) for server in servers),
            "warnings": sorted(warnings),
        }

    def _guarded(self, use: Callable[[Any], Any], patient: bool = False) -> Any:
        if time.monotonic() < self._silent_until:
            raise Unavailable(_SILENT)
        try:
            client = self._clients.get(patient)
            if isinstance(client, Redis):
                return use(client)
            # After a timeout a Cluster's client asks each node in turn for the slots, waiting as long again for each.
            with gevent.Timeout((_PATIENT_SECONDS if patient else TIMEOUT_SECONDS) + _REROUTING_SECONDS, False):
                return use(client or self._connect(patient))
            raise exceptions.TimeoutError
        except (exceptions.RedisError, exceptions.RedisClusterException, OSError) as error:
            if isinstance(error, exceptions.TimeoutError):
                self._silent_until = time.monotonic() + _SILENCE_REMEMBERED_SECONDS
            if isinstance(error, exceptions.ReadOnlyError):
                self._clients.clear()  # After a failover the same name leads to the new primary, on new connections.
            cause = next(cause for kind, cause in _CAUSES if isinstance(error, kind))
            raise Unavailable(cause.format(error=str(error).rstrip("."))) from error

    def _connect(self, patient: bool) -> Redis | RedisCluster:
        options: dict[str, Any] = {
            "socket_timeout": _PATIENT_SECONDS if patient else TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "max_connections": _MOST_CONNECTIONS,
            "protocol": 2,
            "command_packer": _Packer(),
            # A write that is sent again may apply twice.
            "retry": Retry(NoBackoff(), 0),
        }
        client: Any = Redis.from_url(self._url, **options)
        if client.info("cluster").get("cluster_enabled"):
            client.close()
            client = RedisCluster.from_url(self._url, **options)
        self._clients[patient] = client
        return client


class _Packer:
    """The client's own looks at each argument in Python first, which for a batch of many keys takes longest."""

    def pack(self, command: Any, *args: Any) -> list[bytes]:
        return [hiredis.pack_command((*command.split(), *args))]


def seconds_of(time_reply: Sequence[bytes]) -> float:
    """What the command TIME gave, as Unix seconds."""
    seconds, microseconds = time_reply
    return int(seconds) + int(microseconds) / 1e6


def script_command(name: str, keys: Sequence[str], args: Sequence[Any] = ()) -> tuple[Any, ...]:
    """For a transaction. It carries the source, since a transaction would go on past a script that Redis lacks."""
    return "EVAL", _script(name)[0], len(keys), *keys, *args


@cache
def _script(name: str) -> tuple[bytes, str]:
    source = (files(__package__) / "lua" / f"{name}.lua").read_bytes()
    return source, hashlib.sha1(source, usedforsecurity=False).hexdigest()


def _info_of_primaries(client: Any) -> list[dict[str, Any]]:
    if isinstance(client, RedisCluster):
        return [client.info(target_nodes=node) for node in client.get_primaries()]
    return [client.info()]


def _evicts(server: dict[str, Any]) -> bool:
    return server.get("maxmemory_policy", "noeviction") != "noeviction"
