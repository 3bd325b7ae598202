"""The answer of Prometheus's range query: series, each with its values at evenly spaced times."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import msgspec
import numpy as np

from amiss.errors import Unreadable
from amiss.records.pacing import in_pieces
from amiss.records.prometheus.series import key_of
from amiss.records.protobuf import Memo


class Matrix(NamedTuple):
    keys: list[str]
    times: np.ndarray
    """(steps,) Unix seconds."""
    values: np.ndarray
    """(steps, series), NaN where a series has no finite value."""
    present: np.ndarray
    """(steps, series): whether the series was in the answer, even as NaN."""
    warnings: list[str]


class _Series(msgspec.Struct, gc=False):
    metric: msgspec.Raw = msgspec.Raw(b"{}")
    values: msgspec.Raw = msgspec.Raw(b"[]")
    histograms: msgspec.Raw = msgspec.Raw()


class _Data(msgspec.Struct):
    result: list[_Series] | None = None


class Answer(msgspec.Struct):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] | None = None
    infos: list[str] | None = None
    is_partial: bool = msgspec.field(default=False, name="isPartial")
    """A VictoriaMetrics cluster says so when it has answered without some of its storage nodes."""

    @property
    def series(self) -> list[_Series]:
        return (self.data and self.data.result) or []


_decode_numbers = msgspec.json.Decoder(list[float], strict=False).decode  # Values are in quotes.
_keys = Memo(lambda labels: key_of(msgspec.json.decode(labels, type=dict[str, str])))


def read_answer(body: bytes) -> Answer:
    try:
        return msgspec.json.decode(body, type=Answer)
    except (ValueError, RecursionError):
        raise Unreadable("the answer is not that of Prometheus's query API") from None


def read_matrix(answer: Answer, times: range) -> Matrix:
    """`times` are those that were asked for. Any other sample is left out."""
    values = np.full((len(answer.series), len(times)), np.nan)
    present, keys = np.zeros(values.shape, bool), list[str]()
    try:
        for piece in in_pieces(answer.series, max(1, min(2000, 100_000 // len(times)))):
            rows, at, numbers = _samples(piece)
            steps = np.rint((at - times.start) / times.step)
            asked = (steps >= 0) & (steps < len(times))
            cells = (rows[asked] + len(keys)) * len(times) + steps[asked].astype(int)
            values.ravel()[cells], present.ravel()[cells] = numbers[asked], True
            keys += [_keys[bytes(series.metric)] for series in piece]
    except ValueError:
        raise Unreadable("the answer's series are not in the form of Prometheus's query API") from None
    values[np.isinf(values)] = np.nan
    warnings = [*(answer.warnings or ()), *(answer.infos or ())]
    if any(series.histograms for series in answer.series):
        warnings.append("native histograms are left out; ask for histogram_quantile or histogram_count of them")
    return Matrix(keys, np.array(times, float), values.T, present.T, warnings)


def _samples(series: Sequence[_Series]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's series, time and value. Its pair of numbers costs a third as much to read without the brackets."""
    texts = [bytes(each.values) for each in series]
    counts = [max(text.count(b"[") - 1, 0) for text in texts]
    flat = b",".join(compress(texts, counts)).translate(None, b"[]+")  # Nor is the plus of +Inf read.
    pairs = np.fromiter(_decode_numbers(b"[%b]" % flat), float).reshape(sum(counts), 2)
    return np.repeat(np.arange(len(series)), counts), pairs[:, 0], pairs[:, 1]
