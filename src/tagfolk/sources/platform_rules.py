"""Rows of Stack Exchange's and Discourse's own tables of posts that are no public posts."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tagfolk.sources.account import Account
from tagfolk.sources.columns import plain
from tagfolk.sources.parts import Part

_PLANTED_IDS = ["1000000001", "1000000010"]
_YES = r"(?i)^(t|true|1)$"
# Each column, the values that rule a row out, and what such rows are.
_STACK_EXCHANGE = {
    "PostTypeId": (r"^\s*([3-9]|[1-9]\d)", "posts that are neither question nor answer"),
    "DeletionDate": (r"[1-9]", "deleted posts"),
}
_DISCOURSE = {
    "archetype": (r"^private_message$", "private messages"),
    "post_type": (r"^[34]", "whispers and notices"),
    "deleted_at": (r"[1-9]", "deleted posts"),
    "user_deleted": (_YES, "deleted posts"),
    "hidden": (_YES, "hidden posts"),
}


def columns_among(header: Sequence[str]) -> dict[str, str]:
    """Those of a table's columns that `public_posts` goes by, under their usual names."""
    names = {plain(name): name for name in header}
    is_discourse = not names.keys().isdisjoint({"cooked", "archetype", "postnumber"})
    wanted = [*_STACK_EXCHANGE, "OwnerUserId", *(_DISCOURSE if is_discourse else ())]
    return {usual: names[plain(usual)] for usual in wanted if plain(usual) in names}


def member(column: str) -> pl.Expr:
    """Negative ids are the site's robots."""
    return pl.when(~pl.col(column).str.starts_with("-")).then(pl.col(column))


def public_posts(part: Part, columns: dict[str, pl.Series], account: Account) -> Part:
    part = replace(part, rows=part.rows.with_columns(**columns))
    for name, (pattern, what) in (_STACK_EXCHANGE | _DISCOURSE).items():
        if name in columns:
            part = part.without(pl.col(name).str.contains(pattern), what, account, routine=True)
    if "id" in part.rows and columns.keys() & {"PostTypeId", "OwnerUserId"}:
        part = part.without(
            pl.col("id").is_in(_PLANTED_IDS), "planted posts", account, routine=True
        )
    rows = part.rows
    if "author" in rows and "OwnerUserId" in columns:
        rows = rows.with_columns(member("author"))
    return replace(part, rows=rows.drop(list(columns)))
