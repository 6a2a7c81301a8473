"""A fault put into the engine on purpose must end in no answer, never in a wrong one."""

import pytest
import sympy as sp

from symbayes.algebra.kernel import Square
from symbayes.answers.solver import solve
from symbayes.engine.collecting import collect, restrict
from symbayes.families.continuous.beta import Beta
from symbayes.families.continuous.gamma import Gamma
from symbayes.notation import read_problem

NORMAL = "mu ~ Normal(m, var=v)\nx[i] ~ Normal(mu, 1) for i in 1..n\nobserve x\nfind mu"
BOUND = "t ~ Pareto(shape=a, scale=c)\nx[i] ~ Uniform(0, t) for i in 1..n\nobserve x\nfind t"
COUNTS = "r ~ Gamma(a, rate=b)\nx ~ Poisson(r)\ny ~ Poisson(r)\nobserve x\n"


def assert_withheld(text):
    (answer,) = solve(read_problem(text)).answers
    assert answer.method == "none"
    assert "failed the independent check" in answer.message


def test_a_centre_that_is_out_by_a_thousandth(monkeypatch):
    complete = collect.complete

    def faulty(*args):
        square, gains = complete(*args)
        return Square(
            square.basis, square.precision, square.centre * sp.Rational(1001, 1000)
        ), gains

    monkeypatch.setattr(collect, "complete", faulty)
    assert_withheld(NORMAL)


def test_a_bound_from_the_wrong_end_of_the_data(monkeypatch):
    extreme = restrict.extreme_over
    monkeypatch.setattr(
        restrict, "extreme_over", lambda largest, *rest: extreme(not largest, *rest)
    )
    assert_withheld(BOUND)


def test_a_normaliser_that_is_doubled(monkeypatch):
    recognise = Gamma.recognise

    def faulty(kernel):
        match = recognise(kernel)
        return match and match._replace(integral=2 * match.integral)

    monkeypatch.setattr(Gamma, "recognise", faulty)
    assert_withheld(COUNTS + "find evidence()")


@pytest.mark.parametrize(
    ("summary", "question"), [("mean", "E(p)"), ("variance", "Var(p)"), ("mode", "mode(p)")]
)
def test_a_family_formula_that_is_wrong(monkeypatch, summary, question):
    monkeypatch.setattr(Beta, summary, property(lambda law: 1 / (law.alpha + law.beta)))
    assert_withheld(f"p ~ Beta(2, 3)\nx ~ Binomial(9, p)\nx = 4\nfind {question}")
