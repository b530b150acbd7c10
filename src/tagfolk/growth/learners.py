"""The paper's four primary models. Each predicts the log of the growth value.

A learner sees a `Sample` whose unused features are 0, and keeps only arrays.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagfolk.learning.network import Network, fit_network
from tagfolk.learning.trees import Forest, fit_forest

# An SVR costs the square of its samples.
_MOST_SVR_SAMPLES = 2000


class Sample(NamedTuple):
    """Standardised features and log labels, in a random order."""

    features: np.ndarray
    target: np.ndarray
    seed: int


@dataclass
class Mlp:
    used: np.ndarray
    network: Network
    base: float

    def margin(self, features: np.ndarray) -> np.ndarray:
        return self.network.margin(features[:, self.used])[:, 0] + self.base

    def weights(self, features: np.ndarray) -> np.ndarray:
        """Each feature's mean effect on the output, or NaN if it is not used."""
        network, weights = self.network, np.full(len(self.used), np.nan)
        firing = (features[:, self.used] @ network.hidden + network.hidden_bias > 0).mean(axis=0)
        weights[self.used] = network.hidden @ (firing * network.output[:, 0])
        return weights


@dataclass
class Svr:
    """A radial kernel over features stretched by `scales`."""

    scales: np.ndarray
    vectors: np.ndarray
    coefficients: np.ndarray
    base: float

    def margin(self, features: np.ndarray) -> np.ndarray:
        return closeness(features * self.scales, self.vectors) @ self.coefficients + self.base


def closeness(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`exp(-distance ** 2)` of each row to each of `others`."""
    exponent = rows @ (2 * others.T)
    exponent -= (rows**2).sum(axis=1)[:, None]
    exponent -= (others**2).sum(axis=1)
    return np.exp(np.clip(exponent, -60, 0, out=exponent), out=exponent)


def fit_random_forest(sample: Sample, leaf_size: float) -> Forest:
    return fit_forest(
        sample.features,
        sample.target,
        rounds=1,
        seed=sample.seed,
        objective="reg:squarederror",
        num_parallel_tree=24,
        eta=1,
        reg_lambda=0,
        max_depth=7,
        subsample=0.7,
        colsample_bynode=0.35,
        min_child_weight=leaf_size,
    )


def fit_boosted(sample: Sample, depth: float) -> Forest:
    # Like the score, this loss forgives the odd large miss that squared error would chase.
    return fit_forest(
        sample.features,
        sample.target,
        rounds=120,
        seed=sample.seed,
        objective="reg:pseudohubererror",
        huber_slope=0.3,
        base_score=float(np.median(sample.target)),
        eta=0.07,
        max_depth=int(depth),
        subsample=0.7,
        colsample_bynode=0.3,
        min_child_weight=2,
        reg_lambda=5,
    )


def fit_mlp(sample: Sample, decay: float, stable: np.ndarray) -> Mlp:
    used = stable & sample.features.any(axis=0)
    base = float(np.median(sample.target))
    network = fit_network(
        sample.features[:, used],
        sample.target[:, None] - base,
        _score_slope,
        seed=sample.seed,
        steps=400,
        units=32,
        dropout=0.0,
        rate=0.02,
        decay=decay,
    )
    return Mlp(used, network, base)


def fit_svr(sample: Sample, sharpness: float, relevance: np.ndarray) -> Svr:
    from sklearn.svm import SVR

    scales = (relevance * np.sqrt(sharpness)).astype(np.float32)
    # Co-training appends its members, so it is the last that are kept.
    points = sample.features[-_MOST_SVR_SAMPLES:] * scales
    fitted = SVR(kernel="precomputed", C=3, epsilon=0.05, tol=0.01)
    fitted.fit(closeness(points, points), sample.target[-_MOST_SVR_SAMPLES:])
    coefficients = fitted.dual_coef_[0].astype(np.float32)
    return Svr(scales, points[fitted.support_], coefficients, float(fitted.intercept_[0]))


def relevance_by(forest: Forest, sample: Sample) -> np.ndarray:
    """How much each feature should count in a distance, judged by how much the forest uses it."""
    use = np.sqrt((forest.contributions(sample.features[:500]) ** 2).mean(axis=0))
    return np.sqrt(use / max(use.sum(), 1e-12))


def stable_features(weights: np.ndarray) -> np.ndarray:
    """The paper's filter: features whose weight varies little between the bagged MLPs."""
    known = np.ma.masked_invalid(weights)
    steadiness = (abs(known.mean(axis=0)) / (known.std(axis=0) + 1e-9)).filled(0)
    return steadiness >= np.quantile(steadiness, 0.65)


def _score_slope(predicted: np.ndarray, target: np.ndarray) -> np.ndarray:
    # In logs the score, the smaller value over the larger, is exp(-|difference|).
    difference = predicted - target
    return np.sign(difference) * np.exp(-np.abs(difference))
