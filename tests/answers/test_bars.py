"""What follows a question's bar. The values are by conjugate updates, or by SciPy's quad."""

import pytest
from answers.asking import answer_to

import symbayes as sb
from symbayes.errors import SymbayesError

COUNTS = "p ~ Beta(2, 3); x ~ Binomial(5, p); y ~ Binomial(4, p); z ~ Binomial(3, p); x = 3"
READING = "mu ~ Normal(m, s^2); x ~ Normal(mu, 1); x = 2; m = 0; s = 1"
SAMPLE = "mu ~ Normal(0, 1); x[i] ~ Normal(mu, 1) for i in 1..n; x = [1, 2, 6]"
CALLED_K = "p ~ Beta(2, 3); x ~ Binomial(k, p); x = 2; k = 5; y ~ Binomial(3, p)"
PAIR = "a ~ Normal(0, 1); b ~ Normal(0, 1)"
GROUPS = "m ~ Normal(0, 1); t[j] ~ Normal(m, 1) for j in 1..3"
LABELS = "p ~ Beta(1, 1); z[i] ~ Bernoulli(p) for i in 1..n"
CHAIN = "x[1] ~ Normal(0, 1); x[t] ~ Normal(x[t - 1], 1) for t in 2..T"
WAITS = "a ~ Exponential(1); b ~ Exponential(1)"
CENSORED = "r ~ Gamma(2, 1); z ~ Exponential(rate=r); y ~ Exponential(rate=r); observe y > 1"
APART = f"{READING}; w ~ Beta(1, 1); k ~ Bernoulli(w); u[i] ~ Uniform(0, 1) for i in 1..2"
EXPOSED = "r ~ Gamma(2, 1); x[i] ~ Poisson(r t[i]) for i in 1..n; sum(t) = 4; sum(x) = 14"
SURE_OR_NOT = "p ~ 0.5 Discrete({1: 1}) + 0.5 Beta(1, 1); x ~ Binomial(3, p); x = 3"
ALL_OR_NONE = "p ~ 0.5 Discrete({0: 1/2, 1: 1/2}) + 0.5 Beta(1, 1); x ~ Binomial(3, p); x = 3"


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        (EXPOSED, "E(r)", 16 / 5),
        (f"{EXPOSED}; n = 3", "E(r)", 16 / 5),
        (ALL_OR_NONE, "E(p | x = 1)", 2 / 5),
        (ALL_OR_NONE, "prior P(x = 3)", 1 / 4 + 1 / 8),
        (ALL_OR_NONE, "prior Var(E(p | x))", 3 / 4 * (13 / 30) ** 2 + 1 / 4 / 100),
        ("w ~ Bernoulli(0.3)", "prior E(w 0^(1 - w))", 0.3),
        ("k ~ 0.3 Binomial(2, 0.5) + 0.7 Binomial(3, 0.75)", "E(k + 1 | k < 0.8)", 1),
        (f"{SURE_OR_NOT}; y ~ Binomial(2, p)", "P(y = 2)", 0.8 + 0.2 * 4 / 6),
        (COUNTS, "E(p | y = 2) / E(p | y = 1)", 7 / 6),
        (COUNTS, "E(p | x = 1) / E(p)", 0.6),
        (COUNTS, "E(p | y = 2) / prior E(p | y = 1)", 1.5),
        (COUNTS, "E(p | x = 1) + x", 3.3),
        (COUNTS, "E(p | y + z = 3)", 8 / 17),
        (COUNTS, "E(p | y >= z)", 0.5067722305830007),
        (READING, "E(mu | m = 4) - m", 3),
        (READING, "E(mu | s^2 = 4)", 1.6),
        (READING, "E(mu - E(mu | x = 0))", 1),
        (SAMPLE, "E(mu | x = [0, 0, 4]) - E(mu)", -1.25),
        (CALLED_K, "sum(P(y = k) for k in 0..1)", 7 / 11),
        ("p ~ Beta(2, 3) on (0.6, 1); x ~ Binomial(3, p)", "P(x = 3 | p = 1/2)", 1 / 8),
        (LABELS, "E(n p | z = [1, 1, 1])", 3 * 4 / 5),
        (CHAIN, "Var(x[1] | rest, T = 1)", 1),
        (WAITS, "E(b | a > 1, b > a)", 2.5),
        (CENSORED, "E(r | z > y)", 2 / 3),
        (READING, "E((mu - d)^2 | d = 1)", 1 / 2),
        (COUNTS, "[5, 6, 9][2] E(p)", 3),
        (f"{READING}; v ~ Flat(); y ~ Normal(v, 1); y = 1", "E(mu | x)", 1),
    ],
)
def test_each_term_has_its_own_condition(model, question, expected):
    assert float(answer_to(model, question).quantity.value) == pytest.approx(expected, 1e-9)


@pytest.mark.parametrize(
    ("model", "question", "reason"),
    [
        (COUNTS, "E(p | y = 7)", "impossible"),
        (COUNTS, "E(p | 2 y = 3)", "impossible"),
        (COUNTS, "E(y | p = 1.5)", "impossible"),
        (COUNTS, "bayes_factor(p > x/5)", "no prior odds"),
        (COUNTS, "bayes_factor(p > 0.75 | p > x/8)", "has no prior"),
        (PAIR, "E(a | b = 2, b = 3)", "contradict"),
        (PAIR, "E(a | b = 2, b > 3)", "contradict"),
        (PAIR, "prior E(b | b^2 = 4)", "probability zero"),
        (PAIR, "E(b | b^2)", "whole variables"),
        (READING, "E(mu | m > 3)", "contradict"),
        (COUNTS, "E(p - E(p) | z = 2)", "inner question"),
        (SAMPLE, "E(mu | x[n])", "whole variables"),
        (GROUPS, "m, t[1] | rest", "one component"),
        (APART, "E(mu | k = 1, w > 2)", "probability"),
        (APART, "E(mu | u[1] > 2)", "probability zero"),
        (APART, "E(mu | u[i] > 2)", "probability zero"),
        (APART, "E(mu | sum(u) > 3)", "shown to exist"),
        (f"{READING}; v ~ Flat()", "E(mu)", "improper"),
        (f"{READING}; v ~ Flat()", "evidence()", "improper"),
        (COUNTS, "E(p | x < 5 or z > 2)", "isn't clear"),
        (f"{COUNTS}; y = 2", "E(p | x = y)", "isn't clear"),
        (CENSORED, "E(r | y, y = 0.5)", "Keep one"),
        (EXPOSED, "E(r | sum(t) = 7)", "contradict"),
        (GROUPS, "prior P(t[j] > 2 | t[j] > 1)", "isn't clear"),
        (f"{LABELS}; observe z", "sum(E(p | z[i]) for i in 1..n)", "not on one entry"),
    ],
)
def test_a_condition_that_cannot_be_used_gets_no_answer(model, question, reason):
    answer = answer_to(model, question)
    assert answer.method == "none"
    assert reason in answer.message


@pytest.mark.parametrize(
    ("model", "question", "reason"),
    [
        (f"{READING}; v ~ kernel(1/v); k ~ Poisson(v); k = 0", "E(mu)", "can't be normalised"),
        (
            "t[j] ~ Uniform(0, 10) for j in 1..2; x[i] ~ Uniform(0, t[g[i]]) for i in 1..n; "
            "g = [1, 2]; x = [3, 12]",
            "E(t[1])",
            "can give these data",
        ),
        (COUNTS, "E(p | 3)", "without a name"),
        (COUNTS, "[E(p | x) for x in 0..2]", "running index"),
        (READING, "max(evidence() for s in 1..3)", "running index"),
        (f"{READING}; loss = (mu - d)^2", "min(E(loss) for d in 0..1)", "running index"),
    ],
)
def test_a_part_of_the_input_that_cannot_be_used_is_not_passed_over(model, question, reason):
    with pytest.raises(SymbayesError, match=reason):
        answer_to(model, question)


THREE_COINS = "p ~ Discrete([0, 0.5, 1]); x ~ Binomial(3, p); z ~ Binomial(5, p); x = 3"
TWO_STAGES = "p ~ Beta(1, 1); q ~ Beta(1, 1); x ~ Binomial(3, p q); z ~ Binomial(5, p); x = 3"
SUMMED = "r ~ Gamma(1, 1); x[i] ~ Poisson(r) for i in 1..4; z ~ Poisson(r); sum(x) = 3"


@pytest.mark.parametrize(
    ("model", "question", "reason"),
    [
        (THREE_COINS, "E(z | p = 0)", "impossible"),
        (THREE_COINS, "z | x, p = 0", "impossible"),
        (THREE_COINS, "E(z | p = 0.25)", "leaves out"),
        (TWO_STAGES, "E(z | p = 0)", "impossible"),
        (TWO_STAGES, "E(q | p = 3 - x)", "impossible"),
        (SUMMED, "E(z | r = 0)", "impossible"),
    ],
)
def test_an_unknown_has_no_value_that_the_prior_or_the_data_rule_out(model, question, reason):
    answer = answer_to(model, question)
    assert answer.method == "none"
    assert reason in answer.message


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("E(z | p = 0.5)", 2.5),
        ("prior E(z | p = 0.25)", 1.25),
        ("P(x = 3 | p = 0)", 0),
        ("E(z | p = E(p))", 5 * (1 / 16 + 1) / (1 / 8 + 1)),
    ],
)
def test_a_sampling_law_is_asked_about_at_any_value(question, expected):
    assert float(answer_to(THREE_COINS, question).quantity.value) == pytest.approx(expected)


def test_an_event_that_replaces_a_censored_observation_says_so():
    """The predictive density is 2/(1 + y)³."""
    model = "l ~ Gamma(2, rate=1); y ~ Exponential(rate=l); observe y > 3"
    alone, both = answer_to(model, "E(y | y < 5)"), answer_to(model, "E(y | y, y < 5)")
    assert float(alone.quantity.value) == pytest.approx(5 / 7)
    assert "takes the place of y > 3" in alone.message
    assert float(both.quantity.value) == pytest.approx(3.8)
    assert both.message is None
    for point, density in ((4, 16 * 2 / 5**3), (2, 0)):
        assert float(answer_to(model, f"pdf(y, {point})").quantity.value) == pytest.approx(density)


def test_a_claim_is_not_refuted_at_exposures_that_go_against_their_total():
    verdict = sb.parse(EXPOSED.replace("; ", "\n")).check_claim("r | x ~ Gamma(16, rate=5)")
    assert verdict.outcome != "wrong"


def test_the_tower_rule_may_be_claimed_as_a_sum():
    model = sb.parse("k ~ Binomial(2, 1/3)\nx ~ Poisson(1 + k)")
    claim = "prior E(x) = sum(prior E(x | k) prior P(k) for k in 0..2)"
    assert model.check_claim(claim).outcome == "right"
