"""The BG/NBD model of Fader, Hardie and Lee, the customary baseline for repeat activity."""

import numpy as np
import polars as pl

from tagfolk.growth.history import History

_BOUNDS = [(-6.0, 6.0), (-6.0, 9.0), (-6.0, 6.0), (-6.0, 9.0)]
_MOST_FITTED = 20_000
_NODES = 32


def expected_by_bg_nbd(history: History, cut_off: float, horizon: int) -> np.ndarray:
    """Each member's expected days of contributing, times their usual amount on such a day."""
    past = history.contributions.between(-np.inf, cut_off)
    members = (
        pl.DataFrame({"member": past.member, "date": np.floor(past.day), "amount": past.weight})
        .group_by("member", maintain_order=True)
        .agg(
            repeats=pl.col("date").n_unique() - 1,
            recency=pl.col("date").max() - pl.col("date").min(),
            age=cut_off - pl.col("date").min(),
            daily=pl.col("amount").sum() / pl.col("date").n_unique(),
        )
    )
    repeats, recency, age, daily = members.drop("member").to_numpy().T.astype(np.float64)
    step = len(repeats) // _MOST_FITTED + 1
    fitted = _fit(repeats[::step], recency[::step], age[::step])
    expected = np.zeros(len(history.members))
    expected[members["member"]] = daily * expected_repeats(fitted, repeats, recency, age, horizon)
    return expected


def expected_repeats(
    parameters: np.ndarray, repeats: np.ndarray, recency: np.ndarray, age: np.ndarray, days: int
) -> np.ndarray:
    from scipy.special import betaincinv, expit

    r, alpha, a, b = parameters
    alive = expit(-_log_odds_gone(parameters, repeats, recency, age))
    # The closed form overflows for very frequent members, so average over the chance to drop out.
    counts, place = np.unique(repeats, return_inverse=True)
    levels = (np.arange(_NODES) + 0.5) / _NODES
    drop = np.maximum(betaincinv(a, b + counts[:, None], levels), 1e-12)[place]
    log_stays = -(r + repeats)[:, None] * np.log1p(drop * (days / (alpha + age))[:, None])
    return alive * (-np.expm1(log_stays) / drop).mean(axis=1)


def _fit(repeats: np.ndarray, recency: np.ndarray, age: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize
    from scipy.special import betaln, gammaln

    counts, place = np.unique(repeats, return_inverse=True)

    def cost(logs: np.ndarray) -> float:
        r, alpha, a, b = parameters = np.exp(logs)
        by_count = gammaln(r + counts) - gammaln(r) + betaln(a, b + counts) - betaln(a, b)
        alive = by_count[place] + r * np.log(alpha) - (r + repeats) * np.log(alpha + age)
        gone = np.logaddexp(0, _log_odds_gone(parameters, repeats, recency, age))
        return -(alive + gone).mean()

    return np.exp(minimize(cost, [-1.0, 2.0, -0.5, 1.0], method="L-BFGS-B", bounds=_BOUNDS).x)


def _log_odds_gone(
    parameters: np.ndarray, repeats: np.ndarray, recency: np.ndarray, age: np.ndarray
) -> np.ndarray:
    r, alpha, a, b = parameters
    silence = (r + repeats) * np.log((alpha + age) / (alpha + recency))
    return np.where(repeats > 0, np.log(a / (b + np.maximum(repeats - 1, 0))) + silence, -np.inf)
