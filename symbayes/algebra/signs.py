"""What can be proved about the size and sign of an expression from known inequalities."""

from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from heapq import nlargest
from math import inf
from typing import Any

import sympy as sp
from sympy import Basic, Expr, Mul, S, Symbol

from symbayes.algebra import functions as fn
from symbayes.algebra.bounds import ANY, CLOSED_UNIT, NONNEGATIVE, OPEN_UNIT, POSITIVE, Bounds, End
from symbayes.algebra.definite import eigenvalues
from symbayes.algebra.indexed import (
    Element,
    Largest,
    Mean,
    Product,
    Reduction,
    Smallest,
    Total,
    names_in,
)
from symbayes.algebra.matrices import (
    Det,
    Entry,
    Trace,
)
from symbayes.algebra.nodes import Factors
from symbayes.algebra.quick import IN_SYMPY_ORDER, remembered
from symbayes.algebra.tidy import factored

ANY_INDEX = Symbol("*")
_OPEN_UNIT_VALUED = fn.with_values(fn.Values.OPEN_UNIT)
_UNIT_VALUED: tuple[type, ...] = (
    fn.Indicator,
    *fn.with_values(fn.Values.UNIT, fn.Values.POSITIVE_UNIT),
)
_POSITIVE_VALUED = (*fn.with_values(fn.Values.POSITIVE), sp.besselk, sp.cosh)
_COMBINATION_DEPTH = 2
_MOST_SUMS_TRIED = 10


class Signs:
    """A set of inequalities. One about `x[i]` holds at every index, unless i is `fixed`."""

    def __init__(self, known: "Signs | None" = None) -> None:
        self._ranges: dict[Expr, Bounds] = dict(known._ranges) if known else {}
        self._sums: list[tuple[Expr, Bounds]] = list(known._sums) if known else []
        self._found: dict[Expr, Bounds] = {}
        self.fixed: frozenset[Symbol] = known.fixed if known else frozenset()
        self.covariances: frozenset[Expr] = known.covariances if known else frozenset()

    def learn(self, expression: Expr, strictly: bool) -> None:
        """Take it that the expression is positive, or zero or more."""
        self._found.clear()
        known = POSITIVE if strictly else NONNEGATIVE
        if all(map(self._is_general, _elements(expression))):
            expression = _at_any_index(expression)
        scale, core, shift = _affine(expression)
        inner = known.mapped(1, -shift).mapped(scale if abs(scale) == 1 else Fraction(1) / scale, 0)
        self._ranges[core] = self._ranges.get(core, ANY) & inner
        if core.is_Add:
            self._sums.append((expression, known))
        elif not shift:
            self._learn_factor(core if scale > 0 else -core, strictly)

    def _is_general(self, element: Element) -> bool:
        letters = {index for index in element.indices if index.is_Symbol} - self.fixed
        return len(letters) == len(element.indices)

    def _learn_factor(self, product: Expr, strictly: bool) -> None:
        """Where the signs of all other factors are known, that of the last one follows."""
        if product.is_Pow and product.exp.is_odd:
            self.learn(product.base, strictly or product.exp < 0)
        if not product.is_Mul:
            return
        signs = [self.sign(factor, strictly=not strictly) for factor in product.args]
        open_factors = [f for f, sign in zip(product.args, signs, strict=True) if not sign]
        if len(open_factors) == 1 and len(product.args) > 1 + (product.args[0] == -1):
            self.learn(open_factors[0] * Mul(*filter(None, signs)), strictly)

    def sign(self, expression: Expr, strictly: bool = False) -> int:
        """1 if it is shown to be positive, -1 if negative, else 0. Zero may count as either."""
        for rewrite in (S, factored):
            bounds = self.bounds(rewrite(expression))
            if bounds.above(0, strictly):
                return 1
            if bounds.below(0, strictly):
                return -1
        return 0

    def bounds(self, expression: Expr) -> Bounds:
        if expression not in self._found:
            # A known sum may hold the expression itself, which must not be asked about again.
            self._found[expression] = ANY
            self._found[expression] = self._combined(expression, _COMBINATION_DEPTH)
        return self._found[expression]

    def _combined(self, expression: Expr, depth: int) -> Bounds:
        """The bounds by structure, sharpened by taking away multiples of known sums."""
        found = self._by_structure(expression) & self._looked_up(expression)
        if not expression.is_Add or not depth:
            return found
        for form in dict.fromkeys((expression, _at_any_index(expression))):
            terms = form.as_coefficients_dict()
            for known, known_bounds in self._nearest_sums(form):
                if found.above() or found.below():
                    return found
                shared = [(t, c) for t, c in known.as_coefficients_dict().items() if t in terms]
                ratios = [terms[t] / c for t, c in shared if t != 1]
                if ratios and ratios[0].is_Rational:
                    rest = self._combined(form - ratios[0] * known, depth - 1)
                    found &= rest + known_bounds * Bounds.exactly(_fraction(ratios[0]))
        return found

    def _nearest_sums(self, form: Expr) -> list[tuple[Expr, Bounds]]:
        """In a long file, only those with the most names in common: pairs of all would be many."""
        if len(self._sums) <= _MOST_SUMS_TRIED:
            return self._sums
        names = names_in(form)
        return nlargest(_MOST_SUMS_TRIED, self._sums, key=lambda s: len(names & names_in(s[0])))

    def _looked_up(self, expression: Expr) -> Bounds:
        found = ANY
        if not expression.is_Number and self._ranges:
            for form in dict.fromkeys((expression, _at_any_index(expression))):
                scale, core, shift = _affine(form)
                if core in self._ranges:
                    found &= self._ranges[core].mapped(scale, shift)
        return found

    def _by_structure(self, node: Expr) -> Bounds:
        if node.is_Symbol:
            return _declared(node)
        if isinstance(node, Element):
            return _declared(node.base)
        if node.is_Atom or (node.is_number and not node.has(fn.Special)):
            return _of_number(node)
        if node.is_Add:
            return reduce(Bounds.__add__, map(self.bounds, node.args))
        if node.is_Mul or isinstance(node, Factors):
            return reduce(Bounds.__mul__, map(self.bounds, node.args or [sp.S.One]))
        if node.is_Pow or isinstance(node, sp.exp):
            return self._of_power(*node.as_base_exp())
        if isinstance(node, Reduction):
            return self._of_reduction(node)
        return self._of_function(node)

    def _of_power(self, base: Expr, exponent: Expr) -> Bounds:
        inner = self.bounds(base)
        if exponent.is_Integer:
            inner = inner.size() if exponent.is_even else inner
            power = reduce(Bounds.__mul__, [inner] * min(abs(int(exponent)), 2))
            if abs(exponent) > 2:
                power = self._of_any_power(inner, POSITIVE) if inner.above(0, False) else ANY
            return power if exponent > 0 else power.reciprocal()
        if exponent.is_Rational and exponent.q % 2 == 0:
            inner &= NONNEGATIVE
        return self._of_any_power(inner, self.bounds(exponent)) if inner.above(0, False) else ANY

    @staticmethod
    def _of_any_power(base: Bounds, exponent: Bounds) -> Bounds:
        found = POSITIVE if base.above() or exponent.below() else NONNEGATIVE
        return found & _exponential(_logarithm(base) * exponent, found.low_open)

    def _of_reduction(self, node: Reduction) -> Bounds:
        if not node.is_commutative:
            return ANY
        body = self.bounds(node.body)
        if isinstance(node, Mean | Largest | Smallest):
            return body
        if isinstance(node, Total):
            return body * (self.bounds(node.plate.size) & NONNEGATIVE)
        if isinstance(node, Product):
            return self._of_any_power(body, NONNEGATIVE) if body.above(0, False) else ANY
        # An integral from a greater end to a less one has the other sign.
        _, lower, upper = node.plate
        is_endless = lower is S.NegativeInfinity or upper is S.Infinity
        width = POSITIVE if is_endless else self.bounds(upper - lower)
        if not (body.above(0, False) and width.above(0, False)):
            return ANY
        return POSITIVE if body.above() and width.above() else NONNEGATIVE

    def _of_function(self, node: Expr) -> Bounds:
        if isinstance(node, _OPEN_UNIT_VALUED):
            return OPEN_UNIT
        if isinstance(node, _UNIT_VALUED):
            return CLOSED_UNIT
        if isinstance(node, _POSITIVE_VALUED):
            return POSITIVE
        on_diagonal = isinstance(node, Entry) and node.args[1] == node.args[2]
        if on_diagonal or isinstance(node, Det | Trace):
            return eigenvalues(node.args[0], self.bounds, self.covariances)
        if isinstance(node, fn.When):
            return self.bounds(node.args[1]) | self.bounds(node.args[2])
        if isinstance(node, sp.sin | sp.cos):
            return CLOSED_UNIT | -CLOSED_UNIT
        if not isinstance(node, sp.Function | sp.Max | sp.Min):
            return ANY
        inner = [self.bounds(arg) for arg in node.args]
        if isinstance(node, sp.Max):
            return reduce(Bounds.maximum, inner)
        if isinstance(node, sp.Min):
            return -reduce(Bounds.maximum, [-each for each in inner])
        if isinstance(node, sp.Abs):
            return inner[0].size()
        if isinstance(node, sp.log):
            return _logarithm(inner[0])
        if isinstance(node, sp.floor | sp.ceiling):
            return NONNEGATIVE if inner[0].above(0, False) else ANY
        if isinstance(node, sp.gamma | sp.beta):
            return POSITIVE if all(each.above() for each in inner) else ANY
        if isinstance(node, sp.factorial | sp.besseli):
            return POSITIVE if all(each.above(0, False) for each in inner) else ANY
        return ANY


def _logarithm(inner: Bounds) -> Bounds:
    low = Bounds(0, low_open=inner.above(1)) if inner.above(1, False) else ANY
    return low & (Bounds(-inf, 0, True, inner.below(1)) if inner.below(1, False) else ANY)


def _exponential(inner: Bounds, never_zero: bool) -> Bounds:
    if inner.above(0, False):
        return Bounds(1, low_open=inner.above())
    high = 1 if inner.below(0, False) else inf
    return Bounds(0, high, never_zero, inner.below() or high == inf)


def _declared(name: Symbol) -> Bounds:
    """What the user's own SymPy assumptions say."""
    facts = name.assumptions0
    if facts.get("nonnegative"):
        least = Bounds(1, low_open=False) if facts.get("integer") else POSITIVE
        return least if facts.get("positive") else NONNEGATIVE
    if facts.get("nonpositive"):
        return -POSITIVE if facts.get("negative") else -NONNEGATIVE
    return ANY


def _fraction(number: Expr) -> int | Fraction:
    number = sp.Rational(number)
    return number.p if number.q == 1 else Fraction(number.p, number.q)


def _of_number(number: Expr) -> Bounds:
    if number.is_Rational or number.is_Float:
        return Bounds.exactly(_fraction(number))
    if number in (S.Infinity, S.NegativeInfinity):
        return POSITIVE if number > 0 else -POSITIVE
    near = number.evalf(20)
    if not near.is_Float or not 1e-300 < abs(near) < 1e300 or near._prec < 50:
        return ANY
    centre = Fraction(_fraction(near))
    return Bounds(centre - abs(centre) / 10**12, centre + abs(centre) / 10**12)


@remembered
def _affine(expression: Expr) -> tuple[End, Expr, End]:
    """scale · core + shift, with the same core for all affine functions of one expression."""
    shift, rest = expression.as_coeff_Add(rational=True)
    first = min(rest.args, key=_place_of_term) if rest.is_Add else rest
    scale = first.as_coeff_Mul(rational=True)[0]
    if scale == 0:
        return 1, expression, 0
    return _fraction(scale), rest if scale is S.One else rest / scale, _fraction(shift)


def _place_of_term(term: Expr) -> Any:
    return IN_SYMPY_ORDER(term.as_coeff_Mul()[1])


def _elements(node: Basic) -> Iterable[Element]:
    if isinstance(node, Element):
        yield node
    elif not isinstance(node, Reduction):
        for arg in node.args:
            yield from _elements(arg)


@remembered
def _at_any_index(expression: Expr) -> Expr:
    """`n[j] - y[j]` as `n[*] - y[*]`. With several different indices, it stays as it is."""
    elements = set(_elements(expression))
    if len({element.indices for element in elements}) != 1:
        return expression
    blank = {e: Element(e.base, *[ANY_INDEX] * len(e.indices)) for e in elements}
    return _outside_reductions(expression, blank)


def _outside_reductions(node: Expr, replacements: dict[Element, Element]) -> Expr:
    if node in replacements or isinstance(node, Reduction) or not node.args:
        return replacements.get(node, node)
    return node.func(*(_outside_reductions(arg, replacements) for arg in node.args))
