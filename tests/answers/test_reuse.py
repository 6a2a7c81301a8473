"""One formula serves the rows of `vary` and `subs`, but not at values where it fails."""

import pytest
import sympy as sp
from scipy import stats

import symbayes as sb
from symbayes.answers import solver
from symbayes.errors import NoAnswerError, SymbayesError


def test_the_rows_of_vary_share_one_derivation(monkeypatch):
    calls, attempted = [], solver._attempted
    monkeypatch.setattr(solver, "_attempted", lambda *a: calls.append(a) or attempted(*a))
    problem = sb.parse("p ~ Beta(a, 3)\nx ~ Binomial(20, p)\nx = 7\nvary a in 1..40")
    found = problem.find("quantile(p, 0.1)")
    assert [*map(float, found)] == pytest.approx([stats.beta.ppf(0.1, a, 16) for a in range(8, 48)])
    assert len(calls) <= 2


def test_a_row_outside_the_range_of_the_formula_has_its_own_answer():
    problem = sb.parse("v ~ InverseGamma(a, 1)\nvary a in [3, 1, 0.5]")
    assert problem.find("prior E(v)") == [sp.Rational(1, 2), sp.oo, sp.oo]


@pytest.mark.parametrize(
    ("model", "question", "values"),
    [
        ("r ~ Gamma(2, rate=1); x ~ Poisson(r (c - d)); x = 1", "r", {"c": 2, "d": 2}),
        ("r ~ Gamma(2, rate=1); x ~ Poisson(r c); x = 1", "r", {"c": -1}),
        ("p ~ Beta(2, 2); z ~ Bernoulli(c p)", "prior z", {"c": 1.5}),
        ("m ~ Normal(0, 1); x ~ Normal(m, var=c); x = 1", "m", {"c": 0}),
    ],
)
def test_values_that_make_no_model_are_not_put_into_the_formula(model, question, values):
    general = sb.parse(model.replace("; ", "\n")).find(question)
    with pytest.raises((SymbayesError, NoAnswerError)):
        _ = general.subs(values).mean
