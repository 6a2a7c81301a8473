"""One exercise of a document against one model: every statement is judged, or passed over."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from symbayes.algebra.indexed import names_in, uses
from symbayes.check import Outcome
from symbayes.documents import triage
from symbayes.documents.answers import answers_in
from symbayes.documents.assumptions import Assumptions
from symbayes.documents.entries import Entry, asks_of, is_a_posterior
from symbayes.documents.estimates import estimate_in
from symbayes.documents.implied import (
    as_a_sequel,
    as_an_answer,
    implied_by,
    is_a_family,
    law_in_words,
)
from symbayes.documents.judging import PEAK, Context, PartJudge
from symbayes.documents.laws import density_in
from symbayes.documents.objections import Objections
from symbayes.documents.parameters import as_a_parameter
from symbayes.documents.parts import Part
from symbayes.documents.second_look import SecondLook
from symbayes.documents.settings import (
    Model,
    Setting,
)
from symbayes.documents.statements import Statement
from symbayes.documents.subjects import is_part_of_an_answer
from symbayes.documents.tables import law_in_table
from symbayes.errors import NotationError, SymbayesError
from symbayes.families.written import Flat
from symbayes.model.claims import UnreadClaim
from symbayes.notation.claims import unread
from symbayes.notation.latex.pieces import Piece, Pieces
from symbayes.progress import tracked


class PartMarker:
    def __init__(
        self, part: Part, model: Model, context: Context, earlier: Sequence[Statement] = ()
    ) -> None:
        """`earlier` are statements from outside the part, whose definitions still hold."""
        self.part, self.model, self.problem, self.first = part, model, model.problem, len(earlier)
        self.statements = [*earlier, *part.statements]
        self.judge = PartJudge(self.statements, self.first, model, context)
        self.entries: list[Entry] = []
        self.assumed = Assumptions(self.judge, self.entries, part.words)

    @property
    def _second_look(self) -> SecondLook:
        return SecondLook(self.judge, self.entries, self.assumed.changes)

    def read(self) -> None:
        """Each statement against the model as it stands, with a note of what it changes."""
        for place in tracked(range(self.first, len(self.statements)), "formula"):
            statement = self.statements[place]
            try:
                self.assumed.note_priors_in_words(statement)
                entry = self._as_an_estimate(statement, place)
                entry = entry or self._with_its_prose(statement, place)
                self.entries += self._with_its_question(entry, place)
            except Exception as error:
                # A fault that one formula brings out must not cost the others their verdicts.
                if isinstance(error, SymbayesError) or os.environ.get("SYMBAYES_DEBUG"):
                    raise
                cause = f"Internal fault ({type(error).__name__})."
                fault = NotationError(cause, "SYMBAYES_DEBUG=1 shows where.")
                self.entries.append(self._entry(replace(statement, error=fault), place))

    def _with_its_question(self, own: Entry | None, place: int) -> list[Entry]:
        """The statement as it stands, and as an answer to what a phrase or a table asks for."""
        kept = [own] if own else []
        if table := law_in_table(self.statements[place], self.judge.source):
            return [*kept, self._implied(table, place)]
        if own and own.passed_over == triage.GIVEN:
            return kept
        failed = []
        for answer in answers_in(self.judge, self.statements, place):
            if (whole := self._implied(answer.whole, place)).is_right:
                return [*filter(_says_more_than_an_answer, kept), whole]
            last = self._implied(answer.last, place) if answer.whole.sides[2:] else whole
            if last.is_right:
                return [*kept, last]
            failed += [last] * (answer.is_announced and last.at_fault.reading is not None)
        if own and own.is_implied and failed:
            # The law of "the limit is N(x, 1)" is not meant as the posterior.
            return kept if own.is_right else failed[:1]
        return [*kept, *failed[:1]]

    def _with_its_prose(self, statement: Statement, place: int) -> Entry | None:
        """What the words make of it counts if it is right, or if it claims nothing itself."""
        usual = self._usual_subject(statement)
        if in_words := self._if_right(law_in_words(self.statements, place, usual), place):
            return in_words
        implied = implied_by(self.statements, place, usual)
        named = self._entry(implied, place, is_implied=True) if implied else None
        if named and (named.is_right or named.passed_over == triage.OTHER_MODEL):
            return named
        claim = named.judged[0].verdict.claim if named and named.judged else None
        is_read = claim is not None and not isinstance(claim, UnreadClaim)
        if not statement.has_relation:
            bare = named if is_read else self._as_a_bare_answer(statement, usual, place)
            return bare or self._as_a_sequel(statement, place)
        own = self._entry(statement, place)
        is_refuted = named and is_read and named.at_fault.verdict.outcome is Outcome.WRONG
        if is_read and own.is_right and not any(map(asks_of, own.judged)):
            return named  # Sound arithmetic doesn't make it what the words say that it is.
        if own.passed_over != triage.DEFINITION:
            return own
        return named if is_refuted else as_a_parameter(self.judge, statement, place) or own

    def _as_a_bare_answer(self, statement: Statement, usual: Pieces, place: int) -> Entry | None:
        """Any formula without the unknown would pass for the kernel of a flat prior."""
        entry = self._if_right(as_an_answer(statement, usual), place)
        reading = entry.at_fault.reading if entry else None
        if reading is None or is_a_family(statement.chain.pieces):
            return entry
        return entry if uses(reading.sides[-1], *self.problem.unknowns) else None

    def _as_a_sequel(self, statement: Statement, place: int) -> Entry | None:
        """In "…, which is Beta(8, 5)" the family is the last word on the question before it."""
        last = self.entries[-1] if self.entries else None
        if not (last and any(is_a_posterior(j, self.problem) for j in last.judged)):
            return None
        sequel = as_a_sequel(
            self.statements, last.place, place, last.statement, self.judge.source.text
        )
        entry = self._implied(sequel, place) if sequel else None
        return entry if entry and entry.at_fault.verdict.outcome is Outcome.WRONG else None

    def _if_right(self, statement: Statement | None, place: int) -> Entry | None:
        entry = self._implied(statement, place) if statement else None
        return entry if entry and entry.is_right else None

    def _implied(self, statement: Statement, place: int) -> Entry:
        entry = Entry(statement, place, changes=self.assumed.changes, is_implied=True)
        entry.judged = self.judge.judged(entry, self.judge.main)
        return entry

    def finish(self) -> None:
        """What is not right as it stands may be so of the model as the author has changed it."""
        second_look = self._second_look
        objections = Objections(self.judge, second_look.lead_up, self.part.words)
        for entry in self.entries:
            if entry.judged and not (entry.is_right or entry.is_final):
                second_look.reconsider(entry)
            elif entry.is_right and not entry.is_implied:
                second_look.hold_to_its_support(entry)
            entry.judged = [objections.heeded(entry, judged) for judged in entry.judged]
            if entry.judged and is_part_of_an_answer(entry):
                entry.judged = []

    def _as_an_estimate(self, statement: Statement, place: int) -> Entry | None:
        """The likelihood peaks where the posterior of a flat prior does."""
        if not (found := estimate_in(statement, self.judge.lookup, self.judge.parameters)):
            return None
        setting: Setting | None = self.judge.main
        if found.is_of_the_likelihood:
            flat = Flat(self.problem.laws_of(found.unknown)[0].distribution.support)
            changes = self.assumed.changes.with_law(found.unknown, flat, self.problem)
            setting = self.judge.setting(changes.key, partial(changes.applied, self.problem), PEAK)
        entry = Entry(
            found.statement,
            place,
            changes=self.assumed.changes,
            is_final=setting is not self.judge.main,
        )
        entry.judged = self.judge.judged(entry, setting) if setting else []
        if found.is_of_the_likelihood:  # The right answer would be shown as a posterior's mode.
            entry.judged = [
                j._replace(verdict=replace(j.verdict, answer=None)) for j in entry.judged
            ]
        is_read = entry.judged and entry.at_fault.reading
        return entry if entry.is_right or (is_read and found.is_labelled) else None

    def _usual_subject(self, statement: Statement) -> list[Piece]:
        names = self.judge.parameters
        return [Piece("text", names[0].name, statement.at)] if len(names) == 1 else []

    def _entry(self, statement: Statement, place: int, is_implied: bool = False) -> Entry:
        entry = Entry(
            statement, place, [], None, self.assumed.changes, self.assumed.provided, is_implied
        )
        if statement.error is not None:
            claim = unread(statement.error, statement.line, statement.text)
            entry.judged = [self.judge.main.judged(self.problem, claim, self.judge.reveal)]
        elif not is_implied and (reason := triage.by_its_form(statement)):
            entry.passed_over = reason
        elif is_implied or not self._restates(entry):
            claimed = self.judge.definitions.claim_in(statement)
            entry.statement = claimed or statement
            entry.judged = self.judge.judged(entry, self.judge.main) if claimed else []
            entry.passed_over = (
                self.assumed.why_passed_over(entry) if claimed else triage.DEFINITION
            )
        is_one_equation = statement.chain.links == ["="] and not is_implied
        if entry.judged and is_one_equation and statement.prose.poses and not entry.is_right:
            entry.passed_over = entry.passed_over or triage.POSED
        if entry.judged and not entry.is_right and not entry.passed_over:
            is_a_bound = triage.bounds_a_constant(entry.at_fault.verdict.claim, self.problem)
            entry.passed_over = triage.CONDITION if is_a_bound else None
        is_density = statement.error is None and density_in(statement.sides[0]) is not None
        if entry.passed_over in (triage.DEFINITION, triage.POSED) and is_density:
            renamed = Entry(statement, place)
            if self._second_look.holds_in_other_letters(renamed):
                return renamed
        entry.judged = [] if entry.passed_over else entry.judged
        return entry

    def _restates(self, entry: Entry) -> bool:
        """A second equation for a name is a claim, unless it gives the name a new meaning."""
        if not self.judge.definitions.is_repeated(entry.statement):
            return False
        before = self.judge.definitions.before(entry.place)
        entry.judged = self.judge.judged(entry, self.judge.main, before)
        verdict, reading, _ = entry.judged[0]
        is_near = self.judge.definitions.follows_its_definition(entry.statement, entry.place)
        is_slip = (
            is_near and verdict.outcome is Outcome.WRONG and reading and names_in(reading.sides[0])
        )
        return entry.is_right or bool(is_slip and not self.judge.conflicts(self.assumed.changes))


def _says_more_than_an_answer(entry: Entry) -> bool:
    """Whether it states a law of the model too, or has a fault in the name that it starts with."""
    if entry.is_implied:
        return entry.is_right
    is_wrong = any(judged.verdict.outcome is Outcome.WRONG for judged in entry.judged)
    return is_wrong or "~" in entry.statement.chain.links
