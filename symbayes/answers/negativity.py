"""A formula that is given as a law must not be negative, nor a parameter of the data invalid.

The algebra drops a constant factor whatever its sign, and adds up terms of either, so it would
not notice.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

import sympy as sp

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Product, names_in, over, unnested, uses
from symbayes.algebra.support import Interval, Space
from symbayes.errors import LimitError, ModelError, NoAnswerError, UnsupportedError
from symbayes.families.base import VALUE, Distribution
from symbayes.families.written import Flat, Likelihood, Written
from symbayes.model.demands import parameters_of
from symbayes.model.problem import Law, Problem, Value
from symbayes.numerics.density import joint_formula
from symbayes.numerics.environment import SIGN_DIGITS, Environment
from symbayes.numerics.points import model_points, other_values
from symbayes.numerics.validate_signs import (
    SignSearch,
    guarded_by,
    has_no_range,
    is_broken_at_a_point,
)
from symbayes.numerics.validate_written import written_in
from symbayes.numerics.wording import describe

if TYPE_CHECKING:
    from symbayes.answers.conditioned import ConditionedProblem
    from symbayes.answers.context import Context

_OTHER_VALUES = 6
"""For each unknown, in the quick look that comes before the search by quadrature."""
_VALUES_OF_CONSTANTS = 12
"""Enough for test points to take in both signs, and sizes on either side of 1."""
_OF_A_LIKELIHOOD = "Check the formula and the support, and don't give its logarithm."


def require_nonnegative(context: Context) -> None:
    """Constants with no values get the benefit of the doubt, unless no values would do."""
    _require_none_at_points(context)
    problem = context.problem
    free = frozenset(problem.variables).difference(context.env.values, problem.observed)
    facts = context.ranges.facts.afresh()
    search = SignSearch(problem, context.env, facts, free)
    for law in problem.laws:
        for written in written_in(law.distribution):
            _require_a_density(law, written, search)
            if _is_unchecked(written):
                _require_some_constants(law, written, search)
        if isinstance(law.distribution, Likelihood):
            _require_real_logs(law, law.distribution.logged, search)
        if law.variable in problem.data:
            for guard in context.ranges.guards.get(law.variable, ()):
                if not _require_valid(law, guard, search):
                    context.perhaps_cut.add(law.variable)


def require_valid_as_data(conditioned: ConditionedProblem) -> None:
    """What a bar observes is tested like the file's data, or its guard would cut a prior."""
    context, problem = conditioned.context, conditioned.problem
    new = [law for law in problem.laws if law.variable in {*problem.data} - {*context.problem.data}]
    for law in new:
        for guard in context.ranges.guards.get(law.variable, ()):
            free = frozenset(conditioned.unknowns)
            search = SignSearch(problem, conditioned.env, context.ranges.facts.afresh(), free)
            try:
                if conditioned.unknowns_in(guard):
                    _require_valid(law, guard, search)
            except ModelError as error:
                raise NoAnswerError(f"{error.cause} {error.remedy}") from error


def _require_a_density(law: Law, written: Written, search: SignSearch) -> None:
    problem, formula = search.problem, written.density(law.subject)
    if isinstance(written, Likelihood):
        what, remedy = "The likelihood", _OF_A_LIKELIHOOD
        found = search.is_ever_negative(formula, (), search.left_by_data(problem.laws))
    else:
        what = f"The {'density' if written.normalised else 'kernel'} of {law.variable}"
        remedy = "Check the formula, and the ranges after `on`."
        found = _anywhere(law, written, search)
        if found is None and law.variable in search.env.values:
            found = search.is_ever_negative(formula, law.plates)
    if found:
        raise ModelError(f"{what} is negative at some of the values allowed.", remedy, law.line)
    if found is None:
        raise UnsupportedError(
            f"{what} could not be shown to be nowhere negative.",
            "If it is, write each factor that has a minus sign as max(…, 0).",
            law.line,
        )


def _require_real_logs(law: Law, logged: Iterable[sp.Expr], search: SignSearch) -> None:
    problem = search.problem
    priors = replace(problem, laws=tuple(takewhile(law.__ne__, problem.laws)), events=())
    allowed = search.left_by_data(problem.laws)
    for argument, plates in (unnested(Product, each) for each in logged):
        found = search.is_ever_negative(argument, plates, allowed)
        if found is None:
            guard = over(Product, Indicator(sp.Ge(argument, 0, evaluate=False)), plates)
            found = is_broken_at_a_point(guard, priors)
        if found:
            raise ModelError(
                "The log likelihood takes the log of a negative number.",
                "Give a prior or a support that rules that out, or take the log of `Abs`.",
            )


def _require_some_constants(law: Law, written: Written, search: SignSearch) -> None:
    """A log likelihood such as x t - exp(t) is positive here and there, but nowhere throughout."""
    problem, fault = search.problem, None
    is_open = not written.names <= {*search.env.values, *search.free, *problem.indices}
    if not is_open or search.doubtful(written.density(law.subject)) == 1:
        return
    for point in model_points(problem, problem.values, _VALUES_OF_CONSTANTS):
        constants = {name: value for name, value in point.items() if name not in search.free}
        try:
            at = search.env.with_values(constants)
            _require_a_density(law, written, replace(search, env=at))
        except UnsupportedError:
            continue
        except ModelError as error:
            fault = error
        else:
            return
    if fault:
        cause = f"{fault.cause.removesuffix('.')}, at each value of the constants that was tried."
        raise ModelError(cause, f"{fault.remedy} Or give the constants their values.", law.line)


def _anywhere(law: Law, written: Written, search: SignSearch) -> bool | None:
    """Over the formula's own support, whatever was observed. Facts about the data don't count."""
    draw = Law(VALUE, Flat(written.on), line=law.line)
    inside = written.on.interior(VALUE) if isinstance(written.on, Interval) else []
    if isinstance(written.on, Space):
        return search.is_ever_negative(written.density(law.subject), law.plates)
    facts = search.facts.with_unknowns([VALUE]).assuming(inside)
    wider = replace(
        search,
        problem=replace(search.problem, laws=(*search.problem.laws, draw)),
        facts=facts.with_integers([VALUE] * written.on.discrete),
        free=search.free | {VALUE},
    )
    return wider.is_ever_negative(written.formula, law.plates)


def _require_valid(law: Law, guard: sp.Expr, search: SignSearch) -> bool:
    """The priors must keep the parameters valid, wherever the range of the data leaves them.

    False if that could not be settled, and a search found nothing against it.
    """
    problem, (test, _) = search.problem, guarded_by(guard)
    parents = [name for name in problem.unknowns if uses(guard, name)]
    if test is None or any(has_no_range(name, problem) for name in parents):
        return True
    allowed = search.left_by_data([law])
    found = search.is_ever_broken(guard, allowed)
    if not (settled := found is not None):
        laws = tuple(takewhile(lambda each: each.variable != law.variable, problem.laws))
        found = is_broken_at_a_point(guard, replace(problem, laws=laws, events=()), allowed)
    if found:
        raise ModelError(
            f"The law of {law.variable} needs {describe(test)}, but the prior of "
            f"{' and '.join(map(str, parents))} allows otherwise.",
            "Cut the priors with `on`, or write one joint prior, kernel(… 1{…}), that keeps to it.",
            law.line,
        )
    return settled


def _require_none_at_points(context: Context) -> None:
    """A few values of the unknowns show most faults, with a place, and need no constant's value."""
    problem, facts = context.problem, context.ranges.facts.afresh()
    unchecked = (law for law in problem.laws if _is_unchecked(law.distribution))
    formulas = {law.variable: law.distribution.density(law.subject) for law in unchecked}
    doubtful = [name for name, formula in formulas.items() if facts.sign(formula) <= 0]
    if not doubtful:
        return
    # Another factor may be 0 wherever this one is negative.
    bearing = [law.variable for law in problem.laws if _bears_on_sign(law, problem)]
    whole = joint_formula(problem, context.env, bearing)
    needs = [need for each in parameters_of(*problem.laws) for need in each.constraint.inequalities]
    for place in _places(problem):
        at = context.env.with_values(place)
        if not all(map(at.holds, filter(at.knows, needs))):
            continue
        faulty = next((name for name in doubtful if _is_negative(formulas[name], at, facts)), None)
        if faulty is not None and _is_negative(whole, at, facts):
            where = ", ".join(f"{name} = {describe(at.exact(name))}" for name in place)
            if faulty in problem.data:
                raise ModelError(f"The likelihood is negative at {where}.", _OF_A_LIKELIHOOD)
            remedy = "Check the formula and the support."
            line = problem.laws_of(faulty)[0].line
            raise ModelError(f"The kernel of {faulty} is negative at {where}.", remedy, line)


def _is_unchecked(law: Distribution) -> bool:
    """A written density or mass function has been held to more than this."""
    return isinstance(law, Likelihood) or (isinstance(law, Written) and not law.normalised)


def _bears_on_sign(law: Law, problem: Problem) -> bool:
    """A named density is positive on a fixed support, whatever its open constants are."""
    known = {*problem.values, *problem.unknowns}
    fixed = all(names_in(end) <= known for end in law.distribution.support.expressions)
    return isinstance(law.distribution, Written) or not fixed or law.names <= known


def _places(problem: Problem) -> Iterator[dict[sp.Symbol, Value]]:
    """Values of the unknowns, from the priors' supports alone."""
    laws = [law for law in problem.laws if law.variable in problem.unknowns]
    priors = Problem(tuple(map(_without_formula, laws)), shapes=problem.shapes)
    kept = {name: value for name, value in problem.values.items() if name in priors.names}
    for point in model_points(priors, kept, 1):
        start = {name: point[name] for name in problem.unknowns}
        yield start
        for name in problem.unknowns:
            for value in other_values(priors, point, name, _OTHER_VALUES):
                yield {**start, name: value}


def _without_formula(law: Law) -> Law:
    prior = law.distribution
    return replace(law, distribution=Flat(prior.on)) if isinstance(prior, Written) else law


def _is_negative(formula: sp.Expr, at: Environment, facts: Facts) -> bool:
    with suppress(NoAnswerError, LimitError):
        if at.knows(formula):
            return bool(at.precise(formula, SIGN_DIGITS) < 0)
        exact = at.exact(formula)
        if exact is None or exact == 0:
            return False
        # A factor such as 1{t < a} is zero for many values of a, but (x - 1)^2 for one x alone.
        return facts.sign(exact, strictly=exact.has(Indicator, When, sp.Max, sp.Min)) < 0
    return False
