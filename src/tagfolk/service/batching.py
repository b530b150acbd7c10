"""Answer small requests that arrive together with one call to the model.

A call costs as much as dozens of extra posts in it, and a post's result does not depend on its
neighbours. No request waits for company: a batch is whatever came while the last one ran.
"""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Options = TypeVar("Options", bound=Hashable)
Rows = list[dict[str, Any]]


class Batcher(Generic[Item, Options]):
    """Runs `work(items, options)`, which gives one row an item, on a thread of its own."""

    def __init__(self, work: Callable[[list[Item], Options], Rows]) -> None:
        self._work = work
        self._thread = ThreadPoolExecutor(1)
        self._waiting: dict[Options, list[tuple[list[Item], asyncio.Future[Rows]]]] = {}
        self._draining: asyncio.Task[None] | None = None

    async def submit(self, items: list[Item], options: Options) -> Rows:
        reply: asyncio.Future[Rows] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(options, []).append((items, reply))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await reply

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            options = next(iter(self._waiting))
            requests = self._waiting.pop(options)
            batch = [item for items, _ in requests for item in items]
            done = loop.run_in_executor(self._thread, self._work, batch, options)
            await asyncio.wait([done])
            failure, start = done.exception(), 0
            for items, reply in requests:
                if not reply.cancelled():
                    if failure:
                        reply.set_exception(failure)
                    else:
                        reply.set_result(done.result()[start : start + len(items)])
                start += len(items)
