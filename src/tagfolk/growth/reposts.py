"""Originals and reposts by MinHash: of two similar posts, the older is the original."""

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.text.digests import HASHES, digests_of, fingerprints

# The paper keys on the first 16 of a signature's 64 bytes alone, which misses a third of the
# copies that share 90% of their text, so every 8 bytes serve as a key here.
_KEY_HASHES = 2
_MATCHES_OF_A_COPY = 11
# Two members can write the same short reply without either copying.
_FEWEST_WORDS = 12


def describe_posts(community: Community, days: np.ndarray) -> pl.DataFrame:
    """Each post's length in `words`, and whether it is a `repost` of one written earlier."""
    parts = digests_of(community, fingerprints)
    words = np.concatenate([np.zeros(0, np.int64), *(part.words for part in parts)])
    signatures = np.vstack([np.zeros((0, HASHES), np.uint32), *(part.signatures for part in parts)])
    oldest_first = np.argsort(days, kind="stable")
    compared = oldest_first[((words >= _FEWEST_WORDS) & ~np.isnan(days))[oldest_first]]
    repost = np.zeros(len(words), bool)
    repost[compared] = _copies_an_earlier_row(signatures[compared])
    return pl.DataFrame({"words": words, "repost": repost})


def _copies_an_earlier_row(signatures: np.ndarray) -> np.ndarray:
    copies = np.zeros(len(signatures), bool)
    for keys in signatures.view(f"u{4 * _KEY_HASHES}").T:
        # Only the oldest post with a key is compared, so cost is linear however many share it.
        _, oldest, bucket = np.unique(keys, return_index=True, return_inverse=True)
        later = np.flatnonzero(oldest[bucket] < np.arange(len(keys)))
        matches = (signatures[later] == signatures[oldest[bucket[later]]]).sum(axis=1)
        copies[later[matches >= _MATCHES_OF_A_COPY]] = True
    return copies
