"""From bytes in any usual encoding to UTF-8."""

import codecs
import json
import re
from collections.abc import Iterator

import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources.parts import Reading

# What English and Chinese exports come in. Others only add wrong guesses, until there is more text.
_USUAL_ENCODINGS = ["cp1252", "gb18030"]
_OTHER_ENCODINGS = ["big5", "cp932", "cp949", "cp1251"]
_TELLING_BYTES = 64
_LAST_CHARACTER = re.compile(rb"(?:[\xc0-\xff][\x80-\xbf]{0,3})?\Z")


def encoding_of(sample: bytes, is_cut: bool) -> str:
    if (marked := json.detect_encoding(sample)) != "utf-8":
        return marked.removesuffix("-sig")
    if _is_utf8(sample[: _end_of_characters(sample)] if is_cut else sample):
        return "utf-8"
    # UTF-8 with a bad byte must be refused, not garbled from end to end as something else.
    text = codecs.utf_8_decode(sample, "replace", not is_cut)[0]
    broken = text.count("\ufffd") - sample.count("\ufffd".encode())
    if len(text) - len(text.encode("ascii", "ignore")) > 4 * broken:
        return "utf-8"
    import chardet

    telling = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    others = _OTHER_ENCODINGS if broken >= _TELLING_BYTES else []
    guess = chardet.detect(telling, include_encodings=_USUAL_ENCODINGS + others)
    return codecs.lookup(guess["encoding"] or "utf-8").name


def as_utf8(raw: Iterator[bytes], size: int, name: str, reading: Reading) -> Iterator[bytes]:
    """Pieces that end between characters. All of `raw` but its last piece have `size` bytes."""
    encoding, recoder, offset = reading.encoding, None, 0
    try:
        for chunk in raw:
            # ASCII says nothing about the encoding, so the choice waits for other bytes.
            if not encoding and (not chunk.isascii() or (offset == 0 and 0 in chunk[:2])):
                encoding = encoding_of(chunk, is_cut=len(chunk) == size)
                if not encoding.startswith("utf"):
                    what = f"files that are not Unicode, read as {encoding} (see --encoding)"
                    reading.account.note("repaired", what, name)
            if encoding:
                recoder = recoder or _Recoder(encoding)
            yield recoder.recode(chunk, is_last=len(chunk) < size) if recoder else chunk
            offset += len(chunk)
        if recoder and (last := recoder.recode(b"", is_last=True)):
            yield last
    except UnicodeError as error:
        raise InputError(
            f"{name}, near byte {offset + getattr(error, 'start', 0):,}: not valid {encoding}; "
            "save the file as UTF-8, or name its encoding with --encoding"
        ) from error


class _Recoder:
    def __init__(self, encoding: str) -> None:
        self._decoder = codecs.getincrementaldecoder(encoding)()
        self._is_utf8, self._held = codecs.lookup(encoding).name == "utf-8", b""

    def recode(self, chunk: bytes, is_last: bool) -> bytes:
        if not self._is_utf8:
            return self._decoder.decode(chunk, is_last).encode()
        data = self._held + chunk
        end = len(data) if is_last else _end_of_characters(data)
        data, self._held = data[:end], data[end:]
        return data if _is_utf8(data) else data.decode().encode()  # Raises, with the place.


def _end_of_characters(data: bytes) -> int:
    """Where to cut UTF-8 so that no character is split."""
    return len(data) - len(_LAST_CHARACTER.findall(data[-4:])[0])


def _is_utf8(data: bytes) -> bool:
    """Polars checks many times faster than Python decodes."""
    try:
        pl.Series([data], dtype=pl.Binary).cast(pl.String)
    except pl.exceptions.PolarsError:
        return False
    return True
