"""Phrases as 64-bit keys, and finding keys among many."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tagfolk.kernels import kernel
from tagfolk.keyphrases.candidates import SPREAD
from tagfolk.text import Documents, analyse

_BATCH_PHRASES = 200_000


@dataclass
class KeySet:
    """Distinct keys in order. Keys are evenly spread, so their top bits say where to look."""

    keys: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> "KeySet":
        ordered = np.sort(keys.astype(np.uint64))
        return cls(ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]])

    def __len__(self) -> int:
        return len(self.keys)

    def rows(self, keys: np.ndarray) -> np.ndarray:
        """Where each key is, or -1. Tables keep a last row of zeros for that."""
        rows = np.empty(keys.size, np.int64)
        _find(self.keys, self._directory, self._shift, keys.ravel(), rows)
        return rows.reshape(keys.shape)

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return self.rows(keys) >= 0

    @cached_property
    def _shift(self) -> np.uint64:
        return np.uint64(63 - len(self.keys).bit_length())

    @cached_property
    def _directory(self) -> np.ndarray:
        buckets = (self.keys >> self._shift).astype(np.int64)
        sizes = np.bincount(buckets + 1, minlength=(1 << (64 - int(self._shift))) + 1)
        return np.cumsum(sizes, dtype=np.uint32)


def read_phrases(phrases: pl.Series) -> Documents:
    """Each phrase as the title of a post."""
    return analyse(
        pl.DataFrame({"title": phrases, "body": phrases.clear(len(phrases))}).fill_null("")
    )


def phrase_keys(phrases: pl.Series) -> np.ndarray:
    """The key that each phrase would have as a candidate."""
    keys = np.zeros(len(phrases), np.uint64)
    for first in range(0, len(phrases), _BATCH_PHRASES):
        read = read_phrases(phrases.slice(first, _BATCH_PHRASES))
        unfinished, token = np.arange(len(read)), read.starts[:-1]
        while (going := token < read.starts[unfinished + 1]).any():
            unfinished, token = unfinished[going], token[going]
            word, rows = read.word[token], first + unfinished
            keys[rows] *= read.vocabulary.stem_shift[word]
            keys[rows] += read.vocabulary.stem_hash[word]
            token = token + 1
    return keys * SPREAD


@kernel
def _find(
    known: np.ndarray, directory: np.ndarray, shift: np.uint64, keys: np.ndarray, rows: np.ndarray
) -> None:
    for item in range(len(keys)):
        bucket = keys[item] >> shift
        rows[item] = -1
        for row in range(directory[bucket], directory[bucket + np.uint64(1)]):
            if known[row] == keys[item]:
                rows[item] = row
