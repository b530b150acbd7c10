"""Least-squares classifiers for all labels at once, fitted again for each fold."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

# From a mask of the members to learn from, to weights.
Learner = Callable[[np.ndarray], np.ndarray]

_GRADIENT_STEPS = 7


def dense_learner(features: np.ndarray, truth: np.ndarray, penalty: float) -> Learner:
    """The last row of the weights is the bias. Scores are relative to each label's usual rate."""
    centre = features.mean(axis=0)
    features = features - centre
    gram, moments = features.T @ features, features.T @ truth
    gram[np.diag_indices_from(gram)] += penalty

    def learn(known: np.ndarray) -> np.ndarray:
        # Taking one fold out of the sums is cheaper than summing the other nine.
        out, count = features[~known], np.float32(known.sum())
        mean = -out.sum(axis=0) / count
        weights = np.linalg.solve(
            gram - out.T @ out - np.outer(count * mean, mean),
            moments - out.T @ truth[~known] - np.outer(mean, truth[known].sum(axis=0)),
        )
        return np.vstack([weights, -(centre + mean) @ weights])

    return learn


def sparse_learner(features: sparse.csr_array, truth: np.ndarray, penalty: float) -> Learner:
    """The same by conjugate gradients. Centring is implicit, so the rows stay sparse."""

    def learn(known: np.ndarray) -> np.ndarray:
        seen, target = features[np.flatnonzero(known)], truth[known]
        mean = seen.sum(axis=0) / np.float32(len(target))
        residual = seen.T @ (target - target.mean(axis=0))
        weights, direction = np.zeros_like(residual), residual.copy()
        error = _column_products(residual, residual)
        for _ in range(_GRADIENT_STEPS):
            bent = seen.T @ (seen @ direction - mean @ direction) + penalty * direction
            step = error / _column_products(direction, bent)
            weights += step * direction
            residual -= step * bent
            before, error = error, _column_products(residual, residual)
            direction = residual + error / before * direction
        return np.vstack([weights, -mean @ weights])

    return learn


def _column_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second) + np.float32(1e-20)
