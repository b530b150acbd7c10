"""Posts in the form that the engine learns from and predicts on."""

from typing import NamedTuple

import numpy as np

from tagfolk.tags.rows import Rows


class Posts(NamedTuple):
    """`authors` are numbers, or -1. `embeddings` has no columns unless there is an encoder."""

    vectors: Rows
    known: np.ndarray
    authors: np.ndarray
    fingerprints: np.ndarray
    embeddings: np.ndarray

    @property
    def height(self) -> int:
        return len(self.authors)

    def take(self, numbers: np.ndarray) -> "Posts":
        return Posts(self.vectors.take(numbers), *(column[numbers] for column in self[1:]))


def pieces(numbers: np.ndarray, size: int) -> list[np.ndarray]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]
