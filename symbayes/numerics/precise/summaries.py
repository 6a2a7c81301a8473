"""Reductions over data that are known only through summaries.

Each summary is a linear equation in basic sums such as Σx and Σx². A sum that is asked for is
reduced by these equations, and any basic sum that is left over gets a plausible fill.

A decimal may have been rounded, so its equation also holds that error, as an unknown. Where the
equations are more than the sums need, the largest error takes up the difference: the coarsest
summary gives way to the sharper ones. Every other error counts as zero.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from fractions import Fraction
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import sympy as sp
from sympy import Basic, Expr, Symbol

from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.errors import UnsupportedError
from symbayes.model.problem import Summary, Value
from symbayes.numerics.precise.arithmetic import Number, decimals_of, is_finite
from symbayes.numerics.precise.imputed_statistics import ImputedStatistic
from symbayes.numerics.precise.polynomial import (
    ONE,
    POSITION,
    Expansion,
    Monomial,
    Polynomial,
    combined,
    expression_of,
)

if TYPE_CHECKING:
    from symbayes.numerics.precise.walk import Walk


class Basis(NamedTuple):
    """A basic statistic: the sum of a monomial or, with a sign, its greatest or least value."""

    monomial: Monomial
    first: int
    last: int
    sign: int = 0


class Refill(NamedTuple):
    """Other guesses: for one statistic, or for all. With a side, they lie far out that way."""

    only: Expr | None = None
    side: int = 0
    nonnegative: frozenset[Symbol] = frozenset()
    """The lists of constants, such as exposures, that the model keeps from being negative."""


class Rounding(NamedTuple):
    """The error of one summary, which lies between -1 and 1. `degree` is 2 for a variance."""

    place: int
    degree: float


Form = dict[Any, Number]
"""A linear combination of `Basis` and `Rounding` terms. The constant is under None."""

_FILLS = (Fraction(2, 3), Fraction(3, 7))


class Summaries:
    """The summaries of one environment, and the note of what had to be guessed."""

    def __init__(
        self, given: Sequence[Summary], supports: Mapping[Symbol, Sequence[Expr | None]]
    ) -> None:
        self.given = sorted(given, key=_precedence)
        self.supports = supports
        self.guessed: list[Expr] = []
        self.named: dict[Basis, Expr] = {}
        self._changed: tuple[Expr | None, ...] = ()
        self.side = 0
        self._axes = {name: axis for s in given for name, axis in _sample_axes(s.statistic)}

    def refilled(self, refill: Refill) -> Self:
        other = copy(self)
        other._changed, other.side = (*self._changed, refill.only), refill.side
        other.supports = {**dict.fromkeys(refill.nonnegative, (sp.S.Zero, None)), **self.supports}
        return other

    def fill(self, statistic: Expr) -> Fraction:
        changes = sum(only is None or only == statistic for only in self._changed)
        # Equal fills could cancel, in a difference of two means.
        own = Fraction(Random(str(statistic)).randrange(900, 1000), 1000) if changes else 1
        return own * _FILLS[changes % 2] * Fraction(9, 10) ** (changes // 2)

    def usable(self, values: Mapping[Symbol, Value]) -> list[Summary]:
        """The summaries of data without values, in which every other name has one."""
        return [
            summary
            for summary in self.given
            if (lacking := ix.names_in(summary.statistic).difference(values))
            and lacking.issubset(self._axes)
            and ix.names_in(summary.value).issubset(values)
        ]

    def as_stated(self, node: Basic, values: Mapping[Symbol, Value]) -> Basic:
        """With no value for a sample's size, a statistic is known only in the form it was given."""
        usable = self.usable(values)
        stated = {
            _by_position(summary.statistic): summary.value
            for summary in self.given
            if isinstance(summary.statistic, ix.Reduction) and summary not in usable
        }
        found = {each: _by_position(each) for each in node.atoms(ix.Reduction)} if stated else {}
        known = {each: stated[key] for each, key in found.items() if key in stated}
        return ix.substitute(node, known)

    def stand_for(self, name: Symbol, values: Mapping[Symbol, Value]) -> bool:
        if name in values or name not in self._axes:
            return False
        return any(ix.uses(summary.statistic, name) for summary in self.usable(values))

    def cover(self, node: Basic, names: Collection[Symbol], values: Mapping[Symbol, Value]) -> bool:
        """Whether the names are summarised, and occur only as a reduction runs through them."""

        def covered(part: Basic, running: frozenset[Symbol]) -> bool:
            if not ix.uses(part, *names):
                return True
            if isinstance(part, ix.Element) and part.base in names:
                return self._runs_with(part, running)
            if isinstance(part, ix.Reduction) and not isinstance(part, mx.Stack):
                running |= {part.args[1]}
            return bool(part.args) and all(covered(arg, running) for arg in part.args)

        return all(self.stand_for(name, values) for name in names) and covered(node, frozenset())

    def _runs_with(self, element: ix.Element, indices: Collection[Symbol]) -> bool:
        axis = self._axes[element.base]
        return axis < len(element.indices) and element.indices[axis] in indices

    def run_through(self, node: ix.Reduction, values: Mapping[Symbol, Value]) -> bool:
        """Whether a reduction's own index runs through summarised data."""
        if not self._axes or ix.names_in(node).isdisjoint(self._axes):
            return False
        return any(
            self.stand_for(element.base, values) and self._runs_with(element, [node.args[1]])
            for element in _running(node.body, node.args[1])
        )

    def equations(self, walk: "Walk") -> "Equations":
        if Equations not in walk.shared.found:
            root = type(walk)(walk.shared, walk.shared.env.values)
            walk.shared.found[Equations] = equations = Equations(self, root)
            equations.build()
        return walk.shared.found[Equations]

    def source(self, walk: "Walk", plate: ix.Plate, first: int, last: int) -> "Sample":
        return Sample(self.equations(walk), plate, first, last)


def _running(node: Basic, index: Symbol) -> Iterator[ix.Element]:
    if ix.uses(node, index):
        if isinstance(node, ix.Element):
            yield node
        for arg in node.args:
            yield from _running(arg, index)


def _by_position(node: ix.Reduction) -> tuple[Any, ...]:
    """What reductions share if they differ only in the letter of their index."""
    return type(node), node.body.xreplace({node.plate.index: POSITION}), node.plate.ends


def _degree(basis: Basis) -> float:
    return sum(abs(float(power)) for _, power in basis.monomial)


def _precedence(summary: Summary) -> tuple[int, Any]:
    """A mean comes before the variance that holds it. The order of the lines doesn't count."""
    return _depth(summary.statistic), summary.statistic.sort_key()


def half_unit(summary: Summary, number: Number) -> Fraction:
    """How far a summary's value, or an entry of it, may be from what was rounded to it."""
    places = decimals_of(number) if summary.decimals is None else summary.decimals
    return Fraction(1, 2 * 10**places) if places else Fraction(0)


def _depth(node: Basic) -> int:
    inner = max(map(_depth, node.args), default=0)
    return inner + isinstance(node, ix.Reduction | sp.Add)


def _sample_axes(node: Basic) -> Iterator[tuple[Symbol, int]]:
    """For each array, the axis along which the innermost reduction runs."""
    if isinstance(node, ix.Reduction):
        for element in _running(node.body, index := node.args[1]):
            if index in element.indices:
                yield element.base, element.indices.index(index)
    for arg in node.args:
        yield from _sample_axes(arg)


class Equations:
    """What the summaries say, in echelon form, at the precision of one pass."""

    def __init__(self, summaries: Summaries, walk: "Walk") -> None:
        self.summaries, self.walk, self.ar = summaries, walk, walk.ar
        self._rows: list[tuple[Basis | Rounding, Form]] = []
        self.building = True

    def build(self) -> None:
        for summary in self.summaries.usable(self.walk.values):
            for statistic, value in self._scalars(summary):
                self._learn(
                    statistic, (value, self.ar.add((value, half_unit(summary, value)))), summary
                )
        self.building = False

    def _scalars(self, summary: Summary) -> list[tuple[Expr, Number]]:
        if not mx.is_matrix(summary.statistic):
            return [(summary.statistic, self.walk.scalar(summary.value))]
        rows = self.walk.matrices.numbers(self.walk.matrix(summary.value))
        return [
            (mx.entry(summary.statistic, r, c if len(row) > 1 else None), value)
            for r, row in enumerate(rows, 1)
            for c, value in enumerate(row, 1)
        ]

    def _open(self, node: Basic, walk: "Walk") -> bool:
        return not ix.names_in(node).issubset(walk.values)

    def _learn(self, node: Expr, values: Sequence[Number], summary: Summary) -> None:
        """Undo the functions around a statistic's reductions, and note the equation.

        The values are the stated one, and the greatest that may have been rounded to it.
        """
        ar, walk = self.ar, self.walk
        if (peeled := self._peeled(node)) is not None:
            return self._learn(peeled[0], [*map(peeled[1], values)], summary)
        form = self._form(node, walk)
        if not any(form):
            raise UnsupportedError(
                "This summary can't be solved for a sum, product, least or greatest value.",
                "Give each statistic on a line of its own.",
                summary.line,
            )
        terms = [*form.items(), (None, -values[0])]
        if is_finite(error := ar.subtract(*values)):
            degree = max(_degree(basis) for basis in form if basis)
            terms.append((Rounding(len(self._rows), degree), error))
        return self.note(combined(ar, terms))

    def _peeled(self, node: Expr) -> tuple[Expr, Callable[[Number], Number]] | None:
        """What stands inside a statistic's outermost function, and that function's inverse."""
        ar = self.ar
        if isinstance(node, ix.Product):
            return ix.Total(sp.log(node.body, evaluate=False), *node.plate), ar.log
        open_parts = [arg for arg in node.args if self._open(arg, self.walk)]
        if len(open_parts) != 1 or isinstance(node, ix.Reduction):
            return None
        (inner,) = open_parts
        rest = [self.walk.scalar(arg) for arg in node.args if arg != inner]
        if node.is_Add:
            return inner, lambda value: ar.subtract(value, ar.add(rest))
        if node.is_Mul:
            return inner, lambda value: ar.divide(value, ar.multiply(rest))
        if node.is_Pow and inner == node.base and not node.exp.is_even:
            return inner, lambda value: ar.power(value, ar.power(rest[0], -1))
        if isinstance(node, sp.exp | sp.log):
            return inner, ar.log if isinstance(node, sp.exp) else ar.exp
        return None

    def _form(self, node: Expr, walk: "Walk") -> Form:
        if not self._open(node, walk):
            return {None: walk.scalar(node)}
        if node.is_Add:
            return self._sum([self._form(term, walk) for term in node.args], 1)
        if node.is_Mul and len(parts := [a for a in node.args if self._open(a, walk)]) == 1:
            scale = self.ar.multiply(walk.scalar(a) for a in node.args if a != parts[0])
            return self._sum([self._form(parts[0], walk)], scale)
        if not isinstance(node, ix.Total | ix.Mean | ix.Largest | ix.Smallest):
            return {None: walk.scalar(node)}
        index, first, last = node.args[1], walk(node.args[2]), walk(node.args[3])
        share = self.ar.power(last - first + 1, -1) if isinstance(node, ix.Mean) else 1
        sign = isinstance(node, ix.Largest) - isinstance(node, ix.Smallest)
        if not self.summaries.run_through(node, walk.values):
            walks = (walk.bound({index: k}) for k in range(first, last + 1) if not sign)
            return self._sum([self._form(node.body, inner) for inner in walks], share)
        polynomial = Expansion(walk, index).scalar(node.body)
        if not sign:
            return self._sum([Sample(self, node.plate, first, last).form(polynomial)], share)
        shift = polynomial.pop(ONE, 0)
        if len(polynomial) != 1:
            shift, polynomial = 0, Expansion(walk, index).atom(node.body)
        ((monomial, slope),) = polynomial.items()
        return {Basis(monomial, first, last, sign if slope > 0 else -sign): slope, None: shift}

    def _sum(self, forms: list[Form], scale: Number) -> Form:
        terms = ((key, self.ar.multiply((scale, c))) for form in forms for key, c in form.items())
        return combined(self.ar, terms)

    def note(self, vanishing: Form) -> None:
        """Take in that a form is zero."""
        row = self._eliminated(vanishing)
        bases = [basis for basis in row if isinstance(basis, Basis)]
        if pivot := max(bases, key=_degree) if bases else self._coarsest(row, vanishing):
            self._rows.append((pivot, self._sum([row], self.ar.power(row[pivot], -1))))

    def _coarsest(self, row: Form, newest: Form) -> Rounding | None:
        """The error of a summary that the others give more sharply than it is stated.

        A mean gives way to a variance only if the squares' own rounding can't explain the miss.
        """
        degree = max(_degree(basis) for basis in newest if isinstance(basis, Basis))
        errors = {key: abs(float(share)) for key, share in row.items() if key}
        own = {key: error for key, error in errors.items() if key.degree >= degree}
        errors = own if abs(float(row.get(None, 0))) <= sum(own.values()) else errors
        worst = max(errors, key=errors.__getitem__, default=None)
        return worst if worst and 2 * errors[worst] > sum(errors.values()) else None

    def _eliminated(self, form: Form) -> Form:
        for pivot, row in self._rows:
            if pivot in form:
                form = self._sum([form, self._sum([row], -form[pivot])], 1)
                form.pop(pivot, None)
        return form

    def reduced(self, form: Form) -> Form:
        terms = self._eliminated(form).items()
        return {key: share for key, share in terms if not isinstance(key, Rounding)}

    def known(self, basis: Basis) -> Number | None:
        form = self.reduced({basis: 1})
        return None if any(form) else form.get(None, 0)


class Sample:
    """The summarised data over one range of their index."""

    def __init__(self, equations: Equations, plate: ix.Plate, first: int, last: int) -> None:
        self.equations, self.plate, self.first, self.last = equations, plate, first, last
        self.summaries, self.walk, self.ar = equations.summaries, equations.walk, equations.ar

    def form(self, polynomial: Polynomial) -> Form:
        terms: list[tuple[Any, Number]] = []
        for monomial, coefficient in polynomial.items():
            expression = expression_of(monomial)
            if ix.names_in(expression).difference(self.walk.values) - {POSITION}:
                terms.append((Basis(monomial, self.first, self.last), coefficient))
                continue
            total = self.last - self.first + 1
            if monomial:
                total = self.walk(ix.Total(expression, POSITION, self.first, self.last))
            terms.append((None, self.ar.multiply((coefficient, total))))
        return combined(self.ar, terms)

    def total(self, polynomial: Polynomial) -> Number:
        return self._value(self.form(polynomial))

    def extreme(self, monomial: Monomial, sign: int) -> Number:
        total = self.equations.known(Basis(monomial, self.first, self.last))
        if self.first == self.last and total is not None:
            return total
        return self._value({Basis(monomial, self.first, self.last, sign): 1})

    def _value(self, form: Form) -> Number:
        terms = self.equations.reduced(form).items()
        parts = [(share, self._guess(basis) if basis else 1) for basis, share in terms]
        return self.ar.add(map(self.ar.multiply, parts))

    def _guess(self, basis: Basis) -> Number:
        expression = expression_of(basis.monomial)
        fill = self.summaries.fill(self._noted(basis, expression))
        guess = ImputedStatistic(self.equations, basis, fill).statistic(expression)
        if self.equations.building:
            self.equations.note({basis: 1, None: -guess})
        return guess

    def _noted(self, basis: Basis, expression: Expr) -> Expr:
        if basis not in self.summaries.named:
            kind = (ix.Total, ix.Largest, ix.Smallest)[basis.sign]
            index, *ends = self.plate
            if (basis.first, basis.last) != (self.first, self.last):
                ends = [basis.first, basis.last]
            statistic = kind(expression.xreplace({POSITION: index}), index, *ends)
            if self.summaries.named.setdefault(basis, statistic) is statistic:
                self.summaries.guessed.append(statistic)
        return self.summaries.named[basis]
