import numpy as np
import pytest
import sympy as sp
from scipy import stats
from sympy import Rational as R

from symbayes.algebra.constraints import Constraint, Range
from symbayes.algebra.matrices import Array
from symbayes.algebra.support import NATURALS, Counts, Points, PositiveDefinite, Simplex
from symbayes.notation import read_problem
from symbayes.numerics.density import in_support, joint_formula, satisfied
from symbayes.numerics.environment import Environment


def density(text, only=None, **values):
    problem = read_problem(text.replace("; ", "\n"))
    env = Environment.of(problem).with_values({sp.Symbol(k): v for k, v in values.items()})
    return float(env.precise(joint_formula(problem, env, only and [sp.Symbol(only)])))


COUNTS = "t ~ Gamma(2, rate=3); x[i] ~ Poisson(t) for i in 1..n"


def test_the_laws_are_multiplied():
    likelihood = stats.poisson(1.5).pmf([3, 0, 2]).prod()
    assert density(f"{COUNTS}; x = [3, 0, 2]", "x", t=1.5) == pytest.approx(likelihood)
    whole = likelihood * stats.gamma(2, scale=1 / 3).pdf(1.5)
    assert density(f"{COUNTS}; x = [3, 0, 2]", t=1.5) == pytest.approx(whole)


@pytest.mark.parametrize("size", [3, 300])
def test_it_is_zero_outside_a_support(size):
    text, ones = f"{COUNTS}; observe x", np.ones(size - 1)
    assert density(text, t=1, n=size, x=np.append(ones, 2)) > 0
    assert density(text, t=-1, n=size, x=np.append(ones, 2)) == 0
    assert density(text, t=1, n=size, x=np.append(ones, 2.5)) == 0
    assert density(text, t=1, n=size, x=np.append(ones, -1)) == 0


def test_it_is_zero_where_a_parameter_is_impossible():
    assert density("p ~ Flat(); x ~ Binomial(4, p); x = 2", p=1.5) == 0


def test_summaries_give_the_likelihood_ratio():
    summarised, listed = f"{COUNTS}; n = 3; sum(x) = 5", f"{COUNTS}; x = [3, 0, 2]"
    ratios = [density(text, t=2) / density(text, t=0.5) for text in (summarised, listed)]
    assert ratios[0] == pytest.approx(ratios[1])


@pytest.mark.parametrize(
    ("law", "event", "expected"),
    [
        ("Poisson(t)", "2 < y <= 5", stats.poisson(3).pmf([3, 4, 5]).sum()),
        ("Poisson(t)", "y >= 100", stats.poisson(3).sf(99)),
        ("Poisson(t)", "y < 2.5", stats.poisson(3).cdf(2)),
        ("Poisson(t)", "y < 2 or y > 4", 1 - stats.poisson(3).pmf([2, 3, 4]).sum()),
        ("Normal(t, var=1)", "30 < y < 31", stats.norm.sf(27) - stats.norm.sf(28)),
        ("Exponential(rate=t)", "-1 < y < 2", stats.expon.cdf(6)),
        ("density(t y^(t - 1)) on (0, 1)", "y > 1/2", 7 / 8),
        ("mass((1 - 1/t)^y / t) on 0..oo", "y >= 2", 4 / 9),
        ("Discrete([1, 2, 3], weights=[t, 1, 1])", "y >= 2", 2 / 5),
    ],
)
def test_an_event_contributes_its_probability(law, event, expected):
    found = density(f"t ~ Uniform(2, 4); y ~ {law}; observe {event}", "y", t=3)
    assert found == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("support", "inside", "outside"),
    [
        (NATURALS, 0, R(1, 2)),
        (Points((R(1, 5), R(1, 2))), R(1, 2), R(1, 3)),
        (Simplex(sp.S(2)), (R(1, 3), R(2, 3)), (R(1, 3), R(1, 3))),
        (Simplex(sp.S(2)), (0, 1), (-1, 2)),
        (Counts(sp.S(2), sp.S(3)), (1, 2), (R(1, 2), R(5, 2))),
        (PositiveDefinite(sp.S(2)), ((2, 1), (1, 1)), ((1, 2), (2, 1))),
        (PositiveDefinite(sp.S(2)), ((2, 1), (1, 1)), ((2, 1), (0, 1))),
    ],
)
def test_membership(support, inside, outside):
    assert in_support(support, inside, Environment({}))
    assert not in_support(support, outside, Environment({}))


def test_each_entry_of_a_vector_meets_a_constraint():
    a = sp.Symbol("a")
    constraint = Constraint(Array(a, 2), Range.POSITIVE, "the shape")
    assert satisfied(constraint, Environment({a: (1, 2)}))
    assert not satisfied(constraint, Environment({a: (1, 0)}))
