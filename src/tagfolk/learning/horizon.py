"""How far ahead interests and growth look when the user does not say."""

import logging

import polars as pl

from tagfolk.community import Community, once_a_community

log = logging.getLogger("tagfolk")

_HORIZONS = (365, 180, 90, 30, 14, 7)
# One horizon to test on, one to learn from, and some activity before that.
_HORIZONS_TO_TEST = 2.25


@once_a_community
def default_horizon(community: Community) -> int:
    """A year, or the longest period that the history can test. That is told once a community."""
    counted = pl.col("kind").is_in(community.contribution_kinds) & pl.col("user").is_not_null()
    # Exports put 1900 or the first day of 1970 where they have no date.
    dated = pl.col("time").dt.epoch("d") > 0
    first = community.events.select(pl.col("time").filter(counted & dated).min()).item()
    if first is None or community.now is None:
        return _HORIZONS[0]
    days = (community.now.date() - first.date()).days
    horizon = next((h for h in _HORIZONS if days >= _HORIZONS_TO_TEST * h), _HORIZONS[-1])
    if horizon < _HORIZONS[0]:
        log.warning(
            "A history of %s cannot test a year, so the horizon is %d days.",
            "1 day" if days <= 1 else f"{days} days",
            horizon,
        )
    return horizon
