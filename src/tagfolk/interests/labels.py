"""The labels that were given."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tagfolk.community import TEXTS, Community
from tagfolk.errors import InputError
from tagfolk.learning.graphs import present, rows_of, sparse_counts
from tagfolk.learning.targets import names_in
from tagfolk.sources.tag_lists import tidy

log = logging.getLogger("tagfolk")

MOST_LABELS = 512


@dataclass
class Given:
    """`pairs` has a `user` and a `label` in each row, sorted."""

    pairs: pl.DataFrame

    @cached_property
    def users(self) -> pl.Series:
        return self.pairs["user"].unique(maintain_order=True)

    @cached_property
    def names(self) -> pl.Series:
        return self.pairs["label"].unique().sort()

    @cached_property
    def truth(self) -> np.ndarray:
        """Users by names."""
        return self.truth_over(self.names)

    def truth_over(self, names: pl.Series) -> np.ndarray:
        cells = rows_of(self.pairs["user"], self.users), rows_of(self.pairs["label"], names)
        return present(sparse_counts(*cells, (len(self.users), len(names)))).toarray()

    def of(self, users: pl.Series) -> "Given":
        return Given(self.pairs.filter(pl.col("user").is_in(users.implode())))

    def without(self, users: pl.Series) -> "Given":
        return Given(self.pairs.filter(~pl.col("user").is_in(users.implode())))

    def commonest(self) -> "Given":
        """Without the labels past the limit, since each member is scored for every label."""
        counts = self.pairs["label"].value_counts().sort("count", "label", descending=[True, False])
        if counts.height > MOST_LABELS:
            log.warning("Only the %d commonest of %d labels are learned.", MOST_LABELS, len(counts))
        kept = counts["label"].head(MOST_LABELS)
        return Given(self.pairs.filter(pl.col("label").is_in(kept.implode())))


def labels_table(labels: Any) -> pl.DataFrame:
    """From a table of `user` and `labels`, or a mapping of the one to the other."""
    if hasattr(labels, "items") and not hasattr(labels, "columns"):  # A mapping or pandas Series.
        rows = [(str(user), names_in(item)) for user, item in labels.items()]
        labels = pl.DataFrame(rows, {"user": pl.String, "labels": TEXTS}, orient="row")
    table = pl.DataFrame(labels)
    if "user" not in table.columns or not isinstance(table.schema.get("labels"), pl.List):
        raise InputError("y is not a table of labels: give a `user` column and lists in `labels`")
    return table.with_columns(tidy(table["labels"].cast(TEXTS)).alias("labels"))


def given_in(community: Community) -> Given:
    pairs = community.labels.select("user", label="labels").explode("label").drop_nulls()
    return Given(pairs.unique().sort("user", "label"))
