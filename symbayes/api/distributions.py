"""The families as users make and receive them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar

import sympy as sp

from symbayes.algebra.exchange import from_user
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import names_in, ordered
from symbayes.algebra.matrices import Entries, declared_symmetric, is_matrix
from symbayes.algebra.support import rank_of
from symbayes.api import arguments
from symbayes.api.assumptions import require_allowed
from symbayes.api.densities import density_of, is_free, is_joint, point_of
from symbayes.api.foreign import foreign
from symbayes.api.outgoing import Originals, originals_in, to_user
from symbayes.api.premises import Premises
from symbayes.api.replacements import rounds_of
from symbayes.api.signatures import parameters_of, signature_of
from symbayes.api.supports import interval_of
from symbayes.errors import AmbiguityError, ModelError, NoAnswerError
from symbayes.families import base, discrete, grid, mixture, written
from symbayes.families.joint import Joint
from symbayes.families.registry import FAMILIES
from symbayes.families.truncated import Truncated, truncated
from symbayes.model.spelling import check_keywords
from symbayes.numerics.density import satisfied
from symbayes.numerics.environment import Environment
from symbayes.render.formula import plain_printer, typesetter
from symbayes.render.formula.laws import law_box
from symbayes.render.formula.linear import as_plain
from symbayes.render.formula.tex import as_tex


def by_its_name(law: base.Distribution) -> base.Distribution:
    """A joint law as a member of its family, where it has one."""
    return law.family if isinstance(law, Joint) and law.family else law


def _printable(law: base.Distribution) -> base.Distribution:
    """A family or a sum of densities that has no name is shown by its formula."""
    if law.name is None and isinstance(law, base.Family | mixture.Mixture):
        return written.Written(law.density(base.VALUE), law.support)
    return law


class Distribution:
    """A law with SymPy parameters. Each keyword of its family is an attribute."""

    mean: Any
    variance: Any
    mode: Any

    def __init__(self, law: base.Distribution, originals: Originals | None = None) -> None:
        self._law, self._originals = law, dict(originals or {})
        self._spent: Mapping[str, Any] = {}
        """The values and definitions that are already in a posterior's parameters."""
        self._find_premises: Callable[[], tuple[Premises, ...]] = tuple

    @cached_property
    def _premises(self) -> tuple[Premises, ...]:
        """Those of each posterior that it was made from. Most are never asked for."""
        return self._find_premises()

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the premises, and not the whole derivation that they come from."""
        return {**vars(self), "_premises": self._premises, "_find_premises": tuple}

    def _made_into(
        self, law: base.Distribution, originals: Originals | None = None
    ) -> "Distribution":
        made = wrapped(law, {**self._originals, **(originals or {})})
        made._premises = self._premises
        return made

    def _out(self, expression: Any, what: str) -> Any:
        if expression is None:
            raise NoAnswerError(f"This distribution has no formula for its {what}.")
        self._require_valid()
        facts = Facts().assuming(i for c in self._law.constraints for i in c.inequalities)
        resolved = facts.resolve(expression)
        if resolved.has(Entries) and (worked_out := Environment({}).exact(resolved)) is not None:
            resolved = worked_out
        return to_user(resolved, self._originals)

    def _require_valid(self) -> None:
        for each in self._law.constraints:
            is_known = not names_in(each.expression)
            if sp.false in each.inequalities or (is_known and not satisfied(each, Environment({}))):
                raise ModelError(f"In {self!r}, {each.role} must be {each.range.value}.")

    @cached_property
    def _written_out(self) -> base.Distribution:
        """A grid's formulas come out as those of any other `Discrete` law, and not as sums."""
        if not isinstance(self._law, grid.Grid):
            return self._law
        env, weights = Environment({}), self._law.weights
        exact = (found if (found := env.exact(w)) is not None else w for w in weights)
        return discrete.Discrete(self._law.values, [*exact])

    @property
    def _normalised(self) -> base.Distribution:
        if not self._law.normalised:
            raise NoAnswerError(
                "This distribution is known only up to a constant factor: see `kernel(x)`. "
                "A posterior's own `pdf`, `cdf` and `quantile` are computed numerically."
            )
        return self._written_out

    @property
    def family(self) -> str | None:
        """The family's name, or None if it has none."""
        return self._law.name

    @property
    def parameters(self) -> dict[str, Any]:
        return {key: to_user(v, self._originals) for key, v in self._written_out.parameters.items()}

    @property
    def support(self) -> tuple[Any, ...]:
        """The two ends, or the values of a law on a few."""
        if is_joint(self._law):
            raise NoAnswerError("This is a joint law. Each marginal has a support of its own.")
        return tuple(to_user(end, self._originals) for end in self._law.support.expressions)

    def __getattr__(self, keyword: str) -> Any:
        if keyword.startswith("_"):
            raise AttributeError(keyword)
        law = by_its_name(self._written_out)
        inner = law.base if isinstance(law, Truncated) and not hasattr(law, keyword) else law
        value = getattr(inner, keyword)
        if keyword in ("mean", "variance", "mode") or isinstance(value, sp.Basic):
            return self._out(value, keyword)
        if keyword == "components":
            return tuple(map(self._made_into, value))
        if keyword in ("weights", "values"):
            listed = value if keyword == "values" else getattr(inner, "probabilities", value)
            return tuple(to_user(each, self._originals) for each in listed)
        if isinstance(value, str):
            return value
        raise AttributeError(keyword)

    def pdf(self, x: Any) -> Any:
        """The density or mass. At a symbol, it is the formula that holds inside the support."""
        return self._out(density_of(self._normalised, x), "density")

    def kernel(self, x: Any) -> Any:
        """The density up to a constant factor, which an improper or unnamed law has too."""
        if isinstance(self._law, written.Jeffreys):
            raise NoAnswerError("Jeffreys's prior has no formula until it meets a likelihood.")
        return self._out(density_of(self._written_out, x), "density")

    def cdf(self, x: Any) -> Any:
        law = self._normalised
        if is_joint(law) or rank_of(law.support):
            raise NoAnswerError("Only the law of one number has a cdf.")
        point = point_of(law, x)
        return self._out(law.cdf(point) if is_free(law, point) else law.cdf_anywhere(point), "cdf")

    def quantile(self, level: Any) -> Any:
        share = arguments.number(level)
        if share.is_number and not 0 <= share <= 1:
            raise NoAnswerError(f"A level must lie between 0 and 1, but it is {level}.")
        return self._out(self._normalised.quantile(share), "quantiles")

    def truncate(self, lower: Any, upper: Any) -> "Distribution":
        """The law given that it falls between the bounds, which are included."""
        if is_joint(self._law):
            raise ModelError("A joint law can't be truncated.", "Truncate a marginal.")
        cut = truncated(self._law, interval_of((lower, upper)))
        return self._made_into(cut, originals_in([lower, upper]))

    def subs(self, *values: Any, simultaneous: bool = False) -> "Distribution":
        """It takes `old, new`, a dict or a list of pairs, as SymPy's does."""
        return reduce(Distribution._with, rounds_of(values, simultaneous), self)

    def _with(self, values: Mapping[Any, Any]) -> "Distribution":
        own = {name.name: name for name in ordered(self._law.names)}
        replacements = {}
        for key, value in values.items():
            name = sp.Symbol(key) if isinstance(key, str) else from_user(key)
            if name.is_Symbol and name not in self._law.names and not name.is_Dummy:
                name = own.get(name.name, name)
            replacements[name] = arguments.expression(value)
            require_allowed(name, replacements[name])
            spent = self._spent.get(str(name)) if name not in self._law.names else None
            if spent is not None and from_user(spent) != replacements[name]:
                raise ModelError(
                    f"The value of {name} is already in this distribution's parameters.",
                    "Call `subs` on the posterior, and take `distribution` from the result.",
                )
        made = wrapped(self._law.substituted(replacements), self._originals, self._spent)
        made._premises = tuple(each.substituted(replacements) for each in self._premises)
        return made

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
        if isinstance(law, mixture.Mixture) and law.name:
            return f"Mixture({list(self.components)}, weights={list(self.weights)})"
        if isinstance(law, discrete.Discrete):
            return self._as_table()
        if isinstance(law, Truncated):
            return f"{wrapped(law.base, self._originals)!r}.truncate{self.support}"
        if not isinstance(law, base.Family) or law.name is None:
            return as_plain(law_box(plain_printer(), _printable(law)))
        given = {**self.parameters, **law.chosen}
        return f"{law.name}({', '.join(f'{key}={value}' for key, value in given.items())})"

    def _as_table(self) -> str:
        """A total that is a long formula would stand under every probability, so it is left out."""
        law = self._written_out
        assert isinstance(law, discrete.Discrete)
        if not law.is_long or law.total.is_Number:
            return f"Discrete({dict(zip(self.values, self.weights, strict=True))})"
        weights = [to_user(weight, self._originals) for weight in law.weights]
        return f"Discrete({list(self.values)}, weights={weights})"

    def _repr_latex_(self) -> str:
        return f"${self._latex(None)}$"

    def _latex(self, printer: Any) -> str:
        """What `sympy.latex` calls."""
        return as_tex(law_box(typesetter(), _printable(self._law)))

    def __dir__(self) -> list[str]:
        law = by_its_name(self._law)
        keywords = parameters_of(type(law)) if isinstance(law, base.Family) else []
        return [*super().__dir__(), "mean", "variance", "mode", *keywords]


@dataclass(frozen=True)
class Likelihood:
    """Data under named laws. `*` joins independent ones."""

    samples: tuple[tuple[Distribution, Any, Any], ...]

    def __mul__(self, other: "Likelihood") -> "Likelihood":
        if not isinstance(other, Likelihood):
            raise ModelError("`*` joins only named likelihoods.", "List them: [named, formula].")
        return Likelihood(self.samples + other.samples)


def as_distribution(value: Any) -> Any:
    """A distribution of `scipy.stats` or `sympy.stats` as one of ours. Anything else stays."""
    if (law := foreign(value)) is None:
        return value
    parameters = getattr(getattr(value, "pspace", None), "distribution", value)
    return wrapped(law, originals_in([parameters]))


class Named(Distribution):
    _family: ClassVar[type[base.Family]]

    def __init__(self, *positional: Any, **keywords: Any) -> None:
        originals = originals_in([*positional, *keywords.values()])
        ranks = self._family.ranks
        check_keywords(self._family, keywords)
        for key, value in [*enumerate(positional), *keywords.items()]:
            if key not in self._family.options:
                (arguments.table if key == "quantiles" else arguments.expression)(value)
        try:
            law = self._family(*positional, **keywords)
        except AmbiguityError as error:
            raise AmbiguityError(error.cause, error.remedy_anywhere) from None
        _check_ranks(law)
        matrices = [value for key, value in law.given.items() if ranks.get(key) == 2]
        super().__init__(law.mapped(lambda value: declared_symmetric(value, matrices)), originals)


def _check_ranks(law: base.Family) -> None:
    arrays = [key for key, value in law.given.items() if is_matrix(value)]
    if scalars := [key for key in arrays if key not in law.ranks]:
        raise ModelError(
            f"The {scalars[0]} of a {law.name} is one number.",
            "If it differs between observations, write it with an IndexedBase, as c[i], "
            "and give the values to the posterior's `subs`.",
        )
    if law.ranks and not arrays:
        key = next(key for key in law.given if key in law.ranks)
        raise ModelError(
            f"The {key} of a {law.name} is a {'vector' if law.ranks[key] == 1 else 'matrix'}.",
            "Give a list, a Matrix or a MatrixSymbol.",
        )


class Mixture(Distribution):
    """`Mixture(components, weights=…)`. The weights need not sum to 1."""

    def __init__(
        self, components: Sequence[Distribution], weights: Sequence[Any] | None = None
    ) -> None:
        listed = isinstance(components, list | tuple)
        components = [*map(as_distribution, components)] if listed else []
        if not components or not all(isinstance(each, Distribution) for each in components):
            raise ModelError("A mixture's components must be a list of distributions.")
        originals = {k: v for component in components for k, v in component._originals.items()}
        shares = None if weights is None else arguments.numbers(weights)
        super().__init__(mixture.Mixture([part._law for part in components], shares), originals)
        self._premises = tuple(each for part in components for each in part._premises)


class Discrete(Distribution):
    """`Discrete({value: probability})`, or `Discrete(values, weights=…)`."""

    def __init__(self, values: Any, weights: Sequence[Any] | None = None) -> None:
        points = (arguments.table if isinstance(values, Mapping) else arguments.numbers)(values)
        shares = None if weights is None else arguments.numbers(weights)
        super().__init__(grid.discrete(points, shares))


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
        {
            "_family": family,
            "__doc__": family.usage(),
            "__module__": "symbayes",
            "__signature__": signature_of(family),
        },
    )
    for family in FAMILIES
}


def wrapped(
    law: base.Distribution, originals: Originals, spent: Mapping[str, Any] | None = None
) -> Distribution:
    """The law as an instance of its family's public class."""
    kinds = {**NAMED, "Mixture": Mixture} | (
        {"Discrete": Discrete} if isinstance(law, discrete.Discrete) else {}
    )
    public: Distribution = object.__new__(kinds.get(law.name or "", Distribution))
    Distribution.__init__(public, law, originals)
    public._spent = spent or {}
    return public
