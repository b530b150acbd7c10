"""Candidates: every short run of words in a post, merged by stem, with counts of how it is used."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from tagfolk.kernels import kernel
from tagfolk.keyphrases.compounds import split_compounds
from tagfolk.keyphrases.layout import BRIDGE, CONTENT, Layout, lay_out
from tagfolk.keyphrases.words import (
    ARTICLE,
    CAPITALISED,
    NUMBER,
    STOP,
    UPPER_CASE,
    VERB_SIGN,
    WITH_DIGITS,
    WITH_SYMBOLS,
    Words,
    describe_words,
)
from tagfolk.text import Documents
from tagfolk.text.tokens import GAP_SENTENCE, TITLE

MOST_WORDS = 5
MOST_CHINESE_CHARACTERS = 10

# The columns of `Candidates.usage`: how often a phrase stood so. A run is the stretch of content
# between stop words and punctuation, which a phrase may open, close or fill.
(
    COUNT, OPENS, CLOSES, FILLS, IN_TITLE, CAPITALS, AFTER_ARTICLE, BEFORE_ARTICLE,
    AFTER_VERB_SIGN, IN_HEADING, EARLY, QUOTED,
) = range(12)  # fmt: skip
USAGES = 12

# Spreads a polynomial hash over all 64 bits; being odd, it loses nothing.
SPREAD = np.uint64(0xD6E8FEB86659FD93)

# Posts are worked on in groups whose arrays stay in the processor's cache.
_GROUP_TOKENS = 24_000
_HEADING_TOKENS = 8
_EARLY_TOKENS = 200
_QUOTES = np.zeros(256, np.bool_)
_QUOTES[[*b"\"'(*`>", *(mark.encode()[-1] for mark in "“（")]] = True


@dataclass
class Candidates:
    """The candidates of post `i` are `starts[i]:starts[i + 1]`, in order of appearance.

    A candidate first stands at tokens `first` to `last`, and its final occurrence ends at `final`.
    `grid[t, n]` is the candidate of `n + 1` words that ends at token `t`, or -1.
    """

    documents: Documents
    words: Words
    layout: Layout
    starts: np.ndarray
    key: np.ndarray
    first: np.ndarray
    last: np.ndarray
    final: np.ndarray
    usage: np.ndarray
    grid: np.ndarray

    def __len__(self) -> int:
        return len(self.key)

    @cached_property
    def post(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.documents)), np.diff(self.starts))

    @cached_property
    def length(self) -> np.ndarray:
        return self.last - self.first + 1

    @cached_property
    def count(self) -> np.ndarray:
        return np.ascontiguousarray(self.usage[:, COUNT])

    @cached_property
    def single(self) -> np.ndarray:
        """For each token, the candidate that is just this word, or -1; and a last -1."""
        return np.append(self.grid[:, 0], -1)

    @cached_property
    def han(self) -> np.ndarray:
        return self.total(self.words.han)

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """A number for each post's text, by which a model knows the posts that it has counted."""
        mixed = (self.key ^ (self.key >> np.uint64(31))) * self.count.astype(np.uint64) * SPREAD
        return np.diff(np.append(np.uint64(0), np.cumsum(mixed))[self.starts])

    @cached_property
    def readable(self) -> np.ndarray:
        """Whether each could be shown: not a number, a lone letter or a whole Chinese clause."""
        words = self.words
        substance = np.where(np.isin(words.speech, (STOP, NUMBER)), 0, words.letters + words.han)
        size = self.total(
            substance + (substance > 0) * np.isin(words.shape, (WITH_DIGITS, WITH_SYMBOLS))
        )
        return (size >= 2) & (self.han <= MOST_CHINESE_CHARACTERS)

    def total(self, of_word: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The sum over each candidate's words of a whole number given for each distinct word."""
        running = np.zeros(len(self.grid) + 1, np.int32)
        np.cumsum(of_word[self.documents.word], out=running[1:])
        return running.take(self.last[rows] + 1) - running.take(self.first[rows])

    def most_among_longer(self, values: np.ndarray) -> np.ndarray:
        """The top value among the phrases that extend each one to the left, and to the right."""
        most = np.zeros((2, len(self)), np.float32)
        _most_among_longer(self.grid, values.astype(np.float32), most)
        return most


def propose(documents: Documents) -> Iterator[Candidates]:
    """The candidates of a batch of posts, a group of posts at a time."""
    documents = split_compounds(documents)
    words = describe_words(documents.vocabulary)
    work = documents.starts + 8 * np.arange(len(documents.starts))
    cuts = np.searchsorted(work, np.arange(0, work[-1], _GROUP_TOKENS))
    long_posts = np.flatnonzero(np.diff(work) > _GROUP_TOKENS)
    for first, stop in pairwise(np.unique([*cuts, *long_posts, len(documents)]).tolist()):
        yield _candidates_of(_group(documents, first, stop), words)


def _group(documents: Documents, first: int, stop: int) -> Documents:
    tokens = slice(documents.starts[first], documents.starts[stop])
    return replace(
        documents,
        bounds=documents.bounds[2 * first : 2 * stop + 1],
        starts=documents.starts[first : stop + 1] - tokens.start,
        **{name: getattr(documents, name)[tokens] for name in "begin end word field gap".split()},  # noqa: SIM905
    )


def _candidates_of(documents: Documents, words: Words) -> Candidates:
    layout, vocabulary = lay_out(documents, words), documents.vocabulary
    room = MOST_WORDS * int((layout.role == CONTENT).sum())
    starts, key = np.zeros(len(documents) + 1, np.int64), np.empty(room, np.uint64)
    places, usage = np.empty((3, room), np.int64), np.empty((room, USAGES), np.int32)
    grid = np.full((len(documents.word), MOST_WORDS), -1, np.int32)
    longest = int(np.diff(documents.starts).max())
    slots = np.full(1 << (MOST_WORDS * longest + 1).bit_length(), -1, np.int32)
    _gather(
        documents.starts,
        vocabulary.stem_hash[documents.word],
        vocabulary.stem_shift[documents.word],
        layout.role,
        layout.joined,
        *_usage_bits(documents, words, layout),
        slots,
        starts,
        key,
        places,
        usage,
        grid,
    )
    size = starts[-1]
    first, last, final = places[:, :size]
    return Candidates(
        documents, words, layout, starts, key[:size], first, last, final, usage[:size], grid
    )


def _usage_bits(
    documents: Documents, words: Words, layout: Layout
) -> tuple[np.ndarray, np.ndarray]:
    """For each token, the usages of a phrase that starts there, and of one that ends there."""
    joined, lists, shape = layout.joined, words.lists[documents.word], words.shape[documents.word]
    content, in_title = layout.role == CONTENT, documents.field == TITLE
    place = np.arange(len(content)) - np.repeat(documents.starts[:-1], np.diff(documents.starts))
    in_sentence = (documents.gap < GAP_SENTENCE) & (layout.mark[:-1] != 10) & ~in_title

    def after(kind: np.ndarray) -> np.ndarray:
        return np.append(False, kind)[:-1] & joined[:-1]

    def before(kind: np.ndarray) -> np.ndarray:
        return np.append(kind, False)[1:] & joined[1:]

    def bits(usages: dict[int, np.ndarray]) -> np.ndarray:
        return np.bitwise_or.reduce(
            [is_so.astype(np.uint16) << bit for bit, is_so in usages.items()]
        )

    starting = {
        COUNT: content,
        OPENS: ~after(content),
        IN_TITLE: in_title,
        CAPITALS: (shape >= CAPITALISED) & (shape <= UPPER_CASE) & in_sentence,
        AFTER_ARTICLE: after(lists & ARTICLE > 0),
        AFTER_VERB_SIGN: after(lists & VERB_SIGN > 0),
        IN_HEADING: (layout.line_length <= _HEADING_TOKENS) & ~in_title,
        EARLY: place < _EARLY_TOKENS,
        QUOTED: _QUOTES[layout.mark[:-1]],
    }
    return bits(starting), bits(
        {CLOSES: ~before(content), BEFORE_ARTICLE: before(lists & ARTICLE > 0)}
    )


@kernel
def _gather(
    token_starts: np.ndarray,
    stem: np.ndarray,
    shift: np.ndarray,
    role: np.ndarray,
    joined: np.ndarray,
    starting: np.ndarray,
    ending: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    places: np.ndarray,
    usage: np.ndarray,
    grid: np.ndarray,
) -> None:
    size = 0
    for post in range(len(starts) - 1):
        # Slots left by earlier posts hold lower numbers, and so count as empty.
        earliest, mask = size, len(slots) - 1
        while mask > 4 * MOST_WORDS * (token_starts[post + 1] - token_starts[post]):
            mask >>= 1
        for last in range(token_starts[post], token_starts[post + 1]):
            if role[last] != CONTENT:
                continue
            joint, scale, bridges = np.uint64(0), np.uint64(1), 0
            for first in range(last, last - MOST_WORDS, -1):
                joint += stem[first] * scale
                scale *= shift[first]
                bridges += role[first] == BRIDGE
                if role[first] < BRIDGE or bridges > 1:
                    break
                if role[first] == CONTENT:
                    key = joint * SPREAD
                    slot = np.int64(key >> np.uint64(32)) & mask
                    while slots[slot] >= earliest and keys[slots[slot]] != key:
                        slot = (slot + 1) & mask
                    if slots[slot] < earliest:
                        slots[slot], keys[size] = size, key
                        places[0, size], places[1, size] = first, last
                        for column in range(USAGES):
                            usage[size, column] = 0
                        size += 1
                    found = np.uint64(slots[slot])
                    bits = starting[first] | ending[last]
                    bits |= ((bits >> OPENS) & (bits >> CLOSES) & 1) << FILLS
                    for column in range(USAGES):
                        usage[found, column] += (bits >> column) & 1
                    places[2, found], grid[last, last - first] = last, found
                if not joined[first]:
                    break
        starts[post + 1] = size


@kernel
def _most_among_longer(grid: np.ndarray, values: np.ndarray, most: np.ndarray) -> None:
    for last in range(len(grid)):
        if grid[last, 0] < 0:
            continue
        for extra in range(1, MOST_WORDS):
            longer = grid[last, extra]
            if longer < 0:
                continue
            for dropped in range(1, extra + 1):
                tail, head = grid[last, extra - dropped], grid[last - dropped, extra - dropped]
                if tail >= 0:
                    most[0, tail] = max(most[0, tail], values[longer])
                if head >= 0:
                    most[1, head] = max(most[1, head], values[longer])
