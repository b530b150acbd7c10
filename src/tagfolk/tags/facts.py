"""What follows from the counts about each tag, worked out once and not for every post."""

from typing import NamedTuple

import numpy as np

from tagfolk.tags.counts import Counts
from tagfolk.tags.names import NameFeatures
from tagfolk.tags.rows import grouped
from tagfolk.tags.shortlist import Voters
from tagfolk.tags.tallies import Tally

# How often a name in the text, the title or code is right, for a tag that is seldom named.
_PRIOR_HITS, _PRIOR_MATCHES = np.array([[0.3], [0.5], [0.3]]), 1.5


class Facts(NamedTuple):
    """`constants` has a row for each tag: the signals from `frequency` to `usual_company`."""

    names: NameFeatures
    name_precision: np.ndarray
    name_recall: np.ndarray
    constants: np.ndarray
    companions: Tally
    authors: Tally


def voters_of(counts: Counts, names: NameFeatures) -> Voters:
    posts, part_of = counts.companions.posts, names.parts.row_numbers()
    tags = np.concatenate([np.tile(np.arange(len(posts)), len(names.whole)), part_of])
    features = np.concatenate([names.whole.ravel(), names.parts.index])
    whole_votes = 0.7 * (0.2 + _name_precision(counts, names).ravel())
    part_votes = 0.4 * names.parts.value**2 * np.minimum(1, 0.3 + posts[part_of] / 10)
    votes, used = np.concatenate([whole_votes, part_votes]), posts[tags] > 0
    named = grouped(features[used], tags[used], votes[used], len(counts.features.posts))
    return Voters(counts.features, named, counts.authors, len(posts))


def facts_of(counts: Counts, names: NameFeatures, bias: np.ndarray) -> Facts:
    posts = counts.companions.posts
    recent = counts.recent * posts.sum() / counts.recent.sum()
    usual_company = posts.sum() / counts.posts
    constants = [
        np.log((posts + 1) / counts.posts),
        1 / np.sqrt(posts + 1),
        np.log((recent + 6) / (posts + 6)),
        bias,
        np.minimum(names.parts.lengths(), 4),
        np.log((counts.features.posts[names.whole[0]] + 1) / counts.posts),
        (counts.company / usual_company + 2) / (posts + 2),
    ]
    return Facts(
        names,
        _name_precision(counts, names).astype(np.float32),
        ((counts.named[0] + 0.5) / (posts + 1)).astype(np.float32),
        np.stack(constants, axis=1).astype(np.float32),
        counts.companions,
        counts.authors,
    )


def _name_precision(counts: Counts, names: NameFeatures) -> np.ndarray:
    return (counts.named + _PRIOR_HITS) / (counts.features.posts[names.whole] + _PRIOR_MATCHES)
