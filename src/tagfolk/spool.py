"""A sequence of tables that moves to disk when it outgrows memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO

import polars as pl

from tagfolk.errors import OutputError

MEMORY_BYTES = 256 << 20


class Spool:
    """Tables in order. The overflow file has no name, so even a killed run leaves nothing."""

    def __init__(self, tables: Iterable[pl.DataFrame] = ()) -> None:
        self.rows = 0
        self.bytes = 0
        self._parts: list[pl.DataFrame | dict[str, tuple[int, int]]] = []
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        for table in tables:
            self.append(table)

    def append(self, table: pl.DataFrame) -> None:
        if self.bytes < MEMORY_BYTES:
            self._parts.append(table)
        else:
            # Column by column, so that reading the tags does not mean reading the text.
            self._parts.append({column.name: self._write(column) for column in table})
        self.rows += table.height
        self.bytes += int(table.estimated_size())

    def tables(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        for part in self._parts:
            if isinstance(part, pl.DataFrame):
                yield part if columns is None else part[list(columns)]
            else:
                yield pl.DataFrame([self._read(*part[name]) for name in columns or part])

    def _write(self, column: pl.Series) -> tuple[int, int]:
        data = column.to_frame().write_ipc(None, compression="lz4").getbuffer()
        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, _discard, self._file)
                start = self._file.seek(0, 2)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise OutputError(
                f"{tempfile.gettempdir()}: cannot keep working data ({error.strerror}); "
                "free some space or point TMPDIR at a larger disk"
            ) from error
        return start, len(data)

    def _read(self, start: int, size: int) -> pl.Series:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            data = self._file.read(size)
        return pl.read_ipc(data).to_series()


def _discard(file: IO[bytes]) -> None:
    # On a full disk, closing tries once more to write what failed.
    with suppress(OSError):
        file.close()
