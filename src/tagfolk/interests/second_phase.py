"""The second phase: how labels go together, learned from the first phase's out-of-fold scores."""

from dataclasses import dataclass

import numpy as np

from tagfolk.interests.blend import Blend, fit_blend, logit
from tagfolk.learning.network import Network, fit_network, softmax, softmax_slope
from tagfolk.learning.trees import Forest, fit_forest, sigmoid

_NETWORKS = 5
_SHORTLIST = 12
_FEWEST_FOR_TREES = 300


@dataclass
class SoftmaxBag:
    """Networks with dropout, each trained without one fold. They correct a start of log chances."""

    centre: np.ndarray
    spread: float
    networks: list[Network]

    def shares(self, features: np.ndarray, start: np.ndarray) -> np.ndarray:
        scaled = (features - self.centre) / self.spread
        return np.mean([softmax(start + net.margin(scaled)) for net in self.networks], axis=0)


def fit_softmax_bag(
    features: np.ndarray, start: np.ndarray, truth: np.ndarray, seed: int, steps: int, decay: float
) -> SoftmaxBag:
    centre = features.mean(axis=0)
    spread = float((features - centre).std()) + 1e-6
    scaled, fold = (features - centre) / spread, np.arange(len(truth)) % _NETWORKS
    networks = [
        fit_network(
            scaled[fold != number],
            truth[fold != number],
            softmax_slope,
            offset=start[fold != number],
            seed=seed + number,
            steps=steps,
            units=64,
            rate=0.005,
            # The penalty is on the mean loss, so fewer members need more of it.
            decay=decay * max(1, 2000 / len(truth)),
        )
        for number in range(_NETWORKS)
    ]
    return SoftmaxBag(centre, spread, networks)


@dataclass
class SecondPhase:
    blend: Blend
    softmax: SoftmaxBag
    forest: Forest | None

    def stages(self, evidence: np.ndarray, activity: np.ndarray) -> dict[str, np.ndarray]:
        """Each label's probability after each stage. The last is the result."""
        first = self.blend.probability(evidence, activity)
        shares = self.softmax.shares(np.sqrt(first), np.log(first))
        both = np.minimum(shares * first.sum(axis=1, keepdims=True), (1 + first) / 2)
        stages = {"first phase alone": first, "both phases": both}
        if self.forest:
            cells, features, start = _shortlist(self.blend, evidence, activity)
            mixed = both.copy()
            mixed[cells] = (both[cells] + sigmoid(start + self.forest.margin(features))) / 2
            stages["both phases and trees"] = mixed
        return stages


def fit_second_phase(
    evidence: np.ndarray, activity: np.ndarray, truth: np.ndarray, rates: np.ndarray, seed: int
) -> SecondPhase:
    blend = fit_blend(evidence, activity, truth, rates)
    first = blend.probability(evidence, activity)
    networks = fit_softmax_bag(np.sqrt(first), np.log(first), truth, seed, steps=200, decay=0.015)
    if len(truth) < _FEWEST_FOR_TREES:
        return SecondPhase(blend, networks, None)
    cells, features, start = _shortlist(blend, evidence, activity)
    forest = fit_forest(
        features,
        truth[cells],
        offset=start,
        rounds=80,
        seed=seed,
        max_depth=4,
        eta=0.1,
        min_child_weight=10,
        reg_lambda=20,
        colsample_bynode=0.5,
    )
    return SecondPhase(blend, networks, forest)


def _shortlist(
    blend: Blend, evidence: np.ndarray, activity: np.ndarray
) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, np.ndarray]:
    """Each member's leading labels, their features for the trees, and a margin to start from."""
    total = blend.weighted_sum(evidence)
    leading = np.argsort(-total, axis=1, kind="stable")[:, :_SHORTLIST]
    member, label = np.repeat(np.arange(len(total)), leading.shape[1]), leading.ravel()
    score, best = total[member, label], total.max(axis=1)[member]
    columns = [
        score,
        score - best,
        best,
        blend.rates[label],
        evidence[member, label],
        activity[member],
    ]
    return (member, label), np.column_stack(columns), logit(score)
