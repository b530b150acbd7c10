"""Features as 32-bit keys, and a hash table from keys to numbers."""

import numpy as np

from tagfolk.kernels import helper, i64, lean_kernel, u64

# A key's top two bits are its field. WORDS has the title's words too, so that what is learned from
# titles serves bodies, and the other way round.
WORDS, HEADING, SOURCE, PAIRS = range(4)
FIELD_SHIFT = 30

MIXER = u64(0xD6E8FEB86659FD93)


@helper
def key_of(hashed: np.uint64, field: int) -> np.uint64:
    hashed = (hashed ^ (hashed >> u64(32))) * MIXER
    return (hashed >> u64(64 - FIELD_SHIFT)) | u64(field << FIELD_SHIFT)


def keys_of(hashes: np.ndarray, field: int) -> np.ndarray:
    return key_of.py_func(hashes, field).astype(np.uint32)  # type: ignore[attr-defined]


@helper
def look_up(table: np.ndarray, key: np.uint64) -> int:
    """The number stored for `key`, or -1."""
    mask = u64(len(table) - 1)
    slot = key & mask
    while table[slot] and table[slot] >> u64(32) != key:
        slot = (slot + u64(1)) & mask
    return i64(table[slot] & u64(0xFFFFFFFF)) - 1


def key_table(keys: np.ndarray, spare: int = 2) -> np.ndarray:
    """A table from each key to its first position in `keys`, with `spare` slots a key or more."""
    table = np.zeros(1 << (spare * len(keys)).bit_length(), np.uint64)
    _insert(keys, table)
    return table


def positions(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    found = np.empty(len(keys), np.int64)
    _look_up_all(table, keys, found)
    return found


@lean_kernel
def _insert(keys: np.ndarray, table: np.ndarray) -> None:
    mask = u64(len(table) - 1)
    for number in range(len(keys)):
        slot = u64(keys[number]) & mask
        while table[slot]:
            slot = (slot + u64(1)) & mask
        table[slot] = u64(keys[number]) << u64(32) | u64(number + 1)


@lean_kernel
def _look_up_all(table: np.ndarray, keys: np.ndarray, found: np.ndarray) -> None:
    for number in range(len(keys)):
        found[number] = look_up(table, u64(keys[number]))
