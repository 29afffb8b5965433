"""The one error that users' input raises."""


class DataError(ValueError):
    """Input that cannot be used. The message names the column, the row and the remedy."""
