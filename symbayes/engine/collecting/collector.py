"""Pushing logs through a product of densities, and sorting the terms by their statistics."""

from collections.abc import Callable

import sympy as sp
from sympy import Abs, Add, Expr, Mul, Not, S, Symbol, exp, log, loggamma

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Expit, Indicator, When, in_gammas, log_gamma
from symbayes.algebra.indexed import (
    Element,
    Plates,
    Product,
    Reduction,
    Total,
    apart_from,
    indices_of,
    names_in,
    over,
    product,
    split_factors,
    substitute,
    uses,
)
from symbayes.algebra.kernel import LogBump
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.matrices import Entries, Entry, Trace, at_index
from symbayes.algebra.nodes import Factors, raised
from symbayes.algebra.quick import exponential, times
from symbayes.algebra.support import equal
from symbayes.algebra.tidy import common_factor, factored, is_zero
from symbayes.engine.collecting.monomials import Expander, Monomial, log_of_constant
from symbayes.engine.collecting.squares import Squared, complete, squared_vector
from symbayes.engine.collecting.sums import extreme_over, narrowed_total
from symbayes.errors import NoAnswerError

Grant = Callable[[sp.Basic], bool | None]


class Collector:
    """Gathers weight · exp(Σ coefficient · statistic - Σ squares / 2) for a scalar variable.

    The facts must include the variable's support. Whatever can't be taken apart stays whole as
    a statistic of its own, so the result always equals what was absorbed.
    """

    def __init__(self, variable: Symbol, facts: Facts) -> None:
        self.variable, self.facts = variable, facts
        self.weights: list[Expr] = []
        self._terms: dict[Expr, Expr] = {}
        self._to_add: dict[Expr, list[Expr]] = {}
        self.squares: list[Squared] = []

    @property
    def terms(self) -> dict[Expr, Expr]:
        """Each statistic's coefficient. Adding its parts one by one would take quadratic time."""
        for statistic, parts in self._to_add.items():
            self._terms[statistic] = Add(self._terms.get(statistic, S.Zero), *parts)
        self._to_add.clear()
        return self._terms

    def monomials(self, node: Expr) -> list[Monomial]:
        return Expander(self.variable, lambda: Collector(self.variable, self.facts)).monomials(node)

    def _depends(self, expression: Expr) -> bool:
        return self.variable in names_in(expression)

    def absorb(self, factor: Expr, power: Expr = S.One, plates: Plates = ()) -> None:
        """Multiply by factor^power, over the plates."""
        if not self._depends(factor):
            self._absorb_constant(factor, power, plates)
        elif isinstance(factor, exp):
            self.add(times(factor.exp, power), plates)
        elif isinstance(factor, Factors):
            self.absorb(factor.multiplied(), power, plates)
        elif factor.is_Mul and not self._is_negated_leaf(factor):
            self._absorb_product(factor, power, plates)
        elif factor.is_Pow:
            self._absorb_power(factor, power, plates)
        elif isinstance(factor, Product) and not self._depends(factor.plate.ends):
            body, plate = apart_from(factor, names_in(power).union(indices_of(plates)))
            if plate.size.is_Integer and any(map(self._depends, body.atoms(Entries))):
                for step in range(plate.size):
                    self.absorb(at_index(body, plate.index, plate.lower + step), power, plates)
            else:
                self.absorb(body, power, (*plates, plate))
        elif (cases := self._cases(factor, plates)) is not None:
            for indicator, value in cases:
                self.absorb(value, power * indicator, plates)
        elif factor.is_Add:
            self._absorb_sum(factor, power, plates)
        elif self._absorb_sum_of_squares(factor, power, plates):
            return
        elif isinstance(factor, sp.gamma):
            self._note(power, log_gamma(factor.args[0]), plates)
        elif (plainer := self._plainer(factor, plates)) is not None:
            self.absorb(plainer, power, plates)
        else:
            if self.facts.sign(factor) < 0:
                self._absorb_constant(S.NegativeOne, power, plates)
                factor = -factor
            self._note(power, log(factor, evaluate=False), plates)

    def _is_negated_leaf(self, factor: Expr) -> bool:
        """-θ for a negative θ, or -log θ on the unit interval."""
        leaf = -factor
        return not (leaf.is_Mul or leaf.is_Pow or leaf.is_Add) and self.facts.sign(leaf) < 0

    def _absorb_constant(self, factor: Expr, power: Expr, plates: Plates) -> None:
        if factor == 1:
            return
        if factor == 0 and self._depends(power):
            # 0^(n - x) is 1 at x = n, so it has no factor 0^n.
            self.store(S.One, log(factor**power, evaluate=False), plates)
            return
        for coefficient, statistic in self._plain_monomials(power, plates):
            if statistic != 1:
                self.store(coefficient * self._real_log(factor, plates), statistic, plates)
            elif coefficient.has(Indicator) and not uses(factor, *indices_of(plates)):
                self.weights.append(factor ** narrowed_total(coefficient, plates, self.facts))
            else:
                self.weights.append(product(raised(factor, coefficient), plates))

    def _plain_monomials(self, node: Expr, plates: Plates) -> list[Monomial]:
        """Multiplying out is of use only if it ends in statistics that a family could have."""
        found = self.monomials(node)
        if all(_is_plain(statistic, self.variable, plates) for _, statistic in found):
            return found
        return [Monomial(*split_factors(node, self.variable))]

    def _real_log(self, constant: Expr, plates: Plates) -> Expr:
        if constant.has(S.ComplexInfinity):
            raise NoAnswerError("A parameter at the end of its range leaves 0 to a negative power.")
        if self.facts.is_constant(constant) and not self.facts.holds(constant >= 0):
            self.facts.require(extreme_over(False, constant, plates, self.facts) > 0)
        return log_of_constant(constant)

    def _absorb_product(self, factor: Expr, power: Expr, plates: Plates) -> None:
        constant, rest = split_factors(factor, self.variable)
        parts, unsigned = list[Expr](), list[Expr]()
        for part in Mul.make_args(rest):
            sign = 1 if power.is_Integer else self.facts.sign(part)
            if sign < 0:
                base, exponent = part.as_base_exp()
                self.absorb(-base, exponent * power, plates)
                constant = -constant
            else:
                (parts if sign else unsigned).append(part)
        if unsigned:
            # Only the product of these and the constant is known to be positive.
            sign = self.facts.sign(constant)
            whole = Mul(*unsigned) * (sign or constant)
            constant = constant * sign or S.One
            if whole.is_Mul:
                self._note(power, log(whole, evaluate=False), plates)
            else:
                parts.append(whole)
        for part in (constant, *parts):
            self.absorb(part, power, plates)

    def _absorb_power(self, factor: Expr, power: Expr, plates: Plates) -> None:
        base, exponent = factor.args
        if not exponent.is_Add and self._depends(base) and exponent.is_even:
            sign = self.facts.sign(base)
            base = sign * base if sign else base if power.is_Integer else Abs(base, evaluate=False)
        self.absorb(base, times(exponent, power), plates)

    def _cases(self, factor: Expr, plates: Plates) -> list[tuple[Expr, Expr]] | None:
        """The factor's value in each case of a condition on the data, or on the index itself."""

        def selects(condition: sp.Basic) -> bool:
            on_index = condition.is_Relational and not set(condition.args).isdisjoint(
                indices_of(plates)
            )
            return on_index or not self._depends(condition)

        if isinstance(factor, When) and selects(factor.args[0]):
            condition, then, otherwise = factor.args
            return [(Indicator(condition), then), (Indicator(Not(condition)), otherwise)]
        if isinstance(factor, Entry) and isinstance(listed := factor.args[0], Entries):
            place = factor.args[1]
            if len(listed.args[0]) == 1 and not self._depends(place):
                return [
                    (Indicator(equal(place, k)), row[0]) for k, row in enumerate(listed.args, 1)
                ]
        if not factor.is_Add:
            return None
        parts = [part for term in factor.args for part in Mul.make_args(term)]
        if choice := next((p for p in parts if isinstance(p, When) and selects(p.args[0])), None):
            cases = self._cases(choice, plates) or ()
            return [(chosen, substitute(factor, {choice: value})) for chosen, value in cases]
        switch = next((p for p in parts if isinstance(p, Indicator) and selects(p.condition)), None)
        if switch is None:
            return None
        opposite = Indicator(Not(switch.condition))
        return [
            (chosen, substitute(factor, {chosen: S.One, other: S.Zero}))
            for chosen, other in ((switch, opposite), (opposite, switch))
        ]

    def _plainer(self, factor: Expr, plates: Plates) -> Expr | None:
        """The same function in gammas or exponentials."""
        if isinstance(factor, Expit) and not uses(factor, *indices_of(plates)):
            return exp(factor.args[0]) / (1 + exp(factor.args[0]))
        return in_gammas(factor)

    def _absorb_sum(self, factor: Expr, power: Expr, plates: Plates) -> None:
        if self.facts.sign(factor) < 0:
            self._absorb_constant(S.NegativeOne, power, plates)
            factor = -factor
        if isinstance(1 - factor, Expit) and not uses(factor, *indices_of(plates)):
            self.absorb(1 + exp((1 - factor).args[0]), -power, plates)
            return
        shared, rest = common_factor(factor)
        if shared != 1 and (power.is_Integer or self.facts.sign(shared) > 0):
            self.absorb(shared, power, plates)
            self.absorb(rest, power, plates)
        elif not (
            self._absorb_line(factor, power, plates)
            or self._absorb_bump(factor, power, plates, self.facts.holds)
            or self._absorb_factored(factor, power, plates)
            or self._absorb_bump(factor, power, plates, self.facts.require)
        ):
            self._note(power, log(factor, evaluate=False), plates)

    def _absorb_line(self, factor: Expr, power: Expr, plates: Plates) -> bool:
        """a θ + b is a multiple of θ + c or of c - θ."""
        line = slope_and_offset(factor, self.variable, self.variable)
        if line is None:
            return False
        slope, offset = line
        sign = self.facts.sign(slope, strictly=True)
        if sign and (offset == 0 or not uses(factor, *indices_of(plates))):
            shift = offset / (sign * slope)
            factor = sign * self.variable + (factored(shift) if shift.is_Mul else shift)
            self._absorb_constant(sign * slope, power, plates)
        self._note(power, log(factor, evaluate=False), plates)
        return True

    def _absorb_bump(self, factor: Expr, power: Expr, plates: Plates, grant: Grant) -> bool:
        """A quadratic without roots is a multiple of 1 + (θ - centre)² / spread."""
        if uses(factor, *indices_of(plates)):
            return False
        inner = Collector(self.variable, self.facts)
        floor = Add(*inner._sort(-factor, ()))
        linear = inner.terms.pop(self.variable, S.Zero)
        if inner.terms or not inner.squares or inner.squares[0].basis != self.variable:
            return False
        if (completed := complete(inner.squares, linear)) is None:
            return False
        square, gains = completed
        least = -floor - Add(*gains)
        if is_zero(least) or not (grant(least >= 0) and grant(square.precision > 0)):
            return False
        self._absorb_constant(least, power, plates)
        spread = 2 * least / square.precision
        self._note(power, LogBump(self.variable, square.centre, spread), plates)
        return True

    def _absorb_sum_of_squares(self, factor: Expr, power: Expr, plates: Plates) -> bool:
        """Its least value must be positive, which it isn't for a single observation."""

        def strictly(condition: sp.Basic) -> bool | None:
            return self.facts.require(condition.strict if condition.is_Relational else condition)

        whole = isinstance(factor, Total | Trace)
        return whole and self._absorb_bump(factor, power, plates, strictly)

    def _absorb_factored(self, factor: Expr, power: Expr, plates: Plates) -> bool:
        parts = factored(factor)
        # A constant alone isn't worth taking out: it costs the signs of the terms that are left.
        if split_factors(parts, self.variable)[1].is_Add:
            return False
        # Nor is a minus sign, which would leave a negative kernel where no sign can be proved.
        if {-1, 0} <= set(map(self.facts.sign, Mul.make_args(parts))):
            return False
        self.absorb(parts, power, plates)
        return True

    def _note(self, power: Expr, logarithm: Expr, plates: Plates) -> None:
        coefficient, varying = split_factors(power, self.variable)
        if varying != 1:
            logarithm = log(_antilog(logarithm) ** varying, evaluate=False)
        self.store(coefficient, logarithm, plates)

    def store(self, coefficient: Expr, statistic: Expr, plates: Plates) -> None:
        if uses(statistic, *indices_of(plates)):
            coefficient, varying = split_factors(coefficient, *indices_of(plates))
            statistic = _over_data(varying, statistic, plates, self.facts)
        else:
            coefficient = narrowed_total(coefficient, plates, self.facts)
        self._to_add.setdefault(statistic, []).append(coefficient)

    def add(self, exponent: Expr, plates: Plates) -> None:
        """Multiply by exp(exponent), over the plates."""
        self.weights += map(exponential, self._sort(exponent, plates))

    def _sort(self, exponent: Expr, plates: Plates, scale: Expr = S.One) -> list[Expr]:
        """File the squares and statistics of scale · exponent, and return the constant terms."""
        outside, inside = split_factors(exponent, self.variable)
        scale = times(scale, outside)
        if inside.is_Add:
            return [rest for term in inside.args for rest in self._sort(term, plates, scale)]
        if isinstance(inside, Total) and not self._depends(inside.plate.ends):
            body, plate = apart_from(inside, names_in(scale).union(indices_of(plates)))
            return self._sort(body, (*plates, plate), scale)
        if inside.is_Pow and inside.exp == 2:
            for basis in (self.variable, log(self.variable, evaluate=False)):
                if line := slope_and_offset(inside.base, basis, self.variable):
                    self.squares.append(Squared(basis, times(S(-2), scale), *line, plates))
                    return []
            if cases := self._cases(inside.base, plates):
                squares = (indicator * value**2 for indicator, value in cases)
                return self._sort(Add(*squares), plates, scale)
        if isinstance(inside, Trace) and (
            form := squared_vector(inside, self.variable, -2 * scale, plates)
        ):
            self.squares.append(form)
            return []
        if isinstance(inside, When) and (cases := self._cases(inside, plates)):
            return self._sort(Add(*(chosen * value for chosen, value in cases)), plates, scale)
        constants = []
        for coefficient, statistic in self._plain_monomials(inside, plates):
            if statistic == 1:
                constants.append(narrowed_total(scale * coefficient, plates, self.facts))
            elif statistic == self.variable**2:
                weight = -2 * scale * coefficient
                self.squares.append(Squared(self.variable, weight, S.One, S.Zero, plates))
            else:
                self.store(scale * coefficient, statistic, plates)
        return constants


def _antilog(logarithm: Expr) -> Expr:
    if isinstance(logarithm, LogBump):
        return logarithm.inside
    return logarithm.args[0] if isinstance(logarithm, log) else sp.gamma(*logarithm.args)


def _is_plain(statistic: Expr, variable: Symbol, plates: Plates) -> bool:
    if uses(statistic, *indices_of(plates)):
        return False
    bases = (factor.as_base_exp()[0] for factor in Mul.make_args(statistic))
    return not any(
        uses(b, variable) and (b.is_Add or isinstance(b, Element | Reduction)) for b in bases
    )


def _over_data(coefficient: Expr, statistic: Expr, plates: Plates, facts: Facts) -> Expr:
    """Σ coefficient · statistic, where the statistic differs from one observation to the next."""
    if isinstance(statistic, log | loggamma):
        base = statistic.args[0] if isinstance(statistic, log) else sp.gamma(statistic.args[0])
        return log(over(Product, base**coefficient, plates), evaluate=False)
    return narrowed_total(coefficient * statistic, plates, facts)
