"""How often each tag goes with each feature, author or other tag."""

from typing import NamedTuple

import numpy as np

from tagfolk.kernels import f32, helper, i64, lean_kernel, u64
from tagfolk.parallel import map_parts
from tagfolk.tags.rows import Rows, entries_of, even_spans, no_rows, room_for, stacked, trimmed

_ENTRIES_PER_PART = 150_000
_BANDS = 256


class Tally(NamedTuple):
    """For each thing: its commonest `tags` with their counts, and its number of `posts`."""

    tags: Rows
    posts: np.ndarray


def no_tally() -> Tally:
    return Tally(no_rows(), np.zeros(0, np.float32))


def tallied(earlier: Tally, posts_of: Rows, labels: Rows, tag_count: int, keep: int) -> Tally:
    """Add to a tally. `posts_of` lists each thing's posts, and `labels` each post's tags."""
    before = earlier.tags.padded(posts_of.height)
    spans = even_spans(posts_of.starts + before.starts, _ENTRIES_PER_PART)
    parts = map_parts(_tally_span, spans, before, posts_of, labels, tag_count, keep)
    posts = posts_of.lengths().astype(np.float32)
    posts[: len(earlier.posts)] += earlier.posts
    return Tally(stacked(parts), posts)


class Ballot(NamedTuple):
    """Scratch space for adding up votes: a sum for each tag, and the tags that have one."""

    sums: np.ndarray
    voted: np.ndarray
    bits: np.ndarray
    bands: np.ndarray


def new_ballot(tag_count: int) -> Ballot:
    sums = np.zeros(tag_count, np.float32)
    return Ballot(
        sums, np.zeros(tag_count + 1, np.uint32), sums.view(np.uint32), np.zeros(_BANDS, np.int32)
    )


@helper
def vote(ballot: Ballot, voted: int, tag: int, amount: float) -> int:
    """Add a positive amount to a tag's sum; return how many tags have one. Free of branches."""
    before = ballot.sums[tag]
    ballot.voted[voted] = tag
    ballot.sums[tag] = before + amount
    return voted + u64(before == 0)


@helper
def _band(ballot: Ballot, tag: int) -> int:
    # A float's exponent and three more bits: eight bands to a doubling, from 2**-16 up.
    return u64(min(max((i64(ballot.bits[tag]) >> 20) - (127 - 16) * 8, 0), _BANDS - 1))


@helper
def elect(ballot: Ballot, voted: int, keep: int, out: Rows, row: int) -> None:
    """Write the `keep` leading tags to a row, to within a band, and clear the ballot."""
    lowest, spare = u64(0), keep
    if voted > keep:
        for place in range(voted):
            band = _band(ballot, ballot.voted[place])
            ballot.bands[band] += 1
            lowest = u64(max(lowest, band))
        while ballot.bands[lowest] < spare:
            spare -= ballot.bands[lowest]
            lowest -= u64(1)
        for band in range(_BANDS):
            ballot.bands[band] = 0
    filled = u64(out.starts[row])
    for place in range(voted):
        tag = ballot.voted[place]
        band = _band(ballot, tag)
        tied = (band == lowest) & (spare > 0)
        out.index[filled], out.value[filled] = tag, ballot.sums[tag]
        filled += u64((band > lowest) | tied)
        spare -= tied
        ballot.sums[tag] = 0
    out.starts[row + 1] = filled


def _tally_span(
    span: tuple[int, int], before: Rows, posts_of: Rows, labels: Rows, tag_count: int, keep: int
) -> Rows:
    out = room_for(span[1] - span[0], (span[1] - span[0]) * keep + 1)
    _tally(before.span(*span), posts_of.span(*span), labels, new_ballot(tag_count), keep, out)
    return trimmed(out)


@lean_kernel
def _tally(
    before: Rows, posts_of: Rows, labels: Rows, ballot: Ballot, keep: int, out: Rows
) -> None:
    for thing in range(len(posts_of.starts) - 1):
        voted = u64(0)
        for entry in entries_of(before, thing):
            voted = vote(ballot, voted, before.index[entry], before.value[entry])
        for entry in entries_of(posts_of, thing):
            for label in entries_of(labels, i64(posts_of.index[entry])):
                voted = vote(ballot, voted, labels.index[label], f32(1))
        elect(ballot, voted, keep, out, thing)
