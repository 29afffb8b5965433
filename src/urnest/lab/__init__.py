"""Simulation studies over any model: simulate and fit over a grid of sizes, and tabulate what happened."""

from urnest.lab.results import Results
from urnest.lab.study import Study

__all__ = ["Results", "Study"]
