"""From a claim to its verdict."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import NamedTuple

from sympy import Expr, Float, Integer, Symbol, Tuple, flatten, log

from symbayes.algebra.indexed import names_in, ordered, uses
from symbayes.answers.answer import Answer
from symbayes.check import wording
from symbayes.check.certainty import is_a_plain_answer, is_nearly_true, names_a_posterior
from symbayes.check.charity import Charity
from symbayes.check.conjugacy import conjugacy
from symbayes.check.decimals import inner_decimals
from symbayes.check.exponential_form import exponential_form
from symbayes.check.inequalities import inequality
from symbayes.check.laws import law_question
from symbayes.check.links import Finding, Link, State, written_names
from symbayes.check.moments import by_moments, goes_by_moments
from symbayes.check.points.measures import DIGITS
from symbayes.check.proofs import proof_of
from symbayes.check.readings import Reader, Reading, Step
from symbayes.check.slips.search import slip_in
from symbayes.check.sufficiency import sufficiency
from symbayes.check.trials.tester import Tester
from symbayes.check.verdicts import Counterexample, LaterLine, Outcome, Slip, Verdict
from symbayes.errors import NoAnswerError, SymbayesError
from symbayes.model.claims import (
    ChainClaim,
    Claim,
    ImpossibleClaim,
    LawClaim,
    Relation,
    UnreadClaim,
)
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope

_MAGNIFIED = 4
"""How much a formula is taken to magnify a rounding error, as a square and a difference do."""
_MOST_READINGS_MENDED = 4
"""The search for a slip may take a second for each."""
_ROUNDED = (
    "It fails as written, but by no more than the rounding of its decimals might explain. "
    "Write them as fractions, or give the result as one decimal."
)
_A_TABLE_ARGUMENT = {Integer(1): -2}
"""A side that was not read may have rounded to two places, as P(Z > 0.11) has."""
_VAGUE = Finding(State.UNSURE, "≈ between formulas doesn't say how close they must be.")
_MATCHED = {
    "prior": "It restates the prior.",
    "posterior": "It gives the posterior.",
    "model": "It restates the model.",
}


@dataclass(frozen=True)
class Result:
    """One reading, with a finding for each link up to the first that fails."""

    reading: Reading
    links: tuple[Link, ...]
    findings: tuple[Finding, ...]

    @property
    def outcome(self) -> Outcome:
        if self.findings[-1].fails:
            return Outcome.WRONG
        is_right = self.held and all(f.holds or f.state is State.POSED for f in self.findings)
        return Outcome.RIGHT if is_right else Outcome.UNDECIDED

    @property
    def held(self) -> int:
        return sum(finding.holds for finding in self.findings)

    @property
    def sound_links(self) -> int:
        """How many hold from the first on, with no side left out before or between them."""
        pairs = enumerate(zip(self.reading.steps, self.findings, strict=False), start=1)
        flaws = (k - 1 for k, (step, finding) in pairs if step.place != k or not finding.holds)
        return next(flaws, len(self.findings))

    @property
    def place(self) -> int:
        """Where the link at fault is."""
        if self.outcome is Outcome.WRONG:
            return len(self.findings) - 1
        is_open = [not f.holds and f.state is not State.POSED for f in self.findings]
        return is_open.index(True) if any(is_open) else 0

    def gets_past(self, other: "Result") -> bool:
        """Whether it holds at the link where the other fails."""
        place = other.reading.steps[other.place].place
        steps = zip(self.reading.steps, self.findings, strict=False)
        return any(step.place == place and finding.holds for step, finding in steps)


class _Tried(NamedTuple):
    claim: Claim
    result: Result
    is_last_resort: bool


class Judge:
    """Judges any number of claims about one exercise.

    Without `explain` the outcomes are the same, but no time goes on proofs, slips or right answers.
    The laws of the `unstated` names only hold a place, so nothing is judged that rests on them.
    """

    def __init__(
        self, exercise: Problem, explain: bool = True, unstated: Collection[str] = ()
    ) -> None:
        self.tester, self.explain, self.unstated_names = Tester(exercise), explain, unstated
        named = (exercise.written_out(name) for name in exercise.names if name.name in unstated)
        self.unstated = frozenset().union(*map(names_in, named)).intersection(exercise.variables)
        self._proof = cache(lambda link: proof_of(link, self.tester.truths) if explain else None)
        self._slips: dict[Link, Slip | None] = {}
        self._shows_a_slip = cache(self._is_a_slip)

    def judged(
        self,
        problem: Problem,
        claim: Claim,
        reveal: bool = True,
        prose: bool = False,
        outcome_only: bool = False,
    ) -> tuple[Verdict, Reading | None]:
        """The verdict, and the reading that it is on. `problem` may add definitions."""
        if isinstance(claim, UnreadClaim):
            where = f" at column {claim.column}" if claim.column else ""
            reason = f"Not checked: it can't be read{where}. {claim.reason}"
            return Verdict(claim, Outcome.UNDECIDED, reason, claim.line), None
        readable = [c for c in (claim, *claim.alternatives) if not isinstance(c, ImpossibleClaim)]
        if isinstance(claim, ImpossibleClaim) and not readable:
            return _unless_guessed(Verdict(claim, Outcome.WRONG, claim.reason, claim.line)), None
        try:
            tried = self._tried(problem, readable, prose)
            claim, result, _ = _likeliest(tried)
            senses = {each.result.reading.sense.matched for each in tried}
            explain = self.explain and not outcome_only
            verdict = self._verdict(claim, result, reveal, senses, explain)
        except (SymbayesError, NoAnswerError) as error:
            reason = error.message if isinstance(error, SymbayesError) else str(error)
            return Verdict(claim, Outcome.UNDECIDED, reason, claim.line), None
        except Exception as error:
            # A fault that one claim brings out must not cost a class its marks.
            if os.environ.get("SYMBAYES_DEBUG"):
                raise
            reason = f"Internal fault ({type(error).__name__}). SYMBAYES_DEBUG=1 shows where."
            return Verdict(claim, Outcome.UNDECIDED, reason, claim.line), None
        notes = (*claim.interpretation.notes, *filter(None, [result.reading.sense.note]))
        verdict = replace(verdict, definitions=_definitions(problem, claim), notes=notes)
        verdict = replace(verdict, sound_links=result.sound_links)
        return _unless_guessed(_with_gaps(verdict)), result.reading

    def _tried(self, problem: Problem, claims: list[Claim], prose: bool) -> list[_Tried]:
        """Each reading of each, until one holds."""
        tried, reader = list[_Tried](), Reader(problem, self.tester, prose)
        for claim in claims:
            assert isinstance(claim, LawClaim | ChainClaim)
            is_unlikely = claim.interpretation.is_last_resort
            with suppress(*[SymbayesError, NoAnswerError] * bool(tried)):
                for reading in reader.readings(claim):
                    result = self._result(reading, prose, claim.source)
                    tried.append(_Tried(claim, result, is_unlikely or reading.sense.is_last_resort))
                    if result.outcome is Outcome.RIGHT:
                        return tried[-1:]
        return tried

    def outcome(self, step: Step, prose: bool = False) -> Outcome:
        """Of one link that no claim states, such as that from a question to a chain's last side."""
        return self._result(Reading((step,)), prose).outcome

    def is_surely_wrong(self, verdict: Verdict, may_differ: bool) -> bool:
        """Whether some reading of a document's wrong claim shows that it is the one meant.

        Where the author's model `may_differ` from this one, as it may from a draft, an answer that
        is far off counts only if it names a posterior's family.
        """
        if not (verdict.problem and isinstance(verdict.claim, LawClaim | ChainClaim)):
            return True  # It is a law whose arguments are impossible.
        tried = (each.result for each in self._tried(verdict.problem, [verdict.claim], True))
        alike = (r for r in tried if r.findings[-1].fails and r.place + 1 == (verdict.step or 1))
        failures = {
            link: (result.reading.sides[0], step.relation)
            for result in alike
            for step in [result.reading.steps[result.place]]
            for link in step.links
        }
        likeliest = islice(failures.items(), _MOST_READINGS_MENDED)
        return any(self._shows_a_slip(link, *context, may_differ) for link, context in likeliest)

    def _is_a_slip(self, link: Link, subject: Expr, relation: Relation, may_differ: bool) -> bool:
        if not (finding := self._finding(relation, link)).fails:
            return False
        is_stated = self.unstated.isdisjoint(written_names(Tuple(*link.sides)))
        counts = not (may_differ and link.left.has(Ask)) or names_a_posterior(link, self.tester)
        if is_stated and counts and is_a_plain_answer(link, finding, subject, self.tester):
            return True
        return not relation.is_inequality and bool(
            self._slip(link, finding) or is_nearly_true(link, finding, self.tester)
        )

    def _result(self, reading: Reading, prose: bool, source: str = "") -> Result:
        found: list[tuple[Link, Finding]] = []
        charity, ruled_out = Charity(self.tester, prose, self.unstated, source), set[Expr]()
        for step in reading.steps:
            if (untested := charity.without_a_test(step)) is not None:
                found.append((step.links[0], untested))
                ruled_out = set()
                continue
            tested = self._step(step, ruled_out, each=step is not reading.steps[-1])
            # A side that can be read in several ways must be read alike in both of its links.
            meant = {link.right for link, finding in tested if finding.holds}
            ruled_out = {link.right for link in step.links} - meant
            link, finding = min(tested, key=lambda pair: (not pair[1].holds, pair[1].fails))
            if not finding.holds:
                finding = charity.reconsidered(link, finding, step, reading)
            found.append((link, finding))
            if finding.fails:
                break
        return Result(reading, *zip(*found, strict=True))

    def _step(self, step: Step, ruled_out: set[Expr], each: bool) -> list[tuple[Link, Finding]]:
        """The findings for its links. Unless `each` counts, they end at the first that holds."""
        found = []
        for link in [link for link in step.links if link.left not in ruled_out] or step.links:
            found.append((link, self._finding(step.relation, link)))
            if found[-1][1].holds and not each:
                break
        return found

    def _finding(self, relation: Relation, link: Link) -> Finding:
        if relation is Relation.PROPORTIONAL and not link.moving:
            return Finding(State.UNSURE, "It has no unknown for ∝ to be about.")
        if link.law is not None and link.left.kind is Kind.CONJUGATE_PRIOR:
            return conjugacy(link, self.tester)
        if goes_by_moments(link, self.tester):
            return by_moments(link, self.tester)
        if isinstance(link.left, Ask) and link.left.kind is Kind.SUFFICIENT:
            return sufficiency(link, self.tester)
        if isinstance(link.left, Ask) and link.left.kind is Kind.EXPONENTIAL_FAMILY:
            return exponential_form(link, self.tester)
        if link.slack and link.last_digit is None:
            return self._with_numbers_put_in(relation, link)
        if relation is Relation.APPROXIMATE and link.last_digit is None:
            return self._approximately(link)
        if relation.is_inequality:
            return inequality(relation, link, self.tester)
        finding = self.tester.test(link)
        if not finding.fails and (moved := self._with_its_unknowns_moved(link)):
            # Data that are drawn with an unknown never rule it out.
            further = self.tester.test(moved)
            return further if further.fails or link.moving else finding
        if finding.state is State.UNREACHED and proof_of(link, self.tester.truths):
            return replace(finding, state=State.HOLDS, reason="")
        return finding

    def _with_its_unknowns_moved(self, link: Link) -> Link | None:
        """A likelihood as the density that it is, which is 0 where the data rule an unknown out."""
        ask, model = link.left, self.tester.model
        if not (isinstance(ask, Ask) and ask.kind is Kind.LIKELIHOOD) or link.has_decimals:
            return None
        if link.right.has(Ask) or {*ask.given} != {*model.unknowns} or model.events:
            return None
        density = Ask.of(Kind.DENSITY, *model.data, given=ask.given, scope=Scope.PRIOR)
        return replace(link, left=density, moving=link.moving or model.unknowns)

    def _with_numbers_put_in(self, relation: Relation, link: Link) -> Finding:
        """Each decimal's rounding is carried through its formula."""
        exact = self._finding(Relation.EQUAL, replace(link, slack=(), leeway=()))
        if not exact.fails:
            return exact
        if (carried := self.tester.test(link)).holds:
            return replace(carried, rounded=True)
        if not carried.fails:
            return carried
        if relation is Relation.EQUAL:
            return exact
        if link.left.has(Ask) or names_in(link.right):
            return _VAGUE  # It may be an approximation, and no rounding.
        is_near = not self.tester.test(replace(link, slack=link.leeway), careful=False).fails
        return Finding(State.UNSURE, _ROUNDED) if is_near else carried

    def _approximately(self, link: Link) -> Finding:
        """Only a number has a plain meaning after ≈."""
        if not any(side.is_Rational for side in link.sides):
            return _VAGUE
        if (exact := self.tester.test(link)).holds:
            return exact
        rough = self.tester.test(replace(link, last_digit=0))
        return exact if rough.fails and _is_no_rounding(link, rough.counterexample) else _VAGUE

    def _success(self, claim: Claim, result: Result, explain: bool) -> Verdict:
        held = [k for k, finding in enumerate(result.findings) if finding.holds]
        links, steps = [result.links[k] for k in held], result.reading.steps
        provable = [k for k in held if explain and not steps[k].relation.is_inequality]
        proofs = [
            result.findings[k].proof or (self._proof(result.links[k]) if k in provable else None)
            for k in held
        ]
        reason = wording.success_text([result.findings[k] for k in held], proofs, links)
        if matched := result.reading.sense.matched:
            reason = f"{_MATCHED[matched]} {reason}"
        if len(held) < len(steps):
            reason += " One link is an equation to solve, which claims nothing."
        return Verdict(
            claim, Outcome.RIGHT, reason, claim.line, proved=all(proofs), matched=matched
        )

    def _verdict(
        self, claim: Claim, result: Result, reveal: bool, tried: set[str | None], explain: bool
    ) -> Verdict:
        if result.outcome is Outcome.RIGHT:
            return self._success(claim, result, explain)
        decimals = inner_decimals(claim, result.links[-1], self.tester.model)
        is_a_decimal = result.links[-1].last_digit is not None
        if is_a_decimal and result.reading.steps[result.place].bridges_a_gap:
            decimals = {**decimals, **_A_TABLE_ARGUMENT}
        if _may_be_rounding(result.findings[-1], decimals, bool(result.links[-1].moving)):
            doubt = Finding(State.UNSURE, _ROUNDED)
            result = replace(result, findings=(*result.findings[:-1], doubt))
        place = result.place
        link, finding = result.links[place], result.findings[place]
        example, explained = finding.counterexample, explain and finding.fails
        is_equation = not result.reading.steps[place].relation.is_inequality
        if example is not None and not reveal:
            example = wording.without_truths(link, example)
        reason = _introduced(wording.failure_text(link, finding, example), result, tried)
        return Verdict(
            claim,
            result.outcome,
            reason,
            result.reading.steps[place].line,
            place + 1 if isinstance(claim, ChainClaim) else None,
            counterexample=example,
            slip=self._slip(link, finding) if explained and is_equation else None,
            matched=result.reading.sense.matched,
            answer=self._right_answer(result.reading) if reveal and explained else None,
            later=tuple(map(self._later, result.reading.steps[place + 1 :] if explained else ())),
            is_posed=all(each.state is State.POSED for each in result.findings),
        )

    def _later(self, step: Step) -> LaterLine:
        follows = {Outcome.RIGHT: True, Outcome.WRONG: False}
        return LaterLine(step.line, follows.get(self.outcome(step)))

    def _slip(self, link: Link, finding: Finding) -> Slip | None:
        if link not in self._slips:
            self._slips[link] = slip_in(link, finding, self.tester) if finding.witnesses else None
        return self._slips[link]

    def _right_answer(self, reading: Reading) -> Answer | None:
        subject = reading.sides[0]
        if not isinstance(subject, Ask):
            return None
        if subject.kind is Kind.DENSITY and uses(subject.args[1], *self.tester.model.data):
            return None
        return self.tester.truths.general(law_question(subject))


def _likeliest(tried: list[_Tried]) -> _Tried:
    """A reading that holds, or else one that may, or else the one that gets furthest."""
    likely = [each for each in tried if not each.is_last_resort] or tried
    best = max(likely, key=lambda t: (t.result.outcome is Outcome.UNDECIDED, t.result.held))
    for each in tried:
        if best.result.outcome is Outcome.WRONG and each.result.gets_past(best.result):
            best = each
    return best


def _with_gaps(verdict: Verdict) -> Verdict:
    """A chain with a side that was not read is not right, unless that side is in words."""
    claim = verdict.claim
    if not (isinstance(claim, ChainClaim) and claim.unread and verdict.outcome is Outcome.RIGHT):
        return verdict
    gap = min(claim.unread, key=lambda side: side.is_in_words)
    if gap.is_in_words:
        return replace(verdict, reason=f"{verdict.reason} A side in words is passed over.")
    reason = f"The other links hold, but a side on line {gap.line} can't be read. {gap.reason}"
    return replace(verdict, outcome=Outcome.UNDECIDED, reason=reason, proved=False)


def _unless_guessed(verdict: Verdict) -> Verdict:
    if verdict.outcome is not Outcome.WRONG or not verdict.claim.interpretation.is_guess:
        return verdict
    return verdict.in_doubt("It fails as it was read, but its notation had to be guessed.")


def _introduced(reason: str, result: Result, tried: set[str | None]) -> str:
    """The reason, after the link that it is about and what the claim was taken to mean."""
    if result.outcome is Outcome.WRONG and (matched := result.reading.sense.matched):
        both = {"prior", "posterior"} <= tried
        lead = "it is neither the prior nor the posterior. Taken" if both else "taken"
        reason = f"{lead} as the {matched}, {reason}"
    if len(result.reading.steps) > 1:
        return f"Link {result.place + 1}: {reason}"
    return reason[:1].upper() + reason[1:]


def _may_be_rounding(finding: Finding, decimals: Mapping[Expr, int], is_density: bool) -> bool:
    """Whether the sides differ by no more than the rounding of these decimals might explain."""
    example = finding.counterexample
    if example is None or finding.state is not State.DIFFERS or not decimals:
        return False
    units = {value: 10.0**place / 2 for value, place in decimals.items()}
    share = sum(unit / float(value) for value, unit in units.items())
    slack = sum(units.values())
    if is_density and not example.moved and 0 in (example.left, example.right):
        numbers = [abs(value) for value in example.values.values() if isinstance(value, Expr)]
        return any(abs(number - bound) <= units[bound] for number in numbers for bound in units)
    for left, right in zip(
        *(flatten([side]) for side in (example.left, example.right)), strict=False
    ):
        true, claimed = (Float(side, DIGITS) for side in (left, right))
        if example.moved:
            if not (true * claimed).is_positive:
                return False
            true, claimed = log(abs(true)), log(abs(claimed))
        size = max(abs(true), abs(claimed), Float(bool(example.moved) * 1))
        if not (size.is_finite and abs(true - claimed) <= _MAGNIFIED * (share * size + slack)):
            return False
    return True


def _is_no_rounding(link: Link, example: Counterexample | None) -> bool:
    """Whether a whole number is no rounding of the other side, not even to tens or hundreds."""
    if example is None or example.values or not any(side.is_Integer for side in link.sides):
        return False
    pair = example.left, example.right
    if any(isinstance(value, list) for value in pair):
        return False
    true, whole = map(float, pair if link.right.is_Integer else reversed(pair))
    return whole % 10 != 0 or abs(true - whole) > abs(whole) / 2


def _definitions(problem: Problem, claim: Claim) -> dict[Symbol, int]:
    """The definitions that the claim uses, and those that they use."""
    assert isinstance(claim, LawClaim | ChainClaim)
    parts: list[Expr] = (
        [side.expression for side in claim.sides]
        if isinstance(claim, ChainClaim)
        else [claim.subject, *claim.distribution.expressions]
    )
    used = names_in(Tuple(*parts))
    for name, formula in reversed(list(problem.definitions.items())):
        used |= names_in(formula) if name in used else frozenset()
    found = (
        name for name in ordered(used) if name in problem.definitions and name in problem.lines
    )
    return {name: problem.lines[name] for name in sorted(found, key=problem.lines.__getitem__)}
