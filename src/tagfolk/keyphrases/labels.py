"""Known keyphrases: which candidates they are, and how often each phrase and word was one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from tagfolk.keyphrases.candidates import SPREAD, Candidates
from tagfolk.keyphrases.keys import KeySet, phrase_keys, read_phrases
from tagfolk.learning.lists import flatten

# What a key can be to a post: a keyphrase found in its text, a keyphrase at all, a word of one.
# Each is a number added to the key.
FOUND, NAMED, PART = np.array([0, 0x3C6EF372FE94F82B, 0xBB67AE8584CAA73B], np.uint64)

_FINGERPRINT_MIX = np.uint64(0xA0761D6478BD642F)


@dataclass
class Labels:
    """The keyphrases of a group of posts: (post, key) for whole phrases and for their words."""

    post: np.ndarray
    key: np.ndarray
    word_post: np.ndarray
    word_key: np.ndarray

    @classmethod
    def of(cls, lists: pl.Series) -> "Labels":
        phrases, starts = flatten(lists)
        post, read = np.repeat(np.arange(len(lists)), np.diff(starts)), read_phrases(phrases)
        word_key = read.vocabulary.stem_hash[read.word] * SPREAD
        return cls(post, phrase_keys(phrases), np.repeat(post, np.diff(read.starts)), word_key)

    def between(self, first: int, stop: int) -> "Labels":
        phrases = slice(*np.searchsorted(self.post, (first, stop)))
        words = slice(*np.searchsorted(self.word_post, (first, stop)))
        return Labels(
            self.post[phrases] - first,
            self.key[phrases],
            self.word_post[words] - first,
            self.word_key[words],
        )

    def right(self, candidates: Candidates) -> np.ndarray:
        """Whether each candidate is a keyphrase of its post."""
        known = KeySet.of(_pair(self.post, self.key))
        return known.holds(_pair(candidates.post, candidates.key))

    def among(self, candidates: Candidates, wanted: np.ndarray) -> np.ndarray:
        """Whether each keyphrase is one of the wanted candidates of its post."""
        offered = KeySet.of(_pair(candidates.post[wanted], candidates.key[wanted]))
        return offered.holds(_pair(self.post, self.key))


@dataclass
class Memory:
    """In how many posts a key had each role. `taught` lets a post's own labels be left out."""

    keys: KeySet
    posts: np.ndarray
    taught: KeySet

    def times(self, role: np.uint64, keys: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
        """In how many posts, other than the one with this fingerprint, each key had the role."""
        keys = keys + role
        own = self.taught.holds(_pair(fingerprints, keys))
        return (self.posts.take(self.keys.rows(keys)) - own).astype(np.float32)


def remember(groups: Iterable[tuple[Candidates, Labels]]) -> Memory:
    keys, pairs = [np.empty(0, np.uint64)], [np.empty(0, np.uint64)]
    for candidates, labels in groups:
        right = labels.right(candidates)
        for role, post, key in (
            (FOUND, candidates.post[right], candidates.key[right]),
            (NAMED, labels.post, labels.key),
            (PART, labels.word_post, labels.word_key),
        ):
            keys.append(key + role)
            pairs.append(_pair(candidates.fingerprints[post], keys[-1]))
    taught, once = np.unique(np.concatenate(pairs), return_index=True)
    distinct, posts = np.unique(np.concatenate(keys)[once], return_counts=True)
    return Memory(KeySet(distinct), np.append(posts, 0).astype(np.int32), KeySet(taught))


def _pair(post: np.ndarray, key: np.ndarray) -> np.ndarray:
    return post.astype(np.uint64) * _FINGERPRINT_MIX + key
