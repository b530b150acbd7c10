"""Learning from given `growth` values, and scoring on members whose value was not learned."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.errors import InputError, NotEnoughDataError
from tagfolk.growth.distribution import smp_score
from tagfolk.growth.features import Features, describe_undated
from tagfolk.growth.forecaster import all_features
from tagfolk.growth.history import History
from tagfolk.growth.links import describe_links
from tagfolk.growth.stack import MODELS, Stack, best_constant, fit_stack
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.graphs import rows_of
from tagfolk.learning.splits import folds_of
from tagfolk.progress import track

log = logging.getLogger("tagfolk")

FEWEST_LABELS = 20
# Each fold costs a whole stack.
_FOLDS = 3
# Labels come with no horizon of their own, so members are described by the paper's year.
_PERIOD = 365


@dataclass
class LabelModel:
    """`learned` holds a hash of each member whose label was used, so that none is scored."""

    stack: Stack
    constant: float
    learned: np.ndarray

    def growth(self, history: History) -> np.ndarray:
        if not history.undated.height and any(n.startswith("undated") for n in self.stack.names):
            log.warning("Growth: the model learned from undated events, and this data has none.")
        return self.stack.predict(_describe(history))[:, -1]

    def unseen(self, labels: pl.DataFrame) -> pl.DataFrame:
        return labels.filter(~np.isin(_hashes(labels), self.learned))


def growth_labels(community: Community) -> pl.DataFrame:
    """`user` and `growth`, once for each labelled member."""
    labels = community.labels.select("user", "growth").drop_nulls().drop_nans()
    if (wrong := labels.filter(~pl.col("growth").is_between(0, 1))).height:
        user, value = wrong.row(0)
        raise InputError(f"labels: member {user!r} has a growth of {value}; scale them to 0 to 1")
    return labels.group_by("user").agg(pl.col("growth").mean()).sort("user")


def learn_labels(history: History, labels: pl.DataFrame, seed: int) -> LabelModel:
    values = labels["growth"].to_numpy()
    stack = fit_stack(_describe(history), rows_of(labels["user"], history.members), values, seed)
    return LabelModel(stack, best_constant(values), np.sort(_hashes(labels)))


def cross_validate(
    history: History, labels: pl.DataFrame, seed: int, fold_count: int = _FOLDS
) -> Evaluation:
    folds = folds_of(labels["user"], fold_count)

    def guesses(fold: int) -> np.ndarray:
        model = learn_labels(history, labels.filter(folds != fold), seed)
        return _guesses(model, history, labels.filter(folds == fold))

    present = np.unique(folds).tolist()
    if len(present) < 2:
        raise NotEnoughDataError("the labelled members all fall in one fold: label more of them")
    parts = list(track(map(guesses, present), "Testing on each fold", len(present)))
    truth = labels["growth"].to_numpy()[np.argsort(folds, kind="stable")]
    return _evaluation(np.vstack(parts), truth, f"in {len(present)} folds")


def score_on(model: LabelModel, history: History, labels: pl.DataFrame) -> Evaluation:
    unseen = model.unseen(labels)
    if not unseen.height:
        raise NotEnoughDataError("the test data has no growth label for a member not learned from")
    guesses = _guesses(model, history, unseen)
    return _evaluation(guesses, unseen["growth"].to_numpy(), "that it had not learned from")


def _describe(history: History) -> Features:
    if "labelled" not in history.memo:
        rows = np.arange(len(history.members))
        # Undated events name no post by number, and are only links between members.
        undated = history.undated.with_columns(post=-1)
        links = describe_links(history, undated, rows)
        history.memo["labelled"] = (
            all_features(history, rows, history.now, _PERIOD)
            | describe_undated(history, rows)
            | {f"undated {name}": values for name, values in links.items()}
        )
    return history.memo["labelled"]


def _guesses(model: LabelModel, history: History, labels: pl.DataFrame) -> np.ndarray:
    """A column for the constant, then one for each of `MODELS`."""
    rows = rows_of(labels["user"], history.members)
    features = {name: values[rows] for name, values in _describe(history).items()}
    return np.column_stack([np.full(len(rows), model.constant), model.stack.predict(features)])


def _evaluation(guesses: np.ndarray, truth: np.ndarray, how: str) -> Evaluation:
    scores = [smp_score(column, truth) for column in guesses.T]
    return Evaluation(
        job="growth",
        measure="SMP score",
        score=scores[-1],
        baseline_name="a constant",
        baseline=scores[0],
        tested=len(truth),
        summary=(
            f"On the growth values of {len(truth):,} members {how}, the model scored "
            f"{scores[-1]:.3f} out of 1. The best single value for everyone scores {scores[0]:.3f}."
        ),
        metrics={"zero": smp_score(np.zeros(len(truth)), truth)},
        tables={
            "models": [
                {"model": name, "score": score}
                for name, score in zip(("A constant", *MODELS), scores, strict=True)
            ]
        },
    )


def _hashes(labels: pl.DataFrame) -> np.ndarray:
    return folds_of(labels["user"], 2**32)
