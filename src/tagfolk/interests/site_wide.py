"""Phrases that a whole site uses, such as its product's name. They tell no member from another."""

import numpy as np
import polars as pl

from tagfolk.community import Community

_FEWEST_THREADS, _MOST_THREADS = 50, 2000
_PHRASES_TRIED = 20
_MOST_OF_THE_SITE = 0.5
# "3D Slicer" is the name again, while "craft beer" is a topic, and far rarer.
_COMMON_VARIANT = 0.1


def without_site_wide(uses: pl.DataFrame, community: Community) -> pl.DataFrame:
    """`uses`, rows of `post` and `topic`, without phrases that most threads mention.

    The earlier half of the threads decides, as a test holds back the latest.
    """
    threads = community.outline.select("created").with_row_index("post")[uses["post"].unique()]
    early = threads.sort("created", "post", nulls_last=True)["post"].head(threads.height // 2)
    if len(early) < _FEWEST_THREADS:
        return uses
    is_read = np.zeros(community.post_count, bool)
    is_read[early.gather_every(1 + len(early) // _MOST_THREADS).to_numpy()] = True
    text = pl.concat_str("title", "body", separator=" ", ignore_nulls=True)
    posts = community.with_posts(is_read).posts
    texts = posts.select(text.str.replace_all("<[^<>]*>", " ")).to_series()

    counts = uses.filter(is_read[uses["post"].to_numpy()])["topic"].value_counts()
    tried = counts.sort("count", "topic", descending=True)["topic"].head(_PHRASES_TRIED)
    shares = np.array([_mention(texts, phrase).mean() for phrase in tried])
    is_site_wide = np.zeros(len(tried), bool)
    for phrase in tried.filter(shares > _MOST_OF_THE_SITE):
        is_site_wide |= _mention(tried, phrase) & (shares > _COMMON_VARIANT)
    kept = uses.filter(~pl.col("topic").is_in(tried.filter(is_site_wide).implode()))
    return kept if kept.height else uses


def _mention(texts: pl.Series, phrase: str) -> np.ndarray:
    """Chinese has no spaces, so only a Latin letter makes a match part of a longer word."""
    pattern = rf"(?i)(^|\P{{Latin}}){pl.escape_regex(phrase)}s?($|\P{{Latin}})"
    return texts.str.contains(pattern).to_numpy()
