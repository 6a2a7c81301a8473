"""Whether what a question puts after its bar can be so."""

from dataclasses import replace

from sympy import Eq, Expr

from symbayes.algebra.matrices import name_of
from symbayes.algebra.support import conjuncts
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
