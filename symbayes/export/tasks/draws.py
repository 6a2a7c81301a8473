"""A draw from a law, as a formula in the few generators that languages have."""

from collections.abc import Callable
from itertools import count
from typing import Any

from sympy import Eq, Expr, S, exp, sqrt
from sympy.core.symbol import Str

from symbayes.algebra.functions import When
from symbayes.algebra.indexed import Plate, fresh_index, substitute
from symbayes.algebra.matrices import Entry, Inverse, Stack, column, inverse, shape_of
from symbayes.algebra.support import Interval
from symbayes.errors import UnsupportedError
from symbayes.export.calls import Draw, Logarithm, MatrixDraw
from symbayes.families.base import VALUE, Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Combination, Mixture
from symbayes.families.transformed import Transformed


class Sampler:
    """Each call gives a draw that is independent of the others."""

    def __init__(self) -> None:
        self._tags = count()

    def __call__(self, law: Distribution) -> Expr:
        for kind in type(law).__mro__:
            if kind.__name__ in _RECIPES:
                return _RECIPES[kind.__name__](self, law)
        if isinstance(law, Transformed):
            return substitute(law.forward, {VALUE: self(law.base)})
        if isinstance(law, Discrete):
            return Entry(column(law.values), self.place(law.probabilities), 1)
        if isinstance(law, Mixture) and not isinstance(law, Combination):
            return self._mixed(law)
        if law.normalised and (inverted := law.quantile(self.number("uniform"))) is not None:
            return inverted
        on = law.support
        if isinstance(on, Interval) and on.discrete and on.bounded:
            plate = Plate(fresh_index(law.names), on.lower, on.upper)
            masses = Stack(Logarithm(law.density(plate.index)), *plate)
            return self.number("place", masses) + on.lower - 1
        what = f"a {law.name}" if law.name else "a law of no standard family"
        raise UnsupportedError(f"There is no exact way to draw from {what}.")

    def number(self, generator: str, *parameters: Expr) -> Expr:
        return Draw(Str(f"draw_{generator}"), next(self._tags), *parameters)

    def array(self, generator: str, *parameters: Expr) -> Expr:
        return MatrixDraw(Str(f"draw_{generator}"), next(self._tags), *parameters)

    def place(self, probabilities: tuple[Expr, ...]) -> Expr:
        return self.number("place", column([*map(Logarithm, probabilities)]))

    def _mixed(self, law: Mixture) -> Expr:
        chosen = self.place(law.probabilities)
        *others, result = (c.atoms[0] if len(c.atoms) == 1 else self(c) for c in law.components)
        for place, draw in reversed(list(enumerate(others, 1))):
            result = When(Eq(chosen, place, evaluate=False), draw, result)
        return result


def _mv_student(draw: Sampler, law: Any) -> Expr:
    precision = draw.number("gamma", law.df / 2, law.df / 2)
    zero = Stack(S.Zero, fresh_index(law.names), 1, shape_of(law.scale)[0])
    return law.loc + draw.array("mv_normal", zero, law.scale) / sqrt(precision)


_RECIPES: dict[str, Callable[[Sampler, Any], Expr]] = {
    "Beta": lambda draw, law: draw.number("beta", law.alpha, law.beta),
    "Gamma": lambda draw, law: draw.number("gamma", law.shape, law.rate),
    "InverseGamma": lambda draw, law: 1 / draw.number("gamma", law.shape, law.scale),
    "Normal": lambda draw, law: draw.number("normal", law.mean, law.sd),
    "LogNormal": lambda draw, law: exp(draw.number("normal", law.mu, law.sd)),
    "StudentT": lambda draw, law: law.loc + law.scale * draw.number("student", law.df),
    "InverseGaussian": lambda draw, law: draw.number("inverse_gaussian", law.centre, law.shape),
    "GeneralizedInverseGaussian": lambda draw, law: draw.number("gig", law.p, law.a, law.b),
    "VonMises": lambda draw, law: draw.number("von_mises", law.loc, law.concentration),
    "Bernoulli": lambda draw, law: draw.number("binomial", S.One, law.p),
    "Binomial": lambda draw, law: draw.number("binomial", law.n, law.p),
    "Poisson": lambda draw, law: draw.number("poisson", law.rate),
    "NegativeBinomial": lambda draw, law: law.least + draw.number("failures", law.r, law.p),
    "Categorical": lambda draw, law: draw.number(
        "place", Stack(Logarithm(law.density(law.plate.index)), *law.plate)
    ),
    "Dirichlet": lambda draw, law: draw.array("dirichlet", law.alpha),
    "MvNormal": lambda draw, law: draw.array("mv_normal", law.mean, law.cov),
    "MvStudentT": _mv_student,
    "Wishart": lambda draw, law: draw.array("wishart", law.df, law.scale),
    "InverseWishart": lambda draw, law: Inverse(draw.array("wishart", law.df, inverse(law.scale))),
}
