"""The facts behind a forecast, in a community manager's words."""

import math

import numpy as np
import polars as pl

from tagfolk.growth.history import History

_NOUNS = {"vote_up": "upvote", "vote_down": "downvote", "browse": "visit", "bounty": "bounty offer"}
_FEEDBACK = {"answer": "answer", "comment": "comment", "vote_up": "upvote", "browse": "read"}
_MONTH = 30.4


def explain(history: History, horizon: int) -> pl.DataFrame:
    """Each member's `reasons`, the weightiest first, and the `trend` that the first one tells."""
    recent_days = 90 if horizon == 365 else math.ceil(horizon / 4)
    noun, recent, before, silence = (pl.col(c) for c in ("noun", "recent", "before", "silence"))
    count, tenure, span = pl.col("count"), pl.col("tenure"), pl.lit(recent_days)
    lately = pl.format("{} in the last {}", _many(recent, noun), _days(span))
    trends = {
        "absent": (count.is_null(), pl.lit("has not contributed yet")),
        "once": (count == 1, pl.format("a single {}, {}", noun, _ago(silence))),
        "silent": (
            (recent == 0) | ((silence >= 14) & (silence > 8 * pl.col("usual_gap"))),
            pl.format("no {}s for {}, after {}", noun, _days(silence), _former_pace()),
        ),
        "new": (
            tenure < recent_days,
            pl.format("new, with {} since starting {}", _many(recent, noun), _ago(tenure)),
        ),
        "up": (
            recent >= 1.5 * before + 1,
            pl.format("{}, up from {} in the {} before", lately, before, span),
        ),
        "down": (
            1.5 * recent + 1 <= before,
            pl.format("{}, down from {} in the {} before", lately, before, span),
        ),
        "steady": (pl.lit(True), pl.format("{}, about as many as before", lately)),
    }
    trend = pl.coalesce(pl.when(holds).then(pl.lit(name)) for name, (holds, _) in trends.items())
    pace = pl.coalesce(pl.when(holds).then(words) for holds, words in trends.values())
    habit = (
        pl.when((pl.col("days") > 1) & (tenure < horizon))
        .then(pl.format("contributed on {} different days", "days"))
        .when(pl.col("days") > 1)
        .then(pl.format("contributed on {} of the last {} days", "days", pl.lit(horizon)))
        .when((count > 1) & (tenure - silence < 1) & (silence >= 2))
        .then(pl.lit("has not come back since the first day"))
    )
    received = pl.format("received {} in the last {}", "received", _days(span))
    return _facts(history, horizon, recent_days).select(
        trend=trend, reasons=pl.concat_list(pace, habit, received).list.drop_nulls()
    )


def _facts(history: History, horizon: int, recent_days: int) -> pl.DataFrame:
    events = history.events.lazy().with_columns(
        pl.col("kind").cast(pl.String), age=history.now - pl.col("day")
    )
    age, kind = pl.col("age"), pl.col("kind")
    last_stretch = age.filter(age <= age.min() + 365)
    made = (
        events.filter(kind.is_in(list(history.scheme.weights)))
        .group_by(member="user")
        .agg(
            count=pl.len(),
            noun=pl.when(kind.n_unique() == 1).then(kind.first()).otherwise(pl.lit("contribution")),
            silence=age.min(),
            tenure=age.max(),
            recent=(age <= recent_days).sum(),
            before=age.is_between(recent_days, 2 * recent_days, "right").sum(),
            days=age.filter(age <= horizon).ceil().n_unique(),
            stretch_count=last_stretch.len(),
            stretch=last_stretch.max() - age.min(),
        )
        .with_columns(
            pl.col("noun").replace(_NOUNS), usual_gap=pl.col("stretch") / pl.col("stretch_count")
        )
    )
    received = (
        events.filter(
            age <= recent_days, kind.is_in(list(_FEEDBACK)), pl.col("user") != pl.col("other")
        )
        .group_by("kind", member="other")
        .len()
        .sort("len", "kind", descending=True)
        .group_by("member")
        .agg(received=_many(pl.col("len"), kind.replace(_FEEDBACK)).head(2).str.join(" and "))
    )
    return (
        pl.LazyFrame({"member": np.arange(len(history.members), dtype=np.int32)})
        .join(made, on="member", how="left", maintain_order="left")
        .join(received, on="member", how="left", maintain_order="left")
        .collect()
    )


def _former_pace() -> pl.Expr:
    count, stretch = pl.col("stretch_count"), pl.col("stretch")
    monthly = (count - 1) * _MONTH / stretch
    return (
        pl.when((stretch >= 2 * _MONTH) & (monthly >= 1))
        .then(pl.format("{} a month", monthly.round().cast(pl.Int64)))
        .when(count == 1)
        .then(pl.lit("only one in a year"))
        .otherwise(pl.format("{} in {}", count, _days(stretch + 1)))
    )


def _many(count: pl.Expr, noun: pl.Expr) -> pl.Expr:
    return pl.format(
        "{} {}{}", count, noun, pl.when(count == 1).then(pl.lit("")).otherwise(pl.lit("s"))
    )


def _days(days: pl.Expr) -> pl.Expr:
    return (
        pl.when(days >= 730)
        .then(pl.format("{} years", (days // 365).cast(pl.Int64)))
        .otherwise(_many(days.cast(pl.Int64), pl.lit("day")))
    )


def _ago(days: pl.Expr) -> pl.Expr:
    return pl.when(days < 1).then(pl.lit("today")).otherwise(pl.format("{} ago", _days(days)))
