"""A law with values as a frozen `scipy.stats` distribution."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from sympy import Basic

from symbayes.algebra.indexed import names_in, ordered
from symbayes.algebra.support import Interval
from symbayes.errors import DataError, UnsupportedError
from symbayes.export.objects.wrappers import Component, mixed, on_points, truncated
from symbayes.export.plans.accuracy import TOLERANCE
from symbayes.families.base import Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.joint import Joint
from symbayes.families.mixture import Combination, Mixture
from symbayes.families.transformed import Transformed
from symbayes.families.truncated import Truncated
from symbayes.numerics.density import satisfied
from symbayes.numerics.environment import Environment


class _Numbers:
    """A law's attributes as floats."""

    def __init__(self, law: Distribution, env: Environment) -> None:
        self._law, self._env = law, env

    def __getattr__(self, attribute: str) -> Any:
        return _floats(getattr(self._law, attribute), self._env)


def _floats(formula: Any, env: Environment) -> Any:
    if isinstance(formula, Basic):
        return np.array(env.precise(formula, 17), dtype=float)[()]
    return np.array([_floats(part, env) for part in formula])


_FAMILIES: dict[str, Callable[[Any], Any]] = {
    "Bernoulli": lambda v: stats.bernoulli(v.p),
    "Beta": lambda v: stats.beta(v.alpha, v.beta),
    "BetaBinomial": lambda v: stats.betabinom(int(v.n), v.alpha, v.beta),
    "BetaNegativeBinomial": lambda v: stats.betanbinom(_whole(v.r), v.alpha, v.beta),
    "BetaPrime": lambda v: stats.betaprime(v.alpha, v.beta, scale=v.scale),
    "Binomial": lambda v: stats.binom(int(v.n), v.p),
    "Categorical": lambda v: on_points(np.arange(1, len(v.p) + 1), v.p),
    "Cauchy": lambda v: stats.cauchy(v.loc, v.scale),
    "ChiSquared": lambda v: stats.chi2(v.df),
    "Dirichlet": lambda v: stats.dirichlet(v.alpha),
    "DirichletMultinomial": lambda v: stats.dirichlet_multinomial(v.alpha, int(v.n)),
    "Discrete": lambda v: on_points(v.values, v.probabilities),
    "DiscreteUniform": lambda v: stats.randint(int(v.lower), int(v.upper) + 1),
    "Exponential": lambda v: stats.expon(scale=v.scale),
    "Gamma": lambda v: stats.gamma(v.shape, scale=v.scale),
    "GeneralizedInverseGaussian": lambda v: stats.geninvgauss(
        v.p, np.sqrt(v.a * v.b), scale=np.sqrt(v.b / v.a)
    ),
    "Geometric": lambda v: stats.geom(v.p, loc=int(v.least) - 1),
    "HalfCauchy": lambda v: stats.halfcauchy(scale=v.scale),
    "HalfNormal": lambda v: stats.halfnorm(scale=v.scale),
    "Hypergeometric": lambda v: stats.hypergeom(int(v.population), int(v.successes), int(v.draws)),
    "InverseGamma": lambda v: stats.invgamma(v.shape, scale=v.scale),
    "InverseGaussian": lambda v: stats.invgauss(v.centre / v.shape, scale=v.shape),
    "InverseWishart": lambda v: stats.invwishart(v.df, v.scale),
    "Laplace": lambda v: stats.laplace(v.loc, v.scale),
    "LogNormal": lambda v: stats.lognorm(v.sd, scale=np.exp(v.mu)),
    "Logistic": lambda v: stats.logistic(v.loc, v.scale),
    "Lomax": lambda v: stats.lomax(v.shape, scale=v.scale),
    "Multinomial": lambda v: stats.multinomial(int(v.n), v.p),
    "MvNormal": lambda v: _mv_normal(v),
    "MvStudentT": lambda v: stats.multivariate_t(
        np.broadcast_to(v.loc, len(v.scale)), v.scale, v.df
    ),
    "NegativeBinomial": lambda v: stats.nbinom(v.r, v.p, loc=_whole(v.least)),
    "Normal": lambda v: stats.norm(v.mean, v.sd),
    "NormalInverseGamma": lambda v: _normal_inverse_gamma(v),
    "Pareto": lambda v: stats.pareto(v.shape, scale=v.scale),
    "Poisson": lambda v: stats.poisson(v.rate),
    "Rayleigh": lambda v: stats.rayleigh(scale=v.scale),
    "StudentT": lambda v: stats.t(v.df, v.loc, v.scale),
    "Uniform": lambda v: stats.uniform(v.lower, v.upper - v.lower),
    "VonMises": lambda v: stats.vonmises(v.concentration, loc=v.loc),
    "Weibull": lambda v: stats.weibull_min(v.shape, scale=v.scale),
    "Wishart": lambda v: stats.wishart(v.df, v.scale),
}


def frozen(law: Distribution, env: Environment) -> Any:
    if isinstance(law, Joint):
        if law.family is None:
            raise _absent("joint distribution of this form")
        law = law.family
    unknown = [names_in(e) for e in law.expressions if not env.knows(e)]
    if missing := frozenset().union(*unknown).intersection(law.names).difference(env.values):
        listed = ", ".join(map(str, ordered(missing)))
        raise DataError(f"A SciPy distribution needs a value for {listed}.", "Give it with subs.")
    for constraint in law.constraints:
        if not satisfied(constraint, env):
            raise DataError(
                f"In {law.name or 'this law'}, {constraint.role} must be {constraint.range.value}."
            )
    try:
        return _built(law, env)
    except np.linalg.LinAlgError:
        raise _absent("room in its floats for a matrix so nearly singular") from None


def _built(law: Distribution, env: Environment) -> Any:
    values = _Numbers(law, env)
    for kind in type(law).__mro__:
        if kind.__name__ in _FAMILIES:
            return _trusted(_FAMILIES[kind.__name__](values), law, env)
    if isinstance(law, Truncated):
        return truncated(_built(law.base, env), values.lower, values.upper)
    if isinstance(law, Mixture) and not isinstance(law, Combination):
        return _mixture(law, env)
    if isinstance(law, Transformed) and law.slope == 1 and law.on.discrete:
        base, shift = _built(law.base, env), _floats(law.on.lower, env)
        if isinstance(on := law.base.support, Interval) and np.isfinite(shift):
            moved = base.kwds.get("loc", 0) + _whole(shift - _floats(on.lower, env))
            return base.dist(*base.args, loc=moved)
    raise _absent(f"{law.name} distribution" if law.name else "distribution of this form")


def _trusted(made: Any, law: Distribution, env: Environment) -> Any:
    """SciPy's law, unless its floats have lost the moments."""
    on = law.support
    if isinstance(on, Interval) and not on.periodic and None not in (law.mean, law.variance):
        with np.errstate(all="ignore"):
            found = made.stats()
        mean, variance = _floats((law.mean, law.variance), env)
        sizes = abs(mean) + np.sqrt(variance), variance
        pairs = zip(found, (mean, variance), sizes, strict=True)
        if variance < np.inf and not all(abs(a - b) <= TOLERANCE * size for a, b, size in pairs):
            raise _absent(f"accurate {law.name} distribution at these values")
    return made


def _mixture(law: Mixture, env: Environment) -> Any:
    atoms = _floats(law.atoms, env)
    if all(isinstance(part, Discrete) for part in law.components):
        return on_points(atoms, _floats(map(law.density, law.atoms), env))
    if law.atoms and not law.support.discrete:
        raise _absent("mixture of point masses and densities")
    if np.any(atoms % 1):
        raise _absent("mixture of counts and fractions")
    components = []
    for weight, part in zip(_floats(law.probabilities, env), law.components, strict=True):
        ends = _floats(part.support.expressions, env)
        components.append(Component(weight, _built(part, env), ends.min(), ends.max()))
    return mixed(components)


def _absent(what: str) -> UnsupportedError:
    return UnsupportedError(f"SciPy has no {what}.", "Use lambdify for its density.")


def _whole(value: float) -> int:
    if value != int(value):
        raise _absent("such distribution with a fractional count")
    return int(value)


def _mv_normal(values: Any) -> Any:
    """By a Cholesky factor, or SciPy would take entries of unlike scales for a singular law."""
    cov = stats.Covariance.from_cholesky(np.linalg.cholesky(values.cov))
    return stats.multivariate_normal(np.broadcast_to(values.mean, len(values.cov)), cov)


def _normal_inverse_gamma(values: Any) -> Any:
    if np.ndim(values.kappa):
        raise _absent("normal-inverse-gamma distribution of a vector")
    return stats.normal_inverse_gamma(values.mean, values.kappa, values.shape, values.scale)
