"""Probabilities and Bayes factors. Between a few alternatives, they are told by their evidences."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from sympy import Add, Basic, Expr, Function, Mul, Ne, S, Symbol, exp, fraction

from symbayes.algebra.functions import Alias, Indicator
from symbayes.algebra.indexed import Reduction, names_in, ordered, uses
from symbayes.algebra.matrices import is_matrix, without_shape
from symbayes.algebra.nodes import Fraction, Listed, as_arithmetic
from symbayes.algebra.simplest import simplest
from symbayes.algebra.support import Interval, equal
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.given import everything_observed
from symbayes.answers.possible import unproved
from symbayes.answers.posterior.cluster import cluster_of
from symbayes.answers.posterior.marginals import marginal_of
from symbayes.answers.posterior.mixture_steps import (
    MOST_COMPONENTS_TOLD,
    Case,
    defining,
    evidence_spellings,
    weighted,
)
from symbayes.answers.posterior.table_steps import few_values
from symbayes.answers.posterior.telling import asked, retold, told
from symbayes.answers.questions.densities import density
from symbayes.answers.questions.evidence import evidence, mass_of_data, worked_evidence
from symbayes.answers.questions.finite_steps import evaluated
from symbayes.answers.questions.label_steps import Classes, classes_of, in_the_sample_mean
from symbayes.answers.questions.moments import mean
from symbayes.answers.result import Estimate, Result, estimates_in
from symbayes.answers.routines import answers
from symbayes.engine.as_written import as_written, in_turn
from symbayes.engine.integrate import update
from symbayes.engine.narrate import Chainer
from symbayes.engine.steps import Derivation, Note, Purpose, Rule, Told
from symbayes.engine.summaries.expectation import expect
from symbayes.errors import NoAnswerError, SymbayesError
from symbayes.families.discrete import Discrete
from symbayes.families.written import Flat
from symbayes.model.questions import Kind


@answers(Kind.PROBABILITY)
def probability(conditioned: ConditionedProblem, condition: Basic) -> Result[Expr]:
    found = _probability(conditioned, condition)
    return retold(found, _tell_probability, conditioned, condition, found)


def _probability(conditioned: ConditionedProblem, condition: Basic) -> Result[Expr]:
    """An equation on a vector of counts is its mass at that point."""
    if (
        condition.is_Equality
        and is_matrix(condition.lhs)
        and not conditioned.unknowns_in(condition.rhs)
    ):
        marginal = marginal_of(conditioned, condition.lhs)
        if marginal.distribution is not None and marginal.distribution.support.discrete:
            return density(conditioned, condition.lhs, condition.rhs)
    return mean(conditioned, Indicator(condition))


@answers(Kind.BAYES_FACTOR)
def bayes_factor(conditioned: ConditionedProblem, condition: Basic) -> Result[Expr]:
    if uses(condition, *conditioned.context.problem.data):
        raise NoAnswerError("A hypothesis that is stated in the data has no prior odds.")
    both = (conditioned, before_the_data(conditioned, condition))
    chances = [_probability(each, condition) for each in both]
    held = both[1].given.variables - conditioned.given.variables
    if uses(conditioned.namer.spelt_out(chances[1].value), *held):
        raise NoAnswerError(
            f"The prior of {ordered(held)[0]} is improper, and the hypothesis's prior probability "
            "depends on it. So it has no prior odds."
        )
    after, before = (
        chance / _probability(each, ~condition) for chance, each in zip(chances, both, strict=True)
    )
    if before.value == 0 or before.value.has(S.ComplexInfinity):
        raise NoAnswerError("The prior gives the hypothesis probability 0 or 1, so it has no odds.")
    found = (after / before).resting_on(_both_possible(conditioned, before.value))
    if found.value.has(S.ComplexInfinity):
        raise NoAnswerError(
            "Some data would rule the alternative out, so the factor has no one formula. "
            "Ask for the probability of the hypothesis."
        )
    return retold(found, _tell_bayes_factor, conditioned, condition, chances)


def before_the_data(conditioned: ConditionedProblem, condition: Basic) -> ConditionedProblem:
    """A shared parameter with an improper prior is held fixed, since it can't be averaged over."""
    before = conditioned.without_data()
    roots = before.roots_in(condition)
    held = {name for name in _improper(before, roots) if not uses(condition, name)}
    if not held:
        return before
    return before.context.conditioned(
        replace(before.given, variables=before.given.variables | held)
    )


def _improper(conditioned: ConditionedProblem, names: Collection[Symbol]) -> list[Symbol]:
    """Those with a prior of their own that has no finite mass."""
    found = []
    for name in conditioned.parents_first(names):
        law, *others = conditioned.problem.laws_of(name)
        own, facts = law.distribution, conditioned.facts.afresh()
        if others or own.normalised or conditioned.parents(law):
            continue
        x = Alias(law.subject) if law.indices else law.subject
        is_flat = isinstance(own, Flat) and not isinstance(own.support, Interval)
        if is_flat or update(own, x, [], facts.with_unknowns([without_shape(x)])).divergent:
            found.append(name)
    return found


def _why_it_cancels(conditioned: ConditionedProblem, condition: Basic) -> list[Derivation]:
    roots = conditioned.roots_in(condition)
    if not (shared := _improper(conditioned, roots)):
        return []
    note = Note(
        "The prior of {0} is improper, so it is fixed only up to a constant, and neither evidence "
        "has a value by itself. But the two hypotheses share that prior, so the constant is the "
        "same in both evidences, and cancels from their ratio.",
        Listed(*shared),
    )
    return [Derivation(Purpose.SUMMARY, S.Zero, opening=note)]


def _both_possible(conditioned: ConditionedProblem, odds: Expr) -> list[Basic]:
    """The prior odds may cancel out of a Bayes factor, which still has no value without them."""
    sides = [side for side in fraction(odds) if not side.has(Function, Reduction, Estimate)]
    return unproved((Ne(side, 0) for side in sides if names_in(side)), conditioned.facts.afresh())


def _tell_probability(
    conditioned: ConditionedProblem, condition: Basic, found: Result[Expr]
) -> Iterator[Told]:
    if _has_a_table(conditioned, condition) or not (sides := _sides(conditioned, condition, found)):
        yield from found.derivations
        return
    chainer = Chainer(subject := asked(conditioned, Kind.PROBABILITY, condition))
    cases, within, outside = sides
    chainer.add(Rule.BAYES, True, Fraction(in_turn(weighted(within)), in_turn(weighted(cases))))
    lemmas = [case.working for case in cases]
    if not isinstance(_alternatives_of(conditioned, condition), Classes):
        lemmas[:0] = _why_it_cancels(conditioned, condition)
    ratio = Chainer(S.Zero)
    ratio.add(Note(""), True, Fraction(*map(_average_evidence, sides[1:])))
    if in_the_sample_mean(conditioned, sides[1:], ratio):
        name = conditioned.namer.unused(["B", "BF", "K"])
        lemmas.append(defining(conditioned, name, ratio, Note("The Bayes factor is")))
        against = Fraction(Fraction(outside[0].weight, within[0].weight), name)
        chainer.add(Note("divide through"), True, Fraction(S.One, in_turn([S.One, against])))
    yield from _earlier(conditioned, condition)
    yield told(conditioned, Purpose.SUMMARY, subject, chainer, lemmas=lemmas)


def _earlier(conditioned: ConditionedProblem, condition: Basic) -> list[Derivation]:
    """The laws on which the alternatives' weights and evidences rest."""
    found = _alternatives_of(conditioned, condition)
    return found.earlier if isinstance(found, Classes) else []


def _alternatives_of(conditioned: ConditionedProblem, condition: Basic) -> object:
    return conditioned.alternatives.get(conditioned.unknowns_in(condition)[0])


def _has_a_table(conditioned: ConditionedProblem, condition: Basic) -> bool:
    """Whether it is about the only unknown, and that takes listed values."""
    groups = [conditioned.groups.get(name, ()) for name in conditioned.unknowns_in(condition)]
    alone = [group[0] for group in groups if len(group) == 1]
    return any(few_values(conditioned.unknown(name).prior) for name in alone)


def _tell_bayes_factor(
    conditioned: ConditionedProblem, condition: Basic, chances: Sequence[Result[Expr]]
) -> Iterator[Told]:
    chainer = Chainer(subject := asked(conditioned, Kind.BAYES_FACTOR, condition))
    sides = _sides(conditioned, condition, chances[0])
    # A new item's evidences leave out the earlier data, which a Bayes factor counts.
    if sides is not None and not isinstance(_alternatives_of(conditioned, condition), Classes):
        cases, *each = sides
        top, bottom = map(_average_evidence, each)
        chainer.add(Note(""), True, Fraction(top, bottom))
        in_the_sample_mean(conditioned, each, chainer)
        if all(len(side) == 1 for side in each) and not chainer.steps[1:]:
            _add_in_symbols(conditioned, chainer, each[0][0], each[1][0])
        opening = Note(
            "The Bayes factor is the evidence under the hypothesis over that under its negation:"
        )
        lemmas = [*_why_it_cancels(conditioned, condition), *(case.working for case in cases)]
        yield told(conditioned, Purpose.SUMMARY, subject, chainer, opening=opening, lemmas=lemmas)
        return
    yield from (each for chance in chances for each in chance.derivations)
    yield from _why_it_cancels(conditioned, condition)
    both = (conditioned, before_the_data(conditioned, condition))
    after, before = (asked(each, Kind.PROBABILITY, condition) for each in both)
    chainer.add(Note(""), True, Fraction(after / (1 - after), before / (1 - before)))
    if not any(estimates_in(chance.value) for chance in chances):
        odds = ([evaluated(conditioned, p) for p in (c.value, 1 - c.value)] for c in chances)
        chainer.add(Note(""), True, Fraction(*(Fraction(*each) for each in odds)))
    opening = Note("The Bayes factor is the posterior odds over the prior odds:")
    yield told(conditioned, Purpose.SUMMARY, subject, chainer, opening=opening)


def _add_in_symbols(conditioned: ConditionedProblem, chainer: Chainer, *cases: Case) -> None:
    """With no numbers to end on, the answer is what is left once the evidences cancel."""
    top, bottom = (as_arithmetic(case.working.steps[-1].after) for case in cases)
    if not conditioned.env.knows(conditioned.namer.spelt_out(top / bottom)):
        ratio = Mul.make_args(top / bottom)
        exponent = simplest(Add(*(each.exp for each in ratio if isinstance(each, exp))))
        others = Mul(*(each for each in ratio if not isinstance(each, exp)))
        chainer.add(Note("from above"), True, as_written(others * exp(exponent)))


def _average_evidence(cases: Sequence[Case]) -> Expr:
    if len(cases) == 1:
        return cases[0].evidence
    return Fraction(in_turn(weighted(cases)), Add(*(case.weight for case in cases)))


def _sides(
    conditioned: ConditionedProblem, condition: Basic, found: Result[Expr]
) -> tuple[list[Case], list[Case], list[Case]] | None:
    """All the alternatives, those under which the condition is sure, and those that rule it out."""
    names = conditioned.unknowns_in(condition)
    if len(names) != 1 or names[0] not in conditioned.groups or estimates_in(found.value):
        return None
    if not (cases := alternatives(conditioned, names[0])):
        return None
    facts = conditioned.facts.afresh()
    sure = [expect(Indicator(condition), names[0], case.law, facts) for case in cases]
    within, outside = ([c for c, p in zip(cases, sure, strict=True) if p == k] for k in (1, 0))
    whole = within and outside and len(within) + len(outside) == len(cases)
    return (cases, within, outside) if whole else None


def alternatives(conditioned: ConditionedProblem, name: Symbol) -> list[Case] | None:
    """The components of the unknown's prior or, if it picks among models, the models."""
    if name not in conditioned.alternatives:
        cluster = cluster_of(conditioned, name)
        values = few_values(conditioned.unknown(name).prior)
        conditioned.alternatives[name] = (
            cluster.components
            or _models(conditioned, name)
            or (classes_of(conditioned, name, values) if values else None)
        )
    found = conditioned.alternatives[name]
    return found.cases if isinstance(found, Classes) else found


def _models(conditioned: ConditionedProblem, name: Symbol) -> list[Case] | None:
    problem, (law, *others) = conditioned.problem, conditioned.problem.laws_of(name)
    values = few_values(law.distribution, MOST_COMPONENTS_TOLD)
    if others or law.plates or not values or not conditioned.all_data or problem.events:
        return None
    if conditioned.unknowns_in(law.distribution.density(name).xreplace({name: S.Zero})):
        return None
    spellings = evidence_spellings(
        conditioned,
        values if all(v.is_Integer and v >= 0 for v in values) else range(1, len(values) + 1),
    )
    cases = []
    for value, spelling in zip(values, spellings, strict=True):
        laws = [each for each in problem.laws if each is not law]
        laws = [
            replace(each, distribution=each.distribution.substituted({name: value}))
            for each in laws
        ]
        try:
            context = conditioned.context.for_problem(replace(problem, laws=tuple(laws)))
            model = context.conditioned(everything_observed(context.problem))
            worked = worked_evidence(model, S.Zero, _evidence_up_to_a_constant(model))
        except (NoAnswerError, SymbayesError):
            return None
        if worked is None:
            return None
        chainer, lemmas = worked
        if lemmas:
            return None
        # Under one model, the densities by name would read as the whole problem's.
        chainer.steps = [step for step in chainer.steps if step.rule is not Rule.AVERAGE_OVER]
        symbol = conditioned.namer.unused([spelling])
        opening = Note("If {0}, the evidence is", equal(name, value))
        weight = conditioned.facts.afresh().resolve(law.distribution.density_anywhere(value))
        cases.append(
            Case(weight, Discrete([value]), symbol, defining(model, symbol, chainer, opening))
        )
    return cases


def _evidence_up_to_a_constant(model: ConditionedProblem) -> Result[Expr]:
    """An improper prior is the same under every model, so its kernel may stand for it."""
    priors = [name for name in model.unknowns if not model.unknown(name).prior.normalised]
    return mass_of_data(model) if priors and priors == _improper(model, priors) else evidence(model)
