"""Describe each candidate tag of a post with the signals that the ranker weighs."""

from typing import NamedTuple

import numpy as np

from tagfolk.kernels import f32, helper, i64, lean_kernel
from tagfolk.tags.facts import Facts
from tagfolk.tags.keys import FIELD_SHIFT, HEADING, PAIRS, SOURCE
from tagfolk.tags.posts import Posts
from tagfolk.tags.rows import STEP, Rows, entries_of
from tagfolk.tags.signals import Signal as S

# Only candidates that are at least this likely speak for their companions.
_LIKELY = f32(0.08)
_NAME_LENGTH = S.NAME_LENGTH - S.FREQUENCY


class _Scratch(NamedTuple):
    """For one post: each feature's weight, the longest matched name that it is part of, and each
    tag's place among the candidates."""

    weight: np.ndarray
    longest_name: np.ndarray
    place: np.ndarray


def describe(
    posts: Posts, candidates: Rows, scores: np.ndarray, facts: Facts, keys: np.ndarray
) -> np.ndarray:
    """A row of signals for each candidate."""
    signals = np.zeros((len(scores), len(S)), f32)
    places = np.full(len(facts.constants), -1, np.int64)
    scratch = _Scratch(np.zeros(len(keys), f32), np.zeros(len(keys), np.uint8), places)
    _describe(posts, candidates, scores, facts, keys, scratch, signals)
    return signals


@helper
def _belief(score: float) -> float:
    """A rough probability from an SVM's score."""
    ramp = min(max((score + f32(1)) * f32(0.7), f32(0)), f32(1))
    return ramp * ramp


@helper
def _match_name(tag: int, facts: Facts, scratch: _Scratch, out: np.ndarray) -> None:
    parts = facts.names.parts
    for field in range(3):
        weight = scratch.weight[facts.names.whole[field, tag]]
        out[S.NAME.value + field] = np.sqrt(weight)
        out[S.NAME_PRECISION.value + field] = facts.name_precision[field, tag] * f32(weight > 0)
    named = out[S.NAME.value] > 0
    out[S.NAME_MISSED.value] = facts.name_recall[tag] * f32(not named)
    length = np.uint8(facts.constants[tag, _NAME_LENGTH]) * np.uint8(named)
    for part in entries_of(parts, tag):
        word, share = parts.index[part], parts.value[part]
        out[S.NAME_PARTS.value] += share * f32(scratch.weight[word] > 0)
        out[S.TITLE_NAME_PARTS.value] += share * f32(
            scratch.weight[facts.names.title_parts[part]] > 0
        )
        out[S.NAME_PART_WEIGHT.value] += share * np.sqrt(scratch.weight[word])
        scratch.longest_name[word] = max(scratch.longest_name[word], length)


@helper
def _compare_names(tag: int, facts: Facts, scratch: _Scratch, out: np.ndarray) -> None:
    """`sql` may match only within `sql server`, and `sql-server-2005` only as far as its rival."""
    parts = facts.names.parts
    for part in entries_of(parts, tag):
        longest, share = scratch.longest_name[parts.index[part]], parts.value[part]
        out[S.NAME_WITHIN_LONGER.value] += share * f32(longest > facts.constants[tag, _NAME_LENGTH])
        out[S.NAME_OF_RIVAL.value] += share * f32((longest > 0) & (out[S.NAME.value] == 0))


@helper
def _back_companions(
    tag: int, belief: float, facts: Facts, scratch: _Scratch, out: np.ndarray
) -> None:
    others, posts = facts.companions
    share = belief / (posts[tag] + f32(1))
    for entry in entries_of(others, tag):
        other, together = others.index[entry], others.value[entry]
        at = scratch.place[other]
        if at >= 0 and other != tag:
            out[at, S.COMPANIONS.value] += share * together
            out[at, S.BEST_COMPANION.value] = max(out[at, S.BEST_COMPANION.value], share * together)
            out[at, S.IMPLIES_LIKELY.value] += belief * together / (posts[other] + f32(1))


@helper
def _recall_author(author: int, facts: Facts, scratch: _Scratch, out: np.ndarray) -> float:
    """Note the author's use of each candidate; return the author's number of posts."""
    if author < 0:
        return f32(0)
    tags, posts = facts.authors
    for entry in entries_of(tags, author):
        at, used = scratch.place[tags.index[entry]], tags.value[entry]
        if at >= 0:
            out[at, S.AUTHOR_SHARE.value] = used / (posts[author] + f32(1))
            out[at, S.AUTHOR_USED.value] = used / (used + f32(1))
    return posts[author]


@lean_kernel
def _describe(
    posts: Posts,
    candidates: Rows,
    scores: np.ndarray,
    facts: Facts,
    keys: np.ndarray,
    scratch: _Scratch,
    out: np.ndarray,
) -> None:
    vectors = posts.vectors
    for post in range(len(posts.authors)):
        length = in_title = in_code = pairs = 0
        for entry in entries_of(vectors, post):
            scratch.weight[vectors.index[entry]] = vectors.value[entry] * STEP
            field = keys[vectors.index[entry]] >> FIELD_SHIFT
            length += 1
            in_title += field == HEADING
            in_code += field == SOURCE
            pairs += field == PAIRS

        best, second, best_votes, likely, named = f32(-2), f32(-2), f32(1e-6), f32(0), f32(0)
        for at in entries_of(candidates, post):
            tag = i64(candidates.index[at])
            scratch.place[tag] = at
            second = max(second, min(best, scores[at]))
            best, best_votes = max(best, scores[at]), max(best_votes, candidates.value[at])
            _match_name(tag, facts, scratch, out[at])
            likely += _belief(scores[at])
            named += out[at, S.NAME_PRECISION.value]
        for at in entries_of(candidates, post):
            belief = max(_belief(scores[at]), f32(0.7) * out[at, S.TITLE_NAME_PRECISION.value])
            if belief > _LIKELY:
                _back_companions(i64(candidates.index[at]), belief, facts, scratch, out)
        history = np.log(f32(1) + _recall_author(posts.authors[post], facts, scratch, out))

        post_length, title_length = np.log(f32(1 + length)), np.log(f32(1 + in_title))
        for at in entries_of(candidates, post):
            tag, score, row = i64(candidates.index[at]), scores[at], out[at]
            row[S.SCORE.value], row[S.SCORE_GAP.value] = score, best - score
            row[S.SCORE_SHARE.value] = _belief(score) / (likely + f32(0.05))
            row[S.SCORE_LEAD.value] = max(score - second, f32(0))
            row[S.VOTES.value] = np.sqrt(candidates.value[at])
            row[S.VOTE_SHARE.value] = candidates.value[at] / best_votes
            _compare_names(tag, facts, scratch, row)
            for column in range(S.COMPANIONS.value, S.AUTHOR_SHARE.value):
                row[column] = np.sqrt(row[column])
            for column in range(S.FREQUENCY.value, S.AUTHOR_POSTS.value):
                row[column] = facts.constants[tag, column - S.FREQUENCY.value]
            row[S.AUTHOR_POSTS.value], row[S.KNOWN_WORDS.value] = history, posts.known[post]
            row[S.POST_LENGTH.value], row[S.TITLE_LENGTH.value] = post_length, title_length
            row[S.HAS_CODE.value], row[S.KNOWN_PAIRS.value] = in_code > 0, np.sqrt(f32(pairs))
            row[S.BEST_SCORE.value], row[S.BEST_VOTES.value] = best, np.sqrt(best_votes)
            row[S.LIKELY_TAGS.value], row[S.NAMED_TAGS.value] = np.sqrt(likely), np.sqrt(named)

        for at in entries_of(candidates, post):
            scratch.place[candidates.index[at]] = -1
            for part in entries_of(facts.names.parts, i64(candidates.index[at])):
                scratch.longest_name[facts.names.parts.index[part]] = 0
        for entry in entries_of(vectors, post):
            scratch.weight[vectors.index[entry]] = 0
