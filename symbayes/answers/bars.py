"""The way back from a question's own problem to the names around it.

A question is answered in symbols under its bar. The bar's values then go into that formula.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sympy import Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Element, Reduction, names_in, ordered, uses
from symbayes.algebra.matrices import is_matrix, put_in, shape_of
from symbayes.algebra.nodes import rebuilt
from symbayes.algebra.support import equal
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.given import with_values_in
from symbayes.answers.possible import demands_on, unproved
from symbayes.answers.result import Result
from symbayes.errors import NoAnswerError
from symbayes.families.base import Distribution
from symbayes.model.instances import same
from symbayes.model.problem import Problem, Value
from symbayes.numerics.environment import Environment


@dataclass(frozen=True)
class Stage:
    """Names that a bar sets at once: by numbers, with the sizes that follow, and by formulas."""

    values: Mapping[Symbol, Value]
    formulas: Mapping[Symbol, Expr]
    summarised: tuple[Problem, Environment] | None = None
    """The problem that results, if its summaries differ from those around the question."""

    def outside(self, expression: Basic) -> Basic:
        if self.summarised is not None:
            expression = _with_statistics_in(expression, *self.summarised)
        return put_in(with_values_in(expression, self.values), self.formulas)


def with_formulas_mapped(found: Result[Any], rewrite: Callable[[Basic], Basic]) -> Result[Any]:
    """The value, a formula or a law, and its conditions, all in other names."""
    is_law = isinstance(found.value, Distribution)
    value = found.value.mapped(rewrite) if is_law else rewrite(found.value)
    conditions = (c for c in map(rewrite, found.conditions) if c is not S.true)
    return replace(found, value=value, conditions=()).resting_on(conditions)


def _with_statistics_in(node: Basic, problem: Problem, env: Environment) -> Basic:
    """Outside, mean(x) would be that of the other summaries. So it becomes its value here."""
    statistics = Tuple(*(summary.statistic for summary in problem.summaries))
    data = names_in(statistics).intersection(problem.observed).difference(env.values)
    if not uses(node, *data):
        return node
    if node.args and not isinstance(node, Reduction | Element):
        return rebuilt(node, [_with_statistics_in(arg, problem, env) for arg in node.args])
    if not env.knows(node) or (value := env.exact(node)) is None or uses(value, *data):
        raise NoAnswerError("The summaries need values for this. Write them in the file.")
    return value


@dataclass(frozen=True)
class Bar:
    """A conditioned problem, and the way back from the names in it to those around the question."""

    conditioned: ConditionedProblem
    stages: tuple[Stage, ...]
    around: Facts
    """What is known of the names around the question."""

    def outside(self, expression: Basic) -> Basic:
        expression = self.conditioned.namer.spelt_out(expression)
        for stage in reversed(self.stages):
            expression = stage.outside(expression)
        return expression

    def put_back(self, found: Result[Any]) -> Result[Any]:
        named = [name for stage in self.stages for name in (*stage.values, *stage.formulas)]
        demands = map(self.outside, demands_on(named, self.conditioned))
        is_law = isinstance(found.value, Distribution)
        unset = self._names_of(found).difference(named)
        found = with_formulas_mapped(found, self.outside)
        sizes = self._shared_sizes(unset & self._names_of(found))
        found = found.resting_on([*unproved(demands, self.around), *sizes])
        found = found.picked() if any(stage.summarised for stage in self.stages) else found
        return found.unchecked() if self.stages and not is_law else found

    def _names_of(self, found: Result[Any]) -> frozenset[Symbol]:
        parts = found.value.expressions if isinstance(found.value, Distribution) else [found.value]
        return names_in(self.conditioned.namer.spelt_out(Tuple(*parts)))

    def _shared_sizes(self, left: Collection[Symbol]) -> Iterator[Basic]:
        """A list after the bar fixes the length of the others of its size, which stay as names."""
        shapes = self.conditioned.problem.shapes
        sizes = names_in(Tuple(*(size for name in left for size in shapes.get(name, ()))))
        for stage in self.stages:
            for size, value in {**stage.values, **stage.formulas}.items():
                if size in sizes and isinstance(value, Expr) and value != size:
                    if (size - value).is_number:
                        raise NoAnswerError(
                            "The lists after the bar leave others of another length."
                        )
                    yield equal(size, value)


def sizes_of(formulas: Mapping[Symbol, Expr], problem: Problem) -> dict[Symbol, Expr]:
    """The sizes that go with formulas for arrays: n - 1 for `x = [x[i] for i in 2..n]`."""
    found: dict[Symbol, Expr] = {}
    for name, formula in formulas.items():
        lengths = shape_of(formula) if is_matrix(formula) else ()
        for size, length in zip(problem.shapes.get(name, ()), lengths, strict=False):
            if (found.setdefault(size, length) if size.is_Symbol else size) != length:
                raise NoAnswerError(f"The value of {name} after the bar has another size.")
    return found


def following(names: Collection[Symbol], before: Problem, after: Problem) -> dict[Symbol, Value]:
    """The sizes, and the values worked out in reading, that go with the names that a bar sets."""
    own = names_in(Tuple(*(size for name in names for size in after.shapes.get(name, ()))))
    own |= frozenset() if after.used_up.isdisjoint(names) else after.worked_out
    return {
        name: after.values[name]
        for name in ordered(own | after.measured | after.worked_out)
        if name in after.values and name not in names
        if name in own or not same(before.values.get(name), after.values[name])
    }
