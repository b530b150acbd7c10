"""Reading one character from UTF-8 or an HTML entity, and what kind of character it is."""

import unicodedata
from html.entities import name2codepoint

import numpy as np

from tagfolk.kernels import helper, i64

# Kinds up to LAST_WORD_KIND make words. A word ends where the kind changes.
LETTER, KATAKANA, HIRAGANA, HAN, UNSPACED, SPACE, NEWLINE, FULL_STOP, OTHER = range(9)
LAST_WORD_KIND = UNSPACED

FIRST_HAN, LAST_HAN = 0x3400, 0x9FFF


def name_key(name: str) -> int:
    """A short ASCII name as one number, as kernels build it from bytes."""
    key = 0
    for letter in name.encode():
        key = (key * 131 + letter) % 2**48
    return key


def _kinds() -> np.ndarray:
    kinds = np.full(0x10000, OTHER, np.uint8)
    kinds[np.char.isalnum(np.arange(0x10000, dtype=np.uint32).view("U1"))] = LETTER
    marks = [code for code in range(0x300, 0x1100) if unicodedata.category(chr(code))[0] == "M"]
    kinds[marks] = LETTER
    # Thai, Lao, Myanmar and Khmer have no spaces; each letter is a token, and pairs do the rest.
    for first, last in ((0xE00, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17FF)):
        kinds[first : last + 1] = UNSPACED
    kinds[0x3041:0x30A0] = HIRAGANA
    kinds[0x30A1:0x30FB] = kinds[0x30FC] = KATAKANA
    kinds[FIRST_HAN : LAST_HAN + 1] = kinds[0xF900:0xFB00] = HAN
    kinds[[ord(space) for space in " \t\r\x0b\x0c\xa0\u2002\u2003\u2009\u202f\u3000"]] = SPACE
    kinds[ord("\n")] = NEWLINE
    kinds[[ord(stop) for stop in ".!?。！？；…"]] = FULL_STOP
    return kinds


KINDS = _kinds()
_ENTITIES = sorted((name_key(name), code) for name, code in {**name2codepoint, "apos": 39}.items())
_ENTITY_KEYS, _ENTITY_CODES = (np.array(column) for column in zip(*_ENTITIES, strict=True))


@helper
def position_in(keys: np.ndarray, key: int) -> int:
    """Where `key` is in the sorted `keys`, or -1."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low if low < len(keys) and keys[low] == key else -1


@helper
def is_digit(code: int) -> bool:
    return 48 <= code <= 57


@helper
def is_ascii_letter(code: int) -> bool:
    return 97 <= (code | 32) <= 122


@helper
def _read_entity(text: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    numeric = at + 2 < stop and text[at + 1] == 35
    base = 16 if numeric and (text[at + 2] | 32) == 120 else 10
    first = at + 1 + numeric + (base == 16)
    key = 0
    for place in range(first, min(at + 11, stop)):
        byte = i64(text[place])
        if byte == 59 and place > first:
            if numeric:
                return min(key, 0xFFFD), place + 1
            found = position_in(_ENTITY_KEYS, key)
            return (_ENTITY_CODES[found] if found >= 0 else 0xFFFD), place + 1
        if numeric and (is_digit(byte) or (base == 16 and 97 <= (byte | 32) <= 102)):
            key = key * base + (byte - 48 if is_digit(byte) else (byte | 32) - 87)
        elif not numeric and (is_ascii_letter(byte) or is_digit(byte)):
            key = (key * 131 + byte) & (2**48 - 1)
        else:
            break
    return 38, at + 1


@helper
def read_character(text: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """The code point at `at`, and where the next begins. Past `stop` it reads a space."""
    if at >= stop:
        return 32, stop
    byte = i64(text[at])
    if byte == 38:
        return _read_entity(text, at, stop)
    if byte < 0x80:
        return byte, at + 1
    if byte < 0xE0:
        return (byte & 31) << 6 | (text[at + 1] & 63), at + 2
    if byte < 0xF0:
        return (byte & 15) << 12 | (text[at + 1] & 63) << 6 | (text[at + 2] & 63), at + 3
    # Beyond the basic plane: rare Chinese characters, or emoji and other symbols.
    return (0xF900 if byte == 0xF0 and text[at + 1] >= 0xA0 else 0xFFFD), at + 4
