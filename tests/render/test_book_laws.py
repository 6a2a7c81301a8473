"""Laws and special functions as books write them, and the words that explain them."""

import pytest
import sympy as sp

import symbayes as sb
from symbayes.algebra.functions import StudentQuantile
from symbayes.answers.solver import solve
from symbayes.check import Marker
from symbayes.documents import DocumentChecker
from symbayes.families.registry import FAMILIES
from symbayes.notation import read_problem
from symbayes.render.formula import book_typesetter
from symbayes.render.formula.boxes import Row, literal
from symbayes.render.formula.laws import law_box
from symbayes.render.formula.linear import as_text
from symbayes.render.writing import document_of, written

COUNTS = "lambda ~ Gamma(a, rate=b)\nx[i] ~ Poisson(lambda) for i in 1..n\nobserve x\n"


def shown(source, solved=True, width=200):
    problem = read_problem(source)
    return written(document_of(solve(problem) if solved else problem), "text", width=width)


def verdicts(source, spoil=("", "")):
    problem = read_problem(source)
    checker = DocumentChecker(Marker(problem, explain=False), explain=False)
    latex = written(document_of(solve(problem)), "latex")
    assert spoil[0] in latex
    return {verdict.outcome for verdict in checker.check(latex.replace(*spoil), "tex").verdicts}


@pytest.mark.parametrize(
    ("source", "law", "words"),
    [
        ("t ~ Normal(m, s^2)", "N(m, s²)", "has mean m and variance s²"),
        ("t ~ Normal(m, precision=tau)", "N(m, 1/τ)", "and variance 1/τ"),
        ("t ~ Normal(0, sd=10)", "N(0, 10²)", "and variance 10²"),
        ("convention: Normal(mean, precision)\nt ~ Normal(m, var=4)", "N(m, 1/4)", "precision 1/4"),
        ("t ~ Gamma(a, scale=b)", "Ga(a, b)", "has shape a and scale b"),
        ("convention: Gamma(shape, rate)\nt ~ Gamma(a, scale=b)", "Ga(a, 1/b)", "and rate 1/b"),
        ("convention: Pareto(scale, shape)\nt ~ Pareto(c, k)", "Pareto(c, k)", "has shape k"),
        ("m ~ StudentT(3, c, scale=s)", "t₃(c, s²)", "squared scale s²"),
        ("t ~ NegativeBinomial(r, p, counts=trials)", "NB(r, p)", "counts the trials"),
        ("t ~ Dirichlet([1, 2, 3])", "Dir(1, 2, 3)", ""),
        ("t ~ Normal(m, s^2)\nshow Normal as $\\Phi$", "Φ(m, s²)", "Here Φ(m, s²) has"),
        (
            "t ~ Beta(mean=0.4, sd=0.1)",
            "",
            "beta distribution with mean 0.4 and standard deviation",
        ),
        ("t ~ Discrete({1: 1/4, 2: 3/4})", "", "values 1 and 2 with probabilities 1/4 and 3/4"),
        ("t ~ Jeffreys()\nx ~ Poisson(t)\nobserve x", "Po(t)", "We give t the Jeffreys prior."),
    ],
)
def test_a_law_is_written_as_in_a_book_and_explained(source, law, words):
    text = shown(source, solved=False)
    assert law in text and words in text and "=" not in text


def test_a_symbol_has_one_convention_which_is_said_once():
    text = shown("a ~ Gamma(2, rate=b)\nc ~ Gamma(3, scale=d)\nfind E(a)\nfind c")
    assert "Ga(2, b)" in text and "Ga(3, 1/d)" in text and "Ga(3, d)" not in text
    assert text.count("has shape") == 1


def test_a_second_way_of_counting_is_marked():
    laws = "x ~ Geometric(p, counts=trials)\ny ~ Geometric(p, counts=failures)"
    text = shown(laws, solved=False)
    assert "x ~ Geom(p)" in text and "counts = failures" in text


@pytest.mark.parametrize("family", [f for f in FAMILIES if not f.ranks], ids=lambda f: f.__name__)
def test_each_reading_of_each_family_can_be_written(family):
    options = {key: words[0] for key, words in family.options.items()}
    for reading in family.readings:
        law = family(**{key: sp.Symbol(f"u{k}") for k, key in enumerate(reading)}, **options)
        box = law_box(book_typesetter(), law)
        assert all(f"u{k}" in as_text(box).translate(DIGITS) for k in range(len(reading)))
        is_disputed = sum(len(other) == len(reading) for other in family.readings) > 1
        assert not (is_disputed or options) or (isinstance(box, Row) and box.gloss)


DIGITS = str.maketrans("₀₁₂₃", "0123")


@pytest.mark.parametrize(
    ("given", "value", "expected"),
    [("precision", "1.25", "N(m, 1/1.25)"), ("sd", "0.3", "N(m, 0.3²)"), ("var", "4", "N(m, 4)")],
)
def test_a_value_is_put_into_the_solutions_convention(given, value, expected):
    problem = read_problem(f"t ~ Normal(m, {given}=s)")
    law = problem.laws[0].distribution
    assert as_text(law_box(book_typesetter(problem), law, {given: literal(value)})) == expected


def test_a_gloss_uses_none_of_the_models_letters():
    text = shown(COUNTS + "find P(lambda < 1)")
    assert "F_Gamma(·; α) is the distribution function of a gamma with shape α" in text


def test_a_product_before_other_factors_is_bracketed():
    assert "[∏ᵢ λ^xᵢ e^(−λ)/xᵢ!] ·" in shown(COUNTS)


def test_a_product_over_a_short_list_is_written_in_full():
    text = shown("t ~ Beta(a, b)\ny ~ Multinomial(n, [t^2, 2 t (1 - t), (1 - t)^2])\nobserve y")
    assert "(2t(1 − t))^y₂" in text and ")ₖ" not in text


@pytest.mark.parametrize("width", [50, 60, 70])
def test_no_line_breaks_inside_a_short_bracket(width):
    text = shown("mu ~ Normal(m, t^2)\nx ~ Normal(mu, s^2)\nobserve x\nfind Var(mu)", width=width)
    for line in text.splitlines():
        assert not line.lstrip().startswith("/")
        assert "(" not in line[-8:] or ")" in line[line.rindex("(") :], line


@pytest.mark.parametrize(
    ("source", "spoil"),
    [
        (COUNTS + "find 1 + quantile(lambda, 0.9)", ("Q_{0.9}", "Q_{0.8}")),
        ("p ~ Beta(a, b)\nfind 1 + quantile(p, 0.9)", ("}_{0.9}", "}_{0.8}")),
        ("m ~ StudentT(5, c, scale=s)\nfind 1 + quantile(m, 0.9)", (" 0.9}", " 0.8}")),
        (COUNTS + "show Gamma as $\\mathcal{Z}$", ("b + n)", "b + 2n)")),
        ("m ~ Normal(0, 1) on (0, oo)\nx ~ Normal(m, 1)\nobserve x", ("{x}{2}", "{x}{3}")),
    ],
)
def test_check_reads_a_books_spelling(source, spoil):
    assert verdicts(source) == {"right"}
    assert verdicts(source, spoil) != {"right"}


def test_a_t_with_two_indices_is_no_quantile():
    problem = read_problem("r ~ Gamma(a, rate=$t_{1,2}$)")
    assert not problem.laws[0].distribution.rate.has(StudentQuantile)


def test_a_steps_reason_does_not_excuse_it_but_a_supposition_may():
    model = sb.parse("p ~ Beta(a, b)\nx ~ Binomial(n, p)\nobserve x")
    chain = r"$\pi(p|x) \propto \pi(p) p^x (1-p)^{n-x} \propto p^x (1-p)^{n-x} \quad \text{…}$"
    assert model.check_claim(chain.replace("…", "throw away constants")).outcome == "wrong"
    assert model.check_claim(chain.replace("…", "for a uniform prior")).outcome == "undecided"
