"""A formula is held to what its sentence calls it. TOSSES takes Beta(2, 3) to Beta(9, 6)."""

import pytest
from documents.marked import COUNTS, TOSSES, checked, outcomes

from symbayes.render.verdict_records import report_json

DRAW = "mu ~ N(0, 1); x ~ N(mu, 1); z ~ N(mu, 1); x = 2; find z"
SHARES = "w ~ Dirichlet(a); c ~ Multinomial(n, w); observe c"
KERNEL, LOG_KERNEL = r"r^{\sum k_i} e^{-n r}", r"\sum k_i \log r - n r"


@pytest.mark.parametrize(
    ("model", "text", "expected"),
    [
        (TOSSES, r"The prior mean is $E(p) = 0.6$.", "wrong"),
        (TOSSES, r"The prior mean is $E(p) = 0.4$.", "right"),
        (TOSSES, r"A priori, $E(p) = 0.6$.", "wrong"),
        (TOSSES, r"The posterior probability is $P(p > 0.5) = 0.3125$.", "wrong"),
        (TOSSES, r"The posterior variance is $Var(p) = E(p^2) - E(p)^2 = 0.015$.", "right"),
        (TOSSES, r"Using the prior, the mean is $E(p) = 0.6$.", "right"),
        (TOSSES, r"Multiply the likelihood and the prior: $p \sim Beta(9, 6)$.", "right"),
        (TOSSES, r"The average of $0.7$ and the prior mean is $E(p|x) = 0.6$.", "right"),
        (TOSSES, r"The prior mean becomes $E(p) = 0.6$.", "right"),
        (TOSSES, r"The prior mean is $$E(p) = 0.4, \quad E(p|x) = 0.6$$", "right right"),
        (TOSSES, r"Take it as the prior. The prior mean is $E(p) = 0.6$.", "undecided"),
        (TOSSES, r"The posterior mean is not $E(p|x) = 0.4$.", "undecided"),
        (DRAW, r"The prior predictive distribution is $z \sim N(1, 1.5)$.", "wrong"),
        (DRAW, r"The posterior predictive is $z \sim N(\mu, 1)$.", "undecided"),
        (DRAW, r"The posterior variance of $z$ is $Var(\mu|x) = 0.5$.", "undecided"),
        (COUNTS, rf"The log-likelihood is $\ell(r) \propto {KERNEL}$.", "undecided"),
        (COUNTS, rf"The log-likelihood is $\ell(r) = {LOG_KERNEL} + \text{{const}}$.", "right"),
        (COUNTS, rf"The likelihood is $\ell(r) \propto {KERNEL}$.", "right"),
        (SHARES, r"$E[w_k|c] = \frac{a_k + c_k}{\sum_j a_j + c_j}$", "undecided"),
        (TOSSES, r"$E(p|x) = 60$%. $E(p|x) = 0.6$\%.", "right wrong"),
        (TOSSES, r"$E(p|x) = 9$/15. Thus 1 - $E(p|x) = 0.4$.", "undecided undecided"),
        (TOSSES, r"After two more successes, the posterior is $Beta(11, 6)$.", "undecided"),
        (TOSSES, r"For failures, $p|x \sim Beta(6, 9)$.", "undecided"),
        (TOSSES, "With two more:\n\n- $E(p|x) = 11/17$\n- $11/17 = 0.9$", "undecided wrong"),
        (TOSSES, r"$E(p|x) = 9$ out of 15.", "undecided"),
        (TOSSES, r"Hence, by Bayes' rule, we get $E(p|x) = 0.7$.", "wrong"),
        (TOSSES, r"After some thought, $E(p|x) = 0.6$.", "right"),
        (TOSSES, r"So ~~$E(p|x) = 0.7$~~ $E(p|x) = 0.6$.", "right"),
        (DRAW, r"$\mu|x \sim N(1, 0.5)$, where 0.5 is the standard deviation.", "undecided"),
    ],
)
def test_only_the_subject_of_a_formula_bars_its_readings(model, text, expected):
    assert outcomes(model, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        r"The prior mean is $0.6$.",
        r"The prior mean is $E(p|x) = 0.6$.",
        r"The prior is $p \sim Beta(9, 6)$.",
        r"The posterior variance is $E(p|x) = 0.6$.",
        r"The posterior mean is not $E(p|x) = 0.6$.",
    ],
)
def test_a_barred_reading_is_not_right_and_earns_no_mark(text):
    report = checked(TOSSES, text)
    assert [verdict.outcome.value for verdict in report.verdicts] == ["undecided"]
    assert {mark.grade.value for mark in report.marks} == {"unanswered"}


@pytest.mark.parametrize(
    "text",
    [
        r"The square of the posterior mean is $0.6$.",
        r"The posterior mean is $0.6$ higher than the prior mean.",
        r"After two more successes, the posterior is $Beta(9, 6)$.",
    ],
)
def test_a_bare_value_among_other_words_is_no_claim(text):
    report = checked(TOSSES, text)
    assert not report.verdicts
    assert {mark.grade.value for mark in report.marks} == {"unanswered"}


def test_a_formula_earns_no_mark_after_a_clause_that_may_change_the_data():
    report = checked(TOSSES, r"After two more successes, $E(p|x) = 0.6$.")
    assert {mark.grade.value for mark in report.marks} == {"unanswered"}


def test_a_right_answer_carries_its_conditions():
    """The mean of 1/p under Beta(s, t) is (s + t - 1)/(s - 1), and is infinite unless s > 1."""
    report = checked("p ~ Beta(a, b); x ~ Binomial(n, p); observe x", "$E(1/p|x) = n$", "md", True)
    assert report_json(report)["claims"][0]["answer"].endswith(", x + a > 1")
