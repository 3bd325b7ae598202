"""Reads Parquet."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.compute as pc  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

from amiss.errors import TooLarge, Unreadable
from amiss.records.cells import LARGEST_EXACT, Cells
from amiss.records.faults import too_many
from amiss.records.pieces import Columns, Piece
from amiss.settings import Limits

_VALUES_AT_A_TIME = 1 << 18


def read_parquet(file: BinaryIO, limits: Limits, *, limited: bool = True) -> Iterator[Piece]:
    """If it is `limited`, it is held to the limits of a request before anything is unpacked."""
    try:
        about = pq.read_metadata(file)
        # Text stays in a dictionary, since a long one may stand in every row. Lists are no fields, and stay unread.
        flat = [
            column for column in map(about.schema.column, range(about.num_columns)) if not column.max_repetition_level
        ]
        if limited:
            _check_size(about, flat, limits)
        paths, deltas = [column.path for column in flat], _delta_coded(about)
        coded, in_utc = set(paths) - set(deltas), {column.path for column in flat if column.physical_type == "INT96"}
        reader = pq.ParquetFile(
            file,
            metadata=about,
            read_dictionary=coded,
            pre_buffer=False,
            arrow_extensions_enabled=False,
            coerce_int96_timestamp_unit="us",
        )
        rows = _VALUES_AT_A_TIME // max(len(paths), 1)
        if limited and deltas:  # Each row may repeat all of the text before it.
            rows = min(rows, 4 * limits.body_bytes // max(sum(deltas.values()), 1))
        yield Columns(0, paths, {path: [] for path in paths})
        text_bytes = 0
        for batch in reader.iter_batches(rows + 1, columns=paths, use_threads=False):
            table = pa.Table.from_batches([batch])
            while any(map(pa.types.is_struct, table.schema.types)):
                table = table.flatten()
            arrays = {name: column.chunk(0) for name, column in zip(table.column_names, table.columns, strict=True)}
            arrays |= {name: arrays[name].cast(pa.timestamp("us", "UTC")) for name in in_utc}  # As Spark writes times.
            text_bytes += sum(map(_text_bytes, arrays.values()))
            if limited and text_bytes > limits.body_bytes:
                raise _too_large(limits)
            yield Columns(len(table), list(arrays), {name: _cells(array) for name, array in arrays.items()})
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise Unreadable(f"the Parquet file is damaged or cut short ({str(error).strip()}); save it again") from None


def _check_size(about: Any, columns: list[Any], limits: Limits) -> None:
    groups = list(map(about.row_group, range(about.num_row_groups)))
    rows = sum(group.num_rows for group in groups)
    if rows > limits.records:
        raise too_many("records", limits)
    if rows * about.num_columns > 2 * limits.values:
        raise too_many("values", limits)
    fixed = rows * sum(column.length for column in columns if column.length > 0)  # Also where they are null.
    if max(fixed, sum(group.total_byte_size for group in groups)) > limits.body_bytes + 8 * rows * about.num_columns:
        raise _too_large(limits)


def _delta_coded(about: Any) -> dict[str, int]:
    """The columns of text that cannot be read into a dictionary, and the bytes of their largest chunks."""
    groups = map(about.row_group, range(about.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    coded = (chunk for chunk in chunks if any(name.endswith("BYTE_ARRAY") for name in chunk.encodings))
    return dict(sorted((chunk.path_in_schema, chunk.total_uncompressed_size) for chunk in coded))


def _too_large(limits: Limits) -> TooLarge:
    return TooLarge(f"unpacked, the Parquet file has more bytes than {limits.named('body_bytes')}; send fewer records")


def _text_bytes(array: Any) -> int:
    """The file's own sizes count a text once, however many rows hold it."""
    is_coded = pa.types.is_dictionary(array.type)
    words = array.dictionary if is_coded else array
    if not str(words.type).endswith(("string", "binary")):
        return 0
    lengths = pc.binary_length(words)
    return pc.sum(lengths.take(array.indices) if is_coded else lengths, min_count=0).as_py()


def _cells(array: Any) -> Cells:
    kind = array.type
    if pa.types.is_dictionary(kind):
        words = np.array([*_as_list(array.dictionary), None], object)
        return words[array.indices.fill_null(len(array.dictionary)).to_numpy()].tolist()
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if not (np.abs(values) >= LARGEST_EXACT).any():
            return values
    return _as_list(array)


def _as_list(array: Any) -> list[Any]:
    if pa.types.is_duration(array.type):
        return [None if count is None else f"{count} {array.type.unit}" for count in array.cast(pa.int64()).to_pylist()]
    if "binary" in str(array.type):  # Some writers mark no column as text. Other bytes, such as a UUID's, are spelled.
        return [None if each is None else each.decode(errors="backslashreplace") for each in array.to_pylist()]
    is_text = pa.types.is_temporal(array.type) or pa.types.is_decimal(array.type)
    return (array.cast(pa.string()) if is_text else array).to_pylist()
