"""Where a function is highest, and where functions vanish, over the whole of a range.

    landscape   a function of a few names, in floats at many points and precisely at one
    peaks       its highest point, with every other peak and the ends of the range compared
    zeros       all the points at which it vanishes
    cells       interval arithmetic, which shows that those two have missed nothing
    ends        what it does further out than they look

It loads NumPy, so import it late.
"""

from symbayes.numerics.seeking.landscape import (
    Axis,
    Costly,
    Found,
    Landscape,
    has_hiding_places,
    levels_off,
    of_formula,
    without_offset,
)
from symbayes.numerics.seeking.peaks import NotAttainedError, SeveralError, highest
from symbayes.numerics.seeking.zeros import zeros

__all__ = [
    "Axis",
    "Costly",
    "Found",
    "Landscape",
    "NotAttainedError",
    "SeveralError",
    "has_hiding_places",
    "highest",
    "levels_off",
    "of_formula",
    "without_offset",
    "zeros",
]
