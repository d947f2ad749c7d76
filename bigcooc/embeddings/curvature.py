"""Averaging that keeps one machine's progress.

The plain mean of N replicas' changes divides a rare word's progress by N, and their sum overshoots
for a common word. Picture each row sliding down a quadratic bowl, shaped by the second moment of
the vectors that it is multiplied with. Along an axis of stiffness s, a replica whose steps add up
to an exposure e covers the share 1 - exp(-e s) of the way, and one machine that saw all the text
would cover 1 - exp(-N e s). Their ratio says how far to go.
"""

from typing import NamedTuple, Self

import numpy as np


def stretch(stiff_exposure: np.ndarray, replicas: int) -> np.ndarray:
    """How many times as far as one replica the one machine would go."""
    z = np.float32(-1e-9) - stiff_exposure
    ratio = np.expm1(replicas * z)
    ratio /= np.expm1(z, out=z)
    return ratio


class Bowl(NamedTuple):
    stiffness: np.ndarray
    axes: np.ndarray

    @classmethod
    def from_moments(cls, moments: np.ndarray) -> Self:
        stiffness, axes = np.linalg.eigh(moments)
        return cls(stiffness.clip(0).astype(np.float32), axes.astype(np.float32))

    def scale(self, summed: np.ndarray, exposure: np.ndarray, replicas: int) -> np.ndarray:
        """The one machine's change to these rows, from the sum of the replicas'."""
        ratio = stretch(np.outer(exposure.astype(np.float32), self.stiffness), replicas)
        ratio *= summed @ (self.axes / replicas)
        return ratio @ self.axes.T
