"""All that a tag model knows by counting. Counts add up, so it can learn more posts later."""

from dataclasses import dataclass

import numpy as np

from tagfolk.learning.lists import boundaries
from tagfolk.tags.posts import Posts, pieces
from tagfolk.tags.rows import Rows, ones, shared_entries
from tagfolk.tags.tallies import Tally, no_tally, tallied

_TAGS_PER_AUTHOR = 32
_TAGS_PER_TAG = 96
# Posts are tallied this many features at a time, which bounds the memory of their transpose.
_FEATURES_AT_ONCE = 40_000_000
# A post's weight in `recent` falls by e over this share of all posts.
_RECENT_SHARE = 0.15


@dataclass
class Counts:
    """By tag: `named[field]` is its posts that name it, `company` the tags on its posts, and
    `recent` its posts with the older ones fading."""

    posts: int
    features: Tally
    authors: Tally
    companions: Tally
    named: np.ndarray
    company: np.ndarray
    recent: np.ndarray


def no_counts() -> Counts:
    return Counts(0, no_tally(), no_tally(), no_tally(), np.zeros((3, 0)), np.zeros(0), np.zeros(0))


def counted(
    counts: Counts,
    posts: Posts,
    labels: Rows,
    numbers: np.ndarray,
    name_features: np.ndarray,
    sizes: tuple[int, int, int],
) -> Counts:
    """Add these posts, given from earliest to latest.

    `sizes` has the number of features, the number of authors, and the tags kept for a feature.
    """
    size = 1 + _FEATURES_AT_ONCE * posts.height // (1 + len(posts.vectors.index))
    for piece in pieces(numbers, size):
        counts = _add(counts, posts.take(piece), labels.take(piece), name_features, *sizes)
    return counts


def _add(
    counts: Counts,
    posts: Posts,
    labels: Rows,
    name_features: np.ndarray,
    features: int,
    authors: int,
    keep: int,
) -> Counts:
    tags, total = name_features.shape[1], counts.posts + posts.height
    by_feature, by_tag = posts.vectors.transposed(features), labels.transposed(tags)
    signed = posts.authors >= 0
    by_author = ones(boundaries(signed), posts.authors[signed]).transposed(authors)
    post_of = labels.row_numbers().astype(np.int64)

    def per_tag(earlier: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        return np.pad(earlier, (0, tags - len(earlier))) + np.bincount(labels.index, amounts, tags)

    named = [
        per_tag(earlier, shared_entries(labels._replace(index=names[labels.index]), posts.vectors))
        for earlier, names in zip(counts.named, name_features, strict=True)
    ]
    fading = -1 / (_RECENT_SHARE * total)
    return Counts(
        total,
        tallied(counts.features, by_feature, labels, tags, keep),
        tallied(counts.authors, by_author, labels, tags, _TAGS_PER_AUTHOR),
        tallied(counts.companions, by_tag, labels, tags, _TAGS_PER_TAG),
        np.stack(named),
        per_tag(counts.company, labels.lengths()[post_of]),
        per_tag(
            counts.recent * np.exp(fading * posts.height), np.exp(fading * (posts.height - post_of))
        ),
    )
