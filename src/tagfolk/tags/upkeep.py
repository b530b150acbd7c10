"""Upkeep of a site's tags: likely synonyms, how few would do, and which rise and fall."""

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError
from tagfolk.learning.splits import latest
from tagfolk.tags.corpus import read_corpus, tagged_posts
from tagfolk.tags.recipe import Recipe
from tagfolk.tags.rows import STEP

_SYNONYM_POSTS, _SYNONYM_TAGS = 30_000, 5_000
_FEWEST_POSTS = 3
# Tags whose posts read this much alike are listed: a low bar if their names are akin too.
_ALIKE_IF_AKIN, _ALIKE = 0.3, 0.75
_MOST_TOGETHER = 0.25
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


def likely_synonyms(community: Community) -> pl.DataFrame:
    """Pairs of tags that may be one: `synonym` is the rarer, and `reason` says why."""
    from scipy.sparse import csr_array
    from sklearn.preprocessing import normalize

    tagged = tagged_posts(community)
    sample = community.with_posts(tagged & (np.cumsum(tagged[::-1])[::-1] <= _SYNONYM_POSTS))
    corpus = read_corpus(sample, Recipe("tfidf", True, True, 2, 1, 1, None), _SYNONYM_TAGS)
    tags, names = corpus.reader.tags, corpus.reader.names.whole[0]
    vectors, labels = (
        csr_array((rows.value, rows.index, rows.starts), (rows.height, width))
        for rows, width in (
            (corpus.posts.vectors, len(corpus.reader.space)),
            (corpus.labels, len(tags)),
        )
    )
    together = (labels.T @ labels).toarray()
    posts = together.diagonal()
    sums = (labels.T @ vectors).tocsr() * STEP
    # Words that a tag's posts seldom have are noise, and make the product slow.
    sums.data[sums.data < 0.01 * np.repeat(posts, np.diff(sums.indptr))] = 0
    sums.eliminate_zeros()
    centroids = normalize(sums)
    alike = (centroids @ centroids.T).toarray()

    rows = []
    apart = together <= _MOST_TOGETHER * posts
    possible = (names[:, None] == names) | ((alike >= _ALIKE_IF_AKIN) & apart)
    for first, second in np.argwhere(np.triu(possible, 1)).tolist():
        if names[first] == names[second]:
            reason = "the same name, spelled another way"
        elif _abbreviates(*sorted((tags[first], tags[second]), key=len)):
            reason = "one name abbreviates the other, and their posts read alike"
        elif alike[first, second] >= _ALIKE and posts[second] >= _FEWEST_POSTS:
            reason = "their posts read alike, yet few posts have both"
        else:
            continue
        rows.append(
            (
                tags[first],
                tags[second],
                int(posts[first]),
                int(posts[second]),
                float(alike[first, second]),
                reason,
            )
        )
    schema = {
        "tag": str,
        "synonym": str,
        "posts": int,
        "synonym_posts": int,
        "similarity": float,
        "reason": str,
    }
    return pl.DataFrame(rows, schema, orient="row").sort(
        "similarity", "tag", descending=[True, False]
    )


def _abbreviates(short: str, long: str) -> bool:
    """`js` for `javascript`, `ml` for `machine-learning`; not `sql` for `sql-server`."""
    letters = iter(long)
    within = short[0] == long[0] and all(letter in letters for letter in short)
    return within and 1 < len(short) <= min(5, len(long) / 2) and short not in long.split("-")


def _uses(community: Community) -> pl.DataFrame:
    """A row for each tag of each post."""
    posts = community.post_columns(["tags", "created"]).filter(tagged_posts(community))
    return (
        posts.with_row_index("post")
        .select("post", "created", tag=pl.col("tags").list.unique())
        .explode("tag")
    )
