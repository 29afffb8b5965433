"""Priors typed as in Python. The text is parsed and interpreted, never evaluated."""

import ast
import difflib
import importlib
import inspect
import math
import operator
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import urnest.priors
from urnest.errors import DataError
from urnest.priors.prior import Prior

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "log": math.log,
    "exp": math.exp,
    "sqrt": math.sqrt,
    "min": min,
    "max": max,
}


def prior_classes() -> dict[str, type[Prior]]:
    """The package's own priors, by name."""
    for module in pkgutil.iter_modules(urnest.priors.__path__, "urnest.priors."):
        importlib.import_module(module.name)
    found: list[type[Any]] = [Prior]
    for known in found:
        found += known.__subclasses__()
    return {
        each.__name__: each
        for each in found
        if each.__module__.startswith("urnest.") and not inspect.isabstract(each)
    }


def parse_prior(text: str) -> Any:
    """The value of text such as "DirichletProcess(Gamma(2, 1), base=Normal(0, 3))".

    Numbers with arithmetic, strings, tuples, dicts and ``lambda i: 1 / i**2`` may stand inside, or alone.
    """
    try:
        return _value(ast.parse(text.strip(), mode="eval").body, {})
    except DataError:
        raise
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise DataError(
            f"{text[:200]!r} is not understood: {reason}. Write it like 'Normal(0, 2)'."
        ) from error


@dataclass(frozen=True, repr=False)
class Arithmetic:
    """A typed ``lambda`` of one number. Unlike a function, it can be pickled and stored."""

    text: str

    @cached_property
    def _tree(self) -> Any:
        return ast.parse(self.text, mode="eval").body

    def __call__(self, number: float) -> float:
        try:
            return float(_value(self._tree.body, {self._tree.args.args[0].arg: number}))
        except (ValueError, TypeError, ArithmeticError) as error:
            raise DataError(f"{self.text} has no value at {number}: {error}. Correct it.") from error

    def __repr__(self) -> str:
        return self.text


def _value(node: ast.expr, names: dict[str, float]) -> Any:
    match node:
        case ast.Constant(value=None | int() | float() | str() as value):
            return value
        case ast.Name(name) if name in names or name == "inf":
            return names.get(name, math.inf)
        case ast.Tuple(parts) | ast.List(parts):
            return tuple(_value(part, names) for part in parts)
        case ast.Dict(keys, values):
            return {
                key and _value(key, names): _value(each, names)
                for key, each in zip(keys, values, strict=True)
            }
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](float(_value(operand, names)))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](float(_value(left, names)), float(_value(right, names)))
        case ast.Lambda(ast.arguments(args=[_])):
            return Arithmetic(ast.unparse(node))
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("un" | "urnest" | "np" | "math"), name)):
            arguments = [_value(part, names) for part in node.args]
            if name in _FUNCTIONS and not node.keywords:
                return _FUNCTIONS[name](*map(float, arguments))
            return _build(
                name, arguments, {str(word.arg): _value(word.value, names) for word in node.keywords}
            )
    raise ValueError(f"{ast.unparse(node)[:80]} is not a number or a prior")


def _build(name: str, arguments: list[Any], keywords: dict[str, Any]) -> Prior:
    classes = prior_classes()
    if name not in classes:
        near = difflib.get_close_matches(name, classes, n=1)
        advice = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(sorted(classes))}."
        raise DataError(f"There is no prior {name}. {advice}")
    try:
        inspect.signature(classes[name]).bind(*arguments, **keywords)
    except TypeError as error:
        wanted = ", ".join(field.name for field in fields(classes[name]))
        raise DataError(f"{name}: {error}. Write {name}({wanted}).") from error
    return classes[name](*arguments, **keywords)
