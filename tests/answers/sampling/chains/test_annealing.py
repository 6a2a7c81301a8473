"""Chains must not agree with one another by all missing the same narrow mode."""

import numpy as np
import pytest
import sympy as sp

import symbayes as sb
from symbayes.algebra.support import Interval
from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.answers.sampling.chains import gibbs
from symbayes.answers.sampling.direct.densities import enveloped
from symbayes.errors import NoAnswerError
from symbayes.families.base import VALUE
from symbayes.numerics.environment import Environment

PRIORS = "".join(f"{name} ~ Normal(0, sd=20)\n" for name in "abc")
CURVE = "(a + b x[i] + c x[i]^2)"
DATA = "x = [0, 1, 2, 3, 4, 5, 6]\ny = [3, 6, 11, 18, -70, 38, 51]\n"
MODELS = {
    "mixture": f"y[i] ~ 0.9 Normal({CURVE}, sd=1e-6) + 0.1 Normal(0, sd=50) for i in 1..n\n",
    "labels": "z[i] ~ Bernoulli(0.9) for i in 1..n\n"
    f"y[i] ~ Normal(z[i] {CURVE}, var=1e-12 z[i] + 2500 (1 - z[i])) for i in 1..n\n",
}


@pytest.mark.parametrize("model", MODELS)
def test_a_narrow_mode_is_visited(model, monkeypatch):
    """All but one of the points lie on 3 + 2x + x², and nearly all of the mass is there."""
    for name, value in {"MOST_THINNING": 1, "WARM_UP": 20, "SHORTEST_RUN": 50}.items():
        monkeypatch.setattr(gibbs, name, value)
    draws = sb.parse(PRIORS + MODELS[model] + DATA).sample(draws=400, chains=8)
    found = (np.abs(draws["a"] - 3) < 1e-4).all(axis=1)
    assert found.any()
    assert found.all() or not draws.mixed


def test_a_grid_that_misses_a_peak_gives_no_draws():
    m, rng = sp.Symbol("m"), np.random.default_rng(0)
    compiler, span = BatchCompiler(Environment({}), (m,)), Interval(sp.S(-10), sp.S(10))

    def drawn(width):
        second = sp.exp(-((VALUE - m - 3) ** 2) / width**2) / width
        drawer = enveloped(sp.exp(-((VALUE - m) ** 2)) + second, span, compiler)
        with np.errstate(all="ignore"):
            return drawer(rng, {m: rng.uniform(-1, 1, 1000)}, 1000)

    assert drawn(sp.S.Half).mean() == pytest.approx(1.5, abs=0.2)
    with pytest.raises(NoAnswerError, match="too narrow"):
        drawn(sp.Rational(1, 10**7))
