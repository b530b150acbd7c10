"""The distinct words of a batch, so that folding, stemming and hashing happen once a word."""

import html
import threading
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count as count_from

import numpy as np
import Stemmer

from tagfolk.kernels import kernel
from tagfolk.text import stop_words
from tagfolk.text.tokens import INLINE_CODE

# Hashes are polynomials in this base, so those of neighbouring words can be joined.
_BASE = np.uint64(0x9E3779B97F4A7C15)

_local = threading.local()


@dataclass
class Vocabulary:
    """A row for each spelling. A word in code or a link has a `verbatim` row, which is not stemmed.

    Hashes skip hyphens and underscores. The hash of two stems written as one is
    `stem_hash[a] * stem_shift[b] + stem_hash[b]`, so `sql server` can match `sqlserver`.
    """

    lines: bytes
    verbatim: np.ndarray
    word_hash: np.ndarray
    word_shift: np.ndarray
    stem_hash: np.ndarray
    stem_shift: np.ndarray
    is_stop: np.ndarray

    def __len__(self) -> int:
        return len(self.verbatim)

    @cached_property
    def spellings(self) -> list[str]:
        """Each word as its author wrote it."""
        return _decode(self.lines).split("\n")[:-1]

    @cached_property
    def words(self) -> list[str]:
        """Each word in one case and one Unicode form."""
        return fold(_decode(self.lines)).split("\n")[:-1]


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def hash_words(words: list[str]) -> np.ndarray:
    """The `word_hash` of each folded word."""
    return _hash_text("".join(f"{word}\n" for word in words).encode(), len(words))[0]


def build_vocabulary(
    text: np.ndarray, begin: np.ndarray, end: np.ndarray, field: np.ndarray
) -> tuple[np.ndarray, Vocabulary]:
    """Each token's row, and the vocabulary."""
    word, first_use = np.empty(len(begin), np.int32), np.empty(len(begin), np.int32)
    slots = np.zeros(1 << (len(begin) + len(begin) // 4).bit_length(), np.int32)
    keys, buffer = np.empty(len(begin), np.uint64), np.empty(len(text) + len(begin), np.uint8)
    is_plain = np.empty(len(begin), np.bool_)
    count, size = _intern(text, begin, end, field, slots, keys, word, first_use, is_plain, buffer)
    lines, first_use, is_plain = buffer[:size], first_use[:count], is_plain[:count]
    verbatim, sizes = field[first_use] >= INLINE_CODE, end[first_use] - begin[first_use] + 1

    def folded(wanted: np.ndarray) -> tuple[np.ndarray, bytes]:
        """These rows and their folded lines. Plain ASCII, the usual case, needs no Unicode."""
        plain, other = wanted & is_plain, wanted & ~is_plain
        rows = np.concatenate([np.flatnonzero(plain), np.flatnonzero(other)])
        plain_lines, other_lines = (
            lines[np.repeat(mask, sizes)].tobytes() for mask in (plain, other)
        )
        return rows, plain_lines.lower() + fold(_decode(other_lines)).encode()

    word_hashes, stem_hashes = np.empty((2, 2, count), np.uint64)
    rows, words = folded(verbatim)
    word_hashes[:, rows] = stem_hashes[:, rows] = _hash_text(words, len(rows))
    rows, words = folded(~verbatim)
    word_hashes[:, rows] = _hash_text(words, len(rows))
    stems = _stemmer().stemWords(words.split(b"\n"))
    stem_hashes[:, rows] = _hash_text(b"\n".join(stems), len(rows))

    is_stop = np.where(
        verbatim,
        _is_among(word_hashes[0], stop_words.CODE),
        _is_among(word_hashes[0], stop_words.PROSE),
    )
    hashes = word_hashes[0], word_hashes[1], stem_hashes[0], stem_hashes[1]
    return word, Vocabulary(lines.tobytes(), verbatim, *hashes, is_stop)


def _decode(lines: bytes) -> str:
    return html.unescape(lines.decode())


def _stemmer() -> Stemmer.Stemmer:
    # A stemmer has state, so each thread gets its own. Words are distinct, so no cache.
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return _local.stemmer


@cache
def _hash_slots(words: frozenset[str]) -> np.ndarray:
    """The words' hashes, each at its remainder by the length. No two share a slot."""
    hashes = np.unique(hash_words(list(words)))
    size = next(
        size
        for size in count_from(len(hashes) ** 2 // 8 + 2)
        if len(np.unique(hashes % size)) == len(hashes)
    )
    slots = np.zeros(size, np.uint64)
    slots[hashes % size] = hashes
    return slots


def _is_among(hashes: np.ndarray, words: frozenset[str]) -> np.ndarray:
    slots = _hash_slots(words)
    return slots[hashes % len(slots)] == hashes


def _hash_text(lines: bytes, count: int) -> tuple[np.ndarray, np.ndarray]:
    hashes, shifts = np.zeros(count, np.uint64), np.ones(count, np.uint64)
    _hash_lines(np.frombuffer(lines, np.uint8), hashes, shifts)
    return hashes, shifts


@kernel
def _hash_lines(lines: np.ndarray, hashes: np.ndarray, shifts: np.ndarray) -> None:
    row = 0
    for byte in lines:
        if byte == 10:
            row += 1
        elif byte != 45 and byte != 95:
            hashes[row] = hashes[row] * _BASE + np.uint64(byte)
            shifts[row] *= _BASE


@kernel
def _intern(
    text: np.ndarray,
    begin: np.ndarray,
    end: np.ndarray,
    field: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    word: np.ndarray,
    first_use: np.ndarray,
    is_plain: np.ndarray,
    lines: np.ndarray,
) -> tuple[int, int]:
    count = size = 0
    mask = len(slots) - 1
    for token in range(len(begin)):
        key = _BASE if field[token] >= INLINE_CODE else np.uint64(0)
        for at in range(np.uint64(begin[token]), np.uint64(end[token])):
            key = (key + np.uint64(text[at])) * _BASE
            key ^= key >> np.uint64(29)
        slot = np.int64(key >> np.uint64(32)) & mask
        while slots[slot] and keys[slots[slot] - 1] != key:
            slot = (slot + 1) & mask
        if not slots[slot]:
            keys[count], first_use[count], slots[slot] = key, token, count + 1
            plain = True
            for at in range(begin[token], end[token]):
                lines[size] = text[at]
                plain &= (text[at] < 128) & (text[at] != 38)
                size += 1
            lines[size], is_plain[count] = 10, plain
            count, size = count + 1, size + 1
        word[token] = slots[slot] - 1
    return count, size
