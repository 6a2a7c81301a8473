"""One statement against one model, in the letters and with the definitions of its author."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sympy import Symbol

from symbayes.algebra.indexed import names_in, uses
from symbayes.check import Outcome
from symbayes.documents.authors import learnt_from
from symbayes.documents.definitions import Definition
from symbayes.documents.entries import Entry, are_right
from symbayes.documents.matching import parameters_of
from symbayes.documents.phrases import follows_an_approximation
from symbayes.documents.prose import Subject
from symbayes.documents.settings import (
    Changes,
    Judged,
    Model,
    Models,
    Setting,
)
from symbayes.documents.statements import Statement
from symbayes.documents.subjects import as_named
from symbayes.families.arrays.mv_normal import MvNormal
from symbayes.families.continuous.normal import Normal
from symbayes.model.claims import ChainClaim, Claim, LawClaim, Relation
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope, asks_in
from symbayes.notation.latex import Lookup
from symbayes.notation.latex.source import Source

PEAK = "it is where the likelihood peaks"
NO_MODEL = "its letters are not the model's"
_LAPLACE = "it is the Laplace approximation"
_PROPORTIONAL = "= is ∝, as the words before it say"


class Context(NamedTuple):
    """What all the exercises of one document share."""

    source: Source
    models: Models
    reveal: bool


class PartJudge:
    def __init__(
        self, statements: Sequence[Statement], first: int, model: Model, context: Context
    ) -> None:
        """The statements before `first` are from outside the exercise, and lend definitions."""
        self.model, self.problem, self.tester = model, model.problem, model.judge.tester
        self.source, self.models, self.reveal = context
        self.author, self.definitions = learnt_from(statements, first, model, self.source)
        self.main = Setting(model, self.author, self.source)
        self.parameters = parameters_of(self.problem)
        self.statements, self.first, self.explain = statements, first, True
        self._settings: dict[Hashable, Setting | None] = {}

    @property
    def lookup(self) -> Lookup:
        """The model's names, without the document's definitions."""
        return self.main.reader(())[2]

    def judged(
        self, entry: Entry, setting: Setting, definitions: tuple[Definition, ...] | None = None
    ) -> list[Judged]:
        """The plainest reading is tried first, since most statements need no other."""
        if definitions is None:
            definitions = self.definitions.in_force(entry.place)
        found = self._in_one_way(entry, setting, definitions, at_first_sight=True)
        if not are_right(found):
            found = self._in_one_way(entry, setting, definitions)
        other = self.definitions.in_force(entry.place, is_second_choice=True)
        if definitions and not are_right(found) and _differ(definitions, other, found):
            again = self._in_one_way(entry, setting, other, outcome_only=True)
            found = self._in_one_way(entry, setting, other) if are_right(again) else found
        return found

    def _in_one_way(
        self, entry: Entry, setting: Setting, definitions: tuple[Definition, ...],
        at_first_sight: bool = False, outcome_only: bool = False,
    ) -> list[Judged]:  # fmt: skip
        problem, claims = setting.claims(entry.statement, definitions, at_first_sight)
        found = []
        for claim in (_in_context(claim, entry, setting.problem.unknowns) for claim in claims):
            if is_normal(claim) and follows_an_approximation(entry.statement, self.source.text):
                claim = _or_approximate(claim)
            judged = setting.judged(problem, claim, self.reveal, outcome_only=True)
            is_shown = judged.verdict.outcome is Outcome.RIGHT or not at_first_sight
            if (
                is_shown
                and self.explain
                and not outcome_only
                and (setting.note in ("", NO_MODEL, PEAK) or are_right([judged]))
            ):
                judged = setting.judged(problem, claim, self.reveal)
            found.append(judged)
        return found

    def setting(
        self, key: Hashable, make: Callable[[], Problem | None], note: str
    ) -> Setting | None:
        if key not in self._settings:
            made = self.models.of((self.model.key, key), make, self.model.judge.unstated_names)
            self._settings[key] = made and Setting(made, self.author, self.source, note)
        return self._settings[key]

    def conflicts(self, changes: Changes) -> bool:
        """Whether they take the place of something in the model, and don't just add to it."""
        valued = self.tester.cases.valued
        return bool(changes.laws) or any(names_in(left) <= valued for left in changes.values)


def _differ(
    first: Sequence[Definition], second: Sequence[Definition], found: Sequence[Judged]
) -> bool:
    """Whether the other definitions bear on these claims."""
    names = {a.new.name for a, b in zip(first, second, strict=False) if a != b}
    unread = any(judged.reading is None for judged in found)
    return bool(names) and (
        unread or any(str(n) in names for j in found for n in j.verdict.definitions)
    )


def _in_context(claim: Claim, entry: Entry, unknowns: Sequence[Symbol]) -> Claim:
    """With what the prose has supposed, and with = as ∝ where it says "proportional"."""
    if subject := entry.statement.prose.subject:
        claim = as_named(claim, subject)
    elif entry.statement.is_inferred and entry.statement.prose.mentions(r"\bprior\b"):
        claim = as_named(claim, Subject("prior"))
    if entry.statement.prose.announces_the_posterior:
        claim = _about_the_posterior(claim, unknowns)
    if not isinstance(claim, ChainClaim):
        return claim
    if entry.provided and any(relation.is_inequality for relation in claim.relations):
        claim = replace(claim, provided=(*claim.provided, *entry.provided))
    says_so = entry.statement.prose.mentions("proportional|kernel|up to a|unnormali[sz]ed")
    is_density = any(ask.kind is Kind.DENSITY for ask in asks_in(claim.sides[0].expression))
    if says_so and claim.relations[0] is Relation.EQUAL and is_density:
        notes = (*claim.interpretation.notes, _PROPORTIONAL)
        loose = replace(
            claim,
            relations=(Relation.PROPORTIONAL, *claim.relations[1:]),
            interpretation=replace(claim.interpretation, notes=notes),
            alternatives=(),
        )
        claim = replace(claim, alternatives=(*claim.alternatives, loose))
    return claim


def is_normal(claim: Claim) -> bool:
    return isinstance(claim, LawClaim) and isinstance(claim.distribution, Normal | MvNormal)


def _or_approximate(claim: Claim) -> Claim:
    """With a last reading in which its normal is the one at the posterior mode."""
    assert isinstance(claim, LawClaim)
    subject, how = claim.subject, claim.interpretation
    if not (isinstance(subject, Ask) and subject.kind is Kind.LAW):
        return claim
    approximate = replace(
        claim,
        subject=Ask.of(Kind.LAW, *subject.operands, given=subject.given, scope=Scope.LAPLACE),
        interpretation=replace(how, notes=(*how.notes, _LAPLACE), is_last_resort=True),
        alternatives=(),
    )
    return replace(claim, alternatives=(*claim.alternatives, approximate))


def _about_the_posterior(claim: Claim, unknowns: Sequence[Symbol]) -> Claim:
    """With its first question given the data, if that has no bar."""
    claim = replace(
        claim, alternatives=tuple(_about_the_posterior(c, unknowns) for c in claim.alternatives)
    )
    first = (
        claim.sides[0].expression
        if isinstance(claim, ChainClaim)
        else getattr(claim, "subject", None)
    )
    if not isinstance(first, Ask) or first.given or not uses(first, *unknowns):
        return claim
    given = Ask.of(first.kind, *first.operands)
    if isinstance(claim, ChainClaim):
        return replace(claim, sides=(replace(claim.sides[0], expression=given), *claim.sides[1:]))
    return replace(claim, subject=given) if isinstance(claim, LawClaim) else claim
