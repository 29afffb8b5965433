"""The tests and distances that the proofs of Ishwaran (1998) and Lee (2001) are built from."""

from urnest.models.paired.instruments import RatioTest, paired_entropy
from urnest.models.rasch.instruments import ScoreOneTest, rasch_entropy
from urnest.models.selection.instruments import Selected, selected_entropy, weak_distance
from urnest.models.weibull.instruments import LowerTailTest, weibull_entropy
from urnest.theory.instruments import FiniteMixture, levy_distance

__all__ = [
    "FiniteMixture",
    "LowerTailTest",
    "RatioTest",
    "ScoreOneTest",
    "Selected",
    "levy_distance",
    "paired_entropy",
    "rasch_entropy",
    "selected_entropy",
    "weak_distance",
    "weibull_entropy",
]
