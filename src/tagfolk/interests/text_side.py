"""A member as the documents that they touched, behaviour by behaviour."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from tagfolk.interests.acts import STRENGTH, Acts
from tagfolk.interests.post_topics import (
    PostTopics,
    mean_over_posts,
    post_margins,
    term_odds,
    term_rates,
)
from tagfolk.interests.ranking import blocks
from tagfolk.interests.terms import Terms, choose_terms, hashed_names
from tagfolk.interests.views import Fixed, Ridge, View
from tagfolk.learning.factors import column_vectors, unit
from tagfolk.learning.graphs import (
    present,
    row_shares,
    scale_rows,
    sparse_counts,
    strongest,
    unit_rows,
    with_values,
)
from tagfolk.learning.network import softmax
from tagfolk.parallel import map_parts

_DIMENSIONS = 100
_POSTS_FACTORED = 80_000
_MEMBERS_FACTORED = 20_000
_POSTS_A_MEMBER = 128
_TERMS_A_MEMBER = 512
_LANDMARKS = 768
# All the words of a name, even if not side by side.
_WHOLE_NAME = 0.7


@dataclass
class TextSpace:
    """What training learned of the text, without seeing who has which label.

    A term has two `vectors`, side by side: from the posts that it is in, and from the members who
    touched them. A post's vector is the sum of its terms', less the `centre`. The posts that name
    a label give it a vector, and give each term its `name_odds`. `landmarks` and `whitening` bend
    members' vectors, so that a linear classifier over them acts as one with a quadratic kernel.
    """

    terms: Terms
    behaviours: list[int]
    vectors: np.ndarray
    centre: np.ndarray
    label_vectors: np.ndarray
    name_odds: np.ndarray
    landmarks: np.ndarray
    whitening: np.ndarray


class TextSide:
    """The members of one export in a `TextSpace`."""

    def __init__(
        self, space: TextSpace, hashed: sparse.csr_array, acts: Acts, labels: pl.Series
    ) -> None:
        self.space = space
        self.counts = space.terms.select(hashed)
        self.touched = _touched(acts)
        self.by_behaviour = [_touched(acts.where(acts.behaviour == b)) for b in space.behaviours]
        self.post_topics = PostTopics(self.touched, self.counts, rounds=2)
        self._names = row_shares(space.terms.select(hashed_names(labels))).T.tocsr()
        self.post_vectors = _post_vectors(self.counts, space)

    def views(self) -> dict[str, View]:
        def mean(of_posts: Callable[[np.ndarray], np.ndarray]) -> Fixed:
            return Fixed(lambda members: mean_over_posts(self.touched[members], of_posts))

        views: dict[str, View] = {
            "words": Ridge(
                lambda members: _words(self.touched[members], self.counts, self.space.terms), 1
            ),
            "document vectors": Ridge(self._bent_vectors, 3),
            "shared words": PostTopics(self.touched, self.counts, rounds=0),
            "post topics": self.post_topics,
            "name": mean(lambda posts: self.name_share(posts) > _WHOLE_NAME),
            "words around name": mean(
                lambda posts: softmax(post_margins(self.counts[posts], self.space.name_odds))
            ),
            "part of name": mean(self.name_share),
            "near name": Fixed(lambda members: self.vectors(members) @ self.space.label_vectors.T),
        }
        if len(self.by_behaviour) > 1:
            views["behaviours"] = Ridge(self.behaviour_vectors, 8)
        return views

    def vectors(self, members: np.ndarray) -> np.ndarray:
        return _unit_halves(self._mean_vector(self.touched[members]))

    def behaviour_vectors(self, members: np.ndarray) -> np.ndarray:
        """The paper's description: a mean document vector for each behaviour, side by side."""
        return np.hstack([unit(self._mean_vector(part[members])) for part in self.by_behaviour])

    def name_share(self, posts: np.ndarray) -> np.ndarray:
        """The share of each label's name that each post holds."""
        return (present(self.counts[posts]) @ self._names).toarray()

    def _mean_vector(self, touched: sparse.csr_array) -> np.ndarray:
        has_posts = np.diff(touched.indptr)[:, None] > 0
        return row_shares(touched) @ self.post_vectors - has_posts * self.space.centre

    def _bent_vectors(self, members: np.ndarray) -> np.ndarray:
        return _quadratic(self.vectors(members), self.space.landmarks) @ self.space.whitening

    def encoder_view(self, encoded: np.ndarray) -> View:
        """`encoded` has a sentence encoder's vector for each post."""
        return Ridge(lambda members: unit(row_shares(self.touched[members]) @ encoded), 0.5)


def learn_text_side(
    hashed: sparse.csr_array, acts: Acts, labels: pl.Series, seed: int
) -> TextSide | None:
    """A new space, with this export in it. None where members touched no text."""
    terms = choose_terms(hashed)
    if not len(terms.buckets) or not len(acts):
        return None
    random = np.random.default_rng(seed)
    posts = np.sort(random.permutation(acts.post_count)[:_POSTS_FACTORED])
    members = random.permutation(np.unique(acts.member))[:_MEMBERS_FACTORED]
    counts, touched = terms.select(hashed), _touched(acts)[members]

    parts = (touched[rows] for rows in blocks(np.arange(len(members))))
    words = sparse.vstack(list(map_parts(_words, parts, counts, terms)), format="csr")
    # A member with more posts says more about which terms go together.
    words = scale_rows(words, touched.sum(axis=1) ** 0.3)
    vectors = np.zeros((len(terms.buckets), 2 * _DIMENSIONS), np.float16)
    for half, rows in zip(np.hsplit(vectors, 2), (terms.weigh(counts[posts]), words), strict=True):
        found = column_vectors(rows, _DIMENSIONS, seed)
        half[:, : found.shape[1]] = found

    # The rest is measured in the space itself, so it is filled in step by step.
    unset = np.zeros(1, np.float32)
    space = TextSpace(terms, np.unique(acts.behaviour).tolist(), vectors, *[unset] * 5)
    side = TextSide(space, hashed, acts, labels)
    sample = side.post_vectors[posts]
    space.centre = sample.mean(axis=0)
    named = side.name_share(posts)
    space.label_vectors = unit((named**3).T @ (sample - space.centre))
    space.name_odds = term_odds(counts[posts], named > _WHOLE_NAME, term_rates(counts))
    space.landmarks = side.vectors(members[:_LANDMARKS])
    values, turn = np.linalg.eigh(_quadratic(space.landmarks, space.landmarks))
    space.whitening = turn / np.sqrt(np.maximum(values, 0) + 1e-3)
    return side


def _touched(acts: Acts) -> sparse.csr_array:
    """Members by posts. An act on a reply counts half for the reply and half for its thread."""
    # Of equally strong acts, a very active member keeps the latest.
    weights = STRENGTH[acts.behaviour] * 0.499 + acts.recency(365) * 0.001
    shape = len(acts.members), acts.post_count
    touched = sparse_counts(acts.member, acts.post, shape, weights) + acts.by_thread(weights)
    return strongest(touched, _POSTS_A_MEMBER)


def _words(touched: sparse.csr_array, counts: sparse.csr_array, terms: Terms) -> sparse.csr_array:
    posts = np.unique(touched.indices)
    words = strongest(touched[:, posts] @ terms.weigh(counts[posts]), _TERMS_A_MEMBER)
    return unit_rows(with_values(words, words.data**0.75))


def _post_vectors(counts: sparse.csr_array, space: TextSpace) -> np.ndarray:
    table = space.vectors.astype(np.float32)
    vectors = np.empty((counts.shape[0], table.shape[1]), np.float32)
    parts = blocks(np.arange(len(vectors)))
    summed = map_parts(lambda posts: _unit_halves(space.terms.weigh(counts[posts]) @ table), parts)
    for posts, block in zip(parts, summed, strict=True):
        vectors[posts] = block
    return vectors


def _unit_halves(vectors: np.ndarray) -> np.ndarray:
    return unit(np.hstack([unit(half) for half in np.hsplit(vectors, 2)]))


def _quadratic(vectors: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    similarity = vectors @ landmarks.T
    return similarity + similarity**2
