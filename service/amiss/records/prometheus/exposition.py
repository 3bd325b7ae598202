"""Keys' latest bands in Prometheus's text format."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
import orjson

from amiss.records.pacing import paced
from amiss.records.prometheus.series import exported, label_list, labels_of, name_of

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

FAMILIES = {
    "amiss_value": "The key's latest value; for a counter, its rate.",
    "amiss_expected": "The value that was expected.",
    "amiss_low": "The lower end of the expected range.",
    "amiss_high": "The upper end of the expected range.",
    "amiss_score": "The score of the key's latest record.",
    "amiss_alerting": "1 while the key has an open alert, else 0.",
    "amiss_seconds_to_limit": "Until a steady trend reaches the ceiling or floor, within two weeks; 0 once past it.",
}

# Most keys are already in the text format, but for their name.
_PLAIN_KEY = re.compile(r'([\w:.]+)\{((?:(?!metric=|__name__=)[A-Za-z_]\w*+="[^"\\]*+",?)++)\}', re.ASCII).fullmatch


class Bands(NamedTuple):
    """Some keys' fields."""

    labels: list[str]
    numbers: np.ndarray
    """(families, labels), NaN where unknown."""
    renamed: Mapping[int, str] = {}
    """The keys, by their places, of the series whose labels have other names here."""


def series_bands(keys: Sequence[str], numbers: np.ndarray) -> Bands:
    """A Prometheus may write back all that it scrapes. Bands of bands would then multiply without end."""
    kept = [not (key.startswith("amiss_") and name_of(key) in FAMILIES) for key in keys]
    labels, renamed = [], {}
    for at, key in enumerate(compress(keys, kept)):
        if plain := _PLAIN_KEY(key):
            labels.append(f'metric="{plain[1]}",{plain[2]}')
        else:
            names, renamed[at] = exported(labels_of(key)), key
            metric = {"metric": names.pop("metric")} if "metric" in names else {}
            labels.append(",".join(filter(None, map(label_list, (metric, names)))))
    return Bands(labels, numbers.reshape(len(FAMILIES), -1)[:, kept], renamed)


def field_bands(keys: Sequence[str], fields: Sequence[str], numbers: np.ndarray) -> Bands:
    """`numbers` is (families, keys, fields)."""
    of_keys = [label_list({"key": key}) for key in keys]
    of_fields = [label_list({"field": name}) for name in fields]
    return Bands([f"{key},{name}" for key in of_keys for name in of_fields], numbers.reshape(len(FAMILIES), -1))


def _tell_apart(pieces: Sequence[Bands]) -> None:
    """The labels `a.b` and `a_b` get one name here. Where that makes two series one, a label has the whole key."""
    counts = Counter(chain.from_iterable(piece.labels for piece in pieces))
    for labels, _, renamed in paced(pieces):
        for at, key in renamed.items():
            if counts[labels[at]] > 1:
                labels[at] += "," + label_list({"amiss_series": key})


def exposition(pieces: Sequence[Bands]) -> Iterator[bytes]:
    """What is not known, such as a band during warm-up, has no line."""
    if any(piece.renamed for piece in pieces):
        _tell_apart(pieces)
    for row, (family, meaning) in enumerate(FAMILIES.items()):
        yield f"# HELP {family} {meaning}\n# TYPE {family} gauge\n".encode()
        for labels, numbers, _ in paced(pieces):
            known = np.isfinite(numbers[row])
            if known.any():
                texts = orjson.dumps(numbers[row, known], option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1].split(",")
                lines = zip(compress(labels, known.tolist()), texts, strict=True)
                yield "".join([f"{family}{{{own}}} {text}\n" for own, text in lines]).encode(errors="replace")
