"""The value of an expression at one point and one precision, with each node worked out once.

`Environment` makes such passes, at rising precisions, until two agree.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy import Basic, Rational, Symbol

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra import kernel as kn
from symbayes.algebra import matrices as mx
from symbayes.algebra.nodes import Factors
from symbayes.errors import NoAnswerError
from symbayes.model.problem import Value
from symbayes.numerics.precise import functions, near_one, reductions
from symbayes.numerics.precise.arithmetic import (
    MASKED,
    Arithmetic,
    Number,
    is_exact,
    is_finite,
    is_nan,
)
from symbayes.numerics.precise.incomplete import Sides
from symbayes.numerics.precise.linear import DIGITS_PAST_FLOATS, is_matrix_value
from symbayes.numerics.precise.matrices import Diagonal, Matrices, Matrix, Scaled, rests_on_floats
from symbayes.numerics.precise.prepared import Prepared, prepared
from symbayes.numerics.precise.store import is_array, is_bulk, key_of

if TYPE_CHECKING:
    from symbayes.numerics.environment import Environment

_HIGHEST_MATRIX_POWER = 1000
"""A matrix is raised to a power by that many products."""


class MissingNameError(KeyError):
    """A name has no value."""

    def __init__(self, name: Symbol) -> None:
        super().__init__(name)
        self.name = name

    def __str__(self) -> str:
        return f"{self.name} has no value"


class Pass:
    """What the walks of one pass share. `rough` counts the values that came from quadrature.

    A perturbed pass moves each of those by its error. `term_by_term` adds up long sums in full.
    """

    def __init__(
        self,
        env: "Environment",
        digits: int,
        perturbed: bool = False,
        term_by_term: bool = False,
        lean: int = 0,
    ) -> None:
        self.env, self.perturbed, self.term_by_term = env, perturbed, term_by_term
        self.ar = Arithmetic(digits, lean)
        self.matrices: Matrices = Matrices(self.ar, env.kept)
        self.terms = 0
        self.rough = 0
        self.found: dict[Any, Any] = {}


class Walk:
    """Values of nodes: numbers, matrices, truths, or lists for a `Tuple`.

    The walk inside a reduction leaves to its parent whatever is free of the index.
    """

    def __init__(self, shared: Pass, values: Mapping[Symbol, Value]) -> None:
        self.shared, self.values = shared, values
        self.ar: Arithmetic = shared.ar
        self.matrices: Matrices = shared.matrices
        self._parent: Walk | None = None
        self._own: frozenset[Symbol] = frozenset()
        self._known: dict[Any, Any] = {}

    def bound(self, values: Mapping[Symbol, Value]) -> "Walk":
        inner = type(self)(self.shared, {**self.values, **values})
        inner._parent, inner._own = self, frozenset(values)
        return inner

    def each(self, plates: Sequence[ix.Plate]) -> Iterator["Walk"]:
        """A walk for each value of the plates' indices."""
        if not plates:
            yield self
            return
        index, lower, upper = plates[0]
        if not all(type(self(end)) is int for end in (lower, upper)):
            raise NoAnswerError("The ends of a range are not whole numbers.")
        for k in range(self(lower), self(upper) + 1):
            yield from self.bound({index: k}).each(plates[1:])

    @property
    def environment(self) -> "Environment":
        """The environment, with the indices that are bound here."""
        env = self.shared.env
        return env.with_values({k: v for k, v in self.values.items() if env.values.get(k) is not v})

    def __call__(self, node: Basic) -> Any:
        return node.p if node.is_Integer else self.of(prepared(node))

    def of(self, key: Prepared) -> Any:
        if key.whole is not None:
            return key.whole
        walk = self
        while walk._parent is not None and key.names.isdisjoint(walk._own):
            walk = walk._parent
        if (value := walk._known.get(key)) is None:
            rule = _rule(key.node.__class__)
            value = rule(walk, key.node) if walk._parent else walk._outermost(rule, key.node)
            walk._known[key] = value
        return value

    def _outermost(self, rule: "Rule", node: Basic) -> Any:
        """With no index bound, a matrix that came from large data is kept for later passes."""
        shared = self.shared
        if shared.env.reduced and node in shared.env.reduced:
            return shared.env.reduced[node]
        value = rule(self, node)
        if is_matrix_value(value) and rests_on_floats(value):
            doubtful = self.ar.cancelled or shared.rough
            if self.ar.digits >= DIGITS_PAST_FLOATS and not doubtful:
                shared.env.reduced[node] = value
        return value

    def key_of(self, node: Basic) -> tuple[Any, ...]:
        """The node, with all that its value rests on."""
        values = (key_of(self.values.get(name)) for name in prepared(node).ordered_names)
        return node, self.shared.env.summaries, *values

    def given(self, name: Symbol) -> Value:
        if (value := self.values.get(name)) is None:
            raise MissingNameError(name)
        return value

    def number(self, value: Value) -> Number:
        if isinstance(value, Rational):
            return value.p if value.q == 1 else self.ar.quotient(value.p, value.q)
        return self(value) if isinstance(value, Basic) else self.ar.read(value)

    def read(self, value: Value) -> Any:
        """A given value as a number or a matrix."""
        if type(value) in self.ar.types or isinstance(value, Rational):
            return self.number(value)
        if is_bulk(value):
            return self.matrices.bulk.of(value)
        if not is_array(value):
            return self.number(value)
        rows = [[self.number(e) for e in (row if is_array(row) else [row])] for row in value]
        return self.matrices.linear.dense(rows)

    def part(self, node: Basic) -> Value:
        """What a name, or an element or a row of one, was given as."""
        if not isinstance(node, ix.Element):
            return self.given(node)
        value = self.given(node.base)
        for index in node.indices:
            position, many = self.ar.whole(self(index)), is_array(value)
            if position is None or not 1 <= position <= (len(value) if many else 1):
                return sp.nan
            value = value[position - 1] if many else value
        return value

    def matrix(self, node: Basic) -> Matrix:
        value = self(node)
        return value if is_matrix_value(value) else self.matrices.column([value])

    def scalar(self, node: Basic) -> Number:
        value = self(node)
        return self.as_scalar(value) if is_matrix_value(value) else value

    def as_scalar(self, value: Any) -> Number:
        if is_matrix_value(value):
            return self.matrices.entry(value, 0, 0) if value.shape == (1, 1) else self.ar.nan
        return value

    def sides(self, node: Basic) -> Sides:
        if (key := (Sides, node)) not in self._known:
            arguments = [self.scalar(arg) for arg in node.args]
            if isinstance(node, fn.BetaCdf):
                arguments.append(-near_one.less_one(self, node.args[2]))
            undefined = any(map(is_nan, arguments))
            function = functions.SIDES[type(node)]
            nans = Sides(self.ar.nan, self.ar.nan)
            self._known[key] = nans if undefined else self.ar.once(function, *arguments)
        return self._known[key]

    def total(self, terms: list[Any]) -> Any:
        """The sum of numbers or of matrices; the number 0 is a zero of any shape."""
        if self.ar.types.issuperset(map(type, terms)):
            return self.ar.add(terms)
        scalars, matrices = _scalars_and_matrices(terms)
        scalar = self.ar.add(scalars)
        if not matrices:
            return scalar
        result = reduce(self.matrices.sum, matrices)
        if scalar == 0:
            return result
        if result.shape == (1, 1):
            return self.matrices.sum(result, self.matrices.column([scalar]))
        return self.matrices.scaled(self.ar.nan, result)

    def scaled(self, scalar: Number, value: Any) -> Any:
        if is_matrix_value(value):
            return self.matrices.scaled(scalar, value)
        return self.ar.multiply((scalar, value))

    def factors(self, node: Basic) -> tuple[Number, list[Matrix]]:
        """A product's scalar, and its matrices in order."""
        product = prepared(node)
        for indicator in product.indicators:
            if self.of(indicator) is MASKED:
                return MASKED, []
        values = [*map(self.of, product.factors)]
        if self.ar.types.issuperset(map(type, values)):
            return self.ar.multiply(values), []
        for factor, value in zip(product.factors, values, strict=True):
            # The sum over an empty class, and a row that doesn't exist, have no shape.
            shapeless = mx.is_matrix(factor.node) and not is_matrix_value(value)
            if shapeless and (value == 0 or is_nan(value)):
                return value, []
        scalars, word = _scalars_and_matrices(values)
        return self.ar.multiply(scalars), word


class LeaningWalk(Walk):
    """One that tells the arithmetic whether the formula in hand has absorbed anything."""

    def of(self, key: Prepared) -> Any:
        ar, tainted = self.ar, self.shared.found.setdefault(LeaningWalk, set())
        outer, ar.absorbed_before = ar.absorbed_before, ar.absorbed
        ar.absorbed += key.node in tainted
        value = super().of(key)
        if ar.absorbed > ar.absorbed_before and not is_exact(value):
            tainted.add(key.node)
        else:
            ar.absorbed = ar.absorbed_before
        ar.absorbed_before = outer
        return value


Rule = Callable[[Walk, Any], Any]


def _scalars_and_matrices(values: list[Any]) -> tuple[list[Number], list[Matrix]]:
    return [*filterfalse(is_matrix_value, values)], [*filter(is_matrix_value, values)]


def _add(walk: Walk, node: Basic) -> Any:
    return walk.total(near_one.pieces(walk, node))


def _multiply(walk: Walk, node: Basic) -> Any:
    scalar, word = walk.factors(node)
    if not word or scalar is MASKED:
        return scalar
    return walk.matrices.scaled(scalar, walk.matrices.product(word))


def _power(walk: Walk, node: Basic) -> Any:
    base, exponent = map(walk.of, prepared(node).args)
    if exponent is MASKED and not is_matrix_value(base):
        return 1  # An indicator has switched the factor off, as where x[t - 1] has no entry.
    exponent = walk.as_scalar(exponent)
    if isinstance(node.base, sp.gamma | sp.factorial) and is_nan(base) and exponent < 0:
        base = walk.ar.nan if is_nan(walk.scalar(node.base.args[0])) else walk.ar.inf  # A pole.
    if not is_matrix_value(base):
        return walk.ar.power(base, exponent)
    if type(exponent) is not int or not 0 < abs(exponent) <= _HIGHEST_MATRIX_POWER:
        return walk.ar.power(walk.scalar(node.base), exponent)
    return walk.matrices.product([base if exponent > 0 else _inverted(walk, base)] * abs(exponent))


def _inverted(walk: Walk, value: Any) -> Any:
    return walk.matrices.inverse(value) if is_matrix_value(value) else walk.ar.nan


def _function(walk: Walk, node: Basic) -> Number:
    if type(node) in functions.SIDES:
        below, above, _ = walk.sides(node)
        walk.ar.note_small(above)
        walk.ar.note_small(walk.scalar(node.args[-1]))
        return below
    if type(node) in functions.QUANTILES:
        *shapes, level = node.args
        if isinstance(node, fn.PhiInverse | fn.StudentQuantile) and 2 * walk.scalar(level) > 1:
            mirrored = [*map(walk.scalar, shapes), -near_one.less_one(walk, level)]
            return -functions.apply(walk.ar, type(node), mirrored)
        arguments = [*map(walk.scalar, shapes), near_one.as_level(walk, level)]
        return functions.apply(walk.ar, type(node), arguments)
    named = isinstance(node, (sp.Function, sp.Max, sp.Min))
    return functions.apply(walk.ar, type(node), [*map(walk.scalar, node.args if named else ())])


def _whole_part(walk: Walk, node: Basic) -> Number:
    """A floor or a ceiling, which turns on a comparison with the nearest whole number."""
    value, side = walk.scalar(node.args[0]), 1 if isinstance(node, sp.ceiling) else -1
    if is_exact(value) or not abs(value) < 2**walk.ar.trusted_bits:
        return _function(walk, node)
    nearest = int(walk.ar.mp.nint(value))
    return nearest + side * (near_one.sign_of_gap(walk, node.args[0], sp.S(nearest)) == side)


def _log(walk: Walk, node: Basic) -> Number:
    return near_one.log_of(walk, node.args[0]) if len(node.args) == 1 else _function(walk, node)


def _element(walk: Walk, node: Basic) -> Any:
    value = walk.part(node)
    if isinstance(value, Rational):
        return walk.number(value)
    if is_array(value) and len(value) == 1 and not is_array(value[0]):
        return walk.number(value[0])
    return walk.read(value)


def _array(walk: Walk, node: Basic) -> Any:
    missing = isinstance(node.name, ix.Element) and walk.part(node.name) is sp.nan
    return walk.ar.nan if missing else walk.matrix(node.name)


def _identity(walk: Walk, node: Basic) -> Any:
    size = walk.ar.whole(walk(node.args[0]))
    return walk.ar.nan if size is None or size < 0 else Scaled(1, (size, size))


def _trace(walk: Walk, node: Basic) -> Number:
    scalar, word = walk.factors(node.args[0])
    return walk.ar.multiply((scalar, walk.matrices.trace(word))) if word else scalar


def _entry(walk: Walk, node: Basic) -> Number:
    matrix, row, column = walk(node.args[0]), *(walk.ar.whole(walk(k)) for k in node.args[1:])
    if not is_matrix_value(matrix):
        return matrix
    return walk.matrices.entry(matrix, (row or 0) - 1, (column or 0) - 1)


def _definite(walk: Walk, node: Basic) -> int:
    """A positive scalar is left out, since scaling an inverse would mean forming it."""
    scalar, word = walk.factors(node.args[0])
    plain = word and scalar > 0 and is_finite(scalar)
    matrix = walk.matrices.product(word) if plain else walk.matrix(node.args[0])
    return int(walk.matrices.positive_definite(matrix))


def _transposed(walk: Walk, node: Basic) -> Any:
    value = walk(node.args[0])
    return walk.matrices.transpose(value) if is_matrix_value(value) else value


def _over_entries(function: type) -> Callable[[Walk, Basic], Number]:
    def rule(walk: Walk, node: Basic) -> Number:
        rows = walk.matrices.numbers(walk.matrix(node.args[0]))
        return walk.ar.add(functions.apply(walk.ar, function, row) for row in rows)

    return rule


def _piecewise(walk: Walk, node: Basic) -> Any:
    return next((walk(piece) for piece, condition in node.args if walk(condition)), walk.ar.nan)


_COMPARISONS: dict[str, Callable[[Any, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _relation(walk: Walk, node: Basic) -> bool:
    sides = [*map(walk.of, prepared(node).args)]
    if is_exact(sides[0]) and is_exact(sides[1]):
        return _COMPARISONS[node.rel_op](walk.ar.compare(*sides), 0)
    if any(map(is_matrix_value, sides)) or not all(map(is_finite, sides)):
        signs = [walk.ar.compare(*pair) for pair in _compared(walk, *sides)]
    else:
        signs = [near_one.sign_of_gap(walk, node.lhs, node.rhs)]
    if None in signs:
        return False
    truths = (_COMPARISONS[node.rel_op](sign, 0) for sign in signs)
    return any(truths) if node.rel_op == "!=" else all(truths)


def _compared(walk: Walk, left: Any, right: Any) -> list[tuple[Number, Number]]:
    """Matrices are compared entry by entry, with each other or with a number."""
    if is_matrix_value(left) and is_matrix_value(right):
        left, right = walk.matrices.sum(left, walk.matrices.scaled(-1, right)), 0
    if is_matrix_value(left):
        return [(entry, right) for entry in walk.matrices.extremes(left)]
    if is_matrix_value(right):
        return [(left, entry) for entry in walk.matrices.extremes(right)]
    return [(left, right)]


def _symbol(walk: Walk, node: Basic) -> Any:
    return walk.read(walk.given(node))


_RULES: dict[type, Rule] = {
    Symbol: _symbol,
    sp.Rational: lambda walk, node: walk.number(node),
    sp.Float: lambda walk, node: walk.ar.read(node),
    sp.NumberSymbol: lambda walk, node: walk.ar.mp.make_mpf(node._as_mpf_val(walk.ar.mp.prec)),
    type(sp.oo): lambda walk, node: walk.ar.inf,
    type(-sp.oo): lambda walk, node: -walk.ar.inf,
    type(sp.zoo): lambda walk, node: walk.ar.nan,
    type(sp.nan): lambda walk, node: walk.ar.nan,
    type(sp.I): lambda walk, node: walk.ar.nan,
    sp.Add: _add,
    sp.Mul: _multiply,
    sp.Pow: _power,
    sp.log: _log,
    sp.floor: _whole_part,
    sp.ceiling: _whole_part,
    sp.Tuple: lambda walk, node: [walk(arg) for arg in node.args],
    sp.Piecewise: _piecewise,
    sp.Rel: _relation,
    sp.logic.boolalg.BooleanAtom: lambda walk, node: bool(node),
    sp.And: lambda walk, node: all(map(walk, node.args)),
    sp.Or: lambda walk, node: any(map(walk, node.args)),
    sp.Not: lambda walk, node: not walk(node.args[0]),
    fn.Indicator: lambda walk, node: 1 if walk(node.condition) else MASKED,
    fn.When: lambda walk, node: walk(node.args[1 if walk(node.args[0]) else 2]),
    Factors: _multiply,
    ix.Element: _element,
    ix.Reduction: reductions.reduced,
    kn.LogBump: lambda walk, node: walk.ar.log(walk.scalar(node.inside)),
    kn.LogEntries: _over_entries(sp.log),
    kn.LogGammaEntries: _over_entries(sp.loggamma),
    mx.Array: _array,
    mx.Entries: lambda walk, node: walk.read(node.args),
    mx.Eye: _identity,
    mx.Diag: lambda walk, node: Diagonal(walk.matrix(node.args[0])),
    mx.Transposed: _transposed,
    mx.Inverse: lambda walk, node: _inverted(walk, walk(node.args[0])),
    mx.Trace: _trace,
    mx.Det: lambda walk, node: walk.matrices.determinant(walk.matrix(node.args[0])),
    mx.Entry: _entry,
    mx.Definite: _definite,
}


@cache
def _rule(kind: type) -> Rule:
    return next((_RULES[base] for base in kind.__mro__ if base in _RULES), _function)
