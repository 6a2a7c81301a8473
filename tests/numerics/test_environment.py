import math
from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest
import sympy as sp
from sympy import Rational as R

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.algebra.kernel import LogBump
from symbayes.errors import LimitError, NoAnswerError, UnsupportedError
from symbayes.numerics.environment import Environment, MissingNameError

a, b, x, y, n, i, j, k, mu = sp.symbols("a b x y n i j k mu")
xi = ix.Element(x, i)


def value(expression, **values):
    named = {sp.Symbol(name): sp.S(v) if isinstance(v, int) else v for name, v in values.items()}
    return Environment(named).precise(expression)


def agrees(found, expected, digits=28):
    return abs(found - expected) <= abs(expected) / 10**digits


@pytest.fixture
def mp():
    context = mpmath.MPContext()
    context.dps = 60
    return context


@pytest.mark.parametrize(
    "expression",
    [
        sp.exp(a) * sp.log(b) - sp.sqrt(a) ** 3 / b**a,
        sp.gamma(a) / sp.beta(a, b) + sp.loggamma(b) + sp.factorial(a) + sp.binomial(b, a),
        sp.polygamma(0, a) + sp.polygamma(1, b) + sp.besseli(0, a) * sp.besselk(a, b),
        sp.atan2(-a, b) + sp.tan(a) + sp.cos(sp.pi * b) + sp.Abs(a - b) * sp.sign(a - b),
        sp.Max(a, b) ** sp.Min(a, b) + sp.floor(b) * sp.ceiling(a) + sp.zeta(b) + sp.E,
    ],
)
def test_functions_agree_with_sympy(expression, mp):
    point = {a: R(7, 5), b: R(10, 3)}
    assert agrees(Environment(point).precise(expression), mp.mpf(expression.subs(point).evalf(50)))


def test_cancellation_is_seen_through(mp):
    assert agrees(value(1 - fn.Phi(a), a=40), mp.ncdf(-40))
    assert agrees(value(fn.Phi(a + 1) - fn.Phi(a), a=500), mp.ncdf(-500) - mp.ncdf(-501))
    assert agrees(value(sp.log(fn.Phi(a)), a=40), -mp.ncdf(-40))
    assert agrees(value(1 + sp.exp(a) * (1 - 1 / (1 + sp.exp(-a))), a=700), 2)
    data = tuple(sp.sqrt(2) * 10**9 + R(step, 1000) for step in (-1, 0, 1))
    raw = ix.Total(xi**2, i, 1, 3) - ix.Total(xi, i, 1, 3) ** 2 / 3
    assert agrees(value(raw, x=data), mp.mpf(2) / 10**6)


def test_a_true_zero_is_zero():
    assert value(sp.gamma(a + 1) - a * sp.gamma(a), a=R(7, 3)) == 0
    assert value(sp.sin(sp.pi * a), a=3) == 0


def test_what_is_not_a_real_number_raises_nothing():
    assert value(1 / a, a=0) == value(sp.gamma(a), a=0) == value(sp.oo) == math.inf
    assert math.isnan(value(sp.gamma(a), a=-2))
    assert value(1 / sp.gamma(a), a=-2) == 0
    assert value(sp.log(a), a=0) == -math.inf
    for expression in (sp.log(a), sp.sqrt(a), sp.asin(a), sp.nan, ix.Element(x, a)):
        assert math.isnan(value(expression, a=-2, x=(1, 2)))


def test_a_false_indicator_masks_its_product():
    masked = ix.Product(fn.Indicator(xi > 0) * sp.log(xi), i, 1, 2) * sp.sqrt(a)
    assert value(masked, x=(sp.S(2), sp.S(-1)), a=-1) == 0
    assert value(a**b, a=0, b=0) == 1


def test_ties_are_decided():
    env = Environment({a: R(1, 10), b: sp.S(8)})
    assert env.holds(3 * a >= R(3, 10)) and not env.holds(3 * a > R(3, 10))
    assert env.holds(sp.Eq(sp.log(b) / sp.log(2), 3)) and env.holds(1 + sp.exp(-50 * b) > 1)
    assert env.precise(sp.floor(sp.log(b) / sp.log(2))) == 3
    assert env.precise(sp.ceiling(sp.log(b) / sp.log(2))) == 3


def test_reductions_nest_over_ragged_data():
    nested = ix.Total(ix.Largest(ix.Element(y, j, i), i, 1, ix.Element(n, j)) * j, j, 1, 2)
    assert value(nested, y=((1, 5, 2), (3,)), n=(3, 1)) == 5 + 2 * 3
    assert value(ix.Total(xi, i, 3, 1) + ix.Product(xi, i, 1, 0), x=()) == 1
    assert value(ix.Total(ix.Mean(xi, i, 1, i), i, 1, 2), x=(2, 4)) == 2 + 3


def test_long_sums_and_integrals(mp):
    assert agrees(value(ix.Total(a**k / sp.factorial(k), k, 0, sp.oo), a=30), mp.exp(30))
    assert agrees(value(ix.Integral(sp.exp(-a * y), y, 0, sp.oo), a=4), 0.25, 9)
    assert agrees(value(LogBump(a, b, 2), a=3, b=1), mp.log(3))
    with pytest.raises(LimitError):
        value(ix.Product(1 + 1 / k**2, k, 1, 10**12))


def test_quadrature_takes_peaks_and_heavy_tails(mp):
    assert agrees(value(ix.Total(1 / k**2, k, 1, sp.oo)), mp.pi**2 / 6, 8)
    assert agrees(value(ix.Total(k, k, 1, n), n=10**9), 10**9 * (10**9 + 1) // 2, 8)
    peak = ix.Integral(y**446000 * (1 - y) ** 554000, y, 0, 1)
    assert agrees(value(peak), mp.beta(446001, 554001), 8)
    assert value(ix.Total(1 / k, k, 1, sp.oo)) == math.inf


def _poisson(mean):
    return sp.exp(-mean) * mean**k / sp.factorial(k)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (_poisson(a) + _poisson(b), 2),
        (sp.Max(2**-k, 1 - abs(k - 5000)), 3),
        (2 ** (5000 * fn.Indicator(sp.And(k > 4999, k < 5001)) - k), 3),
        (fn.Indicator(sp.Or(k < 2, sp.And(k > 5000, k < 5003))), 4),
        (sp.exp(-sp.Min(k, 1000 * abs(k - 5000))), 1 / (1 - math.exp(-1)) + 1),
        (sp.exp(-k + k**2 / 10**14), math.inf),
        (sp.factorial(k) / 10 ** (14 * k), math.inf),
    ],
)
def test_an_endless_sum_keeps_terms_that_rise_again(term, expected):
    assert float(value(ix.Total(term, k, 0, sp.oo), a=3, b=20000)) == pytest.approx(expected)


def test_digits_that_quadrature_lacks_are_not_made_up():
    nearly_all = ix.Total(1 / (k * (k + 1)), k, n, n + 2500)
    assert agrees(value(1 / n - 1 / (n + 2502) - nearly_all, n=1), R(1, 2502 * 2503), 7)
    with pytest.raises(NoAnswerError):
        value(1 - ix.Integral(sp.exp(-y), y, 0, 50))


def test_names_and_functions_that_are_unknown():
    with pytest.raises(MissingNameError, match="b has no value"):
        value(a + b, a=1)
    with pytest.raises(UnsupportedError):
        value(sp.Function("f")(a), a=1)
    assert Environment({a: 1}).knows(ix.Total(a * i, i, 1, 3)) and not Environment({}).knows(a)


def test_threads_leave_each_other_and_mpmath_alone(mp):
    env = Environment({a: R(1, 3)})
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda d: (d, env.precise(sp.gamma(a), d)), [15, 50, 20, 45] * 5))
    assert all(agrees(mp.mpf(v), mp.gamma(mp.mpf(1) / 3), digits) for digits, v in found)
    assert mpmath.mp.dps == 15


A, B, v = mx.Array(a, n, n), mx.Array(b, n, n), mx.Array(y, n)
SQUARE = {a: ((0, 2), (3, R(1, 2))), b: ((1, 2), (2, 4)), y: (1, sp.sqrt(2)), n: sp.S(2)}


def test_small_matrices_agree_with_sympy():
    env = Environment(SQUARE)
    first, second, vector = (sp.Matrix(SQUARE[name]) for name in (a, b, y))
    solved = (first + 3 * sp.eye(2)).inv() * second.T * vector
    found = env.precise(mx.inverse(A + 3 * mx.Eye(n)) * mx.transpose(B) * v)
    assert found == pytest.approx([float(entry) for entry in solved])
    form = (vector.T * first.inv() * sp.diag(*vector) * vector)[0] + first.det()
    found = env.precise(mx.trace(mx.transpose(v) * mx.inverse(A) * mx.Diag(v) * v) + mx.Det(A))
    assert found == pytest.approx(float(form))
    assert env.exact(mx.inverse(A)) == mx.Entries(*(sp.Tuple(*r) for r in first.inv().tolist()))
    assert env.precise(sp.Tuple(A, n)) == [[[0, 2], [3, 0.5]], 2]


def test_a_singular_matrix_gives_nan():
    env = Environment(SQUARE)
    assert all(map(math.isnan, env.precise(mx.inverse(B) * v)))
    assert all(map(math.isnan, env.precise(mx.Inverse(sp.sqrt(n) * B) * v)))
    assert env.precise(mx.Det(B)) == 0


def test_a_huge_identity_is_never_built():
    env = Environment({n: sp.S(100_000), mu: sp.S(2)})
    assert env.precise(sp.log(mx.Det(mu * mx.Eye(n) + mx.Eye(n)))) == pytest.approx(109861.2288668)
    with pytest.raises(LimitError):
        env.precise(mx.Eye(n))


def test_exact_values_go_in_as_far_as_they_can():
    env = Environment({x: (R(1, 2), sp.S(3)), n: sp.S(2), a: R(3, 2)})
    assert env.exact(ix.Mean(xi, i, 1, n) / a + b) == R(7, 6) + b
    assert env.exact(ix.Total((xi - mu) ** 2, i, 1, n)) == (R(1, 2) - mu) ** 2 + (3 - mu) ** 2
    assert env.exact(ix.Total(sp.log(xi), i, 1, n)) == sp.log(3) - sp.log(2)
    assert (
        env.exact(fn.When(a > 1, sp.gamma(a), b) * sp.Max(a, sp.sqrt(n))) == 3 * sp.sqrt(sp.pi) / 4
    )
    assert env.exact(ix.Total(a * n, n, 1, b)) == ix.Total(3 * n / 2, n, 1, b)


def test_exact_leaves_huge_numbers_alone():
    env = Environment({n: sp.S(10**9), a: R(2, 3)})
    formula = 1 + 2 * a**n * sp.gamma(n) / sp.exp(n * sp.log(a)) * sp.binomial(2 * n, n) + a**n
    written = env.exact(formula)
    assert not written.free_symbols and len(str(written)) < 200
    assert agrees(env.precise(written), env.precise(formula))
    assert Environment({x: tuple(range(1000))}).exact(mx.Array(x, 1000)) is None


def test_like_rows_are_worked_out_once():
    counts = (0, 1, 1, 3) * 40
    walk = Environment({x: tuple(map(sp.S, counts)), a: sp.S(5)}).walk()
    assert walk(ix.Product(a - xi, i, 1, 160)) == math.prod(5 - count for count in counts)
    assert walk.shared.terms == 3
    weighted = sum(place * count for place, count in enumerate(counts, 1))
    assert walk(ix.Total(i * xi, i, 1, 160)) == weighted


def test_a_long_sum_is_shared_only_by_points_that_agree_on_it():
    total = ix.Total(a * k, k, 1, 100)
    env = Environment({a: sp.S(2)})
    assert env.walk()(total) == 10100
    moved = env.with_values({b: sp.S(7)}).walk()
    assert (moved(total), moved.shared.terms) == (10100, 0)
    assert env.with_values({a: sp.S(3)}).walk()(total) == 15150


def test_logs_with_long_coefficients_are_put_in_unexpanded():
    logs = R(5220, 53239) * sp.log(a) + R(50539, 53239) * sp.log(b)
    written = Environment({a: R("704.7"), b: R("2.845")}).exact(sp.exp(-3 * logs**2))
    expected = math.exp(-3 * ((5220 * math.log(704.7) + 50539 * math.log(2.845)) / 53239) ** 2)
    assert float(value(written)) == pytest.approx(expected)
