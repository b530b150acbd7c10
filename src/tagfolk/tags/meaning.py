"""What a sentence encoder adds: nearest posts, tags' centroids and names, and a ridge score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagfolk.tags.rows import Rows, no_rows, stacked

# Only the latest posts are searched for neighbours, which bounds a model's size and time.
_REMEMBERED_POSTS = 50_000
_NEIGHBOURS = 30
_SHARPNESS = 15
_RIDGE = 1.0
_HINTS, _HINT_VOTES = 12, 0.25


@dataclass
class Meaning:
    """`sums` adds up the embeddings of each tag's posts. `gram` is X'X over all posts."""

    names: np.ndarray
    sums: np.ndarray
    gram: np.ndarray
    remembered: np.ndarray
    remembered_tags: Rows

    def including(self, embeddings: np.ndarray, labels: Rows) -> "Meaning":
        """With these posts too, given from earliest to latest."""
        sums = np.pad(self.sums, ((0, len(self.names) - len(self.sums)), (0, 0)))
        np.add.at(sums, labels.index, embeddings[labels.row_numbers()])
        tags = stacked([self.remembered_tags, labels])
        return Meaning(
            self.names,
            sums,
            self.gram + embeddings.T.astype(np.float64) @ embeddings,
            np.vstack([self.remembered, embeddings.astype(np.float16)])[-_REMEMBERED_POSTS:],
            tags.span(max(0, tags.height - _REMEMBERED_POSTS), tags.height),
        )

    @cached_property
    def _directions(self) -> tuple[np.ndarray, ...]:
        centroids = self.sums / (np.linalg.norm(self.sums, axis=1, keepdims=True) + 1e-9)
        ridge = np.linalg.solve(self.gram + _RIDGE * np.eye(len(self.gram)), self.sums.T).T
        arrays = (self.names, centroids, ridge, self.remembered)
        return tuple(np.ascontiguousarray(array.T, np.float32) for array in arrays)

    def affinities(self, embeddings: np.ndarray) -> np.ndarray:
        """By view, post and tag. The views are name, centroid, ridge score and neighbours."""
        names, centroids, ridge, remembered = self._directions
        likeness = embeddings @ remembered
        count = min(_NEIGHBOURS, likeness.shape[1])
        nearest = np.argpartition(-likeness, count - 1, axis=1)[:, :count]
        weights = np.exp(_SHARPNESS * np.take_along_axis(likeness, nearest, axis=1))
        weights /= weights.sum(axis=1, keepdims=True)
        tags = self.remembered_tags.take(nearest.ravel())
        neighbour = tags.row_numbers()
        votes = np.zeros((len(embeddings), len(self.names)), np.float32)
        np.add.at(votes, (neighbour // count, tags.index), weights.ravel()[neighbour])
        ridged = np.sqrt(np.maximum(embeddings @ ridge, 0))
        return np.stack([embeddings @ names, embeddings @ centroids, ridged, np.sqrt(votes)])


def no_meaning(names: np.ndarray) -> Meaning:
    width = names.shape[1]
    nothing = np.zeros((0, width), np.float32)
    return Meaning(names, nothing, np.zeros((width, width)), nothing.astype(np.float16), no_rows())


def hints_of(affinities: np.ndarray, tag_posts: np.ndarray) -> Rows:
    """Votes for the tags that the encoder likes best, which the words may not have proposed."""
    names, centroids, _, neighbours = affinities
    liking = np.where(tag_posts > 0, names + centroids + neighbours, -np.inf)
    count = min(_HINTS, int(np.count_nonzero(tag_posts)))
    best = np.argpartition(-liking, count - 1, axis=1)[:, :count].ravel()
    starts = np.arange(len(liking) + 1) * count
    return Rows(starts, best.astype(np.uint32), np.full(len(best), _HINT_VOTES, np.float32))


def signals_of(affinities: np.ndarray, candidates: Rows) -> np.ndarray:
    """Each candidate's four affinities, and how far each lies below the post's best."""
    post = candidates.row_numbers()
    own = affinities[:, post, candidates.index]
    return np.concatenate([own, affinities.max(axis=2)[:, post] - own]).T
