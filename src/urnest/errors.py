"""The one error that users' input raises."""

from collections.abc import Iterable


class DataError(ValueError):
    """Input that cannot be used. The message names the column, the row and the remedy."""


def listed(labels: Iterable[object], most: int = 5) -> str:
    """The first few labels, for a message."""
    names = [str(label) for label in labels]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
