"""Where chains start: the peak of the posterior without selection, and its curvature."""

from dataclasses import replace

import numpy as np

from urnest.engine.jit import Floats
from urnest.engine.selection.target import Posterior, log_likelihoods, log_prior

_FRACTIONS = np.array([0.0, 0.03, 0.1, 0.3, 1.0, 3.0])


def climbed(posterior: Posterior) -> Posterior:
    """Refine a rough guess and factor by Newton's method."""
    binding, guess, factor = posterior.bind(), posterior.guess, posterior.factor
    target, size = posterior.target(binding), guess.size

    def heights(positions: Floats) -> Floats:
        thetas, out = guess + positions @ factor.T, np.empty(len(positions))
        log_likelihoods(binding.addresses, thetas, out)
        return np.nan_to_num(out + [log_prior(target, theta) for theta in thetas], nan=-1e300, neginf=-1e300)

    sums = 0.1 * (np.eye(size)[:, None] + np.eye(size))
    for _ in range(40):
        ahead, behind = (heights(sign * sums.reshape(-1, size)).reshape(size, size) for sign in (1, -1))
        bends = (2 * heights(np.zeros((1, size))) - ahead - behind) / 0.01
        own = np.diag(bends) / 4
        curvatures, axes = np.linalg.eigh((bends - own - own[:, None]) / 2)
        inverse = axes / np.abs(curvatures).clip(0.05, 1e4) @ axes.T
        step = inverse @ np.diag(ahead - behind) / 0.4
        step *= _FRACTIONS[heights(_FRACTIONS[:, None] * step).argmax()]
        guess, factor = guess + factor @ step, factor @ np.linalg.cholesky(inverse)
        if step @ step < 0.1 and np.abs(curvatures - 1).max() < 0.5:
            break
    return replace(posterior, guess=guess, factor=factor)
