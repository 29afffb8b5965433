"""Check a column of selected values, and hold it as sorted distinct rows."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import xarray as xr

from urnest.engine.jit import Floats
from urnest.errors import DataError
from urnest.priors.distributions import Distribution
from urnest.priors.parsing import parse_prior
from urnest.priors.population import DiscreteUniform, PowerLaw
from urnest.priors.prior import Support
from urnest.tables.columns import Columns
from urnest.tables.rounding import find_resolution, interval_bounds

LARGEST_COUNT = 1e6
LARGEST_VALUE = 1e100


def read_values(columns: Columns, options: dict[str, Any], support: Support, *, zero: bool) -> xr.Dataset:
    """The values and their frequencies. ``zero`` says whether a positive value may be exactly 0."""
    if options["value"] is None and len(columns.names) > 1:
        raise DataError(
            f"Say which column holds the values with `value`: one of {', '.join(columns.names[:30])}."
        )
    name = columns.names[0] if options["value"] is None else options["value"]
    columns = columns.complete([name, options["frequency"]], drop_missing=options["drop_missing"])
    values = columns.counts(name) if support == "count" else columns.numbers(name)
    frequency = columns.frequency(options["frequency"])
    used = frequency > 0
    largest = LARGEST_COUNT if support == "count" else LARGEST_VALUE
    columns.refuse(
        name, used & (np.abs(values) > largest), f"has values beyond {largest:g}", "Use larger units"
    )
    if np.ptp(values[used]) <= max(1e-12 * np.abs(values[used]).max(), 1 / LARGEST_VALUE):
        raise DataError(
            f"Column {columns.resolve(name)!r} has the one value {values[used][0]:g} in every row, which "
            "says nothing about selection. Give at least two different values."
        )

    resolution, minimum = options["resolution"], options["minimum"]
    for option in ("resolution", "minimum"):
        if options[option] is not None and not (
            isinstance(options[option], Real) and math.isfinite(options[option])
        ):
            raise DataError(f"`{option}` is {options[option]!r}. Give a number.")
    if support == "count" and resolution not in (None, 0, 1):
        raise DataError(f"`resolution` is {resolution}, but counts are taken as exact. Leave it out.")
    if resolution is None or support == "count":
        resolution = 0.0 if support == "count" else find_resolution(values, frequency)
    upper = interval_bounds(values, resolution, options["rounding"])[1]
    if support == "positive":
        outside = (values < 0) | ((upper <= 0) & (resolution > 0 or not zero))
        remedy = "Correct them, or state the `resolution` and `rounding` that gave a 0"
        columns.refuse(name, used & outside, "has values that are not positive", remedy)
    if minimum is not None:
        under = used & (values < minimum - 1e-12 * abs(minimum))
        columns.refuse(
            name, under, f"has values under the `minimum` of {minimum:g}", "Lower it, or drop the rows"
        )
    check_population(options["population"], frequency.sum(), columns.resolve(name))
    attrs = {"options": options, "column": columns.resolve(name), "resolution": float(resolution)}
    return xr.Dataset(
        {"value": ("row", values), "frequency": ("row", frequency)},
        {"row": columns.index},
        attrs | {"dropped": columns.dropped},
    )


def stated_population(option: Any) -> Any:
    """The number or prior that the option ``population`` holds. A prior is stored as text."""
    return parse_prior(option) if isinstance(option, str) else option


def check_population(option: Any, seen: float, name: str) -> None:
    population = stated_population(option)
    if isinstance(population, Distribution) and population.support != "unit" and not population.learned:
        most = population.scipy.isf(1e-12)
    elif isinstance(population, PowerLaw | DiscreteUniform) or population is None:
        most = getattr(population, "high", math.inf)
    elif isinstance(population, Real) and not isinstance(population, bool) and float(population) % 1 == 0:
        most = population
    else:
        raise DataError(
            f"`population` is {population!r}. Give a whole number, or a prior such as PowerLaw(2) or "
            "LogNormal(7, 0.5), or leave it out."
        )
    if most < seen:
        raise DataError(
            f"`population` is {population}, but column {name!r} holds {seen:,.0f} values. Give the size of "
            "the whole population, seen and unseen."
        )


@dataclass(frozen=True)
class Values:
    """Distinct values in order, with the interval that each stands for."""

    values: Floats
    counts: Floats
    lower: Floats
    upper: Floats
    minimum: float  # the lower end of the lowest recordable interval; -inf if only the support limits it
    resolution: float

    @classmethod
    def of(cls, data: xr.Dataset, support: Support) -> Self:
        options, resolution = data.attrs["options"], data.attrs["resolution"]
        frequency = data["frequency"].values
        values, places = np.unique(data["value"].values[frequency > 0], return_inverse=True)
        counts = np.bincount(places, frequency[frequency > 0]).astype(float)
        lower, upper = interval_bounds(values, resolution, options["rounding"])
        minimum, least = -math.inf, -math.inf if support == "real" else 0.0
        if options["minimum"] is not None:
            minimum = min(
                float(interval_bounds(options["minimum"], resolution, options["rounding"])[0]), lower[0]
            )
            minimum = float(minimum) if minimum > least else -math.inf
        # Neighbours share an end, which rounding error must not part.
        upper[:-1] = np.where(np.abs(lower[1:] - upper[:-1]) < 1e-6 * resolution, lower[1:], upper[:-1])
        return cls(values, counts, np.maximum(lower, least), upper, minimum, resolution)

    @property
    def size(self) -> float:
        return float(self.counts.sum())

    @property
    def middles(self) -> Floats:
        return (self.lower + self.upper) / 2

    def moments(self, *, log: bool = False) -> tuple[float, float]:
        """The mean and sd of the values, or of their logarithms."""
        middles, counts = self.middles, self.counts
        points, counts = (np.log(middles[middles > 0]), counts[middles > 0]) if log else (middles, counts)
        mean = np.average(points, weights=counts)
        return float(mean), math.sqrt(np.average((points - mean) ** 2, weights=counts))
