"""What the facts prove must be true at every allowed point."""

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Element, Plate, Total, substitute
from symbayes.algebra.inversion import one_to_one

p, a, x, n, z, i, j = sp.symbols("p a x n z i j")
FACTS = Facts().assuming([p > 0, p < 1, a > 0, x >= 0, x <= n])
POINTS = [
    {p: sp.Rational(*pair), a: sp.Rational(size, 7), x: low, n: low + more, z: shift}
    for pair, size, low, more, shift in [
        ((1, 99), 1, 0, 0, -3), ((98, 99), 700, 5, 0, 0),
        ((1, 2), 7, 0, 9, 4), ((2, 7), 3, 1, 1, -1),
    ]
]  # fmt: skip

expressions = st.recursive(
    st.sampled_from([p, a, x, n, z, sp.S.One, sp.S(-2), sp.S.Half]),
    lambda inner: (
        st.builds(sp.Add, inner, inner)
        | st.builds(lambda u, v: u - v, inner, inner)
        | st.builds(sp.Mul, inner, inner)
        | st.builds(sp.Pow, inner, st.sampled_from([-2, -1, 2, 3]))
        | st.builds(sp.Abs, inner)
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(expressions)
def test_a_proved_sign_is_true(expression):
    values = [value for point in POINTS if (value := sp.S(expression.xreplace(point))).is_Rational]
    if not expression.has(sp.zoo, sp.nan, sp.oo):
        assert all(FACTS.sign(expression) * value >= 0 for value in values)
        assert all(sign * value > 0 for value in values if (sign := FACTS.sign(expression, True)))


def test_known_inequalities_combine():
    assert FACTS.holds(n - x + a > 0)
    assert FACTS.holds(1 - a / (a + 1) > 0)
    assert FACTS.holds(n - x > 0) is None


def test_a_fact_about_each_datum_holds_for_their_sum():
    plate = Plate(i, sp.S.One, n)
    facts = Facts().assuming([n >= 1]).assuming([Element(x, i) <= 1], [plate])
    assert facts.holds(n - Total(Element(x, i), *plate) >= 0)


def test_substitution_does_not_capture_an_index():
    moved = substitute(Total(Element(x, i) * a, i, 1, n), {a: Element(z, i)})
    assert i in moved.free_symbols


@pytest.mark.parametrize(
    "function", [p**2, 1 / p, p / (1 - p), sp.log(p) - sp.log(1 - p), 2 - a * p]
)
def test_an_inverse_undoes_its_function(function):
    found = one_to_one(function, p, FACTS)
    at = {p: sp.Rational(2, 7), a: 3}
    assert float(found.backward(z).subs({z: function.subs(at), a: 3})) == pytest.approx(2 / 7)
    assert found.increasing == bool(function.diff(p).subs(at) > 0)


@pytest.mark.parametrize("function", [z**2, 1 / z, z * (1 - z), sp.Abs(z)])
def test_a_function_that_turns_or_jumps_is_not_one_to_one(function):
    assert one_to_one(function, z, FACTS) is None


class NoValues:
    def truth(self, condition):
        return None

    def hints(self, name):
        return []


@pytest.mark.parametrize("strictly", [False, True])
def test_a_constant_with_no_value_has_no_sign(strictly):
    assert FACTS.consulting(NoValues(), [p]).sign(z, strictly) == 0
