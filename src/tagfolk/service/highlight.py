"""Cutting a text into plain and marked pieces. Templates escape each piece."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

# Chinese has no spaces, so only alphabetic neighbours make a match part of a longer word.
_LETTER = r"[0-9A-Za-z\u00c0-\u052f]"
_EXCERPT_CHARACTERS = 600


class Piece(NamedTuple):
    text: str
    owners: tuple[str, ...]


def highlight(text: str, words: Mapping[str, Iterable[str]]) -> list[Piece]:
    """The whole text in order. A piece's owners are the keys of `words` that match there."""
    owners: list[tuple[str, ...]] = [()] * len(text)
    for owner, its_words in words.items():
        for word in filter(str.strip, its_words):
            for match in re.finditer(_pattern(word), text, re.IGNORECASE):
                for place in range(*match.span()):
                    if owner not in owners[place]:
                        owners[place] += (owner,)
    runs = groupby(zip(text, owners, strict=True), key=lambda pair: pair[1])
    return [Piece("".join(character for character, _ in run), key) for key, run in runs]


def excerpt(body: str | None) -> str:
    """The start of a post as a reader sees it. Markdown and plain text are shown as written."""
    text = (body or "").strip()[: 20 * _EXCERPT_CHARACTERS]
    if text.startswith("<"):
        text = Markup(text).striptags()
    return text if len(text) <= _EXCERPT_CHARACTERS else text[:_EXCERPT_CHARACTERS] + "…"


def _pattern(word: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return before + r"\s+".join(map(re.escape, word.split())) + after
