"""The normal form for an unknown vector or matrix."""

from collections.abc import Sequence

from sympy import Add, Expr, Mul, S, exp, factorial, gamma, log

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import (
    Element,
    Plate,
    Plates,
    Product,
    Total,
    over,
    product,
    split_factors,
    substitute,
    total,
    uses,
)
from symbayes.algebra.kernel import Kernel, LogBump, LogEntries, LogGammaEntries
from symbayes.algebra.matrices import (
    Array,
    Det,
    Diag,
    Eye,
    Inverse,
    Trace,
    column,
    determinant_power,
    inverse,
    is_matrix,
    multiply,
    positions,
    scalar_and_word,
    shape_of,
    stacked,
    transpose,
)
from symbayes.algebra.support import Counts, PositiveDefinite, Simplex, Space, equal
from symbayes.algebra.tidy import has_minus_sign
from symbayes.engine.collecting.pieces import Piece, pieces, terms
from symbayes.engine.collecting.sums import narrowed_total
from symbayes.engine.collecting.vector_forms import scalar_line, vector_line
from symbayes.engine.collecting.vector_squares import Form, complete_vector
from symbayes.engine.factors import separated

_MOST_LISTED = 4
"""A longer vector of coefficients is shorter as one formula in its position."""


def collect_array(factors: Sequence[Expr], unknown: Array, space: Space, facts: Facts) -> Kernel:
    """What can't be taken apart stays whole as a statistic of its own, which no family has."""
    kind = {Simplex: _Shares, PositiveDefinite: _Matrix, Counts: _Counts}.get(type(space), _Vector)
    collector = kind(unknown, space, positions(unknown, *factors), facts)
    for piece in pieces(collector.prepared(factors), unknown.name):
        whole = piece.base**piece.power
        if not uses(whole, unknown.name):
            collector.weights.append(product(whole, piece.plates))
        elif not collector.take(piece):
            collector.note(log(over(Product, whole, piece.plates), evaluate=False), S.One)
    kernel = collector.kernel()
    is_no_t = any(isinstance(s, LogBump) for s in kernel.terms) and kernel.bump() is None
    if is_no_t or (kernel.terms and isinstance(collector, _Vector) and collector.has_only_lines):
        # Centring a quadratic needs an inverse, which may not exist where no family comes of it.
        weight, rest = separated(factors, unknown.name)
        return Kernel(unknown, space, weight, {log(rest, evaluate=False): S.One})
    return kernel


class _Collector:
    def __init__(self, unknown: Array, space: Space, position: Plate, facts: Facts) -> None:
        self.unknown, self.name, self.space, self.position = unknown, unknown.name, space, position
        self.facts = facts.assuming([position.index >= 1, position.index <= position.upper])
        self.weights: list[Expr] = []
        self.terms: dict[Expr, Expr] = {}

    def prepared(self, factors: Sequence[Expr]) -> Sequence[Expr]:
        return factors

    def take(self, piece: Piece) -> bool:
        raise NotImplementedError

    def note(self, statistic: Expr, coefficient: Expr) -> None:
        self.terms[statistic] = self.terms.get(statistic, S.Zero) + coefficient

    def by_position(self, body: Expr, plates: Plates) -> Expr:
        """The vector of the body's sums over the plates, one for each position."""
        return stacked(narrowed_total(body, plates, self.facts), self.position)

    def kernel(self) -> Kernel:
        terms = {statistic: c for statistic, c in self.terms.items() if c != 0}
        return Kernel(self.unknown, self.space, Mul(*self.weights), terms)


class _Shares(_Collector):
    """Powers of the entries of a vector of probabilities."""

    def take(self, piece: Piece) -> bool:
        base, power, plates = piece
        if not (isinstance(base, Element) and base.base == self.name) or uses(power, self.name):
            return False
        picked = Indicator(equal(base.indices[0], self.position.index))
        self.note(LogEntries(self.unknown), self.by_position(power * picked, plates))
        return True


class _Counts(_Collector):
    """Gamma functions of the entries of a vector of counts."""

    def prepared(self, factors: Sequence[Expr]) -> Sequence[Expr]:
        assert isinstance(self.space, Counts)
        sums = [
            node
            for factor in factors
            for node in factor.atoms(Total)
            if node.args
            == (Element(self.name, node.plate.index), node.plate.index, 1, self.space.size)
        ]
        return [substitute(factor, dict.fromkeys(sums, self.space.trials)) for factor in factors]

    def take(self, piece: Piece) -> bool:
        base, power, plates = piece
        whole = len(plates) == 1 and plates[0][1:] == self.position[1:]
        if not (whole and isinstance(base, gamma | factorial) and power.is_Integer):
            return False
        shift = base.args[0] + isinstance(base, factorial) * 1 - Element(self.name, plates[0].index)
        if uses(shift, self.name):
            return False
        self.note(LogGammaEntries(self.unknown + stacked(shift, plates[0])), power)
        return True


class _Matrix(_Collector):
    """Powers of a matrix's determinant, and traces with it or its inverse."""

    def take(self, piece: Piece) -> bool:
        base, power, plates = piece
        if base == Det(self.unknown) and not uses(power, self.name):
            self.note(log(base), total(power, plates))
            return True
        scale, inside = split_factors(power, self.name)
        if base is not S.Exp1 or not isinstance(inside, Trace):
            return False
        word = scalar_and_word(inside.args[0])[1]
        places = [place for place, letter in enumerate(word) if uses(letter, self.name)]
        if len(places) != 1 or word[places[0]] not in (self.unknown, Inverse(self.unknown)):
            return False
        (place,) = places
        rest = multiply(Eye(self.space.size), *word[place + 1 :], *word[:place])
        if transpose(rest) != rest:
            rest = (rest + transpose(rest)) / 2
        self.note(word[place], total(scale * rest, plates))
        return True


class _Vector(_Collector):
    """Quadratic forms in a real vector, in an exponent or under a power."""

    def __init__(self, unknown: Array, space: Space, position: Plate, facts: Facts) -> None:
        super().__init__(unknown, space, position, facts)
        self.forms: list[Form] = []
        self.linear: Expr = S.Zero

    @property
    def has_only_lines(self) -> bool:
        """Whether each square is that of a single number, and so has rank one."""
        return bool(self.forms) and not any(f.plates or is_matrix(f.weight) for f in self.forms)

    def take(self, piece: Piece) -> bool:
        base, power, plates = piece
        if base is S.Exp1:
            return self._add(power, plates)
        if plates or uses(power, self.name):
            return False
        return self._take_determinant(base, power) or self._take_bump(base, power)

    def _add(self, term: Expr, plates: Plates) -> bool:
        scale, inside = split_factors(term, self.name)
        if isinstance(inside, Trace) and (form := self._quadratic(inside.args[0])):
            self.forms.append(Form(-2 * scale * form.weight, form.slope, form.offset, plates))
            return True
        squared = inside.is_Pow and inside.exp == 2
        gap = inside.base if squared else inside
        if (line := scalar_line(gap, self.unknown, self.position, self.facts)) is None:
            return False
        if squared:
            self.forms.append(self._scalar_form(-2 * scale, *line, plates))
        else:
            self.linear += self.by_position(scale * line[0], plates)
            self.weights.append(exp(total(scale * line[1], plates)))
        return True

    def _quadratic(self, matrix: Expr) -> Form | None:
        scalar, word = scalar_and_word(matrix)
        if len(word) < 2 or transpose(word[0]) != word[-1] or shape_of(word[-1])[1] != 1:
            return None
        weight = multiply(scalar, Eye(shape_of(word[-1])[0]), *word[1:-1])
        line = None if uses(weight, self.name) else vector_line(word[-1], self.unknown)
        if transpose(weight) != weight:
            weight = (weight + transpose(weight)) / 2
        return line and Form(weight, *line)

    def _scalar_form(self, weight: Expr, slope: Expr, offset: Expr, plates: Plates) -> Form:
        """One square for each entry is one matrix form, with a diagonal weight."""
        k, size = self.position.index, self.position.upper
        scale, picked = split_factors(slope, k)
        each = len(plates) == 1 and plates[0][1:] == self.position[1:]
        if not (each and picked == Indicator(equal(plates[0].index, k)) and scale.is_Number):
            # As (x' θ - y)², the square leaves x y in the mean, and no minus sign.
            sign = -1 if all(map(has_minus_sign, Add.make_args(slope))) else 1
            return Form(weight, transpose(self._row(sign * slope)), sign * offset, plates)
        outside, varying = split_factors(weight, plates[0].index)
        diagonal = Eye(size) if varying == 1 else Diag(stacked(varying, plates[0]))
        offsets = offset if offset == 0 else stacked(offset, plates[0])
        return Form(outside * diagonal, scale * Eye(size), offsets)

    def _row(self, slope: Expr) -> Expr:
        """The coefficients of θ[1] + θ[2] x are listed, as (1, x)."""
        k, _, size = self.position
        if not (size.is_Integer and size <= _MOST_LISTED and slope.has(Indicator)):
            return stacked(slope, self.position)
        return column([substitute(slope, {k: S(place)}) for place in range(1, size + 1)])

    def _take_determinant(self, base: Expr, power: Expr) -> bool:
        """|S + c u u'| is |S| (1 + c u' S⁻¹ u)."""
        if not isinstance(base, Det):
            return False
        varying = [term for term in Add.make_args(base.args[0]) if uses(term, self.name)]
        scale, word = scalar_and_word(varying[0])
        rest = base.args[0] - varying[0]
        if len(varying) != 1 or rest == 0 or len(word) != 2 or transpose(word[0]) != word[1]:
            return False
        line = None if uses(scale, self.name) else vector_line(word[0], self.unknown)
        multiple = line and Form(rest, *line).multiple
        if not line or multiple is None:
            return False
        self.weights.append(determinant_power(rest, power))
        self.note(LogBump(self.unknown, -line[1] / multiple, rest / (scale * multiple**2)), power)
        return True

    def _take_bump(self, base: Expr, power: Expr) -> bool:
        inner, least = _Vector(self.unknown, self.space, self.position, self.facts), S.Zero
        for term, plates in terms(base, self.name):
            if not uses(term, self.name):
                least += total(term, plates)
            elif not inner._add(-term, plates):
                return False
        if not inner.forms or inner.linear != 0:
            return False
        square, gains = complete_vector(self.unknown, inner.forms, S.Zero, self.facts)
        least -= Add(*gains)
        if least == 0:
            return False
        self.weights.append(least**power)
        self.note(
            LogBump(self.unknown, square.centre, 2 * least * inverse(square.precision)), power
        )
        return True

    def kernel(self) -> Kernel:
        if not self.forms:
            self.note(transpose(self.unknown), self.linear)
            return super().kernel()
        square, gains = complete_vector(self.unknown, self.forms, self.linear, self.facts)
        weight = Mul(*self.weights, *map(exp, gains))
        return Kernel(self.unknown, self.space, weight, self.terms, square)
