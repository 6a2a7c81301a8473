"""Tests of the constants, for generated code, under which a written formula is nowhere negative.

`derive` searches the formula at the file's values, which code can't do. These tests are enough.
For a linear or quadratic factor on a continuous range they are needed too.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations
from math import comb, factorial

import sympy as sp
from sympy import Add, And, Basic, Expr, Ge, Le, Mul, Not, Or, S, Tuple

from symbayes.algebra.conditions import Condition
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, Special, When
from symbayes.algebra.grouping import coefficients_in
from symbayes.algebra.indexed import Plates, Product, Reduction, names_in, ordered, substitute, uses
from symbayes.algebra.inversion import one_to_one
from symbayes.algebra.quick import compared, is_undefined
from symbayes.algebra.support import REALS, Interval, conjuncts, equal
from symbayes.algebra.tidy import multiplied_out
from symbayes.engine.collecting.restrict import not_empty, restrict
from symbayes.engine.extremes import each_unknown_out, lowest_values
from symbayes.engine.ranges import find_ranges
from symbayes.engine.written_ranges import doubtful_factors, facts_inside, signs_needed
from symbayes.errors import UnsupportedError
from symbayes.export.calls import gamma_arguments
from symbayes.families.base import VALUE
from symbayes.families.written import Likelihood, Written
from symbayes.model.problem import Law, Problem
from symbayes.numerics.environment import Environment

_MAY_UNDERFLOW = (sp.gamma, sp.factorial, sp.binomial, sp.beta, Special)
"""In floats these may be 0, and fail a test that they meet. So a gamma's argument is tested."""
_HIGHEST_DEGREE, _MOST_LISTED, _PIECES = 12, 16, 4
"""Each coefficient on each piece, and each listed value, is one more check in generated code."""
_MOST_COMPARISONS = 5
"""Each doubles the cases of a likelihood. Past these, a case is tested wherever it may apply."""


def sign_tests(law: Law, written: Written, problem: Problem) -> list[Basic]:
    """The file's own values have been searched, so they pass where the tests fall short."""
    if type(written) is not Written or not isinstance(on := written.on, Interval):
        return []
    known = find_ranges(problem, None).facts
    facts = facts_inside(on, known)
    doubtful = doubtful_factors(written, facts)
    factors = [f for f in doubtful if not isinstance(f, _MAY_UNDERFLOW)]
    arguments = (a for f in doubtful for side in gamma_arguments(f) for a in side)
    inner = [a for a in arguments if not (facts.is_integer(a) or facts.sign(a) == 1)]
    names = names_in(Tuple(*factors, *inner))
    constants = ordered(names.difference(problem.variables, problem.indices, [VALUE]))
    # A likelihood may be of arrays or listed values alone, with no number to stand as its VALUE.
    varying = {VALUE, *problem.unknowns} if isinstance(law.distribution, Likelihood) else {VALUE}
    if names.isdisjoint(varying) or not constants:
        return [need for need in signs_needed(written, known) if not uses(need, *problem.variables)]

    def if_so(given: list[Basic]) -> list[Basic] | None:
        products = [factors, *([argument] for argument in inner)]
        found = _all([_nowhere_negative(each, on, facts.assuming(given)) for each in products])
        found = found and _without_variables(found, problem, known.assuming(given))
        return None if found is None or S.false in found else [*given, *found]

    # Whether 1 - exp(-c x) rises or falls turns on a sign, and most constants are positive.
    attempts = map(if_so, ([], [name > 0 for name in constants if name not in problem.shapes]))
    tests = next((each for each in attempts if each is not None), None)
    values = [problem.values.get(name) for name in constants]
    if all(isinstance(value, Expr) for value in values):
        env, enough = Environment.of(problem), S.false if tests is None else And(*tests)
        if env.knows(enough) and not env.holds(enough):
            tests = [*conjuncts(Or(enough, And(*map(equal, constants, values))))]
    if tests is None:
        is_likelihood = isinstance(law.distribution, Likelihood)
        what = "the likelihood" if is_likelihood else f"the formula for {law.variable}"
        raise UnsupportedError(
            f"Code can't test at which values of {', '.join(map(str, constants))} {what} "
            "is nowhere negative.",
            "Give each a single value, or write each factor that has a minus sign as max(…, 0).",
            law.line,
        )
    return tests


def likelihood_tests(law: Law, written: Likelihood, problem: Problem) -> Iterator[Condition]:
    """Each factor, and each argument of a log, is tested as a kernel of a number in it.

    Each of its cases is tested only where it applies.
    """
    rows = (row for each in written.expressions for row in _rows(each, ()))
    for whole, plates in rows:
        for body, conditions in _cases(whole, ()):
            tests = _case_tests(law, body, conditions, problem)
            yield from (Condition(test).under(plates) for test in tests)


def _case_tests(law: Law, body: Expr, conditions: Sequence[Basic], problem: Problem) -> list[Basic]:
    """A condition that gives no bound on the number is dropped, which only asks for more."""
    priors = {each.variable: each.distribution.support for each in problem.laws if not each.plates}
    ranges = {name: priors.get(name) for name in problem.unknowns if uses(body, name)}
    applies = [each for each in conditions if not uses(each, *problem.unknowns)]
    failure = None
    has_a_number = any(isinstance(prior, Interval) for prior in ranges.values())
    for name, prior in (ranges if has_a_number else {VALUE: REALS}).items():
        if isinstance(prior, Interval):
            others = [unknown for unknown in problem.unknowns if unknown != name]
            bounds = [Indicator(each) for each in conditions if not uses(each, *others)]
            on = restrict(bounds, name, prior, Facts().with_unknowns([name])).support
            spared = Not(And(*applies, on == prior or not_empty(on)))
            if spared is S.true:
                return []
            try:
                tests = sign_tests(law, Written.of(body, name, on, False), problem)
            except UnsupportedError as error:
                failure = error
            else:
                return [Or(spared, test) for test in tests]
    if failure:
        raise failure
    return []


def _cases(formula: Expr, conditions: tuple[Basic, ...]) -> Iterator[tuple[Expr, Sequence[Basic]]]:
    """What the formula is as each comparison in it holds or fails, unless that is 0."""
    tests = (t for node in formula.atoms(Indicator, When) for t in node.args[0].atoms(sp.Rel))
    free = sorted((test for test in tests if names_in(test) <= names_in(formula)), key=str)
    if free and len(conditions) < _MOST_COMPARISONS:
        for truth, condition in ((S.true, free[0]), (S.false, Not(free[0]))):
            yield from _cases(formula.xreplace({free[0]: truth}), (*conditions, condition))
    elif formula != 0:
        yield formula, conditions


def _rows(formula: Expr, plates: Plates) -> Iterator[tuple[Expr, Plates]]:
    """The factors outside any product, and those of each product with its ranges."""
    factors = Mul.make_args(formula)
    yield Mul(*(factor for factor in factors if not isinstance(factor, Product))), plates
    for factor in (factor for factor in factors if isinstance(factor, Product)):
        yield from _rows(factor.body, (*plates, factor.plate))


def _nowhere_negative(factors: list[Expr], on: Interval, facts: Facts) -> list[Basic] | None:
    """For a product of formulas in `VALUE`, on its range. None if no test can be stated."""
    signs = [facts.sign(factor) for factor in factors]
    factors = [factor for factor, sign in zip(factors, signs, strict=True) if not sign] or [S.One]
    factors[0] *= (-1) ** signs.count(-1)
    product = Mul(*factors)
    if on.discrete and (on.upper - on.lower).is_Integer and on.upper - on.lower < _MOST_LISTED:
        places = (on.lower + step for step in range(on.upper - on.lower + 1))
        return [_not_negative(substitute(product, {VALUE: place})) for place in places]
    slopes = _derivatives(product)
    if len(factors) > 1 and (slopes is None or len(slopes) > 3):
        return _all([_nowhere_negative([factor], on, facts) for factor in factors])
    if slopes is not None:
        return [test for piece in _pieces(on, len(slopes) - 1) for test in _on(piece, slopes)]
    if isinstance(product, When):
        return _all([_nowhere_negative([case], on, facts) for case in product.args[1:]])
    return _by_terms(product, on, facts)


def _without_variables(tests: list[Basic], problem: Problem, known: Facts) -> list[Basic] | None:
    """Tests of the constants alone, which make these hold whatever the model's variables are."""
    facts = known.with_unknowns(problem.variables)

    def of_constants(test: Basic) -> list[Basic] | None:
        if not uses(test, *problem.variables):
            return [test]
        if known.holds(test):
            return []
        if isinstance(test, Or):
            options = (found for found in map(of_constants, test.args) if found is not None)
            either = Or(*(And(*found) for found in options))
            return None if either is S.false else [either]
        lowest = each_unknown_out(test.gts - test.lts, problem.laws, facts, lowest_values)
        return None if lowest is None else [*map(_not_negative, lowest)]

    return _all([*map(of_constants, tests)])


def _all(parts: list[list[Basic] | None]) -> list[Basic] | None:
    return None if None in parts else [test for part in parts for test in part or ()]


def _not_negative(value: Expr) -> Basic:
    return compared(Ge, multiplied_out(value), 0)


def _derivatives(formula: Expr) -> list[Expr] | None:
    """A polynomial and all its derivatives but 0."""
    varying = (node for node in formula.atoms(Indicator, When, Reduction) if uses(node, VALUE))
    if any(varying) or not formula.is_polynomial(VALUE):
        return None
    found = [formula]
    while uses(found[-1], VALUE) and len(found) <= _HIGHEST_DEGREE:
        found.append(found[-1].diff(VALUE))
    return None if uses(found[-1], VALUE) else found


def _pieces(on: Interval, degree: int) -> list[tuple[Expr, Expr]]:
    """Each from a finite end. On shorter pieces the test of a high degree refuses less."""
    lower, upper = on.expressions
    if lower.is_infinite:
        return [(S.Zero, lower), (S.Zero, upper)] if upper.is_infinite else [(upper, lower)]
    if degree <= 2 or upper.is_infinite:
        return [(lower, upper)]
    return [*pairwise(lower + (upper - lower) * k / _PIECES for k in range(_PIECES + 1))]


def _on(piece: tuple[Expr, Expr], derivatives: list[Expr]) -> list[Basic]:
    """The piece is mapped to t ≥ 0, where it is enough that no power of t has a minus sign."""
    (start, stop), degree = piece, len(derivatives) - 1
    width = (1 if stop is S.Infinity else -1) if stop.is_infinite else stop - start
    terms = [
        substitute(each, {VALUE: start}) * width**k / factorial(k)
        for k, each in enumerate(derivatives)
    ]
    if not stop.is_infinite:
        # Bernstein's form: x = start + width t/(1 + t), times (1 + t) to the degree.
        terms = [
            Add(*(comb(degree - k, j - k) * terms[k] for k in range(j + 1)))
            for j in range(degree + 1)
        ]
    tests = [*map(_not_negative, terms)]
    if degree == 2:
        low, middle, high = map(multiplied_out, terms)
        tests[1] = Or(tests[1], compared(Le, middle**2, 4 * low * high))
    return tests


def _by_terms(formula: Expr, on: Interval, facts: Facts) -> list[Basic] | None:
    """a f(x) + b g(x) is f times a line in g/f. Of another sum, no term may be negative."""
    weights = coefficients_in(multiplied_out(formula), VALUE)
    for first, second in permutations(weights) if len(weights) == 2 else ():
        if facts.sign(first, strictly=True) == 1 and (span := _range(second / first, on, facts)):
            line = [weights[first] + weights[second] * VALUE, weights[second]]
            return [test for piece in _pieces(span, 1) for test in _on(piece, line)]
    if sorted(weights.values(), key=str) == [-1, 1] and all(
        isinstance(shape, sp.exp) for shape in weights
    ):
        # A difference of exponentials, as for a censored time, has the sign of their exponents'.
        return _nowhere_negative([Add(*(w * shape.exp for shape, w in weights.items()))], on, facts)
    signs = {shape: facts.sign(shape) for shape in weights}
    if not all(signs.values()):
        return None
    return [_not_negative(signs[shape] * weight) for shape, weight in weights.items()]


def _range(shape: Expr, on: Interval, facts: Facts) -> Interval | None:
    if isinstance(shape, Indicator):
        return Interval(S.Zero, S.One)
    if (function := one_to_one(shape, VALUE, facts)) is None:
        return None
    ends, endless = function.image(*on.expressions), (S.Infinity, S.NegativeInfinity)
    is_known = all(end in endless or not (is_undefined(end) or end.has(*endless)) for end in ends)
    return Interval(*ends) if is_known else None
