"""How much of a core streams take, averaged over the last minutes.

It is estimated from their records and not timed, so a busy neighbour or a slow machine moves no stream.
"""

import math
import time

# Long enough to smooth out a stream that is fed once a minute.
_TIME_CONSTANT_SECONDS = 300
_SECONDS_A_COMMIT, _SECONDS_A_REQUEST, _SECONDS_A_RECORD, _SECONDS_A_VALUE = 300e-6, 50e-6, 3e-6, 1e-6


class Load:
    """An exponential moving average, in cores."""

    def __init__(self) -> None:
        self._cores, self._at = 0.0, time.monotonic()

    @property
    def cores(self) -> float:
        return decayed(self._cores, time.monotonic() - self._at)

    def add(self, cores: float) -> None:
        self._cores, self._at = max(self.cores + cores, 0), time.monotonic()


def decayed(cores: float, seconds: float) -> float:
    return cores * math.exp(-max(seconds, 0) / _TIME_CONSTANT_SECONDS)


def load_of_batch(requests: int, records: int, fields: int) -> float:
    """What it adds to the average."""
    seconds = _SECONDS_A_COMMIT + requests * _SECONDS_A_REQUEST
    return (seconds + records * (_SECONDS_A_RECORD + fields * _SECONDS_A_VALUE)) / _TIME_CONSTANT_SECONDS
