"""The check of an answer itself, against the literal meaning of its question.

It is made at the file's values, and at a seeded point for the names that have none. A simulation
can mislead, so an answer is withheld only if two of growing size agree against it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sympy import Basic, Expr, Rational, S, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import names_in, ordered, substitute, uses
from symbayes.algebra.matrices import column, is_matrix
from symbayes.answers.context import Context
from symbayes.answers.negativity import require_nonnegative
from symbayes.answers.numbers import has_number, number_of
from symbayes.answers.selfcheck.points import long_enough
from symbayes.answers.selfcheck.verify import disagreement
from symbayes.engine.written_ranges import signs_needed
from symbayes.errors import NoAnswerError, SymbayesError
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint
from symbayes.families.written import Flat
from symbayes.model.demands import stated_conditions
from symbayes.model.instances import instance
from symbayes.model.problem import Problem, Value
from symbayes.model.questions import Ask, Kind
from symbayes.numerics.environment import Environment
from symbayes.numerics.points import model_points
from symbayes.numerics.precise.store import leaves
from symbayes.numerics.validate_written import written_in

_LEVELS = 3
_POINTS = 2
_ERRORS_ALLOWED = 6
"""An answer's own stated errors, by which it may lie outside the bounds."""
_FOR_LOOSE_NAMES = (Rational(2, 5), S.One, S(3))
"""Values to try for a name that only the question has, such as c in P(p < c)."""
_PROBED_LEVEL = Rational(3, 10)
_FLOAT_RANGE = (1e-290, 1e290)


def confirmed(
    context: Context, question: Basic, formula: Basic, conditions: Sequence[Basic], thorough: bool
) -> bool:
    """Whether the formula was seen to be the answer. Raises `SelfCheckError` if it clearly isn't.

    A `thorough` check goes on to a larger sample, or to another point, where one tells too little.
    """
    for problem, put in places_for(context, Tuple(question, formula), conditions):
        env = Environment.of(problem)
        try:
            if not has_number(at_place := substitute(formula, put), env, context.namer):
                continue
            value, error = number_of(at_place, env, context.namer)
        except (NoAnswerError, SymbayesError):
            continue
        # A name that a bar sets must stay a name there.
        items = (item for ask in question.atoms(Ask) for item in ask.given if item.is_Equality)
        kept = {item.lhs: put[item.lhs] for item in items if item.lhs in put}
        problem = replace(problem, values={**problem.values, **kept})
        asked = substitute(question, {name: put[name] for name in put if name not in kept})
        if _agrees(problem, asked, value, error, thorough):
            return True
        if not thorough:
            break
    return False


def probes_of(ask: Ask, law: Distribution) -> list[tuple[Ask, Expr]]:
    """Questions that a law answers by its own formulas, and by which it can be told from others."""
    if isinstance(law, Joint) or not law.normalised:
        return []
    if ask.operands[1:] and any(map(is_matrix, ask.operands)):
        return []
    target = column(ask.operands) if ask.operands[1:] else ask.operands[0]
    moments = {Kind.MEAN: law.mean, Kind.VARIANCE: law.variance}
    found = [(ask.asking(kind, target), m) for kind, m in moments.items() if m is not None]
    if not is_matrix(target) and (point := law.quantile(_PROBED_LEVEL)) is not None:
        # A quantile exists where the moments don't, and with the mean it fixes the spread.
        found[1:] = [(ask.asking(Kind.QUANTILE, target, _PROBED_LEVEL), point)]
    return [(question, formula) for question, formula in found if formula is not S.NaN]


def places_for(
    context: Context, parts: Tuple, conditions: Sequence[Basic]
) -> Iterator[tuple[Problem, dict[Symbol, Expr]]]:
    """Problems in which every name has a value, each with values for the question's own names."""
    try:
        context, *others = {*map(context.with_priors_for, parts[0].atoms(Ask))} or [context]
    except NoAnswerError:
        return
    if others:
        return  # Its parts may have different Jeffreys priors, which one problem can't hold.
    # The constants keep to the ranges in which the priors give every law valid parameters.
    stated = replace(context.stated, assumptions=context.problem.assumptions)
    flat = (law for law in stated.laws if isinstance(law.distribution, Flat))
    if flat_names := {law.variable for law in flat}:
        # The range of a flat prior, and the form of Jeffreys's, are taken as they were derived.
        laws = zip(stated.laws, context.problem.laws, strict=True)
        stated = replace(stated, laws=tuple(b if a.variable in flat_names else a for a, b in laws))
    question, used = parts[0], names_in(parts)
    before_bars = Tuple(*(ask.args[1] for ask in question.atoms(Ask)))
    indices = {i: S.One for i in used & stated.indices - {*stated.values} if uses(before_bars, i)}
    own = stated.names.union(*(names_in(event.condition) for event in stated.events))
    declared = {name: shape for name, shape in stated.shapes.items() if name in used}
    own = own.union(declared, *(names_in(Tuple(*shape)) for shape in declared.values()))
    loose = ordered(names_in(question) - own)
    in_bars = names_in(Tuple(*(ask.args[2] for ask in question.atoms(Ask))))
    summarised = names_in(Tuple(*(summary.statistic for summary in stated.summaries)))
    needed = own - stated.indices - {*stated.variables, *stated.definitions}
    needed = needed.union(stated.observed, in_bars.intersection(stated.unknowns))
    missing = needed - {*stated.values, *summarised.intersection(stated.variables)}
    for number in _FOR_LOOSE_NAMES if loose else [S.One]:
        put = {**indices, **dict.fromkeys(loose, number)}
        also = [substitute(c, put) for c in (*conditions, *long_enough(parts, stated))]
        if S.false in also:
            continue
        for problem in _completed(stated, missing, also) if missing else [stated]:
            env = Environment.of(problem)
            tests = [condition.indicator for condition in stated_conditions(problem, also)]
            if all(env.knows(test) and env.precise(test, 5) == 1 for test in tests):
                yield problem, put
                number = None
        if number is None:
            return


def with_data_drawn(problem: Problem, names: Sequence[Symbol]) -> Problem:
    for there in _completed(problem, frozenset(names), []):
        return there
    raise NoAnswerError("No data could be drawn.")


def _completed(
    problem: Problem, missing: frozenset[Symbol], also: list[Basic]
) -> Iterator[Problem]:
    """The problem with seeded values for the missing names."""
    summarised = names_in(Tuple(*(summary.statistic for summary in problem.summaries)))
    laws = tuple(law for law in problem.laws if law.variable not in summarised)
    observed = tuple(name for name in problem.observed if name not in summarised)
    drawn = replace(problem, laws=laws, observed=observed, summaries=())
    tests = [
        test
        for test in also
        if test is not S.true and not uses(test, *summarised & {*problem.variables})
    ]
    formulas = (each for law in laws for each in written_in(law.distribution))
    signs = [need for each in formulas for need in signs_needed(each, Facts())]
    tests += [need for need in signs if names_in(need) and not uses(need, *problem.variables)]
    is_written = any(law.names & missing and [*written_in(law.distribution)] for law in laws)
    for point in model_points(drawn, problem.values, _POINTS, also=tests):
        values: dict[Symbol, Value] = {name: point[name] for name in missing if name in point}
        try:
            there = instance(problem, values)
            if is_written:  # An answer says nothing of constants that make a density negative.
                require_nonnegative(Context(there, Environment.of(there), False))
        except (SymbayesError, NoAnswerError):
            continue
        yield there


def _agrees(problem: Problem, question: Basic, value: Any, error: float, thorough: bool) -> bool:
    import numpy as np

    from symbayes.literal import Bounds, meaning

    least, most = _FLOAT_RANGE
    if any(
        v == v and abs(v) not in (0, np.inf) and not least < abs(v) < most for v in leaves(value)
    ):
        return False
    answer, against = np.array(value, float), list[Bounds]()
    for level in range(_LEVELS):
        try:
            bounds = meaning(problem, question, level)
        except NoAnswerError:
            bounds = None
        if bounds is not None and bounds.low.shape != answer.shape:
            return False
        if bounds is not None and bounds.confirm(answer, _ERRORS_ALLOWED * error):
            return True
        if bounds is not None and bounds.refute(answer, _ERRORS_ALLOWED * error):
            against.append(bounds)
            if bounds.exact:
                break
        elif bounds is not None and against:
            return False
        elif level or not thorough:
            break
    if against and (
        against[-1].exact or (against[1:] and against[-1].settled(against[-2], answer))
    ):
        place = int(np.argmax(against[-1].gaps(answer)))
        expected = np.nan if against[-1].undefined else against[-1].centre.flat[place]
        raise disagreement(expected, answer.flat[place], _shown(problem))
    return False


def _shown(problem: Problem) -> dict[Symbol, Value]:
    return {name: value for name, value in problem.values.items() if not hasattr(value, "ndim")}
