"""Originals and reposts by MinHash: of two similar posts, the older is the original."""

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.kernels import kernel
from tagfolk.parallel import map_parts
from tagfolk.progress import track
from tagfolk.text import Documents, documents_of

# The paper's signature of 64 bytes. It keys on the first 16 alone, which misses a third of the
# copies that share 90% of their text, so every 8 bytes serve as a key here.
_HASHES = 16
_KEY_HASHES = 2
_MATCHES_OF_A_COPY = 11
_SHINGLE_WORDS = 3
# Two members can write the same short reply without either copying.
_FEWEST_WORDS = 12
_MULTIPLIERS = np.random.default_rng(0).integers(0, 2**32, _HASHES, np.uint32) | np.uint32(1)


def describe_posts(community: Community, days: np.ndarray) -> pl.DataFrame:
    """Each post's length in `words`, and whether it is a `repost` of one written earlier."""
    signed = list(track(map_parts(_sign, documents_of(community)), "Looking for reposts"))
    words = np.concatenate([np.zeros(0, np.int64), *(part[0] for part in signed)])
    signatures = np.concatenate([np.zeros((0, _HASHES), np.uint32), *(part[1] for part in signed)])
    oldest_first = np.argsort(days, kind="stable")
    compared = oldest_first[((words >= _FEWEST_WORDS) & ~np.isnan(days))[oldest_first]]
    repost = np.zeros(len(words), bool)
    repost[compared] = _copies_an_earlier_row(signatures[compared])
    return pl.DataFrame({"words": words, "repost": repost})


def _sign(documents: Documents) -> tuple[np.ndarray, np.ndarray]:
    signatures = np.full((len(documents), _HASHES), 2**32 - 1, np.uint32)
    hashes = documents.vocabulary.word_hash[documents.word]
    _min_hash(hashes, documents.starts, _MULTIPLIERS, signatures)
    return np.diff(documents.starts), signatures


def _copies_an_earlier_row(signatures: np.ndarray) -> np.ndarray:
    copies = np.zeros(len(signatures), bool)
    for keys in signatures.view(f"u{4 * _KEY_HASHES}").T:
        # Only the oldest post with a key is compared, so cost is linear however many share it.
        _, oldest, bucket = np.unique(keys, return_index=True, return_inverse=True)
        later = np.flatnonzero(oldest[bucket] < np.arange(len(keys)))
        matches = (signatures[later] == signatures[oldest[bucket[later]]]).sum(axis=1)
        copies[later[matches >= _MATCHES_OF_A_COPY]] = True
    return copies


@kernel
def _min_hash(
    hashes: np.ndarray, starts: np.ndarray, multipliers: np.ndarray, signatures: np.ndarray
) -> None:
    for post in range(len(signatures)):
        for first in range(starts[post], starts[post + 1] - _SHINGLE_WORDS + 1):
            shingle = np.uint64(0)
            for token in range(first, first + _SHINGLE_WORDS):
                shingle = (shingle ^ hashes[token]) * np.uint64(0xBF58476D1CE4E5B9)
                shingle ^= shingle >> np.uint64(31)
            for index in range(_HASHES):
                value = np.uint32(np.uint32(shingle) * multipliers[index])
                signatures[post, index] = min(signatures[post, index], value)
