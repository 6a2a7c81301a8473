"""Every family, in every parameterisation, against quadrature of its own density and SciPy."""

import math
from functools import cache
from itertools import pairwise, product

import numpy as np
import pytest
import sympy as sp
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from sympy import Rational as R

from symbayes.algebra.matrices import Array
from symbayes.algebra.support import POSITIVE, Counts, Interval, Points, PositiveDefinite, Simplex
from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.answers.sampling.direct.laws import drawer_of
from symbayes.export.objects.frozen import frozen
from symbayes.families import registry
from symbayes.families.base import VALUE
from symbayes.families.counts.beta_negative_binomial import BetaNegativeBinomial
from symbayes.families.counts.negative_binomial import NegativeBinomial
from symbayes.families.discrete import Discrete
from symbayes.families.joint import NormalCompound
from symbayes.families.mixture import Mixture
from symbayes.families.transformed import Transformed
from symbayes.families.truncated import truncated
from symbayes.model.problem import Law, Problem
from symbayes.numerics.density import density_at, satisfied
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import compile_log, compile_values
from symbayes.numerics.points import model_points

named = registry.family_named
x = sp.Symbol("x")
TWO = sp.S(2)
LEVELS = (R(1, 40), R(1, 2), R(9, 10))

drawn = settings(
    max_examples=2,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
seeds = st.integers(0, 10**6)

FORMS = [
    pytest.param(family, form, chosen, id="-".join([family.__name__, *form, *chosen.values()]))
    for family in (*registry.FAMILIES, *registry.NAMELESS)
    for form in family.forms()
    for words in product(*family.options.values())
    for chosen in [dict(zip(family.options, words, strict=True))]
    if "quantiles" not in form
]


def forms(wanted):
    return [form for form in FORMS if wanted(form.values[0])]


def symbolic(family, form, chosen, ranks):
    """The member with a name for each keyword, and the shapes of those that are arrays."""
    shapes = {sp.Symbol(key): (TWO,) * ranks[key] for key in form if ranks.get(key)}
    given = {}
    for name in map(sp.Symbol, form):
        rank = len(shapes.get(name, ()))
        given[name.name] = Array(name, 2, rank, rank == 2) if rank else name
    return family(**given, **chosen), shapes


def somewhere(laws, shapes, seed):
    """Allowed parameters, and a value of each variable. The bounds keep quadrature easy."""
    problem = Problem(laws=laws, shapes=shapes)
    spans = [law.distribution.support for law in laws]
    wide = [sp.Gt(s.upper - s.lower, 0, evaluate=False) for s in spans if isinstance(s, Interval)]
    point = next(model_points(problem, {}, 1, seed, also=wide), None)
    assert point is not None
    return Environment(point)


def number(env, expression):
    return np.array(env.precise(expression, 15), dtype=float)


def line_rule(low, high, cuts=()):
    """The nodes and weights of the double exponential rule, on each piece between the cuts."""
    t = np.arange(-560, 561) / 96
    inner, slope = np.pi / 2 * np.sinh(t), np.pi / 2 * np.cosh(t) / 96
    ends = [low, *sorted({cut for cut in cuts if low < cut < high}), high]
    nodes, weights = [], []
    for a, b in pairwise(ends):
        if math.isinf(b - a):
            steps = np.exp(inner / 2)
            nodes.append(a + steps if math.isinf(b) else b - steps)
            weights.append(steps * slope / 2)
        else:
            nodes.append(a + (b - a) / (1 + np.exp(-2 * inner)))
            weights.append((b - a) * slope / (2 * np.cosh(inner) ** 2))
    nodes, weights = np.concatenate(nodes), np.concatenate(weights)
    inside = (low < nodes) & (nodes < high)
    return nodes[inside], weights[inside]


def heights_of(law, env, nodes):
    logs, signs = compile_log(law.density(VALUE), env, [VALUE])(nodes)
    return signs * np.exp(logs)


def masses(law, env, cuts):
    """Values throughout the support, and the probability that each stands for."""
    support = law.support
    if isinstance(support, Points):
        nodes = number(env, sp.Tuple(*support.values))
        weights = np.ones(len(nodes))
    else:
        low, high = number(env, sp.Tuple(*support.expressions))
        if support.discrete:
            nodes = np.arange(low, min(high, low + 20_000) + 1)
            weights = np.ones(len(nodes))
        else:
            nodes, weights = line_rule(low, high, cuts)
    return nodes, weights * heights_of(law, env, nodes)


def settled(nodes, terms):
    """Whether the ends that floats can't reach hold too little to matter."""
    far = abs(nodes) > (15_000 if nodes[-1] < 1e6 else 1e40)
    return abs(terms[far]).sum() < 1e-9 * abs(terms).sum()


def is_scalar(expression):
    return expression.is_commutative and not expression.has(VALUE)


def check_scalar(law, env):
    at = float(env.values[x])
    peak = math.nan if law.mode is None else float(number(env, law.mode))
    quantiles = {
        q: float(number(env, law.quantile(q))) for q in LEVELS if law.quantile(q) is not None
    }
    kinks = [float(number(env, e)) for e in law.expressions if is_scalar(e)]
    nodes, mass = masses(law, env, [at, peak, *quantiles.values(), *kinks])
    assume(settled(nodes, mass) and (law.support.discrete or mass[[0, -1]].max() < 1e-9))
    assert mass.sum() == pytest.approx(1, abs=1e-6)
    if law.cdf(x) is not None:
        assert number(env, law.cdf(x)) == pytest.approx(mass[nodes <= at].sum(), abs=1e-6)
    if law.tail(x) is not None:
        assert number(env, law.tail(x)) == pytest.approx(mass[nodes > at].sum(), abs=1e-6)
    for level, value in quantiles.items():
        assert mass[nodes < value].sum() - 1e-6 <= level <= mass[nodes <= value].sum() + 1e-6
    centre = mass @ nodes
    for moment, terms in ((law.mean, mass * nodes), (law.variance, mass * (nodes - centre) ** 2)):
        if moment is not None and settled(nodes, terms):
            assert number(env, moment) == pytest.approx(terms.sum(), rel=1e-5, abs=1e-6)
    if not math.isnan(peak):
        top = float(env.with_values({VALUE: peak}).precise(law.density(VALUE), 15))
        assert top >= heights_of(law, env, nodes).max() * (1 - 1e-8) or peak == 0


def reference(law, env):
    """The same law in SciPy, by the meaning that the notation gives each keyword."""
    given = {key: number(env, value) for key, value in law.given.items()}
    trials = law.chosen.get("counts") == "trials"
    table = {
        "Normal mean sd": stats.norm,
        "Normal mean var": lambda m, v: stats.norm(m, v**0.5),
        "Normal mean precision": lambda m, t: stats.norm(m, t**-0.5),
        "LogNormal mu sd": lambda m, s: stats.lognorm(s, scale=np.exp(m)),
        "HalfNormal scale": lambda s: stats.halfnorm(scale=s),
        "Beta alpha beta": stats.beta,
        "Beta mean concentration": lambda m, c: stats.beta(m * c, (1 - m) * c),
        "Gamma shape rate": lambda a, b: stats.gamma(a, scale=1 / b),
        "Gamma shape scale": lambda a, s: stats.gamma(a, scale=s),
        "Exponential rate": lambda b: stats.expon(scale=1 / b),
        "Exponential scale": lambda s: stats.expon(scale=s),
        "ChiSquared df": stats.chi2,
        "InverseGamma shape scale": lambda a, s: stats.invgamma(a, scale=s),
        "ScaledInvChiSquared df var": lambda n, v: stats.invgamma(n / 2, scale=n * v / 2),
        "Uniform lower upper": lambda a, b: stats.uniform(a, b - a),
        "DiscreteUniform lower upper": lambda a, b: stats.randint(a, b + 1),
        "Pareto shape scale": lambda a, s: stats.pareto(a, scale=s),
        "Lomax shape scale": lambda a, s: stats.lomax(a, scale=s),
        "Weibull shape scale": lambda a, s: stats.weibull_min(a, scale=s),
        "BetaPrime alpha beta scale": lambda a, b, s: stats.betaprime(a, b, scale=s),
        "StudentT df loc scale": stats.t,
        "StudentT df loc scale2": lambda n, m, v: stats.t(n, m, v**0.5),
        "Cauchy loc scale": stats.cauchy,
        "HalfCauchy scale": lambda s: stats.halfcauchy(scale=s),
        "F df1 df2": stats.f,
        "Gumbel loc scale": stats.gumbel_r,
        "Laplace loc scale": stats.laplace,
        "Logistic loc scale": stats.logistic,
        "Rayleigh scale": lambda s: stats.rayleigh(scale=s),
        "InverseGaussian mean shape": lambda m, k: stats.invgauss(m / k, scale=k),
        "GeneralizedInverseGaussian p a b": lambda p, a, b: stats.geninvgauss(
            p, (a * b) ** 0.5, scale=(b / a) ** 0.5
        ),
        "VonMises loc concentration": lambda m, k: stats.vonmises(k, m),
        "Bernoulli p": stats.bernoulli,
        "Binomial n p": stats.binom,
        "Poisson rate": stats.poisson,
        "Geometric p": lambda p: stats.geom(p, loc=0 if trials else -1),
        "NegativeBinomial r p": lambda r, p: stats.nbinom(r, p, loc=r if trials else 0),
        "BetaBinomial n alpha beta": stats.betabinom,
        "Hypergeometric population successes draws": stats.hypergeom,
        "Multinomial n p": stats.multinomial,
        "Dirichlet alpha": stats.dirichlet,
        "DirichletMultinomial n alpha": lambda n, a: stats.dirichlet_multinomial(a, n),
        "MvNormal mean cov": stats.multivariate_normal,
        "MvNormal mean precision": lambda m, p: stats.multivariate_normal(m, np.linalg.inv(p)),
        "MvStudentT df loc scale": lambda n, m, s: stats.multivariate_t(m, s, n),
        "Wishart df scale": stats.wishart,
        "InverseWishart df scale": stats.invwishart,
    }
    make = table.get(" ".join([str(law.name), *given]))
    return make and make(*(value[()] for value in given.values()))


def check_against_scipy(law, subject, env):
    if (other := reference(law, env)) is not None:
        height = (other.pmf if law.support.discrete else other.pdf)(number(env, subject))
        assert float(density_at(law, subject, env)) == pytest.approx(height, rel=1e-9)
    return other


def check_given_moments(law, env):
    for key, moment in (("mean", law.mean), ("var", law.variance), ("sd", law.variance)):
        if key in law.given and "mean" in law.given:
            stated = law.given[key] ** 2 if key == "sd" else law.given[key]
            assert number(env, moment) == pytest.approx(number(env, stated))


@pytest.mark.parametrize(
    ("family", "form", "chosen"),
    forms(lambda family: not family.rank and not issubclass(family, NormalCompound)),
)
@drawn
@given(seed=seeds)
def test_scalar_family(family, form, chosen, seed):
    law, shapes = symbolic(family, form, chosen, family.ranks)
    env = somewhere((Law(x, law),), shapes, seed)
    check_given_moments(law, env)
    if (other := check_against_scipy(law, x, env)) is not None:
        for moment, expected in ((law.mean, other.mean), (law.variance, other.var)):
            if moment is not None and not np.isfinite(found := number(env, moment)):
                assert not np.isfinite(expected())
            elif moment is not None and not law.support.periodic:
                assert found == pytest.approx(expected(), rel=1e-7)
    check_scalar(law, env)
    check_draws(law, env)
    # SciPy has these two for a whole r only.
    if law.in_scipy is not None and not isinstance(law, BetaNegativeBinomial | NegativeBinomial):
        twin = frozen(law, env)
        height = (twin.pmf if law.support.discrete else twin.pdf)(number(env, x))
        assert float(density_at(law, x, env)) == pytest.approx(height, rel=1e-9)


def check_draws(law, env):
    """Within the Dvoretzky-Kiefer-Wolfowitz bound of the distribution function."""
    if law.cdf(x) is None:
        return
    with np.errstate(all="ignore"):
        values = drawer_of(law, BatchCompiler(env))(np.random.default_rng(1), {}, 2000)
    for point in np.quantile(values, [0.2, 0.7], method="inverted_cdf"):
        below = number(env.with_values({x: R(point)}), law.cdf_anywhere(x))
        assert np.mean(values <= point) == pytest.approx(below, abs=2.2 / math.sqrt(len(values)))


@cache
def coarse_rule(low, high):
    nodes, weights = line_rule(low, high)
    return nodes[4::8], 8 * weights[4::8]


def space_rule(law, env):
    """Two-dimensional vectors or matrices throughout the support, with their weights."""
    support = law.support
    if isinstance(support, Counts):
        first = np.arange(number(env, support.trials) + 1)
        return np.column_stack([first, first[::-1]]), np.ones(len(first))
    if isinstance(support, Simplex):
        first, weights = line_rule(0, 1)
        return np.column_stack([first, 1 - first]), weights
    if isinstance(support, PositiveDefinite):
        logs, angles = np.arange(-9, 12, 0.4), np.arange(-6, 6.1, 0.3)
        a, b, r = (
            axis.ravel() for axis in np.meshgrid(np.exp(logs), np.exp(logs), np.tanh(angles))
        )
        off = r * np.sqrt(a * b)
        weights = (a * b) ** 1.5 * (1 - r**2) * 0.4 * 0.4 * 0.3
        return np.stack([a, off, off, b], axis=1).reshape(-1, 2, 2), weights
    radii, lengths = coarse_rule(0, math.inf)
    turns = np.exp(2j * np.pi * np.arange(64) / 64)
    plane = np.outer(radii, turns).ravel()
    weights = np.repeat(radii * lengths * 2 * np.pi / 64, 64)
    return number(env, law.mode) + np.column_stack([plane.real, plane.imag]), weights


@pytest.mark.parametrize(("family", "form", "chosen"), forms(lambda family: family.rank))
@drawn
@given(seed=seeds)
def test_vector_or_matrix_family(family, form, chosen, seed):
    law, shapes = symbolic(family, form, chosen, family.ranks)
    if "df" in form:
        law = law.substituted({sp.Symbol("df"): 9 + R(seed % 7, 2)})
    subject = Law(x, law).subject
    env = somewhere((Law(x, law),), shapes, seed)
    check_against_scipy(law, subject, env)
    nodes, weights = space_rule(law, env)
    heights = compile_values(law.density(subject), env, [x])(nodes)
    mass, flat = weights * heights, nodes.reshape(len(nodes), -1)
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    centre = mass @ flat
    spread = (mass * (flat - centre).T) @ (flat - centre)
    assert number(env, law.mean).ravel() == pytest.approx(centre, rel=1e-2, abs=1e-3)
    places = list(product(*[(sp.S.One, TWO)] * family.rank))
    found = [[number(env, law.covariance(p, q)) for q in places] for p in places]
    assert np.array(found) == pytest.approx(spread, rel=1e-2, abs=1e-3)
    if (first := law.component(sp.S.One)) is not None:
        assert number(env, first.mean) == pytest.approx(centre[0], rel=1e-2, abs=1e-3)
        assert number(env, first.variance) == pytest.approx(spread[0, 0], rel=1e-2, abs=1e-3)
    if law.mode is not None and np.isfinite(number(env, law.mode)).all():
        top = density_at(law, subject, env.with_values({x: env.precise(law.mode)}))
        assert top >= heights.max() * (1 - 1e-9)


@pytest.mark.parametrize(
    ("family", "form", "chosen"), forms(lambda family: issubclass(family, NormalCompound))
)
@drawn
@given(seed=seeds)
def test_normal_with_its_spread(family, form, chosen, seed):
    rank = family.second.rank
    law, shapes = symbolic(family, form, chosen, {"mean": rank // 2, "scale": rank})
    s = sp.Symbol("s")
    location, spread = (Array(x, 2), Array(s, 2, 2, True)) if rank else (x, s)
    joint = law.joint(location, spread)
    laws = tuple(
        Law(name, part.distribution) for name, part in zip((s, x), joint.parts, strict=True)
    )
    env = somewhere(laws, shapes, seed)
    value = np.atleast_2d(number(env, spread))
    cov = (np.linalg.inv(value) if family.second_is_precision else value) / number(env, law.kappa)
    normal = stats.multivariate_normal(number(env, law.centre), cov)
    expected = reference(law.spread, env).pdf(number(env, spread)) * normal.pdf(
        number(env, location)
    )
    found = density_at(joint, sp.Tuple(spread, location), env)
    assert float(found) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "family", [family for family in registry.FAMILIES if ("quantiles",) in family.forms()]
)
def test_two_quantiles_are_met(family):
    law = family(quantiles={0.5: 0.3, 0.9: 0.5})
    found = number(Environment({}), sp.Tuple(law.cdf(R(3, 10)), law.cdf(R(1, 2))))
    assert found == pytest.approx([0.5, 0.9], abs=1e-10)


a, b = sp.symbols("a b")
normal, gamma, poisson = named("Normal")(a, var=b), named("Gamma")(a, rate=b), named("Poisson")(a)
WRAPPED = {
    "truncated": truncated(normal, Interval(sp.S(-1), sp.S(3))),
    "truncated below": truncated(gamma, Interval(sp.S(2), sp.oo)),
    "truncated counts": truncated(poisson, Interval(sp.S.One, sp.oo, discrete=True)),
    "truncated mixture": truncated(Mixture([normal, gamma], [1, 2]), Interval(R(1, 2), sp.S(4))),
    "mixture": Mixture([normal, named("Laplace")(b, a)], [1, 3]),
    "inflated counts": Mixture([Discrete([0]), poisson], [b, 1]),
    "discrete": Discrete([R(1, 2), -2, 5], weights=[a, b, 1]),
    "increasing": Transformed(gamma, sp.sqrt(VALUE), VALUE**2, POSITIVE, True),
    "decreasing": Transformed(gamma, 1 / VALUE, 1 / VALUE, POSITIVE, False),
    "straight": Transformed(normal, 1 - 2 * VALUE, (1 - VALUE) / 2, normal.support, False),
}


@pytest.mark.parametrize("law", WRAPPED.values(), ids=WRAPPED)
@drawn
@given(seed=seeds)
def test_wrapper(law, seed):
    env = somewhere((Law(x, law),), {}, seed)
    assert all(satisfied(constraint, env) for constraint in law.constraints)
    check_scalar(law, env)
