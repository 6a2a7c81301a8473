"""Problems that are built in Python get the same checks as those that are read."""

import pytest
import sympy as sp

from symbayes.algebra.indexed import Element, Plate
from symbayes.algebra.matrices import Array
from symbayes.errors import DataError, ModelError
from symbayes.families.arrays.mv_normal import MvNormal
from symbayes.families.continuous.gamma import Gamma
from symbayes.families.continuous.normal import Normal
from symbayes.families.counts.poisson import Poisson
from symbayes.model.problem import Law, Problem
from symbayes.model.structure import validated
from symbayes.model.values import as_value

rate, y, t, i, n, d, k, m, V, sigma = sp.symbols("rate y t i n d k m V sigma")
PRIOR = Law(rate, Gamma(2, rate=1))
COUNTS = Law(y, Poisson(rate * Element(t, i)), (i,), (Plate(i, sp.S.One, n),))


def test_laws_are_ordered_and_sizes_are_found():
    problem = validated(Problem((COUNTS, PRIOR), values={y: as_value([1, 2, 3])}))
    assert (problem.laws, problem.observed) == ((PRIOR, COUNTS), (y,))
    assert (problem.shapes, problem.values[n]) == ({y: (n,), t: (n,)}, 3)
    assert validated(problem) == problem


def test_lengths_that_disagree_are_both_named():
    values = {y: as_value([1, 2, 3]), t: as_value([1, 2])}
    with pytest.raises(DataError) as caught:
        validated(Problem((PRIOR, COUNTS), values=values))
    assert "y has 3" in str(caught.value) and "t has 2" in str(caught.value)


def test_a_covariance_becomes_symmetric_and_must_fit_the_mean():
    problem = validated(Problem((Law(y, MvNormal(Array(m, d), cov=Array(V, d, d))),)))
    assert problem.laws[0].distribution.cov == Array(V, d, d, True)
    with pytest.raises(ModelError, match="shapes disagree"):
        validated(Problem((Law(y, MvNormal(Array(m, k), cov=Array(V, d, d))),)))


def test_a_symbol_whose_square_is_a_variance_is_positive():
    assert validated(Problem((Law(y, Normal(0, var=sigma**2 / n)),))).assumptions == (sigma > 0,)


def test_a_cycle_is_refused():
    with pytest.raises(ModelError, match="y depends on m, which depends on y"):
        validated(Problem((Law(y, Normal(m, var=1)), Law(m, Normal(y, var=1)))))
