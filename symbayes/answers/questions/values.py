"""Questions whose answer is a number, an interval or a list: each kind to its own routine."""

from collections.abc import Callable

from sympy import Basic, Expr, S, sqrt

from symbayes.algebra.indexed import uses
from symbayes.algebra.matrices import Stack, entry, is_matrix, positions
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
from symbayes.model.questions import Ask, Kind, asks_in


def worked_out(context: Context, question: Basic, trail: Trail) -> Basic:
    """An expression without definitions, with each question in it replaced by its answer."""
    answers = {ask: _answer(context, ask, trail) for ask in asks_in(question)}
    return question.xreplace(answers)


def _answer(context: Context, ask: Ask, trail: Trail) -> Basic:
    operands = [trail.numbers(worked_out(context, operand, trail)) for operand in ask.operands]
    setting = context.setting_of(ask)
    if (routine := _ROUTINES.get(ask.kind)) is None:
        raise NoAnswerError(f"`{ask.kind}` gives a distribution, which can't be part of a formula.")
    return routine(setting, *operands, trail)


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
