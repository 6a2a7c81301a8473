"""`conjugate_prior(θ) ~ Family(…)`, which claims a family and leaves its arguments open."""

from sympy import S

from symbayes.algebra.indexed import uses
from symbayes.check.links import Finding, Link, State
from symbayes.check.trials.tester import Tester
from symbayes.families.base import Family


def conjugacy(link: Link, tester: Tester) -> Finding:
    """A wider family may be conjugate too, so one that is not the one found is not wrong."""
    answer, claimed = tester.truths.general(link.left), link.law
    true = answer.distribution if answer else None
    if not (isinstance(claimed, Family) and type(claimed) is type(true)):
        return Finding(State.UNSURE, "It is not the conjugate family that was found.")
    if any(uses(argument, *tester.model.variables) for argument in claimed.expressions):
        return Finding(
            State.UNSURE, "A prior's arguments can't have the data or an unknown in them."
        )
    if any(test is S.false for each in claimed.constraints for test in each.inequalities):
        return Finding(State.UNSURE, "The family has no member with these arguments.")
    found = true.given.values() if isinstance(true, Family) else ()
    is_fixed = any(not each.free_symbols - tester.model.names for each in found)
    if is_fixed and claimed != true:
        return Finding(State.UNSURE, "Only a part of this family is conjugate.")
    return Finding(State.HOLDS, proof="its kernel has the likelihood's statistics")
