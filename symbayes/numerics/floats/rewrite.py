"""Exact rewrites that take work over data out of the compiled function, to be done once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from sympy import (
    Add,
    Basic,
    Expr,
    Ge,
    Gt,
    Le,
    Lt,
    Max,
    Mul,
    Pow,
    S,
    Symbol,
    atan,
    erf,
    exp,
    log,
    oo,
    sqrt,
    tanh,
)

from symbayes.algebra.functions import PROBABILITIES, Expit, Indicator, Phi, complement
from symbayes.algebra.indexed import (
    Largest,
    Mean,
    Plate,
    Product,
    Smallest,
    Total,
    names_in,
    product,
    split_factors,
    uses,
)
from symbayes.algebra.kernel import LogBump
from symbayes.algebra.nodes import Factors
from symbayes.algebra.support import conjuncts
from symbayes.numerics.floats.shapes import LEVELLING

if TYPE_CHECKING:
    from symbayes.numerics.environment import Environment

Polynomial = dict[Expr, Expr]
"""Each monomial in the data, with its coefficient."""

_MOST_MONOMIALS = 60
_HIGHEST_POWER = 4
_RISING = (Phi, Expit, tanh, erf, atan, exp)


def prepared(expr: Basic, env: Environment, inputs: Sequence[Symbol]) -> Basic:
    """The expression, with sums and products over data reduced to statistics where they can be."""
    return _Rewriter(env, tuple(inputs)).visit(expr)


class _Rewriter:
    def __init__(self, env: Environment, inputs: tuple[Symbol, ...]) -> None:
        self.env, self.inputs = env, inputs

    def varies(self, expr: Basic) -> bool:
        return uses(expr, *self.inputs)

    def visit(self, node: Basic) -> Basic:
        if not node.args or not self.varies(node):
            return node
        if isinstance(node, Total | Product) and node.is_commutative and self._is_empty(node.plate):
            return S.Zero if isinstance(node, Total) else S.One
        if isinstance(node, Factors):
            return self.visit(node.multiplied())
        if isinstance(node, LogBump):
            return log(self.visit(node.inside), evaluate=False)
        if isinstance(node, Product):
            return self._product(self.visit(node.body), node.plate)
        args = tuple(map(self.visit, node.args))
        node = node if args == node.args else node.func(*args)
        if node.is_Relational and node.has(*LEVELLING, exp):
            return by_its_tail(node)
        if isinstance(node, Total | Mean) and node.is_commutative:
            summed = self._total(node.body, node.plate)
            return summed if isinstance(node, Total) else summed / node.plate.size
        return node

    def _product(self, body: Expr, plate: Plate) -> Expr:
        if self.varies(plate.size):
            return Product(body, *plate)
        guards, others = [], []
        for factor in Mul.make_args(body):
            if isinstance(factor, Indicator):
                guards += [self._for_all(part, plate) for part in conjuncts(factor.condition)]
            else:
                others.append(factor)
        free, bound = split_factors(Mul(*others), *self.inputs)
        result = [*guards, Product(free, *plate) if uses(free, plate.index) else free**plate.size]
        for factor in Mul.make_args(product(bound, [plate])):
            is_product = isinstance(factor, Product)
            result.append(self._with_powers_out(factor) if is_product else self.visit(factor))
        return Mul(*result)

    def _with_powers_out(self, node: Product) -> Expr:
        """Π xᵢ^θ as (Π xᵢ)^θ, which is all that summaries can give."""
        powers, others = [], []
        for factor in Mul.make_args(node.body):
            base, exponent = factor.as_base_exp()
            whole = Product(base, *node.plate)
            shared = not (self.varies(base) or uses(exponent, node.plate.index))
            if shared and self._is_positive(whole):
                powers.append(Pow(whole, exponent, evaluate=False))
            else:
                others.append(factor)
        return Mul(*powers, Product(Mul(*others), *node.plate) if others else 1) if powers else node

    def _is_positive(self, whole: Product) -> bool:
        """Whether each factor is. Summarised data were checked against their support."""
        if not self.env.knows(whole):
            return False
        given = names_in(whole).issubset(self.env.values)
        return not given or self.env.holds(Gt(Smallest(*whole.args), 0, evaluate=False))

    def _for_all(self, condition: Basic, plate: Plate) -> Expr:
        """A bound that holds for every row is a bound on the largest or the smallest."""
        if isinstance(condition, Lt | Le | Gt | Ge):
            gap = Add.make_args(condition.gts - condition.lts)
            data = Add(*(term for term in gap if uses(term, plate.index)))
            if data != 0 and not self.varies(data) and self._is_filled(plate):
                rest = Add(*(term for term in gap if not uses(term, plate.index)))
                relation = Gt if isinstance(condition, Lt | Gt) else Ge
                if data.could_extract_minus_sign():
                    return Indicator(relation(rest, Largest(-data, *plate), evaluate=False))
                return Indicator(relation(Smallest(data, *plate), -rest, evaluate=False))
        return Product(Indicator(condition), *plate)

    def _is_empty(self, plate: Plate) -> bool:
        return (
            not self.varies(plate.size)
            and self.env.knows(plate.size)
            and not self._is_filled(plate)
        )

    def _is_filled(self, plate: Plate) -> bool:
        return self.env.knows(plate.size) and self.env.precise(plate.size) > 0

    def _total(self, body: Expr, plate: Plate) -> Expr:
        if self.varies(plate.size) or self.varies(plate.lower) or plate.size.has(oo):
            return Total(body, *plate)
        reduced, kept = [], []
        for term in Add.make_args(body):
            statistics = self._through_statistics(term, plate)
            if statistics is None:
                kept.append(term)
            else:
                reduced.append(statistics)
        return Add(*reduced) + (Total(Add(*kept), *plate) if kept else 0)

    def _through_statistics(self, term: Expr, plate: Plate) -> Expr | None:
        """Σ(x - μ)² as Σ(x - x̄)² + n (x̄ - μ)², and so for any polynomial in the data."""
        leaves: list[Expr] = []
        raw = self._polynomial(term, plate.index, leaves, lambda _: S.Zero)
        if raw is None:
            return None
        marks = {_mark(place): leaf for place, leaf in enumerate(leaves)}
        if any(not monomial.is_Atom for monomial in raw):
            centres = {leaf: self._centre(leaf, plate) for leaf in leaves}
            raw = self._polynomial(term, plate.index, leaves, centres.__getitem__)
            if raw is None:
                return None
            # Deviations from a mean sum to nothing.
            raw = {m: c for m, c in raw.items() if m not in marks or centres[marks[m]] == 0}
            marks = {mark: leaf - centres[leaf] for mark, leaf in marks.items()}
        return Add(
            *(
                coefficient * (Total(m.xreplace(marks), *plate) if m != 1 else plate.size)
                for m, coefficient in raw.items()
            )
        )

    def _centre(self, leaf: Expr, plate: Plate) -> Expr:
        average = Mean(leaf, *plate)
        if self.env.knows(average):
            return average if self._is_filled(plate) else S.Zero
        given = not names_in(leaf).isdisjoint(self.env.values)
        has_outer_index = any(name not in self.env.values for name in names_in(average))
        if given and has_outer_index:
            return Total(leaf, *plate) / Max(plate.size, 1, evaluate=False)
        return S.Zero

    def _polynomial(
        self, node: Expr, index: Symbol, leaves: list[Expr], centre: Callable[[Expr], Expr]
    ) -> Polynomial | None:
        if not uses(node, index):
            return {S.One: node}
        if not node.is_commutative:
            return None
        if not self.varies(node):
            number, leaf = node.as_coeff_Mul()
            if leaf not in leaves:
                leaves.append(leaf)
            mark, middle = _mark(leaves.index(leaf)), centre(leaf)
            return {mark: number} if middle == 0 else {mark: number, S.One: number * middle}
        if node.is_Pow and node.exp.is_Integer and 0 < node.exp <= _HIGHEST_POWER:
            operands = [node.base] * int(node.exp)
        elif node.is_Add or node.is_Mul:
            operands = node.args
        else:
            return None
        result: Polynomial = {} if node.is_Add else {S.One: S.One}
        for operand in operands:
            part = self._polynomial(operand, index, leaves, centre)
            if part is None:
                return None
            result = _plus(result, part) if node.is_Add else _times(result, part)
            if len(result) > _MOST_MONOMIALS:
                return None
        return result


def by_its_tail(test: Basic) -> Basic:
    """Φ(x) < 1 as Φ(-x) > 0, and Φ(x) < Φ(y) as x < y: forms that rounding can't level."""
    left, right = test.args
    if not (left.is_commutative and right.is_commutative):
        return test
    if left.func is right.func and left.func in _RISING:
        return test.func(left.args[0], right.args[0], evaluate=False)
    constant, term = (left - right).as_coeff_Add()
    weight, rest = term.as_coeff_Mul()
    if rest.func in (tanh, erf) and abs(constant) == abs(weight):
        side = -constant / weight
        tail = (
            Expit(-2 * side * rest.args[0])
            if rest.func is tanh
            else Phi(-sqrt(2) * side * rest.args[0])
        )
        weight, rest = constant, tail
    elif isinstance(rest, PROBABILITIES) and constant == -weight:
        weight, rest = constant, complement(rest)
    elif constant != 0 or not isinstance(rest, (*PROBABILITIES, exp)):
        return test
    if isinstance(rest, Phi | Expit | exp) and _is_finite_throughout(rest.args[0]):
        return test.func(weight, 0)
    return test.func(*((rest, S.Zero) if weight > 0 else (S.Zero, rest)), evaluate=False)


def _is_finite_throughout(expr: Expr) -> bool:
    if expr.is_Add or expr.is_Mul or isinstance(expr, exp):
        return all(map(_is_finite_throughout, expr.args))
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return _is_finite_throughout(expr.base)
    return bool(expr.is_Symbol or expr.is_finite)


def _mark(place: int) -> Symbol:
    return Symbol(f"#{place}")


def _plus(left: Polynomial, right: Polynomial) -> Polynomial:
    return {m: left.get(m, S.Zero) + right.get(m, S.Zero) for m in {**left, **right}}


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    result: Polynomial = {}
    for first, a in left.items():
        for second, b in right.items():
            result[first * second] = result.get(first * second, S.Zero) + a * b
    return result
