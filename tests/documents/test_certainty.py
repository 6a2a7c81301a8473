"""A failing formula is called wrong only with evidence that it was read as it was meant."""

import pytest
import sympy as sp
from documents.marked import COIN, COUNTS, NORMAL, REGRESSION, TOSSES, checked, outcomes

from symbayes.check.senses import in_whole_variables
from symbayes.model.questions import Ask, Kind
from symbayes.notation import read_problem

JOINT = r"p(k|r) p(r) \propto "


@pytest.mark.parametrize(
    ("model", "text"),
    [
        # One change, of a kind that has no name among the slips.
        (COUNTS, r"$p(k|r) = \prod_i r^{k_i} e^{-r}/r!$"),
        (COUNTS, r"$p(k|r) = \sum_i r^{k_i} e^{-r}/k_i!$"),
        (NORMAL, r"$p(x|\mu) \propto \prod_i e^{-(x_i - \mu)/(2\sigma^2)}$"),
        (NORMAL, r"$(\mu - \mu_0)^2 = \mu^2 - 2\mu + \mu_0^2$"),
        # Two changes, but right in each of u, v and k.
        (COUNTS, rf"${JOINT} r^{{u + \sum k_i + 3}} e^{{-(v + n + 3) r}}$"),
        # Plain answers, however far off.
        (COIN, r"$p|x \sim N(x, n)$"),
        (COIN, r"$E(p|x) = x^2 n/\beta$"),
        (TOSSES, r"$p(p|x) \propto p^2 (1-p)^{11}$"),
        (COIN, r"$3/4 + 1/8 = 0.3$"),
    ],
)
def test_what_is_nearly_true_or_is_a_plain_answer_is_wrong(model, text):
    assert outcomes(model, text) == "wrong"


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (COUNTS, rf"${JOINT} u + r \sum k_i + v^r$"),
        (COUNTS, r"$p(k_i) = k_i u^v$"),
        (COIN, r"$p(x|p) = 0$"),
        (COUNTS, r"$E(k) = u/(u + v)$"),
    ],
)
def test_what_is_far_from_any_truth_is_undecided_with_its_counterexample(model, text):
    (verdict,) = checked(model, text).verdicts
    assert verdict.outcome == "undecided"
    assert "may have been misread" in verdict.message and ", but the" in verdict.message


def test_a_kernel_from_which_a_wrong_answer_follows_was_read_as_it_was_meant():
    kernel = r"$$p(r|k) \propto p(k|r) p(r) \propto r^{uv - 1} e^{-r \sum k_i^2 - r}$$"
    assert outcomes(COUNTS, kernel) == "undecided"
    answer = r" So $r|k \sim Ga(uv, 1 + \sum k_i^2)$."
    assert outcomes(COUNTS, kernel + answer) == "wrong wrong"


def test_a_claim_that_may_have_been_misread_loses_no_mark():
    report = checked(COIN, r"$E(p|x) = \frac{\alpha + x}{T}$")
    assert [mark.grade for mark in report.marks] == ["unanswered", "undecided"]


def test_a_value_that_comes_later_is_used_whatever_its_digits():
    assert outcomes(COIN, r"$E(p) = \alpha/(\alpha + 12)$, where $\beta = 12$.") == "right"


def test_a_row_is_not_taken_for_a_column():
    assert outcomes(REGRESSION, r"$(X^T y)^T = y^T X$ but $X^T y = y^T X$") == "right undecided"


def test_an_integral_over_a_vector_that_cannot_be_done_is_undecided_in_the_marks_too():
    text = (
        r"$p(\sigma^2|y) \propto \int p(y|\beta, \sigma^2) \beta^T\beta d\beta \propto \sigma^{-n}$"
    )
    assert outcomes(REGRESSION, text) == "undecided"


def test_a_point_at_which_a_count_is_not_whole_refutes_nothing():
    assert "wrong" not in outcomes(None, r"$$\prod_{j=1}^M c^2 = c^{2M}$$")


POSTERIOR = r"p(r|k) \propto p(k|r) p(r)"
KERNEL = r"r^{\sum k_i} e^{-nr} r^{u-1} e^{-vr}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (rf"{POSTERIOR} = {KERNEL}", "right"),
        (rf"{POSTERIOR} = v^u {KERNEL}", "undecided"),
        (rf"{POSTERIOR} = r {KERNEL}", "undecided"),
        (rf"{POSTERIOR} = {KERNEL} = r^{{u + \sum k_i}} e^{{-(n + v) r}}", "wrong"),
        (r"p(r) = r^{u-1} e^{-vr}", "wrong"),
    ],
)
def test_after_a_proportion_an_equals_sign_may_drop_a_constant(text, expected):
    assert outcomes(COUNTS, f"$${text}$$") == expected


def test_a_condition_that_covers_part_of_the_support_does_not_spoil_a_true_formula():
    mass = r"r^{k_i} e^{-r}/k_i!"
    assert outcomes(COUNTS, rf"$$p(k_i|r) = {mass} \text{{ for }} k_i > 0$$") == "undecided"
    assert outcomes(COUNTS, rf"$$p(k_i|r) = r {mass} \text{{ for }} k_i \ge 0$$") == "wrong"
    cases = rf"\begin{{cases}} {mass} & k_i > 0 \\ 0 & \text{{otherwise}} \end{{cases}}"
    assert "right" not in outcomes(COUNTS, f"$$p(k_i|r) = {cases}$$")


def test_sound_arithmetic_does_not_make_a_wrong_answer_right():
    text = "The posterior is $Beta(2 + {}, 3 + 3) = Beta({}, 6)$."
    assert set(outcomes(TOSSES, text.format(7, 9)).split()) == {"right"}
    assert "right" not in outcomes(TOSSES, text.format(6, 8))
    assert outcomes(TOSSES, "The posterior mean is $9/15 = 0.6$.") == "right"
    assert "right" not in outcomes(TOSSES, "The posterior mean is $12/15 = 0.8$.")


GROUPS = (
    "m ~ Flat(); w ~ kernel(1/sqrt(w)) on (0, oo); a[g] ~ N(m, var=w) for g in 1..G; "
    "x[g, i] ~ N(a[g], var=1) for g in 1..G, i in 1..n; observe x; find conditionals"
)


@pytest.mark.parametrize("entry", ["x_{gi}", "x_{ig}"])
def test_the_group_may_be_either_index(entry):
    assert outcomes(GROUPS, rf"$p({entry}|a_g) \propto e^{{-({entry} - a_g)^2/2}}$") == "right"
    assert outcomes(GROUPS, rf"$p({entry}|a_g) \propto e^{{-({entry} + a_g)^2/2}}$") != "right"


def test_a_law_is_not_refuted_at_a_size_for_which_there_is_none():
    law = r"$w | m, a \sim IG({}, \sum_g (a_g - m)^2/2)$"
    assert outcomes(GROUPS, law.format("(G - 1)/2")) == "right"
    assert outcomes(GROUPS, law.format("(G - 2)/2")) == "wrong"


@pytest.mark.parametrize("d", ["d", r"\mathrm{d}", r"\text{d}"])
def test_a_differential_is_not_taken_for_a_product(d):
    assert "wrong" not in outcomes(COUNTS, rf"Put $z = r^2$. Then $${d}z = 2 r \, {d}r$$")


def test_a_bound_on_a_sample_size_is_no_claim_about_the_size_at_hand():
    model = "m ~ Normal(0, var=64); x[i] ~ Normal(m, var=144) for i in 1..n; n = 9; mean(x) = 1"
    assert outcomes(model, r"We need $$n \ge 144 (1/4 - 1/64)$$") == ""
    assert outcomes(model, r"So $$E(m|x) \ge n$$") == "wrong"


STATED = r"$x \sim Bin(n, t)$ and $t \sim Be(a, b)$. "


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (STATED + r"$p(t|x) \propto t^{a + x - 1} (1 - t)^{b + n - 1}$", "wrong"),
        (STATED + r"$t|x \sim Be(x^2, n a b)$", "wrong"),
        (STATED + r"$E(t|x) = x^2 n/b$", "undecided"),
        # The same slip, but the prior is stated only afterwards.
        (r"$x \sim Bin(n, t)$, $t|x \sim Be(a + x, b + n)$ if $t \sim Be(a, b)$", "undecided"),
    ],
)
def test_a_draft_refutes_only_by_laws_that_earlier_formulas_bear_out(text, expected):
    found = outcomes(None, text).split()
    assert expected in found and ("wrong" in found) == (expected == "wrong")


@pytest.mark.parametrize("model", [None, COIN])
@pytest.mark.parametrize(
    "text",
    [
        r"The prevalence is $\pi = 0.98$, and the step $e = 0.2$.",
        r"First $w_1 = w_2 = 0.25$, and second $w_1 = w_2 = 0.45$.",
        r"$\hat{r}_1^0 = 1/9$",
        r"$0.1303/0.068 = 1.91$",
        r"$\hat{p}_{MAP} = (\alpha + x - 1)/(\alpha + \beta + n - 2)$",
    ],
)
def test_new_values_cut_decimals_and_inner_modes_are_not_wrong(model, text):
    assert "wrong" not in outcomes(model, text)


def test_further_down_a_log_density_a_proportion_may_drop_a_term():
    text = r"$\log p(k_i|r) = k_i \log r - r - \log k_i! \propto k_i \log r {} r$"
    assert outcomes(COUNTS, text.replace("{}", "-")) == "right"
    assert outcomes(COUNTS, text.replace("{}", "+")) != "right"


PRECISION = (
    r"Let $x \sim N(\mu, \sigma^2)$, $\omega = @$ and $\omega \sim Ga(a, b)$. "
    r"Then $$f(x|\mu, \omega) = \sqrt{\frac{\omega}{2\pi}} \exp(-\frac{\omega}{2}(x-\mu)^2)$$"
)
THINNED = (
    r"$N \sim Po(m)$, $y \sim Bin(N, t)$, $t \sim U(0, 1)$, $p(m, t) \propto @$, "
    r"$p(N|m) p(m) \propto m^{N-1} e^{-m}/N!$"
)


@pytest.mark.parametrize(
    ("text", "doubtful", "plain"),
    [
        ("The probability that the share is @ $2/7 = 0.5579$", "less than", ""),
        (PRECISION, r"1\sigma^2", r"\sigma^2"),
        (THINNED, "c/l", "1"),
    ],
)
def test_a_failure_that_may_lie_before_the_formula_is_not_its_own(text, doubtful, plain):
    assert outcomes(None, text.replace("@", doubtful)).split()[-1] == "undecided"
    assert outcomes(None, text.replace("@", plain)).split()[-1] == "wrong"


def test_an_event_with_no_variable_in_it_keeps_its_operand():
    event = sp.Eq(sp.Symbol("a"), sp.Symbol("b"))
    ask = Ask.of(Kind.PROBABILITY, event)
    assert in_whole_variables(read_problem("p ~ Beta(1, 1)"), ask).operands == (event,)
