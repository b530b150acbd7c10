"""Testing interests without labels against what members wrote later."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tagfolk.errors import NotEnoughDataError
from tagfolk.interests.from_history import HistoryModel, fit_history
from tagfolk.interests.history import History
from tagfolk.interests.ranking import Ranking, commonest, rank
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.graphs import entry_rows, rows_of, sparse_counts, values_at
from tagfolk.learning.metrics import calibration

_FEWEST_TESTED = 10


def on_last_horizon(
    history: History, horizon: int, seed: int, model: HistoryModel | None = None
) -> Evaluation:
    """Predict the last horizon from what came before, with `model` if it never saw that horizon."""
    dated = history.dated(horizon)
    past, written = dated.before(-horizon), dated.written(-horizon, 0)
    period = f"the last {horizon} days" if history.is_dated else "the last quarter of the posts"
    tested = _enough(past.returning(written), period)
    if model is None or model.learned_until > past.acts.end:
        model = fit_history(past, horizon, seed)
    return _compare(model, past, written, tested, period)


def on_export(model: HistoryModel, past: History, test: History) -> Evaluation:
    """Score a model of `past` on another export.

    One that goes on after `past` is the future to predict. Any other has its own last horizon held
    back.
    """
    first = past.acts.end - test.acts.end
    later = test.written(first, first + model.horizon)
    if not (past.is_dated and later.nnz):
        return on_last_horizon(test, model.horizon, 0, replace(model, learned_until=-np.inf))
    past = past.starting_with(test.names)
    member = rows_of(test.acts.members, past.acts.members)[entry_rows(later)]
    written = sparse_counts(member, later.indices, (len(past.acts.members), len(past.names)))
    period = f"the next {model.horizon} days"
    return _compare(model, past, written, _enough(past.returning(written), period), period)


def _enough(tested: np.ndarray, period: str) -> np.ndarray:
    if len(tested) < _FEWEST_TESTED:
        raise NotEnoughDataError(
            f"{len(tested)} members wrote both in {period} and before, and a test of interests "
            f"needs {_FEWEST_TESTED}: give a longer history or another horizon"
        )
    return tested


def _compare(
    model: HistoryModel, past: History, written: sparse.csr_array, tested: np.ndarray, period: str
) -> Evaluation:
    def outcomes(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
        rows = np.isin(ranking.member, tested)
        member, topic = (
            ranking.member[rows],
            rows_of(ranking.names, past.names)[ranking.interest[rows]],
        )
        return ranking.score[rows], values_at(written, member, topic) * (topic >= 0)

    def precision(ranking: Ranking) -> float:
        return float(outcomes(ranking)[1].sum() / (3 * len(tested)))

    counts = past.acts.visits().by_thread() @ past.topics
    uses = counts.sum(axis=0)
    # Ties between a member's own topics go to the commoner one, and the commonest fill any gap.
    tie_break = uses / (2 * uses.max())
    usual = commonest(tested, tie_break, 3)
    own = counts + sparse_counts(usual[0], usual[1], counts.shape, usual[2] * 1e-3)
    own_best = entry_rows(own), own.indices, own.data + tie_break[own.indices]

    ranking = model.rank(past, 3, tested)
    scores = {
        "commonest topics": precision(rank(past.acts.members, past.names, [usual], 3)),
        "own top topics": precision(rank(past.acts.members, past.names, [own_best], 3)),
        "learned": precision(ranking),
    }
    return Evaluation(
        job="interests",
        measure="P@3",
        score=scores["learned"],
        baseline_name="each member's own top topics",
        baseline=scores["own top topics"],
        tested=len(tested),
        summary=(
            f"For {len(tested):,} members who wrote both in {period} and before, "
            f"{scores['learned']:.0%} of the three interests predicted were topics that they went "
            f"on to write about, against {scores['own top topics']:.0%} for their own top three."
        ),
        metrics={"horizon": model.horizon},
        tables={
            "methods": [{"method": name, "P@3": score} for name, score in scores.items()],
            "calibration": calibration(*outcomes(ranking)),
        },
    )
