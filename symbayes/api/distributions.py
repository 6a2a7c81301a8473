"""The families as users make and receive them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import sympy as sp

from symbayes.algebra.exchange import from_user
from symbayes.algebra.facts import Facts
from symbayes.algebra.matrices import declared_symmetric
from symbayes.api.outgoing import Originals, originals_in, to_user
from symbayes.api.supports import interval_of
from symbayes.errors import AmbiguityError, ModelError, NoAnswerError
from symbayes.families import base, discrete, mixture, written
from symbayes.families.joint import Joint
from symbayes.families.registry import FAMILIES
from symbayes.families.truncated import Truncated, truncated
from symbayes.model.spelling import check_keywords
from symbayes.numerics.environment import Environment
from symbayes.render.formula import plain_printer, typesetter
from symbayes.render.formula.laws import law_box
from symbayes.render.formula.linear import as_plain
from symbayes.render.formula.tex import as_tex


def by_its_name(law: base.Distribution) -> base.Distribution:
    """A joint law as a member of its family, where it has one."""
    return law.family if isinstance(law, Joint) and law.family else law


class Distribution:
    """A law with SymPy parameters. Each keyword of its family is an attribute."""

    def __init__(self, law: base.Distribution, originals: Originals | None = None) -> None:
        self._law, self._originals = law, dict(originals or {})

    def _out(self, expression: Any, what: str) -> Any:
        if expression is None:
            raise NoAnswerError(f"This distribution has no formula for its {what}.")
        constraints = self._law.constraints
        if broken := next((c for c in constraints if sp.false in c.inequalities), None):
            raise ModelError(f"In {self!r}, {broken.role} must be {broken.range.value}.")
        facts = Facts().assuming(i for c in constraints for i in c.inequalities)
        return to_user(facts.resolve(expression), self._originals)

    @property
    def _normalised(self) -> base.Distribution:
        if not self._law.normalised:
            raise NoAnswerError(
                "This distribution is known only up to a constant factor: see `kernel(x)`. "
                "A posterior's own `pdf`, `cdf` and `quantile` are computed numerically."
            )
        return self._law

    @property
    def family(self) -> str | None:
        """The family's name, or None if it has none."""
        return self._law.name

    @property
    def parameters(self) -> dict[str, Any]:
        return {key: to_user(v, self._originals) for key, v in self._law.parameters.items()}

    @property
    def support(self) -> tuple[Any, ...]:
        """The two ends, or the values of a law on a few."""
        return tuple(to_user(end, self._originals) for end in self._law.support.expressions)

    def __getattr__(self, keyword: str) -> Any:
        if keyword.startswith("_"):
            raise AttributeError(keyword)
        law = by_its_name(self._law)
        inner = law.base if isinstance(law, Truncated) and not hasattr(law, keyword) else law
        value = getattr(inner, keyword)
        if keyword in ("mean", "variance", "mode") or isinstance(value, sp.Basic):
            return self._out(value, keyword)
        if keyword == "components":
            return tuple(wrapped(part, self._originals) for part in value)
        if keyword in ("weights", "values"):
            listed = value if keyword == "values" else getattr(inner, "probabilities", value)
            return tuple(to_user(each, self._originals) for each in listed)
        if isinstance(value, str):
            return value
        raise AttributeError(keyword)

    def pdf(self, x: Any) -> Any:
        """The density or mass. At a symbol, it is the formula that holds inside the support."""
        return self._density(self._normalised, from_user(x))

    def kernel(self, x: Any) -> Any:
        """The density up to a constant factor, which an improper or unnamed law has too."""
        if isinstance(self._law, written.Jeffreys):
            raise NoAnswerError("Jeffreys's prior has no formula until it meets a likelihood.")
        return self._density(self._law, from_user(x))

    def _density(self, law: base.Distribution, point: sp.Expr) -> Any:
        density = law.density if point.free_symbols else law.density_anywhere
        return self._out(density(point), "density")

    def cdf(self, x: Any) -> Any:
        law, point = self._normalised, from_user(x)
        return self._out(law.cdf(point) if point.free_symbols else law.cdf_anywhere(point), "cdf")

    def quantile(self, level: Any) -> Any:
        share = from_user(level)
        if share.is_number and not 0 <= share <= 1:
            raise NoAnswerError(f"A level must lie between 0 and 1, but it is {level}.")
        return self._out(self._normalised.quantile(share), "quantiles")

    def truncate(self, lower: Any, upper: Any) -> "Distribution":
        """The law given that it falls between the bounds, which are included."""
        originals = self._originals | originals_in([lower, upper])
        return wrapped(truncated(self._law, interval_of((lower, upper))), originals)

    def subs(self, values: Mapping[Any, Any]) -> "Distribution":
        replacements = {from_user(name): from_user(value) for name, value in values.items()}
        return wrapped(self._law.substituted(replacements), self._originals)

    def likelihood(self, data: Any, size: Any = None) -> "Likelihood":
        """Of one value, of a list, array or series of them, or of a name with `size` values."""
        return Likelihood(((self, data, size),))

    def to_scipy(self) -> Any:
        """The frozen `scipy.stats` distribution."""
        from symbayes.export import to_scipy

        return to_scipy(self._law, Environment({}))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Distribution) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        law = by_its_name(self._law)
        if isinstance(law, mixture.Mixture):
            return f"Mixture({list(self.components)}, weights={list(self.weights)})"
        if isinstance(law, discrete.Discrete):
            return f"Discrete({dict(zip(self.values, self.weights, strict=True))})"
        if isinstance(law, Truncated):
            return f"{wrapped(law.base, self._originals)!r}.truncate{self.support}"
        if not isinstance(law, base.Family) or law.name is None:
            return as_plain(law_box(plain_printer(), law))
        arguments = {**self.parameters, **law.chosen}
        return f"{law.name}({', '.join(f'{key}={value}' for key, value in arguments.items())})"

    def _repr_latex_(self) -> str:
        return f"${as_tex(law_box(typesetter(), self._law))}$"


@dataclass(frozen=True)
class Likelihood:
    """Data under named laws. `*` joins independent ones."""

    samples: tuple[tuple[Distribution, Any, Any], ...]

    def __mul__(self, other: "Likelihood") -> "Likelihood":
        if not isinstance(other, Likelihood):
            raise ModelError("`*` joins only named likelihoods.", "List them: [named, formula].")
        return Likelihood(self.samples + other.samples)


class Named(Distribution):
    _family: ClassVar[type[base.Family]]

    def __init__(self, *positional: Any, **keywords: Any) -> None:
        originals = originals_in([*positional, *keywords.values()])
        ranks = self._family.ranks
        check_keywords(self._family, keywords)
        try:
            law = self._family(*positional, **keywords)
        except AmbiguityError as error:
            raise AmbiguityError(error.cause, error.remedy_anywhere) from None
        matrices = [value for key, value in law.given.items() if ranks.get(key) == 2]
        super().__init__(law.mapped(lambda value: declared_symmetric(value, matrices)), originals)


class Mixture(Distribution):
    """`Mixture(components, weights=…)`. The weights need not sum to 1."""

    def __init__(
        self, components: Sequence[Distribution], weights: Sequence[Any] | None = None
    ) -> None:
        if not all(isinstance(component, Distribution) for component in components):
            raise ModelError("A mixture's components must be distributions.")
        originals = {k: v for component in components for k, v in component._originals.items()}
        super().__init__(mixture.Mixture([part._law for part in components], weights), originals)


class Discrete(Distribution):
    """`Discrete({value: probability})`, or `Discrete(values, weights=…)`."""

    def __init__(self, values: Any, weights: Sequence[Any] | None = None) -> None:
        super().__init__(discrete.Discrete(values, weights))


class Flat(Distribution):
    """Constant over the values that the likelihood allows."""

    def __init__(self) -> None:
        super().__init__(written.Flat())


class Jeffreys(Distribution):
    """Jeffreys's prior, derived from a named likelihood."""

    def __init__(self) -> None:
        super().__init__(written.Jeffreys())


NAMED: dict[str, type[Distribution]] = {
    family.__name__: type(
        family.__name__,
        (Named,),
        {"_family": family, "__doc__": family.usage(), "__module__": "symbayes"},
    )
    for family in FAMILIES
}


def wrapped(law: base.Distribution, originals: Originals) -> Distribution:
    """The law as an instance of its family's public class."""
    kinds = {**NAMED, "Mixture": Mixture} | (
        {"Discrete": Discrete} if isinstance(law, discrete.Discrete) else {}
    )
    public: Distribution = object.__new__(kinds.get(law.name or "", Distribution))
    Distribution.__init__(public, law, originals)
    return public
