"""The one table through which every name becomes an identifier."""

import re
import unicodedata
from collections.abc import Iterable
from copy import copy
from typing import Self

from sympy import Basic, Symbol

from symbayes.algebra.indexed import ordered
from symbayes.numerics.wording import describe

_LONGEST = 48
_SIGNS = {
    "<=": "at_most", ">=": "at_least", "!=": "not", "<": "below", ">": "above", "=": "is",
    "+": "plus", "-": "minus", "*": "times", "/": "over", "&": "and", "|": "or",
    "~": "not",
}  # fmt: skip


class Names:
    """Identifiers are ASCII letters, digits and underscores, and start with a letter."""

    def __init__(self, reserved: Iterable[str] = (), ignore_case: bool = False) -> None:
        self._fold = str.lower if ignore_case else str
        self._reserved = frozenset(map(self._fold, reserved))
        self._taken: set[str] = set()
        self._known: dict[Symbol, str] = {}

    def claim(self, symbols: Iterable[Symbol]) -> None:
        """Give the user's names first choice, and among them those that need no change."""
        for symbol in sorted(ordered(symbols), key=lambda s: self._allowed(s.name) != s.name):
            self(symbol)

    def __call__(self, symbol: Symbol) -> str:
        if symbol not in self._known:
            self._known[symbol] = self.fresh(symbol.name)
        return self._known[symbol]

    def call_it(self, symbol: Symbol, text: str) -> None:
        self._known[symbol] = self.fresh(text)

    def fresh(self, text: str) -> str:
        """An identifier like the text, that nothing else has."""
        stem = identifier = self._allowed(text)
        count = 1
        while self._fold(identifier) in self._taken or self._fold(identifier) in self._reserved:
            count += 1
            identifier = f"{stem.rstrip('_')}_{count}"
        self._taken.add(self._fold(identifier))
        return identifier

    def inner(self) -> Self:
        """A scope whose new names are not seen outside it."""
        scope = copy(self)
        scope._taken, scope._known = set(self._taken), dict(self._known)
        return scope

    def apart(self) -> "Names":
        """An empty table with the same reserved words, as for the fields of a record."""
        return Names(self._reserved, self._fold is not str)

    def text(self, expression: Basic) -> str:
        """A formula for a message, in identifiers."""
        scope = self.inner()
        safe = {symbol: Symbol(scope(symbol)) for symbol in ordered(expression.atoms(Symbol))}
        return describe(expression.xreplace(safe))

    def _allowed(self, text: str) -> str:
        identifier = spelt(text)
        return identifier + "_" * (self._fold(identifier) in self._reserved)


def spelt(text: str) -> str:
    """`σ^2` is sigma2, `1/tau` is inverse_tau, and `log(t)` is log_t."""
    text = "".join(map(_latin, unicodedata.normalize("NFKD", text)))
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", text):
        text = re.sub(r"^1/", "inverse_", re.sub(r"'$", "_prime", text)).replace("^", "")
        text = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    return (text if text[:1].isalpha() else f"v{text}")[:_LONGEST]


def in_words(formula: str) -> str:
    """`p - q > 0.5` is p_minus_q_above_0_5, so that no sign or comparison is lost."""
    worded = re.sub("|".join(map(re.escape, _SIGNS)), lambda sign: f" {_SIGNS[sign[0]]} ", formula)
    return spelt(f"_v {worded}").removeprefix("v").lstrip("_")


def _latin(character: str) -> str:
    if unicodedata.combining(character):
        return ""
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if greek is None:
        return character
    letter = greek[2].replace("LAMDA", "LAMBDA")
    return letter.lower() if greek[1] == "SMALL" else letter.capitalize()
