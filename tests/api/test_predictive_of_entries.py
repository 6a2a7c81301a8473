"""Predictions where several scalar unknowns are the entries of one vector."""

import sympy as sp

import symbayes as sb

a, b = sp.symbols("a b")


def test_a_prediction_averages_over_an_entry():
    prior = sb.MvNormal([1, 0], cov=[[2, 1], [1, 2]])
    found = sb.posterior((a, b), prior=prior, likelihood=sb.Normal(a + 2 * b, 1).likelihood(3))
    # Cov(a, y) = 4 and Var(y) = 15.
    assert found.predictive(sb.Normal(a, 1)).variance == 2 - sp.Rational(16, 15) + 1


def test_so_does_one_after_a_chain_of_updates():
    priors = {a: sb.Normal(0, 1), b: sb.Normal(0, 1)}
    first = sb.posterior((a, b), prior=priors, likelihood=sb.Normal(a + b, 1).likelihood(3))
    second = sb.posterior((a, b), prior=first, likelihood=sb.Normal(a - b, 1).likelihood(0))
    assert second.predictive(sb.Normal(a, 1)).variance == sp.Rational(1, 3) + 1
