"""Run one function over the parts of a job, on threads or on a cluster.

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
Runner = Callable[[Callable[..., Any], Iterable[Any], tuple[Any, ...]], Iterator[Any]]

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_runner: ContextVar[Runner | None] = ContextVar("runner", default=None)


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


def spread(function: Callable[..., R], parts: Iterable[Any], *shared: Any) -> Iterator[R]:
    """`map_parts` for stages that may run on a cluster.

    `function` is a module's own and changes no argument. Arguments are of the types that
    `storage.state` can pack.
    """
    runner = _runner.get()
    return runner(function, parts, shared) if runner else map_parts(function, parts, *shared)


@contextmanager
def running_on(runner: Runner) -> Iterator[None]:
    token = _runner.set(runner)
    try:
        yield
    finally:
        _runner.reset(token)


def in_order(futures: Iterable[Future[R]], ahead: int) -> Iterator[R]:
    """The results of lazily made futures, with at most `ahead` of them waiting."""
    running: deque[Future[R]] = deque()
    for future in futures:
        running.append(future)
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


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
        futures = (pool.submit(function, part, *shared) for part in chain(first, remaining))
        yield from in_order(futures, 2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)
