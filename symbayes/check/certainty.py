"""When a failing link of a document shows a mistake of its author's, and not one of ours.

A slip spoils one part of a formula, and leaves the rest true. A misreading seldom does: it asks
another question, or joins two formulas that have nothing to do with each other. So a link is
called wrong only if it is nearly true, or is an answer so plain that it leaves nothing to misread.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from sympy import Expr, Rational, Symbol, Tuple

from symbayes.algebra.indexed import Integral, indices_of, names_in, ordered, uses
from symbayes.algebra.matrices import name_of
from symbayes.check.links import Finding, Link, State, written_names
from symbayes.check.points.cases import TestPoint
from symbayes.check.points.measures import Agreement, Measure, compare
from symbayes.check.points.moves import Perturbation
from symbayes.check.slips.edits import edited
from symbayes.check.trials.comparison import Seen
from symbayes.check.trials.tester import Tester
from symbayes.families.written import Flat, Written
from symbayes.model.questions import Ask, Kind

_MOST_EDITS, _MOST_EDITS_OF_INTEGRALS = 800, 200
"""For each side. Either number takes about a second where none of them helps."""
_MOST_FULL_TESTS = 8
"""A counterexample with n = 1 or the like lets many edits through that fail elsewhere."""
_STEP = Rational(1, 10)
"""By which a constant is moved: enough to show in a rough integral, and to stay in its range."""


def is_a_plain_answer(link: Link, finding: Finding, subject: Expr, tester: Tester) -> bool:
    """Whether it names a law, gives a posterior or a summary as a closed formula, or is arithmetic.

    `subject` is the first side of the chain, with which the link's left side agrees.
    """
    if link.law is not None and not isinstance(link.law, Written | Flat):
        return _is_plain(link.left)
    example, model = finding.counterexample, tester.model
    if example is None or link.right.has(Ask, Integral):
        return False
    if _size(example.left) != _size(example.right) or not _size(example.left):
        return False
    if not isinstance(subject, Ask):
        return not (example.values or link.moving or link.left.has(Integral))
    own = names_in(subject.args[1]).intersection(model.unknowns)
    if subject.kind is not Kind.DENSITY:
        return own.isdisjoint(written_names(link.right)) and _is_plain(subject)
    # The middle of a derivation has too many forms for its kernels to count as answers.
    is_posterior = link.left == subject and uses(subject.args[2], *model.data)
    return is_posterior and uses(link.right, *own) and _is_plain(subject)


def names_a_posterior(link: Link, tester: Tester) -> bool:
    """Whether it gives a family to parameters, and not to data, which have several laws."""
    if link.law is None or not isinstance(link.left, Ask):
        return False
    own = names_in(link.left.args[1]).intersection(tester.model.variables)
    return all(map(tester.model.descendants, own))


def _is_plain(question: Ask) -> bool:
    """Whether what it is given are variables and conditions on them."""
    return all(names_in(item) and not item.has(Ask) for item in question.given)


def _size(value: object) -> int:
    """How many numbers it has. None count if it is 0 or has no value, as a misreading often is."""
    if isinstance(value, list):
        return len(value)
    return int(value is not None and value == value and value != 0)


def is_nearly_true(link: Link, finding: Finding, tester: Tester) -> bool:
    """Whether it is right in most of its letters, or one small change makes it hold."""
    if not finding.witnesses or not isinstance(link.law, Written | None):
        return False
    link = replace(link, law=None)
    agreeing = [*_by_letter(link, finding.witnesses, tester)]
    if 2 * sum(agreeing) > len(agreeing):
        return True
    likely = (each for each in _neighbours(link, tester) if _agrees(each, finding, tester))
    found = (tester.test(each, careful=False) for each in islice(likely, _MOST_FULL_TESTS))
    # An edit may bring a name in among the file's numbers, and then holds for those alone.
    return any(each.holds or each.state is State.ONLY_HERE for each in found)


def _by_letter(link: Link, witnesses: tuple[TestPoint, ...], tester: Tester) -> Iterator[bool]:
    """For each letter that changes a side, whether it changes both by the same factor."""
    if (before := _sides_at(link, witnesses, tester)) is None:
        return
    fixed = {*map(name_of, link.moving), *indices_of(link.plates)}
    fixed |= tester.cases.sizes(tester.model.shapes)
    for name in ordered(written_names(Tuple(*link.sides)).intersection(witnesses[0].drawn) - fixed):
        other = {name: _moved(witnesses[0], name, tester).drawn[name]}
        if after := _sides_at(link, tuple(each.moved(other) for each in witnesses), tester):
            pairs = [*zip(after, before, strict=True)]
            if any(compare(*pair) is Agreement.DIFFERENT for pair in pairs):
                yield compare(*(new.over(old) for new, old in pairs)) is Agreement.SAME


def _moved(test_point: TestPoint, name: Symbol, tester: Tester) -> TestPoint:
    moves = Perturbation(tester.model)
    if name in tester.model.variables:
        return next(iter(moves.spread(test_point, name, 2)), test_point)
    return moves.nudged(test_point, [name], (), _STEP)


def _sides_at(
    link: Link, test_points: tuple[TestPoint, ...], tester: Tester
) -> tuple[Measure, ...] | None:
    """Both sides, if each is one number that can be divided by."""
    for sight in tester.glance(link, test_points) or ():
        if all(m.finite and not m.zero and not m.numbers[1:] for m in sight.measures):
            return sight.measures
    return None


def _agrees(link: Link, finding: Finding, tester: Tester) -> bool:
    return {sight.seen for sight in tester.glance(link, finding.witnesses) or ()} == {Seen.SAME}


def _neighbours(link: Link, tester: Tester) -> Iterator[Link]:
    """An edit that takes the unknown out of a side would make ∝ say nothing."""
    most = _MOST_EDITS_OF_INTEGRALS if Tuple(*link.sides).has(Integral) else _MOST_EDITS
    moving = [*map(name_of, link.moving)]
    for name, side, other in (("right", link.right, link.left), ("left", *link.sides)):
        for new in islice(edited(side, other, link.plates, tester.model), most):
            if names_in(side) and (not moving or uses(new, *moving)):
                yield replace(link, **{name: new})
