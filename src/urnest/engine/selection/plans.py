"""What a prior on the population's size N does to the posterior, and draws of N.

Given v, a prior p(N) leaves the factor sum_N p(N) C(N, n) (1 - v)^(N - n). That is v^-n times the mean of
N p(N), over N - n negative binomial. The mean's logarithm is a smooth function of logit v, and is tabulated.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import special

from urnest.engine.jit import Floats
from urnest.engine.selection.target import Plan

_NODES = np.linspace(0.0, 1.0, 193)
_TOLERANCE = 1e-4
_LARGEST = 1e15  # counts past this are no longer whole numbers in a double


class SizePrior:
    """A log density on the whole numbers from ``low`` to ``high``, given that ``seen`` were selected."""

    def __init__(self, log_density: Callable[[Floats], Floats], low: float, high: float, seen: float) -> None:
        self._log_density, self._seen = log_density, seen
        self._range = max(low - seen, 0.0), high - seen

    def _terms(self, logits: Floats) -> tuple[Floats, Floats, Floats]:
        """For each logit v: numbers missed that span the sum, how many each stands for, and log terms.

        The span closes in on the peak. The nodes are all the whole numbers in it, if they are few.
        """
        seen, logits = self._seen, logits[:, None]
        low = np.full(logits.shape, self._range[0])
        high = np.minimum(low + (seen + 500) * 1e3 * (1 + np.exp(-logits)) + 1e9, self._range[1])
        for _ in range(6):
            # Spaced evenly near the low end and geometrically beyond.
            knee = low + len(_NODES)
            missed = low + knee * np.expm1(_NODES * np.log1p((high - low) / knee))
            missed = np.where(
                high - low < len(_NODES), np.minimum(low + np.arange(len(_NODES)), high), missed
            )
            missed = np.clip(np.rint(missed), low, high)
            terms = seen * special.log_expit(logits) + missed * special.log_expit(-logits)
            with np.errstate(over="ignore"):
                terms += self._log_density(seen + missed) - special.betaln(missed + 1, seen)
            inside = terms >= terms.max(1, keepdims=True) - 25
            inside[:, 1:] |= inside[:, :-1].copy()
            inside[:, :-1] |= inside[:, 1:].copy()
            low = np.where(inside, missed, np.inf).min(1, keepdims=True)
            high = np.where(inside, missed, -np.inf).max(1, keepdims=True)
        middles = (missed[:, 1:] + missed[:, :-1]) / 2
        widths = np.diff(np.hstack([missed[:, :1] - 0.5, middles, missed[:, -1:] + 0.5]))
        return missed, widths, terms

    def plan(self) -> Plan:
        def log_mean(logits: Floats) -> Floats:
            _, widths, terms = self._terms(logits)
            return special.logsumexp(terms, 1, widths)

        return _tabulated(log_mean, 0.0)

    def draw(self, selected: Floats, rng: Generator) -> Floats:
        """N for each v."""
        missed, widths, terms = self._terms(special.logit(selected.clip(max=1 - 1e-16)))
        totals = np.cumsum(widths * np.exp(terms - terms.max(1, keepdims=True)), 1)
        uniform = rng.random((len(selected), 2))
        node = np.arange(len(selected)), (totals < uniform[:, :1] * totals[:, -1:]).sum(1)
        start = missed[:, 0] - 0.5 + np.cumsum(widths, 1)[node] - widths[node]
        return self._seen + np.rint(start + uniform[:, 1] * widths[node])


def draw_missed(seen: float, selected: Floats, first: Generator, second: Generator) -> Floats:
    """Negative binomial numbers missed. With a generator for each stage, batches do not change the draws."""
    rates = first.gamma(seen, (1 - selected) / selected)
    return second.poisson(rates.clip(max=_LARGEST)) + (rates - _LARGEST).clip(min=0)


def known_size(seen: float, population: float, reaches_one: float) -> Plan:
    """The plan for a known N, if w is a curve times a ceiling, which is 1 or else uniform."""
    if reaches_one == 1:
        return Plan(0.0, population - seen)
    return _tabulated(
        lambda logits: np.logaddexp(*_ceilings(seen, population, reaches_one, logits)), seen / population
    )


def _ceilings(seen: float, population: float, reaches_one: float, logits: Floats) -> tuple[Floats, Floats]:
    """The log chance of seeing ``seen`` with a ceiling of 1, and with a lower one."""
    log_share, shapes = special.log_expit(logits), (seen + 1, population - seen + 1)
    full = seen * log_share + (population - seen) * special.log_expit(-logits) - special.betaln(*shapes)
    lower = special.betainc(*shapes, np.exp(log_share))
    with np.errstate(divide="ignore"):
        # Where the integral underflows, it is its integrand at the end over the slope of the logarithm.
        slope = np.maximum(shapes[0] - (population - seen) * np.exp(logits), 1.0)
        lower = np.where(lower > 1e-250, np.log(lower) - log_share, full - np.log(slope))
        return np.log(reaches_one) + full, np.log1p(-reaches_one) + lower


def draw_ceilings(
    seen: float, population: float, reaches_one: float, selected: Floats, rng: Generator
) -> Floats:
    """The ceiling for each share that would be selected under a ceiling of 1."""
    uniform, shapes = rng.random((len(selected), 2)), (seen + 1, population - seen + 1)
    full, lower = _ceilings(seen, population, reaches_one, special.logit(selected.clip(max=1 - 1e-16)))
    share = special.betaincinv(*shapes, uniform[:, 1] * special.betainc(*shapes, selected))
    return np.where((uniform[:, 0] < special.expit(full - lower)) | (share <= 0), 1.0, share / selected)


def _tabulated(function: Callable[[Floats], Floats], feature: float) -> Plan:
    """A cubic spline in logit v, halved wherever it errs. ``feature`` is a v that may have a narrow peak."""
    from scipy.interpolate import CubicSpline

    knots = np.sinh(np.linspace(np.arcsinh(-350.0), np.arcsinh(37.0), 48))
    if 0 < feature < 1:
        knots = np.union1d(knots, special.logit(feature))
    values = function(knots)
    for _ in range(14):
        spline = CubicSpline(knots, values)
        middles = (knots[1:] + knots[:-1]) / 2
        exact = function(middles)
        # Errors matter in proportion to the depth, but for the rounding of the nodes of a sum.
        wrong = np.abs(spline(middles) - exact) > _TOLERANCE * (1 + 10 * (values.max() - exact))
        if not wrong.any() or len(knots) > 1500:
            break
        places = np.flatnonzero(wrong) + 1
        knots, values = np.insert(knots, places, middles[wrong]), np.insert(values, places, exact[wrong])
    return Plan(1.0, 0.0, spline.x[:-1].copy(), np.ascontiguousarray(spline.c.T))
