"""Tell whether a value that may hold a user's functions has changed, even between processes."""

import dataclasses
import hashlib
import inspect
import re
from collections.abc import Mapping
from functools import partial
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

_DEEPEST = 10


def fingerprint(value: Any, depth: int = 0) -> Any:
    """A description in JSON. A function is described by its code, and by the settings and helpers it uses."""
    inner = partial(fingerprint, depth=depth + 1)
    if depth > _DEEPEST or inspect.ismodule(value):
        return getattr(value, "__name__", type(value).__name__)
    if inspect.isfunction(value := getattr(value, "py_func", value)):
        used = {
            name: each if is_helper(each, value) or not inspect.isfunction(each) else each.__qualname__
            for name, each in referred_to(value).items()
        }
        return inner([value.__code__, value.__defaults__, used])
    match value:
        case CodeType():
            return [value.co_code.hex(), inner(value.co_consts), list(value.co_names)]
        case partial():
            return inner([value.func, value.args, value.keywords])
        case Mapping():
            return [[str(name), inner(part)] for name, part in value.items()]
        case list() | tuple():
            return [inner(part) for part in value]
        case set() | frozenset():
            return sorted(map(repr, value))
        case np.ndarray() | pd.Series() | pd.DataFrame():  # whose repr leaves out the middle
            return hashlib.sha256(repr(np.asarray(value).tolist()).encode()).hexdigest()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        stated = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
        return [type(value).__name__, fingerprint(stated, depth)]
    return re.sub(r" at 0x\w+", "", repr(value))


def referred_to(function: Any) -> dict[str, Any]:
    """The global and enclosing variables that a function names."""

    def names(code: CodeType) -> list[str]:
        nested = (part for part in code.co_consts if isinstance(part, CodeType))
        return [*code.co_names, *(name for part in nested for name in names(part))]

    scope = function.__globals__
    found = {name: scope[name] for name in names(function.__code__) if name in scope}
    return found | dict(inspect.getclosurevars(function).nonlocals)


def is_helper(value: Any, function: Any) -> bool:
    """Whether a value is a plain function from the same package as ``function``, rather than a library's."""
    return (
        inspect.isfunction(value)
        and str(value.__module__).split(".")[0] == str(function.__module__).split(".")[0]
    )
