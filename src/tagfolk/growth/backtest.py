"""Forecast from earlier cut-offs, and compare with what followed and with plain baselines."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tagfolk.errors import NotEnoughDataError
from tagfolk.growth import totals
from tagfolk.growth.bg_nbd import expected_by_bg_nbd
from tagfolk.growth.distribution import smp_score
from tagfolk.growth.features import Features
from tagfolk.growth.forecaster import Forecaster
from tagfolk.growth.history import History, as_date
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.metrics import calibration

_BACKTESTS = 3
_FEWEST_TESTED = 5


@dataclass
class Backtest:
    """One cut-off: `rows` are the members who had contributed in the horizon before it."""

    history: History
    cut_off: int
    forecaster: Forecaster
    rows: np.ndarray
    predicted: Features
    truth: np.ndarray
    total: dict[str, Any]

    def scores(self) -> dict[str, Any]:
        horizon, unit = self.forecaster.horizon, self.history.scheme.unit
        predicted, truth, active = self.predicted, self.truth, self.truth > 0
        last = self.history.contributed(self.cut_off - horizon, self.cut_off)[self.rows] * unit
        by_bg_nbd = expected_by_bg_nbd(self.history, self.cut_off, horizon)[self.rows]
        zero = np.zeros(len(truth))
        return {
            "cut_off": as_date(self.cut_off),
            "members": len(truth),
            "score": smp_score(predicted["forecast"], truth),
            "zero": smp_score(zero, truth),
            "last_period": smp_score(last, truth),
            "bg_nbd": smp_score(np.floor(by_bg_nbd) * unit, truth),
            "auc": auc(predicted["p_active"], active),
            "last_period_auc": auc(last, active),
            "bg_nbd_auc": auc(by_bg_nbd, active),
            "mean_p_active": float(predicted["p_active"].mean()),
            "active_rate": float(active.mean()),
            "coverage": float(((predicted["low"] <= truth) & (truth <= predicted["high"])).mean()),
            "pinball": pinball(predicted["low"], predicted["high"], truth),
            "last_period_pinball": pinball(zero, last, truth),
            "top_tenth_share": top_tenth_share(predicted["expected"], truth),
            "last_period_top_tenth_share": top_tenth_share(last, truth),
        }


def testable_cut_offs(history: History, horizon: int) -> list[int]:
    """Latest first. Each has a whole horizon after it, and enough members to score."""
    latest = math.floor(history.now) - horizon
    # Periods are kept apart where the history allows, and overlap where it does not.
    room = (latest - history.start - horizon) // (_BACKTESTS - 1)
    step = int(min(horizon, max(room, math.ceil(horizon / 4))))
    earlier = list(range(latest, latest - _BACKTESTS * step, -step))
    return [
        day
        for day in earlier
        if (day == latest or day - history.start >= horizon)
        and np.count_nonzero(history.contributed(day - horizon, day)) >= _FEWEST_TESTED
    ]


def backtest(history: History, cut_off: int, forecaster: Forecaster) -> Backtest:
    horizon, unit = forecaster.horizon, history.scheme.unit
    known = np.flatnonzero(history.first_seen < cut_off)
    predicted = forecaster.forecast(history, known, cut_off)
    truth = history.contributed(cut_off, cut_off + horizon) * unit
    total: dict[str, Any] = totals.interval(
        totals.expected_total(history, cut_off, horizon, predicted["expected"].sum()),
        totals.spread(history, cut_off, horizon),
    )
    actual = float(truth.sum())
    total |= {"actual": actual, "held": total["low"] <= actual <= total["high"]}
    tested = history.contributed(cut_off - horizon, cut_off)[known] > 0
    predicted = {name: values[tested] for name, values in predicted.items()}
    rows = known[tested]
    return Backtest(history, cut_off, forecaster, rows, predicted, truth[rows], total)


def evaluate_backtests(
    history: History, horizon: int, cut_offs: list[int], forecaster_at: Callable[[int], Forecaster]
) -> Evaluation:
    """The headline figures are those of the latest cut-off."""
    if not cut_offs:
        raise NotEnoughDataError(
            f"a forecast of {horizon} days cannot be tested: fewer than {_FEWEST_TESTED} members "
            "contributed in the period before the last one; give more history or a shorter horizon"
        )
    tests = [backtest(history, day, forecaster_at(day)) for day in cut_offs]
    rows = [test.scores() for test in tests]
    latest = rows[0]
    summary = (
        f"Tested by forecasting, from what was known on {latest['cut_off']}, the next {horizon} "
        f"days of {latest['members']:,} recent contributors. {latest['active_rate']:.0%} of them "
        f"contributed again, against {latest['mean_p_active']:.0%} expected."
    )
    if not tests[0].forecaster.networks:
        summary += " There was too little history before then to learn from, so a simple rule ran."
    chances = np.concatenate([test.predicted["p_active"] for test in tests])
    return Evaluation(
        job="growth",
        measure="SMP score",
        score=latest["score"],
        baseline_name="zero",
        baseline=latest["zero"],
        tested=latest["members"],
        summary=summary,
        metrics={"horizon": horizon}
        | {name: value for name, value in latest.items() if name not in ("members", "score")},
        tables={
            "backtests": rows,
            "calibration": calibration(chances, np.concatenate([t.truth > 0 for t in tests])),
            "totals": [{"cut_off": as_date(test.cut_off), **test.total} for test in tests],
        },
    )


def auc(scores: np.ndarray, positive: np.ndarray) -> float | None:
    """The chance that a positive outranks a negative, ties counting half. None without both."""
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(positive, scores)) if 0 < positive.mean() < 1 else None


def pinball(low: np.ndarray, high: np.ndarray, truth: np.ndarray) -> float:
    """The mean quantile loss of a 10th and a 90th percentile."""
    from sklearn.metrics import mean_pinball_loss as loss

    return float(loss(truth, low, alpha=0.1) + loss(truth, high, alpha=0.9)) / 2


def top_tenth_share(scores: np.ndarray, truth: np.ndarray) -> float | None:
    top = np.argsort(-scores, kind="stable")[: math.ceil(len(scores) / 10)]
    return float(truth[top].sum() / truth.sum()) if truth.any() else None
