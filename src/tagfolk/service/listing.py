"""Searching, sorting and paging a table, as the lists of members and of tags both do."""

import math
from dataclasses import dataclass
from typing import Any

import polars as pl

PAGE_ROWS = 50


@dataclass(frozen=True)
class Page:
    rows: list[dict[str, Any]]
    total: int
    number: int
    last: int


def search_key(*columns: str) -> pl.Expr:
    """Folds case and width, so that `ＡＢＣ` from a Chinese keyboard finds `abc`."""
    return pl.concat_str(columns, separator="\n").str.normalize("NFKC").str.to_lowercase()


def matching(table: pl.DataFrame, words: str) -> pl.DataFrame:
    """The rows whose `key` holds every word."""
    folded = pl.DataFrame({"words": [words]}).select(search_key("words")).item()
    return table.filter(
        True, *(pl.col("key").str.contains(word, literal=True) for word in folded.split())
    )


def ordered(table: pl.DataFrame, sort: str) -> pl.DataFrame:
    """Sorted by a column, or with `-` before its name from the highest down."""
    descending = sort.startswith("-")
    return table.sort(
        sort.removeprefix("-"), descending=descending, nulls_last=True, maintain_order=True
    )


def page_of(table: pl.DataFrame, number: int) -> Page:
    last = max(math.ceil(table.height / PAGE_ROWS), 1)
    number = min(number, last)
    rows = table.slice((number - 1) * PAGE_ROWS, PAGE_ROWS).to_dicts()
    return Page(rows, table.height, number, last)
