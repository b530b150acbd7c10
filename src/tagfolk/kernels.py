"""The one way to declare a Numba kernel: cached on disk and free of the GIL."""

import logging
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

log = logging.getLogger("tagfolk")


# Casts for use in kernels. Numba checks their types; to mypy they pass for int and float.
# Unsigned indices spare a kernel the check for negative ones.
u64: Any = np.uint64
i64: Any = np.int64
f32: Any = np.float32

_njit: Any = numba.njit
_REORDERING = {"reassoc", "contract", "nsz"}


def kernel(function: F) -> F:
    """Compile `function` on first use. Threads come from `parallel.map_parts`, not `prange`."""
    return _cached(function)


def vector_kernel(function: F) -> F:
    """A kernel whose float sums may be reordered, so that they run in SIMD lanes."""
    return _cached(function, fastmath=_REORDERING)


def lean_kernel(function: F) -> F:
    """A vector kernel that allocates nothing, and so needs no reference counting."""
    return _cached(function, fastmath={*_REORDERING, "arcp"}, _nrt=False)


def helper(function: F) -> F:
    """A function that only kernels call. It may not allocate arrays.

    Without reference counting and Python wrappers it is cheaper to call and to compile. It is
    always inlined, or a fresh kernel and a cached one could round floats differently.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return _njit(error_model="numpy", forceinline=True, **options)(function)


def _cached(function: F, **options: Any) -> F:
    # Numba watches only the kernel's own file. The name makes it notice those of its helpers too.
    homes = {getattr(value, "__module__", None) or "" for value in function.__globals__.values()}
    ours = sorted(home for home in homes if home.startswith("tagfolk."))
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(_source_of, ours))):08x}"
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return _njit(cache=True, **options)(function)
    except RuntimeError:
        # Numba's cache holds code, so a folder that other users can write is no place for it.
        _notice.text = "Compiling. To do so only once, set NUMBA_CACHE_DIR to a writable folder."
        return _njit(**options)(function)


@cache
def _source_of(module: str) -> bytes:
    return Path(sys.modules[module].__file__ or "").read_bytes()


@intrinsic
def _prefetch_address(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        number, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into every cache level, as data.
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *map(number, (0, 3, 1))])

    return numba.void(numba.uint64), emit


@helper
def prefetch(array: Any, at: int, lines: int) -> None:
    """Ask for a few cache lines from `array[at]` on, ahead of a read the CPU cannot foresee."""
    for line in range(lines):
        _prefetch_address(array.ctypes.data + u64(at * array.itemsize + 64 * line))  # type: ignore[call-arg]


class _CompileNotice(event.Listener):
    text = "First run: compiling for this machine. Later runs skip this step."
    told = False

    def on_start(self, event: Any) -> None:
        if not self.told:
            self.told = True
            log.info(self.text)

    def on_end(self, event: Any) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
