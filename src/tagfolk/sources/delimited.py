"""CSV and TSV, streamed. Arrow parses, once a batch is known to hold whole, sound rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import cast

import polars as pl
import pyarrow as pa
import pyarrow.csv

from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.account import Account
from tagfolk.sources.columns import SEPARATORS, TITLE_ROWS, cells_of, header_row
from tagfolk.sources.csv_dialect import Dialect
from tagfolk.sources.files import File
from tagfolk.sources.parts import Part
from tagfolk.sources.sheets import without_filler
from tagfolk.sources.tables import Table
from tagfolk.storage.tables import FORMULA_START

# A row, whatever its separator. A quoted cell may hold line breaks. The groups are atomic because
# `*+` on a group never ends in Python 3.11.2, which Debian 12 ships.
_LINE = rf'(?>(?:(?<![^{SEPARATORS}\r\n])"(?>(?:[^"]|"")*)"|[^\r\n])*)(?:\r\n|\r|\n|$)'


def delimited_parts(file: File) -> Iterator[Part]:
    lines = re.findall(_LINE, file.head)[:TITLE_ROWS]
    above = header_row([cells_of(line) for line in lines], file.name, file.reading)
    dialect = Dialect.of_header(lines[above].strip("\r\n"))
    header = [name.strip() for name in next(dialect.rows(lines[above]), [])]
    table = Table(header, file.name, file.reading, file.stem)
    places = {name: header.index(name) for name in table.needs}
    batches = _batches(file, above + 1, dialect, places, len(header))
    account = file.reading.account
    return table.parts(
        _unguarded(without_filler(batch, table.columns, account), account) for batch in batches
    )


def _batches(
    file: File, skip: int, dialect: Dialect, places: dict[str, int], width: int
) -> Iterator[Part]:
    number, rest = skip + 1, b""
    for index, (chunk, following) in enumerate(pairwise(chain(file.chunks(), [b""]))):
        data = rest + chunk
        if index == 0:
            above = islice(re.finditer(_LINE.encode(), data), skip)
            data = data[sum(len(line[0]) for line in above) :]
            dialect = dialect.fitted_to(data)
        is_unended = not following and data[-1:] not in b"\r\n"
        data += b"\n" * is_unended
        dialect = dialect.without_stray_quotes(data, width)
        # A last CR may be half of a line end.
        end = dialect.end_of_rows(data.removesuffix(b"\r") if following else data)
        batch = _parsed(data[:end], file, number, dialect, places, width)
        number, rest = number + batch.rows.height, data[end:]
        if rest and not following:
            raise InputError(
                f"{file.name}, row {number}: a quoted cell does not end where it should; if the "
                'file is not cut short, write each quote inside such a cell as ""'
            )
        if is_unended and _is_cut(data, dialect, width):
            raise InputError(
                f"{file.name}, row {number - 1}: the file ends in the middle of a row; export it "
                "again, or end the row with a line break if it is whole"
            )
        if len(rest) > limits.ROW_BYTES:
            place, remedy = f"{file.name}, row {number}", "look for a stray quote in it"
            raise limits.too_large(place, "the row", limits.ROW_BYTES, remedy)
        if end:
            yield batch
    if not dialect.quoted:
        what = "files with unpaired quotes, all now read as text"
        file.reading.account.note("repaired", what, file.name)


def _is_cut(data: bytes, dialect: Dialect, width: int) -> bool:
    """Whether the last row lacks cells."""
    last = data[dialect.end_of_rows(data[:-1]) :].decode()
    return bool(last.strip()) and len(next(dialect.rows(last))) < width


def _parsed(
    data: bytes, file: File, first: int, dialect: Dialect, places: dict[str, int], width: int
) -> Part:
    rows = None if dialect.padded else _even_rows(data, dialect, places, width)
    if rows is None:
        rows = _uneven_rows(data, file, first, dialect, places, width)
    return Part.numbered(rows, file.name, first=first)


def _even_rows(
    data: bytes, dialect: Dialect, places: dict[str, int], width: int
) -> pl.DataFrame | None:
    """The fast way, which needs every row to be as wide as the header."""
    wanted = {str(place): name for name, place in places.items()}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=[*map(str, range(width))]
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quoted and '"',
                escape_char=dialect.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=list(wanted),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return cast(pl.DataFrame, pl.from_arrow(table)).rename(wanted)


def _uneven_rows(
    data: bytes, file: File, first: int, dialect: Dialect, places: dict[str, int], width: int
) -> pl.DataFrame:
    rows = list(dialect.rows(data.decode()))
    for number, (row, after) in enumerate(pairwise(rows), first):
        if len(row) + len(after) == width + 1 and 0 < len(row) < width:
            raise InputError(
                f"{file.name}, row {number}: seems to go on in the next row; put quotes around "
                "any cell that holds a line break"
            )
    for number, row in enumerate(rows, first):
        if "".join(row[width:]).strip():
            raise InputError(
                f"{file.name}, row {number}: has {len(row)} cells but the header has {width}; "
                f"put quotes around any cell that holds {dialect.separator!r}"
            )
        if len(row) < width and "".join(row).strip():
            what = "rows with fewer cells than the header"
            file.reading.account.note("repaired", what, f"{file.name}, row {number}")
        row.extend([""] * (width - len(row)))
    columns = {name: [row[place] or None for row in rows] for name, place in places.items()}
    return pl.DataFrame(columns, dict.fromkeys(places, pl.String))


def _unguarded(batch: Part, account: Account) -> Part:
    """Remove the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    for cells in batch.rows.select(pl.col(pl.String)):
        if not cells.str.starts_with("'").any():
            continue
        if (guarded := cells.str.contains(f"^'{FORMULA_START}")).any():
            what = "cells with an apostrophe before a formula sign"
            account.note("repaired", what, batch.example(guarded), int(guarded.sum()))
            bare = cells.str.replace(f"^'({FORMULA_START})", "$1")
            batch = replace(batch, rows=batch.rows.with_columns(bare))
    return batch
