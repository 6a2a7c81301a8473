"""The one way down from a closed form: to quadrature in few dimensions, and then to sampling."""

from collections.abc import Callable
from typing import Any

from sympy import Expr

from symbayes.answers.result import Method, Result, estimated
from symbayes.errors import NoAnswerError

MOST_DIMENSIONS = 2
"""Of quadrature."""

Computed = tuple[Any, Any]
"""A value and its absolute error."""


def numerically(
    dimensions: float,
    by_quadrature: Callable[[], Computed],
    by_sampling: Callable[[], Computed] | None = None,
) -> Result[Expr]:
    """Where quadrature fails in one dimension the fault is the integrand's, so nothing follows."""
    if dimensions <= MOST_DIMENSIONS:
        try:
            return estimated(*by_quadrature())
        except NoAnswerError:
            if dimensions < MOST_DIMENSIONS or by_sampling is None:
                raise
    if by_sampling is None:
        raise NoAnswerError(
            "The integral has no closed form, and too many dimensions for quadrature."
        )
    return estimated(*by_sampling(), Method.SAMPLED)
