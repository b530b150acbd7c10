"""A community's events as numbers: streams of who did or received what, and when."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError, UsageError
from tagfolk.growth.points import PointRules, load_rules
from tagfolk.growth.reposts import describe_posts
from tagfolk.learning.now import check_now

_DAY_SECONDS = 86_400
# A log may have thousands of kinds of its own. The commonest get features.
_MOST_KINDS = 16


@dataclass
class Scheme:
    """How a log is read: what counts as a contribution, the kinds described, and the points."""

    weights: dict[str, float]
    kinds: list[str]
    points: PointRules

    @property
    def unit(self) -> float:
        """The smallest contribution."""
        return min(self.weights.values(), default=1.0)


class Stream(NamedTuple):
    """Amounts that members did or received, in time order. Days count from 1970."""

    member: np.ndarray
    day: np.ndarray
    weight: np.ndarray

    def between(self, start: float, stop: float) -> "Stream":
        first, last = self.day.searchsorted([start, stop])
        return Stream(self.member[first:last], self.day[first:last], self.weight[first:last])


@dataclass(eq=False)
class History:
    """`events` are the dated ones in time order, with members as rows of `members` or -1."""

    scheme: Scheme
    members: pl.Series
    events: pl.DataFrame
    undated: pl.DataFrame
    now: float
    # What has been worked out at a cut-off, since backtests and the final fit share cut-offs.
    memo: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def contributions(self) -> Stream:
        """In units of the smallest contribution."""
        units = {kind: weight / self.scheme.unit for kind, weight in self.scheme.weights.items()}
        weight = pl.col("kind").replace_strict(units, default=0, return_dtype=pl.Float64)
        return self.stream("user", pl.col("kind").is_in(list(units)), weight)

    @cached_property
    def first_seen(self) -> np.ndarray:
        days = np.full(len(self.members) + 1, np.inf)
        for role in ("user", "other"):
            np.minimum.at(days, self.events[role].to_numpy(), self.events["day"].to_numpy())
        return days[:-1]

    @property
    def start(self) -> float:
        """The midnight before the first contribution."""
        return math.floor(self.contributions.day[0] if len(self.contributions.day) else self.now)

    def stream(self, role: str, where: pl.Expr, weight: pl.Expr | float = 1.0) -> Stream:
        chosen = self.events.lazy().filter(where, pl.col(role) >= 0)
        return as_stream(chosen.select(member=role, day="day", weight=weight).collect())

    def totals(self, stream: Stream, start: float, stop: float) -> np.ndarray:
        """Each member's sum from `start` up to `stop`."""
        part = stream.between(start, stop)
        return np.bincount(part.member, part.weight, len(self.members)).astype(np.float64)

    def contributed(self, start: float, stop: float) -> np.ndarray:
        return self.totals(self.contributions, start, stop)

    def events_between(self, start: float, stop: float) -> pl.DataFrame:
        first, last = self.events["day"].to_numpy().searchsorted([start, stop])
        return self.events[int(first) : int(last)]


def as_stream(table: pl.DataFrame) -> Stream:
    """From `member`, `day` and `weight` columns in time order."""
    return Stream(
        table["member"].to_numpy().astype(np.int32),
        table["day"].to_numpy().astype(np.float64),
        table["weight"].to_numpy().astype(np.float32),
    )


def as_date(day: float) -> str:
    return str(np.datetime64(math.floor(day), "D"))


def choose_scheme(
    community: Community, count: dict[str, float] | None, points: str | None
) -> Scheme:
    sizes = community.events["kind"].drop_nulls().value_counts(name="events")
    kinds = sizes.sort(["events", "kind"], descending=[True, False])["kind"].to_list()
    weights = dict.fromkeys(community.contribution_kinds, 1.0)
    if count:
        weights = _checked_weights(count, community)
    # Only question sites have accepted answers.
    rules = load_rules(str(points or ("stackexchange" if "accept" in kinds else "csdn")))
    return Scheme(weights, sorted(kinds[:_MOST_KINDS]), rules)


_histories: WeakKeyDictionary[Community, History] = WeakKeyDictionary()


def history_of(community: Community, scheme: Scheme) -> History:
    """The history under `scheme`, kept for as long as the community lives."""
    known = _histories.get(community)
    if known is None or known.scheme != scheme:
        known = _histories[community] = _read_history(community, scheme)
    return known


def _checked_weights(count: dict[str, float], community: Community) -> dict[str, float]:
    for kind, weight in count.items():
        if not isinstance(weight, int | float) or not (weight == 0 or 1e-6 <= weight <= 1e6):
            raise UsageError(f"the weight of {kind!r} must be 0 or from 1e-6 to 1e6, not {weight}")
    weights = {kind: float(weight) for kind, weight in sorted(count.items()) if weight}
    if not weights:
        raise UsageError("every kind is counted as 0: give one a weight above 0")
    acts = set(community.events.drop_nulls(["user", "time", "kind"])["kind"].unique())
    if unknown := sorted(set(weights) - acts):
        raise UsageError(
            f"no member has a dated {unknown[0]!r} to count; "
            f"choose from {', '.join(sorted(acts)[:20]) or 'nothing'}"
        )
    return weights


def _read_history(community: Community, scheme: Scheme) -> History:
    if community.now is None and not community.events.height:
        raise NotEnoughDataError("growth needs members' dated activity, and the data has none")
    check_now(community)
    members = community.members

    def row_of(role: str) -> pl.Expr:
        return pl.col(role).cast(pl.Enum(members)).to_physical().cast(pl.Int32).fill_null(-1)

    events = (
        community.events.lazy()
        .drop_nulls("kind")
        .join(_posts(community).lazy(), on="post", how="left", maintain_order="left")
        .select(
            user=row_of("user"),
            other=row_of("other"),
            kind=pl.col("kind").cast(pl.Categorical),
            post="post",
            day=_days("time"),
            value=pl.when(pl.col("value").is_finite()).then(pl.col("value").clip(-1e12, 1e12)),
            words=pl.col("words").fill_null(0),
            repost=pl.col("repost").fill_null(False),
            on_answer=pl.col("on_answer").fill_null(False),
        )
        .with_columns(pl.col("value").fill_null(0))
        .collect()
    )
    # A post is known by the first event that names it, a number that later events cannot change.
    first_named = pl.col("index").first().over("post").cast(pl.Int32)
    dated = (
        events.drop_nulls("day")
        .sort("day", maintain_order=True)
        .with_row_index()
        .with_columns(post=pl.when(pl.col("post").is_null()).then(-1).otherwise(first_named))
        .drop("index")
        .rechunk()
    )
    now = (community.now or datetime.fromtimestamp(0, UTC)).timestamp() / _DAY_SECONDS
    if dated.height:
        # A microsecond after the last event is lost in rounding to days.
        now = max(now, math.nextafter(dated["day"][-1], math.inf))
    return History(scheme, members, dated, events.filter(pl.col("day").is_null()), now)


def _posts(community: Community) -> pl.DataFrame:
    """What the events need to know of the posts that they name."""
    posts = community.outline.select(
        post="id", on_answer=pl.col("parent").is_not_null(), day=_days("created")
    )
    if posts["day"].has_nulls():
        written = community.events.filter(pl.col("kind").is_in(["post", "answer"]))
        days = written.group_by("post").agg(recorded=_days("time").min())
        posts = posts.join(days, on="post", how="left", maintain_order="left")
        posts = posts.with_columns(pl.col("day").fill_null(pl.col("recorded")))
    described = describe_posts(community, posts["day"].to_numpy())
    return posts.select("post", "on_answer").hstack(described).unique("post", keep="first")


def _days(column: str) -> pl.Expr:
    # Whole days are split off first, so that midnight is exact.
    micros, day = pl.col(column).dt.epoch("us"), _DAY_SECONDS * 1_000_000
    return micros // day + micros % day / day
