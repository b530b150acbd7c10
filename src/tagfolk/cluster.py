"""Run `parallel.spread` on a Dask cluster, passing data through storage that the workers share."""

import logging
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, is_dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tagfolk import __version__
from tagfolk.errors import InputError, import_extra
from tagfolk.parallel import in_order, running_on, thread_count, thread_limit
from tagfolk.storage.state import Arrays, pack, unpack

_CONNECT_SECONDS = 20
# Parts queued for each worker thread, so that none waits for the next.
_PARTS_AHEAD = 3


@dataclass(frozen=True, eq=False)
class _Stored:
    """A value on the shared storage. Dask sends this in its place."""

    kind: type
    state: Any
    folder: str


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Inside the block, heavy stages run on the Dask scheduler at `address`, or on "local".

    Data passes through the temporary folder (TMPDIR), which workers must see at the same path.
    """
    distributed = import_extra("distributed", "cluster")
    with ExitStack() as stack:
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="tagfolk-", ignore_cleanup_errors=True)
        )
        target = (
            stack.enter_context(_local_cluster(distributed, folder))
            if address == "local"
            else address
        )
        try:
            client = distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
            stack.enter_context(client).wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{address}: no Dask scheduler with a worker answers there; "
                "start them, or use `--scheduler local`"
            ) from error
        _check_machines(client, address, folder)
        stack.enter_context(running_on(partial(_spread, client, folder)))
        try:
            yield
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise InputError(
                f"{address}: the cluster lost the work; check its logs and the workers' memory"
            ) from error


def _local_cluster(distributed: Any, folder: str) -> Any:
    return distributed.LocalCluster(
        n_workers=thread_count(),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        # Arrays are mapped from files, which Dask would count as the worker's own memory.
        memory_limit=0,
        local_directory=folder,
        silence_logs=logging.ERROR,
    )


def _check_machines(client: Any, address: str, folder: str) -> None:
    remedy = f"install tagfolk {__version__} on the scheduler and every worker"
    try:
        # The scheduler unpickles tasks too.
        found = {*client.run(_release).values(), client.run_on_scheduler(_release)}
    except Exception as error:  # Dask reports a failed import on a worker as a bare Exception.
        raise InputError(f"{address}: tagfolk is missing there; {remedy}") from error
    if others := found - {__version__}:
        raise InputError(f"{address}: a machine has tagfolk {min(others)}; {remedy}")
    for worker, sees_folder in client.run(_can_read, folder).items():
        if not sees_folder:
            raise InputError(
                f"{address}: worker {worker} cannot read {folder}; "
                "set TMPDIR to storage that all workers share, as one user"
            )


def _release() -> str:
    return __version__


def _can_read(folder: str) -> bool:
    return os.access(folder, os.R_OK)


def _spread(
    client: Any,
    root: str,
    function: Callable[..., Any],
    parts: Iterable[Any],
    shared: tuple[Any, ...],
) -> Iterator[Any]:
    # A task names only files, so Dask can run it again if its worker dies.
    with tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as folder:
        stored = tuple(_store(value, folder) for value in shared)
        waiting: deque[Any] = deque()

        def submit(part: Any) -> Any:
            waiting.append(_store(part, folder))
            return client.submit(_run, function, waiting[-1], stored, folder, pure=False)

        for result in in_order(map(submit, parts), _PARTS_AHEAD * sum(client.nthreads().values())):
            if isinstance(done := waiting.popleft(), _Stored):
                shutil.rmtree(done.folder, ignore_errors=True)
            yield result


def _store(value: Any, root: str) -> Any:
    is_record = is_dataclass(value) or hasattr(value, "_fields")
    if not (is_record or isinstance(value, np.ndarray | pl.DataFrame)):
        return value
    arrays: Arrays = {}
    stored = _Stored(type(value), pack(value, arrays), tempfile.mkdtemp(dir=root))
    for name, array in arrays.items():
        np.save(Path(stored.folder, name), array)
    return stored


def _fetch(value: Any) -> Any:
    if not isinstance(value, _Stored):
        return value
    # Mapped, so that the workers of one machine share a single copy.
    arrays = {path.stem: np.asarray(np.load(path, "c")) for path in Path(value.folder).iterdir()}
    return unpack(value.kind, value.state, arrays)


@lru_cache(maxsize=2)
def _shared_values(stage: str) -> list[Any]:
    """A worker's copy of what a stage's tasks share; empty until its first task."""
    return []


def _run(function: Callable[..., Any], part: Any, shared: tuple[Any, ...], stage: str) -> Any:
    values = _shared_values(stage)
    if not values:
        values[:] = [_fetch(value) for value in shared]
    with thread_limit(1):
        return function(_fetch(part), *values)
