"""What an exercise gives or assumes as it goes, in formulas that claim nothing."""

from collections.abc import Sequence

from sympy import Basic, S, Symbol

from symbayes.algebra.indexed import Reduction, names_in, uses
from symbayes.check import Outcome
from symbayes.check.links import Link
from symbayes.documents import triage
from symbayes.documents.entries import Entry, asks_of
from symbayes.documents.judging import PartJudge
from symbayes.documents.settings import (
    Changes,
)
from symbayes.documents.statements import Statement
from symbayes.families.base import Distribution, Family
from symbayes.families.written import Flat, Jeffreys
from symbayes.model.claims import ChainClaim, Claim, LawClaim, UnreadClaim
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope


class Assumptions:
    """`entries` are those of the exercise so far, and `words` is its prose."""

    def __init__(self, judge: PartJudge, entries: Sequence[Entry], words: str) -> None:
        self.judge, self.problem, self.entries, self.words = judge, judge.problem, entries, words
        self.changes, self.provided = Changes(), tuple[Basic, ...]()

    def why_passed_over(self, entry: Entry) -> str | None:
        """The reason to pass it over, if there is one. What it sets holds from here on."""
        verdict, reading, _ = entry.at_fault
        claim, problem, statement = verdict.claim, verdict.problem or self.problem, entry.statement
        if given := triage.values_given(claim, problem):
            return self._given(entry, given)
        if entry.is_right:
            return triage.CONDITION if triage.gives_a_letter_itself(statement, claim) else None
        is_inline = not statement.formula.is_displayed and statement.chain.links in ([], ["="])
        if is_inline and statement.prose.conditions:
            return triage.CONDITION
        if (
            isinstance(claim, UnreadClaim)
            and claim.is_in_words
            and "~" not in statement.chain.links
        ):
            return triage.IN_WORDS
        if not statement.chain.links and verdict.outcome is not Outcome.WRONG:
            if statement.prose.supposes:
                self.provided = triage.supposition(claim)
            is_claimed = statement.formula.is_displayed or statement.prose.mentions(
                "(shows? that|then|so)$"
            )
            return (
                None
                if is_claimed and self.provided and not statement.prose.supposes
                else triage.CONDITION
            )
        if verdict.is_posed:
            return triage.POSED
        if (
            reading is None
            and statement.chain.links == ["="]
            and triage.is_simple(statement.sides[0])
        ):
            return triage.DEFINITION
        return self._assumed(entry, claim, problem)

    def _given(self, entry: Entry, given: list[tuple[Basic, Basic]]) -> str | None:
        """A statistic of data that the model lists is a claim. Any other value is given."""
        left, stated = given[0][0], [summary.statistic for summary in self.problem.summaries]
        is_worked_out = (
            left.has(Reduction)
            and left not in stated
            and names_in(left) <= self.judge.tester.cases.valued
        )
        is_supposed = entry.statement.prose.supposes or entry.statement.prose.conditions
        if is_worked_out and not (is_supposed or self.judge.conflicts(self.changes)):
            return None
        if not entry.is_right or names_in(left) - self.judge.tester.cases.valued:
            for pair in given:
                self.changes = self.changes.with_value(*pair).without_laws_in(pair[0], self.problem)
        claim = entry.judged[0].verdict.claim
        has_arithmetic = isinstance(claim, ChainClaim) and len(claim.sides) > len(given) + 1
        return (
            None
            if has_arithmetic and not entry.judged[0].verdict.is_posed and entry.is_right
            else triage.GIVEN
        )

    def _assumed(self, entry: Entry, claim: Claim, problem: Problem) -> str | None:
        """A law that is not the model's, and is not derived either, is that of another model."""
        verdict, prose = entry.at_fault.verdict, entry.statement.prose
        is_untested = verdict.outcome is Outcome.UNDECIDED and not prose.assumes
        assumed = None if verdict.step not in (None, 1) else triage.law_assumed(claim, problem)
        if assumed is None or (is_untested and not isinstance(claim, LawClaim)):
            return None
        name, law = assumed
        own = self.problem.laws_of(name)[0].distribution
        if prose.derives and not (prose.mentions("jeff") and not isinstance(own, Jeffreys)):
            return None
        if isinstance(claim, ChainClaim):
            is_flat = claim.sides[1].expression == 1 and not claim.sides[2:]
            if (isinstance(own, Jeffreys) and not is_flat) or law.names & own.names:
                return None  # It writes the model's own prior out, or derives it.
        if not prose.assumes and self._may_be_the_posterior(name, law):
            return None
        self.changes = self.changes.with_law(name, law, self.problem)
        entry.changes = self.changes
        is_claim_too = isinstance(claim, ChainClaim) and claim.sides[2:]
        if is_claim_too or not self.judge.conflicts(self.changes):
            return None
        if self.judge.model.text or prose.turns_aside or verdict.outcome is not Outcome.WRONG:
            return triage.OTHER_MODEL
        doubt = verdict.in_doubt("It is not the exercise's law: a slip, or another model.")
        entry.judged, entry.is_final = [entry.at_fault._replace(verdict=doubt)], True
        return None

    def _may_be_the_posterior(self, name: Symbol, law: Distribution) -> bool:
        """Where the data have values, a wrong posterior looks like another prior."""
        tester = self.judge.tester
        if name not in self.problem.unknowns or not set(self.problem.data) <= tester.cases.valued:
            return False
        answer = tester.truths.general(Ask.of(Kind.LAW, name))
        is_alike = (
            answer is not None
            and isinstance(law, Family)
            and type(answer.distribution) is type(law)
        )
        has_prior = any(j.verdict.matched == "prior" for e in self.entries for j in e.judged)
        has_answer = any(e.is_right and _is_about(e, self.problem.data) for e in self.entries)
        return is_alike and not has_answer and (has_prior or not self.words.count("prior"))

    def note_priors_in_words(self, statement: Statement) -> None:
        names = self.judge.parameters
        if len(names) != 1 or not statement.prose.mentions(r"\b(uniform|flat|jeff\w+'?s?) prior"):
            return
        own = self.problem.laws_of(names[0])[0].distribution
        family = Jeffreys if statement.prose.mentions("jeff") else Flat
        prior = Ask.of(Kind.DENSITY, names[0], scope=Scope.PRIOR)
        is_own = (
            isinstance(own, Jeffreys)
            if family is Jeffreys
            else self.judge.tester.holds(Link(prior, S.One, (names[0],)))
        )
        if not is_own and not self.problem.shapes.get(names[0]):
            self.changes = self.changes.with_law(names[0], family(own.support), self.problem)


def _is_about(entry: Entry, data: Sequence[Symbol]) -> bool:
    """Whether it gives a formula for something that is conditional on the data."""
    return any(
        (uses(ask.args[2], *data) or ask.scope is not Scope.PRIOR)
        and not judged.reading.sides[-1].has(Ask)
        for judged in entry.judged
        if judged.reading
        for ask in asks_of(judged)[:1]
    )
