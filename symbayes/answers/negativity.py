"""A kernel or a likelihood that is given as a formula must not be negative.

The algebra drops a constant factor whatever its sign, so it would not notice.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import names_in
from symbayes.answers.context import Context
from symbayes.errors import LimitError, ModelError, NoAnswerError
from symbayes.families.base import Distribution
from symbayes.families.written import Flat, Likelihood, Written
from symbayes.model.problem import Law, Problem, Value
from symbayes.numerics.density import joint_formula
from symbayes.numerics.environment import Environment
from symbayes.numerics.points import model_points, other_values
from symbayes.numerics.wording import describe

_OTHER_VALUES = 6


def require_nonnegative(context: Context) -> None:
    """Tries a few values of the unknowns. Constants with no values get the benefit of the doubt."""
    problem, facts = context.problem, context.ranges.facts.afresh()
    unchecked = (law for law in problem.laws if _is_unchecked(law.distribution))
    formulas = {law.variable: law.distribution.density(law.subject) for law in unchecked}
    doubtful = [name for name, formula in formulas.items() if facts.sign(formula) <= 0]
    if not doubtful:
        return
    # Another factor may be 0 wherever this one is negative.
    bearing = [law.variable for law in problem.laws if _bears_on_sign(law, problem)]
    whole = joint_formula(problem, context.env, bearing)
    constraints = (c for law in problem.laws for c in law.distribution.constraints)
    needs = [need for constraint in constraints for need in constraint.inequalities]
    for place in _places(problem):
        at = context.env.with_values(place)
        if not all(map(at.holds, filter(at.knows, needs))):
            continue
        faulty = next((name for name in doubtful if _is_negative(formulas[name], at)), None)
        if faulty is not None and _is_negative(whole, at):
            where = ", ".join(f"{name} = {describe(at.exact(name))}" for name in place)
            if faulty in problem.data:
                remedy = "Check the formula and the support, and don't give its logarithm."
                raise ModelError(f"The likelihood is negative at {where}.", remedy)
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


def _is_negative(formula: sp.Expr, at: Environment) -> bool:
    with suppress(NoAnswerError, LimitError):
        if at.knows(formula):
            return bool(at.precise(formula, 5) < 0)
        exact = at.exact(formula)
        return exact is not None and Facts().sign(exact, strictly=True) < 0
    return False
