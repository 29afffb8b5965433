"""How far each conclusion moves when each prior is widened or narrowed.

The draws are reweighted by the ratio of the priors where the weights are even enough to trust, and the
model is fitted again where they are not, or where the prior has no density, as an urn has none.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from urnest.report.wording import number
from urnest.results.diagnostics import scalars
from urnest.results.problems import Problem, listed

if TYPE_CHECKING:
    from urnest.priors.prior import Prior
    from urnest.results.fit import Fit

CHANGES = {"wider": 2.0, "narrower": 0.5}
COLUMNS = ["prior", "change", "quantity", "median", "lower", "upper", "shift", "width", "decided", "method"]
LARGE_SHIFT = 0.5  # posterior standard deviations
LARGE_STRETCH = 1.5  # a normal prior stretches an interval this much when it weighs about as much as the data
LEAST_EFFICIENCY = 0.5
LARGEST_PARETO_SHAPE = 0.5
UNCONVERGED = "refit, not converged"


def sensitivity(fit: Fit, *, progress: bool | None = None) -> pd.DataFrame:
    """A row for each prior, change and quantity; ``Fit.sensitivity`` describes the columns."""
    parts = []
    for name, in_force in fit.priors.items():
        for change, factor in CHANGES.items():
            changed = in_force.prior.widened(factor)
            if changed != in_force.prior:
                parts.append(_compare(fit, name, changed, progress).assign(prior=name, change=change))
    return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)


def sensitivity_cautions(table: pd.DataFrame) -> list[Problem]:
    """A caution for each prior that decides a conclusion."""
    cautions = []
    for prior, rows in table[table["decided"].astype(bool)].groupby("prior", sort=False):
        stretch = np.abs(np.log(rows["width"].clip(1e-9))) / np.log(LARGE_STRETCH)
        worst = rows.loc[np.fmax(rows["shift"].abs() / LARGE_SHIFT, stretch).idxmax()]
        message = (
            f"The prior '{prior}' decides part of the answer for {listed(rows['quantity'].unique())}. With "
            f"a {worst['change']} one, {worst['quantity']} moves by {abs(worst['shift']):.1f} sd to "
            f"{number(worst['median'])} ({number(worst['lower'])} to {number(worst['upper'])}), an interval "
            f"{worst['width']:.1f} times as wide. State a prior that you can defend, or report both results."
        )
        cautions.append(Problem("prior_sensitive", "caution", message))
    return cautions


def _compare(fit: Fit, name: str, changed: Prior, progress: bool | None) -> pd.DataFrame:
    names, draws = _pooled(fit.posterior)
    ess = fit.diagnostics["ess"].to_numpy()
    weights = _weights(fit, name, changed)
    if weights is None:
        priors = fit.priors | {name: replace(fit.priors[name], prior=changed)}
        refit = fit.model.sample(
            fit.data, priors, seed=fit.run.seed, chains=fit.run.chains, draws=fit.run.draws, progress=progress
        )
        after = _location(*_pooled(refit.posterior)).reindex(names)
        ess = np.fmin(ess, refit.diagnostics["ess"].reindex(names).to_numpy())
        method = UNCONVERGED if any(each.severity == "failure" for each in refit.problems) else "refit"
    else:
        after, method = _location(names, draws, weights), "reweighted"
    before = _location(names, draws)
    spread = before["spread"].where(before["spread"] > 0)
    shift, width = (after["centre"] - before["centre"]) / spread, after["spread"] / spread
    # Short runs differ by chance. These are about four Monte Carlo standard errors of each measure.
    noise = 1 / np.sqrt(ess)
    decided = shift.abs() > np.maximum(LARGE_SHIFT, 7 * noise)
    decided |= np.abs(np.log(width.clip(1e-9))) > np.maximum(np.log(LARGE_STRETCH), 6 * noise)
    table = after.assign(shift=shift, width=width, decided=decided, method=method)
    return table[spread.notna()].rename_axis("quantity").reset_index()


def _pooled(posterior: xr.Dataset) -> tuple[list[str], np.ndarray]:
    names, draws = scalars(posterior)
    return names, draws.reshape(len(names), -1)


def _location(names: list[str], draws: np.ndarray, weights: np.ndarray | None = None) -> pd.DataFrame:
    """Centre and spread from quantiles, since a population's size may have no mean."""
    lower, median, upper = np.quantile(
        draws, [0.025, 0.5, 0.975], axis=1, weights=weights, method="inverted_cdf"
    )
    centre, spread = median.copy(), (upper - lower) / 3.92
    # Quantiles jump where draws are heavily tied, as an indicator's are.
    for row in np.flatnonzero((draws == median[:, None]).mean(axis=1) > 0.1):
        centre[row] = np.average(draws[row], weights=weights)
        spread[row] = np.sqrt(np.average((draws[row] - centre[row]) ** 2, weights=weights))
    spread[draws.min(axis=1) == draws.max(axis=1)] = 0
    columns = {"median": median, "lower": lower, "upper": upper, "centre": centre, "spread": spread}
    return pd.DataFrame(columns, index=names)


def _weights(fit: Fit, name: str, changed: Any) -> np.ndarray | None:
    """Importance weights of the pooled draws under the changed prior, if they can be trusted."""
    values = fit.prior_values(name)
    original: Any = fit.priors[name].prior
    if values is None or not hasattr(original, "log_density"):
        return None
    parts = list(values.data_vars.values()) if isinstance(values, xr.Dataset) else [values]
    arrays = [part.transpose("chain", "draw", ...).values for part in parts]
    with np.errstate(all="ignore"):
        terms = changed.log_density(*arrays) - original.log_density(*arrays)
    log_ratio = terms.reshape(terms.shape[0] * terms.shape[1], -1).sum(axis=1)
    if len(log_ratio) < 100 or not np.isfinite(log_ratio).all():
        return None
    weights = np.exp(log_ratio - log_ratio.max())
    weights /= weights.mean()
    if weights.max() < 2:  # no tail to speak of, and a tail index cannot be estimated on none
        return weights if 1 / np.mean(weights**2) >= LEAST_EFFICIENCY else None
    if 1 / np.mean(weights**2) < LEAST_EFFICIENCY or len(np.unique(weights)) < len(weights) / 10:
        return None
    _, pareto_shape = array_stats.psislw(-log_ratio)  # it takes log likelihoods, the negative of log weights
    return weights if pareto_shape < LARGEST_PARETO_SHAPE else None
