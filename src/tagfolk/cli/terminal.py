"""Messages and progress on standard error. Text from the data never steers the terminal."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import length_hint
from typing import TYPE_CHECKING, Any

from tagfolk import progress

if TYPE_CHECKING:
    from rich.console import Console

log = logging.getLogger("tagfolk")

# Control characters, and the marks that break a line or reverse the text after them.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """`text` on one line, with whatever a terminal would obey spelled out."""
    return _STEERING.sub(lambda found: " " if found[0].isspace() else ascii(found[0])[1:-1], text)


def console(*, stderr: bool = False) -> "Console":
    """A Rich console that reads no markup in what it prints."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=stderr)


def tell(message: str) -> None:
    print(inert(message), file=sys.stderr, flush=True)


@contextmanager
def doing(description: str) -> Iterator[None]:
    """Show a bar for work that has no steps to count."""
    for _ in progress.track((step for step in range(1)), description):
        yield


@contextmanager
def messages_shown(quiet: bool) -> Iterator[None]:
    handler, level = _Messages(), log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        if quiet or not sys.stderr.isatty():
            yield
        else:
            with _bars() as display, progress.shown_on(display):
                yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        tell(level + self.format(record))


@contextmanager
def _bars() -> Iterator[progress.Display]:
    """Bars that are on screen only while work is under way, and so never mix with results."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    def display(steps: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        task = bars.add_task(inert(description), total=total or length_hint(steps) or None)
        bars.start()
        try:
            for step in steps:
                yield step
                bars.advance(task)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    try:
        yield display
    finally:
        bars.live.stop()
