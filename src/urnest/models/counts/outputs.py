"""What a fitted Poisson mixture tells."""

from __future__ import annotations

from typing import Any

from urnest.models.hazard.fit import HazardFit


class CountsFit(HazardFit):
    """A fitted Poisson mixture."""

    def describe(self) -> dict[str, Any]:
        counts, events = self.spell_counts, self.spells.events
        found: dict[str, Any] = {"counts": int(counts.sum()), "events": self.events}
        found |= {"zeros": int(counts[events == 0].sum()), "largest count": int(events[counts > 0].max())}
        if (name := self.data.attrs["options"]["exposure"]) is not None:
            found["exposure"] = f"{(counts * self.spells.lower).sum():,.6g} in all, from {name}"
        return found | self._describe_design() | super().describe()
