"""What a community manager can act on: whom to encourage, whom to keep, and the site's total."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tagfolk.growth import totals
from tagfolk.growth.backtest import backtest, testable_cut_offs
from tagfolk.growth.forecaster import Forecaster, learn
from tagfolk.growth.history import History
from tagfolk.growth.reasons import explain

_FEWEST_VALUABLE = 3


@dataclass
class Outlook:
    """Three short lists of members, best first, and the site's total for the next horizon.

    A list has `user`, `recent` (contributions in the last horizon), `p_active`, `expected`, `low`,
    `high` and `reasons`. `total` is None where the history is too short to test one.
    """

    rising: pl.DataFrame
    at_risk: pl.DataFrame
    newcomers: pl.DataFrame
    total: dict[str, Any] | None


def outlook_of(history: History, forecaster: Forecaster, seed: int, top: int) -> Outlook:
    now, horizon, unit = history.now, forecaster.horizon, history.scheme.unit
    rows = np.arange(len(history.members))
    members = pl.DataFrame(
        {
            "user": history.members,
            "recent": history.contributed(now - horizon, now) * unit,
            **forecaster.forecast(history, rows, now),
        }
    ).hstack(explain(history, horizon))
    recent, chance, expected = pl.col("recent"), pl.col("p_active"), pl.col("expected")
    trend = pl.col("trend")
    valuable = (recent >= recent.quantile(0.9)) & (recent >= _FEWEST_VALUABLE * unit)
    fading = trend.is_in(["silent", "down"]) & ((chance < 0.6) | (expected < recent / 3))
    # A list goes by the trend that its members' reasons tell, so that the two never disagree.
    rising, at_risk, newcomers = (
        members.filter(recent > 0)
        .filter(wanted)
        .sort(-merit, "user")
        .head(top)
        .select("user", "recent", "p_active", "expected", "low", "high", "reasons")
        for wanted, merit in (
            ((trend == "up") & (recent > unit) & (chance >= 0.4), expected),
            (valuable & fading, recent * (1 - chance)),
            ((trend == "new") & (chance >= chance.median()), expected),
        )
    )
    return Outlook(rising, at_risk, newcomers, _site_total(history, members, horizon, seed))


def _site_total(
    history: History, members: pl.DataFrame, horizon: int, seed: int
) -> dict[str, Any] | None:
    past = [
        backtest(history, day, learn(history, day, horizon, seed)).total
        for day in testable_cut_offs(history, horizon)
    ]
    if not past:
        return None
    from_members = float(members["expected"].sum())
    # Never narrower than it would have had to be to hold in every backtest.
    half_width = max(
        totals.spread(history, history.now, horizon),
        *(totals.log_error(total["expected"], total["actual"]) for total in past),
    )
    return {
        "horizon": horizon,
        "last_period": float(members["recent"].sum()),
        **totals.interval(
            totals.expected_total(history, history.now, horizon, from_members), half_width
        ),
        "backtests": len(past),
        "held": sum(total["held"] for total in past),
    }
