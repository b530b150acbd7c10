"""CSV and TSV, streamed. Arrow parses, once a batch is known to hold whole, sound rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import polars as pl
import pyarrow as pa
import pyarrow.csv

from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.columns import SEPARATORS, TITLE_ROWS, cells_of, header_row
from tagfolk.sources.files import File
from tagfolk.sources.parts import Part
from tagfolk.sources.tables import Table
from tagfolk.storage.tables import FORMULA_START

# Stands in for the separator of a file with one column, where a comma is just a comma.
_NO_SEPARATOR = "\x1f"
_LINE = r"[^\r\n]*(?:\r\n|\r|\n|$)"


def delimited_parts(file: File) -> Iterator[Part]:
    lines = re.findall(_LINE, file.head)[:TITLE_ROWS]
    above = header_row([cells_of(line) for line in lines], file.name, file.reading)
    dialect = _Dialect.of_header(lines[above].strip("\r\n"))
    header = [name.strip() for name in next(dialect.rows(lines[above]), [])]
    table = Table(header, file.name, file.reading, file.stem)
    places = {name: header.index(name) for name in table.needs}
    batches = _batches(file, above + 1, dialect, places, len(header))
    return table.parts(_unguarded(batch, file) for batch in batches)


@dataclass(frozen=True)
class _Dialect:
    """How cells are marked. Parsers take a stray quote in silence, so patterns check first."""

    separator: str
    padded: bool = False
    quoted: bool = True
    escape: str | None = None

    @classmethod
    def of_header(cls, line: str) -> "_Dialect":
        if not any(sign in line for sign in SEPARATORS):
            return cls(_NO_SEPARATOR)
        try:
            separator = csv.Sniffer().sniff(line.replace("'", ""), SEPARATORS).delimiter
        except csv.Error:
            return cls(_NO_SEPARATOR)
        return cls(separator, padded=f"{separator} " in line)

    def fitted_to(self, data: bytes) -> "_Dialect":
        """MySQL escapes quotes with a backslash, and many TSV files have no quoting at all."""
        others = [replace(self, escape="\\")] if b'\\"' in data else []
        others += [replace(self, quoted=False)] if self.separator == "\t" else []
        return next((one for one in [self, *others] if others and one._is_sound(data)), self)

    def end_of_rows(self, data: bytes) -> int:
        """How many bytes are whole, well-formed rows."""
        cell = self._cell()
        rows = rf"\A(?:{cell}(?:[{self.separator}]{cell})*(?:\r\n|\n|\r))*"
        text = pl.Series([data], dtype=pl.Binary).cast(pl.String)
        return len(data) - text.str.replace(rows, "").str.len_bytes()[0]

    def rows(self, text: str) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.ROW_BYTES))
        return csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self.separator,
            skipinitialspace=self.padded,
            escapechar=self.escape,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
        )

    def _is_sound(self, data: bytes) -> bool:
        rest = data[self.end_of_rows(data) :].decode()
        unfinished = (
            rf"\A(?:{self._cell()}[{self.separator}])*(?:{self._cell()}|{self._opened()})\z"
        )
        return pl.Series([rest]).str.contains(unfinished)[0]

    def _opened(self) -> str:
        inside = r'[^"\\]|\\(?s:.)|""' if self.escape else '[^"]|""'
        return f'{" *" * self.padded}"(?:{inside})*'

    def _cell(self) -> str:
        bare = rf"[^{self.separator}\r\n]"
        if not self.quoted:
            return f"{bare}*"
        spaces = " " * self.padded
        start = rf'{" *" * self.padded}(?:[^"{spaces}{self.separator}\r\n]{bare}*)?'
        return f'(?:{self._opened()}" *|{start})'


def _batches(
    file: File, skip: int, dialect: _Dialect, places: dict[str, int], width: int
) -> Iterator[Part]:
    number, rest = skip + 1, b""
    for index, chunk in enumerate(file.chunks()):
        if index == 0:
            chunk = re.sub(f"(?:{_LINE}){{{skip}}}".encode(), b"", chunk, count=1)
            dialect = dialect.fitted_to(chunk)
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
    data: bytes, file: File, first: int, dialect: _Dialect, places: dict[str, int], width: int
) -> Part:
    rows = None if dialect.padded else _even_rows(data, dialect, places, width)
    if rows is None:
        rows = _uneven_rows(data, file, first, dialect, places, width)
    return Part.numbered(rows, file.name, first=first)


def _even_rows(
    data: bytes, dialect: _Dialect, places: dict[str, int], width: int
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
    data: bytes, file: File, first: int, dialect: _Dialect, places: dict[str, int], width: int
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


def _unguarded(batch: Part, file: File) -> Part:
    """Remove the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    for cells in batch.rows.select(pl.col(pl.String)):
        if not cells.str.starts_with("'").any():
            continue
        if (guarded := cells.str.contains(f"^'{FORMULA_START}")).any():
            what = "cells with an apostrophe before a formula sign"
            file.reading.account.note("repaired", what, batch.example(guarded), int(guarded.sum()))
            bare = cells.str.replace(f"^'({FORMULA_START})", "$1")
            batch = replace(batch, rows=batch.rows.with_columns(bare))
    return batch
