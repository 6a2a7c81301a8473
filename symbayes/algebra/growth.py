"""How a formula grows as a name t does, on the scale exp(r t) · tᵖ · (log t)^q · (log log t)ˢ."""

from collections import defaultdict
from functools import cmp_to_key
from typing import NamedTuple

import sympy as sp
from sympy import Add, Basic, Expr, Ge, Gt, Le, Lt, Mul, S, Symbol, exp, log, loggamma

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, Special, Values, When, with_values
from symbayes.algebra.indexed import (
    Plates,
    Smallest,
    Total,
    indices_of,
    over,
    split_factors,
    total,
    uses,
)
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.logarithms import log_as_sum
from symbayes.algebra.nodes import Factors
from symbayes.algebra.quick import compared, is_undefined
from symbayes.algebra.tidy import is_zero, multiplied_out

T = Symbol("#t")
Order = tuple[Expr, ...]
"""The exponents r, p, q and s."""

CONSTANT, LINEAR, LOG, LOG_LOG = (
    tuple(S(int(place == one)) for place in range(4)) for one in (None, 1, 2, 3)
)
_RISING_TO_ONE = with_values(Values.OPEN_UNIT)
_LIKE_IDENTITY = (sp.sin, sp.sinh, sp.atan, sp.tanh)
_SMOOTH = (*_RISING_TO_ONE, *_LIKE_IDENTITY, sp.cosh, sp.cos)


class UnknownGrowthError(Exception):
    """The formula is of no form that is followed here, or a sign in it is open."""


class Term(NamedTuple):
    """coefficient · the order's function. Unless it is `exact`, that is only its leading part."""

    coefficient: Expr
    order: Order
    exact: bool = True


class Growth:
    """Within `plates`, each sign that is used must hold for every index."""

    def __init__(self, facts: Facts, plates: Plates = ()) -> None:
        self.facts, self.plates = facts, plates

    def is_positive(self, value: Expr, strictly: bool = True) -> bool:
        if is_undefined(value) or value.has(S.Infinity, S.NegativeInfinity, S.ImaginaryUnit):
            raise UnknownGrowthError
        if uses(value, *indices_of(self.plates)):
            value = over(Smallest, value, self.plates)
        return bool(self.facts.decide(compared(Gt if strictly else Ge, value, 0)))

    def _sign(self, value: Expr) -> int:
        if is_zero(value):
            return 0
        for sign in (1, -1):
            if self.is_positive(sign * value):
                return sign
        if self.is_positive(value, False) and self.is_positive(-value, False):
            return 0
        raise UnknownGrowthError

    def _compare(self, first: Order, second: Order) -> int:
        signs = (self._sign(a - b) for a, b in zip(first, second, strict=True))
        return next(filter(None, signs), 0)

    def gathered(self, terms: list[Term]) -> list[Term]:
        """One term for each order, the fastest first."""
        found, speed = list[Term](), cmp_to_key(self._compare)
        for term in sorted(terms, key=lambda term: speed(term.order), reverse=True):
            if found and not self._compare(found[-1].order, term.order):
                coefficient, _, exact = found.pop()
                term = Term(coefficient + term.coefficient, term.order, exact and term.exact)
            found.append(term)
        return found

    def unbounded(self, node: Expr) -> list[Term]:
        """Terms whose sum differs from the formula by something that stays bounded."""
        found, scales = [], defaultdict[Expr, Expr](lambda: S.Zero)
        for term in Add.make_args(multiplied_out(node)):
            scale, core = split_factors(term, T)
            scales[core] += scale
        for core, scale in scales.items():
            try:
                parts = [] if core == 1 else self._unbounded(core)
            except UnknownGrowthError:
                if not self._vanishes(scale):
                    raise
                continue
            found += [part._replace(coefficient=scale * part.coefficient) for part in parts]
        return [term for term in found if not (term.exact and is_zero(term.coefficient))]

    def _unbounded(self, node: Expr) -> list[Term]:
        if isinstance(node, Total) and not uses(node.plate.ends, T):
            return [_summed(part, node) for part in self._within(node).unbounded(node.body)]
        if isinstance(node, log) and node.args[0].is_Pow and uses(node.args[0].exp, T):
            return self.unbounded(node.args[0].exp * log(node.args[0].base, evaluate=False))
        if isinstance(node, log):
            return self._of_log(node.args[0])
        if isinstance(node, loggamma):
            return self._of_log_gamma(node.args[0])
        if isinstance(node, sp.sin | sp.cos):
            return []
        term = self.leading(node)
        return [term] if self._compare(term.order, CONSTANT) > 0 else []

    def _within(self, node: Total) -> "Growth":
        return Growth(self.facts, (*self.plates, node.plate))

    def _of_log(self, node: Expr) -> list[Term]:
        coefficient, (r, p, q, s), _ = self.leading(node)
        if s != 0 or not self.is_positive(coefficient):
            raise UnknownGrowthError
        return [Term(r, LINEAR), Term(p, LOG), Term(q, LOG_LOG)]

    def _of_log_gamma(self, node: Expr) -> list[Term]:
        """Stirling's series where the argument grows, and Γ(u) = Γ(u + 1)/u where it doesn't."""
        if self._compare(self.leading(node).order, CONSTANT) <= 0:
            return [Term(-coefficient, order) for coefficient, order, _ in self._of_log(node)]
        line = slope_and_offset(node, T, T)
        if line is None or not self.is_positive(line[0]):
            raise UnknownGrowthError
        slope, offset = line
        return [
            Term(slope, _product(LINEAR, LOG)),
            Term(slope * (log(slope) - 1), LINEAR),
            Term(offset - S.Half, LOG),
        ]

    def leading(self, node: Expr) -> Term:
        """The formula is the order's function times what tends to the coefficient, even to 0."""
        if not uses(node, T):
            return Term(node, CONSTANT)
        if node == T:
            return Term(S.One, LINEAR)
        if node.is_Add:
            return self._of_sum(node)
        if node.is_Mul or isinstance(node, Factors):
            parts = [*map(self.leading, node.args)]
            coefficients, orders, exact = zip(*parts, strict=True)
            return Term(Mul(*coefficients), _product(*orders), all(exact))
        if isinstance(node, Total) and not uses(node.plate.ends, T):
            return _summed(self._within(node).leading(node.body), node)
        if isinstance(node, exp):
            return self._of_exp(node.exp)
        if node.is_Pow:
            return self._of_power(*node.args)
        if isinstance(node, log):
            return self._of_whole_log(node.args[0])
        if isinstance(node, Indicator | When):
            cases = node.args[1:] or (S.One, S.Zero)
            return self.leading(cases[0 if self._holds_in_the_end(node.args[0]) else 1])
        if isinstance(node, sp.Abs):
            return self.leading(node.args[0] * (1 if self.ends_above(node.args[0]) else -1))
        if isinstance(node, sp.Max | sp.Min) and len(node.args) == 2:
            is_first = self.ends_above(node.args[0] - node.args[1]) == isinstance(node, sp.Max)
            return self.leading(node.args[0 if is_first else 1])
        return self._of_function(node)

    def limit(self, node: Expr) -> Expr:
        """What the formula tends to, which may be infinite."""
        try:
            coefficient, order, _ = self.leading(node)
        except UnknownGrowthError:
            return self._limit_by_parts(node)
        if (growth := self._compare(order, CONSTANT)) <= 0:
            return coefficient if growth == 0 else S.Zero
        if not (side := self._sign(coefficient)):
            raise UnknownGrowthError
        return side * S.Infinity

    def _limit_by_parts(self, node: Expr) -> Expr:
        """A positive product goes by its log, and any other formula by its arguments' limits."""
        if not node.is_Add and self.facts.sign(node, strictly=True) > 0:
            terms = self.gathered(self.unbounded(log_as_sum(node, self.facts)))
            if terms and (side := self._sign(terms[0].coefficient)):
                return S.Infinity if side > 0 else S.Zero
        is_continuous = node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Number)
        if not (is_continuous or isinstance(node, Special | sp.gamma | sp.beta | log | exp)):
            raise UnknownGrowthError
        parts = [*map(self.limit, node.args)]
        # A function other than exp may have a pole at 0, or several arguments that grow at once.
        is_plain = isinstance(node, Add | Mul | exp) or not {*parts} & {0, S.Infinity, -S.Infinity}
        if node.is_Pow and parts[0] == S.Infinity:
            is_plain = True
        if not is_plain or is_undefined(found := node.func(*parts)):
            raise UnknownGrowthError
        if found.has(S.Infinity, -S.Infinity) and not found.is_Number:
            raise UnknownGrowthError
        return found

    def _of_sum(self, node: Expr) -> Term:
        parts = Add.make_args(multiplied_out(node))
        terms = self.gathered([term for part in parts for term in self._to_first_order(part)])
        while len(terms) > 1 and terms[0].exact and self._vanishes(terms[0].coefficient):
            del terms[0]
        return terms[0]._replace(exact=terms[0].exact and len(terms) == 1)

    def _to_first_order(self, node: Expr) -> list[Term]:
        """exp(u) is 1 + u for a small u, and the 1 may cancel."""
        scale, core = split_factors(node, T)
        if isinstance(core, exp) and self._compare(self.leading(core.exp).order, CONSTANT) < 0:
            return [Term(scale, CONSTANT), self.leading(scale * core.exp)._replace(exact=False)]
        return [self.leading(node)]

    def _vanishes(self, value: Expr) -> bool:
        return self.is_positive(-value, False) and self.is_positive(value, False)

    def _of_power(self, base: Expr, exponent: Expr) -> Term:
        if uses(exponent, T):
            return self._of_exp(exponent * log(base, evaluate=False))
        coefficient, order, exact = self.leading(base)
        any_sign = exponent.is_Integer and (exponent > 0 or self._sign(coefficient))
        if not (any_sign or self.is_positive(coefficient)):
            raise UnknownGrowthError
        return Term(coefficient**exponent, tuple(exponent * each for each in order), exact)

    def _of_exp(self, exponent: Expr) -> Term:
        if (line := slope_and_offset(exponent, T, T)) is not None:
            return Term(exp(line[1]), (line[0], *CONSTANT[1:]))
        coefficient, order, _ = self.leading(exponent)
        if (growth := self._compare(order, CONSTANT)) > 0:
            raise UnknownGrowthError
        return Term(exp(coefficient) if growth == 0 else S.One, CONSTANT, False)

    def _of_whole_log(self, node: Expr) -> Term:
        coefficient, _, exact = self.leading(node)
        terms = [term for term in self._of_log(node) if not self._vanishes(term.coefficient)]
        if not terms and coefficient == 1:
            return self.leading(node - 1)._replace(exact=False)
        if not terms:
            return Term(log(coefficient), CONSTANT, False)
        return terms[0]._replace(exact=exact and coefficient == 1 and len(terms) == 1)

    def _of_function(self, node: Expr) -> Term:
        if not isinstance(node, _SMOOTH) or uses(sp.Tuple(*node.args[:-1]), T):
            raise UnknownGrowthError
        coefficient, order, _ = self.leading(node.args[-1])
        if (growth := self._compare(order, CONSTANT)) < 0 and isinstance(node, _LIKE_IDENTITY):
            return Term(coefficient, order, False)
        if growth <= 0:
            limit = node.func(*node.args[:-1], coefficient if growth == 0 else S.Zero)
            return Term(limit, CONSTANT, False)
        side = 1 if self.ends_above(node.args[-1]) else -1
        if isinstance(node, sp.cosh | sp.sinh):
            return self.leading(node.rewrite(exp, deep=False))
        if isinstance(node, _RISING_TO_ONE):
            return Term(S(int(side > 0)), CONSTANT, False)
        if isinstance(node, sp.atan | sp.tanh):
            return Term(node.func(side * S.Infinity), CONSTANT, False)
        raise UnknownGrowthError

    def _holds_in_the_end(self, test: Basic) -> bool:
        if not isinstance(test, Gt | Ge | Lt | Le):
            raise UnknownGrowthError
        return self.ends_above(test.gts - test.lts)

    def ends_above(self, gap: Expr) -> bool:
        if not (sign := self._sign(self.leading(gap).coefficient)):
            raise UnknownGrowthError
        return sign > 0


def _summed(term: Term, node: Total) -> Term:
    if uses(sp.Tuple(*term.order), node.plate.index):
        raise UnknownGrowthError
    return term._replace(coefficient=total(term.coefficient, [node.plate]))


def _product(*orders: Order) -> Order:
    return tuple(Add(*exponents) for exponents in zip(*orders, strict=True))
