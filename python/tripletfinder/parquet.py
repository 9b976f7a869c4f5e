"""Parquet files, through pyarrow."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from .cdata import Array
from .common import FilePath, need, reading
from .tables import BATCH_ROWS, Columns, columns_of


def batches(path: FilePath) -> Iterator[Columns]:
    with reading(path), need("pyarrow.parquet").ParquetFile(Path(path)) as file:
        if not file.metadata.num_rows:
            yield columns_of(file.read())
        for batch in file.iter_batches(BATCH_ROWS):
            yield {name: batch[name].to_numpy(zero_copy_only=False) for name in batch.schema.names}


def has_hit_lists(path: FilePath) -> bool:
    with reading(path), need("pyarrow.parquet").ParquetFile(Path(path)) as file:
        return "hit_ids" in file.schema_arrow.names


def read_tracks(path: FilePath) -> tuple[Columns, Array]:
    """The plain columns, and all hit lists end to end."""
    with reading(path), need("pyarrow.parquet").ParquetFile(Path(path)) as file:
        table = file.read()
        lists = table["hit_ids"].combine_chunks()
        columns = columns_of(table.drop_columns("hit_ids")) | {"n_hits": np.asarray(lists.value_lengths())}
        return columns, np.asarray(lists.flatten())


def write(path: Path, parts: Iterable[tuple[Columns, Array | None]]) -> None:
    """Each part has rows and, for tracks, their hit lists end to end. There must be one."""
    arrow, writer = need("pyarrow"), None
    try:
        for columns, hit_ids in parts:
            arrays = {name: arrow.array(np.ascontiguousarray(column)) for name, column in columns.items()}
            if hit_ids is not None:
                ends = np.concatenate([[0], np.cumsum(columns["n_hits"])])
                arrays["hit_ids"] = arrow.LargeListArray.from_arrays(ends, hit_ids)
            table = arrow.table(arrays)
            writer = writer or need("pyarrow.parquet").ParquetWriter(path, table.schema)
            writer.write_table(table)
    finally:
        if writer:
            writer.close()
