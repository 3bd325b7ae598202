"""A Redis of the service's own, for when `REDIS_URL` names none."""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from amiss.errors import Unusable
from amiss.server import redis_supervisor

_SETTINGS = {
    "port": "0",
    "unixsocketperm": "700",
    "appendonly": "yes",
    # With `everysec`, Redis may reply before it has written, and then a `kill -9` loses what was acknowledged.
    "appendfsync": "always",
    # A busy stream writes tens of megabytes a second, and each rewrite of the file costs a fork.
    "auto-aof-rewrite-min-size": "512mb",
    "aof-load-truncated": "no",  # The supervisor mends the file instead.
    "save": "",
    "maxmemory-policy": "noeviction",
    "repl-diskless-sync-delay": "0",  # A backup with `redis-cli --rdb` starts at once.
    "loglevel": "warning",
}


def find_server() -> str:
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if server is None:
        raise Unusable(
            "no redis-server or valkey-server is on PATH; install one (apt install redis-server, brew install redis, "
            "or conda install -c conda-forge redis-server), or set REDIS_URL"
        )
    return server


@contextmanager
def private_redis(data_dir: Path, scratch_dir: Path) -> Iterator[str]:
    """Gives the server's URL once it has loaded its data.

    The socket goes in `scratch_dir`, since its path must be short. `redis.sock` in `data_dir` links to it.
    """
    server, owner = find_server(), os.getpid()
    link, log, address = data_dir / "redis.sock", data_dir / "redis.log", scratch_dir / "redis.sock"
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        service_lock, redis_lock = (data_dir / "service.lock").open("w"), (data_dir / "redis.lock").open("w")
    except OSError as error:
        raise Unusable(f"the data folder {data_dir} cannot be used ({error.strerror}); set AMISS_DATA_DIR") from None
    with service_lock, redis_lock:
        # A POSIX lock dies with this very process. An flock is inherited, and so lasts as long as Redis does.
        if not _within(1, lambda: _locked(fcntl.lockf, service_lock)):
            raise Unusable(f"another Amiss is using the data folder {data_dir}; stop it, or set AMISS_DATA_DIR")
        if not _within(60, lambda: _locked(fcntl.flock, redis_lock) or _stop_orphan(link)):
            raise Unusable(f"a Redis left by an earlier Amiss still uses {data_dir}; stop it, or set AMISS_DATA_DIR")
        link.unlink(missing_ok=True)
        link.symlink_to(address)
        log.write_text("")
        settings = _SETTINGS | {"dir": str(data_dir), "unixsocket": str(address), "logfile": str(log)}
        command = [server, *(word for name, value in settings.items() for word in (f"--{name}", value))]
        supervisor = subprocess.Popen(
            [sys.executable, "-IS", redis_supervisor.__file__, str(redis_lock.fileno()), data_dir, log, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[redis_lock.fileno()],
            start_new_session=True,
        )
        redis_lock.close()
        try:
            _within(float("inf"), lambda: supervisor.poll() is not None or _ask(link, b"PING") == b"+PONG")
            if supervisor.poll() is not None:
                last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise Unusable(f"the private Redis did not start: {last_words} (more in {log})")
            yield f"unix://{quote(str(address))}"
        finally:
            # Gunicorn's workers are forked inside this block, and leave through it too.
            if os.getpid() == owner:
                supervisor.communicate()
                link.unlink(missing_ok=True)


def _locked(lock: Callable[[IO[str], int], None], file: IO[str]) -> bool:
    with suppress(OSError):
        lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _stop_orphan(link: Path) -> bool:
    _ask(link, b"SHUTDOWN")
    return False


def _ask(link: Path, command: bytes) -> bytes:
    # Not redis-py: it must not be imported before a worker has made its sockets cooperative.
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(2)
        connection.connect(str(link.readlink()))
        connection.sendall(command + b"\r\n")
        return connection.recv(64).strip()
    return b""


def _within(seconds: float, is_done: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
