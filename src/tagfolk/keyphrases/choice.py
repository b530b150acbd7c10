"""Choosing a post's phrases: the best first, and no near-repeats."""

import numpy as np

from tagfolk.kernels import helper, kernel
from tagfolk.keyphrases.finalists import Finalists
from tagfolk.keyphrases.shortlist import best_first
from tagfolk.learning.lists import boundaries


def choose(
    finalists: Finalists, scores: np.ndarray, allowed: np.ndarray, top: int
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `top` finalists of each post, and the posts' boundaries among them."""
    order = best_first(finalists.post, scores)
    kept = allowed.take(order)
    words = np.ascontiguousarray(finalists.words.T[order])
    places = np.stack([finalists.first, finalists.last, finalists.count.astype(np.int64)], axis=1)
    _keep_distinct(finalists.starts, words, places[order], min(top, len(order)), kept)
    chosen = order[kept]
    sizes = np.bincount(finalists.post[chosen], minlength=len(finalists.starts) - 1)
    return chosen, boundaries(sizes)


@helper
def _is_within(words: np.ndarray, inner: int, outer: int) -> bool:
    for place in range(words.shape[1]):
        shared = False
        for other in range(words.shape[1]):
            shared |= words[inner, place] == words[outer, other]
        if not shared:
            return False
    return True


@helper
def _repeats(words: np.ndarray, places: np.ndarray, one: int, other: int) -> bool:
    """Whether two phrases have the same words, or overlap and hardly occur apart."""
    inside, around = _is_within(words, one, other), _is_within(words, other, one)
    if inside and (around or places[one, 2] < 2 * places[other, 2]):
        return True
    if around and places[other, 2] < 2 * places[one, 2]:
        return True
    overlap = places[one, 0] <= places[other, 1] and places[other, 0] <= places[one, 1]
    return overlap and places[one, 2] == places[other, 2]


@kernel
def _keep_distinct(
    starts: np.ndarray, words: np.ndarray, places: np.ndarray, top: int, kept: np.ndarray
) -> None:
    for post in range(len(starts) - 1):
        taken = 0
        for row in range(starts[post], starts[post + 1]):
            kept[row] &= taken < top
            for better in range(starts[post], row if kept[row] else 0):
                if kept[better] and _repeats(words, places, row, better):
                    kept[row] = False
                    break
            taken += kept[row]
