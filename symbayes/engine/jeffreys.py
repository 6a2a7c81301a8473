"""Jeffreys's prior, derived from the Fisher information."""

from dataclasses import replace

from sympy import Add, Derivative, Expr, S, Subs, Symbol, Tuple, log, sqrt

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Alias
from symbayes.algebra.indexed import substitute, total, uses
from symbayes.algebra.matrices import Array, is_matrix, without_shape
from symbayes.algebra.powers import merged_powers
from symbayes.algebra.support import Interval
from symbayes.algebra.tidy import factored, tidy
from symbayes.engine.collecting.collect import collect
from symbayes.engine.steps import Derivation, Purpose, Rule, Step
from symbayes.engine.summaries.array_averages import expect_array
from symbayes.engine.summaries.expectation import expect
from symbayes.engine.summaries.peaks import log_of, log_of_weight
from symbayes.errors import UnsupportedError
from symbayes.families.base import VALUE
from symbayes.families.written import Written
from symbayes.model.claims import Relation
from symbayes.model.problem import Law, Problem
from symbayes.model.questions import Ask, Kind, Scope


def jeffreys_prior(problem: Problem, prior: Law, facts: Facts) -> tuple[Law, list[Derivation]]:
    """The law that `Jeffreys()` stands for. The information is that of the observed children."""
    theta, support = prior.variable, prior.distribution.support
    children = [law for law in problem.laws if theta in law.names]
    children = [law for law in children if law.variable in problem.data] or children
    if prior.indices or not children or not isinstance(support, Interval) or support.discrete:
        raise _refusal(prior, "it needs one continuous parameter on which some law depends")
    if problem.has_hidden_path(theta) and children[0].variable in problem.data:
        raise _refusal(prior, "some of the data depend on it through another unknown")
    informations, steps = zip(
        *(_information(c, prior, support, facts) for c in children), strict=True
    )
    information = Add(*informations)
    if uses(information, *problem.descendants(theta)):
        raise _refusal(prior, "the information depends on data that themselves depend on it")
    root = sqrt(factored(information))
    kernel = collect([root], theta, support, facts)
    if kernel is None or not facts.is_constant(substitute(kernel.expression, {theta: VALUE})):
        raise _refusal(prior, "the information depends on another unknown")
    subject = Ask.of(Kind.DENSITY, theta, scope=Scope.PRIOR)
    chain = (
        Step(Rule.SQUARE_ROOT, Relation.PROPORTIONAL, subject, root, theta),
        Step(Rule.DROP_CONSTANTS, Relation.PROPORTIONAL, root, kernel.expression, theta),
    )
    law = Written.of(kernel.expression, theta, support, normalised=False)
    working = [derivation for part in steps for derivation in part]
    concluded = Derivation(Purpose.JEFFREYS, subject, chain, law)
    return replace(prior, distribution=law), [*working, concluded]


def _information(
    child: Law, prior: Law, support: Interval, facts: Facts
) -> tuple[Expr, list[Derivation]]:
    theta, law = prior.variable, child.distribution
    if uses(Tuple(*law.support.expressions), theta):
        raise _refusal(prior, f"the support of {child.variable} depends on it")
    name = Alias(without_shape(child.subject)) if child.indices else child.variable
    x = Array(name, *child.subject.args[1:]) if is_matrix(child.subject) else name
    facts = facts.with_unknowns([name])
    if isinstance(law.support, Interval):
        facts = facts.assuming(law.support.interior(x))
    density = facts.resolve(law.density(x))
    kernel = collect([density], theta, support, facts)
    assert kernel is not None
    logarithm = log_of(kernel)
    curvature = -logarithm.diff(theta, 2)
    average = expect_array if is_matrix(x) else expect
    each = None if curvature.has(Derivative, Subs) else average(curvature, x, law, facts)
    if each is None or each.has(S.NaN, S.Infinity):
        if is_matrix(x):
            raise _refusal(prior, "the Fisher information has no closed form")
        return total(_by_invariance(density, x, prior, facts), child.plates), []
    each = merged_powers(factored(tidy(each)), facts)
    asked = Ask.of(Kind.MEAN, curvature, given=[theta], scope=Scope.PRIOR)
    sampling = Ask.of(Kind.DENSITY, child.subject, given=[theta], scope=Scope.PRIOR)
    whole = logarithm + log_of_weight(kernel, facts)
    written = Step(Rule.LOG_LIKELIHOOD, Relation.EQUAL, log(sampling), whole, theta)
    averaged = Step(Rule.TAKE_EXPECTATION, Relation.EQUAL, asked, each, theta, using=law)
    return total(each, child.plates), [
        Derivation(Purpose.LOG_LIKELIHOOD, log(sampling), (written,)),
        Derivation(Purpose.INFORMATION, asked, (averaged,)),
    ]


def _by_invariance(density: Expr, x: Symbol, prior: Law, facts: Facts) -> Expr:
    """Up to a constant, a location's information is 1 and a scale's is 1/θ²."""
    theta = prior.variable
    centres = [S.Zero, *(shift for shift in _shifts(density, x) if not uses(shift, theta))]
    if not uses(substitute(density, {x: x + theta}), theta):
        return S.One
    for centre in centres:
        standard = merged_powers(theta * substitute(density, {x: centre + theta * x}), facts)
        if not uses(facts.resolve(standard), theta):
            return theta**-2
    raise _refusal(prior, "the Fisher information has no closed form")


def _shifts(density: Expr, x: Symbol) -> list[Expr]:
    sums = sorted(
        (node for node in density.atoms(Add) if x in node.args or -x in node.args), key=str
    )
    return [x - node if x in node.args else node + x for node in sums]


def _refusal(prior: Law, reason: str) -> UnsupportedError:
    return UnsupportedError(
        f"Jeffreys's prior for {prior.variable} can't be derived: {reason}.",
        "Write the prior as kernel(...) on (lower, upper).",
        prior.line,
    )
