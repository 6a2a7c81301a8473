"""Whether what a question puts after its bar, and what it draws on, can be so."""

from dataclasses import replace

from sympy import Eq, Expr, Symbol

from symbayes.algebra.constraints import Range
from symbayes.algebra.indexed import Element, substitute
from symbayes.algebra.matrices import name_of
from symbayes.algebra.support import Interval, conjuncts
from symbayes.answers.setting import Observation, Setting
from symbayes.errors import DataError, ModelError, NoAnswerError
from symbayes.model.problem import Event, Law
from symbayes.model.questions import Ask
from symbayes.numerics.validate import validate


def require_possible(ask: Ask, setting: Setting) -> None:
    """Values must agree with the other conditions and with the model."""
    problem, env = setting.problem, setting.env
    constants = (o.factor for o in setting.observations if _is_asked_event(o, setting))
    if any(env.knows(factor) and env.precise(factor, 10) == 0 for factor in constants):
        raise without_probability()
    for item in (part for whole in ask.given for part in conjuncts(problem.written_out(whole))):
        if not isinstance(item, Expr) and env.knows(item) and not env.holds(item):
            raise NoAnswerError(
                "The conditions after the bar contradict one another, or the values given."
            )
    if any(_pins_a_part(event, setting) for event in setting.asked_events):
        raise without_probability()
    if not setting.given.values:
        return
    laws = tuple(law for law in problem.laws if not _is_set_aside(law, setting))
    try:
        validate(replace(problem, laws=laws), env)
    except (DataError, ModelError) as error:
        raise NoAnswerError(f"The values after the bar are impossible. {error.cause}") from error


def require_a_law(setting: Setting, law: Law) -> None:
    """A parameter that must be positive can't be 0 at a point mass that the data leave open."""
    strict = (c for c in law.distribution.constraints if c.range is Range.POSITIVE)
    for constraint in strict:
        for name in setting.unknowns_in(constraint.expression):
            prior = setting.problem.laws_of(name)[0].distribution
            counts = prior.support.discrete and isinstance(prior.support, Interval)
            for point in (*prior.atoms, *prior.support.expressions[:counts]):
                vanishes = point.is_Rational and _at(constraint.expression, name, point) == 0
                if vanishes and not _is_ruled_out(setting, name, point):
                    raise NoAnswerError(
                        f"{name} may be {point}, and then {constraint.role} of {law.variable} is "
                        f"not positive. Cut the prior of {name} with `on`, or write {law.variable} "
                        "as a mixture with a point mass."
                    )


def _at(expression: Expr, name: Symbol, point: Expr) -> Expr:
    uses = [element for element in expression.atoms(Element) if element.base == name] or [name]
    return substitute(expression, dict.fromkeys(uses, point))


def _is_ruled_out(setting: Setting, name: Symbol, point: Expr) -> bool:
    """Data that are symbols get the benefit of the doubt."""
    if setting.unknown_is_plated(name):
        return False
    env = setting.env.with_values({name: point})
    factors = (observation.factor for observation in setting.observations_of([name]))
    own = [factor for factor in factors if setting.unknowns_in(factor) == [name]]
    return any(not (env.knows(factor) and env.precise(factor, 10) > 0) for factor in own)


def without_probability() -> NoAnswerError:
    return NoAnswerError(
        "The condition after the bar has probability zero. To fix a continuous variable z, write "
        "`| z`, or `| z = 2` with a number. To fix one entry, or a function of several, give it a "
        "law of its own."
    )


def _is_asked_event(observation: Observation, setting: Setting) -> bool:
    return any(event.variable == observation.variable for event in setting.asked_events)


def _pins_a_part(event: Event, setting: Setting) -> bool:
    """Whether it gives a value to one entry of a continuous vector or plate."""
    condition, laws = event.condition, setting.problem.laws_of(event.variable)
    smooth = not any(law.distribution.support.discrete or law.distribution.atoms for law in laws)
    pins = isinstance(condition, Eq) and any(name_of(s) == event.variable for s in condition.args)
    return smooth and pins and sum(bool(setting.unknowns_in(s)) for s in condition.args) == 1


def _is_set_aside(law: Law, setting: Setting) -> bool:
    """A question may set a parameter to a value that its prior leaves out, as a p-value does."""
    whole = setting.context.problem
    is_parameter = law.variable in whole.unknowns and not setting.parents(law)
    return is_parameter and law.variable in setting.problem.values
