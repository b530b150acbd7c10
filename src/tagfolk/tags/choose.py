"""Choose each post's tags: as many as give the best expected F1."""

from typing import NamedTuple

import numpy as np

from tagfolk.kernels import f32, helper, i64, lean_kernel
from tagfolk.tags.rows import Rows, entries_of, room_for, trimmed


class Choice(NamedTuple):
    """How to choose. `unlisted` is the number of a post's tags that its shortlist misses.

    `fillers` are the commonest tags with low scores, for a post with too few candidates.
    """

    fewest: int
    most: int
    unlisted: float
    trust_in_copies: float
    fillers: Rows


def choose(chances: Rows, copied: Rows, choice: Choice, top: int | None) -> Rows:
    """Each post's tags, best first: the best set, or exactly `top`."""
    room = chances.lengths().max(initial=0) + copied.lengths().max(initial=0) + (top or choice.most)
    out = room_for(chances.height, chances.height * (top or choice.most))
    _choose(chances, copied, choice, top or 0, np.empty(room, np.uint32), np.empty(room, f32), out)
    return trimmed(out)


@helper
def _position(tags: np.ndarray, count: int, tag: int) -> int:
    for place in range(count):
        if tags[place] == tag:
            return place
    return count


@helper
def _best_count(chances: np.ndarray, total: float, choice: Choice) -> int:
    # A right tag adds 2 / (tags given + true tags), and then the true tags are itself and the rest.
    best, best_f1 = len(chances), -1.0
    for count in range(choice.fewest, len(chances) + 1):
        expected = 0.0
        for chance in chances[:count]:
            expected += chance / (count + 1 + total - chance + choice.unlisted)
        if expected <= best_f1:
            break
        best, best_f1 = count, expected
    return best


@lean_kernel
def _choose(
    chances: Rows,
    copied: Rows,
    choice: Choice,
    top: int,
    tags: np.ndarray,
    scores: np.ndarray,
    out: Rows,
) -> None:
    trust, fillers = f32(choice.trust_in_copies), choice.fillers
    for post in range(len(chances.starts) - 1):
        copies = copied.starts[post + 1] - copied.starts[post]
        count, total = 0, 0.0
        for entry in entries_of(chances, post):
            tags[count] = chances.index[entry]
            scores[count] = chances.value[entry] * (f32(1) - trust if copies else f32(1))
            total += scores[count]
            count += 1
        for entry in entries_of(copied, post):
            place = _position(tags, count, copied.index[entry])
            if place == count:
                tags[place], scores[place] = copied.index[entry], 0
                count += 1
            scores[place] += trust
            if not top:
                # A copy gets its original's tags and no others.
                front = i64(entry) - copied.starts[post]
                tags[front], tags[place] = tags[place], tags[front]
                scores[front], scores[place] = scores[place], scores[front]
        if copies and not top:
            count = copies
        for filler in range(len(fillers.index)):
            if count >= (top or choice.fewest):
                break
            if _position(tags, count, fillers.index[filler]) == count:
                tags[count], scores[count] = fillers.index[filler], fillers.value[filler]
                count += 1

        wanted = min(count, top or choice.most)
        for place in range(wanted):
            best, best_score = place, scores[place]
            for other in range(place + 1, count):
                if scores[other] > best_score:
                    best, best_score = other, scores[other]
            tags[place], tags[best] = tags[best], tags[place]
            scores[place], scores[best] = scores[best], scores[place]
        if not (top or copies):
            wanted = _best_count(scores[:wanted], total, choice)
        filled = out.starts[post]
        for place in range(wanted):
            out.index[filled + place], out.value[filled + place] = (
                tags[place],
                min(scores[place], 1),
            )
        out.starts[post + 1] = filled + wanted
