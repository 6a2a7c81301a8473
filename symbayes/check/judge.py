"""From a claim to its verdict."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from sympy import Abs, Expr, Float, Symbol, Tuple, flatten, log

from symbayes.algebra.indexed import Element, names_in, ordered, uses
from symbayes.algebra.matrices import is_matrix
from symbayes.answers.answer import Answer
from symbayes.check import wording
from symbayes.check.decimals import inner_decimals
from symbayes.check.laws import law_question
from symbayes.check.links import Finding, Link, State
from symbayes.check.points.measures import DIGITS
from symbayes.check.proofs import proof_of
from symbayes.check.readings import Reader, Reading, Step
from symbayes.check.slips.search import slip_in
from symbayes.check.sufficiency import sufficiency
from symbayes.check.trials.tester import Tester
from symbayes.check.verdicts import Counterexample, Outcome, Slip, Verdict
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
from symbayes.model.questions import Ask, Kind, asks_in

_MAGNIFIED = 4
"""How much a formula is taken to magnify a rounding error, as a square and a difference do."""
_ROUNDED = (
    "It fails as written, but by no more than the rounding of its decimals might explain. "
    "Write them as fractions, or give the result as one decimal."
)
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
        return Outcome.RIGHT if all(f.holds for f in self.findings) else Outcome.UNDECIDED

    @property
    def held(self) -> int:
        return sum(finding.holds for finding in self.findings)

    @property
    def place(self) -> int:
        """Where the link at fault is."""
        if self.outcome is Outcome.WRONG:
            return len(self.findings) - 1
        return next((k for k, finding in enumerate(self.findings) if not finding.holds), 0)


class Judge:
    """Judges any number of claims about one exercise.

    Without `explain` the outcomes are the same, but no time goes on proofs, slips or right answers.
    """

    def __init__(self, exercise: Problem, explain: bool = True) -> None:
        self.tester, self.explain = Tester(exercise), explain
        self._proof = cache(lambda link: proof_of(link, self.tester.truths) if explain else None)
        self._slips: dict[Link, Slip | None] = {}

    def judged(
        self, problem: Problem, claim: Claim, reveal: bool = True, prose: bool = False
    ) -> tuple[Verdict, Reading | None]:
        """The verdict, and the reading that it is on. `problem` may add definitions."""
        if isinstance(claim, ImpossibleClaim):
            return Verdict(claim, Outcome.WRONG, claim.reason, claim.line), None
        if isinstance(claim, UnreadClaim):
            where = f" at column {claim.column}" if claim.column else ""
            reason = f"Not checked: it can't be read{where}. {claim.reason}"
            return Verdict(claim, Outcome.UNDECIDED, reason, claim.line), None
        assert isinstance(claim, LawClaim | ChainClaim)
        try:
            readings = Reader(problem, self.tester.truths, prose).readings(claim)
            result = self.best(readings, prose)
            verdict = self._verdict(claim, result, reveal, {r.matched for r in readings})
        except (SymbayesError, NoAnswerError) as error:
            reason = error.message if isinstance(error, SymbayesError) else str(error)
            return Verdict(claim, Outcome.UNDECIDED, reason, claim.line), None
        except Exception as error:
            # A fault that one claim brings out must not cost a class its marks.
            if os.environ.get("SYMBAYES_DEBUG"):
                raise
            reason = f"Internal fault ({type(error).__name__}). SYMBAYES_DEBUG=1 shows where."
            return Verdict(claim, Outcome.UNDECIDED, reason, claim.line), None
        return replace(verdict, definitions=_definitions(problem, claim)), result.reading

    def best(self, readings: list[Reading], prose: bool = False) -> Result:
        """A reading that holds, or else one that may, or else the one that gets furthest."""
        results = []
        for reading in readings:
            results.append(self._result(reading, prose))
            if results[-1].outcome is Outcome.RIGHT:
                return results[-1]
        return max(results, key=lambda r: (r.outcome is Outcome.UNDECIDED, r.held))

    def _result(self, reading: Reading, prose: bool) -> Result:
        found: list[tuple[Link, Finding]] = []
        for step in reading.steps:
            link, finding = self._step(step)
            if finding.fails and (doubt := self._doubt(link, reading, prose and not found)):
                finding = Finding(State.UNSURE, doubt)
            found.append((link, finding))
            if finding.fails:
                break
        return Result(reading, *zip(*found, strict=True))

    def _step(self, step: Step) -> tuple[Link, Finding]:
        found = []
        for link in step.links:
            found.append((link, self._finding(step.relation, link)))
            if found[-1][1].holds:
                return found[-1]
        return next((pair for pair in found if not pair[1].fails), found[0])

    def _finding(self, relation: Relation, link: Link) -> Finding:
        if relation is Relation.PROPORTIONAL and not link.moving:
            return Finding(State.UNSURE, "It has no unknown for ∝ to be about.")
        if link.law is not None and link.left.kind is Kind.CONJUGATE_PRIOR:
            return Finding(State.UNSURE, "A conjugate family can be found, but not claimed.")
        if isinstance(link.left, Ask) and link.left.kind is Kind.SUFFICIENT:
            return sufficiency(link, self.tester)
        if relation is Relation.APPROXIMATE and link.last_digit is None:
            return self._approximately(link)
        finding = self.tester.test(link)
        if finding.state is State.UNREACHED and proof_of(link, self.tester.truths):
            return replace(finding, state=State.HOLDS, reason="")
        return finding

    def _approximately(self, link: Link) -> Finding:
        """Only a number has a plain meaning after ≈."""
        vague = Finding(State.UNSURE, "≈ between formulas doesn't say how close they must be.")
        if not any(side.is_Rational for side in link.sides):
            return vague
        if (exact := self.tester.test(link)).holds:
            return exact
        rough = self.tester.test(replace(link, last_digit=0))
        return exact if rough.fails and _is_no_rounding(link, rough.counterexample) else vague

    def _doubt(self, link: Link, reading: Reading, opens_prose: bool) -> str | None:
        """Why a link that fails may not have been meant as it was read."""
        asks = asks_in(Tuple(*link.sides))
        for ask in asks:
            single = [item for item in ask.given if isinstance(item, Element)]
            loose = (i for e in single for i in e.indices if names_in(i))
            if any(not uses(ask.args[1], *names_in(index)) for index in loose):
                return "It is not clear whether one component is given, or all of them."
        if opens_prose and not asks and not link.moving and self._may_be_posed(link):
            return "It is no identity, but it may set a value, or be an equation to solve."
        model = self.tester.model
        of_arrays = {n for law in model.laws if is_matrix(law.subject) for n in law.names}
        in_bars = {size.args[0] for size in Tuple(*link.sides).atoms(Abs)} & of_arrays
        for name in ordered(in_bars - {*model.variables, *model.values, *model.shapes}):
            return f"The model takes {name} for a number. If it is a matrix, declare its shape."
        bare = not any(side.has(Ask) for side in reading.sides)
        # A likelihood may be simplified in one of its parameters at a time.
        of_data = any(uses(a.args[1], *model.data) for a in asks_in(reading.sides[0]))
        if (bare or (of_data and not asks)) and len(link.moving) > 1:
            one = (n for n in link.moving if self.tester.holds(replace(link, moving=(n,))))
            if (name := next(one, None)) is not None:
                return f"It holds as a function of {name}, but no density says that this is meant."
        return None

    def _may_be_posed(self, link: Link) -> bool:
        """Whether a name with no value, or a formula in one, is simply set to something."""
        is_open = not names_in(link.left) <= self.tester.cases.valued
        return is_open and (link.left.is_Symbol or not names_in(link.right))

    def _success(self, claim: Claim, result: Result) -> Verdict:
        proofs, matched = [*map(self._proof, result.links)], result.reading.matched
        reason = wording.success_text([*result.findings], proofs, [*result.links])
        reason = f"{_MATCHED[matched]} {reason}" if matched else reason
        return Verdict(
            claim, Outcome.RIGHT, reason, claim.line, proved=all(proofs), matched=matched
        )

    def _verdict(
        self, claim: Claim, result: Result, reveal: bool, tried: set[str | None]
    ) -> Verdict:
        if result.outcome is Outcome.RIGHT:
            return self._success(claim, result)
        decimals = inner_decimals(claim, result.links[-1], self.tester.model)
        if _may_be_rounding(result.findings[-1], decimals, bool(result.links[-1].moving)):
            doubt = Finding(State.UNSURE, _ROUNDED)
            result = replace(result, findings=(*result.findings[:-1], doubt))
        place = result.place
        link, finding = result.links[place], result.findings[place]
        example, explained = finding.counterexample, self.explain and finding.fails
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
            slip=self._slip(link, finding) if explained else None,
            matched=result.reading.matched,
            answer=self._right_answer(result.reading) if reveal and explained else None,
        )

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


def _introduced(reason: str, result: Result, tried: set[str | None]) -> str:
    """The reason, after the link that it is about and what the claim was taken to mean."""
    if result.outcome is Outcome.WRONG and (matched := result.reading.matched):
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


def _definitions(problem: Problem, claim: LawClaim | ChainClaim) -> dict[Symbol, int]:
    """The definitions that the claim uses, and those that they use."""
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
