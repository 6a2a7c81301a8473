"""The likelihood as a formula in its parameters, and the Fisher information about them.

Neither uses the parameters' prior, so both are worked out in a problem where that prior is flat.
A constant of the model may be such a parameter too.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from sympy import And, Basic, Eq, Expr, Mul, Not, S, Symbol, Tuple, log

from symbayes.algebra.breaks import breaks_in
from symbayes.algebra.calculus import Slope, derivative
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import (
    Element,
    Integral,
    Product,
    Total,
    names_in,
    ordered,
    over,
    substitute,
    uses,
)
from symbayes.algebra.inversion import one_to_one
from symbayes.algebra.matrices import entry, is_matrix, shape_of, without_shape
from symbayes.algebra.nodes import Factors, Fraction, Listed
from symbayes.algebra.quick import times
from symbayes.algebra.simplest import simplest
from symbayes.algebra.support import REALS, Interval, Space, Vectors
from symbayes.algebra.tidy import length
from symbayes.answers.conditioned import ConditionedProblem, Observation
from symbayes.answers.context import Context
from symbayes.answers.given import Given
from symbayes.answers.posterior.marginals import with_hidden_out
from symbayes.answers.posterior.telling import facts_under, retold, told
from symbayes.answers.questions.averages import expectation
from symbayes.answers.questions.evidence import evidence, worked_evidence
from symbayes.answers.result import Check, Result, combined, estimates_in
from symbayes.answers.routines import answers
from symbayes.answers.selfcheck import verify
from symbayes.answers.selfcheck.summaries import SummaryCheck
from symbayes.engine.as_written import as_written, gathered, in_order, in_turn
from symbayes.engine.change import change_of
from symbayes.engine.collecting.collect import collect
from symbayes.engine.factors import separated
from symbayes.engine.information import (
    DrawInformation,
    axes_of,
    in_one_fraction,
    information_of,
    joint_limits,
    require_drawn,
    summed,
)
from symbayes.engine.information_steps import as_matrix, information, symbols_for, tell_draw
from symbayes.engine.narrate import Chainer, density_of, support_indicator
from symbayes.engine.steps import Derivation, Note, Purpose, Rule, Told, Working, derivations_in
from symbayes.errors import NoAnswerError
from symbayes.families.base import VALUE
from symbayes.families.written import Flat
from symbayes.model.gaps import Lack, gaps_in
from symbayes.model.problem import Law, Problem
from symbayes.model.questions import Ask, Kind
from symbayes.model.unrolling import throughout
from symbayes.numerics.density import guarded_density, joint_formula
from symbayes.numerics.environment import Environment
from symbayes.numerics.wording import describe

_LARGEST_WRITTEN_OUT = 10
"""Entries of a vector whose information is set in one matrix with that of other parameters."""


def parameters_in(conditioned: ConditionedProblem, targets: Sequence[Expr]) -> list[Symbol]:
    """For each target, the unknown or the constant that it is, or is a function of."""
    problem, names = conditioned.context.problem, []
    for target in targets:
        used = names_in(without_shape(target))
        (name, *others) = ordered(used.intersection(problem.variables) or used)
        if others or target.has(Element) or name in problem.data or name in names:
            raise NoAnswerError(
                f"This is asked of whole parameters, each once, and {describe(target)} is none."
            )
        if name in problem.structural and name not in problem.variables:
            raise NoAnswerError(f"{name} is a size or a label, and no parameter.")
        names.append(name)
    return names


def with_flat_priors(context: Context, names: Sequence[Symbol]) -> Context:
    """The names are unknowns that range over all that the data's laws allow. Counts stay counts."""
    constants = [name for name in names if name not in context.problem.variables]
    context = context.without_values(constants)
    problem = context.problem

    def flat(law: Law) -> Law:
        if (
            law.variable not in names
            or law.indices
            or context.ranges.facts.is_integer(law.variable)
        ):
            return law
        whole = law.distribution.support
        return replace(law, distribution=Flat(whole if isinstance(whole, Space) else REALS))

    def added(name: Symbol) -> Law:
        if len(shape := problem.shapes.get(name, ())) > 1:
            raise NoAnswerError(f"Give the matrix {name} a prior, which says what it ranges over.")
        return Law(name, Flat(Vectors(*shape) if shape else REALS))

    laws = (*map(added, constants), *map(flat, problem.laws))
    return context.for_problem(replace(problem, laws=laws))


def laws_of_the_data(
    context: Context, names: Sequence[Symbol], counted: Collection[Symbol]
) -> Result[list[Law]]:
    """Those of the counted data that bear on the parameters or, with no data, of their children."""
    problem = context.problem
    below = set[Symbol]().union(*map(problem.descendants, names)).difference(names)
    laws = [law for law in problem.laws if law.variable in below]
    laws = [
        law
        for law in laws
        if law.variable in counted or not (problem.data or law.names.isdisjoint(names))
    ]
    between = {name for name in below if not problem.descendants(name).isdisjoint(counted)}
    # An unknown that stands beside the parameters in the data's law is one more parameter.
    beside = (law.names for law in laws if not law.names.isdisjoint(names))
    hidden = between.difference(problem.data, *beside) | (between & {*problem.data}) - {*counted}
    # A covariate that is observed, but not counted, is as unknown as they are.
    for law in reversed(problem.laws):
        if law in laws or law.variable in hidden:
            hidden |= law.names.intersection(problem.data).difference(counted)
    others = [law for law in problem.laws if law in laws or law.variable in counted]
    found = [with_hidden_out(context, law, hidden, others) for law in laws]
    found = [each for each in found if not each.value.names.isdisjoint(names)]
    if not found:
        raise NoAnswerError(f"None of these data has a law that depends on {_listed(names)}.")
    return combined(lambda *each: [*each], found)


def counted_data(conditioned: ConditionedProblem, names: Sequence[Symbol]) -> list[Symbol]:
    """The data that the bar names, or else all. Raises if it gives only an event on their draws."""
    problem = conditioned.context.problem
    require_drawn(problem, names)
    counted = [name for name in problem.data if name in conditioned.problem.data]
    for name in (event.variable for event in conditioned.asked_events):
        if name not in names and not problem.descendants(name).isdisjoint(names):
            continue
        if name in counted or not (name in names or problem.descendants(name).isdisjoint(counted)):
            raise NoAnswerError(
                f"This is asked of whole variables, and the bar gives only an event on {name}. "
                "Give what is observed a name and a law of its own."
            )
    return counted


def _listed(names: Sequence[Expr]) -> str:
    return ", ".join(map(describe, names)).join("()" if names[1:] else ("", ""))


def _without(given: Given, names: Sequence[Symbol]) -> Given:
    values = tuple(pair for pair in given.values if pair[0] not in names)
    return replace(given, variables=given.variables.difference(names), values=values)


@answers(Kind.LIKELIHOOD)
def likelihood(conditioned: ConditionedProblem, *targets: Expr) -> Result[Expr]:
    names = parameters_in(conditioned, targets)
    context, given = (
        with_flat_priors(conditioned.context, names),
        _without(conditioned.given, names),
    )
    if not (data := [*context.problem.data]):
        data = [law.variable for law in laws_of_the_data(context, names, ()).value]
        given = replace(given, variables=given.variables.union(data))
    local = context.conditioned(given)
    seen = [each for each in local.observations if each.variable in data]
    subject = Ask.about_parameters(Kind.LIKELIHOOD, *targets)
    if {*local.unknowns_in(Mul(*(each.factor for each in seen)))} <= {*names}:
        found = gathered_likelihood(local, seen, names, subject)
    else:
        found = _integrated(conditioned, names, seen, subject)
    for law in (each.law for each in seen if each.law):
        for gap in gaps_in(Tuple(*law.cancelled, *targets), local.problem, law.plates):
            fault = And(gap.test, *gap.guards)
            if {*local.unknowns_in(fault)} <= {*names} and not _is_ruled_out(fault, local.facts):
                found = found.resting_on([throughout(Not(fault), gap.plates)])
    return retold(found, _in_defined_names, local, targets, names, found)


def _in_defined_names(
    local: ConditionedProblem, targets: Sequence[Expr], names: Sequence[Symbol], found: Result[Expr]
) -> Iterator[Told]:
    """The working, and then its result in η where the question is about a defined η = g(θ)."""
    *earlier, last = derivations_in(found.derivations)
    inverses, facts = dict[Symbol, Expr](), facts_under(local, found.conditions)
    for target, name in zip(targets, names, strict=True):
        label, laws = local.context.labels.get(target), local.problem.laws_of(name)
        support = laws[0].distribution.support
        if target == name or label is None or not isinstance(support, Interval):
            continue
        if change := change_of(name, label, target, support, facts):
            facts = facts.with_unknowns([label]).assuming(change.support.interior(label))
            inverses[name] = min(change.backward, gathered(change.backward, facts), key=length)
    if inverses and uses(found.value, *inverses) and not estimates_in(found.value):
        value = substitute(found.value, inverses)
        value = simplest(value) if is_matrix(value) else gathered(simplest(value), facts)
        chainer = Chainer(last.subject)
        chainer.add(Note(""), True, value)
        equations = Listed(*(Eq(*pair, evaluate=False) for pair in inverses.items()))
        own = told(local, Purpose.SUMMARY, S.Zero, chainer, opening=Note("As {0},", equations))
        last = replace(last, corollaries=(*last.corollaries, own))
    yield from (*earlier, last)


def gathered_likelihood(
    local: ConditionedProblem, seen: Sequence[Observation], names: Sequence[Symbol], subject: Expr
) -> Result[Expr]:
    """The product of the observations' factors, with the powers of each parameter collected."""
    facts, factors = local.facts.afresh(), [each.factor for each in seen]
    parts, rest = list[Expr](), times(*factors)
    priors = [local.unknown(name).laws[0] for name in names]
    for prior in priors:
        support = prior.distribution.support
        if isinstance(support, Interval) and not prior.indices:
            if (kernel := collect([rest], prior.variable, support, facts)) is None:
                raise NoAnswerError(f"No value of {prior.variable} can give these data.")
            # A square is completed by dividing by its precision, which the data may make 0.
            if kernel.square and not facts.decide(kernel.square.precision > 0):
                continue
            parts += [kernel.expression, support_indicator(kernel, [rest])]
            rest = kernel.weight
    value = gathered(times(*separated([rest], *names), *parts), facts)
    found = local.grounds.giving(value).resting_on(facts.relied_on)
    stated = joint_formula(local.problem, Environment({}), {each.variable for each in seen})
    allowed = [
        over(Product, guarded_density(Flat(p.distribution.support), p.subject), p.plates)
        for p in priors
    ]
    sides = (Factors(*allowed, side) for side in (stated, value))
    ran = verify.same_in_model(*sides, local, {}, found.conditions)  # type: ignore[call-arg]

    def tell() -> Iterator[Derivation]:
        chainer = Chainer(subject)
        chainer.add(Rule.DEFINITION, True, in_order([*dict.fromkeys(each.label for each in seen)]))
        chainer.add(Rule.WRITE_OUT, True, in_order([*map(as_written, factors)]))
        chainer.add(Rule.COLLECT, True, value, None if names[1:] else names[0])
        yield told(local, Purpose.LIKELIHOOD, subject, chainer)

    return found.checked_by(Check.IDENTITY, ran).telling(Working(tell))


def _integrated(
    conditioned: ConditionedProblem,
    names: Sequence[Symbol],
    seen: Sequence[Observation],
    subject: Ask,
) -> Result[Expr]:
    """The evidence given the parameters. Their priors count only if they tell of other unknowns."""
    problem = conditioned.context.problem
    priors = [law for law in problem.laws if law.variable in names]
    is_tied = any(conditioned.unknowns_in(Tuple(*law.names)) for law in priors)
    if not is_tied:
        others = replace(problem, laws=tuple(law for law in problem.laws if law not in priors))
        given = replace(conditioned.given, variables=conditioned.given.variables.difference(names))
        conditioned = conditioned.context.for_problem(others).conditioned(given)
    try:
        found = evidence(conditioned)
    except NoAnswerError as reason:
        raise NoAnswerError(
            f"The other unknowns could not be integrated out. {reason} For the likelihood as a "
            "formula in them too, name them."
        ) from reason
    # Under the bar, the bounds that the parameters alone set on the data were taken for granted.
    laws = (each.law for each in seen if each.law and each.variable in conditioned.problem.observed)
    for law in (law for law in laws if isinstance(law.distribution.support, Interval)):
        inside = law.distribution.support.contains(law.subject)
        if uses(inside, *names) and not conditioned.unknowns_in(inside):
            found = (found * over(Product, Indicator(inside), law.plates)).unchecked()

    def tell() -> Iterator[Told]:
        is_plain = not (is_tied or estimates_in(found.value) or found.value.has(Indicator))
        worked = worked_evidence(conditioned, subject, found, names) if is_plain else None
        chainer, lemmas = worked or (Chainer(subject), [])
        if not worked:
            chainer.add(Rule.DEFINITION, True, density_of([each.variable for each in seen], names))
        if not (worked or estimates_in(found.value)):
            chainer.add(Note("integrate out the other unknowns"), True, as_written(found.value))
        yield told(conditioned, Purpose.LIKELIHOOD, subject, chainer, lemmas=lemmas)

    return retold(found, tell)


@answers(Kind.FISHER)
def fisher(conditioned: ConditionedProblem, *targets: Expr) -> Result[Expr]:
    """Any other unknown in the data's laws is held fixed."""
    names = parameters_in(conditioned, targets)
    context = with_flat_priors(conditioned.context, names)
    problem = context.problem
    counted = counted_data(conditioned, names)
    sampling = laws_of_the_data(context, names, counted)
    laws, data = sampling.value, {*counted, *(law.variable for law in sampling.value)}
    if any(event.variable == law.variable for law in laws for event in problem.events):
        raise NoAnswerError("The information of censored data depends on how they were censored.")
    local = context.conditioned(Given(_parameters_of(laws, problem, data)))
    try:
        axes = axes_of([problem.laws_of(name)[0] for name in names])
        facts = local.facts.afresh().with_unknowns(names)
        facts = facts.assuming(joint_limits(context.ranges, laws, axes))
        draws = [information_of(law, axes, facts) for law in laws]
    except NoAnswerError as reason:
        cause = str(reason).rstrip(".")
        raise NoAnswerError(
            f"No Fisher information was found about {_listed(names)}: {cause}."
        ) from None
    found = local.grounds.resting_on(facts.relied_on).after(sampling)
    found = found.resting_on(
        test for draw in draws for test in _where_smooth(draw, targets, problem)
    )
    for draw in draws:
        found = found.checked_by(Check.QUADRATURE, _is_variance_of_score(local, draw, found))
    rows = summed(draws, [*axes])
    if uses(as_matrix(rows), *data):
        # One draw's law has another draw in it, over which the mean is taken too.
        means = [[expectation(local, each).untold() for each in row] for row in rows]
        rows = [[in_one_fraction(each.value, facts) for each in row] for row in means]
        found = found.after(*(each for row in means for each in row)).unchecked()
    slopes = [_slope_of(*pair, local) for pair in zip(targets, axes, strict=True)]
    scaled = [
        [simplest(each / (a * b)) for each, b in zip(row, slopes, strict=True)]
        for row, a in zip(rows, slopes, strict=True)
    ]
    found = found if set(slopes) == {1} else found.unchecked()
    value = as_matrix(_written_out(scaled, [*axes], local))
    found = found.giving(value).telling(Working(_tell_information, draws, targets, rows, value))
    return retold(found, _in_defined_names, local, targets, names, found)


def _where_smooth(
    draw: DrawInformation, targets: Sequence[Expr], problem: Problem
) -> Iterator[Basic]:
    """There is no score where the law's parameters have a corner or no value, or its log a pole."""
    law, names = draw.law, [*map(without_shape, draw.parameters)]
    formulas = Tuple(*law.distribution.expressions, *law.cancelled, *targets)
    poles = (gap for gap in gaps_in(draw.logarithm, problem) if gap.lack is Lack.ZERO)
    faults = [
        (And(gap.test, *gap.guards), gap.plates) for gap in (*gaps_in(formulas, problem), *poles)
    ]
    faults += [(Eq(*test.args, evaluate=False), plates) for test, plates in breaks_in(formulas)]
    for fault, plates in faults:
        is_own = uses(fault, *names) and not uses(fault, VALUE, without_shape(draw.x))
        if is_own and not uses(fault, *problem.data) and not _is_ruled_out(fault, draw.facts):
            yield throughout(Not(fault), (*law.plates, *plates))


def _is_ruled_out(fault: Basic, facts: Facts) -> bool:
    """Facts know the sign of a difference better than whether it is 0."""
    tests = [fault.lhs <= fault.rhs, fault.lhs >= fault.rhs] if isinstance(fault, Eq) else [fault]
    return any(facts.afresh().holds(test) is False for test in tests)


def _parameters_of(laws: Sequence[Law], problem: Problem, data: set[Symbol]) -> frozenset[Symbol]:
    """The variables in the laws but for the data, and likewise in the laws of those data."""
    used = frozenset().union(*(law.names for law in laws)).intersection(problem.variables)
    earlier = [
        law for name in used & data for law in problem.laws_of(name) if name not in law.names
    ]
    return used - data | (_parameters_of(earlier, problem, data) if earlier else frozenset())


def _slope_of(target: Expr, parameter: Expr, local: ConditionedProblem) -> Expr:
    if without_shape(target) == without_shape(parameter):
        return S.One
    if is_matrix(parameter) or one_to_one(target, parameter, local.facts.afresh()) is None:
        raise NoAnswerError(f"{describe(target)} is no one-to-one function of one parameter.")
    return derivative(target, parameter)


def _written_out(
    rows: list[list[Expr]], parameters: Sequence[Expr], local: ConditionedProblem
) -> list[list[Expr]]:
    """With a row and a column for each entry of a vector, if there are numbers beside it."""
    vector = next(filter(is_matrix, parameters), None)
    if vector is None or not parameters[1:]:
        return rows
    size = shape_of(vector)[0]
    if not local.env.knows(size) or (count := int(local.env.precise(size))) > _LARGEST_WRITTEN_OUT:
        raise NoAnswerError(f"Ask for the information about {vector.name} by itself.")
    places = [
        (block, (k + 1,) * is_matrix(each))
        for block, each in enumerate(parameters)
        for k in range(count if is_matrix(each) else 1)
    ]
    return [[entry(rows[i][j], *(k + m or (1,))) for j, m in places] for i, k in places]


def _is_variance_of_score(
    local: ConditionedProblem, draw: DrawInformation, found: Result[None]
) -> bool:
    """By quadrature of the products of the first derivatives of the density's own formula."""
    law, x = draw.law.distribution, draw.x
    if is_matrix(x) or not draw.averaged or Tuple(*draw.entries.values()).has(Integral):
        return False
    check = SummaryCheck(local, law, found.conditions)
    try:
        scores = {name: derivative(log(law.density(x)), name) for name in draw.parameters}
    except NoAnswerError:
        return False
    pairs = draw.entries.items()
    return all(check.average(scores[a] * scores[b], x, each) for (a, b), each in pairs)


def _tell_information(
    draws: Sequence[DrawInformation], targets: Sequence[Expr], rows: list[list[Expr]], value: Expr
) -> Iterator[Derivation]:
    subject, names = Ask.about_parameters(Kind.FISHER, *targets), draws[0].parameters
    is_whole = len(draws) == 1 and not draws[0].law.plates
    symbols = symbols_for(draws)
    lemmas = [each for pair in zip(draws, symbols, strict=True) for each in tell_draw(*pair)]
    has_vector, is_function = any(map(is_matrix, names)), tuple(targets) != names
    if is_whole and not (has_vector or is_function):
        *lemmas, last = lemmas
        yield replace(last, subject=subject, lemmas=(*lemmas,))
        return
    chainer, words = Chainer(subject), "Information adds over independent observations:"
    if is_function and not has_vector:
        own = Chainer(whole := information(*names))
        own.add(Note(""), True, as_matrix([[*map(simplest, row)] for row in rows]))
        added = Derivation(Purpose.SUMMARY, whole, tuple(own.steps), opening=Note(words))
        lemmas += [added] * (not is_whole)
        words = "In another parameter, the chain rule divides each derivative by its slope:"
        if not names[1:]:
            chainer.add(Note(""), True, Fraction(whole, Factors(Slope(*targets, *names)) ** 2))
    elif not (is_whole or has_vector):
        chainer.add(Note(""), True, in_turn([*map(_added_up, draws, symbols)]))
    chainer.add(Note(""), True, value)
    opening = Note("In all," if is_whole and has_vector else words)
    steps = tuple(chainer.steps)
    yield Derivation(Purpose.SUMMARY, subject, steps, opening=opening, lemmas=(*lemmas,))


def _added_up(draw: DrawInformation, symbol: Expr) -> Expr:
    """n I₁ for draws that are alike, and a sum for those that aren't."""
    for plate in reversed(draw.law.plates):
        alike = not uses(Tuple(*draw.entries.values()), plate.index)
        symbol = Factors(plate.size, symbol) if alike else Total(symbol, *plate)
    return symbol
