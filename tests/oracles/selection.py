"""Posteriors of selection models by slow and obvious means: sampling the prior, and Dirichlet algebra."""

import itertools

import numpy as np
from arviz_stats.base import array_stats
from scipy import special, stats

STICKS = 45


def sticks(concentration, size, rng):
    """Shares of a Dirichlet process, along (draw, stick)."""
    breaks = rng.beta(1, np.reshape(concentration, (-1, 1)), (size, STICKS))
    breaks[:, -1] = 1
    return breaks * np.cumprod(np.c_[np.ones(size), 1 - breaks[:, :-1]], axis=1)


def steps_likelihood(law, thresholds, shares, values, *, resolution=0.0, minimum=-np.inf):
    """prod w(x) f(x), and v. ``law`` is a SciPy distribution whose parameters are columns."""
    counts = hasattr(law, "pmf")

    def tail(points):
        return law.sf(np.maximum(points, minimum) - counts) / law.sf(minimum - counts)

    passing, product = tail(thresholds), np.ones(len(shares))
    for value in values:
        if resolution:
            inside = np.minimum(passing, tail(value - resolution / 2)) - tail(value + resolution / 2)
            product *= (shares * inside.clip(0)).sum(1)
        else:
            density = (law.pmf(value) if counts else law.pdf(value)) / law.sf(minimum - counts)
            product *= (shares * (thresholds <= value)).sum(1) * density[:, 0]
    return product, (shares * passing).sum(1).clip(1e-40, 1)


def summed_plan(prior, sizes, seen, selected):
    """sum_N prior(N) C(N, n) (1 - v)^(N - n), term by term on a fine grid of v."""
    grid, sizes = np.linspace(0, 1, 2001), np.asarray(sizes)[:, None]
    sums = (prior(sizes) * special.comb(sizes, seen) * (1 - grid) ** (sizes - seen)).sum(0)
    return np.exp(np.interp(selected, grid, np.log(sums.clip(1e-300))))


def inverse_square_plan(seen, selected):
    """The same sum for the prior 1/N^2, in closed form."""
    return selected ** (1.0 - seen) * special.hyp2f1(1, 1, seen + 1, 1 - selected)


def weighted_mean(values, weights):
    """An importance-sampling estimate and its standard error."""
    weights = weights / weights.sum()
    mean = weights @ values
    return mean, np.sqrt(weights**2 @ (values - mean) ** 2)


def assert_agrees(draws, mean, error=0.0, label=""):
    """Draws along (chain, draw) have this mean, within four standard errors that are themselves small."""
    draws = np.asarray(draws, float)
    spread = np.hypot(array_stats.mcse(draws, method="mean"), error)
    assert spread < 0.06 * draws.std(), f"{label}: too noisy to judge"
    assert abs(draws.mean() - mean) < 4 * spread, (
        f"{label}: {draws.mean():.4f} against {mean:.4f} +- {spread:.4f}"
    )


def poisson_by_algebra(values, missed, concentration, base, prior):
    """The exact posterior means of the rate and of v, with ``missed`` values unseen.

    For counts in order, E prod w(z_i) = prod (A H(z_i) + i - 1)/(A + i - 1), and v^r is a sum over r more.
    """
    rates, support = np.linspace(0.005, 9, 900), np.arange(24)
    chances = stats.poisson.pmf(support, rates[:, None])

    def moment(power):
        extra = np.array(list(itertools.product(support, repeat=power)), int).reshape(
            support.size**power, power
        )
        points = np.sort(np.c_[np.tile(values, (len(extra), 1)), extra])
        earlier = np.arange(points.shape[1])
        expected = ((concentration * base.cdf(points) + earlier) / (concentration + earlier)).prod(1)
        return np.array([row[extra].prod(1) @ expected for row in chances])

    moments = [moment(power) for power in range(missed + 2)]
    signs = [(-1) ** power * special.comb(missed, power) for power in range(missed + 1)]
    weights = prior.pdf(rates) * chances[:, values].prod(1)
    plain, with_share = weights * np.dot(signs, moments[:-1]), weights * np.dot(signs, moments[1:])
    return plain @ rates / plain.sum(), with_share.sum() / plain.sum()


def curve_levels(curves, size, rng):
    """Draws of w for each cell, written from the description of the prior."""
    lows, highs = curves.bounds[:-1], curves.bounds[1:]
    levels, middles = np.zeros((size, lows.size)), (lows + highs) / 2
    for chance, mean, sd, cliff, log_width, log_width_sd, mass, mass_power in curves.slots:
        chosen = np.flatnonzero(rng.random(size) < chance)
        shape = chosen.size, 1
        location = np.minimum(mean + sd * rng.normal(size=shape), lows[-1])
        part = ((highs - location) / (highs - lows)).clip(0, 1)
        if cliff < 1:
            standard = (middles - location) / rng.lognormal(log_width, log_width_sd, shape)
            power = np.exp(rng.uniform(-2.4, 1.6, shape))
            half = 0.5 ** (1 / power)
            skewed = power * special.log_expit(special.logit(half) + 0.85 * standard / (power * (1 - half)))
            smooth = np.where(rng.random(shape) < 0.5, special.ndtr(standard), np.exp(skewed))
            part = np.where(rng.random(shape) < cliff, part, smooth)
        levels[chosen] += mass * rng.exponential(size=shape) ** mass_power * part
    levels[(rng.random(size) > curves.chances[-1]) | (levels[:, -1] == 0)] = 1
    return levels / levels[:, -1:]
