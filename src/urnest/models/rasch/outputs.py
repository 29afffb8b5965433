"""What a fitted Rasch model tells."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from urnest.engine.jit import Floats
from urnest.models.mixture.fit import MixtureFit
from urnest.models.rasch.cautions import link_cautions, score_cautions
from urnest.models.rasch.problem import RaschProblem, category_counts
from urnest.results.problems import Problem, listed

if TYPE_CHECKING:
    from urnest.models.rasch.model import Rasch


class RaschFit(MixtureFit):
    """A fitted Rasch or partial credit model."""

    model: Rasch
    problem: RaschProblem

    @property
    def items(self) -> list[str]:
        """The names of the items that have answers."""
        return self.data["item"].values.tolist()

    @cached_property
    def categories(self) -> Floats:
        """How many people had each score, along (item, score)."""
        return category_counts(self.data)

    def describe(self) -> dict[str, Any]:
        top, answers = self.data["top"].values, int(self.categories.sum())
        found: dict[str, Any] = {"people": self.size, "items": top.size, "answers": answers}
        if answers < self.size * top.size:
            found["blanks"] = f"{1 - answers / (self.size * top.size):.1%}, read as items not taken"
        if self.data.attrs["options"]["partial_credit"]:
            kinds = zip(*np.unique(top, return_counts=True), strict=True)
            found["scores"] = ", ".join(f"0 to {most} on {count:,} of the items" for most, count in kinds)
        return found | super().describe()

    def _origin(self) -> str:
        if self.model.anchors:
            return f"the anchors {listed(self.model.anchors)} are fixed at their given values"
        if self.model.reference is not None:
            return f"{self.problem.labels[self.problem.steps.origin.argmax()]} is fixed at 0"
        return "they sum to zero"

    def notes(self) -> list[str]:
        notes = [f"Difficulties are in logits, higher is harder, and {self._origin()}."]
        if self.data.attrs["options"]["partial_credit"]:
            notes.append("The step item:k is the ability at which scores k - 1 and k are equally likely.")
        return notes

    def cautions(self) -> list[Problem]:
        problem, items = self.problem, self.items
        summing = self.model.reference is None and not self.model.anchors
        found = score_cautions(self.categories, self.data["top"].values, items, summing)
        found = found or self._prior_cautions("difficulty")
        found += link_cautions(problem.booklets, items, np.delete(problem.item, problem.steps.free))
        if untaken := self.data.attrs["untaken"]:
            message = f"Nobody answered {listed(untaken)}. An item without answers gets no difficulty."
            found.append(Problem("untaken_item", "caution", message))
        if (np.diff(problem.booklets.first_item) == 0).any():
            frequency = self.data["frequency"].values
            silent = (self.data["answers"].values.max(axis=1) < 0) & (frequency > 0)
            count = int(frequency[silent].sum())
            message = (
                f"{count:,} {'person has' if count == 1 else 'people have'} no answers "
                f"({listed(self.data['unit'].values[silent])}). That does not affect the difficulties, and "
                "such a person's ability is the population's."
            )
            found.append(Problem("no_answers", "caution", message))
        return found
