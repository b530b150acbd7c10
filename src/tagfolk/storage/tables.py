"""Writing tables in the format that a file's ending names: streamed, and whole or not at all."""

from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import clear_frames

import polars as pl

from tagfolk.community import POSTS, Community
from tagfolk.errors import OutputError, UsageError
from tagfolk.storage.atomic import replacing_file

Batches = pl.DataFrame | Iterable[pl.DataFrame]

# A CSV cell that starts so gets an apostrophe, which the CSV reader takes off again.
FORMULA_START = r"'*[=+\-@\t\r]"

_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767


def write_table(batches: Batches, path: str | Path) -> None:
    """Write a table, or a stream of tables with the same columns."""
    write = _WRITERS[check_ending(path)]
    with replacing_file(path) as draft:
        try:
            write(each(batches), draft)
        except _DoesNotFit as error:
            raise OutputError(f"{path}: {error}; write .csv or .parquet instead") from None


def check_ending(path: str | Path) -> str:
    """The ending of a file to write. Call it before long work, to refuse a wrong one early."""
    ending = Path(path).suffix.lower()
    if ending not in _WRITERS:
        raise UsageError(f"{path}: the name must end in one of {', '.join(_WRITERS)}")
    return ending


def write_community(community: Community, folder: str | Path) -> None:
    """Write posts, events, labels and any names as Parquet into a folder."""
    folder = Path(folder)
    write_table(chain([POSTS.to_frame()], community.post_batches()), folder / "posts.parquet")
    write_table(community.events, folder / "events.parquet")
    write_table(community.labels, folder / "labels.parquet")
    if community.names.height:
        write_table(community.names, folder / "names.parquet")


def csv_text(table: pl.DataFrame, separator: str = ",", header: bool = True) -> str:
    cells = _flat(table).with_columns(guarded(pl.col(pl.String)))
    return cells.write_csv(include_header=header, separator=separator)


def json_lines(table: pl.DataFrame) -> str:
    return table.write_ndjson()


def each(batches: Batches) -> Iterator[pl.DataFrame]:
    return iter([batches] if isinstance(batches, pl.DataFrame) else batches)


def guarded(text: pl.Expr) -> pl.Expr:
    """Text that a spreadsheet will not run as a formula when it opens a CSV file."""
    return text.str.replace(f"^({FORMULA_START})", "'$1")


class _DoesNotFit(Exception):
    """The table is past a limit of the format."""


def _write_parquet(batches: Iterator[pl.DataFrame], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(batches, pl.DataFrame()).to_arrow()
    with ParquetWriter(path, first.schema, compression="zstd") as writer:
        for table in chain([first], (batch.to_arrow() for batch in batches)):
            if table.num_rows:
                writer.write_table(table.cast(first.schema))


def _write_delimited(separator: str) -> Callable[[Iterator[pl.DataFrame], Path], None]:
    def write(batches: Iterator[pl.DataFrame], path: Path) -> None:
        with path.open("wb") as file:
            for number, batch in enumerate(batches):
                file.write(csv_text(batch, separator, header=not number).encode())

    return write


def _write_json_lines(batches: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for batch in batches:
            file.write(json_lines(batch).encode())


def _write_workbook(batches: Iterator[pl.DataFrame], path: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    # XlsxWriter leaves its working files behind when it fails, and its zip file open.
    with TemporaryDirectory(prefix=path.name, dir=path.parent, ignore_cleanup_errors=True) as work:
        book = Workbook(data := BytesIO(), {"constant_memory": True, "tmpdir": work})
        book.use_zip64()
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(_sheet_rows(batches)):
            for column, cell in enumerate(row):
                if isinstance(cell, str) and cell.startswith("<r>"):
                    # XlsxWriter would copy this into the sheet as markup of its own.
                    sheet.write_rich_string(number, column, *cell[:2], cell[2:])
                elif isinstance(cell, str):
                    sheet.write_string(number, column, cell)
                elif cell is not None:
                    sheet.write(number, column, cell)
        try:
            book.close()
        except FileCreateError as error:
            clear_frames(error.args[0].__traceback__)  # Closes the zip file while it still can.
            raise error.args[0] from None
    path.write_bytes(data.getbuffer())


def _sheet_rows(batches: Iterator[pl.DataFrame]) -> Iterator[Iterable[object]]:
    rows = 1
    for number, batch in enumerate(batches):
        if not number:
            yield batch.columns
        # A float32 as it prints, and not with the digits that widening adds.
        cells = _flat(batch).with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
        floats = pl.col(pl.Float64)
        cells = cells.with_columns(pl.when(floats.is_finite()).then(floats))
        for text in cells.select(pl.col(pl.String)):
            if (long := text.str.len_chars() > _CELL_CHARACTERS).any():
                raise _DoesNotFit(
                    f"{text.name} in row {rows + 1 + long.arg_true()[0]} is longer than the "
                    f"{_CELL_CHARACTERS:,} characters that a cell holds"
                )
        if (rows := rows + cells.height) > _SHEET_ROWS:
            raise _DoesNotFit(f"a sheet holds only {_SHEET_ROWS:,} rows")
        yield from cells.iter_rows()


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    """Lists as JSON and times as ISO text: the spellings that read back exactly."""
    changed = []
    for name, dtype in table.schema.items():
        if dtype.is_nested():
            wrapped = pl.struct(v=pl.col(name)).struct.json_encode()
            inner = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
            changed.append(pl.when(pl.col(name).is_not_null()).then(inner).alias(name))
        elif dtype == pl.Datetime:
            changed.append(pl.col(name).dt.convert_time_zone("UTC").dt.to_string(_TIME_FORMAT))
        elif not (dtype.is_numeric() or dtype in (pl.String, pl.Boolean)):
            changed.append(pl.col(name).cast(pl.String))
    return table.with_columns(changed)


_WRITERS = {
    ".parquet": _write_parquet,
    ".csv": _write_delimited(","),
    ".tsv": _write_delimited("\t"),
    ".jsonl": _write_json_lines,
    ".xlsx": _write_workbook,
}
