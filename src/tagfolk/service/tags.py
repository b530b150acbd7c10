"""A profile's tags, arranged for the list and for the page of each."""

from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from tagfolk.community import Community
from tagfolk.pipeline import Profile
from tagfolk.report.activity import counts_over_time, period_days
from tagfolk.service.listing import matching, ordered, search_key

_ROUGH_PERIODS = 12
_QUALITY = pl.Schema(
    {"tag": pl.String(), "tested": pl.Int64()}
    | dict.fromkeys(["precision", "recall", "f1"], pl.Float64())
)


class TagQuery(BaseModel):
    q: str = Field("", max_length=200)
    sort: str = Field("-posts", pattern="^-?(key|posts|f1)$")
    page: int = Field(1, ge=1)


class TagDirectory:
    def __init__(self, profile: Profile, community: Community) -> None:
        self._now = community.now
        self._posts = community.outline.select("tags", "created").filter(
            pl.col("tags").list.len() > 0
        )
        self._start = self._posts["created"].min()
        self._spans = None
        if self._now and isinstance(self._start, datetime):
            elapsed = (pl.col("created") - self._start) / (self._now - self._start)
            span = (elapsed * _ROUGH_PERIODS).clip(0, _ROUGH_PERIODS - 1).cast(pl.UInt8)
            self._spans = self._posts.select(span).to_series()
        uses = (
            self._posts.select(tag="tags")
            .with_row_index("rows")
            .explode("tag")
            .group_by("tag")
            .agg("rows", posts=pl.len())
            .sort("tag")
        )
        per_tag = profile.findings.get("per_tag")
        quality = _QUALITY.to_frame() if per_tag is None else per_tag.rename({"posts": "tested"})
        self._rows = uses["rows"]
        self._places = {tag: place for place, tag in enumerate(uses["tag"])}
        self.table = (
            uses.drop("rows")
            .join(quality, on="tag", how="left", maintain_order="left")
            .with_columns(key=search_key("tag"))
        )

    def __contains__(self, tag: str) -> bool:
        return tag in self._places

    def find(self, query: TagQuery) -> pl.DataFrame:
        return ordered(matching(self.table, query.q), query.sort)

    def describe(self, tag: str) -> dict[str, Any]:
        if tag not in self:
            raise HTTPException(404, f"no post of this profile has the tag {tag!r}")
        row = self.table.row(self._places[tag], named=True)
        return {
            "tag": {**row, "share": row["posts"] / self._posts.height},
            "trend": self._trend(tag),
            "related": self._related(tag, row["posts"]),
        }

    def rough_trend(self, tag: str) -> list[int]:
        """Posts in a few equal periods, for a chart the size of a word."""
        if self._spans is None:
            return []
        spans = self._spans.gather(self._rows[self._places[tag]]).drop_nulls()
        return np.bincount(spans, minlength=_ROUGH_PERIODS).tolist()

    def _trend(self, tag: str) -> dict[str, Any] | None:
        if self._now is None or not isinstance(self._start, datetime):
            return None
        times = self._posts["created"].gather(self._rows[self._places[tag]]).drop_nulls()
        dates, counts = counts_over_time(times, self._start, self._now)
        return {"dates": dates, "counts": counts, "days": period_days(self._start, self._now)}

    def _related(self, tag: str, posts: int, top: int = 8) -> list[dict[str, Any]]:
        """Chosen by overlap, so that a tag is not related to all others just by being common."""
        beside = self._posts["tags"].gather(self._rows[self._places[tag]]).explode().alias("tag")
        both = pl.col("count")
        return (
            beside.value_counts()
            .filter(pl.col("tag") != tag)
            .join(self.table.select("tag", "posts"), on="tag")
            .sort(-(both / (posts + pl.col("posts") - both)), "tag")
            .head(top)
            .select("tag", share=both / posts)
            .sort("share", descending=True, maintain_order=True)
            .to_dicts()
        )
