"""From a question to the conditioned problem that its bar makes, and back with the answer.

What follows a bar may be values, events, new data, summaries of the data, a function of several
draws, or all the items but one. Each takes its own route from here.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import starmap
from typing import Any

from sympy import Basic, Eq, Expr, S, Symbol, Tuple

from symbayes.algebra.indexed import Element, Reduction, names_in, ordered, uses
from symbayes.algebra.left_out import others_in
from symbayes.algebra.matrices import is_matrix, without_shape
from symbayes.algebra.support import conjuncts, equal
from symbayes.answers.bars import Bar, Stage, with_formulas_mapped
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.context import Context
from symbayes.answers.given import (
    everything_observed,
    replaced_observations,
)
from symbayes.answers.given_totals import given_a_function
from symbayes.answers.possible import (
    impossible_values,
    require_one_reading,
    unproved,
    without_probability,
)
from symbayes.answers.posterior.network import (
    clusters_in_doubt,
    clusters_perhaps_improper,
    mass_elsewhere,
    require_data_possible,
)
from symbayes.answers.result import Result
from symbayes.answers.routines import Answered, Summarised
from symbayes.errors import DataError, ModelError, NoAnswerError, SymbayesError
from symbayes.families.written import Likelihood
from symbayes.model.asking import Examiner
from symbayes.model.indices import bounds_on_entries
from symbayes.model.new_data import new_data, with_implied_data
from symbayes.model.problem import Summary, part_and_condition
from symbayes.model.questions import (
    FUNCTIONS_OF_PARAMETERS,
    Ask,
    Kind,
    Scope,
    asks_in,
)
from symbayes.numerics.wording import describe


def under_its_bar(
    ask: Ask,
    context: Context,
    averaged: Collection[Symbol],
    answered: Answered,
    summarised: Summarised,
) -> Result[Any]:
    """`averaged` are the names that questions around it average over."""
    if others_in(ask.given):
        from symbayes.answers.collapsed.questions import given_the_other_items

        return given_the_other_items(ask, context, averaged, answered, summarised)
    if new := new_data(ask, context.problem):
        own = context.observing([*context.problem.data, *new])
        return answered(with_implied_data(ask, context.problem), own, averaged)
    if (found := _from_summaries(ask, context, averaged, answered)) is not None:
        if ask.kind in FUNCTIONS_OF_PARAMETERS:
            raise NoAnswerError(
                "It isn't clear whether this is of the summary's own law, or of data that have "
                "that summary. For the first, give it a law. For the second, write it in the file."
            )
        return found
    if (found := given_a_function(ask, context, answered)) is not None:
        return found
    bar = context.bar_of(ask, averaged)
    require_one_reading(ask, bar.conditioned)
    if neighbours := _neighbours_exist(ask, bar.conditioned):
        found = answered(ask, context.assuming(neighbours), averaged)
        return found.resting_on(map(bar.outside, neighbours))
    try:
        if bar.conditioned.context is not context:
            Examiner(bar.conditioned.context.stated).check_entries(ask.args[1])
        if ask.kind not in (Kind.EVIDENCE, *FUNCTIONS_OF_PARAMETERS):
            require_data_possible(bar.conditioned)
        # The value in `x = [x[2]]` is in terms of the sizes outside the bar.
        items = (i.lhs if i.is_Equality else i for whole in ask.given for i in conjuncts(whole))
        inside = entries_exist(Tuple(*ask.operands, *items), bar.conditioned.context)
        inside += bar.conditioned.context.least_sizes
        found = summarised(ask, bar.conditioned)
        if not (ask.kind.form.of_model or ask.kind in FUNCTIONS_OF_PARAMETERS):
            firsts = clusters_perhaps_improper(bar.conditioned)
            firsts += clusters_in_doubt(bar.conditioned) if ask.operands else []
            inside += mass_elsewhere(bar.conditioned, firsts, ask.args[1])
            if any(isinstance(law.distribution, Likelihood) for law in context.problem.laws):
                from symbayes.answers.sampling.posterior import require_light_tails

                require_light_tails(bar.conditioned)
        found = bar.put_back(found.resting_on(inside))
    except (DataError, ModelError) as error:
        if isinstance(error, DataError):
            if (at_edge := _at_an_edge(ask, bar, summarised)) is not None:
                return at_edge
            if bar.conditioned.asked_events and not bar.conditioned.given.values:
                require_data_possible(context.conditioned(everything_observed(context.problem)))
                raise without_probability() from error
        if not bar.conditioned.given.values:
            raise
        raise impossible_values(error) from error
    for event in (
        () if averaged or found.message else replaced_observations(ask, context.problem)[:1]
    ):
        observed = (part_and_condition(event.condition) or (None, event.condition))[1]
        found = found.saying(
            f"The condition on {event.variable} takes the place of {describe(observed)}. To "
            f"keep that observation too, put {event.variable} after the bar as well."
        )
    return found


def _neighbours_exist(ask: Ask, conditioned: ConditionedProblem) -> list[Basic]:
    """In symbols, `x[1] | rest` is for a chain that goes on: T ≥ 2, and no formula in cases."""
    problem = conditioned.problem
    entries = sorted(ask.args[1].atoms(Element), key=str) if ask.scope is Scope.REST else []
    ends = (entry.base for entry in entries if problem.indices.isdisjoint(entry.indices))
    plates = (plate for name in ends for law in problem.laws_of(name) for plate in law.plates)
    tests = dict.fromkeys(plate.upper >= plate.lower for plate in plates if plate.lower.is_Integer)
    not_open = {*problem.variables, *problem.indices, *problem.values}
    return unproved((test for test in tests if not uses(test, *not_open)), conditioned.facts)


def entries_exist(formula: Basic, context: Context) -> list[Basic]:
    """`x[5]` needs n ≥ 5. A question whose bar may set a size is left to say that for itself."""
    own = (ask for ask in asks_in(formula) if ask.args[2].has(Eq) and not is_matrix(ask))
    bounds = bounds_on_entries(formula.xreplace(dict.fromkeys(own, S.Pi)), context.problem)
    return unproved(dict.fromkeys(bounds), context.ranges.facts)


def _at_an_edge(ask: Ask, bar: Bar, summarised: Summarised) -> Result[Any] | None:
    """For data that only seem impossible: with each parameter that is 0 or 1 put in the laws.

    The general kernel splits (1 - p)^(k - x) in two, which at p = 1 are zero and infinite.
    """
    if not any(cluster.has_infinite_weight for cluster in bar.conditioned.clusters.values()):
        return None
    context = bar.conditioned.context
    problem, known = context.stated, bar.conditioned.problem.values
    used = frozenset().union(*(law.names for law in problem.laws))
    names = used.difference(problem.observed, problem.structural, problem.indices)
    values = ((name, known.get(name)) for name in ordered(names))
    edges = {name: value for name, value in values if isinstance(value, Expr) and value in (0, 1)}
    if not edges:
        raise NoAnswerError(
            "At these values the likelihood's formula is zero times infinity. Give the "
            "observations whose parameter is at the end of its range a law of their own."
        )
    laws = (replace(law, distribution=law.distribution.substituted(edges)) for law in problem.laws)
    try:
        own = context.for_problem(replace(problem, laws=(*laws,)))
        found = summarised(ask, own.conditioned(bar.conditioned.given))
    except SymbayesError:
        return None
    return bar.put_back(found.resting_on(starmap(equal, edges.items())))


def _from_summaries(
    ask: Ask, context: Context, averaged: Collection[Symbol], answered: Answered
) -> Result[Any] | None:
    """`sum(x) = 3` after a bar stands for the data, as in a file, if it settles the answer."""
    problem, summaries, given = context.problem, list[Summary](), list[Basic]()
    for item in (part for whole in ask.given for part in conjuncts(whole)):
        data = [name for name in names_in(item) if name in problem.variables]
        is_statistic = (
            item.is_Equality and isinstance(item.lhs, Reduction) and not is_matrix(item.lhs)
        )
        if (
            is_statistic
            and len(data) == 1
            and data[0] in problem.observed
            and not uses(item.rhs, *data)
        ):
            summaries.append(Summary(*item.args))
            item = data[0]
        given.append(item)
    names = names_in(Tuple(*(summary.statistic for summary in summaries))) & {*problem.observed}
    if not summaries or uses(ask.args[1], *names) or names & {*map(without_shape, ask.given)}:
        return None
    try:
        own = context.with_summaries(summaries, names)
        found = answered(ask.with_parts(ask.operands, [*dict.fromkeys(given)]), own, averaged)
        outside = Stage({}, {}, summarised=(own.stated, own.env)).outside
        found = with_formulas_mapped(found, outside).picked()
    except (NoAnswerError, SymbayesError):
        return None
    return None if own.guessed else found
