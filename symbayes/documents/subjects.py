"""A formula held to what its sentence calls it, as in "the prior mean is E(θ) = 0.4"."""

from dataclasses import replace

from sympy import Expr, S, log

from symbayes.algebra.indexed import names_in, uses
from symbayes.check import Outcome
from symbayes.check.laws import parents_of
from symbayes.documents.entries import Entry
from symbayes.documents.prose import LOG_LIKELIHOOD, Subject
from symbayes.documents.settings import Judged
from symbayes.documents.statements import Statement
from symbayes.documents.triage import is_simple
from symbayes.model.claims import ChainClaim, Claim
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.notation.latex.pieces import Pieces

_SUMMARIES = {Kind.MEAN, Kind.VARIANCE, Kind.SD, Kind.MODE, Kind.MEDIAN, Kind.PROBABILITY}


def as_named(claim: Claim, subject: Subject) -> Claim:
    """About the prior or the posterior, as the words say, and with no reading that they bar."""
    others = (as_named(c, subject) for c in claim.alternatives if _is_on_its_scale(c, subject))
    how = replace(claim.interpretation, about=subject.when)
    return replace(claim, interpretation=how, alternatives=tuple(others))


def is_misnamed(entry: Entry, judged: Judged, before: Statement) -> bool:
    """Whether the subject of its sentence, or else its heading, is another quantity."""
    prose, reading = entry.statement.prose, judged.reading
    if not (reading and (subject := prose.subject or prose.topic)):
        return False
    is_asked = isinstance(reading.sides[0], Ask) and not entry.is_implied
    return not _fits(judged, reading.sides, subject) or (
        is_asked and _is_of_another(entry.statement, before, subject)
    )


def is_part_of_an_answer(entry: Entry) -> bool:
    """Whether only its sentence says what it is, and that says more than is understood."""
    statement, verdict = entry.statement, entry.judged[0].verdict
    if not (entry.is_implied and verdict.outcome is Outcome.RIGHT):
        return False
    sentence, is_set_up = statement.prose.sentence, verdict.matched in ("prior", "model")
    return not (sentence.ends_with_the_answer and (is_set_up or sentence.leads_to_an_answer))


def _fits(judged: Judged, sides: list[Expr], subject: Subject) -> bool:
    verdict, problem = judged.verdict, judged.setting.problem
    if not _is_on_its_scale(verdict.claim, subject):
        return False
    asks = [*map(_question, sides)]
    return asks[0] is None or any(ask and _is_named(ask, subject, problem) for ask in asks)


def _question(side: Expr) -> Ask | None:
    """The one that the side is, if it is no more than that."""
    base, power = side.as_base_exp()
    if isinstance(base, Ask) and base.kind is Kind.VARIANCE and power == S.Half:
        return base.asking(Kind.SD, *base.operands)
    return side if isinstance(side, Ask) else None


def _is_on_its_scale(claim: Claim, subject: Subject) -> bool:
    """Whether it is a logarithm just if the words say so, where they name the likelihood."""
    if subject.quantity not in ("likelihood", LOG_LIKELIHOOD) or not isinstance(claim, ChainClaim):
        return True
    first = claim.sides[0].expression
    is_log = claim.is_exponentiated or (isinstance(first, log) and first.has(Ask))
    return not (is_log or isinstance(first, Ask)) or is_log == (subject.quantity == LOG_LIKELIHOOD)


def _predicts(ask: Ask, problem: Problem) -> bool:
    """Not if it is of parameters, or given them all. A parameter's mean may well be a draw's."""
    own = names_in(ask.args[1]).intersection(problem.variables)
    parents = parents_of(problem, own).intersection(problem.unknowns) - own
    is_of_a_draw = ask.kind is Kind.MEAN or not all(map(problem.descendants, own))
    return is_of_a_draw and not (parents and parents <= names_in(ask.args[2]))


def _is_of_another(statement: Statement, before: Statement, subject: Subject) -> bool:
    """Whether "the variance of z" leads to a formula that has no z, or likewise for an event."""
    if not (subject.is_of_a_formula and subject.quantity in _SUMMARIES):
        return False
    named, said = (_spelt(each.chain.pieces) for each in (before, statement))
    return (subject.quantity == Kind.PROBABILITY or is_simple(before.chain.pieces)) and (
        named not in said
    )


def _spelt(pieces: Pieces) -> str:
    """Without subscripts, which words and formulas often give differently."""
    parts = (_spelt(p.items) if p.items else f" {p.text} " for p in pieces if p.kind != "script")
    return "".join(parts).lower()


def _is_named(ask: Ask, subject: Subject, problem: Problem) -> bool:
    kinds = {ask.kind, subject.quantity}
    # The probability of a success is the mean of its parameter.
    is_of_a_draw = (subject.is_predictive or not subject.when) and not subject.is_of_a_formula
    is_a_chance = is_of_a_draw and kinds == {Kind.MEAN, Kind.PROBABILITY}
    if len(kinds & _SUMMARIES) > 1 and not is_a_chance:
        return False
    if ask.kind is Kind.LIKELIHOOD:
        return subject.when is None or subject.is_proportional
    if ask.kind.form.of_model or ask.kind.form.binds or not problem.data:
        return True
    if subject.is_predictive and not _predicts(ask, problem):
        return False
    of_data, of_unknowns = (uses(ask.args[1], *names) for names in (problem.data, problem.unknowns))
    is_posterior = ask.scope is not Scope.PRIOR or uses(ask.args[2], *problem.data)
    if subject.when == "posterior":
        # The joint density is its kernel, and under a flat prior so is the likelihood.
        return is_posterior or (of_data and (of_unknowns or subject.is_proportional))
    if subject.when == "prior":
        return not is_posterior and not (of_data and uses(ask.args[2], *problem.unknowns))
    return of_data or not is_posterior or subject.quantity not in ("likelihood", LOG_LIKELIHOOD)
