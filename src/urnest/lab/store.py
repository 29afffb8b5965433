"""A folder with a JSON file for each finished replicate, and one that says whose they are."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import json
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

from urnest.errors import DataError, listed
from urnest.lab.replicate import Plan, Record
from urnest.results.writing import Target, replacing
from urnest.version import VERSION

_DEEPEST = 8


class Store:
    """The replicates of one plan. A folder that holds another plan's is refused."""

    def __init__(self, path: Target, plan: Plan, size: int) -> None:
        self._folder = Path(path).expanduser()
        label = self._folder / "study.json"
        stored = _read(label)
        if stored is None and (
            self._folder.is_file() or any(self._folder.glob("n*-*.json")) or label.exists()
        ):
            raise DataError(f"{path} holds something other than a study. Give a new folder as `store`.")
        current = _identity(plan, (stored or {}).get("checked_size", size))
        if stored is None:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise DataError(f"{path} cannot be made: {error.strerror}. Choose another place.") from error
            _write(label, current)
        elif differs := [name for name in current if stored.get(name) != current[name]]:
            raise DataError(
                f"{path} holds a study that differs in its {listed(differs)}. Give a new folder as `store`."
            )

    def _path(self, size: int, number: int) -> Path:
        return self._folder / f"n{size}-{number}.json"

    def finished(self, keys: Iterable[tuple[int, int]]) -> dict[tuple[int, int], Record]:
        """The replicates that are stored. One that failed, or whose file is damaged, is tried again."""
        records = {key: _read(self._path(*key)) for key in keys}
        return {key: record for key, record in records.items() if record and "estimates" in record}

    def add(self, record: Record) -> None:
        _write(self._path(record["n"], record["replicate"]), record)


def _read(path: Path) -> dict[str, Any] | None:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return found if isinstance(found, dict) else None


def _write(path: Path, value: dict[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value), encoding="utf-8")


def _identity(plan: Plan, size: int) -> dict[str, Any]:
    """The plan in words. One simulated table catches a change in the truth that the words would miss."""
    table = plan.simulate(size, 0)[1].to_csv(float_format="%.9g")
    parts = {each.name: _describe(getattr(plan, each.name)) for each in dataclasses.fields(plan)}
    return parts | {
        "version": VERSION,
        "checked_size": size,
        "data": hashlib.sha256(table.encode()).hexdigest(),
    }


def _describe(value: Any, depth: int = 0) -> Any:
    """JSON that is the same in every process, and changes when a function or what it refers to does."""
    inner = partial(_describe, depth=depth + 1)
    if depth > _DEEPEST or inspect.ismodule(value):
        return getattr(value, "__name__", type(value).__name__)
    if inspect.isfunction(value := getattr(value, "py_func", value)):
        used = inspect.getclosurevars(value)
        own = {name: each for name, each in used.globals.items() if _belongs(each, value.__module__)}
        return inner([value.__code__, value.__defaults__, {**used.nonlocals, **own}])
    match value:
        case CodeType():
            return [value.co_code.hex(), inner(value.co_consts), list(value.co_names)]
        case partial():
            return inner([value.func, value.args, value.keywords])
        case Mapping():
            return {str(name): inner(part) for name, part in value.items()}
        case list() | tuple():
            return [inner(part) for part in value]
        case set() | frozenset():
            return sorted(map(repr, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        stated = {each.name: getattr(value, each.name) for each in dataclasses.fields(value) if each.compare}
        return [type(value).__name__, _describe(stated, depth)]
    return re.sub(r" at 0x\w+", "", repr(value))


def _belongs(value: Any, module: str) -> bool:
    """Whether a global is a setting or a helper of the user's, rather than a library's function."""
    return not callable(value) or getattr(value, "__module__", module) == module
