"""A law's density at a point that a user gives."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from symbayes.algebra.conditions import of_support
from symbayes.algebra.indexed import names_in, substitute
from symbayes.algebra.matrices import is_matrix, shape_of, without_shape
from symbayes.algebra.support import rank_of
from symbayes.api import arguments
from symbayes.errors import ModelError, NoAnswerError
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint, NormalCompound, Part
from symbayes.families.mixture import Mixture
from symbayes.model.demands import as_assumption
from symbayes.numerics.environment import Environment

_Parts = list[tuple[Distribution, sp.Expr]]
"""Laws, each with what it is of."""


def is_joint(law: Distribution) -> bool:
    return isinstance(law, Joint | NormalCompound)


def density_of(law: Distribution, x: Any) -> sp.Expr:
    """It is 0 off the support. At a symbol, it is the formula that holds inside."""
    if isinstance(law, Joint | NormalCompound):
        return _product(*_parts_at(law, x))
    return _density(law, point_of(law, x))


def inside_support(law: Distribution, x: Any) -> list[sp.Basic]:
    """What the density at a symbol takes for granted of it."""
    if isinstance(law, Joint | NormalCompound):
        parts, points = _parts_at(law, x)
    else:
        parts, points = [(law, point_of(law, x))], {}
    placed = ((own.substituted(points).support, substitute(at, points)) for own, at in parts)
    return [as_assumption(c) for on, at in placed if names_in(at) for c in of_support(on, at)]


def is_free(law: Distribution, point: sp.Expr) -> bool:
    """Whether it can be taken to be inside the support, as 2a can't be for Uniform(0, a)."""
    return not names_in(point) <= names_in(sp.Tuple(*law.support.expressions))


def _density(law: Distribution, point: sp.Expr) -> sp.Expr:
    if is_free(law, point):
        return law.density(point)
    if isinstance(law, Mixture) and law.support.discrete:
        return law.average(lambda component: _density(component, point))
    if law.atoms and law.support.discrete:
        return law.density(point)
    if point.is_infinite:
        return sp.S.Zero
    guards = [condition.indicator for condition in of_support(law.support, point)]
    if any(not names_in(guard) and Environment({}).precise(guard) == 0 for guard in guards):
        return sp.S.Zero
    open_guards = [guard for guard in guards if is_matrix(point) and names_in(guard)]
    density = sp.Mul(*open_guards, law.density_anywhere(point))
    if point not in law.support.expressions:
        return density
    # An end at which the formula is 0/0, as the lognormal's is, lies outside the support.
    return sp.S.Zero if density is sp.nan else density.xreplace({sp.zoo: sp.oo})


def _parts_at(law: Joint | NormalCompound, x: Any) -> tuple[_Parts, Mapping[Any, Any]]:
    """A dict has a value for each unknown. A named law takes a pair too, the mean first."""
    family = law.family if isinstance(law, Joint) else law
    if isinstance(family, NormalCompound) and isinstance(x, list | tuple) and len(x) == 2:
        parts: tuple[Part, ...] = family.joint(*map(arguments.expression, x)).parts
        return [(part.distribution, part.subject) for part in parts], {}
    parts = law.parts if isinstance(law, Joint) else ()
    if any(part.plates for part in parts):
        raise NoAnswerError("This law has indexed unknowns. Ask for the marginal of one entry.")
    names = [str(without_shape(part.subject)) for part in parts]
    given = {str(name): value for name, value in x.items()} if isinstance(x, Mapping) else {}
    if not given or given.keys() != set(names):
        wanted = f"a dict with values for {', '.join(names)}" if names else "a pair, the mean first"
        raise ModelError("This is a joint law.", f"Give {wanted}.")
    points = {
        part.subject: arguments.expression(given[name])
        for part, name in zip(parts, names, strict=True)
    }
    return [(part.distribution, part.subject) for part in parts], points


def _product(parts: _Parts, points: Mapping[Any, Any]) -> sp.Expr:
    """Parents come first, so no law is made from a value that its parent can't have."""
    whole = sp.S.One
    for law, subject in parts:
        own, point = law.substituted(points), substitute(subject, points)
        require_shape(point, shape_of_draw(own))
        whole *= _density(own, point)
        if whole == 0:
            break
    return whole


def point_of(law: Distribution, x: Any) -> sp.Expr:
    point = arguments.expression(x)
    require_shape(point, shape_of_draw(law))
    return point


def shape_of_draw(law: Distribution) -> tuple[sp.Expr, sp.Expr] | None:
    rank, sizes = rank_of(law.support), law.support.expressions
    return (sizes[0], sizes[0] if rank == 2 else sp.S.One) if rank else None


def require_shape(point: sp.Expr, shape: tuple[sp.Expr, ...] | None) -> None:
    """The shape is None for the law of a number."""
    if shape is None:
        if is_matrix(point):
            raise ModelError(
                "This is the law of one number, so it takes one number.",
                "For an array of points, use `to_scipy()` or a posterior's `lambdify`.",
            )
    elif not is_matrix(point) or any(
        (own - due).is_nonzero for own, due in zip(shape_of(point), shape, strict=True)
    ):
        wanted = f"vector of {shape[0]}" if shape[1] == 1 else "{}×{} matrix".format(*shape)
        raise ModelError(f"This law takes a {wanted}.", "Give a list, a Matrix or a MatrixSymbol.")
