"""A profile's members, arranged for the list and for the page of each."""

from datetime import datetime, timedelta
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from tagfolk.community import Community
from tagfolk.pipeline import Profile
from tagfolk.report.activity import counts_over_time, period_days
from tagfolk.report.charts import Forecast
from tagfolk.service.listing import matching, ordered, search_key

_IS_RECENT, _WILL_STAY = pl.col("recent") > 0, pl.col("p_active") >= 0.5
OUTLOOKS = {
    "staying": ("Likely to contribute", _WILL_STAY),
    "rising": ("Expected to do more", _WILL_STAY & (pl.col("expected") > pl.col("recent"))),
    "leaving": ("Active, but may leave", _IS_RECENT & ~_WILL_STAY),
    "quiet": ("Gone quiet", ~_IS_RECENT & (pl.col("contributions") > 0)),
}
_LATEST_POSTS_READ = 2000
_SHORTEST_CHART = timedelta(90)


class MemberQuery(BaseModel):
    q: str = Field("", max_length=200)
    interest: str = ""
    outlook: Literal["", "staying", "rising", "leaving", "quiet"] = ""
    sort: str = Field("-contributions", pattern="^-?(key|contributions|latest|p_active|expected)$")
    page: int = Field(1, ge=1)


class MemberDirectory:
    def __init__(self, profile: Profile, community: Community) -> None:
        self.profile, self._now = profile, community.now
        self.horizon: int | None = profile.summary["horizon"]
        self._contributions = community.events.filter(
            pl.col("kind").is_in(community.contribution_kinds)
        ).select("user", "time")
        self._posts = community.post_columns(["id", "parent", "author", "created", "title"]).hstack(
            profile.posts["keyphrases", "keyphrase_scores"]
        )
        since = community.now and community.now - timedelta(self.horizon or 365)
        counts = self._contributions.group_by("user").agg(
            contributions=pl.len(),
            recent=(pl.col("time") >= since).sum() if since else pl.lit(0),
            latest=pl.col("time").max(),
        )
        self.table = (
            profile.with_names(_without_guesses(profile))
            .join(counts, on="user", how="left", maintain_order="left")
            .with_columns(
                pl.col("contributions", "recent").fill_null(0), key=search_key("name", "user")
            )
        )
        interests = self.table["interests"].explode().drop_nulls().value_counts()
        by_use = interests.sort("count", "interests", descending=[True, False])
        self.common_interests: list[str] = by_use["interests"].head(300).to_list()
        if self.table.height:
            # The profile builds its index of topics on first use, which no request should wait for.
            self.describe(self.table["user"][0])

    def find(self, query: MemberQuery) -> pl.DataFrame:
        table = matching(self.table, query.q)
        if query.interest:
            interests = pl.col("interests").list.eval(pl.element().str.to_lowercase())
            table = table.filter(interests.list.contains(query.interest.strip().lower()))
        if query.outlook:
            table = table.filter(OUTLOOKS[query.outlook][1])
        return ordered(table, query.sort)

    def place_of(self, user: str) -> int:
        place = self.table["user"].index_of(user)
        if place is None:
            raise HTTPException(404, f"no member has the id {user!r}")
        return place

    def reasons(self, about: Literal["interest", "growth"], place: int) -> list[str]:
        table = self.profile.findings.get(f"{about}_reasons")
        return [] if table is None else table["reasons"][place].to_list()

    def describe(self, user: str) -> dict[str, Any]:
        """All that a member's page shows."""
        place = self.place_of(user)
        member = self.table.row(place, named=True)
        posts = self._posts.filter(pl.col("author") == user).sort("created", maintain_order=True)
        has_topics = "topics" in self.profile.findings
        return {
            "member": member,
            "interest_reasons": self.reasons("interest", place),
            "growth_reasons": self.reasons("growth", place),
            "activity": self._activity(member),
            "keyphrases": _strongest_phrases(posts.tail(_LATEST_POSTS_READ)),
            "posts": self._with_thread_titles(posts.tail(6).reverse()),
            "similar": self.profile.similar(user, top=6).to_dicts() if has_topics else [],
        }

    def _activity(self, member: dict[str, Any]) -> dict[str, Any] | None:
        times = self._contributions.filter(pl.col("user") == member["user"])["time"].drop_nulls()
        now, first = self._now, times.min()
        if now is None or not isinstance(first, datetime):
            return None
        # At least twice the horizon is shown, so that the forecast does not fill the chart.
        start = min(first, now - max(_SHORTEST_CHART, timedelta(2 * (self.horizon or 0))))
        dates, counts = counts_over_time(times, start, now)
        days, forecast = period_days(start, now), None
        if self.horizon and member["expected"] is not None:
            rates = (member[name] * days / self.horizon for name in ("expected", "low", "high"))
            forecast = Forecast(dates[-1] + timedelta(self.horizon), *rates)
        return {"dates": dates, "counts": counts, "days": days, "forecast": forecast}

    def _with_thread_titles(self, posts: pl.DataFrame) -> list[dict[str, Any]]:
        """A reply has no title of its own."""
        is_parent = pl.col("id").is_in(posts["parent"].drop_nulls().implode())
        titles = dict(self._posts.select("id", "title").filter(is_parent).iter_rows())
        rows = ({**p, "title": p["title"] or titles.get(p["parent"])} for p in posts.to_dicts())
        return [row for row in rows if row["title"]]


def _without_guesses(profile: Profile) -> pl.DataFrame:
    """Of whom nothing is known, the model gives the site's interests. Pages show none."""
    if "topics" not in profile.findings:
        return profile.members
    is_known = profile.findings["topics"]["topics"].list.len() > 0
    lists = pl.col("interests", "interest_scores")
    return profile.members.with_columns(pl.when(is_known).then(lists).otherwise(lists.list.head(0)))


def _strongest_phrases(posts: pl.DataFrame, top: int = 12) -> list[str]:
    """By their summed scores, so that a weak phrase does not lead just by being repeated."""
    return (
        posts.select(phrase="keyphrases", score="keyphrase_scores")
        .explode("phrase", "score")
        .drop_nulls()
        .group_by(folded=pl.col("phrase").str.to_lowercase(), maintain_order=True)
        .agg(pl.first("phrase"), pl.sum("score"))
        .sort("score", descending=True, maintain_order=True)["phrase"]
        .head(top)
        .to_list()
    )
