"""Each token's part in forming phrases: which may be used, which hold together, what is a log."""

from dataclasses import dataclass

import numpy as np

from tagfolk.kernels import helper, kernel
from tagfolk.keyphrases.words import (
    CAPITALISED,
    CHINESE,
    CONNECTOR,
    GREETING,
    LOG_WORD,
    NUMBER,
    STOP,
    UPPER_CASE,
    WITH_DIGITS,
    WITH_SYMBOLS,
    Words,
)
from tagfolk.text import Documents
from tagfolk.text.tokens import GAP_BLOCK, GAP_HYPHEN, GAP_LINE, GAP_SENTENCE, GAP_SPACE, PROSE
from tagfolk.text.tokens import INLINE_CODE as LAST_USABLE_FIELD

# A token's role. A phrase is made of content, with at most one bridge (`of`) inside.
UNREAD, BARRIER, BRIDGE, CONTENT = range(4)

# A word that a post uses this often is its subject, even if written like a name: `@Autowired`.
_SUBJECT_USES = 3

_MACHINE_MARKS = np.zeros(256, np.bool_)
_MACHINE_MARKS[list(b"[]{}=\\/_|:$@%(.")] = True


@dataclass
class Layout:
    """A value for each token.

    `joined` says that a token may continue the phrase of the one before; if not, `mark` is the
    last byte of punctuation between them. Both have one more item, which ends the last post.
    `line_length` counts the tokens of the token's line, and `sentence` runs on across posts.
    """

    role: np.ndarray
    joined: np.ndarray
    mark: np.ndarray
    line_length: np.ndarray
    sentence: np.ndarray


def lay_out(documents: Documents, words: Words) -> Layout:
    word, gap, field = documents.word, documents.gap, documents.field
    speech, shape, lists = words.speech[word], words.shape[word], words.lists[word]
    size = len(word)
    mark, glued = np.full(size + 1, 10, np.uint8), np.zeros(size + 1, np.bool_)
    _read_gaps(documents.text, documents.begin, documents.end, gap, mark, glued)

    chinese, capitals = shape == CHINESE, shape == UPPER_CASE
    joined = np.append(gap <= GAP_SPACE, False)
    joined[1:-1] &= ~(chinese[1:] & chinese[:-1] & (gap[1:] == GAP_SPACE))
    slash = glued[1:-1] & (mark[1:-1] == 47) & capitals[1:] & capitals[:-1]  # TCP/IP
    joined[1:-1] |= slash
    glued[1:-1] &= ~slash

    role = np.where(speech == STOP, BARRIER + (lists & CONNECTOR > 0), CONTENT).astype(np.uint8)
    hyphen = np.append(gap == GAP_HYPHEN, False)
    role[hyphen[:-1] | hyphen[1:]] = CONTENT  # start-up

    line = np.cumsum(mark[:-1] == 10) - 1
    line_length = np.bincount(line)[line]
    coded = (shape == WITH_DIGITS) | (shape == WITH_SYMBOLS)
    machine_made = _in_log(line, glued, coded, speech, chinese, lists & LOG_WORD > 0)
    aside = machine_made | _in_name(documents, joined, lists & GREETING > 0, shape == CAPITALISED)
    unread = (aside & (field == PROSE)) | _in_path(glued, mark, chinese)
    role[unread | (field > LAST_USABLE_FIELD)] = UNREAD
    sentence = np.cumsum((gap >= GAP_SENTENCE) | (gap == GAP_LINE), dtype=np.int32)
    return Layout(role, joined, mark, line_length, sentence)


def _in_log(
    line: np.ndarray,
    glued: np.ndarray,
    coded: np.ndarray,
    speech: np.ndarray,
    chinese: np.ndarray,
    log_word: np.ndarray,
) -> np.ndarray:
    """Tokens of lines that a program wrote: many glued marks and numbers, few function words."""
    signs = (glued[:-1] | glued[1:]) & ~chinese
    first = np.diff(line, prepend=-1) > 0
    stamped = first & ((speech == NUMBER) & glued[1:] | log_word & (signs | (speech != STOP)))
    strong = np.bincount(line, signs | log_word)
    evidence = signs + 0.7 * (coded & ~signs) + log_word + 2.0 * stamped
    against = 0.3 + 0.7 * ((speech == STOP) | chinese)
    return ((strong >= 2) & (np.bincount(line, evidence - against) > 0.5))[line]


def _in_name(
    documents: Documents, joined: np.ndarray, greeting: np.ndarray, capitalised: np.ndarray
) -> np.ndarray:
    """Tokens that address someone: `Hi Ann Lee,`, `Regards, Ann`, or a line's opening `@ann`."""
    text, begin = documents.text, documents.begin
    named = text[begin - 1] == ord("@")
    sign = begin[named] - 1
    # What stands before a post's first byte belongs to another post.
    opens = np.isin(text[sign - 1], list(b">[\n")) | np.isin(sign, documents.bounds)
    named[named] = opens & ~np.isin(sign + 1, documents.bounds)

    greeted = np.append(False, greeting)
    greeted[documents.starts] = False
    first = np.flatnonzero(greeted)
    last = first + joined[first + 1]
    # A name has one or two words, and punctuation ends it.
    is_name = capitalised[first] & capitalised[last] & ~joined[last + 1]
    named[first[is_name]] = named[last[is_name]] = True
    if named.any():
        post = np.repeat(np.arange(len(documents)), np.diff(documents.starts))
        uses = post * len(documents.vocabulary) + documents.word
        wanted, uses = uses[named], np.sort(uses)
        named[named] = (
            uses.searchsorted(wanted, "right") - uses.searchsorted(wanted) < _SUBJECT_USES
        )
    return named


def _in_path(glued: np.ndarray, mark: np.ndarray, chinese: np.ndarray) -> np.ndarray:
    """Tokens beside two slashes in a row (`usr/local/bin`), or beside a backslash or `=`."""
    slash = np.pad(glued & (mark == 47), 1)
    slash = slash[1:-1] & (slash[:-2] | slash[2:])
    slash |= (glued & (mark == 61)) | (mark == 92)
    return (slash[:-1] | (slash[1:] & glued[1:])) & ~chinese


@helper
def _read_gap(text: np.ndarray, at: int, stop: int) -> tuple[int, bool]:
    last, glued = 0, at < stop
    for place in range(at, stop):
        byte = text[place]
        if byte == 10:
            return 10, False
        glued &= 32 < byte < 127 and byte != 60
        if byte != 32:
            last = byte
    return last, glued and (_MACHINE_MARKS[last] or _MACHINE_MARKS[text[at]])


@kernel
def _read_gaps(
    text: np.ndarray,
    begin: np.ndarray,
    end: np.ndarray,
    gap: np.ndarray,
    mark: np.ndarray,
    glued: np.ndarray,
) -> None:
    """Note the mark before each token, and whether it ties two tokens as in `a.b(c)` or `12:30`."""
    for token in range(1, len(gap)):
        if gap[token] != GAP_BLOCK:
            mark[token], glued[token] = _read_gap(text, end[token - 1], begin[token])
