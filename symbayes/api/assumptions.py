"""What a user's symbol was made to be, as in `Symbol("a", positive=True)`.

SymPy has simplified the user's formulas by it, so no result holds for a value that breaks it.
"""

from collections.abc import Iterable

import sympy as sp

from symbayes.algebra.exchange import from_user
from symbayes.algebra.support import Interval
from symbayes.errors import ModelError
from symbayes.families.base import Distribution
from symbayes.model.problem import Value
from symbayes.model.values import numbers_in

_SIGNS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}
_SIEVES = ("even", "odd", "prime", "composite", "noninteger", "irrational")
"""These leave gaps all through a range, which no support can state."""
_PROPERTIES = (*_SIGNS, "nonzero", "integer", *_SIEVES)


def _declared(name: sp.Symbol) -> list[str]:
    return [each for each in _PROPERTIES if name.assumptions0.get(each)]


def _broken_by(name: sp.Symbol, value: sp.Expr) -> str | None:
    return next((each for each in _declared(name) if getattr(value, f"is_{each}") is False), None)


def require_allowed(name: sp.Symbol, value: Value) -> None:
    for entry in numbers_in(value) if _declared(name) else ():
        if broken := _broken_by(name, from_user(entry)):
            raise ModelError(
                f"The symbol {name} was made with {broken}=True, so it can't be {entry}.",
                "Change the value, or make the symbol without that assumption.",
            )


def passed_on(name: sp.Symbol, formula: sp.Expr) -> list[sp.Basic]:
    """The sign that a formula must have to take the symbol's place, unless it plainly has it.

    Any other property it must have by its own symbols' assumptions.
    """
    for each in (each for each in _declared(name) if each in ("integer", *_SIEVES)):
        if not getattr(formula, f"is_{each}"):
            raise ModelError(
                f"The symbol {name} was made with {each}=True, which {formula} may not be.",
                "Give its symbols that assumption too.",
            )
    tests = _SIGNS | {"nonzero": sp.Ne}
    conditions = [tests[each](formula, 0) for each in _declared(name) if each in tests]
    return [condition for condition in conditions[:1] if condition is not sp.true]


def require_no_gaps(name: sp.Symbol, on: Interval) -> None:
    """A prior with no support of its own would fill any gap that the assumptions leave."""
    gaps = [each for each in _declared(name) if each in _SIEVES and on.discrete]
    has_no_sign = _SIGNS.keys().isdisjoint(_declared(name))
    if has_no_sign and "nonzero" in _declared(name) and on.discrete:
        gaps += ["nonzero"] * (on.contains(sp.S.Zero) is not sp.false)
    if gaps:
        raise ModelError(
            f"The symbol {name} was made with {gaps[0]}=True, but a support has no gaps.",
            "Make it with integer=True, and give a prior that is 0 at the other values.",
        )


def declared_signs(names: Iterable[sp.Symbol]) -> list[sp.Basic]:
    """As conditions, so that test points and generated code heed them too."""
    signs = ((name, [each for each in _declared(name) if each in _SIGNS]) for name in names)
    return [_SIGNS[own[0]](name, 0, evaluate=False) for name, own in signs if own]


def is_overruled(name: sp.Symbol, prior: Distribution) -> bool:
    """Whether the prior gives the unknown values that its symbol was made not to have."""
    on, declared = prior.support, set(_declared(name))
    if any(_broken_by(name, atom) for atom in prior.atoms):
        return True
    if not isinstance(on, Interval):
        return False
    return bool(
        ("nonnegative" in declared and on.lower.is_extended_negative)
        or ("nonpositive" in declared and on.upper.is_extended_positive)
        or ("integer" in declared and not on.discrete)
        or (on.discrete and declared.intersection(_SIEVES))
        or ("nonzero" in declared and on.discrete and on.contains(sp.S.Zero) is sp.true)
    )
