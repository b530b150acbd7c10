"""The paper's stack for given growth values: six bagged models, and an SVR on top.

A bag leaves out a fifth of the members and a tenth of the features. The members left out give the
out-of-fold predictions on which settings are chosen and the top is fitted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from tagfolk.growth import learners
from tagfolk.growth.cotraining import cotrain
from tagfolk.growth.distribution import smp_scores
from tagfolk.growth.features import Features, as_matrix
from tagfolk.growth.learners import Mlp, Sample, Svr
from tagfolk.learning.trees import Forest
from tagfolk.parallel import map_parts
from tagfolk.progress import track

MODELS = (
    "Random forest",
    "XGBoost",
    "MLP",
    "SVR",
    "Semi-supervised MLP",
    "Semi-supervised SVR",
    "Stacking",
    "Stacking, then the best value",
)
_FOLDS = 5
_FEATURE_DRAWS = 2
_FEATURE_SHARE = 0.9
_SEARCH_FOLDS = 2
_MOST_LABELS = 20_000
_MOST_UNLABELLED = 5000
_BLOCK_ROWS = 2048
# In logs: members predicted within about a quarter of each other count as alike.
_ALIKE = 0.25
_MOST_VALUES = 400


class _Learner(Protocol):
    def margin(self, features: np.ndarray) -> np.ndarray: ...


class Bag(NamedTuple):
    """One of each model, in the order of `MODELS`."""

    forest: Forest
    boosted: Forest
    mlp: Mlp
    svr: Svr
    taught_mlp: Mlp
    taught_svr: Svr

    def margins(self, features: np.ndarray) -> np.ndarray:
        return np.stack([model.margin(features) for model in self], axis=1)


class _Split(NamedTuple):
    sample: Sample
    used: np.ndarray
    held_out: np.ndarray


class _Settings(NamedTuple):
    leaf_size: float
    depth: float
    decay: float
    sharpness: float
    stable: np.ndarray


@dataclass
class Stack:
    """`best[i]` is the label that scored best for members whose stacked log was `levels[i]`."""

    names: list[str]
    centre: np.ndarray
    spread: np.ndarray
    bags: list[Bag]
    top: Svr
    levels: np.ndarray
    best: np.ndarray

    def predict(self, features: Features) -> np.ndarray:
        """Growth values: a row for each member, and a column for each of `MODELS`."""
        inputs = (as_matrix(features, self.names) - self.centre) / self.spread
        blocks = np.array_split(inputs, len(inputs) // _BLOCK_ROWS + 1)
        with threadpool_limits(1, "blas"):
            return np.vstack(list(map_parts(self._predict_block, blocks)))

    def _predict_block(self, inputs: np.ndarray) -> np.ndarray:
        primary = np.median([bag.margins(inputs) for bag in self.bags], axis=0)
        stacked = _stacked(self.top, primary)
        level = np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, stacked)
        values = np.exp(np.minimum(np.column_stack([primary, stacked]), 0))
        return np.column_stack([values, self.best[level]])


def fit_stack(features: Features, rows: np.ndarray, labels: np.ndarray, seed: int) -> Stack:
    """`labels` belong to the members at `rows` of `features`. The others are unlabelled."""
    random = np.random.default_rng(seed)
    names = sorted(name for name, values in features.items() if np.ptp(values[rows]) > 0)
    names = names or sorted(features)[:1]
    inputs = as_matrix(features, names)
    others = random.permutation(np.setdiff1d(np.arange(len(inputs)), rows))[:_MOST_UNLABELLED]
    order = random.permutation(len(rows))[:_MOST_LABELS]
    rows, labels = rows[order], labels[order]
    centre, spread = inputs[rows].mean(axis=0), np.maximum(inputs[rows].std(axis=0), 0.1)
    labelled, unlabelled = ((inputs[chosen] - centre) / spread for chosen in (rows, others))
    # A member who left has no log, and stands just below the least of those who stayed.
    target = np.log(np.maximum(labels, labels[labels > 0].min(initial=1) / 2)).astype(np.float32)

    splits = _splits(labelled, target, random)
    with threadpool_limits(1, "blas"):
        settings = _search(splits, labelled, target)
        fitted = map_parts(_fit_bag, splits, unlabelled, settings)
        bags = list(track(fitted, "Learning growth values", len(splits)))
        out_of_fold = np.zeros((_FEATURE_DRAWS, len(target), len(Bag._fields)), np.float32)
        for number, (split, bag) in enumerate(zip(splits, bags, strict=True)):
            out_of_fold[number // _FOLDS, split.held_out] = bag.margins(labelled[split.held_out])
        primary = np.median(out_of_fold, axis=0)
        top = _fit_top(primary, target, seed)
        levels, best = _best_values(_stacked(top, primary), labels)
    return Stack(names, centre, spread, bags, top, levels, best)


def best_constant(labels: np.ndarray) -> float:
    values = _candidate_values(labels)
    return float(values[smp_scores(labels[:, None], values).sum(axis=0).argmax()])


def _splits(labelled: np.ndarray, target: np.ndarray, random: np.random.Generator) -> list[_Split]:
    splits = []
    for _ in range(_FEATURE_DRAWS):
        folds = random.permutation(len(target)) % _FOLDS
        for fold in range(_FOLDS):
            used = random.permutation(labelled.shape[1]) < _FEATURE_SHARE * labelled.shape[1]
            seed = int(random.integers(2**31))
            sample = Sample(labelled[folds != fold] * used, target[folds != fold], seed)
            splits.append(_Split(sample, used, folds == fold))
    return splits


def _search(splits: list[_Split], labelled: np.ndarray, target: np.ndarray) -> _Settings:
    """Each model's best setting out of fold, and the features that the MLP keeps."""

    def best(fit: Callable[[Sample, float], _Learner], *choices: float) -> float:
        def score(choice: float) -> float:
            errors = [
                fit(split.sample, choice).margin(labelled[split.held_out]) - target[split.held_out]
                for split in splits[:_SEARCH_FOLDS]
            ]
            return float(np.exp(-np.abs(np.concatenate(errors))).mean())

        return choices[int(np.argmax(list(map_parts(score, choices))))]

    forests: dict[tuple[int, float], Forest] = {}

    def forest(sample: Sample, leaf_size: float) -> Forest:
        forests[sample.seed, leaf_size] = learners.fit_random_forest(sample, leaf_size)
        return forests[sample.seed, leaf_size]

    leaf_size = best(forest, 2, 6)

    def svr(sample: Sample, sharpness: float) -> Svr:
        relevance = learners.relevance_by(forests[sample.seed, leaf_size], sample)
        return learners.fit_svr(sample, sharpness, relevance)

    every = np.ones(labelled.shape[1], bool)
    unfiltered = (learners.fit_mlp(split.sample, 3e-3, every) for split in splits)
    stable = learners.stable_features(np.array([mlp.weights(labelled) for mlp in unfiltered]))
    return _Settings(
        leaf_size,
        depth=best(learners.fit_boosted, 3, 5),
        decay=best(partial(learners.fit_mlp, stable=stable), 1e-3, 3e-3, 1e-2),
        sharpness=best(svr, 0.05, 0.2, 0.6),
        stable=stable,
    )


def _fit_bag(split: _Split, unlabelled: np.ndarray, settings: _Settings) -> Bag:
    sample = split.sample
    forest = learners.fit_random_forest(sample, settings.leaf_size)
    relevance = learners.relevance_by(forest, sample)
    fit_mlp = partial(learners.fit_mlp, decay=settings.decay, stable=settings.stable)
    fit_svr = partial(learners.fit_svr, sharpness=settings.sharpness, relevance=relevance)
    mlp, svr = fit_mlp(sample), fit_svr(sample)
    taught = cotrain(sample, unlabelled * split.used, mlp, svr, fit_mlp, fit_svr)
    return Bag(forest, learners.fit_boosted(sample, settings.depth), mlp, svr, *taught)


def _fit_top(primary: np.ndarray, target: np.ndarray, seed: int) -> Svr:
    """The top learns a correction to the models' mean, from that mean and each one's departure."""
    sample = Sample(_views(primary), target - primary.mean(axis=1), seed)
    return learners.fit_svr(sample, 0.05, np.ones(primary.shape[1] + 1))


def _stacked(top: Svr, primary: np.ndarray) -> np.ndarray:
    return primary.mean(axis=1) + top.margin(_views(primary))


def _views(primary: np.ndarray) -> np.ndarray:
    mean = primary.mean(axis=1, keepdims=True)
    return np.hstack([mean, primary - mean])


def _best_values(stacked: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels bunch and leave gaps, zero above all, and a guess in a gap is never the best."""
    levels, values = np.linspace(stacked.min(), stacked.max(), 512), _candidate_values(labels)
    distances = ((levels[:, None] - stacked) / _ALIKE) ** 2 / 2
    likeness = np.exp(distances.min(axis=1, keepdims=True) - distances)
    return levels, values[(likeness @ smp_scores(labels[:, None], values)).argmax(axis=1)]


def _candidate_values(labels: np.ndarray) -> np.ndarray:
    return np.unique(np.quantile(labels, np.linspace(0, 1, _MOST_VALUES), method="nearest"))
