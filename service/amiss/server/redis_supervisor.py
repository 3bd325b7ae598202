"""A small process that keeps the private Redis running for as long as the service lives, and no longer.

Its standard input is a pipe from the service. However the service ends, even by `kill -9`, the pipe closes.
"""

import select
import signal
import subprocess
import sys
from pathlib import Path


def supervise(lock: int, data_dir: Path, log: Path, command: list[str]) -> None:
    # A stop meant for all of the service's processes must not end Redis before the requests in flight do.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: None)
    just_mended = False
    while True:
        logged = log.stat().st_size if log.exists() else 0
        redis = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[lock])
        while redis.poll() is None:
            if _service_has_ended(within=0.2):
                redis.terminate()
                redis.wait()
                return
        is_torn = redis.returncode > 0 and b"Unexpected end of file" in log.read_bytes()[logged:]
        just_mended = is_torn and not just_mended and _drop_torn_write(command[0], data_dir, lock)
        # A Redis that was killed comes back. One that was told to stop, or could not start, does not.
        if not just_mended and (redis.returncode >= 0 or _service_has_ended(within=0.5)):
            return


def _service_has_ended(within: float) -> bool:
    return bool(select.select([sys.stdin], [], [], within)[0])


def _drop_torn_write(server: str, data_dir: Path, lock: int) -> bool:
    """Cuts off the transaction that a crash left half written. It was never acknowledged.

    Left to itself, Redis would cut only its last command, and replay the rest at the start after next.
    """
    folder = data_dir / "appendonlydir"
    newest = (folder / "appendonly.aof.manifest").read_text().splitlines()[-1].split()[1]
    # Under this name the server's program is its own checker. Valkey's fails if it is given the whole manifest.
    check = ["redis-check-aof", "--fix", newest]
    return not subprocess.run(check, executable=server, cwd=folder, input=b"y\n", pass_fds=[lock]).returncode


if __name__ == "__main__":
    supervise(int(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
