"""Let a compiled sampler call a likelihood that it was not compiled with.

A likelihood is a NamedTuple of arrays and numbers, with methods. ``bind`` compiles each method once and
yields plain addresses, which a sampler calls through. So a sampler compiles once for all models, and a
new model compiles only its own few lines. Inside a method, ``self`` is a reference (see ``records``).

    SHAPE = Interface()
    area = SHAPE.method("area", REAL, REAL)      # in a kernel: area(bound, scale)

    class Square(NamedTuple):
        side: float

        @kernel
        def area(self, scale): ...

    binding = Binding(SHAPE, Square(2.0))        # keep it alive while kernels use binding.addresses
"""

import threading
from functools import cache
from hashlib import sha256
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from urnest.engine.jit import CALLED, OPTIONS, stamped
from urnest.engine.records import Reference, store

Bound = tuple[int, ...]  # the record's address, then each method's
NOTHING, REAL, WHOLE = types.none, types.float64, types.int64
VECTOR, MATRIX = types.float64[::1], types.float64[:, ::1]
_compiling = threading.Lock()


class Interface:
    """The methods that a sampler needs, with their Numba types."""

    def __init__(self) -> None:
        self.methods: tuple[tuple[str, Any, Any], ...] = ()

    def method(self, name: str, result: Any, *parameters: Any) -> Any:
        """Declare a method, and return the function by which kernels call it: ``call(bound, *arguments)``."""
        slot = len(self.methods) + 1
        self.methods += ((name, result, types.Tuple(parameters)),)

        def call(typing_context: Any, bound: Any, *arguments: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                record = builder.inttoptr(builder.extract_value(values[0], 0), ir.IntType(8).as_pointer())
                kind = ir.FunctionType(context.get_value_type(result), [record.type, values[1].type])
                function = builder.inttoptr(builder.extract_value(values[0], slot), kind.as_pointer())
                return builder.call(function, [record, values[1]])

            return result(bound, types.StarArgTuple.from_types(parameters)), generate

        return intrinsic(call)


class Binding:
    """A record whose methods kernels can call through ``addresses``. It pickles, and binds again on use."""

    def __init__(self, interface: Interface, record: Any) -> None:
        self.interface, self.record = interface, record
        with _compiling:
            keep, size, methods = _compile(interface.methods, numba.typeof(record))
        self._memory = np.zeros(size // 8 + 1)
        keep(record, self._memory.ctypes.data)
        self.addresses: Bound = (self._memory.ctypes.data, *(method.address for method in methods))

    def __reduce__(self) -> tuple[Any, ...]:
        return Binding, (self.interface, self.record)


def _keep(record: Any, address: int) -> None:
    store(record, address)


def _forward(record: Any, arguments: Any) -> Any:
    return _method(record, *arguments)


_method: Any = None  # each compiled copy of `_forward` sees its own


@cache
def _compile(methods: tuple[tuple[str, Any, Any], ...], kind: Any) -> tuple[Any, int, list[Any]]:
    owner = kind.instance_class
    # A user's class can change without any file of ours changing, so it stays out of the cache.
    built_in = owner.__module__.startswith("urnest.") and "<locals>" not in owner.__qualname__
    label = sha256(f"{owner.__module__}{kind}{methods}".encode()).hexdigest()[:8]

    def copy(function: Any, name: str, **names: Any) -> Any:
        function = stamped(function, owner.__module__ if built_in else __name__, names)
        function.__qualname__ += f"_{owner.__name__}_{name}_{label}"
        return function

    compiled = [
        numba.cfunc(result(Reference(kind), parameters), cache=built_in, **OPTIONS)(
            copy(_forward, name, _method=getattr(owner, name))
        )
        for name, result, parameters in methods
    ]
    context = cpu_target.target_context
    keep = numba.njit(cache=built_in, **CALLED)(copy(_keep, "record"))
    return keep, context.get_abi_sizeof(context.get_value_type(kind)), compiled
