"""A Stack Exchange data dump: Posts.xml, and whichever other tables came with it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources.dates import DateColumn
from tagfolk.sources.files import File
from tagfolk.sources.parts import ROW, Part, Reading
from tagfolk.sources.platform_rules import member
from tagfolk.sources.tables import table_parts

_POSTS = [
    "Id",
    "PostTypeId",
    "ParentId",
    "CreationDate",
    "DeletionDate",
    "OwnerUserId",
    "Title",
    "Body",
    "Tags",
]
_ATTRIBUTES = {
    "comments": ["PostId", "UserId", "CreationDate"],
    "votes": ["PostId", "UserId", "CreationDate", "VoteTypeId", "BountyAmount"],
    "users": ["Id", "CreationDate", "DisplayName"],
    "badges": ["UserId", "Date"],
}
_VOTES = {"1": "accept", "2": "vote_up", "3": "vote_down", "5": "favorite", "8": "bounty"}
# Byte order marks, spaces, and the zeros of UTF-16.
_LEADING_BYTES = b"\xef\xbb\xbf\xfe\xff\0 \t\r\n"
_TABLE = "(posts|comments|votes|users|badges|tags|postlinks|posthistory)"


def dump_table(file: File, alone: bool = False) -> str | None:
    """The table that a file holds, by its name or, for a file alone, by its root element."""
    if file.ending == ".xml" and (named := re.search(rf"(?:^|[-_.]){_TABLE}$", file.stem)):
        return named[1]
    if alone and file.start.lstrip(_LEADING_BYTES).startswith(b"<"):
        root = re.search(rf"<{_TABLE}\b[^<>]*>\s*(<!--.*?-->\s*)?<row\b", file.head, re.I | re.S)
        return root[1].lower() if root else None
    return None


def dump_parts(files: Sequence[File], reading: Reading) -> Iterator[Part]:
    """Files are read in the order given, which is the cheap one in a solid archive."""
    from tagfolk.sources.xml_rows import xml_rows

    tables = [dump_table(file, alone=True) for file in files]
    if "posts" not in tables:
        raise InputError(f"{files[0].name}: a dump needs Posts.xml; give that file or archive too")
    for place, table in enumerate(tables):
        # Events have no ids by which a second copy would show.
        if table in _ATTRIBUTES and table in tables[:place]:
            raise InputError(f"{files[place].name}: is a second table of {table}; give one dump")
    outlines, acts = [], []
    for file, table in zip(files, tables, strict=True):
        if table == "posts":
            for part in table_parts(xml_rows(file, _POSTS), replace(reading, columns={}), table):
                outlines.append(part.rows["id", "parent", "author"])
                yield part
        elif table in _ATTRIBUTES:
            for batch in xml_rows(file, _ATTRIBUTES[table]):
                acts.append(_events(table, batch, reading))
                if table == "users":
                    names = batch.rows.select(ROW, user=member("Id"), name="DisplayName")
                    yield replace(batch, rows=names.drop_nulls(), table="names")
        else:
            reading.account.note("ignored", "files", file.name)
    if acts:
        yield from _with_targets(acts, pl.concat(outlines), reading)


def _events(table: str, batch: Part, reading: Reading) -> Part:
    account = reading.account
    user = "Id" if table == "users" else "UserId"
    if table == "votes":
        is_known = pl.col("VoteTypeId").is_in(list(_VOTES)).fill_null(False)
        batch = batch.without(
            ~is_known, "moderation votes and bounty awards", account, routine=True
        )
        kind = pl.col("VoteTypeId").replace(_VOTES)
    else:
        kind = pl.lit({"comments": "comment", "users": "join", "badges": "badge"}[table])
    if table in ("users", "badges"):
        batch = batch.without(
            member(user).is_null(), "accounts and badges of robots", account, routine=True
        )
    dates = batch.rows["Date" if table == "badges" else "CreationDate"]
    absent = pl.lit(None, pl.String)
    rows = batch.rows.select(
        ROW,
        user=member(user),
        kind=kind,
        post="PostId" if "PostId" in batch.rows.columns else absent,
        time=DateColumn(reading.day_first).read(dates, batch),
        value=(pl.col("BountyAmount") if table == "votes" else absent).cast(float, strict=False),
    )
    return replace(batch, rows=rows, table="events")


def _with_targets(acts: list[Part], posts: pl.DataFrame, reading: Reading) -> Iterator[Part]:
    """Add each target's author. Only the asker can accept an answer, so an accept is theirs."""
    posts = posts.unique("id")
    askers = posts.select(parent="id", asker="author")
    targets = posts.join(askers, on="parent", how="left").select(
        "asker", post="id", other="author", found=True
    )
    for origin in dict.fromkeys(part.origin for part in acts):
        rows = pl.concat(part.rows for part in acts if part.origin == origin)
        rows = rows.join(targets, on="post", how="left", maintain_order="left")
        is_accept = pl.col("kind") == "accept"
        rows = rows.with_columns(user=pl.when(is_accept).then("asker").otherwise("user"))
        orphan = pl.col("found").is_null() & ~pl.col("kind").is_in(["join", "badge"])
        what = "votes and comments on posts that are not in the dump"
        yield Part(rows, origin, "events").without(orphan, what, reading.account, routine=True)
