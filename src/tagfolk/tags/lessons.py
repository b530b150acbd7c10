"""What the ranker learns from: posts described by a first stage that never saw them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tagfolk.parallel import map_parts
from tagfolk.tags.corpus import Corpus
from tagfolk.tags.evidence import POSTS_AT_ONCE, Evidence
from tagfolk.tags.fragments import fragments_of
from tagfolk.tags.posts import pieces
from tagfolk.tags.rows import shared_entries
from tagfolk.tags.signals import Signal

_POSTS_PER_FRAGMENT = 4


class Lesson(NamedTuple):
    """Some posts' candidates and which are right. `tags` counts the posts' own."""

    signals: np.ndarray
    right: np.ndarray
    posts: int
    tags: int
    whole_posts: bool


def lessons_of(
    evidence: Evidence, corpus: Corpus, held_out: np.ndarray, seen: np.ndarray, seed: int
) -> list[Lesson]:
    # Copies are looked up, and would only teach the ranker to be too sure.
    fingerprints = corpus.posts.fingerprints
    fresh = held_out[
        ~pl.Series(fingerprints[held_out]).is_in(pl.Series(fingerprints[seen]).implode()).to_numpy()
    ]
    parts = [(part, True) for part in pieces(fresh, POSTS_AT_ONCE) or [fresh]]
    # An encoder would need the fragments' text.
    if not evidence.meaning:
        parts += [(part, False) for part in pieces(fresh[::_POSTS_PER_FRAGMENT], POSTS_AT_ONCE)]
    return list(map_parts(_lesson, parts, evidence, corpus, seed))


def summary_of(lessons: list[Lesson]) -> tuple[float, dict[str, float]]:
    """How many of a post's tags its shortlist misses, and scores for the model's card."""
    whole = [lesson for lesson in lessons if lesson.whole_posts]
    posts, tags = sum(lesson.posts for lesson in whole), sum(lesson.tags for lesson in whole)
    if not posts:
        return 0.0, {}
    listed = sum(int(lesson.right.sum()) for lesson in whole)
    first = sum(
        int(lesson.right[lesson.signals[:, Signal.SCORE_LEAD] > 0].sum()) for lesson in whole
    )
    scores = {"shortlist recall": listed / tags, "P@1 before ranking": first / posts}
    return (tags - listed) / posts, scores


def _lesson(part: tuple[np.ndarray, bool], evidence: Evidence, corpus: Corpus, seed: int) -> Lesson:
    numbers, whole = part
    posts, labels = corpus.posts.take(numbers), corpus.labels.take(numbers)
    candidates, signals = evidence.weigh(
        posts if whole else fragments_of(posts, corpus.reader, seed)
    )
    return Lesson(
        signals, shared_entries(candidates, labels), len(numbers), len(labels.index), whole
    )
