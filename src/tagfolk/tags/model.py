"""A whole tag model, and prediction with it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagfolk.tags.choose import Choice, choose
from tagfolk.tags.copies import Copies
from tagfolk.tags.evidence import POSTS_AT_ONCE, Evidence
from tagfolk.tags.posts import Posts, pieces
from tagfolk.tags.ranker import Ranker
from tagfolk.tags.rows import Rows, stacked

# A tag that nothing in the post speaks for scores its share of posts times this.
_FILLER_SCALE = 0.01


@dataclass
class TagModel:
    """`fewest` and `most` are the numbers of tags that training posts had.

    `held_out` has scores on the latest training posts, from before they were learned.
    """

    evidence: Evidence
    ranker: Ranker
    copies: Copies
    fewest: int
    most: int
    unlisted: float
    held_out: dict[str, float]

    @cached_property
    def choice(self) -> Choice:
        counts = self.evidence.counts
        shares = counts.companions.posts / np.float32(counts.posts)
        order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].astype(np.uint32)
        fillers = Rows(np.array([0, len(order)]), order, shares[order] * np.float32(_FILLER_SCALE))
        return Choice(self.fewest, self.most, self.unlisted, self.copies.trust, fillers)

    def chances(self, posts: Posts) -> Rows:
        """Each post's candidates with their probabilities."""
        if posts.height > POSTS_AT_ONCE:
            parts = pieces(np.arange(posts.height), POSTS_AT_ONCE)
            return stacked(self.chances(posts.take(part)) for part in parts)
        candidates, signals = self.evidence.weigh(posts)
        return candidates._replace(value=self.ranker.probability(signals))

    def suggest(self, posts: Posts, top: int | None) -> Rows:
        top = top and min(top, len(self.evidence.reader.tags))
        chosen = choose(
            self.chances(posts), self.copies.tags_of(posts.fingerprints), self.choice, top
        )
        return chosen._replace(value=chosen.value.astype(np.float64).round(6))
