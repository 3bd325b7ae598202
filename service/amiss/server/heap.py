"""Gives freed memory back to the system. Otherwise a worker stays as large as its largest request made it."""

import ctypes
import time

_EVERY_SECONDS = 5
# Only glibc has it.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda spared_bytes: None)


def trim_heap() -> None:
    time.sleep(_EVERY_SECONDS)
    _malloc_trim(0)
