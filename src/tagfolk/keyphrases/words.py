"""What can be told about each distinct word from its spelling: form and part of speech."""

from dataclasses import dataclass
from functools import cache
from itertools import repeat

import numpy as np

from tagfolk.keyphrases import word_lists
from tagfolk.text.vocabulary import Vocabulary, hash_words

# Parts of speech. Chinese words get jieba's; other words are judged by their ending.
(
    STOP, NUMBER, PLAIN, PLURAL, NOUN_ENDING, NOUN, NAME, VERBAL_NOUN, GERUND, ADJECTIVE_ENDING,
    ADJECTIVE, UNKNOWN, PARTICIPLE, VERB, ADVERB_ENDING, PLACE_OR_TIME, PARTICLE,
) = range(17)  # fmt: skip
NOUNS = (PLAIN, PLURAL, NOUN_ENDING, NOUN, NAME, VERBAL_NOUN)

LOWER_CASE, CAPITALISED, MIXED_CASE, UPPER_CASE, WITH_DIGITS, WITH_SYMBOLS, CHINESE = range(7)

ARTICLE, VERB_SIGN, CONNECTOR, ACRONYM, FILLER, LOG_WORD, GREETING = (1 << bit for bit in range(7))
_LISTS = {
    ARTICLE: word_lists.ARTICLES,
    VERB_SIGN: word_lists.VERB_SIGNS,
    CONNECTOR: word_lists.CONNECTORS,
    ACRONYM: word_lists.ACRONYMS,
    FILLER: word_lists.FILLER,
    LOG_WORD: word_lists.LOG_WORDS,
    GREETING: word_lists.GREETINGS,
}

_ENDINGS = {
    PLURAL: " ".join(f"{letter}s" for letter in "abdefghklmnoprtwy"),
    NOUN_ENDING: "on ty ss er or sm ce gy re cs is cy hy ip th ry",
    ADJECTIVE_ENDING: "al ic ve us le ul ar nt",
    GERUND: "ng",
    PARTICIPLE: "ed",
    ADVERB_ENDING: "ly",
}
_JIEBA_TAGS = {
    NOUN: "n ng l i j",
    NAME: "nr nrt nrfg ns nt nz",
    VERBAL_NOUN: "vn an",
    ADJECTIVE: "a ad ag b z",
    VERB: "v vd vg vi vq",
    NUMBER: "m mq q",
    PLACE_OR_TIME: "f s t tg",
    UNKNOWN: "x",
}
_SPEECH_OF_TAG = {tag: speech for speech, tags in _JIEBA_TAGS.items() for tag in tags.split()}
_SPEECH_OF_ENDING = np.full(1 << 16, PLAIN, np.uint8)
for _speech, _endings in _ENDINGS.items():
    _SPEECH_OF_ENDING[[int.from_bytes(ending.encode()) for ending in _endings.split()]] = _speech

_LOWER, _UPPER, _DIGIT, _SYMBOL, _HAN, _UNCOUNTED = range(6)
_BYTE_KINDS = np.full(256, _SYMBOL, np.uint8)
_BYTE_KINDS[97:123] = _BYTE_KINDS[0xC0:] = _LOWER
_BYTE_KINDS[65:91], _BYTE_KINDS[48:58], _BYTE_KINDS[0xE4:0xEA] = _UPPER, _DIGIT, _HAN
_BYTE_KINDS[0x80:0xC0] = _BYTE_KINDS[[10, 39]] = _UNCOUNTED


@dataclass
class Words:
    """A value for each row of a vocabulary.

    `opening` and `ending` are three bytes: three letters or one Chinese character. `lists` has a
    bit for each word list. `commonness` is the log of a Chinese word's count in jieba's dictionary.
    """

    letters: np.ndarray
    han: np.ndarray
    digits: np.ndarray
    shape: np.ndarray
    speech: np.ndarray
    opening: np.ndarray
    ending: np.ndarray
    lists: np.ndarray
    commonness: np.ndarray


def describe_words(vocabulary: Vocabulary) -> Words:
    text = np.frombuffer(b"\n\n\n" + vocabulary.lines + b"\n\n", np.uint8)
    breaks = np.flatnonzero(text == 10)[2:-2]
    begin, end = breaks[:-1] + 1, breaks[1:]
    cells = np.repeat(np.arange(len(begin)) * 6, np.diff(breaks)) + _BYTE_KINDS[text[3:-2]]
    counts = np.bincount(cells, minlength=6 * len(begin)).astype(np.uint8).reshape(-1, 6)
    lower, upper, digits, symbols, han, _ = np.ascontiguousarray(counts.T)
    letters = lower + upper

    shape = np.zeros(len(begin), np.uint8)
    shape[upper > 0] = MIXED_CASE
    shape[(upper == 1) & (_BYTE_KINDS[text[begin]] == _UPPER)] = CAPITALISED
    shape[(upper > 1) & (lower <= 1)] = UPPER_CASE
    shape[symbols > 0], shape[digits > 0], shape[han > 0] = WITH_SYMBOLS, WITH_DIGITS, CHINESE

    ending, lists = _three_bytes(text, end - 3, begin, end), _list_bits(vocabulary.word_hash)
    speech = _SPEECH_OF_ENDING[ending & 0xFFFF]
    speech[shape >= MIXED_CASE] = NAME
    speech[(digits > 0) & (digits >= letters) & (_BYTE_KINDS[text[begin]] == _DIGIT)] = NUMBER
    commonness = np.zeros(len(begin), np.uint8)
    if len(chinese := np.flatnonzero(han)):
        spellings = vocabulary.spellings
        speech[chinese], commonness[chinese] = _look_up(
            [spellings[row] for row in chinese.tolist()]
        )
    is_acronym = (lists & ACRONYM > 0) & (shape == UPPER_CASE)
    speech[(vocabulary.is_stop | (lists & FILLER > 0)) & ~is_acronym] = STOP
    opening = _three_bytes(text, begin, begin, end)
    return Words(letters, han, digits, shape, speech, opening, ending, lists, commonness)


def _three_bytes(
    text: np.ndarray, at: np.ndarray, begin: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """Three bytes of each word as one number, in lower case. A short word repeats its edge."""
    number = np.zeros(len(at), np.uint32)
    for step in range(3):
        byte = text[np.minimum(np.maximum(at + step, begin), end - 1)]
        number = number << 8 | np.where(byte < 128, byte | 32, byte)
    return number


@cache
def _listed() -> tuple[np.ndarray, np.ndarray]:
    words = list(frozenset().union(*_LISTS.values()))
    bits = [sum(bit for bit, listed in _LISTS.items() if word in listed) for word in words]
    order = np.argsort(hashes := hash_words(words))
    return hashes[order], np.array(bits, np.uint8)[order]


def _list_bits(hashes: np.ndarray) -> np.ndarray:
    known, bits = _listed()
    row = np.minimum(known.searchsorted(hashes), len(known) - 1)
    return bits[row] * (known[row] == hashes)


def _look_up(words: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Chinese words' parts of speech and commonness, out of context."""
    import rjieba

    # Plain `map`s, as a Python loop here would hold the GIL for a tenth of the whole job.
    tags = map(dict(rjieba.tag(" ".join(words), False)).get, words, repeat("x"))
    speech = np.fromiter(map(_SPEECH_OF_TAG.get, tags, repeat(PARTICLE)), np.uint8, len(words))
    counts = np.fromiter(map(rjieba.suggest_freq, words), np.float32, len(words))
    return speech, np.log1p(counts).astype(np.uint8)
