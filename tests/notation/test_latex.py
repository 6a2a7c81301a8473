"""LaTeX must read as the plain notation that says the same."""

import pytest
from notation.reading import law, problem, read_expression, refusal

from symbayes.model.claims import LawClaim, UnreadClaim
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.notation import read_claim

SCALAR = problem(
    "sigma2 ~ InverseGamma(a, b)",
    "theta ~ Normal(mu_0, var=sigma2/m_n)",
    "p ~ Beta(a, b)",
    "x[i] ~ Normal(theta w[i], var=sigma2) for i in 1..n",
    "x_new ~ Normal(theta, var=sigma2)",
    "k ~ Binomial(N, p)",
    "observe x, k",
    "phat = k / N",
    "odds = p / (1 - p)",
    r"show odds as $\omega_1$",
)
MATRIX = problem(
    "X: matrix(n, d)",
    "beta ~ MvNormal(m_0, cov=V_0)",
    "Sigma ~ InverseWishart(nu, S)",
    "y ~ MvNormal(X @ beta, cov=s^2 eye(n))",
    "z[i] ~ MvNormal(beta, cov=Sigma) for i in 1..N",
    "observe y, z",
)
WAITS = problem("l ~ Gamma(a, rate=b)", "x[i] ~ Exponential(rate=l) for i in 1..n", "observe x")


def side(model, latex):
    claim = read_claim(model, f"$$0 = {latex}$$")
    assert not isinstance(claim, UnreadClaim), claim.reason
    return claim.sides[1]


@pytest.mark.parametrize(
    ("latex", "plain"),
    [
        (r"\frac12 \frac ab \tfrac{a}b", "(1/2) (a/b)^2"),
        (r"{a \over b} {N \choose k}", "(a/b) choose(N, k)"),
        (r"abn", "a b n"),
        (r"\operatorname{prior\ sample\ size}(p)", "prior_sample_size(p)"),
        (r"\mathrm{Bayes\ factor}(p < 1 \mid k)", "bayes_factor(p < 1 | k)"),
        (r"\text{Bayes factor}(p < 1)", "bayes_factor(p < 1)"),
        (r"p(1-p)", "p (1 - p)"),
        (r"a^23", "3 a^2"),
        (r"10\,000 + 1{,}000 + 50\%", "11000.5"),
        (r"0{,}588 + 2{,}5", "3.088"),
        (r"\phi(a)", "exp(-a^2/2)/sqrt(2 pi)"),
        (r"\sqrt[3]{a}\sqrt b", "a^(1/3) sqrt(b)"),
        (r"\left[a+b\right]\Bigl\{a-b\Bigr\}", "(a + b) (a - b)"),
        (r"{(a+b)}^2 {\mu}_0^2", "(a + b)^2 mu_0^2"),
        (r"\mu^2_0 + m_n", "mu_0^2 + m_n"),
        (r"\sigma^2 + \sigma^{-2} + \sigma", "sigma2 + 1/sigma2 + sqrt(sigma2)"),
        (r"\hat p + \omega_1 + \text{odds}\cdot a", "phat + odds + odds a"),
        (r"θ × μ_0", "theta mu_0"),
        (r"\mathrm{e}^{-a} \exp\{b\} exp(n)", "exp(-a) exp(b) exp(n)"),
        (r"\exp -\frac{1}{2}(a-b)^2 \cdot n", "exp(-(a - b)^2/2) n"),
        (r"n\log p + \ln(1-p)", "n log(p) + log(1 - p)"),
        (r"\log 2\pi + \log^2 a + \log(a)^2", "log(2 pi) + 2 log(a)^2"),
        (r"\log a \log b", "log(a) log(b)"),
        (r"\frac{\Gamma(a)^2}{\mathrm{B}(a,b)}", "Gamma(a)^2 / B(a, b)"),
        (r"\Phi^{-1}(a) + \Phi(b) + \psi(a)", "PhiInverse(a) + Phi(b) + digamma(a)"),
        (r"F_{\mathrm{Beta}}^{-1}(0.5; a, b)", "BetaQuantile(a, b, 0.5)"),
        (r"2|a - b| + \left|\theta\right|", "2 abs(a - b) + abs(theta)"),
        (r"(N-k)!", "(N - k)!"),
        (r"\sum x_i + a", "sum(x) + a"),
        (r"\sum_i w_i x_i \theta", "sum(w[i] x[i] for i in 1..n) theta"),
        (r"\sum\limits_{j=1}^{n} x_j^2/n", "sum(x[j]^2 for j in 1..n)/n"),
        (r"\sum_1^n x_i + \Sigma x_i + \sum x", "3 sum(x)"),
        (r"\sum_{1 \le i \le n} \log x_i", "sum(log(x[i]) for i in 1..n)"),
        (r"\sum_{i: x_i > 0} w_i", "sum(1{x[i] > 0} w[i] for i in 1..n)"),
        (r"a/\sum_i x_i", "a / sum(x)"),
        (r"\prod_i x_i \prod_i w_i", "prod(x) prod(w)"),
        (r"x_1 + x_2 + \dots + x_n", "sum(x)"),
        (r"\bar X + \overline{x}_n + \overline{x^2}", "2 mean(x) + mean(x^2)"),
        (r"x_{(n)} - x_{(1)}", "max(x) - min(x)"),
        (r"\max(x_1, \ldots, x_n) + \max\{x_i\} + \max_i x_i", "3 max(x)"),
        (r"x_{\text{new}} + x^{\mathrm{new}} + \tilde x + x_{n+1}", "4 x_new"),
        (r"\mathbf{1}_{(0,1)}(p)", "1{p > 0 and p < 1}"),
        (r"\mathbb{I}[p > a] + 1_{p > a} + [p > a] + I(p > a)", "4 * 1{p > a}"),
        (
            r"\begin{cases} a & \text{if } p < 1, \\ b & \text{otherwise.} \end{cases}",
            "cases(a if p < 1, b otherwise)",
        ),
        (
            r"\left\{\begin{array}{ll} a & p < 1 \\ 0 & \mbox{else} \end{array}\right.",
            "cases(a if p < 1, 0 otherwise)",
        ),
        (
            r"\int_0^1 p^a\,dp + \int p\,\mathrm{d}p",
            "integral(p^a for p in 0..1) + integral(p for p in 0..1)",
        ),
        (r"\int_0^\infty e^{-\sigma^2} d\sigma^2", "integral(exp(-sigma2) for sigma2 in 0..oo)"),
        (r"\mathbb{E}[\theta \mid X = x] + V(p | k)", "E(theta | x) + Var(p | k)"),
        (r"\operatorname{bayes\_factor}(p < a)", "bayes_factor(p < a)"),
        (r"E_{\theta|x}[\theta^2]", "E(theta^2 | x)"),
        (r"E\left[\left.|\theta|\right| \mathbf{x}\right]", "E(abs(theta) | x)"),
        (r"\Pr(p > 0.5 \mid \text{data})", "P(p > 0.5 | x, k)"),
        (r"\operatorname{quantile}(p \mid k, 0.5)", "quantile(p | k, 0.5)"),
        (r"\underbrace{a}_{\text{prior}} \, \color{red} b \label{eq:1} \nonumber", "a b"),
        (r"a \qquad (3.1)", "a"),
        (r"a && \text{since } b = 2", "a"),
        (r"\left( a + \right. \\ & \left. b \right)^2", "(a + b)^2"),
    ],
)
def test_formulas(latex, plain):
    assert side(SCALAR, latex).expression == read_expression(SCALAR, plain)


@pytest.mark.parametrize(
    ("latex", "plain"),
    [
        (r"(y - X\beta)^\top (y - X\beta)", "(y - X @ beta)' @ (y - X @ beta)"),
        (r"m_0^{\mathsf T} V_0^{-1} \boldsymbol\beta", "m_0' @ inv(V_0) @ beta"),
        (r"y'X(X^TX)^{-1}X'y", "y' @ X @ inv(X' @ X) @ X' @ y"),
        (r"|\Sigma|^{-1/2} + \det \Sigma", "det(Sigma)^(-1/2) + det(Sigma)"),
        (r"\operatorname{tr}(S\Sigma^{-1})", "trace(S @ inv(Sigma))"),
        (r"\|y - X\beta\|^2", "(y - X @ beta)' @ (y - X @ beta)"),
        (r"\det(X^\top X + I)", "det(X' @ X + eye(d))"),
        (r"\det(s^2 I_n)", "det(s^2 eye(n))"),
        (r"\sum_i (z_i - \bar z)^\top z_i", "sum((z[i] - mean(z))' @ z[i] for i in 1..N)"),
        (r"V_{0,1,2} + (S^{-1})_{1,1}", "V_0[1, 2] + inv(S)[1, 1]"),
        (r"(2\beta_1, \dots, 2\beta_d)", "[2 beta[k] for k in 1..d]"),
        (r"X_{12} + \Sigma_{1,1} + \beta_2", "X[1, 2] + Sigma[1, 1] + beta[2]"),
        (r"\det\begin{pmatrix} 1 & s \\ s & 2 \end{pmatrix}", "det([[1, s], [s, 2]])"),
    ],
)
def test_matrices(latex, plain):
    assert side(MATRIX, latex).expression == read_expression(MATRIX, plain)


@pytest.mark.parametrize(
    ("latex", "targets", "given"),
    [
        (r"p(\theta)", "theta", ""),
        (r"\pi(p \mid k)", "p", "k"),
        (r"p(p|k)", "p", "k"),
        (r"f_{\theta|X}(\theta|x_1,\dots,x_n)", "theta", "x"),
        (r"f(k; N, p)", "k", "p"),
        (r"P(\theta, \sigma^2 | x_{1:n})", "theta sigma2", "x"),
        (r"\pi(\theta \mid \mathcal{D})", "theta", "x k"),
    ],
)
def test_a_density_is_conditional_on_just_its_bar(latex, targets, given):
    ask = side(SCALAR, latex).expression
    assert isinstance(ask, Ask) and (ask.kind, ask.scope) == (Kind.DENSITY, Scope.PRIOR)
    assert [" ".join(map(str, part)) for part in (ask.operands, ask.given)] == [targets, given]


@pytest.mark.parametrize(
    ("latex", "plain"),
    [
        (
            r"\theta \mid x \sim \mathcal{N}(\bar x, \sigma^2/n).",
            "theta | x ~ N(mean(x), var=sigma2/n)",
        ),
        (
            r"\theta|x \sim \operatorname{Normal}(a,\ \text{precision} = b)",
            "theta | x ~ N(a, precision=b)",
        ),
        (r"\sigma^2 | \theta, x \sim \text{Inv-Gamma}(a, b)", "sigma2 | theta, x ~ IG(a, b)"),
        (r"\sigma^2 | \cdot \sim \Gamma^{-1}(a, b)", "sigma2 | rest ~ IG(a, b)"),
        (r"\sigma^2 | x \sim \text{Inv-}\chi^2(n, b)", "sigma2 | x ~ ScaledInvChi2(n, b)"),
        (r"\sigma^2 | x \sim \chi^2_{n}", "sigma2 | x ~ ChiSquared(n)"),
        (r"\theta | x \sim t_{n-1}(a, \text{scale2} = b)", "theta | x ~ t(n - 1, a, scale2=b)"),
        (r"p \mid k = 9, x \sim Be(1, 2)", "p | k = 9, x ~ Beta(1, 2)"),
        (r"p | k \sim \frac13 Be(1, 2) + \frac23 Be(2, 1)", "p | k ~ 1/3 Be(1, 2) + 2/3 Be(2, 1)"),
        (r"\theta | x \sim N(0, 1), \quad \theta > a", "theta | x ~ N(0, 1) on (a, oo)"),
        (r"\theta | x \sim N(0, 1) \text{ on } (0, \infty)", "theta | x ~ N(0, 1) on (0, oo)"),
        (
            r"x_i \mid \theta \overset{iid}{\sim} N(\theta, 1), \quad i = 1, \ldots, n",
            "x[i] | theta ~ N(theta, 1) for i in 1..n",
        ),
        (
            r"k \mid p \sim \mathrm{Geom}(p, \text{counts} = \text{trials})",
            "k | p ~ Geom(p, counts=trials)",
        ),
    ],
)
def test_laws(latex, plain):
    typeset, typed = (read_claim(SCALAR, text) for text in (f"${latex}$", plain))
    assert isinstance(typeset, LawClaim), typeset.reason
    assert (typeset.subject, typeset.plates) == (typed.subject, typed.plates)
    assert repr(typeset.distribution) == repr(typed.distribution)


@pytest.mark.parametrize(
    ("model", "typed", "meant"),
    [
        (SCALAR, r"\pi(p|k) = C p^k", r"\pi(p|k) \propto p^k"),
        (SCALAR, r"\pi(p|k) = \frac{1}{Z} \cdot p^k, \; p < a", r"\pi(p|k) \propto p^k, \; p < a"),
        (SCALAR, r"\log\pi(p|k) = a - p + \text{const.}", r"\pi(p|k) \propto e^{a - p}"),
        (SCALAR, r"\ell(p) = a p = p a", r"L(p) \propto e^{a p} = e^{a p}"),
        (SCALAR, r"f(k) = \int f(k|p') \pi(p') dp'", r"f(k) = \int f(k|p) \pi(p) dp"),
        (SCALAR, r"E(p | X_1 = x_1, \dots, X_n = x_n) = a", "E(p | x) = a"),
        (MATRIX, r"Cov(\beta) = \|m_0\|_2^2 V_0", r"Var(\beta) = \|m_0\|^2 V_0"),
        (WAITS, r"L(l) = l^n", r"p(x | l) \propto l^n"),
        (
            WAITS,
            r"\text{Posterior} \propto \text{likelihood} \times \text{prior}",
            r"p(l|x) \propto p(x|l) p(l)",
        ),
    ],
)
def test_two_ways_to_write_one_chain(model, typed, meant):
    first, second = (read_claim(model, f"$${latex}$$") for latex in (typed, meant))
    assert (first.sides, first.relations) == (second.sides, second.relations)


@pytest.mark.parametrize("formula", ["C p^k + p", "C p^C"])
def test_an_open_constant_is_not_dropped_where_that_would_change_the_claim(formula):
    claim = read_claim(SCALAR, rf"$\pi(p|k) = {formula}$")
    assert "no name C" in (claim if isinstance(claim, UnreadClaim) else claim.unread[0]).reason


def test_a_list_of_entries_has_the_law_of_each_only_if_they_are_independent():
    listed = read_claim(WAITS, r"$X_1, \dots, X_n | l \overset{iid}{\sim} Exp(l)$")
    assert listed.subject == read_claim(WAITS, r"$x_i | l \sim Exp(l)$").subject
    assert isinstance(read_claim(WAITS, r"$X_1, \dots, X_n \sim Exp(1)$"), UnreadClaim)


def test_an_open_ended_product_keeps_every_extent():
    found = side(SCALAR, r"\prod_i x_i \, a \, b \cdot n")
    texts = ["prod(x) a b n", "prod(x[i] a for i in 1..n) b n", "prod(x[i] a b for i in 1..n) n"]
    assert [found.expression, *found.other_readings] == [read_expression(SCALAR, t) for t in texts]


def test_a_power_after_a_logarithm_of_a_sum_keeps_both_readings():
    found = side(SCALAR, r"\log(1-p)^n")
    texts = ["log(1 - p)^n", "log((1 - p)^n)"]
    assert [found.expression, *found.other_readings] == [read_expression(SCALAR, t) for t in texts]


def test_a_family_may_stand_for_its_density():
    for latex in (r"\mathrm{Beta}(a, b)", r"\mathrm{Beta}(p \mid a, b)"):
        assert read_claim(SCALAR, f"$p(p) = {latex}$").distribution == law(SCALAR, "p")


def test_a_trailing_condition_is_the_support_of_its_side():
    claim = read_claim(SCALAR, r"$$\pi(p|k) \propto p^k, \quad 0 < p < a, \; a, b > 0$$")
    assert claim.sides[1].expression == read_expression(SCALAR, "p^k 1{0 < p < a}")


def test_each_side_has_its_line_and_its_last_digit():
    claim = read_claim(SCALAR, "$$E(p) &= a \\\\\n &\\approx 1.25 \\times 10^{-3}$$")
    assert [(s.line, s.last_digit) for s in claim.sides] == [(1, None), (1, None), (2, -5)]


@pytest.mark.parametrize(
    ("latex", "words"),
    [
        (r"a = \foo b", r"`\foo` is not known"),
        (r"a = 1/2\sigma^2", "two readings"),
        (r"a = \log a\, b", "two readings"),
        (r"a = \frac{1}{(b}", "never closed"),
        (r"a = c", "no name c"),
        (r"a = x_{(2)}", "the least and the greatest"),
        (r"E(\theta | x_1, \dots, x_{n-1}) = a", "can't be read"),
        (r"a = \text{const}\, b", "no name const"),
        (r"a = b \text{ if } k = 0", "one case only"),
        (r"a = b \quad \text{if } k = 0", "one case only"),
        (r"a = b, \quad \text{provided that } k = N", "one case only"),
        (r"p \sim U(0, 2) \text{ on } (0, 1) \quad \text{when } k = 1", "one case only"),
        (r"a = \int p", "differential"),
        (r"a \text{ is not } = b", "`is not`"),
        (r"a = b \quad \text{except for } a > 1", "`except for`"),
        (r"\theta \sim N_+(0, 1)", "cut the distribution"),
        (r"\theta \sim N_{[0, \infty)}(0, 1)", "cut the distribution"),
        (r"\theta \sim N(0, 1), \quad \theta \in \mathbb{Z}", "set of numbers"),
        (r"p \stackrel{a}{\sim} N(0, 1)", "approximate"),
        (r"p \sim \text{Betta}(1, 1)", "Did you mean Beta?"),
        (r"p \sim Be(\prod_i x_i \, a, 1)", "two readings"),
        (r"a + b", "claims nothing"),
        (r"a = 2\frac{1}{2}", "before a fraction"),
        (r"a = x_1 + x_3 + \dots + x_n", "can't be read"),
        (r"a = x_1 - x_2 + \dots + x_n", "can't be read"),
        (r"a = 2 x_1 + \dots + x_n", "can't be read"),
        (r"a = x_1 + \dots + x_n^2", "can't be read"),
    ],
)
def test_what_is_not_read_says_why(latex, words):
    assert words in read_claim(SCALAR, f"${latex}$").reason


def test_an_unknown_command_has_its_column():
    assert read_claim(SCALAR, r"claim $a = \foo$").column == 12


@pytest.mark.parametrize("law", [r"U\{10, 12\}", r"U(\{10, 12\})"])
def test_a_uniform_with_braces_is_not_the_continuous_one(law):
    assert "only those two" in refusal(rf"$t \sim {law}$", "x ~ Poisson(t)", "x = 3").message


def test_latex_inside_a_model_line():
    typeset, typed = (
        problem("s ~ Flat()", f"x[i] ~ Normal({mean}, 1) for i in 1..n", "observe x")
        for mean in (r"$\alpha_0 + s t_i$", "alpha_0 + s t[i]")
    )
    assert typeset.laws == typed.laws


@pytest.mark.parametrize(
    ("typed", "rebuilt"),
    [
        (r"\hat p", r"\hat{p}"),
        (r"\widetilde\sigma_0^2", r"\widetilde{\sigma}_{0}^{2}"),
        (r"\bm{\theta}_\text{new}'", r"\boldsymbol{\theta}_{\text{new}}'"),
        (r"\Delta t", r"\Delta t"),
    ],
)
def test_show_rebuilds_what_it_read(typed, rebuilt):
    read = problem("p ~ Beta(1, 1)", f"show p as ${typed}$")
    assert read.shown == {"p": rebuilt}


@pytest.mark.parametrize(
    "typed", [r"\input{x}", r"p\write18{x}", "p^^5c", r"\text{a\b}", "p^a^b", "p%"]
)
def test_show_takes_nothing_but_a_name(typed):
    assert refusal("p ~ Beta(1, 1)", f"show p as ${typed}$").kind == "syntax"


@pytest.mark.parametrize("aside", [r"\text{for } a = 2", r"\text{by the rule for } b = 1"])
def test_an_aside_that_limits_nothing_is_dropped(aside):
    model = problem("p ~ Beta(a, b)", "a = 2")
    assert read_claim(model, rf"$$a = 2 \quad {aside}$$").sides[1].expression == 2


def test_a_range_may_follow_a_support():
    latex = r"x_i \mid \theta \sim N(0, 1) \text{ on } (0, \infty), \quad i = 2, \dots, n"
    claim = read_claim(SCALAR, f"$${latex}$$")
    plain = read_claim(SCALAR, "x[i] | theta ~ N(0, 1) on (0, oo) for i in 2..n")
    assert (claim.distribution.support, claim.plates) == (plain.distribution.support, plain.plates)
