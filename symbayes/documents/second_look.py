"""A statement that is not right as it stands: for other values, in other letters, or in doubt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise

from sympy import Integer, Symbol, Tuple

from symbayes.algebra.indexed import names_in, uses
from symbayes.algebra.matrices import name_of, without_shape
from symbayes.check import Outcome
from symbayes.check.links import Link, written_names
from symbayes.check.senses import first_entries
from symbayes.check.verdicts import Counterexample
from symbayes.documents import triage
from symbayes.documents.entries import Entry, are_right, asks_of
from symbayes.documents.judging import NO_MODEL, PartJudge, is_normal
from symbayes.documents.laws import density_in, laws_stated_by, letters_in, subjects_of
from symbayes.documents.lead_up import LeadUp
from symbayes.documents.matching import Author
from symbayes.documents.phrases import follows_an_approximation
from symbayes.documents.prose import (
    describes_a_prior,
    families_named_in,
    poses_an_equation,
    updates_the_prior,
    words_of,
)
from symbayes.documents.recalled import models_recalled
from symbayes.documents.sentences import FORMULA
from symbayes.documents.settings import (
    Changes,
    Judged,
    Setting,
    by_rows,
    of_one_observation,
)
from symbayes.documents.statements import Statement
from symbayes.families.base import Family
from symbayes.model.claims import ChainClaim, LawClaim
from symbayes.model.instances import instance
from symbayes.model.questions import Ask, Kind, asks_in
from symbayes.notation.latex.pieces import Piece, within

_OTHER_VALUES = "the values and the prior are those that the document gives"
_ONE_OBSERVATION = "there is one observation"
_ONE_ROW = "the values are those of one row of `vary`"
_USUAL = "that is not as the document defines it"
_NOT_PLAIN = "It fails for the model, but its sentence has words that may change what it is about."
_LEAD_NOT_PLAIN = "It fails for the model, but the words before it may have changed the model."
_MOST_ROWS = 12
"""An exercise asks for no more by hand."""
_NAMED_WITHIN = 600
"""Characters before a recalled density in which its family is named: a paragraph or a slide."""
_IN_GENERAL_FORMULAS = ("0", "1", "2", "4")
"""The numbers that squares, halves and logarithms bring in."""


class SecondLook:
    """`changes` are all that the exercise makes to its model."""

    def __init__(self, judge: PartJudge, entries: Sequence[Entry], changes: Changes) -> None:
        self.judge, self.problem = judge, judge.problem
        self.entries, self.changes = entries, changes

    @cached_property
    def lead_up(self) -> LeadUp:
        return LeadUp(self.entries, self.judge.statements, self.judge.source.text)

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
                doubt := self._doubt(entry, judged, is_wrong_too)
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
        """The sentence may go on to give the support, as in "$p(θ | x) ∝ …$ for $θ > m$"."""
        after = next((e.statement for e in self.entries if e.place == entry.place + 1), None)
        if not (after and after.has_relation and after.prose.qualifies) or after.chain.links:
            return False
        on = Piece("sign", "on", after.at)
        whole = entry.statement.saying([*entry.statement.chain.pieces, on, *after.chain.pieces])
        found = self.judge.judged(replace(entry, statement=whole), self.judge.main)
        example = entry.at_fault.verdict.counterexample
        if are_right(found) or (example and example.left == 0):
            entry.judged = found
        return entry.is_right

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
        judge, start = self.judge, max(entry.statement.at - _NAMED_WITHIN, 0)
        named = families_named_in(words_of(judge.source.text[start : entry.statement.at]))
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

    def _doubt(self, entry: Entry, judged: Judged, is_wrong_too: bool) -> str | None:
        verdict, reading, _ = judged
        is_a_law = isinstance(verdict.claim, LawClaim)
        is_named = is_a_law and not entry.statement.prose.may_name_another_subject
        if entry.statement.is_inferred or (entry.is_implied and not is_named):
            return "It fails if it is what the words before it seem to say."
        if entry.statement.prose.runs_into_it and (verdict.step or 1) == 1 and not asks_of(judged):
            return "It fails, but its left side may be the end of the words before it."
        step = reading.steps[(verdict.step or 1) - 1] if reading else None
        link = step.links[0] if step else None
        is_fitted = is_normal(verdict.claim) and (
            entry.statement.prose.mentions("approximately")
            or follows_an_approximation(entry.statement, self.judge.source.text)
        )
        if is_fitted:
            return "It is not exact, but the words before it may call it an approximation."
        if link and _is_cut_short(link, verdict.counterexample):
            return "Its decimal is cut short and not rounded."
        if isinstance(verdict.claim, LawClaim) and self._has_another_order(verdict.claim):
            return "It fails, but the author's prior has this family's arguments in another order."
        if self._follows_a_recalled_law(entry) or self._holds_of_a_parameter(entry):
            return "It fails for the model, but it may be a general fact in the data's letter."
        densities = (ask for ask in asks_of(judged) if ask.kind is Kind.DENSITY)
        if any({*map(without_shape, ask.operands)} & {*ask.given} for ask in densities):
            return "It fails, but as it was read, a variable is given itself."
        if entry.statement.prose.limits:
            return "It fails in general, but the words around it may limit it to a case."
        if not entry.statement.prose.sentence.is_plain and _is_a_result(entry, judged, link):
            return f"{_NOT_PLAIN} {verdict.reason}"
        is_of_the_model = link is not None and Tuple(*link.sides).has(Ask)
        is_result = _is_a_result(entry, judged, link)
        if is_of_the_model and not self.lead_up.is_plain(
            entry, self.problem, is_result, is_drafted=self.judge.model.text is not None
        ):
            return f"{_LEAD_NOT_PLAIN} {verdict.reason}"
        if not is_of_the_model and link and self._may_be_solved(entry, link):
            return "It is no identity, but the words before it may pose it as an equation."
        if verdict.claim.interpretation.about == "prior" and self._follows_an_update(entry):
            return "It fails for the model's prior, but an earlier posterior may be meant."
        if link and (unmeant := self._unmeant(entry, judged, link)):
            return unmeant
        if link is None or not self.judge.conflicts(entry.changes):
            return None
        right = Tuple(*link.law.expressions) if link.law else link.right
        rests_on_model = link.left.has(Ask) or names_in(link.left) & self.judge.tester.cases.valued
        if rests_on_model and not (is_wrong_too and names_in(right) - {*map(name_of, link.moving)}):
            return (
                "It fails for the model, but the document has given other values or another prior."
            )
        return None

    def _may_be_solved(self, entry: Entry, link: Link) -> bool:
        """After "set the derivative to zero", an equation in an unknown says which value it has."""
        start = max(entry.statement.at - _NAMED_WITHIN, 0)
        is_posed = poses_an_equation(words_of(self.judge.source.text[start : entry.statement.at]))
        has_unknown = [uses(side, *self.problem.unknowns) for side in link.sides]
        return is_posed and sum(has_unknown) == 1 and not link.moving

    def _unmeant(self, entry: Entry, judged: Judged, link: Link) -> str | None:
        """A letter or a value on which the failure rests, and which the author may not mean."""
        verdict, judge = judged.verdict, self.judge
        densities = ((side[0].text, density_in(side)) for side in entry.statement.sides if side)
        is_unasked = not asks_of(judged) and any(
            density and head not in judge.author.functions and triage.is_simple(density[0])
            for head, density in densities
        )
        if is_unasked:
            return "It fails, but what looks like a density in it was read as a product."
        if letter := _in_two_fonts(entry.statement):
            return f"It fails, but its script {letter} was read as the plain one."
        if typo := next(self._garbled_definitions(entry), None):
            return f"It fails, but a / may be missing after the 1 of line {typo.line}."
        example = verdict.counterexample
        drawn = set(example.values if example else ()) - {*self.problem.variables}
        written = written_names(Tuple(*link.law.expressions) if link.law else link.right)
        lacking = drawn - written if link.left.has(Ask) else set()
        used = {name.name for name in verdict.definitions}
        for each in judge.definitions.in_force(entry.place):
            is_lent = each.place < judge.first
            if each.new.name in used and (is_lent or (each.is_a_number and lacking)):
                return (
                    f"It fails with the {each.new.name} of line {each.equation.line}, "
                    "which may be another."
                )
        if lacking and not entry.statement.prose.sentence.is_plain:
            return _NOT_PLAIN
        priors = (law for name in judge.parameters for law in self.problem.laws_of(name))
        letters = drawn & {name for law in priors for name in law.distribution.names}
        if letters and letters <= lacking and self._follows_a_prior_in_words(entry):
            return "It fails, but it has none of the prior's letters, and another may be meant."
        return None

    def _garbled_definitions(self, entry: Entry) -> Iterator[Statement]:
        """Those of its letters that begin with a factor of 1, as ω = 1σ² does."""
        letters = {x.name for x in letters_in(entry.statement.chain.pieces)}
        for each in self.judge.statements[: entry.place]:
            if each.chain.links == ["="] and triage.is_simple(each.sides[0]) and each.sides[1][1:]:
                name, (first, second, *_) = each.sides
                is_product = first[:2] == ("number", "1") and second.kind in ("letter", "word")
                if is_product and any(x.name in letters for x in letters_in(name)):
                    yield each

    def _follows_a_prior_in_words(self, entry: Entry) -> bool:
        start = max(self.entries[0].statement.at - _NAMED_WITHIN, 0)
        return describes_a_prior(words_of(self.judge.source.text[start : entry.statement.at]))

    def _follows_an_update(self, entry: Entry) -> bool:
        start = max(entry.statement.at - _NAMED_WITHIN, 0)
        return updates_the_prior(words_of(self.judge.source.text[start : entry.statement.at]))

    def _follows_a_recalled_law(self, entry: Entry) -> bool:
        """Whether its sentence gives the data a prior's family, as in "if x ~ Beta(a, b), then"."""
        back = entry.statement.prose.before.count(FORMULA)
        sentence = (e for e in self.entries if entry.place - back <= e.place <= entry.place)
        families = {law.variable: type(law.distribution) for law in self.problem.laws}
        of_priors = {families[name] for name in self.judge.parameters}
        return any(
            (name := self.judge.lookup(law.variable.name)) in self.problem.data
            and law.family in of_priors - {families[name]}
            and not any(self.judge.lookup(x.name) in families for x in letters_in(law.given))
            for each in sentence
            for law in laws_stated_by(each.statement)
        )

    def _holds_of_a_parameter(self, entry: Entry) -> bool:
        """Whether it is true with θ for x, as the E(X) = a/(a + b) of any table of families is."""
        judge = self.judge
        names = {x.name: judge.lookup(x.name) for x in letters_in(entry.statement.chain.pieces)}
        letters = [letter for letter, name in names.items() if name in self.problem.data]
        if not (letters and asks_of(entry.at_fault)) or {*names.values()} & {*judge.parameters}:
            return False
        renamings = (judge.author.renamed | dict.fromkeys(letters, n) for n in judge.parameters)
        authors = (replace(judge.author, renamed=each) for each in renamings)
        return any(
            are_right(judge.judged(entry, Setting(judge.model, author, judge.source)))
            for author in authors
        )

    def _has_another_order(self, claim: LawClaim) -> bool:
        """Whether the author gives a law of the model with its two arguments exchanged."""
        kind = type(claim.distribution)
        own = [law.distribution for law in self.problem.laws]
        stated = [law for entry in self.entries for law in entry.changes.laws.values()]
        arguments = [
            {
                tuple(law.given.values())
                for law in laws
                if isinstance(law, Family) and type(law) is kind
            }
            for laws in (own, stated)
        ]
        return any(each[::-1] in arguments[1] - arguments[0] for each in arguments[0])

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
        for earlier in reversed([each for each in self.entries if each.place <= entry.place]):
            if earlier is not entry and self._has_a_sample(earlier.statement):
                return False
            if earlier.statement.prose.speaks_of_one_observation:
                return True
        has_data = any(
            self.judge.lookup(x.name) in self.problem.data
            for x in letters_in(entry.statement.sides[-1])
        )
        is_first = entry is self.entries[0]
        return not self._has_a_sample(entry.statement) and (has_data or not is_first)

    def _has_a_sample(self, statement: Statement) -> bool:
        """Whether it has an index, a sample size, or a numbered entry of the data."""
        return any(
            x.indices
            or x.name in ("n", "N")
            or ("_" in x.name and self.judge.lookup(x.name.partition("_")[0]) in self.problem.data)
            for x in letters_in(statement.chain.pieces)
        )


def _is_a_result(entry: Entry, judged: Judged, link: Link | None) -> bool:
    """Whether it rests on the model, and is more than working, in which a slip may still show.

    Other data or another prior change a result just as a slip does: by one, or by a swap.
    """
    asks = asks_in(Tuple(*link.sides)) if link else []
    is_working = isinstance(judged.verdict.claim, ChainClaim) and any(
        ask.kind in (Kind.DENSITY, Kind.LIKELIHOOD) for ask in asks
    )
    is_working &= entry.statement.formula.is_displayed
    return bool(asks) and (entry.statement.prose.sentence.may_change_the_model or not is_working)


def _in_two_fonts(statement: Statement) -> str | None:
    """A letter that stands both in script and plain. Before a bracket it is a family's name."""
    pieces = [*within(statement.chain.pieces)]
    plain = {piece.text for piece in pieces if piece.kind == "word" and not piece.font}
    factors = (p for p, after in pairwise(pieces) if not after.is_bracket)
    return next((p.text for p in factors if p.font == "mathcal" and p.text in plain), None)


def _is_cut_short(link: Link, example: Counterexample | None) -> bool:
    if example is None or link.last_digit is None or isinstance(example.left, list):
        return False
    return bool(0 < abs(example.left) - abs(example.right) < 10.0**link.last_digit)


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
