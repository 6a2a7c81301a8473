"""Questions whose answer is a number, an interval or a list: each kind to its own routine."""

from collections.abc import Callable

from sympy import Basic, Dummy, Expr, S, sqrt

from symbayes.algebra.exchange import from_user
from symbayes.algebra.indexed import Reduction, apart_from, names_in, uses
from symbayes.algebra.matrices import Stack, entry, is_matrix, positions, put_in, without_shape
from symbayes.algebra.nodes import rebuilt
from symbayes.algebra.tidy import square_root
from symbayes.answers.context import Context
from symbayes.answers.questions import densities, modes, moments, quantiles
from symbayes.answers.questions.conjugacy import sufficient_statistics
from symbayes.answers.questions.evidence import evidence
from symbayes.answers.questions.prior_weight import prior_sample_size
from symbayes.answers.questions.summarised import law_for
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.errors import NoAnswerError
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Mixture
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, asks_in
from symbayes.numerics.environment import Environment


def worked_out(context: Context, question: Basic, trail: Trail) -> tuple[Basic, Environment]:
    """An expression without definitions, with each question in it replaced by its answer.

    The values to put into it are the file's, and those after the bars if all terms share them.
    """
    question = _with_own_indices(question, context.problem)
    asks = asks_in(question)
    bars = {context.setting_of(ask).given.values for ask in asks}
    outside = names_in(question.xreplace({ask: Dummy() for ask in asks}))
    if len(bars) == 1 and outside.isdisjoint(dict(values := bars.pop())):
        answers = {ask: _answer(context, ask, trail) for ask in asks}
        return question.xreplace(answers), context.env.with_values(dict(values))
    return _term_by_term(context, question, trail), context.env


def _with_own_indices(node: Basic, problem: Problem) -> Basic:
    """In `sum(P(y = k) for k in 0..1)`, k is not the model's constant of that name."""
    if isinstance(node, Ask) or not node.has(Ask):
        return node
    if isinstance(node, Reduction):
        taken = () if node.plate.index in problem.indices else problem.names
        body, plate = apart_from(node, taken)
        return node.func(_with_own_indices(body, problem), *plate)
    return rebuilt(node, [_with_own_indices(arg, problem) for arg in node.args])


def _term_by_term(context: Context, question: Basic, trail: Trail) -> Basic:
    """Each answer with the values after its own bar put in, so that no other term sees them."""
    answers = {}
    for ask in asks_in(question):
        values = {name: from_user(v) for name, v in context.setting_of(ask).given.values}
        answer = _answer(context, ask, trail)
        answers[ask] = put_in(context.namer.spelt_out(answer), values) if values else answer
    return question.xreplace(answers)


def _inner(context: Context, operand: Basic, outer: Ask, trail: Trail) -> Basic:
    """An operand with the questions inside it answered, each under its own bar."""
    operand = _with_own_indices(operand, context.problem)
    answers = {ask: _term_by_term(context, ask, trail) for ask in asks_in(operand)}
    outer_values = dict(context.setting_of(outer).given.values)
    if any(uses(context.namer.spelt_out(each), *outer_values) for each in answers.values()):
        raise NoAnswerError("An inner question needs the outer one's values after its bar too.")
    return trail.numbers(operand.xreplace(answers))


def _answer(context: Context, ask: Ask, trail: Trail) -> Basic:
    operands = [_inner(context, operand, ask, trail) for operand in ask.operands]
    setting = context.setting_of(ask)
    if (routine := _ROUTINES.get(ask.kind)) is None:
        raise NoAnswerError(f"`{ask.kind}` gives a distribution, which can't be part of a formula.")
    found = routine(setting, *operands, trail)
    if operands and setting.unknown_is_plated(whole := without_shape(operands[0])):
        plate, *inner = setting.unknown(whole).plates
        if isinstance(found, Expr) and not (inner or is_matrix(found)) and uses(found, plate.index):
            return Stack(found, *plate)
    return found


def _deviation(setting: Setting, g: Expr, trail: Trail) -> Expr:
    variance = moments.variance(setting, g, trail)
    if is_matrix(variance):
        plate = positions(variance)
        return Stack(sqrt(entry(variance, plate.index, plate.index)), *plate)
    return setting.facts.afresh().resolve(square_root(variance))


def _median(setting: Setting, g: Expr, trail: Trail) -> Expr:
    return quantiles.quantile(setting, g, S.Half, trail)


def _bayes_factor(setting: Setting, condition: Basic, trail: Trail) -> Expr:
    if uses(condition, *setting.context.problem.data):
        raise NoAnswerError("A hypothesis that is stated in the data has no prior odds.")
    before = setting.without_data()
    after_odds, before_odds = (
        moments.probability(each, condition, trail) / moments.probability(each, ~condition, trail)
        for each in (setting, before)
    )
    if before_odds == 0 or before_odds.has(S.ComplexInfinity):
        raise NoAnswerError("The prior gives the hypothesis probability 0 or 1, so it has no odds.")
    return after_odds / before_odds


def _weights(setting: Setting, target: Expr, trail: Trail) -> Expr:
    law = law_for(setting, target, trail).distribution
    if not isinstance(law, Mixture | Discrete) or law.name is None:
        raise NoAnswerError("The distribution is not a mixture, so it has no weights.")
    return law.parameters["weights"]


_ROUTINES: dict[Kind, Callable[..., Basic]] = {
    Kind.MEAN: moments.mean,
    Kind.VARIANCE: moments.variance,
    Kind.SD: _deviation,
    Kind.COVARIANCE: moments.covariance,
    Kind.PROBABILITY: moments.probability,
    Kind.MODE: modes.mode,
    Kind.MEDIAN: _median,
    Kind.QUANTILE: quantiles.quantile,
    Kind.INTERVAL: quantiles.interval,
    Kind.HDI: modes.hdi,
    Kind.PDF: densities.density,
    Kind.EVIDENCE: evidence,
    Kind.BAYES_FACTOR: _bayes_factor,
    Kind.WEIGHTS: _weights,
    Kind.PRIOR_SAMPLE_SIZE: prior_sample_size,
    Kind.SUFFICIENT: sufficient_statistics,
}
