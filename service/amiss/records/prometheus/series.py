"""A Prometheus series' labels as a key, and back; and its samples as records."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import compress

import numpy as np

from amiss.records.batch import Batch
from amiss.records.faults import Fault

NAME = "__name__"
FIELD = "value"
"""The one field of a series' records."""

_BARE = r'[^{}=,"\\\s]+'
_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_IS_BARE = re.compile(_BARE).fullmatch
_WORD = re.compile(f"{_BARE}|{_QUOTED}")
_COUNTER_ENDINGS = ("_total", "_count", "_sum", "_bucket")


def key_of(labels: Mapping[str, str]) -> str:
    r"""Whatever could be taken for punctuation is quoted, so two series never share a key.

    >>> print(key_of({"path": 'C:\\"x"', "__name__": "disk_free", "odd name": "1"}))
    disk_free{"odd name"="1",path="C:\\\"x\""}
    """
    pairs = label_list(labels)
    return (_word(labels[NAME]) if NAME in labels else "") + (f"{{{pairs}}}" if pairs else "") or "{}"


def labels_of(key: str) -> dict[str, str]:
    """
    >>> labels_of('up{job="a,b"}')
    {'__name__': 'up', 'job': 'a,b'}
    """
    words = ([] if key.startswith("{") else [NAME]) + [_unquoted(word) for word in _WORD.findall(key)]
    return dict(zip(words[::2], words[1::2], strict=True))


def name_of(key: str) -> str:
    """
    >>> name_of('up{job="a"}'), name_of('"odd name"'), name_of('{job="a"}')
    ('up', 'odd name', '')
    """
    word = _WORD.match(key)
    return _unquoted(word[0]) if word else ""


def looks_like_counter(name: str) -> bool:
    """Only a convention: `pg_stat_activity_count` is a gauge, and `node_vmstat_pgfault` a counter."""
    return name.endswith(_COUNTER_ENDINGS)


def with_total(key: str) -> str:
    """OpenMetrics names a counter's family without `_total`. Beside that counter, a series of that name is a gauge.

    >>> with_total('alloc_bytes{job="a"}')
    'alloc_bytes_total{job="a"}'
    """
    name, brace, labels = key.partition("{")
    return f"{name}_total{brace}{labels}"


def exported(labels: Mapping[str, str], taken: Collection[str] = ()) -> dict[str, str]:
    """Under names that any Prometheus and Alertmanager take. One that is taken gets `exported_` before it.

    >>> exported({"__name__": "up", "key": "a", "k8s.pod": "b"}, taken=["key"])
    {'metric': 'up', 'exported_key': 'a', 'k8s_pod': 'b'}
    """
    found = {"metric": labels[NAME]} if NAME in labels else {}
    # Names that need no change go first, so that they keep them.
    for name in sorted(labels, key=lambda name: name in found or name in taken or _valid_name(name) != name):
        if name != NAME:
            free = _valid_name(name)
            while free in found or free in taken or free == NAME:
                free = f"exported_{free}"
            found[free] = labels[name]
    return found


@lru_cache(1024)
def _valid_name(name: str) -> str:
    return re.sub(r"\W|^(?=\d|$)", "_", name, flags=re.ASCII)


def label_list(labels: Mapping[str, str]) -> str:
    return ",".join(f"{_word(name)}={_quoted(value)}" for name, value in sorted(labels.items()) if name != NAME)


def series_batch(
    keys: list[str],
    times: np.ndarray,
    values: np.ndarray,
    ended: np.ndarray,
    problems: Mapping[int, str],
    unread: Sequence[str] = (),
) -> Batch:
    """Where `ended`, a sample marks its series' end. `unread` says why further samples could not be read at all."""
    said = {}
    for index in np.flatnonzero(~np.isfinite(values) & ~ended).tolist():
        said[index] = f"{keys[index][:200]} is {values[index]}, not a finite number"
    for index in np.flatnonzero((times < 0) & ~ended).tolist():
        said[index] = f"{keys[index][:200]} has a time before 1970"
    said |= problems
    ends: dict[str, float] = {}
    if ended.any():
        for index in np.flatnonzero(ended).tolist():
            if not said.pop(index, None):
                ends[keys[index]] = max(times.item(index), ends.get(keys[index], 0))
        places = np.cumsum(~ended) - 1
        said = {places.item(index): problem for index, problem in said.items()}
        keys, times, values = list(compress(keys, (~ended).tolist())), times[~ended], values[~ended]
    if unread:
        said |= enumerate(unread, len(keys))
        padding = (0, len(unread))
        keys, times, values = keys + [""] * len(unread), np.pad(times, padding), np.pad(values, padding)
    faults = {index: Fault(None, problem) for index, problem in said.items()}
    return Batch(keys, times, values[:, None], faults, ended_keys=ends)


def _word(text: str) -> str:
    return text if _IS_BARE(text) else _quoted(text)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'


def _unquoted(word: str) -> str:
    if not word.startswith('"'):
        return word
    if "\\" not in word:
        return word[1:-1]
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], word[1:-1])
