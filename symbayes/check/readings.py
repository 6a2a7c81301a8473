"""What a claim may mean, as links to be tested. It is right if one of its readings holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from sympy import Basic, Expr, Symbol, Tuple

from symbayes.algebra.indexed import Element, names_in, uses
from symbayes.algebra.matrices import without_shape
from symbayes.check.decimals import with_decimals
from symbayes.check.laws import parents_of, targets_of
from symbayes.check.links import Link, written_names
from symbayes.check.statistics import given_all_data
from symbayes.check.truths.truths import Truths
from symbayes.errors import NoAnswerError
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint
from symbayes.families.written import Flat, Jeffreys
from symbayes.model.claims import ChainClaim, Claim, LawClaim, Relation, Side
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope, asks_in

Rewrite = Callable[[Basic], Basic]
Sense = tuple[str | None, Rewrite]
"""What a statement may be about, such as the prior, and the rewrite that makes it say so."""

_ABOUT_THE_DATA = (
    Kind.EVIDENCE,
    Kind.BAYES_FACTOR,
    Kind.SUFFICIENT,
    Kind.PRIOR_SAMPLE_SIZE,
    Kind.ASYMPTOTIC,
)
"""Questions that have no meaning for the prior alone."""


def _same(side: Basic) -> Basic:
    return side


_AS_TYPED: Sense = (None, _same)


@dataclass(frozen=True)
class Step:
    """A link, in each of the ways that its sides can be read."""

    relation: Relation
    links: tuple[Link, ...]
    line: int


@dataclass(frozen=True)
class Reading:
    steps: tuple[Step, ...]
    matched: str | None = None

    @property
    def sides(self) -> list[Expr]:
        return [self.steps[0].links[0].left, *(step.links[0].right for step in self.steps)]


class Reader:
    """In `prose`, a LaTeX or Markdown answer, a question with no data after its bar is open."""

    def __init__(self, problem: Problem, truths: Truths, prose: bool = False) -> None:
        self.problem, self.truths, self.prose = problem, truths, prose

    def readings(self, claim: LawClaim | ChainClaim) -> list[Reading]:
        """The likeliest first."""
        if isinstance(claim, LawClaim):
            law = self._written_out(claim.distribution)
            subject = self._formula(claim.subject)
            return [
                Reading((self._law_step(claim, rewrite(subject), law),), matched)
                for matched, rewrite in self._conditions([subject, Tuple(*law.expressions)])
            ]
        sides = [self._forms(side) for side in claim.sides]
        sides = [[*map(partial(self._censored, sides), forms)] for forms in sides]
        found = []
        for matched, rewrite in self._conditions([forms[0] for forms in sides]):
            meant = [[*map(rewrite, forms)] for forms in sides]
            for moving in self._unknowns(claim, [forms[0] for forms in meant]):
                found.append(Reading(tuple(self._steps(claim, meant, moving)), matched))
        return found

    def _written_out(self, law: Distribution) -> Distribution:
        law = law.mapped(self.problem.written_out)
        if not isinstance(law, Joint):
            return law
        parts = (replace(p, subject=self.problem.written_out(p.subject)) for p in law.parts)
        return replace(law, parts=tuple(parts))

    def _provided(self, claim: Claim) -> tuple[Basic, ...]:
        return tuple(map(self.problem.written_out, claim.provided))

    def _forms(self, side: Side) -> list[Expr]:
        return [*map(self._formula, (side.expression, *side.other_readings))]

    def _formula(self, side: Expr) -> Expr:
        whole = partial(given_all_data, truths=self.truths)
        return _each_ask(whole, self.problem.written_out(side))

    def _censored(self, sides: list[list[Expr]], side: Expr) -> Expr:
        """The density of a censored observation is its event's probability, unless it is used."""
        used = frozenset().union(*(written_names(forms[0]) for forms in sides))
        events = {e.variable: e.condition for e in self.problem.events if e.variable not in used}

        def meant(ask: Ask) -> Ask:
            operands = (events.get(without_shape(o), o) for o in ask.operands)
            return ask.asking(ask.kind, *operands)

        densities = (ask for ask in asks_in(side) if ask.kind is Kind.DENSITY and events)
        return side.xreplace({ask: meant(ask) for ask in densities})

    def _conditions(self, sides: Sequence[Basic]) -> list[Sense]:
        """What the questions may be conditional on."""
        asks = asks_in(Tuple(*sides))
        if not (self.prose and asks):
            return [_AS_TYPED]
        if all(ask.kind in _ABOUT_THE_DATA and not ask.given for ask in asks):
            return [(None, partial(_each_ask, self._given_data))]
        # Where one density is given by others, as in Bayes' rule, each means just what it says.
        related = sum(ask.kind is Kind.DENSITY for ask in asks) > 1
        if related or any(map(self._names_data, asks)):
            return [_AS_TYPED]
        subject, written = (
            Tuple(*asks[0].operands[:1]),
            frozenset().union(*map(written_names, sides)),
        )
        found = self._prior_or_posterior(asks, subject, written)
        parents = self._parents(subject) - self._variables(Tuple(*asks[0].given))
        if len(asks) == 1 and written & parents:
            return [("model", partial(_each_ask, self._given_parents)), *found]
        return found

    def _prior_or_posterior(
        self, asks: Sequence[Ask], subject: Basic, written: frozenset[Symbol]
    ) -> list[Sense]:
        problem, data = self.problem, set(self.problem.data)
        about_data = self._variables(subject) <= data or any(uses(a.args[1], *data) for a in asks)
        if not data or about_data:
            return [_AS_TYPED]
        prior, posterior = ("prior", _same), ("posterior", partial(_each_ask, self._given_data))
        if written & data:
            return [posterior]
        # Where the data have values, a posterior is all numbers, and so looks like a prior.
        valued = problem.summaries or not data.isdisjoint(problem.values)
        return [posterior, prior] if valued else [prior, posterior]

    def _names_data(self, ask: Ask) -> bool:
        return ask.scope is Scope.REST or uses(Tuple(*ask.given), *self.problem.data)

    def _variables(self, expression: Basic) -> frozenset[Symbol]:
        return names_in(expression).intersection(self.problem.variables)

    def _parents(self, expression: Basic) -> frozenset[Symbol]:
        names = self._variables(expression)
        return parents_of(self.problem, names) - names

    def _given_parents(self, ask: Ask) -> Ask:
        parents = self._parents(ask.args[1]) - self._variables(Tuple(*ask.given))
        given = [*ask.given, *(name for name in self.problem.variables if name in parents)]
        return Ask.of(ask.kind, *ask.operands, given=given, scope=Scope.PRIOR)

    def _given_data(self, ask: Ask) -> Ask:
        return Ask.of(ask.kind, *ask.operands, given=ask.given)

    def _items(self, targets: Sequence[Basic]) -> tuple[Expr, ...]:
        """The variables, or the elements of them, that the targets depend on."""
        found: list[Expr] = []
        for target in targets:
            elements = sorted(target.atoms(Element), key=str)
            for name in (name for name in self.problem.variables if uses(target, name)):
                own = [e for e in elements if e.base == name and names_in(e) <= names_in(target)]
                found += own or [name]
        return tuple(dict.fromkeys(found))

    def _given_items(self, densities: Sequence[Ask]) -> tuple[Expr, ...]:
        """What the densities are functions of. Given `a > b`, they are of neither a nor b."""
        return self._items([g for ask in densities for g in ask.given if isinstance(g, Expr)])

    def _unknowns(self, claim: ChainClaim, sides: list[Expr]) -> list[tuple[Expr, ...]]:
        """What ∝ may be about: the first density's subject or, if that is data, its parameters."""
        if Relation.PROPORTIONAL not in claim.relations:
            return [()]
        problem = self.problem
        for side in sides:
            if not (densities := [a for a in asks_in(side) if a.kind is Kind.DENSITY]):
                continue
            items = self._items([t for ask in densities for t in targets_of(ask, problem)])
            if unknown := tuple(item for item in items if not uses(item, *problem.data)):
                given = self._given_items(densities) if len(densities) == 1 else ()
                # A future observation's law given its parents is a sampling density too.
                leaf = not any(uses(Tuple(*unknown), *law.names) for law in problem.laws)
                sampling = leaf and given and not uses(Tuple(*given), *problem.data)
                return (
                    [unknown, given]
                    if sampling and densities[0].scope is Scope.PRIOR
                    else [unknown]
                )
            given = self._given_items(densities)
            parameters = tuple(item for item in given if not uses(item, *problem.data))
            return [option for option in (parameters, items) if option]
        used = names_in(Tuple(*sides))
        return [tuple(name for name in problem.unknowns if name in used)]

    def _steps(
        self, claim: ChainClaim, sides: list[list[Expr]], moving: tuple[Expr, ...]
    ) -> Iterator[Step]:
        typed = zip(claim.relations, pairwise(claim.sides), pairwise(sides), strict=True)
        unrounded: list[Expr] = []
        is_exact = True
        for relation, (before, after), (lefts, rights) in typed:
            places = [side.last_digit for side in (before, after) if side.last_digit is not None]
            if unrounded and len(places) == 2:
                # Each decimal of a run rounds the true value, and not the decimal before it.
                lefts, places = unrounded, places[1:]
            elif unrounded and relation is Relation.EQUAL:
                # A decimal stands for what it rounds. Only after ≈ may it stand for itself.
                lefts, places = unrounded if is_exact else [*unrounded, *lefts], []
            is_exact = relation is Relation.EQUAL and (is_exact or before.last_digit is None)
            unrounded = lefts if places == [after.last_digit] else []
            unrounded = [] if relation is Relation.PROPORTIONAL else unrounded
            template = Link(lefts[0], rights[0], (), claim.plates, max(places, default=None))
            template = replace(template, provided=self._provided(claim))
            if relation is Relation.PROPORTIONAL:
                template = replace(template, moving=moving, last_digit=None)
            links = (replace(template, left=a, right=b) for a in lefts for b in rights)
            yield Step(relation, tuple(map(self._own_plates, links)), after.line)

    @staticmethod
    def _own_plates(link: Link) -> Link:
        parts = Tuple(*link.sides, *link.moving, *(end for p in link.plates for end in p[1:]))
        return replace(link, plates=tuple(p for p in link.plates if uses(parts, p.index)))

    def _law_step(self, claim: LawClaim, subject: Ask, law: Distribution) -> Step:
        left = (
            subject.asking(Kind.DENSITY, *subject.operands) if subject.kind is Kind.LAW else subject
        )
        moving = self._items(targets_of(subject, self.problem))
        if isinstance(law, Flat):
            return Step(
                Relation.PROPORTIONAL,
                (Link(left, self._shape(law, left), moving, claim.plates),),
                claim.line,
            )
        law, places = with_decimals(claim, law)
        link = Link(left, left, moving, claim.plates, rounded=tuple(places.items()))
        return Step(
            Relation.PROPORTIONAL,
            (replace(link, provided=self._provided(claim)).claiming(law),),
            claim.line,
        )

    def _shape(self, law: Flat, density: Ask) -> Expr:
        """A flat or Jeffreys prior has a shape, and takes its support from the model."""
        if not isinstance(law, Jeffreys):
            return law.density_anywhere(density.operands[0])
        stated = self.problem.laws_of(density.operands[0])
        if not (stated and isinstance(stated[0].distribution, Jeffreys)):
            raise NoAnswerError("Jeffreys's prior is derived only where the model asks for it.")
        return Ask.of(Kind.DENSITY, *density.operands, scope=Scope.PRIOR)


def _each_ask(change: Callable[[Ask], Ask], side: Basic) -> Basic:
    return side.xreplace({ask: change(ask) for ask in asks_in(side)})
