"""Tests, for generated code, that a density or a marginal likelihood is not 0.

Where it is, the data can't have been observed, though the posterior's formula, from which that
factor has cancelled, would still give a number.
"""

from collections.abc import Collection, Iterator, Mapping

import sympy as sp
from sympy import Add, And, Basic, Expr, Mul, Or, S, Symbol

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, Role, Special, When
from symbayes.algebra.indexed import (
    Element,
    Plate,
    Product,
    Reduction,
    Total,
    names_in,
    ordered,
    substitute,
    uses,
)
from symbayes.algebra.matrices import is_matrix, name_of
from symbayes.algebra.support import conjuncts
from symbayes.algebra.tidy import factored, multiplied_out


class Vanishing:
    """A factor that has one of the `unknowns` is taken not to be 0. A density must also be finite
    in the `measured` data. The tests in `checked` hold throughout their plates."""

    def __init__(
        self,
        facts: Facts,
        unknowns: Collection[Symbol],
        measured: Collection[Symbol],
        checked: Collection[tuple[Basic, Plate]] = (),
    ) -> None:
        self.facts, self.unknowns = facts, unknowns
        self.measured, self.checked = measured, checked

    def excluded(self, product: Expr) -> Basic:
        """A test that fails only where the product is 0."""
        powers, tests = _gathered(product), []
        for base, power in powers.items():
            if (test := self._of_power(base, power)) is not S.true:
                # Zero times infinity may be anything.
                poles = self._poles({b: p for b, p in powers.items() if b != base})
                tests.append(test.xreplace({sp.Ne(pole, 0): S.true for pole in poles}))
        return And(*tests)

    def _poles(self, powers: Mapping[Expr, Expr]) -> Iterator[Expr]:
        """What makes one of the powers infinite by being 0."""
        # A term counts only where its binomial coefficients are not 0.
        pairs = (base.args for base in powers if isinstance(base, sp.binomial))
        counts = [(n, k) for n, k in pairs if self.facts.is_integer(n)]
        facts = self.facts.assuming(test for n, k in counts for test in (k >= 0, n >= k))
        for base, power in powers.items():
            if not _is_polynomial(base):
                inner = base.args if base.is_Add else base.args[:1] * isinstance(base, Reduction)
                for part in inner:
                    yield from self._poles(_gathered(part))
            elif not facts.holds(power >= 0):
                yield base

    def _of_power(self, base: Expr, power: Expr) -> Basic:
        if uses(power, *self.unknowns):
            return S.true
        power = multiplied_out(power)
        harmless = self._settled(sp.Eq(power, 0) if name_of(base) in self.measured else power <= 0)
        return S.true if harmless is S.true else Or(self._of_base(base), harmless)

    def _of_base(self, base: Expr) -> Basic:
        if isinstance(base, Product):
            tests = conjuncts(self.excluded(base.body))
            return And(*(self._throughout(test, base.plate) for test in tests))
        if base.is_Add and not _is_polynomial(base):
            return And(self._of_sum(base), *self._off_its_zeros(base))
        if uses(base, *self.unknowns):
            return S.true
        if isinstance(base, Indicator):
            return self._settled(base.condition)
        if isinstance(base, sp.binomial) and self.facts.is_integer(base.args[0]):
            return self._settled(sp.Ge(*base.args))
        if isinstance(base, Special) and base.role is Role.CDF and base.ends:
            return self._settled(sp.Gt(base.args[-1], base.ends[0]))
        if isinstance(base, When):
            case, then, otherwise = base.args
            unless = self._settled(sp.Not(case))
            return Or(unless, self.excluded(then)) & Or(~unless, self.excluded(otherwise))
        if isinstance(base, sp.Abs):
            return self.excluded(base.args[0])
        if isinstance(base, Total) and not _is_polynomial(base):
            return _somewhere(self.excluded(base.body), base.plate)
        if not _is_polynomial(base) or self.facts.holds(base > 0):
            return S.true
        return sp.Ne(base, 0)

    def _of_sum(self, whole: Expr) -> Basic:
        tests = []
        for term in whole.args:
            tests.append(self.excluded(term))
            if tests[-1] is S.true:
                return S.true
        return Or(*tests)

    def _off_its_zeros(self, whole: Expr) -> Iterator[Basic]:
        """Terms may cancel where a rate or a chance is at its end, as in 1 - exp(-r) at r = 0."""
        if whole.has(Element, Reduction) or uses(whole, *self.unknowns):
            return
        for name in ordered(names_in(whole)):
            for end in (S.Zero, S.One):
                test = self._settled(sp.Ne(name, end))
                if test is not S.true and substitute(whole, {name: end}) == 0:
                    yield test

    def _settled(self, test: Basic) -> Basic:
        truth = self.facts.holds(test)
        return test if truth is None else S.true if truth else S.false

    def _throughout(self, test: Basic, plate: Plate) -> Basic:
        """As a count of exceptions, which two batches can add up whatever the constants."""
        for done, own in self.checked:
            if own.ends == plate.ends and substitute(done, {own.index: plate.index}) == test:
                return S.true
        options = test.args if isinstance(test, Or) else (test,)
        varying = Or(*(option for option in options if uses(option, plate.index)))
        fixed = (option for option in options if not uses(option, plate.index))
        return Or(*fixed, sp.Eq(_count(~varying, plate), 0))


def _count(test: Basic, plate: Plate) -> Expr:
    return plate.size if test is S.true else Total(Indicator(test), *plate)


def _somewhere(test: Basic, plate: Plate) -> Basic:
    return _count(test, plate) > 0 if uses(test, plate.index) else test


def _gathered(product: Expr) -> dict[Expr, Expr]:
    """The whole exponent of each base. Signs don't matter, so p - 1 is 1 - p."""
    powers: dict[Expr, Expr] = {}
    for base, power in powers_of(product, S.One):
        key = -base if -base in powers or base.as_coeff_Add()[0] < 0 else base
        powers[key] = powers.get(key, S.Zero) + power
    return powers


def powers_of(node: Expr, power: Expr) -> Iterator[tuple[Expr, Expr]]:
    """The bases of a product, each with an exponent. Those that can't be 0 may be left out."""
    if node.is_Mul and not is_matrix(node):
        for factor in node.args:
            yield from powers_of(factor, power)
    elif isinstance(node, sp.exp):
        for term in Add.make_args(multiplied_out(node.exp) if node.has(sp.log) else S.Zero):
            logs = [factor for factor in Mul.make_args(term) if isinstance(factor, sp.log)]
            if len(logs) == 1:
                yield from powers_of(logs[0].args[0], power * term / logs[0])
    elif node.is_Pow:
        yield from powers_of(node.base, power * node.exp)
    elif node.is_Add and _is_rational(node) and not (parts := factored(node)).is_Add:
        # In (1 - p)^m (1 + q/(1 - p))^m, the powers of 1 - p cancel.
        for base, own in (part.as_base_exp() for part in Mul.make_args(parts)):
            yield from [(base, power * own)] * bool(names_in(base))
    elif node == 0 or names_in(node):
        yield node, power


def _is_rational(node: Expr) -> bool:
    if node.is_Pow:
        return bool(node.exp.is_Integer and _is_rational(node.base))
    return all(map(_is_rational, node.args)) if node.is_Add or node.is_Mul else _is_polynomial(node)


def _is_polynomial(node: Expr) -> bool:
    """Whether floats make it 0 only by cancellation, and not by underflow."""
    if node.is_Add or node.is_Mul:
        return all(map(_is_polynomial, node.args))
    if node.is_Pow:
        return bool(node.exp.is_Integer and node.exp > 0 and _is_polynomial(node.base))
    if isinstance(node, Total):
        return _is_polynomial(node.body)
    return bool(node.is_Atom or isinstance(node, Element))
