"""Samplers as Numba kernels on arrays. Nothing here knows a model by name."""
