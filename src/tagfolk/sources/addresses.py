"""Sources that are addresses rather than paths."""

import re

_SCHEME = re.compile(r"([a-zA-Z][\w+.-]+)://")


def scheme_of(source: object) -> str | None:
    """`postgresql` for `postgresql+psycopg://…`, and None for a path."""
    match = _SCHEME.match(source) if isinstance(source, str) else None
    return match[1].lower().partition("+")[0] if match else None


def shown(source: object) -> str:
    """A source's name for messages and records: no password, and no query, which may hold one."""
    text = str(source)
    if match := _SCHEME.match(text):
        address = re.sub(r"(?is)[?&]\w*(password|key|token)=.*", "", text[match.end() :])
        return match[0] + address.rpartition("@")[2].partition("?")[0]
    return re.sub(r"(?is)(password\s*=).*", r"\1…", text)
