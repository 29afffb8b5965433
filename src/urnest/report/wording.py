"""Numbers as a reader wants them."""

import math


def number(value: float, figures: int = 3) -> str:
    """So many significant figures, or all the whole ones."""
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{figures}g}"
    return f"{value:,.{max(0, figures - 1 - math.floor(math.log10(abs(value))))}f}"
