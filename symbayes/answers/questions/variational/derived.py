"""The mean-field updates for one group of unknowns, and their fixed points at the file's values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from sympy import Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.matrices import Entries
from symbayes.algebra.quick import remembered
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.parameter_validity import valid_parameters
from symbayes.answers.posterior.cluster import cluster_of
from symbayes.answers.result import Check, Result
from symbayes.answers.sampling.summaries import require_no_endless_tail
from symbayes.engine.factors import law_factor
from symbayes.engine.mean_field.updates import JointDensity, MeanField
from symbayes.engine.narrate import density_of
from symbayes.errors import NoAnswerError, bare
from symbayes.model.problem import Problem, Value
from symbayes.model.questions import Scope

if TYPE_CHECKING:
    from symbayes.answers.questions.variational.ascent import Search

_AT_A_TEST_POINT = 0.05
"""Of the search's budget. A claim has dozens of test points, and can do without a slow one."""


class _Shared:
    """What holds whatever the values are, and so serves each test point of a claim."""

    def __init__(self, joint: JointDensity) -> None:
        self.field = MeanField(joint)
        self.is_confirmed: bool | None = None
        self.confirmed: set[Basic] = set()
        """Summaries of the factors that were checked, each with its formula."""


@remembered
def _shared(joint: JointDensity) -> _Shared:
    return _Shared(joint)


class Derived:
    def __init__(self, conditioned: ConditionedProblem, shared: _Shared) -> None:
        self.conditioned, self.field, self.confirmed = conditioned, shared.field, shared.confirmed

    @cached_property
    def has_values(self) -> bool:
        own = dict.fromkeys([*self.field.moments, *self.field.updates], S.One)
        return self.conditioned.env.with_values(own).knows(self.field.elbo)

    @cached_property
    def _search(self) -> "Search | NoAnswerError":
        from symbayes.answers.questions.variational.ascent import BUDGET, Ascent

        share = 1 if self.conditioned.problem.fixed_point is None else _AT_A_TEST_POINT
        try:
            return Ascent(self.field, self.conditioned.env, share * BUDGET).search()
        except NoAnswerError as reason:
            return bare(reason)

    @property
    def search(self) -> "Search":
        if isinstance(self._search, NoAnswerError):
            raise bare(self._search)
        return self._search


def groups_of(conditioned: ConditionedProblem) -> Mapping[Symbol, tuple[Symbol, ...]]:
    """For each unknown that gets a factor, those that it is fitted with.

    A future draw keeps its own law. With no data at all, it is the prior that is approximated.
    """
    if conditioned.problem.data:
        return conditioned.groups
    return dict.fromkeys(conditioned.unknowns, conditioned.unknowns)


def derived_for(conditioned: ConditionedProblem, group: Sequence[Symbol]) -> Result[Derived]:
    if (key := (Scope.VARIATIONAL, *group)) not in conditioned.approximations:
        conditioned.approximations[key] = _derived(conditioned, tuple(group))
    return conditioned.approximations[key]


def _derived(conditioned: ConditionedProblem, group: tuple[Symbol, ...]) -> Result[Derived]:
    problem, facts = conditioned.problem, conditioned.facts.afresh()
    observations = conditioned.observations_of(group)
    densities: list[tuple[Expr, Expr]] = [(each.label, each.factor) for each in observations]
    own = [law for name in reversed(group) for law in problem.laws_of(name)]
    for law in own:
        label = density_of([law.variable], conditioned.parents(law))
        densities.append((label, law_factor(law, facts)))
    seen = {*group, *(each.variable for each in observations)}
    sampling = {each.law for each in observations}
    laws = tuple(law for law in problem.laws if law.variable in group or law in sampling)
    used = Problem(laws).names - problem.indices
    unknowns = tuple(map(conditioned.unknown, group))
    assumed = (*problem.assumptions, *conditioned.grounds.conditions)
    is_whole = set(groups_of(conditioned)) <= set(group)
    shared = _shared(JointDensity(unknowns, (*densities,), used, assumed, is_whole, facts))
    found = conditioned.grounds.giving(Derived(conditioned, shared))
    found = found.resting_on([*facts.relied_on, *shared.field.conditions])
    found = found.after(*(valid_parameters(conditioned, name) for name in Problem(laws).variables))
    require_no_endless_tail(conditioned, group)
    is_proper = all(law.distribution.normalised for law in own)
    if not (is_proper or all(cluster_of(conditioned, n).require_mass() for n in group[:1])):
        found = found.saying("This holds provided that the posterior has finite mass.")
    if not conditioned.context.self_check:
        return found.unchecked()
    if shared.is_confirmed is None:
        from symbayes.answers.questions.variational.checks import is_confirmed

        observed = tuple(name for name in problem.observed if name in seen)
        events = tuple(event for event in problem.events if event.variable in seen)
        whole = tuple(law for law in problem.laws if law.variable in seen)
        model = replace(problem, laws=whole, observed=observed, events=events)
        shared.is_confirmed = is_confirmed(shared.field, model, laws)
    return found.checked_by(Check.LITERAL, shared.is_confirmed)


def as_formula(value: Value, most: int) -> Expr | None:
    """A fitted number, vector or matrix, unless it has more than `most` entries."""
    if not isinstance(value, tuple):
        return value if isinstance(value, Expr) else None
    rows = [row if isinstance(row, tuple) else (row,) for row in value]
    is_matrix = len({*map(len, rows)}) == 1 and all(isinstance(v, Expr) for r in rows for v in r)
    is_short = sum(map(len, rows)) <= most
    return Entries(*(Tuple(*row) for row in rows)) if is_matrix and is_short else None
