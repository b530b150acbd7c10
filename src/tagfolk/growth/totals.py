"""What the whole site will contribute, members who have yet to arrive included."""

import math

import numpy as np

from tagfolk.growth.history import History

_NARROWEST = math.log(1.15)
# The spread on a site too young to show how far its totals swing.
_UNKNOWN_SPREAD = math.log(2)
_HORIZONS_REMEMBERED = 2
_FEWEST_ERRORS = 3


def expected_total(history: History, cut_off: float, horizon: int, from_members: float) -> float:
    """Midway, in logs, between the site's pace and the sum of members and newcomers to come."""
    since = max(cut_off - horizon, (history.start + cut_off) / 2)
    made = history.contributed(since, cut_off)
    newcomers_share = made[history.first_seen >= since].sum() / max(made.sum(), 1)
    pace = site_pace(history, cut_off, horizon) * history.scheme.unit
    return math.sqrt((from_members + newcomers_share * pace + 1) * (pace + 1)) - 1


def spread(history: History, cut_off: float, horizon: int) -> float:
    """Half an interval's width in logs: a fifth beyond the worst recent miss of the site's pace."""
    earlier = cut_off - horizon * np.arange(1, _HORIZONS_REMEMBERED + 0.1, 0.125)
    # The rush of a site's launch says nothing of later swings.
    errors = [
        log_error(site_pace(history, day, horizon), _total(history, day, day + horizon))
        for day in earlier[earlier >= history.start + horizon]
    ]
    unknown = _UNKNOWN_SPREAD if len(errors) < _FEWEST_ERRORS else 0
    # Few contributions vary by chance alone, and they come in bursts.
    chance = 4 / math.sqrt(site_pace(history, cut_off, horizon) + 4)
    return max(_NARROWEST, unknown, chance, 1.2 * max(errors, default=0))


def interval(expected: float, half_width: float) -> dict[str, float]:
    return {
        "expected": float(expected),
        "low": max(float((expected + 1) * math.exp(-half_width) - 1), 0.0),
        "high": float((expected + 1) * math.exp(half_width) - 1),
    }


def log_error(expected: float, actual: float) -> float:
    return abs(math.log((actual + 1) / (expected + 1)))


def site_pace(history: History, cut_off: float, horizon: int) -> float:
    """What a horizon would bring at the pace of the last half of one."""
    return 2 * _total(history, cut_off - horizon / 2, cut_off)


def _total(history: History, start: float, stop: float) -> float:
    return float(history.contributions.between(start, stop).weight.sum(dtype=np.float64))
