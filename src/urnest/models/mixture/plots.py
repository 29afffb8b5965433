"""The plots that every mixture has."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from urnest.report.figures import band, new_figure

if TYPE_CHECKING:
    from urnest.models.mixture.fit import MixtureFit


def mixing(fit: MixtureFit) -> Figure:
    """The distribution of the latent value: the share of the population at or below each value, with its
    95% band. The data fix only its broad outline, so steps and wiggles within the band mean nothing.
    """
    table = fit.mixing_distribution(fit.to_latent(np.linspace(*fit.latent_range(), 200)))
    figure, axes = new_figure(height=3.4)
    band(axes, table.index, table["lower"], table["mean"], table["upper"])
    axes.set(xlabel=fit.latent_label, ylabel="share at or below", ylim=(0, 1.01))
    axes.set_xscale("log" if fit.model.latent_support == "positive" else "linear")
    axes.margins(x=0)
    return figure
