"""Low-rank factors of sparse matrices by randomised iteration, in time linear in their entries."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from tagfolk.parallel import map_parts

_COLUMNS_A_PART = 64
# Most eigenvalues of a normalised graph lie in this band, and carry only noise.
_NOISE_LOW, _NOISE_HIGH = -0.45, 0.12


def column_vectors(matrix: sparse.csr_array, size: int, seed: int) -> np.ndarray:
    """A vector for each column, from the leading right singular vectors."""
    transposed = matrix.T.tocsr()

    def gram(block: np.ndarray) -> np.ndarray:
        return transposed @ (matrix @ block)

    return _eigenpairs(gram, gram, matrix.shape[1], size, seed)[1]


def graph_vectors(
    normalised: sparse.csr_array, size: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The leading eigenvalues of a symmetric graph, and their vectors with a row for each node."""
    middle, radius = (_NOISE_HIGH + _NOISE_LOW) / 2, (_NOISE_HIGH - _NOISE_LOW) / 2
    identity = sparse.eye_array(normalised.shape[0], dtype=np.float32)
    doubled = ((normalised - middle * identity) * np.float32(2 / radius)).tocsr()

    def sharpen(block: np.ndarray) -> np.ndarray:
        # A Chebyshev polynomial stays within 1 on the band, and grows fastest outside it.
        before, block = block, doubled @ block / 2
        for _ in range(3):
            before, block = block, doubled @ block - before
        return block

    return _eigenpairs(normalised.dot, sharpen, normalised.shape[0], size, seed)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows of length one. Rows of zeros stay so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _eigenpairs(
    multiply: Callable[[np.ndarray], np.ndarray],
    sharpen: Callable[[np.ndarray], np.ndarray],
    rows: int,
    size: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    basis = np.random.default_rng(seed).standard_normal(
        (rows, min(rows, size + size // 8)), np.float32
    )
    for _ in range(4):
        basis = _orthonormal(_by_columns(sharpen, basis))
    values, turn = np.linalg.eigh(basis.T @ _by_columns(multiply, basis))
    leading = np.argsort(-np.abs(values), kind="stable")[:size]
    return values[leading], basis @ turn[:, leading]


def _by_columns(function: Callable[[np.ndarray], np.ndarray], basis: np.ndarray) -> np.ndarray:
    firsts = range(0, max(basis.shape[1], 1), _COLUMNS_A_PART)
    blocks = (np.ascontiguousarray(basis[:, first : first + _COLUMNS_A_PART]) for first in firsts)
    return np.hstack(list(map_parts(function, blocks)))


def _orthonormal(basis: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the same space. Several times as fast as QR, and safe at low rank."""
    precise = basis.astype(np.float64)
    values, turn = np.linalg.eigh(precise.T @ precise)
    kept = values > 1e-11 * values.max(initial=0)
    return basis @ (turn[:, kept] / np.sqrt(values[kept])).astype(np.float32)
