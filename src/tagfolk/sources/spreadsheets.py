"""Excel and OpenDocument workbooks. Every sheet that is a known table is read."""

from collections.abc import Iterator

import fastexcel
import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources.columns import TITLE_ROWS, header_row
from tagfolk.sources.files import File, damaged
from tagfolk.sources.parts import Part
from tagfolk.sources.sheets import without_filler
from tagfolk.sources.tables import Table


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
