"""Why a formula that fails as it was read may still be what its author meant."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from sympy import Tuple

from symbayes.algebra.indexed import names_in, uses
from symbayes.algebra.matrices import name_of, without_shape
from symbayes.check.links import Link, written_names
from symbayes.check.verdicts import Counterexample
from symbayes.documents import triage
from symbayes.documents.entries import Entry, are_right, asks_of
from symbayes.documents.judging import PartJudge, is_normal
from symbayes.documents.laws import density_in, laws_stated_by, letters_in
from symbayes.documents.lead_up import LeadUp
from symbayes.documents.phrases import follows_an_approximation
from symbayes.documents.prose import (
    describes_a_prior,
    poses_an_equation,
    updates_the_prior,
)
from symbayes.documents.sentences import FORMULA
from symbayes.documents.settings import (
    Judged,
    Setting,
)
from symbayes.documents.statements import Statement
from symbayes.families.base import Family
from symbayes.model.claims import ChainClaim, LawClaim
from symbayes.model.questions import Ask, Kind, asks_in
from symbayes.notation.latex.pieces import within

_NOT_PLAIN = "It fails for the model, but its sentence has words that may change what it is about."
_THOUSANDS = re.compile(r"[=/] *\d{1,3},\d{3}(?!\d)")
_LEAD_NOT_PLAIN = "It fails for the model, but the words before it may have changed the model."


class Misreadings:
    def __init__(self, judge: PartJudge, entries: Sequence[Entry], lead_up: LeadUp) -> None:
        self.judge, self.problem = judge, judge.problem
        self.entries, self.lead_up = entries, lead_up

    def doubt(self, entry: Entry, judged: Judged, is_wrong_too: bool) -> str | None:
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
        is_result = _is_a_result(entry, judged, link)
        if is_result and not entry.statement.prose.sentence.is_plain:
            return f"{_NOT_PLAIN} {verdict.reason}"
        is_of_the_model = link is not None and Tuple(*link.sides).has(Ask)
        if is_of_the_model and not self.lead_up.is_plain(entry, is_result):
            return f"{_LEAD_NOT_PLAIN} {verdict.reason}"
        if is_of_the_model and self.lead_up.has_narrowed_the_model(entry):
            return "It fails in general, but a formula before it may limit it to a case."
        is_outside = verdict.counterexample is not None and verdict.counterexample.left == 0
        if is_outside and self.lead_up.has_bounded_an_unknown(entry):
            return "It fails outside the support, which a condition before it may be meant to give."
        if not is_of_the_model and link and self._may_be_solved(entry, link):
            return "It is no identity, but the words before it may pose it as an equation."
        if verdict.claim.interpretation.about == "prior" and updates_the_prior(
            self.lead_up.words_before(entry)
        ):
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
        is_posed = poses_an_equation(self.lead_up.words_before(entry))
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
        if _THOUSANDS.search(
            judge.source.text, entry.statement.formula.start, entry.statement.formula.end
        ):
            return "It fails, but a comma in its formula may mark thousands."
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
        if (
            letters
            and letters <= lacking
            and describes_a_prior(self.lead_up.words_before(entry, self.entries[0]))
        ):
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
