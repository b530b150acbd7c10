"""What a reading took in, repaired and left out, so that no row changes silently."""

import logging
from dataclasses import dataclass

_ACTIONS = ("read", "repaired", "skipped", "ignored")


@dataclass
class Entry:
    """One kind of thing that happened, how often, and where first."""

    action: str
    what: str
    count: int
    example: str
    # Healthy sources of its kind have this too, so it is no cause for a warning.
    is_routine: bool = False

    def __str__(self) -> str:
        first = f" (first: {self.example})" if self.example else ""
        return f"{self.action} {self.what}: {self.count:,}{first}"


class Account:
    """Pass one to `read` to learn what became of the input."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], Entry] = {}

    @property
    def entries(self) -> list[Entry]:
        return sorted(self._entries.values(), key=lambda entry: _ACTIONS.index(entry.action))

    def note(
        self, action: str, what: str, example: str = "", count: int = 1, routine: bool = False
    ) -> None:
        if count:
            first = Entry(action, what, 0, example, routine)
            self._entries.setdefault((action, what), first).count += count

    def log_changes(self) -> None:
        for entry in self.entries:
            if entry.action in ("repaired", "skipped"):
                level = logging.INFO if entry.is_routine else logging.WARNING
                logging.getLogger("tagfolk").log(level, "%s", entry)


def quoted(value: object) -> str:
    """A value from the input, short and on one line."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def first_line(error: BaseException) -> str:
    """A library's complaint, fit for a one-line message."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return "".join(sign for sign in lines[0][:200] if sign.isprintable())
