"""Summaries of draws, and the rule that says when there are enough."""

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import ndtri

from urnest.engine.jit import Floats
from urnest.results.problems import Problem, listed

ENOUGH_ESS = 1000
ENOUGH_R_HAT = 1.01
SUMMARY_COLUMNS = ["mean", "sd", "median", "lower", "upper", "ess", "r_hat"]


def scalars(draws: xr.Dataset) -> tuple[list[str], Floats]:
    """Each scalar's name, and its draws along (scalar, chain, draw)."""
    names, blocks = [], []
    for name in draws.data_vars:
        variable = draws.variables[name]
        if variable.ndim == 2:
            names.append(str(name))
        else:
            names += [f"{name}[{label}]" for label in draws.variables[variable.dims[2]].values]
        blocks.append(np.moveaxis(variable.values.reshape(*variable.shape[:2], -1), 2, 0))
    return names, np.concatenate(blocks, dtype=float) if blocks else np.empty((0, 1, 1))


def describe(values: Floats) -> dict[str, Floats]:
    """Mean, sd, median and the central 95% interval along the last axis."""
    # Sorting is vectorised, and leaves the slower selection in `quantile` nothing to do.
    lower, median, upper = np.quantile(np.sort(values), [0.025, 0.5, 0.975], axis=-1)
    return {"mean": values.mean(-1), "sd": values.std(-1), "median": median, "lower": lower, "upper": upper}


def _normal_scores(ordered: Floats, scores: Floats) -> Floats:
    """For each sorted value, the entry of ``scores`` at twice its rank, with ties averaged."""
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return scores[edges[:-1] + edges[1:] - 1].repeat(edges[1:] - edges[:-1])


def _convergence(values: Floats, scores: Floats) -> tuple[float, float, float]:
    """Bulk ESS, R-hat and tail ESS (Vehtari et al. 2021), with each chain split in two.

    ArviZ would rank the draws three times over, which takes longer than drawing them.
    """
    half, count = values.shape[1] // 2, values.shape[1] // 2 * 2 * len(values)
    values = np.concatenate([values[:, :half], values[:, -half:]])
    order = np.argsort(values, axis=None)
    ordered = values.ravel()[order]
    distances = np.abs(ordered - (ordered[count // 2 - 1] + ordered[count // 2]) / 2)
    outward = np.argsort(distances, kind="stable")  # merges two sorted runs
    series = np.empty((4, *values.shape))
    series[0].reshape(-1)[order[outward]] = _normal_scores(distances[outward], scores)
    series[1].reshape(-1)[order] = _normal_scores(ordered, scores)
    series[2], series[3] = (values <= ordered[int(share * (count - 1))] for share in (0.05, 0.95))
    ess = array_stats.ess(series[1:], method="identity")
    return ess[0], np.nanmax(array_stats.rhat(series[:2], method="identity")), ess[1:].min()


def diagnose(draws: xr.Dataset) -> pd.DataFrame:
    """The summary of every scalar, with its tail ESS. A constant has no diagnostics."""
    names, values = scalars(draws)
    pooled = values.reshape(len(names), values.shape[1] * values.shape[2])
    checks, count = np.full((3, len(names)), np.nan), values.shape[1] * (values.shape[2] // 2) * 2
    scores = ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4))
    with np.errstate(invalid="ignore", divide="ignore"):
        for scalar in np.flatnonzero(pooled.min(1) < pooled.max(1)) if values.shape[2] >= 8 else ():
            checks[:, scalar] = _convergence(values[scalar], scores)
    columns = describe(pooled) | {"ess": checks[0], "r_hat": checks[1], "tail_ess": checks[2]}
    return pd.DataFrame(columns, index=names)


def _shortfalls(table: pd.DataFrame) -> Floats:
    ess = np.fmin(table["ess"].to_numpy(), table["tail_ess"].to_numpy())
    return np.nan_to_num(np.fmax(ENOUGH_ESS / ess, (table["r_hat"].to_numpy() - 1) / (ENOUGH_R_HAT - 1)))


def shortfall(table: pd.DataFrame) -> float:
    """Roughly how many times longer the run must be to meet the stopping rule."""
    return float(_shortfalls(table).max(initial=0.0))


def convergence_problems(table: pd.DataFrame, *, fixed_draws: int | None) -> list[Problem]:
    """A run that misses the stopping rule. Chosen ``draws`` that are merely few earn only a caution."""
    if (broken := table.index[~np.isfinite(table["median"].to_numpy())]).size:
        return [Problem("not_finite", "failure", f"The draws of {listed(broken)} are not finite numbers.")]
    if fixed_draws is not None and fixed_draws < 8:
        return [Problem("not_converged", "failure", "There are too few draws to judge. Leave out `draws`.")]
    short = table[_shortfalls(table) > 1]
    if short.empty:
        return []
    ess, r_hat = short[["ess", "tail_ess"]].min(axis=None), short["r_hat"].max()
    found = f"{listed(short.index)}: effective sample size down to {ess:.0f}, R-hat up to {r_hat:.3f}."
    if fixed_draws is None:
        remedy = "The budget of iterations ran out. Ask for more with `draws`, or state narrower priors."
        return [Problem("not_converged", "failure", f"{found} {remedy}")]
    remedy = "Leave out `draws` to run until the chains agree."
    if r_hat >= 1.05 or ess < 100:
        return [Problem("not_converged", "failure", f"{found} {remedy}")]
    return [Problem("few_draws", "caution", f"{found} {remedy}")]
