"""Each way of writing, with a right formula and with a slip that charity must not hide.

In `‹right¦wrong›` the first text is by a textbook's derivation, and the second is a change to it.
"""

import re

import pytest
from documents.marked import BOTH, COIN, COUNTS, NORMAL, REGRESSION, TOSSES, WAITS, checked

TWINS = {
    "an inline formula": (COIN, r"so $E(p|x) = \frac{\alpha + x}{\alpha + \beta ‹+ n¦- n›}$."),
    "the author's scale": (
        COUNTS,
        r"$r \sim Ga(u, 1/v)$ gives $r|k \sim Ga(u + \sum k_i, ‹1/(v+n)¦v+n›)$",
    ),
    "the author's precision": (
        "mu ~ N(m, var=1/h); z ~ N(mu, var=1/g); observe z",
        r"$\mu \sim N(m, h)$, $\mu|z \sim N(\frac{hm + gz}{h+g}, ‹h+g¦\frac{1}{h+g}›)$",
    ),
    "one typical entry": (COUNTS, r"$f(k|r) = r^k e^{-r}/‹k!¦(k+1)!›$"),
    "an entry for the sample": (COUNTS, r"$p(k_i|r) \propto \prod_i r^{k_i} e^{‹-r¦r›}$"),
    "conditioning left to the prose": (BOTH, r"$v|x \sim IG(a + n/2, b + \sum (x_i-\mu)^2‹/2¦›)$"),
    "a posterior with no bar": (COUNTS, r"$\pi(r) \propto p(k|r) r^{u-1} e^{‹-¦›vr}$"),
    "a density before the tilde": (COUNTS, r"$p(r|k) \sim \text{Gam}(u + n\bar k, v + ‹n¦1›)$"),
    "a kernel and then its family": (
        COIN,
        r"$\pi(p|x) \propto p^{\alpha+x-1}(1-p)^{\beta+n-x-1} = Be(\alpha+x‹¦-1›, \beta+n-x)$",
    ),
    "a family outside the dollars": (COIN, r"$p|x \sim$ Beta$(\alpha+x, \beta+n‹-x¦›)$"),
    "other letters for the variables": (
        COIN,
        r"$y \sim Bin(n, \theta)$, $\theta \sim Be(a, b)$, $\theta|y \sim Be(a+y, b+n‹-y¦›)$",
    ),
    "letters for the numbers": (TOSSES, r"$p \sim Be(a, b)$, $p|x \sim Be(‹a¦b›+x, b+10-x)$"),
    "a function of the author's": (
        NORMAL,
        r"$Q(c) = \sum (x_i - c)^2$, so $Q(\mu) = Q(\bar x) + ‹n¦›(\bar x - \mu)^2$",
    ),
    "parameters named in place": (
        COUNTS,
        r"$r|k \sim Ga(A, D) = Ga(u + \sum k_i, v + n)$ and $E(r|k) = ‹A/D¦D/A›$",
    ),
    "a second equation for a name": (
        COIN,
        r"$m = \frac{\alpha+x}{\alpha+\beta+n}$, $w = \frac{n}{\alpha+\beta+n}$, "
        r"$m = ‹w¦w^2› \frac{x}{n} + (1-w)\frac{\alpha}{\alpha+\beta}$",
    ),
    "a derivative": (WAITS, r"$\frac{\partial}{\partial w}\log p(t|w) = ‹n¦1›/w - \sum t_i$"),
    "a second derivative by primes": (WAITS, r"$\ell''(w) = ‹-¦›n/w^2$"),
    "a derivative by a variance": (
        NORMAL,
        r"$\frac{\partial}{\partial\sigma^2} \log\sigma = \frac{1}{‹2¦›\sigma^2}$",
    ),
    "Fisher's information": (WAITS, r"$I(w) = -E[\frac{d^2\ell(w)}{dw^2}] = n/w^‹2¦3›$"),
    "an evaluation bar": (COIN, r"$\int_0^1 p^2 dp = \frac{p^3}{‹3¦2›}\Big|_0^1$"),
    "an antiderivative": (COUNTS, r"$\int \frac{1}{r} dr = ‹\log r¦1/r› + C$"),
    "an information matrix": (
        "m ~ Flat(); v ~ Gamma(1, rate=1); x ~ Normal(m, var=v); observe x",
        r"$I(m, v) = \begin{pmatrix} 1/v & 0 \\ 0 & 1/(‹2¦›v^2) \end{pmatrix}$",
    ),
    "a rounded precision": (
        "m ~ Normal(0, var=3); x ~ Normal(m, var=1); x = 0; find m",
        r"$m|x \sim N(0, 1/‹1.33333¦1.43333›)$",
    ),
    "a density on the log scale": (COUNTS, r"$\pi(\log r) \propto r^{u‹¦-1›} e^{-vr}$"),
    "a definition under a sum over its variable": (
        TOSSES,
        r"With $c = x + 2$, $\sum_{x=0}^{3} x c = ‹26¦27›$",
    ),
    "a rounded constant in a definition": (
        "p ~ Beta(sqrt(10), 2); x ~ Binomial(9, p); x = 4; find p",
        r"$p|x \sim Be(c, 11 - x)$ with $c = x + ‹3.16228¦3.26228›$",
    ),
    "a joint support that is stated in part": (
        "p ~ Beta(1, 2); q ~ Uniform(0, 1 - p); y ~ Binomial(3, p); y = 2; find p",
        r"$\pi(p, q|y) \propto p^2 (1 - p) \mathbf{1}\{p + q < ‹1¦2›\}$",
    ),
    "the evidence of an event": (
        "w ~ Gamma(3, rate=2); t ~ Exponential(rate=w); observe t > 1; find w",
        r"$\operatorname{evidence}() = \int_0^\infty P(t > ‹1¦2› | w) \pi(w) dw$",
    ),
    "an inequality of numbers": (TOSSES, r"$E(p|x) = 0.6 ‹>¦<› 0.5$"),
    "an integral over a vector": (
        "b ~ MvNormal(zeros(d), cov=eye(d)); u ~ MvNormal(b, cov=eye(d)); observe u",
        r"$\int p(u|b) p(b) db = N(u; 0, ‹2¦3›I)$",
    ),
    "a density at a point": (
        COUNTS,
        r"$\frac{p(r_a)}{p(r_b)} = (r_a/r_b)^{u‹-1¦›} e^{-v(r_a - r_b)}$",
    ),
    "a sampler's draw": (
        BOTH,
        r"$v^{(s+1)} \sim IG(a + ‹n/2¦n›, b + \frac12\sum (x_i - \mu^{(s)})^2)$",
    ),
    "an error term": (
        REGRESSION,
        r"$y = X\beta + e$, $e \sim N(0, \sigma^2 I)$ ‹¦$E(y|\beta) = 2X\beta$›",
    ),
    "a side in words": (
        COIN,
        r"$E(p|x) = \frac{\alpha+x}{\alpha+\beta‹+n¦›} = w \cdot \text{prior mean} + (1-w) x/n$",
    ),
    "algebra in letters of its own": (COIN, r"$(c + d)^2 = c^2 + ‹2¦›cd + d^2$"),
    "an answer that the prose names": (TOSSES, "The posterior is Beta(9, ‹6¦13›)."),
    "a constant that is then worked out": (
        COUNTS,
        r"$p(r) = \frac1Z r^{u-1}e^{-vr} = ‹\frac{v^u}{\Gamma(u)}¦v^u› r^{u-1}e^{-vr}$",
    ),
    "short names of an accent and a font": (
        COUNTS,
        r"Let $\wtil{u} = u + \sum k_i$. Then $r|k \sim \mr{Gamma}(\wtil{u}, v + ‹n¦1›)$",
    ),
    "a macro for the differential": (COUNTS, r"$\int_0^\infty e^{-vr} \rmd r = ‹1¦2›/v$"),
    "a product with dots": (WAITS, r"$p(t|w) = p(t_1|w) p(t_2|w) \cdots p(t_n|w)‹¦/2›$"),
    "a sum with dots": (COUNTS, r"$k_1^2 + \dots + k_n^2 = \sum_i k_i‹^2¦›$"),
    "a list in braces": (COUNTS, r"$[r|\{k_i\}_{i=1}^n] \sim Ga(u + \sum k_i, v + ‹n¦1›)$"),
    "a product over the data": (COUNTS, r"$L(r) \propto \prod_{k_i \in D} r^{k_i} e^{‹-¦›r}$"),
    "densities in words": (
        COIN,
        r"$\text{Posterior density} \propto \text{prior} \times \text{likelihood}‹¦\times p›$",
    ),
    "a missing comma after the bar": (
        BOTH,
        r"$p(x|\mu v) \propto v^{-n/2} e^{-\sum (x_i-\mu)^2/‹(2v)¦v›}$",
    ),
    "a count and its complement": (COIN, r"$f = n - x$, $P(x, f|p) = \binom nx p^x (1-p)^‹f¦n›$"),
    "the posterior after a bar": (
        "r ~ Gamma(1, rate=1); k ~ Poisson(r); k = 0; z ~ Poisson(r)",
        r"$f(z|\text{posterior}) = ‹2/3^{z+1}¦1/2^{z+1}›$",
    ),
    "a number after the bar": (COIN, r"$f(x|0.5) = \binom nx 0.5^‹n¦x›$"),
    "a density at a value": (
        "mu ~ N(0, 1); z ~ N(mu, 1); observe z",
        r"$p(z = 2|\mu = 2) = ‹0.3989¦0.2420›$",
    ),
    "a hypothesis as an event": (
        "p ~ Uniform(0, 1); x ~ Bernoulli(p); x = 1",
        r"$H_0: p \le 1/2$. $P(H_0|x) = ‹1/4¦1/2›$",
    ),
    "arguments with names": (TOSSES, r"$p|x \sim Beta(a = 9, b = ‹6¦3›)$"),
    "letters named among the arguments": (
        COIN,
        r"$p|x \sim Be(c = \alpha + x, d = \beta + n - x)$, $E(p|x) = ‹c¦d›/(c + d)$",
    ),
    "a point among the arguments": (TOSSES, r"$f(p|x) = Beta(p, 9, ‹6¦7›)$"),
    "a labelled estimate": (COUNTS, r"$\hat r_{MLE} = ‹\bar k¦1/\bar k›$"),
    "a mode inside the support": (COUNTS, r"$r_{MAP} = \frac{u + \sum k_i ‹- 1¦›}{v + n}$"),
    "one row of a regression": (
        REGRESSION,
        r"$p(y_i|\beta, \sigma^2) \propto \sigma^{-1} e^{-(y_i - x_i^T\beta)^2/(‹2¦›\sigma^2)}$",
    ),
    "a root of a variance": (
        REGRESSION,
        r"$p(\sigma^2) \propto \sigma^{-2a‹-2¦›} e^{-b/\sigma^2}$",
    ),
    "Bayes' rule with its integral": (
        BOTH,
        r"$p(\mu, v|x) = \frac{p(x|\mu, v) p(\mu, v)}{\int\int p(x|\mu, v) p(\mu, v) d\mu dv}"
        r" \propto p(x|\mu, v) ‹p(\mu)¦\mu› p(v)$",
    ),
    "a gap before a differential": (WAITS, r"$\int_0^\infty w e^{-w t_1} \quad dw = t_1^{-‹2¦1›}$"),
    "a differential left out": (COIN, r"$\int_0^1 p^2 dp = \int_0^1 ‹(1-p)^2¦p›$"),
    "a lost minus sign": (COUNTS, r"$\int_0^\infty r e^{‹-¦›vr} dr = 1/v^2$"),
    "stars above and below": (
        NORMAL,
        r"$x_* = \min x_i$, $x^* = \max x_i$, $\max x_i - \min x_i = ‹x^* - x_*¦x^* + x_*›$",
    ),
    "rounded decimals": (COIN, r"$1/0.0031417 \approx ‹318.302¦318.9›$"),
    "a full stop for times": (COIN, r"$p(p|x) \propto p^{x+\alpha-1}.(1-p)^{‹n-x¦n›+\beta-1}$"),
    "display macros from another file": (COIN, r"\be E(p) = \frac{\alpha}{\alpha ‹+¦-› \beta} \ee"),
    "entries of summarised counts": (
        "p ~ Beta(2, 2); y[i] ~ Bernoulli(p) for i in 1..n; n = 8; sum(y) = 3",
        r"$\prod_i f(y_i|p) = p^3 (1-p)^‹5¦8›$",
    ),
    "brackets for densities": (
        COUNTS,
        r"$[r|k] \propto [k|r][r] \propto r^{u+n\bar k-1}e^{-‹(v+n)¦v›r}$",
    ),
    "the slope of a log posterior": (
        "b ~ N(0, 1); y ~ Bernoulli(expit(b)); observe y",
        r"$\frac{d}{db} \log p(b|y) = ‹-¦›b + y - \frac{e^b}{1 + e^b}$",
    ),
    "a product that goes on in the next row": (
        COIN,
        r"$$p(p|x) &\propto p^{x+\alpha-1} \\ & (1-p)^{‹n-x¦n›+\beta-1}$$",
    ),
    "a star on the line": (COUNTS, r"$u* = u + \sum k_i$, $E(r|k) = \frac{u*}{v ‹+ n¦›}$"),
    "a constant in words": (
        COIN,
        r"$p(p|x) = \frac{p(x|p) ‹p(p)¦p›}{\text{normalising constant}}$",
    ),
    "the overlays of a slide": (
        COIN,
        r"$$\uncover<2->{E(p) &= \frac{\alpha}{\alpha ‹+¦-› \beta}}$$",
    ),
    "a bar in the subscript": (COIN, r"$f_{X|p}(x) = {}_nC_x p^x (1-p)^{‹n-x¦n›}$"),
    "one letter for two unknowns": (
        "t_1 ~ N(0, 1); t_2 ~ N(t_1, 1)",
        r"$p(t) \propto e^{-t_1^2/2 - (t_2 ‹-¦+› t_1)^2/2}$",
    ),
    "dollars that open and close": (
        COIN,
        r"f($x|p$) = $\binom nx p^x (1-p)^{n-x}$ $\propto$ $p^x (1-p)^{‹n-x¦n›}$",
    ),
    "the sample with its size above": (COUNTS, r"$r|K^n \sim Ga(u + \sum k_i, v + ‹n¦1›)$"),
    "a slash for a bar": (COUNTS, r"$p(r/k) \propto r^{u + n\bar k - 1} e^{-‹(v+n)¦v›r}$"),
    "the word posterior": (
        COUNTS,
        r"The posterior mean is $E(r) = \frac{u ‹+ n\bar k¦›}{v ‹+ n¦›}$.",
    ),
    "a letter that is defined again": (
        COIN,
        r"Let $w = \alpha$. Now let $w = ‹\alpha + x¦x›$. $E(p|x) = w/(\alpha + \beta + n)$",
    ),
    "a capital for the total": (WAITS, r"Put $T = \sum_i t_i$. $w|t \sim Ga(n, ‹¦2›T)$"),
    "a value that comes later": (
        COIN,
        "$E(p|x) = \\frac{\\alpha ‹+ x¦›}{\\alpha + \\beta + n}$\n\nWhen $x = 0$, it is small.",
    ),
    "a sample, and then a lost n": (
        NORMAL,
        r"$x_i \sim N(\mu, \sigma^2)$, $Var(\mu|x) = 1/(1/\tau^2 + ‹n¦1›/\sigma^2)$",
    ),
    "a mode that the prose names": (
        COUNTS,
        r"The posterior mode is $\hat r = \frac{u + \sum k_i ‹- 1¦›}{v + n}$",
    ),
    "variables as events": (
        "D ~ Bernoulli(1/10); T ~ Bernoulli(D/2 + 1/10); T = 1",
        r"$P(T|D^c) = 0.1$, $P(D|T) = ‹0.4¦0.6›$",
    ),
    "a bookdown label": (TOSSES, "$$E(p|x) = \\frac{‹600¦700›}{1,000} (\\#eq:mean)$$"),
    "the first observations of a sample": (
        COUNTS,
        r"$r|k_1, k_2 \sim Ga(u + k_1 + k_2, v + ‹2¦1›)$",
    ),
    "an integral over one entry": (
        "r[i] ~ Exponential(rate=v) for i in 1..n; t[i] ~ Exponential(rate=r[i]) for i in 1..n; "
        "observe t",
        r"$\int_0^\infty p(t_i|r_i) p(r_i) dr_i = \int_0^\infty v r_i e^{-r_i(t_i + v)} dr_i"
        r" = v/(t_i + v)^‹2¦3›$",
    ),
    "a multiple of the unknown after the bar": (
        "r ~ Gamma(u, rate=v); k ~ Poisson(c r); observe k",
        r"$P(k = 0|c r) = e^{‹-¦›cr}$",
    ),
    "a label before the equation": (
        COIN,
        r"$$prior: \pi(p) \propto p^{\alpha‹-1¦›}(1-p)^{\beta-1}$$",
    ),
}


FAR = {
    "an entry for the sample",
    "a second equation for a name",
    "an antiderivative",
    "an information matrix",
    "the evidence of an event",
    "an integral over a vector",
    "Bayes' rule with its integral",
    "a differential left out",
    "a constant in words",
}
"""Their second twins are far from true, and so are refuted but not called wrong."""


@pytest.mark.parametrize("name", TWINS)
def test_the_right_twin_holds_and_the_slip_is_found(name):
    model, text = TWINS[name]
    right, wrong = (checked(model, re.sub("‹(.*?)¦(.*?)›", twin, text)) for twin in (r"\1", r"\2"))
    assert right.verdicts and [v.message for v in right.verdicts if v.outcome != "right"] == []
    last = wrong.verdicts[-1]
    assert last.outcome == ("undecided" if name in FAR else "wrong"), wrong
    assert name not in FAR or "It fails as it was read" in last.message


@pytest.mark.parametrize(
    ("model", "text", "reason"),
    [
        (COIN, r"$n = 10$", "given value"),
        (COIN, r"$S = \alpha + \beta$", "definition"),
        (COIN, r"$0 < p < 1$", "condition"),
        (COIN, r"$H_0: p = 0.5$", "hypothesis"),
        (COUNTS, r"$i = 1, \dots, n$", "range"),
        (COIN, r"$\frac{x}{p} - \frac{n-x}{1-p} = 0$", "to be solved"),
        (COIN, r"$\frac{\alpha}{\alpha+\beta} = 0.2$", "to be solved"),
        (TOSSES, r"Suppose instead that $p \sim Be(5, 5)$.", "another model"),
        (COIN, r"$\bar z = `r mean(z)`$", "code"),
    ],
)
def test_what_claims_nothing_is_passed_over_with_its_reason(model, text, reason):
    report = checked(model, text)
    (passed,) = report.passed_over
    assert not report.verdicts and reason in passed.reason and report.outcome == "undecided"


@pytest.mark.parametrize(
    "text",
    [
        r"$E(p|x) = 0.61$",
        r"The prior: $p \sim Be(\alpha + 1, \beta)$",
        r"It would be a mistake to write $E(p|x) = x/n$.",
        r"If all trials are successes, $E(p|x) = (\alpha + n)/(\alpha + \beta + n)$.",
        r"$E(p|x) = x/n$ if the prior is Haldane's",
        r"$g(p|x) \propto f(p)$",
        r"$p_2(p|x) = Beta(4, 4)$",
        r"$C_j = \alpha + j$, $C_1 = 2 + 1 = 3$",
        r"$E(p|x) = \frac{\alpha + x}{T}$",
        r"$E(p|x) = \foo = \frac{\alpha + x}{\alpha + \beta + n}$",
        r"$$E(p) = (1 \foo$$",
        "$$E(p) = 1\n\nThis is the end.",
    ],
)
def test_what_may_be_meant_otherwise_or_is_unread_is_undecided(text):
    assert [verdict.outcome for verdict in checked(COIN, text).verdicts] == ["undecided"]


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (COIN, r"$f(x; \alpha, \beta) = x^{\alpha-1}(1-x)^{\beta-1}/B(\alpha, \beta)$"),
        (COIN, r"$E(T) = \frac{\alpha}{\alpha + \beta}$"),
        ("h ~ Uniform(-1, 1); z ~ N(h, 1); observe z", r"$$p(h) = 1/2, \; -1 \le h \le 1$$"),
        (COUNTS, "The answer is $Ga(u + n\\bar k, v + n)$."),
        (
            "w ~ Pareto(shape=a, scale=c); t ~ Uniform(0, w); observe t",
            r"$w \sim Pareto(c, a)$, so $w|t \sim Pareto(\max(c, t), a + 1)$",
        ),
        (COUNTS, r"The prior is proportional to $$r^{u-1} e^{-vr}$$"),
        (COIN, r"$p(p|x) \propto \text{Beta}(\alpha, \beta) \times \text{binom}(n, p)$"),
        (COUNTS, r"$p(k|r) \propto r^{\sum z_i} e^{-nr}$, and so we have $r | k = 3$."),
        (TOSSES, "The posterior mean is 0.6."),
        (COUNTS, r"It is a gamma distribution with shape $u + \sum k_i$ and rate $v + n$."),
        (COUNTS, r"Let $r \sim Ga(u, v)$ with scale $v$. $r|k \sim Ga(u + n\bar k, v/(nv + 1))$"),
        (
            COIN,
            r"With a uniform prior, $E(p|x) = (x+1)/(n+2)$. For $\alpha = \beta = 1/2$,"
            r" $p|x \sim Be(x + 1/2, n - x + 1/2)$",
        ),
        (NORMAL, r"$\tau_n^2 = 1/(1/\tau^2 + n/\sigma^2)$"),
        (
            "p ~ Beta(a, a); x ~ Binomial(4, p); x = 3; vary a in [1, 6]",
            r"$p(p|x) \propto p^8 (1-p)^6$",
        ),
        (COIN, r"\(x|p\) $\sim$ \(Bin(n, p)\)"),
        (BOTH, r"$b_n = b + \frac12 \sum_i (x_i - \mu)^2$"),
        ("p ~ Beta(1, 2/3); x ~ Bernoulli(p); x = 0", r"$p|x \sim Be(1, 1.6666)$"),
        (REGRESSION, r"$V_n^{-1} = V0^{-1} + X^T X/\sigma^2$"),
        (COIN, r"$P(A|B) = P(B|A) P(A)/P(B)$"),
        (NORMAL, r"$c = \mu^2 + 1$, $\int_0^\infty e^{-c\mu} d\mu = 1/c$"),
        (COUNTS, "$$p(r) \\propto r^{u-1} e^{-vr}$$ Its exponent is $$-vr$$"),
        (COUNTS, r"$r \sim Ga(u, v) \xrightarrow{k} r|k \sim Ga(u + n\bar k, v + n)$"),
    ],
)
def test_a_general_rule_or_a_formula_apart_is_no_error(model, text):
    assert checked(model, text).outcome == "right"


def test_values_and_priors_that_the_author_gives_are_used():
    text = r"With $p \sim Be(1, 1)$, $n = 10$ and $x = 7$ we get $E(p|x) = 0.667$."
    assert checked(COIN, text).outcome == "right"
    text = r"Suppose instead that $p \sim Be(5, 5)$. Then $p|x \sim Be(12, 8)$."
    assert checked(TOSSES, text).outcome == "right"


def test_a_supposed_inequality_holds_for_those_that_follow():
    mean = r"\frac{\alpha + x}{\alpha + \beta + n}"
    text = rf"Suppose $x/n \le \frac{{\alpha}}{{\alpha+\beta}}$. Then $$x/n \le {mean}$$"
    assert checked(COIN, text).outcome == "right"


def test_after_a_slip_each_later_line_is_compared_with_the_one_before():
    text = r"""$$\pi(r|k) \propto r^{u + \sum k_i - 1} e^{-(v+1) r} \\
    \propto r^{u + n\bar k - 1} e^{-vr - r} \\
    \propto r^{u + n\bar k} e^{-(v+1) r}$$
    $$r|k \sim Ga(u + n\bar k + 1, v + 1)$$ so $$E(r|k) = \frac{u + n\bar k + 1}{v + 1}$$"""
    first, law, mean = checked(COUNTS, text, explain=True).verdicts
    assert [(each.line, each.follows) for each in first.later] == [(2, True), (3, False)]
    assert (first.follows_from, law.follows_from, mean.follows_from) == (None, 1, 1)


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("The posterior is Beta(9, 6), and the posterior mean is $0.6$.", "right right"),
        (r"$\text{posterior mean} = 9/15$", "unanswered right"),
        (r"Show that $p|x \sim Be(9, 6)$.", "unanswered unanswered"),
        (r"We show that $p|x \sim Be(9, 6)$.", "right unanswered"),
    ],
)
def test_a_final_answer_earns_its_mark_and_the_question_none(text, marks):
    assert [mark.grade for mark in checked(TOSSES, text).marks] == marks.split()


@pytest.mark.parametrize(
    ("opening", "mark"),
    [
        ("Show that\n\n(a) $E(p) > 0$\n\n(b)", "unanswered"),
        ("Show that", "unanswered"),
        ("These lines show that", "right"),
    ],
)
def test_the_question_earns_no_mark(opening, mark):
    report = checked(TOSSES, opening + r" $p|x \sim Be(9, 6)$")
    assert report.marks[0].grade == mark


def test_agreement_to_rounded_decimals_is_not_called_a_proof():
    (verdict,) = checked(COIN, r"$1/0.0031417 \approx 318.302$", explain=True).verdicts
    assert verdict.outcome == "right" and not verdict.proved


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # Ga(9, 6) has its mode at 8/6, and the curvature 8/(4/3)² there.
        (r"$r|k \dot\sim N(4/3, 2/9)$", ["right"]),
        (r"$r|k \dot\sim N(3/2, 1/4)$", ["undecided"]),
        (r"The probability that $P(r > 1 | k) > 0.99$ is small.", []),
        (r"So $P(r > 1 | k) > 0.99$.", ["wrong"]),
        (r"Suppose that $\sum k_i = 3$. Then $E(r|k) = 1$.", ["right"]),
        (r"Here $\sum k_i = 3$.", ["wrong"]),
    ],
)
def test_what_is_approximate_or_supposed_is_not_wrong(text, expected):
    model = "r ~ Gamma(3, rate=2); k[i] ~ Poisson(r) for i in 1..n; k = [2, 0, 3, 1]; find r"
    assert [verdict.outcome for verdict in checked(model, text).verdicts] == expected


def test_a_mixture_may_name_the_weights_that_the_model_lists():
    model = "p ~ sum(w[k] Beta(a[k], 2) for k in 1..K); w = [0.3, 0.7]; a = [1, 5]; find p"
    (verdict,) = checked(model, r"$p \sim w_1 Be(a_1, 2) + w_2 Be(a_2, 2)$").verdicts
    assert verdict.outcome == "right"
