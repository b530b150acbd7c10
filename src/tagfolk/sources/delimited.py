"""CSV and TSV, streamed. Arrow parses, once a batch is known to hold whole, sound rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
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

# A row, whatever its separator. A quoted cell may hold line breaks.
_LINE = rf'(?:(?<![^{SEPARATORS}\r\n])"(?:[^"]|"")*+"|[^\r\n])*+(?:\r\n|\r|\n|$)'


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
    for index, chunk in enumerate(file.chunks()):
        if index == 0:
            chunk = chunk[
                sum(len(line[0]) for line in islice(re.finditer(_LINE.encode(), chunk), skip)) :
            ]
            dialect = dialect.fitted_to(chunk)
            if not dialect.quoted:
                what = "files with unpaired quotes, all now read as text"
                file.reading.account.note("repaired", what, file.name)
        data = rest + chunk
        # A last CR may be half of a line end.
        end = dialect.end_of_rows(data.removesuffix(b"\r"))
        if end:
            yield (batch := _parsed(data[:end], file, number, dialect, places, width))
            number += batch.rows.height
        rest = data[end:]
        if len(rest) > limits.ROW_BYTES:
            remedy = "look for a stray quote in it"
            raise limits.too_large(
                f"{file.name}, row {number}", "the row", limits.ROW_BYTES, remedy
            )
    if not rest:
        return
    if dialect.end_of_rows(rest + b"\n") <= len(rest):
        raise InputError(
            f"{file.name}, row {number}: a quoted cell does not end where it should; if the file "
            'is not cut short, write each quote inside such a cell as ""'
        )
    if rest.strip() and not rest.endswith(b"\r") and len(next(dialect.rows(rest.decode()))) < width:
        raise InputError(
            f"{file.name}, row {number}: the file ends in the middle of a row; export it again, "
            "or end the row with a line break if it is whole"
        )
    yield _parsed(rest + b"\n", file, number, dialect, places, width)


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
