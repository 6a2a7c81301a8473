"""Each file in cases/ holds claims with their verdicts, worked out algebraically or with SciPy."""

import re
from functools import cache
from pathlib import Path

import pytest

from symbayes.check import Judge, check
from symbayes.errors import DataError
from symbayes.notation import load_problem, read_claim, read_problem

pytestmark = pytest.mark.usefixtures("without_self_check", "fewer_densities")

CASES = sorted(Path(__file__).with_name("cases").rglob("*.bayes"))
COIN = "p ~ Beta(a, b)\nx ~ Binomial(n, p)\nobserve x\n"


@cache
def judge_of(model):
    problem = read_problem(model)
    return problem, Judge(problem)


def verdict_on(model, claim):
    problem, judge = judge_of(model)
    return judge.judged(problem, read_claim(problem, claim))[0]


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_verdicts(path, monkeypatch):
    monkeypatch.setenv("SYMBAYES_DEBUG", "1")
    problem = load_problem(path)
    judge = Judge(problem, explain=False)
    found = [(c.line, judge.judged(problem, c)[0].outcome.value) for c in problem.claims]
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), start=1)
    assert found == [(k, m[1]) for k, line in lines if (m := re.search(r"#= (\w+)", line))]


def test_a_counterexample_has_allowed_values_and_both_sides_there():
    example = verdict_on(COIN, "E(p | x) = (x + a)/(n + a)").counterexample
    a, b, n, x = ({str(k): v for k, v in example.values.items()}[name] for name in "abnx")
    assert min(a, b) > 0 and x.is_Integer and 0 <= x <= n
    assert (example.left, example.right) == ((x + a) / (n + a + b), (x + a) / (n + a))


def test_a_kernel_is_refuted_by_two_points():
    example = verdict_on(COIN, "p | x propto p^(x + a) (1 - p)^(n - x + b - 1)").counterexample
    ((p, moved),) = example.moved.items()
    assert float(example.right / example.left) == pytest.approx(float(moved / example.values[p]))


def test_a_wrong_law_is_set_beside_the_true_one():
    verdict = verdict_on("p ~ Beta(1, 2)\nx ~ Binomial(9, p)\nx = 4", "p | x ~ Beta(5, 11)")
    assert "true law is Beta(alpha=5, beta=7), but the claimed one is" in verdict.message


def test_only_a_rewrite_counts_as_a_proof():
    proved = verdict_on(COIN, "E(p | x) = 1 - (n - x + b)/(n + a + b)")
    confirmed = verdict_on(COIN, "E(p | x) = B(a + x + 1, b + n - x)/B(a + x, b + n - x)")
    assert proved.proved and proved.message.startswith("Proved symbolically")
    assert not confirmed.proved
    assert re.fullmatch(r"Confirmed numerically at \d+ points, to 30 digits.", confirmed.message)


def test_a_verdict_says_which_levels_were_tried():
    model = "v ~ Exponential(rate=l)"
    density, tail = (verdict_on(model, c) for c in ("pdf(v, c) = l/e^(l c)", "P(v > c) = e^(-l c)"))
    assert density.outcome == "right"
    assert density.message.endswith("only where c is a value that v can take.")
    assert tail.outcome == "undecided" and "within the support, but not at c = -" in tail.message


@pytest.mark.parametrize(
    ("formula", "outcome"),
    [("1 - 0.667", "undecided"), ("1 - 0.617", "wrong"), ("1 - 0.7", "wrong")],
)
def test_a_decimal_inside_a_formula_may_be_rounded(formula, outcome):
    assert verdict_on("p ~ Beta(1, 2)", f"E(p) = {formula}").outcome == outcome


@pytest.mark.parametrize(("row", "outcome"), [(None, "right"), (7, "wrong"), (430, "wrong")])
def test_a_claim_about_each_row_is_tested_at_each_row(row, outcome):
    y = [2 * (k % 9) for k in range(450)]
    halves = [value // 2 + (k == row) for k, value in enumerate(y)]
    model = "t[j] ~ Normal(0, 1) for j in 1..J\ny[j] ~ Normal(t[j], 1) for j in 1..J\n"
    problem = read_problem(f"{model}y = {y}\nv = {halves}\nclaim E(t[j]) = v[j]")
    assert check(problem).outcome == outcome


def test_a_verdict_does_not_depend_on_the_claims_before_it():
    claims = ["claim E(p) = x/n", "claim p | x ~ Beta(a + x, b + n)"]
    forward, backward = (check(read_problem(COIN + "\n".join(c))) for c in (claims, claims[::-1]))
    assert [v.message for v in forward.verdicts] == [v.message for v in backward.verdicts[::-1]]


def test_a_claim_about_an_improper_posterior_is_wrong():
    model = "p ~ kernel(1/(p (1 - p))) on (0, 1)\nx ~ Binomial(5, p)\nx = 0"
    for claim in ("p | x ~ Beta(1, 5)", "E(p) = 0"):
        verdict = verdict_on(model, claim)
        assert (verdict.outcome, verdict.message) == ("wrong", "The posterior is improper.")


def test_a_numeric_truth_does_not_decide_more_digits_than_it_has():
    # mpmath's quadrature, at 40 digits.
    claim = "E(t) = 0.44579791908673653787"
    verdict = verdict_on("t ~ Normal(0, 1)\nx ~ Cauchy(t, 1)\nx = 1", claim)
    assert verdict.outcome == "undecided" and "too few to tell" in verdict.message


@pytest.mark.parametrize("claim", [r"$E(t) \approx {}$", r"${} \approx E(t)$"])
def test_a_round_number_may_be_a_rough_value_on_either_side(claim):
    model = "t ~ Gamma(412, rate=1)"
    outcomes = [verdict_on(model, claim.format(number)).outcome for number in (400, 417, 100)]
    assert outcomes == ["undecided", "wrong", "wrong"]


def test_a_fault_in_the_data_is_raised():
    with pytest.raises(DataError):
        check(read_problem("p ~ Beta(1, 1)\nx ~ Binomial(3, p)\nx = 4\nclaim E(p) = 1"))


@pytest.mark.parametrize(
    ("values", "claim", "outcome"),
    [
        ("x = 3", "E(p | x = 7) = (2 + x)/15", "undecided"),
        ("x = 3", "E(p | x = 7) = (6 + x)/15 - (x - 3)/15", "right"),
        ("observe x", "E(p | x = 7) = (2 + x)/15", "right"),
        ("observe x", "E(p | x = 7) = (3 + x)/15", "wrong"),
        ("x = 3", "E(p | x = 10 - x) = (12 - x)/15", "right"),
    ],
)
def test_a_name_that_is_set_after_a_bar_and_written_outside_it(values, claim, outcome):
    verdict = verdict_on(f"p ~ Beta(2, 3)\nx ~ Binomial(10, p)\n{values}", claim)
    assert verdict.outcome.value == outcome


POISSON = "r ~ Gamma(a, rate=b)\nx ~ Poisson(r)\nz ~ Poisson(r)\nobserve x"


@pytest.mark.parametrize(
    ("model", "claim", "outcome"),
    [
        ("k ~ Binomial(n, p)", "prior mode(k) = floor(n p + 1/2)", "wrong"),
        ("k ~ Binomial(n, p)", "prior mode(k) = floor((n + 1) p)", "right"),
        ("k ~ Binomial(n, p)", "prior mode(k) = prior median(k)", "undecided"),
        ("k ~ Poisson(l)", "prior median(k) = floor(l + 1/3)", "wrong"),
        (POISSON, "mode(z) = floor((a + x - 1)/(b + 1))", "wrong"),
    ],
)
def test_a_step_function_is_tested_beside_its_jumps(model, claim, outcome):
    assert verdict_on(model, claim).outcome.value == outcome


@pytest.mark.parametrize(
    ("claim", "outcomes"),
    [
        ("E(p | x) < 1", {"right"}),
        ("E(p | x) > x/(n + a + b)", {"right"}),
        ("E(p | x) > 1/2", {"wrong"}),
        ("Var(p | x) <= 1/12", {"wrong", "undecided"}),  # 0.0896 at a = 0.01, b = 0.6, n = x = 1
        ("Var(p | x) < 1/(4 (n + a + b + 1))", {"wrong", "undecided"}),  # Equal where the mean is ½
    ],
)
def test_an_inequality_is_right_only_if_proved(claim, outcomes):
    assert verdict_on(COIN, claim).outcome.value in outcomes


@pytest.mark.parametrize(
    ("claim", "false_verdict"),
    [
        ("P(p > 1/2) < 1", "wrong"),
        ("P(p > 1/2) >= 1", "right"),
        ("P(p > 0.5) > P(p > 0.6)", "wrong"),
    ],
)
@pytest.mark.parametrize("n", [120, 2000])
def test_sides_that_differ_far_down_are_not_taken_as_equal(claim, false_verdict, n):
    """The posterior is Beta(n + 1, 1), so P(p > c) = 1 - c^(n + 1)."""
    model = f"p ~ Beta(1, 1)\nx ~ Binomial({n}, p)\nx = {n}\n"
    assert verdict_on(model, claim).outcome.value != false_verdict


@pytest.mark.parametrize(
    ("model", "claim", "outcome"),
    [
        # Where a[k] + x[k] < 1 the formula is negative.
        (
            "a: vector(K)\np ~ Dirichlet(a)\nx ~ Multinomial(n, p)\nobserve x",
            "mode(p) = (a + x - ones(K))/(sum(a) + n - K)",
            "undecided",
        ),
        (
            "r ~ Gamma(1, 1)\nx[i] ~ Poisson(r) for i in 1..n\nobserve x",
            r"$p(x \mid r) \propto r^{x_i} e^{-r}$",
            "wrong",
        ),
        ("D ~ Bernoulli(0.2)\nT ~ Bernoulli(0.5)", "P(D | T) = 0.2", "undecided"),
    ],
)
def test_a_claim_is_not_judged_on_a_part_of_what_it_says(model, claim, outcome):
    assert verdict_on(model, claim).outcome == outcome


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        (r"\sum_{1 \le i < j \le n} 1 = n(n-1)/2", "right"),
        (r"\sum_{1 \le i \ne j \le n} 1 = n", "wrong"),
        (r"\sum_{1 \le i, j \le n} y_i y_j = (\sum_i y_i)^2", "right"),
        (r"(\sum_i y_i)^2 = \sum_i y_i^2 + \sum_{i \ne j} y_i y_j", "right"),
        (r"(\sum_i y_i)^2 = \sum_i y_i^2 + \sum_{i < j} y_i y_j", "wrong"),
        (r"\sum_{j \ne i} y_j = n \bar y - y_i", "right"),
        (r"\sum_{1 \le i < j < k \le n} 1 = n", "undecided"),
    ],
)
def test_a_sum_may_run_over_pairs(claim, outcome):
    model = "m ~ N(0, 1)\ny[i] ~ N(m, 1) for i in 1..n\nobserve y"
    assert verdict_on(model, f"${claim}$").outcome == outcome


RATES = "r ~ Gamma(2, rate=1)\nx[i] ~ Poisson(r) for i in 1..n\nobserve x"
BOUNDS = "r ~ Gamma(2, rate=3)\ny[j] ~ Exp(rate=r) for j in 1..3\nobserve y[j] > 1 for j in 1..3"
NEXT = "p ~ Beta(1, 1)\nx ~ Binomial(n, p)\nobserve x\nz[k] ~ Bernoulli(p) for k in 1..m"
SPREAD = "m ~ Normal(0, var=v)\ny ~ Normal(m, 1)\nobserve y"


@pytest.mark.parametrize(
    ("model", "claim", "outcome"),
    [
        (
            "b ~ MvNormal(zeros(2), precision=Q)",
            r"$\operatorname{Var}(b_1) = Q^{-1}_{11}$",
            "right",
        ),
        (RATES, r"$\sum_{k=0}^\infty r^k = \frac{1}{1 - r}$", "undecided"),
        (RATES, r"$\sum_{k=1}^\infty (-1)^{k+1} r^k/k = \log(1 + r)$", "undecided"),
        (RATES, r"$\prod_i r^{x_i} e^{-r} = r^{\sum x_i} e^{-r}$", "wrong"),
        (SPREAD, "argmax(evidence() for v in [0, 100]) = y^2 - 1", "wrong"),
        (SPREAD, "argmax(evidence() for v) = y^2 - 1", "undecided"),
        (BOUNDS, "r | y[1] > 1 ~ Gamma(2, rate=4)", "right"),
        (f"{RATES}\nH0: r < 1", r"$E(r | x, H_0) = (2 + \sum x_i)/(1 + n)$", "undecided"),
        (NEXT, r"$z_k | x \overset{iid}{\sim} Bern((1 + x)/(2 + n))$", "undecided"),
        (NEXT, r"$z_k | x \sim Bern((1 + x)/(2 + n))$", "right"),
        (SPREAD, "2.4 approx 2", "undecided"),
    ],
)
def test_a_claim_is_tested_where_its_usual_reading_fails(model, claim, outcome):
    assert verdict_on(model, claim).outcome == outcome
