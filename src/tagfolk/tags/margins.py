"""The SVMs' scores for a post's candidates."""

from typing import NamedTuple

import numpy as np

from tagfolk.kernels import f32, helper, i64, lean_kernel, prefetch, u64
from tagfolk.tags.linear import Linear
from tagfolk.tags.rows import STEP, Rows, entries_of

_SHORT_ROW = 64


class Scorer(NamedTuple):
    """A rare feature's weights are all added. A common one has thousands, and so an index.

    `index[indexed[feature]]` has a word for each 32 tags. Its low half marks the tags that have a
    weight, and its high half counts the weights before them.
    """

    linear: Linear
    indexed: np.ndarray
    index: np.ndarray  # type: ignore[assignment]


def scorer_of(linear: Linear) -> Scorer:
    words = len(linear.bias) // 32 + 1
    common = np.flatnonzero(linear.weights.lengths() > max(_SHORT_ROW, words // 2))
    indexed = np.full(linear.weights.height, -1, np.int32)
    indexed[common] = np.arange(len(common))
    index = np.zeros((len(common), words), np.uint64)
    _build_index(linear.weights, common, index)
    return Scorer(linear, indexed, index)


def margins(vectors: Rows, candidates: Rows, scorer: Scorer) -> np.ndarray:
    out = np.zeros(len(candidates.index), np.float32)
    _score(vectors, candidates, scorer, np.zeros(len(scorer.linear.bias), np.float32), out)
    return out


@lean_kernel
def _build_index(weights: Rows, common: np.ndarray, index: np.ndarray) -> None:
    for row in range(len(common)):
        for before, entry in enumerate(entries_of(weights, common[row])):
            word, bit = weights.index[entry] >> 5, u64(1) << u64(weights.index[entry] & 31)
            index[row, word] = (index[row, word] or u64(before) << u64(32)) | bit


@helper
def _count_bits(bits: np.uint64) -> np.uint64:
    # The compiler knows this pattern and emits one instruction.
    bits -= (bits >> u64(1)) & u64(0x5555555555555555)
    bits = (bits & u64(0x3333333333333333)) + ((bits >> u64(2)) & u64(0x3333333333333333))
    return (((bits + (bits >> u64(4))) & u64(0x0F0F0F0F0F0F0F0F)) * u64(0x0101010101010101)) >> u64(
        56
    )


@helper
def _fetch_ahead(features: np.ndarray, entry: int, scorer: Scorer) -> None:
    weights, last = scorer.linear.weights, len(features) - 1
    later, soon = i64(features[min(entry + 6, last)]), i64(features[min(entry + 2, last)])
    prefetch(weights.starts, later, 1)
    prefetch(scorer.indexed, later, 1)
    start = weights.starts[soon]
    lines = min(1 + (weights.starts[soon + 1] - start >> 4), 8)
    prefetch(weights.value, start, lines)
    if scorer.indexed[soon] < 0:
        prefetch(weights.index, start, lines)
    else:
        prefetch(scorer.index[scorer.indexed[soon]], 0, 4)


@lean_kernel
def _score(
    vectors: Rows, candidates: Rows, scorer: Scorer, sums: np.ndarray, out: np.ndarray
) -> None:
    weights, bias = scorer.linear
    for post in range(len(vectors.starts) - 1):
        for candidate in entries_of(candidates, post):
            sums[candidates.index[candidate]] = bias[candidates.index[candidate]]
        for entry in entries_of(vectors, post):
            _fetch_ahead(vectors.index, i64(entry), scorer)
            feature, value = i64(vectors.index[entry]), vectors.value[entry] * STEP
            if scorer.indexed[feature] < 0:
                for place in entries_of(weights, feature):
                    sums[weights.index[place]] += value * weights.value[place]
                continue
            index, row = (
                scorer.index[scorer.indexed[feature]],
                weights.value[weights.starts[feature] :],
            )
            for candidate in entries_of(candidates, post):
                tag = u64(candidates.index[candidate])
                word, bit = index[tag >> u64(5)], tag & u64(31)
                held = (word >> bit) & u64(1)
                place = (word >> u64(32)) + _count_bits(word & ((u64(1) << bit) - u64(1)))
                out[candidate] += value * row[place * held] * f32(held)
        for candidate in entries_of(candidates, post):
            out[candidate] += sums[candidates.index[candidate]]


def leading(candidates: Rows, scores: np.ndarray, keep: int) -> np.ndarray:
    """A mask of each post's `keep` most promising candidates. The rest are seldom right."""
    mask = np.empty(len(scores), np.bool_)
    _mark_leading(candidates.starts, scores + np.sqrt(candidates.value), keep, mask)
    return mask


@lean_kernel
def _mark_leading(starts: np.ndarray, promise: np.ndarray, keep: int, mask: np.ndarray) -> None:
    for post in range(len(starts) - 1):
        own, marks = promise[starts[post] : starts[post + 1]], mask[starts[post] : starts[post + 1]]
        for at in range(len(own)):
            ahead = np.int32(0)
            for other in range(len(own)):
                ahead = np.int32(ahead + (own[other] > own[at]))
            marks[at] = ahead < keep
