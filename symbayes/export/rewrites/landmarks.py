"""Where an integrand may jump, bend or peak, as formulas in its other names.

No sampling of its values is sure to find such a place, so quadrature starts a panel at each. A
landmark too many does no harm. An integrand that may peak at a place with no formula is refused.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import sympy as sp
from sympy import Add, Basic, Dummy, Expr, S, Symbol

from symbayes.algebra import functions as fn
from symbayes.algebra.breaks import Kind, breaks_of, parts_of
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Element, Integral, Plate, Product, Reduction, uses
from symbayes.algebra.inversion import invert, one_to_one
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.nodes import Factors
from symbayes.errors import UnsupportedError
from symbayes.numerics.floats.shapes import LEVELLING, peaked_sums

_MOST_EXPANDED = 60
"""The operations in an equation that is multiplied out, once its constants have names."""
_WAVES = (sp.sin, sp.cos, sp.tan)


class Landmark(NamedTuple):
    """With a plate, there is one for each value of its index."""

    place: Expr
    plate: Plate | None = None


def landmarks_of(integrand: Expr, x: Symbol) -> list[Landmark]:
    found = []
    for zero, plates, is_a_turn in _zeros(_with_near_laws_alike(integrand), x, ()):
        used = [plate for plate in plates if uses(zero, plate.index)]
        is_listed = len(used) < 2 and not any(_is_open(plate, x) for plate in used)
        roots = roots_of(zero, x) if is_listed else None
        if roots is None and is_a_turn:
            raise UnsupportedError("Its integrand jumps or bends at a place with no formula.")
        found += [
            Landmark(root, *used[: uses(root, *(p.index for p in used))]) for root in roots or ()
        ]
    return [*dict.fromkeys(found)]


def require_placed_peaks(integrand: Expr, plate: Plate) -> None:
    """A second peak, or one that a broader term covers, is found only by its landmark."""
    x = plate.index
    is_one_turn = (plate.upper - plate.lower - 2 * sp.pi).is_nonpositive
    for zero in _peaks(integrand, x, False):
        line = isinstance(zero, _WAVES) and slope_and_offset(zero.args[0], x, x)
        is_simple_wave = is_one_turn and line and line[0] in (1, -1)
        if not (is_simple_wave or _is_a_fit(zero, x)) and roots_of(zero, x) is None:
            raise UnsupportedError("Its integrand may peak at a place with no formula.")


def _peaks(node: Basic, x: Symbol, steep: bool) -> Iterator[Expr]:
    """Formulas that are 0 at a peak. In a `steep` function, any part that turns may make one."""
    if not uses(node, x) or isinstance(node, Element):
        return
    is_number = isinstance(node, Expr) and not is_matrix(node)
    is_mild = node.is_Pow and node.exp.is_Rational and node.exp > 0
    if is_number and steep:
        if isinstance(node, _WAVES) or _degree(node, x) > 2:
            yield node
        elif is_mild and node.exp.is_even and node.base.is_Add:
            yield node.base
    if is_number and (steep or _are_steps_covered(node, x)):
        steps = [node] if steep else sorted(node.atoms(*LEVELLING), key=sp.default_sort_key)
        yield from (z for step in steps if isinstance(step, LEVELLING) for z in _centres(step, x))
    if is_number and node.is_Add:
        yield from _tops(node, x)
    steep |= isinstance(node, (sp.exp, Product, *LEVELLING)) or (node.is_Pow and not is_mild)
    for part in Add.make_args(node.exp) if isinstance(node, sp.exp) else node.args:
        yield from _peaks(part, x, steep)
    if isinstance(node, sp.exp) and (_degree(node.exp, x) > 2 or _has_cross_terms(node.exp, x)):
        yield node.exp
    yield from _turns_of_base(node, x)


def _has_cross_terms(exponent: Expr, x: Symbol) -> bool:
    """As where (y - x - 1/x)² or (y - exp(-x) + exp(-3 x))² has been multiplied out."""
    terms = [term for term in Add.make_args(exponent) if not _sums_over(term, x)]
    powers = {term.as_independent(x)[1].as_base_exp() for term in terms}
    others = {power for base, power in powers if base == x} - {1, 2}
    # A square in one power has its top among the balances, unless it is part of a longer square.
    is_square = any(others == {power, 2 * power} for power in others)
    if len(others) > 1 and (not is_square or any(power == 2 for _, power in powers)):
        return True
    curved = [term for term in terms if any(uses(each, x) for each in term.atoms(sp.Function))]
    shapes = {term.as_independent(x)[1] for term in curved}
    is_concave = all(term.could_extract_minus_sign() for term in curved)
    turns = any(shape.is_Mul and not _is_monotone(shape, x) for shape in shapes)
    return turns or (len(shapes) > 2 and not is_concave)


def _sums_over(term: Expr, x: Symbol) -> bool:
    """Whether x is inside a sum. One that is free of x is a constant like any other."""
    return any(uses(each, x) for each in term.atoms(Reduction))


def _is_monotone(shape: Expr, x: Symbol) -> bool:
    """In x, or in an exponential through which alone it depends on x."""
    for core in (x, *shape.atoms(sp.exp)):
        outer = shape.xreplace({core: (inner := Dummy())})
        if not uses(outer, x) and one_to_one(outer, inner, None) and one_to_one(core, x, None):
            return True
    return False


def _turns_of_base(node: Basic, x: Symbol) -> Iterator[Expr]:
    """A rate or a chance that is a sum may turn, and then a count has a peak on each side."""
    if node.is_Pow and node.base.is_Add and not (node.exp.is_Number or is_matrix(node)):
        varying = [term for term in node.base.args if uses(term, x)]
        if varying[1:] and not any(_sums_over(term, x) for term in varying):
            yield _slope(node.base, x)


def _degree(total: Expr, x: Symbol) -> int:
    """The highest power of x in a sum that has several, and so may turn. Otherwise 0."""
    powers = [term.as_independent(x)[1].as_base_exp() for term in Add.make_args(total)]
    degrees = [int(power) for base, power in powers if base == x and power.is_Integer]
    return max(degrees) if degrees[1:] else 0


def _are_steps_covered(node: Expr, x: Symbol) -> bool:
    """Two steps make a band, and underflow or a third term hides the slopes that lead to it."""
    parts = node.args if node.is_Add or node.is_Mul else ()
    return sum(any(uses(step, x) for step in part.atoms(*LEVELLING)) for part in parts) > 1


def _tops(total: Expr, x: Symbol) -> Iterator[Expr]:
    """The slope of the log of each term that has a steep factor, as in a mixture."""
    for term in total.args:
        factors = (factor.as_base_exp() for factor in sp.Mul.make_args(term) if uses(factor, x))
        logs = [power * sp.log(base) for base, power in factors if not power.is_Number]
        if logs:
            yield _slope(Add(*logs), x)


def _slope(formula: Expr, x: Symbol) -> Expr:
    constants: dict[Expr, Symbol] = {}
    plain = formula.replace(
        lambda n: isinstance(n, Element | Reduction) and not uses(n, x),
        lambda n: constants.setdefault(n, Dummy()),
    )
    slope = plain.diff(x)
    for constant, name in reversed(constants.items()):
        slope = slope.xreplace({name: constant})
    return slope


def _is_a_fit(zero: Expr, x: Symbol) -> bool:
    """Whether it has a weighted mean of the data, as is left where a normal is integrated out."""
    divisors = (power.base for power in zero.atoms(sp.Pow) if power.exp.is_negative)
    return any(_sums_over(divisor, x) for divisor in divisors)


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


def _is_open(plate: Plate, x: Symbol) -> bool:
    return any(end.is_infinite for end in plate.ends) or uses(plate.ends, x)


def _zeros(
    node: Basic, x: Symbol, plates: tuple[Plate, ...]
) -> Iterator[tuple[Expr, tuple[Plate, ...], bool]]:
    """Formulas that are 0 at a landmark, each with whether the integrand changes formula there."""
    if not uses(node, x) or isinstance(node, Element):
        return
    if isinstance(node, Reduction):
        is_summed_out = isinstance(node, Integral) or _is_open(node.plate, x)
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
    for zero in (*_centres(node, x), *_turns_of_base(node, x)):
        yield zero, plates, False


def _meetings(integral: Integral, x: Symbol) -> list[Expr]:
    inner = landmarks_of(integral.body, integral.plate.index)
    ends = [end for end in integral.plate.ends if not end.is_infinite]
    return ends + [each.place for each in inner if not (each.plate or uses(each.place, x))]


def _centres(node: Basic, x: Symbol) -> Iterator[Expr]:
    """What is 0 at the middle of a distribution function's rise, or at the top of a bump."""
    if isinstance(node, fn.BetaCdf):
        a, b, point = node.args
        yield point - a / (a + b)
    elif isinstance(node, fn.GammaCdf | fn.GammaTail):
        yield node.args[1] - node.args[0]
    elif type(node) in (*LEVELLING, sp.cosh):
        yield node.args[-1]
    elif node.is_Pow and node.exp.is_even and not is_matrix(node):
        yield node.base
    elif node.is_Add and not is_matrix(node):
        yield from (term.exp for term in node.args if isinstance(term, sp.exp))
        yield from _tops(node, x)
        if _degree(node, x) == 2:
            yield _slope(node, x)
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
    slopes = [_slope(term, x) for term in logs if uses(term, x) and not _sums_over(term, x)]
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
    for case in sorted(zero.atoms(sp.Abs, sp.Max, sp.Min, fn.When), key=sp.default_sort_key):
        if uses(case, x):
            sides = case.args[isinstance(case, fn.When) :]
            sides += (-sides[0],) * isinstance(case, sp.Abs)
            return _together([roots_of(zero.xreplace({case: side}), x) for side in sides])
    if (roots := _polynomial_roots(zero, x)) is not None:
        return roots
    even = (power for power in zero.atoms(sp.Pow) if power.exp.is_even and uses(power.base, x))
    for power in sorted(even, key=sp.default_sort_key):
        if line := slope_and_offset(zero, power, x):
            size = (-line[1] / line[0]) ** (1 / power.exp)
            return _together([roots_of(power.base - side * size, x) for side in (1, -1)])
        return None  # To invert it would give the positive root alone.
    root = None if zero.has(sp.sin, sp.cos, sp.tan) else invert(zero, x, S.Zero)
    return None if root is None else [root]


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
