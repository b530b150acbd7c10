"""The growth estimator."""

import logging
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError, UsageError
from tagfolk.growth import labelled, reasons
from tagfolk.growth.backtest import evaluate_backtests, testable_cut_offs
from tagfolk.growth.forecaster import Forecaster, learn
from tagfolk.growth.history import History, Scheme, as_date, choose_scheme, history_of
from tagfolk.growth.labelled import FEWEST_LABELS, LabelModel, growth_labels
from tagfolk.growth.outlook import Outlook, outlook_of
from tagfolk.learning.estimator import Estimator, check_top
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.horizon import default_horizon
from tagfolk.parallel import thread_limit
from tagfolk.sources import as_community

log = logging.getLogger("tagfolk")

_LONGEST_HORIZON = 3650


@dataclass
class Growth:
    scheme: Scheme
    forecaster: Forecaster
    from_labels: LabelModel | None


@dataclass(kw_only=True, eq=False)
class GrowthModel(Estimator[Growth]):
    """Forecasts how much each member will contribute, and the chance that they do at all.

    `horizon` is how many days ahead to look: 365, or less if the history is too short to test a
    year. `count` maps the kinds of event that count as contributions to their weights. `points`
    names the site's points rules: `stackexchange`, `csdn` or a JSON file.

    Where the community has `growth` labels, the `growth` column is learned from them.
    """

    job: ClassVar[str] = "growth"
    model_type: ClassVar[type] = Growth

    horizon: int | None = None
    count: dict[str, float] | None = None
    points: str | None = None

    @property
    def horizon_(self) -> int:
        return self._model.forecaster.horizon

    def fit(self, data: Any, y: Any = None) -> Self:
        with thread_limit(self.n_jobs):
            community = as_community(data)
            labels = _labels_to_learn(community)
            history = self._history_to_learn(community, labels)
            horizon = self._horizon_for(community)
            forecaster = learn(history, history.now, horizon, self._seed)
            from_labels = None
            if labels.height:
                from_labels = labelled.learn_labels(history, labels, self._seed)
        if not forecaster.networks:
            log.warning(
                "Growth: there is too little history to learn what follows in %d days, so the "
                "forecasts fall back to a simple baseline, each member's recent pace.",
                horizon,
            )
        facts = {
            "members": len(history.members),
            "events": history.events.height,
            "labels": labels.height,
            "until": as_date(history.now),
            "horizon": horizon,
            "method": "learned from the past" if forecaster.networks else "simple baseline",
        }
        return self._keep(Growth(history.scheme, forecaster, from_labels), facts, {})

    def predict(self, data: Any, *, top: int | None = None, explain: bool = False) -> pl.DataFrame:
        if top is not None:
            raise UsageError("growth gives one forecast a member, so top does not apply")
        forecaster = self._model.forecaster
        with thread_limit(self.n_jobs):
            community = as_community(data)
            history = self._history_to_predict(community)
            if community.as_of and history.now < forecaster.learned_until:
                log.warning(
                    "Growth: the model learned from events up to %s, which is hindsight at this "
                    "cut-off. For a fair test, train with the same --as-of.",
                    as_date(forecaster.learned_until),
                )
            rows = np.arange(len(history.members))
            columns = forecaster.forecast(history, rows, history.now)
            columns["growth"] = np.minimum(columns["forecast"] / forecaster.largest, 1)
            if self._model.from_labels:
                columns["growth"] = self._model.from_labels.growth(history)
            result = pl.DataFrame({"user": history.members, **columns})
            if explain:
                result = result.with_columns(reasons.explain(history, self.horizon_)["reasons"])
        return result

    def evaluate(self, data: Any, test: Any = None) -> Evaluation:
        """Backtests at up to three cut-offs or, with `growth` labels, the paper's Table 6.

        A fitted model is scored only on later periods or other members' labels than it learned
        from. If the data has none, copies are trained with part of it held out.
        """
        with thread_limit(self.n_jobs):
            community = as_community(data)
            if test is None and self.is_fitted:
                return self._evaluate_fitted(community)
            labels = _labels_to_learn(community)
            taught = self._history_to_learn(community, labels)
            if test is None and labels.height:
                return labelled.cross_validate(taught, labels, self._seed)
            other = community if test is None else as_community(test)
            tested = history_of(other, taught.scheme)
            if labels.height and (given := growth_labels(other)).height:
                model = labelled.learn_labels(taught, labels, self._seed)
                return labelled.score_on(model, tested, given)
            return self._backtest_copies(taught, tested, self._horizon_for(community))

    def outlook(self, data: Any, *, top: int = 20) -> Outlook:
        """Rising members, valuable ones at risk, promising newcomers and the site's total."""
        check_top(top)
        with thread_limit(self.n_jobs):
            history = self._history_to_predict(as_community(data))
            return outlook_of(history, self._model.forecaster, self._seed, top)

    def _evaluate_fitted(self, community: Community) -> Evaluation:
        forecaster, horizon = self._model.forecaster, self.horizon_
        history = self._history_to_predict(community)
        if (model := self._model.from_labels) and (labels := growth_labels(community)).height:
            if model.unseen(labels).height or labels.height < FEWEST_LABELS:
                return labelled.score_on(model, history, labels)
            log.info("Growth: the model has seen these labels, so copies learn from folds of them.")
            return labelled.cross_validate(history, labels, self._seed)
        unseen = [d for d in testable_cut_offs(history, horizon) if d >= forecaster.learned_until]
        if unseen:
            return evaluate_backtests(history, horizon, unseen, lambda _: forecaster)
        log.info("Growth: the model has seen these periods, so copies learn from earlier ones.")
        return self._backtest_copies(history, history, horizon)

    def _backtest_copies(self, taught: History, tested: History, horizon: int) -> Evaluation:
        return evaluate_backtests(
            tested,
            horizon,
            testable_cut_offs(tested, horizon),
            lambda day: learn(taught, min(day, taught.now), horizon, self._seed),
        )

    def _history_to_learn(self, community: Community, labels: pl.DataFrame) -> History:
        if self.horizon is not None and not (
            isinstance(self.horizon, Integral) and 1 <= self.horizon <= _LONGEST_HORIZON
        ):
            raise UsageError(f"the horizon is 1 to {_LONGEST_HORIZON} days, not {self.horizon!r}")
        scheme = choose_scheme(community, self.count, self.points)
        if not scheme.weights and not labels.height:
            raise NotEnoughDataError("growth needs contributions with an author and a date")
        return history_of(community, scheme)

    def _history_to_predict(self, community: Community) -> History:
        history = history_of(community, self._model.scheme)
        # Members who have only joined are truly inactive. Any others would just seem so.
        has_acts = (~community.events["kind"].is_in(["join", "badge"])).any()
        is_unreadable = has_acts and not len(history.contributions.day)
        if is_unreadable and not (community.as_of or self._model.from_labels):
            raise NotEnoughDataError(
                f"the model counts each {' or '.join(history.scheme.weights)}, and the data has "
                "none with a member and a date; add those, or train a model on this data"
            )
        return history

    def _horizon_for(self, community: Community) -> int:
        return int(self.horizon or default_horizon(community))


def _labels_to_learn(community: Community) -> pl.DataFrame:
    labels = growth_labels(community)
    if 0 < labels.height < FEWEST_LABELS:
        log.warning(
            "Growth: %d growth labels are too few to learn from (it takes %d), so none is used.",
            labels.height,
            FEWEST_LABELS,
        )
        return labels.clear()
    return labels
