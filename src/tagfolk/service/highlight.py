"""Cutting a text into plain and marked pieces. Templates escape each piece."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

# Chinese has no spaces, so only alphabetic neighbours make a match part of a longer word.
_LETTER = r"[0-9A-Za-z\u00c0-\u052f]"
_INSIDE_A_WORD = re.compile(f"(?<={_LETTER}){_LETTER}")
_EXCERPT_CHARACTERS = 450


class Piece(NamedTuple):
    text: str
    owners: tuple[str, ...]


def highlight(text: str, words: Mapping[str, Iterable[str]]) -> list[Piece]:
    """The whole text in order. A piece's owners are the keys of `words` that match there."""
    owners: list[tuple[str, ...]] = [()] * len(text)
    for owner, its_words in words.items():
        for word in filter(str.strip, its_words):
            for span in _spans(word, text):
                for place in range(*span):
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


def _spans(word: str, text: str) -> Iterator[tuple[int, int]]:
    """Where `word` stands by itself, in any case."""
    for match in re.finditer(r"\s+".join(map(re.escape, word.split())), text, re.IGNORECASE):
        if not any(_INSIDE_A_WORD.match(text, edge) for edge in match.span()):
            yield match.span()
