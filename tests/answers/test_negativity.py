"""Formulas that are negative, and parameters that are invalid, on a small part of their range."""

import pytest
from answers.asking import answer_to
from scipy import integrate

from symbayes.errors import ModelError, UnsupportedError

TOSS = "x ~ Bernoulli(b); x = 1"
THREE = "x ~ Multinomial(3, [a, b, 1 - a - b]); x = [1,1,1]"
BETAS = "a ~ Beta(1,1); b ~ Beta(1,1)"
SQUARE = "on (0,1), (0,1)"


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (f"b ~ kernel(b - 1/1000) on (0,1); {TOSS}", "negative"),
        (f"b ~ kernel((b - 0.4)^2 - 0.00001) on (0,1); {TOSS}", "negative"),
        (f"b ~ kernel(1 - 2 exp(-10^6 (b - 0.437)^2)) on (0,1); {TOSS}", "negative"),
        (f"b ~ density((b - 1/10000)/(1/2 - 1/10000)) on (0,1); {TOSS}", "negative"),
        ("b ~ kernel(exp(-b^2/2) (9000 - b^2)); x ~ N(b,1); x = 3", "negative"),
        (f"a, b ~ kernel(a + b - 0.01) {SQUARE}; {TOSS}", "negative"),
        ("b ~ U(0,1); x ~ density(1 + 2.002 (b - 1/2) (2 x - 1)) on (0,1); x = 0.9", "negative"),
        (f"{BETAS}; {THREE}", "allows otherwise"),
        (f"a, b ~ kernel(a) {SQUARE}; {THREE}", "allows otherwise"),
        (f"a, b ~ Flat() {SQUARE}; {THREE}", "allows otherwise"),
        (f"{BETAS}; x ~ Binomial(3, (a + b)/1.999); x = 1", "allows otherwise"),
        (f"{BETAS}; c ~ Beta(1,1); x ~ Bernoulli((a + b + c)/2); x = 1", "allows otherwise"),
        ("b ~ Beta(1,1); x ~ Binomial(4, 4.1 b (1 - b)); x = 1", "allows otherwise"),
        (f"a, b ~ density(a + b) on (0,2), (0,1); {TOSS}", "integrates to 3"),
        ("a, b ~ density(1/4) on (0,2), (0,2); x ~ Bernoulli(a); x = 1", "integrates to 0.5"),
        ("a, b ~ density(1/(a b)) on (0,oo), (0,oo); x ~ Poisson(b); x = 1", "no finite"),
        ("a, b ~ mass((a + b)/10) on 1..2, 1..2; x ~ Poisson(b); x = 1", "integrates to 1.2"),
        (f"a, c, b ~ density(a + b + c) {SQUARE}, (0,1); {TOSS}", "integrates to 1.5"),
    ],
)
def test_it_is_refused(model, words):
    with pytest.raises(ModelError, match=words):
        answer_to(model, "E(b)")


def test_a_sign_that_is_not_settled_is_refused():
    with pytest.raises(UnsupportedError, match="max"):
        answer_to(f"a, c, b ~ kernel(a^2 + b^2 + c^2 - a b - b c) {SQUARE}, (0,1); {TOSS}", "E(b)")


@pytest.mark.parametrize(
    ("model", "kernel"),
    [
        (f"b ~ kernel(b^2 - b + 1/4) on (0,1); {TOSS}", lambda a, b: (b - 0.5) ** 2 * b),
        (f"a, b ~ kernel((a - b) 1{{a > b}}) {SQUARE}; {TOSS}", lambda a, b: max(a - b, 0) * b),
        (f"a, b ~ density(a + b) {SQUARE}; {TOSS}", lambda a, b: (a + b) * b),
        (f"a, b ~ density(2 1{{b < a}}) {SQUARE}; {TOSS}", lambda a, b: (b < a) * b),
        (f"{BETAS}; x ~ Bernoulli(a + b - a b); x = 1", lambda a, b: a + b - a * b),
        (
            f"a, b ~ kernel(1{{a + b < 1}}) {SQUARE}; {THREE}",
            lambda a, b: a * b * max(1 - a - b, 0),
        ),
    ],
)
def test_its_valid_neighbours_are_answered(model, kernel):
    def marginal(b):
        return integrate.quad(kernel, 0, 1, args=(b,), points=[b, 1 - b])[0]

    mean = integrate.quad(lambda b: b * marginal(b), 0, 1)[0] / integrate.quad(marginal, 0, 1)[0]
    assert float(answer_to(model, "E(b)").quantity.value) == pytest.approx(mean, rel=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        "N ~ DU(1,100); y ~ Hypergeometric(population=N, successes=10, draws=8); y = 2",
        "p ~ Beta(1,1); s ~ Beta(9,1); c ~ Beta(9,1); y ~ Bin(3, p s + (1 - p) (1 - c)); y = 1",
        "m ~ N(0,1); c ~ N(0,1); d ~ N(0,1) on (c, oo); y ~ Bern(Phi(d - m) - Phi(c - m)); y = 1",
        "w ~ Dirichlet([1,1,1]); y ~ Binomial(4, w[1] + w[2]); y = 1",
        "w ~ Dirichlet([1,1]); q = [0.2,0.5]; y ~ Binomial(4, w' @ q); y = 1",
    ],
)
def test_parameters_that_are_valid_wherever_the_data_can_be_are_accepted(model):
    assert answer_to(model, "conditionals").parts
