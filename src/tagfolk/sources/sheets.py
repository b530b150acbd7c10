"""What CSV files and workbooks hold besides data, as they have no nulls and people edit them."""

from collections.abc import Mapping

import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources.account import Account
from tagfolk.sources.cells import are_whole_numbers
from tagfolk.sources.parts import Part

_FILLER = r"\A[\s-]*\z|\A```\w*\z"
_TOTAL = r"(?i)\A\s*((grand )?total|sum|合计|总计):?\s*\z"
_NEVER_SUMMED = {"title", "body", "created", "time", "kind", "labels", "name"}
_REFERENCES = {"parent", "author", "user", "post", "other"}
_TEXTS = {"title", "body", "tags", "keyphrases", "labels"}
_NO_ID = ["NULL", "\\N", "N/A", "n/a", "#N/A", "#REF!", "#DIV/0!", "<NA>"]
# These may be members' names, so they mean none only among numbers.
_NO_NUMBER = ["NA", "NaN", "nan", "None", "null", "-"]


def without_filler(batch: Part, columns: Mapping[str, str], account: Account) -> Part:
    """`columns` gives the column of each role."""
    ids = {role: name for role, name in columns.items() if role == "id" or role in _REFERENCES}
    doubtful = {role: name for role, name in ids.items() if not are_whole_numbers(batch.rows[name])}
    key = "id" if "id" in ids else "user"
    # A row with a number for its id is no filler.
    if key not in ids or key in doubtful or batch.rows[ids[key]].has_nulls():
        batch = _data_rows(batch, columns, account)
    # `NULL` may be a tag, unless the table writes it for a missing id too.
    has_nulls = any((batch.rows[name] == "NULL").any() for name in doubtful.values())
    for name in (name for role, name in columns.items() if role in _TEXTS):
        absent = batch.rows[name].is_in(["\\N", "NULL"] if has_nulls else ["\\N"])
        batch = batch.emptied(name, absent, "cells that mean none", account)
    for role, name in doubtful.items():
        _refuse_rounded(batch, batch.rows[name])
        if role in _REFERENCES:
            batch = batch.emptied(name, _is_no_id(batch.rows[name]), "ids that mean none", account)
    return batch


def _data_rows(batch: Part, columns: Mapping[str, str], account: Account) -> Part:
    cells = {role: pl.nth(batch.rows.get_column_index(name)) for role, name in columns.items()}
    blank = {role: cell.str.contains(_FILLER).fill_null(True) for role, cell in cells.items()}
    batch = batch.without(pl.all_horizontal(blank.values()), "empty rows", account)
    if len(cells) > 1:
        is_header = pl.all_horizontal(cells[role] == name for role, name in columns.items())
        batch = batch.without(is_header, "repeats of the header", account)
    if (key := cells.get("id", cells.get("user"))) is not None:
        telling = (blank[role] for role in blank.keys() & _NEVER_SUMMED)
        is_total = pl.all_horizontal(key.str.contains(_TOTAL), *telling)
        batch = batch.without(is_total, "rows of totals", account)
    return batch


def _refuse_rounded(batch: Part, ids: pl.Series) -> None:
    if (rounded := ids.str.contains(r"^\d(\.\d+)?E\+\d\d$")).any():
        raise InputError(
            f"{batch.example_of(ids, rounded)} in column {ids.name!r} is an id that a spreadsheet "
            "has rounded; format the column as text, and export it again"
        )


def _is_no_id(ids: pl.Series) -> pl.Series:
    """Left alone, `NULL` would become the most active member."""
    text = ids.str.strip_chars()
    absent, doubtful = text.is_in(_NO_ID), text.is_in(_NO_NUMBER)
    if doubtful.any() and text.filter(~absent & ~doubtful).str.contains(r"^(-?[\d.]+)?$").all():
        return absent | doubtful
    return absent
