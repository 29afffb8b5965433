"""A test of the joint distribution (Geweke 2004), in independent replicates.

Parameters drawn from the prior are a draw from the posterior of the data that they generate. A sampler
started there must leave the mean of every function of the state unchanged.
"""

import numpy as np
import xarray as xr

from urnest.engine.atoms import new_atoms
from urnest.engine.hyperparameters import start_hyperparameters
from urnest.results.model import Model


def read(model, table, **options):
    """The data as `fit` reads them, without sampling."""
    original = Model.sample
    Model.sample = lambda self, data, **_: data
    try:
        return model.fit(table, **options)
    finally:
        Model.sample = original


def stick_breaking(concentration, cutoff, rng):
    weights, left = [], 1.0
    while left > cutoff:
        weights.append(left * rng.beta(1, concentration))
        left -= weights[-1]
    weights = np.array([weight for weight in weights if weight > cutoff])
    return weights / weights.sum()


def features(draws):
    weights, locations = draws["weights"], draws["locations"][..., 0]
    mean = (weights * locations).sum(axis=1)
    columns = {f"theta {entry}": values for entry, values in enumerate(draws["theta"].T[:3])}
    return columns | {
        "concentration": np.log(draws["concentration"]),
        "base mean": draws["base"][:, 0, 1],
        "base sd": np.log(draws["base"][:, 0, 2]),
        "atoms": np.count_nonzero(weights, axis=1),
        "heavy atoms": np.count_nonzero(weights > 0.01, axis=1),
        "evenness": (weights**2).sum(axis=1),
        "mean": mean,
        "spread": np.sqrt((weights * (locations - mean[:, None]) ** 2).sum(axis=1)),
    }


def drift(model, generate, size, cutoff, replicates, sweeps, seed, **tuning):
    """Each feature's mean change in standard errors, and the share of replicates that were compressed.

    `generate(latent, rng)` draws theta from its prior and returns it with a table and `fit`'s options;
    `latent()` draws the units' latent values. `tuning` overrides the chain's own.
    """
    changes, compressed = [], 0
    for rng in np.random.default_rng(seed).spawn(replicates):
        urn = model.mixing.realize(rng)
        weights = stick_breaking(urn.concentration, cutoff, rng)
        values = urn.base.sample(weights.size, rng)
        truth, table, options = generate(lambda: rng.choice(values, size, p=weights), rng)  # noqa: B023
        data = read(model, table, **options)
        sampler = model.sampler(data, model.priors_in_force(data))
        assert np.isclose(sampler.problem.cutoff, cutoff, atol=0)

        # Tuning sees the data alone, as it does in a fit.
        chain = sampler.start(rng)
        chain.retune(chain.advance(12, 1, True))
        chain.tuning = chain.tuning._replace(**tuning)
        compressed += chain.grid.table.size > 0

        shift = 0.0
        if pin := getattr(getattr(sampler.problem, "steps", None), "pin", 0):
            shift = rng.normal(0, pin**-0.5)  # the Rasch sampler's spare direction is part of its state
        named = {name: (("entry",)[: np.ndim(value)], value + shift) for name, value in truth.items()}
        theta = sampler.problem.coordinates(xr.Dataset(named))
        offset, stretch = sampler.problem.natural(theta)
        locations = ((np.log(values) if urn.base.support == "positive" else values) - offset) / stretch
        known = start_hyperparameters(urn, rng)
        hyper = chain.state.hyper._replace(concentration=known.concentration.copy(), base=known.base.copy())
        chain.restart(
            chain.state._replace(
                theta=theta.copy(),
                hyper=hyper,
                atoms=new_atoms(weights, locations[:, None], weights.size + 16),
            )
        )
        start = {"theta": theta, "weights": weights, "locations": locations[:, None], "base": known.base}
        before = features(
            {name: values[None] for name, values in start.items()} | {"concentration": known.concentration}
        )
        after = features(chain.advance(sweeps, 1, False))
        changes.append([after[name][sweeps // 3 :].mean() - before[name][0] for name in before])
    scores = np.mean(changes, axis=0) / np.maximum(np.std(changes, axis=0), 1e-12) * np.sqrt(replicates)
    return dict(zip(before, scores, strict=True)), compressed / replicates
