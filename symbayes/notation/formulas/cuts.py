"""A law cut to the interval after `on`, whose round brackets leave their ends out."""

from typing import TYPE_CHECKING, NamedTuple

from sympy import And, Expr, Ne, S, ceiling, floor

from symbayes.algebra.functions import Indicator
from symbayes.algebra.support import Interval
from symbayes.errors import AmbiguityError
from symbayes.families.base import Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Mixture
from symbayes.families.truncated import truncated
from symbayes.notation.text.syntax import Tree

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder


class Cut(NamedTuple):
    span: Interval
    brackets: str

    @staticmethod
    def read(builder: "Builder", tree: Tree) -> "Cut":
        span = builder.interval(tree)
        return Cut(span, "[]" if span.discrete or tree.bare.kind == "numbers" else tree.bare.text)

    @property
    def left_out(self) -> tuple[Expr | None, Expr | None]:
        """The lower and the upper end, if each is finite and open."""
        lower, upper = self.span.expressions
        return (
            lower if self.brackets[0] == "(" and lower is not S.NegativeInfinity else None,
            upper if self.brackets[1] == ")" and upper is not S.Infinity else None,
        )


def require_clear_ends(law: Distribution, on: Cut, place: Tree) -> None:
    """People write (1, 10) for the counts from 1 to 10, too. But (0, oo) can only leave 0 out."""
    if on.brackets != "()" or not (isinstance(whole := law.support, Interval) and whole.discrete):
        return
    ends = zip(on.left_out, whole.expressions, strict=True)
    if any(end not in (None, own) and end.is_integer is not False for end, own in ends):
        raise AmbiguityError(
            "For a count, round brackets after `on` may or may not leave their ends out.",
            "Give the first and the last value, as in `on 1..10` or `on 1..oo`.",
            *place.position,
        )


def cut(law: Distribution, on: Cut | None) -> Distribution:
    if on is None:
        return law
    below, above = on.left_out
    if isinstance(law.support, Interval) and law.support.discrete:
        lower = on.span.lower if below is None else floor(below) + 1
        upper = on.span.upper if above is None else ceiling(above) - 1
        return truncated(law, Interval(lower, upper, on.span.discrete))
    ends = [end for end in (below, above) if end is not None]
    return truncated(_without(law, ends) if ends and law.atoms else law, on.span)


def _without(law: Distribution, ends: list[Expr]) -> Distribution:
    """The law, less its point masses at the ends."""
    if isinstance(law, Discrete):
        kept = [Indicator(And(*(Ne(value, end) for end in ends))) for value in law.values]
        return Discrete(law.values, [w * k for w, k in zip(law.weights, kept, strict=True)])
    if not isinstance(law, Mixture):
        return law
    parts, weights = [], []
    for old, weight in zip(law.components, law.weights, strict=True):
        new = _without(old, ends)
        if isinstance(old, Discrete) and isinstance(new, Discrete):
            weight *= new.total / old.total
        if weight != 0:
            parts.append(new)
            weights.append(weight)
    return Mixture(parts, weights)
