"""Refuse values that the model doesn't allow, before any algebra hides them.

Each of the model's demands is evaluated as far as the file's values reach, and the first entry
that breaks one is named. The `validate_*` modules take what plain evaluation can't settle.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import Basic, Expr, Symbol

from symbayes.algebra.conditions import Condition, whole_subject
from symbayes.algebra.constraints import Range
from symbayes.algebra.indexed import Element, Reduction, names_in, ordered, substitute, uses
from symbayes.algebra.matrices import Array, entries_total
from symbayes.algebra.support import (
    REALS,
    Counts,
    Interval,
    Points,
    PositiveDefinite,
    Space,
    Support,
)
from symbayes.errors import DataError, ModelError
from symbayes.families.base import VALUE
from symbayes.families.written import Written
from symbayes.model.demands import (
    Assumed,
    Censored,
    InSupport,
    Parameter,
    as_assumption,
    demands_of,
)
from symbayes.model.problem import Law, Problem, Value
from symbayes.model.values import has_infinity
from symbayes.numerics.density import is_on_each_draw, joint_formula
from symbayes.numerics.environment import FLOAT_DIGITS, Environment
from symbayes.numerics.points.parameters import trial_points
from symbayes.numerics.precise.arithmetic import is_finite
from symbayes.numerics.precise.store import is_array, is_bulk
from symbayes.numerics.precise.walk import Walk
from symbayes.numerics.validate_summaries import check_summaries
from symbayes.numerics.validate_symbols import check_possible
from symbayes.numerics.validate_written import check_under_flat_priors, check_written
from symbayes.numerics.wording import describe, figure

__all__ = ["check_under_flat_priors", "describe", "validate"]

_MOST_SHOWN_ENTRIES = 16
"""A message spells out an array or a list of points up to the size of a 4 by 4 matrix."""
_SUM_SLACK = 1e-9
"""Probabilities at a test point may miss a sum of 1 by this much, as rounded decimals would."""


def validate(problem: Problem, env: Environment) -> None:
    """Raise a `ModelError` or `DataError` for the first thing that the values make impossible.

    A bound that involves an unknown is left to the derivation.
    """
    checker = _Checker(problem, env)
    checker.arrays()
    for demand in demands_of(problem, layout=False):
        match demand:
            case Assumed():
                checker.assumption(demand)
            case Parameter():
                checker.parameter(demand)
                checker.probabilities(demand)
            case InSupport():
                checker.data(demand)
            case Censored():
                checker.censored(demand)
    for law in problem.laws:
        check_written(problem, law, env)
    check_summaries(problem, env)
    for law in problem.laws:
        checker.ends(law)
        checker.events(law)
    check_possible(problem, env)


class _Checker:
    def __init__(self, problem: Problem, env: Environment) -> None:
        self.problem, self.env, self.walk = problem, env, env.walk()

    def _valued(self, node: Basic) -> bool:
        return names_in(node) <= self.env.values.keys()

    def _failure(self, condition: Condition) -> Walk | None:
        """A walk at the first place where a condition fails, if the values decide that it does."""
        if not self._valued(condition.indicator) or self._holds(self.walk, condition):
            return None
        walk = self.walk
        for depth, plate in enumerate(condition.plates):
            low, high = walk(plate.lower), walk(plate.upper)
            while low < high:
                middle = (low + high) // 2
                half = plate._replace(lower=sp.S(low), upper=sp.S(middle))
                inner = Condition(condition.test, (half, *condition.plates[depth + 1 :]))
                low, high = (middle + 1, high) if self._holds(walk, inner) else (low, middle)
            walk = walk.bound({plate.index: low})
        return walk

    def _holds(self, walk: Walk, condition: Condition) -> bool:
        env = self.env if walk is self.walk else walk.environment
        return bool(env.precise(condition.indicator) == 1)

    def _line(self, node: Basic, otherwise: int | None) -> int | None:
        """Where the value was given, if only one name can be at fault."""
        lines = {self.problem.lines[name] for name in names_in(node) if name in self.problem.lines}
        return lines.pop() if len(lines) == 1 else otherwise

    def arrays(self) -> None:
        for name, shape in self.problem.shapes.items():
            if name in self.env.values:
                self._lengths(name, shape)
        for name, value in self.env.values.items():
            if place := _first_gap(value):
                raise DataError(
                    f"{name}[{', '.join(str(k + 1) for k in place)}] is missing or infinite.",
                    "Fill it in, or leave that observation out.",
                    self.problem.lines.get(name),
                )

    def _lengths(self, name: Symbol, shape: tuple[Expr, ...]) -> None:
        value = self.env.values[name]
        if not (shape and is_array(value) and self._valued(shape[0])):
            return
        if (size := self.walk(shape[0])) != len(value):
            alike = (
                f" and {other} has {size}"
                for other, its in self.problem.shapes.items()
                if its[:1] == shape[:1] and _length(self.env.values.get(other)) == size
            )
            raise DataError(
                f"{name} has {len(value)} values, but {describe(shape[0])} is {figure(size)}"
                f"{next(alike, '')}.",
                "Give one value for each observation.",
                self.problem.lines.get(name),
            )

    def assumption(self, demand: Assumed) -> None:
        for condition in demand.conditions:
            if (walk := self._failure(condition)) is not None:
                is_wrapped = demand.test == as_assumption(condition)
                raise ModelError(
                    f"The model assumes {describe(condition.test if is_wrapped else demand.test)}, "
                    f"but {_values_in(walk, condition.test) or 'that is false'}.",
                    "Change the value or the assumption.",
                    self._line(demand.test, None),
                )

    def parameter(self, demand: Parameter) -> None:
        law, constraint = demand.law, demand.constraint
        known = demand.known_part(self.problem, lambda name: name not in self.env.values)
        for condition in known.conditions:
            if (walk := self._failure(condition)) is None:
                continue
            value, test = known.constraint.expression, condition.test
            if isinstance(value, sp.Abs) and known is not demand:
                value = value.args[0]
            elif test.is_Relational and not set(condition.plates) <= set(law.plates):
                value = test.rhs if whole_subject(test) else test.lhs  # One entry of a vector.
            known_here = names_in(value) <= walk.values.keys()
            found = _worked_out(walk, value) if known_here else f"it is {describe(value)}"
            raise ModelError(
                f"In the law of {describe(law.subject)}, {constraint.role} must be "
                f"{constraint.range.value}, but {found}.",
                "Correct the value.",
                self._line(value, law.line),
            )

    def probabilities(self, demand: Parameter) -> None:
        """Probabilities that hold unknowns must sum to 1, whatever those turn out to be."""
        law, constraint = demand.law, demand.constraint
        if constraint.range is not Range.SIMPLEX or not self._is_free(constraint.expression):
            return
        total = entries_total(constraint.expression)
        stand_in = replace(law, distribution=Written(total, REALS, normalised=False))
        for at in filter(
            lambda at: at.knows(total), trial_points(self.problem, stand_in, self.env)
        ):
            if abs((value := at.precise(total, FLOAT_DIGITS)) - 1) > _SUM_SLACK:
                raise ModelError(
                    f"In the law of {describe(law.subject)}, {constraint.role} must sum to 1, "
                    f"but the priors allow a sum of {float(value):.4g}.",
                    "Write the last one as 1 less the others, or give them a Dirichlet prior.",
                    law.line,
                )

    def _is_free(self, vector: Expr) -> bool:
        """Whether it is made from scalar unknowns, and from constants with single values."""
        names = names_in(vector) - self.problem.indices
        laws = [law for name in names for law in self.problem.laws_of(name)]
        constants = names.difference(self.problem.variables)
        return (
            not self._valued(vector)
            and bool(laws)
            and not any(isinstance(law.distribution.support, Space) for law in laws)
            and all(not is_array(self.env.values.get(name, ())) for name in constants)
        )

    def data(self, demand: InSupport) -> None:
        law = demand.law
        if has_infinity(self.problem.values.get(law.variable, ())):
            raise DataError(
                f"The model can't produce an infinite value of {law.variable}.",
                "Correct the value, or observe it as censored.",
                self.problem.lines.get(law.variable, law.line),
            )
        for condition in demand.conditions if law.variable in self.env.values else ():
            if (
                uses(condition.test, law.variable)
                and (walk := self._failure(condition)) is not None
            ):
                raise DataError(
                    f"The model can't produce {_worked_out(walk, law.subject)}: "
                    f"it must be {_allowed(walk, condition.test, law.distribution.support)}.",
                    "Correct the value, or choose a family that allows it.",
                    self.problem.lines.get(law.variable, law.line),
                )

    def censored(self, demand: Censored) -> None:
        law, event = demand.law, demand.event
        for condition in demand.conditions:
            if (walk := self._failure(condition)) is not None:
                subject = law.subject if walk.environment.knows(law.subject) else law.variable
                raise DataError(
                    f"{_worked_out(walk, subject)} goes against {describe(event.condition)}.",
                    "Keep the value or the censored observation, not both.",
                    event.line,
                )

    def ends(self, law: Law) -> None:
        """An observation at an end of a continuous support needs a positive, finite density."""
        support, subject = law.distribution.support, law.subject
        if not isinstance(support, Interval) or support.discrete or not law.distribution.normalised:
            return
        for end in (end for end in support.expressions if end.is_Rational):
            inside = Condition((sp.Gt if end == support.lower else sp.Lt)(subject, end))
            if (walk := self._failure(inside.under(law.plates))) is None:
                continue
            density = law.distribution.density(VALUE)
            points = trial_points(self.problem, law, self.env)
            heights = [at.with_values({VALUE: end}).precise(density) for at in points]
            if heights and not any(height > 0 and is_finite(height) for height in heights):
                raise DataError(
                    f"The model can't produce {_worked_out(walk, subject)}: "
                    "its density there is zero or infinite.",
                    "Correct the value, or observe it as censored.",
                    self.problem.lines.get(law.variable, law.line),
                )

    def events(self, law: Law) -> None:
        """An event that misses the support can't be observed, whatever the parameters."""
        events = [event for event in self.problem.events if event.variable == law.variable]
        support = law.distribution.support
        if not events or law.plates or not all(map(self._valued, support.expressions)):
            return
        if any(
            not names_in(e.condition) - {law.variable} <= self.env.values.keys() for e in events
        ):
            return
        if not all(is_on_each_draw(event.condition, law) for event in events):
            return
        chances = [
            at.precise(joint_formula(replace(self.problem, laws=(law,)), at, [law.variable]))
            for at in trial_points(self.problem, law, self.env)
        ]
        if chances and not any(chances):
            raise DataError(
                f"The model gives {' and '.join(describe(e.condition) for e in events)} "
                "no probability.",
                "Observe a range that the law allows.",
                events[0].line,
            )


def _first_gap(value: Value) -> tuple[int, ...] | None:
    """Where an array of floats first has one that isn't finite, counted from 0."""
    if is_bulk(value):
        import numpy as np

        finite = np.isfinite(value)
        return None if finite.all() else tuple(np.argwhere(~finite)[0])
    if not is_array(value):
        return () if isinstance(value, float) and not math.isfinite(value) else None
    places = ((k, _first_gap(part)) for k, part in enumerate(value))
    return next(((k, *rest) for k, rest in places if rest is not None), None)


def _length(value: Value) -> int | None:
    return len(value) if is_array(value) else None


def _allowed(walk: Walk, test: Basic, support: Support) -> str:
    if isinstance(support, Points):
        shown = ", ".join(map(describe, support.values[:_MOST_SHOWN_ENTRIES]))
        return f"one of {shown}{', ...' * (len(support.values) > _MOST_SHOWN_ENTRIES)}"
    if isinstance(support, Counts):
        return f"whole numbers, none negative, that sum to {_worked_out(walk, support.trials, '')}"
    if not isinstance(support, Interval):
        kind = Range.POSITIVE_DEFINITE if isinstance(support, PositiveDefinite) else Range.SIMPLEX
        return kind.value
    if whole_subject(test) is not None:
        return "a whole number"
    return f"at {'least' if isinstance(test, sp.Ge) else 'most'} {_worked_out(walk, test.rhs, '')}"


def _placed(walk: Walk, node: Basic) -> Basic:
    """The node with a number for each index that the walk has reached."""
    indices = names_in(node).intersection(walk.values).difference(walk.shared.env.values)
    return substitute(node, {index: sp.S(walk.values[index]) for index in ordered(indices)})


def _shown(walk: Walk, node: Expr) -> str:
    value = walk(node)
    if not hasattr(value, "shape"):
        return figure(value)
    if value.shape[0] * value.shape[1] > _MOST_SHOWN_ENTRIES:
        return "a {}×{} array that is not".format(*value.shape)
    rows = [", ".join(map(figure, row)) for row in walk.matrices.numbers(value)]
    return f"[{', '.join(rows if value.shape[1] == 1 else (f'[{row}]' for row in rows))}]"


def _worked_out(walk: Walk, node: Expr, bare: str = "it is ") -> str:
    """Such as `x[2] = 2.5`, or `b - a = -1 (a = 3, b = 2)`."""
    if not names_in(node):
        return bare + _shown(walk, node)
    equation = f"{describe(_placed(walk, node))} = {_shown(walk, node)}"
    plain = node.is_Symbol or isinstance(node, Element | Array)
    return equation if plain else f"{equation} ({_values_in(walk, node)})"


def _values_in(walk: Walk, node: Basic) -> str:
    return ", ".join(_worked_out(walk, part) for part in dict.fromkeys(_named_parts(node)))


def _named_parts(node: Basic) -> Iterator[Basic]:
    if node.is_Symbol or isinstance(node, Element | Array):
        yield node
    elif isinstance(node, Reduction):
        yield from ordered(names_in(node))
    else:
        for arg in node.args:
            yield from _named_parts(arg)
