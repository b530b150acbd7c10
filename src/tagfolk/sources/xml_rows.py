"""The `<row>` elements of an XML file, streamed. No entity is ever declared or expanded."""

import re
from collections.abc import Iterator, Sequence

import polars as pl
from lxml import etree

from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.account import first_line
from tagfolk.sources.files import File
from tagfolk.sources.parts import Part

_FORBIDDEN_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))
_FORBIDDEN_RAW = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
# Line ends are nearly all of a dump's references, so the search passes over them.
_REFERENCES = re.compile(
    rb"&#(?!x[AD];)(?:x[0-9a-fA-F]{1,8}|\d{1,8});(?:&#(?:x[dD][0-9a-fA-F]{3}|5\d{4});)*"
)
_FEED_BYTES = 1 << 20


def xml_rows(file: File, attributes: Sequence[str]) -> Iterator[Part]:
    """Batches with a text column for each attribute."""
    target = _Rows(file.name)
    parser = etree.XMLParser(target=target, encoding="utf-8", huge_tree=True, no_network=True)
    count, rest = 0, b""
    try:
        for chunk in file.chunks():
            data = rest + chunk if rest else chunk.lstrip()
            # `<` cannot stand inside a row, so what precedes the last one is whole.
            cut = max(data.rfind(b"<"), 0)
            data, rest = _legal(data[:cut], file, count), data[cut:]
            if len(rest) > limits.ROW_BYTES:
                raise limits.too_large(f"{file.name}, after row {count}", "a row", limits.ROW_BYTES)
            for start in range(0, len(data), _FEED_BYTES):
                parser.feed(data[start : start + _FEED_BYTES])
            if target.rows:
                yield Part.numbered(_table(target.rows, attributes), file.name, first=count + 1)
            count += len(target.rows)
            target.rows.clear()
        if not rest:
            raise InputError(f"{file.name}: is empty; download it again")
        parser.feed(_legal(rest, file, count))
        parser.close()
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{file.name}, line {error.lineno}: the XML is damaged or cut short "
            f"({first_line(error).split(', line ')[0]}); download it again"
        ) from error
    yield Part.numbered(_table(target.rows, attributes), file.name, first=count + 1)


class _Rows:
    """What lxml calls while it parses."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.rows: list[dict[str, str]] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "row" or tag.endswith("}row"):
            self.rows.append(attributes or {})

    def doctype(self, *declaration: str) -> None:
        raise InputError(f"{self._name}: has a DOCTYPE, which no dump has; remove it")

    def close(self) -> None:
        pass


def _table(rows: list[dict[str, str]], attributes: Sequence[str]) -> pl.DataFrame:
    table = pl.from_dicts(rows, dict.fromkeys(attributes, pl.String))
    return table.select(pl.when(pl.all() != "").then(pl.all()))


def _legal(data: bytes, file: File, rows_before: int) -> bytes:
    """Remove the characters that XML forbids."""
    removed: list[int] = []

    def without(match: re.Match[bytes]) -> bytes:
        removed.append(match.start())
        return b""

    def repaired(match: re.Match[bytes]) -> bytes:
        codes = [int(n, 16 if x else 10) for x, n in _numbers_in(match[0])]
        text = "".join(chr(code) if code <= 0x10FFFF else "\0" for code in codes)
        # An emoji may be written as its two UTF-16 halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        kept = [code for code in map(ord, text) if _is_allowed(code)]
        removed.extend([match.start()] * (len(text) - len(kept)))
        return b"".join(b"&#%d;" % code for code in kept)

    legal = _REFERENCES.sub(repaired, data)
    if len(legal.translate(None, _FORBIDDEN_BYTES)) < len(legal) or b"\xef\xbf" in legal:
        legal = _FORBIDDEN_RAW.sub(without, legal)
    if removed:
        place = f"{file.name}, row {rows_before + data.count(b'<row', 0, min(removed))}"
        file.reading.account.note("repaired", "characters that XML forbids", place, len(removed))
    return legal


def _numbers_in(references: bytes) -> list[tuple[bytes, bytes]]:
    return re.findall(rb"&#(x?)([0-9a-fA-F]+);", references)


def _is_allowed(code: int) -> bool:
    return code in (9, 10, 13) or 32 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or code > 0xFFFF
