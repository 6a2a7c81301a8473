"""The JSON of an answer."""

import mpmath
import pytest
from scipy import stats
from sympy import Symbol, Tuple

from symbayes.answers.answer import Answer, Quantity, Solution
from symbayes.answers.result import Method
from symbayes.answers.solver import solve
from symbayes.model.problem import Find, Problem
from symbayes.notation import read_problem
from symbayes.render.json_lines import answers_json

COIN = "p ~ Beta(a, 1)\nx ~ Binomial(10, p)\n"


def answers(text):
    return answers_json(solve(read_problem(text)))


def test_a_law_has_its_family_and_parameters_and_a_summary_its_exact_value():
    law, mean = answers(COIN + "x = 7\na = 1\nfind p\nfind E(p)")
    assert (law["question"], law["method"], law["family"]) == ("p | x", "exact", "Beta")
    assert {key: (p["exact"], p["value"]) for key, p in law["parameters"].items()} == {
        "alpha": ("8", 8),
        "beta": ("4", 4),
    }
    assert (mean["question"], mean["exact"], mean["checked"]) == ("E(p | x)", "2/3", True)
    assert mean["value"] == pytest.approx(2 / 3)


def test_the_value_is_null_while_symbols_remain():
    (mean,) = answers(COIN + "observe x\nfind E(p)")
    assert (mean["exact"], mean["value"]) == ("(x + a)/(a + 11)", None)


def test_vary_gives_a_value_for_each_row():
    (median,) = answers(COIN + "x = 7\nvary a in [1, 5]\nfind median(p)")
    assert median["value"] == pytest.approx([stats.beta(7 + a, 4).median() for a in (1, 5)])


def test_a_mixture_lists_its_components():
    model = "m ~ 1/2 Normal(0, 1) + 1/2 Normal(4, 1)\nx ~ Normal(m, 1)\nx = 2\nfind m"
    (law,) = answers(model)
    assert [part["parameters"]["mean"]["value"] for part in law["components"]] == [1, 3]
    assert law["parameters"]["weights"]["value"] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("value", "expected", "decimal"),
    [
        (mpmath.inf, "inf", None),
        ([-mpmath.inf, mpmath.nan], ["-inf", "undefined"], None),
        (mpmath.mpf(2) ** -2000, 0, "8.7098098162172167e-603"),
        (mpmath.mpf(2) ** 2000, None, "1.1481306952742545e+602"),
    ],
)
def test_numbers_that_are_no_floats(value, expected, decimal):
    answer = Answer(Find(Symbol("q")), Symbol("q"), Method.EXACT, Quantity(value=value))
    (found,) = answers_json(Solution(Problem(()), (answer,)))
    assert (found["value"], found.get("decimal")) == (expected, decimal)


def test_a_formula_too_large_to_read_leaves_its_value_alone():
    nested = Symbol("q")
    for _ in range(40):
        nested = Tuple(nested, nested)
    answer = Answer(Find(Symbol("q")), Symbol("q"), Method.EXACT, Quantity(exact=nested, value=2))
    (found,) = answers_json(Solution(Problem(()), (answer,)))
    assert (found["exact"], found["value"]) == (None, 2)
