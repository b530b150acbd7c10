"""Who did what to which post, and when, as arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from tagfolk.community import Community, events_of_posts, once_a_community
from tagfolk.learning.graphs import rows_of, sparse_counts

# Any other kind of act on a post counts as browsing it.
BEHAVIOURS = ("post", "answer", "comment", "favorite", "vote_up", "vote_down", "browse")
POST, ANSWER, COMMENT, *_, BROWSE = range(len(BEHAVIOURS))

# How much an act of each behaviour says about what the member cares for.
STRENGTH = np.array([1, 1, 1, 0.5, 0.25, 0.05, 0.1], np.float32)

_MICROSECONDS_A_DAY = 86_400e6


@dataclass
class Acts:
    """Each member's first act of each behaviour on each post, by member and then by time.

    `member` is a row of `members`; `post` and `thread` are rows of the community's outline. `day`
    counts from `end`, just after the last act, so it is negative, or NaN for an undated act.
    `end` is in days since 1970.
    """

    members: pl.Series
    post_count: int
    end: float
    member: np.ndarray
    post: np.ndarray
    thread: np.ndarray
    behaviour: np.ndarray
    day: np.ndarray

    def __len__(self) -> int:
        return len(self.member)

    def where(self, kept: np.ndarray) -> "Acts":
        columns = self.member, self.post, self.thread, self.behaviour, self.day
        return Acts(self.members, self.post_count, self.end, *(column[kept] for column in columns))

    @cached_property
    def is_writing(self) -> np.ndarray:
        return self.behaviour <= COMMENT

    def of_members(self, members: np.ndarray) -> "Acts":
        """The acts of some members, who are sorted."""
        first, last = np.searchsorted(self.member, [members[0], members[-1] + 1])
        return self.where(first + np.flatnonzero(np.isin(self.member[first:last], members)))

    def sample(self, threads: int, seed: int) -> "Acts":
        """All the acts of members drawn at random, so that about this many threads hold them."""
        turn = np.random.default_rng(seed).permutation(len(self.members))[self.member]
        first_turn = np.full(self.post_count, len(self.members))
        np.minimum.at(first_turn, self.thread, turn)
        return self.where(turn <= np.sort(first_turn)[threads:].min(initial=len(self.members)))

    def visits(self) -> "Acts":
        """Each member's first contribution to each thread."""
        written = self.where(self.is_writing)
        key = written.member.astype(np.int64) * self.post_count + written.thread
        return written.where(np.sort(np.unique(key, return_index=True)[1]))

    def recency(self, half_life: float) -> np.ndarray:
        """Each act's strength, halved with age. An undated act is one half-life old."""
        halvings = np.maximum(np.nan_to_num(self.day / half_life, nan=-1), -40)
        return (STRENGTH[self.behaviour] * np.exp2(halvings)).astype(np.float32)

    def by_thread(self, weights: np.ndarray | None = None) -> sparse.csr_array:
        """Members by posts: the weight of each member's acts in each thread."""
        shape = len(self.members), self.post_count
        return sparse_counts(self.member, self.thread, shape, weights)


@once_a_community
def acts_of(community: Community) -> Acts:
    outline = community.outline
    authored = events_of_posts(outline)
    authored = authored.drop_nulls("time") if community.as_of else authored
    events = pl.concat([authored, community.events]).select("user", "kind", "post", "time")
    events = events.drop_nulls(["user", "post"])
    member, post = (
        rows_of(events["user"], community.members),
        rows_of(events["post"], outline["id"]),
    )
    behaviour = rows_of(events["kind"], pl.Series(BEHAVIOURS)).astype(np.int8)
    behaviour[behaviour < 0] = BROWSE
    known = (member >= 0) & (post >= 0)
    member, post, behaviour = member[known], post[known], behaviour[known]

    thread = threads_of(outline)[post]
    # A vote dated to the day can seem older than its thread, and must not reveal it early.
    day = _days(events["time"])[known]
    opened = _days(outline["created"])[thread]
    day = np.where(opened > day, opened, day)
    end = float(np.nanmax(day)) + 1e-6 if not np.isnan(day).all() else 0.0

    order = np.lexsort((post, day, member))
    key = (member.astype(np.int64) * outline.height + post) * len(BEHAVIOURS) + behaviour
    first = order[np.sort(np.unique(key[order], return_index=True)[1])]
    acts = Acts(community.members, outline.height, end, member, post, thread, behaviour, day - end)
    return acts.where(first)


def threads_of(outline: pl.DataFrame) -> np.ndarray:
    """The row of the post that opened each post's thread. A post with tags opens its own."""
    parent = rows_of(outline["parent"], outline["id"])
    is_reply = (parent >= 0) & (outline["tags"].list.len() == 0).to_numpy()
    thread = np.where(is_reply, parent, np.arange(outline.height, dtype=np.int32))
    # Each pass doubles the reach. The bound also ends a circle of replies.
    for _ in range(outline.height.bit_length()):
        thread = thread[thread]
    return thread


def opens_thread(community: Community) -> np.ndarray:
    """A mask of the posts whose tags or phrases are a thread's topics."""
    return threads_of(community.outline) == np.arange(community.post_count)


def _days(times: pl.Series) -> np.ndarray:
    return times.to_physical().cast(pl.Float64).to_numpy() / _MICROSECONDS_A_DAY
