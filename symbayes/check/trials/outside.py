"""Test points outside a density's support, for a claim that says what that support is."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from sympy import Eq, Expr, Integer, S, Symbol, Tuple, floor

from symbayes.algebra.breaks import breaks_in
from symbayes.algebra.indexed import Element, names_in, uses
from symbayes.algebra.inversion import one_to_one
from symbayes.algebra.matrices import name_of, without_shape
from symbayes.algebra.support import Interval, Points, Simplex, Support, equal
from symbayes.check.laws import targets_of
from symbayes.check.links import Link
from symbayes.check.points.cases import TestPoint
from symbayes.check.points.moves import Perturbation
from symbayes.check.supports import reaches_past_the_prior, stated_support
from symbayes.check.truths.truths import Effort, Truths
from symbayes.model.problem import Value
from symbayes.model.questions import Ask

BEYOND_THE_ENDS = 3
"""Values that are tried just outside a prior's support."""
_FAR = Integer(10**9)
"""Past the ends of a stated support, where its conditions can't be solved for them."""


class Outside:
    """For one link at one test point. It has no points unless the link has a `density`."""

    def __init__(self, link: Link, case: TestPoint, truths: Truths, effort: Effort) -> None:
        self.link, self.case, self.truths, self.effort = link, case, truths, effort
        self.model, self.perturbation = truths.model, Perturbation(truths.model)
        self._targets = targets_of(link.density, self.model) if link.density else ()

    def holds(self, test_point: TestPoint) -> bool:
        """Whether the point is outside both the prior's support and the true density's."""
        if not self._bounded or self.perturbation.allows(test_point, self._names):
            return False
        return test_point.measure(self._density).zero

    def points(self, claimed: Expr) -> Iterator[TestPoint]:
        for item, target in self._bounded.items():
            across = self._across(item, [claimed, self._density])
            across = [each for each in across if not self._is_left_unsaid(each, item)]
            yield from (each for each in across if self._is_meant(each, item, target))

    def at_the_ends(self) -> Iterator[dict[Symbol, Value]]:
        """Data that are drawn at an end of the prior's support may allow values beyond it."""
        values, env = self.case.drawn, self.case.env
        supports = [law.distribution.support for law in self.model.laws]
        bounds = Tuple(*(end for s in supports if isinstance(s, Interval) for end in s.expressions))
        scalars = (n for n in self.model.unknowns if n in values and n not in self.model.shapes)
        for name in (n for n in scalars if n in self._bounded or uses(bounds, n)):
            support = self._support(name)
            for end in support.expressions if isinstance(support, Interval) else ():
                if not end.is_infinite and env.knows(end) and (at := env.exact(end)) is not None:
                    yield {n: values[n] for n in names_in(end) if n in values} | {name: at}

    @cached_property
    def _bounded(self) -> dict[Expr, Expr]:
        """Each variable or entry for which a range is stated, with the target made of it."""
        found = {}
        for target in map(without_shape, self._targets):
            names = [name for name in self.model.variables if uses(target, name)]
            if len(names) == 1 and names[0] in self.case.drawn:
                item = target if isinstance(target, Element) else names[0]
                if self._states_a_range(item):
                    found[item] = target
        return found

    @property
    def _names(self) -> frozenset[Symbol]:
        return frozenset(map(name_of, self._bounded))

    @cached_property
    def _density(self) -> Expr:
        return self.truths.resolved(self.link.density, self.case, self.effort, self._names)

    def _support(self, item: Expr) -> Support:
        return self.model.laws_of(name_of(item))[0].distribution.support

    def _states_a_range(self, item: Expr) -> bool:
        """Cases that cover the whole line state none, and nor does the 1{x < θ} of a likelihood."""
        name, own = name_of(item), self._support(item)
        if reaches_past_the_prior(self.link.right, name, self.model) and not self.link.right.has(
            Ask
        ):
            return True
        stated = stated_support(self.link.right, name)
        tests = [each.test for each in breaks_in(stated) if uses(each.test, name)]
        if not tests or not self.case.env.knows(stated) or stated.has(Ask):
            return False
        if name in self.model.data and all(uses(test, *self.model.unknowns) for test in tests):
            return False
        if isinstance(own, Points):
            return all(isinstance(test, Eq) for test in tests)
        if isinstance(own, Simplex):
            # Under its own marginal, an entry may move without the others.
            is_alone = self._targets == (item,) and isinstance(item, Element)
            if not is_alone or len(item.indices) != len(self.model.shapes[name]):
                return False
        elif not isinstance(own, Interval) or own.periodic:
            return False
        ends = () if item in self.model.shapes else (-_FAR, _FAR)
        far = (self.perturbation.put(self.case, item, end) for end in ends)
        return any(each.measure(stated).zero for each in (*far, *self._across(item, [stated])))

    def _is_left_unsaid(self, test_point: TestPoint, item: Expr) -> bool:
        """The 1{p + q < 1} of a joint density bounds p from above, and says nothing of p < 0."""
        name = name_of(item)
        stated, others = stated_support(self.link.right, name), self._names - {name}
        tests = [each.test for each in breaks_in(stated) if uses(each.test, name)]
        if item in self.model.shapes or not tests or not all(uses(test, *others) for test in tests):
            return False
        is_below = test_point.env.precise(item) < self.case.env.precise(item)
        far = self.perturbation.put(self.case, item, -_FAR if is_below else _FAR)
        return not far.measure(stated).zero

    def _across(self, item: Expr, formulas: Sequence[Expr]) -> list[TestPoint]:
        """Values on both sides of the formulas' breaks, and of the ends of the prior's support."""
        perturbation, case, own = self.perturbation, self.case, self._support(item)
        found = perturbation.between_breaks(case, item, formulas, own.discrete)
        if not isinstance(own, Interval):
            return found
        found += perturbation.spread(case, item, BEYOND_THE_ENDS, outside=True)
        if not own.discrete:
            return found
        # A range for a count is stated among the whole numbers.
        whole = S.false if item in self.model.shapes else equal(floor(item), item)
        return [each for each in found if each.env.holds(whole)]

    def _is_meant(self, test_point: TestPoint, item: Expr, target: Expr) -> bool:
        """Of a positive s, the point s = -1 says nothing about the density of s²."""
        if target != item:
            facts = self.truths.densities.facts.consulting(None, [item])
            function = one_to_one(target, item, facts)
            if function is None or not test_point.measure(target).finite:
                return False
            back = function.backward(test_point.env.exact(target))
            if not test_point.env.knows(back) or test_point.env.exact(back - item) != 0:
                return False
        return self.holds(test_point)
