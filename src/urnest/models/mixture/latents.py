"""What the posterior says about each unit's latent value.

Units that are alike are done once, and the rest in blocks, so that memory does not grow with the data.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.random import Generator

from urnest.engine.atoms import new_atoms
from urnest.engine.jit import Floats, Integers
from urnest.engine.mixture.units import RowEvaluator
from urnest.errors import DataError
from urnest.models.mixture.population import quantile
from urnest.models.mixture.problem import Distinct
from urnest.results.diagnostics import describe

if TYPE_CHECKING:
    from urnest.models.mixture.fit import Draw, MixtureFit

_CELLS = 2_000_000  # units times draws in a block
_WORK = 20_000_000  # units times draws in all, where the number of draws is ours to choose
_FEWEST_DRAWS = 200


def draws_for(stated: int | None, work: float, most: int = 1000) -> int:
    """The stated number of draws, or else as many as ``work`` rows a draw can afford."""
    if stated is None:
        return int(np.clip(_WORK // max(work, 1), _FEWEST_DRAWS, most))
    if not isinstance(stated, int | np.integer) or stated < 1:
        raise DataError(f"draws is {stated!r}. Give a whole number of at least 1.")
    return int(stated)


def blocks(count: int, width: int) -> Iterator[slice]:
    """Slices of ``count`` rows that each fit in memory, at ``width`` numbers a row."""
    step = max(_CELLS // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, count, step))


def thinned(counts: Floats, limit: float, rng: Generator) -> Integers:
    """The counts, or those of a random sample if they add up to more than ``limit``."""
    whole = counts.astype(np.int64)
    return whole if whole.sum() <= limit else rng.binomial(whole, limit / counts.sum())


def even_levels(count: int, rng: Generator) -> Floats:
    """Uniform numbers that fill (0, 1) evenly, in random order.

    Each draw gives every unit the quantile at one such level. So a unit's result depends on no other unit,
    and a higher score never gets a lower value; but the values are not a joint draw.
    """
    return (rng.permutation(count) + 0.5) / count


def in_order(draw: Draw) -> Draw:
    """The draw with its atoms in order of location."""
    order = np.argsort(draw.locations)
    atoms = new_atoms(draw.atoms.weights[order], draw.atoms.locations[order], order.size)
    founders = draw.founders[order] if draw.founders.size else draw.founders
    return draw._replace(atoms=atoms, founders=founders, locations=draw.locations[order])


def each_chances(
    fit: MixtureFit, data: xr.Dataset, places: Integers, draws: Sequence[Draw]
) -> Iterator[Floats]:
    """For each draw, the chance that the units at these places have each atom, along (unit, atom)."""
    units = fit.problem.units(fit.take_units(data, places))
    evaluator = RowEvaluator(units.rows, fit.nuisance.sizes["atom"])
    for draw in draws:
        chances = evaluator.chances(draw.theta, draw.atoms, draw.founders[:0]).take(units.row, axis=0)
        if draw.founders.size:
            # A founder has its own atom, and any other unit one that was founded before it.
            founded = places[:, None] == draw.founders
            chances *= np.where(founded.any(axis=1, keepdims=True), founded, places[:, None] > draw.founders)
            chances /= chances.sum(axis=1, keepdims=True)
        yield chances


def unit_locations(fit: MixtureFit, places: Integers, count: int) -> Floats:
    """Draws of the locations of some fitted units, along (unit, draw)."""
    draws, (distinct, kind) = [*map(in_order, fit.each_draw(count))], np.unique(places, return_inverse=True)
    steps = zip(
        draws,
        each_chances(fit, fit.data, distinct, draws),
        even_levels(count, fit.generator("units")),
        strict=True,
    )
    return np.column_stack(
        [quantile(chances, draw.locations, level, fit.smooth) for draw, chances, level in steps]
    )[kind]


def summarise_units(
    fit: MixtureFit,
    facts: dict[Any, Any],
    *,
    new: xr.Dataset | None = None,
    count: int | None = None,
    factors: Callable[[xr.Dataset, Any], Floats] | None = None,
) -> pd.DataFrame:
    """The posterior of each latent value, on the reported scale, for the fitted units or for ``new`` ones.

    The columns ``facts`` come first.
    Given some units and the chosen draws, ``factors`` returns what multiplies each value, along (unit, draw).
    """
    data = fit.data if new is None else new
    everyone = np.arange(data.sizes["unit"])
    kinds = (
        fit.sufficient_kinds(data)
        if fit.model.urn.exchangeable or new is not None
        else Distinct(everyone, everyone)
    )
    count = draws_for(count, kinds.first.size * fit.rows_a_unit)
    population = fit.population(count)
    draws = [*map(in_order, fit.each_draw(count) if new is None else fit.each_population(count))]
    offsets, levels = fit.reported_offset(population), even_levels(count, fit.generator("units"))
    values = [fit.to_latent(draw.locations + offset) for draw, offset in zip(draws, offsets, strict=True)]
    parts = []
    for block in blocks(kinds.first.size, count):
        places = kinds.first[block]
        picked, means, squares = np.empty((3, count, places.size))
        for step, chances in enumerate(each_chances(fit, data, places, draws)):
            location = quantile(chances, draws[step].locations, levels[step], fit.smooth)
            picked[step] = fit.to_latent(location + offsets[step])
            means[step], squares[step] = chances @ values[step], chances @ values[step] ** 2
        factor: Any = 1.0 if factors is None else factors(fit.take_units(data, places), population.chosen).T
        mean = (means * factor).mean(axis=0)
        sd = np.sqrt(np.maximum((squares * factor**2).mean(axis=0) - mean**2, 0))
        parts.append(pd.DataFrame(describe((picked * factor).T) | {"mean": mean, "sd": sd}))
    summary = pd.concat(parts)
    columns = facts | {name: values.to_numpy()[kinds.kind] for name, values in summary.items()}
    return pd.DataFrame(columns, fit.unit_index(data))
