"""A folder with a JSON file for each finished replicate, and one that says whose they are."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from urnest.errors import DataError, listed
from urnest.lab.replicate import Plan, Record
from urnest.results.fingerprint import fingerprint
from urnest.results.writing import Target, replacing
from urnest.version import VERSION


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
    except OSError, ValueError:
        return None
    return found if isinstance(found, dict) else None


def _write(path: Path, value: dict[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value), encoding="utf-8")


def _identity(plan: Plan, size: int) -> dict[str, Any]:
    """The plan in words. One simulated table catches a change in the truth that the words would miss."""
    table = plan.simulate(size, 0)[1].to_csv(float_format="%.9g")
    parts = {each.name: fingerprint(getattr(plan, each.name)) for each in dataclasses.fields(plan)}
    return parts | {
        "version": VERSION,
        "checked_size": size,
        "data": hashlib.sha256(table.encode()).hexdigest(),
    }
