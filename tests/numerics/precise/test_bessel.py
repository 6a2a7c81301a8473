from fractions import Fraction

import mpmath
import pytest

from symbayes.numerics.precise.arithmetic import Arithmetic
from symbayes.numerics.precise.bessel import bessel_k

MP = mpmath.mp.clone()
MP.dps = 45


@pytest.mark.parametrize(("order", "x"), [(Fraction(601, 2), 3), (Fraction(-4001, 4), 30)])
def test_a_high_order_keeps_its_digits(order, x):
    expected = MP.besselk(MP.mpf(order.numerator) / order.denominator, x)
    found = MP.make_mpf(bessel_k(Arithmetic(40), order, x)._mpf_)
    assert abs(found / expected - 1) < 1e-36
