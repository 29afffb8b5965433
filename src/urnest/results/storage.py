"""A fit as a netCDF file that ArviZ opens. It holds arrays and JSON: no pickle, and no code.

The groups are those of ``Fit.to_datatree``. The root's attribute ``urnest`` is JSON with the model, its
priors, the run, and whatever netCDF would not give back exactly, such as labels of mixed types.
"""

from __future__ import annotations

import dataclasses
import datetime
import json
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from urnest.errors import DataError
from urnest.priors.parsing import Arithmetic
from urnest.priors.urns import Urn
from urnest.results.writing import Target, replacing
from urnest.version import VERSION

if TYPE_CHECKING:
    from urnest.results.fit import Fit

FORMAT = 1
MOST_BYTES = 8 * 2**30
GROUPS = {"posterior": "posterior", "nuisance": "nuisance", "data": "observed_data"}  # attribute: group
TIMES = {"timestamp": pd.Timestamp, "date": datetime.date.fromisoformat, "timedelta": pd.Timedelta}


def save(fit: Fit, path: Target) -> None:
    """Write ``fit`` to ``path``."""
    rows = fit.data.sizes.get("unit", max(fit.data.sizes.values(), default=1))  # that an urn draws
    groups = {group: node.to_dataset() for group, node in fit.to_datatree().children.items()}
    record = {
        "model": fit.model,
        "priors": fit.priors,
        "run": fit.run,
        "command": fit.command,
        "version": fit.version,
        "sensitivity": None if fit.known_sensitivity is None else fit.known_sensitivity.to_dict("list"),
        "datasets": {name: _what_netcdf_loses(getattr(fit, name)) for name in GROUPS},
    }
    text = json.dumps(encode(record, rows))
    attrs = {
        "inference_library": "urnest",
        "inference_library_version": VERSION,
        "urnest_format": FORMAT,
        "urnest": text,
        "urnest_crc32": zlib.crc32(text.encode()),
    }
    tree = xr.DataTree.from_dict(
        {"/": xr.Dataset(attrs=attrs)} | {g: _storable(each) for g, each in groups.items()}
    )
    with replacing(path) as draft:
        tree.to_netcdf(draft, engine="h5netcdf")


def read(path: Target) -> tuple[Any, dict[str, xr.Dataset]]:
    """A stored fit's record, still encoded, and its groups."""
    if not Path(path).expanduser().is_file():
        raise DataError(f"There is no file {path}. Check the path.")
    with xr.open_datatree(Path(path).expanduser(), engine="h5netcdf", create_default_indexes=False) as tree:
        if "urnest_format" not in tree.attrs:
            raise DataError(f"{path} is not a fit that urnest saved. Give a file from `out` or fit.save.")
        if tree.attrs["urnest_format"] > FORMAT:
            raise DataError(
                f"{path} was saved by a newer urnest ({tree.attrs.get('inference_library_version')}), in "
                f"format {tree.attrs['urnest_format']}; this one reads format {FORMAT}. Upgrade urnest."
            )
        if tree.nbytes > MOST_BYTES:
            raise DataError(f"{path} unpacks to {tree.nbytes >> 30} GB; the limit is {MOST_BYTES >> 30} GB.")
        if zlib.crc32(tree.attrs["urnest"].encode()) != tree.attrs["urnest_crc32"]:
            raise ValueError("its description fails its checksum")
        return json.loads(tree.attrs["urnest"]), {
            name: tree[group].to_dataset().load() for name, group in GROUPS.items()
        }


def restore(stored: xr.Dataset, lost: dict[str, Any]) -> xr.Dataset:
    """The Dataset that was saved."""
    variables = {}
    for name, about in lost["variables"].items():
        values = stored.variables[name].values
        if "values" in about:
            values = np.fromiter(about["values"], object, values.size).reshape(values.shape)
        elif "crc32" in about and _checksum(values) != about["crc32"]:
            raise ValueError(f"the labels {name} fail their checksum")
        variables[name] = xr.Variable(
            stored.variables[name].dims, values.astype(about["dtype"], copy=False), about["attrs"]
        )
    coords = {name: variables.pop(name) for name in lost["coords"]}
    return xr.Dataset(variables, coords, lost["attrs"])


def _is_text(values: np.ndarray) -> bool:
    """Whether netCDF can hold these values as they are, as strings."""
    return all(isinstance(value, str) and value.isprintable() for value in values.ravel().tolist())


def _checksum(labels: np.ndarray) -> int:
    return zlib.crc32("\n".join(labels.ravel().tolist()).encode())


def _what_netcdf_loses(dataset: xr.Dataset) -> dict[str, Any]:
    variables: dict[Any, dict[str, Any]] = {}
    for name, variable in dataset.variables.items():
        values = variable.values
        variables[name] = {"dtype": values.dtype.str, "attrs": variable.attrs}
        if values.dtype.kind in "OU":
            variables[name] |= (
                {"crc32": _checksum(values)} if _is_text(values) else {"values": list(values.flat)}
            )
    return {"attrs": dataset.attrs, "coords": list(dataset.coords), "variables": variables}


def _storable(dataset: xr.Dataset) -> xr.Dataset:
    variables = {}
    for name, variable in dataset.variables.items():
        values, packing = variable.values, {}
        if values.dtype.kind in "OU":
            texts = [text if text.isprintable() else ascii(text)[1:-1] for text in map(str, values.flat)]
            values = np.array(texts, dtype=object if texts else str).reshape(values.shape)
        elif values.ndim and values.size:
            packing = {"zlib": True, "complevel": 1, "fletcher32": True}
        variables[name] = xr.Variable(variable.dims, values, encoding=packing)
    coords = {name: variables.pop(name) for name in dataset.coords}
    return xr.Dataset(variables, coords)


def encode(value: Any, rows: int) -> Any:
    """``value`` as JSON. Every dict is one tagged value. An urn's function is tabulated up to ``rows``."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if isinstance(value, Urn) and callable(value.new) and not isinstance(value.new, Arithmetic):
        value = dataclasses.replace(value, new=tuple(map(value.new, range(2, rows + 1))))
    match value:
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [encode(entry, rows) for entry in value]
        case tuple() | np.ndarray():
            return {"tuple": [encode(entry, rows) for entry in value]}
        case Mapping():
            return {"dict": [[encode(key, rows), encode(entry, rows)] for key, entry in value.items()]}
        case datetime.datetime() | np.datetime64():
            return {"timestamp": pd.Timestamp(value).isoformat()}
        case datetime.date():
            return {"date": value.isoformat()}
        case datetime.timedelta() | np.timedelta64():
            return {"timedelta": str(pd.Timedelta(value))}
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("urnest."):
        stated = (field.name for field in dataclasses.fields(value) if field.init)
        return {
            "class": type(value).__name__,
            "fields": {name: encode(getattr(value, name), rows) for name in stated},
        }
    if callable(value) or dataclasses.is_dataclass(value):
        return {"code": getattr(value, "__name__", type(value).__name__)}
    return str(value)


def decode(stored: Any, find_class: Callable[[str], type]) -> Any:
    """The value that ``encode`` was given. Only classes that ``find_class`` allows are built."""
    match stored:
        case list():
            return [decode(entry, find_class) for entry in stored]
        case {"tuple": entries}:
            return tuple(decode(entries, find_class))
        case {"dict": pairs}:
            return dict(decode(pairs, find_class))
        case {"class": name, "fields": fields}:
            return find_class(name)(**{key: decode(entry, find_class) for key, entry in fields.items()})
        case {"code": name}:
            raise DataError(
                f"This fit's model uses your own code ({name}), and a stored fit holds none. "
                "Define the model again, and load the fit with un.load(path, model=model)."
            )
        case dict():
            ((kind, text),) = stored.items()
            return TIMES[kind](text)  # type: ignore[operator]
    return stored
