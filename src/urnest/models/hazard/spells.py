"""The data that the hazard models share, and how they become rows of the likelihood.

A *spell* lasts at least until ``lower``. It has ``events`` at exactly that time, or else one event by
``upper`` if that is finite and later. It belongs to the unit ``owner``, counts ``repeats`` times within
it, and was seen only because it outlasted ``entry``. A count is a spell whose length is its exposure.
"""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from urnest.engine.jit import Floats, Integers
from urnest.models.hazard.likelihood import Terms
from urnest.models.mixture.problem import Distinct

_OPEN = 1e6  # the log width of an interval that starts at 0


class Spells(NamedTuple):
    owner: Integers
    lower: Floats
    upper: Floats
    events: Floats
    entry: Floats
    repeats: Floats
    covariates: Floats  # (spell, covariate)

    @classmethod
    def of(cls, data: xr.Dataset) -> Spells:
        return cls(*(data.variables[name].values for name in cls._fields))

    def to_dataset(self, units: Any, frequency: Floats, covariates: list[str], **attrs: Any) -> xr.Dataset:
        variables: dict[str, Any] = {name: ("spell", getattr(self, name)) for name in self._fields[:-1]}
        variables |= {
            "covariates": (("spell", "covariate"), self.covariates),
            "frequency": ("unit", frequency),
        }
        return xr.Dataset(variables, {"unit": units, "covariate": np.array(covariates, str)}, attrs)

    def take(self, chosen: Any) -> Spells:
        return Spells(*(values[chosen] for values in self))

    @property
    def has_gap(self) -> Any:
        return np.isfinite(self.upper) & (self.upper > self.lower)

    @property
    def all_events(self) -> Floats:
        """The events of each spell, exactly timed or not."""
        return self.events + self.has_gap

    @property
    def log_widths(self) -> Floats:
        """log(upper/lower) of the spells with a gap."""
        lower, upper = self.lower[self.has_gap], self.upper[self.has_gap]
        with np.errstate(divide="ignore"):
            return np.minimum(np.log1p((upper - lower) / lower), _OPEN)


def counted(spells: Spells, frequency: Floats, merge: bool) -> tuple[Spells, Floats]:
    """The spells that count, in order of unit, and each unit's count. ``merge`` pools like units."""
    spells = spells.take(np.flatnonzero(spells.repeats * frequency[spells.owner]))
    spells = spells.take(np.argsort(spells.owner, kind="stable"))
    units, owner = np.unique(spells.owner, return_inverse=True)
    counts, sizes = frequency[units], np.bincount(owner)
    if not merge or sizes.max() > 2 or sizes.min() < sizes.max():
        return spells._replace(owner=owner), counts
    distinct = Distinct.of(np.column_stack(spells[1:]).reshape(units.size, -1))
    chosen = (distinct.first[:, None] * sizes[0] + np.arange(sizes[0])).ravel()
    counts = np.bincount(distinct.kind, counts).astype(float)
    return spells.take(chosen)._replace(owner=owner[: chosen.size]), counts


def to_terms(spells: Spells, units: int, log_unit: float) -> tuple[Terms, Floats]:
    """The terms and events of a row for each unit; then, if any entry is delayed, of its survival to entry.

    Time is measured in units of exp(``log_unit``).
    """
    lasted, delayed = np.flatnonzero(spells.lower > 0), np.flatnonzero(spells.entry > 0)
    gaps = np.flatnonzero(spells.has_gap)
    by_row = np.argsort(spells.owner[gaps], kind="stable")
    gaps, rows = gaps[by_row], units * (2 if delayed.size else 1)
    source = np.concatenate([lasted, delayed, gaps])
    times = np.concatenate([spells.lower[lasted], spells.entry[delayed], spells.upper[gaps]])
    row = np.concatenate([spells.owner[lasted], units + spells.owner[delayed], spells.owner[gaps]])
    terms = Terms(
        log_time=np.log(times) - log_unit,
        covariates=np.ascontiguousarray(spells.covariates[source].T),
        row=row.astype(np.uint32),
        repeats=spells.repeats[source],
        widths=spells.log_widths[by_row],
        first_gap=np.searchsorted(spells.owner[gaps], np.arange(rows + 1)),
    )
    return terms, np.bincount(spells.owner, spells.events * spells.repeats, rows).astype(float)
