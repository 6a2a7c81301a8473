"""Answer files in many habits. Each must say what its plain claims say."""

from pathlib import Path

import pytest
from notation.reading import problem, read_expression
from sympy import Symbol

from symbayes.errors import SymbayesError
from symbayes.model.claims import ChainClaim, LawClaim, UnreadClaim
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.notation import read_answer

NORMAL = problem("mu ~ N(mu_0, tau^2)", "x[i] ~ N(mu, sigma^2) for i in 1..n", "observe x")
BINOMIAL = problem("p ~ Beta(alpha, beta)", "x ~ Binomial(n, p)", "observe x")
POISSON = problem(
    "lambda ~ Gamma(a, rate=b)",
    "x[i] ~ Poisson(lambda) for i in 1..n",
    "x_new ~ Poisson(lambda)",
    "observe x",
)
PUMPS = problem(
    "beta ~ Gamma(c, rate=d)",
    "theta[i] ~ Gamma(alpha, rate=beta) for i in 1..n",
    "x[i] ~ Poisson(theta[i] t[i]) for i in 1..n",
    "observe x",
)
REGRESSION = problem(
    "X: matrix(n, p)",
    "beta ~ MvNormal(m0, cov=V0)",
    "sigma2 ~ InverseGamma(a, b)",
    "y ~ MvNormal(X @ beta, cov=sigma2 eye(n))",
    "observe y",
)
VARIANCE = "1 / (1/tau^2 + n/sigma^2)"
POSTERIOR = [f"(mu_0/tau^2 + n mean(x)/sigma^2) * {VARIANCE}", VARIANCE]
GIBBS = "inv(inv(V0) + X' @ X / sigma2)"


def answer(model, name):
    path = Path(__file__).with_name("answers") / name
    return read_answer(model, path.read_text(encoding="utf-8"), path.suffix[1:])


def same(model, found, plain):
    expected = read_expression(model, plain.replace("sum(x)", "n mean(x)"))
    total, average = (read_expression(model, text) for text in ("sum(x)", "n mean(x)"))
    return (found.xreplace({total: average}) - expected).simplify() == 0


@pytest.mark.parametrize(
    ("model", "name", "lines", "place", "parameters"),
    [
        (NORMAL, "macros.tex", [10, 13, 18, 21], 2, POSTERIOR),
        (NORMAL, "displays.md", [5, 9, 18, 18], 2, POSTERIOR),
        (NORMAL, "remarks.tex", [2, 12], 1, POSTERIOR),
        (NORMAL, "eqnarray.tex", [2, 5, 7], 2, POSTERIOR),
        (NORMAL, "primes.md", [5], 0, POSTERIOR),
        (PUMPS, "pumps.md", [2, 4, 5], 0, ["alpha + x[i]", "beta + t[i]"]),
        (POISSON, "numbers.md", [1, 3, 4, 5, 6], 0, ["a + sum(x)", "b + n"]),
    ],
)
def test_the_posterior_is_found_in_each_habit(model, name, lines, place, parameters):
    read = answer(model, name)
    assert [claim.line for claim in read.claims if not isinstance(claim, UnreadClaim)] == lines
    assert len(read.claims) == len(lines)
    given = read.claims[place].distribution.given.values()
    assert all(same(model, read.written_out(a), b) for a, b in zip(given, parameters, strict=True))


def test_matrices_defined_after_their_use():
    read = answer(REGRESSION, "gibbs.tex")
    assert [claim.distribution.name for claim in read.claims] == ["MvNormal", "InverseGamma"]
    assert read.written_out(read.claims[0].distribution.cov) == read_expression(REGRESSION, GIBBS)
    assert {str(name): read.lines[name] for name in read.definitions} == {
        "RSS": 7,
        "V_n": 9,
        "m_n": 10,
    }


def test_a_predictive_as_an_integral():
    first, second = answer(POISSON, "predictive.tex").claims
    assert [side.line for side in first.sides] == [2, 2, 3, 4]
    assert second.sides[1].expression == read_expression(
        POISSON, "lambda^x[i] exp(-lambda) 1{x[i] >= 0} / x[i]!"
    )


def test_displays_and_inline_laws_are_the_claims():
    claims = answer(BINOMIAL, "binomial.md").claims
    kinds = [LawClaim, ChainClaim, LawClaim, ChainClaim, ChainClaim, LawClaim]
    assert [type(claim) for claim in claims] == kinds
    assert claims[2].subject == Ask.of(Kind.LAW, Symbol("p"), scope=Scope.PRIOR)


def test_a_display_that_starts_with_a_sign_goes_on():
    chain = answer(NORMAL, "displays.md").claims[1]
    assert [side.line for side in chain.sides] == [9, 9, 13]


@pytest.mark.parametrize(
    ("text", "reasons"),
    [
        (r"$$a = b + 1$$ $$b = a$$", ["cycle", "cycle"]),
        (r"$$a = \foo$$ $$p|x \sim Be(a, 1)$$", ["not known", "no name a"]),
        (r"$$E(p) = (1$$ $$= 2$$", ["never closed", "was not read"]),
        ("$$E(p) = 1\n\nThis is the end.", ["never closed"]),
        (r"\newcommand{\a}{\a\a} $$\a = 1$$", ["too many"]),
    ],
)
def test_what_is_not_read_is_listed(text, reasons):
    claims = read_answer(BINOMIAL, text, "tex").claims
    assert len(claims) == len(reasons)
    assert all(words in claim.reason for claim, words in zip(claims, reasons, strict=True))


def test_a_name_whose_definition_fails_is_not_taken_for_an_entry():
    claims = read_answer(PUMPS, r"$$\theta_n = \foo$$ $$E(\beta|x) = \theta_n$$", "md").claims
    assert "no name theta_n" in claims[1].reason


def test_a_second_definition_is_a_claim():
    read = read_answer(BINOMIAL, "$$a = x$$\n$$a = x + 1$$", "md")
    assert (read.definitions, [c.line for c in read.claims]) == ({Symbol("a"): Symbol("x")}, [2])


def test_a_rounded_definition_keeps_its_last_digit():
    (claim,) = read_answer(BINOMIAL, r"$a = 2.35$ in $p|x \sim Be(a, 1)$", "md").claims
    assert claim.last_digits == (("alpha", -2),)


def test_a_plain_answer_holds_claims_and_definitions():
    read = read_answer(BINOMIAL, "claim p ~ Beta(a, 1)\na = s + alpha\ns = x", "bayes")
    assert list(map(str, read.definitions)) == ["s", "a"] and read.lines[Symbol("a")] == 2
    assert read.claims[0].subject.scope is Scope.DATA and read.finds == BINOMIAL.finds
    with pytest.raises(SymbayesError, match="can't change the exercise"):
        read_answer(BINOMIAL, "assume alpha > 1", "bayes")
