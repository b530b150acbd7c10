"""The ranker: from a candidate's signals to the chance that it is right.

On the same signals, small networks score above boosted trees and train far faster.
"""

from typing import NamedTuple

import numpy as np

from tagfolk.learning.reranker import Reranker, fit_reranker
from tagfolk.learning.trees import sigmoid
from tagfolk.tags.signals import Signal

# The networks learn a correction to this rule, which is all that a handful of posts can give.
_RULE = {Signal.SCORE: 3.0, Signal.NAME_PRECISION: 2.0, Signal.VOTE_SHARE: 1.5}
_RULE_BIAS = -2.0


class Ranker(NamedTuple):
    networks: Reranker

    def margin(self, signals: np.ndarray) -> np.ndarray:
        return self.networks.margin(signals, _rule(signals))

    def probability(self, signals: np.ndarray) -> np.ndarray:
        return sigmoid(self.margin(signals))


def fit_ranker(signals: np.ndarray, right: np.ndarray, seed: int) -> Ranker:
    return Ranker(fit_reranker(signals, _rule(signals), right, seed))


def _rule(signals: np.ndarray) -> np.ndarray:
    margin = np.full(len(signals), _RULE_BIAS, np.float32)
    for signal, weight in _RULE.items():
        margin += np.float32(weight) * signals[:, signal]
    return margin
