"""Regenerate the figures and tables of docs/theory-in-figures.md.

    python -m benchmarks.theory_figures [--store FOLDER] [--workers N]

With a store, a stopped run resumes.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

import urnest as un
from benchmarks.studies import DOCS, publish
from urnest.instruments import Selected, weak_distance
from urnest.report.figures import COLOURS, GREY, draw, new_figure


class Mixture(NamedTuple):
    model: Any
    base: Any
    truth: dict[str, Any]
    radius: float


def two_points(low, high):
    return lambda n, rng: rng.choice([low, high], n)


MIXTURES = {
    "Rasch": Mixture(
        un.Rasch, un.Normal(0, 2), {"difficulty": [-1, 0, 1], "ability": two_points(-1, 1)}, 0.75
    ),
    "Weibull": Mixture(un.Weibull, un.GIG(1, 0.5, 0.5), {"shape": 1.5, "frailty": two_points(0.5, 2)}, 0.5),
    "Pairs": Mixture(
        un.PairedExponential, un.LogNormal(0, 1), {"ratio": 2.0, "rate": two_points(0.5, 2)}, 1.0
    ),
}
URNS = {
    "Dirichlet process": un.DirichletProcess(1),
    "exponent 2 (meets C2)": un.PowerUrn(4, 2),
    "exponent 1/2 (breaks C2)": un.PowerUrn(1, 0.5),
}
MIXTURE_SIZES, MIXTURE_REPLICATES = (100, 300, 1000), 5


class Selection(NamedTuple):
    model: Any
    truth: dict[str, Any]
    population: Any


JOINT = un.NormalInverseGamma(0, 0.25, 2, 2)
SELECTIONS = {
    "Normal": Selection(
        un.NormalSelection(mean_sd=JOINT, selection=un.DirichletProcess(2, un.Normal(mean_sd=JOINT))),
        {"mean": 0.0, "sd": 1.0, "weight": lambda x: special.ndtr((x - 0.3) / 0.7)},
        stats.norm(),
    ),
    "Poisson": Selection(
        un.PoissonSelection(un.Gamma(2, 0.5), un.DirichletProcess(2, un.Geometric(un.Beta(1, 1)))),
        {"rate": 4.0, "weight": lambda x: special.expit(x - 4)},
        stats.poisson(4),
    ),
}
PLANS = {"negative binomial": None, "binomial, prior 1/N²": un.PowerLaw(2), "binomial, N known": "size"}
SELECTION_SIZES, SELECTION_REPLICATES = (100, 1000, 10_000, 100_000), 4


def mixture_rows(run):
    for name, example in MIXTURES.items():
        for place, (label, urn) in enumerate(URNS.items()):
            study = un.Study(
                example.model(mixing=urn.with_base(example.base)),
                example.truth,
                sizes=MIXTURE_SIZES,
                replicates=MIXTURE_REPLICATES,
                radius=example.radius,
            )
            yield run(study, f"{name}-{place}").measures.assign(example=name, urn=label)


def distance(population, fit, truth):
    return {"distance": np.median(weak_distance(fit, Selected(population, truth["weight"]), 100))}


def selection_rows(run):
    for name, example in SELECTIONS.items():
        for place, (label, population) in enumerate(PLANS.items()):
            study = un.Study(
                example.model,
                example.truth,
                sizes=SELECTION_SIZES,
                replicates=SELECTION_REPLICATES,
                options={"population": population, "chains": 2, "draws": 3000},
                measure=partial(distance, example.population),
            )
            results = run(study, f"{name}-{place}")
            first = results.estimates[results.estimates["parameter"] == next(iter(example.truth))]
            yield results.measures.merge(first).assign(example=name, plan=label)


def tail_figure(rows):
    figure, panels = new_figure(1, 3, height=3.4)
    for axes, (name, own) in zip(panels, rows.groupby("example", sort=False), strict=True):
        for colour, (label, part) in zip(COLOURS, own.groupby("urn", sort=False), strict=False):
            axes.plot(part["n"], part["log_tail_mass"], ".", color=colour, alpha=0.5)
            axes.plot(part.groupby("n")["log_tail_mass"].mean(), color=colour, label=label)
        axes.set(
            title=f"{name}, radius {MIXTURES[name].radius:g}", xlabel="n", xlim=(0, None), ylim=(None, 0)
        )
    panels[0].set_ylabel("log tail mass")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def selection_figure(rows):
    figure, panels = new_figure(2, 2, height=5.6, sharex=True)
    for (left, right), (name, own) in zip(panels, rows.groupby("example", sort=False), strict=True):
        for place, (label, part) in enumerate(own.groupby("plan", sort=False)):
            medians, colour = (
                part.groupby("n")[["distance", "lower", "median", "upper"]].median(),
                COLOURS[place],
            )
            left.plot(medians["distance"], "o-", color=colour, label=label)
            across = medians.index * 1.25 ** (place - 1)
            right.vlines(across, medians["lower"], medians["upper"], color=colour)
            right.plot(across, medians["median"], "o", color=colour)
        right.axhline(own["truth"].iloc[0], color=GREY, linestyle="--")
        left.set(title=f"{name}: distance to the observed law", xscale="log", yscale="log")
        right.set(title=f"{name}: 95% interval for the {own['parameter'].iloc[0]}")
    for axes in panels[-1]:
        axes.set_xlabel("N")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def tail_table(rows):
    groups = rows.groupby(["example", "urn"], sort=False)
    means = rows.groupby(["example", "urn", "n"], sort=False)["log_tail_mass"].mean().unstack(sort=False)
    return (
        means.map("{:.1f}".format)
        .add_prefix("n = ")
        .assign(
            **{
                "largest error": groups["tail_error"].max().map("{:.1f}".format),
                "unconverged": unconverged(groups),
            }
        )
    )


def selection_table(rows):
    rows = rows.assign(covered=rows["truth"].between(rows["lower"], rows["upper"]))
    groups = rows.groupby(["example", "plan", "n"], sort=False)
    medians = groups[["distance", "lower", "upper"]].median()
    columns = {
        "distance": medians["distance"].map("{:.4f}".format),
        "interval": medians["lower"].map("{:.2f} to ".format) + medians["upper"].map("{:.2f}".format),
        "holds the truth": groups["covered"].agg(lambda part: f"{part.sum()} of {part.size}"),
        "unconverged": unconverged(groups),
    }
    return pd.DataFrame(columns).rename_axis(index={"n": "N"})


def unconverged(groups):
    return groups["converged"].agg(lambda part: f"{(~part).sum()} of {part.size}")


def show(name, figure, table):
    figure.savefig(DOCS / "figures" / f"{name}.png", dpi=110, metadata={"Software": None})
    publish("theory-in-figures.md", name, table.reset_index())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", type=Path)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    def run(study, name):
        results = study.run(options.store and options.store / name, workers=options.workers)
        print(name, results, sep=": ", end="\n\n", flush=True)
        if len(results.failures):
            raise SystemExit("A figure must not leave out the replicates that failed.")
        return results

    rows = pd.concat(selection_rows(run))
    show("selection-consistency", draw(selection_figure, rows=rows), selection_table(rows))
    rows = pd.concat(mixture_rows(run))
    show("tail-masses", draw(tail_figure, rows=rows), tail_table(rows))


if __name__ == "__main__":
    main()
