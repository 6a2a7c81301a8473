"""Ways of writing that are valid arithmetic, but that people use for something else."""

import re

from symbayes.errors import AmbiguityError
from symbayes.notation.text.statements import Statement

_NUMBER = r"(?<![\w.])\d+(?:\.\d*)?"
_CLASS = r"\s*\d+-\d+\s*"
_HABITS = (
    (
        re.compile(rf"{_NUMBER}(?: +[eE] *|[eE] +|[eE](?=[+-] ))[+-] *\d+(?![\w.(^])"),
        "a power of ten, or a formula in e",
        "Close the gaps, as in 2e-3, or write 2*e.",
    ),
    (
        re.compile(rf"{_NUMBER} *\+- *\d[\d.]*"),
        "a value with its error, or a difference",
        "Give the value alone, and its error as the spread of its law.",
    ),
    (
        re.compile(r"(?<=[=\[,]) *-?\d+\.\d+ +\(\d*\.?\d+\)(?= *(?:$|[,\]]))"),
        "a value with its error, or a product",
        "Give the value alone, or write `*` between the factors.",
    ),
    (
        re.compile(rf"\[{_CLASS}(?:,{_CLASS})+\]"),
        "ranges of values, or differences",
        "Give one number for each, or put a space on each side of every `-`.",
    ),
    (
        re.compile(r"(?<![A-Za-z_])e\^-?\d+(?:\.\d+)?(?![eE][+-]?\d)[A-Za-zα-ω]\w*"),
        "a power with all of that in its exponent, or only the number",
        "Put brackets around the exponent.",
    ),
    (
        re.compile(r"(?<![\w.])(?![BDEGINPUWt]\()[A-Za-z]\(([a-z])\)(?=.*\bfor \1 in\b)"),
        "an entry of a list, or a product",
        "Write an entry in square brackets, or `*` between the factors.",
    ),
    (
        re.compile(r"\bnot +[^\W\d]\w*"),
        "a negation, or a product with a constant called not",
        "Write the opposite condition, as with `!=`.",
    ),
    (
        re.compile(r"\w+ <- [\w.]+"),
        "an assignment, or `<` and a minus sign",
        "Write `=`, or put the space before the minus sign.",
    ),
)
_QUOTED = re.compile(r'\$\$(?s:.*?)\$\$|\$[^$]+\$|"[^"\n]*"')
_LONGEST_SEARCHED = 10_000
"""A longer statement is data that a program wrote."""


def check_habits(text: str, statement: Statement) -> None:
    plain = _QUOTED.sub("$", text) if len(text) <= _LONGEST_SEARCHED else ""
    for pattern, readings, remedy in _HABITS:
        if found := pattern.search(plain):
            raise AmbiguityError(
                f"`{found[0].strip()[:30]}` may be {readings}.", remedy, statement.line
            )
