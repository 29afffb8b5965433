"""Poisson counts whose rate has an unknown distribution."""
