"""From tokens to each post's feature keys and their counts."""

from typing import NamedTuple

import numpy as np

from tagfolk.kernels import helper, lean_kernel, u64
from tagfolk.tags.keys import HEADING, MIXER, PAIRS, SOURCE, WORDS, key_of, look_up
from tagfolk.tags.names import LONGEST_NAME, Spotter, stems_of
from tagfolk.tags.recipe import Recipe
from tagfolk.tags.rows import Rows, trimmed
from tagfolk.text import Documents
from tagfolk.text.tokens import GAP_LINE, GAP_NONE, GAP_SENTENCE, INLINE_CODE, TITLE

# A word in the title counts as this many in the body.
TITLE_COUNT = 2
_LONGEST_STAND_IN_TITLE = 30


class Extracted(NamedTuple):
    """Keys with their counts (uint8), a fingerprint of each post's words (0 if it has none), and
    for each key the first and last token of the place where the post first has it."""

    counts: Rows
    fingerprints: np.ndarray
    spans: np.ndarray


class _Tokens(NamedTuple):
    starts: np.ndarray
    word: np.ndarray
    field: np.ndarray
    gap: np.ndarray


class _Words(NamedTuple):
    word_hash: np.ndarray
    word_shift: np.ndarray
    stem_hash: np.ndarray
    stem_shift: np.ndarray
    skipped: np.ndarray


def extract(documents: Documents, recipe: Recipe, spotter: Spotter) -> Extracted:
    vocabulary = documents.vocabulary
    words = _Words(
        vocabulary.word_hash,
        vocabulary.word_shift,
        *stems_of(vocabulary, recipe),
        vocabulary.is_stop & recipe.stop_words,
    )
    per_token = 2 * LONGEST_NAME + 2 + max(recipe.word_ngrams, recipe.code_ngrams)
    room = per_token * len(documents.word)
    starts = np.zeros(len(documents) + 1, np.int64)
    counts = Rows(starts, np.empty(room, np.uint32), np.empty(room, np.uint8))
    out = Extracted(counts, np.zeros(len(documents), np.uint64), np.empty((room, 2), np.uint32))
    longest = int(np.diff(documents.starts).max(initial=0))
    _extract(
        _Tokens(documents.starts, documents.word, documents.field, documents.gap),
        words,
        spotter,
        (recipe.word_ngrams, recipe.code_ngrams, per_token),
        np.zeros(1 << (per_token * longest).bit_length(), np.uint32),
        out,
    )
    return Extracted(trimmed(counts), out.fingerprints, out.spans[: starts[-1]])


@helper
def _count(
    key: np.uint64,
    times: int,
    span: tuple[int, int],
    seen: np.ndarray,
    first: int,
    filled: int,
    out: Extracted,
) -> int:
    """Count `key` in the row that starts at `first`. `seen` holds positions in `out`, plus one."""
    counts, mask = out.counts, u64(len(seen) - 1)
    slot = (key + (key >> u64(26))) & mask
    while seen[slot] > first:
        place = u64(seen[slot] - 1)
        if counts.index[place] == key:
            counts.value[place] = min(255, counts.value[place] + times)
            return filled
        slot = (slot + u64(1)) & mask
    seen[slot], counts.index[u64(filled)], counts.value[u64(filled)] = filled + 1, key, times
    out.spans[u64(filled), 0], out.spans[u64(filled), 1] = span
    return filled + 1


@helper
def _title_end(tokens: _Tokens, first: int, stop: int) -> int:
    """Where the title ends. The first sentence stands in for one that is missing."""
    end = first
    while end < stop and tokens.field[end] == TITLE:
        end += 1
    if end == first:
        stop = min(stop, first + _LONGEST_STAND_IN_TITLE)
        while end < stop and (end == first or tokens.gap[end] < GAP_SENTENCE):
            end += 1
    return end


@lean_kernel
def _extract(
    tokens: _Tokens,
    words: _Words,
    spotter: Spotter,
    settings: tuple[int, int, int],
    table: np.ndarray,
    out: Extracted,
) -> None:
    word_ngrams, code_ngrams, per_token = settings
    filled = 0
    for post in range(len(out.fingerprints)):
        first, stop, row = tokens.starts[post], tokens.starts[post + 1], filled
        title_end = _title_end(tokens, first, stop)
        size = 1
        while size <= per_token * (stop - first):
            size *= 2
        seen = table[:size]
        fingerprint = u64(0)
        for token in range(first, stop):
            word = u64(tokens.word[u64(token)])
            stem, spelled = words.stem_hash[word], words.word_hash[word]
            fingerprint = (fingerprint ^ (fingerprint >> u64(31)) ^ spelled) * MIXER
            in_code, in_title = tokens.field[u64(token)] >= INLINE_CODE, token < title_end
            times = TITLE_COUNT if in_title else 1

            # Runs of words that end here. Chinese words and Thai letters are paired everywhere.
            order = code_ngrams if in_code else word_ngrams if in_title else 1
            if order == 1 and not in_code and tokens.gap[u64(token)] == GAP_NONE:
                order = 2
            run = stem
            for earlier in range(token - 1, max(first - 1, token - order), -1):
                run = (run ^ (run >> u64(31))) * MIXER + words.stem_hash[tokens.word[earlier]]
                key = key_of(run, SOURCE if in_code else PAIRS)
                filled = _count(key, 1, (earlier, token), seen, row, filled, out)

            if in_code:
                if not words.skipped[word]:
                    filled = _count(key_of(stem, SOURCE), 1, (token, token), seen, row, filled, out)
                continue

            # The word itself, then the tags' names that start here.
            found = 0 if words.skipped[word] else -1
            for last in range(token, min(stop, token + LONGEST_NAME)):
                if last > token:
                    if tokens.gap[u64(last)] > GAP_LINE:
                        break
                    word = u64(tokens.word[u64(last)])
                    stem = stem * words.stem_shift[word] + words.stem_hash[word]
                    spelled = spelled * words.word_shift[word] + words.word_hash[word]
                name = stem
                if last > token or found == 0:
                    found = look_up(spotter.table, key_of(stem, WORDS))
                    if found < 0 and spelled != stem:
                        found = look_up(spotter.table, key_of(spelled, WORDS))
                    if found < 0 and last > token:
                        break
                    name = spotter.whole[found] if found >= 0 else u64(0)
                if name:
                    filled = _count(
                        key_of(name, WORDS), times, (token, last), seen, row, filled, out
                    )
                    if in_title:
                        filled = _count(
                            key_of(name, HEADING), 1, (token, last), seen, row, filled, out
                        )
        out.counts.starts[post + 1], out.fingerprints[post] = filled, fingerprint
