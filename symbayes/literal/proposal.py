"""Where the points of an importance sample are put, for each row of a batch by itself.

The points are a shifted lattice, so that few coordinates give many digits. Their tails are far
heavier than any law's: a mean that diverges shows it, and a first guess may be far out.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from symbayes.literal.run import Numbers

_LOGISTIC_SCALE = 0.6
"""The body of the points has about this variance of 1."""
_TAIL_POWER = 11
"""Past the knee the points grow as this power, so that about one in 200 lies beyond 500."""
_STRETCH = 4.0
"""Past this many standard deviations, an unbounded coordinate grows exponentially."""
_FURTHEST_FITTED = 30
"""In median deviations. A second peak within this is covered, and a Cauchy has a finite spread."""
_WIDENING = 5.0
_LEAST_SHRINKAGE = 1e-3
"""The most that one fit may narrow a proposal, since its best points may all be one."""


@dataclass(frozen=True)
class Proposal:
    centre: Numbers
    factor: Numbers
    """With shapes (row, coordinate) and (row, coordinate, coordinate)."""
    unbounded: Numbers

    @classmethod
    def standard(cls, rows: int, unbounded: list[bool]) -> Self:
        size = len(unbounded)
        factor = np.tile(np.eye(size), (rows, 1, 1))
        return cls(np.zeros((rows, size)), factor, np.array(unbounded, bool))

    def points(self, count: int, random: np.random.Generator) -> tuple[Numbers, Numbers]:
        """The points, with shape (row, point, coordinate), and the log of their density."""
        rows, size = self.centre.shape
        level = (_lattice(count, size) + random.random((rows, 1, size))) % 1
        z = _LOGISTIC_SCALE * np.log(level / (1 - level))
        knee = 2.2 + np.log(max(size, 1)) / 3
        shoulder, tail = (z / knee) ** 2 / np.sqrt(max(size, 1)), (z / knee) ** (_TAIL_POWER - 1)
        body = z * (1 + shoulder + tail)
        slope = _LOGISTIC_SCALE * (1 + 3 * shoulder + _TAIL_POWER * tail)
        log_slope = np.log(slope / (level * (1 - level)))
        far = np.clip(body / _STRETCH, -700, 700)
        steps = np.where(self.unbounded, _STRETCH * np.sinh(far), body)
        log_slope += self.unbounded * (np.logaddexp(far, -far) - np.log(2))
        points = self.centre[:, None] + steps @ self.factor.transpose(0, 2, 1)
        volume = np.log(np.diagonal(self.factor, axis1=1, axis2=2)).sum(1)
        return points, -log_slope.sum(2) - volume[:, None]

    def where(self, rows: Numbers, other: Self) -> Self:
        """This proposal in the chosen rows, and the other in the rest."""
        centre = np.where(rows[:, None], self.centre, other.centre)
        factor = np.where(rows[:, None, None], self.factor, other.factor)
        return type(self)(centre, factor, self.unbounded)

    def fitted(self, points: Numbers, logs: Numbers, best: int) -> Self:
        """The proposal with the weighted points' moments. The `best` of them count alike.

        Far from the mass this climbs towards it, and near it this matches it. A row with no
        weight anywhere is widened.
        """
        alive = logs > -np.inf
        place = np.minimum(best, np.maximum(alive.sum(1, keepdims=True), 1))
        cap = np.take_along_axis(np.sort(logs, 1), -place, 1)
        weights = np.where(alive, np.exp(np.minimum(logs - cap, 0)), 0)
        weights /= weights.sum(1, keepdims=True)
        points = np.where(weights[..., None] > 0, points, self.centre[:, None])
        middle = _median(points, weights)
        reach = _FURTHEST_FITTED * _median(np.abs(points - middle), weights)
        points = np.clip(points, middle - reach, middle + reach)
        centre = np.einsum("rp,rpc->rc", weights, points)
        # Measured from the old centre, the spread stays wide for as long as the climb goes on.
        gaps = np.sqrt(weights)[..., None] * (points - self.centre[:, None])
        # The triangle of a QR is the covariance's Cholesky factor, with no squares to overflow.
        kept = _LEAST_SHRINKAGE * self.factor.transpose(0, 2, 1)
        upper: Any = np.linalg.qr(np.nan_to_num(np.concatenate([gaps, kept], 1)), mode="r")
        factor = upper.transpose(0, 2, 1) * np.sign(np.diagonal(upper, axis1=1, axis2=2))[:, None]
        found = np.isfinite(centre).all(1) & np.isfinite(factor).all((1, 2)) & (place[:, 0] > 1)
        moved = np.where(np.isfinite(centre), centre, self.centre)
        widened = np.where(np.isfinite(cap)[..., None], 1.0, _WIDENING) * self.factor
        return type(self)(moved, np.where(found[:, None, None], factor, widened), self.unbounded)


def _median(points: Numbers, weights: Numbers) -> Numbers:
    order = np.argsort(points, 1)
    below = np.cumsum(np.take_along_axis(weights[..., None], order, 1), 1)
    place = np.minimum((below < 0.5).sum(1, keepdims=True), points.shape[1] - 1)
    return np.take_along_axis(points, np.take_along_axis(order, place, 1), 1)


def _lattice(count: int, size: int) -> Numbers:
    """Even steps along the first coordinate, and powers of a generalised golden ratio after."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / max(size, 2))
    steps = np.append(1 / count, ratio ** -np.arange(1.0, size))[:size]
    return np.arange(count)[:, None] * steps
