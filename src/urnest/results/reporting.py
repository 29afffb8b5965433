"""A fit as the sections of a report, and as a notebook shows it."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from urnest.report import page
from urnest.report.page import Alert, Block, Code, Facts, Items, Picture, Section, Table
from urnest.report.wording import number
from urnest.results import sensitivity
from urnest.results.diagnostics import ENOUGH_ESS, ENOUGH_R_HAT
from urnest.results.problems import listed

if TYPE_CHECKING:
    from urnest.results.fit import Fit

ROWS_IN_A_NOTEBOOK = 60
MOST_ESTIMATES = 5000
ESTIMATES = (
    "Posterior summaries. With probability 0.95 a quantity lies between lower and upper. "
    "ESS is the number of independent draws that the run is worth."
)
SOURCES = {"paper": "", "derived": "(Not in the paper: urnest's derivation.)", "declared": "(As declared.)"}
DIAGNOSTICS_REFERENCE = (
    "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. and Bürkner, P.-C. (2021). Rank-normalization, "
    "folding, and localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16, "
    "667\N{EN DASH}718."
)


def report(fit: Fit, *, title: str | None = None, individuals: bool = False) -> str:
    """The whole report. It holds the prior sensitivity if that is known."""
    withheld = () if individuals else fit.individual
    plots = [name for name in fit.plots() if name not in ("estimates", "trace", *withheld)]
    findings = _findings(fit)
    notes = [note for note in fit.notes() if note not in findings]
    sections = [
        Section("Finding", [*_alerts(fit, "failure"), *findings, *_alerts(fit, "caution")]),
        Section("Data", _data(fit)),
        Section(
            "Estimates",
            [Table(fit.summary(), ESTIMATES, MOST_ESTIMATES), *notes, _picture(fit, "estimates")],
        ),
        Section("Plots", [_picture(fit, name) for name in plots]),
        Section("Predictive checks", _checks(fit.checks())),
        Section("Convergence", [_convergence(fit), _picture(fit, "trace")]),
        Section("Certificate", _certificate(fit)),
        Section("Prior sensitivity", _sensitivity(fit)),
        Section("Methods", _methods(fit)),
        Section("Tables", _tables(fit, withheld)),
    ]
    return page.page(title or fit.model.title, _subtitle(fit), sections)


def notebook(fit: Fit) -> str:
    """What ``print`` shows, as HTML."""
    sections = [
        Section("Data", _data(fit)),
        Section("Priors", [Facts(fit.priors)]),
        Section("Estimates", [Table(fit.summary(), most_rows=ROWS_IN_A_NOTEBOOK), *fit.notes()]),
        Section("Certificate", [fit.certificate().verdict]),
        Section("Problems", [*_alerts(fit, "failure"), *_alerts(fit, "caution")]),
    ]
    return page.fragment(fit.model.title, _subtitle(fit), sections)


def _subtitle(fit: Fit) -> str:
    draws = fit.posterior.sizes["draw"]
    return f"urnest {fit.version}, {fit.run.chains} chains of {draws:,} draws, seed {fit.run.seed}"


def _data(fit: Fit) -> list[Block]:
    return [Facts(described)] if (described := fit.describe()) else []


def _alerts(fit: Fit, severity: str) -> list[Block]:
    return [Alert(severity, each.message) for each in fit.problems if each.severity == severity]


def _findings(fit: Fit) -> list[str]:
    return fit.findings() or [
        f"The estimate of {name} is {number(row['median'])}, and with probability 0.95 it lies between "
        f"{number(row['lower'])} and {number(row['upper'])}."
        for name, row in fit.summary().head(3).iterrows()
    ]


def _caption(function: Callable[..., Any], name: str) -> str:
    """The first paragraph of a docstring; later ones are for programmers."""
    text = inspect.getdoc(getattr(function, "func", function)) or name
    return " ".join(text.split("\n\n")[0].replace("``", "").split())


def _picture(fit: Fit, name: str) -> Picture:
    from urnest.report.figures import to_svg

    return Picture(to_svg(fit.plot(name), name), _caption(fit.all_plots()[name], name))


def _tables(fit: Fit, withheld: tuple[str, ...]) -> list[Block]:
    tables = fit.tables()
    blocks: list[Block] = [
        Table(make(), _caption(make, name), title=name.replace("_", " ").capitalize())
        for name, make in tables.items()
        if name not in withheld
    ]
    if left_out := [name for name in withheld if name in tables]:
        blocks.append(
            f"Results for individuals ({listed(left_out)}) are left out. The option `individuals` adds them."
        )
    return blocks


def _checks(checks: pd.DataFrame) -> list[Block]:
    if checks.empty:
        return []
    outside = (checks["observed"] < checks["lower"]) | (checks["observed"] > checks["upper"])
    verdict = f"All {len(checks):,} statistics of the data lie within their ranges."
    if outside.any():
        verdict = (
            f"Of {len(checks):,} statistics, {outside.sum():,} {'lies' if outside.sum() == 1 else 'lie'} "
            f"outside: {listed(checks.index[outside])}. If the model is right, up to one in twenty does so "
            "by chance."
        )
    return [
        f"Data sets were simulated from the fitted model, and compared with the real one. {verdict}",
        Table(
            checks.assign(verdict=np.where(outside, "outside", "")).rename(columns={"verdict": ""}),
            "Each statistic as observed, and the range that holds 95% of its simulated values.",
        ),
    ]


def _convergence(fit: Fit) -> str:
    table = fit.diagnostics.dropna(subset="ess")
    if table.empty:
        return "No quantity has enough varying draws to judge convergence by."
    met = table[["ess", "tail_ess"]].min(axis=None) >= ENOUGH_ESS and table["r_hat"].max() <= ENOUGH_R_HAT
    return (
        f"The run {'meets' if met else 'does not meet'} the standard of an effective sample size of "
        f"{ENOUGH_ESS:,} and R-hat under {ENOUGH_R_HAT} for every quantity. The smallest effective sample "
        f"size is {table['ess'].min():,.0f} in the bulk and {table['tail_ess'].min():,.0f} in the tails, "
        f"and the largest R-hat is {table['r_hat'].max():.3f}."
    )


def _certificate(fit: Fit) -> list[Block]:
    certificate = fit.certificate()
    conditions = {
        f"{each.name}: {each.status}": " ".join(
            [each.reason, f"Remedy: {each.remedy}" * bool(each.remedy), SOURCES[each.source]]
        )
        for each in certificate.conditions
    }
    rate = f" The rate is {certificate.rate}." if certificate.rate else ""
    return [certificate.verdict, f"The theorem: {certificate.guarantee}{rate}", Facts(conditions)]


def _sensitivity(fit: Fit) -> list[Block]:
    table = fit.known_sensitivity
    if table is None:
        return ["Prior sensitivity was not computed for this report."]
    if table.empty:
        return ["None of the priors has a spread that could be widened or narrowed."]
    changes = table["prior"] + " " + table["change"]
    methods = table["method"].groupby(changes, sort=False).first()
    decided = table[table["decided"]]
    sentences = ["Each prior in turn was given twice and half its spread."]
    if decided.empty:
        sentences.append(
            f"No conclusion rests on a prior: the largest move is {table['shift'].abs().max():.2f} "
            "posterior sd."
        )
    else:
        sentences.append(f"A prior decides part of the answer for {listed(decided['quantity'].unique())}.")
    reweighted = int((methods == "reweighted").sum())
    sentences.append(
        f"Of {len(methods)} changes, {reweighted} took reweighting and {len(methods) - reweighted} a refit."
    )
    if (rough := methods.index[methods == sensitivity.UNCONVERGED]).size:
        sentences.append(f"These refits did not converge, so their figures are rough: {listed(rough)}.")
    shifts = table.groupby([table["quantity"], changes], sort=False)["shift"].first().unstack()
    shifts = shifts.reindex(index=table["quantity"].unique(), columns=methods.index).rename_axis(None)
    blocks: list[Block] = [
        " ".join(sentences),
        Table(shifts, "How far each estimate moves, in posterior standard deviations.", decimals=2),
    ]
    if not decided.empty:
        caption = (
            f"Where a prior decides: the estimate shifts by over {sensitivity.LARGE_SHIFT} sd, or the width "
            f"of its interval changes {sensitivity.LARGE_STRETCH}-fold. These are the results under the "
            "changed prior."
        )
        shown = decided.assign(prior=changes)[["quantity", "prior", "median", "lower", "upper", "width"]]
        blocks.append(
            Table(shown.rename(columns={"width": "relative width"}).reset_index(drop=True), caption)
        )
    return blocks


def _methods(fit: Fit) -> list[Block]:
    run, thinning = fit.run, f", one from every {fit.run.thin} sweeps" if fit.run.thin > 1 else ""
    sampling = (
        f"The posterior was sampled by Markov chain Monte Carlo with urnest {fit.version}, from seed "
        f"{run.seed}. Each of {run.chains} chains kept {fit.posterior.sizes['draw']:,} draws{thinning}, "
        f"after {run.warm_up:,} sweeps of warm-up. Convergence was judged by rank-normalised R-hat and by "
        "bulk and tail effective sample sizes (Vehtari et al. 2021). Intervals are central 95% posterior "
        "intervals. The priors were:"
    )
    return [
        " ".join([*fit.methods(), sampling]),
        Facts(fit.priors),
        "This reproduces the fit:",
        Code(fit.command or _python(fit)),
        "References:",
        Items(sorted({*fit.references(), DIAGNOSTICS_REFERENCE})),
    ]


def _python(fit: Fit) -> str:
    def arguments(values: dict[str, Any]) -> list[str]:
        unstated: tuple[Any, ...] = (None, False, [], (), {})
        return [
            f"{name}={value!r}"
            for name, value in values.items()
            if not any(type(value) is type(each) and value == each for each in unstated)
        ]

    stated = {field.name: getattr(fit.model, field.name) for field in dataclasses.fields(fit.model)}
    run = {"seed": fit.run.seed, "chains": fit.run.chains, "draws": fit.run.draws}
    return (
        "from urnest import *\n\n"
        f"model = {type(fit.model).__name__}({', '.join(arguments(stated))})\n"
        f"fit = model.fit({', '.join(['table', *arguments(fit.data.attrs.get('options', {}) | run)])})"
    )
