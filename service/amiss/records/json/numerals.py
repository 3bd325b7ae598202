"""simdjson, which turns text into an array of numbers with no Python object for each."""

from contextlib import suppress
from typing import Any

import numpy as np
import simdjson

NOT_ALL_NUMBERS = (ValueError, TypeError, RuntimeError)

PIECE_BYTES = 1 << 18
"""Text of this size is parsed within the processor's cache, and with no fresh memory."""

_KEPT_PARSER_BYTES = 4 * PIECE_BYTES
_kept_parser = simdjson.Parser()


def parse_lazily(text: bytes) -> Any:
    # A parser keeps the buffers of the largest text that it has seen.
    return (_kept_parser if len(text) < _KEPT_PARSER_BYTES else simdjson.Parser()).parse(text)


def read_numerals(text: bytes) -> np.ndarray | None:
    """Numbers as JSON writes them, each followed by a comma.

    >>> read_numerals(b"1,2.5,"), read_numerals(b"1,true,"), read_numerals(b"1,[2],")
    (array([1. , 2.5]), None, None)
    """
    with suppress(*NOT_ALL_NUMBERS):
        return None if b"[" in text else np.frombuffer(parse_lazily(b"[%b0]" % text).as_buffer(of_type="d"))[:-1]
    return None
