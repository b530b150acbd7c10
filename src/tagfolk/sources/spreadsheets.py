"""Excel and OpenDocument workbooks. Every sheet that is a known table is read."""

import re
from collections.abc import Iterator
from contextlib import ExitStack

import fastexcel
import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.columns import TITLE_ROWS, header_row
from tagfolk.sources.containers import zip_members
from tagfolk.sources.files import File, damaged
from tagfolk.sources.parts import Part
from tagfolk.sources.sheets import without_filler
from tagfolk.sources.tables import Table

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>/]*><(?!/)')


def spreadsheet_parts(file: File) -> Iterator[Part]:
    sheets = _sheets(file)
    refusals: list[tuple[str, InputError]] = []
    for name, cells in sheets.items():
        origin = f"{file.name}, sheet {name!r}" if len(sheets) > 1 else file.name
        top = cells.head(TITLE_ROWS).fill_null("").rows()
        above = header_row(top, origin, file.reading)
        header = [cell.strip() for cell in top[above]]
        try:
            table = Table(
                header, origin, file.reading, name.lower() if len(sheets) > 1 else file.stem
            )
        except InputError as error:
            refusals.append((origin, error))
            continue
        rows = pl.DataFrame({need: cells[above + 1 :, header.index(need)] for need in table.needs})
        batch = Part.numbered(rows.cast(pl.String), origin, first=above + 2)
        yield from table.parts([without_filler(batch, table.columns, file.reading.account)])
    if refusals and len(refusals) == len(sheets):
        raise refusals[0][1]
    for origin, _ in refusals:
        file.reading.account.note("skipped", "sheets that hold no known table", origin)


def _sheets(file: File) -> dict[str, pl.DataFrame]:
    """The cells of each visible sheet that has any, as text."""
    with file.open() as stream:
        data = stream.read()
    if data.startswith(b"PK"):
        _check_extent(file)
    sheets = {}
    try:
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible != "visible":
                file.reading.account.note("skipped", "hidden sheets", f"{file.name}, {name!r}")
            elif sheet.height and sheet.width:
                sheets[name] = sheet.to_polars()
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        raise damaged(file.name, error) from error
    return sheets


def _check_extent(file: File) -> None:
    """The parser sets memory aside for the whole rectangle that a sheet's cells span."""
    with ExitStack() as stack:
        for member in zip_members(file, stack):
            if not member.path.match("xl/worksheets/*.xml"):
                continue
            with member.open() as stream:
                columns, rows = set(), 0
                for cell in _FILLED_CELL.finditer(stream.read()):
                    columns.add(cell[1])
                    rows = max(rows, int(cell[2]))
            last = max(columns, key=lambda name: (len(name), name), default=b"")
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
            if width * rows > limits.SHEET_CELLS:
                raise InputError(
                    f"{file.name}: a sheet reaches {last.decode()}{rows}, past the limit of "
                    f"{limits.SHEET_CELLS:,} cells; delete the stray cells there"
                )
