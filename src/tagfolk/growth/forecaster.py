"""Learn from a community's own past what follows from how a member stands.

Each earlier cut-off gives a lesson: members as they stood then, and what they went on to do. The
latest lessons have seen only part of a horizon. They are used with the share seen as an input, and
their age as another, which is how the forecast follows a site that is growing or shrinking.
"""

import math
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tagfolk.growth.distribution import likelihood_slope, summarise
from tagfolk.growth.features import MOMENTUM, REGULARITY, Features, as_matrix, describe
from tagfolk.growth.history import History
from tagfolk.growth.links import describe_links
from tagfolk.learning.network import Network, fit_network
from tagfolk.learning.trees import Forest, fit_forest
from tagfolk.parallel import map_parts
from tagfolk.progress import track

_LESSON_MEMBERS = 4000
_HORIZONS_REMEMBERED = 4
_FEWEST_LESSONS = 12
_FEWEST_OUTCOMES = 20
_FEWEST_MEMBERS = 20
_NETWORKS = 3
_STEPS = 1600
_FEWEST_FOR_TREES = 10_000
_TREES_SHARE = 1 / 3
_HALF_LIFE_IN_HORIZONS = 1.5


@dataclass
class Forecaster:
    """The mean of a few networks. With too little history there are none, and a rule serves.

    With much history, `trees` give a second opinion on the odds of contributing.
    """

    horizon: int
    learned_until: float
    largest: float
    names: list[str]
    centre: np.ndarray
    networks: list[Network]
    trees: Forest | None = None

    def forecast(self, history: History, rows: np.ndarray, cut_off: float) -> Features:
        """The distribution's summary for the members at `rows`, in the scheme's own amounts."""
        features = all_features(history, rows, cut_off, self.horizon)
        # The age of a whole lesson that ends today. A trend is followed, not extrapolated.
        features |= _timing(len(rows), share_seen=1.0, age=0.5)
        parameters = _starting_point(features)
        if not self.networks:
            # The more days a member came lately, the likelier they are to come again.
            parameters[:, 0] = np.log(0.02 + np.expm1(features[REGULARITY]) / 6)
        with threadpool_limits(1, "blas"):
            inputs = as_matrix(features, self.names) - self.centre
            for network in self.networks:
                parameters += network.margin(inputs) / len(self.networks)
            if self.trees:
                parameters[:, 0] += _TREES_SHARE * (self.trees.margin(inputs) - parameters[:, 0])
            summary = summarise(parameters)
        unit = history.scheme.unit
        return {name: x if name == "p_active" else x * unit for name, x in summary.items()}


def all_features(history: History, rows: np.ndarray, cut_off: float, period: int) -> Features:
    recent = history.events_between(cut_off - period, cut_off)
    return describe(history, rows, cut_off, period) | describe_links(history, recent, rows)


def learn(
    history: History, until: float, horizon: int, seed: int, without: tuple[str, ...] = ()
) -> Forecaster:
    """Learn from what happened before `until`, leaving out the feature families `without`."""
    # Lessons start and end at midnight, since votes may carry a day and no time.
    end = math.floor(until)
    key = ("forecaster", end, horizon, seed, without)
    if key not in history.memo:
        with threadpool_limits(1, "blas"):
            history.memo[key] = _learn(history, end, horizon, seed, without)
    return history.memo[key]


def _learn(
    history: History, end: int, horizon: int, seed: int, without: tuple[str, ...]
) -> Forecaster:
    largest = history.contributed(end - horizon, end).max(initial=1) * history.scheme.unit
    rule = Forecaster(horizon, end, float(largest), [], np.zeros(0, np.float32), [])
    cut_offs = _cut_offs(history.start, end, horizon)
    if not cut_offs or end - cut_offs[-1] < horizon / 2:
        return rule
    lessons = map_parts(_lesson, cut_offs, history, end, horizon, seed)
    members, described, outcomes = zip(
        *track(lessons, "Learning from the past", len(cut_offs)), strict=True
    )
    amounts = np.concatenate(outcomes)
    rarer_outcome = min((amounts > 0).sum(), (amounts == 0).sum())
    if (
        rarer_outcome < _FEWEST_OUTCOMES
        or len(np.unique(np.concatenate(members))) < _FEWEST_MEMBERS
    ):
        return rule

    names = sorted({n for lesson in described for n in lesson if n.split(":")[0] not in without})
    inputs = np.vstack([as_matrix(lesson, names) for lesson in described])
    varied = np.ptp(inputs, axis=0) > 0
    names, inputs = [n for n, kept in zip(names, varied, strict=True) if kept], inputs[:, varied]
    centre = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
    inputs = np.ascontiguousarray(inputs - centre)
    start = np.vstack([_starting_point(lesson) for lesson in described])
    shortfall = np.concatenate([lesson["lesson:share seen"] for lesson in described])
    fits: list[Any] = [partial(_fit_trees, seed, inputs, amounts, shortfall)]
    fits += [
        partial(_fit_network, seed * _NETWORKS + number, inputs, amounts, start)
        for number in range(_NETWORKS)
    ]
    trees, *networks = map_parts(call, fits)
    return Forecaster(horizon, end, float(largest), names, centre, networks, trees)


def _cut_offs(start: float, end: int, horizon: int) -> list[int]:
    """Latest first, on a grid fixed to the calendar so that backtests can share lessons."""
    earliest = max(start + horizon / 16, end - _HORIZONS_REMEMBERED * horizon)
    step = math.ceil(horizon / 16)
    for stride in (4 * step, 2 * step, step):
        latest = math.floor((end - horizon / 8) / stride) * stride
        cut_offs = list(range(latest, math.floor(earliest), -stride))
        if len(cut_offs) >= _FEWEST_LESSONS:
            break
    return cut_offs


def _lesson(
    cut_off: int, history: History, end: int, horizon: int, seed: int
) -> tuple[np.ndarray, Features, np.ndarray]:
    key = ("lesson", cut_off, horizon, seed)
    if key not in history.memo:
        rows = _sample_members(history, cut_off, horizon, seed)
        history.memo[key] = rows, all_features(history, rows, cut_off, horizon)
    rows, features = history.memo[key]
    seen = min(horizon, end - cut_off)
    # In horizons, to the middle of the outcome. Older lessons count for less.
    age = (end - cut_off - seen / 2) / horizon
    size = math.ceil(len(rows) * 0.5 ** (max(age - 0.5, 0) / _HALF_LIFE_IN_HORIZONS))
    rows, features = rows[:size], {name: values[:size] for name, values in features.items()}
    outcomes = history.contributed(cut_off, cut_off + seen)[rows]
    return rows, features | _timing(len(rows), seen / horizon, age), outcomes


def _sample_members(history: History, cut_off: int, horizon: int, seed: int) -> np.ndarray:
    """Members in a random order that favours the busy. Choosing by the past biases no odds."""
    known = np.flatnonzero(history.first_seen < cut_off)
    recent = history.contributed(cut_off - horizon, cut_off)[known]
    pull = np.where(recent > 0, np.sqrt(np.minimum(recent, 25)), 0.06)
    waits = np.random.default_rng([seed, cut_off % 2**32]).exponential(size=len(known)) / pull
    size = min(2 * np.count_nonzero(recent) + _FEWEST_MEMBERS, _LESSON_MEMBERS)
    return known[np.argsort(waits, kind="stable")[:size]]


def _timing(size: int, share_seen: float, age: float) -> Features:
    return {
        "lesson:share seen": np.full(size, 2 * math.log(share_seen), np.float32),
        "lesson:age": np.full(size, age, np.float32),
    }


def _starting_point(features: Features) -> np.ndarray:
    """Even odds and about the recent pace. It lets a network reach paces that it never saw."""
    scale = features[MOMENTUM] - 1 + features["lesson:share seen"] / 2
    return np.stack([np.zeros_like(scale), scale, np.full_like(scale, -0.2)], axis=1)


def _fit_network(seed: int, inputs: np.ndarray, amounts: np.ndarray, start: np.ndarray) -> Network:
    return fit_network(
        inputs,
        np.repeat(amounts[:, None], 3, axis=1),
        lambda parameters, target: likelihood_slope(parameters, target[:, 0]),
        seed=seed,
        steps=min(_STEPS, 100 + len(inputs) // 30),
        units=64,
        dropout=0.0,
        rate=0.003,
        decay=max(40 / len(inputs), 4e-4),
        offset=start,
    )


def _fit_trees(
    seed: int, inputs: np.ndarray, amounts: np.ndarray, shortfall: np.ndarray
) -> Forest | None:
    if len(inputs) < _FEWEST_FOR_TREES:
        return None
    return fit_forest(
        inputs,
        amounts > 0,
        rounds=40,
        seed=seed,
        # A part of a horizon starts from lower odds, and a whole one from even odds.
        offset=0.35 * shortfall,
        max_depth=4,
        eta=0.18,
        colsample_bytree=0.3,
        min_child_weight=20,
        reg_lambda=20,
        max_bin=32,
    )
