"""What can be wrong with a fit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple


class Problem(NamedTuple):
    """A "failure" means that the numbers cannot be trusted; a "caution" limits what they mean."""

    code: str
    severity: Literal["caution", "failure"]
    message: str


def listed(labels: Iterable[object], most: int = 5) -> str:
    """The first few labels, for a message."""
    names = [str(label) for label in labels]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
