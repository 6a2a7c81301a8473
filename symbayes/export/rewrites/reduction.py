"""Tasks in terms of statistics, and of the posterior's parameters, as far as they can be."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sympy import Add, And, Basic, Ge, Or, Pow, S, Symbol, Tuple

from symbayes.algebra.indexed import names_in, substitute, uses
from symbayes.algebra.matrices import Array
from symbayes.algebra.tidy import is_zero
from symbayes.export.rewrites.rounding import beyond_rounding
from symbayes.export.rewrites.sufficient import Reducer
from symbayes.export.rewrites.updated import Updated
from symbayes.export.tasks.inputs import Inputs
from symbayes.export.tasks.requirements import NEEDS_DATA, Requirement
from symbayes.export.tasks.task import POSTERIOR, Task


class Reduced:
    """`posterior` is the one of the tasks that returns the posterior's parameters, if any does."""

    def __init__(self, inputs: Inputs, tasks: Sequence[Task]) -> None:
        self.inputs, self.reducer = inputs, Reducer(inputs, inputs.core)
        self.posterior = next((self(task) for task in tasks if task.name == POSTERIOR), None)
        self.updated: Updated | None = None
        if self.posterior:
            constants = set(inputs.core) - inputs.must_be_passed - inputs.sizes
            self.updated = Updated(self.posterior.fields, self.posterior.result.args, constants)
            inputs.shapes |= self.updated.shapes

    @property
    def large(self) -> frozenset[Symbol]:
        """The names whose values grow with the data."""
        inputs, updated = self.inputs, self.updated.symbols if self.updated else ()
        return inputs.counts.union(inputs.problem.observed, self.reducer.found, updated)

    def __call__(self, task: Task) -> Task:
        """The task in statistics if they suffice, with what it asks of the amount of data."""
        reduced = task.mapped(self.reducer)
        places = [r for formula in task.formulas for r in self.inputs.places_exist(formula)]
        places += self._enough_data(task, reduced)
        chosen = reduced if reduced.names.isdisjoint(self.inputs.rows) else task
        clear = beyond_rounding(task, self.inputs, self.reducer if chosen is reduced else None)
        needs = (*dict.fromkeys(places), *chosen.requirements, *dict.fromkeys(clear))
        return replace(chosen, requirements=needs)

    def _enough_data(self, task: Task, reduced: Task) -> list[Requirement]:
        """A formula was derived for one observation or more. With none, it must be the prior's."""
        sizes = [size for size in self.inputs.sample_sizes if size in task.names]
        if task.without_data is None or not sizes:
            return []
        prior = task.without_data() if len(self.inputs.sample_sizes) == 1 else None
        granted = S.false
        if prior and _alike(self._emptied(reduced.result, sizes), prior[0]):
            granted = And(*prior[1])
        return [Requirement((Or(Ge(size, 1), granted),), NEEDS_DATA) for size in sizes]

    def _emptied(self, formula: Basic, sizes: Sequence[Symbol]) -> Basic:
        empty = {s.symbol: s.when_empty for s in self.reducer.found.values() if not s.shape}
        arrays = [a for a in formula.atoms(Array) if a.name in self.reducer.found]
        try:
            return substitute(formula, empty | dict.fromkeys([*sizes, *arrays], S.Zero))
        except (TypeError, ValueError):
            # SymPy refuses to compare with what 0/0 gives.
            return S.NaN

    def through_posterior(self, task: Task) -> Task | None:
        """The task in the posterior's parameters, if it then needs nothing else of the model."""
        if not (self.posterior and self.updated) or task.name == self.posterior.name:
            return None
        if "weights" in self.posterior.fields:
            # A mixture's weights are stable in the data, where its components' terms cancel.
            return None
        own = {*self.inputs.core, *self.reducer.found}.difference(*self.updated.shapes.values())
        checked = {test for r in self.posterior.requirements for test in r.tests} | {S.true}
        further = tuple(r for r in task.requirements if not checked.issuperset(r.tests))
        labels = tuple(pair for pair in task.labels if pair[1] not in self.posterior.result.args)
        short = replace(task, requirements=further, labels=labels).mapped(self.updated)
        further_names = short.names.difference(self.inputs.core)
        mixed = any(r.names & further_names and r.names & own for r in self.inputs.requirements)
        unchanged = self.large.isdisjoint(task.names)
        if mixed or unchanged or not short.names.isdisjoint(own):
            return None
        if not task.drawn and _cancels(short.result, self.updated.symbols):
            return None
        kept = tuple(pair for pair in short.labels if not uses(pair[1], *own))
        return replace(short, labels=kept)

    @property
    def known_of_parameters(self) -> list[Requirement]:
        """What the posterior's own checks have shown, in terms of its parameters."""
        assert self.posterior
        assert self.updated
        found = self.posterior.mapped(self.updated).requirements
        return [r for r in found if r.names <= set(self.updated.symbols)]


def _cancels(formula: Basic, parameters: Collection[Symbol]) -> bool:
    """Whether it has 1 - p, or divides by a - 1. Near 1, a parameter has lost the digits for it."""
    sums = [set(total.args) for total in formula.atoms(Add)]
    divisors = (power.base.as_coeff_Add() for power in formula.atoms(Pow) if power.exp.is_negative)
    return any(-term * p in terms for p in parameters for terms in sums for term in terms) or any(
        number < 0 and rest in parameters for number, rest in divisors
    )


def _alike(first: Basic, second: Basic) -> bool:
    if first == second:
        return True
    if isinstance(first, Tuple) or not (first.is_Add or first.is_Mul or first.is_Atom):
        same = type(first) is type(second) and len(first.args) == len(second.args)
        if same and all(map(_alike, first.args, second.args)):
            return True
    plain = not any(
        isinstance(part, Tuple) or part.is_Boolean or part.is_Relational for part in (first, second)
    )
    return plain and names_in(first) >= names_in(second) and is_zero(first - second)
