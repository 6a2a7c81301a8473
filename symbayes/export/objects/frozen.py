"""A law with values as a frozen `scipy.stats` distribution."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from sympy import Expr, Rational

from symbayes.algebra.indexed import names_in, ordered
from symbayes.algebra.support import Interval
from symbayes.errors import DataError, UnsupportedError
from symbayes.export.objects import arrays
from symbayes.export.objects.angles import von_mises
from symbayes.export.objects.expectations import Expectations
from symbayes.export.objects.reliable import reliable
from symbayes.export.objects.tracing import exactly
from symbayes.export.objects.wrappers import Component, mixed, on_points, truncated
from symbayes.export.plans.accuracy import TOLERANCE
from symbayes.families.base import VALUE, Distribution, Family, ScipyCall
from symbayes.families.discrete import Discrete
from symbayes.families.joint import Joint
from symbayes.families.mixture import Combination, Mixture
from symbayes.families.transformed import Transformed
from symbayes.families.truncated import Truncated
from symbayes.numerics.density import guarded_density, satisfied
from symbayes.numerics.environment import Environment

_LARGEST_TOTAL = 1e9
"""Of an array law's counts and shapes. Beyond it, their log gammas have under five decimals."""
_GROWING: dict[str, Callable[..., Any]] = {
    "dirichlet": lambda alpha: np.sum(alpha),
    "dirichlet_multinomial": lambda alpha, n: np.sum(alpha) + n,
    "multinomial": lambda n, _p: n,
    "multivariate_t": lambda _loc, _scale, df: df,
    **dict.fromkeys(("wishart", "invwishart"), lambda df, scale: df * len(scale)),
}
"""That total, from SciPy's arguments."""


def _floats(formula: Any, env: Environment) -> Any:
    if isinstance(formula, Expr):
        return np.array(env.precise(formula, 17), dtype=float)[()]
    return np.array([_floats(part, env) for part in formula])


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
        made = _built(law, env)
    except np.linalg.LinAlgError:
        raise _absent("room in its floats for a matrix so nearly singular") from None
    if isinstance(made, Expectations) and not hasattr(made.dist, "xk"):
        in_numbers = law.mapped(lambda e: exactly(_floats(e, env)) if env.knows(e) else e)
        guarded = not _is_on_a_circle(law)  # An angle's own turn need not be SciPy's.
        made.density = guarded_density(in_numbers, VALUE) if guarded else in_numbers.density(VALUE)
    return made


def _built(law: Distribution, env: Environment) -> Any:
    if (call := law.in_scipy) is not None:
        return reliable(_trusted(_called(call, law, env), law, env))
    if isinstance(law, Truncated):
        base, ends = _built(law.base, env), _floats((law.lower, law.upper), env)
        if _is_on_a_circle(law.base) and np.any(np.abs(ends - base.mean()) > np.pi * (1 + 1e-12)):
            raise _absent("law on an arc that passes the far side of the circle")
        return truncated(base, *ends)
    if isinstance(law, Mixture) and not isinstance(law, Combination):
        return _mixture(law, env)
    if isinstance(law, Transformed) and law.slope == 1 and law.on.discrete:
        base, shift = _built(law.base, env), _floats(law.on.lower, env)
        if isinstance(on := law.base.support, Interval) and np.isfinite(shift):
            moved = base.kwds.get("loc", 0) + _whole(shift - _floats(on.lower, env))
            return reliable(base.dist(*base.args, loc=moved))
    raise _absent(f"{law.name} distribution" if law.name else "distribution of this form")


def _is_on_a_circle(law: Distribution) -> bool:
    return isinstance(law.support, Interval) and law.support.periodic


def _called(call: ScipyCall, law: Distribution, env: Environment) -> Any:
    positional = [_floats(argument, env) for argument in call.positional]
    keywords = {key: _floats(argument, env) for key, argument in call.keywords.items()}
    if call.name in _GROWING and _GROWING[call.name](*positional) > _LARGEST_TOTAL:
        raise _absent(f"accurate {law.name} distribution at these values")
    if call.name in _ADAPTED:
        return _ADAPTED[call.name](*positional, **keywords)
    if not (isinstance(law, Family) and law.discrete):
        return getattr(stats, call.name)(*positional, **keywords)
    counts = [
        int(a) if np.ndim(a) == 0 and a % 1 == 0 and abs(a) < 2**63 else a for a in positional
    ]
    made = getattr(stats, call.name)(*counts, **{key: _whole(a) for key, a in keywords.items()})
    if not law.rank and np.isnan(made.support()[0]):
        raise _absent(f"{law.name} distribution at these values")
    return made


def _trusted(made: Any, law: Distribution, env: Environment) -> Any:
    """SciPy's law, unless its floats have lost the moments, the density or the quantiles."""
    on = law.support
    if isinstance(on, Interval) and not on.periodic and None not in (law.mean, law.variance):
        with np.errstate(all="ignore"):
            found = made.dist.stats(*map(float, made.args), **made.kwds)
        mean, variance = _floats((law.mean, law.variance), env)
        sizes = abs(mean) + (np.sqrt(variance) if variance < np.inf else 0), variance
        pairs = zip(found, (mean, variance), sizes, strict=True)
        if not all(abs(a - b) <= TOLERANCE * size for a, b, size in pairs if size < np.inf):
            raise _absent(f"accurate {law.name} distribution at these values")
        if np.isfinite(mean) and not _has_the_density(made, law, env, mean):
            raise _absent(f"accurate {law.name} distribution at these values")
        if not on.discrete and not _inverts(made):
            raise _absent(f"accurate quantiles for a {law.name} distribution at these values")
    return made


def _has_the_density(made: Any, law: Distribution, env: Environment, near: float) -> bool:
    """SciPy takes a log density as a difference of log gammas, which huge shapes spoil."""
    discrete = law.support.discrete
    point = np.floor(near) if discrete else near
    with np.errstate(all="ignore"):
        found = made.logpmf(point) if discrete else made.logpdf(point)
        right = np.log(_floats(law.density(VALUE), env.with_values({VALUE: Rational(point)})))
    return not np.isfinite(right) or abs(found - right) <= 10 * TOLERANCE


def _inverts(made: Any) -> bool:
    levels = np.array([0.025, 0.5, 0.975])
    with np.errstate(all="ignore"):
        points = made.ppf(levels)
        room = float(TOLERANCE) * (abs(points) + (points[2] - points[0]) * 1e-6) + 1e-300
        return not np.any((made.cdf(points - room) > levels) | (made.cdf(points + room) < levels))


def _mixture(law: Mixture, env: Environment) -> Any:
    atoms = _floats(law.atoms, env)
    if all(isinstance(part, Discrete) for part in law.components):
        return on_points(atoms, _floats(map(law.density, law.atoms), env))
    if law.atoms and not law.support.discrete:
        raise _absent("mixture of point masses and densities")
    if any(map(_is_on_a_circle, law.components)):
        raise _absent("mixture of laws on a circle")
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


def _mv_normal(mean: Any, cov: Any) -> Any:
    """By a Cholesky factor, or SciPy would take entries of unlike scales for a singular law."""
    factored = stats.Covariance.from_cholesky(np.linalg.cholesky(cov))
    return arrays.MvNormal(np.broadcast_to(mean, len(cov)), factored)


def _mv_student(loc: Any, scale: Any, df: Any) -> Any:
    return arrays.MvStudent(np.broadcast_to(loc, len(scale)), scale, df)


_ADAPTED: dict[str, Callable[..., Any]] = {
    "dirichlet": arrays.Dirichlet,
    "invwishart": arrays.InverseWishart,
    "vonmises": von_mises,
    "multivariate_normal": _mv_normal,
    "multivariate_t": _mv_student,
    "rv_discrete": on_points,
    # A width that is taken in floats keeps the upper end inside.
    "uniform": lambda lower, upper: stats.uniform(lower, upper - lower),
}
