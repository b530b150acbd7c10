"""How a CSV file marks its cells, and where its whole rows end."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tagfolk.sources import limits
from tagfolk.sources.columns import SEPARATORS

# Stands in for the separator of a file with one column, where a comma is just a comma.
_NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Dialect:
    """How cells are marked. Parsers take a stray quote in silence, so patterns check first."""

    separator: str
    padded: bool = False
    quoted: bool = True
    escape: str | None = None

    @classmethod
    def of_header(cls, line: str) -> "Dialect":
        sniffer = csv.Sniffer()
        sniffer.preferred = list("\t;,|")  # A comma may be part of a column's name.
        try:
            separator = sniffer.sniff(line.replace("'", ""), SEPARATORS).delimiter
        except csv.Error:
            return cls(_NO_SEPARATOR)
        return cls(separator, padded=f"{separator} " in line)

    def fitted_to(self, data: bytes) -> "Dialect":
        """MySQL escapes quotes with a backslash, and many TSV files and lists have no quoting."""
        others = [replace(self, escape="\\")] if b'\\"' in data else []
        others += [replace(self, quoted=False)] if self.separator in ("\t", _NO_SEPARATOR) else []
        return next((one for one in [self, *others] if others and one._is_sound(data)), self)

    def without_stray_quotes(self, data: bytes, width: int) -> "Dialect":
        """A TSV file has no quoting if every line is a whole row, yet quotes would join cells."""
        if not (self.quoted and self.separator == "\t" and b'"' in data):
            return self
        lines = _as_text(data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1])
        even = rf"\A(?:(?:[^\t\r\n]*(?:\t[^\t\r\n]*){{{width - 1}}})?[\r\n])*\z"
        joining = r'(?:\A|[\t\r\n])"(?:[^"\t\r\n]|"")*[\t\r\n][^"]*"'
        is_raw = all(lines.str.contains(pattern)[0] for pattern in (even, joining))
        return replace(self, quoted=False, escape=None) if is_raw else self

    def end_of_rows(self, data: bytes) -> int:
        """How many bytes are whole, well-formed rows."""
        if self.quoted and not (self.escape or self.padded) and (end := self._standard_end(data)):
            return end
        cell = self._cell()
        rows = rf"\A(?:{cell}(?:[{self.separator}]{cell})*(?:\r\n|\n|\r))*"
        return len(data) - _as_text(data).str.replace(rows, "").str.len_bytes()[0]

    def rows(self, text: str) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.ROW_BYTES))
        return csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self.separator,
            skipinitialspace=self.padded,
            escapechar=self.escape,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
        )

    def _standard_end(self, data: bytes) -> int:
        """A fast `end_of_rows` for files in which every quote marks a cell. 0 for any other."""
        signs = np.frombuffer(data, np.uint8, data.rfind(b"\n") + 1)
        quotes = np.flatnonzero(signs == ord('"'))
        is_edge = np.zeros(256, bool)
        is_edge[list(f'{self.separator}"\r\n'.encode())] = True
        # Before a quote at 0 comes index -1, which is a line end.
        if not (is_edge[signs[quotes[::2] - 1]].all() and is_edge[signs[quotes[1::2] + 1]].all()):
            return 0
        end = len(signs)
        while (before := np.searchsorted(quotes, end)) % 2:
            end = data.rfind(b"\n", 0, quotes[before - 1]) + 1
        return end

    def _is_sound(self, data: bytes) -> bool:
        rest = data[self.end_of_rows(data) :].decode()
        unfinished = (
            rf"\A(?:{self._cell()}[{self.separator}])*(?:{self._cell()}|{self._opened()})\z"
        )
        return pl.Series([rest]).str.contains(unfinished)[0]

    def _opened(self) -> str:
        inside = r'[^"\\]|\\(?s:.)|""' if self.escape else '[^"]|""'
        return f'{" *" * self.padded}"(?:{inside})*'

    def _cell(self) -> str:
        bare = rf"[^{self.separator}\r\n]"
        if not self.quoted:
            return f"{bare}*"
        spaces = " " * self.padded
        start = rf'{" *" * self.padded}(?:[^"{spaces}{self.separator}\r\n]{bare}*)?'
        return f'(?:{self._opened()}" *|{start})'


def _as_text(data: bytes) -> pl.Series:
    """For Polars' patterns, which take linear time and are far quicker than Python's."""
    return pl.Series([data], dtype=pl.Binary).cast(pl.String)
