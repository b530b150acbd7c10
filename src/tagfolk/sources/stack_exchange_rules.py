"""Which rows of Stack Exchange's Posts are real, in a dump or a Data Explorer download."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tagfolk.sources.account import Account
from tagfolk.sources.columns import plain
from tagfolk.sources.parts import Part

_PLANTED_IDS = ["1000000001", "1000000010"]
_COLUMNS = ("PostTypeId", "DeletionDate", "OwnerUserId")


def columns_among(header: Sequence[str]) -> dict[str, str]:
    """Those of a table's columns that `real_posts` goes by, under their usual names."""
    return {usual: name for name in header for usual in _COLUMNS if plain(name) == plain(usual)}


def member(column: str) -> pl.Expr:
    """Negative ids are the site's robots."""
    return pl.when(~pl.col(column).str.starts_with("-")).then(pl.col(column))


def real_posts(part: Part, account: Account) -> Part:
    """Questions and answers that are neither deleted nor planted."""
    has = set(part.rows.columns)
    if "PostTypeId" in has:
        other_type = ~pl.col("PostTypeId").str.contains(r"^\s*([12](\.0)?)?\s*$")
        part = part.without(other_type, "posts that are neither question nor answer", account)
    if "DeletionDate" in has:
        part = part.without(pl.col("DeletionDate").str.contains(r"\d"), "deleted posts", account)
    if "id" in has and has & {"PostTypeId", "OwnerUserId"}:
        part = part.without(pl.col("id").is_in(_PLANTED_IDS), "planted posts", account)
    rows = part.rows.with_columns(member("author")) if "OwnerUserId" in has else part.rows
    return replace(part, rows=rows.drop(_COLUMNS, strict=False))
