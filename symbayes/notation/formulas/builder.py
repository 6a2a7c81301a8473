"""From a syntax tree to an expression."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from sympy import And, Basic, Expr, Ge, Gt, Le, Lt, Ne, Or, S, Symbol, Tuple, factorial, sqrt

from symbayes.algebra import matrices as mx
from symbayes.algebra.indexed import Plate, names_in
from symbayes.algebra.support import Interval, equal
from symbayes.errors import AmbiguityError, ModelError
from symbayes.model.positions import on_line
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.model.spelling import suggestion
from symbayes.notation.formulas import arithmetic, asks, binding, calls, products, reductions
from symbayes.notation.formulas.cancelling import apart, note, note_over, uncancelled
from symbayes.notation.formulas.cuts import Cut
from symbayes.notation.formulas.loose_matrices import is_squared_length, with_identities
from symbayes.notation.formulas.readings import Readings
from symbayes.notation.formulas.vocabulary import CONSTANTS, Vocabulary
from symbayes.notation.limits import MOST_ALTERNATIVES, at_most
from symbayes.notation.text.names import EACH
from symbayes.notation.text.numerals import number, numerals_in
from symbayes.notation.text.syntax import Tree, quoted

_ORDERS = {"<": Lt, "<=": Le, ">": Gt, ">=": Ge}


@dataclass(frozen=True)
class Builder:
    """Builds formulas against one vocabulary. A variant for a part is made with `replace`."""

    known: Vocabulary
    written_out: bool = False
    """Whether definitions are replaced by their formulas."""
    scope: Scope = Scope.DATA
    """What a question with no `prior` and no bar is conditional on."""
    bound: frozenset[Symbol] = frozenset()
    """The indices of the enclosing ranges."""
    elementwise: Symbol | None = None
    """Inside `sum((x - mu)^2)`, the index that each vector is given."""
    nested: int = 0
    """How many sums, integrals and questions enclose the formula."""
    in_operand: bool = False
    """Whether the formula is what a question is about, or the arithmetic around questions."""
    in_definition: bool = False
    """Whether it is the formula for a name, as a question will have it."""
    cancelled: list[Expr] | None = None
    """In a model, it gathers the parts that cancel and may have no value."""
    readings: Readings = field(default_factory=Readings)

    def within(self, plates: Iterable[Plate]) -> "Builder":
        indices = {plate.index for plate in plates}
        return replace(self, bound=self.bound | indices) if indices else self

    def formula(self, tree: Tree) -> Expr:
        """A scalar, a vector or a matrix."""
        rule = _RULES.get(tree.kind)
        if rule is None:
            remedy = "An indicator is written 1{…}." if tree.kind == "relation" else ""
            raise tree.error(f"A formula is needed here, and {quoted(tree)} is none.", remedy)
        with on_line(tree.line, tree.column):
            return arithmetic.checked(rule(self, tree), tree)

    def scalar(self, tree: Tree) -> Expr:
        value = self.formula(tree)
        if mx.is_matrix(value) or (value.is_Symbol and self.known.shape(value)):
            raise ModelError(
                f"A number is needed here, but {quoted(tree)} is {arithmetic.described(value)}.",
                "Pick one entry with an index.",
                *tree.position,
            )
        return value

    def symbol(self, tree: Tree) -> Symbol:
        if tree.kind != "name":
            raise tree.error(f"A name is needed here, and {quoted(tree)} is none.")
        return self.known.find(tree.text) or Symbol(tree.text)

    def _number(self, tree: Tree) -> Expr:
        value = number(tree.text)
        if not tree.text.isdigit():
            self.known.decimals.add(value)
        return value

    def _numbers(self, tree: Tree) -> Expr:
        entries = [self._number(tree._replace(text=text)) for text in numerals_in(tree)]
        return arithmetic.listed(entries)

    def _name(self, tree: Tree) -> Expr:
        name = self.symbol(tree)
        if name in self.bound:
            return name
        if tree.text in self.known.stand_ins:
            return self.known.stand_ins[tree.text]
        if self.known.find(tree.text) is None:
            return self._unlisted(tree)
        if name in self.known.doubtful:
            self.known.choices.note("", is_guess=True)
        note(self, self.known.cancelled.get(name, ()))
        if self.written_out and name in self.known.written:
            value = self.known.written[name]
        elif name in self.known.written and self.known.shape(name):
            value = mx.Array(name, *mx.shape_of(self.known.written[name]))
        else:
            value = self.known.part(name)
        if self.elementwise is not None and len(self.known.shape(name)) == 1:
            return mx.entry(self.known.written.get(name, value), self.elementwise)
        return value

    def _unlisted(self, tree: Tree) -> Expr:
        """A name that the model lacks may still be one that every statistician knows."""
        name = tree.text
        if name in CONSTANTS:
            return CONSTANTS[name]
        if data := self._averaged(name):
            return reductions.reduced(self, "mean", tree._replace(text=data))
        if square := self._square_of(name):
            return sqrt(self._name(tree._replace(text=square)))
        return Symbol(name)

    def _averaged(self, name: str) -> str | None:
        """The `x` of `xbar`."""
        stem = self.known.find(name.removesuffix("bar").rstrip("_"))
        return stem.name if stem and name.endswith("bar") and self.known.shape(stem) else None

    def _square_of(self, name: str) -> str | None:
        """`sigma2` is σ², unless the model has `sigma1`."""
        stem, _, subscript = name.partition("_")
        if stem not in ("sigma", "tau", "s", "omega"):
            return None
        squares = [f"{stem}2_{subscript}", f"{name}_2"] if subscript else [f"{name}2"]
        is_numbered = self.known.find(f"{stem}1") or self.known.find(stem)
        found = (square for square in squares if self.known.find(square))
        return None if is_numbered and not subscript else next(found, None)

    def _element(self, tree: Tree) -> Expr:
        base, inside = tree.parts[0], tree.parts[1].items
        while base.kind == "element":
            base, inside = base.parts[0], base.parts[1].items + inside
        if base.kind == "name" and self.known.shown.get(base.text + EACH) == base.text:
            base = base._replace(text=base.text + EACH)
        if base.kind == "name" and self.known.find(base.text) is None:
            return self._unlisted_element(base, tree)
        indices = tuple(map(self.scalar, inside))
        whole = replace(self, elementwise=None)
        if base.kind != "name" or (name := self.symbol(base)) in self.known.written:
            value = self.known.written_out((whole := apart(whole)).formula(base))
            for part in whole.cancelled or ():
                is_own = base.kind == "name" and isinstance(part, mx.Stack)
                note(self, [mx.entry(part, indices[0]) if is_own else part])
            return _entry(value, indices, tree)
        if len(indices) > len(self.known.shape(name)):
            raise _too_many_indices(tree)
        part = self.known.part(name, indices)
        if self.elementwise is not None and len(indices) == len(self.known.shape(name)) - 1:
            return mx.entry(part, self.elementwise)
        return part

    def _unlisted_element(self, base: Tree, tree: Tree) -> Expr:
        if base.text in ("E", "P", "Var"):
            return asks.asked(self, Tree("call", base.text, tree.parts[1:], (), *base.position))
        if data := self._averaged(base.text):
            row = tree._replace(parts=(base._replace(text=data), tree.parts[1]))
            return reductions.reduced(self, "mean", row)
        if square := self._square_of(base.text):
            return sqrt(
                self._element(tree._replace(parts=(base._replace(text=square), tree.parts[1])))
            )
        raise self.unknown_name(base.text).at(*base.position)

    def unknown_name(self, name: object) -> ModelError:
        hint = suggestion(name, self.known.symbols.values())
        return ModelError(f"The model has no name {name}.", hint or "Define it, or correct it.")

    def _group(self, tree: Tree) -> Expr:
        contents = tree.contents
        if tree.text == "[]" and len(contents) == 1 and contents[0].kind == "repeated":
            body, plates = contents[0].parts[0], self.plates(contents[0].parts[1:])
            if len(plates) == 1:
                entry = (inner := apart(self).within(plates)).scalar(body)
                note_over(self, inner.cancelled, plates)
                return mx.Stack(entry, *plates[0])
        if not contents or tree.text in ("(]", "[)") or (tree.text == "{}" and len(contents) > 1):
            raise tree.error(f"A formula is needed here, and {quoted(tree)} is none.")
        if len(contents) == 1 and (tree.text != "[]" or contents[0].text[:1] != "["):
            return self.formula(contents[0])
        return arithmetic.listed([self.formula(item) for item in contents])

    def _signed(self, tree: Tree) -> Expr:
        value = self.formula(tree.parts[0])
        return -value if tree.signs == ("-",) else value

    def _sum(self, tree: Tree) -> Expr:
        terms = with_identities([self.formula(part) for part in tree.parts], self.known)
        arithmetic.check_alike(terms, tree.parts)
        if self.known.in_document:
            reductions.note_open_sums(self, tree.parts, terms)
        signs = ("+", *tree.signs)
        terms = [-t if s == "-" else t for t, s in zip(terms, signs, strict=True)]
        return uncancelled(self, arithmetic.added, terms)

    def _power(self, tree: Tree) -> Expr:
        base, power = self.formula(tree.parts[0]), tree.parts[1]
        if mx.is_matrix(base) and power.bare[:2] in (("name", "T"), ("name", "t")):
            arithmetic.check_is_no_power(
                base, self.symbol(power.bare), self.bound, self.known, tree
            )
            return mx.transpose(base)
        parts = [base, self.scalar(power)]
        asks.check_power_of_a_mean(self, tree)
        if tree.parts[0][:2] == ("name", "e") and base != S.Exp1 and not parts[1].is_number:
            raise AmbiguityError(
                "This may be a power of the model's e, or the exponential function.",
                "Write `(e)^…` or `exp(…)`.",
                *tree.position,
            )
        if is_squared_length(base, parts[1], self.known):
            return mx.inner(base, base)
        return uncancelled(self, lambda p: arithmetic.power(p[0], p[1], self.known, tree), parts)

    def _marked(self, tree: Tree) -> Expr:
        if tree.signs == ("!",):
            if tree.parts[0].is_a("marked", "!"):
                raise tree.error("`!!` has two readings.", "Write (n!)! for a repeated factorial.")
            return arithmetic.factorial_of(factorial, self.scalar(tree.parts[0]), self.known, tree)
        value = self.formula(tree.parts[0])
        if not mx.is_matrix(value) and not value.has(mx.Trace):
            raise ModelError(
                f"`'` transposes, but {quoted(tree.parts[0])} is a number.",
                "Declare its shape, as in `m: vector(d)`, or choose a name without a prime.",
            )
        return mx.transpose(value)

    def _prior(self, tree: Tree) -> Expr:
        value, word = asks.in_scope_of(self, tree).formula(tree.parts[0]), tree.signs[0]
        if not value.has(Ask):
            raise tree.error(f"`{word}` goes before a question, as in `{word} E(p)`.")
        return value

    def condition(self, tree: Tree) -> Basic:
        tree = tree.bare
        if tree.kind in ("items", "both", "either"):
            at_most(MOST_ALTERNATIVES, len(tree.parts), "parts in this condition")
            return (Or if tree.kind == "either" else And)(*map(self.condition, tree.parts))
        if tree.kind != "relation":
            raise tree.error(f"A condition is needed here, and {quoted(tree)} is none.")
        at_most(MOST_ALTERNATIVES, len(tree.parts), "parts in this condition")
        links = zip(tree.signs, pairwise(tree.parts), strict=True)
        with on_line(*tree.position):
            return And(*(self._compared(sign, *sides) for sign, sides in links))

    def _compared(self, sign: str, left: Tree, right: Tree) -> Basic:
        if sign == "in":
            return self.membership(self.scalar(left), right)
        if sign in _ORDERS:
            return arithmetic.compared(_ORDERS[sign], self.scalar(left), self.scalar(right))
        sides = [self.formula(left), self.formula(right)]
        # After a bar, `x = [5]` gives a list a value of another length.
        if mx.is_matrix(sides[0]) and right.text == "[]" and not mx.is_matrix(sides[1]):
            sides[1] = mx.column([sides[1]])
        if not (all(map(mx.is_matrix, sides)) and all(mx.shape_of(s)[1] == 1 for s in sides)):
            arithmetic.check_alike(sides, (left, right))
        same = equal(*sides)
        if sign == "=":
            return same
        return Ne(*sides, evaluate=False) if same.args else ~same

    def membership(self, value: Expr, where: Tree) -> Basic:
        """That a value lies in an interval, a range or a set."""
        if where.text == "{}" and where.bare.kind != "span":
            at_most(MOST_ALTERNATIVES, len(where.contents), "values in this set")
            return Or(*(equal(value, self.scalar(item)) for item in where.contents))
        span, brackets = Cut.read(self, where)
        ends = (
            (Gt if brackets[0] == "(" else Ge, span.lower),
            (Lt if brackets[1] == ")" else Le, span.upper),
        )
        finite = [(order, end) for order, end in ends if end not in (S.Infinity, -S.Infinity)]
        # A claim that gives the whole line as a support is held to it.
        kept = finite or (ends if self.known.choices.are_open else ())
        return And(*(arithmetic.compared(order, value, end) for order, end in kept))

    def interval(self, tree: Tree) -> Interval:
        """`(a, b)`, or the whole numbers `a..b`."""
        tree = tree.bare
        if tree.text == "{}":
            return self._run_of_integers(tree)
        if tree.kind == "numbers" and len(texts := numerals_in(tree)) == 2:
            ends = [self._number(tree._replace(text=text)) for text in texts]
        elif tree.is_a("span", "..") or (tree.kind == "group" and len(tree.contents) == 2):
            ends = list(map(self.scalar, tree.parts if tree.kind == "span" else tree.contents))
        else:
            raise tree.error(f"{quoted(tree)} is no interval.", "Write (0, oo), or 0..n.")
        return Interval(ends[0], ends[1], tree.kind == "span")

    def _run_of_integers(self, tree: Tree) -> Interval:
        values = [self.scalar(item) for item in tree.contents]
        if not values or not values[0].is_Integer or any(b - a != 1 for a, b in pairwise(values)):
            raise tree.error(f"{quoted(tree)} is no range.", "Write 0..n, or use Discrete(…).")
        return Interval(values[0], values[-1], discrete=True)

    def plates(self, lists: Sequence[Tree]) -> tuple[Plate, ...]:
        """The ranges after `for`, each of which may use the indices before it."""
        plates: list[Plate] = []
        for tree in (item for ranges in lists for item in ranges.items):
            is_range = tree.kind == "relation" and tree.signs in (("in",), ("=",))
            if not is_range or not tree.parts[1].bare.is_a("span", ".."):
                raise tree.error(f"{quoted(tree)} is no range.", "Write `for i in 1..n`.")
            index, span = self.symbol(tree.parts[0]), self.within(plates).interval(tree.parts[1])
            if index in names_in(Tuple(*span.expressions)) | {plate.index for plate in plates}:
                raise tree.error(f"The index {index} is used twice.", "Choose another letter.")
            plates.append(Plate(index, span.lower, span.upper))
        at_most(MOST_ALTERNATIVES, len(plates), "ranges")
        return tuple(plates)


def _too_many_indices(tree: Tree) -> ModelError:
    return ModelError(
        f"{quoted(tree)} has more indices than {quoted(tree.parts[0])} takes.",
        "For a product, use round brackets.",
    )


def _entry(matrix: Expr, indices: tuple[Expr, ...], tree: Tree) -> Expr:
    """An entry, or a row, of something that is not a name."""
    if isinstance(matrix, Ask) and matrix.kind is Kind.MEAN:
        return matrix.asking(Kind.MEAN, _entry(matrix.operands[0], indices, tree))
    if isinstance(matrix, Ask) and matrix.kind is Kind.INTERVAL and indices in ((1,), (2,)):
        target, level = matrix.operands
        return matrix.asking(Kind.QUANTILE, target, (1 + (2 * indices[0] - 3) * level) / 2)
    if isinstance(matrix, Ask) and matrix.kind.form.binds and len(indices) == 1:
        lists_names = matrix.binding.ranges[1:] and not matrix.operands[1:]
        if lists_names or not mx.is_matrix(matrix):
            return binding.entry_of(matrix, indices[0], tree)
    rows, columns = mx.shape_of(matrix)
    if not mx.is_matrix(matrix) or len(indices) > 1 + (columns != 1):
        raise _too_many_indices(tree)
    for index, size in zip(indices, (rows, columns), strict=False):
        if index.is_Number and (not index.is_Integer or index < 1 or (index - size).is_positive):
            raise ModelError(f"{quoted(tree)} is out of range.", "Indices count from 1.")
    if len(indices) == 2 or columns == 1:
        return mx.entry(matrix, *indices)
    plate = mx.positions(mx.transpose(matrix), *indices)
    return mx.stacked(mx.entry(matrix, indices[0], plate.index), plate)


_RULES = {
    "number": Builder._number,
    "numbers": Builder._numbers,
    "name": Builder._name,
    "element": Builder._element,
    "group": Builder._group,
    "signed": Builder._signed,
    "sum": Builder._sum,
    "product": products.product,
    "power": Builder._power,
    "marked": Builder._marked,
    "prior": Builder._prior,
    "call": calls.called,
}
