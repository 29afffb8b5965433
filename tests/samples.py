"""A small table for each model, with awkward labels, and the options that fit it."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import urnest as un
from urnest.cli.choosing import FAMILIES

LABELS = ["<script>alert(1)</script>", "$5 to $10", "a\\b/c", "東京 Ελλάς", "=1+1"]


class Sample(NamedTuple):
    command: str
    model: str
    options: dict[str, Any]

    @property
    def words(self):
        """The command line, with {} for the file."""
        pairs = ((f"--{name.replace('_', '-')}", value) for name, value in self.options.items())
        return [*self.command.split(), "{}", *(word for pair in pairs for word in pair)]


SAMPLES = {
    "rasch": Sample("rasch", "Rasch", {"id": "id"}),
    "weibull": Sample("weibull", "Weibull", {"time": "time", "event": "event", "covariates": "dose + label"}),
    "paired": Sample("paired", "PairedExponential", {"first": LABELS[0], "second": LABELS[1]}),
    "counts": Sample("counts", "PoissonMixture", {"count": "count", "covariates": "dose + label"}),
    **{
        family: Sample(f"selection --family {family}", model, {"value": LABELS[1]})
        for family, model in FAMILIES.items()
    },
    "meta": Sample(
        "meta", "MetaAnalysis", {"effect": "effect", "se": "se", "direction": "positive", "label": "study"}
    ),
}


def table(name, n=60):
    rng = np.random.default_rng(5)
    if name == "rasch":
        answers = rng.logistic(size=(n, 5)) + rng.normal(size=(n, 1)) > np.linspace(-1, 1, 5)
        return pd.DataFrame(answers.astype(int), columns=LABELS).assign(id=[f"{row:03}" for row in range(n)])
    if name == "paired":
        return pd.DataFrame(rng.exponential([20, 10], (n, 2)).round(1) + 0.1, columns=LABELS[:2])
    if name in FAMILIES:
        values = rng.poisson(4, n) if name == "poisson" else rng.gamma(4, 1, n).round(1)
        return pd.DataFrame({LABELS[1]: values})
    if name == "meta":
        se, studies = rng.uniform(0.1, 0.4, 15).round(2), [*LABELS, *(f"Study {row}" for row in range(10))]
        return pd.DataFrame({"study": studies, "effect": rng.normal(0.3, se).round(2), "se": se})
    rows = pd.DataFrame({"dose": rng.normal(size=n).round(2), "label": np.resize(["0 mg", *LABELS], n)})
    if name == "weibull":
        return rows.assign(time=np.ceil(20 * rng.weibull(1.5, n)), event=(rng.random(n) < 0.8).astype(int))
    return rows.assign(count=rng.poisson(rng.gamma(4, 1, n)))


@cache
def fitted(name, draws=150):
    """Shared between tests, so leave it unchanged."""
    sample = SAMPLES[name]
    return getattr(un, sample.model)().fit(table(name), **sample.options, seed=1, draws=draws)
