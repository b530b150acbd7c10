"""What the whole site will contribute, members who have yet to arrive included."""

import math

import numpy as np

from tagfolk.growth.history import History

_NARROWEST = math.log(1.15)
# The spread on a site too young to show how far its totals swing.
_UNKNOWN_SPREAD = math.log(3)
_HORIZONS_REMEMBERED = 3
_FEWEST_ERRORS = 3


def expected_total(history: History, cut_off: float, horizon: int, from_members: float) -> float:
    """Add to what known members will give what newcomers gave last time, at today's pace."""
    since = max(cut_off - horizon, (history.start + cut_off) / 2)
    arrived = history.first_seen >= since
    made = history.contributed(since, cut_off)
    from_newcomers = site_pace(history, cut_off, horizon) * made[arrived].sum() / max(made.sum(), 1)
    return from_members + from_newcomers * history.scheme.unit


def spread(history: History, cut_off: float, horizon: int) -> float:
    """Half an interval's width in logs: a fifth beyond the worst recent miss of the site's pace."""
    earlier = cut_off - horizon * np.arange(1, _HORIZONS_REMEMBERED + 0.1, 0.125)
    errors = [
        log_error(site_pace(history, day, horizon), _total(history, day, day + horizon))
        for day in earlier[earlier >= history.start + horizon / 2]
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
