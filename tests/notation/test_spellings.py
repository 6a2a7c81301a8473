"""Problems as books, R and students write them give what the plain notation gives."""

import contextlib
import random
import re
from fractions import Fraction
from itertools import product

import pytest
from notation.reading import law, problem, refusal, value
from sympy import Symbol

from symbayes.answers.solver import solve
from symbayes.errors import SymbayesError
from symbayes.notation import read_find
from symbayes.render.json_lines import answers_json

RATE = "r ~ Gamma(2, rate=1)"
COUNTS = "x[i] ~ Poisson(r) for i in 1..n"
COIN = "p ~ Beta(2, 3) // x ~ Binomial(10, p) // x = 4"
FLIPS = "p ~ Beta(2, 3) // x ~ Bernoulli(p)"
MEAN = "mu ~ N(0, 10^2)"


def read(text):
    return problem(*text.split(" // "))


def meaning(text):
    found = read(text)
    laws = {(str(w.subject), str(w.distribution), w.plates) for w in found.laws}
    summaries = {(s.statistic, s.value) for s in found.summaries}
    questions = [find.question for find in found.finds]
    return laws, found.values, set(found.observed), summaries, found.definitions, questions


SAMPLES = [
    "x_1, ..., x_n | r iid ~ Poisson(r) // x = [4, 2, 5]",
    "x1, x2, …, xn ~ i.i.d. Poisson(r) // x = 4, 2, 5",
    "Let x_1,...,x_n be a random sample from Poisson(r). // (x_1, ..., x_n) = (4, 2, 5)",
    "x_1, ..., x_n iid // X ~ Poisson(r) // x = c(4, 2, 5)",
    r"$x_1, \dots, x_n \mid r \overset{iid}{\sim} \text{Poisson}(r)$ // x = [4, 2, 5]",
    r"x_1, \ldots, x_n \sim \mathrm{Po}(r) // Data: 4, 2, 5",
    "x_i ~ Poisson(r), i = 1, 2, ..., n // x_1 = 4, x_2 = 2, x_3 = 5",
    "x_{i} | r ~ Poisson(r) independently for i = 1 to n // X = {4, 2, 5}",
    "x₁, …, xₙ | r iid Poisson(r) // x = (4, 2, 5)",
    "x_i ~ Poi(r) // x_i = 4 2 5",
    "x[i] ~ Poisson(r) // x = 4, 2 and 5",
    "weights x_1, ..., x_n ~ Poisson(r) // x = 4, 2, 5",
    "daily numbers of calls x_1, ..., x_n ~ Poisson(r) // observed values 4, 2, 5",
    "x ~ dpois(lambda = r); x <- c(4, 2, 5);",
    "x[1:n] ~ Poisson with rate r // data = [4, 2, 5]",
    "for (i in 1:n) { //   x[i] ~ dpois(r) // } // x <- c(c(4, 2), rep(5, 1)) // n <- length(x)",
    "for i in 1..n: x[i] ~ Poisson(r) // We observe x = 4,2,5",
]


@pytest.mark.parametrize("typed", SAMPLES)
def test_a_sample(typed):
    assert meaning(f"{RATE} // {typed}") == meaning(f"{RATE} // {COUNTS} // x = [4, 2, 5]")


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("xbar = 3.2", "mean(x) = 3.2"),
        ("X̄ = 3.2", "mean(x) = 3.2"),
        ("sample mean = 3.2", "mean(x) = 3.2"),
        ("Σx_i = 32", "sum(x) = 32"),
        ("sum of X_i^2 = 32", "sum(x^2) = 32"),
        ("x_1 + ... + x_n = 32", "sum(x) = 32"),
        ("sum(x_i - xbar)^2 = 32", "sum((x - mean(x))^2) = 32"),
        ("sum_{i=1}^n x_i = 32", "sum(x[i] for i in 1..n) = 32"),
        ("var(x) = 4", "sample_var(x) = 4"),
    ],
)
def test_a_summary(typed, plain):
    sample = f"{RATE} // n = 10 // x_i ~ Poisson(r), i = 1..n"
    assert meaning(f"{sample} // {typed}") == meaning(f"{RATE} // n = 10 // {COUNTS} // {plain}")


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("Prior: p ~ Beta(2, 3) // Likelihood: x ~ Bin(10, p) // Data: x = 4", COIN),
        ("Prior: Beta(2, 3) // Likelihood: Binomial(n = 10, p) // Data: x = 4", COIN),
        ("p ~ dbeta(2, 3), x ~ dbinom(10, p), x = 4 heads", COIN),
        ("p ~ dbeta(shape2=3, 2) // x ~ dbinom(p, 10) // X <- 4", COIN),
        ("p has a Beta(2, 3) prior // Assume x is binomial with n = 10 and p // x = 4", COIN),
        ("p(p) = Beta(2, 3) // f(x | p) = Bin(10, p) // x = 4", COIN),
        (f"{RATE} // x ~ Poisson(r) // Σxᵢ = 9", f"{RATE} // {COUNTS} // sum(x) = 9"),
        ("x1, ..., xn | theta iid Poisson(theta)", "x[i] ~ Poisson(theta) for i in 1..n"),
        ("P(X = 1 | q) = q // q ~ U(0, 1)", "X ~ Bernoulli(q) // q ~ U(0, 1)"),
        (
            f"{RATE} // x_1, x_2 iid ~ Poisson(r) // x = 4, 2 // find E(x_3)",
            f"{RATE} // x[i] ~ Poisson(r) for i in 1..2 // x = [4, 2] // x_new ~ Poisson(r)"
            " // find E(x_new)",
        ),
        ("Exercise 2 // 1. p ~ Beta(2, 3) // 2. x ~ Bin(10, p) // (3) Data: x = 4", COIN),
        (f"Let x be the number of heads in a row // {COIN}", COIN),
        ("p ~ Beta(2, 3) // x ~ Bin(10, p) // x is observed to be 4", COIN),
        ("m ~ N(0, s^2) // s = 12.5 (known)", "m ~ N(0, s^2) // s = 12.5"),
        ("m has a standard normal prior", "m ~ N(0, 1)"),
        ("m ~ Pareto(xm = 5, alpha = 2)", "m ~ Pareto(scale=5, shape=2)"),
        (
            "p takes values 0.2, 0.5 and 0.8 with probabilities 1/4, 1/2, 1/4",
            "p ~ Discrete({0.2: 1/4, 0.5: 1/2, 0.8: 1/4})",
        ),
        ("p in {1, 2} with probabilities [0.3, 0.7]", "p ~ Discrete({1: 0.3, 2: 0.7})"),
        ("p is 0.5 or 0.8, equally likely", "p ~ Discrete([0.5, 0.8])"),
        (
            f"{MEAN} // each y is normal with mean mu and known standard deviation 2"
            " // sample size 9 // the sample mean is -3",
            f"{MEAN} // y[i] ~ Normal(mu, sd=2) for i in 1..n // mean(y) = -3 // n = 9",
        ),
        (
            "p ~ U(0, 1) // y ~ Bernoulli(p) // n = 9 // number of successes = 7",
            "p ~ U(0, 1) // y[i] ~ Bernoulli(p) for i in 1..n // n = 9 // sum(y) = 7",
        ),
        (
            "(p1, p2) ~ Dirichlet(1, 2) // x_1, x_2 ~ Multinomial(5, (p1, p2)) // x1 = 2; x2 = 3"
            " // find (p1, p2) // find E(p_2)",
            "p ~ Dirichlet([1, 2]) // x ~ Multinomial(5, p) // x = [2, 3] // find p"
            " // find E(p[2])",
        ),
        (
            f"{MEAN} // x ~ N(mu, 1) // x = 3 // find the distribution of a new x",
            f"{MEAN} // x ~ N(mu, 1) // x = 3 // x_new ~ N(mu, 1) // find x_new",
        ),
        (
            f"{RATE} // {COUNTS} // x = 1, 2 // find P(the next observation > 1)",
            f"{RATE} // {COUNTS} // x = 1, 2 // x_new ~ Poisson(r) // find P(x_new > 1)",
        ),
        *(
            (f"{FLIPS} // {typed}", f"{FLIPS} // x = [1, 0, 1]")
            for typed in ("x = H, T, H", "x = HTH", "Data: yes, no, yes", 'x = c("S", "F", "S")')
        ),
        (f"{MEAN} // log y ~ N(mu, 1)", f"{MEAN} // log(y) ~ N(mu, 1)"),
        (f"{FLIPS} // 7 heads and 2 tails", f"{FLIPS} // sum(x) = 7 // n = 9"),
        ("prior = Beta(2, 3) // Likelihood: Bin(10, p) // Data: 4 successes in 10 trials", COIN),
        ("success rate p ~ Beta(2, 3) a priori // day 1: Given p, x ~ Bin(10, p), x = 4", COIN),
        ("The prior for p is Beta(2, 3) // x ~ Bin(10, p) // 4 successes", COIN),
        *(
            (f"{RATE} // x ~ Poisson(r) // {typed}", f"{RATE} // {COUNTS} // n = 4 // sum(x) = 9")
            for typed in ("4 wards, total 9", "the sum of 4 values is 9", "length(x) = 4; Σx_i = 9")
        ),
        ("flat prior on m // x ~ N(m, 1)", "m ~ Flat() // x ~ N(m, 1)"),
        (
            "Prior density: 2 p on (0, 1) // x ~ Bin(3, p)",
            "p ~ density(2 p) on (0, 1) // x ~ Bin(3, p)",
        ),
        ("p ~ uniform on [0, 2]", "p ~ Uniform(0, 2)"),
        ("p is uniform between 0 and 2", "p ~ Uniform(0, 2)"),
        ("k ~ discrete uniform on 1, ..., 6", "k ~ DiscreteUniform(1, 6)"),
        ("k ~ Geometric(0.2) on 1, 2, ...", "k ~ Geometric(0.2, counts=trials)"),
        ("m ~ N(20 °C, var=4)", "m ~ N(20, var=4)"),
        (
            f"{COIN} // find P(the next toss is tails and p > 0.5)",
            f"{COIN} // trial_next ~ Bernoulli(p) // find P(trial_next = 0 and p > 0.5)",
        ),
        ("a, b = 2, 3 // p ~ Beta(a, b)", "a = 2 // b = 3 // p ~ Beta(a, b)"),
        ("m ~ N(0, s^2), where s = 2 is known", "m ~ N(0, s^2) // s = 2"),
        ("m ~ N(mean 1, variance 4)", "m ~ Normal(1, var=4)"),
        ("m ~ N(μ = 1, σ² = 4)", "m ~ Normal(1, var=4)"),
        ("m ~ N(1, sigma2/k)", "m ~ Normal(1, var=sigma2/k)"),
        ("m ~ Gaussian(μ0 = 1, σ0 = √3)", "m ~ Normal(1, sd=sqrt(3))"),
        ("v ~ InvGamma(alpha = 3, beta = 2)", "v ~ InverseGamma(3, 2)"),
        ("Let $m \\sim N(a, 1)$ and $a = 2$", "m ~ N(a, 1) // a = 2"),
        (
            "p = 0.2 with probability 1/4, 0.5 with probability 3/4",
            "p ~ Discrete({0.2: 1/4, 0.5: 3/4})",
        ),
        (f"{RATE} // X ~ Poisson(r) // observe X = x", f"{RATE} // X ~ Poisson(r) // observe X"),
        (
            f"{RATE} // x_i | r ~ Poisson(r) // Posterior: ?",
            f"{RATE} // {COUNTS} // observe x // find posterior",
        ),
        ("m ~ dnorm(3, 1)", "m ~ Normal(3, sd=1)"),
        ("m ~ dnorm(sd = 2)", "m ~ Normal(0, sd=2)"),
        ("m ~ dnorm(3, tau = 2)", "m ~ Normal(3, precision=2)"),
        ("m ~ N(0, 1), m > 0", "m ~ N(0, 1) on (0, oo)"),
        ("r ~ dgamma(2, 3)", "r ~ Gamma(2, rate=3)"),
        ("r ~ dgamma(2, scale = 3)", "r ~ Gamma(2, scale=3)"),
        ("r ~ dexp(3)", "r ~ Exponential(rate=3)"),
        ("k ~ dgeom(0.2)", "k ~ Geometric(0.2, counts=failures)"),
        ("k ~ dnbinom(3, 0.2)", "k ~ NegativeBinomial(3, 0.2, counts=failures)"),
        ("k ~ dbin(0.2, 3)", "k ~ Binomial(3, 0.2)"),
        ("p ~ U[0, 2]", "p ~ Uniform(0, 2)"),
        ("p ~ Uniform({0.2, 0.5})", "p ~ Discrete([0.2, 0.5])"),
        ("w ~ Dirichlet(1, 2, 3)", "w ~ Dirichlet([1, 2, 3])"),
        ("P(p = 0.2) = 1/4 // P(p = 0.5) = 3/4", "p ~ Discrete({0.2: 1/4, 0.5: 3/4})"),
        ("f(x; t) = t e^(-t x), x > 0", "x ~ density(t e^(-t x)) on (0, oo)"),
        (r"$f(x \mid t) = 1/t, \quad 0 < x < t$", "x ~ density(1/t) on (0, t)"),
        ("f_X(x) = 2x for 0 <= x <= 1", "X ~ density(2 X) on (0, 1)"),
        ("P(K = k) = 1/2^k, k = 1, 2, ...", "K ~ mass(1/2^K) on 1..oo"),
        ("p(k) = C(3, k)/8, k = 0, 1, 2, 3", "k ~ mass(choose(3, k)/8) on 0..3"),
        ("p(r) ∝ 1/r // x ~ Poisson(2 r)", "r ~ kernel(1/r) on (0, oo) // x ~ Poisson(2 r)"),
        ("pi(q) ∝ 1/q // x ~ Bin(3, q)", "q ~ kernel(1/q) on (0, 1) // x ~ Bin(3, q)"),
        ("p(mu) ∝ 1 // x ~ N(mu, 1)", "mu ~ Flat() // x ~ N(mu, 1)"),
        (
            f"{MEAN} // y ~ Normal(mu, sd=2) // ybar = 3 // n = 9",
            f"{MEAN} // y[i] ~ Normal(mu, sd=2) for i in 1..n // mean(y) = 3 // n = 9",
        ),
        (
            "p ~ U(0, 1) // y ~ Bin(n, p) // n = 5 // y = 1, 3",
            "p ~ U(0, 1) // y[i] ~ Bin(n, p) for i in 1..n_y // n = 5 // y = [1, 3]",
        ),
        (
            f"{RATE} // y ~ Poisson(r t) // t = 1, 2 // y = 1, 3",
            f"{RATE} // y[i] ~ Poisson(r t[i]) for i in 1..n // t = [1, 2] // y = [1, 3]",
        ),
        (
            f"{MEAN} // y_i = mu x_i + e_i // e_i ~ N(0, 2^2) // x = 1, 2 // y = 1, 3",
            f"{MEAN} // y[i] ~ N(mu x[i], 2^2) for i in 1..n // x = [1, 2] // y = [1, 3]",
        ),
        (
            f"{MEAN} // mu_j ~ N(mu, 1), j = 1..J // y_ij ~ N(mu_j, 1), i = 1..m, j = 1..J",
            f"{MEAN} // mu_each[j] ~ N(mu, 1) for j in 1..J"
            " // y[i, j] ~ N(mu_each[j], 1) for i in 1..m, j in 1..J",
        ),
        (
            f"{RATE} // x_1, ..., x_n ~ Poisson(r) // find posterior // find P(x_{{n+1}} = 0)",
            f"{RATE} // {COUNTS} // observe x // x_new ~ Poisson(r) // find posterior"
            " // find P(x_new = 0)",
        ),
    ],
)
def test_a_model(typed, plain):
    assert meaning(typed) == meaning(plain)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("find posterior of p", "p"),
        ("(a) Compute the posterior distribution of p given x.", "p | x"),
        ("find p(p | X)", "p | x"),
        ("Find: posterior mean and variance", "E(p); Var(p)"),
        ("find the prior and posterior mean of p", "prior E(p); E(p)"),
        ("find prior mean and posterior sd of p", "prior E(p); SD(p)"),
        ("find E[p | x], V(p)", "E(p | x); Var(p)"),
        ("find the posterior mean E(p | x)", "E(p | x)"),
        ("find p, E(p) and Var(p)", "p; E(p); Var(p)"),
        ("find mean(p)", "E(p)"),
        ("find g(p | x)", "p | x"),
        ("find P(p exceeds 0.5)", "P(p > 0.5)"),
        ("find the most probable value of p", "mode(p)"),
        ("find a lower 90% credible bound for p", "quantile(p, 0.1)"),
        ("find a 90% upper bound for p", "quantile(p, 0.9)"),
        ("find the prior odds that p < 0.5", "(prior P(p < 0.5))/(1 - (prior P(p < 0.5)))"),
        ("find posterior_mean(p)", "E(p)"),
        ("find the posterior distribution of p and its mean", "p; E(p)"),
        ("find credible interval(p, 0.9)", "interval(p, 0.9)"),
        ("find 95% credible interval for p", "interval(p, 0.95)"),
        ("What is a 90 percent HPD interval?", "hdi(p, 0.9)"),
        ("find the Bayes estimator of p under absolute error loss", "median(p)"),
        ("find the probability that p is at most 0.5", "P(p <= 0.5)"),
        ("find the marginal distribution of x", "prior x"),
        ("find quantile(p, c(0.1, 0.9))", "quantile(p, 0.1); quantile(p, 0.9)"),
        ("H0: p < 0.5 // P(H0 | x) = ?", "P(p < 0.5 | x)"),
        ("E(p | x)", "E(p | x)"),
    ],
)
def test_a_question(typed, plain):
    coin = read(COIN)
    wanted = [read_find(coin, each).question for each in plain.split("; ")]
    assert meaning(f"{COIN} // {typed}")[-1] == wanted


def answers(text):
    return [answer["value"] for answer in answers_json(solve(read(text), self_check=False))]


def test_events_agree_with_enumeration():
    first = {(1, 1): "0.9", (0, 1): "0.1", (1, 0): "0.1", (0, 0): "0.9"}
    second = {(1, 1): "0.8", (0, 1): "0.2", (1, 0): "0.05", (0, 0): "0.95"}
    joint = {
        (d, s, t): Fraction(["0.99", "0.01"][d]) * Fraction(first[s, d]) * Fraction(second[t, d])
        for d, s, t in product((0, 1), repeat=3)
    }

    def chance(event, given=lambda *_: True):
        both = sum(mass for o, mass in joint.items() if event(*o) and given(*o))
        return float(both / sum(mass for o, mass in joint.items() if given(*o)))

    found = answers(
        "P(D) = 1% // P(S | D) = 0.9, P(not S | ~D) = 0.9 // P(T+ | D) = 0.8 // P(T- | D^c) = 0.95"
        " // S and T are independent given D // find P(D | S ∩ T') // find P(S or T)"
        " // find the probability of no D given S // find P(D)"
    )
    assert found == pytest.approx(
        [
            chance(lambda d, s, t: d, lambda d, s, t: s and not t),
            chance(lambda d, s, t: s or t),
            chance(lambda d, s, t: not d, lambda d, s, t: s),
            0.01,
        ]
    )


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("P(A) = 0.3 // P(B) = 0.4 // P(B | A) = 0.8 // P(A | B)?", 0.3 * 0.8 / 0.4),
        (
            "prevalence = 2% // sensitivity = 90% // specificity = 80% // P(disease | negative)?",
            0.02 * 0.1 / (0.02 * 0.1 + 0.98 * 0.8),
        ),
        ('P(A) = 0.3 // P("win") = 0.4 // P("win" | A) = 0.8 // P(A | "win")?', 0.3 * 0.8 / 0.4),
        ("P(A) = 0.3 // P(B) = 0.4 // P(A or B) = 0.5 // find P(A | B)", 0.2 / 0.4),
        (
            "P(A) = 1/2 // P(B) = P(C) = 1/4 // P(E|A) = .1; P(E|B) = .2; P(E|C) = .6"
            " // find P(B|E)",
            0.05 / (0.05 + 0.05 + 0.15),
        ),
    ],
)
def test_events_by_bayes_rule(text, wanted):
    assert answers(text) == pytest.approx([wanted])


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        (
            "m ~ dnorm(0, 10)",
            "ambiguous",
            "`dnorm(mean=0, sd=10)` as in R, or `Normal(mean=0, prec",
        ),
        ("x ~ dbinom(a, b)", "ambiguous", "`dbinom(size=b, prob=a)`"),
        ("r ~ Gamma(alpha=3, beta=5)", "ambiguous", "`Gamma(3, rate=5)` or `Gamma(3, scale=5)`"),
        (f"{RATE} // {COUNTS} // x = 1,250", "ambiguous", "`x = 1, 250`"),
        (f"{RATE} // {COUNTS} // x = 1,5, 2,5, 3,5", "ambiguous", "decimals"),
        (f"{RATE} // {COUNTS} // x = 1 250", "syntax", "`x = 1, 250`"),
        (f"{COIN} // Out of 10 patients 4 recover", "syntax", "`text:`"),
        (f"{COIN} // p is the rate of cure and is small", "syntax", "`text:`"),
        (f"{COIN} // - y = 3", "ambiguous", "Remove the dash"),
        ("p takes values 0.2, 0.5 with probabilities 1", "syntax", "2 values, but 1"),
        (
            "q ~ Beta(a, b) // x ~ Bin(9, q) // prior mean = 0.5 // the prior sd is 0.1",
            "syntax",
            "`q ~ Beta(mean=0.5, sd=0.1)`",
        ),
        (
            "x ~ Bin(9, p) // H0: p = 0.5 // H1: p ~ U(0, 1)",
            "syntax",
            "`p ~ (1/2) PointMass(0.5) + (1/2) U(0, 1)`, and `find bayes_factor(p = 0.5)`",
        ),
        (f"{COIN} // find P(next x = 1)", "model", "x_new"),
        (f"{RATE} // {COUNTS} // sum(x[i])^2 = 4", "ambiguous", "`sum(x)^2`"),
        (f"{RATE} // x[i] ~ Poisson(r) for i in 1:n-1", "ambiguous", "`1..n - 1`"),
        (f"{RATE} // x ~ Poisson(r) // x < 3", "ambiguous", "`observe x < 3`"),
        ("p ~ Beta(1, 1) // x ~ Bin(n, p) // x = 7 out of 10", "syntax", "`x = 7` and `n = 10`"),
        ("p ~ Beta(1, 1) // L(p) = p^3", "unsupported", "`x = 3`"),
        ("L(p) = C(9, 2) p^2 (1 - p)^7", "unsupported", "`x ~ Binomial(9, p)` and `x = 2`"),
        ("L(r) ∝ r^7 e^(-4 r)", "unsupported", "`x ~ Poisson(4*r)` and `x = 7`"),
        ("L(m) = exp(-2 (m - 3)^2)", "unsupported", "`x ~ Normal(m, var=1/4)` and `x = 3`"),
        ("p ~ U(0, 1) // x ~ Bin(10, p) // 7 heads in 12 tosses", "model", "counts 12"),
        (f"{RATE} // x ~ Poisson(r) // x = 1 // find P(next trial is a success)", "model", "x_new"),
        (f"{COIN} // find something about p", "syntax", "`something`, `about`"),
        (f"{COIN} // find posterier of p", "syntax", "Did you mean posterior?"),
        (f"{COIN} // find E(p squared)", "syntax", "`squared`"),
        (f"{COIN} // find P(p > 50 percent)", "syntax", "`percent`"),
        (f"{COIN} // find post_var(p)", "syntax", "`post_var`"),
        (f"{COIN} // find expectation (p)", "syntax", "`expectation`"),
        (f"{COIN} // find the Bayes estimate of p", "ambiguous", "`find median(p)`"),
        (
            f"{COIN} // find a credible interval for p",
            "syntax",
            "`find 95% credible interval for p`",
        ),
        (f"{COIN} // find posterior predictive", "syntax", "`x_new ~"),
        (f"{COIN} // H0: p < 0.5 // P(H0) = 0.5", "unsupported", "mixture"),
        ("P(D) = 0.1 // P(T | D) = 0.9 // find P(D | T)", "model", "`P(T | not D) = …`"),
        ("P(A) = 0.1 // P(B) = 0.9 // find P(A and B)", "model", "`A and B are independent`"),
        ("P(A) = 0.1 // P(B) = 0.2 // P(A and B) = 0.3", "model", "contradict"),
        ("P(A) = 0.1 // P(not A) = 0.8", "model", "sum to 9/10"),
        ("P(A) = .1 // P(B) = .2 // P(C|A) = .3 // P(C|B) = .4", "model", "sum to 3/10"),
        ("P(A) = 0.1 // find P(A | B)", "model", "no event B"),
    ],
)
def test_what_cannot_be_taken_gets_the_line_to_write(text, kind, words):
    error = refusal(*text.split(" // "))
    assert (error.kind, words in error.message) == (kind, True), error.message


HEIGHTS = f"{MEAN} // x[i] ~ N(mu, s0^2) for i in 1..n"
TOSSES = "p ~ Beta(2, 3) // x ~ Binomial(n, p)"
WAIT = "p ~ Beta(2, 3) // x ~ Geometric(p, counts=trials)"


@pytest.mark.parametrize(
    ("model", "typed", "plain"),
    [
        (HEIGHTS, "s0 = 2 cm, n = 19 students, xbar = -3cm", "s0 = 2, n = 19, xbar = -3"),
        (HEIGHTS, "s0^2 = 4 cm^2 // x = [1, 2] centimeters", "s0^2 = 4 // x = [1, 2]"),
        (HEIGHTS, "s0 = 1/2 hour (known) // x = 1, 2 hrs", "s0 = 1/2 // x = 1, 2"),
        (HEIGHTS, "s0 = 2 (kg) // x = c(1 kg, 2 kg)", "s0 = 2 // x = 1, 2"),
        (HEIGHTS, r"$s_0 = 2\,\mathrm{cm}$", "s0 = 2"),
        (
            HEIGHTS,
            "s0 = 2 g // z ~ N(5 g, (1 g)^2) // x = 1 g, -2 g // find P(mu > 3 g)",
            "s0 = 2 // z ~ N(5, 1^2) // x = 1, -2 // find P(mu > 3)",
        ),
        (HEIGHTS, "observe x // z ~ N(2 m, 1)", "observe x // z ~ N(2 * m, 1)"),
        (
            HEIGHTS,
            "x = 1, 2 // z ~ N(mu + 2m, sd=1 + 2 s)",
            "x = 1, 2 // z ~ N(mu + 2 * m, sd=1 + 2 * s)",
        ),
        (HEIGHTS, "s0 = 2 µg", "s0 = 2"),
        (HEIGHTS, "x = 1, 2 days // find P(mu > 3 days)", "x = 1, 2 // find P(mu > 3)"),
        (HEIGHTS, "z ~ N(170 cm, (10 cm)^2)", "z ~ N(170, 10^2)"),
        (TOSSES, "n = 10 independent trials, x = 1 success", "n = 10, x = 1"),
        (WAIT, "x = 15 trials", "x = 15"),
        (WAIT, "observe x > 15 trials", "observe x > 15"),
        (HEIGHTS, "s0 = 2 cost // cost = 3", "s0 = 2 * cost // cost = 3"),
        (HEIGHTS, "s0 = 2 ln(3) a", "s0 = 2 * log(3) * a"),
        (HEIGHTS, "s0 = 2 m // z ~ N(m, 1)", "s0 = 2 * m // z ~ N(m, 1)"),
        (HEIGHTS, "z ~ N(mu + 2 years, 1)", "z ~ N(mu + 2 * years, 1)"),
    ],
)
def test_a_word_after_a_number_is_a_unit_or_a_name_of_the_model(model, typed, plain):
    assert meaning(f"{model} // {typed}") == meaning(f"{model} // {plain}")


@pytest.mark.parametrize(
    ("model", "typed", "words"),
    [
        (HEIGHTS, "s0 = 2 m", "`s0 = 2`"),
        (HEIGHTS, "x = 1, 2 // z ~ N(1.7 m, 1)", "`1.7 * m`"),
        (HEIGHTS, "x = 1, 2 // find P(mu > 3 m)", "`3 * m`"),
        (HEIGHTS, "s0 = 2 cm // xbar = 1.7 m // z ~ N(2 m, 1)", "both cm and m"),
        (TOSSES, "n = 2 m // x = 1 m", "`m`"),
        (HEIGHTS, "s0 = about 2", "`s0 = 2`"),
        (HEIGHTS, "s0 = 2 km/h", "`s0 = 2`"),
        (HEIGHTS, "s0 = 2 cm2", "`cm2`"),
        (HEIGHTS, "s0 = 2 squared", "`squared`"),
        (HEIGHTS, "s0 = 2 sigmas", "`sigmas`"),
        (HEIGHTS, "s0 = 30 degrees", "`degrees`"),
        (HEIGHTS, "s0 = 2 hours + 30 minutes", "one number"),
        (HEIGHTS, "s0 = 2 cm // xbar = 1.7 metres", "both cm and metres"),
        (HEIGHTS, "s0 = 2 cm // observe x // find P(mu > 3mm)", "`mm`"),
        (HEIGHTS, "x = 3 boys, 7 girls", "both boys and girls"),
        (HEIGHTS, "z ~ Poisson(2 years)", "`years`"),
        pytest.param(HEIGHTS, f"s0 = {'(' * 600}2 cm{')' * 600}", "nested", id="deep"),
        (TOSSES, "n = 2 thousands", "in figures"),
        (TOSSES, "n = ten", "in figures"),
        (TOSSES, "x = 30 percent", "`5%`"),
        (TOSSES, "x = 3 tails", "`tails`"),
        (TOSSES, "Data: 10 trials", "`trials`"),
        (WAIT, "x = 5 failures", "`failures`"),
    ],
)
def test_a_word_that_may_change_a_number_is_an_error(model, typed, words):
    assert words in refusal(*f"{model} // {typed}".split(" // ")).message


@pytest.mark.parametrize(
    "text",
    [
        "p ~ U(0, 1) // failures ~ Bin(10, p) // 7 successes",
        "p ~ U(0, 1) // number of tails x ~ Bin(10, p) // 7 heads",
        "p ~ U(0, 1) // tails ~ Bernoulli(p) // tails = H, T",
        f"{FLIPS} // x = T, T",
        "p ~ U(0, 1) // x ~ Bin(10, p) // 10 patients, total 3",
        f"{RATE} // x ~ Poisson(10 r) // 10 women, total 3",
        f"{MEAN} // ybar ~ N(mu, 1) // the mean of 4 values is 3",
        f"{MEAN} // y ~ N(mu, 1) // the mean of 4 squares is 3",
        f"{MEAN} // mean y ~ N(mu, 1) // y = 2, 3",
        f"{RATE} // calls per t ~ Poisson(r)",
        "p ~ uniform on 0..1",
    ],
)
def test_words_that_may_be_about_another_quantity_are_an_error(text):
    assert refusal(*text.split(" // ")).line


def test_a_prior_mean_is_not_the_mean_of_the_data():
    for line in ("prior mean = 3", "Prior: mean = 3", "prior mean is -3", "Prior: mean is 3"):
        assert refusal(RATE, COUNTS, "n = 4", line)


@pytest.mark.parametrize(
    ("text", "name", "constants"),
    [
        ("x_i ~ N(m, 1) // m ~ N(0, 1) // x_i = 3", "x_i", {"m"}),
        ("c = 2 // r ~ Exp(1) // x ~ Poisson(c(1 + r))", "x", {"c", "r"}),
        ("x ~ Poisson(rate t)", "x", {"rate", "t"}),
        ("iid ~ Exp(1) // x | iid ~ Poisson(iid)", "x", {"iid"}),
        ("data: vector(2) // x ~ MvNormal(data, cov=eye(2))", "x", {"data"}),
        ("convention: Normal(mean, sd) // x ~ N(0, sigma2)", "x", {"sigma2"}),
        ("x[i] ~ N(xbar, 1) for i in 1..n // xbar = 3", "x", {"xbar"}),
        ("g = 2 // g(m) = 6 // x ~ N(m, 1)", "x", {"g"}),
    ],
)
def test_a_plain_file_keeps_its_names(text, name, constants):
    assert {each.name for each in law(read(text), name).names} == constants


def test_outcomes_that_have_values_keep_them():
    assert value(read(f"{FLIPS} // x = [H, T] // H = 0 // T = 1"), "x") == (0, 1)


def test_a_constant_in_a_question_is_no_datum():
    asked = read("X ~ Binomial(10, 0.3) // x = 4 // find P(X <= x)")
    assert not asked.observed and value(asked, "x") == 4
    asked = read(f"{RATE} // {COUNTS} // xbar = 3 // find prior P(r > xbar)")
    assert not asked.summaries and value(asked, "xbar") == 3
    assert Symbol("cost") in read(f"{COIN} // find E(cost * p)").finds[0].question.free_symbols


def test_a_damaged_line_gives_an_error_of_ours():
    chance = random.Random(19)
    texts = [f"{RATE} // {typed} // find the posterior mean of r given x" for typed in SAMPLES]
    texts += ["P(D) = 0.1 // P(+ | D) = 0.9, P(+ | not D) = 0.2 // find P(D | + and not D)"]
    texts += ["f(x | t) = t e^(-t x), x > 0, t > 0 // p(t) ∝ 1/t // Σ x_i = 4, n = 2"]
    texts += [f"{HEIGHTS} // s0 = 2 cm (known), x = [1 cm, 2 cm] // find P(the next x > 3 cm)"]
    texts += ["(p1, p2) ~ Dir(1, 2) // q takes values 1, 2 with probabilities [.5, .5] // E(p1)"]
    for _ in range(250):
        pieces = re.findall(r" // |\w+|\.\.\.|.", chance.choice(texts))
        place = chance.randrange(len(pieces))
        pieces[place : place + chance.randrange(3)] = chance.sample(pieces, chance.randrange(2))
        with contextlib.suppress(SymbayesError):
            assert read("".join(pieces)).finds
