"""The likelihood of units whose hazard is a frailty y times a known function of time and covariates.

With shape s and a location z, write y = exp(-s z). Each *term* has a value exp(s (log_time + x'g)). A row
with d exactly timed events, whose exposure terms sum to L, has the kernel

    y^d exp(-y L) prod_gaps (1 - exp(-y D)),

where a *gap* is an interval in which an event is known to lie, and D the hazard that accrues over it.
Theta is log s, unless the shape is 1, and then g = coef/s for whitened covariates. In these coordinates z and
g say *when* things happen, which the data know well whatever the shape.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from urnest.engine.jit import Floats, Integers, inlined, kernel, summing
from urnest.engine.laws import log_shape
from urnest.engine.vector import add_scaled, dot, exp, expm1, fill, log

# Products of two such exponentials stay finite. A shape that needs more has no posterior mass.
_LARGEST = 230.0


class Effects(NamedTuple):
    """Theta's prior, and what the exactly timed events contribute apart from the frailty."""

    shaped: int  # 1 if theta begins with the log shape, or else 0
    shape_law: Floats
    coef_laws: Floats
    coef_power: float  # 1 if those laws describe coef, or 0 if coef/s
    unwhiten: Floats  # coef = s unwhiten g
    origin: Floats  # the base describes log y = -s (z + origin[0] + origin[1:]'g)
    events: float
    event_sums: Floats  # of log_time, then of each covariate


class Terms(NamedTuple):
    """The exposure terms, then the gaps in order of row. A gap's time is its upper end."""

    log_time: Floats
    covariates: Floats  # (covariate, term); none if their effect is already in log_time
    row: NDArray[np.uint32]
    repeats: Floats
    widths: Floats  # of each gap, in log time
    first_gap: Integers  # of each row, then the total


class Hazards(NamedTuple):
    effects: Effects
    terms: Terms
    events: Floats  # of each row
    theta: Floats  # the rest is working space
    slope: Floats
    exponents: Floats
    values: Floats
    exposure: Floats
    row_work: Floats
    term_work: Floats
    gap_work: Floats

    @kernel
    def prepare(self, theta: Floats) -> tuple[float, float, float]:
        effects, terms, exponents, values = self.effects, self.terms, self.exponents, self.values
        shape, timing = math.exp(theta[0]) if effects.shaped else 1.0, theta[effects.shaped :]
        for entry in range(theta.size):
            self.theta[entry] = theta[entry]
        fill(exponents, 0.0)
        add_scaled(exponents, shape, terms.log_time)
        for covariate in range(terms.covariates.shape[0]):
            add_scaled(exponents, shape * timing[covariate], terms.covariates[covariate])
        overflows = False
        for term in range(values.size):
            overflows |= exponents[term] > _LARGEST
            values[term] = exp(_clipped(exponents[term]))
        exposures, exposure = values.size - terms.widths.size, self.exposure
        gaps = values[exposures:]
        for gap in range(gaps.size):
            gaps[gap] *= -expm1(-shape * terms.widths[gap])
        fill(exposure, 0.0)
        for term in range(exposures):
            exposure[terms.row[term]] += terms.repeats[term] * values[term]
        common = -math.inf if overflows else _common(effects, theta, shape, self.slope)
        return common, -shape * (effects.origin[0] + dot(timing, effects.origin[1:])), -shape

    @kernel
    def log_kernels(self, locations: Floats, first_row: int, columns: Floats, scratch: Floats) -> None:
        terms, end = self.terms, first_row + columns.shape[1]
        shape = math.exp(self.theta[0]) if self.effects.shaped else 1.0
        events, exposure = self.events[first_row:end], self.exposure[first_row:end]
        exposures = self.values.size - terms.widths.size
        low, high = exposures + terms.first_gap[first_row], exposures + terms.first_gap[end]
        gaps, rows, repeats = self.values[low:high], terms.row[low:high], terms.repeats[low:high]
        logs = self.gap_work
        for atom in range(columns.shape[0]):
            log_frailty = _clipped(-shape * locations[atom, 0])
            frailty, column = exp(log_frailty), columns[atom]
            for row in range(column.size):
                column[row] = events[row] * log_frailty - frailty * exposure[row]
            for gap in range(gaps.size):
                logs[gap] = repeats[gap] * log(-expm1(-frailty * gaps[gap]))
            for gap in range(gaps.size):
                column[rows[gap] - np.uint64(first_row)] += logs[gap]

    @kernel
    def gradient(
        self,
        locations: Floats,
        shares: Floats,
        scratch: Floats,
        frame_pull: tuple[float, float],
        theta_gradient: Floats,
        location_gradient: Floats,
    ) -> None:
        effects, terms, values = self.effects, self.terms, self.values
        frailties, pulls = self.row_work, self.term_work
        shape, timing = math.exp(self.theta[0]) if effects.shaped else 1.0, self.theta[effects.shaped :]
        exposures = values.size - terms.widths.size
        gap_pulls, gap_shares, gap_rows = pulls[exposures:], self.gap_work, terms.row[exposures:]
        offset = -shape * (effects.origin[0] + dot(timing, effects.origin[1:]))
        shape_pull = frame_pull[0] * offset - frame_pull[1] * shape
        fill(frailties, 0.0)
        fill(gap_pulls, 0.0)
        for atom in range(shares.shape[0]):
            log_frailty, share = _clipped(-shape * locations[atom, 0]), shares[atom]
            frailty = exp(log_frailty)
            pull = _pull_rows(frailties, share, self.events, self.exposure, frailty)
            for gap in range(gap_rows.size):
                gap_shares[gap] = share[gap_rows[gap]]
            pull += _pull_gaps(gap_pulls, gap_shares, values[exposures:], terms.repeats[exposures:], frailty)
            location_gradient[atom, 0] = -shape * pull
            shape_pull += pull * log_frailty
        # `pulls` is now completed to the derivative in the log of each term's value.
        for term in range(exposures):
            pulls[term] = -terms.repeats[term] * values[term] * frailties[terms.row[term]]
        for covariate in range(timing.size):
            pull = dot(terms.covariates[covariate], pulls) if terms.covariates.size else 0.0
            theta_gradient[effects.shaped + covariate] = shape * (
                pull - frame_pull[0] * effects.origin[1 + covariate]
            )
        if effects.shaped:
            for gap in range(gap_rows.size):
                gap_shares[gap] = _over_expm1(shape * terms.widths[gap])
            theta_gradient[0] = shape_pull + dot(pulls, self.exponents) + dot(gap_pulls, gap_shares)
        add_scaled(theta_gradient, 1.0, self.slope)


def hazards(effects: Effects, terms: Terms, events: Floats) -> Hazards:
    """The likelihood with fresh working space."""
    parameters, count = effects.shaped + len(effects.unwhiten), terms.row.size
    sizes = parameters, parameters, count, count, events.size, events.size, count, terms.widths.size
    return Hazards(effects, terms, events, *map(np.zeros, sizes))


@inlined
def _clipped(exponent: float) -> float:
    return -_LARGEST if exponent < -_LARGEST else _LARGEST if exponent > _LARGEST else exponent


@inlined
def _over_expm1(x: float) -> float:
    return 0.0 if x > _LARGEST else x / expm1(x)


@kernel
def _common(effects: Effects, theta: Floats, shape: float, slope: Floats) -> float:
    """The log prior plus the log of the events' baseline hazards. Its gradient goes in ``slope``."""
    timing, timing_slope = theta[effects.shaped :], slope[effects.shaped :]
    result = shape_slope = shape * (effects.event_sums[0] + dot(timing, effects.event_sums[1:]))
    power, factor = effects.coef_power, shape if effects.coef_power else 1.0
    fill(slope, 0.0)
    add_scaled(timing_slope, shape, effects.event_sums[1:])
    for covariate in range(timing.size):
        coef = factor * dot(effects.unwhiten[covariate], timing)
        density, pull = log_shape(effects.coef_laws[covariate], coef)
        add_scaled(timing_slope, factor * pull, effects.unwhiten[covariate])
        result, shape_slope = result + density, shape_slope + power * pull * coef
    if effects.shaped:
        # Each event's hazard has a factor of the shape, and so has the Jacobian of each coef.
        density, pull = log_shape(effects.shape_law, theta[0])
        slope[0] = shape_slope + pull + effects.events + power * timing.size
        result += density + (effects.events + power * timing.size) * theta[0]
    return result


@summing
def _pull_rows(frailties: Floats, shares: Floats, events: Floats, exposure: Floats, frailty: float) -> float:
    """The derivative in one atom's log frailty, gaps aside. Its share of each row's frailty is added up."""
    pull = 0.0
    for row in range(shares.size):
        frailties[row] += shares[row] * frailty
        pull += shares[row] * (events[row] - frailty * exposure[row])
    return pull


@summing
def _pull_gaps(pulls: Floats, shares: Floats, gaps: Floats, repeats: Floats, frailty: float) -> float:
    """The gaps' part of that derivative, which is also each gap's own."""
    pull = 0.0
    for gap in range(gaps.size):
        part = shares[gap] * repeats[gap] * _over_expm1(frailty * gaps[gap])
        pulls[gap] += part
        pull += part
    return pull
