"""Words that the mixtures' outputs share."""

import numpy as np

from urnest.engine.jit import Floats
from urnest.report.wording import number


def estimate(draws: Floats) -> str:
    """A median with its central 95% interval."""
    return interval(*np.quantile(draws, [0.5, 0.025, 0.975]))


def interval(middle: float, lower: float, upper: float) -> str:
    """An estimate with its interval."""
    return f"{number(middle)} ({number(lower)} to {number(upper)})"


def mixing_methods(latent: str, law: str | None, exchangeable: bool, positive: bool) -> str:
    """How the latent values were modelled, for a paper."""
    if law == "none":
        return f"All units were given the same {latent}."
    if law is not None:
        name = "log-normal" if positive and law == "normal" else law
        return f"The {latent} was given a {name} distribution with unknown parameters."
    if exchangeable:
        return (
            f"The distribution of the {latent} was left unspecified and given a Dirichlet process prior "
            "(Ferguson 1973), which makes the model a semiparametric mixture (Ishwaran 1998)."
        )
    return (
        f"Each unit's {latent} was drawn, in the order of the rows, from a generalized Pólya urn "
        "(Ishwaran 1998)."
    )


def cited(sentences: list[str]) -> list[str]:
    """The works that these sentences cite, in full."""
    text = " ".join(sentences)
    return [work.replace("--", "\N{EN DASH}") for citation, work in _WORKS.items() if citation in text]


_WORKS = {
    "Ferguson 1973": "Ferguson, T. S. (1973). A Bayesian analysis of some nonparametric problems. "
    "Annals of Statistics 1, 209--230.",
    "Heckman and Singer 1984": "Heckman, J. and Singer, B. (1984). A method for minimizing the impact of "
    "distributional assumptions in econometric models for duration data. Econometrica 52, 271--320.",
    "Ishwaran 1998": "Ishwaran, H. (1998). Exponential posterior consistency via generalized Pólya urn "
    "schemes in finite semiparametric mixtures. Annals of Statistics 26, 2157--2178.",
    "Kaplan and Meier 1958": "Kaplan, E. L. and Meier, P. (1958). Nonparametric estimation from incomplete "
    "observations. Journal of the American Statistical Association 53, 457--481.",
    "Kleiber and Zeileis 2016": "Kleiber, C. and Zeileis, A. (2016). Visualizing count data regressions "
    "using rootograms. The American Statistician 70, 296--303.",
    "Masters 1982": "Masters, G. N. (1982). A Rasch model for partial credit scoring. Psychometrika 47, "
    "149--174.",
    "Rasch 1960": "Rasch, G. (1960). Probabilistic Models for Some Intelligence and Attainment Tests. "
    "Copenhagen: Danish Institute for Educational Research.",
    "Turnbull 1976": "Turnbull, B. W. (1976). The empirical distribution function with arbitrarily grouped, "
    "censored and truncated data. Journal of the Royal Statistical Society B 38, 290--295.",
    "Yen 1984": "Yen, W. M. (1984). Effects of local item dependence on the fit and equating performance of "
    "the three-parameter logistic model. Applied Psychological Measurement 8, 125--145.",
}
