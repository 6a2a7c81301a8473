"""The normal form equals the product that it was made from, and is 0 off its support."""

from random import Random

import pytest
import sympy as sp
from engine.oracles import LINE, POSITIVE, UNIT, R, about, exact, share, t, value

from symbayes.algebra.counting import counted
from symbayes.algebra.functions import Expit, Indicator, When
from symbayes.algebra.indexed import Element, Largest, Plate, Product, Total, product, total
from symbayes.engine.branches import split
from symbayes.engine.collecting.collect import collect

a, b, c, i, k, n, x = sp.symbols("a b c i k n x")
each = Element(x, i)
VALUES = {a: R(5, 2), b: R(3, 4), c: R(-7, 5), n: sp.S(3), x: exact([0.25, 1.5, 4])}
FACTS = about(given=[a > 0, b > 0, n >= 1, each > 0]).with_integers([n, i])


def over_data(body):
    return Product(body, i, 1, n)


ANYWHERE = [
    sp.exp(c * t), sp.exp(-a * (t - c) ** 2), sp.exp(-((2 * t + b) ** 2) / a), b**t,
    (a + (t - c) ** 2) ** c, sp.Abs(t) ** a, (t**2) ** b, Expit(t) ** a, 1 - Expit(c * t),
    over_data(sp.exp(-((each - c * t) ** 2) / b)), over_data(1 / (1 + (each - t) ** 2)),
    over_data(each**t), sp.exp(Total((t - each) ** 2 * each, i, 1, n) * c),
    over_data(When(each > 1, sp.exp(t), a + t**2)), sp.exp(t * (t + c)),
]  # fmt: skip
ON_POSITIVE = [
    t**c, (b * t) ** a, (t + b) ** c, sp.exp(c / t), sp.exp(-((sp.log(t) - c) ** 2)),
    (a * t + b * t**2) ** c, sp.gamma(t + 2) / sp.gamma(t), sp.sqrt(a / t), t**t,
    over_data(t**each * sp.exp(-t * each)), over_data((each + t) ** c), sp.exp(c * sp.log(a * t)),
]  # fmt: skip
ON_UNIT = [(1 - t) ** c, (t / (1 - t)) ** c, (a - a * t) ** b, (-sp.log(t)) ** a, (t - t**2) ** c]
POOLS = [
    (LINE, ANYWHERE, (-3, 3)),
    (POSITIVE, ANYWHERE + ON_POSITIVE, (0.1, 4)),
    (UNIT, ANYWHERE + ON_POSITIVE + ON_UNIT, (0.1, 0.9)),
]


@pytest.mark.parametrize("seed", range(60))
def test_the_kernel_equals_the_product(seed):
    random = Random(seed)
    support, pool, span = POOLS[seed % 3]
    factors = random.sample(pool, 3)
    kernel = collect(factors, t, support, FACTS.afresh())
    assert t not in kernel.weight.free_symbols
    for _ in range(2):
        point = {**VALUES, t: share(random, *span) + R(1, 99)}
        wanted = sp.prod(value(factor, point) for factor in factors)
        assert value(kernel.weight * kernel.expression, point) == pytest.approx(wanted, rel=1e-11)


def test_powers_of_one_statistic_are_gathered():
    kernel = collect([t**a, over_data(t**each * sp.exp(-t))], t, POSITIVE, FACTS)
    assert kernel.read(sp.log(t), t) == (a + Total(each, i, 1, n), -n)


def test_squares_are_completed():
    factors = [sp.exp(-(t**2) / 2), over_data(sp.exp(-((each - t) ** 2) / 2))]
    square = collect(factors, t, LINE, FACTS).square
    assert (value(square.precision, VALUES), value(square.centre, VALUES)) == (4, 5.75 / 4)


def test_indicators_become_the_support():
    factors = [over_data(Indicator(each <= t)), Indicator(2 * t < a + 9)]
    support = collect(factors, t, POSITIVE, FACTS).support
    assert support.lower == Largest(each, i, 1, n) and value(support.upper, VALUES) == 5.75
    assert collect([Indicator(t < -a)], t, POSITIVE, FACTS) is None


@pytest.mark.parametrize(
    "factor",
    [sp.exp(-sp.Abs(t - b)), (t + b) ** 3, sp.exp(t) + t**2, Indicator(sp.Or(t < b, t > a))],
    ids=str,
)
def test_the_branches_add_up(factor):
    pieces = sp.Add(*(sp.Mul(*piece) for piece in split([factor], t, FACTS)))
    for place in (R(-1, 3), R(5, 4), R(7, 2)):
        point = {**VALUES, t: place}
        assert value(pieces, point) == pytest.approx(value(factor, point))


@pytest.mark.parametrize("end", [-1, 1, 2, 3, 5, R(7, 2)])
@pytest.mark.parametrize("is_known", [True, False])
def test_a_range_has_no_fewer_than_no_terms(end, is_known):
    upper, terms = end if is_known else k / 2, len(range(3, int(end) + 1))
    point, facts = {t: R(3, 2), k: sp.S(2 * end)}, about()
    for kind, opened, wanted in ((Total, total, 1.5 * terms), (Product, product, 1.5**terms)):
        node = counted(kind(t, i, 3, upper), facts)
        found = opened(node.body, [node.plate]) if isinstance(node, kind) else node
        assert value(found, point) == wanted


def test_a_range_that_is_in_order_is_left_as_it_is():
    earlier = Total(t * Element(x, k), k, 1, i - 1)
    assert counted(earlier, FACTS, (Plate(i, sp.S.One, n),)) == earlier
    assert counted(Total(t, i, 2, n), FACTS) == Total(t, i, 2, n)
