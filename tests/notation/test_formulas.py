"""Plain formulas, against the same formulas built directly from SymPy's and the package's nodes."""

import pytest
import sympy as sp
from notation.reading import problem, read_expression
from sympy import Rational as R

from symbayes.algebra import matrices as mx
from symbayes.algebra.functions import Expit, Indicator, When
from symbayes.algebra.indexed import Element, Largest, Mean, Product, Total
from symbayes.errors import SymbayesError

a, b, c, n, i, k, d, mu, gamma, mu_0, sigma = sp.symbols("a b c n i k d mu gamma mu_0 sigma")
x, N, E, S, I = sp.symbols("x N E S I")  # noqa: E741
xi = Element(x, i)
A, v = mx.Array(sp.Symbol("A"), d, d), mx.Array(sp.Symbol("v"), d)

MODEL = problem(
    "A: matrix(d, d)",
    "v: vector(d)",
    "mu ~ Normal(mu_0 + a b c + gamma + N E S I, sigma^2)",
    "x[i] ~ Normal(mu, 1) for i in 1..n",
    "observe x",
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 a + b c", 2 * a + b * c),
        ("2a", 2 * a),
        ("a (1 - a)", a * (1 - a)),
        ("gamma (gamma + 1)", gamma * (gamma + 1)),
        ("gamma(gamma + 1)", gamma * (gamma + 1)),
        ("Gamma(a)^n", sp.gamma(a) ** n),
        ("-a^2", -(a**2)),
        ("a^-b c", a**-b * c),
        ("a^b^c", a ** (b**c)),
        ("a**2", a**2),
        ("a / b / c", a / b / c),
        ("a / b * c", a * c / b),
        ("a - -b", a + b),
        ("a * -b", -a * b),
        ("n! / 3!", sp.factorial(n) / 6),
        ("0.485", R(97, 200)),
        (".5 + 2. + +2", R(9, 2)),
        ("1E-3", R(1, 1000)),
        ("95%", R(19, 20)),
        ("-inf", -sp.oo),
        ("2 pi e", 2 * sp.pi * sp.E),
        ("N E S I", N * E * S * I),
        ("mu0 + μ₀ + µ_0", 3 * mu_0),
        ("2πσ²", 2 * sp.pi * sigma**2),
        ("a⁻¹ − b × c · n", 1 / a - b * c * n),
        ("ln(a)^2", sp.log(a) ** 2),
        ("2 * |a - b|", 2 * sp.Abs(a - b)),
        ("expit(a)", Expit(a)),
        ("1{0 < mu ≤ 1}", Indicator(sp.And(sp.Lt(0, mu), mu <= 1))),
        ("1{mu in (0, 1]}", Indicator(sp.And(mu > 0, mu <= 1))),
        ("cases(2 a if a < 1/2, 1 otherwise)", When(a < R(1, 2), 2 * a, 1)),
        ("sum(x)", Total(xi, i, 1, n)),
        ("prod(x)", Product(xi, i, 1, n)),
        ("x̄", Mean(xi, i, 1, n)),
        ("max(a, x)", sp.Max(a, Largest(xi, i, 1, n))),
        ("sum((x - mu)^2)", Total((xi - mu) ** 2, i, 1, n)),
        ("sum(x[k] for k in 2..n)", Total(Element(x, k), k, 2, n)),
        ("sample_var(x)", Total((xi - Mean(xi, i, 1, n)) ** 2, i, 1, n) / (n - 1)),
        ("v' @ A @ v", mx.Trace(mx.Transposed(v) * A * v)),
        ("A (v' v)", A * mx.Trace(mx.Transposed(v) * v)),
        ("A v' v", A * mx.Trace(mx.Transposed(v) * v)),
        ("v @ v'", v * mx.Transposed(v)),
        ("A^-1 v", mx.Inverse(A) * v),
        ("A[2]", mx.Array(Element(A.name, 2), d)),
        ("A[1, 2]", Element(A.name, 1, 2)),
        ("[a, 1]", mx.column([a, 1])),
        ("[(a + b)] c", (a + b) * c),
    ],
)
def test_reads(text, expected):
    assert read_expression(MODEL, text) == expected


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("a/b c", "ambiguous", "(b c)"),
        ("1/2 a", "ambiguous", "two readings"),
        ("a / b (1 - c)", "ambiguous", "two readings"),
        ("1 000", "syntax", "side by side"),
        ("sqr(a)", "syntax", "Did you mean sqrt?"),
        ("(a]", "syntax", "is none"),
        ("a +", "syntax", "missing"),
        ("a)", "syntax", "closes nothing"),
        ("Gamma(a, b)", "syntax", "one argument"),
        ("n!!", "syntax", "two readings"),
        ("1/0", "model", "undefined"),
        ("sqrt(-2)", "model", "not a real number"),
        ("log(-2)", "model", "not a real number"),
        ("A + v", "model", "d×d matrix, but `v` is a vector of size d"),
        ("v @ A", "model", "shapes disagree"),
        ("A @ x", "model", "one size is d, but the other is n"),
        ("exp(x)", "model", "A number is needed"),
        ("a[1]", "model", "more indices"),
        ("x[0]", "model", "count from 1"),
        ("x[n + 1]", "model", "which has n"),
        ("sum(a)", "model", "A list is needed"),
    ],
)
def test_refuses(text, kind, words):
    with pytest.raises(SymbayesError) as caught:
        read_expression(MODEL, text)
    assert (caught.value.kind, caught.value.line) == (kind, 1)
    assert words in caught.value.message


def test_an_error_points_at_its_column():
    with pytest.raises(SymbayesError) as caught:
        read_expression(MODEL, "a + b ? c")
    assert caught.value.column == 7
