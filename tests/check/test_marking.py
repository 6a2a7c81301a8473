"""Answers to an exercise. Those in answers/ are right, and each is typed in another way."""

from functools import cache
from pathlib import Path

import pytest

from symbayes.check import Marker
from symbayes.documents import DocumentChecker
from symbayes.notation import load_problem, read_answer, read_problem

pytestmark = pytest.mark.usefixtures("without_self_check", "few_points")

ANSWERS = Path(__file__).with_name("answers")
COIN = "p ~ Beta(alpha, beta)\nx ~ Binomial(n, p)\nobserve x\nfind p\nfind E(p)"
PAIR = """tau ~ Gamma(a, rate=b)
mu ~ Normal(0, precision=tau)
x ~ Normal(mu, precision=tau)
observe x
find mu, tau"""
MISPRINT = r"""Successes are counted by $x \sim B(n, p)$, and we start from
$$p \sim Be(\alpha, \beta).$$
By Bayes' rule,
$$\begin{aligned} \pi(p|x) &\propto \pi(x|p)\pi(p) \\
&= \binom{n}{x} p^x (1-p)^{n-x} B(\alpha, \beta) p^{\alpha-1} (1-p)^{\beta-1} \\
&\propto p^{x+\alpha-1} (1-p)^{n-x+\beta-1} \end{aligned}$$
and therefore
$$p|x \sim Be(x + \alpha, n - x + \beta).$$
"""


@cache
def marker_of(exercise):
    problem = load_problem(exercise) if isinstance(exercise, Path) else read_problem(exercise)
    return Marker(problem, explain=False)


def marked(exercise, text, kind="md"):
    marker = marker_of(exercise)
    if kind == "bayes":
        return marker.mark(read_answer(marker.exercise, text))
    return DocumentChecker(marker, explain=False).check(text, kind)


def grades(report):
    return [mark.grade for mark in report.marks]


@pytest.mark.parametrize("path", sorted(ANSWERS.glob("*-*")), ids=lambda path: path.name)
def test_latex_as_people_type_it(path):
    exercise = ANSWERS / f"{path.stem.split('-')[0]}.bayes"
    report = marked(exercise, path.read_text(encoding="utf-8"), path.suffix[1:])
    assert [v.message for v in report.verdicts if v.outcome != "right"] == []
    assert set(grades(report)) == {"right"}


def test_a_misprint_is_found_and_the_posterior_still_earns_its_mark():
    report = marked(COIN, MISPRINT)
    assert [(v.line, v.outcome, v.matched) for v in report.verdicts] == [
        (1, "right", "model"),
        (2, "right", "prior"),
        (5, "wrong", None),
        (8, "right", None),
    ]
    assert (grades(report), report.first_wrong_line) == (["right", "unanswered"], 5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"$$\pi(p|x) \propto \pi(x|p)\pi(p)$$ $$E(p|x) = E(p|x)$$", "unanswered unanswered"),
        (
            r"$p \sim Be(\alpha, \beta)$ $$E(p) = \frac{\alpha}{\alpha+\beta}$$",
            "unanswered unanswered",
        ),
        (r"$p \sim Be(\alpha + x, \beta + n - x)$", "right unanswered"),
        (r"$p \sim Be(\alpha + x, \beta + n)$ $$E(p) = x/n$$", "wrong wrong"),
        (r"$$\pi(p|x) \propto p^{x+\alpha-1} (1-p)^{n-x+\beta-1}$$", "right unanswered"),
        (r"$p|x \sim Be(\alpha + x, \beta + n - x)$ or $p|x \sim Be(x, n)$", "wrong unanswered"),
        (r"$$E(p|x) = \frac{x}{n} = \frac{x+\alpha}{n+\alpha+\beta}$$", "unanswered right"),
        (r"$$E(p|x) \approx \frac{x}{n}$$", "unanswered undecided"),
        (r"$$\log\pi(p|x) = (x+\alpha)\log p + C$$", "wrong unanswered"),
        (r"$$E(p|x) > 0$$", "unanswered unanswered"),
        (r"$$E(p|x) = \frac{x+\alpha}{n+\alpha+\beta} > 0$$", "unanswered right"),
        (r"$$E(p|x) = \frac{x+\alpha}{1+\alpha+\beta}, 0 < n < 2$$", "unanswered undecided"),
    ],
)
def test_marks(text, expected):
    assert grades(marked(COIN, text)) == expected.split()


@pytest.mark.parametrize(("first", "grade"), [(0, "right"), (1, "unanswered")])
def test_a_mass_function_answers_for_the_law(first, grade):
    exercise = "p ~ Beta(1, 1)\ny ~ Binomial(2, p)\nfind prior y"
    text = f"prior P(y = k) = 1/3 for k in {first}..2"
    assert grades(marked(exercise, text, "bayes")) == [grade]


def test_in_a_bayes_answer_prior_means_the_prior():
    report = marked(COIN, "prior E(p) = (x + alpha)/(n + alpha + beta)", "bayes")
    assert (report.outcome, grades(report)) == ("wrong", ["unanswered", "unanswered"])


def test_an_answer_for_another_prior_is_not_marked_wrong():
    text = r"claim $E(p|x) = \frac{x+1}{n+2} \quad \text{for a uniform prior}$"
    assert grades(marked(COIN, text, "bayes")) == ["unanswered", "undecided"]


def test_a_joint_law_may_be_given_in_factors():
    first = "tau | x ~ Gamma(a + 1/2, rate=b + x^2/4)\n"
    second = "mu | tau, x ~ Normal(x/2, precision=2 tau)"
    assert grades(marked(PAIR, first + second, "bayes")) == ["right"]
    assert grades(marked(PAIR, first, "bayes")) == ["unanswered"]


def test_a_verdict_gives_the_lines_of_its_definitions():
    text = "$p|x \\sim Be(A, C)$ with\n$A = \\alpha + x$,\n$m = n$ and\n$C = \\beta + m$"
    verdict, _ = marked(COIN, text).verdicts
    assert verdict.outcome == "wrong"
    assert {str(k): line for k, line in verdict.definitions.items()} == {"A": 2, "m": 3, "C": 4}


@pytest.mark.parametrize("text", [r"$$\alpha = 1$$", r"$$\frac{x}{p} - \frac{n-x}{1-p} = 0$$"])
def test_an_equation_that_may_only_be_posed_is_not_called_wrong(text):
    assert marked(COIN, text).outcome == "undecided"


@pytest.mark.parametrize(
    ("condition", "grade"),
    [("k <= 3", "right"), ("k <= 2", "unanswered"), ("k != 1", "unanswered")],
)
def test_a_mass_function_earns_its_mark_only_for_all_the_values(condition, grade):
    exercise = "p ~ Beta(1, 1)\ny ~ Binomial(3, p)\nfind y"
    report = marked(exercise, f"claim P(y = k) = 1/4 on {condition}", "bayes")
    assert ([v.outcome for v in report.verdicts], grades(report)) == (["right"], [grade])
