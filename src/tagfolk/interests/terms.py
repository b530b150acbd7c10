"""Posts as sparse rows of words, word pairs and tags."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from tagfolk.community import Community
from tagfolk.interests.history import topic_matrix
from tagfolk.learning.graphs import sparse_counts, strongest, unit_rows, with_values
from tagfolk.learning.lists import boundaries
from tagfolk.text import Documents, analyse
from tagfolk.text.digests import digests_of
from tagfolk.text.tokens import INLINE_CODE, TITLE

_BUCKET_BITS = 22
_BUCKETS = 1 << _BUCKET_BITS
_MIX = np.uint64(0x9E3779B97F4A7C15)

# A post's opening says what it is about, and a bound on it keeps memory linear in the posts.
_WORDS_READ = 256
_WORDS_PAIRED = 16
_TERMS_A_POST = 64
_MOST_TERMS = 50_000
_PAIR_WEIGHT = 0.6


@dataclass
class Terms:
    """The hash buckets that training saw in at least two posts, sorted, and the weight of each."""

    buckets: np.ndarray
    rarity: np.ndarray

    def select(self, hashed: sparse.csr_array) -> sparse.csr_array:
        column = np.full(_BUCKETS, -1, np.int32)
        column[self.buckets] = np.arange(len(self.buckets))
        columns = column[hashed.indices]
        kept = np.flatnonzero(columns >= 0)
        cells = (
            hashed.data[kept],
            columns[kept],
            np.searchsorted(kept, hashed.indptr).astype(np.int32),
        )
        return sparse.csr_array(cells, shape=(hashed.shape[0], len(self.buckets)))

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        return unit_rows(with_values(counts, counts.data * self.rarity[counts.indices]))


def choose_terms(hashed: sparse.csr_array) -> Terms:
    posts = np.bincount(hashed.indices)
    shared = np.flatnonzero(posts >= 2)
    buckets = np.sort(shared[np.argsort(-posts[shared], kind="stable")[:_MOST_TERMS]])
    rarity = np.log((hashed.shape[0] + 1) / posts[buckets]) ** 0.75
    return Terms(buckets.astype(np.int32), rarity.astype(np.float32))


def hashed_posts(community: Community, tags: pl.DataFrame) -> sparse.csr_array:
    """Posts by hash buckets. `tags`, in rows of `post` and `topic`, count as words of a title."""
    nothing = sparse.csr_array((0, _BUCKETS), dtype=np.float32)
    text = sparse.vstack([nothing, *digests_of(community, _hashed)], format="csr")
    names, tagged = topic_matrix(tags, community.post_count)
    return text + tagged @ hashed_names(names) if len(names) else text


def hashed_names(names: pl.Series) -> sparse.csr_array:
    """Tags or labels by hash buckets, read as titles."""
    titles = names.str.replace_all("[-_]", " ").alias("title").to_frame()
    return _hashed(analyse(titles.with_columns(body=pl.lit(None, pl.String))))


def _hashed(documents: Documents) -> sparse.csr_array:
    vocabulary = documents.vocabulary
    token = np.flatnonzero(~vocabulary.is_stop[documents.word] & (documents.field <= INLINE_CODE))
    post = np.searchsorted(documents.starts, token, "right") - 1
    place = np.arange(len(token)) - boundaries(np.bincount(post))[post]
    token, post, place = (column[place < _WORDS_READ] for column in (token, post, place))
    stem = vocabulary.stem_hash[documents.word[token]]
    weight = np.where(documents.field[token] == TITLE, 1, 0.4).astype(np.float32)

    second = np.flatnonzero((place > 0) & (place < _WORDS_PAIRED))
    pair = stem[second - 1] * _MIX * _MIX ^ stem[second]
    bucket = np.concatenate([stem, pair]) * _MIX >> np.uint64(64 - _BUCKET_BITS)
    counts = sparse_counts(
        np.concatenate([post, post[second]]),
        bucket.astype(np.int32),
        (len(documents), _BUCKETS),
        np.concatenate([weight, weight[second] * _PAIR_WEIGHT**2]),
    )
    return strongest(with_values(counts, np.sqrt(counts.data)), _TERMS_A_POST)
