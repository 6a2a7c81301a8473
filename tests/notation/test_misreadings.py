"""Files that could be taken for another model: each is read rightly, or refused at its line."""

from math import log2

import numpy as np
import pytest
from notation.reading import law, problem, refusal, value
from sympy import Rational, Symbol, sqrt

import symbayes as sb
from symbayes.errors import ModelError
from symbayes.families.registry import family_named
from symbayes.numerics.points import model_points

SAMPLE = "m ~ N(0,1); x[i] ~ N(m,1) for i in 1..n"
GROUPS = "th[j] ~ N(0,1) for j in 1..2; y = [1,2,6]"
RATE = "l ~ Gamma(2,rate=1)"
GRID = "m ~ N(0,1); y[j,1] ~ N(m,1) for j in 1..2"
SLOPE = "b ~ N(0,1); x = [1,2]; y = [2,5]"
SQUARE = "A = [[1,1],[0,1]]; m = [0,1]"


def read(text):
    return problem(*text.split("; "))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{SLOPE}; y ~ StudentT(4, b x, scale=3)", "independent"),
        ("b: vector(2); b ~ StudentT(5, 0, 3)", "independent"),
        (f"{SLOPE}; y ~ Normal(b x, sd=-2)", "positive"),
        ("convention: Normal(mean, sd); b: vector(2); b ~ Normal(0, 3^2)", "square"),
        ("x ~ Exponential(loc=4)", "loc"),
        (f"{GROUPS}; g = [1,1,2]; y[i] ~ N(th[g[i] + 1],1) for i in 1..3", "entry 3"),
        (f"{GROUPS}; x = [-1,1,2]; y[i] ~ N(th[1{{x[i] > 0}}],1) for i in 1..n", "entry 0"),
        (f"{GROUPS}; y[i] ~ N(th[i/2],1) for i in 1..3", "entry 1/2"),
        (f"{GROUPS}; z ~ DiscreteUniform(1,2); y[i] ~ N(th[2 z],1) for i in 1..3", "entry 4"),
        (f"{RATE}; x = 1; x | x > 0 ~ Poisson(l)", "on (a, b)"),
        ("z ~ Bernoulli(0.5); m | z = 1 ~ N(0,1)", "condition"),
        ("x ~ Bin(5,p); x = 2; p | x ~ Beta(3,4)", "`claim`"),
        ("m ~ N(0,1); log(y) ~ N(m,1); y = 5; vary y in [2, 3]", "no law of its own"),
        ("a, b ~ MvNormal([0,0], cov=eye(2)); vary a in [1,2]", "no law of its own"),
        ("p ~ Dirichlet([1]*3)", "repeated"),
        ("z ~ Categorical(3 * [1/3])", "repeated"),
        ("m ~ N(c,1); c^2 = 4", "More than one"),
        (f"{RATE}; y[i] ~ Exp(rate=l) for i in 1..3; observe y[i] for i in 1..2", "whole"),
        (f"{RATE}; y ~ Exp(rate=l); c = [4,2,1]; observe y > c", "list"),
        (f"{RATE}; y ~ Exp(rate=l); z ~ Exp(rate=l); observe y, z > 2", "`y > 2`"),
        (f"{GRID}; y[j,t] ~ N(m,1) for j in 1..2, t in 1..T", "two distributions"),
        (f"{GRID}; y[j,t] ~ N(m,1) for j in 1..2, t in 3..T", "y[1, 2]"),
        (f"{GRID}; y = [[1,2],[3,4]]; y[1,2] ~ N(m,1)", "y[2, 2]"),
        ("a ~ N(0,1); y[i] ~ N(a (i - mean(y)), 1) for i in 1..n", "cycle"),
        ("a ~ N(0,1); y[i] ~ N(a y[1], 1) for i in 1..n", "cycle"),
        ("k ~ Poisson(2) on (1, oo)", "1..oo"),
        ("a ~ Uniform(0,1); b ~ Flat() on (0,a)", "Uniform"),
        (f"{SQUARE}; t = 2; x ~ MvNormal(A^t @ m, cov=eye(2))", "power"),
        (f"{SQUARE}; x[t] ~ MvNormal(A^t @ m, cov=eye(2)) for t in 1..2", "power"),
        (f"{SAMPLE}; x = [1.2, 0.3 -0.5, 2]", "comma"),
        (f"{SAMPLE}; x = [1,050,2,000]", "thousands"),
        (f"{SAMPLE}; x = [1,250, 2,500]", "thousands"),
        (f"{SAMPLE}; x = [1,5, 2,25, 3]", "decimals"),
        (f"{SAMPLE}; x = [10-20, 20-30]", "ranges"),
        (f"{SAMPLE}; x = [0 × 3, 1 × 2]", "frequency"),
        ("a ~ N(0,1), b ~ N(0,1), a < b", "a too"),
        ("p ~ Beta(1,1); n = 10; sum(x) = 7; x ~ Bin(10, p)", "one number"),
        (f"{RATE}; y ~ Poisson(l); (a) Find E(l); (b) Suppose that y = 3", "or without"),
        (f"{SAMPLE}; x = [5.2 (0.3), 4.1 (0.2)]", "error"),
        ("m ~ N(0,1); x ~ N(m,1); x = 5.2 +- 0.3", "error"),
        ("m ~ N(0,1); x ~ N(m,1); x = 2 e-3", "power of ten"),
        ("m ~ N(0,1); x ~ N(m,1); x = 1.5e - 3", "power of ten"),
        ("m ~ N(0,1); x ~ N(m,1); observe x <- 3", "assignment"),
        ("m ~ N(0,1); x ~ N(e^-2m,1)", "exponent"),
        ("m ~ N(0,1); x ~ N(exp m,1)", "bracket"),
        ("m ~ N(0,1); x ~ N(logit^-1(m),1)", "expit"),
        ("x ~ Bin(5,p); p ~ B(a,b)", "Beta"),
        ("s ~ HalfNormal(5^2)", "square"),
        ("m ~ Cauchy(0, 2.5^2)", "square"),
        ("m ~ N(c,1); sqrt(c) = -2", "solved"),
        ("y[i] ~ N(b (x[i] - mean(x)),1) for i in 1..n; x = [1,2,9]; y = [1,2]", "disagree"),
        ("y[i] ~ N(b x_i,1) for i in 1..n", "x[i]"),
        ("y[i] ~ N(b x(i),1) for i in 1..n", "square brackets"),
        ("k ~ Poisson(2); find prior P(not k > 1)", "negation"),
        ("x ~ N(log1p(2), 1)", "no function"),
        (f"{SAMPLE}; u = [3,5]; v = [1,1,1]; x = u - v", "disagree"),
        ("m ~ N(0,1); x ~ N(m,1); u = [3,5]; v = [1,1,1]; x = sum(u v)", "disagree"),
    ],
)
def test_the_last_line_is_refused(text, words):
    error = refusal(*text.split("; "))
    assert words in error.message
    assert error.line == text.count("; ") + 1


@pytest.mark.parametrize(
    "text",
    [
        "p ~ Beta(1,1); x | P = p, n ~ Bin(n,p)",
        "m ~ N(0, c^2); c^2 = 4",
        "m ~ N(c, sd=c); c^2 = 4",
        "m ~ N(c,1); c^2 = 4; assume c > 0",
        "a ~ N(0,1); b ~ Flat() on (a, oo)",
        "a ~ N(0,1); b ~ Flat() on (a, a + 1)",
        f"{SQUARE}; T = 2; x[t] ~ MvNormal(A^T @ m, cov=eye(2)) for t in 1..T",
        f"{GRID}; y[j,t] ~ N(y[1,t-1],1) for j in 1..2, t in 2..T",
        "m ~ N(0,1); y[j,i] ~ N(m,1) for j in 2..n, i in 1..j-1",
        "y[1] ~ N(0,1); y[i] ~ N(sum(y[k] for k in 1..i-1),1) for i in 2..n",
        "b ~ N(0,1); y[i] ~ N(b x[i],1) for i in 1..n; x = [1,2]; observe y[i] for i in 1..2",
        f"{SAMPLE}; x = [120,130,140]",
        f"{SAMPLE}; x = [1 - 0.3, -2]",
        "m ~ N(2*[a + b], 1)",
        f"{SAMPLE}; x = [3,4, 5, 6]",
        f"{SAMPLE}; x = [1,0,1, 0,1,1]",
        f"{SAMPLE}; x = [1-0.3, 2e-3, 2*e - 3, 0.5 (0.3)^2, (3) (0.5)]",
        "m ~ N(e^-2 a + e^(-2a) + size^2a, 1)",
        "m ~ N(0,1); x ~ N(m,1); observe x < -3",
        "r ~ Gamma(2,1); x ~ Poisson(r exp); exp = 3",
        "k ~ B(10, 0.3); x ~ Bin(k, 1/2)",
        "s ~ HalfNormal(scale=5^2)",
        "b ~ StudentT(5, [0,0], scale2=[[2,1],[1,2]])",
    ],
)
def test_its_neighbours_with_one_reading_are_read(text):
    assert read(text).laws


@pytest.mark.parametrize(
    ("mean", "stray"),
    [
        ("th[g[i] - h[i] + 1]", "entry 3"),
        ("th[floor(g[i] / h[i])]", "entry 3"),
        ("th[g[i] - h[i] + z]", "entry 3"),
        ("cases(th[g[i] - h[i]] if g[i] > h[i] + 1, 0 otherwise) + th[1 + g[i] - h[i]]", "entry 3"),
        ("cases(th[g[i] - h[i] + 1] if h[i] < 5, 0 otherwise)", "entry 3"),
        ("th[g[i] - h[i] + 1] 1{h[i] < 5}", "entry 3"),
        ("th[1 + sum(1{g[k] > h[k]} for k in 1..n) (g[i] - h[i])]", "entry 3"),
    ],
)
@pytest.mark.parametrize("rows", [900, 200_000])
def test_a_stray_index_is_found_on_any_row(mean, stray, rows):
    g, h = np.ones(rows), np.ones(rows)
    g[10] = h[10] = 7
    lines = ["th[j] ~ N(0,1) for j in 1..2", "z ~ DiscreteUniform(1,2)"]
    lines += [f"y[i] ~ N({mean},1) for i in 1..n"]
    assert problem(*lines, g=g, h=h).laws
    g[rows - 345] = 3
    with pytest.raises(ModelError, match=f"{stray}.*i = {rows - 344}"):
        problem(*lines, g=g, h=h)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "g = [0,3]; y[i] ~ N(cases(th[g[i]] if g[i] > 0, 0 otherwise),1) for i in 1..n",
            "entry 3",
        ),
        ("k ~ Bin(3,1/2); y ~ N(cases(th[k] if k > 0, 0 otherwise),1)", "entry 3"),
        ("y[j,i] ~ N(th[i],1) for j in 1..3, i in 1..j", "entry 3"),
        ("d = [1,0,1,1]; y[i] ~ N(th[sum(d[k] for k in 1..i)],1) for i in 1..n", "i = 4"),
        ("x = [0.28,0.29]; y[i] ~ N(th[floor(100 x[i]) - 26],1) for i in 1..n", "i = 2"),
    ],
)
def test_a_stray_index_is_found_under_a_condition_or_an_inner_range(text, words):
    assert words in refusal("th[j] ~ N(0,1) for j in 1..2", *text.split("; ")).message


def test_an_index_that_its_condition_keeps_inside_is_read():
    mean = "th[g[i]] 1{g[i] > 0} + 1{g[i] > 0 and th[g[i]] > 1}"
    assert read(f"{GROUPS}; g = [0,1,2]; y[i] ~ N({mean},1) for i in 1..n").laws


@pytest.mark.parametrize(
    ("word", "family"), [("dunif", "Uniform"), ("DUnif", "DiscreteUniform"), ("UNIF", "Uniform")]
)
def test_case_tells_the_two_uniforms_apart(word, family):
    assert law(read(f"p ~ {word}(0, 1)"), "p").name == family


def test_no_other_name_of_r_or_bugs_falls_on_a_family():
    stems = "bern beta bin binom cat cauchy chisq chisqr dexp dirch dirich exp f flat gamma geom"
    stems += " hyper lnorm logis mnorm mt multi multinom nbinom negbin norm par pois t unif weib"
    stems += " weibull wish"
    names = [prefix + stem for prefix in "dpqr" for stem in stems.split()]
    assert [name for name in (*names, "Dunif", "DUNIF") if family_named(name)] == ["dunif"]


@pytest.mark.parametrize(
    ("on", "kept"),
    [("(0, 3]", [1, 2, 3]), ("[0, 3)", [0, 1, 2]), ("(0.5, 2.5)", [1, 2]), ("[1, 2]", [1, 2])],
)
def test_a_round_bracket_leaves_out_a_count(on, kept):
    cut = law(read(f"k ~ Poisson(2) on {on}"), "k")
    assert cut.support.expressions == (kept[0], kept[-1])


def test_a_round_bracket_leaves_out_a_point_mass():
    grid = law(read("p ~ Discrete(0..1 by 0.25) on (0, 1]"), "p")
    assert grid.probabilities == (0, *[Rational(1, 4)] * 4)
    spike = "m ~ (1/2 PointMass(0) + 1/2 Uniform(0, 2))"
    assert law(read(f"{spike} on (0, 1)"), "m").atoms == ()
    assert law(read(f"{spike} on [0, 1)"), "m").probabilities[0] == Rational(2, 3)


@pytest.mark.parametrize(
    "lines", ["y ~ Normal(b x, sigma=3)", "convention: Normal(mean, sd); y ~ Normal(b x, 3)"]
)
def test_an_sd_for_a_vector_is_squared(lines):
    assert law(read(f"{SLOPE}; {lines}"), "y").cov.as_coeff_Mul()[0] == 9


def test_logarithms_to_other_bases():
    mean = law(read("x ~ N(log10(100) + log2(3), 1)"), "x").mean
    assert float(mean) == pytest.approx(2 + log2(3))


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        (f"{SAMPLE}; u = [3,5]; v = [1,2]; x = u - 2 v", "x", (1, 1)),
        ("a ~ N(0,1); s = sample_sd(y); y[i] ~ N(a,s^2) for i in 1..2; y = [1,3]", "s", sqrt(2)),
        ("p ~ Beta(1,1); x ~ Bin(n,p); x/n = 0.4; n = 10", "x", 4),
    ],
)
def test_data_are_worked_out_from_other_data(text, name, expected):
    assert value(read(text), name) == expected


def test_only_a_plain_statistic_is_worked_out_from_a_long_list():
    lines = "p ~ Beta(1,1)", "k ~ Bin(10^4,p)", f"y = {[2] * 2001}"
    assert value(problem(*lines, "k = sum(y)"), "k") == 4002
    assert refusal(*lines, "k = sum(y^2)").kind == "limit"


def test_a_summary_with_a_range_is_one_for_each_group():
    model = "m[j] ~ N(0,1) for j in 1..2; y[j,i] ~ N(m[j],1) for j in 1..2, i in 1..3"
    ranged = read(f"{model}; mean(y[j]) = 2 j for j in 1..2").summaries
    listed = read(f"{model}; mean(y[1]) = 2; mean(y[2]) = 4").summaries
    assert [(s.statistic, s.value) for s in ranged] == [(s.statistic, s.value) for s in listed]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("y[i] ~ N(b x[i],1) for i in 1..k; y[i] ~ N(-b x[i],1) for i in k+1..n", "xy"),
        ("y[i] ~ N(b sum(x[k] for k in 1..i),1) for i in 1..n", "xy"),
        ("b: vector(2); m = X @ b; y[i] ~ N(m[i],1) for i in 1..n", "Xy"),
    ],
)
def test_the_covariates_are_as_long_as_the_data(text, names):
    shapes = read(f"b ~ N(0,1); {text}").shapes
    assert {shapes[Symbol(name)][0] for name in names} == {Symbol("n")}


def test_made_up_data_have_a_size_for_each_group():
    model = "m[j] ~ N(0,1) for j in 1..2; y[j,i] ~ N(m[j],1) for j in 1..2, i in 1..n[j]"
    points = list(model_points(read(f"{model}; n = [2,3,4]; mean(y[1]) = 2"), {}, 3))
    assert len(points) == 3
    for point in points:
        assert tuple(map(len, point[Symbol("y")])) == point[Symbol("n")][:2]


@pytest.mark.parametrize("value", ["a = 4", "vary a in [1, 4]", "a ~ Gamma(2, 1)", "assume a > 1"])
@pytest.mark.parametrize(
    "text",
    [
        "m ~ N(c,1); c^2 = a",
        "m ~ N(c,c^2); 1/c^2 = a",
        "m ~ N(d,1); d = c + 1; (c - 1)^2 = a",
        "m ~ N(c,1); c^2 = b; b = 4 a",
        "m ~ N(0,1) on (c, oo); c^2 = a",
        "m ~ density(exp(-abs(m - c))/2); c^2 = a",
        "m[i] ~ N(c[i],1) for i in 1..n; c[i]^2 = a i for i in 1..n",
        "m ~ N(0,1); y ~ N(m,1); observe y > c; c^2 = 4; z ~ N(m,var=a)",
    ],
)
def test_a_square_with_two_roots_is_refused_whenever_its_value_comes(text, value):
    assert "More than one value of c" in refusal(*text.split("; "), value).message


@pytest.mark.parametrize(
    "text",
    [
        "t ~ Gamma(2,1); m ~ N(0,c^2); c^2 = 1/t",
        "m ~ N(0,c^2); y ~ N(m + c,1); c^2 = a",
        "m ~ N(c,sd=c); c^2 = a",
        "m ~ N(c^2,1); c^2 = a",
        "m ~ N(c,1); c^2 = a; assume c > 0",
        "m ~ N(sqrt(a),1); c^2 = a",
        "m ~ density(exp(-m^2/(2 c^2))/(c sqrt(2 pi))); c^2 = a",
        "m, t ~ kernel(exp(-m^2/c^2 - t)) on (0,1), (0,1); c^2 = a",
        "m[i] ~ N(0,c[i]^2) for i in 1..n; c[i]^2 = v[i] for i in 1..n",
        "m: vector(2); m ~ MvNormal(zeros(2), cov=c^2 eye(2)); c^2 = a",
    ],
)
def test_a_square_whose_root_is_settled_or_makes_no_difference_is_read(text):
    assert read(text).laws


def test_a_bound_is_data_for_a_prior_that_is_written_as_events():
    text = "P(t = 0.2) = 1/4, P(t = 0.5) = 3/4\nX ~ Bin(3, t)\nobserve X >= 2"
    before, after = (0.25 * 0.104, 0.75 * 0.5)
    assert float(sb.parse(text).find("P(t = 0.2)")) == pytest.approx(before / (before + after))


BULB = "r ~ Gamma(2, rate=10)\nT ~ Exponential(rate=r)\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("observe T > 5\nfind the posterior predictive median", "no future observation"),
        ("observe T > 5\nfind the predictive distribution of T", "new draw"),
        ("find the posterior predictive mean given T = 4", "no future observation"),
        ("x[i] ~ Poisson(r) for i in 1..2\nx = [1, 2]\nfind P(T > 5 and x[3] > 5)", "entry 3"),
        ("T = 1\nH0: r < 1\nH1: r > 2\nfind the probability of H0 and H1", "each hypothesis"),
    ],
)
def test_a_question_about_what_is_not_there_is_refused(text, words):
    with pytest.raises(sb.SymbayesError, match=words):
        sb.parse(BULB + text).derive()


def test_a_bound_that_was_seen_is_data():
    seen = sb.parse(BULB + "We observe T > 5")
    assert seen.find("E(r)") == Rational(2, 15)
    assert seen.check_claim("P(T > 5 | r) = exp(-5 r)").outcome == "right"
    assert seen.check_claim(r"$L(r) = r e^{-5r}$").outcome != "right"


def test_a_datum_that_is_left_out_does_not_count():
    counts = sb.parse("r ~ Gamma(2, rate=1)\ny[i] ~ Poisson(r) for i in 1..3\ny = [1, 2, 9]")
    assert counts.check_claim(r"$E(r \mid y_{-3}) = 5/3$").outcome == "right"
    assert counts.check_claim(r"$E(r \mid y_{-3}) = 3.5$").outcome == "wrong"


def test_a_numbered_draw_is_the_next_only_for_the_files_own_data():
    text = "p ~ Beta(1, 1)\nX_1, ..., X_n iid Bernoulli(p)\nx = 1, 0, 1\nfind E(X_4)"
    coin = sb.parse(text)
    assert coin.find("E(X_4)") == Rational(3, 5)
    with pytest.raises((ValueError, sb.SymbayesError, sb.NoAnswerError)):
        coin.lambdify("E(X_4)")(X=[1, 1, 1, 0, 1])
    with pytest.raises((sb.SymbayesError, sb.NoAnswerError)):
        coin.find("E(X_4 | X = [1, 1, 1, 0, 1])")


def test_a_sample_mean_is_one_for_later_questions_too():
    heights = sb.parse("m ~ N(170, 10^2)\nX_1, ..., X_n ~ N(m, 8^2)\nn = 25\nxbar = 174")
    assert heights.find("E(m - xbar)") == Rational(-4 * 64, 64 + 2500)


def test_a_mean_of_zero_beside_a_point_mass_is_found():
    spike = sb.parse("m ~ 0.5 Discrete({0: 1}) + 0.5 N(0, var=3)\nx ~ N(m, 1)\nx = 0")
    assert spike.find("Var(m)") == Rational(1, 4)


def test_a_variable_is_not_compared_with_itself_for_its_value():
    text = "p ~ Beta(2, 3)\nX ~ Bin(10, p)\nx = 4"
    sample = "m ~ N(0, 1)\nX_1, ..., X_n iid N(m, 1)\nn = 4, xbar = 1\n"
    with pytest.raises(sb.SymbayesError, match="its value"):
        sb.parse(text).find("P(X >= x | p = 0.5)")
    with pytest.raises(sb.SymbayesError, match="its value"):
        sb.parse(sample + "find P(mean(X) >= xbar | m = 0)")
    with pytest.raises(sb.SymbayesError, match="follow it"):
        sb.parse(text + "\nfind P(p > x/10)", X=7)
    assert sb.parse(text).check_claim(r"$P(X \le x \mid p) = 1$").outcome == "undecided"


def test_a_summary_follows_its_name():
    text = "m ~ N(0, 1)\nx_1, ..., x_n ~ N(m, 2^2)\nn = 4, xbar = 3\nfind P(m > xbar)"
    assert sb.parse(text, xbar=1).find("E(m)") == Rational(1, 2)
    with pytest.raises(sb.SymbayesError, match="contradicts"):
        sb.parse(text, x=[0, 2, 1, 1]).derive()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("m ~ dnorm(0, t)\nx ~ dnorm(m, 1)\nt = 1\nx = 2", "disagree"),
        (
            "p ~ Beta(2, 3)\nX_1, ..., X_n ~ Bern(p)\n7 heads and 3 tails\nvary n in [10, 20]",
            "Both",
        ),
    ],
)
def test_no_reading_rests_on_a_value_that_may_change(text, words):
    with pytest.raises(sb.SymbayesError, match=words):
        sb.parse(text)
