"""Values for the names that no law uses, such as c in P(θ < c) or in SD(c θ)."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, permutations, product

from sympy import And, Eq, Expr, Ge, Gt, Le, Lt, Rational, Symbol, Tuple, ceiling, floor, oo, sign
from sympy.core.traversal import preorder_traversal

from symbayes.algebra.breaks import breaks_in
from symbayes.algebra.indexed import Element, indices_of, names_in, ordered, uses
from symbayes.algebra.matrices import name_of
from symbayes.algebra.support import Interval
from symbayes.check.links import Link
from symbayes.check.points.cases import Cases, TestPoint
from symbayes.check.points.measures import Measure
from symbayes.check.points.moves import Perturbation
from symbayes.check.supports import stated_support
from symbayes.model.questions import Ask, Kind, asks_in
from symbayes.numerics.points.draw import Span
from symbayes.numerics.wording import describe

_NEAR = tuple(Rational(k, 20) for k in (6, 15, 2, 19, 11, 7, 1, 16))
_FAR = (Rational(-2, 5), Rational(3), Rational(-2), Rational(17, 2))
_FAR_THRESHOLDS = (Rational(-7, 5), Rational(1000), Rational(17, 2), Rational(-1000))
_HAIR = Rational(1, 1000)
"""A count's threshold is also tried this far on each side of a whole number."""
_WITHOUT_END = 10**9
"""A condition that still holds this much further on is taken to set no bound on that side."""
_MOST_VALUES = 6
_CASES_WITH_BREAKS = 3


class Levels:
    """A name that is compared with a random quantity, its partner, takes that quantity's values.

    Any other takes values between 0 and 1, and is then in `unrelated`. In a `far` trial those go
    further, and so do thresholds, such as c in P(θ < c).
    """

    def __init__(self, link: Link, cases: Cases, far: bool = False) -> None:
        self.model, self.perturbation, self.far = cases.model, Perturbation(cases.model), far
        asks = asks_in(Tuple(*link.sides))
        loose = names_in(Tuple(*link.sides)) - cases.in_laws - set(indices_of(link.plates))
        self.names = ordered(loose)
        self.unrelated: set[Symbol] = set()
        self.confined: dict[Symbol, Expr] = {}
        self._stated = (*self.model.assumptions, *link.provided)
        self._partners = {name: [p for a in asks for p in _partners(name, a)] for name in loose}
        self._thresholds = {name for name in loose if any(_is_threshold(name, a) for a in asks)}
        self._values_taken = {arg for ask in asks for test in ask.atoms(Eq) for arg in test.args}
        self._ranges = [ends for ends in permutations(self.names, 2) if _is_range(*ends, asks)]
        given = (test for ask in asks for test in ask.given if not isinstance(test, Expr))
        self._known = [*(event.condition for event in self.model.events), *given]
        self._plates = link.plates
        self._formulas = [side for side in link.sides if not side.has(Ask)]

    @property
    def reach(self) -> tuple[str, ...]:
        """What the points had in common, in words."""
        among = [
            f"{name} is a value that {describe(partner)} can take"
            for name, partner in self.confined.items()
            if name not in self.narrowed
        ]
        ranges = [ends for ends in self._ranges if self.confined.keys() >= set(ends)]
        return (*among, *(f"{low} ≤ {high}" for low, high in ranges), *self._neighbours())

    def _neighbours(self) -> Iterator[str]:
        """A row at which the claim uses x[0], or an entry past the last, says nothing."""
        for entry in sorted(Tuple(*self._formulas).atoms(Element), key=str):
            sizes = self.model.shapes.get(entry.base, ())
            for (index, size), plate in product(
                zip(entry.indices, sizes, strict=False), self._plates
            ):
                if (step := index - plate.index).is_Integer and step != 0:
                    beyond = plate.upper + step - size if step > 0 else 1 - plate.lower - step
                    if beyond.is_positive:
                        yield f"{describe(entry)} exists"

    @property
    def narrowed(self) -> list[Symbol]:
        """The names that a far trial would give further values."""
        thresholds = (n for n in self._thresholds & self.confined.keys() if not self.is_stated(n))
        return ordered(self.unrelated.union(thresholds))

    def is_stated(self, name: Symbol) -> bool:
        """Whether an assumption says what it may be, so that it is a constant like any other."""
        return uses(Tuple(*self._stated), name)

    def is_whole(self, name: Symbol) -> bool:
        return self._is_whole(self.confined.get(name))

    def span_of(self, name: Symbol) -> Span:
        return Span(0, 1) if name in self.unrelated and not self.far else Span()

    def admits(self, test_point: TestPoint, name: Symbol) -> bool:
        """Whether this trial may give the name the value that it has there."""
        ranges = (ends for ends in self._ranges if name in ends)
        if not all(test_point.env.holds(Le(*ends, evaluate=False)) for ends in ranges):
            return False
        partner = self.confined.get(name)
        if partner is None or (self.far and name in self._thresholds):
            return True
        return name_of(partner) in self.model.variables and self._can_be(test_point, partner, name)

    def _can_be(self, test_point: TestPoint, partner: Expr, name: Symbol) -> bool:
        there = self.perturbation.put(test_point, partner, test_point.drawn[name])
        return self._allows(there, name_of(partner))

    def _meets_conditions(self, test_point: TestPoint, name: Symbol, value: Expr) -> bool:
        tests = [test for test in self._stated if uses(test, name) and test_point.env.knows(test)]
        return all(map(test_point.moved({name: value}).env.holds, tests))

    def are_meant(self, test_point: TestPoint) -> bool:
        """`k ≤ 12` after a formula for P(y = k) doesn't extend it below y's support."""
        return not any(self._strays(test_point, name) for name in self.names)

    def _strays(self, test_point: TestPoint, name: Symbol) -> bool:
        """Whether it is outside its partner's support, on a side where no condition bounds it."""
        partner = next(filter(test_point.env.knows, self._partners.get(name, ())), None)
        value = test_point.drawn.get(name)
        if partner is None or name in self._thresholds or not isinstance(value, Expr):
            return False
        if not (self.is_stated(name) and name_of(partner) in self.model.variables):
            return False
        if self._can_be(test_point, partner, name) or all(side == 0 for side in self._formulas):
            return False
        if any({name, -oo} == {*test.args} for test in Tuple(*self._stated).atoms(Lt, Gt)):
            return False  # Nobody writes -∞ < c and means only the support.
        further = value + sign(value - _plain(test_point.measure(partner))) * _WITHOUT_END
        return self._meets_conditions(test_point, name, further)

    def filled(self, test_point: TestPoint, number: int) -> Iterator[TestPoint]:
        """The case with this number, and then the same in each piece of the claimed formula."""
        chosen, others = dict[Symbol, Expr](), dict[Symbol, Iterator[Expr]]()
        between: list[dict[Symbol, Expr]] = []
        for place, name in enumerate(self.names):
            if name in test_point.env.values and name not in test_point.drawn:
                continue
            # Each name goes at its own pace, so that two of them meet in either order.
            turn = number * (place + 1) + place
            partner = next(filter(test_point.env.knows, self._partners[name]), None)
            values = iter(()) if partner is None else self._values(test_point, partner, turn)
            if self.is_stated(name):
                chosen |= self._made_whole(test_point, name, partner)
                if self._strays(test_point.moved(chosen), name):
                    meets = partial(self._meets_conditions, test_point, name)
                    if (value := next(filter(meets, values), None)) is not None:
                        chosen[name], self.confined[name] = value, partner
            elif self.far and partner is not None and name in self._thresholds:
                value = _FAR_THRESHOLDS[turn % len(_FAR_THRESHOLDS)]
                chosen[name] = floor(value) if self._is_whole(partner) else value
                self.confined[name] = partner
                may_be_between = self._is_whole(partner) and name not in self._values_taken
                if may_be_between and (whole := next(values, None)) is not None:
                    between += [{name: whole - _HAIR}, {name: whole + _HAIR}]
            elif (value := next(values, None)) is not None:
                chosen[name], others[name] = value, values
                self.confined[name] = partner
            else:
                plain = _FAR if self.far else _NEAR
                chosen[name] = plain[turn % len(plain)]
                self.unrelated.add(name)
        for low, high in self._ranges:
            if {low, high} <= chosen.keys() & self.confined.keys():
                chosen[low], chosen[high] = sorted((chosen[low], chosen[high]))
        yield (test_point := test_point.moved(chosen))
        for name in others if number < _CASES_WITH_BREAKS else ():
            yield from self._in_other_pieces(test_point, name, others[name])
        for move in between if number < _CASES_WITH_BREAKS else ():
            if self.admits(there := test_point.moved(move), *move):
                yield there

    def _values(self, test_point: TestPoint, partner: Expr, turn: int) -> Iterator[Expr]:
        """With only its own value, a formula could have the partner in place of the name."""
        items = [*sorted(partner.atoms(Element), key=str), *ordered(names_in(partner))]
        item = next((each for each in items if name_of(each) in self.model.variables), None)
        test_points = [
            *(() if item is None else self.perturbation.spread(test_point, item, _MOST_VALUES)),
            test_point,
        ]
        start = turn % len(test_points)
        allowed = (
            s for s in test_points[start:] + test_points[:start] if self._allows(s, name_of(item))
        )
        for each in chain([next(allowed, test_point)], allowed) if test_points[1:] else test_points:
            if (found := each.measure(partner)).finite and len(found.numbers) == 1:
                yield _plain(found)

    def _allows(self, test_point: TestPoint, name: Symbol) -> bool:
        """Whether the data and the conditions leave the variable free to have its value there."""
        laws = (law for law in self.model.laws if name in law.names)
        seen = [law.variable for law in laws if law.variable in self.model.data]
        tests = (test for test in self._known if uses(test, name) and test_point.env.knows(test))
        return all(map(test_point.env.holds, tests)) and self.perturbation.allows(
            test_point, [name, *seen]
        )

    def _is_whole(self, partner: Expr | None) -> bool:
        name = None if partner is None else name_of(partner)
        return name in self.model.variables and self.perturbation.is_whole(name)

    def _made_whole(
        self, test_point: TestPoint, name: Symbol, partner: Expr | None
    ) -> dict[Symbol, Expr]:
        """`k ≥ 0` after a formula for P(y = k) doesn't mean that k may be a fraction."""
        if not (self._is_whole(partner) and isinstance(value := test_point.drawn.get(name), Expr)):
            return {}
        for whole in (floor(value), ceiling(value)):
            if self._meets_conditions(test_point, name, whole):
                self.confined[name] = partner
                return {name: whole}
        return {}

    def _in_other_pieces(
        self, test_point: TestPoint, name: Symbol, values: Iterator[Expr]
    ) -> list[TestPoint]:
        """A formula with a piece for values that the partner can't take is held to that too."""
        breaks = (c for side in self._formulas for c in breaks_in(side) if not c.plates)
        tests = [c.test for c in breaks if uses(c.test, name) and test_point.env.knows(c.test)]
        if not tests or any(name in ends for ends in self._ranges):
            return []
        whole = self._is_whole(self.confined[name])
        beyond = self.perturbation.between_breaks(test_point, name, self._formulas, whole)
        pieces: dict[tuple[bool, ...], TestPoint] = {}
        for each in (test_point, *(test_point.moved({name: value}) for value in values), *beyond):
            pieces.setdefault(tuple(map(each.env.holds, tests)), each)
        return [*[*pieces.values()][1:], *self._off_the_support(test_point, name, beyond)]

    def _off_the_support(
        self, test_point: TestPoint, name: Symbol, beyond: Sequence[TestPoint]
    ) -> Iterator[TestPoint]:
        """Where a density states its support, values just past each end of the true one."""
        partner = self.confined[name]
        laws = self.model.laws_of(name_of(partner))
        if name in self._thresholds or not laws:
            return
        supports = [stated_support(side, name) for side in self._formulas]
        is_stated = any(each.measure(support).zero for support in supports for each in beyond)
        if not (is_stated and isinstance(laws[0].distribution.support, Interval)):
            return
        for outside in (False, True):
            for each in self.perturbation.spread(test_point, partner, _MOST_VALUES, outside):
                value = _plain(each.measure(partner))
                is_meant = value.is_Integer or not self._is_whole(partner)
                if is_meant and not self._allows(each, name_of(partner)):
                    yield test_point.moved({name: value})


def _plain(found: Measure) -> Expr:
    return Rational(f"{float(found.numbers[0]):.3g}") if found.exact is None else found.exact


def _partners(name: Symbol, ask: Ask) -> Iterator[Expr]:
    pairs = [node.args for node in preorder_traversal(ask.args[1]) if node.is_Relational]
    for pair in [*pairs, *([ask.operands] if ask.kind is Kind.PDF else [])]:
        yield from (b for a, b in (pair, pair[::-1]) if a == name and not b.has(Ask))


def _is_threshold(name: Symbol, ask: Ask) -> bool:
    return any(name in test.args for test in ask.args[1].atoms(Lt, Le, Gt, Ge))


def _is_range(low: Symbol, high: Symbol, asks: Sequence[Ask]) -> bool:
    """Whether an event puts something between the two, as in P(c < θ < d)."""
    for event in (operand for ask in asks for operand in ask.operands if operand.func is And):
        orders = [(t.lts, t.gts) for t in event.args if isinstance(t, Lt | Le | Gt | Ge)]
        if any((middle, high) in orders for first, middle in orders if first == low):
            return True
    return False
