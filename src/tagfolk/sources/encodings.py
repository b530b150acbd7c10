"""From bytes to text: chardet names the encoding, and Python's codec decodes strictly."""

import codecs
import re
from collections.abc import Iterable, Iterator

import chardet

from tagfolk.errors import InputError

SAMPLE_BYTES = 8 << 20

# What English and Chinese exports come in. More candidates only add wrong guesses.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "cp1252", "gb18030", "big5", "cp932"]
# Long runs of ASCII are the same in all of them, and would drown out the rest of the sample.
_ASCII_RUN = re.compile(rb"([\x01-\x7f]{8})[\x01-\x7f]+([\x01-\x7f]{8})")


def encoding_of(sample: bytes) -> str:
    guess = chardet.detect(
        _ASCII_RUN.sub(rb"\1 \2", sample),
        max_bytes=1024,
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding="utf-8",
    )
    # ASCII, with or without control characters, is UTF-8 that has not shown it yet.
    return "utf-8" if guess["encoding"] in ("ascii", None) else str(guess["encoding"])


def as_utf8(pieces: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    """The same text, in pieces that end between characters."""
    decoder, offset = codecs.getincrementaldecoder(encoding)(), 0
    try:
        for piece in pieces:
            yield decoder.decode(piece).encode()
            offset += len(piece)
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        raise InputError(
            f"{name}, near byte {offset + getattr(error, 'start', 0):,}: not valid {encoding}; "
            "save the file as UTF-8, or name its encoding with --encoding"
        ) from error
