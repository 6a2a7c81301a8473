"""Short ways for the notation's tests to read a text."""

import pytest
from sympy import Symbol

from symbayes.errors import SymbayesError
from symbayes.notation import read_problem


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
