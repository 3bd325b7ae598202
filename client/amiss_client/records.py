"""Records in any form that a caller has them, as JSON. NumPy, pandas and Polars are never imported."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from os import PathLike
from typing import Any, NamedTuple, Protocol

from amiss_client.replies import Document


class _ArrayLike(Protocol):
    def __array__(self) -> Any: ...


Records = Mapping[str, Any] | Iterable[Any] | _ArrayLike
"""One dict, a dict of columns, an iterable of dicts, rows or numbers, a NumPy array, or a DataFrame or Series."""


class Table(NamedTuple):
    rows: Any
    """A list or an array, which can be sliced."""
    names: list[str] | None = None
    """Of the columns, if the rows are bare values that came with names."""

    @property
    def width(self) -> int:
        """The values in a record, judging by the first."""
        first = self.rows[0] if len(self.rows) else 0
        return max(len(first), 1) if hasattr(first, "__len__") else 1

    def body(self, rows: Any, options: Document) -> bytes:
        """A request's body with these of its rows."""
        if self.names is not None:
            # Beside bare rows, `fields` names the columns, so the caller's choice among them goes as `only`.
            options = {"only" if name == "fields" else name: value for name, value in options.items()}
            options["fields"] = self.names
        return to_json({**options, "records": rows})


def table_of(records: Any) -> Table:
    if isinstance(records, list):
        return Table(records)
    if isinstance(records, Mapping):
        is_columns = records and all(map(_is_column, records.values()))
        return _from_columns(records.items()) if is_columns else Table([records])
    if isinstance(records, str | bytes | PathLike):
        raise TypeError(f"records must be dicts, rows, an array or a DataFrame, not {type(records).__name__}")
    if hasattr(records, "to_frame") and not hasattr(records, "columns"):  # a Series
        records = records.to_frame()
    if hasattr(records, "iloc"):
        return _from_pandas(records)
    if hasattr(records, "to_pydict"):  # Arrow
        return _from_columns(records.to_pydict().items())
    if hasattr(records, "get_columns"):  # Polars
        return _from_columns((column.name, column.to_list()) for column in records.get_columns())
    if hasattr(records, "dtype"):
        names = records.dtype.names
        return _from_columns((name, records[name]) for name in names) if names else Table(records)
    return Table(list(records))


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1


def _from_pandas(frame: Any) -> Table:
    if list(frame.columns) == list(range(frame.shape[1])):  # pandas's own numbering names nothing
        return Table(frame.to_numpy())
    # An index of times or text is a record's time or key. One of numbers would be learned as a field.
    levels = (frame.index.get_level_values(level) for level in range(frame.index.nlevels))
    index = {level.name or ("time" if level.dtype.kind == "M" else None): level for level in levels}
    kept = [(name, level) for name, level in index.items() if name and level.dtype.kind not in "iuf"]
    return _from_columns([*(each for each in kept if each[0] not in frame.columns), *frame.items()])


def _from_columns(named: Iterable[tuple[Any, Any]]) -> Table:
    # Column by column, since one array for all would turn a key such as 17 into 17.0.
    columns = [(str(name), column.tolist() if hasattr(column, "tolist") else column) for name, column in named]
    if len(lengths := {len(column) for _, column in columns}) > 1:
        raise ValueError(f"the columns have different lengths: {sorted(lengths)}")
    return Table(list(zip(*(column for _, column in columns), strict=True)), [name for name, _ in columns])


def plain(value: Any) -> Any:
    """A copy that holds only JSON's types, with None for NaN and the like, which Amiss takes as missing.

    >>> from datetime import date
    >>> plain({"day": date(2027, 1, 4), "load": (0.5, float("nan"))})
    {'day': '2027-01-04', 'load': [0.5, None]}
    """
    if isinstance(value, float):
        return value if value == value else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [plain(each) for each in value]
    return plain(_simpler(value))


def _simpler(value: Any) -> Any:
    """One step toward JSON. An unknown type goes as its text, which is an error only in a field that is learned."""
    if hasattr(value, "to_dict") and hasattr(value, "iloc"):  # a row of a DataFrame
        return value.to_dict()
    if hasattr(value, "tolist"):
        simpler = value.tolist()
        return float(value) if type(simpler) is type(value) else simpler  # NumPy's long double stays one
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Enum):
        return value.value
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


_strict = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False, default=_simpler).encode


def to_json(document: Any) -> bytes:
    try:
        return _strict(document).encode()
    except (ValueError, TypeError):
        # Only a body with NaN, an infinity or an odd key pays for a walk in Python.
        return json.dumps(plain(document), separators=(",", ":")).encode()
