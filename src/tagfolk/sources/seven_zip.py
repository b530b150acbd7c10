"""The members of a .7z archive as streams.

py7zr pushes bytes and readers pull them, so a thread unpacks into a short queue. Most archives
are solid: members that are opened in the archive's order cost one pass in all.
"""

import io
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import Empty, Queue
from typing import IO, Any

import py7zr
from multivolumefile import MultiVolume
from py7zr.io import NullIO, WriterFactory

from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.files import HEAD_BYTES, File, damaged

# A dump's largest table is never read, so a pass should not go through it unasked.
_SELDOM_READ = "posthistory.xml"


def seven_zip_members(file: File, stack: ExitStack) -> list[File]:
    stream: Any
    if file.ending == ".001" and file.on_disk:
        stream = stack.enter_context(MultiVolume(Path(file.name).with_suffix(""), "rb"))
    else:
        stream = stack.enter_context(file.open_seekable())
    try:
        with py7zr.SevenZipFile(stream) as archive:
            locked = archive.needs_password()
            entries = [entry for entry in archive.list() if entry.is_file]
    except py7zr.PasswordRequired:
        locked = True
    except Exception as error:  # py7zr lets through whatever a bad header causes.
        raise damaged(file.name, error) from error
    if locked:
        raise InputError(f"{file.name}: needs a password; unpack it yourself")
    sizes = {entry.filename: entry.uncompressed for entry in entries}
    if len(sizes) < len(entries):
        raise InputError(f"{file.name}: holds two files of one name; unpack it yourself")
    stream.seek(0, 2)
    limits.check_expansion(file.name, stream.tell(), sum(sizes.values()))
    unpacker = _Unpacker(file.name, stream, [name for name, size in sizes.items() if size])
    stack.callback(unpacker.stop)
    return [
        file.member(name, size, partial(unpacker.open, name) if size else io.BytesIO)
        for name, size in sizes.items()
    ]


class _Unpacker:
    """Serves one member at a time from a pass over the archive, and starts over when it must."""

    def __init__(self, name: str, stream: IO[bytes], members: list[str]) -> None:
        self._name, self._stream, self._members = name, stream, members
        self._pass: _Pass | None = None
        # A member is opened to see its start, and again to be read. That must not cost a new pass.
        self._peeked: str | None = None
        self._start: list[bytes] = []

    def open(self, member: str) -> IO[bytes]:
        if self._pass is None or not (member == self._peeked or self._pass.skip_to(member)):
            self.stop()
            later = self._members[self._members.index(member) + 1 :]
            later = [name for name in later if not name.lower().endswith(_SELDOM_READ)]
            self._pass = _Pass(self._name, self._stream, [member, *later])
            self._pass.skip_to(member)
        if member != self._peeked:
            self._peeked, self._start = member, []
        return io.BufferedReader(_Member(self._pieces(self._pass)))

    def _pieces(self, unpacking: "_Pass") -> Iterator[bytes]:
        yield from self._start
        for piece in iter(unpacking.next_piece, b""):
            if self._peeked and sum(map(len, self._start)) <= 2 * HEAD_BYTES:
                self._start.append(piece)
            else:
                self._peeked, self._start = None, []
            yield piece

    def stop(self) -> None:
        if self._pass:
            self._pass.stop()


class _Pass(WriterFactory, NullIO):
    """The queue carries pieces, an empty piece after each member, and any error."""

    def __init__(self, name: str, stream: IO[bytes], members: list[str]) -> None:
        self._name, self._ahead = name, deque(members)
        self._queue: Queue[bytes | Exception] = Queue(1)
        self._inside_member = self._stopped = False
        self._thread = threading.Thread(target=self._unpack, args=(stream, members), daemon=True)
        self._thread.start()

    def skip_to(self, member: str) -> bool:
        if member not in self._ahead:
            return False
        while True:
            while self.next_piece():
                pass
            self._inside_member = True
            if self._ahead.popleft() == member:
                return True

    def next_piece(self) -> bytes:
        piece = self._queue.get() if self._inside_member else b""
        if isinstance(piece, Exception):
            self._inside_member = False
            self._ahead.clear()
            raise damaged(self._name, piece) from piece
        self._inside_member = bool(piece)
        return piece

    def stop(self) -> None:
        self._stopped = True
        while self._thread.is_alive():
            with suppress(Empty):
                self._queue.get(timeout=0.005)

    def _unpack(self, stream: IO[bytes], members: list[str]) -> None:
        try:
            stream.seek(0)
            with py7zr.SevenZipFile(stream) as archive:
                archive.extract(targets=members, factory=self)
            raise EOFError("a file is listed but absent")  # Seen only by a reader that waits on.
        except Exception as error:
            self._queue.put(error)

    # py7zr calls the rest, on the thread.

    def create(self, filename: str) -> "_Pass":
        return self

    def write(self, piece: bytes | bytearray) -> int:
        if self._stopped:
            raise InterruptedError
        self._queue.put(bytes(piece))
        return len(piece)

    def close(self) -> None:
        self._queue.put(b"")


class _Member(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._piece = self._piece or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(self._piece))
        buffer[:count], self._piece = self._piece[:count], self._piece[count:]
        return count
