"""Lists of tags, labels or keyphrases, however a cell spells them."""

import ast
import json
import warnings
from collections.abc import Sequence

import polars as pl

from tagfolk.community import TEXTS
from tagfolk.errors import InputError
from tagfolk.sources.account import Account
from tagfolk.sources.parts import Part

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_COMMA, _SPACE = ",", r"\s"
_OTHER_SEPARATOR = r"[;|，；、\r\n]"
_NAME_OF_OBJECT = rf"""(?s)["']name["']:\s*{_QUOTED}"""
_JOINED_PHRASE = r"(?i)\w (&|and|of|the|for|to) \w"
_CAPITALISED_PHRASE = r"^\p{Lu}\p{L}+( \p{L}+)+$"
_BETWEEN_CHINESE = r"\p{Han}\s+\p{Han}"
# Tags that avoid spaces, Chinese, which needs none, and more words than a tag has.
_SIGNS_OF_LIST = rf"[-_:+#.]|{_BETWEEN_CHINESE}|\S+(\s+\S+){{3}}"
_SAMPLE_ROWS = 2000


class ListColumn:
    """Reads one column batch by batch, and remembers what separates its items.

    Spaces can separate only where no cell has another separator. The cells decide whether they
    do, with the help of the columns `texts`. `spaces_separate` is what the header says.
    """

    def __init__(
        self, spaces_separate: bool | None, texts: Sequence[str], account: Account
    ) -> None:
        self._spaces_separate, self._texts, self._account = spaces_separate, texts, account
        self._separator: str | None = None

    def read(self, values: pl.Series, batch: Part) -> pl.Series:
        if isinstance(values.dtype, pl.List | pl.Array):
            return tidy(values.cast(TEXTS))
        cells = values.cast(pl.String).str.strip_chars()
        cell = pl.col("cell")
        spellings = {
            r"^(<[^<>]*>\s*)+$": cell.str.strip_chars("<>").str.split(r">\s*<", literal=False),
            r"(?s)^\|.*\|$": cell.str.split("|"),
            r"^(\[[^\[\]]*\]\s*){2,}$": cell.str.strip_chars("[]").str.split(
                r"\]\s*\[", literal=False
            ),
            # The objects of GitHub or Discourse, after a trip through pandas.
            r"(?s)^\[\{.*['\"]name['\"]:.*\}\]$": cell.map_batches(_names, TEXTS),
            # JSON, Python, R, and NumPy without its commas.
            rf"(?s)^c?[\[({{]\s*({_QUOTED}\s*,?\s*)*[\])}}]$": cell.map_batches(_literals, TEXTS),
            # PostgreSQL's arrays and YAML's lists.
            r"(?s)^(\{.*\}|\[[^\[\]]*\])$": cell.map_batches(_bare_items, TEXTS),
        }
        lists = pl.Series([None], dtype=TEXTS).new_from_index(0, len(cells))
        for pattern, split in spellings.items():
            matches = cells.str.contains(pattern)
            if matches.any():
                only = pl.select(cell=pl.when(matches).then(cells))
                lists = lists.fill_null(only.select(split).to_series())
                cells = pl.select(pl.when(~matches).then(cells)).to_series()
        # Annif may put angle brackets around some of a cell's URIs.
        cells = cells.str.replace_all(r"<(\w+:[^\s<>]+)>", "$1")
        return tidy(lists.fill_null(self._separated(cells, values.name, batch)))

    def _separated(self, cells: pl.Series, name: str, batch: Part) -> pl.Series:
        inner = cells.str.strip_chars(",，;； ")  # A sign at the end separates nothing.
        self._separator = self._separator or self._separator_of(inner.alias(name), batch)
        # Between semicolons or bars, a comma is part of an item.
        signs = [self._separator or _COMMA, _OTHER_SEPARATOR]
        if self._separator == _SPACE:
            signs.append(_COMMA)
            for action, what, sign in (
                ("read", "lists split at spaces", _SPACE),
                ("repaired", "lists with commas, split at spaces too like the rows before", _COMMA),
            ):
                if (found := inner.str.contains(sign)).any():
                    example = batch.example_of(cells, found)
                    self._account.note(action, what, example, int(found.sum()))
        return pl.select(pl.lit(cells).str.split("|".join(signs), literal=False)).to_series()

    def _separator_of(self, cells: pl.Series, batch: Part) -> str | None:
        counts = {sign: cells.str.contains(sign).sum() for sign in (_COMMA, _OTHER_SEPARATOR)}
        if any(counts.values()):
            return max(counts, key=counts.__getitem__)
        if self._spaces_separate is False or not cells.str.contains(_SPACE).any():
            return None
        if self._are_lists(cells, batch):
            return _SPACE
        example = batch.example_of(cells, cells.str.contains(_SPACE))
        self._account.note("read", "columns whose items have spaces", example)
        return _COMMA

    def _are_lists(self, cells: pl.Series, batch: Part) -> bool:
        """Whether cells with spaces are like `rust cargo`, and not like `green tea`."""
        has_space = cells.str.contains(_SPACE).fill_null(False)
        rows = has_space.arg_true().head(_SAMPLE_ROWS)
        spaced = cells[rows].unique()
        words = spaced.str.extract_all(r"\S+")
        if words.explode().n_unique() < len(spaced):  # They combine freely.
            return True
        single = cells.filter(~has_space).unique().implode()
        stand_alone = words.list.eval(pl.element().is_in(single))
        texts = [batch.rows[name][rows].cast(pl.String) for name in self._texts]
        is_phrase = spaced.str.contains(_JOINED_PHRASE) | _occurs(spaced, texts)
        is_phrase &= ~stand_alone.list.all() & ~spaced.str.contains(_BETWEEN_CHINESE)
        is_list = ~is_phrase & (stand_alone.list.any() | spaced.str.contains(_SIGNS_OF_LIST))
        is_phrase |= ~is_list & spaced.str.contains(_CAPITALISED_PHRASE)
        if self._spaces_separate:  # Only many clear phrases overrule the header.
            return is_phrase.sum() < max(10, len(spaced) / 2)
        if 3 * max(is_list.sum(), is_phrase.sum()) >= len(spaced):
            return is_list.sum() >= is_phrase.sum()
        # A few different cells show nothing either way, so the usual spelling holds.
        if len(rows) >= min(10, 3 * len(spaced)):
            raise InputError(
                f"{batch.example_of(cells, has_space)} in column {cells.name!r} could be one item "
                "or several; put commas between items, or [brackets] around a cell that is one"
            )
        what = "cells that could be one item, taken for several"
        self._account.note("repaired", what, batch.example_of(cells, has_space), len(rows))
        return True


def _occurs(phrases: pl.Series, texts: Sequence[pl.Series]) -> pl.Series:
    """Which of the phrases somebody wrote."""
    phrases = phrases.str.to_lowercase()
    text = pl.concat([pl.Series(dtype=pl.String), *texts]).str.to_lowercase()
    found = text.str.extract_many(phrases.to_list(), overlapping=True)
    return phrases.is_in(found.explode().implode())


def tidy(lists: pl.Series) -> pl.Series:
    """No outer spaces, empty items or repeats."""
    item = pl.element().str.strip_chars()
    stripped = lists.fill_null([]).list.eval(item).list.filter(pl.element() != "")
    if (stripped.list.n_unique() == stripped.list.len()).all():
        return stripped
    return stripped.list.unique(maintain_order=True)


def _literals(cells: pl.Series) -> pl.Series:
    items = cells.str.extract_all("(?s)" + _QUOTED)
    if not cells.str.contains("\\", literal=True).any():
        return items.list.eval(pl.element().str.slice(1).str.head(-1))
    return items.list.eval(pl.element().map_elements(_unquoted, pl.String))


def _names(cells: pl.Series) -> pl.Series:
    named = cells.str.extract_all(_NAME_OF_OBJECT).list.join(" ")
    return _literals(named.str.replace_all(r"""["']name["']:""", ""))


def _bare_items(cells: pl.Series) -> pl.Series:
    inside = cells.str.slice(1).str.head(-1)
    items = inside.str.extract_all(rf"(?s){_QUOTED}|[^,\s][^,]*")
    is_quoted = pl.element().str.contains(f"(?s)^{_QUOTED}$")
    unquoted = pl.when(is_quoted).then(pl.element()).map_elements(_unquoted, pl.String)
    return items.list.eval(pl.coalesce(unquoted, pl.element()))


def _unquoted(item: str) -> str:
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                return str(parse(item).encode().decode())
        except (ValueError, SyntaxError):
            continue
    return item[1:-1]
