"""The topics of each thread, and the members' acts on them."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from tagfolk.interests.acts import Acts
from tagfolk.learning.graphs import entry_rows, present, rows_of, sparse_counts
from tagfolk.learning.lists import as_lists, flatten


@dataclass
class History:
    """`topics` has a row for each post and a column for each of `names`.

    `acts` are those in threads that have a topic.
    """

    names: pl.Series
    topics: sparse.csr_array
    acts: Acts
    are_phrases: bool = False

    @property
    def span(self) -> float:
        """The days since the first dated contribution."""
        return -float(np.nanmin(self.acts.day[self.acts.is_writing], initial=0))

    @property
    def is_dated(self) -> bool:
        return not np.isnan(self.acts.day).all()

    @property
    def thread_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.acts.thread)))

    def before(self, day: float) -> "History":
        """What was known then, with days counted from then."""
        earlier = self.acts.where(self.acts.day < day)
        moved = replace(earlier, day=earlier.day - day, end=earlier.end + day)
        return replace(self, acts=moved)

    def written(self, first: float, last: float) -> sparse.csr_array:
        """Members by topics: 1 where the member wrote under the topic between those days."""
        acts = self.acts
        counts = acts.where(acts.is_writing & (acts.day >= first) & (acts.day < last)).by_thread()
        return present(counts @ self.topics)

    def returning(self, later: sparse.csr_array) -> np.ndarray:
        """The members who have written here and have a topic in `later`."""
        writers = self.acts.member[self.acts.is_writing]
        return np.intersect1d(writers, np.flatnonzero(np.diff(later.indptr)))

    def dated(self, horizon: float) -> "History":
        """Where nothing has a date, the order of the posts stands in, spread over four horizons."""
        if self.is_dated:
            return self
        place = np.unique(self.acts.post, return_inverse=True)[1]
        acts = replace(self.acts, day=(place / (place.max(initial=0) + 1) - 1) * 4 * horizon)
        return replace(self, acts=acts.where(np.lexsort((acts.day, acts.member))))

    def starting_with(self, first: pl.Series) -> "History":
        """The same history with these topics as its first columns."""
        names = pl.concat([first, self.names]).unique(maintain_order=True)
        columns = rows_of(self.names, names)[self.topics.indices]
        topics = sparse_counts(entry_rows(self.topics), columns, (self.acts.post_count, len(names)))
        return replace(self, names=names, topics=topics)


def topic_uses(lists: pl.Series) -> pl.DataFrame:
    """From each post's list of tags or phrases to rows of `post` and `topic`."""
    flat, starts = flatten(lists)
    post = np.repeat(np.arange(len(lists)), np.diff(starts))
    return pl.DataFrame({"post": post, "topic": flat}).drop_nulls()


def topic_matrix(uses: pl.DataFrame, posts: int) -> tuple[pl.Series, sparse.csr_array]:
    """The topics, sorted, and posts by topics."""
    names = uses["topic"].unique().sort()
    cells = uses["post"].to_numpy(), rows_of(uses["topic"], names)
    return names, present(sparse_counts(*cells, (posts, len(names))))


def history_of(acts: Acts, uses: pl.DataFrame, are_phrases: bool = False) -> History:
    names, topics = topic_matrix(uses, acts.post_count)
    return History(names, topics, acts.where(np.diff(topics.indptr)[acts.thread] > 0), are_phrases)


def spelling_key(phrases: pl.Series) -> pl.Series:
    """Equal for phrases that differ only in case, spaces, hyphens or a plural `s`."""
    singular = phrases.str.to_lowercase().str.replace(r"(\w\w[^s])s$", "$1")
    return singular.str.replace_all(r"[\s_-]", "")


def merge_spellings(phrases: pl.Series) -> pl.Series:
    """Write each phrase in these lists in its commonest way."""
    flat, starts = flatten(phrases)
    table = pl.DataFrame({"phrase": flat, "key": spelling_key(flat)})
    counts = table.group_by("key", "phrase").len().sort("len", "phrase", descending=True)
    return as_lists(
        phrases.name, counts["phrase"].gather(rows_of(table["key"], counts["key"])), starts
    )
