"""A comparison with as many digits as a faint part needs in order to show."""

from collections.abc import Sequence
from typing import Any

from sympy import Float, Tuple, flatten

from symbayes.algebra.indexed import names_in
from symbayes.check.points.cases import TestPoint
from symbayes.check.points.measures import DIGITS
from symbayes.check.trials.comparison import Comparison
from symbayes.errors import NoAnswerError
from symbayes.numerics.precise.arithmetic import is_finite
from symbayes.numerics.precise.store import leaves

_MOST_DIGITS = 500
"""Special functions take seconds beyond this."""
_SPARE_DIGITS = 5


def first_difference(comparison: Comparison, ratio: Any) -> int | None:
    """The digit from which the sides differ, if they do, where a part has this ratio to the whole.

    Raises `NoAnswerError` if they can't be had to so many digits.
    """
    moving, case = comparison.link.moving, comparison.case
    if not moving and all(case.measure(side).exact is not None for side in comparison.sides):
        return None
    digits = DIGITS - int(ratio.context.log10(ratio))
    used = names_in(Tuple(*comparison.sides))
    values = flatten(case.env.values.get(name) for name in used)
    if digits > _MOST_DIGITS or any(isinstance(value, Float | float) for value in values):
        raise NoAnswerError("The sides can't be had to so many digits.")
    test_points = comparison.test_points() if moving else [case]
    pairs = [pair for test_point in test_points for pair in _pairs(comparison, test_point, digits)]
    if moving:
        ratios = [left / right for left, right in pairs if left and right]
        pairs = [(ratios[0], other) for other in ratios[1:]]
    if not pairs:
        raise NoAnswerError("The sides have no value to compare.")
    gap = max(abs(a - b) / (max(abs(a), abs(b)) or 1) for a, b in pairs)
    return 1 - int(gap.context.log10(gap)) if gap * 10**digits > 1 else None


def _pairs(comparison: Comparison, test_point: TestPoint, digits: int) -> Sequence[tuple[Any, Any]]:
    sides = comparison.sides_at(test_point)
    left, right = (leaves(test_point.env.precise(side, digits + _SPARE_DIGITS)) for side in sides)
    return [pair for pair in zip(left, right, strict=False) if all(map(is_finite, pair))]
