"""Sparse rows, the one layout that the tag engine's kernels pass around."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tagfolk.kernels import f32, helper, lean_kernel, u64
from tagfolk.learning.lists import boundaries

# The weights of a post's vector are bytes, in steps of this size.
STEP = f32(1 / 255)


class Rows(NamedTuple):
    """Row i has the columns `index[starts[i]:starts[i + 1]]` (uint32), with their `value`."""

    starts: np.ndarray
    index: np.ndarray  # type: ignore[assignment]
    value: np.ndarray

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def row_numbers(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(self.height, dtype=np.uint32), self.lengths())

    def row(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        start, stop = self.starts[number : number + 2]
        return self.index[start:stop], self.value[start:stop]

    def span(self, first: int, last: int) -> "Rows":
        """Rows `first` to `last - 1`, without a copy."""
        start, stop = self.starts[first], self.starts[last]
        return Rows(
            self.starts[first : last + 1] - start, self.index[start:stop], self.value[start:stop]
        )

    def take(self, numbers: np.ndarray) -> "Rows":
        if len(numbers) and (np.diff(numbers) == 1).all():
            return self.span(numbers[0], numbers[-1] + 1)
        starts = boundaries(self.starts[numbers + 1] - self.starts[numbers])
        out = room_for(0, starts[-1], self.value.dtype.type)._replace(starts=starts)
        _copy_rows(self, numbers, out)
        return out

    def where(self, keep: np.ndarray) -> "Rows":
        """Only the entries where the mask is true."""
        return Rows(boundaries(keep)[self.starts], self.index[keep], self.value[keep])

    def compacted(self) -> "Rows":
        """A copy that lets go of any larger buffer behind these rows."""
        return Rows(self.starts, self.index.copy(), self.value.copy())

    def padded(self, height: int) -> "Rows":
        """With empty rows added at the end."""
        return self._replace(starts=np.pad(self.starts, (0, height - self.height), "edge"))

    def transposed(self, width: int) -> "Rows":
        starts = np.zeros(width + 2, np.int64)
        index, value = np.empty_like(self.index), np.empty_like(self.value)
        _transpose(self, Rows(starts, index, value))
        return Rows(starts[:-1], index, value)


def no_rows(height: int = 0) -> Rows:
    return Rows(np.zeros(height + 1, np.int64), np.empty(0, np.uint32), np.empty(0, np.float32))


def room_for(height: int, entries: int, kind: type = np.float32) -> Rows:
    """Rows for a kernel to fill. Memory that it does not touch costs nothing."""
    starts = np.zeros(height + 1, np.int64)
    return Rows(starts, np.empty(entries, np.uint32), np.empty(entries, kind))


def trimmed(rows: Rows) -> Rows:
    return Rows(rows.starts, rows.index[: rows.starts[-1]], rows.value[: rows.starts[-1]])


def ones(starts: np.ndarray, index: np.ndarray) -> Rows:
    return Rows(starts, index.astype(np.uint32), np.ones(len(index), np.float32))


def grouped(row: np.ndarray, index: np.ndarray, value: np.ndarray, height: int) -> Rows:
    """Rows from entries in any order."""
    order = np.argsort(row, kind="stable")
    starts = boundaries(np.bincount(row, minlength=height))
    return Rows(starts, index[order].astype(np.uint32), value[order].astype(np.float32))


def shared_entries(rows: Rows, others: Rows) -> np.ndarray:
    """For each entry of `rows`: whether the same row of `others` has that column too."""
    width = 1 + max(rows.index.max(initial=0), others.index.max(initial=0))
    found = np.empty(len(rows.index), np.bool_)
    _find_shared(rows, others, np.full(width, -1, np.int64), found)
    return found


def stacked(parts: Iterable[Rows]) -> Rows:
    """All the parts' rows. The buffers grow in place, so a stream of parts is held only once."""
    lengths, index, value = bytearray(), bytearray(), bytearray()
    for part in parts:
        lengths += part.lengths().data
        index += part.index.data
        value += part.value.data
    starts = boundaries(np.frombuffer(lengths, np.int64))
    return Rows(starts, np.frombuffer(index, np.uint32), np.frombuffer(value, part.value.dtype))


def even_spans(starts: np.ndarray, size: int) -> list[tuple[int, int]]:
    """Spans of rows with about `size` entries each."""
    cuts = np.searchsorted(starts, np.arange(size, starts[-1], size))
    return list(pairwise([0, *np.unique(cuts[cuts < len(starts) - 1]).tolist(), len(starts) - 1]))


@helper
def entries_of(rows: Rows, number: int) -> range:
    return range(u64(rows.starts[u64(number)]), u64(rows.starts[u64(number + 1)]))


@lean_kernel
def _copy_rows(rows: Rows, numbers: np.ndarray, out: Rows) -> None:
    filled = u64(0)
    for number in numbers:
        for entry in entries_of(rows, number):
            out.index[filled], out.value[filled] = rows.index[entry], rows.value[entry]
            filled += u64(1)


@lean_kernel
def _find_shared(rows: Rows, others: Rows, last_row: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(rows.starts) - 1):
        for entry in entries_of(others, row):
            last_row[others.index[entry]] = row
        for entry in entries_of(rows, row):
            found[entry] = last_row[rows.index[entry]] == row


@lean_kernel
def _transpose(rows: Rows, out: Rows) -> None:
    for column in rows.index:
        out.starts[column + 2] += 1
    for column in range(2, len(out.starts)):
        out.starts[column] += out.starts[column - 1]
    for row in range(len(rows.starts) - 1):
        for entry in entries_of(rows, row):
            place = u64(out.starts[rows.index[entry] + 1])
            out.starts[rows.index[entry] + 1] += 1
            out.index[place], out.value[place] = row, rows.value[entry]
