"""How a site uses its tags: how few would do, and which rise and fall."""

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError
from tagfolk.learning.splits import latest
from tagfolk.tags.corpus import tagged_posts

# A change in a tag's share is listed from this many standard errors.
_NOTABLE_CHANGE = 2.5


def coverage_curve(community: Community, points: int = 30) -> pl.DataFrame:
    """`best_f1`: the mean F1 of a perfect tagger limited to so many of the commonest `tags`."""
    uses = _uses(community)
    counts = uses.group_by("tag").len().sort("len", "tag", descending=[True, False])
    ranked = uses.join(counts.with_row_index("rank"), on="tag").sort("post", "rank")
    kept, size = pl.int_range(pl.len()).over("post"), pl.len().over("post")
    gains = ranked.select(
        "rank", gain=2 * (kept + 1) / (kept + 1 + size) - 2 * kept / (kept + size)
    )
    best = np.cumsum(np.bincount(gains["rank"], gains["gain"])) / uses["post"].n_unique()
    sizes = np.unique(np.geomspace(1, len(best), points).round().astype(np.int64))
    return pl.DataFrame({"tags": sizes, "best_f1": best[sizes - 1].clip(max=1)})


def tag_trends(community: Community) -> pl.DataFrame:
    """Tags whose share of the latest quarter of posts differs from that of the quarter before.

    Rising tags come first. `strength` is the difference in standard errors.
    """
    uses = _uses(community).drop_nulls("created")
    posts = uses.unique("post", maintain_order=True)
    if posts["created"].n_unique() < 8:
        raise NotEnoughDataError("too few tagged posts have dates to show trends")
    middle, split = (
        posts["created"].filter(latest(posts["created"], share)).min() for share in (0.5, 0.25)
    )
    recent, earlier = (
        pl.col("created") >= split,
        pl.col("created").is_between(middle, split, "left"),
    )
    before, after = posts.select(before=earlier.sum(), after=recent.sum()).row(0)
    counts = uses.group_by("tag").agg(earlier_posts=earlier.sum(), recent_posts=recent.sum())
    pooled = (pl.col("earlier_posts") + pl.col("recent_posts")) / (before + after)
    error = (pooled * (1 - pooled) * (1 / max(before, 1) + 1 / after)).sqrt()
    shares = counts.with_columns(
        earlier_share=pl.col("earlier_posts") / before,
        recent_share=pl.col("recent_posts") / after,
        since=pl.lit(split),
    ).with_columns(
        strength=((pl.col("recent_share") - pl.col("earlier_share")) / error).fill_nan(0)
    )
    notable = shares.filter(pl.col("strength").abs() >= _NOTABLE_CHANGE)
    return notable.sort("strength", "tag", descending=[True, False])


def _uses(community: Community) -> pl.DataFrame:
    """A row for each tag of each post."""
    posts = community.post_columns(["tags", "created"]).filter(tagged_posts(community))
    return (
        posts.with_row_index("post")
        .select("post", "created", tag=pl.col("tags").list.unique())
        .explode("tag")
    )
