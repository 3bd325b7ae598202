"""Why a record, or a whole request, cannot be used."""

from functools import lru_cache
from typing import NamedTuple

from amiss.errors import TooLarge, Unusable
from amiss.settings import Limits


class Fault(NamedTuple):
    """Why a record cannot be used."""

    field: str | None
    message: str

    def sentence(self, index: int) -> str:
        return f"record {index}{'' if self.field is None else f', field {self.field!r}'}: {self.message}"


class NoRecord(Fault):
    """Of a line that was never meant for a record, such as a message in a log. It keeps its index, and is skipped."""


Faults = dict[int, Fault]


@lru_cache(256)
def wrong_width(found: int, wanted: int) -> Fault:
    return Fault(None, f"it has {found:,} value{'s' * (found != 1)}, but there should be {wanted:,}")


def of_records(faults: Faults) -> Faults:
    return {index: fault for index, fault in faults.items() if not isinstance(fault, NoRecord)}


def skipped_lines(faults: Faults) -> list[str]:
    """A warning, if some are no records."""
    lines = [fault.message for fault in faults.values() if isinstance(fault, NoRecord)]
    count = "1 line was" if len(lines) == 1 else f"{len(lines):,} lines were"
    return [f"{count} skipped: {first}" for first in lines[:1]]


def refuse_faults(faults: Faults, way_out: str) -> None:
    if faults := of_records(faults):
        first = min(faults)
        others = f" ({len(faults) - 1:,} more records have faults)" if len(faults) > 1 else ""
        raise Unusable(f"{faults[first].sentence(first)}{others}; {way_out}")


def too_many(what: str, limits: Limits) -> TooLarge:
    return TooLarge(f"the request has more {what} than {limits.named(what)}; send fewer at a time")
