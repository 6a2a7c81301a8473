"""Putting the file's values into a result, last of all."""

from dataclasses import replace
from typing import Any

from sympy import Basic, Float, Number, S

from symbayes.algebra.indexed import Integral, names_in, ordered, uses
from symbayes.answers.context import Context
from symbayes.answers.results import Answer, Method, Quantity
from symbayes.answers.selfcheck.verify import close
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.errors import NoAnswerError
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint
from symbayes.families.mixture import Mixture
from symbayes.families.transformed import Transformed
from symbayes.numerics.environment import Environment
from symbayes.numerics.precise.store import leaves

INNER_ERROR = 1e-9
"""The relative error granted to a fitted parameter, or to an integral inside a formula."""


def quantity_of(formula: Basic, env: Environment, context: Context, trail: Trail) -> Quantity:
    formula = context.namer.spelt_out(formula)
    estimates = [name for name in ordered(names_in(formula)) if name in trail.estimates]
    filled = env.with_values({name: trail.estimates[name][0] for name in estimates})
    if not filled.knows(formula):
        shown = trail.numbers(formula)
        return Quantity(shown, env.exact(shown) if uses(formula, *env.values) else None)
    value = filled.precise(formula)
    if any(v != v for v in leaves(value)) and not formula.has(
        S.NaN, S.Infinity, S.NegativeInfinity
    ):
        raise NoAnswerError("The formula can't be evaluated at these values.")
    rough = formula.has(Float, Integral)
    if not (estimates or rough):
        return Quantity(formula, env.exact(formula), value)
    trail.weaken(Method.NUMERIC)
    error = INNER_ERROR * _largest(value) if rough else 0.0
    shifts = [0.0] * len(leaves(value))
    for name in estimates:
        centre, spread = trail.estimates[name]
        moved = filled.with_values({name: centre + spread}).precise(formula, 20)
        gaps = (_largest(a - b) for a, b in zip(leaves(moved), leaves(value), strict=True))
        shifts = [shift + gap for shift, gap in zip(shifts, gaps, strict=True)]
    return Quantity(None if estimates else formula, None, value, error + max(shifts))


def _largest(value: Any) -> float:
    sizes = (float(abs(leaf)) for leaf in leaves(value))
    return max((size for size in sizes if size < float("inf")), default=0.0)


def with_parameters(answer: Answer, law: Distribution, setting: Setting, trail: Trail) -> Answer:
    """The answer with a law, the values of its parameters, and an answer for each of its parts."""
    context = setting.context
    parameters = {k: quantity_of(v, setting.env, context, trail) for k, v in law.parameters.items()}
    inner: tuple[Distribution, ...] = ()
    if isinstance(law, Mixture):
        inner = law.components
    elif isinstance(law, Joint):
        inner = tuple(part.distribution for part in law.parts)
    elif isinstance(law, Transformed):
        inner = (law.base,)
    parts = tuple(with_parameters(answer, each, setting, trail) for each in inner)
    errors = [error for _, error in trail.estimates.values()]
    return replace(
        answer,
        distribution=law.mapped(context.namer.spelt_out),
        parameters=parameters,
        parts=parts,
        quantity=Quantity(error=max(errors, default=None)),
    )


def agree(first: Answer, second: Answer) -> bool:
    """Whether two answers to one question have the same numbers in them."""
    if (first.method is Method.NONE) != (second.method is Method.NONE):
        return False
    numbers = [leaves(_numbers(answer)) for answer in (first, second)]
    tolerance = 1e-6 if first.method is not Method.EXACT else 1e-13
    return len(numbers[0]) == len(numbers[1]) and all(
        close(a, b, tolerance) for a, b in zip(*numbers, strict=True)
    )


def _numbers(answer: Answer) -> list[Any]:
    quantities = (answer.quantity, *answer.parameters.values())
    own = [q.value for q in quantities if q.value is not None]
    floats = [
        number
        for q in quantities
        if q.value is None and q.exact is not None
        for number in sorted(q.exact.atoms(Number))
    ]
    return [*own, *(float(number) for number in floats), *map(_numbers, answer.parts)]
