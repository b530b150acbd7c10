"""From a table as a user has it to the columns and types of posts, events, labels or names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources import cells, platform_rules
from tagfolk.sources.account import quoted
from tagfolk.sources.columns import plain, recognise
from tagfolk.sources.dates import AmbiguousDateError, DateColumn, with_clock
from tagfolk.sources.parts import ROW, Part, Reading
from tagfolk.sources.tag_lists import ListColumn
from tagfolk.spool import Spool

# Such as pandas' index. Polars cannot hold a name with a NUL or half of a UTF-16 pair.
_NAMELESS = rf"(?s)\s*|Unnamed: \d+|{ROW}|.*[\0\ud800-\udfff].*"
_LISTS = ("tags", "keyphrases", "labels")
# A column of this name has one item a cell.
_SINGULAR = ("label", "interest")
# In a column of this name, a space is part of an item.
_PHRASES = (*_SINGULAR, "tag", "interests")
_KAGGLE_HEADER = ["id", "title", "body", "tags"]


class Table:
    """One table of a source, known by its header. It cleans the table's rows batch by batch.

    `columns` gives the column of each role, and `needs` every column that a batch must have.
    """

    def __init__(
        self,
        header: Sequence[str],
        origin: str,
        reading: Reading,
        stem: str = "",
        keep_rows: bool = False,
    ) -> None:
        self._account = reading.account
        named = [name for name in header if not re.fullmatch(_NAMELESS, name)]
        self.name, self.columns = recognise(named, reading.columns, origin, stem)
        self._dates = DateColumn(reading.day_first)
        texts = [name for role, name in self.columns.items() if role in ("title", "body")]
        self._lists = {
            role: ListColumn(_spaces_separate(role, name, named), texts, reading.account)
            for role, name in self.columns.items()
            if role in _LISTS
        }
        is_filtered = self.name == "posts" and not keep_rows
        self._flags = platform_rules.columns_among(named) if is_filtered else {}
        # A day and its clock may have a column each.
        halves = [name for half in ("date", "time") for name in named if plain(name) == half]
        dated = self.columns.get("created") or self.columns.get("time")
        self._halves = halves if len(halves) == 2 and dated in halves else []
        needs = [*self.columns.values(), *self._flags.values(), *self._halves]
        self.needs = list(dict.fromkeys(needs))
        reading.columns_found.update(map(plain, self.columns.values()))
        for name in named:
            if name not in self.needs:
                self._account.note("ignored", "columns without a role", f"{origin}: {quoted(name)}")

    def parts(self, batches: Iterable[Part]) -> Iterator[Part]:
        """Clean the batches. Those with ambiguous dates wait for one that settles the order."""
        waiting, doubt = Spool(), None
        for batch in batches:
            try:
                part = self._cleaned(batch)
            except AmbiguousDateError as error:
                doubt = doubt or error
            if doubt and not self._dates.is_settled:
                waiting.append(batch.rows)
                continue
            for rows in waiting.tables():
                yield self._cleaned(replace(batch, rows=rows))
            waiting, doubt = Spool(), None
            yield part
        if doubt:
            raise doubt

    def _cleaned(self, batch: Part) -> Part:
        # Dates go first: if they are in doubt, nothing else has been entered in the account.
        roles = sorted(self.columns, key=lambda role: role not in ("created", "time"))
        columns = {role: self._column(batch, self.columns[role], role) for role in roles}
        part = replace(batch, rows=batch.rows.select(ROW, **columns), table=self.name)
        for role in {"author", "user", "other"} & columns.keys():
            gone = columns[role] == "[deleted]"  # Reddit's, who would be the most active member.
            part = part.emptied(role, gone, "ids that mean none", self._account)
        if self._flags:
            flags = {key: self._column(batch, name, key) for key, name in self._flags.items()}
            part = platform_rules.public_posts(part, flags, self._account)
        if plain(self.columns.get("labels", "")) in _SINGULAR:
            part = _one_row_a_member(part)
        return part

    def _column(self, batch: Part, name: str, role: str) -> pl.Series:
        values = batch.rows[name]
        try:
            if role in ("created", "time"):
                if self._halves:
                    days, clocks = batch.rows[self._halves]
                    values = with_clock(days, clocks, otherwise=values)
                return self._dates.read(values, batch)
            if role in _LISTS:
                return self._lists[role].read(values, batch)
            if role in ("value", "growth"):
                return cells.numbers(values, batch, is_share=role == "growth")
            if role in ("title", "body", "name", *self._flags):
                return values.cast(pl.String)
            ids = cells.ids(values, batch, self._account)
            return cells.kinds(ids) if role == "kind" else ids
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"{batch.origin}: column {name!r} holds {values.dtype.base_type()} values, which "
                f"cannot serve as {role}; name another with --column"
            ) from error


def table_parts(batches: Iterable[Part], reading: Reading, stem: str = "") -> Iterator[Part]:
    """Clean batches that share their columns."""
    batches = iter(batches)
    if (first := next(batches, None)) is not None:
        table = Table(first.rows.columns, first.origin, reading, stem)
        yield from table.parts(chain([first], batches))


def _spaces_separate(role: str, name: str, header: Sequence[str]) -> bool | None:
    """None where the header does not say."""
    if role == "keyphrases" or plain(name) in _PHRASES:
        return False
    return True if [*map(plain, header)] == _KAGGLE_HEADER else None


def _one_row_a_member(part: Part) -> Part:
    """Join the rows of a table that has one label a row."""
    others = pl.exclude("user", "labels").first()
    rows = part.rows.group_by("user", maintain_order=True).agg(
        others, pl.col("labels").explode().drop_nulls().unique(maintain_order=True)
    )
    return replace(part, rows=rows)
