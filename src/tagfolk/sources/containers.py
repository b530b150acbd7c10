"""From a path to the files in it. Archives are read as streams and never unpacked to disk."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.account import first_line
from tagfolk.sources.files import File, failures_named, temporary_copy
from tagfolk.sources.parts import Reading

ARCHIVE_ENDINGS = (".7z", ".001", ".zip")
_COMPRESSED_ENDINGS = (".gz", ".gzip", ".bz2", ".xz")
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini", "node_modules")


def path_of(source: str | Path) -> Path:
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises on `~$a.xlsx`)


def files_in(source: str | Path, reading: Reading, stack: ExitStack) -> list[File]:
    """The files of a folder or an archive, or the one file. `stack` keeps them open."""
    path = path_of(source)
    name = "standard input" if str(source) == "-" else str(source)
    with failures_named(name):
        if str(source) == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError(f"{name}: nothing is piped in; pipe a file, or name one")
            file = _copy_of(sys.stdin.buffer, name, reading, stack)
        elif path.is_dir():
            found = sorted(inner.relative_to(path) for inner in path.rglob("*") if inner.is_file())
            return [
                _by_ending(_on_disk(path / inner, inner, reading))
                for inner in found
                if not _is_clutter(inner.parts)
            ]
        elif path.is_file():
            file = _on_disk(path, Path(path.name), reading)
        else:
            # A pipe, such as the shell's <(...), can be read only once.
            file = _copy_of(stack.enter_context(path.open("rb")), name, reading, stack)
    return unpacked(file, stack)


def unpacked(file: File, stack: ExitStack) -> list[File]:
    """An archive's members, or the file itself."""
    if file.start.startswith(tuple(_DECOMPRESSORS)):
        file = _decompressed(file)
    if file.start.startswith(b"7z\xbc\xaf"):
        from tagfolk.sources.seven_zip import seven_zip_members

        members = seven_zip_members(file, stack)
    elif file.start.startswith(b"PK\x03\x04"):
        members = zip_members(file, stack)
    elif file.start[257:262] == b"ustar":
        raise InputError(f"{file.name}: tar archives are not read; unpack it and give the folder")
    elif file.start and file.ending in (*ARCHIVE_ENDINGS, *_COMPRESSED_ENDINGS):
        raise InputError(f"{file.name}: is not a {file.ending} archive; download it again")
    else:
        return [file]
    if any(member.path.match("xl/workbook.*") or member.stem == "mimetype" for member in members):
        return [file]  # A spreadsheet.
    return [_by_ending(member) for member in members if not _is_clutter(member.path.parts)]


def _is_clutter(names: tuple[str, ...]) -> bool:
    return any(name.startswith((".", "~$")) or name in _CLUTTER for name in names if name != "..")


def _on_disk(path: Path, inner: Path, reading: Reading) -> File:
    inside = PurePosixPath(inner.as_posix())
    size = path.stat().st_size
    return File(str(path), inside, size, lambda: path.open("rb"), reading, on_disk=True)


def _copy_of(stream: IO[bytes], name: str, reading: Reading, stack: ExitStack) -> File:
    copy = stack.enter_context(temporary_copy(stream))

    def rewound() -> nullcontext[IO[bytes]]:
        copy.seek(0)
        return nullcontext(copy)

    return File(name, PurePosixPath("input"), copy.seek(0, 2), rewound, reading, on_disk=True)


def _by_ending(file: File) -> File:
    return _decompressed(file) if file.ending in _COMPRESSED_ENDINGS else file


def _decompressed(file: File) -> File:
    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        matches = (use for magic, use in _DECOMPRESSORS.items() if file.start.startswith(magic))
        decompress = next(matches, bz2.open if file.ending == ".bz2" else gzip.open)
        with file.open() as packed, decompress(packed) as stream:
            yield io.BufferedReader(_Metered(stream, file))

    path = file.path.with_suffix("") if file.ending in _COMPRESSED_ENDINGS else file.path
    return File(file.name, path, 0, opener, file.reading)


class _Metered(io.RawIOBase):
    """Stops a stream that does not declare its size once it passes the limit."""

    def __init__(self, stream: io.BufferedIOBase, packed: File) -> None:
        self._stream, self._packed, self._bytes = stream, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._bytes += count
        limits.check_expansion(self._packed.name, self._packed.size, self._bytes)
        return count


def zip_members(file: File, stack: ExitStack) -> list[File]:
    stream = stack.enter_context(file.open_seekable())
    with _zip_failures(file):
        archive = zipfile.ZipFile(stream)
    entries = [entry for entry in archive.infolist() if entry.filename[-1:] not in ("", "/")]
    limits.check_expansion(file.name, stream.seek(0, 2), sum(e.file_size for e in entries))

    def opened(entry: zipfile.ZipInfo) -> IO[bytes]:
        with _zip_failures(file):
            return archive.open(entry.filename)

    return [
        file.member(entry.filename, entry.file_size, partial(opened, entry)) for entry in entries
    ]


@contextmanager
def _zip_failures(file: File) -> Iterator[None]:
    try:
        with failures_named(file.name):
            yield
    except (RuntimeError, UnicodeError) as error:  # A password, or an unknown method.
        raise InputError(
            f"{file.name}: cannot be opened ({first_line(error)}); unpack it yourself"
        ) from error
