"""What the jobs on members keep of each post, so that together they read the text once."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.kernels import kernel
from tagfolk.parallel import spread
from tagfolk.progress import track
from tagfolk.text.documents import Documents, analyse

Digest = TypeVar("Digest")

HASHES = 16
_SHINGLE_WORDS = 3
_MULTIPLIERS = np.random.default_rng(0).integers(0, 2**32, HASHES, np.uint32) | np.uint32(1)

_kept: WeakKeyDictionary[Community, dict[Callable[..., Any], list[Any]]] = WeakKeyDictionary()


class Fingerprints(NamedTuple):
    """Each post's length, and the MinHash signature of its runs of three words."""

    words: np.ndarray
    signatures: np.ndarray


def digests_of(community: Community, digest: Callable[[Documents], Digest]) -> list[Digest]:
    """`digest` of each batch of posts, kept for as long as the community lives.

    Fingerprints cost little beside tokenising, so the first pass takes them too.
    """
    kept = _kept.setdefault(community, {})
    if wanted := list({digest, fingerprints} - kept.keys()):
        found = spread(_digest_batch, community.post_batches(), *wanted)
        batches = list(track(found, "Reading members' posts"))
        kept |= {each: [batch[place] for batch in batches] for place, each in enumerate(wanted)}
    return kept[digest]


def _digest_batch(batch: pl.DataFrame, *digests: Callable[[Documents], Any]) -> list[Any]:
    documents = analyse(batch)
    return [digest(documents) for digest in digests]


def fingerprints(documents: Documents) -> Fingerprints:
    signatures = np.full((len(documents), HASHES), 2**32 - 1, np.uint32)
    hashes = documents.vocabulary.word_hash[documents.word]
    _min_hash(hashes, documents.starts, _MULTIPLIERS, signatures)
    return Fingerprints(np.diff(documents.starts), signatures)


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
            for index in range(HASHES):
                value = np.uint32(np.uint32(shingle) * multipliers[index])
                signatures[post, index] = min(signatures[post, index], value)
