"""Numbers, dates and messages as a reader likes them."""

from datetime import date, datetime

MISSING = "–"


def number(value: float | None) -> str:
    """1,234 or 12, with a decimal only where it matters: 2.5."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.1f}".removesuffix(".0")


def short_number(value: float) -> str:
    """250, 1.5k or 2M, for an axis."""
    for size, letter in ((1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return f"{value:g}"


def percent(share: float | None) -> str:
    """A whole percentage that never rounds a chance to a certainty."""
    if share is None:
        return MISSING
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def fine_percent(share: float) -> str:
    """A percentage with the decimals that a small share needs: 12%, 1.4%, 0.05%."""
    return f"{share:.{0 if share >= 0.1 or not share else 1 if share >= 0.001 else 2}%}"


def sentence(text: str) -> str:
    """A message as a sentence, with its capital and its full stop."""
    return text[:1].upper() + text[1:].rstrip(".") + "."


def counted(value: float, noun: str) -> str:
    """1 post, 2 posts."""
    return f"{number(value)} {noun}{'' if number(value) == '1' else 's'}"


def day(when: date | str) -> str:
    when = _as_date(when)
    return f"{when.day} {when:%b %Y}"


def month(when: date | str) -> str:
    return f"{_as_date(when):%b %Y}"


def _as_date(when: date | str) -> date:
    return datetime.fromisoformat(when) if isinstance(when, str) else when


FILTERS = (number, percent, fine_percent, sentence, counted, day, month)
