# mypy: allow-untyped-defs
"""Each key's latest records, whole, with their scores and bands. The detector keeps what is older, in buckets."""

from functools import cache

import numpy as np
from numba import njit

from amiss.maths.allocation import lazy_zeros
from amiss.maths.compiling import cached_njit

BAND = ("expected", "low", "high")
FULL = 91
"""Records a key."""
_NEIGHBOURS = 16
_LARGEST = float(np.finfo(np.float32).max)


@cache
def record_type(d: int) -> np.dtype:
    """A band is kept as its offset from the value, so single precision is enough even near 1e9.

    The time's last bit, which is under a microsecond, is the flag.
    """
    band = [(part, "<f4", (d,)) for part in BAND]
    return np.dtype([("time", "<f8"), ("values", "<f8", (d,)), ("score", "<f4"), *band], align=True)


def key_bytes(d: int) -> int:
    return FULL * record_type(d).itemsize + 8


class History:
    """A ring of records for each of k keys with d fields. Zero bytes are a key with no records."""

    def __init__(self, k: int, d: int) -> None:
        self.d = d
        self.counts = np.zeros(k, np.int64)
        """How many records have ever entered each ring."""
        # A fleet's keys fill their rings in step, so the same place of neighbouring keys lies side by side.
        self._neighbours = min(max(k, 1), _NEIGHBOURS)
        shape = -(-k // self._neighbours), FULL, self._neighbours, record_type(d).itemsize // 8
        self._words = lazy_zeros(shape, np.float64)
        self._by_key = self._words.swapaxes(1, 2)

    def append(self, rows: np.ndarray, records: np.ndarray, skipped: np.ndarray) -> None:
        """Each is (n,)."""
        new = records.view(np.float64).reshape(len(records), self._words.shape[3])
        _append(self.counts, self._words, new, rows, np.ascontiguousarray(skipped))

    def newest(self, rows: np.ndarray) -> np.ndarray:
        return _as_records(self._by_key[(*divmod(rows, self._neighbours), (self.counts[rows] - 1) % FULL)], self.d)

    def read(self, row: int) -> np.ndarray:
        """A key's records, in the order of arrival."""
        count, ring = int(self.counts[row]), self._by_key[divmod(row, self._neighbours)]
        return _as_records(ring[np.arange(max(count - FULL, 0), count) % FULL], self.d)

    def take(self, rows: np.ndarray) -> np.ndarray:
        """A copy of these keys' rings as they lie, (m, FULL). They go with their `counts`."""
        return _as_records(np.ascontiguousarray(self._by_key[divmod(rows, self._neighbours)]), self.d)

    def put(self, rows: np.ndarray, rings: np.ndarray) -> None:
        self._by_key[divmod(rows, self._neighbours)] = rings[..., None].view(np.float64)

    def clear(self, rows: np.ndarray) -> None:
        self._by_key[divmod(rows, self._neighbours)] = self.counts[rows] = 0


def pack(times: np.ndarray, scores: np.ndarray, flags: np.ndarray, *by_field: np.ndarray) -> np.ndarray:
    """(n,) records. `by_field` are the values and the three parts of the band, each (n, d)."""
    n, d = by_field[0].shape
    words = np.zeros((n, record_type(d).itemsize // 8))
    # Any other kind of array would have the loop compiled again.
    _pack(words, *map(np.ascontiguousarray, (times, scores, flags, *by_field)))
    return _as_records(words, d)


def flags_of(records: np.ndarray) -> np.ndarray:
    return (records["time"].view(np.uint64) & 1).astype(bool)


@np.errstate(all="ignore")
def band_of(records: np.ndarray) -> list[np.ndarray]:
    """Expected, low and high, each (n, d). A bound of 0 comes back as 0, and not as a rounding error."""
    values = records["values"]
    return [np.where(np.abs(bound := values + records[part]) < 1e-7 * np.abs(values), 0, bound) for part in BAND]


def with_fields(records: np.ndarray, sources: list[int | None]) -> np.ndarray:
    """`sources[j]` is the old index of new field j, or None for a field that the records lack."""
    changed = np.zeros(records.shape, record_type(len(sources)))
    changed["time"], changed["score"] = records["time"], records["score"]
    for part in ("values", *BAND):
        changed[part] = records[part][..., [source or 0 for source in sources]]
        changed[part][..., [source is None for source in sources]] = np.nan
    return changed


def thinned(records: np.ndarray, most: int) -> np.ndarray:
    """Records in order of time, folded into `most` at most. The last stays as it is.

    Each of some equal spans of time becomes two records, of each field's lowest and highest value in it.
    """
    if len(records) <= most:
        return records
    d, spans = records["values"].shape[1], (most - 1) // 2
    words = np.ascontiguousarray(records).view(np.float64).reshape(len(records), -1)
    times = records["time"][:-1] - records["time"][0]
    places = np.minimum(times * (spans / (times[-1] or 1)), spans - 1).astype(np.int64)
    return _as_records(_thin(words, words.view(np.float32), places, d), d)


def compile_loops() -> None:
    history, one = History(1, 1), np.zeros((1, 1))
    history.append(np.zeros(1, np.int64), pack(one[0], one[0], one[0] > 0, one, one, one, one), one[0] > 0)
    thinned(history.read(0).repeat(4), 3)


def _as_records(words: np.ndarray, d: int) -> np.ndarray:
    return words.view(record_type(d))[..., 0]


# The loops see a record as `words` of eight bytes and as `halves` of four, so one compilation serves any d.
# Word 0 is the time and word 1 + j a value. Half 2 + 2d is the score, and the three parts of the band follow it.


@cached_njit()
def _pack(words, times, scores, flags, values, expected, low, high):
    (n, d), halves, bits = values.shape, words.view(np.float32), words.view(np.int64)
    score = 2 + 2 * d
    for i in range(n):
        words[i, 0] = times[i]
        halves[i, score] = _LARGEST if scores[i] > _LARGEST else scores[i]
        bits[i, 0] = bits[i, 0] >> 1 << 1 | flags[i]
        for j in range(d):
            words[i, 1 + j] = values[i, j]
            halves[i, score + 1 + j] = expected[i, j] - values[i, j]
            halves[i, score + 1 + d + j] = low[i, j] - values[i, j]
            halves[i, score + 1 + 2 * d + j] = high[i, j] - values[i, j]


@njit(inline="always")
def _copy(words, to, source, at):
    for word in range(words.shape[1]):
        words[to, word] = source[at, word]


@njit(inline="always")
def _take_field(words, halves, to, source, source_halves, at, d, j):
    words[to, 1 + j] = source[at, 1 + j]
    for half in range(3 + 2 * d + j, 3 + 5 * d, d):
        halves[to, half] = source_halves[at, half]


@njit(inline="always")
def _fold(words, halves, span, source, source_halves, at, d):
    """Each of a span's two records is dated by the most surprising record that gave it a value."""
    score = 2 + 2 * d
    for side in range(2):
        to, sign, taken = span + side, 2 * side - 1, 0
        for j in range(d):
            value = source[at, 1 + j]
            if value == value and not sign * value <= sign * words[to, 1 + j]:
                _take_field(words, halves, to, source, source_halves, at, d, j)
                taken += 1
        if taken == d or (taken and not source_halves[at, score] <= halves[to, score]):
            words[to, 0], halves[to, score] = source[at, 0], source_halves[at, score]


@cached_njit()
def _append(counts, words, new, rows, skipped):
    for i in range(len(rows)):
        if not skipped[i]:
            row = rows[i]
            _copy(words[row // _NEIGHBOURS, :, row % _NEIGHBOURS], counts[row] % FULL, new, i)
            counts[row] += 1


@njit
def _unfold(out, size, words, halves, span, d):
    """Writes a span's records in order of time. Two of one time become one, with the values that strayed further."""
    first = span + (words[span + 1, 0] < words[span, 0])
    _copy(out, size, words, first)
    if words[span, 0] != words[span + 1, 0]:
        _copy(out, size + 1, words, 2 * span + 1 - first)
        return size + 2
    for j in range(d):
        if not abs(halves[span + 1, 3 + 2 * d + j]) < abs(halves[span, 3 + 2 * d + j]):
            _take_field(out, out.view(np.float32), size, words, halves, span + 1, d, j)
    return size + 1


@cached_njit()
def _thin(words, halves, places, d):
    out, size, span = np.empty((2 * places[-1] + 3, words.shape[1])), 0, np.empty((2, words.shape[1]))
    span_halves = span.view(np.float32)
    for i in range(len(places)):
        if i == 0 or places[i] != places[i - 1]:
            _copy(span, 0, words, i)
            _copy(span, 1, words, i)
        _fold(span, span_halves, 0, words, halves, i, d)
        if i == len(places) - 1 or places[i] != places[i + 1]:
            size = _unfold(out, size, span, span_halves, 0, d)
    _copy(out, size, words, len(places))
    return out[: size + 1]
