"""What is known about the symbols, and what a result has had to rely on beyond that."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Protocol, Self, TypeVar

import sympy as sp
from sympy import And, Basic, Eq, Expr, Ge, Gt, Le, Lt, Ne, Not, Or, S, Symbol

from symbayes.algebra.constraints import Constraint, Range
from symbayes.algebra.definite import eigenvalues
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import (
    Element,
    Largest,
    Plate,
    Product,
    Smallest,
    Total,
    indices_of,
    names_in,
    ordered,
    over,
    split_factors,
    total,
    uses,
)
from symbayes.algebra.matrices import (
    Array,
    Definite,
    Eye,
    Inverse,
    determinant,
    entry,
    is_matrix,
    positions,
    put_in,
    scalar_and_word,
    shape_of,
)
from symbayes.algebra.quick import difference, has_kind, is_undefined, remembered
from symbayes.algebra.signs import Signs
from symbayes.algebra.support import conjuncts, equal
from symbayes.algebra.tidy import is_zero, length

T = TypeVar("T")


class Oracle(Protocol):
    """Decides by the problem's values. None means that a value is missing."""

    def truth(self, condition: Basic) -> bool | None: ...

    def allows(self, constraint: Constraint) -> bool | None: ...

    def hints(self, name: Symbol) -> list[tuple[Basic, Basic]]:
        """Simple true bounds on a name's value: each as a fact, and as a checkable condition."""


class Facts:
    """`holds` proves. `decide` may use the values too. `require` may leave it to the reader.

    Whatever was used without proof is noted in `relied_on`, which derived facts share.
    """

    def __init__(self, oracle: Oracle | None = None, unknowns: Iterable[Symbol] = ()) -> None:
        self.oracle = oracle
        self.unknowns = frozenset(unknowns)
        self.relied_on: list[Basic] = []
        self._signs = Signs()
        self._integers: frozenset[Symbol] = frozenset()
        self._names: Mapping[Symbol, Expr] = {}

    def assuming(self, conditions: Iterable[Basic], plates: Sequence[Plate] = ()) -> Self:
        """These facts and more. Over plates, each inequality is known summed as well."""
        extended = copy(self)
        extended._signs = Signs(self._signs)
        for condition in conditions:
            for part in conjuncts(self.spelt_out(condition)):
                for gap, strictly in _gaps(part):
                    extended._signs.learn(gap, strictly)
                    if plates and gap.is_Add:
                        for summed in (plates, *([each] for each in plates if plates[1:])):
                            extended._signs.learn(total(gap, summed), strictly)
        return extended

    def within_model(self, fixed: Iterable[Symbol], covariances: Iterable[Expr]) -> Self:
        """Facts that know which names never run as an index, and which matrices are definite."""
        extended = self.assuming([])
        extended._signs.fixed = frozenset(fixed)
        extended._signs.covariances = frozenset(covariances)
        return extended

    def with_integers(self, names: Iterable[Symbol]) -> Self:
        extended = copy(self)
        extended._integers = self._integers.union(names)
        return extended

    def with_unknowns(self, names: Iterable[Symbol]) -> Self:
        extended = copy(self)
        extended.unknowns = self.unknowns.union(names)
        return extended

    def with_names(self, names: Mapping[Symbol, Expr]) -> Self:
        """Facts that look through these abbreviations."""
        extended = copy(self)
        extended._names = {**self._names, **names}
        return extended

    def sharing_names(self, names: Mapping[Symbol, Expr]) -> Self:
        """Facts that look through a growing table of abbreviations."""
        extended = copy(self)
        extended._names = names
        return extended

    def consulting(self, oracle: Oracle | None, unknowns: Iterable[Symbol]) -> Self:
        """The same knowledge under another condition, with nothing relied on yet."""
        extended = self.afresh()
        extended.oracle, extended.unknowns = oracle, frozenset(unknowns)
        return extended

    def afresh(self) -> Self:
        """The same facts, with nothing relied on yet."""
        extended = copy(self)
        extended.relied_on = []
        return extended

    def attempt(self, work: Callable[..., T | None], *arguments: Any) -> T | None:
        """Forget what the work relied on if it comes to nothing."""
        mark = len(self.relied_on)
        result = work(*arguments)
        if result is None:
            del self.relied_on[mark:]
        return result

    def spelt_out(self, expression: Basic) -> Basic:
        return spell_out(expression, self._names)

    def is_constant(self, expression: Basic) -> bool:
        return self.unknowns.isdisjoint(names_in(expression))

    def is_integer(self, node: Expr) -> bool:
        if node.is_Symbol or isinstance(node, Element):
            name = node if node.is_Symbol else node.base
            if name in self._names:
                return self.is_integer(self.spelt_out(node))
            return name in self._integers or bool(name.assumptions0.get("integer"))
        if isinstance(node, Total | Largest | Smallest):
            return self.is_integer(node.body)
        if node.is_Add or node.is_Mul or isinstance(node, sp.Max | sp.Min):
            return all(map(self.is_integer, node.args))
        return node.is_Integer or isinstance(node, sp.floor | sp.ceiling | Indicator)

    def holds(self, condition: Basic) -> bool | None:
        """True or False if that follows for all allowed values."""
        return self._logic(self.spelt_out(condition), self._proved)

    def decide(self, condition: Basic) -> bool | None:
        return self._logic(self.spelt_out(condition), self._decided)

    def require(self, condition: Basic) -> bool | None:
        """Like `decide`, but an open condition on constants is granted, and noted."""
        verdict = self.decide(condition)
        if verdict is None and self.is_constant(condition):
            if is_undefined(self.spelt_out(condition)):
                return None
            self.rely_on(condition)
            return True
        return verdict

    def insist(self, condition: Basic) -> bool:
        """Like `require`, but one on unknowns is noted too, for whatever averages over them."""
        if (verdict := self.require(condition)) is None:
            self.rely_on(condition)
        return verdict is not False

    def broken_within(self, plates: Sequence[Plate]) -> Basic | None:
        """A condition that was granted for one index, but that the values break at some place."""
        for condition in self.relied_on:
            if uses(condition, *indices_of(plates)):
                everywhere = over(Product, Indicator(condition), plates)
                if self.oracle and self.oracle.truth(equal(everywhere, S.One)) is False:
                    return condition
        return None

    def _rely_on_entries(self, vector: Expr) -> None:
        """That they are positive, if one of its terms is a name with no known sign."""
        plate = positions(vector)
        terms = sp.Add.make_args(vector)
        named = (term for term in terms if [*map(type, scalar_and_word(term)[1])] == [Array])
        if any(not self.decide(entry(term, plate.index) >= 0) for term in named):
            least = Smallest(entry(vector, plate.index), *plate)
            self.rely_on(Gt(least, 0, evaluate=False))

    def meets(self, constraint: Constraint) -> bool | None:
        """`require`, for a family's constraint on a parameter."""
        value = self.spelt_out(constraint.expression)
        if is_undefined(value):
            return None
        if is_matrix(value):
            scalar, word = scalar_and_word(value)
            if not self.is_constant(scalar):
                value = sp.Mul(*word)
            if constraint.range is Range.POSITIVE_DEFINITE and self.is_constant(value):
                self._rely_on_definite(value.args[0] if isinstance(value, Inverse) else value)
            if constraint.range is Range.POSITIVE and self.is_constant(value):
                self._rely_on_entries(value)
            known = Constraint(value, constraint.range, constraint.role)
            return not (self.oracle and self.oracle.allows(known) is False)
        for factor in sp.Mul.make_args(value):
            # The values would take 1/0 for a positive number.
            if factor.is_Pow and factor.exp.is_negative and self.is_constant(factor):
                at_pole = Eq(factor.base, 0, evaluate=False)
                if self.oracle and self.oracle.truth(at_pole):
                    self.rely_on(at_pole)
                    return False
        if constraint.range.is_whole and not self.is_integer(value):
            whole = Constraint(value, Range.INTEGER, constraint.role)
            if not (self.oracle and self.oracle.allows(whole)):
                return None
            self.rely_on(Eq(sp.floor(value), value, evaluate=False))
        verdicts = [self.require(inequality) for inequality in constraint.inequalities]
        if verdicts == [None] and constraint.range is Range.POSITIVE:
            return self._shown_positive(value)
        return False if False in verdicts else None if None in verdicts else True

    def _shown_positive(self, value: Expr) -> bool | None:
        return self.attempt(lambda: self._positive_almost_everywhere(value) or None)

    def _positive_almost_everywhere(self, value: Expr) -> bool:
        """No term is negative, and one vanishes at most at single values of continuous unknowns."""
        outside, inside = split_factors(value, *self.unknowns)
        if inside == 1:
            return bool(self.require(Gt(outside, 0)))
        if inside.is_Mul or outside != 1:
            return all(map(self._positive_almost_everywhere, (outside, *sp.Mul.make_args(inside))))
        if inside.is_Add:
            constant = sp.Add(*filter(self.is_constant, inside.args))
            terms = [constant, *(term for term in inside.args if not self.is_constant(term))]
            signs = (self.sign(term) > 0 or term == 0 for term in terms)
            return all(signs) and any(map(self._shown_positive, terms))
        if inside.is_Pow and inside.exp.is_negative and self.sign(inside.base) > 0:
            return self._positive_almost_everywhere(inside.base)
        smooth = not inside.has(Indicator, When, sp.Max, sp.Min) and self._integers.isdisjoint(
            names_in(inside) & self.unknowns
        )
        return self.sign(inside, True) > 0 or (smooth and self.sign(inside) > 0)

    def _rely_on_definite(self, matrix: Expr) -> None:
        """A positive determinant says that much only of a matrix that is semi-definite."""
        scalar, whole = scalar_and_word(matrix)[0], determinant(matrix)
        if matrix == scalar * Eye(shape_of(matrix)[0]):
            self.rely_on(Gt(scalar, 0))
        elif eigenvalues(matrix, self._signs.bounds, self._signs.covariances).above(0, False):
            self.rely_on(Gt(whole, 0))
        else:
            self.rely_on(Eq(Definite(matrix), 1, evaluate=False))

    def rely_on(self, condition: Basic) -> None:
        for part in conjuncts(self.spelt_out(condition)):
            if (
                not self._logic(part, self._proved)
                and (plain := self._plainest(part)) not in self.relied_on
            ):
                self.relied_on.append(plain)

    def _plainest(self, condition: Basic) -> Basic:
        """n/2 - p/2 > 0 as n > p: without positive factors, and with two terms on two sides."""
        if not isinstance(condition, Gt | Ge | Lt | Le):
            return condition
        gap = condition.gts - condition.lts
        top, bottom = gap.as_numer_denom() if length(gap) < 12 else (gap, S.One)
        parts = [*sp.Mul.make_args(top), *sp.Mul.make_args(1 / bottom)]
        parts = [
            part.base if part.is_Pow and part.exp.is_odd and part.exp > 0 else part
            for part in parts
        ]
        gap = sp.Mul(*(part for part in parts if self._signs.sign(part, True) <= 0))
        number, gap = gap.as_content_primitive() if gap.is_Add and length(gap) < 12 else (1, gap)
        order = Gt if isinstance(condition, Gt | Lt) else Ge
        below = [term for term in sp.Add.make_args(gap) if term.could_extract_minus_sign()]
        if len(below) == 1 and len(sp.Add.make_args(gap)) <= 2 and number > 0:
            plain = order(gap - below[0], -below[0])
            return plain.reversed if plain.is_Relational and plain.lhs.is_Number else plain
        return order(gap, 0)

    def sign(self, expression: Expr, strictly: bool = False) -> int:
        """1, -1, or 0 for not known. The values of constants may settle it."""
        expression = self.spelt_out(expression)
        if (sign := self._signs.sign(expression, strictly)) or self.oracle is None:
            return sign
        if self.is_constant(expression):
            for sign in (1, -1):
                condition = Gt(sign * expression, 0) if strictly else Ge(sign * expression, 0)
                if self.oracle.truth(condition):
                    self.rely_on(condition)
                    return sign
        outside, inside = split_factors(expression, *self.unknowns)
        if not outside.is_Number and inside != 1:
            return self.attempt(self._sign_of_product, outside, inside, strictly) or 0
        names = ordered(names_in(expression) - self.unknowns)
        hints = [hint for name in names for hint in self.oracle.hints(name)]
        hints = [(fact, condition) for fact, condition in hints if not self.holds(fact)]
        if not hints:
            return 0
        if hinted := self.assuming(fact for fact, _ in hints)._signs.sign(expression, strictly):
            self.rely_on(And(*(condition for _, condition in hints)))
        return hinted

    def _sign_of_product(self, first: Expr, second: Expr, strictly: bool) -> int | None:
        return self.sign(first, strictly) * self.sign(second, strictly) or None

    def _logic(self, condition: Basic, judge: Callable[[Basic], bool | None]) -> bool | None:
        if condition in (S.true, S.false):
            return bool(condition)
        if isinstance(condition, Not):
            inner = self._logic(condition.args[0], judge)
            return None if inner is None else not inner
        if isinstance(condition, And | Or):
            decisive = isinstance(condition, Or)
            verdicts = [self._logic(part, judge) for part in condition.args]
            return decisive if decisive in verdicts else None if None in verdicts else not decisive
        return judge(condition)

    def _proved(self, relation: Basic) -> bool | None:
        if not relation.is_Relational or is_matrix(relation.lhs) or is_matrix(relation.rhs):
            return None
        gap = difference(relation.lhs, relation.rhs)
        if is_undefined(gap):
            return None
        if isinstance(relation, Eq | Ne):
            same = True if is_zero(gap) else False if self._signs.sign(gap, True) else None
            return None if same is None else same == isinstance(relation, Eq)
        gap = gap if isinstance(relation, Gt | Ge) else -gap
        strictly = isinstance(relation, Gt | Lt)
        if self._exceeds(gap, strictly):
            return True
        return False if self._exceeds(-gap, not strictly) else None

    def _exceeds(self, gap: Expr, strictly: bool) -> bool:
        if gap == 0:
            return not strictly
        if self._signs.sign(gap, strictly) > 0:
            return True
        if not strictly and self.is_integer(gap) and self._signs.sign(gap + 1, True) > 0:
            return True
        for term in sp.Add.make_args(gap):
            scale, extreme = term.as_coeff_Mul()
            if isinstance(extreme, sp.Max | sp.Min):
                each = (self._exceeds(gap - term + scale * arg, strictly) for arg in extreme.args)
                return any(each) if (scale > 0) == isinstance(extreme, sp.Max) else all(each)
        return False

    def _decided(self, relation: Basic) -> bool | None:
        # The values come first: data on the edge of their support can defeat a proof.
        known = self.oracle and self.is_constant(relation) and not is_undefined(relation)
        verdict = self.oracle.truth(relation) if self.oracle and known else None
        if verdict is None:
            return self._proved(relation)
        self.rely_on(relation if verdict else Not(relation))
        return verdict

    def resolve(self, expression: Expr, by_values: bool = False) -> Expr:
        """Settle each case, indicator, size and extreme that the facts can."""
        judge = self.decide if by_values else self.holds

        def visit(node: Basic) -> Basic:
            if not _has_choices(node):
                return node
            if isinstance(node, When | Indicator) and (verdict := judge(node.args[0])) is not None:
                if isinstance(node, Indicator):
                    return S(int(verdict))
                return visit(node.args[1 if verdict else 2])
            if isinstance(node, Total) and (count := self._over_all_classes(node)) is not None:
                return count
            args = tuple(map(visit, node.args))
            if isinstance(node, sp.Abs) and (sign := self._signs.sign(self.spelt_out(args[0]))):
                return sign * args[0]
            if isinstance(node, sp.floor | sp.ceiling) and self.is_integer(args[0]):
                return args[0]
            if isinstance(node, sp.Max | sp.Min):
                return self.extreme(type(node), args)
            return node if args == node.args else node.func(*args)

        return visit(expression)

    def _over_all_classes(self, node: Total) -> Expr | None:
        """Σₖ Σᵢ 1{yᵢ = k} counts each i once, if k runs over all that yᵢ can be."""
        (k, lower, upper), count = node.plate, node.body
        if not (isinstance(count, Total) and isinstance(count.body, Indicator)):
            return None
        test = count.body.condition
        if not isinstance(test, Eq) or k not in test.args or uses(count.plate.ends, k):
            return None
        label = test.lhs + test.rhs - k
        is_listed = self.holds(Ge(label, lower)) and self.holds(Le(label, upper))
        is_whole = self.is_integer(label) and self.is_integer(lower)
        return count.plate.size if is_listed and is_whole and not uses(label, k) else None

    def extreme(self, kind: type, candidates: Iterable[Expr]) -> Expr:
        """`Max` or `Min` of the candidates, without those that can never be it."""
        beats = Ge if kind is sp.Max else Le
        nothing = S.NegativeInfinity if kind is sp.Max else S.Infinity
        kept: list[Expr] = []
        for whole in candidates:
            for candidate in whole.args if isinstance(whole, kind) else [whole]:  # type: ignore[attr-defined]
                if candidate != nothing and not any(self.holds(beats(k, candidate)) for k in kept):
                    kept = [k for k in kept if not self.holds(beats(candidate, k))] + [candidate]
        return nothing if not kept else kept[0] if len(kept) == 1 else kind(*kept, evaluate=False)


def spell_out(expression: Basic, names: Mapping[Symbol, Expr]) -> Basic:
    """The expression with each abbreviation replaced by its formula."""
    while names and (used := {name: names[name] for name in names_in(expression) if name in names}):
        expression = put_in(expression, used)
    return expression


@remembered
def _has_choices(node: Basic) -> bool:
    choices = (When, Indicator, sp.Abs, sp.Max, sp.Min, sp.floor, sp.ceiling)
    return isinstance(node, choices) or any(map(_has_choices, node.args))


@remembered
def _gaps(condition: Basic) -> list[tuple[Expr, bool]]:
    """The expressions that a condition makes positive (True), or zero or more."""
    if not condition.is_Relational or isinstance(condition, Ne) or is_matrix(condition.lhs):
        return []
    gap = difference(condition.lhs, condition.rhs)
    if gap.is_number or has_kind(gap, type(S.Infinity), type(S.NegativeInfinity)):
        return []
    if isinstance(condition, Eq):
        return [(gap, False), (-gap, False)]
    gap = gap if isinstance(condition, Gt | Ge) else -gap
    found = [gap]
    for term in sp.Add.make_args(gap):
        scale, extreme = term.as_coeff_Mul()
        if isinstance(extreme, sp.Max if scale < 0 else sp.Min):
            found += [gap - term + scale * arg for arg in extreme.args]
    return [(each, isinstance(condition, Gt | Lt)) for each in found if not each.is_number]
