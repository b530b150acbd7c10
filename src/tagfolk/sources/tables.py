"""From a table as a user has it to the columns and types of posts, events, labels or names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources import cells, stack_exchange_rules
from tagfolk.sources.account import quoted
from tagfolk.sources.columns import plain, recognise
from tagfolk.sources.dates import AmbiguousDateError, DateColumn
from tagfolk.sources.parts import ROW, Part, Reading
from tagfolk.sources.tag_lists import ListColumn
from tagfolk.spool import Spool

_FILLER = r"\A[\s-]*\z|\A```\w*\z"
_TOTAL = r"(?i)\A\s*((grand )?total|sum|合计|总计):?\s*\z"
_NEVER_SUMMED = {"title", "body", "created", "time", "kind", "labels", "name"}


class Table:
    """One table of a source, known by its header. It cleans the table's rows batch by batch."""

    def __init__(
        self,
        header: Sequence[str],
        origin: str,
        reading: Reading,
        stem: str = "",
        keep_rows: bool = False,
    ) -> None:
        self._account, self._keep_rows = reading.account, keep_rows
        header = [name for name in header if name != ROW]
        named = [name for name in header if name.strip() and not name.startswith("Unnamed: ")]
        self.name, self._columns = recognise(named, reading.columns, origin, stem)
        self._dates = DateColumn(reading.day_first)
        self._lists = {role: ListColumn(role != "keyphrases") for role in self._columns}
        is_filtered = self.name == "posts" and not keep_rows
        self._extras = stack_exchange_rules.columns_among(named) if is_filtered else {}
        self.needs = [*self._columns.values(), *self._extras.values()]
        reading.columns_found.update(map(plain, self._columns.values()))
        for name in named:
            if name not in self.needs:
                self._account.note("ignored", "columns without a role", f"{origin}: {quoted(name)}")

    def parts(self, batches: Iterable[Part]) -> Iterator[Part]:
        """Clean the batches. Those with ambiguous dates wait for one that settles the order."""
        waiting, doubt = Spool(), None
        for batch in batches:
            batch = batch if self._keep_rows else self._without_filler(batch)
            try:
                times = self._times(batch)
            except AmbiguousDateError as error:
                doubt = doubt or error
            if doubt and not self._dates.is_settled:
                waiting.append(batch.rows)
                continue
            for rows in waiting.tables():
                yield self.clean(replace(batch, rows=rows))
            waiting, doubt = Spool(), None
            yield self.clean(batch, times)
        if doubt:
            raise doubt

    def clean(self, batch: Part, times: pl.Series | None = None) -> Part:
        columns = [batch.rows[ROW]]
        for role, name in self._columns.items():
            values = batch.rows[name]
            try:
                if role in ("created", "time"):
                    cleaned = self._times(batch) if times is None else times
                elif role in ("tags", "keyphrases", "labels"):
                    cleaned = self._lists[role].read(values)
                elif role in ("value", "growth"):
                    cleaned = cells.numbers(values, batch, is_share=role == "growth")
                elif role in ("title", "body", "name"):
                    cleaned = values.cast(pl.String)
                elif role == "kind":
                    cleaned = cells.kinds(cells.ids(values, batch, role, self._account))
                else:
                    cleaned = cells.ids(values, batch, role, self._account)
            except pl.exceptions.PolarsError as error:
                raise _wrong_type(batch, values, role) from error
            columns.append(cleaned.alias(role))  # type: ignore[union-attr]
        part = replace(batch, rows=pl.DataFrame(columns), table=self.name)
        if self._extras:
            extras = {key: batch.rows[name].cast(pl.String) for key, name in self._extras.items()}
            part = replace(part, rows=part.rows.with_columns(**extras))
            part = stack_exchange_rules.real_posts(part, self._account)
        if self.name == "labels" and plain(self._columns.get("labels", "")) in (
            "label",
            "interest",
        ):
            part = _one_row_a_member(part)
        return part

    def _without_filler(self, batch: Part) -> Part:
        """Drop what stands between and around the rows of a sheet that people have worked on."""
        blank, is_header, is_total = {}, [], pl.lit(False)
        for role, name in self._columns.items():
            cell = pl.nth(batch.rows.get_column_index(name))
            is_text = batch.rows.schema[name] == pl.String
            blank[role] = cell.str.contains(_FILLER).fill_null(True) if is_text else cell.is_null()
            is_header.append(cell == name if is_text else pl.lit(False))
            if is_text and role in ("id", "user"):
                is_total = cell.str.contains(_TOTAL)
        telling = [blank[role] for role in blank.keys() & _NEVER_SUMMED]
        for what, conditions in {
            "empty rows": list(blank.values()),
            "repeats of the header": is_header if len(is_header) > 1 else [pl.lit(False)],
            "rows of totals": [is_total, *telling],
        }.items():
            batch = batch.without(pl.all_horizontal(conditions), what, self._account)
        return batch

    def _times(self, batch: Part) -> pl.Series | None:
        name = self._columns.get("created", self._columns.get("time"))
        if name is None:
            return None
        try:
            return self._dates.read(cells.present(batch.rows[name]), batch)
        except pl.exceptions.PolarsError as error:
            raise _wrong_type(batch, batch.rows[name], "times") from error


def table_parts(batches: Iterable[Part], reading: Reading, stem: str = "") -> Iterator[Part]:
    """Clean batches that share their columns."""
    batches = iter(batches)
    if (first := next(batches, None)) is not None:
        table = Table(first.rows.columns, first.origin, reading, stem)
        yield from table.parts(chain([first], batches))


def _one_row_a_member(part: Part) -> Part:
    """Join the rows of a table that has one label a row."""
    others = pl.exclude("user", "labels").first()
    rows = part.rows.group_by("user", maintain_order=True).agg(
        others, pl.col("labels").explode().drop_nulls().unique(maintain_order=True)
    )
    return replace(part, rows=rows)


def _wrong_type(batch: Part, values: pl.Series, role: str) -> InputError:
    return InputError(
        f"{batch.origin}: column {values.name!r} holds {values.dtype.base_type()} values, which "
        f"cannot serve as {role}; name another with --column"
    )
