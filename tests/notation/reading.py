"""Short ways for the notation's tests to read a text."""

import pytest
from sympy import Symbol

from symbayes.errors import SymbayesError
from symbayes.model.positions import on_line
from symbayes.notation import read_problem
from symbayes.notation.claims import ClaimReader
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.lines import tree_of
from symbayes.notation.text.statements import statements_in


def problem(*lines, **values):
    return read_problem("\n".join(lines), values=values)


def refusal(*lines):
    with pytest.raises(SymbayesError) as caught:
        problem(*lines)
    return caught.value


def value(read, name):
    return read.values[Symbol(name)]


def law(read, name):
    return read.laws_of(Symbol(name))[0].distribution


def read_expression(read, text):
    """A formula in the problem's names, with its definitions kept by name."""
    reader = ClaimReader(read, Vocabulary.of(read))
    (statement,) = statements_in(text)
    with on_line(statement.line):
        formula = reader.builder.formula(tree_of(statement, reader.known))
        reader.check(formula)
    return formula
