"""Pages of keys, and rebuilding a ledger from them and its log.

A page holds a fixed range of rows, and the number of the last entry before it was dumped. So pages need not be of one
moment: each is loaded when the replay reaches its entry, and until then its rows are left out. A page
names its arrays and describes the detector's state, so a release with other maths can read it.
"""

import mmap
import struct
from collections.abc import Callable, Iterable
from itertools import chain, compress
from typing import Any

import cramjam
import numpy as np

from amiss.maths.detector import States
from amiss.records.pacing import paced
from amiss.settings import Limits
from amiss.usecases.engine import packing
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.ledger import Ledger, Records

_PAGE_START = struct.Struct("<BQI")
"""The format, the last entry's number, and the page's own."""


def dump_page(ledger: Ledger, page: int) -> bytes:
    keys, first = ledger.keys, page * ledger.page_rows
    rows = first + keys.used[first : first + ledger.page_rows].nonzero()[0]
    dumped = keys.dump(rows)
    header = {"keys": keys.names_at(rows), "arrays": list(dumped), "layout": States.layout()}
    packed = packing.pack(header, rows, *dumped.values())
    ledger.dirty.discard(page)
    # Only runs of zeros are worth looking for: a closer search takes three times as long, and saves a thirtieth.
    compressed = cramjam.lz4.compress_block(packed, mode="fast", acceleration=16)
    return _PAGE_START.pack(packing.FORMAT, ledger.number, page) + memoryview(compressed)


def restore(
    limits: Limits, pages: Iterable[bytes], entries: Iterable[bytes], ledger_type: Callable[..., Ledger] = Ledger
) -> Ledger:
    waiting = _WaitingPages(pages)
    unpacked = map(packing.unpack, entries)
    (_, _, (definition, page_rows, types, *_)), _ = restart = next(unpacked)
    ledger = ledger_type(Definition.from_document(definition), limits, keeps_log=False)
    ledger.page_rows, ledger.types = page_rows, types
    for (number, step, header), arrays in paced(chain([restart], unpacked)):
        if arrays:
            _redo_on_rows(ledger, step, header, arrays, waiting.lets_through(arrays[0] // ledger.page_rows))
        elif step != "restart":
            getattr(ledger, step)(Definition.from_document(header) if step == "define" else header)
        ledger.number = number
        waiting.load_due(ledger)
    if waiting.pages:
        raise ValueError("a page of the stream is newer than its log")
    ledger.keeps_log = True
    ledger.keys.recount()
    return ledger


class _WaitingPages:
    def __init__(self, pages: Iterable[bytes]) -> None:
        self.pages: list[Any] = sorted(
            ((*_PAGE_START.unpack_from(page), _off_the_heap(page)) for page in pages), key=lambda each: -each[1]
        )
        packing.require_format(max((each[0] for each in self.pages), default=0))
        places = [each[2] for each in self.pages]
        self._awaited = np.zeros(max(places, default=-1) + 2, bool)
        self._awaited[places] = True

    def lets_through(self, places: np.ndarray) -> np.ndarray:
        return ~self._awaited.take(places, mode="clip")

    def load_due(self, ledger: Ledger) -> None:
        for _ in paced(iter(lambda: bool(self.pages) and self.pages[-1][1] <= ledger.number, False)):
            _, _, place, page = self.pages.pop()
            header, (rows, *arrays) = packing.unpack(bytes(cramjam.lz4.decompress_block(page[_PAGE_START.size :])))
            ledger.keys.reserve((len(self._awaited) - 1) * ledger.page_rows)
            ledger.load_page(rows, header, arrays)
            ledger.dirty.discard(place)
            self._awaited[place] = False


def _off_the_heap(page: bytes) -> mmap.mmap:
    """The heap would not give the pages' memory back, and a worker would hold the stream twice for good."""
    mapped = mmap.mmap(-1, len(page), mmap.MAP_PRIVATE)
    mapped.write(page)
    return mapped


def _redo_on_rows(ledger: Ledger, step: str, header: Any, arrays: list[Any], due: np.ndarray) -> None:
    if not due.any():
        return
    rows = arrays[0][due].astype(np.int64)
    if step == "overwrite":
        ledger.overwrite(rows, np.asarray(cramjam.lz4.decompress_block(arrays[1].tobytes()))[None], header)
        return
    by_row: list[Any] = [None if array is None else array[due] for array in arrays[1:]]
    if step == "advance":
        places, *records = by_row
        ledger.remember(rows, ledger.advance(Records(rows, *records), places, *header))
    elif step == "admit":
        ledger.admit(rows, list(compress(header, due)), *by_row)
    elif step == "assign":
        ledger.assign(rows, header, *by_row)
    else:
        getattr(ledger, step)(rows, *by_row, *(header or ()))
