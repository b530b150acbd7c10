"""TextRank of words, phrases and sentences, in time linear in the text."""

import numpy as np

from tagfolk.kernels import kernel
from tagfolk.keyphrases.finalists import Features, Finalists

_WINDOW = 3
_ROUNDS = 6
_DAMPING = np.float32(0.85)


def textrank_features(finalists: Finalists) -> Features:
    found = finalists.candidates
    tokens = np.flatnonzero(found.single >= 0)
    word, sentence = found.single.take(tokens), found.layout.sentence.take(tokens)
    near = [np.flatnonzero(sentence[:-step] == sentence[step:]) for step in range(1, _WINDOW)]
    left = np.concatenate([word.take(first) for first in near])
    right = np.concatenate([word.take(first + step) for step, first in enumerate(near, 1)])
    word_rank = finalists.spread(
        "textrank", page_rank(left, right, len(found)).take(finalists.words)
    )

    # Sentences are linked through the words that they share, which spares comparing every pair.
    shared = found.count.take(word) > 1
    sentences = found.layout.sentence.max(initial=0) + 1
    rank = page_rank(word[shared], sentence[shared] + len(found), len(found) + sentences)
    sentence_rank = rank.take(found.layout.sentence.take(finalists.first) + len(found))
    return {
        "textrank_least": word_rank["textrank_least"],
        "textrank_words": finalists.over_best(word_rank["textrank_mean"]),
        "textrank_phrase": finalists.over_best(word_rank["textrank_mean"] * finalists.length),
        "textrank_sentence": finalists.over_best(sentence_rank),
    }


def page_rank(left: np.ndarray, right: np.ndarray, size: int) -> np.ndarray:
    """The rank of each node of an undirected graph; 1 on average among the linked ones."""
    ends = np.concatenate([left, right]).astype(np.uint32)
    share = _DAMPING / np.bincount(ends, minlength=size).clip(1).astype(np.float32)
    rank = np.ones(size, np.float32)
    for _ in range(_ROUNDS):
        given, rank = rank * share, np.full(size, 1 - _DAMPING, np.float32)
        _pass_rank(ends[: len(left)], ends[len(left) :], given, rank)
    return rank


@kernel
def _pass_rank(left: np.ndarray, right: np.ndarray, given: np.ndarray, rank: np.ndarray) -> None:
    for link in range(len(left)):
        rank[left[link]] += given[right[link]]
        rank[right[link]] += given[left[link]]
