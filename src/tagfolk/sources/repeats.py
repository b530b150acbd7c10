"""Finding repeated ids in a stream of tables, at the cost of three numbers a row."""

import numpy as np
import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources.account import Account
from tagfolk.sources.parts import ROW, Part


class SeenIds:
    """Drops a row that repeats an earlier one, and refuses an id with two contents."""

    def __init__(self, key: str, account: Account) -> None:
        self._key, self._account = key, account
        # Each run has rows of id hash, content hash and place, sorted by the first.
        self._runs: list[np.ndarray] = []
        self._origins: list[str] = []

    def first_occurrences(self, part: Part) -> Part:
        self._origins.append(f"{part.origin}, {part.unit}")
        places = part.rows[ROW].to_numpy().astype(np.uint64) | (len(self._origins) - 1) << 32
        ids, contents = part.rows[self._key].hash(), part.rows.drop(ROW).hash_rows()
        order = np.argsort(ids.to_numpy(), kind="stable")
        rows = np.stack([ids.to_numpy(), contents.to_numpy(), places])[:, order]
        first = rows[:, np.searchsorted(rows[0], rows[0])]
        for run in self._runs:
            at = np.minimum(np.searchsorted(run[0], rows[0]), run.shape[1] - 1)
            seen = run[0, at] == rows[0]
            first[:, seen] = run[:, at[seen]]
        if (differs := first[1] != rows[1]).any():
            worst = np.flatnonzero(differs)[order[differs].argmin()]
            raise self._conflict(part, int(order[worst]), int(first[2, worst]))
        is_new = first[2] == rows[2]
        self._remember(rows[:, is_new])
        repeats = np.zeros(len(order), bool)
        repeats[order] = ~is_new
        return part.without(pl.Series(repeats), "rows that repeat an earlier one", self._account)

    def _remember(self, run: np.ndarray) -> None:
        # Merging runs of like size keeps them few, at n log n in all.
        while self._runs and self._runs[-1].shape[1] <= 2 * run.shape[1]:
            run = np.concatenate([self._runs.pop(), run], axis=1)
            run = run[:, np.argsort(run[0], kind="stable")]
        if run.size:
            self._runs.append(run)

    def _conflict(self, part: Part, index: int, earlier: int) -> InputError:
        return InputError(
            f"{part.place(index)}: {self._key} {part.rows[self._key][index][:60]!r} is also in "
            f"{self._origins[earlier >> 32]} {earlier & 0xFFFFFFFF} with different content; "
            f"remove one of them, or name a unique column with --column {self._key}=NAME"
        )
