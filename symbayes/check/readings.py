"""What a claim may mean, as links to be tested. It is right if one of its readings holds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise, product, starmap

from sympy import Basic, Dummy, Expr, Mul, Tuple

from symbayes.algebra.calculus import Slope
from symbayes.algebra.indexed import Element, Integral, names_in, uses
from symbayes.algebra.matrices import name_of, without_shape
from symbayes.check.calculus import as_antiderivative, worked_out
from symbayes.check.decimals import (
    long_constants,
    moves_of,
    perhaps_rounded_in,
    rounded_in,
    with_decimals,
)
from symbayes.check.labels import in_the_label
from symbayes.check.laws import targets_of
from symbayes.check.links import Link, Move, written_names
from symbayes.check.product_rule import holds_by_the_product_rule
from symbayes.check.senses import Sense, Senses, each_ask, in_whole_variables
from symbayes.check.statistics import given_all_data
from symbayes.check.supports import outruns_the_prior, reaches_past_the_prior, stated_support
from symbayes.check.trials.tester import Tester
from symbayes.errors import NoAnswerError
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint
from symbayes.families.written import Flat, Jeffreys
from symbayes.model.claims import ChainClaim, Claim, LawClaim, Relation, Side
from symbayes.model.problem import Problem
from symbayes.model.questions import FUNCTIONS_OF_PARAMETERS, Ask, Kind, Scope, asks_in

_DIGITS_AFTER_ABOUT, _DIGITS_IN_PROSE = 2, 3
"""With so many, a decimal in a formula is taken as rounded. A shorter one is more often exact."""


@dataclass(frozen=True)
class Step:
    """A link, in each of the ways that its sides can be read."""

    relation: Relation
    links: tuple[Link, ...]
    line: int
    place: int = 1
    """How many sides were typed before its right one."""
    bridges_a_gap: bool = False
    is_worked: bool = False
    """Whether its left side was typed as a derivative or an integral."""
    restates: bool = False
    """Whether its left side was typed as a name that has a definition."""
    fault: str | None = None
    """Why its sides could not be worked out, if they could not."""


@dataclass(frozen=True)
class Reading:
    steps: tuple[Step, ...]
    sense: Sense = field(default_factory=Sense)

    @property
    def sides(self) -> list[Expr]:
        return [self.steps[0].links[0].left, *(step.links[0].right for step in self.steps)]


class Reader:
    """In `prose`, a LaTeX or Markdown answer, a question with no data after its bar is open."""

    def __init__(self, problem: Problem, tester: Tester, prose: bool = False) -> None:
        self.problem, self.tester, self.truths, self.prose = problem, tester, tester.truths, prose
        self._faults: dict[Basic, str] = {}

    def readings(self, claim: LawClaim | ChainClaim) -> Iterator[Reading]:
        """The likeliest first."""
        if isinstance(claim, LawClaim):
            law = self._written_out(claim.distribution)
            subject = self._formula(claim.subject)
            density = subject.asking(Kind.DENSITY, *subject.operands)
            as_asked = density if subject.kind is Kind.LAW else subject
            for sense in self._senses(claim, [as_asked, Tuple(*law.expressions)]):
                yield Reading((self._law_step(claim, sense(as_asked), law),), sense)
            return
        claim = in_the_label(claim, self.problem)
        sides = [self._forms(side) for side in claim.sides]
        sides = [[*map(partial(self._censored, sides), forms)] for forms in sides]
        for sense in self._senses(claim, [forms[0] for forms in sides]):
            meant = [[sense(form) for form in forms] for forms in sides]
            loosened = self._up_to_a_constant(claim, meant[0][0])
            worked = [[*map(self._worked_out, forms)] for forms in meant]
            for moving in self._unknowns(loosened, [forms[0] for forms in meant]):
                if confined := self._as_a_likelihood(worked, moving, claim.is_of_a_likelihood):
                    note = "it is for the values that the data allow" * (confined[0] != worked)
                    steps = self._steps(loosened, *confined)
                    yield Reading(tuple(steps), sense._replace(note=sense.note or note))
                    continue
                steps = self._steps(loosened, worked, moving)
                if self.prose and meant != worked:
                    steps = map(self._simpler, self._steps(loosened, meant, moving), steps)
                yield Reading(tuple(steps), sense)

    def _as_a_likelihood(
        self, sides: list[list[Expr]], moving: tuple[Expr, ...], is_named: bool
    ) -> tuple[list[list[Expr]], tuple[Expr, ...]] | None:
        """The sides on the data's support, and the parameters, where ∝ in the data says nothing.

        A uniform density is proportional, in x, to every formula in θ alone. One that `is_named`
        L(θ), or keeps a factor in θ alone, is a function of θ: in x, a lost θⁿ wouldn't show.
        """
        density, last, data = sides[0][0], sides[-1][0], self.problem.data
        if not (isinstance(density, Ask) and density.kind is Kind.DENSITY and moving):
            return None
        parameters = tuple(item for item in self._given_items([density]) if not uses(item, *data))
        is_free = not (last.has(Ask) or written_names(last).intersection(data))
        names = [*map(name_of, parameters)]
        if not (names and all(uses(item, *data) for item in moving)):
            return None
        kept = (each for each in Mul.make_args(last) if not (each.has(Ask) or uses(each, *data)))
        if not is_free and (is_named or any(uses(each, *names) for each in kept)):
            return sides, parameters
        if not (is_free and uses(last, *names)):
            return None
        try:
            formula = self.truths.formula(density)
        except NoAnswerError:
            return None
        support = Mul(*(stated_support(formula, name) for name in names))
        confined = [[form if form.has(Ask) else form * support for form in each] for each in sides]
        return confined, parameters

    def _simpler(self, typed: Step, worked: Step) -> Step:
        """The product rule shows only while the integrals of densities are left as they are."""
        is_rule = typed != worked
        return (
            typed if is_rule and holds_by_the_product_rule(typed.links[0], self.truths) else worked
        )

    def _senses(self, claim: Claim, sides: Sequence[Basic]) -> list[Sense]:
        senses = Senses(self.problem, claim.interpretation.about)
        return senses.of(sides) if self.prose else [Sense(), *senses.before_the_data(sides)]

    def _worked_out(self, side: Expr) -> Expr:
        try:
            return worked_out(side, self.tester)
        except NoAnswerError as reason:
            self._faults[side] = str(reason)
            return side

    def _up_to_a_constant(self, claim: ChainClaim, first: Expr) -> ChainClaim:
        """In prose, `π(θ) = 1/θ` gives an improper prior as well as ∝ would."""
        is_loose = self.prose and isinstance(first, Ask) and self.tester.is_loose_prior(first)
        if is_loose and claim.relations[0] is Relation.EQUAL:
            return replace(claim, relations=(Relation.PROPORTIONAL, *claim.relations[1:]))
        return claim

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
        side = self.problem.written_out(side)
        side = each_ask(partial(in_whole_variables, self.problem), side) if self.prose else side
        return each_ask(whole, side)

    def _censored(self, sides: list[list[Expr]], side: Expr) -> Expr:
        """The density of a censored observation is its event's probability, unless it is used."""
        used = frozenset().union(*(written_names(forms[0]) for forms in sides))
        events = {e.variable: e.condition for e in self.problem.events if e.variable not in used}

        def meant(ask: Ask) -> Ask:
            operands = (events.get(without_shape(o), o) for o in ask.operands)
            return ask.asking(ask.kind, *operands)

        densities = (ask for ask in asks_in(side) if ask.kind is Kind.DENSITY and events)
        return side.xreplace({ask: meant(ask) for ask in densities})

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
        # E(θ | x) is no function of θ, so in θ any number would be proportional to it.
        whole = Tuple(*sides)
        summaries = [ask for ask in asks_in(whole) if ask.kind not in FUNCTIONS_OF_PARAMETERS]
        given = self._given_items([ask for ask in summaries if ask.kind is not Kind.PDF])
        used = names_in(Tuple(*given, whole.xreplace({ask: Dummy() for ask in summaries})))
        return [tuple(name for name in problem.unknowns if name in used)]

    def _steps(
        self, claim: ChainClaim, sides: list[list[Expr]], moving: tuple[Expr, ...]
    ) -> Iterator[Step]:
        typed = zip(claim.relations, pairwise(claim.sides), pairwise(sides), strict=True)
        unrounded: list[Expr] = []
        put_in: list[Expr] = []  # What the last side stands for, if it has rounded numbers put in.
        is_exact, stating = True, self._last_with_a_support(claim, sides)
        for relation, (before, after), (lefts, rights) in typed:
            places = [side.last_digit for side in (before, after) if side.last_digit is not None]
            is_whole = after.expression.is_Integer and after.last_digit is None
            if relation is Relation.APPROXIMATE and is_whole:
                places = []  # In 2.4 ≈ 2, it is the whole number that is rounded.
            lefts = [*lefts, *put_in]
            is_rough = after.expression.is_Rational and not after.numerals  # As in 0.161 ≈ 1/6.
            if unrounded and len(places) == 2:
                # Each decimal of a run rounds the true value, and not the decimal before it.
                lefts, places = unrounded, places[1:]
            elif unrounded and (relation is Relation.EQUAL or relation.is_inequality or is_rough):
                # A decimal stands for what it rounds. Only after ≈ may it stand for itself.
                lefts, places = unrounded if is_exact else [*unrounded, *lefts], []
            is_exact = relation is Relation.EQUAL and (is_exact or before.last_digit is None)
            unrounded = lefts if places == [after.last_digit] else []
            if relation is Relation.PROPORTIONAL or relation.is_inequality:
                unrounded, places = [], []
            template = Link(lefts[0], rights[0], (), claim.plates, max(places, default=None))
            template = replace(template, provided=self._provided(claim))
            if relation in (Relation.EQUAL, Relation.APPROXIMATE):
                template = self._allowing_for_rounding(template, claim, before, after)
            is_put_in = template.slack and after.last_digit is None and self._moves(claim, after)
            put_in = (put_in or lefts) if is_put_in else []
            if relation is Relation.PROPORTIONAL:
                template = replace(template, moving=moving)
            if after is stating:
                template = replace(template, density=sides[0][0])
            if isinstance(first := sides[0][0], Ask) and outruns_the_prior(first, self.problem):
                template = replace(template, opening=first)
            pairs: Iterable[tuple[Expr, Expr]] = product(lefts, rights)
            if self.prose and relation is Relation.EQUAL:
                has_a_bar = after.expression.has(Slope)
                pairs = starmap(partial(as_antiderivative, has_a_bar=has_a_bar), pairs)
            links = (replace(template, left=left, right=right) for left, right in pairs)
            yield Step(
                relation,
                tuple(map(self._own_plates, links)),
                after.line,
                max(after.place, 1),
                bridges_a_gap=after.place > before.place + 1,
                is_worked=before.expression.has(Slope, Integral),
                restates=not names_in(before.expression) - self.problem.definitions.keys(),
                fault=self._faults.get(lefts[0]) or self._faults.get(rights[0]),
            )

    def _allowing_for_rounding(
        self, link: Link, claim: ChainClaim, before: Side, after: Side
    ) -> Link:
        """Only a first side's own rounding counts: a later one is known to stand for another."""
        sides = [before, after] if before is claim.sides[0] else [after]
        moves = [self._moves(claim, side) for side in sides]
        pairs = [*zip(sides, moves, strict=True)]
        # A lone decimal goes by its last digit, and so must one that only its name stands for.
        is_needed = any(own and (s.last_digit is None or own[1:]) for s, own in pairs)
        if not is_needed or any(s.last_digit is not None and not own for s, own in pairs):
            return link
        slack = tuple(move for own in moves for move in own)
        others = perhaps_rounded_in(after, link.left, self.tester.model)
        return replace(link, slack=slack, leeway=(*slack, *moves_of(after, others, self.problem)))

    def _moves(self, claim: ChainClaim, side: Side) -> tuple[Move, ...]:
        earlier = claim.relations[: [*map(id, claim.sides)].index(id(side))]
        usual = _DIGITS_IN_PROSE if self.prose else None
        digits = _DIGITS_AFTER_ABOUT if Relation.APPROXIMATE in earlier else usual
        return moves_of(side, rounded_in(side, self.tester.model, digits), self.problem)

    def _last_with_a_support(self, claim: ChainClaim, sides: list[list[Expr]]) -> Side | None:
        """On the way to it, a side may have the likelihood's indicator and not yet the prior's."""
        first = sides[0][0]
        is_density = isinstance(first, Ask) and first.kind is Kind.DENSITY
        if not is_density or any(relation.is_inequality for relation in claim.relations):
            return None
        names = [*map(name_of, self._items(targets_of(first, self.problem)))]
        stating = (
            side
            for side, forms in zip(claim.sides[::-1], sides[::-1], strict=True)
            if any(stated_support(forms[0], name) != 1 for name in names)
            or any(reaches_past_the_prior(forms[0], name, self.problem) for name in names)
        )
        return next(stating, None)

    @staticmethod
    def _own_plates(link: Link) -> Link:
        parts = Tuple(*link.sides, *link.moving, *(end for p in link.plates for end in p[1:]))
        return replace(link, plates=tuple(p for p in link.plates if uses(parts, p.index)))

    def _law_step(self, claim: LawClaim, left: Ask, law: Distribution) -> Step:
        moving = self._items(targets_of(left, self.problem))
        if isinstance(law, Flat):
            return Step(
                Relation.PROPORTIONAL,
                (Link(left, self._shape(law, left), moving, claim.plates),),
                claim.line,
            )
        law, places = with_decimals(claim, law)
        places |= long_constants(law, self.problem, self.tester.model) if self.prose else {}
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
