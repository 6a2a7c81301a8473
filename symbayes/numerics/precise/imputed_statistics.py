"""Stand-in values for statistics that a file's summaries leave open.

A formula is worked out twice with different stand-ins. If its value moves, the summaries don't
determine it, and it is refused. So a stand-in must change wherever the true data could.
"""

from collections.abc import Collection
from fractions import Fraction
from random import Random
from typing import TYPE_CHECKING

import sympy as sp
from sympy import Expr, Symbol

from symbayes.algebra import indexed as ix
from symbayes.algebra.functions import Indicator, When
from symbayes.numerics.precise.arithmetic import Number, is_finite
from symbayes.numerics.precise.functions import largest, smallest
from symbayes.numerics.precise.polynomial import POSITION, monomial_of

if TYPE_CHECKING:
    from symbayes.numerics.precise.summaries import Basis, Equations

_PAIRS = 5
_FAR = 10**6


class ImputedStatistic:
    """A few rows that lie where the summaries put the data, for one basic statistic."""

    def __init__(self, equations: "Equations", basis: "Basis", fill: Fraction) -> None:
        self.equations, self.basis, self.fill = equations, basis, fill
        self.walk, self.ar, self.side = equations.walk, equations.ar, equations.summaries.side
        self.count = basis.last - basis.first + 1

    def statistic(self, expression: Expr) -> Number:
        ar, sign = self.ar, self.basis.sign
        if sign:
            rest, guess = expression, (largest if sign > 0 else smallest)(ar, *self._at(expression))
        else:
            data = ix.names_in(expression).difference(self.walk.values) - {POSITION}
            weight, rest = ix.split_factors(expression, *data)
            guess = self._weighted_total(weight, self._at(rest))
        if self.count == 1 or not _is_blind(rest, self.walk.values):
            return guess
        return ar.add((guess, ar.multiply((self.fill / 30, ar.add((abs(guess), 1))))))

    def _at(self, expression: Expr) -> list[Number]:
        """The expression's value on each row."""
        elements = [e for e in expression.atoms(ix.Element) if e.base not in self.walk.values]
        names = {element: Symbol(str(element)) for element in elements}
        columns = {name: self._column(element) for element, name in names.items()}
        rows = ({n: c[row] for n, c in columns.items()} for row in range(2 * _PAIRS))
        body = expression.xreplace(names)
        return [self.walk.bound({POSITION: self.basis.first, **row})(body) for row in rows]

    def _weighted_total(self, weight: Expr, values: list[Number]) -> Number:
        """Σ w u for known weights w, with a slight correlation between the two."""
        ar = self.ar
        plate = ix.Plate(POSITION, sp.S(self.basis.first), sp.S(self.basis.last))
        total, squares = (self.walk(ix.total(weight**k, [plate])) for k in (1, 2))
        scatter = ar.subtract(ar.multiply((self.count, squares)), ar.power(total, 2))
        width = ar.subtract(largest(ar, *values), smallest(ar, *values))
        tilt = ar.multiply((ar.power(abs(scatter), Fraction(1, 2)), width, self.fill / 50))
        return ar.add((ar.multiply((total, ar.divide(ar.add(values), len(values)))), tilt))

    def _known(self, atom: Expr, sign: int) -> Number | None:
        return self.equations.known(self.basis._replace(monomial=monomial_of(atom), sign=sign))

    def _column(self, element: Expr) -> list[Number]:
        ar = self.ar
        low, high = self._range(element)
        total = self._known(element, 0)
        centre = self._somewhere(low, high) if total is None else ar.divide(total, self.count)
        gaps = [ar.subtract(centre, low), ar.subtract(high, centre), abs(centre) or 1]
        if 0 < centre < 1:
            gaps.append(ar.subtract(1, centre))
        spread = ar.multiply((self.fill, smallest(ar, *gaps), int(self.count > 1)))
        sizes = Random(str(element)).sample([*range(-9, 0), *range(1, 10)], _PAIRS)
        shifts = [ar.multiply((spread, Fraction(size, 9))) for size in sizes]
        column = [ar.add((centre, side * shift)) for shift in shifts for side in (1, -1)]
        if self.basis.sign and self.side and spread:
            column[:2] = (self._near_end(centre, end) for end in (low, high))
        if self.basis.sign and (reached := self._largest_in_size(element, low, high)) is not None:
            column[0 if reached < 0 else 1] = reached
        return column

    def _range(self, element: Expr) -> tuple[Number, Number]:
        """What the support, the extremes and the largest size allow."""
        ar = self.ar
        ends = self.equations.summaries.supports.get(element.base, (None, None))
        size = self._known(sp.Abs(element), 1)
        found = []
        for side, end, nearest in zip((-1, 1), ends, (largest, smallest), strict=True):
            limits = [side * ar.inf if end is None else self.walk(end), self._known(element, side)]
            limits += [] if size is None else [side * size]
            found.append(nearest(ar, *(limit for limit in limits if limit is not None)))
        return found[0], found[1]

    def _largest_in_size(self, element: Expr, low: Number, high: Number) -> Number | None:
        """Where a given max |x| is reached. If that is open, it goes by the side."""
        if (size := self._known(sp.Abs(element), 1)) is None:
            return None
        return -size if low == -size and (high != size or self.side < 0) else size

    def _near_end(self, centre: Number, end: Number) -> Number:
        if not is_finite(end):
            return self.ar.multiply((1 if end > 0 else -1, _FAR, self.ar.add((abs(centre), 1))))
        step = self.ar.multiply((self.ar.subtract(centre, end), self.fill / _FAR))
        return self.ar.add((end, step))

    def _somewhere(self, low: Number, high: Number) -> Number:
        ar, end = self.ar, high if self.side > 0 else low
        if is_finite(high) and not is_finite(low):
            low = 0 if high > 0 else ar.subtract(high, 1)
        low = low if is_finite(low) else 0
        width = ar.subtract(high, low) if is_finite(high) else 1
        usual = ar.add((low, ar.multiply((self.fill, width))))
        return self._near_end(usual, end) if self.side else usual


def _is_blind(expression: Expr, known: Collection[Symbol]) -> bool:
    """Whether a few invented rows can miss what it depends on: a far kink, or the row itself."""
    invented = (element for element in expression.atoms(ix.Element) if element.base not in known)
    by_row = ix.uses(expression.xreplace(dict.fromkeys(invented, Symbol("x"))), POSITION)
    kinked = expression.has(sp.Abs, sp.Max, sp.Min, sp.floor, sp.ceiling, Indicator, When)
    return bool(kinked or by_row)
