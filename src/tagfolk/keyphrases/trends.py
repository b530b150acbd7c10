"""What a community's phrases say about it: which are rising, and which deserve to be tags."""

from datetime import timedelta

import polars as pl

from tagfolk.community import Community
from tagfolk.keyphrases.keys import phrase_keys
from tagfolk.learning.splits import latest

FEWEST_POSTS = 3

_RECENT = timedelta(days=365)
_RECENT_SHARE = 0.25


def rising_phrases(community: Community, phrases: pl.DataFrame, top: int = 20) -> pl.DataFrame:
    """Phrases whose share of posts is well above what it was. `phrases` is `predict`'s output.

    Recent posts are the latest quarter, and at most a year old. Phrases are in order of how
    unlikely the rise is by chance, and one thread or one author cannot make a trend.
    """
    dated = community.outline.drop_nulls("created")
    within_a_year = pl.col("created") > pl.col("created").max() - _RECENT
    dated = dated.with_columns(
        recent=within_a_year & pl.Series(latest(dated["created"], _RECENT_SHARE))
    )
    recent = int(dated["recent"].sum())
    earlier = dated.height - recent
    now, before = pl.col("recent_posts"), pl.col("earlier_posts")
    expected = (before + 1) * recent / max(earlier, 1)
    return (
        _uses(dated, phrases)
        .group_by("key")
        .agg(
            phrase=_usual_spelling(),
            recent_posts=pl.col("recent").sum(),
            earlier_posts=(~pl.col("recent")).sum(),
            voices=pl.min_horizontal(
                pl.coalesce(name, "id").filter("recent").n_unique() for name in ("parent", "author")
            ),
        )
        .with_columns(
            recent_share=now / recent,
            earlier_share=before / earlier,
            ratio=now / expected,
            surprise=now * (now / expected).log() - (now - expected),
        )
        .filter(pl.col("voices") >= FEWEST_POSTS, pl.col("ratio") >= 2, earlier > 0)
        .sort("surprise", "phrase", descending=[True, False])
        .drop("key", "voices", "surprise")
        .head(top)
    )


def tag_candidates(community: Community, phrases: pl.DataFrame, top: int = 20) -> pl.DataFrame:
    """Phrases that lead many threads by several authors, and are neither a tag nor part of one."""
    tags = community.outline["tags"].explode().drop_nulls().unique()
    tag_words = tags.str.split("-").explode().drop_nulls()
    taken = pl.Series(phrase_keys(pl.concat([tags, tag_words])))
    threads = community.outline.filter(pl.col("parent").is_null())
    return (
        _uses(threads, phrases.with_columns(pl.col("keyphrases").list.head(3)))
        .filter(~pl.col("key").is_in(taken.implode()))
        .group_by("key")
        .agg(
            phrase=_usual_spelling(),
            posts=pl.len(),
            authors=pl.coalesce("author", "id").n_unique(),
            example=pl.col("id").last(),
        )
        .filter(pl.col("authors") >= FEWEST_POSTS)
        .sort("authors", "posts", "phrase", descending=[True, True, False])
        .drop("key")
        .head(top)
    )


def _uses(posts: pl.DataFrame, phrases: pl.DataFrame) -> pl.DataFrame:
    """A row for each phrase of each post, with the key that its spellings share."""
    uses = (
        posts.drop("tags", "keyphrases")
        .join(phrases.select("id", phrase="keyphrases"), on="id", maintain_order="left")
        .explode("phrase")
        .drop_nulls("phrase")
    )
    spellings = uses["phrase"].unique()
    keys = pl.DataFrame({"phrase": spellings, "key": phrase_keys(spellings)})
    return uses.join(keys, on="phrase", maintain_order="left")


def _usual_spelling() -> pl.Expr:
    return pl.col("phrase").mode().max()
