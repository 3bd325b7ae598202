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


Faults = dict[int, Fault]


@lru_cache(256)
def wrong_width(found: int, wanted: int) -> Fault:
    return Fault(None, f"it has {found:,} value{'s' * (found != 1)}, but there should be {wanted:,}")


def refuse_faults(faults: Faults, way_out: str) -> None:
    if faults:
        first = min(faults)
        others = f" ({len(faults) - 1:,} more records have faults)" if len(faults) > 1 else ""
        raise Unusable(f"{faults[first].sentence(first)}{others}; {way_out}")


def too_many(what: str, limits: Limits) -> TooLarge:
    return TooLarge(f"the request has more {what} than {limits.named(what)}; send fewer at a time")
