"""Finds and plain claims."""

import pytest
import sympy as sp
from notation.reading import problem, refusal
from sympy import Rational as R

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Element, Plate
from symbayes.algebra.support import equal
from symbayes.errors import SymbayesError
from symbayes.model.claims import ImpossibleClaim, Relation, UnreadClaim
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.notation import read_claim, read_find

a, c, j, J, mu, tau, theta, y, phi = sp.symbols("a c j J mu tau theta y phi")
LINES = (
    "mu ~ Normal(0, 1)",
    "tau ~ Gamma(a, rate=1)",
    "theta[j] ~ Normal(mu, precision=tau) for j in 1..J",
    "y[j] ~ Normal(theta[j], 1) for j in 1..J",
    "phi = 1/tau",
)
MODEL = problem(*LINES, "observe y")
PRIOR = {"scope": Scope.PRIOR}


def chance(condition, **how):
    return Ask.of(Kind.PROBABILITY, condition, **how)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mu, tau", Ask.of(Kind.LAW, mu, tau)),
        ("find mu | tau, y", Ask.of(Kind.LAW, mu, given=[tau, y])),
        ("mu | a", Ask.of(Kind.LAW, mu)),
        ("prior mu, tau", Ask.of(Kind.LAW, mu, tau, **PRIOR)),
        ("theta[j] | rest", Ask.of(Kind.LAW, Element(theta, j), scope=Scope.REST)),
        ("conditionals", Ask.of(Kind.CONDITIONALS)),
        ("E(phi)", Ask.of(Kind.MEAN, phi)),
        ("E[mu]", Ask.of(Kind.MEAN, mu)),
        ("E(mu | tau = 5)", Ask.of(Kind.MEAN, mu, given=[equal(tau, 5)])),
        ("quantile(mu | tau, 95%)", Ask.of(Kind.QUANTILE, mu, R(19, 20), given=[tau])),
        ("quantile(mu, 0.5 | tau)", Ask.of(Kind.QUANTILE, mu, R(1, 2), given=[tau])),
        ("P(mu > 0, tau < 1)", chance(sp.And(mu > 0, tau < 1))),
        ("limit(mu, a -> oo)", Ask.of(Kind.LIMIT, mu, a, sp.oo)),
        ("evidence()", Ask.of(Kind.EVIDENCE)),
        ("P(mu > 0) / prior P(mu > 0)", chance(mu > 0) / chance(mu > 0, **PRIOR)),
        ("prior P(mu > 0) / P(mu > 0)", chance(mu > 0, **PRIOR) / chance(mu > 0)),
        ("prior P(mu > 0) / P(mu < 0)", chance(mu > 0, **PRIOR) / chance(mu < 0, **PRIOR)),
    ],
)
def test_finds(text, expected):
    assert read_find(MODEL, text).question == expected


def test_a_find_may_have_a_name_and_a_free_constant():
    find = read_find(MODEL, "P(mu < c) as below")
    assert (find.question, find.name) == (chance(mu < c), "below")


def test_no_find_asks_for_the_joint_law():
    assert [find.question for find in MODEL.finds] == [Ask.of(Kind.LAW)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("E(tao)", "Did you mean tau?"),
        ("a", "no distribution"),
        ("mu | tao", "no name tao"),
        ("E(y[1])", "is observed"),
        ("interval(mu, 95)", "between 0 and 1"),
        ("quantile(mu)", "quantile(p, 0.975)"),
        ("2 asymptotic(mu)", "no number"),
        ("E(theta[k])", "no range"),
        ("E(mu), E(tau)", "one question"),
        ("Mean(mu)", "Did you mean mean?"),
    ],
)
def test_refused_finds(text, words):
    with pytest.raises(SymbayesError) as caught:
        read_find(MODEL, text)
    assert words in caught.value.message


def test_with_nothing_observed_a_parameter_needs_prior_or_a_bar():
    assert "`observe y`" in refusal(*LINES, "find mu").message
    assert len(problem(*LINES, "find prior mu", "find mu | y", "find y[1]").finds) == 3


def test_a_kernel_claim_starts_with_a_density():
    claim = read_claim(MODEL, "tau | mu, theta propto tau^a on (0, 2)")
    assert claim.relations == (Relation.PROPORTIONAL,)
    assert claim.sides[0].expression == Ask.of(Kind.DENSITY, tau, given=[mu, theta])
    assert claim.sides[1].expression == tau**a * Indicator(sp.And(tau > 0, tau < 2))


@pytest.mark.parametrize(
    ("number", "place"),
    [("0.415", -3), ("-1.50", -2), ("3", None), ("1/3", None), ("44.6%", -3), ("5.49e-62", -64),
     ("5.49 * 10^(-62)", -64), ("2 * 0.25", None), ("[0.41, 0.47]", -2)],
)  # fmt: skip
def test_the_last_digit_of_a_lone_decimal(number, place):
    assert read_claim(MODEL, f"E(mu) = {number}").sides[1].last_digit == place


def test_a_claim_may_leave_out_the_keyword_that_the_model_uses():
    claim = read_claim(MODEL, "theta[j] | rest ~ Normal(0.50, 1 + tau)")
    assert claim.distribution.given == {"mean": R(1, 2), "precision": 1 + tau}
    assert (claim.last_digits, claim.plates) == ((("mean", -2),), (Plate(j, 1, J),))
    assert list(read_claim(MODEL, "tau | rest ~ Gamma(a, 2)").distribution.given) == [
        "shape",
        "rate",
    ]


def test_arguments_on_which_all_readings_agree_set_no_habit():
    read = problem("mu ~ N(0, 1)", "x ~ N(mu, 1)", "observe x", "claim mu ~ N(x/2, 1/2)")
    assert "Books disagree" in read.claims[0].reason


def test_claims_that_fail_stop_nothing_else():
    read = problem(
        *LINES,
        "claim E(mu) = (1 + a",
        "a = 2",
        "claim E(mu) = alpah",
        "claim mu ~ 1/2 N(0, 1) + 2/3 N(1, 1)",
        "claim $$E(\\mu) = 1",
        "observe y",
    )
    assert [type(c) for c in read.claims] == [
        UnreadClaim,
        UnreadClaim,
        ImpossibleClaim,
        UnreadClaim,
    ]
    assert read.values[a] == 2 and read.observed == (y,)
