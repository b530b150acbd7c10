"""What every reader is given, and what it yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from tagfolk.sources.account import Account, quoted

# Each row's number in its file, kept for messages until the sources are merged.
ROW = "__row__"


@dataclass
class Reading:
    """The options of one call of `read`, and its account."""

    columns: Mapping[str, str] = field(default_factory=dict)
    query: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    restricted: bool = False
    account: Account = field(default_factory=Account)
    columns_found: set[str] = field(default_factory=set)
    # Digests of the members whom a profile among the sources leaves out.
    excluded: set[str] = field(default_factory=set)


@dataclass
class Part:
    """A batch of rows, and where they come from.

    `table` is posts, events, labels or names once the rows are in that table's columns.
    """

    rows: pl.DataFrame
    origin: str
    table: str = ""
    unit: str = "row"
    # Where each row is a file of its own, their names.
    files: Sequence[str] = ()

    @classmethod
    def numbered(
        cls, rows: pl.DataFrame, origin: str, table: str = "", unit: str = "row", first: int = 1
    ) -> "Part":
        return cls(rows.with_row_index(ROW, first), origin, table, unit)

    def place(self, index: int) -> str:
        number = self.rows[ROW][index]
        return self.files[number - 1] if self.files else f"{self.origin}, {self.unit} {number}"

    def example(self, where: pl.Series) -> str:
        """The place of the first row where the mask is true."""
        return self.place(where.arg_true()[0])

    def example_of(self, values: pl.Series, where: pl.Series) -> str:
        return f"{self.example(where)}: {quoted(values.filter(where)[0])}"

    def without(
        self, unwanted: pl.Expr | pl.Series, what: str, account: Account, routine: bool = False
    ) -> "Part":
        """Drop rows, and account for them."""
        where = self.rows.select(unwanted).to_series().fill_null(False)
        if not where.any():
            return self
        account.note("skipped", what, self.example(where), int(where.sum()), routine)
        return replace(self, rows=self.rows.filter(~where))

    def emptied(self, name: str, where: pl.Series, what: str, account: Account) -> "Part":
        """Make some cells of a column null, and account for them."""
        if not where.any():
            return self
        cells = self.rows[name]
        account.note("repaired", what, self.example_of(cells, where), int(where.sum()))
        return replace(self, rows=self.rows.with_columns(pl.when(~where).then(cells).alias(name)))
