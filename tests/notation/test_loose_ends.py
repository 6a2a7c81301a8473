"""A slip of the pen that would leave a valid model of another problem is an error that names it."""

import math

import pytest
from notation.reading import problem, refusal
from notation.test_doubtful_spellings import AFTER, COIN, RATE, answers

COUNTS = "x ~ Poisson(t) // x = 4, 2"
SAMPLE = f"{RATE} // x[i] ~ Poisson(r) for i in 1..n // x = [4, 2]"
MEAN = "mu ~ N(0, 1) // x ~ N(mu, 1)"
TOSSES = "p ~ Beta(2, 3) // X ~ Binomial(10, p)"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{TOSSES} // x = 7 // Y ~ Bin(10, p) // find P(Y > x)", "observed value of X"),
        (f"{TOSSES} // x = 7 // Y ~ Bin(x, p) // find E(Y)", "observed value of X"),
        (f"{TOSSES} // x = 7 // find prior E(p) // find P(X = x)", "observed value of X"),
        (f"{TOSSES} // x = 7 // find posterior probability that p > x/10", "observed value of X"),
        (f"p(t) ∝ 1/theta // {COUNTS}", "theta has no value, and cancels"),
        (f"p(t) ∝ t^2 exp(-bt) // {COUNTS}", "bt has no value, and cancels"),
        (f"p(t) ∝ te^(-3t) // {COUNTS}", "slip for t"),
        ("a, b ~ N(0, 1) // y ~ N(a + bx, 1) // observe y", "slip for b, on which no data"),
        ("m ~ N(0, 1) // v ~ IG(3, 2) // y ~ N(m, s^2) // y = 1", "slip for v"),
        (f"{COIN} // y ~ Binomial(5, P)", "slip for p"),
        ("lambda ~ Exp(1) // x ~ Po(lambda) // y ~ Po(lamda) // x = 1", "slip for lambda"),
        ("b ~ N(0, 1) // y_i ~ N(b (x_i - xbar), 1) // x = 1, 3 // y = 5, 9", "`mean(x)`"),
        (f"{SAMPLE} // sum(y) = 3", "uses y"),
        (f"{COIN} // assume theta > 0.5 // find p", "uses theta"),
        (f"{RATE} // x_i ~ Poisson(r) // sum(x[i] for i in 1..4) = 9", "`n = …`"),
        (f"{RATE} // x ~ Poisson(n r) // n = 4 // total = 14", "one number, or of each entry"),
        (f"{RATE} // x ~ Poisson(r per day) // x = 3", "`per`, `day`"),
        (f"{RATE} // x ~ Poisson(rate r) // x = 3", "`rate`"),
        (f"{RATE} // x ~ Poisson(f(r)) // observe x", "`f`"),
        (f"{RATE} // x ~ Poisson(e r) // x = 3 // find E(e^-r)", "`exp(…)`"),
        ("p ~ Beta(a 2, b 3)", "`a`, `b`"),
        (f"{SAMPLE} // find E(r) vs prior E(r)", "`vs`"),
        (f"{SAMPLE} // find Q(r)", "`Q`"),
        (f"{SAMPLE} // find pi(r)", "`find prior r`"),
        (f"{SAMPLE} // find P(r > mean)", "`mean`"),
        (f"{SAMPLE} // find P(r > x_max)", "`max(x)`"),
        (f"{SAMPLE} // find P(r > x1)", "`x[1]`"),
        (f"{SAMPLE} // find P(r > x_{{(1)}})", "order statistic"),
        (f"{SAMPLE} // find E(r - 1)^2", "mean of a power"),
        (f"{SAMPLE} // find E(r) (3)", "marks"),
        (f"{SAMPLE} // find the upper 5% bound for r", "inside, or outside"),
        ("theta ~ N(0, 1) // find Var(Theta + theta)", "Write theta"),
        ("p ~ Beta(a, b) // a = 2 b = 3", "two values"),
        (f"{MEAN} // x = -1.2 -0.5", "several values"),
        (f"{MEAN} // x = 11-13", "range of values"),
        (f"{MEAN} // x = 12·5", "a decimal"),
        (f"{MEAN} // x = 3 // Constraint: mu > 0", "no question is about it"),
        (f"positive {MEAN} // x = 3", "`positive`"),
        ("mu ~ N(m, 1) // m = 9 // x ~ N(mu, 1) // x = 12 m", "a unit or a constant"),
        ("mu ~ N(0, 1) // x ~ N(mu, s^2) // s = 3 amps // x = 9 milliamps", "not converted"),
        (f"Let r be the rate per day // {RATE} // x ~ Po(r t) // t = 2 weeks", "not converted"),
        (f"p(t) ∝ t^-1/2 // {COUNTS}", "brackets around the exponent"),
        ("b ~ N(0, 1) // y_i ~ N(b x_i, 1) // (x, y) = (1, 5), (3, 9)", "one observation"),
        (f"{TOSSES} // Let X be the number of tails // 3 heads in 10 tosses", "its opposite"),
        ("k ~ U{1, 6}", "only those two"),
        (f"{COIN} // H0: p < 0.5 // find the marginal likelihood of H0", "can't be read"),
        (f"{COIN} // H0: p < 0.4 // H1: p > 0.6 // find the odds of H0", "`P(H0)/P(H1)`"),
        (f"{COIN} // find f(p = 0.5 | x)", "several meanings"),
        (f"{RATE} // X_1, ..., X_n ~ Exp(rate=r), x > 1 // x = 2, 3", "the range of X_1"),
        (f"{TOSSES} // x = 10/10", "a share of the trials"),
        (f"{MEAN} // x = $12, $14", "money"),
        (f"{MEAN} // x = 1.250.000", "one point at most"),
        (f"{MEAN} // x = (11, 13]", "an interval, or a list"),
        (f"{MEAN} // x = 12 upwards", "`upwards`"),
        ("t ~ kernel(t) on 0..1", "`on {0, 1}`"),
        (f"{COIN} // find the posterior variance of p and P(p > 0.5)", "second question"),
        (rf"{COIN} // find $E^\pi[p \mid x]$", "is a label"),
        (f"{COIN} // find $E(p - 0.5)^2$", "mean of a power"),
        (f"{SAMPLE} // find prior P(var(x) > 1)", "over a sample"),
        (f"{RATE} // x ~ Poisson(r t) // t = 2 // x = 3, 4 // find E(x_new | t = 1)", "draw alone"),
        ("mu ~ N(0, 1) // xbar ~ N(mu, 1) // Data: 1, 2, 0", "each entry of xbar"),
        (f"p(t) ∝ 1 for t from 0 to 1 // {COUNTS}", "an interval, or whole numbers"),
        (f"p(t) ∝ 1/1+t^2 // {COUNTS}", "division by 1"),
        ("t is 1 or 2%, equally likely", "two percentages"),
        (r"$\mu \sim N(0, 1) \text{ truncated at zero}$", "truncated at zero"),
        (r"$\text{positive } \mu \sim N(0, 1)$", "`positive`"),
        (r"$\mu \sim N_T(0, 1)$", "usual meaning"),
        (r"$k \sim U(1, 6), k \in \mathbb{Z}$", "set of numbers"),
        (rf"{MEAN} // $x = 3 \text{{ (censored)}}$", "`censored`"),
        (rf"{MEAN} // $x = 3\frac12$", "only if"),
        (f"{COIN} // then x = 3", "`then`"),
        ("x ~ Bin(10, p) // x = 7 // Given the data, p ~ Beta(9, 6)", "put `claim` before it"),
        (f"{MEAN} // x = 10 (50%)", "its share"),
        (f"{MEAN} // x = 0×3, 1×5", "a frequency"),
        (f"{MEAN} // x = 4, , 5", "missing value"),
        (f"{MEAN} // x = 4, 2, 2 values", "`values`"),
        (f"{COIN} // find 100 x P(p > 0.5)", "times sign"),
        (f"{COIN} // Find the posterior mean of p!", "punctuation"),
        (f"{COIN} // find P(40 < p < 60%)", "percentage"),
        (f"{COIN} // find E(p) (exact)", "`exact`"),
        (f"{COIN} // find E(p³⁻¹)", "exponent"),
        ("1 mu ~ N(0, 1) // 2 x ~ N(mu, 1) // 3 x = 6", "number their lines"),
        (f"{RATE} // x[i] ~ Po(r), 1 <= i <= 9 // sum(x) = 7 // find r", "`for i in 1..10`"),
        ("p ~ Beta(1, 1) // X_1, ..., X_9 ~ Bern(p) // sum(x) = 3 tails", "`tails`"),
    ],
)
def test_a_slip_is_named(text, words):
    assert words in refusal(*text.split(" // ")).message


@pytest.mark.parametrize(
    "text",
    [
        f"{TOSSES} // x = 7 // find P(X <= x)",
        f"{RATE} // x ~ Poisson(exposure r) // x = 3",
        f"{RATE} // x ~ Poisson(exposure * r) // x = 3 // find P(r > threshold)",
        "k ~ DiscreteUniform(1, K) // x ~ N(k, 1) // x = 2",
        f"p(t) ∝ c b^a t^(a - 1) exp(-b t) // {COUNTS}",
        "p ~ Beta(1, 1) // x ~ Bin(n, p) // x = 3 // q ~ Beta(2, 2) // find P(p > q)",
    ],
)
def test_a_constant_with_no_value_is_no_slip(text):
    assert problem(*text.split(" // ")).finds


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            "p ~ Beta(a, b) // (a) x ~ Bin(10, p) // (b) x = 4 // Assume a = 2 and b = 3"
            " // (a) E(p) = ? // find (b) Var(p)",
            [AFTER.mean(), AFTER.var()],
        ),
        (f"{COIN} // find the chance that p is between 0.6 and 0", [AFTER.cdf(0.6)]),
        ("r ~ Gamma(2, rate=e) // find E(r | e = 4)", [1 / 2]),
        ("1.p ~ Beta(2, 3) // 2.x ~ Bin(10, p) // 3.x = 4 // Prior: E(p) = ?", [2 / 5]),
        (rf"{COIN} // find $\text{{prior }} E(p)$", [2 / 5]),
        (r"$\text{log } y \sim N(0, 1) \text{ (prior)}$ // find median(y)", [1]),
        (r"$b \sim N_2(0, 3^2 I_2)$ // find Var(b[1] - b[2])", [18]),
        (f"{RATE} // y ~ Exp(rate=r) and we observe y > 3 // find E(r)", [2 / 4]),
        (
            f"{COIN} // find the prior and posterior mean and variance of p",
            [2 / 5, AFTER.mean(), 1 / 25, AFTER.var()],
        ),
        (f"{SAMPLE} // find the prior predictive variance", [2 + 2]),
        (f"{COIN} // find the prior mean and the MAP estimate of p", [2 / 5, 5 / 13]),
        ("t ~ kernel(1 + t) on {0, 1} // find E(t)", [2 / 3]),
        ("u ~ Uniform(1, e) // z ~ Bernoulli(1/e) // find E(u z)", [(1 + math.e) / 2 / math.e]),
        (f"{RATE} // x ~ dpois(r) // x <- seq(1, 6, 2) // find E(r)", [11 / 4]),
        ("k ~ Binomial(4, 1/2) // find P(k in c(1, 4))", [5 / 16]),
        (f"{SAMPLE} // find the prior predictive mean of a new observation", [2]),
    ],
)
def test_labels_and_words_leave_the_meaning_alone(text, wanted):
    assert answers(text) == pytest.approx(wanted)
