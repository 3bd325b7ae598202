"""Turns each publisher's files into those that `benchmarks.detection.suites` reads."""

import io
import json
import pickle
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.detection.suites import TOLERANCE

Open = Callable[[str], io.BytesIO]  # Opens a file of the repository.

_WEEK = 7 * 86_400
_SKAB_HISTORY = 400  # rows, as in its own benchmark
# The services were published without times. These start on a Monday.
_SERVICES_START, _SERVICES_STEP = 1_772_409_600, 300


def kpi(open_: Open, original: str) -> bytes:
    values, labels, times = (
        np.concatenate([np.load(open_(original.replace("*", part + ending))) for part in ("train", "test")])
        for ending in ("", "_label", "_timestamp")
    )
    return _with_a_week_of_history(values, labels, times)


def wsd(open_: Open, original: str) -> bytes:
    table = pd.read_csv(open_(original)).dropna(subset="value")
    return _with_a_week_of_history(*(table[name].to_numpy() for name in ("value", "label", "timestamp")))


def cloud(open_: Open, original: str) -> bytes:
    table = pd.read_csv(open_(original))
    times = pd.to_datetime(table["TimeStamp"], utc=True, format="ISO8601").dt.as_unit("s").astype("int64").to_numpy()
    history = min(int(0.15 * len(table)), 750)  # NAB's rule, since most of these are too short to spare a week.
    return _archive(table[["Value"]].to_numpy(float), history, _joined(table["Label"].to_numpy())[history:], times)


def nab(open_: Open, original: str) -> bytes:
    table = pd.read_csv(open_(original), dtype={"value": float}, parse_dates=["timestamp"])
    table["window"] = 0
    for first, last in json.load(open_("labels/combined_windows.json"))[original.removeprefix("data/")]:
        table.loc[table["timestamp"].between(first, last), "window"] = 1
    return table.to_csv(index=False, date_format="%Y-%m-%d %H:%M:%S").encode()


def servers(open_: Open, original: str) -> bytes:
    train, test, labels = (
        _ArraysOnly(open_(original.replace("*", part)), encoding="latin1").load()
        for part in ("train", "test", "test_label")
    )
    return _archive(np.vstack([train, test]).astype(float), len(train), labels.ravel())


def skab(open_: Open, original: str) -> bytes:
    table = pd.read_csv(open_(original), sep=";")
    values = table.drop(columns=["datetime", "anomaly", "changepoint"]).to_numpy(float)
    return _archive(values, _SKAB_HISTORY, table["anomaly"].to_numpy()[_SKAB_HISTORY:])


def services(open_: Open, original: str) -> bytes:
    train, test, labels = (
        np.loadtxt(open_(original.replace("*", part)), delimiter=",", ndmin=2)
        for part in ("train", "test", "test_label")
    )
    # Rounded to 12 bits after the point, so that they compress.
    bits = np.vstack([train, test]).astype(np.float32).view(np.uint32)
    values = ((bits + 0x400) & 0xFFFF_F800).view(np.float32)
    return _archive(values, len(train), labels.ravel(), _SERVICES_START + _SERVICES_STEP * np.arange(len(values)))


def causes(open_: Open, original: str) -> bytes:
    return open_(original).read()


CONVERTERS = {each.__name__: each for each in (kpi, wsd, cloud, nab, skab, services, causes)}
CONVERTERS |= {"smd": servers, "asd": servers}


def _with_a_week_of_history(values: np.ndarray, labels: np.ndarray, times: np.ndarray) -> bytes:
    history = int(np.searchsorted(times, times[0] + _WEEK))
    return _archive(values.astype(np.float32)[:, None], history, _joined(labels)[history:], times)


def _joined(labels: np.ndarray) -> np.ndarray:
    """Labelled runs that one alert could catch together become one incident.

    >>> [int(_joined(np.r_[1, np.zeros(gap), 1, 0]).sum()) for gap in (10, 11)]
    [12, 2]
    """
    joined = labels > 0
    for row, following in zip(rows := np.flatnonzero(joined), rows[1:], strict=False):
        if following - row <= TOLERANCE + 1:
            joined[row:following] = True
    return joined


def _archive(values: np.ndarray, history: int, labels: np.ndarray, times: np.ndarray | None = None) -> bytes:
    steps = {} if times is None else {"steps": np.diff(times.astype(np.int64), prepend=0)}
    np.savez_compressed(file := io.BytesIO(), train=values[:history], test=values[history:], labels=labels > 0, **steps)
    return file.getvalue()


class _ArraysOnly(pickle.Unpickler):
    """SMD and ASD are published as pickles, which could run any code. This builds NumPy's arrays and nothing else."""

    def find_class(self, module: str, name: str) -> object:
        if (module, name) in {("numpy", "ndarray"), ("numpy", "dtype")}:
            return getattr(np, name)
        if module in {"numpy.core.multiarray", "numpy._core.multiarray"} and name == "_reconstruct":
            return super().find_class("numpy._core.multiarray", name)
        raise pickle.UnpicklingError(f"the file holds {module}.{name}, and not only an array")
