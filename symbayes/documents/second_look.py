"""A statement that is not right as it stands: for other values, or in other letters."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from sympy import Integer, Symbol

from symbayes.check import Outcome
from symbayes.check.senses import first_entries
from symbayes.documents import triage
from symbayes.documents.entries import Entry, are_right, asks_of
from symbayes.documents.judging import NO_MODEL, PartJudge
from symbayes.documents.laws import density_in, letters_in, subjects_of
from symbayes.documents.lead_up import LeadUp
from symbayes.documents.matching import Author
from symbayes.documents.misreadings import Misreadings
from symbayes.documents.prose import (
    families_named_in,
)
from symbayes.documents.recalled import models_recalled
from symbayes.documents.settings import (
    Changes,
    Judged,
    Setting,
    by_rows,
    of_one_observation,
)
from symbayes.documents.statements import Statement
from symbayes.model.claims import ChainClaim
from symbayes.model.instances import instance
from symbayes.notation.latex.pieces import Piece, within

_OTHER_VALUES = "the values and the prior are those that the document gives"
_ONE_OBSERVATION = "there is one observation"
_ONE_ROW = "the values are those of one row of `vary`"
_USUAL = "that is not as the document defines it"
_CUT_SHORT = "It holds as it stands, but not with the condition after it as its support."
_MOST_ROWS = 12
"""An exercise asks for no more by hand."""
_IN_GENERAL_FORMULAS = ("0", "1", "2", "4")
"""The numbers that squares, halves and logarithms bring in."""


class SecondLook:
    """`changes` are all that the exercise makes to its model."""

    def __init__(self, judge: PartJudge, entries: Sequence[Entry], changes: Changes) -> None:
        self.judge, self.problem = judge, judge.problem
        self.entries, self.changes = entries, changes

    @cached_property
    def lead_up(self) -> LeadUp:
        return LeadUp(self.entries, self.judge)

    def reconsider(self, entry: Entry) -> None:
        if self._holds_on_its_support(entry):
            return
        others = []
        for setting in self._other_settings(entry):
            others.append(found := self.judge.judged(entry, setting))
            # The same model, written another way, may refute what it alone can read.
            is_same = not setting.note and entry.at_fault.verdict.outcome is Outcome.UNDECIDED
            if are_right(found) or (is_same and found[0].verdict.outcome is Outcome.WRONG):
                entry.judged = found
                break
        if not (entry.statement.error or entry.statement.is_inferred or entry.is_right):
            self._without_the_model(entry)
        if not entry.statement.error and entry.at_fault.verdict.outcome is Outcome.UNDECIDED:
            self._as_recalled(entry)
        if entry.at_fault.verdict.claim.interpretation.is_guess and not entry.is_right:
            self._before_the_guess(entry)
        is_foreign = not entry.changes.laws.keys().isdisjoint(self.problem.data)
        if is_foreign and any(asks_of(judged) for judged in entry.judged):
            entry.judged, entry.passed_over = [], triage.OTHER_MODEL
            return
        is_wrong_too = bool(others) and any(j.verdict.outcome is Outcome.WRONG for j in others[0])
        for k, judged in enumerate(entry.judged):
            if judged.verdict.outcome is Outcome.WRONG and (
                doubt := Misreadings(self.judge, self.entries, self.lead_up).doubt(
                    entry, judged, is_wrong_too
                )
            ):
                entry.judged[k] = judged._replace(verdict=judged.verdict.in_doubt(doubt))

    def _before_the_guess(self, entry: Entry) -> None:
        """A guess further down a chain has no bearing on the link that fails."""
        verdict, reading, setting = entry.at_fault
        if not (reading and verdict.step and verdict.outcome is Outcome.UNDECIDED):
            return
        pieces = entry.statement.chain.pieces
        links = [place for place, piece in enumerate(pieces) if piece.kind == "link"]
        for end in links[reading.steps[verdict.step - 1].place :][:1]:
            start = replace(entry, statement=entry.statement.saying(pieces[:end]))
            found = self.judge.judged(start, setting)
            if found[0].verdict.outcome is Outcome.WRONG:
                entry.judged = found

    def _holds_on_its_support(self, entry: Entry) -> bool:
        found, example = self._on_its_support(entry), entry.at_fault.verdict.counterexample
        if found and (are_right(found) or (example and example.left == 0)):
            entry.judged = found
        return entry.is_right

    def hold_to_its_support(self, entry: Entry) -> None:
        """A density that is right as it stands is not so on a range that cuts it short."""
        found = self._on_its_support(entry) if density_in(entry.statement.sides[0]) else []
        for judged in () if are_right(found) else found:
            if judged.reading and judged.reading.steps[-1].links[0].density:
                entry.judged = [judged._replace(verdict=judged.verdict.in_doubt(_CUT_SHORT))]

    def _on_its_support(self, entry: Entry) -> list[Judged]:
        """The sentence may go on to give the support, as in "$p(θ | x) ∝ …$ for $θ > m$"."""
        after = next(iter(self.judge.statements[entry.place + 1 : entry.place + 2]), None)
        if not (after and after.has_relation and after.prose.qualifies) or after.chain.links:
            return []
        on = Piece("sign", "on", after.at)
        whole = entry.statement.saying([*entry.statement.chain.pieces, on, *after.chain.pieces])
        return self.judge.judged(replace(entry, statement=whole), self.judge.main)

    def holds_in_other_letters(self, entry: Entry) -> bool:
        own = replace(self.judge.author, functions={})
        for author in own.with_other_letters(entry.statement, self.problem, self.judge.lookup):
            if are_right(
                found := self.judge.judged(
                    entry, Setting(self.judge.model, author, self.judge.source)
                )
            ):
                entry.judged = found
                return True
        return False

    def _as_recalled(self, entry: Entry) -> None:
        judge, named = self.judge, families_named_in(self.lead_up.words_before(entry))
        for text in models_recalled(entry.statement, named, judge.lookup):
            if model := judge.models.of_text(text, ()):
                setting = Setting(model, Author(), judge.source, f"it recalls that {text}")
                if are_right(found := judge.judged(entry, setting, ())):
                    entry.judged = found
                    return

    def _without_the_model(self, entry: Entry) -> None:
        """What fails or can't be read in the model's letters may be a general rule."""
        statement, lookup, is_unread = entry.statement, self.judge.lookup, _is_unread(entry)
        if (is_unread or density_in(statement.sides[0])) and self.holds_in_other_letters(entry):
            return
        if not (is_unread or (entry.at_fault.verdict.definitions and not asks_of(entry.at_fault))):
            return
        model = self.judge.models.empty([statement], self.judge.source)
        setting = Setting(
            model, Author(functions=self.judge.author.functions), self.judge.source, NO_MODEL
        )
        subject, _ = density_in(statement.sides[0]) or ((), ())
        is_foreign = subject and not any(lookup(x.name) for x in letters_in(subject))
        if is_foreign and statement.chain.links[1:] and statement.chain.links[0] == "=":
            if not any(letters_in(statement.chain.pieces[len(statement.sides[0]) :])):
                return  # Sound arithmetic doesn't make it that probability.
            # The first link only says which density is meant.
            statement = statement.saying(statement.chain.pieces[len(statement.sides[0]) + 1 :])
        given = (x.name for _, after in subjects_of(statement) for x in letters_in(after))
        if any(lookup(name) in self.problem.variables for name in given):
            return  # Without the model, a variable after a bar would be a mere label.
        found = self.judge.judged(
            replace(entry, statement=statement), setting, None if is_unread else ()
        )
        outcomes = {judged.verdict.outcome for judged in found}
        if outcomes == {Outcome.RIGHT} or (is_unread and Outcome.UNDECIDED not in outcomes):
            entry.judged = found

    def _other_settings(self, entry: Entry) -> Iterator[Setting]:
        later = replace(entry.changes, values={**self.changes.values, **entry.changes.values})
        following = (e.changes for e in self.entries if e.place > entry.place and e.judged)
        # Values may be given after they are used, as in "… = 0.6, where n = 10".
        coming = [later, next(following, self.changes)] * _has_numbers_put_in(entry.statement)
        found = [
            self.judge.setting(changes.key, partial(changes.applied, self.problem), _OTHER_VALUES)
            for changes in (entry.changes, entry.changes.uncut, *coming)
            if changes.values or changes.laws
        ]
        found += [
            self.judge.setting(k, partial(instance, replace(self.problem, rows=()), row), _ONE_ROW)
            for k, row in enumerate(self.problem.rows[:_MOST_ROWS])
        ]
        for size, count in self._first_observations(entry):
            fewer = partial(instance, self.problem, {size: Integer(count)})
            found.append(self.judge.setting((size, count), fewer, ""))
        if entry.at_fault.verdict.definitions and (
            author := self.judge.author.with_usual_statistics(entry.statement, self.problem)
        ):
            found.append(Setting(self.judge.model, author, self.judge.source, _USUAL))
        if any(letter.indices for letter in letters_in(entry.statement.chain.pieces)):
            found.append(self.judge.setting("rows", partial(by_rows, self.problem), ""))
        elif self._may_be_of_one_observation(entry):
            one = partial(of_one_observation, self.problem)
            found.append(self.judge.setting("one", one, _ONE_OBSERVATION))
        return filter(None, dict.fromkeys(found))

    def _first_observations(self, entry: Entry) -> Iterator[tuple[Symbol, int]]:
        """To be given y₁ and y₂ of a sample of any size is to have a sample of two."""
        for ask in asks_of(entry.at_fault)[:1]:
            for name, count in first_entries(ask).items():
                size, *others = self.problem.shapes[name]
                is_open = size.is_Symbol and size not in self.judge.tester.cases.valued
                yield from [(size, count)] * (is_open and not others and name in self.problem.data)

    def _may_be_of_one_observation(self, entry: Entry) -> bool:
        """A lost n looks the same, so the author must say so, or not have brought a sample in."""
        if entry.statement.prose.speaks_of_the_sample:
            return False
        for earlier in reversed([*self.lead_up.before(entry), entry]):
            if earlier is not entry and self._has_a_sample(earlier.statement):
                return False
            if earlier.statement.prose.speaks_of_one_observation:
                return True
        has_data = any(
            self.judge.lookup(x.name) in self.problem.data
            for x in letters_in(entry.statement.sides[-1])
        )
        return entry.place < self._sample_from and (has_data or entry is not self.entries[0])

    @cached_property
    def _sample_from(self) -> float:
        return next((e.place for e in self.entries if self._has_a_sample(e.statement)), math.inf)

    def _has_a_sample(self, statement: Statement) -> bool:
        """Whether it has an index, a sample size, or a numbered entry of the data."""
        return any(
            x.indices
            or x.name in ("n", "N")
            or ("_" in x.name and self.judge.lookup(x.name.partition("_")[0]) in self.problem.data)
            for x in letters_in(statement.chain.pieces)
        )


def _has_numbers_put_in(statement: Statement) -> bool:
    """Whether its last side has no letters, or a number that a general formula would not."""
    last = statement.sides[-1]
    numbers = (piece.text for piece in within(last) if piece.kind == "number")
    return not any(letters_in(last)) or any(
        number not in _IN_GENERAL_FORMULAS for number in numbers
    )


def _is_unread(entry: Entry) -> bool:
    """Whether some side was not read, or a letter was not known."""
    verdict, reading, _ = entry.at_fault
    gaps = verdict.claim.unread if isinstance(verdict.claim, ChainClaim) else ()
    is_vague = verdict.outcome is Outcome.UNDECIDED and any(subjects_of(entry.statement))
    return reading is None or is_vague or not all(side.is_in_words for side in gaps)
