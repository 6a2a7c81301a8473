"""Whether a sweep, which moves one unknown at a time, can reach every state that has a density.

It can unless the density is 0 at some combinations of several unknowns, as where the XOR of two is
observed. Such ties leave the states connected in three cases, and in any other there is no sweep.

| every tie | a way from one state to another |
|---|---|
| is a linear inequality in real numbers | small steps, since the region is convex |
| is eased as each unknown moves in a direction of its own | through the further of each pair |
| bounds a draw by a rising function of one parent | through the lesser, lowering children first |
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import sympy as sp
from sympy import And, Basic, Dummy, Eq, Expr, Ne, Or, S, Symbol

from symbayes.algebra.functions import Indicator, Special
from symbayes.algebra.indexed import Element, Plate, Product, Reduction, Total, substitute, uses
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.matrices import Entry, name_of
from symbayes.algebra.support import Counts, Interval, Points, Support, conjuncts
from symbayes.engine.ranges import find_ranges
from symbayes.errors import UnsupportedError
from symbayes.export.tasks.requirements import Requirement
from symbayes.export.tasks.vanishing import powers_of
from symbayes.model.problem import Law, Problem

_MOST_COMBINATIONS = 256
"""Each is put into the formula. This many serve eight binary unknowns."""
_NEVER_ZERO = (sp.gamma, sp.factorial, sp.binomial, sp.beta, Special)
"""Inside the support, whose bounds are ties of their own."""
_PIECEWISE = (sp.Rel, sp.Max, sp.Min, sp.Abs, sp.floor, sp.ceiling, sp.sign)
_STUCK = "these constants rule out some states, so the sweep may not reach all the others"


class _Tie(NamedTuple):
    ways: dict[Expr, set[int]]
    """For each entry of an unknown, the directions in which a move never breaks it."""
    is_convex: bool = False


def needed_to_mix(problem: Problem, gone: Collection[Basic] = ()) -> tuple[Requirement, ...]:
    """The tests that code must make of the constants. Those `gone` are integrated out."""
    finder = _Finder(problem)
    found = [(law, tie) for law in problem.laws for tie in finder.ties_of(law)]
    held = {name_of(e) for law, tie in found for e in tie.ways if name_of(e) != law.variable}
    free = set(gone) - held - {event.variable for event in problem.events}
    ties = [(law, tie) for law, tie in found if len(tie.ways) > 1 and law.variable not in free]
    ways: dict[Basic, set[int]] = {}
    for entry, own in (pair for _, tie in ties for pair in tie.ways.items()):
        ways[name_of(entry)] = own & ways.get(name_of(entry), own)
    is_convex = all(tie.is_convex for _, tie in ties)
    if not (is_convex or all(ways.values()) or all(_is_nested(*each) for each in ties)):
        names = ", ".join(sorted(map(str, ways)))
        raise UnsupportedError(
            f"Some combinations of values of {names} may be impossible, and could keep a sweep "
            "that moves one at a time from reaching all the others."
        )
    return tuple(finder.requirements)


def _is_nested(law: Law, tie: _Tie) -> bool:
    parents = [ways for entry, ways in tie.ways.items() if entry != law.subject]
    return -1 in tie.ways.get(law.subject, ()) and len(parents) == 1 and 1 in parents[0]


def _test_of(base: Expr) -> Basic | None:
    if isinstance(base, Indicator):
        return base.condition
    return ~(1 - base).condition if isinstance(1 - base, Indicator) else None


class _Finder:
    def __init__(self, problem: Problem) -> None:
        self.facts = find_ranges(problem, None).facts
        self.requirements: list[Requirement] = []
        self.unknowns = {*problem.unknowns, *(event.variable for event in problem.events)}
        laws = [law for law in problem.laws if law.variable in self.unknowns]
        self.supports = {(law.variable, law.distribution.support) for law in laws}
        self.discrete = {name for name, on in self.supports if on.discrete}
        self.discrete |= {law.variable for law in laws if law.distribution.atoms}

    def ties_of(self, law: Law) -> Iterator[_Tie]:
        on = law.distribution.support
        if isinstance(on, Interval):
            yield from map(self._of_test, on.bounds_on(law.subject))
        elif isinstance(on, Counts):
            yield self._of_test(sp.Tuple(law.subject, on.trials))
        yield from self._of_product(law.distribution.density(law.subject), S.One, law.plates)

    def _of_product(self, formula: Expr, outer: Expr, plates: Sequence[Plate]) -> Iterator[_Tie]:
        for base, power in powers_of(formula, outer):
            if isinstance(base, Product):
                yield from self._of_product(base.body, power, (*plates, base.plate))
            elif (test := _test_of(base)) is not None and not uses(power, *self.unknowns):
                yield from map(self._of_test, conjuncts(test))
            elif not isinstance(base, _NEVER_ZERO) and (deciding := self._deciding(base)):
                is_clear = self.facts.holds(power <= 0) or self.facts.sign(base, strictly=True)
                if not is_clear:
                    yield self._of_power(base, power, deciding | self._entries(power), plates)

    def _entries(self, node: Basic) -> set[Expr]:
        """One that a sum runs over is there twice, to stand for many."""
        found = set().union(*map(self._entries, node.args)) if uses(node, *self.unknowns) else set()
        if isinstance(node, Element):
            found.discard(name_of(node))
        if isinstance(node, Symbol | Element) and name_of(node) in self.unknowns:
            found.add(node)
        if isinstance(node, Reduction):
            found |= {name_of(entry) for entry in found if uses(entry, node.plate.index)}
        return found

    def _deciding(self, node: Basic) -> set[Expr]:
        """The entries that can make it 0. A smooth formula in real numbers almost never is."""
        entries = self._entries(node)
        if isinstance(node, _PIECEWISE) or not entries:
            return entries
        if isinstance(node, Symbol | Element | Entry) and name_of(node) in self.unknowns:
            return entries if name_of(node) in self.discrete else set()
        found = set().union(*map(self._deciding, node.args))
        return found | (entries & {*map(name_of, found)})

    def _of_test(self, test: Basic) -> _Tie:
        if not isinstance(test, sp.Ge | sp.Gt | sp.Le | sp.Lt):
            return _Tie({entry: set() for entry in self._entries(test)})
        return self._of_gap(test.gts - test.lts, self._entries(test))

    def _of_gap(self, gap: Expr, entries: Collection[Expr]) -> _Tie:
        """That a formula must not fall below 0."""
        gap = gap.replace(lambda node: isinstance(node, Total), lambda node: node.body)
        ways, is_convex, x = {}, self.discrete.isdisjoint(map(name_of, entries)), Dummy()
        for entry in entries:
            # A whole array, which stands for many, has the slopes that its entries have.
            own = [e for e in entries if isinstance(e, Element) and name_of(e) == entry] or [entry]
            line = slope_and_offset(gap.xreplace(dict.fromkeys(own, x)), x, x)
            ways[entry] = {self.facts.sign(line[0])} - {0} if line and line[0] != 0 else set()
            is_convex &= bool(line and not uses(line[0], *self.unknowns))
        return _Tie(ways, is_convex)

    def _of_power(self, base: Expr, power: Expr, found: set[Expr], plates: Sequence[Plate]) -> _Tie:
        """Over a few whole numbers, its zeros are listed, and code tests that it has no others."""
        ranges = {entry: self._range(entry) for entry in sorted(found, key=sp.default_sort_key)}
        over = {entry: plate for entry, plate in ranges.items() if plate}
        if len(over) < max(len(ranges), 2) or base.has(Reduction):
            return self._of_gap(self.facts.sign(base) * base, found)._replace(is_convex=False)
        indices = {entry: plate.index for entry, plate in over.items()}
        base, power = base.xreplace(indices), power.xreplace(indices)
        size, states = sp.Mul(*(plate.size for plate in over.values())), {}
        if size.is_Integer and size <= _MOST_COMBINATIONS:
            for state in product(*(range(p.lower, p.upper + 1) for p in over.values())):
                at = dict(zip(indices.values(), map(sp.Integer, state), strict=True))
                states[state] = substitute(base, at) == 0 and substitute(power, at) != 0
        zeros = [state for state, is_zero in states.items() if is_zero]
        if not uses(base, *self.unknowns):
            known = (And(*map(Eq, indices.values(), state)) for state in zeros)
            test, inner = Or(Ne(base, 0), Eq(power, 0), *known), (*plates, *over.values())
            self.requirements.append(Requirement((test,), _STUCK, plates=inner))
        elif not states:
            return _Tie({entry: set() for entry in over})

        def eases(place: int, step: int) -> bool:
            before = ((*z[:place], z[place] - step, *z[place + 1 :]) for z in zeros)
            return all(states.get(state, True) for state in before)

        ways = {e: {step for step in (1, -1) if eases(k, step)} for k, e in enumerate(over)}
        return _Tie(ways if zeros else {})

    def _range(self, entry: Expr) -> Plate | None:
        """Its values, if they are the whole numbers between two constants."""
        ends = [_whole_ends(on) for name, on in self.supports if name == name_of(entry)]
        if not all(ends) or uses(sp.Tuple(*ends), *self.unknowns):
            return None
        lowers, uppers = zip(*ends, strict=True)
        return Plate(Dummy("state"), sp.Min(*lowers), sp.Max(*uppers))


def _whole_ends(on: Support) -> tuple[Expr, ...]:
    if isinstance(on, Points) and all(value.is_Integer for value in on.values):
        lower, upper = min(on.values), max(on.values)
        return (lower, upper) if len(set(on.values)) == upper - lower + 1 else ()
    return on.expressions if isinstance(on, Interval) and on.discrete and on.bounded else ()
