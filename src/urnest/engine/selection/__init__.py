"""Samplers for a parameter theta and a non-decreasing chance w(x) that a value x is observed.

Here w is always a staircase. ``steps`` draws it from a Dirichlet process, with free thresholds.
``curves`` draws it from a few ramps and cliffs, over fixed cells. Both see a model through ``target``.
"""
