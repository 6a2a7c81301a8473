"""The arithmetic of a SQL query: from a group's statistics to its results, with their tests."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

from sympy import Basic, Expr, Float, S, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Element, names_in, ordered, substitute
from symbayes.algebra.matrices import Entries, entry, is_matrix, shape_of
from symbayes.export.languages.expansions import expander
from symbayes.export.languages.sql import Sql
from symbayes.export.names import Names
from symbayes.export.plans.accuracy import LOST_DIGITS, Accuracy, Demand
from symbayes.export.plans.errors.amounts import Amount, Bound
from symbayes.export.plans.errors.arithmetic import OF_MEMBER
from symbayes.export.plans.errors.ranges import Ranges
from symbayes.export.plans.plan import Assign, Term, name
from symbayes.export.plans.scope import Scope
from symbayes.export.plans.temporaries import short_enough, with_names
from symbayes.export.rewrites.reduction import Reduced
from symbayes.export.tasks.contents import Contents
from symbayes.export.tasks.requirements import Requirement, learnt
from symbayes.export.tasks.task import POSTERIOR, Task
from symbayes.numerics.environment import Environment

EXTREMES = {"largest": ("MAX", "-1e308"), "smallest": ("MIN", "1e308")}


class Terms:
    """The formulas of a query as terms, with a name for each of its columns."""

    def __init__(self, contents: Contents, reduced: Reduced, sql: Sql) -> None:
        self.inputs, self.reduced, self.sql = contents.inputs, reduced, sql
        (self.size,) = self.inputs.sample_sizes
        self._terms: dict[Basic, Term] = {}
        names = Names(ignore_case=True)
        names.claim(frozenset(self.inputs.core).union(*(task.names for task in contents.tasks)))
        self.scope = Scope(self.inputs, names, self.reduced.large, broadcast=False)

    def term(self, formula: Basic) -> Term:
        """A row's cell is its column."""
        if formula not in self._terms:
            if formula.has(Entries) or (isinstance(formula, Expr) and is_matrix(formula)):
                raise self.sql.lacks("vectors or matrices")
            plain = _folded(formula.xreplace({cell: cell.base for cell in formula.atoms(Element)}))
            for symbol in ordered(names_in(plain) - self.scope.known):
                self.scope.let(symbol)
            self._terms[formula] = short_enough(self.scope.term(plain))
        return self._terms[formula]

    def tests(self, requirements: Iterable[Requirement]) -> dict[Term, str]:
        """Each test, with what to say where it fails. A cell goes by its column's name."""
        found: dict[Term, str] = {}
        for requirement in requirements:
            if terms := tuple(self.term(t) for t in _written_out(requirement) if t is not S.true):
                test = Term("and", terms) if terms[1:] else terms[0]
                found.setdefault(test, re.sub(r"\[\w+\]", "", requirement.worded(self.scope.names)))
        return found


def _written_out(requirement: Requirement) -> Sequence[Basic]:
    """A row stands for its index. One that runs over a list of questions takes each value."""
    tests = requirement.tests
    for index, lower, upper in requirement.plates:
        cells = Tuple(*Tuple(*tests).atoms(Element))
        if lower.is_Integer and upper.is_Integer and index not in names_in(cells):
            values = map(S, range(lower, upper + 1))
            tests = (*dict.fromkeys(substitute(t, {index: k}) for k in values for t in tests),)
    return tests


class Results:
    """The steps from a group's statistics to its results.

    Each of the `columns` has a label, a value and the tests that it rests on. All rest on `tests`.
    """

    def __init__(
        self, query: Terms, tasks: Sequence[Task], requirements: Sequence[Requirement] = ()
    ) -> None:
        self.reduced, steps = query.reduced, list[Assign]()
        self._updated = self.reduced.updated if tasks[0].name == POSTERIOR else None
        if self._updated:
            requirements = [*requirements, *tasks[0].requirements]
            for symbol, formula in zip(self._updated.symbols, tasks[0].result, strict=True):
                if not is_matrix(formula):
                    if symbol not in query.scope.known:
                        query.scope.names.call_it(symbol, f"{symbol.name}_n")
                    steps.append(Assign((query.term(symbol).detail,), query.term(formula)))
        shared = query.tests(requirements)
        known = [*query.inputs.requirements, *query.inputs.row_requirements, *requirements]
        facts = (
            reduce(learnt, known, Facts()).with_integers([query.size]).assuming([query.size >= 0])
        )
        for statistic in self.reduced.reducer.found.values():
            facts = statistic.learnt(facts)
        accuracy = Accuracy(Ranges(query.scope.lower.meanings, facts))
        for statistic in self.reduced.reducer.found.values():
            if statistic.symbol in query.scope.known and statistic.kind not in EXTREMES:
                rounded = Bound(Amount.of(OF_MEMBER * (not facts.is_integer(statistic.symbol))))
                accuracy.errors.known[query.term(statistic.symbol)] = rounded

        def within_tolerance(value: Term, demand: Demand) -> dict[Term, str]:
            if not (limits := accuracy.limits(value, demand)):
                return {}
            return {Term("judged", (value, *limits.values()), tuple(limits)): LOST_DIGITS}

        def accurate(value: Term, task: Task) -> dict[Term, str]:
            return within_tolerance(value, Demand.of(task, query.term, task.names))

        for step in steps:
            shared |= within_tolerance(step.term, Demand())
            accuracy.ranges.aliases[name(*step.names)] = step.term

        columns = [
            (label, value := query.term(formula), tests | accurate(value, task))
            for task in map(self._shortened, tasks)
            for tests in [
                {t: w for t, w in query.tests(task.requirements).items() if t not in shared}
            ]
            for label, formula in _columns(task)
        ]
        shared |= accuracy.ranges.tests()
        names, named, expanded = query.scope.names.inner(), dict[Term, Term](), expander()

        def held(term: Term, stem: str) -> Term:
            if term.op != "name" and term not in named:
                named[term] = name(names.fresh(stem))
                steps.append(Assign((named[term].detail,), term))
            return named.get(term, term)

        self.tests = {held(test, "test"): why for test, why in shared.items()}
        self.columns = [
            (label, held(term, label), {held(test, "test"): why for test, why in tests.items()})
            for label, term, tests in columns
        ]
        steps = [replace(step, term=expanded(step.term)) for step in steps]
        done, _ = with_names(steps, Term("true"), {}, names)
        self.steps = [step for step in done if isinstance(step, Assign)]

    def _shortened(self, task: Task) -> Task:
        """The task in the posterior's parameters, which are columns by now."""
        if (updated := self._updated) is None:
            return task
        if task.name == POSTERIOR:
            pairs = zip(updated.symbols, task.result, strict=True)
            named = (formula if is_matrix(formula) else symbol for symbol, formula in pairs)
            return replace(task, result=Tuple(*named), requirements=())
        short = self.reduced.through_posterior(task)
        return short if short and short.names.isdisjoint(updated.shapes) else task


def _columns(task: Task) -> Iterator[tuple[str, Basic]]:
    """Each number that a task gives, with a name for its column."""

    def flattened(label: str, formula: Basic) -> Iterator[tuple[str, Basic]]:
        if isinstance(formula, Tuple):
            parts = list(formula)
        elif is_matrix(formula) and (shape := shape_of(formula))[0].is_Integer and shape[1] == 1:
            parts = [entry(formula, k + 1) for k in range(shape[0])]
        else:
            yield label, formula
            return
        ends = ("lower", "upper") if task.is_interval else range(1, len(parts) + 1)
        for end, part in zip(ends, parts, strict=True):
            yield from flattened(f"{label}_{end}", part)

    if not task.fields:
        yield from flattened(task.name, task.result)
    prefix = f"{task.name}_" * (task.name != POSTERIOR)
    for field, formula in zip(task.fields, task.result.args, strict=False):
        yield from flattened(prefix + field, formula)


def _folded(formula: Basic) -> Basic:
    """The formula with each function of numbers worked out, such as a normal's quantile."""
    if not formula.args:
        return formula
    if formula.is_Function and isinstance(formula, Expr) and not names_in(formula):
        value = Environment({}).precise(formula, 17)
        if 1e-300 < abs(value) < 1e300:
            return Float(value, 17)
    args = tuple(map(_folded, formula.args))
    return formula if args == formula.args else formula.func(*args)
