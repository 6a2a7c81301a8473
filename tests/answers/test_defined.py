"""What has no value with positive probability gets no answer, and the right one once it has."""

from math import asin, exp, log, sin, sqrt

import pytest
from answers.asking import answer_to
from scipy import stats

import symbayes as sb

SHARE = "n ~ Binomial(2, 0.1); k ~ Binomial(n, 0.25); r = k/n; y ~ Normal(k/n, 1)"
COUNTS = "a ~ Poisson(1); b ~ Poisson(2)"
DRAWS = "n ~ Poisson(1); x[i] ~ Normal(5, 1) for i in 1..n"
ROW = "n ~ DiscreteUniform(1, 4); x[i] ~ Normal(i, 1) for i in 1..n; y ~ Normal(x[3], 1)"
SPIKE = "m ~ 0.5 Discrete({0: 1}) + 0.5 Normal(0, 1)"
PLAIN = "m ~ Normal(0, 1)"
TRIALS = "p ~ Beta(1, 1); x ~ Binomial(10, p); x = 7; z ~ Binomial(m, p)"
LEVEL = "mu ~ Normal(m, 1); x ~ Normal(mu, 1)"
SOME_TRIAL = 1 - 0.9**2


@pytest.mark.parametrize(
    ("model", "question"),
    [
        *((SHARE, f"E({g})") for g in ("k/n", "k/n | n = 0", "n k/n", "r n", "k + r - r", "y")),
        *((f"{SHARE}; s = {s}", "E(s)") for s in ("n k/n", "0/n", "k + r - r", "r^0")),
        *((SHARE, q) for q in ("E(0/n)", "n k/n", "E(n E(k/n | n))")),
        *((SHARE, q) for q in ("E(E(k | n)/n)", "E(E(r | n))", "P(r > 1/2)", "median(r)", "r")),
        (SHARE, "sum(E(r | n = j) for j in 0..2)"),
        *((COUNTS, f"E({g})") for g in ("a/(a + b)", "1/a", "log(a)", "1/(a - 1)", "a log(a)")),
        *((DRAWS, q) for q in ("E(mean(x))", "E(sum(x)/n)", "P(max(x) > 5)", "E(x[1])")),
        *((ROW, f"E({g})") for g in ("x[9]", "n | x[3] > 0", "x[3] | n = 2", "x[n + 1]", "y")),
        (ROW, "E(sum(x[i] for i in 1..3))"),
        (ROW, "E(sample_var(x))"),
        *((SPIKE, f"E({g})") for g in ("1/m^2", "log(abs(m))", "m/abs(m)")),
        *((PLAIN, f"E({g})") for g in ("sqrt(m)^2", "exp(log(m))", "1/floor(m)")),
        *((PLAIN, q) for q in ("median(sqrt(m))", "P(asin(m) > 0)")),
        (f"{SHARE}; c = -1", "E(k n^c)"),
        (TRIALS, "E(z/m | m = 0)"),
        (f"{TRIALS}; s = m z/m; y ~ Normal(s, 1); m = 0", "E(y)"),
        *((f"{COUNTS}; y ~ Normal({g}, 1); u = a^2/a", "E(y)") for g in ("a^2/a", "u")),
        (f"{PLAIN}; y ~ Normal(exp(log(m)), 1)", "E(y)"),
        (f"{PLAIN}; y ~ Normal(m^2/m, 1)", "E(y | m = 0)"),
    ],
)
def test_no_answer_where_there_may_be_no_value(model, question):
    answer = answer_to(model, f"prior {question}")
    assert answer.method == "none"
    assert "has no value" in answer.message


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        (SHARE, "E(k/n | n > 0)", 0.25),
        (SHARE, "E(y | n != 0)", 0.25),
        (SHARE, "E(E(k/n | n) | n > 0)", 0.25),
        (f"{SHARE}; s = n k/n", "E(s | n > 0)", 0.05 / SOME_TRIAL),
        (SHARE, "E(r n | n > 0)", 0.25 * 0.2 / SOME_TRIAL),
        (SHARE, "E(1{n > 0} k/n)", 0.25 * SOME_TRIAL),
        (SHARE, "E(cases(r if n > 0, 1 otherwise))", 0.25 * SOME_TRIAL + 0.81),
        (SHARE, "E(r | k > 0)", 0.25 * SOME_TRIAL / (1 - (1 - 0.1 * 0.25) ** 2)),
        (COUNTS, "E(a/(a + b) | a + b > 0)", 1 / 3),
        (COUNTS, "E(1/(a + 1))", 1 - exp(-1)),
        (f"{COUNTS}; y ~ Normal(a^2/a, 1)", "E(y | a > 0)", 1 / (1 - exp(-1))),
        (DRAWS, "E(mean(x) | n > 0)", 5),
        (ROW, "E(n | n >= 3, x[3] > 0)", 3.5),
        (ROW, "E(x[n])", 2.5),
        (ROW, "E(1{n > 1} x[2])", 1.5),
        (PLAIN, "median(sqrt(m) | m > 0)", stats.halfnorm.median() ** 0.5),
    ],
)
def test_the_value_once_that_is_ruled_out(model, question, expected):
    assert float(answer_to(model, f"prior {question}").quantity.value) == pytest.approx(expected)


def test_the_data_may_rule_it_out():
    """Given 3 heads, k is 3, 4 or 5 with weights 1/8, 4/16 and 10/32."""
    answer = answer_to("k ~ DiscreteUniform(0, 5); x ~ Binomial(k, 1/2); x = 3", "E(1/k)")
    assert float(answer.quantity.value) == pytest.approx((2 / 3 + 4 / 4 + 5 / 5) / 11)


def test_a_list_of_random_length_has_no_mean():
    assert "length of x is random" in answer_to(ROW, "prior E(x)").message


def test_a_constant_that_cancels_is_still_not_zero():
    problem = sb.parse(TRIALS.replace("; ", "\n"))
    mean = problem.lambdify("E(z/m)")
    assert mean(m=4, x=7) == pytest.approx(8 / 12)
    with pytest.raises(ValueError, match="m"):
        mean(m=0, x=7)
    none, some = answer_to(f"{TRIALS}; vary m in [0, 4]", "E(z/m)").rows
    assert none.method == "none"
    assert float(some.quantity.value) == pytest.approx(8 / 12)


def test_a_claim_needs_the_condition_too():
    problem = sb.parse("n ~ Poisson(r)\nk ~ Binomial(n, p)")
    assert problem.check_claim("prior E(k/n) = p").outcome == "undecided"
    assert problem.check_claim("prior E(k/n | n > 0) = p").outcome == "right"


@pytest.mark.parametrize(
    ("question", "in_floats"),
    [
        ("(E(mu) - m)/(x - m)", lambda mean, m, x: (mean - m) / (x - m)),
        ("E((mu - m)/(x - m))", lambda mean, m, x: (mean - m) / (x - m)),
        ("sqrt(E(mu))^2", lambda mean, m, x: sqrt(mean) ** 2),
        ("exp(log(E(mu) - 1))", lambda mean, m, x: exp(log(mean - 1))),
        ("sin(asin(E(mu)))", lambda mean, m, x: sin(asin(mean))),
        ("1/(1 + 1/E(mu))", lambda mean, m, x: 1 / (1 + 1 / mean)),
        ("0/E(mu)", lambda mean, m, x: 0 / mean),
        ("SD(mu)/E(mu)", lambda mean, m, x: sqrt(0.5) / mean),
        ("log(E(mu))", lambda mean, m, x: log(mean)),
        ("m E(mu)/m", lambda mean, m, x: m * mean / m),
        ("m E(mu/m)", lambda mean, m, x: m * mean / m),
        ("E(mu/x)", lambda mean, m, x: mean / x),
    ],
)
def test_arithmetic_has_a_value_just_where_it_has_one_in_floats(question, in_floats):
    places = [(0, 0), (1, 1), (-3, -2), (1, 4)]
    rows = answer_to(f"{LEVEL}; vary m, x in {places}", question).rows
    function = sb.parse(f"{LEVEL}; observe x".replace("; ", "\n")).lambdify(question)
    for (m, x), row in zip(places, rows, strict=True):
        try:
            expected = in_floats((m + x) / 2, m, x)
        except (ZeroDivisionError, ValueError):
            assert "has no value" in row.message
            with pytest.raises(ValueError, match=r"holds only|floats can't"):
                function(m=m, x=x)
        else:
            assert float(row.quantity.value) == pytest.approx(expected)
            assert function(m=m, x=x) == pytest.approx(expected)


def test_a_condition_is_stated_unless_the_formula_shows_it():
    model = f"{LEVEL}; observe x"
    assert not answer_to(model, "1/E(mu)").conditions
    assert [*map(str, answer_to(model, "E(mu)/E(mu)").conditions)] == ["Ne(m + x, 0)"]


def test_a_case_that_is_not_taken_may_divide_by_zero():
    answer = answer_to(f"{LEVEL}; m = 0; x = 0", "cases(1/E(mu) if E(mu) != 0, 7 otherwise)")
    assert answer.quantity.value == 7


def test_a_computed_mean_within_its_error_of_zero_is_no_divisor():
    answer = answer_to("mu ~ StudentT(3, 0, 1); x ~ Normal(mu, 1); x = 0", "1/E(mu)")
    assert "has no value" in answer.message


def test_odds_against_an_impossible_event_have_no_value():
    odds = sb.parse(TRIALS.replace("; ", "\n")).lambdify("P(z = 1)/P(z = 2)")
    assert odds(m=2) == pytest.approx(2 * 4 / 9)
    for m in (0, 1):
        with pytest.raises(ValueError, match="holds only"):
            odds(m=m)


@pytest.mark.parametrize(
    ("x", "claim", "outcome"),
    [
        (-4, "sqrt(E(mu))^2 = -2", "undecided"),
        (4, "sqrt(E(mu))^2 = 2", "right"),
        (0, "E(mu)/E(mu) = 1", "undecided"),
    ],
)
def test_a_claim_is_not_right_where_its_arithmetic_has_no_value(x, claim, outcome):
    assert sb.parse(LEVEL.replace("; ", "\n"), m=0, x=x).check_claim(claim).outcome == outcome
