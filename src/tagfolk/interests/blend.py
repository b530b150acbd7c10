"""The end of the first phase: one probability for each label from all the views' scores.

`evidence` is members by labels by views. `activity` is members by a few measures of how much is
known about each.
"""

from dataclasses import dataclass

import numpy as np

from tagfolk.learning.trees import sigmoid

_NEWTON_STEPS = 6
_PENALTY = 10


@dataclass
class Blend:
    """A weighted sum of the views, then a logistic correction. All labels share the weights."""

    rates: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    usual_activity: float
    linear: np.ndarray
    logistic: np.ndarray

    def weighted_sum(self, evidence: np.ndarray) -> np.ndarray:
        return self.rates + (evidence - self.centre) @ self.linear

    def probability(self, evidence: np.ndarray, activity: np.ndarray) -> np.ndarray:
        return sigmoid(self.features(evidence, activity) @ self.logistic + logit(self.rates))

    def features(self, evidence: np.ndarray, activity: np.ndarray) -> np.ndarray:
        """Members by labels by features, each of about unit scale, since they share a penalty."""
        total = self.weighted_sum(evidence)
        softened = np.arcsinh((evidence - self.centre.mean(axis=0)) / self.spread * 1.5)
        more = [
            5 * (total - self.rates),
            np.log((np.maximum(total, 0) + 0.01) / (self.rates + 0.01)),
            np.log(self.rates),
            5 * self.rates,
            total.max(axis=1, keepdims=True),
            np.float32(1),
        ]
        plain = np.dstack([softened, *np.broadcast_arrays(*more)])
        # A view is worth more for a member of whom more is known.
        known = activity.sum(axis=1) - np.float32(self.usual_activity)
        return np.dstack([plain, plain * known[:, None, None]])


def fit_blend(
    evidence: np.ndarray, activity: np.ndarray, truth: np.ndarray, rates: np.ndarray
) -> Blend:
    centre, spread = evidence.mean(axis=0), evidence.std(axis=(0, 1)) + np.float32(1e-6)
    scaled = ((evidence - centre) / spread).reshape(truth.size, -1).astype(np.float64)
    gram = scaled.T @ scaled + _PENALTY * np.eye(len(spread))
    linear = np.linalg.solve(gram, scaled.T @ (truth - rates).ravel()) / spread
    usual = float(activity.sum(axis=1).mean())
    blend = Blend(rates, centre, spread, usual, linear.astype(np.float32), np.zeros(0))
    features = blend.features(evidence, activity).reshape(truth.size, -1)
    blend.logistic = _logistic(features, truth.ravel(), np.tile(logit(rates), len(truth)))
    return blend


def logit(chance: np.ndarray) -> np.ndarray:
    chance = np.clip(chance, 0.004, 0.97)
    return np.log(chance / (1 - chance))


def _logistic(features: np.ndarray, target: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Newton's method. The offset, which scikit-learn lacks, is what few labels fall back to."""

    def loss(weights: np.ndarray) -> float:
        margin = features @ weights + offset
        misfit = (np.logaddexp(0, margin) - target * margin).sum(dtype=np.float64)
        return misfit + _PENALTY / 2 * weights @ weights

    weights = np.zeros(features.shape[1], np.float32)
    lowest = loss(weights)
    for _ in range(_NEWTON_STEPS):
        chance = sigmoid(features @ weights + offset)
        weighted = features * np.sqrt(chance * (1 - chance))[:, None]
        curvature = weighted.T @ weighted + _PENALTY * np.eye(len(weights))
        step = np.linalg.solve(curvature, (target - chance) @ features - _PENALTY * weights)
        # A full step overshoots while rare labels are still far from their scores.
        for size in (1, 0.5, 0.2, 0.05, 0.01):
            trial = (weights + size * step).astype(np.float32)
            if (reached := loss(trial)) < lowest:
                weights, lowest = trial, reached
                break
    return weights
