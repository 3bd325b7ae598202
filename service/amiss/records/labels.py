"""The key and the time of each record."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np

from amiss.records.cells import LARGEST_EXACT, quote
from amiss.records.faults import Fault, Faults
from amiss.records.pacing import in_pieces
from amiss.records.table import Table
from amiss.records.times import iso_time
from amiss.settings import Limits

_DAY = 86_400
_KEY_VALUE = re.compile(r'(?:^|,)(?:"((?:[^"]|"")*+)"|([^,"]*))')


def join_key(values: Sequence[str]) -> str:
    """The values with commas between. If one of several holds a comma, they are quoted as in CSV.

    >>> join_key(["x", "y"]), join_key(["x,y", "z"]), join_key(["x,y"])
    ('x,y', '"x,y",z', 'x,y')
    """
    key = ",".join(values)
    if len(values) == 1 or key.count(",") < len(values):
        return key
    return ",".join('"' + each.replace('"', '""') + '"' if "," in each or '"' in each else each for each in values)


def split_key(key: str, count: int) -> list[str]:
    """The `count` values of a key. Release 0.2.0 stored keys unquoted; their spare commas go to the last value.

    >>> split_key('"x,y",z', 2), split_key("x,y,z", 2)
    (['x,y', 'z'], ['x', 'y,z'])
    """
    values = [quoted.replace('""', '"') or bare for quoted, bare in _KEY_VALUE.findall(key)] if '"' in key else []
    return values if len(values) == count and join_key(values) == key else key.split(",", count - 1)


def read_keys(
    table: Table, fields: Sequence[str], limits: Limits, faults: Faults, optional: Collection[str] = ()
) -> list[str]:
    """Each record's key. Records without one are added to `faults`, but an `optional` field is `-` where it lacks."""
    if not fields:
        return [""] * table.size
    parts = [_key_parts(table, name, {} if name in optional else faults) for name in fields]
    keys = parts[0] if len(parts) == 1 else list(chain.from_iterable(map(_keys, in_pieces(zip(*parts, strict=True)))))
    return without_long_keys(keys, fields[0], limits, faults)


def _keys(rows: list[tuple[str, ...]]) -> list[str]:
    keys = list(map(",".join, rows))
    return keys if "".join(keys).count(",") == len(rows) * (len(rows[0]) - 1) else list(map(join_key, rows))


def without_long_keys(keys: list[str], field: str | None, limits: Limits, faults: Faults) -> list[str]:
    """Those past the limit are blanked, since many records may share one, and their records added to `faults`."""
    if max(map(len, keys), default=0) * 4 <= limits.key_bytes:
        return keys
    fault = Fault(field, f"the key has more bytes than {limits.named('key_bytes')}")
    long = {key for key in set(keys) if len(key.encode()) > limits.key_bytes}
    faults.update({index: fault for index, key in enumerate(keys) if key in long and index not in faults})
    return ["" if key in long else key for key in keys]


def latest_time(now: float) -> float:
    """One record from further ahead would make all of its key's real ones late."""
    return now + _DAY


def refuse_future(times: np.ndarray, now: float, field: str | None, faults: Faults) -> None:
    for index in np.flatnonzero(times > latest_time(now)).tolist():
        faults.setdefault(index, Fault(field, f"the time is over a day ahead of the server's, {iso_time(now)}"))


def _key_parts(table: Table, field: str, faults: Faults) -> list[str]:
    parts: list[str] = []
    for cells in table.parts(field, exact=True):
        types = set(map(type, cells))
        if types == {str} and "" not in cells:
            parts += cells
        elif types == {float} and all(map(float.is_integer, cells)) and max(map(abs, cells)) < LARGEST_EXACT:
            parts += map(str, map(int, cells))
        else:
            for cell in cells:
                if fault := _key_fault(field, cell):
                    faults.setdefault(len(parts), fault)
                # Senders differ in whether they write a whole number as 7 or 7.0.
                part = "-" if fault else int(cell) if type(cell) is float and cell.is_integer() else cell
                parts.append(str(part).lower() if type(part) is bool else str(part))
    return parts


def _key_fault(field: str, cell: Any) -> Fault | None:
    if cell is None or cell == "":
        return Fault(field, "the key is missing")
    if type(cell) in (list, dict):
        return Fault(field, f"{quote(cell)} cannot be a key; use text or a number")
    if type(cell) is float and abs(cell) >= LARGEST_EXACT:
        return Fault(field, f"{quote(cell)} has too few digits to tell keys apart; send it as text")
    return None
