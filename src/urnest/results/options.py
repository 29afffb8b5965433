"""Record the arguments of a call to ``fit``."""

from typing import Any

import numpy as np
import pandas as pd


def fit_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options among ``locals()`` at the top of a ``fit`` method, as JSON values."""
    return {
        name: _plain(value) for name, value in arguments.items() if name not in ("self", "table", "sampling")
    }


def _plain(value: Any) -> Any:
    if pd.api.types.is_list_like(value):
        return [_plain(part) for part in value]
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, bool | int | float) else str(value)
