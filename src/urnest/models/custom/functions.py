"""Check and compile the functions that a user writes."""

import inspect
import json
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from types import CellType, FunctionType
from typing import Any

import numba
from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.cpython.unsafe import tuple as unsafe_tuples
from numba.np.unsafe import ndarray as unsafe_arrays

from urnest.engine.jit import OPTIONS
from urnest.errors import DataError, listed
from urnest.priors.distributions import Distribution
from urnest.results.fingerprint import fingerprint, is_helper, referred_to

# Names that a fit, a simulator or their results already use.
_TAKEN = {
    *("chain", "draw", "unit", "n", "seed", "joint", "mixing", "base", "frequency", "columns", "missing"),
    *("drop_missing", "table", "sampling", "selection", "selected", "population", "weight", "minimum"),
    *("resolution", "rounding", "self"),
}
# Numba's intrinsics, whose annotations describe only their typing stage.
to_fixed_tuple: Any = unsafe_arrays.to_fixed_tuple
tuple_setitem: Any = unsafe_tuples.tuple_setitem
_classes: dict[str, Any] = {}
_compiling = threading.Lock()


def check_priors(label: str, priors: Any, supports: Collection[str], *, learnable: bool = False) -> None:
    """Refuse what is not a mapping from names to continuous distributions."""
    if not isinstance(priors, Mapping) or not priors:
        raise DataError(f"`{label}` is {priors!r}. Give priors by name, such as {{'slope': Normal(0, 1)}}.")
    for name, prior in priors.items():
        if not isinstance(prior, Distribution) or prior.support not in supports:
            raise DataError(
                f"`{label}` has {prior!r} for {name}. Give a distribution such as Normal or Gamma."
            )
        if prior.learned and not learnable:
            raise DataError(f"`{label}` has {prior!r} for {name}. Give numbers as its parameters.")


def leading_arguments(log_density: Any, trailing: Sequence[str]) -> tuple[str, ...]:
    """The names of the arguments that take data. They come before those for the ``trailing`` names."""
    if not inspect.isfunction(getattr(log_density, "py_func", log_density)):
        raise DataError(f"`log_density` is {log_density!r}. Give a function written with def or lambda.")
    names = tuple(inspect.signature(log_density).parameters)
    if len(names) <= len(trailing) or names[-len(trailing) :] != tuple(trailing):
        raise DataError(
            f"`log_density` takes ({', '.join(names)}). It must take the data first, and then "
            f"{', '.join(map(str, trailing))}, in that order."
        )
    if taken := _TAKEN.intersection(names):
        raise DataError(
            f"`log_density` has the argument {listed(sorted(taken))}, which urnest uses. Rename it."
        )
    return names[: -len(trailing)]


def compile_function(label: str, function: Any, arguments: int, results: int | None = None) -> Any:
    """A function of numbers that returns one number, or a tuple of ``results``."""
    result = types.float64 if results is None else types.UniTuple(types.float64, results)
    compiled = _with_helpers(function, ())
    try:
        compiled.compile(result(*[types.float64] * arguments))
    except (NumbaError, UnsupportedBytecodeError, TypeError) as error:
        returns = "one number" if results is None else f"a tuple of {results} numbers"
        lines = [
            line for line in str(error).splitlines() if line.strip() and "Failed in nopython" not in line
        ]
        raise DataError(
            f"`{label}` does not compile. It takes numbers and must return {returns}, using only arithmetic, "
            "loops, math, NumPy and your own such functions; SciPy is not available. Numba says:\n"
            + "\n".join(lines[:12])
        ) from None
    return compiled


def _with_helpers(function: Any, callers: tuple[Any, ...]) -> Any:
    """The function for Numba, with the plain functions that it calls made ready too."""
    function = getattr(function, "py_func", function)
    callers = (*callers, function)
    used = {
        name: _with_helpers(value, callers) if is_helper(value, function) and value not in callers else value
        for name, value in referred_to(function).items()
    }
    cells = tuple(CellType(used[name]) for name in function.__code__.co_freevars)
    copy = FunctionType(function.__code__, function.__globals__ | used, None, function.__defaults__, cells)
    # Inlined into a loop over rows, it can be vectorised, and what does not depend on the row is done once.
    options: dict[str, Any] = OPTIONS | {"_nrt": True, "forceinline": True}
    return numba.njit(**options)(copy)


def record_class(build: Callable[..., Any], *arguments: Any) -> Any:
    """``build(*arguments)``, done again only if a function among them, or something it uses, has changed."""
    key = json.dumps([build.__qualname__, fingerprint(arguments)])
    with _compiling:
        if key not in _classes:
            _classes[key] = kind = build(*arguments)
            kind.__reduce__ = lambda record: (_restore, (build, arguments, tuple(record)))
    return _classes[key]


def _restore(build: Callable[..., Any], arguments: tuple[Any, ...], fields: tuple[Any, ...]) -> Any:
    return record_class(build, *arguments)(*fields)


def call(label: str, compiled: Any, names: Sequence[str], values: Any) -> Any:
    """A compiled function's result. What it raises is reported with the arguments."""
    try:
        return compiled(*map(float, values))
    except Exception as error:
        raise DataError(f"`{label}` raised {error!r} at {written(names, values)}. Correct it.") from None


def written(names: Sequence[str], values: Any) -> str:
    return ", ".join(f"{name}={value:.6g}" for name, value in zip(names, values, strict=True))


def check_truth(
    simulator: Any, truth: Mapping[str, Any], needed: Collection[str], others: Collection[str] = ()
) -> None:
    """Refuse to simulate without a simulator, or without a value for each parameter."""
    if not callable(simulator):
        raise DataError("This model has no `simulator`. Give it one as its second argument.")
    if unknown := truth.keys() - {*needed, *others}:
        raise DataError(
            f"There is no parameter {min(unknown)}. Choose from {listed([*needed, *others], 30)}."
        )
    if absent := [name for name in needed if name not in truth]:
        raise DataError(f"To simulate, give a true value for {listed(absent, 30)}.")
