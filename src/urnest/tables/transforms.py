"""The expressions that a formula may hold, such as `log(dose + 1)`, interpreted and never evaluated."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from urnest.errors import DataError
from urnest.tables.columns import Columns

ELEMENTWISE: dict[str, Callable[..., np.ndarray]] = {
    "I": np.asarray,
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
SCALINGS = ("center", "scale", "standardize")
BASES = ("poly", "bs", "cr")
LARGEST_BASIS = 50
KNOWN = ", ".join(["C", *ELEMENTWISE, *SCALINGS, *BASES])

# An expression is kept as a tree of JSON values, so that a stored fit holds no code:
#   {"column": name}, {"constant": value}, {"call": name, "of": [trees], "options": {}, "state": {}}
Tree = dict[str, Any]
CALLS = {**ELEMENTWISE, **{kind.__name__: function for kind, function in OPERATORS.items()}}


def parse(text: str) -> Tree:
    """The tree of an expression, in which backticks may quote a column's name."""
    quoted: dict[str, str] = {}

    def placeholder(match: re.Match[str]) -> str:
        name = f"_quoted_{len(quoted)}"
        quoted[name] = match[1]
        return name

    def tree(node: ast.expr) -> Tree:
        match node:
            case ast.Name() | ast.Attribute(value=ast.Name() | ast.Attribute()):  # R's names hold dots
                return {"column": quoted.get(ast.unparse(node), ast.unparse(node))}
            case ast.Constant(value=int() | float() | str() as value):
                return {"constant": value}
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in OPERATORS:
                return {"call": type(sign).__name__, "of": [tree(left), tree(right)]}
            case ast.UnaryOp(ast.USub(), operand):
                return {"call": "USub", "of": [tree(operand)]}
            case ast.Call(function, [first, *rest], keywords):
                name = ast.unparse(function).removeprefix("np.")
                if name in ("C", "factor"):
                    return {"call": "C", "of": [tree(first)], "reference": _reference(rest, keywords)}
                if name in (*ELEMENTWISE, *SCALINGS) and not rest and not keywords:
                    return {"call": name, "of": [tree(first)]}
                if name in BASES and len(rest) <= 1:
                    options = {word.arg: ast.literal_eval(word.value) for word in keywords}
                    options |= {"degree" if name == "poly" else "df": ast.literal_eval(size) for size in rest}
                    return {"call": name, "of": [tree(first)], "options": options}
        raise ValueError(ast.unparse(node))

    try:
        return tree(ast.parse(re.sub(r"`([^`]*)`", placeholder, text).strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise DataError(
            f"The formula's term {text!r} is not understood. A term may hold columns, arithmetic, "
            f"comparisons and {KNOWN}. Compute anything else as a column of its own."
        ) from error


def _reference(arguments: list[ast.expr], keywords: list[ast.keyword]) -> Any:
    """The level in C(x, "a"), C(x, reference="a"), C(x, Treatment("a")) or C(x, contr.treatment("a"))."""
    match [*arguments, *(word.value for word in keywords)]:
        case []:
            return None
        case [ast.Call(function, inner, words)] if ast.unparse(function) in ("Treatment", "contr.treatment"):
            return _reference(inner, words)
        case [ast.Constant(value=int() | float() | str() as level)]:
            return level
    raise ValueError("only treatment coding is known")


def columns_in(tree: Tree) -> list[str]:
    """The columns that an expression reads."""
    if "column" in tree:
        return [tree["column"]]
    return [name for branch in tree.get("of", ()) for name in columns_in(branch)]


def compute(tree: Tree, columns: Columns, weights: np.ndarray) -> np.ndarray:
    """An expression's values. The first use notes in the tree what it learns from the data."""
    match tree:
        case {"column": name}:
            return columns.durations(name)
        case {"constant": int() | float() as value}:
            return np.full(len(columns), float(value))
        case {"call": "Eq" | "NotEq" as call, "of": [{"column": name}, {"constant": str(level)}]}:
            codes, labels = columns.labels(name)
            matches = np.array([str(label) == level for label in labels])[codes]
            return (matches == (call == "Eq")).astype(np.float64)
        case {"call": call, "of": branches} if call in CALLS:
            with np.errstate(all="ignore"):
                return CALLS[call](*(compute(branch, columns, weights) for branch in branches)).astype(float)
        case {"call": call, "of": [branch]} if call in SCALINGS:
            return _scaled(tree, compute(branch, columns, weights), weights)
        case {"call": call, "of": [branch]} if call in BASES:
            return _basis(tree, compute(branch, columns, weights), weights)
    raise DataError("A formula does arithmetic on numbers only: C() and text cannot stand inside a term.")


def _scaled(tree: Tree, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if "state" not in tree:
        used = np.isfinite(values)
        mean = weights[used] @ values[used] / max(weights[used].sum(), 1)
        sd = np.sqrt(weights[used] @ (values[used] - mean) ** 2 / max(weights[used].sum() - 1, 1))
        tree["state"] = {"mean": float(mean), "sd": 1.0 if tree["call"] == "center" else float(sd) or 1.0}
    return (values - tree["state"]["mean"]) / tree["state"]["sd"]


def _basis(tree: Tree, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from formulaic.transforms import TRANSFORMS

    call, options = tree["call"], tree["options"]
    if not all(
        key in ("df", "degree") and size in range(1, LARGEST_BASIS + 1) for key, size in options.items()
    ):
        raise DataError(f"{call}() takes `df` or `degree`, a whole number from 1 to {LARGEST_BASIS}.")
    if not np.isfinite(values).all():
        return values
    fixed = {"poly": {}, "bs": {"extrapolation": "extend"}, "cr": {"constraints": "center"}}[call]
    try:
        if "state" not in tree:
            state: dict[str, Any] = {}
            repeats = np.ceil(weights / max(1, weights.sum() / 1e6)).astype(int)
            TRANSFORMS[call](np.repeat(values, repeats), **options, **fixed, _state=state)
            tree["state"] = {key: _listed(entry) for key, entry in state.items()}
        state = {
            key: np.array(part) if isinstance(part, list) else part for key, part in tree["state"].items()
        }
        basis = TRANSFORMS[call](values, **options, **fixed, _state=state).__wrapped__
    except (ValueError, TypeError, ZeroDivisionError) as error:
        raise DataError(f"{call}() cannot be built on {columns_in(tree)}: {error}") from error
    return np.column_stack(list(basis.values())) if isinstance(basis, dict) else np.asarray(basis)


def _listed(entry: Any) -> Any:
    """formulaic's state as JSON values. Its dicts are keyed 0, 1, 2, ..."""
    return np.asarray([entry[key] for key in sorted(entry)] if isinstance(entry, dict) else entry).tolist()
