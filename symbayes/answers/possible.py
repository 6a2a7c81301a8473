"""Whether what a question puts after its bar can be so.

Values there are held to the model's demands as the file's own are. Where the bar sets a name to a
formula, those demands become conditions of the answer.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from sympy import Basic, Eq, Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import of_support, whole_subject
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Element, names_in, uses
from symbayes.algebra.matrices import name_of
from symbayes.algebra.support import conjuncts
from symbayes.answers.conditioned import ConditionedProblem, Observation
from symbayes.answers.given import CONTRADICTION, given_in, has_tied_entries
from symbayes.errors import DataError, ModelError, NoAnswerError, SymbayesError
from symbayes.model.bars import assignment_in
from symbayes.model.demands import Assumed, Censored, InSupport, demands_of
from symbayes.model.problem import Event, Law
from symbayes.model.questions import Ask, Kind
from symbayes.model.unrolling import throughout
from symbayes.numerics.environment import SIGN_DIGITS
from symbayes.numerics.validate import check_under_flat_priors, validate
from symbayes.numerics.wording import describe


def require_possible(ask: Ask, conditioned: ConditionedProblem) -> None:
    """Values must agree with the other conditions and with the model."""
    problem, env = conditioned.problem, conditioned.env
    constants = (o.factor for o in conditioned.observations if _is_asked_event(o, conditioned))
    if any(env.knows(factor) and env.precise(factor, SIGN_DIGITS) == 0 for factor in constants):
        raise without_probability()
    for fact in stated_facts(ask, conditioned):
        item = env.summaries.as_stated(fact, env.values)
        if env.knows(item) and not env.holds(item):
            raise NoAnswerError(CONTRADICTION)
    if any(_pins_a_part(event, conditioned) for event in conditioned.asked_events):
        raise without_probability()
    if not conditioned.given.values:
        return
    laws = tuple(law for law in problem.laws if not _is_set_aside(law, conditioned))
    try:
        validate(replace(problem, laws=laws), env)
        if conditioned.unknowns == conditioned.context.problem.unknowns:
            check_under_flat_priors(conditioned.context.ranges.problem, env)
    except (DataError, ModelError) as error:
        raise impossible_values(error) from error
    _require_in_prior(ask, conditioned)


def require_one_reading(ask: Ask, conditioned: ConditionedProblem) -> None:
    """After a bar, `x[i]` stands for every entry. In `P(x[i] > 2 | x[i] > 1)` it may mean one.

    The two agree if entries with different indices are independent under the condition.
    """
    problem, own = conditioned.problem, conditioned.context.problem
    items = Tuple(*ask.given).xreplace({event.condition: S.true for event in own.events})
    entries = (entry for entry in items.atoms(Element) if entry.base in problem.variables)
    asked = (names_in(ask.args[1]) & names_in(items) & problem.indices).difference(problem.values)
    for entry in sorted((e for e in entries if not asked.isdisjoint(e.indices)), key=str)[:1]:
        roots = conditioned.roots_in(ask.args[1])
        for name in (entry.base, *roots):
            places = problem.laws_of(name)[0].indices
            is_shared = name != entry.base and asked.isdisjoint(places)
            if is_shared or has_tied_entries(name, len(places), problem):
                raise NoAnswerError(
                    f"It isn't clear whether the bar is about {describe(entry)} alone, or about "
                    "every entry. Give the index a number, or name the whole list."
                )


def _require_in_prior(ask: Ask, conditioned: ConditionedProblem) -> None:
    """Given data, a parameter has only its prior's values. An estimate may still be plugged in."""
    whole, env = conditioned.context.problem, conditioned.env
    needs_no_prior = ask.kind is Kind.EVIDENCE or ask.kind.form.of_parameters
    if needs_no_prior or set(whole.data).isdisjoint(conditioned.problem.data):
        return
    stated = given_in(ask, whole).assignments
    numbers = {name for name, formula in stated if not names_in(formula)}
    laws = (law for law in whole.laws if law.variable in numbers)
    for law in (law for law in laws if _is_set_aside(law, conditioned)):
        conditions = of_support(law.distribution.support, law.subject)
        tests = (condition.under(law.plates).indicator for condition in conditions)
        if any(env.knows(test) and env.precise(test, SIGN_DIGITS) == 0 for test in tests):
            raise NoAnswerError(
                f"The prior of {law.variable} leaves out the value after the bar. For what the "
                "model says at that value without the data, write `prior` before the question."
            )


def stated_facts(ask: Ask, conditioned: ConditionedProblem) -> Iterator[Basic]:
    """The conditions after the bar that set no name, and have no unknown in them."""
    problem = conditioned.context.problem
    for item in (part for whole in ask.given for part in conjuncts(problem.written_out(whole))):
        sets = isinstance(item, Eq) and assignment_in(item, ask, problem, problem.variables)
        if not (isinstance(item, Expr) or sets or conditioned.unknowns_in(item)):
            yield item


def demands_on(names: Collection[Symbol], conditioned: ConditionedProblem) -> Iterator[Basic]:
    """What the model asks where a bar sets these names: x = 7 needs at least 7 trials."""
    if not names:
        return
    problem = conditioned.problem
    laws = tuple(law for law in problem.laws if not _is_set_aside(law, conditioned))
    for demand in demands_of(replace(problem, laws=laws), layout=False):
        if isinstance(demand, Censored) or (
            isinstance(demand, InSupport) and demand.law.variable not in problem.observed
        ):
            continue
        for test, plates in demand.conditions:
            is_closed = isinstance(demand, Assumed) or not conditioned.unknowns_in(test)
            if uses(test, *names) and is_closed:
                yield throughout(test, plates)


def unproved(conditions: Iterable[Basic], facts: Facts) -> list[Basic]:
    def is_proved(condition: Basic) -> bool:
        subject = whole_subject(condition)
        return facts.is_integer(subject) if subject is not None else bool(facts.holds(condition))

    return [condition for condition in conditions if not is_proved(condition)]


def impossible_values(error: SymbayesError) -> NoAnswerError:
    return NoAnswerError(f"The values after the bar are impossible. {error.cause}")


def without_probability() -> NoAnswerError:
    return NoAnswerError(
        "The condition after the bar has probability zero. To fix a continuous variable z, write "
        "`| z`, or `| z = 2`. To fix one entry, or a function of several, give it a "
        "law of its own."
    )


def _is_asked_event(observation: Observation, conditioned: ConditionedProblem) -> bool:
    return any(event.variable == observation.variable for event in conditioned.asked_events)


def _pins_a_part(event: Event, conditioned: ConditionedProblem) -> bool:
    """Whether it gives a value to one entry of a continuous vector or plate."""
    condition, laws = event.condition, conditioned.problem.laws_of(event.variable)
    smooth = not any(law.distribution.support.discrete or law.distribution.atoms for law in laws)
    pins = isinstance(condition, Eq) and any(name_of(s) == event.variable for s in condition.args)
    return smooth and pins and sum(bool(conditioned.unknowns_in(s)) for s in condition.args) == 1


def _is_set_aside(law: Law, conditioned: ConditionedProblem) -> bool:
    """A parameter's prior is no bar to a value at its very end, or to that of a p-value."""
    whole = conditioned.context.problem
    is_parameter = law.variable in whole.unknowns and not conditioned.parents(law)
    return is_parameter and law.variable in conditioned.problem.observed
