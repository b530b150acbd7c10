"""A file to read, wherever it lies: on disk, in an archive, gzipped or on standard input."""

import codecs
import errno
import io
import lzma
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import IO
from zipfile import BadZipFile

import polars as pl

from tagfolk import progress
from tagfolk.errors import InputError, OutputError
from tagfolk.sources import limits
from tagfolk.sources.account import first_line
from tagfolk.sources.encodings import SAMPLE_BYTES, as_utf8, encoding_of
from tagfolk.sources.parts import ROW, Part, Reading

# Larger pieces are slower: their memory is not reused, and they do not stay in the cache.
CHUNK_BYTES = 8 << 20
HEAD_BYTES = 64 << 10
# One wide character slows the decoding of its whole piece, so these are smaller still.
_DECODED_BYTES = 8 << 10
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(eq=False)
class File:
    """`name` is for messages, and `path` is where it lies inside its source."""

    name: str
    path: PurePosixPath
    size: int
    opener: Opener
    reading: Reading
    on_disk: bool = False

    @property
    def stem(self) -> str:
        return self.path.stem.lower()

    @property
    def ending(self) -> str:
        return self.path.suffix.lower()

    def member(self, name: str, size: int, opener: Opener) -> "File":
        """A file inside this archive. Its name is only ever a label, never a path to write."""
        path = PurePosixPath(name.replace("\\", "/"))
        shown = "".join(filter(str.isprintable, name))
        return File(f"{self.name}/{shown}", path, size, opener, self.reading)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with failures_named(self.name), self.opener() as stream:
            yield stream

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """For formats whose index is at the end."""
        with (
            self.open() as stream,
            nullcontext(stream) if self.on_disk else temporary_copy(stream) as seekable,
        ):
            yield seekable

    @cached_property
    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def head(self) -> str:
        """The text that the file begins with, for telling formats apart."""
        encoding = self.reading.encoding or encoding_of(self.start)
        return self.start.decode(encoding, "replace").lstrip("\ufeff")

    def text(self, limit: int = limits.DOCUMENT_BYTES) -> str:
        """The whole file, for formats that are parsed in one piece."""
        whole = bytearray()
        for chunk in self.chunks():
            whole += chunk
            if max(self.size, len(whole)) > limit:
                raise limits.too_large(self.name, "the file", limit, "split it into smaller ones")
        return whole.decode()

    def chunks(self) -> Iterator[bytes]:
        """The text as UTF-8, in pieces that end between characters."""
        with self.open() as stream:
            sample = stream.read(SAMPLE_BYTES)
            encoding = self.reading.encoding or encoding_of(sample)
            if not (self.reading.encoding or encoding.startswith("utf")):
                what = f"files that are not Unicode, read as {encoding} (see --encoding)"
                self.reading.account.note("repaired", what, self.name)
            size = min(_DECODED_BYTES, CHUNK_BYTES)
            raw = chain(_pieces(io.BytesIO(sample), size), _pieces(stream, size))
            text = as_utf8(raw, encoding, self.name)
            groups: Iterable[list[bytes]] = iter(lambda: [*islice(text, CHUNK_BYTES // size)], [])
            if self.size > 4 * CHUNK_BYTES:
                steps = -(-self.size // CHUNK_BYTES)
                groups = progress.track(groups, f"Reading {self.path.name}", steps)
            for number, chunk in enumerate(filter(None, map(b"".join, groups))):
                yield chunk if number else chunk.removeprefix(codecs.BOM_UTF8)

    def lines(self) -> Iterator[tuple[int, list[str]]]:
        """Batches of lines without their ends, each with the number of its first line."""
        number, rest = 1, b""
        for chunk in self.chunks():
            *whole, rest = (rest + chunk).splitlines(keepends=True) or [b""]
            if len(rest) > limits.ROW_BYTES:
                place = f"{self.name}, line {number + len(whole)}"
                raise limits.too_large(place, "the line", limits.ROW_BYTES)
            if rest.endswith(b"\n"):
                whole, rest = [*whole, rest], b""
            if whole:
                yield number, [line.rstrip(b"\r\n").decode() for line in whole]
            number += len(whole)
        if rest:
            yield number, [rest.rstrip(b"\r").decode()]

    def line_batches(self) -> Iterator[Part]:
        """The lines that are not blank, as tables with the column `line`."""
        for first, lines in self.lines():
            rows = pl.DataFrame({"line": lines}).with_row_index(ROW, first)
            yield Part(rows.filter(pl.col("line").str.contains(r"\S")), self.name, unit="line")


def _pieces(stream: IO[bytes], size: int) -> Iterator[bytes]:
    return iter(partial(stream.read, size), b"")


@contextmanager
def temporary_copy(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """The copy has no name, so even a killed run leaves nothing."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy
    finally:
        with suppress(OSError):  # On a full disk, closing fails once more.
            copy.close()


@contextmanager
def failures_named(name: str) -> Iterator[None]:
    """Turn the system's and the decompressors' errors into one line."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{name}: no such file or folder; check the path") from error
    except (OSError, EOFError, BadZipFile, zlib.error, lzma.LZMAError) as error:
        if not (isinstance(error, OSError) and error.errno):
            raise damaged(name, error) from error
        if error.errno in _DISK_FULL:
            raise OutputError(
                f"{name}: cannot keep a working copy in {tempfile.gettempdir()} "
                f"({error.strerror}); free some space or point TMPDIR at a larger disk"
            ) from error
        raise InputError(f"{name}: cannot read ({error.strerror}); check the path") from error


def damaged(name: str, error: BaseException) -> InputError:
    return InputError(
        f"{name}: is damaged or cut short ({first_line(error)}); download or export it again"
    )
