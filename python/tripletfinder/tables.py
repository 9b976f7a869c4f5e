"""Tables as structured arrays: from DataFrames and the like, and from and to CSV and .npy."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any

import numpy as np

from .cdata import NO_ID, Array, call, ffi, lib, view
from .common import Error, FilePath

# A DataFrame, a structured array, a mapping of names to arrays, or a pyarrow or polars table.
TableLike = Any
Columns = dict[str, Array]

BATCH_ROWS = 1 << 20


def records(columns: Mapping[str, Array]) -> Array:
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise Error(f"the columns differ in length: {lengths}")
    dtype = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    table = np.empty(max(lengths.values(), default=0), dtype)
    for name, column in columns.items():
        table[name] = column
    return table


def concatenated(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def columns_of(table: TableLike) -> Columns:
    if isinstance(table, np.ndarray):
        names = table.dtype.names
    else:
        names = getattr(table, "column_names", None) or getattr(table, "columns", None)
        names = list(table) if isinstance(table, Mapping) else names
    if names is None:
        raise TypeError(
            "expected named columns, as in a DataFrame, a structured array or {'tube_id': ..., ...}, "
            f"not {type(table).__name__}"
        )
    columns = {str(name): np.asarray(table[name]) for name in names}
    for name, column in columns.items():
        if column.ndim == 0:
            raise Error(f"{name} is one value, not a column")
    index = getattr(table, "index", None)
    for name in getattr(index, "names", ()):  # pandas: set_index("hit_id") must not lose the ids
        if name is not None:
            columns.setdefault(str(name), np.asarray(table.index.get_level_values(name)))
    return columns


def numbers_in(columns: Mapping[str, Array]) -> Array:
    """The columns that hold plain numbers. Any other keeps its name, so that using it is an error."""
    numbers = {}
    for name, column in columns.items():
        if column.dtype.kind == "O" and all(isinstance(item, int | float) for item in column):
            column = np.array(column.tolist())
        if column.dtype.kind in "mM":
            column = column.astype(f"{column.dtype.kind}8[ns]")
            column = column.astype(np.int64) if not np.isnat(column).any() else np.full(len(column), "?")
        is_plain = column.ndim == 1 and column.dtype.kind in "iuf"
        plain_name = re.sub(r"[^A-Za-z0-9.]", "_", name)  # punctuation does not count in a name
        numbers[plain_name] = column if is_plain else np.zeros(len(column), "S1")
    return records(numbers)


def write_npy(file: IO[bytes], batches: Iterable[Array]) -> None:
    """There must be a batch, if only an empty one. NumPy leaves room in a header for its length to grow."""
    count, dtype = 0, None
    for batch in batches:
        dtype = batch.dtype if dtype is None else dtype
        if batch.dtype != dtype:
            changed = [name for name in dtype.names or () if batch.dtype[name] != dtype[name]]
            raise Error(f"{', '.join(changed)} has missing values after row {count}")
        count += len(batch)
        file.seek(0)
        header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": (count,)}
        np.lib.format.write_array_header_1_0(file, header)
        file.seek(0, os.SEEK_END)
        file.write(np.ascontiguousarray(batch).view(np.uint8).data)
    file.flush()


def read_csv(path: FilePath, **kinds: str) -> Columns:
    """Reads the named columns as the command would. A kind is integer, number or time; ? makes it optional.

    An optional column that the file lacks is left out. A time X_ns gives its floor, and X_frac_ns.
    """
    names = [ffi.new("char[]", name.encode()) for name in kinds]
    wanted = [
        {"name": name, "optional": "?" in kind} for name, kind in zip(names, kinds.values(), strict=True)
    ]
    codes = [getattr(lib, "CELL_" + kind.rstrip("?").upper()) for kind in kinds.values()]
    cells = ffi.new("Cells *")
    try:
        call(lib.cells_read, os.fsencode(path), ffi.new("Column[]", wanted), codes, len(kinds), cells)
        rows = view(cells.cells, cells.row_count * len(kinds)).reshape(-1, len(kinds))
        columns = {}
        for place, (name, code) in enumerate(zip(kinds, codes, strict=True)):
            if cells.has_column[place] or "?" not in kinds[name]:
                columns[name] = rows["real" if code == lib.CELL_NUMBER else "whole"][:, place].copy()
                if code == lib.CELL_TIME:
                    columns[name.replace("_ns", "_frac_ns")] = rows["real"][:, place].copy()
        return columns
    finally:
        lib.cells_release(cells)


def write_csv(file: IO[bytes], columns: Mapping[str, Array]) -> None:
    """NaN, None and NO_ID become empty cells, and t0_ns takes in its fraction."""
    columns = dict(columns)
    if "t0_frac_ns" in columns:
        columns["t0_ns"] = exact_times(columns["t0_ns"], columns.pop("t0_frac_ns"))
    lines = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(lines, lineterminator="\n")
    writer.writerow(columns)
    for start in range(0, max(map(len, columns.values()), default=0), BATCH_ROWS):
        parts = [column[start : start + BATCH_ROWS] for column in columns.values()]
        writer.writerows(zip(*map(cells_of, parts), strict=True))
    lines.detach().flush()


def exact_times(floors_ns: Array, fractions_ns: Array) -> Array:
    texts = []
    for floor, fraction in zip(floors_ns.tolist(), fractions_ns.tolist(), strict=True):
        count = 0 if np.isnan(fraction) else floor * 10**9 + round(fraction * 1e9)
        digits = f"{'-' * (count < 0)}{abs(count) // 10**9}.{abs(count) % 10**9:09}"
        texts.append("" if np.isnan(fraction) else digits)
    return np.array(texts, str)


def cells_of(column: Array) -> list[str]:
    cells = (column.astype(np.int8) if column.dtype == bool else column).astype(str).tolist()
    return ["" if cell in ("nan", "None", "<NA>", str(NO_ID)) else cell for cell in cells]


def look_up(keys: Array, wanted: Array) -> Array:
    """The place of each wanted value among the keys, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    places = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    return np.where(keys[places] == wanted, places, -1)


def check_unique(ids: Array, name: str, path: FilePath) -> None:
    values, counts = np.unique(ids, return_counts=True)
    if (counts > 1).any():
        raise Error(f"{path}: {name} {values[counts > 1][0]} appears a second time")
