"""Laws that are given by a formula and not by a name."""

from dataclasses import dataclass, replace

from sympy import Expr, S, Symbol

from symbayes.algebra.indexed import Element, Integral, Total, fresh_index, substitute, uses
from symbayes.algebra.matrices import Array, Det, is_matrix, name_of, put_in
from symbayes.algebra.support import REALS, Interval, Points, Support
from symbayes.families.base import VALUE, Distribution, Rewrite


@dataclass(frozen=True)
class Written(Distribution):
    """A density or mass function in `VALUE`, or, if not normalised, a kernel."""

    formula: Expr
    on: Support
    normalised: bool = True

    @classmethod
    def of(cls, formula: Expr, subject: Expr, on: Support, normalised: bool = True) -> "Written":
        if isinstance(subject, Array) and subject.name.is_Symbol:
            # In a product or by its entries, an array must stay one.
            rest = formula.xreplace({Det(subject): VALUE})
            subject = subject.name if uses(rest, subject.name) else subject
        return cls(substitute(formula, {subject: VALUE}), on, normalised)

    @property
    def support(self) -> Support:
        return self.on

    def density(self, x: Expr) -> Expr:
        if is_matrix(x) and any(name_of(a) == VALUE for a in self.formula.atoms(Array, Element)):
            return put_in(self.formula, {VALUE: x})
        return substitute(self.formula, {VALUE: x})

    def mapped(self, rewrite: Rewrite) -> "Written":
        return replace(self, formula=rewrite(self.formula), on=self.on.mapped(rewrite))


@dataclass(frozen=True)
class Likelihood(Written):
    """A likelihood given whole, as a formula whose data have no law of their own."""

    logged: tuple[Expr, ...] = ()
    """What it took the log of, if it was given as a log: σ⁴ has a value where 4 log σ has none.

    A `Product` here stands for each of its factors.
    """

    @staticmethod
    def given(formula: Expr, logged: tuple[Expr, ...] = ()) -> "Likelihood":
        return Likelihood(formula, Points((S.Zero,)), logged=logged)

    def mapped(self, rewrite: Rewrite) -> "Likelihood":
        return replace(self, formula=rewrite(self.formula), logged=(*map(rewrite, self.logged),))


class JointDensity(Written):
    """A density of several unknowns. The others have flat laws, on the same line as this one.

    It is no density of this unknown alone, so it is not `normalised`.
    """


class Finite(Written):
    """A mass function or a kernel on a finite range of whole numbers."""

    name = "Discrete"


@dataclass(frozen=True)
class Flat(Distribution):
    """Constant over those values of `on` that the likelihood allows."""

    on: Support = REALS
    name = "Flat"
    normalised = False

    @property
    def support(self) -> Support:
        return self.on

    def density(self, x: Expr) -> Expr:
        return S.One

    def mapped(self, rewrite: Rewrite) -> "Flat":
        return replace(self, on=self.on.mapped(rewrite))


@dataclass(frozen=True)
class Jeffreys(Flat):
    """A request for Jeffreys's prior. The engine derives it before any density is asked for."""

    is_joint: bool = False
    """Whether it is one prior with the others on its line."""
    name = "Jeffreys"

    def density(self, x: Expr) -> Expr:
        raise TypeError("Jeffreys's prior has no density until it meets a likelihood.")


def divided_by_total(law: Distribution | None) -> Written | None:
    """A kernel on an interval as a density, with its integral or its sum left in it."""
    if not isinstance(law, Written) or law.normalised or not isinstance(law.on, Interval):
        return None
    x = fresh_index(law.formula.atoms(Symbol), "klr" if law.on.discrete else "tus")
    total = (Total if law.on.discrete else Integral)(law.density(x), x, *law.on.expressions)
    return Written(law.formula / total, law.on, normalised=True)
