"""The Rasch model's priors, and how it fits and simulates a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Unpack, cast

import numpy as np
import pandas as pd
import xarray as xr

from urnest.errors import DataError
from urnest.models.mixture.model import MixtureModel, in_force
from urnest.models.rasch.curves import category_chances
from urnest.models.rasch.outputs import RaschFit
from urnest.models.rasch.problem import RaschProblem, step_table
from urnest.models.rasch.reading import read_answers, with_scores
from urnest.priors.distributions import LogNormal, Normal, Seed, check_support
from urnest.priors.prior import Support
from urnest.priors.urns import PolyaUrn
from urnest.results.model import Priors, Sampling
from urnest.results.options import fit_options
from urnest.results.problems import listed
from urnest.tables.columns import Columns, Table

_FARTHEST_ANCHOR = 15.0


@dataclass(frozen=True)
class Rasch(MixtureModel):
    """Item difficulties, with the distribution of ability left free.

    P(correct) = expit(ability - difficulty). Under partial credit each step from one score to the next has
    such a difficulty, labelled ``item:score``.

    Args:
        difficulty: A normal prior on each difficulty.
        mixing: The urn that abilities are drawn from.
        reference: An item whose (first) difficulty is 0. Without it or anchors, difficulties sum to zero.
        anchors: Known difficulties in logits, by item or by step, which put the test on another's scale.
    """

    difficulty: Normal | None = None
    mixing: PolyaUrn | str | None = None
    reference: Any = None
    anchors: Mapping[Any, float | Sequence[float]] | None = None

    title: ClassVar[str] = "Rasch model"
    fit_class: ClassVar[type[RaschFit]] = RaschFit
    latent_name: ClassVar[str] = "ability"
    latent_support: ClassVar[Support] = "real"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_support("difficulty", self.difficulty, "real")
        if self.anchors is None:
            return
        if not hasattr(self.anchors, "items"):
            raise DataError(f"anchors is {self.anchors!r}. Give difficulties by item, as in {{'Q1': -0.5}}.")
        if self.reference is not None:
            raise DataError("`reference` and `anchors` each fix the origin. Give only one.")
        object.__setattr__(
            self, "anchors", {str(name): np.asarray(value).tolist() for name, value in self.anchors.items()}
        )
        for name, value in self.anchors.items():
            if np.asarray(value).dtype.kind not in "if" or not (np.abs(value) <= _FARTHEST_ANCHOR).all():
                raise DataError(
                    f"The anchor {name!r} is {value!r}. Give logits, within {_FARTHEST_ANCHOR:g} of 0."
                )

    def fit(
        self,
        table: Table,
        *,
        items: Sequence[Any] | None = None,
        id: Any = None,
        item: Any = None,
        response: Any = None,
        partial_credit: bool = False,
        frequency: Any = None,
        missing: Any = (),
        drop_missing: bool = False,
        **sampling: Unpack[Sampling],
    ) -> RaschFit:
        """Fit a wide table, with a column for each item, or a long one, with a row for each answer.

        Args:
            table: A DataFrame, a dict of arrays or a path. A blank answer is an item not taken.
            items: Wide: the items' columns. By default, all but ``id`` and ``frequency``.
            id: The column that names the people.
            item: Long: the column that names the items.
            response: Long: the column of scores.
            partial_credit: Allow scores 0, 1, 2, ... Items may differ in their top score.
            frequency: A column that says how many people each one stands for.
            missing: Further codes for a blank, such as 99.
            drop_missing: Leave out rows with a blank in ``id``, ``item`` or ``frequency``.
            sampling: ``seed``, ``chains``, ``draws``, ``progress`` and ``executor``.
        """
        self.require_exchangeable(frequency=frequency)
        items = [items] if isinstance(items, str) else items
        options = fit_options(locals())
        data = with_scores(read_answers(Columns(table, missing=missing), options))
        return cast(RaschFit, self.sample(data, **sampling))

    def _steps_of(self, data: xr.Dataset, name: Any, role: str) -> list[int]:
        """The steps of the item with this name, or the one step with this label."""
        item, _, labels = step_table(data)
        found = np.flatnonzero(data["item"].values[item] == str(name)).tolist()
        if not found and str(name) not in labels:
            raise DataError(
                f"The {role} {name!r} is not an item with answers. Choose from {listed(labels, 10)}."
            )
        return found or [labels.index(str(name))]

    def _anchored_steps(self, data: xr.Dataset) -> dict[int, float]:
        anchored: dict[int, float] = {}
        for name, value in (self.anchors or {}).items():
            steps = self._steps_of(data, name, "anchor")
            if np.size(value) != len(steps):
                raise DataError(f"The anchor {name!r} has {len(steps)} steps. Give a difficulty for each.")
            anchored.update(zip(steps, np.ravel(value), strict=True))
        return anchored

    def priors_in_force(self, data: xr.Dataset) -> Priors:
        centre = float(np.mean([*self._anchored_steps(data).values()] or 0.0))
        spread = 3.0 if self.reference is None else 4.0
        base = Normal(Normal(centre, spread), LogNormal(0.0, 0.75))
        return {"difficulty": in_force(self.difficulty, Normal(centre, spread))} | self.mixing_in_force(base)

    def problem(self, data: xr.Dataset, priors: Priors) -> RaschProblem:
        reference = None if self.reference is None else self._steps_of(data, self.reference, "reference")[0]
        prior = cast(Normal, priors["difficulty"].prior)
        return RaschProblem(data, prior, reference, self._anchored_steps(data), self.urn.exchangeable)

    def simulate(
        self, n: int, *, difficulty: Any = (-1.0, -0.5, 0.0, 0.5, 1.0), ability: Any = None, seed: Seed = None
    ) -> pd.DataFrame:
        """A wide table of answers by ``n`` people.

        Args:
            n: The number of people.
            difficulty: A list, or a mapping by item. An entry that is itself a list gives an item's steps.
            ability: Numbers, a distribution, an urn, or a function of ``(n, rng)``. By default the model's
                urn if it has a base, or else the standard normal.
            seed: Fixes the result.
        """
        rng = np.random.default_rng(seed)
        ability = self.draw_latent(n, ability, Normal(0, 1), rng)
        if not hasattr(difficulty, "items"):
            difficulty = {f"item{place + 1}": steps for place, steps in enumerate(difficulty)}
        scores = {}
        for name, steps in difficulty.items():
            below = category_chances(ability, np.atleast_1d(steps)).cumsum(axis=-1)[:, :-1]
            scores[name] = (rng.random((n, 1)) > below).sum(axis=1, dtype=np.int8)
        return pd.DataFrame(scores)
