"""Runs a long calculation in a process of its own, where it cannot hold up scoring and can really be stopped.

The child is a fork, so it has the arrays without a copy. It sends back lines of text: progress, then JSON or a refusal.
"""

import gc
import os
import signal
import socket
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import orjson
from gevent.monkey import get_original

from amiss import errors
from amiss.usecases.replies import Document, to_json

Progress = Callable[[float], None]
Calculation = Callable[[Progress], Document]

# All of an idle core, and a seventieth of one that is busy scoring. Linux gives a fit its share in turns of some
# milliseconds, for which requests wait, so any more would show in their 99th percentile.
_NICENESS = 19
_GRACE_SECONDS = 5


class OutOfTime(Exception):
    pass


class Died(Exception):
    """The process ended without an answer."""


def run_apart(calculation: Calculation, seconds: float, progress: Progress) -> bytes:
    """The calculation's result, as JSON."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        pid = os.fork()
        if pid == 0:
            _be_the_child(calculation, seconds, theirs.fileno())
        theirs.close()
        ours.settimeout(seconds + _GRACE_SECONDS)
        last = b""
        try:
            with ours.makefile("rb", 1 << 16) as lines:
                for last in lines:
                    if last.startswith(b"%") and last.endswith(b"\n"):
                        progress(float(last[1:]))
        except BaseException as error:
            os.kill(pid, signal.SIGKILL)
            if isinstance(error, TimeoutError):
                raise OutOfTime from None
            raise
        finally:
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if status == -signal.SIGALRM:
        raise OutOfTime
    if status < 0:
        raise Died(f"its process was killed by {signal.Signals(-status).name}, perhaps for want of memory")
    if last.startswith(b"="):
        return last[1:-1]
    if last.startswith(b"!"):
        kind, message = orjson.loads(last[1:])
        raise getattr(errors, kind)(message)
    raise RuntimeError(orjson.loads(last[1:]) if last.startswith(b"?") else f"the process ended with status {status}")


def _be_the_child(calculation: Calculation, seconds: float, channel: int) -> NoReturn:
    try:
        gc.freeze()
        # The parent's clients would not see their connections close while a copy stayed open here.
        signal.set_wakeup_fd(-1)
        os.closerange(3, channel)
        os.closerange(channel + 1, os.sysconf("SC_OPEN_MAX"))
        os.set_blocking(channel, True)
        # A service that is stopping waits for its fits. One that is gone breaks the channel, which ends this process.
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        os.nice(_NICENESS)
        # A real thread has an event loop of its own. In this one, a pause would let the worker's tasks run here too.
        get_original("_thread", "start_new_thread")(_calculate, (calculation, channel))
        while True:
            signal.pause()
    finally:
        os._exit(1)


def _calculate(calculation: Calculation, channel: int) -> NoReturn:
    reported = 0.0

    def send(line: bytes) -> None:
        with open(channel, "wb", closefd=False) as pipe:
            pipe.write(line + b"\n")

    def report(progress: float) -> None:
        nonlocal reported
        if progress >= reported + 0.002:
            reported = progress
            send(b"%%%f" % progress)

    try:
        send(b"=" + to_json(calculation(report)))
    except errors.Refusal as refusal:
        send(b"!" + orjson.dumps([type(refusal).__name__, str(refusal)]))
    except Exception:
        with suppress(OSError):
            send(b"?" + orjson.dumps(traceback.format_exc()))
    finally:
        os._exit(0)
