"""Why a tag was suggested, from the SVM's weights and the ranker's response to each signal."""

from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np

from tagfolk.tags.evidence import POSTS_AT_ONCE
from tagfolk.tags.model import TagModel
from tagfolk.tags.posts import Posts, pieces
from tagfolk.tags.rows import Rows, shared_entries
from tagfolk.tags.signals import Signal as S
from tagfolk.tags.telling_words import TellingWords
from tagfolk.text import Documents

# A cause is named if the ranker's log-odds fall by this much without it.
_NOTABLE = 0.15

_NAME = slice(S.NAME, S.NAME_MISSED)
_COMPANIONS = slice(S.COMPANIONS, S.AUTHOR_SHARE)
_AUTHOR = slice(S.AUTHOR_SHARE, S.FREQUENCY)
_MEANING = slice(len(S), None)
_GROUPS = _NAME, _COMPANIONS, _AUTHOR, _MEANING

_NO_CAUSE = "a common tag; nothing in the post points to it"


def reasons_for(model: TagModel, documents: Documents, posts: Posts, chosen: Rows) -> list[str]:
    """A sentence for each chosen tag."""
    words, reasons = TellingWords(model, documents), []
    for numbers in pieces(np.arange(posts.height), POSTS_AT_ONCE):
        part, tags = posts.take(numbers), chosen.take(numbers)
        copied = shared_entries(tags, model.copies.tags_of(part.fingerprints))
        found = zip(
            copied, words.behind(numbers, tags), _ranking_causes(model, part, tags), strict=True
        )
        for is_copied, strong, further in found:
            causes = ["a training post with the same text has it"] if is_copied else []
            causes += ["words: " + ", ".join(strong)] if strong else []
            reasons.append("; ".join(causes + further) or _NO_CAUSE)
    return reasons


def _ranking_causes(model: TagModel, posts: Posts, chosen: Rows) -> Iterator[list[str]]:
    """For each chosen tag, what the ranker made most of besides the SVM's score."""
    candidates, signals = model.evidence.weigh(posts)
    chances, wanted = model.ranker.probability(signals), shared_entries(candidates, chosen)
    gains = np.zeros((len(signals), len(_GROUPS)), np.float32)
    gains[wanted] = _gains(model, signals[wanted], _typical(signals, candidates)[wanted])
    for post in range(posts.height):
        places = dict(zip(candidates.row(post)[0].tolist(), count(candidates.starts[post])))
        for tag in chosen.row(post)[0].tolist():
            gain = gains[places[tag]].tolist() if tag in places else [0.0] * len(_GROUPS)
            name, companions, author, meaning = (amount > _NOTABLE for amount in gain)
            told = (
                _name_match(signals[places[tag]]) if name else "",
                _companion(model, tag, places, chances) if companions else "",
                _author_history(model, posts.authors[post], tag) if author else "",
                "posts of like meaning have it" if meaning else "",
            )
            yield [text for _, text in sorted(zip(gain, told, strict=True), reverse=True) if text]


def _typical(signals: np.ndarray, candidates: Rows) -> np.ndarray:
    """What says nothing for a tag: zero, or for the encoder's signals the post's median."""
    typical = np.zeros_like(signals)
    if signals.shape[1] > len(S):
        for start, stop in pairwise(np.unique(candidates.starts)):
            typical[start:stop, _MEANING] = np.median(signals[start:stop, _MEANING], axis=0)
    return typical


def _gains(model: TagModel, signals: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """How far each candidate's log-odds fall when a group of its signals is typical."""
    margin, gains = model.ranker.margin(signals), []
    for group in _GROUPS:
        without = signals.copy()
        without[:, group] = typical[:, group]
        gains.append(margin - model.ranker.margin(without))
    return np.stack(gains, axis=1)


def _name_match(signals: np.ndarray) -> str:
    for signal, place in ((S.NAME_IN_TITLE, "title"), (S.NAME, "text"), (S.NAME_IN_CODE, "code")):
        if signals[signal]:
            return f"its name is in the {place}"
    return "part of its name is in the text"


def _companion(model: TagModel, tag: int, places: dict[int, int], chances: np.ndarray) -> str:
    companions, posts = model.evidence.counts.companions
    backing = [
        (chances[places[other]] * together / (posts[other] + 1), other)
        for other, together in zip(*(array.tolist() for array in companions.row(tag)), strict=True)
        if other != tag and other in places
    ]
    return f"often goes with {model.evidence.reader.tags[max(backing)[1]]}" if backing else ""


def _author_history(model: TagModel, author: int, tag: int) -> str:
    if author < 0:
        return ""
    authors = model.evidence.counts.authors
    tags, used = authors.tags.row(author)
    return (
        f"the author used it on {used[tags == tag].sum():.0f} of {authors.posts[author]:.0f} posts"
    )
