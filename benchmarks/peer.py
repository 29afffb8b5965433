"""The benchmark's models in NumPyro, the fastest general tool on them.

NUTS needs a fixed number of smooth parameters, so these are approximations: a mixing distribution has
a few sticks, and a selection curve may jump only on a grid. Each model is a pair of functions. The
first reduces a table to arrays; the second is the NumPyro model, which records ``theta``.
"""

import time
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.nn import logsumexp
from numpyro import distributions, factor, sample
from numpyro.distributions import Normal
from numpyro.infer import NUTS
from scipy.special import ndtr

numpyro.enable_x64()
WARM_UP, CELLS = 500, 200
# Target acceptance, greatest tree depth and draws per chain: the best settings found. Then the number of
# chains, which hardly affects the speed, and is smaller where they take long.
SETTINGS = {
    "R2k": (0.9, 5, 3000, 4),
    "R100k": (0.98, 10, 1000, 2),
    "W2k": (0.8, 6, 1000, 2),
    "W20k": (0.8, 7, 500, 1),
    "S1k-known": (0.8, 10, 3000, 2),
    "S1k-unknown": (0.8, 10, 3000, 2),
}


def log_weights(atoms):
    """Stick breaking at concentration 1."""
    breaks = sample("breaks", distributions.Uniform(jnp.zeros(atoms - 1), 1))
    return jnp.pad(jnp.log(breaks), (0, 1)) + jnp.pad(jnp.log1p(-breaks).cumsum(), (1, 0))


def rasch_arrays(table):
    people = np.bincount(table.sum(axis=1), minlength=table.shape[1] + 1)
    return table.sum().to_numpy(float), people.astype(float)


def rasch(correct, people):
    # NUTS does much better on centred difficulties than on distances from the reference item.
    centred = sample("centred", distributions.ZeroSumNormal(1000.0, correct.shape))
    theta = numpyro.deterministic("theta", (centred - centred[-1])[:-1])
    factor("difficulty prior", Normal(0, 3).log_prob(theta).sum())
    levels = sample("levels", Normal(jnp.full(10, centred[-1]), 3))
    at_zero = log_weights(10) - jax.nn.softplus(levels - centred[:, None]).sum(axis=0)
    by_score = logsumexp(at_zero + jnp.outer(jnp.arange(people.size), levels), axis=1)
    factor("answers", jnp.dot(people, by_score) - jnp.dot(correct, centred))


def weibull_arrays(table):
    return (
        np.log(table["time"].to_numpy()),
        table["event"].to_numpy(float),
        table[["x1", "x2"]].to_numpy(float),
    )


def weibull(log_time, event, covariates):
    shape, coef = sample("shape", distributions.LogNormal(0, 1)), sample("coef", Normal(jnp.zeros(2), 2))
    numpyro.deterministic("theta", jnp.append(shape, coef))
    log_frailty = sample("log_frailty", Normal(jnp.zeros(7), 2))
    log_hazard = covariates @ coef + shape * log_time
    kernels = jnp.outer(event, log_frailty) - jnp.outer(jnp.exp(log_hazard), jnp.exp(log_frailty))
    factor("frailties", logsumexp(kernels + log_weights(7), axis=1).sum())
    factor("events", jnp.dot(event, log_hazard) + event.sum() * jnp.log(shape))


def selection_arrays(table, population=0):
    values = table["value"].to_numpy()
    borders, width = np.linspace(values.min() - 1.5, values.max(), CELLS, retstep=True)
    base = 2 * np.diff(ndtr(borders / 2), prepend=0, append=1)
    jumps = borders[0] + width * (np.arange(CELLS + 1) - 0.5)
    between = np.histogram(values, jumps)[0].astype(float)
    return base, jumps, between, np.array([values.size, values.mean(), values.var(), population])


def selection(base, jumps, between, totals):
    seen, average, variance, population = totals
    mean, sd = sample("mean", Normal(0, 2)), sample("sd", distributions.LogNormal(0, 1))
    numpyro.deterministic("theta", jnp.stack([mean, sd]))
    # Each jump's part of the curve so far is a beta variable, which a power of it makes nearly uniform.
    powers = sample("powers", distributions.Uniform(jnp.zeros(CELLS), 1))
    log_kept = jnp.log(-jnp.expm1(jnp.log(powers) / base[1:]))
    factor("curve prior", jnp.dot(jnp.cumsum(base)[:-1] - 1, log_kept))
    log_curve = jax.lax.cumsum(log_kept, reverse=True)
    selected = jnp.dot(
        jnp.diff(jnp.pad(jnp.exp(log_curve), 1, constant_values=(0, 1))),
        jax.scipy.special.ndtr((mean - jumps) / sd),
    )
    factor(
        "plan",
        jnp.where(population > 0, (population - seen) * jnp.log1p(-selected), -seen * jnp.log(selected)),
    )
    factor(
        "values",
        jnp.dot(between, log_curve) - seen * (jnp.log(sd) + (variance + (average - mean) ** 2) / (2 * sd**2)),
    )


MODELS = {
    "rasch": (rasch_arrays, rasch),
    "weibull": (weibull_arrays, weibull),
    "selection": (selection_arrays, selection),
}


@cache
def _chain(workload, model):
    accept, depth, draws, _ = SETTINGS[workload]
    nuts = NUTS(MODELS[model][1], target_accept_prob=accept, max_tree_depth=depth)

    def chain(key, arrays):
        def step(state, _):
            state = nuts.sample(state, arrays, {})
            return state, nuts.postprocess_fn(arrays, {})(state.z)["theta"]

        start = nuts.init(key, WARM_UP, model_args=arrays)
        return jax.lax.scan(step, start, length=WARM_UP + draws)[1][WARM_UP:]

    return jax.jit(chain)


def run(workload, model, table, seed, **given):
    """Draws along (parameter, chain, draw), and the CPU seconds that they took, compilation aside."""
    arrays = MODELS[model][0](table, **given)
    keys = jax.random.split(jax.random.PRNGKey(seed), SETTINGS[workload][-1])
    compiled = _chain(workload, model).lower(keys[0], arrays).compile()
    began = time.process_time()
    draws = np.array([compiled(key, arrays) for key in keys])
    return draws.transpose(2, 0, 1), time.process_time() - began
