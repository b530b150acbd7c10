"""The one place where the options of every command take effect, and where a failure ends."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Annotated, NoReturn

from typer import Option

from tagfolk.cli import terminal
from tagfolk.errors import TagfolkError, UsageError
from tagfolk.parallel import thread_limit

BAD_INPUT, BAD_USAGE = 1, 2

_STOP_SIGNALS = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]

# Native libraries read these once, when they are imported.
_THREAD_VARIABLES = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass
class Common:
    threads: Annotated[
        int | None, Option(min=1, metavar="N", help="Threads to use.  [default: all]")
    ] = None
    seed: Annotated[
        int, Option(min=0, max=2**31 - 1, metavar="N", help="Seed for training and evaluation.")
    ] = 0
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run heavy stages on this Dask cluster, or on `local`."),
    ] = None
    quiet: Annotated[bool, Option("--quiet", "-q", help="No messages but warnings.")] = False


@contextmanager
def session(common: Common) -> Iterator[None]:
    with _ending_in_one_line(), ExitStack() as stack:
        # As an exception, a signal unwinds every draft file, as Ctrl-C does.
        for stop in _STOP_SIGNALS:
            if signal.getsignal(stop) == signal.SIG_DFL:  # `nohup` keeps its effect.
                signal.signal(stop, lambda number, _: sys.exit(128 + number))
                stack.callback(signal.signal, stop, signal.SIG_DFL)
        stack.enter_context(terminal.messages_shown(common.quiet))
        if common.threads:
            os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(common.threads)))
        stack.enter_context(thread_limit(common.threads))
        if common.scheduler:
            from tagfolk.cluster import on_cluster

            stack.enter_context(on_cluster(common.scheduler))
        yield


@contextmanager
def _ending_in_one_line() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # The reader has all that it wants, as with `| head`.
        _drop_unwritten_output()
    except TagfolkError as error:
        _fail(str(error), BAD_USAGE if isinstance(error, UsageError) else BAD_INPUT)
    except OSError as error:
        if error.filename:
            _fail(f"{error.filename}: {error.strerror}", BAD_INPUT)
        _drop_unwritten_output()
        _fail(str(error.strerror or error), BAD_INPUT)
    except MemoryError:
        _fail("out of memory; try fewer --threads, less data or a larger machine", BAD_INPUT)


def _drop_unwritten_output() -> None:
    """Otherwise Python tries again on its way out, and complains."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> NoReturn:
    terminal.tell(f"error: {message}")
    sys.exit(status)
