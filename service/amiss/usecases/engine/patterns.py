"""Matches many keys against many patterns, with a trigram index so that few pairs need to be compared."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from amiss.records.pacing import in_pieces, slices
from amiss.usecases.engine.rules import matcher

_HASH_BITS = 12
_ALWAYS = 1 << _HASH_BITS
"""Stands for a trigram that every key has."""
_TRIGRAMS_A_PATTERN = 8
_KEYS_AT_A_TIME = 1024
# It pads keys and patterns, so that even a short prefix or suffix has a trigram.
_EDGE = "\0\0"


class PatternSet:
    """
    >>> np.unpackbits(PatternSet(["db-*", "*-1", "*"]).match(["db-2", "web-1"]), axis=1, count=3).tolist()
    [[1, 0, 1], [0, 1, 1]]
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self._matchers = list(map(matcher, patterns))
        trigrams = [
            {trigram for part in f"{_EDGE}{pattern}{_EDGE}".split("*") for trigram in _trigrams(part).tolist()}
            for piece in in_pieces(patterns, 100)
            for pattern in piece
        ]
        # The trigrams that fewest patterns share tell them apart best.
        shared = Counter(trigram for own in trigrams for trigram in own)
        self._required = np.full((len(patterns), _TRIGRAMS_A_PATTERN), _ALWAYS)
        for required, own in zip(self._required, trigrams, strict=True):
            required[: len(own)] = sorted(own, key=shared.__getitem__)[:_TRIGRAMS_A_PATTERN]

    def match(self, keys: Sequence[str]) -> np.ndarray:
        """For each key, a bit for each pattern, packed into bytes."""
        return np.concatenate([self._match(keys[piece]) for piece in slices(len(keys), _KEYS_AT_A_TIME)])

    def _match(self, keys: Sequence[str]) -> np.ndarray:
        trigrams = _trigrams(_EDGE.join(["", *keys, ""]))
        holders = np.repeat(np.arange(len(keys)), [len(key) + len(_EDGE) for key in keys])
        present = np.zeros((_ALWAYS + 1, len(keys)), bool)
        present[trigrams, holders] = present[_ALWAYS] = True
        possible = np.bitwise_and.reduce(np.packbits(present, axis=1)[self._required], axis=1)
        matches = np.unpackbits(possible, axis=1, count=len(keys)).view(bool)
        patterns, places = np.divmod(np.flatnonzero(matches), len(keys))
        for piece in slices(len(places), 20_000):
            pairs = zip(patterns[piece].tolist(), places[piece].tolist(), strict=True)
            matches[patterns[piece], places[piece]] = [self._matchers[number](keys[at]) for number, at in pairs]
        return np.packbits(matches.T, axis=1)


def _trigrams(text: str) -> np.ndarray:
    """A hash of each three characters in a row."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return ((codes[:-2] * 65_599 + codes[1:-1]) * 65_599 + codes[2:]) * 2_654_435_761 >> 32 - _HASH_BITS
