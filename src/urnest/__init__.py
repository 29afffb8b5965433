"""Bayesian inference on a few parameters when a nuisance distribution is unknown.

Public names load on first use, so that the command's help imports neither Numba nor pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
