"""Densities by name, straight from the model's laws and with no help from the engine."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product, starmap
from typing import NamedTuple

from sympy import Abs, And, Basic, Dummy, Expr, Gt, Mul, S, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import When
from symbayes.algebra.indexed import (
    Element,
    Integral,
    Total,
    indices_of,
    names_in,
    substitute,
    uses,
)
from symbayes.algebra.inversion import one_to_one
from symbayes.algebra.matrices import name_of, without_shape
from symbayes.algebra.nodes import Factors
from symbayes.algebra.support import Interval, Simplex, Support
from symbayes.answers.context import Context
from symbayes.answers.given import Given, given_in
from symbayes.check.laws import parents_of
from symbayes.errors import NoAnswerError
from symbayes.model.problem import Event, Law, Problem
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.numerics.density import guarded_density, joint_formula

Names = frozenset[Symbol]


class Target(NamedTuple):
    """What a density is of: a variable or an element of it, perhaps through a function."""

    variable: Symbol
    element: Element | None = None
    stretch: Expr = S.One
    """The size of the function's derivative."""
    censored: bool = False


def summed_out(body: Expr, name: Symbol, support: Support) -> Expr:
    if not isinstance(support, Interval):
        raise NoAnswerError("The density's constant has no closed form.")
    return (Total if support.discrete else Integral)(body, name, support.lower, support.upper)


class Densities:
    """Each method gives a formula in the model's names, or raises `NoAnswerError`."""

    def __init__(self, context: Context) -> None:
        self.context, self.model = context, context.problem
        self.facts = context.ranges.facts
        self._variables = frozenset(self.model.variables)

    def own(self, ask: Ask) -> Expr:
        """The product of the targets' laws, where their parents are given and no descendant is."""
        targets = self.targets(ask)
        names = frozenset(target.variable for target in targets)
        given = self._given(ask)
        in_events = self._in_events(given.events)
        seen = (given.variables | in_events) - names
        whole = [target for target in targets if target.element is None]
        factors = [self._of_element(t.element, ask) for t in targets if t.element is not None]
        parents = (
            parents_of(self.model, (t.variable for t in whole))
            | names_in(Tuple(*factors)) & self._variables
        )
        if not (
            parents <= names | given.variables
            and names.isdisjoint(self._ancestors(seen))
            and names.isdisjoint(in_events)
            and not given.other_components
            and not any(self._tells_of(part, targets) for part in _given_parts(ask))
        ):
            raise NoAnswerError("The model doesn't state this density.")
        formula = Factors(self._joint((t.variable for t in whole), given, targets), *factors)
        if self._needs_other_parts(formula, ask, targets):
            raise NoAnswerError("The model doesn't state this density.")
        return _stretched(formula, targets)

    def kernel(self, ask: Ask) -> Expr:
        """The laws that involve the targets, where no other unknown is left in them."""
        targets, given = self.targets(ask), given_in(ask, self.model)
        names = frozenset(target.variable for target in targets)
        if [each.entry for each in given.left_out] not in ([], [t.element for t in targets]):
            raise NoAnswerError("The entries that are left out must first be integrated out.")
        known = names | given.variables | self._collapsed(given, names)
        in_events = self._in_events(given.events)
        counted = self._ancestors(known | in_events)
        laws = [
            law
            for law in self.model.laws
            if law.variable in counted and (law.variable in names or names & law.names)
        ]
        involved = frozenset(law.variable for law in laws)
        if not involved | parents_of(self.model, involved) <= known or names & in_events:
            raise NoAnswerError("Other unknowns must first be integrated out.")
        for target in targets:
            if target.element is not None and not self._moves_alone(target.element, laws, given):
                raise NoAnswerError("The other components must first be integrated out.")
        formula = self._joint(involved, given, targets)
        if names_in(formula) & self._variables - names - given.variables:
            raise NoAnswerError("What is known only by a bound must first be integrated out.")
        return _stretched(formula, targets)

    def quotient(self, ask: Ask, by_quadrature: bool) -> Expr:
        """π(targets, given)/π(given), each as an integral, or else in terms of the evidence."""
        targets, given = self.targets(ask), given_in(ask, self.model)
        if (
            given.events
            or given.left_out
            or any(t.element is not None or t.censored for t in targets)
        ):
            raise NoAnswerError("The density's constant has no closed form.")
        both = given.variables.union(target.variable for target in targets)
        top, bottom = (self._marginal(names, by_quadrature) for names in (both, given.variables))
        return _stretched(top / bottom, targets)

    def _marginal(self, names: Names, by_quadrature: bool) -> Expr:
        closed = self._ancestors(names)
        joint = joint_formula(Problem(self.model.laws), self.context.env, closed)
        if closed == names:
            return joint if names else S.One
        if by_quadrature:
            hidden, *others = (name for name in self.model.variables if name in closed - names)
            law = self.model.laws_of(hidden)[0]
            if others or law.indices or law.distribution.atoms:
                raise NoAnswerError("The density's constant has no closed form.")
            return summed_out(joint, hidden, law.distribution.support)
        listed = [name for name in self.model.variables if name in names]
        if names.isdisjoint(self.model.data):
            return Ask.of(Kind.LAW, *listed, scope=Scope.PRIOR)
        evidence = Ask.of(Kind.EVIDENCE, given=listed, scope=Scope.PRIOR)
        return evidence * self._marginal(names.difference(self.model.data), False)

    def targets(self, ask: Ask) -> list[Target]:
        found = [self._target(operand) for operand in ask.operands or self.model.unknowns]
        if len({(target.variable, target.element) for target in found}) < len(found):
            raise NoAnswerError("Two functions of one unknown have no joint density.")
        return found

    def _target(self, operand: Basic) -> Target:
        item = without_shape(operand)
        if item in self._variables:
            return Target(item)
        if isinstance(item, Element) and item.base in self._variables:
            return Target(item.base, item)
        names = [name for name in self.model.variables if uses(item, name)]
        if names and not isinstance(item, Expr):
            return Target(names[0], censored=True)
        if len(names) == 1 and names[0] not in self.model.shapes:
            law = self.model.laws_of(names[0])[0].distribution
            facts = self.facts.consulting(None, names)
            if not law.atoms and one_to_one(item, names[0], facts) is not None:
                slope = S.One if law.support.discrete else Abs(item.diff(names[0]), evaluate=False)
                return Target(names[0], stretch=slope)
        raise NoAnswerError("This is no one-to-one function of an unknown.")

    def branch_tests(self, functions: Iterable[Expr]) -> Iterator[Basic]:
        """That the variables are in their supports, for functions one-to-one only there."""
        for function in map(without_shape, functions):
            names = [name for name in self.model.variables if uses(function, name)]
            if isinstance(function, Symbol | Element) or not isinstance(function, Expr):
                continue
            if names[1:] or one_to_one(function, names[0], Facts()) is None:
                joint = joint_formula(Problem(self.model.laws), self.context.env, frozenset(names))
                yield Gt(joint, 0, evaluate=False)

    def _given(self, ask: Ask) -> Given:
        """The condition, with each element taken for its whole variable."""
        whole = [*map(name_of, ask.given)]
        return given_in(Ask.of(ask.kind, *ask.operands, given=whole, scope=ask.scope), self.model)

    def _in_events(self, events: Iterable[Event]) -> Names:
        """Every variable that the conditions bear on: `a > b` tells of a as well as of b."""
        return names_in(Tuple(*(event.condition for event in events))) & self._variables

    def _tells_of(self, part: Element, targets: list[Target]) -> bool:
        """Whether a given component of a target's variable may descend from a target."""
        own = [t.element for t in targets if t.variable == part.base and t.element is not None]
        if not own:
            return False
        others = {target.variable for target in targets} - {part.base}
        if others & self._ancestors(frozenset([part.base])):
            return True
        links = [
            (parent, law.subject)
            for law in self.model.laws_of(part.base)
            for parent in Tuple(*law.distribution.expressions).atoms(Element)
            if parent.base == part.base
        ]
        return bool(links) and not all(starmap(_is_earlier, [*links, *product([part], own)]))

    def _needs_other_parts(self, formula: Expr, ask: Ask, targets: list[Target]) -> bool:
        """Whether the formula uses more of a variable than the numbered components given."""
        parts = _given_parts(ask)
        at_hand = [*parts, *(t.element for t in targets if t.element is not None)]
        rest = substitute(formula, {part: Dummy() for part in at_hand})
        for name in {part.base for part in parts}:
            own = {part for part in parts if part.base == name}
            if uses(rest, name) and all(i.is_Integer for part in own for i in part.indices):
                sizes = self.model.shapes[name][: min(len(part.indices) for part in own)]
                if len(own) != Mul(*(self.model.values.get(size, size) for size in sizes)):
                    return True
        return False

    def _of_element(self, element: Element, ask: Ask) -> Expr:
        laws = self.model.laws_of(element.base)
        fitting = [law for law in laws if law.indices == element.indices] or [
            law for law in laws if law.indices == indices_of(law.plates)
        ]
        if len(fitting) != 1 or len(fitting[0].indices) != len(element.indices):
            raise NoAnswerError("The model doesn't state this density.")
        law = fitting[0]
        places = dict(zip(law.indices, element.indices, strict=True))
        env, whole = self.context.env, guarded_density(law.distribution, law.subject)
        # The entries that stand in for summarised counts need not be whole.
        if env.summaries.stand_for(law.variable, env.values):
            whole = law.distribution.density(law.subject)
        density = substitute(whole, places)
        in_part = {item.base for item in ask.given if isinstance(item, Element)} | {element.base}
        needed = {e for e in density.atoms(Element) if e.base in in_part and e != element}
        if not needed <= set(ask.given) or {*ask.given} & Tuple(*ask.operands).atoms(Symbol):
            raise NoAnswerError("The model doesn't state this density.")
        inside = (Interval(*plate[1:]).contains(plate.index) for plate in law.plates)
        return When(substitute(And(*inside), places), density, S.NaN) if laws[1:] else density

    def _moves_alone(self, element: Element, laws: list[Law], given: Given) -> bool:
        """Whether the other components are given, or else are independent of this one."""
        name = element.base
        for law in laws:
            if law.variable == name and isinstance(law.distribution.support, Simplex):
                return len(law.indices) == len(element.indices)
        if given.other_components:
            return True
        for law in laws:
            parts = Tuple(*law.distribution.expressions)
            used = [e for e in parts.atoms(Element) if e.base == name]
            if law.variable == name:
                alone = not uses(parts, name) and len(law.indices) == len(element.indices)
            else:
                alone = len(used) == 1 and not uses(substitute(parts, {used[0]: S.One}), name)
            if not alone:
                return False
        return True

    def _joint(self, names: Iterable[Symbol], given: Given, targets: list[Target]) -> Expr:
        censored = {target.variable for target in targets if target.censored}
        events = [*given.events, *(e for e in self.model.events if e.variable in censored)]
        problem = replace(self.model, events=tuple(dict.fromkeys(events)))
        return joint_formula(problem, self.context.env, frozenset(names))

    def _collapsed(self, given: Given, targets: Names) -> Names:
        """The censored variables that enter by their event's probability alone."""
        needed = targets.union(*(law.names for law in self.model.laws))
        shared = self._in_events(e for e in given.events if self._in_events([e]) != {e.variable})
        return self._in_events(given.events) - shared - needed

    def _ancestors(self, names: Names) -> Names:
        """The variables, and all that they depend on."""
        for law in reversed(self.model.laws):
            names |= law.names & self._variables if law.variable in names else frozenset()
        return names


def _given_parts(ask: Ask) -> list[Element]:
    return [item for item in ask.given if isinstance(item, Element)]


def _is_earlier(first: Expr, second: Expr) -> bool:
    if not (isinstance(first, Element) and isinstance(second, Element)):
        return False
    gaps = (b - a for a, b in zip(first.indices, second.indices, strict=False))
    return all(gap.is_Integer and gap >= 0 for gap in gaps)


def _stretched(density: Expr, targets: list[Target]) -> Expr:
    slopes = [1 / target.stretch for target in targets if target.stretch != 1]
    return Factors(density, *slopes) if slopes else density
