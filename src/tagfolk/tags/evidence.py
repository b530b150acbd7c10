"""The first stage of a tag model: it proposes candidates and describes them for the ranker."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagfolk.tags.counts import Counts
from tagfolk.tags.describe import describe
from tagfolk.tags.facts import Facts, facts_of, voters_of
from tagfolk.tags.linear import Linear
from tagfolk.tags.margins import Scorer, leading, margins, scorer_of
from tagfolk.tags.meaning import Meaning, hints_of, signals_of
from tagfolk.tags.posts import Posts
from tagfolk.tags.reading import Reader
from tagfolk.tags.rows import Rows, no_rows
from tagfolk.tags.shortlist import Voters, shortlist

# Posts are described this many at a time, so that their signals stay in the processor's cache.
POSTS_AT_ONCE = 512
_RANKED_SHARE = 0.5


@dataclass
class Evidence:
    reader: Reader
    shortlist_size: int
    counts: Counts
    linear: Linear
    meaning: Meaning | None

    @cached_property
    def voters(self) -> Voters:
        return voters_of(self.counts, self.reader.name_features)

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.counts, self.reader.name_features, self.linear.bias)

    @cached_property
    def scorer(self) -> Scorer:
        return scorer_of(self.linear)

    def weigh(self, posts: Posts) -> tuple[Rows, np.ndarray]:
        """Each post's candidates, and a row of signals for each candidate."""
        hints = nothing = no_rows(posts.height)
        if self.meaning:
            affinities = self.meaning.affinities(posts.embeddings)
            hints = hints_of(affinities, self.counts.companions.posts)
        candidates = shortlist(
            posts.vectors, posts.authors, nothing, hints, self.voters, self.shortlist_size
        )
        scores = margins(posts.vectors, candidates, self.scorer)
        kept = leading(candidates, scores, round(self.shortlist_size * _RANKED_SHARE))
        candidates, scores = candidates.where(kept), scores[kept]
        signals = describe(posts, candidates, scores, self.facts, self.reader.space.keys)
        if self.meaning:
            signals = np.hstack([signals, signals_of(affinities, candidates)])
        return candidates, signals
