"""What can be wrong with a fit."""

from __future__ import annotations

from typing import Literal, NamedTuple

from urnest.errors import listed as listed


class Problem(NamedTuple):
    """A "failure" means that the numbers cannot be trusted; a "caution" limits what they mean."""

    code: str
    severity: Literal["caution", "failure"]
    message: str
