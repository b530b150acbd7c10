"""Interests and growth count back from the last event, so its date has to be believable."""

import numpy as np
import polars as pl

from tagfolk.community import Community, once_a_community
from tagfolk.errors import NotEnoughDataError

_STRAY_ROWS, _STRAY_SHARE = 5, 0.001
_SHORTEST_SILENCE_DAYS = 90
# A silence is suspect when it is this many times the longest of the pauses before it.
_TIMES_LONGER = 10
_FEWEST_PAUSES, _MOST_PAUSES = 10, 50


@once_a_community
def check_now(community: Community) -> None:
    """Refuse a few last rows that lie far beyond the rest, as a mistyped year does."""
    if community.as_of:
        return
    dated = pl.concat([community.outline["created"], community.events["time"]])
    # Exports put 1900 or the first day of 1970 where they have no date.
    dated = dated.filter(dated.dt.epoch("d") > 0)
    few = max(_STRAY_ROWS, int(_STRAY_SHARE * len(dated)))
    times = dated.unique().top_k(few + _MOST_PAUSES + 1).sort()
    pauses = np.diff(times.dt.epoch("d").to_numpy())
    for at in np.flatnonzero(pauses >= _SHORTEST_SILENCE_DAYS).tolist():
        before = pauses[:at][-_MOST_PAUSES:]
        is_long = len(before) >= _FEWEST_PAUSES and pauses[at] > _TIMES_LONGER * before.max()
        # A post may be here twice, as itself and as its event.
        if is_long and (dated > times[at]).sum() <= 2 * few:
            raise NotEnoughDataError(
                f"{_row_at(community, times[at + 1])} is dated {times[at + 1]:%Y-%m-%d}, after "
                f"a silence since {times[at]:%Y-%m-%d}, so every member would seem to have left; "
                "correct the date, or say when the export ends with --as-of"
            )


def _row_at(community: Community, time: object) -> str:
    if (posts := community.outline.filter(pl.col("created") == time)).height:
        return f"post {posts['id'][0]!r}"
    event = community.events.filter(pl.col("time") == time).row(0, named=True)
    named = [f"{role} {event[role]!r}" for role in ("kind", "user", "post") if event[role]]
    return f"the event with {', '.join(named) or 'no kind'}"
