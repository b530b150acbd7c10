"""Search-mode segments: a long Chinese word is cut into the dictionary words that it is made of."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np

from tagfolk.text import Documents
from tagfolk.text.tokens import GAP_HYPHEN, PROSE
from tagfolk.text.vocabulary import Vocabulary, build_vocabulary

_HAN_BYTES = 3
# The first and last byte that a Chinese character starts with.
_HAN_LEADS = 0xE4, 0xE9
_SHORTEST_COMPOUND = 4


def split_compounds(documents: Documents) -> Documents:
    """Make `高速铁路` two tokens, tied as by a hyphen, so that each part can join other phrases."""
    vocabulary = documents.vocabulary
    if vocabulary.lines.isascii():
        return documents
    from rjieba import has_word

    lines = np.frombuffer(vocabulary.lines, np.uint8)
    ends = np.flatnonzero(lines == 10)
    firsts = np.append(0, ends[:-1] + 1)
    is_chinese = (lines[firsts] >= _HAN_LEADS[0]) & (lines[firsts] <= _HAN_LEADS[1])
    long = np.flatnonzero(is_chinese & (ends - firsts >= _SHORTEST_COMPOUND * _HAN_BYTES))
    cuts, spellings = np.zeros(len(vocabulary), np.int32), vocabulary.spellings
    cuts[long] = [_cut(spellings[row], has_word) * _HAN_BYTES for row in long.tolist()]
    compounds = np.flatnonzero(cuts[documents.word])
    if not len(compounds):
        return documents

    middle = documents.begin[compounds] + cuts[documents.word[compounds]]
    begin = np.insert(documents.begin, compounds + 1, middle)
    end = np.insert(documents.end, compounds, middle)
    parts = ((compounds + np.arange(len(compounds)))[:, None] + (0, 1)).ravel()
    rows, added = build_vocabulary(
        documents.text, begin[parts], end[parts], np.full(len(parts), PROSE, np.uint8)
    )
    word_rows = np.insert(documents.word, compounds, 0)
    word_rows[parts] = rows + len(vocabulary)
    return replace(
        documents,
        starts=documents.starts + np.searchsorted(compounds, documents.starts),
        begin=begin,
        end=end,
        word=word_rows,
        field=np.insert(documents.field, compounds, documents.field[compounds]),
        gap=np.insert(documents.gap, compounds + 1, GAP_HYPHEN),
        vocabulary=_joined(vocabulary, added),
    )


def _cut(word: str, has_word: Callable[[str], bool]) -> int:
    """The length of the first part, or 0 if the word is not two words."""
    for length in range(len(word) - 2, 1, -1):
        if has_word(word[:length]) and has_word(word[length:]):
            return length
    return 0


def _joined(first: Vocabulary, second: Vocabulary) -> Vocabulary:
    arrays = {
        field.name: np.concatenate([getattr(first, field.name), getattr(second, field.name)])
        for field in fields(Vocabulary)
        if field.name != "lines"
    }
    return Vocabulary(lines=first.lines + second.lines, **arrays)
