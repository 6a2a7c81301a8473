"""The member of a family that has two given quantiles."""

from collections.abc import Callable

from sympy import Expr, Float, Tuple

from symbayes.errors import ModelError, UnsupportedError

Pair = tuple[Expr, Expr]


def two_quantiles(table: Expr) -> tuple[Pair, Pair]:
    """The (level, value) pairs of `quantiles={...}`, the lower level first."""
    pairs = [tuple(pair) for pair in table.args] if isinstance(table, Tuple) else []
    if len(pairs) != 2 or not all(level.is_number and 0 < level < 1 for level, _ in pairs):
        raise ModelError(
            "`quantiles` needs two levels between 0 and 1, each with its value.",
            "Write quantiles={0.5: 0.3, 0.9: 0.5}.",
        )
    (low, left), (high, right) = sorted(pairs, key=lambda pair: pair[0])
    if low == high or (right - left).is_nonpositive:
        raise ModelError("A higher level must have a higher quantile.", "Check the two pairs.")
    return (low, left), (high, right)


def fit_gamma(table: Expr) -> Pair:
    """Shape and rate. The ratio of two quantiles depends on the shape alone."""
    from scipy.special import gammaincinv

    low, left, high, right = _numbers(table, float("inf"))
    shape = _root(lambda a: gammaincinv(a, low) * right - gammaincinv(a, high) * left, 5e-3)
    return _fitted(shape), _fitted(gammaincinv(shape, high) / right)


def fit_beta(table: Expr) -> Pair:
    """Alpha and beta. For each alpha, one beta fits the first quantile."""
    from scipy.special import betainc, btdtrib

    low, left, high, right = _numbers(table, 1.0)
    alpha = _root(lambda a: betainc(a, btdtrib(a, low, left), right) - high, 5e-3)
    return _fitted(alpha), _fitted(btdtrib(alpha, low, left))


def _numbers(table: Expr, largest: float) -> tuple[float, float, float, float]:
    (low, left), (high, right) = two_quantiles(table)
    if not (left.is_number and right.is_number):
        raise UnsupportedError("Only numbers can be fitted as quantiles.", "Give their values.")
    if not 0 < left < right < largest:
        raise ModelError("The quantiles lie outside the family's support.", "Check their values.")
    return float(low), float(left), float(high), float(right)


def _root(excess: Callable[[float], float], least: float) -> float:
    from scipy.optimize import brentq

    try:
        return float(brentq(excess, least, 1e9, xtol=1e-300, rtol=1e-15, maxiter=500))
    except (ValueError, RuntimeError) as error:
        raise ModelError(
            "No member of the family could be fitted to these quantiles.",
            "Give its parameters instead.",
        ) from error


def _fitted(number: float) -> Expr:
    # Ample working precision keeps later algebra on the fitted number from adding any error.
    return Float(repr(float(number)), 80)
