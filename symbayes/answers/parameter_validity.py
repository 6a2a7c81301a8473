"""An unobserved variable needs valid parameters wherever the data leave its parents."""

from dataclasses import replace

from sympy import Eq, Expr, Gt, Lt, Not, Symbol

from symbayes.algebra.constraints import Range
from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import names_in, substitute, uses_of
from symbayes.algebra.support import Interval
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.errors import NoAnswerError
from symbayes.model.problem import Law
from symbayes.numerics.points import model_points


def require_a_law(conditioned: ConditionedProblem, name: Symbol) -> None:
    if name not in conditioned.lawful:
        for law in conditioned.problem.laws_of(name):
            _require_no_mass_at_zero(conditioned, law)
        _require_guards_hold(conditioned, name)
        conditioned.lawful.add(name)


def _require_guards_hold(conditioned: ConditionedProblem, name: Symbol) -> None:
    """Look for allowed values of the parents that break what could not be proved of them."""
    problem = conditioned.problem
    for guard in conditioned.context.ranges.guards.get(name, ()):
        if name in names_in(guard) or not names_in(guard) <= {*problem.variables, *problem.values}:
            continue
        gone = {name, *problem.descendants(name)}
        laws = tuple(law for law in problem.laws if law.variable not in gone)
        events = tuple(e for e in problem.events if gone.isdisjoint(names_in(e.condition)))
        # A draw may be tried at the very end of its support, where no mass lies.
        guard = guard.xreplace({test: test.weak for test in guard.atoms(Gt, Lt)})
        broken = Not(guard.condition) if isinstance(guard, Indicator) else Eq(guard, 0)
        rest = replace(problem, laws=laws, events=events, summaries=(), finds=(), claims=())
        if next(model_points(rest, problem.values, 1, also=[broken]), None) is not None:
            parents = " and ".join(map(str, conditioned.unknowns_in(guard)))
            raise NoAnswerError(
                f"Some allowed values of {parents} give the law of {name} an impossible "
                "parameter. Cut the priors with `on`, or write the parameter so that it is valid."
            )


def _require_no_mass_at_zero(conditioned: ConditionedProblem, law: Law) -> None:
    """A parameter that must be positive can't be 0 at a point mass that the data leave open."""
    strict = (c for c in law.distribution.constraints if c.range is Range.POSITIVE)
    for constraint in strict:
        for name in conditioned.unknowns_in(constraint.expression):
            prior = conditioned.problem.laws_of(name)[0].distribution
            counts = prior.support.discrete and isinstance(prior.support, Interval)
            for point in (*prior.atoms, *prior.support.expressions[:counts]):
                vanishes = point.is_Rational and _at(constraint.expression, name, point) == 0
                if vanishes and not _is_ruled_out(conditioned, name, point):
                    raise NoAnswerError(
                        f"{name} may be {point}, and then {constraint.role} of {law.variable} is "
                        f"not positive. Cut the prior of {name} with `on`, or write {law.variable} "
                        "as a mixture with a point mass."
                    )


def _at(expression: Expr, name: Symbol, point: Expr) -> Expr:
    return substitute(expression, dict.fromkeys(uses_of(expression, name), point))


def _is_ruled_out(conditioned: ConditionedProblem, name: Symbol, point: Expr) -> bool:
    """Data that are symbols get the benefit of the doubt."""
    if conditioned.unknown_is_plated(name):
        return False
    env = conditioned.env.with_values({name: point})
    factors = (observation.factor for observation in conditioned.observations_of([name]))
    own = [factor for factor in factors if conditioned.unknowns_in(factor) == [name]]
    return any(not (env.knows(factor) and env.precise(factor, 10) > 0) for factor in own)
