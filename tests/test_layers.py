"""Imports run one way."""

import ast
from pathlib import Path

import urnest

SHARED = ["models.mixture", "models.hazard", "models.selection"]
LAYERS = ["version", "errors", "priors", "engine", "tables", "report", "theory", "results", *SHARED, "models"]
LAYERS += ["lab", "instruments", "loading", "examples", "", "cli", "__main__"]
PACKAGE = Path(urnest.__file__).parent


def folder(module):
    parts = module.split(".")[1:]
    return ".".join(parts[: 2 if parts[:1] == ["models"] else 1])


def rank(name):
    return LAYERS.index(name if name in LAYERS else "models")


def test_each_layer_imports_only_from_earlier_ones_and_no_model_from_another():
    edges = set()
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = folder(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                )
                edges |= {(own, folder(name)) for name in names if name.split(".")[0] == "urnest"}
    assert ("cli", "tables") in edges
    # The bare package loads its names lazily, which is how `loading` finds a stored model's class.
    backward = {(own, used) for own, used in edges if own != used and rank(used) >= rank(own)}
    assert backward <= {("loading", "")}
