"""Propose a few tags for each post, from its features' usual tags, tags' names and its author."""

from typing import NamedTuple

import numpy as np

from tagfolk.kernels import f32, i64, lean_kernel, prefetch, u64
from tagfolk.tags.rows import STEP, Rows, entries_of, room_for, trimmed
from tagfolk.tags.tallies import Ballot, Tally, elect, new_ballot, vote

# A feature or author counts as having this many more posts, so that rare ones vote less.
_FEATURE_DOUBT, _AUTHOR_DOUBT = f32(2), f32(1)
_AUTHOR_WEIGHT = f32(0.3)
_TINY = f32(1e-9)


class Voters(NamedTuple):
    """`names` has a feature's votes for the tags that it names, wholly or in part."""

    features: Tally
    names: Rows
    authors: Tally
    tag_count: int


def shortlist(
    vectors: Rows, authors: np.ndarray, own: Rows, hints: Rows, voters: Voters, size: int
) -> Rows:
    """Each post's candidates and their votes.

    A tallied post's `own` tags are left out of the counts. `hints` are votes from elsewhere.
    """
    out = room_for(vectors.height, vectors.height * size + 1)
    is_own = np.zeros(voters.tag_count, np.float32)
    _shortlist(
        vectors, authors, own, hints, voters, new_ballot(voters.tag_count), is_own, size, out
    )
    return trimmed(out)


@lean_kernel
def _shortlist(
    vectors: Rows,
    authors: np.ndarray,
    own: Rows,
    hints: Rows,
    voters: Voters,
    ballot: Ballot,
    is_own: np.ndarray,
    size: int,
    out: Rows,
) -> None:
    usual, named, earlier = voters.features.tags, voters.names, voters.authors.tags
    for post in range(len(authors)):
        for label in entries_of(own, post):
            is_own[own.index[label]] = 1
        voted = u64(0)
        for entry in entries_of(vectors, post):
            soon = i64(vectors.index[min(i64(entry) + 2, len(vectors.index) - 1)])
            prefetch(usual.index, usual.starts[soon], 1)
            prefetch(usual.value, usual.starts[soon], 1)
            feature, weight = i64(vectors.index[entry]), vectors.value[entry] * STEP
            share = weight / (voters.features.posts[u64(feature)] + _FEATURE_DOUBT)
            for place in entries_of(usual, feature):
                tag = usual.index[place]
                voted = vote(ballot, voted, tag, share * (usual.value[place] - is_own[tag]) + _TINY)
            for place in entries_of(named, feature):
                voted = vote(ballot, voted, named.index[place], weight * named.value[place])
        if authors[post] >= 0:
            share = _AUTHOR_WEIGHT / (voters.authors.posts[authors[post]] + _AUTHOR_DOUBT)
            for place in entries_of(earlier, authors[post]):
                tag = earlier.index[place]
                voted = vote(
                    ballot, voted, tag, share * (earlier.value[place] - is_own[tag]) + _TINY
                )
        for entry in entries_of(hints, post):
            voted = vote(ballot, voted, hints.index[entry], hints.value[entry])
        elect(ballot, voted, size, out, post)
        for label in entries_of(own, post):
            is_own[own.index[label]] = 0
