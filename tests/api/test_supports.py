"""Where a density is 0, and where it may not be negative."""

import pytest
import sympy as sp
from scipy import stats

import symbayes as sb

pytestmark = pytest.mark.usefixtures("without_self_check")

t, a, b, n = sp.symbols("t a b n")
THREE = sb.Discrete({0: 1, 0.5: 1, 1: 1})
UNIT = [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("law", "point", "density"),
    [
        (sb.Poisson(2), 1.5, 0),
        (sb.Poisson(2), 3.0, stats.poisson.pmf(3, 2)),
        (sb.Poisson(2).truncate(1, 3), 1.5, 0),
        (sb.Binomial(n, a), 1.5, 0),
        (sb.Mixture([sb.Discrete([0.5]), sb.Poisson(1)]), 0.5, 0.5),
        (sb.Gamma(2, rate=1), sp.oo, 0),
        (sb.LogNormal(0, 1), 0, 0),
        (sb.Beta(0.5, 0.5), 0, float("inf")),
        (sb.Dirichlet([1, 2, 3]), [0.2, 0.3, 0.6], 0),
        (sb.Dirichlet([1, 2, 3]), [0.2, 0.3, 0.5], stats.dirichlet.pdf([0.2, 0.3, 0.5], [1, 2, 3])),
        (sb.Multinomial(4, [0.5, 0.5]), [1, 1], 0),
        (sb.Multinomial(4, [0.5, 0.5]), [1, 3], stats.binom.pmf(1, 4, 0.5)),
        (sb.Wishart(3, UNIT), [[1, 2], [2, 1]], 0),
        (sb.Wishart(3, UNIT), [[2, 1], [1, 2]], stats.wishart.pdf([[2, 1], [1, 2]], 3, UNIT)),
    ],
)
def test_a_density_at_a_point(law, point, density):
    assert float(law.pdf(point)) == pytest.approx(density)


@pytest.mark.parametrize(
    ("law", "point", "words"),
    [
        (sb.Normal(0, 1), [1, 2], "one number"),
        (sb.Dirichlet([1, 2, 3]), [0.5, 0.5], "vector of 3"),
        (sb.Binomial(2.5, 0.5), 1, "whole number"),
        (sb.MvNormal([0, 0], cov=[[1, 2], [2, 1]]), [0, 0], "positive definite"),
    ],
)
def test_a_point_or_a_law_that_cannot_be_is_refused(law, point, words):
    with pytest.raises(sb.ModelError, match=words):
        law.pdf(point)


@pytest.mark.parametrize(
    ("prior", "support", "mean"),
    [
        (THREE, sp.Interval.Lopen(0, 1), 3 / 4),
        (THREE, sp.Interval.Ropen(0, 1), 1 / 4),
        (sb.Discrete({0: 1, 0.5: 1, 2: 1}), range(3), 1),
        (sb.Mixture([THREE, sb.Uniform(0, 2)]), sp.Interval.open(0, 1), 1 / 2),
        (sb.Mixture([THREE, sb.Uniform(0, 2)]), sp.Interval.open(1, 2), 3 / 2),
        (sb.Mixture([THREE, sb.Uniform(0, 2)]), sp.Interval.Lopen(0, 2), 9 / 10),
    ],
)
def test_a_point_mass_outside_the_support_is_left_out(prior, support, mean):
    post = sb.posterior(t, prior=prior, likelihood=1, support=support)
    assert float(post.mean) == pytest.approx(mean)


@pytest.mark.parametrize(
    ("prior", "likelihood"),
    [
        (sb.Normal(0, 1), -sp.exp(-(t**2))),
        (sb.Normal(0, var=b), -sp.exp(-a * t**2)),
        (sb.Beta(a, b), (t - 1) ** 3),
        (sb.Beta(1, 1), 3 * sp.log(t)),
        (sb.Discrete([-1, 2, 3]), t),
    ],
)
def test_a_negative_likelihood_is_refused(prior, likelihood):
    with pytest.raises(sb.ModelError, match="likelihood is negative"):
        sb.posterior(t, prior=prior, likelihood=likelihood)


def test_a_kernel_must_be_positive():
    with pytest.raises(sb.ModelError, match="kernel of t is negative"):
        sb.recognize(-t * sp.exp(-t), t, support=(0, sp.oo))
    with pytest.raises(sb.ModelError, match="no prior"):
        sb.posterior(t, prior=0, likelihood=t, support=(0, 1))


def test_a_formula_may_be_negative_where_it_does_not_count():
    masked = sb.posterior(t, prior=sb.Normal(0, 1), likelihood=[t, sp.Heaviside(t)])
    assert float(masked.mean) == pytest.approx(stats.rayleigh.mean())
    open_ended = sb.posterior(t, prior=1 - t, likelihood=t, support=(0, a))
    assert "None" not in repr(open_ended)
    assert open_ended.subs({a: 1}).mean == sp.S.Half
    with pytest.raises(sb.ModelError, match="negative"):
        sb.posterior(t, prior=sb.Normal(0, 1), likelihood=a * sp.exp(t)).subs({a: -1})
