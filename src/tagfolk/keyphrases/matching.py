"""When two phrases are the same: after case folding and stemming, and without punctuation."""

import re
from collections.abc import Iterable

import Stemmer

from tagfolk.text.vocabulary import fold

_WORDS = re.compile(r"[\u3400-\u9fff]|(?:[^\W_\u3400-\u9fff]|[+#])+")


def words_of(text: str) -> list[str]:
    return _WORDS.findall(fold(text))


def stems_of(texts: Iterable[str]) -> list[str]:
    """Each text as Porter stems and Chinese characters, with a space on both sides of each.

    One such string is in another exactly when the phrase occurs in the text.
    """
    stemmer = Stemmer.Stemmer("porter")
    return [" ".join(["", *stemmer.stemWords(words_of(text)), ""]) for text in texts]


def match_forms(phrases: Iterable[str]) -> list[str]:
    """The form in which phrases are compared."""
    return [stems.replace(" ", "") for stems in stems_of(phrases)]
