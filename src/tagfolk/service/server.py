"""Starting the one process that serves everything."""

import ctypes
import gc
import logging
import platform
import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from tagfolk.errors import UsageError
from tagfolk.service.app import create_app
from tagfolk.service.engine import Engine
from tagfolk.service.settings import Settings

log = logging.getLogger("tagfolk")


def serve(
    paths: Sequence[str | Path],
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_learn: bool = False,
    discourse: str | None = None,
    apply_above: float | None = None,
    restricted: bool = False,
    threads: int | None = None,
) -> None:
    """Serve a profile folder or model files until interrupted. Port 0 picks a free one."""
    settings = Settings(host, allow_learn, discourse, apply_above, restricted)
    _give_freed_memory_back()
    with _listen(host, port) as listener:
        app = create_app(Engine(paths, threads), settings)
        # Otherwise a large reply waits while the collector walks every imported module.
        gc.freeze()
        shown = f"[{host}]" if ":" in host else host
        log.info("Serving on http://%s:%d (Ctrl-C stops it)", shown, listener.getsockname()[1])
        # No access log: an address names members, and tells what was searched for.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=10
        )
        uvicorn.Server(config).run([listener])


def _give_freed_memory_back() -> None:
    """glibc otherwise keeps the large buffers of each round of learning, and the server swells."""
    if platform.libc_ver()[0] == "glibc":
        mmap_threshold = -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 20)


def _listen(host: str, port: int) -> socket.socket:
    """Done first, so that a port in use is reported before the models load."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"cannot listen on {host} port {port} ({error}); choose another --host or --port"
        ) from error
    # Connections inherit this. Without it a reply's body waits for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
