"""Reads protobuf series at the speed of its C parser.

A sender repeats the same labels for ever, and decoding them in Python would cost ten times all the rest. So a request
is read through two views. Its outline has the labels and no numbers: the bytes of a series are then the same each time,
and are decoded once. Its contents are the numbers alone, in the same order.
"""

import time
from collections.abc import Callable, Hashable
from typing import ClassVar, Generic, TypeVar

import msgspec
from google.protobuf.message import Message

from amiss.records.faults import too_many
from amiss.records.pacing import TURN_SECONDS, pause
from amiss.settings import MIB, Limits

MEDIA_TYPE = "application/x-protobuf"

_ENTRY_BYTES = 200
# How the repeated fields of the views begin (numbers 1 to 5, 7 and 9), in the short form or a padded one.
_REPEATED_TAGS = bytes(number << 3 | 2 | padded for number in (1, 2, 3, 4, 5, 7, 9) for padded in (0, 128))

Value = TypeVar("Value")
View = TypeVar("View", bound=Message)


class Memo(dict[Hashable, Value], Generic[Value]):
    """What `work` made of encoded labels. That is slow, so it pauses. When all are full together, they start again."""

    _all: ClassVar[list[dict]] = []
    _bytes, _most_bytes, _next_pause = 0, 0, 0.0

    def __init__(self, work: Callable[..., Value]) -> None:
        self._work = work
        Memo._all.append(self)

    @staticmethod
    def keep_within(limits: Limits) -> None:
        """A series' labels take under a fiftieth of the memory that its key does, so these hold every key's."""
        Memo._most_bytes = limits.stream_memory_bytes // 16

    def __missing__(self, encoded: Hashable) -> Value:
        value = self[encoded] = self._work(encoded)
        Memo._bytes += len(repr(value)) + len(msgspec.msgpack.encode(encoded)) + _ENTRY_BYTES
        if Memo._bytes > Memo._most_bytes:
            Memo._bytes = 0
            for memo in Memo._all:
                memo.clear()
        if time.monotonic() > Memo._next_pause:
            pause()
            Memo._next_pause = time.monotonic() + TURN_SECONDS
        return value


def check_size(message: bytes, limits: Limits) -> None:
    """Decoding takes memory for each repeated field, however small, so their number is bounded first."""
    most = limits.values + 100_000
    if len(message) > most and len(message) - len(message.translate(None, _REPEATED_TAGS)) > most:
        raise too_many("values", limits)


def outline(message: bytes, view: type[Message], encoded: type[View]) -> View:
    """The fields that `view` names and no others, read again as `encoded`."""
    kept = view.FromString(message)
    _rest(message)
    kept.DiscardUnknownFields()
    _rest(message)
    return encoded.FromString(kept.SerializeToString())


def _rest(message: bytes) -> None:
    if len(message) > 8 * MIB:
        pause()
