"""What generated code takes as arguments, and the checks that it makes on them.

The checks are the model's demands, as far as they can be tested without the unknowns, each with a
message for the caller.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce

from sympy import Basic, Expr, S, Symbol

from symbayes.algebra.conditions import Condition, of_support, whole
from symbayes.algebra.constraints import Constraint, Range
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import (
    Element,
    Plate,
    Reduction,
    indices_of,
    names_in,
    ordered,
    subscripted,
    uses,
)
from symbayes.algebra.matrices import Array
from symbayes.algebra.support import Counts, Interval, Simplex, Support, conjuncts, equal
from symbayes.engine.ranges import find_ranges
from symbayes.engine.written_ranges import needed_by
from symbayes.errors import UnsupportedError
from symbayes.export.tasks.requirements import (
    Requirement,
    condition_holds,
    constraint_met,
    data_possible,
    grouped,
    learnt,
)
from symbayes.export.tasks.signs import likelihood_tests, sign_tests
from symbayes.export.tasks.vanishing import Vanishing
from symbayes.families.written import Likelihood
from symbayes.model.demands import (
    Assumed,
    InArray,
    InSupport,
    Parameter,
    Size,
    demands_of,
    entries_in,
    ranges_of,
)
from symbayes.model.problem import Law, Problem
from symbayes.numerics.validate_written import total_varies, written_in

_WRITTEN_NEEDS = "a density that is written out needs {}"
_KEEPS_SIGN = _WRITTEN_NEEDS + ", to be sure of its sign"
_NO_SIGN = "a density that is written out needs constants that are sure to keep its sign"
_ASSUMPTIONS = {
    "positive": Range.POSITIVE,
    "nonnegative": Range.NONNEGATIVE,
    "integer": Range.INTEGER,
}


def _shapes_in(formulas: Iterable[Basic]) -> dict[Symbol, tuple[Expr, ...]]:
    """The shapes that formulas show their arrays to have."""
    found: dict[Symbol, tuple[Expr, ...]] = {}

    def visit(node: Basic, ends: dict[Symbol, Expr]) -> None:
        own: tuple[Expr, ...] = ()
        if isinstance(node, Array):
            node, own = node.name, node.args[1 : 2 if node.args[2] == 1 else 3]
        base, *indices = node.args if isinstance(node, Element) else (node,)
        if (own or indices) and all(index in ends for index in indices):
            found.setdefault(base, (*(ends[index] for index in indices), *own))
        if isinstance(node, Reduction):
            ends = {**ends, node.plate.index: node.plate.upper}
        for arg in node.args:
            visit(arg, ends)

    for formula in formulas:
        visit(formula, {})
    return found


class Inputs:
    """A problem's names by their roles. `formulas` show the shapes that the problem doesn't."""

    def __init__(self, problem: Problem, formulas: Sequence[Basic] = ()) -> None:
        # A likelihood that was given as one formula has a stand-in for its data.
        unnamed = {law.variable for law in problem.laws if isinstance(law.distribution, Likelihood)}
        self.problem, self.unnamed = problem, frozenset(unnamed)
        self.shapes = {**_shapes_in(formulas), **problem.shapes}
        self.unknowns = frozenset(problem.variables) - set(problem.observed)
        self.parameters = _needed_by_data(problem)
        self.data_laws = [law for law in problem.laws if law.variable in problem.data]
        self.sizes = frozenset(s for shape in self.shapes.values() for s in shape if s.is_Symbol)
        laws = [*self.data_laws, *(law for p in self.parameters for law in problem.laws_of(p))]
        names = [*problem.observed, *(name for law in laws for name in ordered(law.names))]
        names += [n for event in problem.events for n in ordered(names_in(event.condition))]
        others = self.unknowns | problem.indices | unnamed
        self.core = self.with_sizes(name for name in names if name not in others)
        """The data, and the constants of the likelihood and the prior."""
        distinct: dict[Hashable, Requirement] = {}
        for requirement in self._requirements():
            distinct.setdefault((requirement.tests, requirement.plates), requirement)
        self.requirements = list(distinct.values())
        self.facts = reduce(learnt, self.requirements, Facts()).assuming(
            n >= 1 for n in ordered(self.sizes)
        )
        """What the checks show, where there are data."""
        self.requirements += self._possible()

    def with_sizes(self, names: Iterable[Symbol]) -> list[Symbol]:
        names = list(names)
        shapes = [size for name in names for size in self.shapes.get(name, ())]
        return list(dict.fromkeys([*names, *(n for s in shapes for n in ordered(names_in(s)))]))

    def with_checks(self, names: Iterable[Symbol]) -> set[Symbol]:
        """The names, and the constants against which the data among them are checked."""
        used = set(names)
        data = used.intersection(self.problem.observed)
        checked = (r.names - self.unknowns for r in self.requirements if r.names & data)
        return used.union(*checked, self._inherited, *(r.names for r in self._signs))

    @cached_property
    def _inherited(self) -> frozenset[Symbol]:
        """A model that is built in Python assumes what earlier updates did, of names now gone."""
        problem = self.problem
        if problem.text is not None:
            return frozenset()
        tests = (each for test in problem.assumptions for each in Assumed(problem, test).conditions)
        assumed = frozenset().union(*(each.names for each in tests))
        return assumed.difference(problem.variables, problem.indices, self.core)

    def rank(self, name: Symbol) -> int:
        shape = self.shapes.get(name, ())
        if any(size.has(Element) for size in shape):
            raise UnsupportedError(
                f"{name} is ragged, and code takes rectangular arrays only.",
                "Write the model with one list of values and a list of their groups.",
            )
        return len(shape)

    @cached_property
    def sample_sizes(self) -> list[Symbol]:
        """The sizes that grow as more data come."""
        observed = [law.variable for law in self.data_laws if law.plates]
        for law in (law for law in self.data_laws if law.variable in self.unnamed):
            observed += [name for name in ordered(law.names) if len(self.shapes.get(name, ())) == 1]
        sizes = (self.shapes[name][0] for name in observed if name in self.shapes)
        return list(dict.fromkeys(size for size in sizes if size.is_Symbol))

    @cached_property
    def rows(self) -> list[Symbol]:
        """The arrays that have an entry for each observation, data first."""
        return [n for n in self.core if (self.shapes.get(n) or [None])[0] in self.sample_sizes]

    @cached_property
    def row_requirements(self) -> list[Requirement]:
        """What each observation must meet."""
        rows, core = set(self.rows), set(self.core)
        return [r for r in self.requirements if r.names & rows and r.names <= core]

    @cached_property
    def counts(self) -> frozenset[Symbol]:
        """The names that say how much was observed, such as a number of trials."""
        constraints = (c for law in self.data_laws for c in law.distribution.constraints)
        counted = [c.expression for c in constraints if c.range is Range.COUNT]
        counted += [plate.size for law in self.data_laws for plate in law.plates]
        return frozenset().union(*map(names_in, counted)) - self.unknowns

    @cached_property
    def must_be_passed(self) -> frozenset[Symbol]:
        """The data, their sizes, and the constants that only the likelihood has."""
        priors = [law.names for name in self.parameters for law in self.problem.laws_of(name)]
        sampling = frozenset().union(*(law.names for law in self.data_laws)).difference(*priors)
        return sampling.union(self.problem.observed, self.counts, self.rows) - self.unknowns

    def _requirements(self) -> Iterator[Requirement]:
        problem = replace(self.problem, shapes=self.shapes)
        # An entry that doesn't exist fails every later test too, with a less helpful message.
        turns = {InArray: 0, Parameter: 1, Size: 1, InSupport: 2}
        for demand in sorted(demands_of(problem), key=lambda each: turns.get(type(each), 3)):
            match demand:
                case Parameter(law):
                    known = demand.known_part(problem, self.unknowns.__contains__).constraint
                    if not uses(known.expression, *self.unknowns):
                        yield from constraint_met(known, law.plates)
                case InSupport(law) if law.variable in problem.observed:
                    yield from self.in_support(law.distribution.support, law.subject, law.plates)
                case Size(law, depth):
                    yield from constraint_met(demand.constraint, law.plates[:depth])
                case InArray():
                    yield from _finds_an_entry(demand)
                case Assumed():
                    for test, plates in demand.conditions:
                        yield Requirement((test,), "the model assumes that {}", (test,), plates)

        for law in problem.laws:
            yield from self._of_written(law)
        yield from self._signs

    @cached_property
    def _signs(self) -> list[Requirement]:
        """That no written formula is negative. A constant factor of a kernel is in no answer."""
        problem, found = self.problem, []
        formulas = ((law, each) for law in problem.laws for each in written_in(law.distribution))
        for law, written in formulas:
            if written.names <= {*problem.variables, *problem.indices}:
                continue
            needs = [Condition(n).under(law.plates) for n in sign_tests(law, written, problem)]
            if isinstance(written, Likelihood):
                needs += likelihood_tests(law, written, problem)
            for test, plates in needs:
                if names_in(test):
                    found.append(Requirement((test,), _KEEPS_SIGN, (test,), plates, _NO_SIGN))
        return found

    def _of_written(self, law: Law) -> Iterator[Requirement]:
        """A file's values are tried in a written density by quadrature, which code can't do."""
        problem = self.problem
        formulas = [each for each in written_in(law.distribution) if each.normalised]
        names = {name for each in formulas for name in each.names}
        constants = ordered(names.difference(problem.variables, problem.indices))
        if not constants:
            return
        if total_varies(problem, law):
            values = [problem.values.get(name) for name in constants]
            if not all(isinstance(value, Expr) for value in values):
                raise UnsupportedError(
                    f"The law of {law.variable} has a total of 1 only at some values of "
                    f"{', '.join(map(str, constants))}, and code can't test which.",
                    "Put in the missing factor, or give each a single value.",
                    law.line,
                )
            yield from map(condition_holds, map(equal, constants, values))
        facts = find_ranges(problem, None).facts
        for need in (need for each in formulas for need in needed_by(each, facts)):
            if names_in(need) and self.unknowns.isdisjoint(names_in(need)):
                test, plates = Condition(need).under(law.plates)
                yield Requirement((test,), _WRITTEN_NEEDS, (test,), plates)

    def _possible(self) -> list[Requirement]:
        """That no factor of an observation's density is 0 whatever the unknowns are.

        Statistics must not come to depend on a constant by this, so rows are tested alone.
        """
        vanishing, found = Vanishing(self.facts, self.unknowns, self._measured), []
        for law in self.data_laws:
            if law.variable in self.problem.observed and law.variable not in self.unnamed:
                for test in conjuncts(vanishing.excluded(law.distribution.density(law.subject))):
                    found.append(data_possible(*Condition(test).under(law.plates)))
        found = [r for r in found if r.tests != (S.true,)]
        return [r for r in found if not self.rows or r.names <= {*self.rows, *self.sizes}]

    @cached_property
    def _measured(self) -> frozenset[Symbol]:
        laws = (law for law in self.data_laws if not law.distribution.support.discrete)
        return frozenset(law.variable for law in laws)

    @cached_property
    def vanishing(self) -> Vanishing:
        """For a marginal likelihood, as far as the requirements leave it open."""
        checked = [(t, p) for r in self.requirements for t in r.tests for p in r.plates]
        return Vanishing(self.facts, (), self._measured, checked)

    def plates_for(self, expression: Basic) -> tuple[Plate, ...]:
        """The model's plates for the indices that are free in an expression."""
        plates = ranges_of(self.problem, expression)[-1]
        return tuple(plate for plate in plates if uses(expression, plate.index))

    def in_support(
        self, support: Support, subject: Expr, plates: Sequence[Plate]
    ) -> list[Requirement]:
        """As far as the bounds are known."""
        own = names_in(subject)
        conditions = of_support(support, subject)
        known = [c for c in conditions if self.unknowns.isdisjoint(c.names - own)]
        message, formulas = "{} is outside its support", [subject]
        if isinstance(subject, Array):
            formulas = [subject.name]
            if isinstance(support, Counts | Simplex):
                kind = "counts" if support.discrete else "probabilities"
                message = f"{{}} must be {kind} that sum to {{}}"
                formulas.append(support.trials if isinstance(support, Counts) else S.One)
        elif isinstance(support, Interval):
            ends = {"at least {}": support.lower, "at most {}": support.upper}
            ends = {k: e for k, e in ends.items() if e.is_finite is not False}
            ends = {k: e for k, e in ends.items() if not uses(e, *self.unknowns)}
            bounds = "from {} to {}" if len(ends) == 2 else "".join(ends)
            words = filter(None, ["a whole number" * support.discrete, bounds])
            message, formulas = "{} must be " + ", ".join(words), [subject, *ends.values()]
        return grouped(known, plates, message, tuple(formulas), "a value is outside its support")

    def of_unknowns(self, names: Iterable[Symbol]) -> Iterator[Requirement]:
        """That the unknowns among the names, whose values are passed, lie in their supports."""
        for name in (name for name in names if name in self.unknowns):
            for law in self.problem.laws_of(name):
                yield from self.in_support(law.distribution.support, law.subject, law.plates)

    def places_exist(self, formula: Basic) -> list[Requirement]:
        """That each entry which a formula names by number lies within its array."""
        numbered = (each for each in entries_in(formula, self.shapes.get) if each.index.is_Integer)
        return [requirement for each in numbered for requirement in _finds_an_entry(each)]

    def is_size(self, size: Symbol) -> list[Requirement]:
        least = int(size not in self.sample_sizes)
        message = f"{{}} must be a whole number, at least {least}"
        return [Requirement((size >= least, whole(size)), message, (size,))]

    def assumed_of(self, name: Symbol) -> list[Requirement]:
        """What a SymPy symbol's own assumptions say. Comparisons on it may have used them."""
        plates = [Plate(Symbol(f"k{k}"), S.One, n) for k, n in enumerate(self.shapes.get(name, ()))]
        each = subscripted(name, indices_of(plates))
        holds = name.assumptions0
        found = [
            Constraint(each, r, "a value") for key, r in _ASSUMPTIONS.items() if holds.get(key)
        ]
        found = [c for c in found if not (holds.get("positive") and c.range is Range.NONNEGATIVE)]
        if holds.get("nonpositive"):
            below = Range.POSITIVE if holds.get("negative") else Range.NONNEGATIVE
            found.append(Constraint(-each, below, "minus a value"))
        return [r for constraint in found for r in constraint_met(constraint, plates)]


def _finds_an_entry(demand: InArray) -> list[Requirement]:
    is_number = demand.index.is_Integer
    message = "{1} is out of range" if is_number else "{0} must be a whole number from 1 to {2}"
    formulas = (demand.index, demand.element, demand.size)
    return grouped(demand.conditions, (), message, formulas, "no such entry")


def _needed_by_data(problem: Problem) -> list[Symbol]:
    """The unknowns that the data depend on: not future observations. With no data, all."""
    needed = set(problem.data)
    for law in reversed(problem.laws):
        if law.variable in needed:
            needed |= law.names
    return [name for name in problem.unknowns if name in needed] or list(problem.unknowns)
