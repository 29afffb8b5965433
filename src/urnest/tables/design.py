"""Design matrices from formulas.

formulaic parses a formula and decides how its factors are coded. It never sees the data or evaluates
a term: `transforms` interprets those, so a stored recipe holds plain values and no code.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from urnest.errors import DataError
from urnest.tables import transforms
from urnest.tables.columns import Columns, as_number, listing, look_alikes

type Formula = str | Sequence[str] | None
# A variable is a dict: its "name", its expression's "tree", and a factor's "levels", reference first.
type Variable = dict[str, Any]

MOST_COVARIATES = 500
COLLINEAR = 1e-7  # the share of a covariate's spread that the earlier ones must leave unexplained


@dataclass(frozen=True)
class Design:
    """Covariates without an intercept column, and the recipe that builds them for new rows."""

    matrix: np.ndarray
    names: list[str]
    recipe: dict[str, Any]


def formula_columns(formula: Formula, columns: Columns) -> list[str]:
    """The table's columns that a formula reads."""
    return recipe_columns({"variables": _parse(formula, columns)[0]}, columns)


def recipe_columns(recipe: dict[str, Any], columns: Columns) -> list[str]:
    """The table's columns that a recipe reads."""
    names = (name for variable in recipe["variables"] for name in transforms.columns_in(variable["tree"]))
    return list(dict.fromkeys(map(columns.resolve, names)))


def design_matrix(formula: Formula, columns: Columns, *, weights: np.ndarray | None = None) -> Design:
    """The covariates of a formula or a list of names, with factors in treatment coding."""
    weights = np.ones(len(columns)) if weights is None else weights
    variables, terms = _parse(formula, columns)
    for variable in variables:
        _learn_levels(variable, columns, weights)
    blocks = [_block(variable, columns, weights) for variable in variables]
    products = _products(variables, terms, [block.shape[1] for block in blocks])
    names = [
        ":".join(_part_name(variables[which], part, blocks[which].shape[1]) for which, part in product)
        for product in products
    ]
    matrix = _multiply(blocks, products, len(columns))
    _check_rank(matrix if weights.all() else matrix[weights > 0], names)
    return Design(matrix, names, {"variables": variables, "products": products})


def apply_design(recipe: dict[str, Any], columns: Columns) -> np.ndarray:
    """The same covariates for new rows."""
    blocks = [_block(variable, columns, np.ones(len(columns))) for variable in recipe["variables"]]
    return _multiply(blocks, recipe["products"], len(columns))


def _parse(formula: Formula, columns: Columns) -> tuple[list[Variable], list[list[int]]]:
    """The variables, and each term as the positions of the variables that it multiplies."""
    names = [] if formula is None else formula
    if isinstance(names, str):
        names = [names] if names in columns else re.split(r"[+,]", names) if names.strip() else []
        if not all(name in columns for name in names):
            return _parse_formula(str(formula), columns)
    resolved = dict.fromkeys(map(columns.resolve, names))
    return [{"name": name, "tree": {"column": name}} for name in resolved], [
        [i] for i in range(len(resolved))
    ]


def _parse_formula(formula: str, columns: Columns) -> tuple[list[Variable], list[list[int]]]:
    import formulaic  # slow to import, and a sum of columns does without

    advice = (
        "Write covariates alone, as in 'age + region * log(dose)', and put a name with spaces in backticks"
    )
    try:
        parsed = formulaic.Formula(formula.strip().removeprefix("~"))
    except Exception as error:  # its parser raises many kinds
        for name in re.split(r"[+,]", formula):
            if re.fullmatch(r"[\w .]+", name):
                columns.resolve(name.strip())
        raise DataError(f"The formula {formula!r} is not understood. {advice}.") from error
    if not isinstance(parsed, formulaic.formula.SimpleFormula):
        raise DataError(f"The formula {formula!r} has several parts. {advice}.")
    variables: dict[str, Variable] = {}
    terms = []
    for term in parsed:
        names = []
        for factor in term.factors:
            if factor.eval_method.value == "lookup":
                names.append(columns.resolve(factor.expr))
                variables[names[-1]] = {"name": names[-1], "tree": {"column": names[-1]}}
            elif factor.expr != "1":
                tree = transforms.parse(factor.expr)
                plain = tree.get("call") == "C" and tree["of"][0].get("column")
                names.append(factor.expr)
                variables[factor.expr] = {"name": plain or factor.expr.replace("`", ""), "tree": tree}
        if names:
            terms.append([list(variables).index(name) for name in dict.fromkeys(names)])
    return list(variables.values()), terms


def _level_name(level: Any) -> str:
    return f"{level:.15g}" if isinstance(level, float | np.floating) else str(level)


def _levels(tree: transforms.Tree, columns: Columns, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if "column" in tree:
        return columns.labels(tree["column"], spelled=columns.categories(tree["column"]) is not None)
    return pd.factorize(transforms.compute(tree, columns, weights).ravel(), use_na_sentinel=False)


def _learn_levels(variable: Variable, columns: Columns, weights: np.ndarray) -> None:
    """Give a factor its levels: those of the rows that count, in declared or else sorted order."""
    tree, reference = variable["tree"], None
    if tree.get("call") == "C":
        tree, reference = tree["of"][0], tree["reference"]
    elif not ("column" in tree and columns.is_factor(tree["column"])):
        return
    codes, labels = _levels(tree, columns, weights)
    found = {_level_name(label) for label in labels[np.unique(codes[weights > 0])]}
    declared = columns.categories(tree["column"]) if "column" in tree else None
    if declared is None:
        levels = sorted(found, key=lambda level: (np.nan_to_num(as_number(level), nan=np.inf), level))
    else:
        levels = [level for level in map(_level_name, declared) if level in found]
    name = variable["name"]
    if len(levels) < 2:
        raise DataError(f"Covariate {name!r} is constant: always {listing(levels)}. Leave it out.")
    if len(levels) > MOST_COVARIATES:
        raise DataError(
            f"Covariate {name!r} has {len(levels):,} levels ({listing(levels, 3)}). Merge levels."
        )
    if tree is variable["tree"] and declared is None and (twins := look_alikes(levels)):
        raise DataError(
            f"Covariate {name!r} has the levels {twins[0]}. Spell them alike, or write C({name}) if they "
            "differ."
        )
    if reference is not None:
        if _level_name(reference) not in levels:
            raise DataError(f"Covariate {name!r} has no level {reference!r}. Choose from {listing(levels)}.")
        levels.sort(key=lambda level: level != _level_name(reference))
    variable.update(tree=tree, levels=levels)


def _block(variable: Variable, columns: Columns, weights: np.ndarray) -> np.ndarray:
    """A variable's columns: one for a number, one for each level of a factor or function of a basis."""
    tree = variable["tree"]
    sources = transforms.columns_in(tree)
    if not sources:
        raise DataError(f"The formula's term {variable['name']!r} reads no column. Leave it out.")
    if "levels" in variable:
        codes, labels = _levels(tree, columns, weights)
        places = pd.Index(variable["levels"]).get_indexer([_level_name(label) for label in labels])[codes]
        remedy = f"Use one of {listing(variable['levels'])}"
        columns.refuse(sources[0], (places < 0) & (weights > 0), "has levels that the fit never saw", remedy)
        return places[:, None] == np.arange(len(variable["levels"]))
    try:
        block = transforms.compute(tree, columns, weights).reshape(len(columns), -1)
    except DataError as error:
        if "column" in tree and not columns.blank(sources[0]).any():
            raise DataError(f"{error} If it holds categories, write C({sources[0]}).") from None
        raise
    undefined = ~np.isfinite(block).all(axis=1)
    problem = f"makes {variable['name']} infinite or undefined"
    columns.refuse(sources[0], undefined & (weights > 0), problem, "Correct the values or change the formula")
    block[undefined] = 0
    return block


def _products(variables: list[Variable], terms: list[list[int]], widths: list[int]) -> list[list[list[int]]]:
    """Each covariate as the (variable, column of its block) pairs that are multiplied to make it."""
    is_factor = ["levels" in variable for variable in variables]
    if any(len(term) > 1 and is_factor[which] for term in terms for which in term):
        coded = _code_interactions(terms, is_factor)
    else:
        coded = [[(which, is_factor[which]) for which in term] for term in terms]
    parts = [
        [[[which, part] for part in range(skip, widths[which])] for which, skip in term] for term in coded
    ]
    count = sum(np.prod([float(len(choices)) for choices in term]) for term in parts)
    if count > MOST_COVARIATES:
        raise DataError(
            f"The formula makes {count:,.0f} covariates; the limit is {MOST_COVARIATES}. Simplify it."
        )
    return [list(product) for term in parts for product in itertools.product(*term)]


def _code_interactions(terms: list[list[int]], is_factor: list[bool]) -> list[list[tuple[int, bool]]]:
    """Which factors lose their reference level in which terms, from formulaic's coding of a stand-in."""
    import formulaic

    stand_in = pd.DataFrame(
        {
            f"v{which}": pd.Categorical([0, 1]) if factor else [0.0, 1.0]
            for which, factor in enumerate(is_factor)
        }
    )
    formula = " + ".join(":".join(f"v{which}" for which in term) for term in terms)
    structure = formulaic.model_matrix(formula, stand_in, context={}).model_spec.structure
    scoped = (term.factors for row in structure for term in row.scoped_terms if term.factors)
    return [[(int(part.factor.expr[1:]), part.reduced) for part in factors] for factors in scoped]


def _part_name(variable: Variable, part: int, width: int) -> str:
    if "levels" in variable:
        return f"{variable['name']}={variable['levels'][part]}"
    return variable["name"] if width == 1 else f"{variable['name']}.{part + 1}"


def _multiply(blocks: list[np.ndarray], products: list[list[list[int]]], rows: int) -> np.ndarray:
    matrix = np.ones((rows, len(products)))
    for position, product in enumerate(products):
        for which, part in product:
            matrix[:, position] *= blocks[which][:, part]
    return matrix


def _check_rank(matrix: np.ndarray, names: list[str]) -> None:
    if not names:
        return
    centred = matrix - matrix.mean(axis=0)
    spread = np.abs(centred).max(axis=0)
    constant = np.flatnonzero(spread <= 1e-12 * np.abs(matrix).max(axis=0))
    if len(constant):
        raise DataError(
            f"Covariate {listing(names[position] for position in constant)} is constant, so its effect "
            "cannot be told from the baseline. Leave it out."
        )
    centred /= spread
    triangle = np.asarray(np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r"))
    # Centred, n rows span n - 1 directions, so a wide matrix also shows a zero on the diagonal.
    dependent = np.flatnonzero(np.abs(np.diag(triangle)) < COLLINEAR)
    if len(dependent):
        last = dependent[0]
        shares = np.linalg.solve(triangle[:last, :last], triangle[:last, last])
        others = listing(names[position] for position in np.flatnonzero(np.abs(shares) > 1e-5))
        raise DataError(
            f"Covariate {names[last]!r} is collinear with {others}, so their effects cannot be told apart. "
            "Leave one of them out."
        )
