"""The words of a post that speak for a tag, by the weights of the tag's SVM."""

from itertools import pairwise

import numpy as np

from tagfolk.kernels import lean_kernel, u64
from tagfolk.learning.lists import boundaries
from tagfolk.tags.extract import extract
from tagfolk.tags.model import TagModel
from tagfolk.tags.rows import Rows, entries_of, ones
from tagfolk.text import Documents

_WORDS_SHOWN = 5
_MARKUP = frozenset("<>\n")


class TellingWords:
    """Reads a batch once more, keeping where each feature stood."""

    def __init__(self, model: TagModel, documents: Documents) -> None:
        reader = model.evidence.reader
        self._documents, self._weights = documents, model.evidence.linear.weights
        counts, _, spans = extract(documents, reader.recipe, reader.names.spotter)
        self._vectors = reader.space.vectorise(counts, reader.recipe).rows
        self._spans = spans[reader.space.numbers(counts.index) >= 0]
        self._names = reader.name_features.whole

    def behind(self, numbers: np.ndarray, tags: Rows) -> list[list[str]]:
        """For each of the `tags` of these posts, the words that raise its score most."""
        posts = numbers[tags.row_numbers()]
        starts = boundaries(self._vectors.lengths()[posts])
        gains = np.zeros(starts[-1], np.float32)
        _weigh_entries(self._vectors.take(numbers), tags, self._weights, gains)
        at = np.flatnonzero(gains)
        pair = starts.searchsorted(at, "right") - 1
        first, last = self._spans[at - starts[pair] + self._vectors.starts[posts[pair]]].T

        # A word can be several features, such as a word of the text and one of the title.
        places = (pair << 32 | first) << 4 | last - first
        _, once, same = np.unique(places, return_index=True, return_inverse=True)
        total, best = np.bincount(same, gains[at], len(once)), np.zeros(len(posts))
        np.maximum.at(best, pair[once], total)
        order = np.lexsort((once, -total, pair[once]))
        strong = once[order[total[order] > best[pair[once[order]]] / 10]]

        spans = list(zip(first[strong].tolist(), last[strong].tolist(), strict=True))
        cuts = pair[strong].searchsorted(np.arange(len(posts) + 1)).tolist()
        return [self._shown(spans[start:stop]) for start, stop in pairwise(cuts)]

    def naming(self, post: int, tag: int) -> list[str]:
        """The tag's name as the post spells it, if it does."""
        matches = np.flatnonzero(np.isin(self._vectors.row(post)[0], self._names[:, tag]))
        spans = self._spans[self._vectors.starts[post] + matches[:1]]
        return [self._documents.span(*span) for span in spans]

    def _shown(self, spans: list[tuple[int, int]]) -> list[str]:
        shown: list[str] = []
        for span in spans:
            if (text := self._documents.span(*span)) not in shown and _MARKUP.isdisjoint(text):
                shown.append(text)
            if len(shown) == _WORDS_SHOWN:
                break
        return shown


def words_behind(model: TagModel, documents: Documents, tags: list[str]) -> dict[str, list[str]]:
    """For one post: each known tag's name in it, then its other telling words."""
    words, known = TellingWords(model, documents), model.evidence.reader.tags
    numbers = {tag: known.index(tag) for tag in tags if tag in known}
    behind = words.behind(
        np.arange(1), ones(np.array([0, len(numbers)]), np.array([*numbers.values()]))
    )
    return {
        tag: list(dict.fromkeys(words.naming(0, number) + strong))
        for (tag, number), strong in zip(numbers.items(), behind, strict=True)
    }


@lean_kernel
def _weigh_entries(vectors: Rows, tags: Rows, weights: Rows, gains: np.ndarray) -> None:
    filled = u64(0)
    for post in range(len(tags.starts) - 1):
        for pair in entries_of(tags, post):
            for entry in entries_of(vectors, post):
                feature, tag = vectors.index[entry], tags.index[pair]
                low, high = weights.starts[feature], weights.starts[feature + 1]
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if weights.index[middle] <= tag else (low, middle)
                if low < high and weights.index[low] == tag:
                    gains[filled] = weights.value[low] * vectors.value[entry]
                filled += u64(1)
