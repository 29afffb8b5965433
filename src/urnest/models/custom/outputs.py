"""What a fitted custom mixture tells."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from urnest.engine.jit import Floats
from urnest.engine.laws import from_free
from urnest.errors import DataError, listed
from urnest.models.custom.problem import CustomProblem, to_free
from urnest.models.mixture.fit import CURVE_DRAWS, MixtureFit, numbers
from urnest.models.mixture.population import Population
from urnest.models.mixture.wording import estimate
from urnest.results.diagnostics import describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from urnest.models.custom.mixture import CustomMixture

_PROBES = 100


class CustomFit(MixtureFit):
    """A fitted custom mixture. With several entries in y, ``latent`` has a last dimension, ``entry``."""

    model: CustomMixture
    problem: CustomProblem

    def to_latent(self, locations: Floats) -> Floats:
        bases = list(self.model.latent.values())
        if len(bases) == 1:
            return from_free(bases[0], locations)
        return np.stack([from_free(base, locations[..., axis]) for axis, base in enumerate(bases)], axis=-1)

    def latent(self, draws: int = 500) -> xr.DataArray:
        values = super().latent(draws)
        return values.assign_coords(entry=list(self.model.latent)) if "entry" in values.dims else values

    def surroundings(self) -> Floats:
        """Rows of theta and a location that reach a little beyond the posterior's bulk."""
        rng, points = self.generator("probe"), []
        for draw in self.each_draw(_PROBES):
            atom = rng.multinomial(1, draw.atoms.weights / draw.atoms.weights.sum()).argmax()
            points.append(np.append(draw.theta, draw.atoms.locations[atom]))
        centre = np.median(points, axis=0)
        return centre + 1.3 * (np.array(points) - centre)

    def mixing_distribution(self, at: ArrayLike | None = None, entry: str | None = None) -> pd.DataFrame:
        """The share of the population whose latent value is at most each value, with its 95% interval.

        ``entry`` names an entry of y, by default the first.
        """
        names = list(self.model.latent)
        if (entry := entry or names[0]) not in names:
            raise DataError(f"`entry` is {entry!r}. Choose from {listed(names)}.")
        base, axis = self.model.latent[entry], names.index(entry)
        draws = list(self.each_population(CURVE_DRAWS))
        weights = [draw.atoms.weights for draw in draws]
        population = Population.of(
            self.spaced_draws(CURVE_DRAWS),
            weights,
            [draw.atoms.locations[:, axis] for draw in draws],
            self.smooth,
        )
        if at is None:
            low, high = population.pooled_quantiles([0.02, 0.98])
            at = from_free(base, np.linspace(low - 0.1 * (high - low), high + 0.1 * (high - low), 41))
        values = numbers("at", at)
        within = values.clip(None if base.support == "real" else 0, 1 if base.support == "unit" else np.inf)
        with np.errstate(divide="ignore"):
            shares = population.cdf(to_free(base, within))
        table = pd.DataFrame(describe(shares), pd.Index(values, name=entry)).round(4)
        table.attrs["note"] = self.mixing_note()
        return table

    def _mixing_plot(self) -> Figure:
        """The share of the population at or below each latent value, with its 95% band."""
        from urnest.report.figures import band, new_figure

        figure, panels = new_figure(
            len(self.model.latent), height=2.6 * len(self.model.latent), squeeze=False
        )
        for (name, base), axes in zip(self.model.latent.items(), panels[:, 0], strict=True):
            table = self.mixing_distribution(entry=name)
            band(axes, table.index, table["lower"], table["mean"], table["upper"])
            scale = "log" if base.support == "positive" else "linear"
            axes.set(xlabel=name, xscale=scale, ylabel="share at or below", ylim=(0, 1.01))
        return figure

    def plots(self) -> dict[str, Callable[[], Figure]]:
        return {"mixing": self._mixing_plot}

    def describe(self) -> dict[str, Any]:
        return {
            "units": self.size,
            "columns": listed(self.data.attrs["options"]["columns"], 30),
        } | super().describe()

    def findings(self) -> list[str]:
        return [
            f"The estimate of {name} is {estimate(self.posterior[name].values)}." for name in self.model.theta
        ]

    def methods(self) -> list[str]:
        return [
            "The density of each row, given its latent value, was supplied by the analyst.",
            self._mixing_methods(),
        ]

    def prior_values(self, name: str) -> Any:
        return self.posterior.get(name)
