"""Run one function over the parts of a job, on threads or on whatever runner is installed.

Kernels release the GIL, so plain threads use every core. Results come back in order, and so do
not depend on the number of threads.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, TypeVar

from tagfolk.errors import UsageError

R = TypeVar("R")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The threads that the current work may use."""
    if hasattr(os, "sched_getaffinity"):
        return _threads.get() or len(os.sched_getaffinity(0))
    return _threads.get() or os.cpu_count() or 1


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    """Use `threads` threads inside the block. None and -1 keep the current number."""
    if threads is not None and threads != -1 and threads < 1:
        raise UsageError(f"the number of threads must be 1 or more, not {threads}")
    token = _threads.set(_threads.get() if threads in (None, -1) else threads)
    try:
        yield
    finally:
        _threads.reset(token)


def map_parts(function: Callable[..., R], parts: Iterable[Any], *shared: Any) -> Iterator[R]:
    """Yield `function(part, *shared)` for each part, in order, holding few parts at once."""
    return _on_threads(thread_count(), function, parts, shared)


def _on_threads(
    threads: int, function: Callable[..., R], parts: Iterable[Any], shared: tuple[Any, ...]
) -> Iterator[R]:
    remaining = iter(parts)
    first = list(islice(remaining, 2))
    if threads == 1 or len(first) < 2:
        yield from (function(part, *shared) for part in chain(first, remaining))
        return
    pool = ThreadPoolExecutor(threads, initializer=_threads.set, initargs=(1,))
    try:
        running: deque[Future[R]] = deque()
        for part in chain(first, remaining):
            running.append(pool.submit(function, part, *shared))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
