"""Completing the square, with the remainder in centred form.

The remainder is built from differences, such as Σ(x - x̄)² and (x̄ - μ₀)², never from raw moments.
That is how books write it, and it loses no digits when the data are far from zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Add, Expr, Mul, S

from symbayes.algebra.indexed import Plate, indices_of, mean, total, uses
from symbayes.algebra.kernel import Square
from symbayes.algebra.tidy import clutter, common_factor, is_zero


class Squared(NamedTuple):
    """-weight (slope · basis + offset)² / 2, summed over the plates."""

    basis: Expr
    weight: Expr
    slope: Expr
    offset: Expr
    plates: tuple[Plate, ...] = ()

    @property
    def precision(self) -> Expr:
        return total(self.weight * self.slope**2, self.plates)

    @property
    def pull(self) -> Expr:
        """The coefficient of the basis, once the square is multiplied out."""
        return total(self.weight * self.slope * -self.offset, self.plates)

    def at(self, value: Expr) -> Expr:
        """Minus twice the term, at a value of the basis."""
        return total(self.weight * (self.slope * value + self.offset) ** 2, self.plates)


def complete(squares: Sequence[Squared], linear: Expr) -> tuple[Square, list[Expr]] | None:
    """One square for several and a linear term, and the constants left over in the exponent."""
    (basis, *others) = dict.fromkeys(square.basis for square in squares)
    groups, remainders = [], []
    for square in squares:
        group, scatter = _centred(square)
        groups.append(group)
        remainders.append(scatter)
    shared, precision = common_factor(Add(*(group.precision for group in groups)))
    if others or is_zero(precision):
        return None
    pull = Add(*(term / shared for group in groups for term in Add.make_args(group.pull)))
    centre = pull / precision
    remainders += _between(groups, centre)
    gains = [-remainder / 2 for remainder in remainders if remainder != 0]
    if linear != 0:
        gains += [linear * centre, linear**2 / (2 * shared * precision)]
        centre = (pull + linear / shared) / precision
    return Square(basis, shared * precision, centre), gains


def _centred(square: Squared) -> tuple[Squared, Expr]:
    """Σ w (a θ + c[i])² is n w (a θ + c̄)² + w Σ (c[i] - c̄)², if only the offset varies."""
    basis, weight, slope, offset, plates = square
    if len(plates) != 1 or uses(weight * slope, *indices_of(plates)):
        return square, S.Zero
    middle = mean(offset, plates[0])
    scatter = total(weight * (middle - offset) ** 2, plates)
    return Squared(basis, plates[0].size * weight, slope, middle), scatter


def _between(groups: Sequence[Squared], centre: Expr) -> list[Expr]:
    """What the groups add up to at their common centre."""
    if len(groups) > 2 or any(group.plates for group in groups):
        return [group.at(centre) for group in groups]
    if len(groups) == 1:
        return []
    (_, w, a, c, _), (_, v, b, d, _) = groups
    by_precisions = w * v / Mul(*common_factor(w * a**2 + v * b**2))
    by_variances = 1 / Mul(*common_factor(b**2 / w + a**2 / v))
    return [min(by_variances, by_precisions, key=clutter) * (a * d - b * c) ** 2]
