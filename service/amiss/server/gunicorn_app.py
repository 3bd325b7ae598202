"""`amiss serve`: gunicorn, and a private Redis if no other is named."""

import errno
import gc
import os
import resource
import shutil
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from amiss.errors import Unusable
from amiss.server.logs import log_as_json
from amiss.server.private_redis import private_redis
from amiss.settings import Settings
from amiss.usecases.isolation import OutOfTime, run_apart

# Loaded once, before the fork, so that workers share their memory and start at once. None of them opens a socket.
_SHARED_MODULES = ("amiss.maths.training", "amiss.maths.isodata", "amiss.maths.detector", "amiss.records.formats")
_OPEN_FILES = 8192
_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)
_SHARED_MEMORY = "/dev/shm"


def serve(settings: Settings, announce: Callable[[], None]) -> None:
    """Serves until it is told to stop. The first worker calls `announce` when it is ready."""
    _check_address(settings.bind)
    with ExitStack() as stack:
        # The counts are in mapped files, and a write to one on a full disk would kill the worker.
        memory = _SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else None
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(stack.enter_context(scratch_folder("amiss-metrics-", memory)))
        if settings.data_dir is None:
            _check_redis(settings)
        else:
            scratch_dir = stack.enter_context(scratch_folder("amiss-"))
            settings = replace(settings, redis_url=stack.enter_context(private_redis(settings.data_dir, scratch_dir)))
        for module in _SHARED_MODULES:
            import_module(module)
        import_module("amiss.server.compiling").compile_detector()
        gc.freeze()  # Collections would write to these objects, and so copy the pages that workers share.
        _Application(settings, announce).run()


@contextmanager
def scratch_folder(prefix: str, parent: str | None = None) -> Iterator[Path]:
    """Only this process removes it: workers that are forked inside the block leave through it too."""
    try:
        master, folder = os.getpid(), Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    except OSError as error:
        raise Unusable(f"no temporary folder can be made ({error.strerror}); free some disk, or set TMPDIR") from None
    try:
        yield folder
    finally:
        if os.getpid() == master:
            shutil.rmtree(folder, ignore_errors=True)


class _Application(BaseApplication):
    def __init__(self, settings: Settings, announce: Callable[[], None]) -> None:
        self.settings, self._announce = settings, announce
        super().__init__()

    def load_config(self) -> None:
        config = {
            "bind": self.settings.bind,
            "workers": self.settings.workers,
            "worker_class": "amiss.server.worker.Worker",
            "worker_connections": _raise_open_file_limit() // 2,  # Each may need one to Redis too.
            # Longer than the minute after which most load balancers close an idle connection.
            "keepalive": 75,
            "timeout": 120,
            "graceful_timeout": int(self.settings.limits.fit_seconds) + 10,
            "control_socket_disable": True,
            "logger_class": _JsonLogger,
            "loglevel": "warning",
            "post_fork": _heed_stops,
            "post_worker_init": self._worker_ready,
            "worker_exit": self._worker_leaving,
        }
        for name, value in config.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from amiss.web.app import create_app  # In the worker, after gevent has made sockets cooperative.

        return create_app(self.settings)

    def _worker_ready(self, worker: Any) -> None:
        from amiss.server import background

        service = worker.wsgi.extensions["amiss"]
        background.start_tasks(service)
        # A large batch makes many short-lived containers, and each collection would otherwise walk every module again.
        gc.freeze()
        gc.set_threshold(50_000)
        if worker.age == 1:
            background.report_on_redis(service)
            self._announce()

    def _worker_leaving(self, arbiter: Any, worker: Any) -> None:
        if worker.pid == os.getpid() and getattr(worker, "wsgi", None) and not worker.alive:
            service = worker.wsgi.extensions["amiss"]
            service.streams.stop()
            service.fits.wait_for_jobs()


class _JsonLogger(Logger):
    def setup(self, config: Any) -> None:
        super().setup(config)
        log_as_json()


def _heed_stops(arbiter: Any, worker: Any) -> None:
    """Until it has its own handlers, a new worker has the master's, and would only queue a signal that nobody reads."""
    for stop in _STOPS:
        signal.signal(stop, lambda *_: os._exit(0))
    while not arbiter.SIG_QUEUE.empty():
        if arbiter.SIG_QUEUE.get_nowait() in _STOPS:
            os._exit(0)


def _check_redis(settings: Settings) -> None:
    """In a fork, since the client must not be imported here before a worker has made its sockets cooperative."""

    def check(_: object) -> dict[str, Any]:
        from amiss.store.connection import Connection

        Connection(settings.redis_url or "").refuse_if_too_old()
        return {}

    with suppress(OutOfTime):
        run_apart(check, 10, lambda _: None)


def _raise_open_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, files), hard))
    return files


def _check_address(bind: str) -> None:
    """Gunicorn would name no way out. The workers of a service that was just killed hold its port for a second more."""
    host, _, port = bind.rpartition(":")
    family, deadline = socket.AF_INET6 if host.startswith("[") else socket.AF_INET, time.monotonic() + 2.5
    while True:
        try:
            return socket.create_server((host.strip("[]"), int(port)), family=family).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                cause = str(error.strerror).partition(" (")[0]
                raise Unusable(f"cannot listen on {bind} ({cause}); choose another address with --bind") from None
        time.sleep(0.05)
