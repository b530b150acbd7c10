"""From a table as a user has it to the columns and types of posts, events, labels or names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources import stack_exchange_rules
from tagfolk.sources.account import quoted
from tagfolk.sources.columns import plain, recognise
from tagfolk.sources.dates import AmbiguousDateError, DateColumn
from tagfolk.sources.parts import ROW, Part, Reading
from tagfolk.sources.tag_lists import ListColumn
from tagfolk.spool import Spool

_KINDS = [
    "post",
    "answer",
    "comment",
    "browse",
    "favorite",
    "vote_up",
    "vote_down",
    "accept",
    "bounty",
    "follow",
    "message",
    "join",
    "badge",
]
# How databases and spreadsheets write "no value". A member may well be called Nan or None.
_NO_ID = ["NULL", "\\N", "NaN", "N/A", "#N/A", "<NA>"]
_NO_VALUE = [*map(str.lower, _NO_ID), "", "none", "na", "nat", "-", "0000-00-00 00:00:00"]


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
                    cleaned = _numbers(values, batch, is_share=role == "growth")
                elif role in ("title", "body", "name"):
                    cleaned = values.cast(pl.String)
                else:
                    cleaned = self._ids(values, batch, role)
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
        """Drop blank rows, and the header where joined files or printed pages repeat it."""
        blank, header = [], []
        for name in self._columns.values():
            is_text = batch.rows.schema[name] == pl.String
            cell = pl.nth(batch.rows.get_column_index(name))
            blank.append(cell.is_null() | ~cell.str.contains(r"\S") if is_text else cell.is_null())
            header.append(cell == name if is_text else pl.lit(False))
        batch = batch.without(pl.all_horizontal(blank), "empty rows", self._account)
        if len(header) == 1:
            return batch
        return batch.without(pl.all_horizontal(header), "repeats of the header", self._account)

    def _times(self, batch: Part) -> pl.Series | None:
        name = self._columns.get("created", self._columns.get("time"))
        if name is None:
            return None
        try:
            return self._dates.read(_present(batch.rows[name]), batch)
        except pl.exceptions.PolarsError as error:
            raise _wrong_type(batch, batch.rows[name], "times") from error

    def _ids(self, values: pl.Series, batch: Part, role: str) -> pl.Series:
        if values.dtype.is_float():  # pandas turns whole numbers into floats beside a gap.
            return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if values.dtype != pl.String:
            return values.cast(pl.String)
        ids = values.str.strip_chars()
        ids = _unless(ids == "", ids)
        if role != "id" and (absent := ids.is_in(_NO_ID)).any():
            example = batch.example_of(ids, absent)
            self._account.note("repaired", "ids that mean none", example, int(absent.sum()))
            ids = _unless(absent, ids)
        if ids.count() and ids.str.ends_with(".0").all() and ids.str.contains(r"^-?\d+\.0$").all():
            example = batch.example_of(ids, ids.is_not_null())
            self._account.note("repaired", "ids written as decimals", example, ids.count())
            ids = ids.str.strip_suffix(".0")
        if role == "kind":
            usual = ids.str.to_lowercase().str.replace(r"[ -]", "_")
            ids = usual.zip_with(usual.is_in(_KINDS).fill_null(False), ids)
        return ids


def table_parts(batches: Iterable[Part], reading: Reading, stem: str = "") -> Iterator[Part]:
    """Clean batches that share their columns."""
    batches = iter(batches)
    if (first := next(batches, None)) is not None:
        table = Table(first.rows.columns, first.origin, reading, stem)
        yield from table.parts(chain([first], batches))


def _unless(unwanted: pl.Series, values: pl.Series) -> pl.Series:
    return pl.select(pl.when(~unwanted).then(values)).to_series() if unwanted.any() else values


def _present(values: pl.Series) -> pl.Series:
    if values.dtype != pl.String:
        return values.fill_nan(None) if values.dtype.is_float() else values
    text = values.str.strip_chars()
    return _unless(text.str.to_lowercase().is_in(_NO_VALUE), text)


def _numbers(values: pl.Series, batch: Part, is_share: bool) -> pl.Series:
    given = _present(values)
    if given.dtype == pl.String:
        numbers = _spelled_numbers(given, batch, is_share)
    else:
        numbers = given.cast(pl.Float64)
    fine = numbers.is_between(0, 1) if is_share else numbers.is_finite()
    if (wrong := given.is_not_null() & ~fine.fill_null(False)).any():
        raise InputError(
            f"{batch.example_of(values, wrong)} in column {values.name!r} is not a number"
            f"{' from 0 to 1' if is_share else ''}; correct it, or leave it empty"
        )
    return numbers


def _spelled_numbers(given: pl.Series, batch: Part, is_share: bool) -> pl.Series:
    text = given.str.replace_all(r"^[$€£¥]\s*|\s*[$€£¥%]$|[\s']", "").str.replace("−", "-")
    comma_decides = text.str.contains(r",(\d{1,2}|\d{4,})$|^-?0,|\.\d{3},|\d{4},").any()
    point_decides = text.str.contains(r"\.(\d{1,2}|\d{4,})$|^-?0\.|,\d{3}[.,]|\d{4}\.").any()
    if not point_decides and (comma_decides or (is_share and text.str.contains(",").any())):
        text = text.str.replace_all(r"\.(\d{3})", "$1").str.replace(",", ".")
    elif point_decides:
        text = text.str.replace_all(r",(\d{3})\b", "$1")
    elif (unsure := text.str.contains(r"^-?\d+,\d{3}$")).any():
        raise InputError(
            f"{batch.example_of(given, unsure)} in column {given.name!r} could have a decimal "
            "comma or a thousands separator; write it without the comma"
        )
    return text.cast(pl.Float64, strict=False) / (1 + 99 * given.str.ends_with("%").cast(pl.Int8))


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
