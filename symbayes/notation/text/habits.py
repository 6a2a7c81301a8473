"""Ways of writing that are valid arithmetic, but that people use for something else."""

import re
from typing import NamedTuple

from symbayes.errors import AmbiguityError
from symbayes.notation.text.statements import Statement


class _Habit(NamedTuple):
    """`heads` are those of the lines where it is doubtful, if not all. A match with the groups
    `low` and `high` counts only if they are in that order."""

    pattern: str
    readings: str
    remedy: str
    heads: tuple[str, ...] = ()


_NUMBER = r"(?<![\w.])\d+(?:\.\d*)?"
_NAME = r"[^\W\d]\w*"
_CLASS = r"\s*\d+-\d+\s*"
_TIMES = rf"{_NUMBER} *× *\d+(?![\d.^⁰¹²³⁴-⁹⁻])"
_MODEL = ("", "observe", "assume")
_PROBLEM = (*_MODEL, "find")
"""A claim is working, in which numbers do stand side by side."""
_HABITS = (
    _Habit(
        rf"{_NUMBER}(?:(?: +[eE] *|[eE] +|[eE](?=[+-] ))[+-] *| *[*×] *10-| +E)\d+(?![\w.(^])",
        "a power of ten, or a formula as it stands",
        "Close the gaps, as in 2e-3, or write 2*e.",
    ),
    _Habit(
        rf"{_NUMBER} *(?:\+-|-\+|\+ - ) *\d[\d.]*",
        "a value with its error, or a difference",
        "Give the value alone, and its error as the spread of its distribution.",
    ),
    _Habit(
        r"(?<=[=\[,]) *-?\d+\.\d+ +\(\d*\.?\d+\)(?= *(?:$|[,\]]))",
        "a value with its error, or a product",
        "Give the value alone, or write `*` between the factors.",
        ("find", "claim"),
    ),
    _Habit(
        rf"(?:^|(?<=[=\[,])) *-?{_NUMBER}%? *\([\d.%/ ]+\)(?= *(?:$|[,\]]))",
        "a value with its error, its share or its frequency, or a product",
        "Give the value alone, or write `*` between the factors.",
        _MODEL,
    ),
    _Habit(
        rf"(?:{_NUMBER}|\)) +x +(?:{_NUMBER}|[EP]\()|{_NUMBER}x10\^",
        "a times sign, or have the name x as a factor",
        "Write `*` for times.",
    ),
    _Habit(
        r"\S{1,20}! *$|\w+ +! +=",
        "a factorial, or have a mark of punctuation",
        "Remove the `!`, or write `!=` or `factorial(…)`.",
        ("find",),
    ),
    _Habit(
        rf"{_NUMBER} *(?:,|and|or) *{_NUMBER}%(?= *(?:$|,|with|\| ))"
        rf"|{_NUMBER} *<=? *\w+ *<=? *{_NUMBER}%",
        "two percentages, or a number and a percentage",
        "Give both with `%`, or both as decimals.",
        _PROBLEM,
    ),
    _Habit(
        r"\d *, *, *-?\d",
        "a list with a missing value",
        "Give the value, or remove its comma.",
    ),
    _Habit(
        rf"(?:{_NUMBER}|[)\]]) +(?:\((?:[a-z]|[ivx]+|\d\d?)\)|\[\d\d?\])(?= *(?:$|,)| +[A-Z])",
        "a product, or have a label or marks in its brackets",
        "Put a label or marks in a `part:` line, or write `*` between the factors.",
        _PROBLEM,
    ),
    _Habit(
        r"\w+ +(?:\(\d\d?\)|\[\d\d?\]) *$",
        "a product, or have marks in its brackets",
        "Put marks in a `part:` line, or close the gap.",
        ("find",),
    ),
    _Habit(
        rf"^ *- +{_NAME}",
        "an item of a list, or have a minus sign",
        "Remove the dash, or close the gap.",
        _PROBLEM,
    ),
    _Habit(
        rf"= *-?{_NUMBER} +{_NAME} *=(?= *-?[\d.])",
        "two values, or a chain with a product in it",
        "Put a comma between the values.",
        _MODEL,
    ),
    _Habit(
        rf"(?:^|=) *\(?-?{_NUMBER} +-{_NUMBER}(?: +-?{_NUMBER})*(?=\)? *$)",
        "several values, or a difference",
        "Put commas between values, or a space on each side of the `-`.",
        _MODEL,
    ),
    _Habit(
        rf"(?:=|\bis) *(?P<low>{_NUMBER})-(?P<high>{_NUMBER})(?= *(?:$|[,)|]))",
        "a range of values, or a difference",
        "Write a range with `<=`, or put a space on each side of the `-`.",
        _PROBLEM,
    ),
    _Habit(
        rf"\[{_CLASS}(?:,{_CLASS})+\]",
        "ranges of values, or differences",
        "Give one number for each, or put a space on each side of every `-`.",
    ),
    _Habit(
        rf"[=\[] *{_TIMES}(?:, *{_TIMES})+|= *\[?\d+(?: ?- ?\d+){{2,}}\]? *$",
        "a list, values with a frequency each, or arithmetic",
        "Write each value out, with commas between them.",
        _MODEL,
    ),
    _Habit(
        r"(?<![\w.^])\d+·\d+(?![\w.^²³⁻])",
        "a decimal, or a product",
        "Write a decimal with a point, or a product with `*`.",
        _PROBLEM,
    ),
    _Habit(
        r"(?<![A-Za-z_])e\^-?\d+(?:\.\d+)?(?![eE][+-]?\d)[A-Za-zα-ω]\w*"
        r"|\^(?:1|-[\w.]+|-\([^()]*\))(?:\^2)?/(?!\w+!|Gamma|factorial)\w+|[⁰¹²³⁴-⁹]+[⁺⁻]\S",
        "a power with all of that in its exponent, or only the start",
        "Put brackets around the exponent.",
    ),
    _Habit(
        r"(?<![\w.])e-\d*[^\W\d]\w*|\w\)[2-9](?![\w.^({])",
        "a power that has lost its `^`, or a formula as it stands",
        "Write a power with `^`, a product with `*`, and a difference with spaces.",
    ),
    _Habit(
        r"∝[^,]*\^\d/\d(?= *(?:,|$))",
        "a power with a fraction for its exponent, or have a divisor that cancels",
        "Put brackets around the exponent, or remove the divisor.",
        _MODEL,
    ),
    _Habit(
        r"\$\d|= *\$ +\$",
        "amounts of money, or a product with LaTeX in it",
        "Leave out signs for money, and put commas between values.",
        _MODEL,
    ),
    _Habit(
        r"\d+\.\d+\.\d+",
        "a number with marks between its thousands, or several numbers",
        "Write each number with one point at most.",
    ),
    _Habit(
        r"= *(?:\([-\d., ]+\]|\[[-\d., ]+\))",
        "an interval, or a list",
        "Put `observe` before a condition, or make the brackets match.",
        _MODEL,
    ),
    _Habit(
        r"(?:kernel\(.*\)|Flat\(\)|∝.*) (?:on|in) 0\.\.1 *$",
        "on an interval, or on two whole numbers",
        "Write `on (0, 1)` or `on {0, 1}`.",
        _MODEL,
    ),
    _Habit(
        r"/1 *[-+] *[^\W\d]\w*",
        "a division by 1, or by the sum",
        "Put brackets around the divisor.",
    ),
    _Habit(
        r"\bP\([^()=<>]+\)\^c\b",
        "the probability of a complement, or a power",
        "Write `P(not (…))`.",
    ),
    _Habit(
        r"\w+_\{?\([^()]*\)",
        "an entry, or an order statistic",
        "Write an entry as `x[1]`, and the least and the greatest as `min(x)` and `max(x)`.",
    ),
    _Habit(
        r"(?<![\w.])(?![BDEGINPUWt]\()[A-Za-z]\(([a-z])\)(?=.*\bfor \1 in\b)",
        "an entry of a list, or a product",
        "Write an entry in square brackets, or `*` between the factors.",
    ),
    _Habit(
        rf"\bnot +{_NAME}",
        "a negation, or a product with a constant called not",
        "Write the opposite condition, as with `!=`.",
    ),
    _Habit(
        r"\w+ <- [\w.]+",
        "an assignment, or `<` and a minus sign",
        "Write `=`, or put the space before the minus sign.",
    ),
)
_QUOTED = re.compile(r'\$\$(?s:.*?)\$\$|\$[^$]+\$|"[^"\n]*"')
_LONGEST_SEARCHED = 10_000
"""A longer statement is data that a program wrote."""


def check_habits(text: str, statement: Statement) -> None:
    plain = _QUOTED.sub("$", text) if len(text) <= _LONGEST_SEARCHED else ""
    for pattern, readings, remedy, heads in _HABITS:
        found = re.search(pattern, plain) if not heads or statement.head in heads else None
        if found and (not found.groupdict() or float(found["low"]) < float(found["high"])):
            shown = found[0].strip("= ")[:30]
            raise AmbiguityError(f"`{shown}` may be {readings}.", remedy, statement.line)
