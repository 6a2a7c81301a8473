"""The letters that stand for a likelihood, and the parameters that a bare one is a function of."""

from typing import TYPE_CHECKING

from sympy import Symbol

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

LIKELIHOODS = ("L", "ell", "l")


def parameters_in(reader: "Translator") -> list[Symbol]:
    known = reader.known
    parents = {name for laws in known.laws.values() for law in laws for name in law.names}
    return [name for name in known.laws if name in parents and name not in known.data]
