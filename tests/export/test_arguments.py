"""Generated code at arguments for which `derive` has another sign, or no answer."""

import numpy as np
import pytest
from generated import python_for
from scipy import special

import symbayes as sb

pytestmark = pytest.mark.usefixtures("without_self_check")

COUNTS = "r ~ Gamma(2, rate=1)\nx[i] ~ Poisson(r) for i in 1..n\nobserve x\n"


@pytest.mark.parametrize(
    ("factor", "expected"),
    [
        ("Gamma(c)", special.gamma),
        ("choose(c, 3)", lambda c: c * (c - 1) * (c - 2) / 6),
        ("B(c, 2)", lambda c: 1 / (c * (c + 1))),
    ],
)
def test_gamma_functions_keep_their_sign(factor, expected):
    c = np.array([-2.5, -1.25, -0.5, 1.5, 4.0])
    found = sb.parse(COUNTS).lambdify(f"E(r) {factor}")(x=[4], c=c)
    assert found == pytest.approx(3 * expected(c))


def test_a_written_mass_with_a_negative_binomial_coefficient_is_refused():
    law = "k ~ mass(choose(k + r - 1, k) p^r (1 - p)^k) on 0..oo"
    mean = sb.parse(f"p ~ Beta(2, 2)\n{law}\nobserve k\nr = 3").lambdify("E(p)")
    assert mean(k=1, r=0.5) == pytest.approx(2.5 / 5.5)
    with pytest.raises(ValueError, match="r"):
        mean(k=0, r=-0.5)


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
@pytest.mark.parametrize("question", ["interval(r, c)", "E(r) + logit(c)"])
def test_no_answer_is_an_error(question, backend):
    with pytest.raises(ValueError, match=r"level|six digits|no value"):
        sb.parse(COUNTS).lambdify(question, backend=backend)(x=[4], c=-0.5)


def test_data_must_be_real_numbers_or_their_own_statistics():
    module, other = python_for(COUNTS), python_for(COUNTS.replace("2", "3"))
    for data in (np.array([1j]), np.array([1], "m8[D]"), other.statistics(x=[1, 3])):
        with pytest.raises(ValueError, match="x must"):
            module.posterior(x=data)
    with pytest.raises(ValueError, match="another n"):
        module.posterior(x=module.statistics(x=[1, 3]), n=5)


def test_a_name_says_which_question_it_answers():
    questions = ["P(u > v)", "P(u < v)", "E(v - u)", "E(u | u > 0)", "P(u > 1)", "P(u < 1)"]
    text = "u ~ Normal(0, 1)\nv ~ Normal(1, 1)\nx ~ Normal(u, 1)\nobserve x\n"
    module = python_for(text + "".join(f"find {each}\n" for each in questions))
    assert module.probability_u_above_v(x=0) == pytest.approx(special.ndtr(-1 / np.sqrt(1.5)))
    assert module.probability_u_below_1(x=0) == pytest.approx(special.ndtr(np.sqrt(2)))
    assert module.mean_v_minus_u(x=0) == 1
    assert hasattr(module, "mean_u_given_u_above_0")
