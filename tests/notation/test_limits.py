"""Input past a limit is refused at once, and long input below it is read."""

import cProfile

import numpy as np
import pytest
from notation.reading import problem, refusal, value

MODEL = ("p ~ Beta(a, 1)", "x ~ Binomial(10, p)", "x = 4")


@pytest.mark.parametrize(
    "lines",
    [
        ["a = 9^9^9^9"],
        ["a = 1e999999999"],
        ["a = " + "9" * 5000],
        ["a = (10^9)!"],
        ["a = Gamma(10^400)"],
        ["a = exp(exp(exp(10)))"],
        ["a = exp(10^9 log(2))"],
        ["a = (2 b)^(10^9)"],
        ["a = 2^(b + 10^9)"],
        ["b = 9", "c = b^b", "a = c^c"],
        ["b = 10^3000", "a = b b b"],
        ["a = b^(b^b)", "vary b in [2, 99]"],
        ["a = " + " * ".join(["10^3000"] * 50)],
        ["a = " + " + ".join(f"1/(10^900 + {k})" for k in range(50))],
        ["a = sin(10^100)"],
        ["a = " + "(" * 2000 + "1" + ")" * 2000],
        ["a = " + "-" * 2000 + "1"],
        ["a = " + "b^" * 2000 + "1"],
        ["a = $" + r"\frac{1}{" * 500 + "2" + "}" * 500 + "$"],
        ["a = $" + r"\log" * 2000 + " 2$"],
        ["a = a30", *(f"a{k + 1} = a{k} + sqrt(a{k})" for k in range(30))],
        ["a = a60", *(f"a{k + 1} = b a{k} + 1" for k in range(60))],
        ["a = a40", "a0 = 3", *(f"a{k + 1} = a{k} * a{k}" for k in range(40))],
        ["a = " + "max(1, [1, 2] " * 30 + ")" * 30],
        ["a = $" + r"\log(1 + " * 30 + "1" + ")^2" * 30 + "$"],
        ["a = (1"] * 100,
        ["a ~ Discrete(1..2 by 1e-9)"],
        ["vary a in 1..20000"],
        ["a = det([[1, 2], [3, 4]]^1000)"],
    ],
    ids=lambda lines: lines[0][:24],
)
def test_past_a_limit(lines):
    error = refusal(*MODEL, *lines)
    assert error.kind == "limit" and error.line


def test_large_but_ordinary_numbers_are_read():
    read = problem(*MODEL, "a = 10^300", "n = 10^7", "claim evidence() = n! exp(-n) / Gamma(n + 2)")
    assert value(read, "a") == 10**300 and len(read.claims[0].sides) == 2


def test_a_long_list_becomes_an_array():
    numbers = ", ".join(f"{k}.5" for k in range(10_000))
    read = problem("mu ~ Flat()", "x[i] ~ Normal(mu, 1) for i in 1..n", f"x = [{numbers}]")
    assert np.array_equal(value(read, "x"), np.arange(10_000) + 0.5)
    assert value(read, "n") == 10_000


def test_a_long_chain_of_definitions_needs_no_recursion():
    chain = [f"a{k} = a{k + 1}" for k in range(1050)]
    read = problem(*MODEL, "a = a0", *chain)
    assert read.laws[0].distribution.given["alpha"].name == "a1050"


@pytest.mark.parametrize(
    "line",
    [
        "p# ~ Beta(a, b); x# ~ Binomial(n, p#); observe x#; o# = 1 - p#; find E(o#)",
        "x#[i#] ~ Poisson(t#[i#]) for i# in 1..n#; assume t# > 0; u#[i#] = 2 t#[i#]",
    ],
)
def test_the_work_is_linear_in_the_statements(line):
    def calls(count):
        lines = [part for k in range(count) for part in line.replace("#", str(k)).split("; ")]
        problem(*lines)  # Fills SymPy's cache.
        with cProfile.Profile() as profile:
            read = problem(*lines)
            for name in read.definitions:
                assert read.written_out(name) != name not in read.variables
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(16) < 8.4 * calls(2)


@pytest.mark.parametrize("lines", [["a = a[1]"], ["a = b[1]", "b = 2 a[1]"]])
def test_a_cycle_through_an_index_is_refused(lines):
    assert "cycle" in refusal(*MODEL, *lines).message


def test_unclosed_quotes_are_passed_in_one_sweep():
    assert refusal(*MODEL, "a = ¤" + "“" * 200_000).kind == "syntax"
