"""A file to read, wherever it lies: on disk, in an archive, gzipped or on standard input."""

import codecs
import json
import lzma
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import IO
from zipfile import BadZipFile

import polars as pl

from tagfolk import progress
from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.account import first_line
from tagfolk.sources.parts import ROW, Part, Reading

CHUNK_BYTES = 16 << 20
_HEAD_BYTES = 64 << 10
# What English and Chinese exports come in. A longer list only adds wrong guesses.
_LEGACY_ENCODINGS = ["gb18030", "cp1252"]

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
        with self.open() as stream:
            if self.on_disk:
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                yield copy

    @cached_property
    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def head(self) -> str:
        """The text that the file begins with, for telling formats apart."""
        is_cut = len(self.start) == _HEAD_BYTES
        encoding = self.reading.encoding or self._encoding_of(self.start, is_cut)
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
            raw: Iterator[bytes] = iter(partial(stream.read, CHUNK_BYTES), b"")
            if self.size > 2 * CHUNK_BYTES:
                steps = -(-self.size // CHUNK_BYTES)
                raw = iter(progress.track(raw, f"Reading {self.path.name}", steps))
            for number, chunk in enumerate(self._as_utf8(raw)):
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

    def _as_utf8(self, raw: Iterator[bytes]) -> Iterator[bytes]:
        encoding, decoder, offset = self.reading.encoding, None, 0
        try:
            for chunk in raw:
                # ASCII says nothing about the encoding, so the choice waits for other bytes.
                if not encoding and (not chunk.isascii() or (offset == 0 and 0 in chunk[:2])):
                    encoding = self._encoding_of(chunk, is_cut=len(chunk) == CHUNK_BYTES)
                    if not encoding.startswith("utf"):
                        what = f"files that are not Unicode, read as {encoding}"
                        self.reading.account.note("repaired", what, self.name)
                if encoding:
                    decoder = decoder or codecs.getincrementaldecoder(encoding)()
                yield decoder.decode(chunk).encode() if decoder else chunk
                offset += len(chunk)
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise InputError(
                f"{self.name}, near byte {offset + getattr(error, 'start', 0):,}: not valid "
                f"{encoding}; save the file as UTF-8, or name its encoding with --encoding"
            ) from error

    def _encoding_of(self, sample: bytes, is_cut: bool) -> str:
        if (marked := json.detect_encoding(sample)) != "utf-8":
            return marked
        # UTF-8 with a bad byte must be refused, not garbled from end to end as something else.
        text = codecs.utf_8_decode(sample, "replace", not is_cut)[0]
        broken = text.count("\ufffd") - sample.count("\ufffd".encode())
        if not broken or len(text) - len(text.encode("ascii", "ignore")) > 4 * broken:
            return "utf-8"
        from charset_normalizer import from_bytes

        whole = sample.rstrip(bytes(range(0x30, 0x100))) if is_cut else sample
        best = from_bytes(whole, cp_isolation=_LEGACY_ENCODINGS, threshold=1.0).best()
        return best.encoding if best else "utf-8"


@contextmanager
def failures_named(name: str) -> Iterator[None]:
    """Turn the system's and the decompressors' errors into one line."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{name}: no such file or folder; check the path") from error
    except (OSError, EOFError, BadZipFile, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):
            cause = error.strerror  # type: ignore[union-attr]
            raise InputError(f"{name}: cannot read ({cause}); check the path") from error
        raise damaged(name, error) from error


def damaged(name: str, error: BaseException) -> InputError:
    return InputError(
        f"{name}: is damaged or cut short ({first_line(error)}); download or export it again"
    )
