"""A draw from a law, as a formula in the few generators that languages have."""

from sympy import Add, Dummy, Eq, Expr, Symbol, default_sort_key, denom

from symbayes.algebra.draws import Generators
from symbayes.algebra.functions import When
from symbayes.algebra.indexed import Plate, fresh_index, split_factors, substitute
from symbayes.algebra.matrices import Entry, Stack, column, name_of
from symbayes.algebra.support import Interval
from symbayes.errors import UnsupportedError
from symbayes.export.calls import Logarithm, Slice
from symbayes.families.arrays.mv_normal import MvNormal
from symbayes.families.base import VALUE, Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Combination, Mixture
from symbayes.families.transformed import Transformed


def is_by_moments(law: Distribution) -> bool:
    """Whether it is a normal whose covariance was added up from others, and may be singular."""
    return isinstance(law, MvNormal) and law.cov.is_Add


def _kernel(law: Distribution, x: Symbol) -> Expr:
    return split_factors(law.density(x), x)[1].replace(lambda node: node.is_Mul, _undivided)


def _undivided(product: Expr) -> Expr:
    """m² (x - y/m)² as (m x - y)², which has a value where the state's m is 0."""
    for square in product.args:
        if square.is_Pow and square.exp == 2 and square.base.is_Add:
            for scale in sorted(map(denom, square.base.args), key=default_sort_key):
                rest = product / square / scale**2
                if not scale.is_Number and denom(rest) == denom(product):
                    return rest * Add(*(scale * term for term in square.base.args)) ** 2
    return product


class Sampler(Generators):
    """Each call gives a draw that is independent of the others."""

    def __call__(self, law: Distribution) -> Expr:
        if is_by_moments(law):
            return self.array("mv_normal_by_axes", law.mean, law.variance)
        if (own := law.draw(self)) is not None:
            return own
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
            masses = Stack(Logarithm(_kernel(law, plate.index)), *plate)
            return self.number("place", masses) + on.lower - 1
        what = f"a {law.name}" if law.name else "a law of no standard family"
        raise UnsupportedError(f"There is no exact way to draw from {what}.")

    def place(self, probabilities: tuple[Expr, ...]) -> Expr:
        return self.number("place", column([*map(Logarithm, probabilities)]))

    def step(self, law: Distribution, current: Expr) -> Expr:
        """A draw, or failing that a move from the current value which leaves the law as it is."""
        try:
            return self(law)
        except UnsupportedError:
            on, x = law.support, Dummy(name_of(current).name)
            if not isinstance(on, Interval) or on.discrete or on.periodic or law.atoms:
                raise
            return Slice.of(_kernel(law, x), Plate(x, *on.expressions), current)

    def _mixed(self, law: Mixture) -> Expr:
        chosen = self.place(law.probabilities)
        *others, result = (c.atoms[0] if len(c.atoms) == 1 else self(c) for c in law.components)
        for place, draw in reversed(list(enumerate(others, 1))):
            result = When(Eq(chosen, place, evaluate=False), draw, result)
        return result
