"""Keeps what Numba compiles, so that only the very first start waits for it.

Numba's own cache misses a change in a file whose functions a loop calls. It also needs a folder that it can write, and
so cannot use what was compiled into a read-only image.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, event
from platformdirs import user_cache_path


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, for a loop that Python calls. What the loop calls must be in its folder, and needs no cache."""
    numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.Locator"  # type: ignore[attr-defined]
    return numba.njit(cache=True, **options)


def plain(array: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """Any other kind of array would have a loop compiled again."""
    return array if array.dtype == dtype and array.flags.carray else np.array(array, dtype, order="C")


@contextmanager
def announcing(announce: Callable[[], None]) -> Iterator[None]:
    """Calls `announce` once, beforehand, if anything inside the block is compiled and not found in the cache."""
    once = cache(announce)

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            once()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


class Locator(caching.InTreeCacheLocator):
    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._package = Path(file).parent

    def get_source_stamp(self) -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(self._package.glob("*.py")))).digest()

    def get_cache_path(self) -> str:
        return str(_cache_folder(self._package, self.get_source_stamp().hex()[:16]))


@cache
def _cache_folder(package: Path, stamp: str) -> Path:
    """NUMBA_CACHE_DIR's, or else the package's own. If that is read-only, a copy of it."""
    name, chosen = f"{package.name}-{stamp}", os.environ.get("NUMBA_CACHE_DIR")
    own = Path(chosen, name) if chosen else package / "__pycache__"
    with suppress(OSError):
        return _writable(own)
    for find_root in (lambda: user_cache_path("amiss"), _private_temporary_folder):
        with suppress(OSError, RuntimeError):  # The second, if the user has no home.
            folder = _writable(find_root() / name)
            for built in own.glob("*.nb[ic]"):
                if not (folder / built.name).exists():
                    # Another process may read it at any moment, so it appears whole.
                    Path(shutil.copyfile(built, folder / f"{os.getpid()}.part")).replace(folder / built.name)
            return folder
    raise RuntimeError("there is no folder to keep compiled code in; set NUMBA_CACHE_DIR to one that can be written")


def _writable(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


def _private_temporary_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"amiss-cache-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # The cache is code, so nobody else may have had a hand in it.
    status = folder.lstat()
    return folder if status.st_uid == os.getuid() and not status.st_mode & 0o077 else Path(tempfile.mkdtemp())
