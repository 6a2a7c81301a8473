"""Answers whose question is in the words before them, as in "the Bayes factor is 4.6".

The words only choose among the exercise's own questions. So such an answer may be right, and earn
that question's mark, but one that fails is never more than undecided.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sympy import Basic

from symbayes.algebra.indexed import Element, uses
from symbayes.algebra.matrices import name_of
from symbayes.documents.implied import is_a_family
from symbayes.documents.judging import PartJudge
from symbayes.documents.laws import density_in
from symbayes.documents.phrases import Phrase, Shape, phrase_before
from symbayes.documents.prose import Prose
from symbayes.documents.sentences import FORMULA
from symbayes.documents.statements import Statement
from symbayes.documents.triage import is_simple
from symbayes.errors import SymbayesError
from symbayes.model.conformity import worked_out
from symbayes.model.problem import Problem
from symbayes.model.questions import APPROXIMATIONS, LAW_KINDS, Ask, Kind, Scope
from symbayes.notation.latex import tree_of_chain
from symbayes.notation.latex.margins import ends_of
from symbayes.notation.latex.pieces import ORDERS, Piece, Pieces, sides_of, split, within

_FIRST_OF_TWO = re.compile(rf"(?: (?:from|between))? {FORMULA} (?:and|to)$")
_SECOND_FOLLOWS = re.compile(rf"(?:and|to) {FORMULA}")
_LEADS_ON = r"(\b(is|are|be|get|gives?|obtain|approximately|about|so|thus|hence)|:)$"
_ABOUT_A_NAME = (Kind.INTERVAL, Kind.HDI, Kind.QUANTILE)
"""These are understood from the words alone, where the exercise doesn't ask for them."""


class Answer(NamedTuple):
    """The statement with its question before it: all of it, and its last side alone."""

    whole: Statement
    last: Statement
    is_announced: bool


def answers_in(judge: PartJudge, statements: Sequence[Statement], place: int) -> Iterator[Answer]:
    """One for each question that the statement may answer."""
    statement = statements[place]
    pieces, prose = _as_one_chain(statements, place)
    sides = sides_of(pieces)
    is_plain = all(sides) and {p.text for p in pieces if p.kind == "link"} <= {"=", "approx"}
    if statement.error or not is_plain or any(p.is_sign(*ORDERS, "|", "on") for p in pieces):
        return
    if density_in(sides[0]) or any(piece.is_sign("|") for piece in within(sides[0])):
        return  # It says for itself what it is.
    asked_for = {ask.kind for ask in _asked_in(judge.problem)}
    phrase = phrase_before(statement, prose, judge.source.text, _shapes_of(sides[-1]), asked_for)
    is_result = statement.formula.is_displayed or prose.mentions(_LEADS_ON)
    if phrase is None or not (phrase.is_announced or is_result):
        return
    for question in _questions(judge, phrase, statements[:place]):
        name = _name_for(question, judge)
        link = "~" if question.kind in LAW_KINDS else "="
        asked = Piece("text", name, statement.at), Piece("link", link, statement.at)
        whole, last = (
            replace(statement.saying([*asked, *each]), is_inferred=True)
            for each in (_without_its_name(pieces), sides[-1])
        )
        yield Answer(whole, last, phrase.is_announced)


def _name_for(question: Ask, judge: PartJudge) -> str:
    """A word that stands for the question from now on, as a letter of the author's would."""
    roles = judge.author.roles
    name = next((name for name, meanings in roles.items() if meanings == [question]), None)
    name = name or f"the question {len(roles)}"
    roles[name] = [question]
    return name


def _as_one_chain(statements: Sequence[Statement], place: int) -> tuple[list[Piece], Prose]:
    """What it answers with, and the words that lead to that.

    `θ ∈ (a, b)`, `a < θ < b` and "from a to b" are all one list.
    """
    statement = statements[place]
    pieces, prose = statement.chain.pieces, statement.prose
    if place and (first := _FIRST_OF_TWO.search(prose.before)):
        parts = [each.sides[-1] for each in statements[place - 1 : place + 1]]
        return [_listed(parts, statement.at)], prose._replace(before=prose.before[: first.start()])
    if _SECOND_FOLLOWS.match(prose.after):
        return [], prose
    if statement.chain.links == ["~"] and is_simple(statement.sides[0]):
        return statement.sides[1], prose
    if len(parts := split(pieces, "in")) == 2 and is_simple(parts[0]):
        return parts[1], prose
    if len(parts := split(pieces, "<", "<=")) == 3 and is_simple(parts[1]):
        return [_listed(parts[::2], statement.at)], prose
    if len(parts := split(pieces, ",")) > 1 and not statement.chain.links:
        return [_listed(parts, statement.at)], prose
    return pieces, prose


def _listed(parts: Sequence[Pieces], at: int) -> Piece:
    items = [piece for part in parts for piece in (Piece("sign", ",", at), *part)]
    return Piece("group", "()", at, tuple(items[1:]))


def _without_its_name(pieces: Pieces) -> Pieces:
    """The B of `B = m_1/m_0` adds nothing."""
    first, *others = sides_of(pieces)
    is_name = others and is_simple(first) and first[0].kind != "number"
    return pieces[len(first) + 1 :] if is_name else pieces


def _shapes_of(side: Pieces) -> set[Shape]:
    """A family with a subscript may be its quantile."""
    if is_a_family(side):
        return {Shape.LAW, *(Shape.NUMBER for piece in side if piece[:2] == ("script", "_"))}
    is_list = len(side) == 1 and side[0].kind == "group" and split(side[0].items, ",")[1:]
    return {Shape.LIST if is_list or ends_of(side) else Shape.NUMBER}


def _questions(judge: PartJudge, phrase: Phrase, earlier: Sequence[Statement]) -> list[Ask]:
    """The exercise's own that fit the phrase, or else the one that it spells out."""
    problem, subject = judge.problem, _subject(judge, phrase, earlier)
    if "confidence" in phrase.words or (subject is None and Kind.PROBABILITY in phrase.kinds):
        return []
    fitting = [ask for ask in _asked_in(problem) if _fits(ask, phrase, subject, problem)]
    if fitting or phrase.kinds[0] not in _ABOUT_A_NAME or phrase.level is None:
        return sorted(fitting, key=lambda ask: phrase.kinds.index(ask.kind))
    if subject is None and len(judge.parameters) == 1 and "predict" not in phrase.words:
        subject = judge.parameters[0]
    if subject is None or (name_of(subject) in problem.shapes and not subject.has(Element)):
        return []
    return [Ask.of(kind, subject, phrase.level, scope=phrase.scope) for kind in phrase.kinds]


def _asked_in(problem: Problem) -> list[Ask]:
    questions = (problem.written_out(find.question) for find in problem.finds)
    return [question for question in questions if isinstance(question, Ask)]


def _fits(ask: Ask, phrase: Phrase, subject: Basic | None, problem: Problem) -> bool:
    if ask.kind.form.binds:
        return ask.kind in phrase.kinds
    if ask.kind is Kind.LAW and ask.scope not in APPROXIMATIONS:
        return False
    if ask.kind not in phrase.kinds or (subject is not None and ask.operands[:1] != (subject,)):
        return False
    is_of_a_parameter = any(
        problem.descendants(n) for n in problem.unknowns if uses(ask.args[1], n)
    )
    if "predict" in phrase.words and is_of_a_parameter:
        return False
    if phrase.level is not None and worked_out(ask.operands[1], problem.values) != phrase.level:
        return False
    return ask.kind.form.of_model or (ask.scope is Scope.PRIOR) == (phrase.scope is Scope.PRIOR)


def _subject(judge: PartJudge, phrase: Phrase, earlier: Sequence[Statement]) -> Basic | None:
    """The θ of "an interval for θ", or the event of "the probability that θ > 0"."""
    named = next((s for s in earlier if s.formula.whole[0] == phrase.subject_at), None)
    if named is None or named.error or Kind.EVIDENCE in phrase.kinds:
        return None
    answer, reader, lookup = judge.main.reader(())
    read = reader.builder.condition if phrase.kinds[0].form.on_event else reader.builder.formula
    # In brackets, the = of an event is no link.
    chain = named.saying([_listed([named.chain.pieces], named.at)]).chain
    with suppress(SymbayesError):
        subject = judge.problem.written_out(read(tree_of_chain(chain, judge.source, lookup).bare))
        return subject if answer.known.variables_in(subject) else None
    return None
