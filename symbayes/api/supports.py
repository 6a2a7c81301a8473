"""The support of an unknown: as the user gives it, or as its symbol's assumptions state it."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import uses
from symbayes.algebra.matrices import shape_of
from symbayes.algebra.support import (
    REALS,
    Interval,
    PositiveDefinite,
    Simplex,
    Space,
    Vectors,
    equal,
)
from symbayes.api import arguments
from symbayes.api.assumptions import require_no_gaps
from symbayes.errors import ModelError
from symbayes.families.base import Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Mixture
from symbayes.families.truncated import truncated


def interval_of(support: Any, whole_numbers: bool = False) -> Interval:
    """`(lower, upper)`, a SymPy `Interval` or `Range`, or one of SymPy's sets of numbers."""
    if isinstance(support, range) and support.step == 1:
        return Interval(sp.S(support.start), sp.S(support.stop - 1), discrete=True)
    if isinstance(support, tuple | list | sp.Tuple) and len(support) == 2:
        ends, left_out = support, (False, False)
    elif isinstance(support, sp.Interval):
        ends, left_out = (support.start, support.end), (support.left_open, support.right_open)
    elif any(support is whole for whole in (sp.S.Naturals, sp.S.Naturals0, sp.S.Integers)) or (
        isinstance(support, sp.Range) and support.step == 1
    ):
        return Interval(support.inf, support.sup, discrete=True)
    else:
        raise ModelError(
            f"{support!r} is not a support.",
            "Give (lower, upper), or for whole numbers a range such as sympy.Range(1, sympy.oo).",
        )
    lower, upper = map(arguments.number, ends)
    if not whole_numbers:
        return Interval(lower, upper)
    return Interval(_first(lower, left_out[0]), -_first(-upper, left_out[1]), discrete=True)


def _first(bound: sp.Expr, left_out: bool) -> sp.Expr:
    """The least whole number from a lower bound on. A symbol in a closed bound counts as whole."""
    if left_out:
        return sp.floor(bound) + 1
    return sp.ceiling(bound) if bound.is_number else bound


def cut_to(law: Distribution, support: Any) -> Distribution:
    """The law, given that it falls in a support as `interval_of` takes it."""
    on = interval_of(support, isinstance(law.support, Interval) and law.support.discrete)
    if not law.atoms:
        return truncated(law, on)
    stated, open_ends = interval_of(support), []
    if isinstance(support, sp.Interval):
        ends = zip(stated.expressions, (support.left_open, support.right_open), strict=True)
        open_ends = [end for end, is_open in ends if is_open and not end.is_infinite]

    def stays(atom: sp.Expr) -> sp.Basic:
        is_whole = equal(sp.floor(atom), atom) if stated.discrete else sp.true
        return sp.And(is_whole, *(sp.Not(equal(atom, end)) for end in open_ends))

    thinned, share = _keeping(law, stays)
    if share == 0:
        raise ModelError("The prior gives the support no probability.", "Widen one of them.")
    return truncated(thinned, on)


def _keeping(law: Distribution, stays: Callable[[sp.Expr], sp.Basic]) -> tuple[Distribution, Any]:
    """The law with only the point masses that stay, and the share of its mass that is left."""
    if all(stays(atom) is sp.true for atom in law.atoms):
        return law, sp.S.One
    assert isinstance(law, Discrete | Mixture)
    if isinstance(law, Discrete):
        parts = [(value, Indicator(stays(value))) for value in law.values]
    else:
        parts = [_keeping(component, stays) for component in law.components]
    left = [(part, w * share) for (part, share), w in zip(parts, law.weights, strict=True) if share]
    if not left:
        return law, sp.S.Zero
    members, weights = zip(*left, strict=True)
    alone = isinstance(law, Mixture) and len(left) == 1
    return members[0] if alone else type(law)(members, weights), sp.Add(*weights) / law.total


_SPACES = {"simplex": Simplex, "positive definite": PositiveDefinite}


def space_of(subject: sp.Expr, given: Any) -> Space | None:
    """The support of a whole vector or matrix. None if it is that of each entry."""
    rows, columns = shape_of(subject)
    if not isinstance(given, str):
        if given is None:
            words = '"simplex" or (-oo, oo)' if columns == 1 else '"positive definite"'
            raise ModelError(
                f"The support of {subject.name} is not known.", f"Give support={words}."
            )
        return Vectors(rows) if columns == 1 and interval_of(given) == REALS else None
    if given not in _SPACES or columns != (1 if given == "simplex" else rows):
        raise ModelError(
            f"{given!r} is no support for {subject.name}.",
            'Give "simplex" for a vector, "positive definite" for a square matrix, or two ends.',
        )
    return _SPACES[given](rows)


def support_of(name: sp.Symbol, given: Any, kernel: sp.Expr = sp.S.One) -> Interval:
    """The support that was given, or else the one that the symbol's assumptions state.

    A kernel with an indicator says itself where it is 0.
    """
    facts = name.assumptions0
    whole = bool(facts.get("integer"))
    is_cut = any(uses(cut, name) for cut in kernel.atoms(Indicator, When))
    if given is None and not facts.get("real") and not is_cut:
        raise ModelError(
            f"The support of {name} is not known.",
            f"Give support=(lower, upper), or make {name} with real=True or positive=True.",
        )
    lower = sp.S(int(whole and bool(facts.get("positive")))) if facts.get("nonnegative") else -sp.oo
    upper = sp.S(-int(whole and bool(facts.get("negative")))) if facts.get("nonpositive") else sp.oo
    on = Interval(lower, upper, whole) if given is None else interval_of(given, whole)
    require_no_gaps(name, on)
    if (lower >= 0 and on.lower.is_extended_negative) or (
        upper <= 0 and on.upper.is_extended_positive
    ):
        raise ModelError(
            f"The support of {name} goes beyond what its symbol was made to be.",
            f"Narrow the support, or make {name} without that assumption.",
        )
    return on
