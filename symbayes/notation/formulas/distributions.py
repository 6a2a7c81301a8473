"""What stands after `~`: families, mixtures, written densities and truncations."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, Rational, S, Symbol, Tuple

from symbayes.algebra import matrices as mx
from symbayes.algebra.exchange import from_user
from symbayes.algebra.indexed import Element, Plate, names_in
from symbayes.algebra.support import REALS, Interval, PositiveDefinite, Support, Vectors
from symbayes.algebra.tidy import is_zero
from symbayes.errors import AmbiguityError, ModelError, UnsupportedError
from symbayes.families.base import VALUE, Distribution
from symbayes.families.continuous.uniform import Uniform
from symbayes.families.counts.discrete_uniform import DiscreteUniform
from symbayes.families.discrete import Discrete
from symbayes.families.grid import discrete
from symbayes.families.joint import NormalCompound
from symbayes.families.mixture import Mixture
from symbayes.families.registry import FAMILIES, family_named
from symbayes.families.written import Flat, Jeffreys, Written
from symbayes.model.conformity import worked_out
from symbayes.model.positions import on_line
from symbayes.model.spelling import suggestion
from symbayes.model.values import lengths
from symbayes.notation.formulas.arithmetic import added
from symbayes.notation.formulas.cancelling import apart, note_over
from symbayes.notation.formulas.cuts import Cut, cut, require_clear_ends
from symbayes.notation.formulas.families import Member, member, split_keywords
from symbayes.notation.limits import MOST_COMPONENTS, MOST_GRID_POINTS, at_most
from symbayes.notation.text.syntax import Tree, quoted, without_on, without_ranges
from symbayes.notation.text.words import FAMILY_DENSITY

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder

WRITTEN = ("density", "mass", "kernel")
_POINT_MASSES = ("pointmass", "point_mass", "delta", "dirac")
_OTHER_LAWS = (*WRITTEN, "Flat", "Jeffreys", "Discrete")
_ROUNDING_OF_A_WEIGHT = Rational(1, 200)
"""Two decimal places are the fewest that are written. The judge tests the digits themselves."""


class ImpossibleLawError(ModelError):
    """The text is clear, but no distribution has these parameters."""


class Term(NamedTuple):
    """A family's word and brackets, with the factors before them and any `on` of its own."""

    call: Tree
    weight: Tree | None = None
    on: Tree | None = None
    ranges: tuple[Tree, ...] = ()
    """Those of `sum(w[k] Gamma(…) for k in 1..K)`, which is one term for all its components."""


def terms_of(tree: Tree) -> list[Term]:
    """The components of a mixture, or the one family."""
    tree = tree.bare
    if tree.kind == "sum" and "-" not in tree.signs:
        return [term for part in tree.parts for term in terms_of(part)]
    if tree.kind == "name" and tree.text.lower() in ("flat", "jeffreys"):
        return [Term(tree._replace(kind="call"))]
    if (
        tree.kind == "call"
        and tree.text == "sum"
        and [p.kind for p in tree.contents] == ["repeated"]
    ):
        body, ranges = without_ranges(tree.contents[0])
        return [term._replace(ranges=ranges) for term in terms_of(body)]
    parts, signs = (tree.parts, tree.signs) if tree.kind == "product" else ((tree,), ())
    call, used, on = parts[-1], 1, None
    if call.bare.kind == "located" and len(inner := terms_of(call.bare.parts[0])) == 1:
        call, on = (call if inner[0].weight else inner[0].call), call.bare.parts[1]
    if call.kind == "group" and signs[-1:] == ("",) and parts[-2].kind == "name":
        call, used = Tree("call", parts[-2].text, call.parts, (), *parts[-2].position), 2
    if call.kind != "call" or (len(parts) > used and signs[-used] not in ("", "*")):
        raise tree.error(
            f"A distribution is needed after `~`, and {quoted(tree)} is none.",
            "Write a family such as Normal(0, 1), or weights times families.",
        )
    weight = tree._replace(parts=parts[:-used], signs=signs[:-used])
    return [Term(call, weight if weight.parts else None, on)]


class LawReader:
    """Reads the distributions of one statement, and notes how its families were written."""

    def __init__(self, builder: "Builder", subject: Expr, in_claim: bool = False) -> None:
        self.builder, self.subject, self.in_claim = builder, subject, in_claim
        self.members: list[Member] = []
        self.label: tuple[Plate, Expr] | None = None
        """For a sum that is not written out: its range and its weight. The law has its index."""

    def read(self, tree: Tree) -> Distribution:
        tree, where = without_on(tree.bare)
        on = Cut.read(self.builder, where) if where else None
        with on_line(*tree.position):
            return self._on(tree, on)

    def _on(self, tree: Tree, on: Cut | None) -> Distribution:
        if on is not None and (on.span.upper - on.span.lower).is_negative:
            raise ImpossibleLawError(
                "The interval after `on` is empty.", "Put its lower end first."
            )
        terms = terms_of(tree)
        if any(term.ranges for term in terms):
            return self._summed(tree, terms, on)
        if len(terms) == 1 and terms[0].weight is None and terms[0].on is None:
            return self._single(terms[0].call, on)
        at_most(MOST_COMPONENTS, len(terms), "components in this mixture")
        weights = [self.builder.scalar(term.weight) if term.weight else S.One for term in terms]
        if self.in_claim and not terms[1:] and weights != [S.One]:
            raise UnsupportedError("A multiple of a law is not checked.", "Scale its subject.")
        self._check_total(weights, "weights of the mixture")
        written = {term.call.text.lower() in WRITTEN for term in terms if term.on is None}
        if on is not None and len(written) > 1:
            raise AmbiguityError(
                "This `on` may belong to the written density, or to the whole mixture.",
                "Put a component and its own `on` in brackets.",
            )
        shared = on if written == {True} else None
        parts = [
            self._single(t.call, Cut.read(self.builder, t.on) if t.on else shared) for t in terms
        ]
        return cut(Mixture(parts, weights), on)

    def _summed(self, tree: Tree, terms: Sequence[Term], on: Cut | None) -> Distribution:
        """Component by component where the weights are numbers, and otherwise given a label."""
        (term, *others), known = terms, self.builder.known
        plate, *inner = self.builder.plates(term.ranges)
        if others or inner or term.weight is None or plate.lower != 1:
            raise UnsupportedError(
                "A mixture that is written as a sum has one term, with a weight, and one range.",
                "Write sum(w[k] Normal(m[k], 1) for k in 1..K).",
                *tree.position,
            )
        reader = LawReader(apart(self.builder).within([plate]), self.subject, self.in_claim)
        weight = reader.builder.scalar(term.weight)
        each = reader._single(term.call, Cut.read(reader.builder, term.on) if term.on else None)
        self.members += reader.members
        note_over(self.builder, reader.builder.cancelled, [plate])
        count = self._count(plate, Tuple(weight, *each.expressions), tree)
        if count is None or not names_in(weight) - {plate.index} <= {
            *known.values,
            *known.first_row,
            *names_in(plate.upper),
        }:
            if on is not None or self.in_claim:
                raise UnsupportedError(
                    "Here a mixture that is written as a sum needs values for its weights.",
                    "Give them, or write the components out.",
                    *tree.position,
                )
            self.label = plate, weight
            return each
        at_most(MOST_COMPONENTS, count, "components in this mixture")
        places = [S(k) for k in range(1, count + 1)]
        weights = [mx.at_index(weight, plate.index, k) for k in places]
        values = known.use_up(Tuple(*weights))
        typed = {name: from_user(values[name]) for name in names_in(Tuple(*weights))}
        self._check_total([mx.put_in(each, typed) for each in weights], "weights of the mixture")
        parts = [each.mapped(partial(_at, plate.index, k)) for k in places]
        return cut(Mixture(parts, weights, add_to_one=True), on)

    def _count(self, plate: Plate, formulas: Tuple, tree: Tree) -> int | None:
        """The number of components, by its own value or by the lengths of the lists."""
        known = self.builder.known
        lists = Tuple(*(e.base for e in formulas.atoms(Element) if e.indices == (plate.index,)))
        values = {**known.values, **known.first_row}
        sizes = {S(len(values[name])) for name in lists if lengths(values.get(name, S.One))}
        if (stated := worked_out(plate.upper, values)).is_number:
            sizes.add(stated)
        if len(sizes) > 1 or not all(size.is_Integer and size > 0 for size in sizes):
            raise ImpossibleLawError(
                f"The number of components in {quoted(tree)} is not one whole number.",
                "Give each list one entry for each component.",
                *tree.position,
            )
        if not sizes or not (stated.is_number or plate.upper.is_Symbol):
            return None
        known.use_up(Tuple(plate.upper, *lists))
        count = sizes.pop()
        if not stated.is_number:
            known.values[plate.upper] = count
        return int(count)

    def _check_total(self, weights: Sequence[Expr], what: str) -> None:
        known = self.builder.known
        total = known.written_out(added(weights))
        if is_zero(total - 1) or is_zero(worked_out(total, known.values) - 1):
            return
        listed = {name: from_user(known.values[name]) for name in names_in(total) & {*known.values}}
        if known.in_document and is_zero(mx.put_in(total, listed) - 1):
            return
        is_rounded = (
            known.in_document and total.is_Rational and not known.decimals.isdisjoint(weights)
        )
        if is_rounded and abs(total - 1) <= len(weights) * _ROUNDING_OF_A_WEIGHT:
            return
        if self.in_claim and names_in(worked_out(total, known.values)):
            raise UnsupportedError(
                f"The {what} could not be shown to sum to 1.",
                "Write the last as 1 less the others.",
            )
        raise ImpossibleLawError(
            f"The {what} sum to {worked_out(total, known.values)}, not to 1.",
            "Divide each by their sum.",
        )

    def _single(self, call: Tree, on: Cut | None) -> Distribution:
        word, span = call.text.lower(), on.span if on else None
        if word in WRITTEN:
            return self._written(call, span)
        if word in ("flat", "jeffreys"):
            if call.contents:
                raise call.error(
                    f"{call.text} takes no arguments.", "Bounds follow it: on (0, oo)."
                )
            return (Flat if word == "flat" else Jeffreys)(span or self._whole_space())
        if word == "discrete":
            return cut(self._discrete(call), on)
        if word in _POINT_MASSES and len(call.contents) == 1:
            return Discrete([self.builder.scalar(call.contents[0])])
        family = family_named(call.text)
        if family is None:
            names = [*_OTHER_LAWS, *(family.__name__ for family in FAMILIES)]
            raise ModelError(
                f"There is no family {call.text}.",
                suggestion(call.text, names) + "`symbayes families` lists them.",
                *call.position,
            )
        stated = self.builder.known.laws.get(mx.name_of(self.subject), []) if self.in_claim else []
        if family is Uniform and any(law.distribution.support.discrete for law in stated):
            family = DiscreteUniform
        with on_line(*call.position):
            self.members.append(member(self.builder, family, call, self.subject, self.in_claim))
        if on and not self.in_claim:
            require_clear_ends(self.members[-1].family, on, call)
        return cut(self.members[-1].family, on)

    def _whole_space(self) -> Support:
        if not mx.is_matrix(self.subject):
            return REALS
        rows, columns = mx.shape_of(self.subject)
        return Vectors(rows) if columns == 1 else PositiveDefinite(rows)

    def _written(self, call: Tree, on: Interval | None) -> Distribution:
        word = call.text.lower()
        if len(call.contents) != 1:
            raise call.error(f"{word} takes one formula.", f"Write {word}(…) on (0, oo).")
        formula = self.builder.scalar(call.contents[0])
        if word == "mass" and not (on and on.discrete):
            raise call.error("A mass function needs its range.", "Write `on 0..oo` after it.")
        if word == "density" and on and on.discrete:
            raise call.error("A density is not for whole numbers.", "Write mass(…), or on (a, b).")
        if mx.is_matrix(self.subject):
            return self._written_for_array(formula, word, on)
        return Written.of(formula, self.subject, on or REALS, word != "kernel")

    def _written_for_array(self, formula: Expr, word: str, on: Interval | None) -> Distribution:
        rest = formula.xreplace({mx.Det(self.subject): VALUE})
        if on or rest.has(self.subject.name):
            raise UnsupportedError(
                f"A {word} for a vector or a matrix may use only its determinant, and no `on`.",
                "Use a named family, or give each component a law.",
            )
        return Written.of(formula, self.subject, self._whole_space(), word != "kernel")

    def _discrete(self, call: Tree) -> Discrete:
        positional, keywords = split_keywords(call)
        names = {"values": "values", "weights": "weights", "probs": "weights", "p": "weights"}
        given = {names.get(word, word): tree for word, tree in keywords.items()}
        given |= dict(
            zip([k for k in ("values", "weights") if k not in given], positional, strict=False)
        )
        if len(given) != len(call.contents) or set(given) - {"weights"} != {"values"}:
            raise call.error(
                "Discrete doesn't take these arguments.",
                "Write Discrete({0.2: 1/4, 0.5: 3/4}), or Discrete([0.2, 0.5], weights=[1, 3]).",
            )
        table = given["values"].contents if given["values"].text == "{}" else ()
        if table and all(row.is_a("pair", ":") for row in table) and "weights" not in given:
            at_most(MOST_GRID_POINTS, len(table), "values in this prior")
            values, masses = ([self.builder.scalar(row.parts[k]) for row in table] for k in (0, 1))
            self._check_total(masses, "probabilities")
            return discrete(values, masses)
        values = points(self.builder, given["values"])
        weights = points(self.builder, given["weights"]) if given.get("weights") else None
        if weights and not keywords.keys().isdisjoint(("probs", "p")):
            self._check_total(weights, "probabilities")
        return discrete(values, weights)


def _at(index: Symbol, place: Expr, formula: Expr) -> Expr:
    return mx.at_index(formula, index, place)


def points(builder: "Builder", tree: Tree) -> list[Expr]:
    """The entries of a list, of a name that holds one, or of a grid such as `0..1 by 0.1`."""
    known = builder.known
    if tree.bare.kind == "span":
        return _grid(builder, tree.bare)
    if tree.kind == "group" and tree.contents:
        at_most(MOST_GRID_POINTS, len(tree.contents), "values in this list")
        return [builder.scalar(item) for item in tree.contents]
    if tree.kind == "numbers":
        at_most(MOST_GRID_POINTS, tree.text.count(","), "values in this list")
    vector = known.written_out(builder.formula(tree))
    if isinstance(vector, mx.Entries) and mx.shape_of(vector)[1] == 1:
        return [row[0] for row in vector.args]
    values = known.use_up(vector)
    if isinstance(vector, mx.Array) and vector.args[2] == 1 and vector.name in values:
        at_most(MOST_GRID_POINTS, len(values[vector.name]), "values in this list")
        return list(values[vector.name])
    raise tree.error(f"A list is needed here, and {quoted(tree)} is none.", "Write [0.2, 0.5].")


def _grid(builder: "Builder", span: Tree) -> list[Expr]:
    known = builder.known
    written = [known.written_out(builder.scalar(part)) for part in span.parts]
    ends = [worked_out(end, known.use_up(end)) for end in written]
    first, last, step = [*ends, S.One][:3]
    steps = (last - first) / step if step != 0 else S.NaN
    if not steps.is_Rational or steps < 0:
        raise ModelError(
            f"{quoted(span)} is no grid.",
            "Give it numbers for its ends and its step, as in 0..1 by 0.1.",
            *span.position,
        )
    at_most(MOST_GRID_POINTS, steps + 1, "points in this grid", "Take a larger step.")
    grid = progression(first, step, int(steps) + 1)
    if step in known.decimals:
        known.decimals.update(grid)
    return grid


def progression(first: Expr, step: Expr, count: int) -> list[Expr]:
    if not (first.is_Rational and step.is_Rational):
        return [first + k * step for k in range(count)]
    # Whole numbers spare two of SymPy's operations for each point.
    start, stride, scale = first.p * step.q, step.p * first.q, first.q * step.q
    return [Rational(start + k * stride, scale) for k in range(count)]


def density_at(builder: "Builder", call: Tree) -> Expr:
    """A family's density, as in N(x | m, v)."""
    point, arguments = call.parts[0].parts
    value = builder.formula(point)
    family = Tree("call", call.text.removeprefix(FAMILY_DENSITY), (arguments,), (), *call.position)
    law = LawReader(builder, value, in_claim=True).read(family)
    if isinstance(law, NormalCompound) or mx.is_matrix(value) == isinstance(law.support, Interval):
        raise call.error(f"{law.name} has no density at {quoted(point)}.")
    return law.density_anywhere(value)
