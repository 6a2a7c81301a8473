"""Where an integrand may jump, bend or peak, as formulas in its other names.

No sampling of its values is sure to find such a place, so quadrature starts a panel at each. A
landmark too many does no harm. `peaks` adds those that show that none is missing.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import sympy as sp
from sympy import Add, Basic, Dummy, Expr, S, Symbol

from symbayes.algebra import functions as fn
from symbayes.algebra.breaks import Kind, breaks_of, parts_of
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Element, Integral, Plate, Reduction, uses
from symbayes.algebra.inversion import invert
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.nodes import Factors
from symbayes.errors import UnsupportedError
from symbayes.numerics.floats.shapes import LEVELLING, peaked_sums

_MOST_EXPANDED = 60
"""The operations in an equation that is multiplied out, once its constants have names."""


class Landmark(NamedTuple):
    """With a plate, there is one for each value of its index."""

    place: Expr
    plate: Plate | None = None


def landmarks_of(integrand: Expr, x: Symbol) -> list[Landmark]:
    found = []
    for zero, plates, is_a_turn in _zeros(_with_near_laws_alike(integrand), x, ()):
        used = [plate for plate in plates if uses(zero, plate.index)]
        is_listed = len(used) < 2 and not any(is_open(plate, x) for plate in used)
        roots = roots_of(zero, x) if is_listed else None
        if roots is None and is_a_turn:
            raise UnsupportedError("Its integrand jumps or bends at a place with no formula.")
        found += [
            Landmark(root, *used[: uses(root, *(p.index for p in used))]) for root in roots or ()
        ]
    return [*dict.fromkeys(found)]


def sums_over(term: Expr, x: Symbol) -> bool:
    """Whether x is inside a sum. One that is free of x is a constant like any other."""
    return any(uses(each, x) for each in term.atoms(Reduction))


def top_of(term: Expr, x: Symbol) -> Expr:
    """The slope of the log of its steep factors, as a mixture's term has. With none, 0."""
    factors = (factor.as_base_exp() for factor in sp.Mul.make_args(term) if uses(factor, x))
    return slope_of(Add(*(k * sp.log(base) for base, k in factors if not k.is_Number)), x)


def slope_of(formula: Expr, x: Symbol) -> Expr:
    constants: dict[Expr, Symbol] = {}
    plain = formula.replace(
        lambda n: isinstance(n, Element | Reduction) and not uses(n, x),
        lambda n: constants.setdefault(n, Dummy()),
    )
    slope = plain.diff(x)
    for constant, name in reversed(constants.items()):
        slope = slope.xreplace({name: constant})
    return slope


def has_peaks_of_rows(integrand: Expr, x: Symbol) -> bool:
    """Whether one datum may make a peak by itself, as in a mixture or under a Cauchy likelihood."""
    sums = (total for each in integrand.atoms(Reduction) for total in each.body.atoms(Add))
    squares = (power for total in sums for power in total.atoms(sp.Pow) if power.exp.is_even)
    return any(uses(power, x) for power in squares) or bool(peaked_sums(integrand, [x]))


def may_have_pole(integrand: Expr, plate: Plate, facts: Facts) -> bool:
    """Whether a divisor may be 0 between the ends. If so, that is among the landmarks."""
    x, found = plate.index, False
    for node, _ in parts_of(integrand):
        for each in breaks_of(node) if uses(node, x) else ():
            may_blow_up = each.kind is Kind.POLE or (each.kind is Kind.BRANCH and node.is_Pow)
            if may_blow_up and uses(each.gap, x) and not _is_clear_of_zero(each.gap, facts):
                if roots_of(each.gap, x) is None and each.kind is Kind.POLE:
                    raise UnsupportedError(
                        "Its integrand may be infinite, at a place with no formula."
                    )
                found = True
    return found


def _is_clear_of_zero(gap: Expr, facts: Facts) -> bool:
    waves = {wave: Dummy() for wave in gap.atoms(sp.sin, sp.cos)}
    bounds = [test for size in waves.values() for test in (size >= -1, size <= 1)]
    return bool(facts.assuming(bounds).afresh().sign(gap.xreplace(waves), strictly=True))


def _with_near_laws_alike(integrand: Expr) -> Expr:
    """A partial mean has its law's shape raised by 1 or 2, and needs no landmark of its own."""
    laws = sorted(integrand.atoms(fn.BetaCdf, fn.GammaCdf, fn.GammaTail), key=sp.default_sort_key)
    alike = {}
    for first, second in combinations(laws, 2):
        if type(first) is type(second) and first.args[-1] == second.args[-1]:
            gaps = (a - b for a, b in zip(first.args, second.args, strict=True))
            if all(gap.is_Integer and abs(gap) <= 2 for gap in gaps):
                alike[second] = Factors(first)  # Held, so that it can't cancel the other.
    return integrand.xreplace(alike)


def is_open(plate: Plate, x: Symbol) -> bool:
    return any(end.is_infinite for end in plate.ends) or uses(plate.ends, x)


def _zeros(
    node: Basic, x: Symbol, plates: tuple[Plate, ...]
) -> Iterator[tuple[Expr, tuple[Plate, ...], bool]]:
    """Formulas that are 0 at a landmark, each with whether the integrand changes formula there."""
    if not uses(node, x) or isinstance(node, Element):
        return
    if isinstance(node, Reduction):
        is_summed_out = isinstance(node, Integral) or is_open(node.plate, x)
        for zero, inner, is_a_turn in _zeros(node.body, x, (*plates, node.plate)):
            if not (is_summed_out and uses(zero, node.plate.index)):
                yield zero, inner, is_a_turn
            elif is_a_turn and isinstance(node, Integral):
                # Inside, it is smoothed out, but for where it meets a landmark of that variable.
                for place in _meetings(node, x):
                    yield zero.xreplace({node.plate.index: place}), plates, False
        return
    for arg in node.args:
        yield from _zeros(arg, x, plates)
    for each in breaks_of(node):
        yield each.gap, plates, each.kind is Kind.TURN
    for zero in _centres(node, x):
        yield zero, plates, False


def _meetings(integral: Integral, x: Symbol) -> list[Expr]:
    inner = landmarks_of(integral.body, integral.plate.index)
    ends = [end for end in integral.plate.ends if not end.is_infinite]
    return ends + [each.place for each in inner if not (each.plate or uses(each.place, x))]


def centre_of(step: Expr) -> Expr:
    """What is 0 at the middle of a distribution function's rise."""
    if isinstance(step, fn.BetaCdf):
        a, b, point = step.args
        return point - a / (a + b)
    if isinstance(step, fn.GammaCdf | fn.GammaTail):
        return step.args[1] - step.args[0]
    return step.args[-1]


def _centres(node: Basic, x: Symbol) -> Iterator[Expr]:
    """What is 0 at the middle of a distribution function's rise, or at the top of a bump."""
    if isinstance(node, (*LEVELLING, sp.cosh)):
        yield centre_of(node)
    elif node.is_Pow and node.exp.is_even and not is_matrix(node):
        yield node.base
    elif node.is_Add and not is_matrix(node):
        yield from (term.exp for term in node.args if isinstance(term, sp.exp))
        yield from (top_of(term, x) for term in node.args)
    elif node.is_Mul and not is_matrix(node):
        slopes = [slope for factor in node.args if (slope := _log_slope(factor, x)) != 0]
        if slopes[1:]:
            yield Add(*slopes)
        yield from _balances(node, x)
    elif isinstance(node, sp.exp):
        yield from _balances(node, x)


def _balances(product: Expr, x: Symbol) -> Iterator[Expr]:
    """Where the slopes of two terms of its log cancel, if no formula says where all of them do.

    A square that has been multiplied out peaks there, and so does a likelihood far from its prior.
    """
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(product) if uses(factor, x))
    steep = ((base, power) for base, power in powers if not (power.is_Number and abs(power) <= 1))
    logs = (term * sp.log(base) for base, power in steep for term in Add.make_args(power))
    slopes = [slope_of(term, x) for term in logs if uses(term, x) and not sums_over(term, x)]
    slopes = [slope for slope in slopes if slope != 0 and not slope.has(sp.Derivative, sp.Subs)]
    if slopes[1:] and roots_of(Add(*slopes), x) is not None:
        yield Add(*slopes)
    else:
        # In a ratio, powers of one base combine.
        yield from (first / second + 1 for first, second in combinations(slopes, 2))


def _log_slope(factor: Expr, x: Symbol) -> Expr:
    """That of a steep factor of a standard density, and 0 for any other."""
    base, power = factor.as_base_exp()
    if not uses(base, x) and uses(power, x):
        terms = (slope_and_offset(power, x**k, x) for k in (1, -1))
        slopes = (
            line[0] * k * x ** (k - 1) for k, line in zip((1, -1), terms, strict=True) if line
        )
        return sp.log(base) * next(slopes, S.Zero)
    is_steep = not uses(power, x) and not (power.is_Number and abs(power) <= 1)
    line = slope_and_offset(base, x, x) if is_steep else None
    return power * line[0] / base if line else S.Zero


def roots_of(zero: Expr, x: Symbol) -> list[Expr] | None:
    """All the real roots, and perhaps some that are none. None if they have no formula."""
    if not uses(zero, x) or isinstance(zero, sp.exp):
        return []
    if line := slope_and_offset(zero, x, x):
        return [-line[1] / line[0]] if line[0] != 0 else []
    if zero.is_Pow and not uses(zero.exp, x):
        return roots_of(zero.base, x)
    if zero.is_Mul:
        return _together([roots_of(factor, x) for factor in zero.args])
    if cases := cases_of(zero, x):
        return _together([roots_of(case, x) for case in cases])
    if (roots := _polynomial_roots(zero, x)) is not None:
        return roots
    whole = (p for p in zero.atoms(sp.Pow) if p.exp.is_Integer and p.exp != -1 and uses(p.base, x))
    for power in sorted(whole, key=sp.default_sort_key):
        # To invert it would give a positive root alone.
        outer = zero.xreplace({power: (inner := Dummy())})
        if uses(outer, x) or (levels := roots_of(outer, inner)) is None:
            return None
        sizes = (side * abs(level) ** (1 / power.exp) for level in levels for side in (1, -1))
        return _together([roots_of(power.base - size, x) for size in sizes])
    root = None if zero.has(sp.sin, sp.cos, sp.tan) else invert(zero, x, S.Zero)
    return None if root is None else [root]


def cases_of(formula: Expr, x: Symbol) -> list[Expr]:
    """What it is on each side of one of its choices, if it makes any."""
    for case in sorted(formula.atoms(sp.Abs, sp.Max, sp.Min, fn.When), key=sp.default_sort_key):
        if uses(case, x):
            sides = case.args[isinstance(case, fn.When) :]
            sides += (-sides[0],) * isinstance(case, sp.Abs)
            return [formula.xreplace({case: side}) for side in sides]
    return []


def _together(lists: list[list[Expr] | None]) -> list[Expr] | None:
    return None if None in lists else [root for each in lists for root in each or ()]


def _polynomial_roots(zero: Expr, x: Symbol) -> list[Expr] | None:
    """Of a ratio of polynomials whose numerator has a degree of 2 at most."""
    names: dict[Expr, Symbol] = {}
    plain = _with_constants_named(zero, x, names)
    if not plain.is_rational_function(x) or sp.count_ops(plain) > _MOST_EXPANDED:
        return None
    if any(power.exp.is_Integer and abs(power.exp) > 2 for power in plain.atoms(sp.Pow)):
        return None
    meanings = {name: constant for constant, name in names.items()}
    above = sp.Poly(sp.together(plain).as_numer_denom()[0], x)
    above = -above if above.LC().could_extract_minus_sign() else above
    *leading, last = (coefficient.xreplace(meanings) for coefficient in above.all_coeffs())
    if len(leading) < 2:
        return [-last / slope for slope in leading]
    if len(leading) > 2:
        return None
    # These two forms hold between them where the leading coefficient is 0, and don't cancel.
    square, slope = leading
    root = sp.sqrt(slope**2 - 4 * square * last)
    half = -(slope + fn.When(sp.Lt(slope, 0), -root, root)) / 2
    return [half / square, last / half]


def _with_constants_named(node: Expr, x: Symbol, names: dict[Expr, Symbol]) -> Expr:
    if not uses(node, x):
        return node if node.is_Atom else names.setdefault(node, Dummy())
    if node.is_Add or node.is_Mul:
        constant = node.func(*(arg for arg in node.args if not uses(arg, x)))
        parts = [constant, *(arg for arg in node.args if uses(arg, x))]
        return node.func(*(_with_constants_named(part, x, names) for part in parts))
    if node.is_Pow:
        return _with_constants_named(node.base, x, names) ** node.exp
    return node if node == x else sp.Function("other")(x)
