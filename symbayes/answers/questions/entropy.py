"""The entropy of a posterior, and its Kullback-Leibler divergence from the prior, in nats.

Each is the mean of a log density, which is written as a sum and averaged term by term.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sympy import Add, Expr, Mul, S, Tuple, log, polygamma

from symbayes.algebra.grouping import coefficients_in, like_terms
from symbayes.algebra.indexed import Integral, Product, over, split_factors, substitute
from symbayes.algebra.logarithms import log_as_sum
from symbayes.algebra.matrices import (
    column,
    is_matrix,
    quadratic_form,
    without_shape,
    without_zeros,
)
from symbayes.algebra.nodes import Factors, Fraction
from symbayes.algebra.simplest import simplest
from symbayes.algebra.support import Interval, equal
from symbayes.algebra.tidy import has_minus_sign, length
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.ladder import numerically
from symbayes.answers.posterior.averaging import reduce
from symbayes.answers.posterior.region import Region
from symbayes.answers.posterior.telling import asked, facts_under, laws_among, retold, told
from symbayes.answers.questions.averages import expectation
from symbayes.answers.questions.evidence import evidence
from symbayes.answers.questions.laws import law_of
from symbayes.answers.questions.likelihoods import likelihood
from symbayes.answers.questions.moments import mean
from symbayes.answers.questions.summarised import as_table, is_of_one_kind
from symbayes.answers.result import Result, combined, estimates_in
from symbayes.answers.routines import answers
from symbayes.engine.as_written import as_written, in_turn
from symbayes.engine.integral_steps import MOST_TERMS_TOLD
from symbayes.engine.narrate import Chainer
from symbayes.engine.steps import Note, Purpose, Rule, Told, Working
from symbayes.engine.summaries.expectation import NOT_FINITE
from symbayes.errors import ImproperError, NoAnswerError, SelfCheckError
from symbayes.families.arrays.mv_normal import MvNormal
from symbayes.families.base import VALUE, Distribution
from symbayes.families.continuous.normal import Normal
from symbayes.families.discrete import Discrete
from symbayes.families.joint import Joint, Part
from symbayes.model.questions import Ask, Kind

_NO_MARGINAL = "The marginal density has no closed form. Ask about all the unknowns together."
_MOST_LISTED = 100
"""Values of a count whose masses are written out, at the cost of a formula each."""


@dataclass(frozen=True)
class _LogDensity:
    """`formula` is in the targets, and `constant` is what a kernel lacks of a density."""

    law: Distribution
    formula: Expr
    constant: Expr = S.Zero


@answers(Kind.ENTROPY)
def entropy(conditioned: ConditionedProblem, *targets: Expr) -> Result[Expr]:
    subject, law = asked(conditioned, Kind.ENTROPY, *targets), law_of(conditioned, *targets)
    if (table := _table(conditioned, law.value)) is not None:
        return _over_values(conditioned, subject, law, table.probabilities)
    own = _log_density(conditioned, targets, law)
    return _averaged(conditioned, subject, own, -own.value.formula, -own.value.constant)


@answers(Kind.DIVERGENCE)
def divergence(conditioned: ConditionedProblem, *targets: Expr) -> Result[Expr]:
    before, subject = conditioned.without_data(), asked(conditioned, Kind.DIVERGENCE, *targets)
    try:
        found = _between_laws(conditioned, before, targets, subject)
        return replace(found, under=(conditioned.env,))
    except NoAnswerError as reason:
        whole = all(without_shape(target) in conditioned.unknowns for target in targets)
        if isinstance(reason, SelfCheckError) or not whole or conditioned.asked_events:
            raise
    # Posterior over prior is likelihood over evidence, which needs neither law by name.
    marginal = evidence(conditioned)
    names = {without_shape(target) for target in targets}
    given = replace(conditioned.given, variables=conditioned.given.variables | names)
    try:
        sampling = likelihood(conditioned.context.conditioned(given), *targets).untold()
    except NoAnswerError as reason:
        raise NoAnswerError(_NO_MARGINAL) from reason
    formula = log_as_sum(sampling.value, facts_under(conditioned, sampling.conditions))
    found = expectation(conditioned, formula).after(sampling) - marginal.map(log)
    chainer = Chainer(subject)
    ratio = [
        asked(conditioned, Kind.MEAN, log(Ask.about_parameters(Kind.LIKELIHOOD, *targets))),
        -log(Ask.of(Kind.EVIDENCE)),
    ]
    chainer.add(Rule.BAYES, True, in_turn(ratio))
    return (
        retold(found, laws_among, found.derivations)
        .unchecked()
        .telling(told(conditioned, Purpose.SUMMARY, subject, chainer))
    )


def _between_laws(
    conditioned: ConditionedProblem,
    before: ConditionedProblem,
    targets: Sequence[Expr],
    subject: Ask,
) -> Result[Expr]:
    laws = [law_of(each, *targets) for each in (conditioned, before)]
    after, earlier = _table(conditioned, laws[0].value), _table(before, laws[1].value)
    if after is not None and earlier is not None:
        masses = [earlier.density(value) for value in after.values]
        both = laws[0].after(laws[1])
        return _over_values(conditioned, subject, both, after.probabilities, masses)
    posterior, prior = (
        _log_density(conditioned, targets, laws[0]),
        _log_density(before, targets, laws[1]),
    )
    top, bottom = posterior.value, prior.value
    formula, constant = top.formula - bottom.formula, top.constant - bottom.constant
    return _averaged(conditioned, subject, posterior.after(prior), formula, constant)


def _table(conditioned: ConditionedProblem, law: Distribution) -> Discrete | None:
    """Values with their masses. Values that are names might coincide, so they won't do."""
    table = None if isinstance(law, Joint) else as_table(conditioned, _listed(conditioned, law))
    if not isinstance(table, Discrete):
        return None
    if table.values[1:] and not conditioned.env.knows(
        conditioned.namer.spelt_out(Tuple(*table.values))
    ):
        raise NoAnswerError("The values of this law may coincide. Give them numbers.")
    return law if isinstance(law, Discrete) and law.values == table.values else table


def _listed(conditioned: ConditionedProblem, law: Distribution) -> Distribution:
    """A count that has no mass at some value goes by its table, since its log has no formula."""
    on = law.support
    if not (law.normalised and isinstance(on, Interval) and on.discrete):
        return law
    if not (on.lower.is_Integer and on.upper.is_Integer) or on.upper - on.lower > _MOST_LISTED:
        return law
    values = [*map(S, range(on.lower, on.upper + 1))]
    masses = [*map(law.density, values)]
    spelt, env = map(conditioned.namer.spelt_out, masses), conditioned.env
    has_a_gap = any(env.knows(mass) and env.precise(mass) == 0 for mass in spelt)
    return Discrete(values, masses) if has_a_gap else law


def _over_values(
    conditioned: ConditionedProblem,
    subject: Ask,
    law: Result[Distribution],
    masses: Sequence[Expr],
    earlier: Sequence[Expr] | None = None,
) -> Result[Expr]:
    """-Σ p log p or, with the earlier masses, Σ p log(p/q). A value with no mass adds nothing."""
    facts, env = facts_under(conditioned, law.conditions), conditioned.env
    rows = zip(masses, earlier or masses, strict=True)
    pairs = [(p, q) for p, q in rows if facts.decide(equal(p, S.Zero)) is not True]
    terms = [p * log(p / q) if earlier else -p * log(p) for p, q in pairs]

    def number(mass: Expr) -> Expr:
        spelt = conditioned.namer.spelt_out(mass)
        return (env.exact(spelt) if env.knows(spelt) else None) or simplest(mass)

    def tell() -> Iterator[Told]:
        chainer = Chainer(subject)
        chainer.add(Rule.DEFINITION, True, _meaning(conditioned, subject))
        shown = [(number(p), number(q)) for p, q in pairs[: MOST_TERMS_TOLD + 1]]
        logs = (log(Fraction(p, q) if earlier else Factors(p), evaluate=False) for p, q in shown)
        line = in_turn([Factors(p, each) for (p, _), each in zip(shown, logs, strict=True)])
        if len(pairs) <= MOST_TERMS_TOLD:
            chainer.add(Note("sum over the values"), True, line if earlier else -line)
        yield told(conditioned, Purpose.SUMMARY, subject, chainer)

    return law.giving(Add(*terms)).resting_on(facts.relied_on).unchecked().telling(Working(tell))


def _meaning(conditioned: ConditionedProblem, subject: Ask) -> Expr:
    after = log(asked(conditioned, Kind.DENSITY, *subject.operands))
    if subject.kind is Kind.ENTROPY:
        return -asked(conditioned, Kind.MEAN, after)
    before = log(asked(conditioned.without_data(), Kind.DENSITY, *subject.operands))
    return asked(conditioned, Kind.MEAN, in_turn([after, -before]))


def _log_density(
    conditioned: ConditionedProblem, targets: Sequence[Expr], found: Result[Distribution]
) -> Result[_LogDensity]:
    law = found.value
    whole = column(targets) if targets[1:] else targets[0]
    own = conditioned.marginals.get(whole)
    whole = own.symbol if own and is_matrix(own.symbol) else whole
    parts = law.parts if isinstance(law, Joint) else (Part(whole, law),)
    if not all(
        is_of_one_kind(p.distribution) or isinstance(p.distribution, Discrete) for p in parts
    ):
        raise NoAnswerError("A law with both point masses and a density has no entropy.")
    if any(
        not p.distribution.normalised and Tuple(*p.distribution.expressions).has(Integral)
        for p in parts
    ):
        raise NoAnswerError(_NO_MARGINAL)
    facts = facts_under(conditioned, found.conditions)
    density = Factors(*(over(Product, p.distribution.density(p.subject), p.plates) for p in parts))
    labels = {m.symbol: m.target for m in conditioned.marginals.values() if m.target in targets}
    formula = log_as_sum(substitute(facts.resolve(density), labels), facts)
    found = replace(found, message=None)
    if law.normalised:
        return found.giving(_LogDensity(law, formula))
    kernels = [part for part in parts if not part.distribution.normalised]
    x = [part.subject if part.subject.is_Symbol else VALUE for part in kernels]
    axes = [on for part in kernels if isinstance(on := part.distribution.support, Interval)]
    if any(part.plates for part in kernels) or len(axes) < len(kernels):
        raise NoAnswerError("The constant of this density could not be found.")
    kernel = Mul(*(part.distribution.density(at) for part, at in zip(kernels, x, strict=True)))
    region = Region(kernel, dict(zip(x, axes, strict=True)), conditioned)
    try:
        mass = numerically(region.dimensions, lambda: region.mass)
    except ImproperError as error:
        raise NoAnswerError("This law is improper, so it has no density to average.") from error
    return mass.map(lambda each: _LogDensity(law, formula, -log(each))).after(found)


def _averaged(
    conditioned: ConditionedProblem,
    subject: Ask,
    grounds: Result[_LogDensity],
    formula: Expr,
    constant: Expr,
) -> Result[Expr]:
    """E(formula) + constant, under the law of `grounds`. Terms with closed means go one by one."""
    terms = coefficients_in(formula, *conditioned.unknowns)
    terms = {function: simplest(c) for function, c in terms.items() if c != 0}
    means = _closed_means(conditioned, [h for h in terms if h != 1], subject.operands, grounds)
    if means is None:
        found = expectation(conditioned, formula)
    else:
        found = combined(Add, [means[h] * c if h != 1 else Result(c) for h, c in terms.items()])
    in_names = (found + constant).after(grounds).unchecked()
    found = in_names.map(lambda value: with_logs_gathered(value, conditioned))

    def tell() -> Iterator[Told]:
        yield from laws_among(grounds.derivations)
        chainer = Chainer(subject)
        chainer.add(Rule.DEFINITION, True, _meaning(conditioned, subject))
        ordered = sorted(terms.items(), key=lambda pair: (pair[0] == 1, has_minus_sign(pair[1])))
        if means is not None and not estimates_in(constant):
            questions = {h: asked(conditioned, Kind.MEAN, h) for h in means}
            yield from (d for each in means.values() for d in each.derivations)
            linear = [as_written(c) * questions.get(h, 1) for h, c in ordered]
            chainer.add(Note("write out the log, term by term"), True, in_turn(linear))
            values = [c * Factors(simplest(means[h].value)) if h != 1 else c for h, c in ordered]
            chainer.add(Note("from above"), True, in_turn([*map(as_written, values)]))
            if length(result := as_written(simplest(in_names.value))) < length(chainer.last) - 1:
                chainer.add(Rule.SIMPLIFY, True, result)
        elif not estimates_in(constant):
            written = in_turn([as_written(c) * h for h, c in ordered])
            chainer.add(Rule.WRITE_OUT, True, asked(conditioned, Kind.MEAN, written))
        yield told(conditioned, Purpose.SUMMARY, subject, chainer)

    return retold(found, tell)


def with_logs_gathered(value: Expr, conditioned: ConditionedProblem) -> Expr:
    """In the model's own names, with the coefficient of each log or digamma gathered."""
    gathered = like_terms(_linear_in_logs(conditioned.namer.spelt_out(value)))
    rest = gathered.pop(S.One, S.Zero)
    rest = min(simplest(rest), Add(*map(simplest, Add.make_args(rest))), key=length)
    return Add(rest, *(simplest(c) * simplest(function) for function, c in gathered.items()))


def _linear_in_logs(node: Expr) -> list[tuple[Expr, Expr]]:
    """Terms as pairs of a coefficient and a factor that has a log or a digamma, or else is 1."""
    if node.is_Add:
        return [pair for term in node.args for pair in _linear_in_logs(term)]
    if isinstance(node, log) and node.args[0].is_Pow and node.args[0].exp == -1:
        return [(S.NegativeOne, log(node.args[0].base))]
    inner = [factor for factor in Mul.make_args(node) if factor.has(log, polygamma)]
    if len(inner) != 1:
        return [(node, S.One)]
    pairs = _linear_in_logs(inner[0]) if node.is_Mul else [(S.One, node)]
    return [(c * (node / inner[0]), function) for c, function in pairs]


def _closed_means(
    conditioned: ConditionedProblem,
    functions: Sequence[Expr],
    targets: Sequence[Expr],
    grounds: Result[_LogDensity],
) -> dict[Expr, Result[Expr]] | None:
    means = {}
    for h in functions:
        if (own := _own_square(conditioned, h, targets, grounds.value.law)) is not None:
            means[h] = own
            continue
        route = reduce(conditioned, h).value
        if not route.closed or route.left.has(*NOT_FINITE):
            return None
        means[h] = mean(conditioned, h)
    return means


def _own_square(
    conditioned: ConditionedProblem, h: Expr, targets: Sequence[Expr], law: Distribution
) -> Result[Expr] | None:
    """The mean of a square in a normal's exponent, in which nothing need be multiplied out."""
    x = column(targets) if targets[1:] else targets[0]
    if isinstance(law, Normal) and h.is_Pow and h.exp == 2:
        offsets = (simplest(sign * h.base - x) for sign in (1, -1))
        offset = next((each for each in offsets if not conditioned.unknowns_in(each)), None)
        if offset is None:
            return None
        gap = simplest(law.mean + offset)
        value, reason = law.var + gap**2, Note("the variance, plus the square at the mean")
    elif isinstance(law, MvNormal):
        square = quadratic_form(x - without_zeros(law.mean), law.precision)
        scale, own = split_factors(square, *conditioned.unknowns)
        if h != own:
            return None
        value, reason = law.size / scale, Note("the trace of precision times covariance")
    else:
        return None
    chainer = Chainer(subject := asked(conditioned, Kind.MEAN, h))
    chainer.add(reason, True, value)
    return Result(value).telling(told(conditioned, Purpose.SUMMARY, subject, chainer))
