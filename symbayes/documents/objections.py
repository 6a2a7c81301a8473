"""Why a formula that holds in some reading may still not be right as its author meant it.

A formula has many readings, and is right if one holds. One that goes against what the document
says is not the author's, so it makes nothing right and earns no mark.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from sympy import Expr, Rational, Tuple

from symbayes.algebra.indexed import names_in, uses
from symbayes.check import Outcome, Verdict
from symbayes.documents.drafts.conventions import in_dispute, keywords_in
from symbayes.documents.entries import Entry, asks_of, is_a_posterior
from symbayes.documents.judging import PartJudge
from symbayes.documents.laws import has_labelled_densities, subjects_of
from symbayes.documents.lead_up import LeadUp
from symbayes.documents.prose import Prose
from symbayes.documents.settings import (
    Judged,
)
from symbayes.documents.statements import Statement
from symbayes.documents.subjects import is_misnamed
from symbayes.families.base import Family
from symbayes.families.counts.negative_binomial import NegativeBinomial
from symbayes.families.written import Flat
from symbayes.model.claims import LawClaim
from symbayes.model.questions import Ask, Kind
from symbayes.notation.formulas.calculus import OF_ONE

_LABELLED = "Its densities have labels, as a mixture's parts do, that the model doesn't explain."
_UNCHANGED = "It holds for the first model, but the words of its part may ask about another."
_OF_THE_PRIOR = "It holds for the prior, but the words before it speak of the posterior."
_CONCLUDING = r"^(so|thus|hence|therefore|we get|we obtain),?$"
_ANY = "It was read as a constant, and any would pass for the density of a flat prior."
_MARGINAL = r"\bmarginal|\bintegrat\w+ (?:\S+ )?out"
_LOSSES = r"\b(absolute|zero.one|0.1|linex|weighted|linear|asymmetric)\b[\w -]{0,12}\bloss"
_CUT = r"\W*(?:truncated|restricted|cut)\b"
_DESCRIPTION = re.compile(
    r"[ ,(]*(?:(?:with|where|and|the|an?) )*(?P<word>shape|rate|scale|mean|variance|precision)"
    r"(?: parameter)?(?: is| of| ?=)? \$?(?P<value>\d+(?:\.\d+)?)\$?(?=[.,;)]?(?:\s|$))"
)
_ORDER = re.compile(r"\((?:shape, scale|scale, shape)\)", re.IGNORECASE)
_OTHER_CHANCE = "It holds with 1 - p for p, as some books write a negative binomial."
_DENIED = "It holds as it was read, but the words around it seem to deny it."
_MISNAMED = "It holds as it was read, but the words around it call it something else."
_UNTESTED = "Its arithmetic holds, but it was not seen to be what the words around it call it."
_TOUCHED = "A sign or a number beside it seems to be part of it. Put all of it between the dollars."


class Objections:
    """`words` are the prose of the exercise."""

    def __init__(self, judge: PartJudge, lead_up: LeadUp, words: str) -> None:
        self.judge, self.lead_up, self.words = judge, lead_up, words

    def heeded(self, entry: Entry, judged: Judged) -> Judged:
        verdict, reading, setting = judged
        if reading and entry.statement.prose.sentence.is_touched:
            return Judged(verdict.in_doubt(_TOUCHED), None, setting)
        if reading and verdict.outcome is Outcome.WRONG and _holds_with_the_other_chance(judged):
            return Judged(verdict.in_doubt(_OTHER_CHANCE), None, setting)
        if reading is None or verdict.outcome is Outcome.WRONG:
            return judged
        is_right = verdict.outcome is Outcome.RIGHT
        found = chain(
            self._to_a_right_one(entry, judged) if is_right else (),
            self._to_its_reading(entry, judged, reading.sides),
        )
        if (objection := next(found, None)) is None:
            return judged
        return Judged(verdict.in_doubt(objection) if is_right else verdict, None, setting)

    def _to_a_right_one(self, entry: Entry, judged: Judged) -> Iterator[str]:
        judge, prose = self.judge, entry.statement.prose
        if asks_of(judged) and has_labelled_densities(entry.statement, judge.lookup):
            yield _LABELLED
        if (
            _family_of(judged) is not None
            and judged.verdict.matched != "prior"
            and re.match(_CUT, prose.sentence.tail)
        ):
            yield _MISNAMED
        if _is_any_constant(judged):
            yield _ANY
        if (prose.subject or prose.topic) and _is_mere_arithmetic(entry, judged):
            yield _UNTESTED
        is_changed = judged.setting is not judge.main and judge.conflicts(entry.changes)
        is_the_first = not is_changed and is_a_posterior(judged, judge.problem)
        if is_the_first and self.lead_up.has_left_the_model(entry):
            yield _UNCHANGED
        if _concludes_with_the_prior(entry, judged) and self.lead_up.has_asked_for_the_posterior(
            entry
        ):
            yield _OF_THE_PRIOR

    def _to_its_reading(self, entry: Entry, judged: Judged, sides: list[Expr]) -> Iterator[str]:
        prose, verdict = entry.statement.prose, judged.verdict
        if prose.denies:
            yield _DENIED
        if (
            is_misnamed(entry, judged, self.judge.statements[entry.place - 1])
            or _has_another_argument(judged, prose.sentence.argument_named)
            or _has_an_unnamed_convention(judged, self.words)
            or _is_described_otherwise(entry.statement, judged, self.judge.source.text)
            or _has_another_loss(sides[0], prose, self.words)
            or (prose.mentions(_MARGINAL) and _is_given_more(entry.statement, verdict))
            or (prose.speaks_of_the_sample and OF_ONE in verdict.notes)
        ):
            yield _MISNAMED


def _family_of(judged: Judged) -> Family | None:
    """The one that is claimed, with its arguments as they were read."""
    claim = judged.verdict.claim
    law = claim.distribution if isinstance(claim, LawClaim) else None
    return law if isinstance(law, Family) else None


def _is_given_more(statement: Statement, verdict: Verdict) -> bool:
    """Whether it was read as conditional on an unknown that no bar names."""
    has_no_bar = not any(given for _, given in subjects_of(statement))
    is_noted = any(note.endswith((" is given", " are given")) for note in verdict.notes)
    return is_noted or (verdict.matched == "model" and has_no_bar)


def _is_mere_arithmetic(entry: Entry, judged: Judged) -> bool:
    """Whether it has only numbers, and none was compared with what the words say that it is."""
    formulas = Tuple(*(judged.reading.sides if judged.reading else ()))
    return not (entry.is_implied or formulas.has(Ask) or names_in(formulas))


def _concludes_with_the_prior(entry: Entry, judged: Judged) -> bool:
    """Whether it is a summary of the prior, or a law after "so". Working may restate the prior."""
    if judged.verdict.matched != "prior":
        return False
    is_a_law = all(ask.kind in (Kind.DENSITY, Kind.LAW) for ask in asks_of(judged)[:1])
    is_bare = not any(given for _, given in subjects_of(entry.statement))
    return not is_a_law or (is_bare and entry.statement.prose.mentions(_CONCLUDING))


def _is_any_constant(judged: Judged) -> bool:
    """Whether a flat prior is all that makes it right. Authors write one as 1, or as a letter."""
    verdict, reading, setting = judged
    if verdict.outcome is not Outcome.RIGHT or verdict.matched != "prior" or reading is None:
        return False
    ask, last, problem = reading.sides[0], reading.sides[-1], setting.problem
    if not (isinstance(ask, Ask) and ask.kind is Kind.DENSITY) or last == 1 or last.is_Symbol:
        return False
    laws = [law.distribution for law in problem.laws if uses(ask.args[1], law.variable)]
    is_constant = not (last.has(Ask) or uses(last, *problem.variables))
    return is_constant and all(type(law) is Flat for law in laws)


def _has_another_loss(first: Expr, prose: Prose, words: str) -> bool:
    """A Bayes estimate is the posterior mean only under squared error."""
    is_mean = isinstance(first, Ask) and first.kind is Kind.MEAN and prose.mentions("bayes estimat")
    return is_mean and not prose.mentions("squared|quadratic") and bool(re.search(_LOSSES, words))


def _has_another_argument(judged: Judged, keyword: str | None) -> bool:
    """Whether a family was read without the keyword that the words give to an argument."""
    if not keyword or (family := _family_of(judged)) is None:
        return False
    has_it, is_given = (
        any(name.startswith(keyword) for form in forms for name in form)
        for forms in (family.readings, [family.given])
    )
    return has_it and not is_given


def _is_described_otherwise(statement: Statement, judged: Judged, text: str) -> bool:
    """Whether a family, as it was read, lacks a value that "with shape 5 and scale 6" gives it."""
    if (family := _family_of(judged)) is None:
        return False
    at = statement.formula.whole[1]
    while said := _DESCRIPTION.match(text, at):
        own, at = getattr(family, said["word"].removesuffix("iance"), None), said.end()
        digit = Rational(1, 10 ** len(said["value"].partition(".")[2]))
        if (
            isinstance(own, Expr)
            and own.is_Rational
            and abs(own - Rational(said["value"])) >= digit
        ):
            return True
    return False


def _holds_with_the_other_chance(judged: Judged) -> bool:
    """Some books give a negative binomial the chance of what it counts, and not of the rest."""
    claim, setting = judged.verdict.claim, judged.setting
    if not (
        isinstance(claim, LawClaim) and isinstance(law := claim.distribution, NegativeBinomial)
    ):
        return False
    chance = law.given.get("p")
    other = replace(claim, distribution=law.mapped(lambda e: 1 - e if e == chance else e))
    verdict, _ = setting.judge.judged(setting.problem, other, prose=True, outcome_only=True)
    return verdict.outcome is Outcome.RIGHT


def _has_an_unnamed_convention(judged: Judged, words: str) -> bool:
    """Whether it holds only with a keyword that the author never uses, though they use another."""
    family, notes, author = _family_of(judged), judged.verdict.notes, judged.setting.author
    if family is None or not any(note.startswith(f"{family.name} takes") for note in notes):
        return False
    has_two_orders = "shape" in family.given and "scale" in family.given
    if has_two_orders and (orders := _ORDER.findall(judged.setting.source.text)):
        return not any(order.lower() in note for order in orders for note in notes)
    if len(author.conventions.get(str(family.name), ())) == 1:
        return False
    squared = {str(family.square_means)} if family.name in author.writes_squares else set()
    named = (keywords_in(words) | squared) & in_dispute(family)
    return bool(named) and not any(key.startswith(tuple(named)) for key in family.given)
