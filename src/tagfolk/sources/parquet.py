"""Parquet, in batches of tens of megabytes."""

from collections.abc import Iterator
from typing import Any, cast

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from tagfolk.sources.files import CHUNK_BYTES, File, damaged
from tagfolk.sources.parts import Part
from tagfolk.sources.records import without_objects
from tagfolk.sources.tables import Table


def parquet_parts(file: File) -> Iterator[Part]:
    with file.open_seekable() as stream:
        try:
            parquet = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            if parquet.metadata.num_rows:
                table = Table(parquet.schema_arrow.names, file.name, file.reading, file.stem)
                yield from table.parts(_batches(parquet, table.needs, file))
        except (pa.ArrowException, UnicodeError) as error:
            raise damaged(file.name, error) from error


def _batches(parquet: Any, columns: list[str], file: File) -> Iterator[Part]:
    about = parquet.metadata
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    # Repeated text is stored once, so the stored size may be far below the size in memory.
    rows = min(max(1, 4 * CHUNK_BYTES * about.num_rows // max(size, 1)), 1 << 18)
    first = 1
    for batch in parquet.iter_batches(rows, columns=columns, use_threads=False):
        batch.validate(full=True)
        # Polars panics at damaged metadata, which nothing here needs.
        table = cast(pl.DataFrame, pl.from_arrow(batch.replace_schema_metadata()))
        plain = [without_objects(column, file.name, file.reading.account) for column in table]
        yield Part.numbered(pl.DataFrame(plain), file.name, first=first)
        first += batch.num_rows
