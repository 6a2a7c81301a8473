"""A claimed density that states its support is held to it. One that states none is not."""

import pytest

import symbayes as sb
from symbayes.check import Judge
from symbayes.notation import read_problem

pytestmark = pytest.mark.usefixtures("without_self_check", "few_points")

PARETO = "t ~ Pareto(shape=a, scale=b); x[i] ~ Uniform(0, t) for i in 1..n; observe x"
LOW_DATA = "t ~ Pareto(shape=2, scale=10); x[i] ~ Uniform(0, t) for i in 1..n; x = [1, 3, 2]"
CAPPED = "t ~ Uniform(0, 10); x ~ Uniform(0, t); x = 4"
POSITIVE = "mu ~ Normal(0, 1) on (0, oo); x ~ Normal(mu, 1); observe x"
COIN = "p ~ Beta(1, 1); x ~ Binomial(10, p); x = 7"
TRAMS = "N ~ DiscreteUniform(1, 20); x ~ DiscreteUniform(1, N); x = 6"
LISTED = "p ~ Discrete([0.2, 0.5, 0.8]); x ~ Binomial(3, p); x = 3"
WAITS = "l ~ Gamma(2, rate=1); x ~ Exponential(rate=l); z ~ Exponential(rate=l); observe x"
RATES = "l[j] ~ Gamma(2, rate=1) for j in 1..J; x[j] ~ Poisson(l[j]) for j in 1..J; observe x"
PAIR = "a ~ Uniform(0, 1); b ~ Exponential(rate=1); x ~ Exponential(rate=a b); x = 1"
AHEAD = "t ~ Pareto(shape=1, scale=1); x ~ Uniform(0, t); z ~ Uniform(0, t); x = 2"
SHARES = "t ~ Dirichlet([1, 1, 1]); x ~ Multinomial(3, t); x = [1, 2, 0]"
WINDOW = "t ~ Uniform(10, 20); x ~ Uniform(t - 1, t + 1); observe x"
CHAIN = r"$\pi(t \mid x) \propto t^{-n} 1\{t > \max_i x_i\} t^{-a-1} \propto t^{-a-n-1}, \quad"


def verdict_on(model, claim):
    problem = read_problem("\n".join([*model.split("; "), f"claim {claim}"]))
    return Judge(problem, explain=False).judged(problem, problem.claims[0])[0]


@pytest.mark.parametrize(
    ("model", "claim", "slip", "right"),
    [
        (PARETO, "t | x propto t^(-a-n-1) 1{t > @}", "max(x)", "max(b, max(x))"),
        (PARETO, CHAIN + " t > @$", r"\max_i x_i", r"\max(b, \max_i x_i)"),
        (LOW_DATA, "t | x propto t^(-6) propto Pareto(shape=5, scale=@)", "3", "10"),
        (LOW_DATA, r"$\pi(t \mid x) = 5 \cdot 10^5 t^{-6}, \quad t > @$", "3", "10"),
        (LOW_DATA, "t | x propto cases(t^(-6) if t > @, 0 otherwise)", "999/100", "10"),
        (LOW_DATA, "pdf(t, c) = 5*10^5 c^(-6) 1{c > @}", "3", "10"),
        (CAPPED, r"$\pi(t \mid x) \propto 1/t, \quad @$", "t > 4", "4 < t < 10"),
        (CAPPED, r"$\pi(t \mid x) = \frac{1}{t \log 2.5}, \quad 4 < t < @$", "20", "10"),
        (CAPPED, "t | x propto 1/t on (4, @)", "999/100", "10"),
        (CAPPED, "pdf(t, c) = 1{@ < c < 10}/(c log(5/2))", "0", "4"),
        (POSITIVE, "mu | x propto exp(-(mu - x/2)^2) 1{mu > @}", "-1", "0"),
        (COIN, r"$\pi(p \mid x) \propto p^7 (1-p)^3, \quad 0 \le p \le @$", "10", "1"),
        (COIN, r"$\pi(p \mid x) \propto p^7 (1-p)^3 \propto 2 p^7 (1-p)^3, \quad 0<p<@$", "2", "1"),
        (TRAMS, "N | x propto 1{6 <= N <= @}/N", "21", "20"),
        (TRAMS, "prior P(N = k) = 1{@ <= k <= 20}/20", "0", "1"),
        (WAITS, "z | x propto (1 + x + z)^(-4) 1{z > @}", "-1/2", "0"),
        (WAITS, r"$f(x \mid l) = l e^{-l x}, \quad x > @$", "-1", "0"),
        (WAITS, "l | x propto l^2 exp(-l (1 + x)) 1{0 < l < @}", "1000", "oo"),
        (RATES, "l[j] | x propto l[j]^(x[j] + 1) exp(-2 l[j]) 1{l[j] > @}", "-1", "0"),
        (PAIR, "a, b | x propto a b exp(-a b - b) 1{0 < a < @}", "2", "1"),
        (COIN, "p | x propto p^7 (1-p)^3 1{abs(p - 1/2) < @}", "1", "1/2"),
        (f"{COIN}; o = p/(1 - p)", "o | x propto o^7 (1 + o)^(-12) 1{o > @}", "-1/2", "0"),
        (LISTED, "p | x propto p^3 1{p in {0.2, 0.5, @}}", "0.8, 0.9", "0.8"),
        (SHARES, "t[1] | x propto t[1] (1 - t[1])^3 1{0 < t[1] < @}", "2", "1"),
        (WINDOW, "t | x propto 1{max(10, x - 1) < t < @}", "x + 1", "min(20, x + 1)"),
        (AHEAD, "z | x propto max(z, 2)^(-3) 1{z > @}", "-1", "0"),
        (COIN, "p | x propto p^7 (1-p)^3 1{@ < p < 1}", "10^-30", "0"),
        (COIN, "p | x propto cases(p^7 (1-p)^3 if 0 < p < 1, @ otherwise)", "1", "0"),
        (COIN, r"$\pi(p \mid x) \propto p^7 (1-p)^3, \quad p \in @$", r"\mathbb{R}", "(0, 1)"),
        (COIN, r"$pdf(p, c) = 1320 c^7 (1-c)^3, \quad c \in @$", r"\mathbb{R}", "(0, 1)"),
        (COIN, "p | x propto p^7 (1-p)^3 on @", "(-oo, oo)", "(0, 1)"),
    ],
)
def test_a_stated_support_must_be_the_true_one(model, claim, slip, right):
    assert verdict_on(model, claim.replace("@", slip)).outcome == "wrong"
    assert verdict_on(model, claim.replace("@", right)).outcome == "right"


@pytest.mark.parametrize(
    ("model", "claim"),
    [
        (LOW_DATA, "t | x propto t^(-6)"),
        (RATES, r"$p(x \mid l) = \prod_j e^{-l_j} l_j^{x_j} 1\{x_j \ge 0\}/x_j!$"),
        ("s ~ Exponential(rate=1)", "prior s^2 propto exp(-s) 1{s^2 > 0}/s"),
        (POSITIVE, "mu | x propto exp(-(mu - x/2)^2)"),
        (COIN, "p | x propto p^7 (1-p)^3 1{p < 1/2} + p^7 (1-p)^3 1{p >= 1/2}"),
        (COIN, "p | x propto cases(p^7 (1-p)^3 if p < 1/2, (p - p^2)^3 p^4 otherwise)"),
        (LISTED, "p | x propto p^3 1{0 < p < 1}"),
        (TRAMS, "N | x propto 1{5.5 < N < 20.5}/N"),
        (PARETO, r"$L(t) \propto t^{-n}, \quad t > \max_i x_i$"),
        (PARETO, r"$f(x_i \mid t) = \frac{1}{t} 1\{x_i < t\}$"),
        (PAIR, "a, b | x propto a b exp(-a b - b) 1{b > 0}"),
    ],
)
def test_what_is_left_unsaid_is_the_priors_support(model, claim):
    assert verdict_on(model, claim).outcome == "right"


def test_a_likelihood_is_zero_where_the_data_rule_the_unknown_out():
    assert verdict_on(PARETO, "likelihood(t) = t^(-n)").outcome == "wrong"
    assert verdict_on(PARETO, "likelihood(t) = t^(-n) 1{t > max(x)}").outcome == "right"
    assert verdict_on(COIN, "likelihood(p) = 120 p^7 (1 - p)^3").outcome == "right"


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        (r"$L(r) = r^n e^{-r \sum x_i}$", "right"),
        (r"$L(r) = e^{-r \sum x_i}$", "wrong"),
        (r"$p(x | r) \propto r e^{-r \sum x_i}$", "wrong"),
        (r"$p(x | r) \propto e^{-r \sum x_i}$", "right"),
    ],
)
def test_a_likelihood_is_a_function_of_its_parameter(claim, outcome):
    model = sb.parse("r ~ Gamma(a, rate=b)\nx[i] ~ Exponential(rate=r) for i in 1..n\nobserve x")
    assert model.check_claim(claim).outcome == outcome
