"""Recognising HTML tags, Markdown code and links in raw bytes. Every scan is linear."""

import numpy as np

from tagfolk.kernels import helper
from tagfolk.text.characters import is_ascii_letter, is_digit, name_key, position_in

NOT_A_TAG, STYLE_TAG, BLOCK_TAG, CODE_TAG, LISTING_TAG = range(5)

_NAMES = {
    STYLE_TAG: "a abbr b big cite del em font i ins kbd mark q s small span strike strong sub sup "
    "tt u var wbr",
    BLOCK_TAG: "article aside audio blockquote body br caption center dd details div dl dt "
    "figcaption figure footer h1 h2 h3 h4 h5 h6 head header hr html iframe img li meta nav ol p "
    "path picture section source summary svg table tbody td tfoot th thead tr ul use video",
    CODE_TAG: "code samp",
    LISTING_TAG: "pre script style",
}
_TAGS = sorted((name_key(name), kind) for kind, names in _NAMES.items() for name in names.split())
_TAG_KEYS, _TAG_KINDS = (np.array(column) for column in zip(*_TAGS, strict=True))


@helper
def read_tag(text: np.ndarray, at: int, stop: int) -> tuple[int, bool, int]:
    """The kind of the tag at `<`, whether it closes, and its end. `vector<int>` is no tag."""
    closing = at + 1 < stop and text[at + 1] == 47
    place = at + 1 + closing
    kind = BLOCK_TAG
    if not (place + 1 < stop and text[place] == 33 and text[place + 1] == 45):
        key = 0
        while place < stop and (is_ascii_letter(text[place]) or is_digit(text[place])):
            key = (key * 131 + (text[place] | 32)) & (2**48 - 1)
            place += 1
        found = position_in(_TAG_KEYS, key)
        if found < 0 or place == stop or not (text[place] <= 32 or text[place] in (47, 62)):
            return NOT_A_TAG, False, at
        kind = _TAG_KINDS[found]
    # `a<b and c>d` is prose: a tag with more than its name has an attribute's value.
    bare, valued, quoted = True, text[at + 1] == 33, False
    while place < stop and text[place] != 60 and (quoted or text[place] != 62):
        bare &= text[place] <= 32 or text[place] == 47
        valued |= text[place] == 61
        quoted ^= text[place] == 34
        place += 1
    if place == stop or text[place] != 62 or not (bare or valued or kind != STYLE_TAG):
        return NOT_A_TAG, False, at
    return kind, closing, place + 1


@helper
def link_end(text: np.ndarray, at: int, stop: int) -> int:
    """Where the address that goes on at `at` ends."""
    while at < stop and 32 < text[at] < 127 and text[at] not in (34, 41, 60, 62, 93, 96):
        at += 1
    return at


@helper
def line_end(text: np.ndarray, at: int, stop: int) -> int:
    while at < stop and text[at] != 10:
        at += 1
    return at


@helper
def is_indented_code(text: np.ndarray, at: int, stop: int) -> bool:
    """Whether the line at `at` is indented and has code's signs, which a paragraph lacks."""
    if at + 4 >= stop or not (text[at] == 9 or max(text[at], text[at + 1], text[at + 3]) == 32):
        return False
    signs = False
    while at < stop and text[at] != 10:
        if text[at] >= 0x80:
            return False
        signs |= text[at] in (61, 123, 125) or (text[at] == 40 and text[at - 1] not in (32, 93))
        at += 1
    return signs


@helper
def closing_backtick(text: np.ndarray, at: int, stop: int) -> int:
    """The next backtick on this line, or -1."""
    while at < stop and text[at] != 10:
        if text[at] == 96:
            return at
        at += 1
    return -1
