"""The first phase: views, each of which scores every label from one side of a member's activity."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from tagfolk.interests.ridge import Learner, dense_learner, sparse_learner
from tagfolk.parallel import map_parts

# From some members to a row for each.
Scorer = Callable[[np.ndarray], np.ndarray]

FOLDS = 10


class View(Protocol):
    def learner(self, members: np.ndarray, truth: np.ndarray) -> Learner:
        """`truth` has a row for each of `members`, with a one for each of their labels."""

    def scorer(self, weights: np.ndarray) -> Scorer: ...


@dataclass
class Ridge:
    """A binary classifier for each label, over dense or sparse features of members."""

    features: Callable[[np.ndarray], Any]
    penalty: float

    def learner(self, members: np.ndarray, truth: np.ndarray) -> Learner:
        features = self.features(members)
        fit = sparse_learner if sparse.issparse(features) else dense_learner
        return fit(features, truth, self.penalty)

    def scorer(self, weights: np.ndarray) -> Scorer:
        return lambda members: self.features(members) @ weights[:-1] + weights[-1]


@dataclass
class Fixed:
    """Scores that need no learning."""

    scores: Scorer

    def learner(self, members: np.ndarray, truth: np.ndarray) -> Learner:
        return lambda known: np.zeros(0, np.float32)

    def scorer(self, weights: np.ndarray) -> Scorer:
        return self.scores


def bag(view: View, members: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the folds' weights, and each member's scores from the fold that left them out.

    Classifiers are linear, so one with the mean weights gives the mean of their scores.
    """
    learn, fold = view.learner(members, truth), np.arange(len(members)) % FOLDS

    def leave_out(number: int) -> tuple[np.ndarray, np.ndarray]:
        weights = learn(fold != number)
        return weights, view.scorer(weights)(members[fold == number])

    folds, scores, total = min(FOLDS, len(members)), np.zeros_like(truth), np.float32(0)
    for number, (weights, left_out) in enumerate(map_parts(leave_out, range(folds))):
        total, scores[fold == number] = total + weights, left_out
    return np.asarray(total / folds, np.float32), scores
