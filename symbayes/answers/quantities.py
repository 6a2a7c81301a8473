"""Putting the file's values into a result, last of all."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sympy import Basic, Number, S, Symbol, Tuple

from symbayes.algebra.calculus import Slope
from symbayes.algebra.indexed import names_in, uses
from symbayes.algebra.nodes import Call, as_arithmetic
from symbayes.algebra.support import equal
from symbayes.answers.answer import Account, Answer, Quantity, WeightedAverage
from symbayes.answers.context import Context
from symbayes.answers.evident import evident_in, gap_tests
from symbayes.answers.numbers import has_number, is_rough, number_of
from symbayes.answers.result import Method, Result, at_centres, estimates_in, weakest
from symbayes.answers.selfcheck.verify import close
from symbayes.engine.steps import Derivation, derivations_in
from symbayes.errors import NoAnswerError
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint
from symbayes.families.mixture import Mixture
from symbayes.families.transformed import Transformed
from symbayes.model.questions import Ask
from symbayes.numerics.environment import Environment
from symbayes.numerics.precise.store import leaves


def with_result(
    answer: Answer,
    found: Result[Any],
    context: Context,
    env: Environment,
    average: Callable[[], WeightedAverage | None] | None = None,
) -> Answer:
    """The answer at these values, with all that the result carries."""
    conditions = (env.summaries.as_stated(each, env.values) for each in found.conditions)
    if not all(env.holds(condition) for condition in conditions if env.knows(condition)):
        raise NoAnswerError("The formula that was found doesn't hold at these values.")
    if isinstance(found.value, Distribution):
        answer = _with_parameters(answer, found.value, context, env)
        answer = replace(answer, quantity=Quantity(error=found.mass_error))
    else:
        answer = replace(answer, quantity=quantity_of(found.value, env, context, found.general))
    rough = any(q.error is not None for q in _quantities(answer))
    evident = _evident(answer.question, found, context)
    stated = [condition for condition in found.conditions if condition not in evident]
    return replace(
        answer,
        method=weakest([found.method, Method.NUMERIC if rough else Method.EXACT]),
        account=_Account(found, context, average),
        conditions=context.open_conditions(stated, env),
        formula_conditions=context.essential(stated),
        evident_conditions=tuple(evident),
        general=found.general,
        message=found.message,
    )


def _evident(question: Basic, found: Result[Any], context: Context) -> list[Basic]:
    """A gap that only the answer has marks a case with a formula of its own, so it is stated."""
    if not (found.conditions and gap_tests(context.problem.written_out(question))):
        return []
    parts = found.value.expressions if isinstance(found.value, Distribution) else [found.value]
    return evident_in(context.namer.spelt_out(Tuple(*parts)), found.conditions)


def quantity_of(
    formula: Basic, env: Environment, context: Context, general: bool = True
) -> Quantity:
    formula = context.namer.spelt_out(formula)
    if not has_number(formula, env, context.namer):
        stated = env.summaries.as_stated(formula, env.values)
        if has_number(stated, env, context.namer) and _summaries_fit_the_model(context):
            found = quantity_of(stated, env, context, general)
            return replace(found, formula=formula if general else None)
        shown = at_centres(formula)
        exact = env.exact(shown) if uses(formula, *env.values) else None
        return (
            Quantity(shown, exact) if general else Quantity(None, shown if exact is None else exact)
        )
    value, error = number_of(formula, env, context.namer)
    kept = formula if general else None
    if estimates_in(formula) or is_rough(formula):
        return Quantity(kept, None, value, error)
    exact = env.exact(formula)
    if exact is S.ComplexInfinity and abs(value) == float("inf"):
        # The question's own divisors are not 0. So this is a limit, as of odds on a certainty.
        exact = S(float(value))
    return Quantity(kept, exact, value)


def _summaries_fit_the_model(context: Context) -> bool:
    """Those of constants aren't tested while a size is open. Exposures of 0 rule out any count."""
    problem, facts = context.problem, context.ranges.facts.afresh()
    own = (s for s in problem.summaries if not uses(s.statistic, *problem.variables))
    return all(s.value != 0 and facts.holds(equal(s.statistic, s.value)) is not False for s in own)


@dataclass(frozen=True)
class _Account(Account):
    """It is written when it is first read, taking its turn with the problem's questions."""

    found: Result[Any]
    context: Context
    averaged: Callable[[], WeightedAverage | None] | None

    @cached_property
    def derivations(self) -> tuple[Derivation, ...]:
        with self.context.turn:
            return derivations_in(self.found.derivations)

    @property
    def average(self) -> WeightedAverage | None:
        with self.context.turn:
            return self.averaged() if self.averaged else None

    def value_of(self, formula: Basic) -> Quantity | None:
        """Nothing, where the question's terms give its names different values."""
        with self.context.turn, suppress(NoAnswerError):
            formula = self.context.namer.spelt_out(as_arithmetic(formula))
            used = names_in(formula)
            envs = [env for env in self.found.under if not used.isdisjoint(env.values)]
            envs = envs or list(self.found.under[:1])
            alike = envs and all(_alike(envs[0], other, used) for other in envs[1:])
            if alike and not formula.has(Ask, Slope, Call) and envs[0].knows(formula):
                return quantity_of(formula, envs[0], self.context)
        return None

    def with_values(self, formula: Basic) -> Basic:
        with self.context.turn:
            envs, formula = self.found.under, self.context.namer.spelt_out(formula)
            exact = envs[0].exact(formula) if len(envs) == 1 else None
            return formula if exact is None else exact


def _alike(first: Environment, second: Environment, names: frozenset[Symbol]) -> bool:
    pairs = ((first.values.get(name), second.values.get(name)) for name in names)
    return all(a is b or b is None or (isinstance(a, Basic | tuple) and a == b) for a, b in pairs)


def _with_parameters(
    answer: Answer, law: Distribution, context: Context, env: Environment
) -> Answer:
    """The answer with a law, the values of its parameters, and an answer for each of its parts."""
    parameters = {k: quantity_of(v, env, context) for k, v in law.parameters.items()}
    inner: tuple[Distribution, ...] = ()
    if isinstance(law, Mixture):
        inner = law.components
    elif isinstance(law, Joint):
        inner = tuple(part.distribution for part in law.parts)
    elif isinstance(law, Transformed):
        inner = (law.base,)
    parts = tuple(_with_parameters(answer, each, context, env) for each in inner)
    return replace(answer, distribution=law, parameters=parameters, parts=parts)


def _quantities(answer: Answer) -> list[Quantity]:
    inner = (quantity for part in answer.parts for quantity in _quantities(part))
    return [answer.quantity, *answer.parameters.values(), *inner]


def agree(first: Answer, second: Answer) -> bool:
    """Whether two answers to one question have the same numbers in them."""
    if (first.method is Method.NONE) != (second.method is Method.NONE):
        return False
    numbers = [numbers_in(first), numbers_in(second)]
    tolerance = 1e-6 if first.method is not Method.EXACT else 1e-13
    return len(numbers[0]) == len(numbers[1]) and all(
        close(a, b, tolerance) for a, b in zip(*numbers, strict=True)
    )


def numbers_in(answer: Answer) -> list[Any]:
    return leaves([*map(_numbers, _quantities(answer))])


def _numbers(quantity: Quantity) -> list[Any]:
    if quantity.value is not None or quantity.exact is None:
        return [] if quantity.value is None else [quantity.value]
    return [float(number) for number in sorted(quantity.exact.atoms(Number))]
