from itertools import permutations

import pytest
import sympy as sp
from sympy import Rational as R

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.model.problem import Summary
from symbayes.numerics.environment import Environment, Refill

x, y, n, d, i, j, k, mu, A = sp.symbols("x y n d i j k mu A")
xi, xk, yi, yk = (ix.Element(name, index) for name in (x, y) for index in (i, k))
DATA = {x: (R(3, 2), sp.S(4), R(1, 5), sp.S(2)), y: (sp.S(1), sp.S(-2), sp.S(5), sp.S(3))}
CONSTANTS = {n: sp.S(4), mu: R(7, 3)}


def over(kind, body, index=i):
    return kind(body, index, 1, n)


MEAN = over(ix.Mean, xi)
SD = sp.sqrt(over(ix.Total, (xi - MEAN) ** 2) / (n - 1))


def summarised(statistics, data=DATA, constants=CONSTANTS):
    full = Environment({**data, **constants})
    return full, Environment(constants, [Summary(s, full.exact(s)) for s in statistics])


@pytest.mark.parametrize(
    ("statistics", "wanted"),
    [
        ([SD, MEAN], over(ix.Total, (xk - mu) ** 2, k)),
        ([over(ix.Total, xi**2), over(ix.Total, xi)], SD),
        ([over(ix.Total, (xi - 3) ** 2)], over(ix.Mean, (6 - 2 * xk) ** 2, k)),
        ([over(ix.Product, xi), MEAN], over(ix.Product, (xi / mu) ** (mu - 1) * sp.exp(-mu * xi))),
        ([over(ix.Total, sp.log(xi))], over(ix.Product, xk**2, k)),
        ([MEAN, over(ix.Mean, 1 / xi)], over(ix.Total, (xi - mu) ** 2 / xi)),
        ([over(ix.Total, sp.Abs(xi - R(7, 3)))], over(ix.Total, sp.Abs(xk - mu), k)),
        ([over(ix.Largest, xi)], over(ix.Product, fn.Indicator(xk <= 2 * mu) / mu, k)),
        ([over(ix.Largest, xi)], over(ix.Product, fn.Indicator(xk <= mu) / mu, k)),
        (
            [over(ix.Total, body) for body in (xi * yi, xi**2, yi**2)],
            over(ix.Total, (yk - mu * xk) ** 2, k),
        ),
    ],
)
def test_summaries_give_what_the_data_would(statistics, wanted):
    full, env = summarised(statistics)
    assert env.knows(wanted)
    assert abs(env.precise(wanted) - full.precise(wanted)) < 1e-25
    assert env.guessed == []


def test_vector_summaries():
    rows = {y: ((1, 2), (3, -1), (0, 4), (2, 2))}
    row = mx.Array(ix.Element(y, i), d)
    gap = row - over(ix.Mean, row)
    statistics = [over(ix.Total, gap * mx.transpose(gap)) / (n - 1), over(ix.Mean, row)]
    constants = {n: sp.S(4), d: sp.S(2), mu: (1, 5), A: ((2, 1), (1, 3))}
    full, env = summarised(statistics, rows, constants)
    wanted = over(ix.Total, mx.quadratic_form(row - mx.Array(mu, d), mx.inverse(mx.Array(A, d, d))))
    assert env.exact(wanted) == full.exact(wanted)
    assert env.guessed == []


def test_summaries_of_groups():
    groups = {y: ((1, 2, 6, 3), (3, -1, 0, 4))}
    full, env = summarised([over(ix.Mean, ix.Element(y, g, i)) for g in (1, 2)], groups)
    wanted = ix.Total(j * over(ix.Total, ix.Element(y, j, k), k), j, 1, 2)
    assert env.precise(wanted) == full.precise(wanted) == 12 + 2 * 6


def test_a_missing_statistic_is_filled_and_noted():
    _, env = summarised([MEAN])
    squares, logs = over(ix.Total, (xi - mu) ** 2), over(ix.Total, sp.log(xi))
    gain = squares - over(ix.Total, xi**2)
    assert env.with_values({mu: 1}).precise(SD) > 0
    assert env.guessed == [over(ix.Total, xi**2)]
    assert env.refilled().precise(squares) != env.precise(squares)
    assert env.refilled().precise(gain) == env.precise(gain)
    assert env.precise(logs) == env.refilled(Refill(env.guessed[0])).precise(logs)


def test_single_values_stay_unknown():
    _, env = summarised([MEAN])
    assert not env.knows(ix.Element(x, 1)) and not env.knows(over(ix.Total, xi * yi))
    assert not Environment({}, [Summary(MEAN, sp.S(2))]).knows(MEAN)


SUM, SQUARES, PRODUCT = over(ix.Total, xi), over(ix.Total, xi**2), over(ix.Product, xi)


@pytest.mark.parametrize(
    ("stated", "sharpest"),
    [
        ({MEAN: "0.3", SUM: "10"}, SUM),
        ({MEAN: "2.33", SUM: "70.1"}, SUM),
        ({MEAN: "2.33417", SUM: "70.1", over(ix.Total, 2 * xi): "140.1"}, MEAN),
        ({MEAN: "2.3341", SUM: "70.02"}, MEAN),
        ({MEAN: "2", SD: "1.2", SD**2: "1.37"}, SD**2),
        ({MEAN: "2", SD: "1.1705", SD**2: "1.4"}, SD),
        ({MEAN: "2.5", SD: "1.3", SQUARES: "238"}, SQUARES),
        ({PRODUCT: "123456.7", over(ix.Mean, sp.log(xi)): "0.39"}, PRODUCT),
    ],
)
def test_of_summaries_that_agree_after_rounding_the_sharpest_counts(stated, sharpest):
    for order in permutations(stated):
        env = Environment({n: sp.S(30)}, [Summary(s, R(stated[s])) for s in order])
        assert float(env.precise(sharpest)) == pytest.approx(float(stated[sharpest]), rel=1e-14)


def test_a_coarse_mean_does_not_spoil_a_sharp_variance():
    data = [R(k, 100) for k in (523, 611, 498, 467)]
    full = Environment({x: tuple(data), n: sp.S(4)})
    stated = {MEAN: R("5.2"), SQUARES: full.exact(SQUARES), SD: R("0.6188")}
    env = Environment({n: sp.S(4)}, [Summary(*pair) for pair in stated.items()])
    assert float(env.precise(MEAN)) == pytest.approx(float(sum(data) / 4), abs=1e-3)
    assert float(env.precise(SD)) == pytest.approx(0.6188, abs=3e-3)
