"""Counts over time. Periods are counted back from the end, so that the latest is never partial."""

import math
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from operator import sub
from typing import Self, cast

import polars as pl

from tagfolk.community import Community

MOST_PERIODS = 80
MOST_SERIES = 3
TRACE_STEPS = 18

_KIND_NAMES = {"post": "Threads", "answer": "Replies", "comment": "Comments"}


def period_days(start: datetime, end: datetime) -> int:
    """A day, week, month, quarter or some years: the shortest that gives a readable chart."""
    days = (end - start).days
    lengths = (1, 7, 30, 91, 365 * (days // (365 * MOST_PERIODS) + 1))
    return next(length for length in lengths if days < length * MOST_PERIODS)


def counts_over_time(
    times: pl.Series, start: datetime, end: datetime, who: pl.Series | None = None
) -> tuple[list[date], list[int]]:
    """The last day of each period, and how many `times`, or different `who`, fall in it."""
    period = timedelta(period_days(start, end))
    latest = end - timedelta(microseconds=1)
    ago = (latest - times).dt.total_microseconds() // (period // timedelta(microseconds=1))
    if who is not None:
        ago = pl.DataFrame({"ago": ago, "who": who}).drop_nulls().unique()["ago"]
    counts = dict(ago.alias("ago").value_counts().iter_rows())
    periods = range(max(math.ceil((end - start) / period), 2))[::-1]
    return [(latest - n * period).date() for n in periods], [counts.get(n, 0) for n in periods]


@dataclass
class History:
    """A community's dated contributions, as the report draws them."""

    acts: pl.DataFrame
    start: datetime
    end: datetime

    @classmethod
    def of(cls, community: Community, weights: dict[str, float] | None = None) -> Self | None:
        """None if nothing is dated. `weights` are the site's own, where it says what counts."""
        counted = [kind for kind, weight in (weights or {}).items() if weight]
        kinds = counted or community.contribution_kinds or tuple(_KIND_NAMES)
        acts = community.events.select("user", "kind", "time")
        # Exports put 1900 or 1970 where they have no date.
        acts = acts.filter(pl.col("kind").is_in(kinds), pl.col("time").dt.year() > 1970)
        if acts.is_empty() or community.now is None:
            return None
        return cls(acts, cast(datetime, acts["time"].min()), community.now)

    @property
    def period(self) -> str:
        days = period_days(self.start, self.end)
        return {1: "day", 7: "week", 91: "quarter"}.get(days, f"{days} days")

    @property
    def last_day(self) -> date:
        return self.dates[-1]

    @cached_property
    def dates(self) -> list[date]:
        return counts_over_time(self.acts["time"].clear(), self.start, self.end)[0]

    def by_kind(self) -> dict[str, list[int]]:
        counts = self.acts["kind"].value_counts().sort("count", "kind", descending=True)
        kinds = [kind for kind in _KIND_NAMES | dict(counts.iter_rows()) if kind in counts["kind"]]
        named = kinds if len(kinds) <= MOST_SERIES else kinds[: MOST_SERIES - 1]
        series = {
            _KIND_NAMES.get(kind, kind[:40].capitalize()): self._count(self.acts.filter(kind=kind))
            for kind in named
        }
        if named != kinds:
            series["Other"] = self._count(self.acts.filter(~pl.col("kind").is_in(named)))
        return series

    def by_member(self) -> dict[str, list[int]]:
        """Empty where every contribution is anonymous."""
        signed = self.acts.drop_nulls("user")
        if signed.is_empty():
            return {}
        everyone = self._count(signed, signed["user"])
        new = self._count(signed.group_by("user").agg(pl.col("time").min()))
        return {"Returning": list(map(sub, everyone, new)), "First-timers": new}

    def active_members(self, days: int) -> int:
        recent = self.acts.filter(pl.col("time") >= self.end - timedelta(days))
        return recent["user"].drop_nulls().n_unique()

    def traces(self, users: pl.Series, horizon: int) -> dict[str, list[int]]:
        """These members' contributions over the last two horizons, in a few equal steps."""
        step = 2 * horizon * 86_400 / TRACE_STEPS
        ago = ((self.end - pl.col("time")).dt.total_seconds() / step).cast(pl.Int64)
        theirs = self.acts.filter(pl.col("user").is_in(users.implode()))
        counts = {(u, n): count for u, n, count in theirs.group_by("user", ago).len().iter_rows()}
        return {u: [counts.get((u, n), 0) for n in range(TRACE_STEPS)[::-1]] for u in users}

    def _count(self, acts: pl.DataFrame, who: pl.Series | None = None) -> list[int]:
        return counts_over_time(acts["time"], self.start, self.end, who)[1]
