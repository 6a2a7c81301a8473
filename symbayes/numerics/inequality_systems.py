"""Whether linear inequalities contradict one another, by Fourier-Motzkin elimination.

Whatever is not linear counts as a variable of its own. That allows more solutions than there are,
so a contradiction is a proof, and the lack of one is none.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import islice, product
from math import floor, gcd, lcm
from typing import NamedTuple

from sympy import Add, Expr

_MOST_COMBINATIONS = 5000
"""Elimination can square the number of inequalities at each step."""


class Inequality(NamedTuple):
    """Σ slope × term + constant is positive or, unless `strict`, zero. `sources` say why."""

    slopes: dict[Expr, Fraction]
    constant: Fraction
    strict: bool
    sources: frozenset[int]

    @staticmethod
    def of(gap: Expr, strict: bool, sources: Iterable[int] = ()) -> "Inequality":
        slopes = defaultdict[Expr, Fraction](Fraction)
        for part in Add.make_args(gap):
            slope, term = part.as_coeff_Mul(rational=True)
            slopes[term] += Fraction(slope.p, slope.q)
        constant = slopes.pop(1, Fraction(0))
        return Inequality(
            {t: s for t, s in slopes.items() if s}, constant, strict, frozenset(sources)
        )

    @property
    def is_false(self) -> bool:
        return not self.slopes and (self.constant < 0 or (self.strict and self.constant == 0))

    def in_whole_numbers(self) -> "Inequality":
        """The sharpest form, if all the terms are whole: 2 x > 5 is x ≥ 3."""
        slopes = self.slopes.values()
        unit = Fraction(gcd(*(s.numerator for s in slopes)), lcm(*(s.denominator for s in slopes)))
        steps = self.constant / unit
        constant = floor(steps) - (self.strict and steps.denominator == 1)
        return self._replace(constant=constant * unit, strict=False)


def contradiction(
    system: Iterable[Inequality], is_whole: Callable[[Expr], bool]
) -> frozenset[int] | None:
    """The sources of some inequalities that can't all hold, if such are found."""
    waiting, budget = list(system), _MOST_COMBINATIONS
    counts = Counter(term for each in waiting for term in each.slopes)
    whole = set(filter(is_whole, counts))
    sides = {
        (t, s > 0) for each in waiting if len(each.slopes) == 1 for t, s in each.slopes.items()
    }
    pinned = {term for term in counts if (term, True) in sides and (term, False) in sides}
    # Rare terms are cheap to eliminate. Whole ones with open ends go last, to be sharpened.
    order = sorted(counts, key=lambda term: (term in whole, term not in pinned, counts[term]))
    place = {term: k for k, term in enumerate(order)}
    buckets = defaultdict[Expr, list[Inequality]](list)
    for term in [*order, None]:
        for each in waiting:
            if each.is_false:
                return each.sources
            if each.slopes:
                sharp = each.in_whole_numbers() if whole.issuperset(each.slopes) else each
                buckets[min(each.slopes, key=place.__getitem__)].append(sharp)
        lowers, uppers = (
            _sharpest(each for each in buckets[term] if side * each.slopes[term] > 0)
            for side in (1, -1)
        )
        pairs = list(islice(product(lowers, uppers), budget))
        waiting, budget = [_combined(*pair, term) for pair in pairs], budget - len(pairs)
    return None


def _sharpest(system: Iterable[Inequality]) -> list[Inequality]:
    """Of those with the same slopes, the one that implies the others."""
    ranked = sorted(system, key=lambda each: (-each.constant, each.strict, -len(each.sources)))
    return list({frozenset(each.slopes.items()): each for each in ranked}.values())


def _combined(lower: Inequality, upper: Inequality, term: Expr) -> Inequality:
    """The sum of multiples of the two in which the term cancels."""
    first, second = 1 / lower.slopes[term], -1 / upper.slopes[term]
    slopes = {
        other: first * lower.slopes.get(other, 0) + second * upper.slopes.get(other, 0)
        for other in lower.slopes | upper.slopes
    }
    return Inequality(
        {other: slope for other, slope in slopes.items() if slope},
        first * lower.constant + second * upper.constant,
        lower.strict or upper.strict,
        lower.sources | upper.sources,
    )
