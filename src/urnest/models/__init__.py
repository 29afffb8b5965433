"""A folder per model."""
