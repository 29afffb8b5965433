"""Posterior predictive checks of the items.

For each of some posterior draws, every person gets an ability drawn given their answers. If the model is
right, the answers are then independent with the model's chances, so a measure of misfit can be set beside the
same measure of answers simulated at those abilities.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from urnest.engine.jit import Floats, Integers
from urnest.engine.mixture.units import allocate
from urnest.models.mixture.latents import each_chances, thinned
from urnest.models.rasch.curves import category_chances

if TYPE_CHECKING:
    from urnest.models.rasch.outputs import RaschFit

_DRAWS = 200
_MOST_ANSWERS = 500_000
_FEWEST_PEOPLE = 2000  # in a sample, however long the test
_GROUPS = 6
_FEWEST_IN_COMMON = 30
_MOST_PAIRED_ITEMS = 400


class Sample(NamedTuple):
    """The answers that are checked, one entry each, and for every draw the ability of each person."""

    person: Integers
    item: Integers
    score: Integers
    steps: Floats  # (draw, item, step)
    abilities: list[Floats]  # of each draw's atoms
    atoms: list[Any]  # of each person


class ItemFit(NamedTuple):
    table: pd.DataFrame
    checks: dict[str, list[float]]
    groups: Floats  # people, mean score and mean expected score, each along (ability group, item)


def draw_sample(fit: RaschFit) -> Sample:
    """Everyone, with frequencies spelled out, or a random sample if they gave very many answers."""
    rng, frequency = fit.generator("item fit"), fit.data["frequency"].values
    limit = max(_MOST_ANSWERS * fit.size / fit.categories.sum(), _FEWEST_PEOPLE)
    people = np.repeat(np.arange(frequency.size), thinned(frequency, limit, rng))
    places, kind = np.unique(people, return_inverse=True)
    if fit.model.urn.exchangeable:
        kinds = fit.sufficient_kinds(fit.take_units(fit.data, places))
        places, kind = places[kinds.first], kinds.kind[kind]
    draws = list(fit.each_draw(_DRAWS))
    atoms = [
        allocate(each, kind, rng).astype(np.int32) for each in each_chances(fit, fit.data, places, draws)
    ]
    answers = fit.data["answers"].values[people]
    person, item = np.nonzero(answers >= 0)
    scores = answers[person, item].astype(np.int64)
    return Sample(person, item, scores, fit.step_draws(_DRAWS), [draw.locations for draw in draws], atoms)


def _check(observed: Any, replicated: Any) -> list[Any]:
    return [np.median(observed, axis=0), *np.quantile(replicated, [0.025, 0.975], axis=0)]


def item_fit(fit: RaschFit, sample: Sample) -> ItemFit:
    """Infit and outfit. They depend on the answers only through a count for each atom, item and score."""
    rng, (items, scores) = fit.generator("replicated items"), fit.categories.shape
    cells, values = sample.item * scores + sample.score, np.arange(scores)
    edges = fit.population().pooled_quantiles(np.arange(1, _GROUPS) / _GROUPS)
    takers = np.bincount(sample.item, minlength=items)
    groups, statistics = np.zeros((3, _GROUPS, items)), []
    for steps, abilities, atoms in zip(sample.steps, sample.abilities, sample.atoms, strict=True):
        counts = np.bincount(
            atoms[sample.person] * items * scores + cells, minlength=abilities.size * items * scores
        )
        used = np.flatnonzero(np.bincount(atoms))
        counts, abilities = counts.reshape(-1, items, scores)[used], abilities[used]
        chances, people = category_chances(abilities[:, None], steps), counts.sum(axis=-1)
        expected = chances @ values
        squares = (values - expected[..., None]) ** 2
        variance = np.maximum((chances * squares).sum(axis=-1), 1e-12)
        misfit = (np.stack([counts, rng.multinomial(people, chances)]) * squares).sum(axis=-1)
        with np.errstate(invalid="ignore"):  # a sample may miss a rare item
            statistics.append(
                [misfit.sum(1) / (people * variance).sum(0), (misfit / variance).sum(1) / takers]
            )
        members = np.searchsorted(edges, abilities) == np.arange(_GROUPS)[:, None]
        groups += members @ np.stack([people, counts @ values, people * expected])
    columns: dict[str, np.ndarray] = {"people": fit.categories.sum(axis=1).astype(np.int64)}
    columns["mean_score"], checks = fit.categories @ values / columns["people"], {}
    for name, (observed, replicated) in zip(("infit", "outfit"), np.stack(statistics, axis=2), strict=True):
        columns |= dict(
            zip((name, f"{name}_lower", f"{name}_upper"), _check(observed, replicated), strict=True)
        )
        checks[f"sd of the items' {name}"] = _check(
            np.nanstd(observed, axis=1), np.nanstd(replicated, axis=1)
        )
    groups[1:] /= np.maximum(groups[0], 1)
    groups[0] /= len(statistics)
    return ItemFit(pd.DataFrame(columns, pd.Index(fit.items, name="item")), checks, groups)


def _paired_items(sample: Sample, items: int) -> tuple[Integers, Floats]:
    """The items that share enough people with another, and how many each pair of them shares."""
    from scipy.sparse import csc_array

    taken = csc_array(
        (np.ones(sample.item.size), (sample.person, sample.item)), (sample.person.max() + 1, items)
    )
    busiest = np.sort(np.argsort(-taken.sum(axis=0), kind="stable")[:_MOST_PAIRED_ITEMS])
    common = np.triu((taken[:, busiest].T @ taken[:, busiest]).toarray(), 1)
    common[common < _FEWEST_IN_COMMON] = 0
    paired = common.any(axis=0) | common.any(axis=1)
    return busiest[paired], common[np.ix_(paired, paired)]


def _residuals(sample: Sample, draw: int, rng: Generator) -> tuple[Floats, Floats]:
    """Each answer's residual, and that of a simulated one."""
    chances = category_chances(sample.abilities[draw][:, None], sample.steps[draw])
    cells = sample.atoms[draw][sample.person] * chances.shape[1] + sample.item
    chances = chances.reshape(-1, chances.shape[-1])
    expected, levels = (chances @ np.arange(chances.shape[1]))[cells], rng.random(cells.size)
    simulated = sum(below[cells] < levels for below in chances.cumsum(axis=1).T[:-1].copy())
    return sample.score - expected, simulated - expected


def local_dependence(fit: RaschFit, sample: Sample) -> tuple[pd.DataFrame, dict[str, list[float]]]:
    """The correlation of each pair's residuals, the clearest first, and a check of the clearest."""
    rng, (items, common) = fit.generator("replicated pairs"), _paired_items(sample, len(fit.items))
    first, second = np.nonzero(common)
    names, people = np.array(fit.items, object)[items], common[first, second]
    index = pd.MultiIndex.from_arrays([names[first], names[second]], names=["item", "other"])
    if not items.size:
        return pd.DataFrame(columns=["people", "correlation", "lower", "upper"], index=index, dtype=float), {}
    kept = np.isin(sample.item, items)
    sample = sample._replace(person=sample.person[kept], item=sample.item[kept], score=sample.score[kept])
    row, column = np.unique(sample.person, return_inverse=True)[1], np.searchsorted(items, sample.item)
    matrix, takers = np.zeros((row.max() + 1, items.size), np.float32), np.bincount(column)
    draws, places = range(0, len(sample.steps), 2), row * items.size + column
    correlations = np.empty((2, len(draws), people.size), np.float32)
    for step, draw in enumerate(draws):
        for which, residuals in enumerate(_residuals(sample, draw, rng)):
            matrix.ravel()[places] = residuals
            products = matrix.T @ matrix
            spread = np.sqrt(np.diag(products) / takers).clip(1e-12)
            correlations[which, step] = products[first, second] / (people * spread[first] * spread[second])
    observed, noise = correlations[0].mean(axis=0, dtype=float), correlations[1].std(axis=0, dtype=float)
    columns = {
        "people": people.astype(np.int64),
        "correlation": observed,
        "lower": -1.96 * noise,
        "upper": 1.96 * noise,
    }
    table = pd.DataFrame(columns, index).iloc[np.argsort(-np.abs(observed) * np.sqrt(people), kind="stable")]
    strongest = (np.abs(correlations) * np.sqrt(people, dtype=np.float32)).max(axis=-1).astype(float)
    return table, {"strongest dependence of a pair (z)": _check(*strongest)}
