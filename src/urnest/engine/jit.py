"""All of the compilation policy.

``kernel`` marks code that other kernels call. ``entry`` marks the few functions that Python calls,
which are cached on disk. Kernels never allocate, so Numba's reference counting is off: that halves
the time to compile them and makes records of arrays cheap to pass.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from urnest.engine.linking import LinkOnly

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Full fastmath would reassociate away the rounding tricks in `vector`, and assume no infinities.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
CALLED: dict[str, Any] = OPTIONS | {"no_cfunc_wrapper": True}  # for what is never passed by address
_INNER = CALLED | {"pipeline_class": LinkOnly}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function wherever a kernel calls it. Called from Python, it runs as Python."""
    return register_jitable(**_INNER)(function)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A ``kernel`` for the inside of a loop, where a call would prevent vectorising."""
    return register_jitable(**_INNER, forceinline=True)(function)


def spliced[Function: Callable[..., Any]](function: Function) -> Function:
    """A ``kernel`` with one caller that only directs others. Numba compiles all that a function calls
    over again with it, so leaving out a level saves seconds.
    """
    return numba.njit(**OPTIONS, inline="always")(function)


def summing[Function: Callable[..., Any]](function: Function) -> Function:
    """A ``kernel`` whose sums may be reordered, which lets them vectorise."""
    return register_jitable(**_INNER | {"fastmath": {"contract", "reassoc", "nsz"}})(function)


def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function for Python to call without the GIL, once per machine."""
    options: dict[str, Any] = CALLED | {"_nrt": True}  # unpacking a random generator needs the runtime
    return cast(Function, numba.njit(**options, nogil=True, cache=True)(stamped(function)))


def stamped(function: Any, source: str | None = None, names: dict[str, Any] | None = None) -> Any:
    """A copy of a function, named after a digest of every kernel that the module ``source`` can reach.

    Numba's cache watches only a function's own file, and would serve stale code when a callee changes.
    The copy sees ``names`` among its globals.
    """
    scope = function.__globals__ | names if names else function.__globals__
    copy = FunctionType(function.__code__, scope, closure=function.__closure__)
    copy.__doc__ = function.__doc__
    copy.__qualname__ = f"{function.__qualname__}_{_digest(source or function.__module__)}"
    return copy


@cache
def _digest(name: str) -> str:
    reached: dict[str, ModuleType] = {}
    waiting = [sys.modules[name], sys.modules[__name__]]
    while waiting:
        module = waiting.pop()
        if reached.setdefault(module.__name__, module) is module:
            used = (inspect.getmodule(value) for value in vars(module).values() if _is_code(value))
            waiting += {each for each in used if each and each.__name__ not in reached and _has_kernels(each)}
    sources = (Path(inspect.getfile(reached[name])).read_bytes() for name in sorted(reached))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]


def _is_code(value: object) -> bool:
    return callable(value) or inspect.ismodule(value)


def _has_kernels(module: ModuleType) -> bool:
    marks = (kernel, inlined, spliced, summing, entry, intrinsic)
    return module.__name__.startswith("urnest.") and any(
        vars(module).get(mark.__name__) is mark for mark in marks
    )


@contextmanager
def on_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call ``announce`` the first time that the block has to compile rather than load from the cache."""

    class FirstTime(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", FirstTime()):
        yield
