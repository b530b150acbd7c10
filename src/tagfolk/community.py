"""A community: the posts, events and labels that every source becomes."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, wraps
from itertools import pairwise
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from tagfolk.errors import UsageError
from tagfolk.spool import Spool

R = TypeVar("R")

TIME = pl.Datetime("us", "UTC")
TEXTS = pl.List(pl.String)

POSTS = pl.Schema(
    {
        "id": pl.String(),
        "parent": pl.String(),
        "author": pl.String(),
        "created": TIME,
        "title": pl.String(),
        "body": pl.String(),
        "tags": TEXTS,
        "keyphrases": TEXTS,
    }
)
EVENTS = pl.Schema(
    {
        "user": pl.String(),
        "kind": pl.String(),
        "post": pl.String(),
        "other": pl.String(),
        "time": TIME,
        "value": pl.Float64(),
    }
)
LABELS = pl.Schema({"user": pl.String(), "labels": TEXTS, "growth": pl.Float64()})
NAMES = pl.Schema({"user": pl.String(), "name": pl.String()})

CONTRIBUTIONS = ("post", "answer", "comment")

# Batches are cut by size alone, never by the number of threads, so that results repeat.
_SMALLEST_BATCH_BYTES = 64 << 10
_LARGEST_BATCH_BYTES = 8 << 20
_BYTES_PER_ROW = 64


class Community:
    """Posts, events and labels in the schemas above, and members' display names.

    The constructor takes Polars tables whose values are already clean, and fills in absent
    columns. `tagfolk.read` takes files and tables as users have them. `posts` may be a stream of
    tables, which is kept on disk when large. A community does not change once made.
    `excluded` holds the `id_digest` of each member who was left out of it.
    """

    def __init__(
        self,
        posts: pl.DataFrame | Iterable[pl.DataFrame] | None = None,
        events: pl.DataFrame | None = None,
        labels: pl.DataFrame | None = None,
        names: pl.DataFrame | None = None,
        *,
        as_of: datetime | None = None,
        excluded: Iterable[str] = (),
    ) -> None:
        self._posts = Spool()
        for table in [posts] if isinstance(posts, pl.DataFrame) else posts or ():
            if table.height:
                self._posts.append(_conform_posts(table, self._posts.rows))
        self._events, self._labels, self._names = events, labels, names
        self.as_of, self.excluded = as_of, frozenset(excluded)

    def __repr__(self) -> str:
        return (
            f"<Community: {self.post_count:,} posts, {self.events.height:,} events, "
            f"{self.labels.height:,} labelled members>"
        )

    @property
    def post_count(self) -> int:
        return self._posts.rows

    @property
    def posts(self) -> pl.DataFrame:
        """Every post with its text. Jobs use `post_batches` and `outline`, which need less."""
        return self.post_columns(POSTS.names())

    @cached_property
    def outline(self) -> pl.DataFrame:
        """Every post without its title and body."""
        return self.post_columns([name for name in POSTS if name not in ("title", "body")])

    def post_columns(self, columns: Sequence[str]) -> pl.DataFrame:
        return pl.concat(list(self._posts.tables(columns)) or [POSTS.to_frame()[list(columns)]])

    def post_batches(self) -> Iterator[pl.DataFrame]:
        """The posts in order, in pieces of at most a few megabytes."""
        if self._posts.bytes < _SMALLEST_BATCH_BYTES:
            yield from self._posts.tables()
            return
        for table in self._posts.tables():
            text = table["title"].str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
            text += table["body"].str.len_bytes().fill_null(0).to_numpy()
            ends = np.cumsum(text + _BYTES_PER_ROW)
            size = min(max(self._posts.bytes // 2, _SMALLEST_BATCH_BYTES), _LARGEST_BATCH_BYTES)
            shares = np.linspace(0, ends[-1], max(1, round(ends[-1] / size)) + 1)
            cuts = np.unique([0, *np.searchsorted(ends, shares, "right")])
            for start, stop in pairwise(cuts.tolist()):
                yield table.slice(start, stop - start)

    @cached_property
    def events(self) -> pl.DataFrame:
        """The events given, plus one for each post if they include no `post` or `answer`."""
        given = conform(self._events, EVENTS)
        if given["kind"].is_in(["post", "answer"]).any() or not self.post_count:
            return given
        supplied = events_of_posts(self.outline)
        return pl.concat([supplied.drop_nulls("time") if self.as_of else supplied, given])

    @cached_property
    def labels(self) -> pl.DataFrame:
        return conform(self._labels, LABELS)

    @cached_property
    def names(self) -> pl.DataFrame:
        return conform(self._names, NAMES)

    @cached_property
    def members(self) -> pl.Series:
        """Everyone named as an author, in an event or in the labels, sorted."""
        posts = self.outline.drop_nulls("created") if self.as_of else self.outline
        named = [posts["author"], self.events["user"], self.events["other"], self.labels["user"]]
        return pl.concat([ids.unique() for ids in named]).drop_nulls().unique().sort().alias("user")

    @cached_property
    def now(self) -> datetime | None:
        """The cut-off, or else just after the last event. None if nothing is dated."""
        if self.as_of:
            return self.as_of
        last = pl.concat([self.events["time"], self.outline["created"]]).max()
        return None if last is None else cast(datetime, last) + timedelta(microseconds=1)

    @cached_property
    def contribution_kinds(self) -> tuple[str, ...]:
        """Posts, answers and comments; failing those, any dated act but joins and badges."""
        kinds = set(self.events.drop_nulls(["user", "time"])["kind"].drop_nulls().unique())
        return tuple(sorted(kinds & set(CONTRIBUTIONS) or kinds - {"join", "badge"}))

    def before(self, when: str | date | datetime) -> "Community":
        """The community as it stood then: nothing from that moment on, and no undated event."""
        moment = as_moment(when)
        moment = min(moment, self.as_of or moment)
        later = self.events.filter(
            pl.col("kind").is_in(["post", "answer"]), pl.col("time") >= moment
        )
        # An undated post is dated by the event that records it.
        undated_and_known = ~pl.col("id").is_in(later["post"].drop_nulls().implode())
        written = (pl.col("created") < moment).fill_null(undated_and_known)
        return Community(
            (table.filter(written) for table in self._posts.tables()),
            self.events.filter(pl.col("time") < moment),
            self._labels,
            self._names,
            as_of=moment,
            excluded=self.excluded,
        )

    def with_posts(self, keep: np.ndarray) -> "Community":
        """Only the posts where the boolean mask is true, and no other table."""
        if keep.all():
            return self.with_tables(None, None, None)
        return Community(
            _masked(self._posts.tables(), keep), as_of=self.as_of, excluded=self.excluded
        )

    def with_tables(
        self, events: pl.DataFrame | None, labels: pl.DataFrame | None, names: pl.DataFrame | None
    ) -> "Community":
        """The same posts with other tables."""
        other = Community(None, events, labels, names, as_of=self.as_of, excluded=self.excluded)
        other._posts = self._posts
        return other

    def with_labels(self, labels: pl.DataFrame | None) -> "Community":
        return self.with_tables(self._events, labels, self._names)

    def without_members(self, users: Iterable[str]) -> "Community":
        """Drop these members' posts, acts, labels and names, and others' references to them."""
        ids = [users] if isinstance(users, str) else map(str, users)
        return self.without_digests(map(id_digest, ids))

    def without_digests(self, digests: Iterable[str]) -> "Community":
        """`without_members` of those who are known only by their `id_digest`."""
        if not (added := set(digests) - self.excluded):
            return self
        named = pl.concat([self.members, self.names["user"], self.outline["author"]]).drop_nulls()
        ids = [user for user in named.unique() if id_digest(user) in added]
        other = self._without(ids) if ids else self.with_labels(self._labels)
        other.excluded = self.excluded | added
        return other

    def _without(self, users: list[str]) -> "Community":
        gone = pl.Series(users).implode()

        def stays(column: str) -> pl.Expr:
            return ~pl.col(column).is_in(gone).fill_null(False)

        return Community(
            (table.filter(stays("author")) for table in self._posts.tables()),
            self.events.filter(stays("user")).with_columns(pl.when(stays("other")).then("other")),
            self.labels.filter(stays("user")),
            self.names.filter(stays("user")),
            as_of=self.as_of,
        )


def once_a_community(function: Callable[[Community], R]) -> Callable[[Community], R]:
    """Keep the function's result for as long as the community lives."""
    results: WeakKeyDictionary[Community, R] = WeakKeyDictionary()

    @wraps(function)
    def remembering(community: Community) -> R:
        if community not in results:
            results[community] = function(community)
        return results[community]

    return remembering


def id_digest(user: str) -> str:
    """Lets a profile or model recognise a member whom it leaves out, without naming them."""
    return hashlib.sha256(user.encode()).hexdigest()


def conform(table: pl.DataFrame | None, schema: pl.Schema) -> pl.DataFrame:
    """Exactly the schema's columns and types. Absent columns are null, and null lists empty."""
    if table is None:
        return schema.to_frame()
    given = {column.name: column for column in table.get_columns()}
    columns = []
    for name, dtype in schema.items():
        column = given.get(name)
        if column is None and dtype == TEXTS:
            column = pl.Series(name, [[]], dtype).new_from_index(0, table.height)
        elif column is None:
            column = pl.Series(name, [None], dtype).new_from_index(0, table.height)
        elif column.dtype != dtype:
            column = column.cast(dtype)
        columns.append(column.fill_null([]) if dtype == TEXTS and column.has_nulls() else column)
    return pl.DataFrame(columns)


def events_of_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """A `post` event for each thread, and an `answer` to its starter for each reply."""
    starters = posts.select(parent="id", other="author").unique("parent", keep="first")
    return posts.join(starters, on="parent", how="left", maintain_order="left").select(
        user="author",
        kind=pl.when(pl.col("parent").is_null()).then(pl.lit("post")).otherwise(pl.lit("answer")),
        post="id",
        other="other",
        time="created",
        value=pl.lit(None, pl.Float64),
    )


def as_moment(when: str | date | datetime) -> datetime:
    """A UTC time. A date means its first moment."""
    try:
        moment = datetime.fromisoformat(when if isinstance(when, str) else when.isoformat())
    except ValueError as error:
        raise UsageError(f"{when!r} is not a date: write it as YYYY-MM-DD") from error
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _conform_posts(table: pl.DataFrame, rows_before: int) -> pl.DataFrame:
    if "id" not in table.columns:
        numbers = pl.Series("id", np.arange(table.height) + rows_before + 1).cast(pl.String)
        table = table.hstack([numbers])
    return conform(table, POSTS)


def _masked(tables: Iterable[pl.DataFrame], keep: np.ndarray) -> Iterator[pl.DataFrame]:
    start = 0
    for table in tables:
        yield table.filter(keep[start : start + table.height])
        start += table.height
