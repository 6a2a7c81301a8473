"""Why a link that fails as it was read may not have been meant so."""

import re
from dataclasses import replace

from sympy import Abs, Add, Basic, Expr, Mul, Pow, Rational, S, Symbol, Tuple, beta, exp, gamma, log

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import (
    Element,
    Integral,
    Product,
    Reduction,
    Total,
    indices_of,
    names_in,
    ordered,
    uses,
)
from symbayes.algebra.matrices import Entries, is_matrix, name_of, shape_of
from symbayes.algebra.support import Interval, conjuncts
from symbayes.check.decimals import a_digit_coarser, is_close, is_within_rounding
from symbayes.check.laws import parents_of
from symbayes.check.links import Finding, Link, State, written_names
from symbayes.check.product_rule import holds_by_the_product_rule
from symbayes.check.readings import Reading, Step
from symbayes.check.supports import stated_support
from symbayes.check.trials.tester import Tester
from symbayes.families.base import Family
from symbayes.model.claims import Relation
from symbayes.model.questions import Ask, Kind, Scope, asks_in

_OF_SEVERAL = re.compile(r"i\W?i\W?d|\bind(?:ep)?\b|^[^~|]*_\{?1\}? *,[^~|]*(?:\||\\mid)")
"""How a claim says that draws are independent, or lists them before its bar."""
_LARGEST_IN_A_FORMULA = 4
"""A larger number in a claim, which the model lacks, was put in for a name."""


class Charity:
    """In `prose`, an equation may also be posed, or have numbers and letters of its own."""

    def __init__(
        self, tester: Tester, prose: bool, unstated: frozenset[Symbol], source: str
    ) -> None:
        self.source = source
        self.tester, self.model, self.prose, self.unstated = tester, tester.model, prose, unstated

    def without_a_test(self, step: Step) -> Finding | None:
        """What is plain of a link before any point is tried."""
        link = step.links[0]
        if step.fault:
            return Finding(State.UNSURE, step.fault)
        if not link.law and _are_row_and_column(*link.sides):
            return Finding(State.UNSURE, "One side is a row, and the other is a column.")
        if link.law and (name := self._shared_by_draws(link)):
            return Finding(State.UNSURE, f"The draws share {name}, so they may not be independent.")
        is_equation = step.relation in (Relation.EQUAL, Relation.PROPORTIONAL) and not link.law
        if is_equation and link.left == link.right and link.left.has(Ask) and not link.density:
            return Finding(State.HOLDS, proof="its sides are the same")
        if self.prose and is_equation and holds_by_the_product_rule(link, self.tester.truths):
            return Finding(State.HOLDS, proof="it is the product rule")
        is_factorisation = link.moving and not written_names(Tuple(*link.sides)) and not link.law
        for name in () if is_factorisation and link.right.has(Ask) else self._unstated_in(link):
            return Finding(State.UNSURE, f"The document doesn't say what the law of {name} is.")
        if self.prose and self._restates_a_law(link):
            return Finding(State.HOLDS, proof="the parameters are equal")
        return None

    def _shared_by_draws(self, link: Link) -> Symbol | None:
        """An unknown that is averaged out of a claim about several draws at once."""
        ask = link.left
        if not (isinstance(ask, Ask) and link.plates and _OF_SEVERAL.search(self.source)):
            return None
        own = names_in(ask.args[1]).intersection(self.model.variables)
        parents = parents_of(self.model, own).intersection(self.model.unknowns)
        shared = {name for name in parents - own if name not in self.model.shapes}
        held = self.tester.truths.given(ask) | written_names(link.right)
        return next(iter(ordered(shared - held)), None)

    def _unstated_in(self, link: Link) -> list[Symbol]:
        """The stand-in laws on which its questions rest."""
        return ordered(self.unstated & laws_under(link, self.tester)) if self.unstated else []

    def _restates_a_law(self, link: Link) -> bool:
        """Word for word, so that it needs no test. One of a change point's two laws is such."""
        if link.law is None or link.left.scope is Scope.REST or len(link.targets) != 1:
            return False
        name, given = name_of(link.targets[0]), self.tester.truths.given(link.left)
        return self.model.descendants(name).isdisjoint(given) and any(
            law.distribution == link.law
            and law.subject == link.targets[0]
            and law.distribution.names.intersection(self.model.variables) <= given
            for law in self.tester.exercise.laws_of(name)
        )

    def reconsidered(self, link: Link, finding: Finding, step: Step, reading: Reading) -> Finding:
        """What to make of a link that was not seen to hold."""
        if self.prose and finding.state in (State.NEARBY, State.PARTLY):
            where = "its letters are small and positive" if finding.points else "it is finite"
            return Finding(
                State.HOLDS, points=finding.points, digits=finding.digits or 6, reach=(where,)
            )
        if self.prose and finding.state is State.ONLY_HERE and self._has_own_numbers(link):
            return Finding(State.HOLDS, points=1, digits=6, reach=("the values are the model's",))
        if self.prose and finding.state is State.ONLY_HERE:
            return self._for_an_inner_mode(link) or finding
        is_void = finding.state is State.IMPOSSIBLE and finding.counterexample is not None
        may_be_an_edge = is_void or finding.state is State.UNREACHED
        if self.prose and may_be_an_edge and (usual := self._with_enough_data(link, finding)):
            return usual
        if not finding.fails:
            return finding
        if self.prose and is_within_rounding(link, finding, self.source):
            return Finding(State.HOLDS, points=1, digits=3)
        if self.prose and link.rounded and self.tester.holds(a_digit_coarser(link)):
            return Finding(State.HOLDS, points=1, digits=3)
        if names := self._unstated_in(link):
            return Finding(State.UNSURE, f"The document doesn't say what the law of {names[0]} is.")
        if name := self._of_unknown_range(link, finding):
            return Finding(State.UNSURE, f"The document doesn't say which values {name} takes.")
        if (supported := self._on_the_chains_support(link, finding, reading)) is not None:
            return supported
        if self.prose and (possible := self._for_possible_data(link, finding)) is not None:
            return possible
        if self.prose and (inside := self._for_an_inner_mode(link)) is not None:
            return inside
        if (name := self._in_one_unknown(link, reading)) is not None:
            held = self.tester.test(replace(link, moving=(name,)))
            return replace(held, reach=(*held.reach, f"∝ is about {name} alone"))
        if self.prose and (loose := self._within_a_proportion(link, step, reading)) is not None:
            return loose
        if self.prose and self._holds_under_its_condition(link, finding):
            reason = "It holds under its condition, but the density is not 0 everywhere else."
            return Finding(State.UNSURE, reason)
        if self.prose and self._holds_for_the_square(link):
            return Finding(State.UNSURE, "It is the density of the square, which may be meant.")
        if self.prose and (units := self._in_other_units(link)):
            return Finding(State.UNSURE, f"It holds {units}, which may be meant.")
        if self.prose and (self._is_posed(link, step, reading) or self._is_asked_for(link)):
            is_put_for = all(map(self._open_names, link.sides)) and step is not reading.steps[-1]
            if is_put_for and not self._is_asked_for(link):
                return Finding(State.UNSURE, "It is no identity, yet the chain goes on from it.")
            return Finding(State.POSED, "It is no identity: it sets a value, or is to be solved.")
        doubt = self._about_the_reading(link, step)
        if self.prose and doubt is None:
            doubt = self._about_the_letters(link, finding, step) or _about_the_digits(link, finding)
        return Finding(State.UNSURE, doubt) if doubt else finding

    def _of_unknown_range(self, link: Link, finding: Finding) -> Symbol | None:
        """A name with a stand-in law, whose value may have left a formula with none."""
        example = finding.counterexample
        is_void = finding.state is State.IMPOSSIBLE or (example and example.right == 0)
        names = self.unstated.intersection(written_names(link.right)) if is_void else frozenset()
        names -= {*map(name_of, link.moving)}
        if example and example.left == 0 and not link.left.has(Ask):
            names |= self.unstated.intersection(written_names(link.left))
        return next(iter(ordered(names)), None)

    def _with_enough_data(self, link: Link, finding: Finding) -> Finding | None:
        """No author means a binomial of no trials, or a sample too small for its own formula."""
        laws = (law.distribution for law in self.model.laws)
        counts = [law.given["n"] for law in laws if isinstance(law, Family) and "n" in law.given]
        sizes = ordered(self.tester.cases.sizes(self.model.shapes) - self.tester.cases.valued)
        enough = [count > 0 for count in counts if count.is_Symbol]
        enough += [size > 1 for size in sizes if size not in self.model.shapes]
        if example := finding.counterexample:
            enough = [each for each in enough if example.values.get(each.lhs) == each.rhs]
        if not enough:
            return None
        found = self.tester.test(replace(link, provided=(*link.provided, *enough)))
        return None if found.fails else replace(found, reach=(*found.reach, *map(str, enough)))

    def _for_possible_data(self, link: Link, finding: Finding) -> Finding | None:
        """The data's density is often given without its support. A posterior's can't do without."""
        ask, example = link.left, finding.counterexample
        is_density = isinstance(ask, Ask) and ask.kind is Kind.DENSITY and not link.law
        if not (is_density and example and example.left == 0) or link.right.has(Indicator, When):
            return None
        names = names_in(ask.args[1]).intersection(self.model.variables)
        if not names or not names <= set(self.model.data):
            return None
        support = Mul(*(stated_support(self.tester.truths.formula(ask), name) for name in names))
        found = self.tester.test(replace(link, right=link.right * support))
        reach = (*found.reach, "the data are possible, which it doesn't say")
        return replace(found, reach=reach) if found.holds else None

    def _on_the_chains_support(
        self, link: Link, finding: Finding, reading: Reading
    ) -> Finding | None:
        """A support that is written once, at the end of a chain, is meant for each side."""
        example, first = finding.counterexample, reading.steps[0].links[0]
        if not (example and 0 in (example.left, example.right) and reading.steps[1:]) or link.law:
            return None
        names = map(name_of, first.moving or self.model.unknowns)
        support = Mul(*(stated_support(reading.sides[-1], name) for name in names))
        if support == 1 or first.right.has(Ask) or not isinstance(first.left, Ask):
            return None
        whole = replace(first, right=first.right * support)
        own = (
            whole
            if link.left == first.left
            else replace(link, left=link.left * support, right=link.right * support)
        )
        return (
            found if self.tester.holds(whole) and (found := self.tester.test(own)).holds else None
        )

    def _for_an_inner_mode(self, link: Link) -> Finding | None:
        """Books give a mode's formula for the case that it is not at an end of the support."""
        is_mode = isinstance(link.left, Ask) and link.left.kind is Kind.MODE
        laws = self.model.laws_of(name_of(link.left.operands[0])) if is_mode else ()
        if not laws or not isinstance(support := laws[0].distribution.support, Interval):
            return None
        if link.right.has(Ask) or not names_in(link.right):
            return None
        between = (link.right > support.lower, link.right < support.upper)
        inner = self.tester.test(replace(link, provided=(*link.provided, *between)))
        if inner.holds:
            return replace(inner, reach=(*inner.reach, "the mode is inside the support"))
        example = inner.counterexample
        at_end = not inner.fails or (example and example.left in support.expressions)
        return Finding(State.UNSURE, "It fails where the mode is at an end.") if at_end else None

    def _within_a_proportion(self, link: Link, step: Step, reading: Reading) -> Finding | None:
        """Once a chain has had ∝, an = that changes only a constant leaves its conclusion true."""
        earlier = reading.steps[: reading.steps.index(step)]
        moving = next((each.links[0].moving for each in earlier if each.links[0].moving), ())
        if step.relation is not Relation.EQUAL or not moving:
            return None
        if link.right == reading.sides[0]:
            return None  # To come back to the density itself is to state its constant.
        if not (loose := self.tester.test(replace(link, moving=moving))).holds:
            return None
        names = [*map(name_of, moving)]
        is_a_kernel = all(uses(factor, *names) for factor in Mul.make_args(link.right))
        if is_a_kernel and link.left.has(Ask):
            return replace(loose, reach=(*loose.reach, "= after ∝ is taken as ∝"))
        constants = Tuple(*(f for f in Mul.make_args(link.right) if not uses(f, *names)))
        if link.left.has(Ask) and constants.has(beta, gamma):
            return None  # A line that writes out a normalising constant means it.
        return Finding(State.UNSURE, "It holds up to a constant, as the ∝ before it may allow.")

    def _holds_under_its_condition(self, link: Link, finding: Finding) -> bool:
        """ "p(y) = … for y > 0" need not say that y = 0 is impossible. Cases do say so."""
        example = finding.counterexample
        if link.moving or link.law or example is None or example.right != 0:
            return False
        conditions = [each for each in Mul.make_args(link.right) if isinstance(each, Indicator)]
        confined = replace(link, left=Mul(link.left, *conditions), density=None)
        return bool(conditions) and self.tester.holds(confined)

    def _holds_for_the_square(self, link: Link) -> bool:
        """In a joint density, σ is often written where the unknown is σ²."""
        left = link.left
        if not (isinstance(left, Ask) and left.operands[1:] and link.moving):
            return False
        squares = [
            each.base if each.is_Pow and each.exp == S.Half else each for each in left.operands
        ]
        return squares != [*left.operands] and self.tester.holds(
            replace(link, left=left.asking(left.kind, *squares))
        )

    def _in_other_units(self, link: Link) -> str | None:
        """A number's logarithm may be to another base, and `100 × 0.6 = 60%` converts a share."""
        if link.moving or link.law or not link.right.is_number:
            return None
        asks = (a for a in link.left.atoms(Ask) if a.kind in (Kind.ENTROPY, Kind.DIVERGENCE))
        logs = [*link.left.atoms(log), *asks]
        for base in (2, 10) if logs else ():
            left = link.left.xreplace({each: each / log(base) for each in logs})
            if self.tester.holds(replace(link, left=left)):
                return f"with logarithms to base {base}"
        is_a_share = "%" in self.source and link.left.is_number
        is_a_share = is_a_share and self.tester.holds(replace(link, left=link.left / 100))
        return "as a number of per cent" if is_a_share else None

    def _in_one_unknown(self, link: Link, reading: Reading) -> Expr | None:
        """A likelihood, or a formula that no density introduces, may be simplified in any one."""
        is_bare = not any(side.has(Ask) for side in reading.sides)
        of_data = any(uses(a.args[1], *self.model.data) for a in asks_in(reading.sides[0]))
        if len(link.moving) < 2 or not (is_bare or (of_data and not Tuple(*link.sides).has(Ask))):
            return None
        alone = (n for n in link.moving if self.tester.holds(replace(link, moving=(n,))))
        return next((n for n in alone if all(uses(s, name_of(n)) for s in link.sides)), None)

    def _is_asked_for(self, link: Link) -> bool:
        """Whether it is, or follows from, a condition that the exercise asks to be solved."""
        finds = Tuple(*(find.question for find in self.tester.exercise.finds))
        sides = Tuple(*link.sides)
        for ask in () if link.moving or link.law else finds.atoms(Ask):
            if ask.kind not in (Kind.SOLVE, Kind.SMALLEST, Kind.ARGMIN, Kind.ARGMAX):
                continue
            bound, body = ask.binding.bound, ask.binding.body
            varies = uses(sides, *bound) or (sides.has(Ask) and bound & self.model.names)
            if ask.kind in (Kind.ARGMIN, Kind.ARGMAX):
                is_level = link.right.is_Number and bound.isdisjoint(self.model.names)
                is_set = is_level or (link.right == 0 and not sides.has(Ask))
            else:
                targets = {side for test in conjuncts(body) for side in test.args}
                is_bound = ask.kind is Kind.SMALLEST and link.left in bound and names_in(link.right)
                is_set = link.right == 0 or link.right in targets or bool(is_bound)
            if varies and is_set:
                return True
        return False

    def _is_posed(self, link: Link, step: Step, reading: Reading) -> bool:
        left, right = link.sides
        if link.moving or link.law or step.relation.is_inequality or Tuple(left, right).has(Ask):
            return False
        is_an_array = is_matrix(left) and names_in(left)
        if not (self._open_names(left) or self._open_names(right) or is_an_array):
            return False
        if right == 0:
            return True
        if left.is_Symbol and left not in self.model.names and not self._open_names(right):
            return False  # It is a number whose meaning was not understood.
        if step is not reading.steps[0] or step.is_worked:
            return False
        # Only a sum, a square or the like is rewritten for its own sake.
        is_square = any(isinstance(power.base, Add) and power.exp == 2 for power in left.atoms(Pow))
        is_rewritten = (
            is_square
            or (any(map(is_matrix, left.atoms(Expr))) and not name_of(left).is_Symbol)
            or left.has(Reduction, log, exp)
        )
        fewer, more = sorted(map(self._open_names, link.sides), key=len)
        is_same = more >= fewer != set()
        return not (is_same and (is_rewritten or step.restates))

    def _open_names(self, side: Basic) -> frozenset[Symbol]:
        return names_in(side) - self.tester.cases.valued

    def _about_the_reading(self, link: Link, step: Step) -> str | None:
        model = self.model
        if step.bridges_a_gap and not self.prose:
            return "Its sides differ, but what stands between them could not be read."
        for ask in asks_in(Tuple(*link.sides)):
            single = [item for item in ask.given if isinstance(item, Element)]
            loose = (i for e in single for i in e.indices if names_in(i))
            if any(not uses(ask.args[1], *names_in(index)) for index in loose):
                return "It is not clear whether one component is given, or all of them."
        of_arrays = {n for law in model.laws if is_matrix(law.subject) for n in law.names}
        in_bars = {size.args[0] for size in Tuple(*link.sides).atoms(Abs)} & of_arrays
        for name in ordered(in_bars - {*model.variables, *model.values, *model.shapes}):
            return f"The model takes {name} for a number. If it is a matrix, declare its shape."
        return None

    def _about_the_letters(self, link: Link, finding: Finding, step: Step) -> str | None:
        right = Tuple(*link.law.expressions) if link.law else link.right
        sizes = self.tester.cases.sizes(self.model.shapes)
        known = self.model.names.union(sizes, indices_of(link.plates))
        # Under ∝, a constant may be dropped.
        dropped = (
            frozenset() if link.moving and not link.law else names_in(link.left) - names_in(right)
        )
        for name in ordered((names_in(right) - names_in(link.left) | dropped) - known):
            return f"It depends on {name}, which neither the model nor the document explains."
        example = finding.counterexample
        drawn = set(example.values if example else ()) - set(indices_of(link.plates))
        ends = (end for each in Tuple(*link.sides).atoms(Total, Product) for end in each.plate.ends)
        for end in ordered(drawn.intersection(ends)):
            if example and not example.values[end].is_Integer:
                return f"Nothing says that {end} is a whole number."
        if step.relation.is_inequality and drawn:
            return "It doesn't hold for all values, but it may be meant for some."
        lost = drawn - written_names(right) - {*map(name_of, link.moving)}
        lost -= self.tester.cases.sizes(written_names(right))
        lost -= set(self.model.unknowns) - written_names(link.left)
        if lost and not right.has(Ask, Integral) and self._has_own_numbers(link):
            names = ", ".join(map(str, ordered(lost)))
            return (
                f"It seems to have numbers put in for {names}, to which the model gives no values."
            )
        return None

    def _has_own_numbers(self, link: Link) -> bool:
        left, right = link.left, Tuple(*link.law.expressions) if link.law else link.right
        stated = (part for law in self.model.laws for part in law.distribution.expressions)
        numbers = right.atoms(Rational) - Tuple(left, *stated).atoms(Rational)
        is_a_statistic = isinstance(left, Reduction) and isinstance(left.args[0], Element)
        is_all_numbers = not names_in(right) and (is_a_statistic or right not in (0, 1))
        return is_all_numbers or any(max(abs(n.p), n.q) > _LARGEST_IN_A_FORMULA for n in numbers)


def laws_under(link: Link, tester: Tester) -> set[Symbol]:
    """The variables on whose laws its questions rest. A law given its parents is its own."""
    found, model = set[Symbol](), tester.model
    for ask in asks_in(Tuple(*link.sides)):
        own = names_in(ask.args[1]).intersection(model.variables)
        given = tester.truths.given(ask)
        if parents_of(model, own) <= own | given and all(
            model.descendants(name).isdisjoint(given - own) for name in own
        ):
            found |= own - given
            continue
        bearing = {n for n in model.variables if n in own or model.descendants(n)}
        found |= (bearing - given) | given.intersection(model.data)
    return found


def _about_the_digits(link: Link, finding: Finding) -> str | None:
    example = finding.counterexample
    if example is None or example.values or link.law or link.last_digit is not None:
        return None
    if finding.state is State.DIFFERS and is_close(example.left, example.right):
        return "Its sides agree to three digits, so a number that it uses may be rounded."
    return None


def _are_row_and_column(*sides: Expr) -> bool:
    """Their entries may well agree. A list that is written out has no direction."""
    if Tuple(*sides).has(Entries):
        return False
    means = {a: a.operands[0] for a in asks_in(Tuple(*sides)) if a.kind in (Kind.MEAN, Kind.MODE)}
    first, second = (shape_of(means.get(side, side)) for side in sides)
    return first != second and first == second[::-1] and 1 in first
