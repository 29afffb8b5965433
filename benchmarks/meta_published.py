"""Find the peak of urnest's likelihood under fixed steps, to set beside the values that metafor publishes.

    python -m benchmarks.meta_published hackshaw1998.csv lehmann2018.csv

The files are dat.hackshaw1998 and dat.lehmann2018 of R's metadat.
"""

import sys

import numpy as np
import pandas as pd
from scipy import optimize

import urnest as un
from urnest.engine.selection.target import chances, log_likelihoods
from urnest.models.meta.likelihood import binder, exposed, z_values


def peak(table, cuts, **options):
    """The mean, and the weights from the smallest p-values to the largest."""
    model = un.MetaAnalysis(selection=un.Steps(cuts))
    fit = model.fit(
        table, effect="yi", variance="vi", direction="positive", draws=1, progress=False, **options
    )
    binding, edges = binder(fit.data, fit.data["design"].values)(), fit.nuisance["threshold"].values
    cells = np.searchsorted(edges, z_values(fit.data)[exposed(fit.data)], "right") - 1

    def loss(point):
        theta, levels = point[None, :2].copy(), np.append(np.exp(point[2:]), 1.0)
        density, selected, room = np.empty(1), np.empty((1, cells.size)), np.empty(edges.size * cells.size)
        log_likelihoods(binding.addresses, theta, density)
        chances(binding.addresses, theta, edges[None], np.diff(levels, prepend=0)[None], room, selected)
        return -density[0] - np.log(levels[cells] / selected).sum()

    best = optimize.minimize(loss, [0.1, -2, *np.zeros(len(cuts))]).x
    return f"mean {best[0]:.3f}, weights {np.exp(best[:1:-1]).round(3)}"


def main():
    smoking, red = map(pd.read_csv, sys.argv[1:3])
    men = red[red["Gender"] == "Males"]
    exempt = {"exempt": "Preregistered", "exempt_value": "Pre-Registered"}
    print("hackshaw1998, published 0.002 with 0.495, 0.214, 0.062:", peak(smoking, (0.025, 0.1, 0.5)))
    print("lehmann2018, published 0.207:", peak(men, (0.025,)))
    print("lehmann2018 with preregistered studies exempt, published 0.199:", peak(men, (0.025,), **exempt))


if __name__ == "__main__":
    main()
