"""What a derived law takes for granted of the symbols that are still open in it.

A posterior's formula has lost the model that it came from: Gamma(4, rate=1 + t) doesn't show that
t was an exposure. So the model's conditions go with the law, and become assumptions of any model
that is built on it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from symbayes.algebra.conditions import Condition, of_constraint
from symbayes.algebra.constraints import Constraint, Range
from symbayes.algebra.indexed import Largest, Smallest, names_in, ordered, substitute, uses
from symbayes.answers.answer import Answer
from symbayes.api.asking import Asker
from symbayes.api.numbering import Axes, Origin, entries_of
from symbayes.api.renaming import all_names, stand_ins
from symbayes.errors import ModelError
from symbayes.model.demands import as_assumption, stated_conditions
from symbayes.model.problem import Value
from symbayes.numerics.environment import Environment
from symbayes.numerics.validate import describe

_INEQUALITY = sp.Ge | sp.Gt | sp.Le | sp.Lt


class Premises(NamedTuple):
    tests: tuple[sp.Basic, ...]
    data: Mapping[sp.Symbol, Value]
    """The arrays that the tests still name."""
    shapes: Mapping[sp.Symbol, tuple[sp.Expr, ...]]
    """Of the open arrays. A sum that is written out no longer shows that it took every entry."""
    from_zero: Axes = frozenset()
    """The axes of those that count from 0, which one entry alone may not show."""
    origins: frozenset[Origin] = frozenset()
    """Of the arrays that the law no longer names: its own unknowns, and data that had values."""

    @property
    def open_names(self) -> frozenset[sp.Symbol]:
        return frozenset().union(*map(names_in, self.tests)).difference(self.data)

    def substituted(self, replacements: Mapping[sp.Basic, sp.Basic]) -> "Premises":
        """Raises if the replacements break one."""
        env, left = Environment(self.data), []
        free = {old: new for old, new in replacements.items() if old not in self.data}
        for test in self.tests:
            if not env.knows(there := substitute(test, free)):
                left.append(there)
            elif not env.holds(there):
                raise ModelError(
                    f"This law was derived for {describe(test)}.", "Correct the value."
                )
        return self._replace(tests=tuple(left))


def adopted(premises: Sequence[Premises], taken: Iterable[sp.Symbol]) -> Premises:
    """All of them as one, with none of the taken names for their data."""
    tests, data = list[sp.Basic](), dict[sp.Symbol, Value]()
    shapes = dict[sp.Symbol, tuple[sp.Expr, ...]]()
    for each in premises:
        names = stand_ins(each.data, [*taken, *data])
        tests += [substitute(test, names) for test in each.tests]
        data |= {new: each.data[old] for old, new in names.items()}
        shapes |= each.shapes
    from_zero = frozenset(axis for each in premises for axis in each.from_zero)
    origins = frozenset(origin for each in premises for origin in each.origins)
    return Premises(tuple(tests), data, shapes, from_zero, origins)


def premises_of(asker: Asker, answer: Answer) -> tuple[Premises, ...]:
    problem, env = asker.problem, asker.solver.env
    assert answer.distribution is not None
    constants = all_names(problem).difference(problem.unknowns, problem.indices)
    origins = _origins(asker, answer)
    if (constants | answer.distribution.names) <= {*env.values, *problem.definitions}:
        return (Premises((), {}, {}, origins=origins),) if origins else ()
    undecided = (c for c in _conditions(asker, answer) if not env.knows(c.indicator))
    tests = strongest(_filled(condition, env) for condition in undecided)
    held = frozenset().union(*map(names_in, tests)).intersection(env.values)
    shapes = {
        name: tuple(_with_numbers(size, env) for size in shape)
        for name, shape in problem.shapes.items()
        if name in constants and name not in env.values
    }
    numbering = asker.numbering.only(shapes)
    data = {name: env.values[name] for name in ordered(held)}
    return (Premises((*map(numbering.outward, tests),), data, shapes, numbering.axes, origins),)


def _origins(asker: Asker, answer: Answer) -> frozenset[Origin]:
    problem, axes = asker.problem, asker.numbering.axes
    own = names_in(sp.Tuple(*answer.question.operands)).intersection(problem.unknowns)
    arrays = (name for name in own if isinstance(asker.originals.get(name), sp.IndexedBase))
    entries = (entry for name in arrays for entry in entries_of(problem, name))
    used = {(entry.base, place) for entry in entries for place in range(len(entry.indices))}
    used |= {axis for axis in axes if axis[0] in own or axis[0] in problem.values}
    return frozenset(Origin(*axis, first=int(axis not in axes)) for axis in used)


def _conditions(asker: Asker, answer: Answer) -> Iterator[Condition]:
    """Those that generated code would check: the model's demands, and that its data can occur."""
    from symbayes.export.tasks import inputs, premises

    assert answer.distribution is not None
    context = asker.solver.context
    named = answer.distribution.names - names_in(sp.Tuple(*answer.question.operands))
    model = inputs.Inputs(context.problem, answer.distribution.expressions)
    required = [
        *model.requirements,
        *model.of_unknowns(ordered(named)),
        *premises.Premises(context, model).of(answer.question),
    ]
    gone = model.unknowns - named
    for each in (each for each in required if each.names.isdisjoint(gone)):
        yield from (Condition(test).under(each.plates) for test in each.tests)
    for size in ordered(model.sizes):
        yield from of_constraint(Constraint(size, Range.COUNT, "a size"))
    yield from stated_conditions(context.problem, answer.conditions)


def _filled(condition: Condition, env: Environment) -> sp.Basic:
    """With the values put in. Of data that bound a symbol, only the extreme matters."""
    test = condition.test
    if isinstance(test, _INEQUALITY):
        indices = [plate.index for plate in condition.plates]
        for end, other, extreme in ((test.lts, test.gts, Largest), (test.gts, test.lts, Smallest)):
            bound = end
            for plate in reversed(condition.plates):
                bound = extreme(bound, *plate)
            is_settled = env.knows(bound) and not uses(other, *indices)
            if is_settled and (found := env.exact(bound)) is not None and found.is_Rational:
                sides = (found if side is end else side for side in test.args)
                condition = Condition(test.func(*sides, evaluate=False))
                break
    return _with_numbers(as_assumption(condition), env)


def _with_numbers(formula: sp.Basic, env: Environment) -> sp.Basic:
    return substitute(
        formula, {name: v for name, v in env.values.items() if isinstance(v, sp.Expr)}
    )


def strongest(tests: Iterable[sp.Basic]) -> tuple[sp.Basic, ...]:
    """One bound on each side of an expression, so that a long chain of updates gathers no more."""
    kept: dict[tuple[sp.Basic, bool], tuple[tuple[sp.Expr, bool], sp.Basic]] = {}
    for test in (test for test in tests if test is not sp.true):
        key, slack = (test, False), (sp.S.Zero, False)
        if isinstance(test, _INEQUALITY):
            number, rest = (test.gts - test.lts).as_coeff_Add()
            key, slack = (rest, True), (number, isinstance(test, sp.Ge | sp.Le))
        if key not in kept or slack < kept[key][0]:
            kept[key] = slack, test
    return tuple(test for _, test in kept.values())
