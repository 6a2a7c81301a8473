"""Whether a failing formula of a document was tested against what its author had in mind.

A draft is a guess, so a failure under it may be the draft's. One of its laws counts as the author's
once a formula has held by it, and only such laws can refute a later formula. Likewise a letter's
earlier value refutes no later one. That the formula itself was read rightly is for
`check.certainty` to show.
"""

from collections.abc import Iterator, Sequence

from sympy import Symbol

from symbayes.algebra.indexed import names_in, ordered
from symbayes.check import Outcome
from symbayes.check.charity import laws_under
from symbayes.check.readings import Step
from symbayes.documents.entries import Entry
from symbayes.documents.settings import Judged, Model
from symbayes.documents.triage import is_simple
from symbayes.families.base import Family
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask


def ask_for_evidence(entries: Sequence[Entry], draft: Model | None) -> None:
    """Leaves undecided each wrong claim that lacks it. `draft` is None if the model is given."""
    borne_out: set[Symbol] = set()
    for entry in entries:
        for k, judged in enumerate(entry.judged):
            verdict, reading, _ = judged
            if draft:
                borne_out |= {n for n in _borne_out_by(judged) if n.name not in draft.unsized}
            if reading is None or verdict.outcome is not Outcome.WRONG:
                continue
            step = reading.steps[(verdict.step or 1) - 1]
            if _sets_a_letter(entry, step, is_drafted=draft is not None):
                doubt = "It fails as a claim, but it may give its letter a new value."
            elif draft and (name := _unsupported(step, judged, borne_out)):
                doubt = (
                    f"It fails for the draft, but nothing before it bears out the law of {name}."
                )
            else:
                continue
            entry.judged[k] = judged._replace(verdict=verdict.in_doubt(f"{doubt} {verdict.reason}"))


def _sets_a_letter(entry: Entry, step: Step, is_drafted: bool) -> bool:
    """Whether its left side is one letter, which stands for nothing in a given model."""
    left, side = step.links[0].left, entry.statement.sides[step.place - 1]
    is_lone = is_simple(side) and not any(piece.kind == "number" for piece in side)
    return is_lone and not left.has(Ask) and (is_drafted or not names_in(left))


def _unsupported(step: Step, judged: Judged, borne_out: set[Symbol]) -> Symbol | None:
    names = ordered(laws_under(step.links[0], judged.setting.judge.tester) - borne_out)
    problem = judged.setting.problem
    return next((name for name in names if not _is_one_more_draw(name, borne_out, problem)), None)


def _borne_out_by(judged: Judged) -> Iterator[Symbol]:
    """The laws under the links that hold and write a question out. Bayes' rule holds for any."""
    verdict, reading, setting = judged
    held = None if verdict.outcome is Outcome.RIGHT else verdict.sound_links
    for step in reading.steps[:held] if reading else ():
        # Some books count successes, and the family's name alone doesn't rule that out.
        is_bare = isinstance(law := step.links[0].law, Family) and bool(law.options)
        if not (is_bare or all(side.has(Ask) for side in step.links[0].sides)):
            yield from laws_under(step.links[0], setting.judge.tester)


def _is_one_more_draw(name: Symbol, borne_out: set[Symbol], problem: Problem) -> bool:
    """Whether it is a future observation with the law of some data."""
    laws = [law.distribution for law in problem.laws if law.variable in borne_out & {*problem.data}]
    return name not in problem.data and problem.laws_of(name)[0].distribution in laws
