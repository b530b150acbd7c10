"""Word vectors learned from a corpus: of local context (word2vec) and of global co-occurrence.

A corpus is `words`, each a row of the caller's vocabulary or -1 to be skipped, and `starts`, the
boundaries of its texts. Training is on one thread, so a seed always gives the same vectors.
"""

import numpy as np

from tagfolk.kernels import vector_kernel

_NEGATIVES = 5
_FIRST_RATE = 0.05
# Frequent words are thinned out towards this share of the corpus.
_THINNING = 1e-3
_PAIRS_AT_ONCE = 1 << 20


def word2vec(
    words: np.ndarray,
    starts: np.ndarray,
    size: int,
    dimensions: int = 32,
    window: int = 5,
    epochs: int = 2,
    seed: int = 0,
) -> np.ndarray:
    """Skip-gram with negative sampling. Nearer neighbours are drawn more often."""
    random = np.random.default_rng(seed)
    share = np.bincount(words + 1, minlength=size + 1)[1:] / max(len(words), 1)
    chance = np.append(np.sqrt(_THINNING / np.maximum(share, _THINNING)), 0)
    thinned = np.where(random.random(len(words)) < chance[words], words, -1)
    left, right, distance = _neighbours(thinned, starts, window)
    drawn = random.integers(1, window + 1, len(distance), np.uint8) >= distance
    left, right = left[drawn], right[drawn]
    inputs, targets = np.append(left, right), np.append(right, left)
    return skip_gram(inputs, targets, size, size, dimensions, epochs, seed)[0]


def skip_gram(
    inputs: np.ndarray,
    targets: np.ndarray,
    input_size: int,
    target_size: int,
    dimensions: int = 32,
    epochs: int = 2,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Vectors for inputs and for targets, such that each input predicts the targets paired with it.

    With the numbers of documents as inputs, this is Doc2Vec's distributed bag of words.
    """
    random = np.random.default_rng(seed)
    input_vectors = (random.random((input_size, dimensions), np.float32) - 0.5) / dimensions
    target_vectors = np.zeros((target_size, dimensions), np.float32)
    weight = np.bincount(targets, minlength=target_size) ** 0.75
    copies = np.ceil(weight * (20 * target_size / max(weight.sum(), 1))).astype(np.int64)
    noise = np.repeat(np.arange(target_size, dtype=np.int32), copies)
    step = np.empty(dimensions, np.float32)
    for epoch in range(epochs):
        order = random.permutation(len(inputs))
        for first in range(0, len(order), _PAIRS_AT_ONCE):
            rows = order[first : first + _PAIRS_AT_ONCE]
            contrasted = random.choice(noise, (len(rows), 1 + _NEGATIVES))
            contrasted[:, 0] = targets[rows]
            done = (epoch + (first + np.arange(len(rows))) / len(order)) / epochs
            rates = (_FIRST_RATE * (1 - done)).astype(np.float32)
            sources = inputs[rows].astype(np.int32)
            _contrast(sources, contrasted, rates, input_vectors, target_vectors, step)
    return input_vectors, target_vectors


def cooccurrence_vectors(
    words: np.ndarray,
    starts: np.ndarray,
    size: int,
    dimensions: int = 32,
    window: int = 10,
    seed: int = 0,
) -> np.ndarray:
    """The SVD of positive pointwise mutual information, which is what GloVe approximates."""
    from scipy import sparse
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    vectors = np.zeros((size, dimensions), np.float32)
    left, right, distance = _neighbours(words, starts, window)
    if not len(left):
        return vectors
    counts = sparse.csr_array((np.float32(1) / distance, (left, right)), shape=(size, size))
    counts = (counts + counts.T).tocoo()
    totals = counts.sum(axis=1)
    context = totals**0.75 / (totals**0.75).sum()
    counts.data = np.maximum(np.log(counts.data / (totals[counts.row] * context[counts.col])), 0)
    with threadpool_limits(1):
        basis, strength, _ = randomized_svd(
            counts.tocsr(), min(dimensions, size), n_iter=3, random_state=seed
        )
    vectors[:, : len(strength)] = basis * np.sqrt(strength)
    return vectors


def _neighbours(words: np.ndarray, starts: np.ndarray, window: int) -> tuple[np.ndarray, ...]:
    """Each pair of words at most `window` apart in one text, and how far apart they are."""
    text = np.repeat(np.arange(len(starts) - 1), np.diff(starts))[words >= 0]
    words = words[words >= 0]
    pairs = []
    for distance in range(1, window + 1):
        first = np.flatnonzero(text[:-distance] == text[distance:])
        pairs.append((words[first], words[first + distance], np.full(len(first), distance, "u1")))
    return tuple(np.concatenate(column) for column in zip(*pairs, strict=True))


@vector_kernel
def _contrast(
    inputs: np.ndarray,
    contrasted: np.ndarray,
    rates: np.ndarray,
    input_vectors: np.ndarray,
    target_vectors: np.ndarray,
    step: np.ndarray,
) -> None:
    """Pull each input towards the first word of its row, and push it from the others."""
    for pair in range(len(inputs)):
        source = np.uint64(inputs[pair])
        for axis in range(len(step)):
            step[axis] = 0
        for column in range(contrasted.shape[1]):
            target, product = np.uint64(contrasted[pair, column]), np.float32(0)
            for axis in range(len(step)):
                product += input_vectors[source, axis] * target_vectors[target, axis]
            error = np.float32(column == 0) - np.float32(1) / (np.float32(1) + np.exp(-product))
            error *= rates[pair]
            for axis in range(len(step)):
                step[axis] += error * target_vectors[target, axis]
                target_vectors[target, axis] += error * input_vectors[source, axis]
        for axis in range(len(step)):
            input_vectors[source, axis] += step[axis]
