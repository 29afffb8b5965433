"""The outputs of the hazard models whose data are durations."""

from __future__ import annotations

from typing import Any

from urnest.models.hazard.fit import HazardFit

_ROUNDED = {"up": "up to", "down": "down to", "nearest": "to the nearest of the"}


class DurationFit(HazardFit):
    """A fitted model of how long spells last."""

    def _describe_times(self) -> dict[str, Any]:
        options, resolution = self.data.attrs["options"], self.data.attrs["resolution"]
        if isinstance(options["time"], list):
            return {"times": "intervals from {} to {}".format(*options["time"])}
        stated = options["resolution"] is not None
        if not resolution:
            return {"times": "exact, as stated" if stated else "exact (they lie on no grid)"}
        return {
            "times": f"{'stated to be' if stated else 'recognised as'} rounded "
            f"{_ROUNDED[options['rounding']]} multiples of {resolution:.6g}, and treated as intervals"
        }
