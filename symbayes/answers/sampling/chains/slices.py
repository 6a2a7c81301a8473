"""Slice sampling of many independent coordinates at once."""

from collections.abc import Callable

import numpy as np

from symbayes.answers.sampling.batches import taken
from symbayes.answers.sampling.direct.generators import Rng
from symbayes.numerics.floats.scope import Floats

COLUMNS = 10
"""Points tried in one call of the density. The first is the present one."""
WIDTH_IN_JUMPS = 6.0
_MOST_CALLS = 12


def slice_step(
    rng: Rng, start: Floats, width: Floats, logs_at: Callable[[Floats], Floats], wanted: np.ndarray
) -> Floats:
    """Neal's shrinkage, from a window of random width, for the coordinates that are wanted.

    The points that it would try don't depend on the density until one is accepted, so several
    are made ahead and tried together, on a last axis.
    """
    # An occasional very wide window does the work of stepping out.
    span = width * np.exp(rng.standard_exponential(start.shape))
    left = -span * rng.random(start.shape)
    right, depth = left + span, rng.standard_exponential((*start.shape, 1))
    result, pending = start, wanted & np.isfinite(start)
    offsets = np.zeros((*start.shape, COLUMNS))
    for _ in range(_MOST_CALLS):
        for column, share in enumerate(rng.random((COLUMNS - 1, *start.shape)), start=1):
            offsets[..., column] = offset = left + share * (right - left)
            below = offset < 0
            left, right = np.where(below, offset, left), np.where(below, right, offset)
        points = start[..., None] + offsets
        logs = logs_at(points)
        inside = logs[..., 1:] - logs[..., :1] > -depth
        found = pending & inside.any(axis=-1)
        result = np.where(found, taken(points, inside.argmax(axis=-1) + 1), result)
        pending = pending & ~found
        if not pending.any():
            break
    return result


def adapted(width: Floats, jump: Floats) -> Floats:
    """The width, moved towards a few times the last jump. A coordinate that stood keeps its own."""
    return np.where(np.abs(jump) > 0, 0.8 * width + 0.2 * WIDTH_IN_JUMPS * np.abs(jump), width)
