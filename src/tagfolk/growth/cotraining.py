"""The paper's Algorithm 1: the MLP and the SVR label unlabelled members for each other.

The paper refits a model for every candidate. Here a candidate is judged by what it would do to the
errors of the labelled members nearest to it, and a round takes the best few at once.
"""

from collections.abc import Callable

import numpy as np

from tagfolk.growth.learners import Mlp, Sample, Svr, closeness

_ROUNDS = 2
_POOL = 200
_TAKEN = 25
_NEIGHBOURS = 5


def cotrain(
    sample: Sample,
    unlabelled: np.ndarray,
    mlp: Mlp,
    svr: Svr,
    refit_mlp: Callable[[Sample], Mlp],
    refit_svr: Callable[[Sample], Svr],
) -> tuple[Mlp, Svr]:
    order = np.random.default_rng(sample.seed).permutation(len(unlabelled))
    for_mlp = for_svr = sample
    for first in range(0, min(len(order), _ROUNDS * _POOL), _POOL):
        pool = unlabelled[order[first : first + _POOL]]
        near = closeness(pool * svr.scales, sample.features * svr.scales)
        for_mlp = _extended(for_mlp, pool, *helpful_members(sample, pool, near, svr, mlp))
        for_svr = _extended(for_svr, pool, *helpful_members(sample, pool, near, mlp, svr))
        mlp, svr = refit_mlp(for_mlp), refit_svr(for_svr)
    return mlp, svr


def helpful_members(
    sample: Sample, pool: np.ndarray, near: np.ndarray, teacher: Mlp | Svr, pupil: Mlp | Svr
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `pool` whose label from the teacher would most help the pupil, and the labels."""
    labels = teacher.margin(pool)
    neighbours = np.argsort(-near, axis=1, kind="stable")[:, :_NEIGHBOURS]
    errors = (sample.target - pupil.margin(sample.features))[neighbours]
    # One more member among a few moves the pupil part of the way, and less at a distance.
    pull = np.take_along_axis(near, neighbours, axis=1) / (_NEIGHBOURS + 1)
    moved = (labels - pupil.margin(pool))[:, None] * pull
    gain = (np.exp(-np.abs(errors - moved)) - np.exp(-np.abs(errors))).sum(axis=1)
    best = np.argsort(-gain, kind="stable")[:_TAKEN]
    best = best[gain[best] > 0]
    return best, labels[best]


def _extended(sample: Sample, pool: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> Sample:
    features = np.vstack([sample.features, pool[rows]])
    return Sample(features, np.concatenate([sample.target, labels]), sample.seed)
