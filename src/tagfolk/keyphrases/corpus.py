"""How each phrase is used across a community's posts, labelled or not."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagfolk.kernels import helper, kernel
from tagfolk.keyphrases.candidates import AFTER_VERB_SIGN, COUNT, Candidates
from tagfolk.keyphrases.keys import KeySet

# The first columns of `Candidates.usage`, then the number of posts.
POSTS = AFTER_VERB_SIGN + 1
COLUMNS = POSTS + 1

MOST_PHRASES = 400_000
_SIXTEENTHS = 16


@dataclass
class Corpus:
    """Usage counts of the phrases in at least `floor` posts.

    Each post adds its shares, in sixteenths, so one long post cannot outweigh many short ones.
    """

    phrases: KeySet
    counts: np.ndarray
    counted: KeySet
    posts: int
    floor: int

    def usage(self, candidates: Candidates) -> np.ndarray:
        """A row for each column and a last column of zeros: the usage in all *other* posts.

        `COUNT` is the mean number of uses in a post, over 16, and the other usages are shares.
        """
        own = self.counted.holds(candidates.fingerprints)[candidates.post]
        usage = np.zeros((COLUMNS, len(candidates) + 1), np.float32)
        rows = self.phrases.rows(candidates.key)
        _read_usage(self._wide_counts, rows, candidates.usage, own, self.floor, usage)
        return usage

    @cached_property
    def _wide_counts(self) -> np.ndarray:
        return self.counts.astype(np.int32)


def count_corpus(groups: Iterable[Candidates], most_phrases: int = MOST_PHRASES) -> Corpus:
    groups = list(groups)
    keys, posts = np.unique(np.concatenate([group.key for group in groups]), return_counts=True)
    floor = 1 if len(keys) <= most_phrases else int(np.sort(posts)[-most_phrases - 1]) + 1
    phrases = KeySet(keys[posts >= floor])
    counts = np.zeros((len(phrases), COLUMNS), np.int32)
    for group in groups:
        _add_usage(counts, phrases.rows(group.key), group.usage)
    counted = KeySet.of(np.concatenate([group.fingerprints for group in groups]))
    narrow = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    return Corpus(phrases, narrow, counted, sum(len(group.documents) for group in groups), floor)


@helper
def _contribution(usage: np.ndarray, candidate: int, column: int) -> int | np.int32:
    if column == COUNT:
        return min(usage[candidate, COUNT], _SIXTEENTHS)
    return np.int32(np.float32(_SIXTEENTHS * usage[candidate, column]) / usage[candidate, COUNT])


@kernel
def _add_usage(counts: np.ndarray, rows: np.ndarray, usage: np.ndarray) -> None:
    for candidate in range(len(rows)):
        if rows[candidate] >= 0:
            counts[rows[candidate], POSTS] += 1
            for column in range(POSTS):
                counts[rows[candidate], column] += _contribution(usage, candidate, column)


@kernel
def _read_usage(
    counts: np.ndarray,
    rows: np.ndarray,
    usage: np.ndarray,
    own: np.ndarray,
    floor: int,
    found: np.ndarray,
) -> None:
    for candidate in range(len(rows)):
        row = rows[candidate]
        posts = counts[row, POSTS] - own[candidate] if row >= 0 else 0
        if posts < floor:
            continue
        # An unseen phrase reads 0 throughout, so seen ones start a little above it.
        scale = np.float32(1 / (_SIXTEENTHS * posts))
        for column in range(POSTS):
            count = counts[row, column]
            if own[candidate]:
                count -= _contribution(usage, candidate, column)
            found[column, candidate] = count * scale + np.float32(0.01)
        found[POSTS, candidate] = posts
