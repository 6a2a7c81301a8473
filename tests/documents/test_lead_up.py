"""Words before a formula's own sentence, and answers that follow a claim."""

import pytest
from documents.marked import COIN, TOSSES, checked, outcomes

SET_UP = "Let $x | p \\sim Bin(n, p)$ and $p \\sim Be(a, b)$.\n\n"
ONE_MORE = "\n\nThe posterior is $p | x \\sim Be(a + x + 1, b + n - x)$."
KERNEL = r"So $\pi(p | x) \propto p^8 (1 - p)^5$"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (f"(b) One more trial is a success.{ONE_MORE}", "undecided"),
        (f"The coin lands heads once again.{ONE_MORE}", "undecided"),
        (f"(b) Find the posterior distribution.{ONE_MORE}", "wrong"),
        ("(b) Redo this with a flat prior.\n\nSo $p | x \\sim Be(a + x, b + n - x)$.", "undecided"),
        ("(b) Plot the posterior.\n\nSo $p | x \\sim Be(a + x, b + n - x)$.", "right"),
    ],
)
def test_earlier_words_may_change_the_model(text, verdict):
    assert outcomes(None, SET_UP + text).split()[-1] == verdict


def test_an_equation_that_is_posed_is_no_false_identity():
    text = r"Let $y_i | r \sim Po(r)$. Setting the derivative to zero, $$\frac{\sum y_i}{r} = n$$"
    assert "wrong" not in outcomes(None, text)


@pytest.mark.parametrize(
    ("model", "text", "marks"),
    [
        (TOSSES, f"{KERNEL}, which is $Beta(9, 6)$.", "right unanswered"),
        (TOSSES, f"{KERNEL}, which is $Beta(8, 5)$.", "undecided unanswered"),
        (TOSSES, f"{KERNEL}, a beta with parameters $8$ and $5$.", "undecided unanswered"),
        (TOSSES, "$E(p | x) = 9/15$, which is $0.7$.", "unanswered undecided"),
        (TOSSES, r"So $p | x \sim Beta(c, d)$.", "unanswered unanswered"),
        (COIN, r"So $p | x \sim Beta(c, d)$, where $c$ is $x$.", "undecided unanswered"),
        (TOSSES, "## Prior mean\n\n$E(p) = 0.6$", "unanswered unanswered"),
        (TOSSES, "~~First try.\nSo $E(p | x) = 0.7$.~~\n\n$E(p | x) = 0.6$", "unanswered right"),
        (TOSSES, "<del>$E(p | x) = 0.6$</del> $1 + 1 = 2$", "unanswered unanswered"),
    ],
)
def test_a_mark_is_for_the_whole_answer(model, text, marks):
    assert " ".join(mark.grade.value for mark in checked(model, text).marks) == marks
