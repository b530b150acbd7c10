"""The one way to declare a Numba kernel: cached on disk and free of the GIL."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

log = logging.getLogger("tagfolk")


def kernel(function: F) -> F:
    """Compile `function` on first use. Threads come from `parallel.map_parts`, not `prange`."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def vector_kernel(function: F) -> F:
    """A kernel whose float sums may be reordered, so that they run in SIMD lanes."""
    return numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
    )(function)


def lean_kernel(function: F) -> F:
    """A vector kernel that allocates nothing, and so needs no reference counting."""
    return numba.njit(
        cache=True,
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "nsz", "arcp"},
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)


def helper(function: F) -> F:
    """A function that only kernels call. It may not allocate arrays.

    Without reference counting and Python wrappers it is cheaper to call and to compile. It is
    always inlined, or a fresh kernel and a cached one could round floats differently.
    """
    return numba.njit(
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)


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
        _prefetch_address(array.ctypes.data + numba.uint64(at * array.itemsize + 64 * line))


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, event: Any) -> None:
        if not self.told:
            self.told = True
            log.info("First run: compiling for this machine. Later runs skip this step.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
