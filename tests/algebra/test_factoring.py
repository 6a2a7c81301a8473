"""Factoring by common divisors, against SymPy's own."""

from random import Random

import pytest
import sympy as sp
from sympy.polys import factortools

from symbayes.algebra.factoring import factor

LETTERS = sp.symbols("a:j")


def polynomial(random, letters):
    terms = (sp.Mul(*random.choices(letters, k=random.randint(0, 2))) for _ in range(3))
    return sum(sp.Rational(random.choice([-3, -1, 1, 2]), random.choice([1, 2])) * t for t in terms)


@pytest.mark.parametrize("seed", range(20))
def test_few_letters_are_factored_in_full(seed):
    random = Random(seed)
    f, g, h = (polynomial(random, LETTERS[:3]) + LETTERS[3] for _ in range(3))
    expression = sp.expand(f * g ** random.randint(1, 2)) / h + random.choice([0, 0, f])
    assert sp.Mul(*sp.Mul.make_args(sp.factor(expression))) == factor(expression)


def test_many_letters_need_no_random_search(monkeypatch):
    monkeypatch.setattr(factortools, "dmp_zz_wang", None)
    a, b, c, d, e, f, g, h, i, j = LETTERS
    parts = (a**2 * b * c + a * d * e - f**2 + g) * (h + i * j) ** 2 * a
    assert factor(sp.expand(parts) / 6) == parts / 6
