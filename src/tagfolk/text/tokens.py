"""The tokeniser: one pass over raw HTML, Markdown or plain text."""

import numpy as np

from tagfolk.kernels import helper, i64, kernel
from tagfolk.text.characters import (
    FULL_STOP,
    HAN,
    KINDS,
    LAST_WORD_KIND,
    LETTER,
    NEWLINE,
    SPACE,
    UNSPACED,
    is_ascii_letter,
    is_digit,
    read_character,
)
from tagfolk.text.markup import (
    CODE_TAG,
    LISTING_TAG,
    NOT_A_TAG,
    STYLE_TAG,
    closing_backtick,
    is_indented_code,
    line_end,
    link_end,
    read_tag,
)

# A token's field. From INLINE_CODE on, words are taken verbatim, without stemming.
TITLE, PROSE, INLINE_CODE, CODE, LINK = range(5)

# The strongest thing between a token and the one before. GAP_NONE is usual in Chinese; GAP_LINE is
# a single line break; GAP_MARK is punctuation or inline markup; GAP_BLOCK starts a paragraph.
GAP_NONE, GAP_HYPHEN, GAP_SPACE, GAP_LINE, GAP_MARK, GAP_SENTENCE, GAP_BLOCK = range(7)

# Longer runs are encoded data, not words.
LONGEST_TOKEN_BYTES = 64


def tokenise(text: np.ndarray, bounds: np.ndarray, joins: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each post's first token, and each token's begin, end, field and gap."""
    starts = np.zeros(len(bounds) // 2 + 1, np.int64)
    begin, end = np.empty(len(text), np.int32), np.empty(len(text), np.int32)
    field, gap = np.empty(len(text), np.uint8), np.empty(len(text), np.uint8)
    _scan(text, bounds, joins, starts, begin, end, field, gap)
    return starts, *(array[: starts[-1]].copy() for array in (begin, end, field, gap))


@helper
def _word_end(text: np.ndarray, first: int, at: int, stop: int, verbatim: bool) -> int:
    """The end of a word of letters, keeping `node.js`, `utf-8`, `R&D`, `don't` and `c++` whole."""
    part = first
    while True:
        while at < stop and text[at] < 128 and KINDS[text[at]] == LETTER:
            at += 1
        if at == stop or text[at] == 32:
            return at
        code, after = read_character(text, at, stop)
        if KINDS[code] == LETTER:
            at = after
            continue
        following, beyond = read_character(text, after, stop)
        if code in (35, 43) and is_ascii_letter(text[at - 1]):
            if code == 43 and following == 43:
                return beyond
            return at if KINDS[following] == LETTER and not is_digit(following) else after
        if code == 95 and following == 95:
            following, beyond = read_character(text, beyond, stop)
        if KINDS[following] != LETTER:
            return at
        if code == 46:
            # `done.Then` is a missing space, and `frame.head` in code is two names.
            new_sentence = 65 <= following <= 90 and beyond < stop and text[beyond] >= 97
            joined = is_digit(following) if verbatim else not new_sentence
        elif code == 45:
            lone = beyond == stop or not is_ascii_letter(text[beyond])
            joined = is_digit(following) or at - part == 1 or (lone and following < 128)
        elif code == 38:
            joined = 65 <= text[at - 1] <= 90 and 65 <= following <= 90
        else:
            joined = code == 95 or (code in (39, 0x2019) and not verbatim)
        if not joined:
            return at
        part, at = after, beyond


@helper
def _run_end(text: np.ndarray, joins: np.ndarray, at: int, stop: int, kind: int) -> int:
    """The end of a word in a script without spaces."""
    if kind == HAN:
        while at < stop and joins[at]:
            at += 3
    elif kind != UNSPACED:
        code, after = read_character(text, at, stop)
        while KINDS[code] == kind:
            at = after
            code, after = read_character(text, at, stop)
    return at


@helper
def _starts_link(text: np.ndarray, first: int, at: int, stop: int) -> bool:
    """Whether the word from `first` to `at` opens a web or e-mail address."""
    if at + 2 < stop and text[at] == 58:
        return text[at + 1] == 47 and text[at + 2] == 47
    if at + 1 < stop and text[at] == 64:
        return KINDS[text[at + 1] & 127] == LETTER
    return at - first > 5 and text[first + 3] == 46 and text[first] == text[first + 2] == 119


@kernel
def _scan(
    text: np.ndarray,
    bounds: np.ndarray,
    joins: np.ndarray,
    starts: np.ndarray,
    begin: np.ndarray,
    end: np.ndarray,
    field: np.ndarray,
    gap: np.ndarray,
) -> None:
    count = 0
    for part in range(len(bounds) - 1):
        opening, stop, in_body = bounds[part], bounds[part + 1], part & 1
        at = opening
        listings = snippets = fence = 0
        link_until = snippet_until = listing_until = -1
        pending, line_start, is_html = GAP_BLOCK, True, False
        while at < stop:
            byte = text[at]
            in_listing = listings > 0 or fence > 0 or at < listing_until
            if byte == 32:
                pending = GAP_MARK if pending == GAP_HYPHEN else max(pending, GAP_SPACE)
                at += 1
                continue
            if byte == 60 and in_body and fence == 0 and at >= snippet_until:
                tag, closing, after = read_tag(text, at, stop)
                if tag != NOT_A_TAG:
                    is_html |= at == opening
                    step = -1 if closing else 1
                    listings = max(0, listings + step * (tag == LISTING_TAG))
                    snippets = max(0, snippets + step * (tag == CODE_TAG))
                    pending = max(pending, GAP_MARK if tag in (STYLE_TAG, CODE_TAG) else GAP_BLOCK)
                    at, line_start = after, False
                    continue
            if byte in (96, 126) and in_body and listings == 0:
                if line_start and at + 2 < stop and text[at + 1] == byte == text[at + 2]:
                    rest = line_end(text, at, stop)
                    if fence in (0, i64(byte)) and closing_backtick(text, at + 6, rest) < 0:
                        fence = 0 if fence else i64(byte)
                        at, pending = rest, GAP_BLOCK
                        continue
                elif byte == 96 and at > snippet_until and not in_listing:
                    snippet_until = closing_backtick(text, at + 1, stop)
                    if snippet_until == at + 1:
                        snippet_until = -1
            code, after = i64(byte), at + 1
            if byte >= 128 or byte == 38:
                code, after = read_character(text, at, stop)
            kind = KINDS[code]
            dotted = False
            if code == 46 and pending != GAP_NONE and after < stop and text[at - 1] != 46:
                dotted = is_ascii_letter(text[after]) and text[at - 1] not in (41, 93)
            elif code == 46 and after + 2 < stop and at > opening and text[at - 1] >= 128:
                dotted = (text[after] | 32) == 110 and (text[after + 2] | 32) == 116
            if kind <= LAST_WORD_KIND or (dotted and not in_listing):
                if in_listing:
                    place = CODE
                elif at < link_until:
                    place = LINK
                elif snippets > 0 or at < snippet_until:
                    place = INLINE_CODE
                else:
                    place = PROSE if in_body else TITLE
                if kind == LETTER or dotted:
                    after = _word_end(text, at, after, stop, place >= CODE)
                    if place < CODE and _starts_link(text, at, after, stop):
                        place, link_until = LINK, link_end(text, at, stop)
                else:
                    after = _run_end(text, joins, after, stop, kind)
                if after - at <= LONGEST_TOKEN_BYTES:
                    begin[count], end[count], field[count], gap[count] = at, after, place, pending
                    count += 1
                    pending = GAP_NONE
                else:
                    pending = max(pending, GAP_MARK)
            elif kind == NEWLINE:
                pending = GAP_BLOCK if line_start else max(pending, GAP_LINE)
                if not is_html and is_indented_code(text, after, stop):
                    listing_until = line_end(text, after, stop)
            elif kind == SPACE:
                pending = GAP_MARK if pending == GAP_HYPHEN else max(pending, GAP_SPACE)
            elif code == 45 and pending == GAP_NONE:
                pending = GAP_HYPHEN
            elif line_start and code in (35, 42, 45, 62, 124):
                pending = GAP_BLOCK
            else:
                pending = max(pending, GAP_SENTENCE if kind == FULL_STOP else GAP_MARK)
                if code == 93 and after < stop and text[after] == 40 and at >= link_until:
                    link_until = link_end(text, after, stop)
            line_start = kind == NEWLINE or (line_start and kind == SPACE)
            at = after
        starts[part // 2 + 1] = count
