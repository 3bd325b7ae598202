"""The memory and cores that this process may use: its container's, or else the machine's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def memory_bytes(root: Path = Path("/")) -> int:
    limits = [*_values(root, "", "memory.max"), *_values(root, "memory", "memory.limit_in_bytes")]
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([machine, *(int(limit) for limit in limits if limit.isdecimal())])


def cores(root: Path = Path("/")) -> int:
    """A quota is rounded up."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [
        *map(str.split, _values(root, "", "cpu.max")),
        *zip(_values(root, "cpu", "cpu.cfs_quota_us"), _values(root, "cpu", "cpu.cfs_period_us"), strict=False),
    ]
    return min([visible, *(math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdecimal())])


def _values(root: Path, controller: str, file: str) -> Iterator[str]:
    """From this process's cgroup and each one above it, since any may set a limit. Version 2 names no controller."""
    for line in "".join(_read(root / "proc/self/cgroup")).splitlines():
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            # A container's own group is mounted at the top, even where its whole path is given.
            for folder in (own := PurePosixPath(group.lstrip("/")), *own.parents):
                yield from _read(root / "sys/fs/cgroup" / controller / folder / file)


def _read(path: Path) -> Iterator[str]:
    with suppress(OSError):
        yield path.read_text().strip()
