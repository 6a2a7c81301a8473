"""Places between which each factor of an integrand rises, falls or has one peak.

Quadrature finds a narrow peak only by such landmarks, or by the slopes that lead to it. So each
part of an integrand must come under one of these rules, and any other integral is refused.

| a part | needs |
|---|---|
| a sum, a low power, a log or a wave, which makes no narrow peak | the same of its own parts |
| a term of a sum, which the others may cover | also a formula for its top |
| a base of any other power, a row's factor, any other function | a formula for each of its turns |
| an exponent | to be made of such terms, and of quadratics in at most two such formulas |
| an inner integral, or a normal that was integrated out | the same, at each value of its variable |
"""

from collections.abc import Iterable, Iterator

import sympy as sp
from sympy import Add, Basic, Dummy, Expr, Mul, S

from symbayes.algebra import functions as fn
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Integral, Plate, Product, Reduction, Total, uses
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.nodes import Factors
from symbayes.errors import UnsupportedError
from symbayes.export.rewrites.landmarks import (
    Landmark,
    cases_of,
    centre_of,
    is_open,
    roots_of,
    slope_of,
    sums_over,
    top_of,
)
from symbayes.numerics.floats.shapes import LEVELLING

_MILD = (Add, Factors, Total, sp.Abs, sp.Max, sp.Min, sp.log, sp.sin, sp.cos, fn.When)
_STEPS = (fn.Indicator, sp.sign, sp.floor, sp.ceiling, sp.Mod)
_MONOTONE = (sp.exp, sp.log, sp.sinh, sp.asinh, sp.asin, sp.acos, fn.Logit, fn.BetaMgf)
_HIGHEST_MILD_POWER = 4
"""That of a kurtosis. It makes a peak only half as wide."""
_GAMMA_VALLEY = sp.Rational(14616321449683623, 10**16)
"""The one positive number at which the gamma function turns."""
_MOST_GATHERED = 60
"""The operations in a slope that is put over one divisor, which multiplies it out."""


class _UnplacedError(UnsupportedError):
    def __init__(self) -> None:
        super().__init__("Its integrand may peak at a place with no formula.")


def peak_landmarks(integrand: Expr, plate: Plate, facts: Facts) -> list[Landmark]:
    """It raises an error unless the rules show that these are enough."""
    x, found = plate.index, []
    inner = [each for each in integrand.atoms(Reduction) if uses(each, x)]
    plates = {each.plate for each in inner}
    gone = [e.plate.index for e in inner if isinstance(e, Integral) or is_open(e.plate, x)]
    starts = [e.plate.index > 0 for e in inner if isinstance(e, Integral) and e.plate.lower == 0]
    finder = _Finder(plate, facts.assuming(starts))
    for place in dict.fromkeys(finder.of_product(integrand)):
        if not (uses(place, *gone, finder.fit) or place.has(sp.oo, -sp.oo)):
            rows = [each for each in plates if uses(place, each.index)]
            if rows[1:]:
                raise _UnplacedError
            found.append(Landmark(place, *rows))
    return found


class _Finder:
    def __init__(self, plate: Plate, facts: Facts) -> None:
        self.plate, self.x = plate, plate.index
        self.facts = facts.consulting(None, ())
        self.fit = Dummy("fit")

    def varying(self, parts: Iterable[Basic]) -> list[Expr]:
        return [part for part in parts if uses(part, self.x)]

    def of_product(self, product: Expr, steep: bool = False) -> Iterator[Expr]:
        """It is `steep` if it is raised to a high power, or is one of many rows."""
        for factor in self.varying(Mul.make_args(product)):
            base, power = factor.as_base_exp()
            is_low = power.is_Rational and 0 < power <= _HIGHEST_MILD_POWER
            if not uses(base, self.x):
                yield from self.of_exponent(power)
            elif uses(power, self.x):
                yield from self.of_varying_power(base, power)
            elif isinstance(base, Product | Integral):
                yield from self.of_product(base.body, steep or isinstance(base, Product))
            elif base.is_Mul or base.is_Pow or isinstance(base, sp.exp):
                yield from self.of_product(base, steep or not is_low)
            elif isinstance(base, _STEPS):
                continue  # Its jumps are breaks, which have landmarks or are refused.
            elif is_low and not steep and isinstance(base, _MILD):
                yield from self.of_terms(base.args[isinstance(base, fn.When) :], steep)
            elif power == 1 and base.is_Add and all(map(self.is_bump, self.varying(base.args))):
                yield from self.of_terms(base.args, steep)
            else:
                yield from self.turns(base)

    def is_bump(self, term: Expr) -> bool:
        """Whether it has a steep factor or a divisor that turns, as a mixture's terms have."""
        powers = (factor.as_base_exp() for factor in self.varying(Mul.make_args(term)))
        return any(not k.is_Number or (k < 0 and [*self.turns(base)]) for base, k in powers)

    def of_terms(self, terms: Iterable[Basic], steep: bool) -> Iterator[Expr]:
        for term in self.varying(terms):
            yield from self.of_product(term, steep)
            yield from self.roots(top_of(term, self.x))

    def of_varying_power(self, base: Expr, power: Expr) -> Iterator[Expr]:
        """Where the slope of its log keeps its direction, it has one peak at most."""
        yield from self.turns(base)
        slope = slope_of(power * sp.log(base), self.x)
        yield from self.zeros(slope_of(slope, self.x))

    def of_exponent(self, exponent: Expr) -> Iterator[Expr]:
        """A square that was multiplied out shows its turns in none of its terms."""
        loose: dict[Expr, Expr] = {}
        for term in self.varying(Add.make_args(exponent)):
            size, shape = term.as_independent(self.x, as_Add=False)
            fits = self.fits_in(shape)
            for total in {each for fit in fits for each in fit.atoms(Total)}:
                yield from self.of_exponent(total.body)
            shape = shape.xreplace(dict.fromkeys(fits, self.fit))
            line = shape.is_Pow and shape.exp == 2 and slope_and_offset(shape.base, self.x, self.x)
            if rows := [factor for factor in Mul.make_args(shape) if isinstance(factor, Total)]:
                if rows[1:]:
                    raise _UnplacedError
                yield from self.of_exponent(shape / rows[0] * rows[0].body)
            elif shape.is_Add or fits:
                yield from self.of_exponent(shape)
            elif line:
                for k, weight in ((2, line[0] ** 2), (1, 2 * line[0] * line[1])):
                    loose[self.x**k] = loose.get(self.x**k, S.Zero) + size * weight
            elif shape.is_Pow and shape.exp == 2 and shape.base.is_Add:
                yield from self.of_square(shape.base, shape.base)
            else:
                loose[shape] = loose.get(shape, S.Zero) + size
        yield from self.of_quadratics({shape: size for shape, size in loose.items() if size != 0})

    def fits_in(self, shape: Expr) -> set[Expr]:
        """The two sums of each weighted mean, such as is left where a normal is integrated out."""
        found = set()
        for product in shape.atoms(Mul):
            sums = [f.as_base_exp() for f in product.args if sums_over(f, self.x)]
            if any(power.is_negative for _, power in sums):
                found |= {base for base, _ in sums}
        return found

    def of_quadratics(self, terms: dict[Expr, Expr]) -> Iterator[Expr]:
        """One may be a prior's, and one a likelihood's. The square of a sum leaves three.

        It leaves two if its terms are reciprocal, since their product is then a constant.
        """
        cores: list[Expr] = []
        for shape in sorted(terms, key=lambda each: (each**2 not in terms, sp.count_ops(each))):
            if not any(shape == core**2 for core in cores):
                cores.append(shape)
        squared = [core for core in cores if core**2 in terms]
        if cores[2:] or (squared[1:] and not uses(Mul(*squared), self.x)):
            yield from self.turns(Add(*(size * shape for shape, size in terms.items())))
            return
        for core in cores:
            if core in squared:
                yield from self.of_square(core, 2 * terms[core**2] * core + terms[core])
            else:
                yield from self.turns(core)

    def of_square(self, core: Expr, gap: Expr) -> Iterator[Expr]:
        """Of several peaks, one could hide behind a level stretch, which a wave doesn't have."""
        turns = [*self.turns(core)]
        yield from turns
        if turns and not core.has(sp.sin, sp.cos, *LEVELLING):
            yield from self.roots(gap)
        else:
            yield from roots_of(gap, self.x) or ()

    def turns(self, node: Expr) -> Iterator[Expr]:
        """Places between which, and between its breaks, it is monotone."""
        x, parts = self.x, self.varying(node.args)
        if node == x or not uses(node, x) or isinstance(node, fn.Indicator):
            return
        if is_matrix(node) or any(map(is_matrix, parts)):
            raise _UnplacedError
        if cases := cases_of(node, x):
            for case in cases:
                yield from self.turns(case)
        elif isinstance(node, LEVELLING) and self.is_one_way(node):
            yield from (place for part in parts for place in self.turns(part))
            yield from self.roots(centre_of(node))
        elif isinstance(node, sp.binomial):
            yield from self.turns(node.args[0])
            yield from self.turns(node.args[1])
            yield from self.roots(node.args[0] - 2 * node.args[1])
        elif isinstance(node, Total):
            if not self.facts.sign(slope_of(node.body, x)):
                raise _UnplacedError
        elif parts[1:]:
            yield from self.turns_of_several(node)
        else:
            yield from self.turns(parts[0])
            yield from self.folds(node, parts[0])

    def is_one_way(self, step: Expr) -> bool:
        """Whether all the arguments of a distribution function push it in one direction."""
        if self.varying(step.args) == [step.args[-1]]:
            return True
        pushes = zip(step.slopes, step.args, strict=True)
        ways = {s * self.facts.sign(slope_of(a, self.x)) for s, a in pushes if uses(a, self.x)}
        return ways in ({1}, {-1})

    def folds(self, node: Expr, inner: Expr) -> list[Expr]:
        """Where a function of one varying argument turns, though the argument doesn't."""
        is_last = inner == node.args[-1]
        if node.is_Add or node.is_Mul or (is_last and isinstance(node, (*_MONOTONE, sp.Pow))):
            return []
        if node.is_Pow:
            is_fraction = node.exp.is_Rational and not node.exp.is_Integer
            return [] if is_fraction or (node.exp.is_odd and node.exp > 0) else self.roots(inner)
        if isinstance(node, sp.cosh) or (is_last and isinstance(node, sp.besseli | sp.besselk)):
            return self.roots(inner)
        if is_last and isinstance(node, sp.polygamma) and self.facts.sign(inner) > 0:
            return []
        if isinstance(node, sp.gamma | sp.loggamma | sp.factorial):
            inner += int(isinstance(node, sp.factorial))
            if self.facts.sign(inner) > 0:
                return self.roots(inner - _GAMMA_VALLEY)
        _, lower, upper = self.plate
        line = slope_and_offset(inner, self.x, self.x)
        is_one_turn = line and line[0] in (1, -1) and (upper - lower - 2 * sp.pi).is_nonpositive
        if line and is_one_turn and isinstance(node, sp.sin | sp.cos):
            crest = -line[1] / line[0] + sp.pi / 2 * int(isinstance(node, sp.sin))
            first = crest + sp.pi * sp.ceiling((lower - crest) / sp.pi)
            return [first, first + sp.pi]
        raise _UnplacedError

    def turns_of_several(self, node: Expr) -> Iterator[Expr]:
        if node.is_Add or node.is_Pow:
            yield from self.zeros(slope_of(node, self.x))
        elif node.is_Mul:
            powers = [factor.as_base_exp() for factor in self.varying(node.args)]
            logs = Add(*(power * sp.log(base) for base, power in powers))
            yield from self.zeros(slope_of(logs, self.x))
            yield from (place for base, _ in powers for place in self.roots(base))
        else:
            raise _UnplacedError

    def zeros(self, slope: Expr) -> list[Expr]:
        """Where a slope may change its sign."""
        if slope.has(sp.Derivative, sp.Subs):
            raise _UnplacedError
        if self.facts.sign(slope):
            return []
        if roots_of(slope, self.x) is None and sp.count_ops(slope) <= _MOST_GATHERED:
            slope = sp.factor_terms(sp.together(slope))
        return self.roots(slope)

    def roots(self, zero: Expr) -> list[Expr]:
        found = []
        for factor in self.varying(Mul.make_args(zero)):
            if not self.facts.sign(factor.as_base_exp()[0], strictly=True):
                if (roots := roots_of(factor, self.x)) is None:
                    raise _UnplacedError
                found += roots
        return found
