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
            "row": rows,
            "user": history.members,
            "recent": history.contributed(now - horizon, now) * unit,
            "is_new": history.contributed(-np.inf, now - horizon / 4) == 0,
            **forecaster.forecast(history, rows, now),
        }
    )
    recent, chance, expected = pl.col("recent"), pl.col("p_active"), pl.col("expected")
    valuable = (recent >= recent.quantile(0.9)) & (recent >= _FEWEST_VALUABLE * unit)
    lists = [
        members.filter(recent > 0).filter(wanted).sort(-merit, "row").head(top)
        for wanted, merit in (
            (~pl.col("is_new") & (expected > recent) & (chance >= 0.5), expected - recent),
            (valuable & ((chance < 0.6) | (expected < recent / 3)), recent * (1 - chance)),
            (pl.col("is_new") & (chance >= chance.mean()), expected),
        )
    ]
    reasons = explain(history, horizon, rows)
    rising, at_risk, newcomers = (
        chosen.select("user", "recent", "p_active", "expected", "low", "high").with_columns(
            reasons.gather(chosen["row"])
        )
        for chosen in lists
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
