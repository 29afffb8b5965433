"""A stored fit back into its model."""

from typing import Any

import pandas as pd

import urnest
from urnest.errors import DataError
from urnest.priors.parsing import Arithmetic, prior_classes
from urnest.results import storage
from urnest.results.fit import Fit, PriorInForce, Run
from urnest.results.model import Model
from urnest.results.writing import Target


def load(path: Target, *, model: Model | None = None) -> Fit:
    """The fit that ``Fit.save`` wrote. Nothing in the file is unpickled or evaluated.

    Args:
        path: The netCDF file.
        model: The model that was fitted. Only one that holds your own functions has to be given.
    """
    try:
        encoded, groups = storage.read(path)
        record: dict[str, Any] = {}
        for key, value in encoded["dict"]:
            record[key] = model if key == "model" and model else storage.decode(value, _known_class)
        data, posterior, nuisance = (
            storage.restore(groups[name], record["datasets"][name])
            for name in ("data", "posterior", "nuisance")
        )
        fit = record["model"].fit_class(
            record["model"], data, record["priors"], posterior, nuisance, record["run"]
        )
        fit.command, fit.version = record["command"], record["version"]
        if record["sensitivity"] is not None:
            fit.known_sensitivity = pd.DataFrame(record["sensitivity"])
    except DataError, MemoryError:
        raise
    except Exception as error:  # HDF5 reports damage in many ways
        raise DataError(
            f"{path} is damaged, or is not a stored fit ({error}). Use another copy, or fit again."
        ) from error
    return fit


def _known_class(name: str) -> type:
    found = getattr(urnest, name) if name in dir(urnest) else None
    if isinstance(found, type) and issubclass(found, Model):
        return found
    known: dict[str, type] = {each.__name__: each for each in (PriorInForce, Run, Arithmetic)}
    known |= prior_classes()
    if name not in known:
        raise DataError(f"The stored fit uses {name!r}, which this version does not know. Upgrade urnest.")
    return known[name]
