"""Why a tag was suggested, from the SVM's weights and the ranker's response to each signal."""

from collections import defaultdict

import numpy as np

from tagfolk.tags.extract import extract
from tagfolk.tags.model import TagModel
from tagfolk.tags.posts import Posts
from tagfolk.tags.rows import Rows
from tagfolk.tags.signals import Signal as S
from tagfolk.text import Documents

_WORDS_SHOWN = 5
# A cause is named if the ranker's log-odds fall by this much without it.
_NOTABLE = 0.15

_NAME = slice(S.NAME, S.NAME_MISSED)
_COMPANIONS = slice(S.COMPANIONS, S.AUTHOR_SHARE)
_AUTHOR = slice(S.AUTHOR_SHARE, S.FREQUENCY)
_MEANING = slice(len(S), None)


class _Words:
    """What each word of a batch adds to a tag's SVM score."""

    def __init__(self, model: TagModel, documents: Documents) -> None:
        reader = model.evidence.reader
        self.documents, self.weights = documents, model.evidence.linear.weights
        counts, _, spans = extract(documents, reader.recipe, reader.names.spotter)
        self.vectors = reader.space.vectorise(counts, reader.recipe).rows
        self.spans = spans[reader.space.numbers(counts.index) >= 0]
        self.names = reader.name_features.whole

    def behind(self, post: int, tag: int) -> list[str]:
        gains: dict[tuple[int, int], float] = defaultdict(float)
        for entry in range(*self.vectors.starts[post : post + 2]):
            tags, weights = self.weights.row(self.vectors.index[entry])
            place = tags.searchsorted(tag)
            if place < len(tags) and tags[place] == tag:
                gains[tuple(self.spans[entry])] += weights[place] * self.vectors.value[entry]
        spans = sorted(
            (span for span in gains if gains[span] > 0), key=gains.__getitem__, reverse=True
        )
        strong = [span for span in spans if gains[span] > gains[spans[0]] / 10]
        texts = (self.documents.span(*span) for span in strong)
        return list(dict.fromkeys(text for text in texts if not set(text) & set("<>\n")))[
            :_WORDS_SHOWN
        ]

    def naming(self, post: int, tag: int) -> list[str]:
        """The tag's name as the post spells it, if it does."""
        matches = np.flatnonzero(np.isin(self.vectors.row(post)[0], self.names[:, tag]))
        return [
            self.documents.span(*self.spans[self.vectors.starts[post] + at]) for at in matches[:1]
        ]


def words_behind(model: TagModel, documents: Documents, tags: list[str]) -> dict[str, list[str]]:
    words, known = _Words(model, documents), model.evidence.reader.tags
    numbers = {tag: known.index(tag) for tag in tags if tag in known}
    return {
        tag: list(dict.fromkeys(words.naming(0, number) + words.behind(0, number)))
        for tag, number in numbers.items()
    }


def reasons_for(model: TagModel, documents: Documents, posts: Posts, chosen: Rows) -> list[str]:
    """A sentence for each chosen tag."""
    words, copied = _Words(model, documents), model.copies.tags_of(posts.fingerprints)
    reasons = []
    for post in range(posts.height):
        candidates, signals = model.evidence.weigh(posts.take(np.array([post])))
        gains = [_gain(model, signals, group) for group in (_NAME, _COMPANIONS, _AUTHOR, _MEANING)]
        places = {tag: place for place, tag in enumerate(candidates.index.tolist())}
        chances = model.ranker.probability(signals)
        for tag in chosen.row(post)[0].tolist():
            causes = (
                ["a training post with the same text has it"] if tag in copied.row(post)[0] else []
            )
            if strong := words.behind(post, tag):
                causes.append("words: " + ", ".join(strong))
            if (at := places.get(tag)) is not None:
                told = (
                    _name_match(signals[at]),
                    _companion(model, tag, places, chances),
                    _author_history(model, posts.authors[post], tag),
                    "posts of like meaning have it",
                )
                ranked = sorted(zip((gain[at] for gain in gains), told, strict=True), reverse=True)
                causes += [text for gain, text in ranked if text and gain > _NOTABLE]
            reasons.append("; ".join(causes) or "a common tag; nothing in the post points to it")
    return reasons


def _gain(model: TagModel, signals: np.ndarray, group: slice) -> np.ndarray:
    """How far each candidate's log-odds fall when these signals are a typical candidate's."""
    without = signals.copy()
    if len(signals):
        without[:, group] = np.median(signals[:, group], axis=0) if group == _MEANING else 0
    return model.ranker.margin(signals) - model.ranker.margin(without)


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
