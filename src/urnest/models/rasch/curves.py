"""An item's response curves."""

import numpy as np
from scipy.special import softmax

from urnest.engine.jit import Floats


def category_chances(ability: Floats, steps: Floats) -> Floats:
    """The chance of each score 0, 1, ... along a new last axis. ``steps`` has the item's steps last."""
    logits = np.cumsum(ability[..., None] - steps, axis=-1)
    return softmax(np.concatenate([np.zeros((*logits.shape[:-1], 1)), logits], axis=-1), axis=-1)
