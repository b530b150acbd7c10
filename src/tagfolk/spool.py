"""A sequence of tables that moves to disk when it outgrows memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import polars as pl

from tagfolk.errors import OutputError

MEMORY_BYTES = 256 << 20


class Spool:
    """Tables in order. The overflow file has no name, so even a killed run leaves nothing."""

    def __init__(self, tables: Iterable[pl.DataFrame] = ()) -> None:
        self.rows = 0
        self.bytes = 0
        self._parts: list[pl.DataFrame | tuple[int, int]] = []
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        for table in tables:
            self.append(table)

    @property
    def in_memory(self) -> bool:
        return self._file is None

    def append(self, table: pl.DataFrame) -> None:
        fits = self.bytes < MEMORY_BYTES
        self._parts.append(table if fits else self._write(table))
        self.rows += table.height
        self.bytes += int(table.estimated_size())

    def tables(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        for part in self._parts:
            if isinstance(part, pl.DataFrame):
                yield part if columns is None else part[list(columns)]
            else:
                yield pl.read_ipc(self._read(*part), columns=list(columns or ()) or None)

    def _write(self, table: pl.DataFrame) -> tuple[int, int]:
        data = table.write_ipc(None, compression="lz4").getbuffer()
        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                start = self._file.seek(0, 2)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise OutputError(
                f"{tempfile.gettempdir()}: cannot keep working data ({error.strerror}); "
                "free some space or point TMPDIR at a larger disk"
            ) from error
        return start, len(data)

    def _read(self, start: int, size: int) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)
