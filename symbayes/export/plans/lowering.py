"""From a formula to the plan's terms. A sum over an index becomes an operation on an axis."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy as sp
from sympy import Add, Basic, Expr, Mul, S, Symbol

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.algebra.draws import Draw, MatrixDraw
from symbayes.algebra.indexed import Plate, apart_from, uses
from symbayes.algebra.matrices import name_and_indices
from symbayes.algebra.tidy import has_minus_sign
from symbayes.errors import UnsupportedError
from symbayes.export.calls import LOST, Call, Crossing, Part, Scatter, call
from symbayes.export.plans.plan import Numeric, Term, number, parts_of
from symbayes.export.plans.scatter import ScatterTerms
from symbayes.export.plans.shaped import COLUMN, LAYER, ROW, Arrays, Shaped, batch_of

_SAME_NAME = "exp log sin cos tan asin acos atan atan2 sinh cosh tanh floor ceiling sign polygamma"
_OPS: dict[type, str] = {
    **{getattr(sp, word): word for word in _SAME_NAME.split()},
    sp.Abs: "abs", sp.loggamma: "log_gamma", sp.Mod: "modulo", sp.Not: "not", sp.And: "and",
    sp.Or: "or", fn.When: "when", **{kind: kind.code for kind in fn.SPECIAL_FUNCTIONS},
}  # fmt: skip
_CONSTANTS = {S.Pi: "pi", S.Infinity: "infinity", S.NaN: "nan", S.true: "true", S.false: "false"}
_REDUCTIONS = {
    ix.Total: ("sum", S.Zero),
    ix.Largest: ("largest", S.NegativeInfinity),
    ix.Smallest: ("smallest", S.Infinity),
}
_MOST_PLAIN_DENOMINATOR = 12
_NEAR_ONE = sp.Rational(1, 1000)
"""Nearer than this, a number's float lacks three digits of its log."""


class Lowering:
    """`known` has the term for each name. That of an array is whole, and has no axes yet."""

    def __init__(
        self,
        known: Mapping[Symbol, Shaped],
        shapes: Mapping[Symbol, Sequence[Expr]],
        large: frozenset[Symbol] = frozenset(),
    ) -> None:
        self.known, self.shapes, self.large = dict(known), dict(shapes), large
        self.arrays, self.each = (arrays := Arrays()), arrays.each
        self.draws = Shaped(Term("absent"))
        """The shape of one scalar draw, batched if there are many."""
        self.meanings: dict[Term, Basic] = {}
        """The formula that each term came from."""
        self.numeric: dict[Basic, tuple[str, Numeric]] = {}
        """The operation and the detail for the key of each `Part`."""
        self._plates: dict[Symbol, Plate] = {}
        self._memo: dict[Basic, Shaped] = {}

    def __call__(self, node: Basic) -> Shaped:
        if node not in self._memo:
            self._memo[node] = self._lowered(node)
            self.meanings.setdefault(self._memo[node].term, node)
        return self._memo[node]

    def _lowered(self, node: Basic) -> Shaped:
        if not node.args:
            return self._atom(node)
        if node.is_Relational:
            return self.each(node.rel_op, *map(self, node.args))
        if type(node) in _OPS:
            return self.each(_OPS[type(node)], *map(self, node.args))
        if (method := _METHODS.get(type(node))) is None:
            integral = isinstance(node, ix.Integral | Crossing)
            what = "an integral" if integral else f"the function {type(node).__name__}"
            raise UnsupportedError(f"Its formula has {what}, which has no code.")
        return method(self, node)

    def _atom(self, node: Basic) -> Shaped:
        if node in self.known:
            return self.known[node]
        if node in _CONSTANTS:
            return Shaped(Term(_CONSTANTS[node]))
        if node.is_Number and node < 0:
            return self.each("negate", self(-node))
        if node.is_Rational:
            return Shaped(number(Fraction(node.p, node.q)))
        if node.is_Float or node.is_NumberSymbol:
            return Shaped(number(Fraction(repr(float(node)))))
        if node is S.ComplexInfinity:
            return self(S.NaN)
        raise UnsupportedError(f"Its formula has {node}, which has no value.")

    def _add(self, node: Expr) -> Shaped:
        terms = sorted(node.args, key=lambda term: (has_minus_sign(term), term.is_Number))
        data = [term for term in terms if uses(term, *self.large)]
        if data and any(not (term in data or term.is_Number) for term in terms):
            data += [term for term in terms if term.is_Integer and term < 0]
        rest = [term for term in terms if term not in data]
        if rest and len(set(map(has_minus_sign, data))) == 2 and not node.has(Call):
            # In b + (n - x) and b + (x - 1), a small b survives.
            parts = [*(t for t in rest if not has_minus_sign(t)), Add(*data)]
            terms = parts + [term for term in rest if has_minus_sign(term)]
        parts = [self(-term if has_minus_sign(term) else term) for term in terms]
        joined = self.each("add", *parts)
        signed = zip(terms, joined.term.args, strict=True)
        args = tuple(Term("negate", (a,)) if has_minus_sign(t) else a for t, a in signed)
        return replace(joined, term=Term("add", args))

    def _multiply(self, node: Expr) -> Shaped:
        if has_minus_sign(node):
            return self.each("negate", self(-node))
        scalar, word = mx.scalar_and_word(node)
        above, below = _fraction(scalar)
        top = [*map(self, above)]
        if word:
            top.append(self._chain(word))
        if switch := next(filter(_is_switch, above), None):
            factors = [*zip([*above, None], top, strict=False), *((f, self(f)) for f in below)]
            if any(_may_be_missing(value) for factor, value in factors if factor != switch):
                rest = self(node.xreplace({switch: _when_on(switch)}))
                return self.each("when", self(switch.args[0]), rest, self(S.Zero))
        result = self._all_times(top)
        return (
            self.each("divide", result, self._all_times([*map(self, below)])) if below else result
        )

    def _chain(self, word: Sequence[Expr]) -> Shaped:
        """From the right. In u' A u, the vector u is found once, since a square can't cancel."""
        half = len(word) // 2
        mirrored = all(a == mx.transpose(b) for a, b in zip(word[:half], word[::-1], strict=False))
        if half > 1 and mirrored and mx.shape_of(word[-1])[1] == 1:
            vector = self(Mul(*word[-half:]))
            factors = [self.arrays.transposed(vector), *map(self, word[half:-half]), vector]
        else:
            factors = [*map(self, word)]
        return reduce(lambda b, a: self.arrays.product(a, b), reversed(factors))

    def _all_times(self, factors: Sequence[Shaped]) -> Shaped:
        if len(factors) > 1:
            return self.each("multiply", *factors)
        return factors[0] if factors else self(S.One)

    def _power(self, node: Expr) -> Shaped:
        if mx.is_matrix(node) or (node.exp.is_Number and node.exp < 0):
            return self._multiply(node)
        if node.exp == S.Half and isinstance(node.base, Scatter):
            return ScatterTerms(self, self.each).deviation(node.base)
        if node.exp == S.Half:
            return self.each("sqrt", self(node.base))
        return self.each("power", self(node.base), self(node.exp))

    def _extreme(self, node: Expr) -> Shaped:
        op = "maximum" if isinstance(node, sp.Max) else "minimum"
        operands = sorted(map(self, node.args), key=lambda value: -len(value.axes))
        return reduce(lambda a, b: self.each(op, a, b), operands)

    def _call(self, node: Expr) -> Shaped:
        op, operands = node.args[0].name, [*map(self, node.args[1:])]
        if op == "log_det":
            return self.arrays.log_det(*operands)
        if op in ("xlogy", "xlog1py") and _may_be_missing(operands[1]):
            power, inside = node.args[1], call("log" if op == "xlogy" else "log1p", node.args[2])
            if _is_switch(power) and _when_on(power).is_Number:
                return self(fn.When(power.args[0], _when_on(power) * inside, 0))
            return self(fn.When(sp.Ne(power, 0, evaluate=False), power * inside, 0))
        if (
            op in ("log", "xlogy")
            and node.args[-1].is_Number
            and abs(node.args[-1] - 1) < _NEAR_ONE
        ):
            op = "log1p" if op == "log" else "xlog1py"
            operands[-1] = self(node.args[-1] - 1)
        return self.each(op, *operands)

    def _part(self, node: Part) -> Shaped:
        field, key, *operands = node.args
        op, detail = self.numeric[key]
        whole = self.each(op, *map(self, operands), detail=detail)
        return self.each("part", whole, detail=field.name) if field.name else whole

    @contextmanager
    def over(self, plate: Plate) -> Iterator[Basic]:
        """Open an index. It runs over the widest range, and the condition given says which of
        its values count."""
        index, lower, upper = plate
        if not all(end.is_finite is not False for end in (lower, upper)):
            raise UnsupportedError("Its formula has an infinite series.")
        ends = self(lower), self(upper)
        varies = any(end.axes or end.batch for end in ends)
        values = Term("span", (ends[0].term, ends[1].term))
        size = Term("length", (values,)) if varies else self(plate.size).term
        before = self.known, self._plates, self._memo
        self.known = {**self.known, index: Shaped(values, {index: size})}
        self._plates = {**self._plates, index: plate} if not varies else self._plates
        self._memo = {}
        self.arrays.open.append(index)
        try:
            yield sp.And(index >= lower, index <= upper) if varies else S.true
        finally:
            self.known, self._plates, self._memo = before
            self.arrays.open.pop()

    @contextmanager
    def at(self, index: Symbol, value: Term) -> Iterator[None]:
        """Give an index a single value for a while, as the body of a loop has it."""
        before = self.known, self._memo
        self.known, self._memo = {**self.known, index: Shaped(value)}, {}
        try:
            yield
        finally:
            self.known, self._memo = before

    def _along(self, body: Expr, index: Symbol) -> Shaped:
        value = self(body)
        if index in value.axes:
            return value
        axes = self.known[index].axes
        ones = Shaped(Term("ones", (axes[index],)), axes)
        return ones if body == 1 else self.each("multiply", value, ones)

    def _reduction(self, node: ix.Reduction) -> Shaped:
        body, plate = apart_from(node, self.known)
        if (
            isinstance(node, ix.Total)
            and (masked := self._over_whole_list(body, plate)) is not None
        ):
            return self(masked)
        if isinstance(node, ix.Total) and (short := self._short_total(body, plate)):
            return short
        op, neutral = _REDUCTIONS[type(node)]
        with self.over(plate) as inside:
            kept = body if inside is S.true else call("when", inside, body, neutral)
            return self.arrays.reduced(op, self._along(kept, plate.index), plate.index)

    def _over_whole_list(self, body: Expr, plate: Plate) -> Expr | None:
        """A sum over part of a list as one over all of it, whose length JAX knows as it traces."""
        index, lower, upper = plate
        sizes = {n for shape in self.shapes.values() for size in shape for n in ix.names_in(size)}
        entries = sorted((e for e in body.atoms(ix.Element) if e.indices == (index,)), key=str)
        lengths = [shape[0] for e in entries if len(shape := self.shapes.get(e.base, ())) == 1]
        if not lengths or ix.names_in(plate.ends) <= sizes or mx.is_matrix(body):
            return None
        ends = [(index >= lower, lower >= 1)] * (lower != 1)
        ends += [(index <= upper, upper <= lengths[0])] * (upper != lengths[0])
        inside, exists = (sp.And(*tests) for tests in zip(*ends, strict=True))
        whole = ix.Total(call("when", inside, body, 0), index, 1, lengths[0])
        return call("when", sp.Or(exists, upper < lower), whole, LOST)

    def _short_total(self, body: Expr, plate: Plate) -> Shaped | None:
        """Sums that need no array as large as all their terms: by group, or of outer products."""
        if isinstance(body, mx.Entry) and not uses(sp.Tuple(*body.args[1:]), plate.index):
            return self(mx.Entry(ix.Total(body.args[0], *plate), *body.args[1:]))
        scalar, word = mx.scalar_and_word(body)
        if len(word) == 2 and isinstance(word[1], mx.Transposed):
            with self.over(plate) as inside:
                left, right = self(scalar * word[0]), self(word[1].args[0])
            rows = [plate.index, ROW]
            plain = inside is S.true and not batch_of([left, right])
            if plain and list(left.axes) == list(right.axes) == rows:
                axes = {ROW: left.axes[ROW], COLUMN: right.axes[ROW]}
                return Shaped(Term("cross_product", (left.term, right.term)), axes)
            if inside is S.true and all([*side.axes][-2:] == rows for side in (left, right)):
                left, right = (
                    s.renamed(ROW, COLUMN).renamed(plate.index, ROW) for s in (left, right)
                )
                return self.arrays.product(self.arrays.transposed(left), right)
        found = _grouped(body)
        for group, label in (found[0].args, found[0].args[::-1]) if found else ():
            if found and label in self._plates and self._plates[label].lower == 1:
                with self.over(plate) as inside:
                    groups, weights = self(group), self._along(found[1], plate.index)
                flat = list(groups.axes) == list(weights.axes) == [plate.index]
                if flat and inside is S.true and not batch_of([groups, weights]):
                    axes = self.known[label].axes
                    return Shaped(Term("tally", (groups.term, weights.term, axes[label])), axes)
        return None

    def _mean(self, node: ix.Mean) -> Shaped:
        """In two passes, so that equal numbers have exactly their own value as their mean."""
        rough = call("share", ix.Total(*node.args), node.plate.size)
        gaps = ix.Total(call("subtract", node.body, rough), *node.plate)
        return self(call("add", rough, call("share", gaps, node.plate.size)))

    def _stack(self, node: mx.Stack) -> Shaped:
        body, plate = apart_from(node, self.known)
        with self.over(plate) as inside:
            value = self._along(body, plate.index)
        if inside is not S.true or LAYER in value.axes:
            raise UnsupportedError("Its formula has an array of no fixed shape.")
        if COLUMN in value.axes:
            return value.renamed(plate.index, LAYER)
        return value.renamed(ROW, COLUMN).renamed(plate.index, ROW)

    def throughout(self, test: Basic, plates: Sequence[Plate]) -> Shaped:
        """A test at every value of the indices."""
        if not plates:
            return self(test)
        with self.over(plates[0]) as inside:
            value = self.throughout(test, plates[1:])
            return value if inside is S.true else self.each("or", self(~inside), value)

    def _element(self, node: ix.Element) -> Shaped:
        return self._looked_up(self(node.base), self.shapes.get(node.base, ()), node.indices, ())

    def _array(self, node: mx.Array) -> Shaped:
        base, indices = name_and_indices(node)
        shape = self.shapes[base]
        return self._looked_up(
            self(base), shape, indices, (ROW, COLUMN)[: len(shape) - len(indices)]
        )

    def _entry(self, node: mx.Entry) -> Shaped:
        matrix = self(node.args[0])
        indices = node.args[1 : 1 + len(matrix.own)]
        if matrix.indexed:
            raise UnsupportedError("It needs a different matrix for each value of an index.")
        shape = [None] * len(indices)
        for place, (index, size) in enumerate(zip(indices, matrix.axes.values(), strict=True)):
            if index in self._plates and self.known[index].axes[index] == size:
                shape[place] = self._plates[index].upper
        return self._looked_up(replace(matrix, axes={}), shape, indices, ())

    def _looked_up(
        self, array: Shaped, shape: Sequence[Any], indices: Sequence[Expr], own: Sequence[Symbol]
    ) -> Shaped:
        if len(shape) != len(indices) + len(own):
            raise UnsupportedError("Its formula uses an array with too few or too many indices.")
        sizes = [self(size).term for size in shape[len(indices) :]]
        places = [*map(self, indices)] + [
            Shaped(Term("span", (number(1), size)), {axis: size})
            for axis, size in zip(own, sizes, strict=True)
        ]
        axes = self.arrays.axes_of(places)
        full = all(self._plates.get(i) == (i, 1, n) for i, n in zip(indices, shape, strict=False))
        if full and list(axes) == [*indices, *own]:
            return Shaped(array.term, axes, self.arrays.note([array]))
        if full and len(axes) == 2 and list(axes) == [*indices, *own][::-1]:
            return Shaped(Term("transpose", (array.term,)), axes, self.arrays.note([array]))
        return self.arrays.gathered(array, places)

    def _entries(self, node: mx.Entries) -> Shaped:
        cells = [self(cell) for row in node.args for cell in row]
        rows, columns = (number(int(size)) for size in mx.shape_of(node))
        vector = self.arrays.whole("vector", {ROW: rows}, *cells)
        if columns == number(1):
            return vector
        return self.arrays.whole("in_rows", {ROW: rows, COLUMN: columns}, vector, Shaped(rows))

    def _of_matrix(self, node: Expr) -> Shaped:
        value = self(node.args[0])
        if isinstance(node, mx.Transposed):
            return self.arrays.transposed(value)
        if isinstance(node, mx.Eye | mx.Diag):
            op, size = ("identity", value.term) if not value.axes else ("diagonal", value.axes[ROW])
            return self.arrays.whole(op, {ROW: size, COLUMN: size}, value)
        if isinstance(node, mx.Trace) and not value.own:
            return value
        op = type(node).__name__.lower()
        return self.arrays.whole(op, value.axes if op == "inverse" else {}, value)

    def _draw(self, node: Expr) -> Shaped:
        op, tag, *rest = node.args
        parameters = [*map(self, rest)]
        indices = self.arrays.axes_of([self.known[index] for index in self.arrays.open])
        shape = Term("draws", (self.draws.term, *indices.values()))
        batch = batch_of([self.draws, *parameters])
        if isinstance(node, Draw) and not any(value.own for value in parameters):
            spread = [self.arrays.spread(value, indices) for value in parameters]
            return Shaped(Term(op.name, (shape, *spread), int(tag)), indices, batch)
        terms = [self.arrays.for_each(value, indices) for value in parameters]
        if isinstance(node, Draw):
            return Shaped(Term(op.name, (shape, *terms), int(tag)), indices, batch)
        last = parameters[-1]
        own = {axis: last.axes[axis] for axis in last.own[: 1 if "mv_normal" in op.name else 2]}
        # NumPy's own takes one vector of concentrations.
        many = op.name == "draw_dirichlet" and last.indexed
        term = Term(op.name + "s" * many, (shape, *terms), int(tag))
        return Shaped(term, {**indices, **own}, batch)


def _is_switch(factor: Basic) -> bool:
    """Whether it is 0 unless a condition holds."""
    return isinstance(factor, fn.Indicator) or (isinstance(factor, fn.When) and factor.args[2] == 0)


def _when_on(switch: Expr) -> Expr:
    return S.One if isinstance(switch, fn.Indicator) else switch.args[1]


def _may_be_missing(value: Shaped) -> bool:
    """As the neighbour of a chain's last term is. It is then NaN, and so is 0 times it."""
    gathers = (part for part in parts_of(value.term) if part.op == "gather")
    places = (part for gather in gathers for place in gather.args[1:] for part in parts_of(place))
    return any(part.op == "add" for part in places)


def _fraction(product: Expr) -> tuple[list[Expr], list[Expr]]:
    """The factors above and below the line: numbers, then names, then the rest."""
    coefficient, rest = product.as_coeff_Mul()
    above, below = [coefficient], []
    if coefficient.is_Rational and (coefficient.p == 1 or coefficient.q <= _MOST_PLAIN_DENOMINATOR):
        above, below = [S(coefficient.p)], [S(coefficient.q)]
    for factor in sorted(Mul.make_args(rest), key=lambda f: (not f.is_number, bool(f.args))):
        if factor.is_Pow and factor.exp.is_Number and factor.exp < 0:
            below.append(factor.base**-factor.exp)
        else:
            above.append(factor)
    return [f for f in above if f != 1], [f for f in below if f != 1]


def _grouped(body: Expr) -> tuple[Basic, Expr] | None:
    """The equation and the weight, in a term that counts only where two things are equal."""
    if isinstance(body, fn.Indicator):
        body = fn.When(body.condition, 1, 0)
    counted = isinstance(body, fn.When) and isinstance(body.args[0], sp.Eq) and body.args[2] == 0
    return (body.args[0], body.args[1]) if counted else None


_METHODS: dict[type, Callable[[Lowering, Any], Shaped]] = {
    sp.Add: Lowering._add,
    sp.Mul: Lowering._multiply,
    sp.Pow: Lowering._power,
    sp.Max: Lowering._extreme,
    sp.Min: Lowering._extreme,
    sp.KroneckerDelta: lambda lower, node: lower(fn.When(sp.Eq(*node.args), 1, 0)),
    fn.Indicator: lambda lower, node: lower(fn.When(node.condition, 1, 0)),
    Call: Lowering._call,
    Part: Lowering._part,
    Scatter: lambda lower, node: ScatterTerms(lower, lower.each).variance(node),
    Draw: Lowering._draw,
    MatrixDraw: Lowering._draw,
    ix.Element: Lowering._element,
    ix.Mean: Lowering._mean,
    mx.Array: Lowering._array,
    mx.Entries: Lowering._entries,
    mx.Entry: Lowering._entry,
    mx.Stack: Lowering._stack,
    **dict.fromkeys(_REDUCTIONS, Lowering._reduction),
    **dict.fromkeys(
        (mx.Transposed, mx.Eye, mx.Diag, mx.Trace, mx.Inverse, mx.Det, mx.Definite),
        Lowering._of_matrix,
    ),
}
