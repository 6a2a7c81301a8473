"""Integrals, sums and laws that have no closed form, each with an honest error."""

from symbayes.numerics.quadrature.double.pair import NumericPair
from symbayes.numerics.quadrature.estimate import Estimate
from symbayes.numerics.quadrature.roots import first_reaching
from symbayes.numerics.quadrature.single.law import NumericLaw, integral

__all__ = ["Estimate", "NumericLaw", "NumericPair", "first_reaching", "integral"]
