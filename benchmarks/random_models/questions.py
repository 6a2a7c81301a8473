"""Random questions, each with a way to judge the product's answer to it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .forms import forms_of
from .laws import Mixture, Named, Points, Truncated, number
from .models import decimal
from .quadrature import UntrustedError

TOLERANCE = 1e-6

FUNCTIONS = [
    ("{}", -np.inf, lambda v: v),
    ("{}^2", -np.inf, np.square),
    ("3 {} - 1", -np.inf, lambda v: 3 * v - 1),
    ("({} - 1)^3", -np.inf, lambda v: (v - 1) ** 3),
    ("abs({} - 0.5)", -np.inf, lambda v: abs(v - 0.5)),
    ("max({}, 0.7)", -np.inf, lambda v: np.maximum(v, 0.7)),
    ("expit({})", -np.inf, lambda v: 1 / (1 + np.exp(-v))),
    ("exp(-{})", 0, lambda v: np.exp(-v)),
    ("sqrt({})", 0, np.sqrt),
    ("{0}/(1 + {0})", 0, lambda v: v / (1 + v)),
    ("1/{}", 1e-300, lambda v: 1 / v),
    ("log({})", 1e-300, np.log),
]
"""Each with the least value that its argument may have."""


class NotComparableError(Exception):
    """The answer holds no number to compare: it has no value, or no name that we know."""


@dataclass(frozen=True)
class Question:
    text: str
    name: str
    """The unknown to integrate along."""
    judge: Callable
    """From an oracle and the answer's JSON to whether it is right, and the oracle's value."""
    predictive: bool = False


def _floats(value):
    if isinstance(value, list):
        return np.array([*map(_floats, value)])
    if value is None:
        raise NotComparableError
    return np.nan if value == "undefined" else float(value)


def _close(answer, wanted, scale):
    """A sampled answer may be off by five of its standard errors."""
    slack = 5 * answer.get("error", 0) if answer["method"] == "sampled" else 0
    margin = slack + TOLERANCE * scale / 10
    return np.allclose(_floats(answer["value"]), wanted, TOLERANCE, margin, equal_nan=True)


def _valued(text, name, compute, predictive=False):
    """`compute` gives the value, and the size beside which it may be taken for 0."""

    def judge(oracle, answer):
        wanted, scale = compute(oracle)
        return _close(answer, wanted, scale), wanted

    return Question(text, name, judge, predictive)


def _function(rng, model, name):
    prior = model.priors[name]
    lower = prior.support(model.truth)[0]
    lower += 1e-300 * (not prior.discrete and lower not in prior.atoms(model.truth))
    text, _, g = rng.choice([f for f in FUNCTIONS + FUNCTIONS[:1] * 4 if f[1] <= lower])
    return text.format(name), lambda at: g(at[name])


def _near(rng, value, discrete):
    return value if discrete else float(f"{value * rng.uniform(0.8, 1.25):.2g}")


def _spread(oracle):
    return oracle.quantile(0.7501) - oracle.quantile(0.2501)


def mean(rng, model, name):
    text, g = _function(rng, model, name)
    return _valued(f"E({text})", name, lambda oracle: oracle.expect(g))


def _variance(oracle, mean_of, variance_of=lambda at: 0):
    centre, scale = oracle.expect(mean_of)
    if not np.isfinite(centre):
        raise UntrustedError("books differ on the variance where there is no mean")
    return oracle.expect(lambda at: variance_of(at) + (mean_of(at) - centre) ** 2)[
        0
    ], scale**2 / 1e9


def variance(rng, model, name):
    text, g = _function(rng, model, name)
    if rng.random() < 0.3:
        return _valued(f"SD({text})", name, lambda oracle: np.sqrt(_variance(oracle, g)))
    return _valued(f"Var({text})", name, lambda oracle: _variance(oracle, g))


def probability(rng, model, name):
    cut = _near(rng, model.truth[name], model.priors[name].discrete)
    below, c, further = np.nextafter(cut, -np.inf), decimal(cut), round(cut + 1, 6)
    text, compute = rng.choice(
        [
            (f"{name} < {c}", lambda o: o.cdf(below)),
            (f"{name} <= {c}", lambda o: o.cdf(cut)),
            (f"{name} > {c}", lambda o: 1 - o.cdf(cut)),
            (f"{name} >= {c}", lambda o: 1 - o.cdf(below)),
            (f"{c} < {name} <= {decimal(further)}", lambda o: o.cdf(further) - o.cdf(cut)),
            (f"{name}^2 <= 0.5929", lambda o: o.cdf(0.77) - o.cdf(-0.77)),
        ]
    )
    return _valued(f"P({text})", name, lambda oracle: (compute(oracle), 0.1))


def quantile(rng, model, name):
    text, levels = rng.choice(
        [
            (f"median({name})", 0.5),
            (f"quantile({name}, 0.07)", 0.07),
            (f"quantile({name}, 0.975)", 0.975),
            (f"interval({name}, 0.9)", [0.05, 0.95]),
        ]
    )
    return _valued(text, name, lambda o: (np.vectorize(o.quantile, [float])(levels), _spread(o)))


def mode(rng, model, name):
    def judge(oracle, answer):
        """A flat top has many modes."""
        wanted = oracle.mode()
        if answer["value"] in oracle.poles():
            return True, answer["value"]
        as_high = oracle.density(_floats(answer["value"])) >= oracle.density(wanted) * (1 - 1e-10)
        return np.all(as_high) or _close(answer, wanted, 100 * _spread(oracle)), wanted

    return Question(f"mode({name})", name, judge)


def hdi(rng, model, name):
    def judge(oracle, answer):
        """The region has the mass asked for, and no point outside is higher than one inside."""
        pieces = _floats(answer["value"]).reshape(-1, 2)
        mass = sum(oracle.cdf(upper) - oracle.cdf(lower) for lower, upper in pieces)
        nudge = 1e-6 * np.diff(pieces).max()
        x = np.concatenate([oracle.grid, pieces.ravel() - nudge, pieces.ravel() + nudge])
        x = x[abs(x[:, None] - pieces.ravel()).min(1) > nudge / 2]
        inside = ((pieces[:, :1] < x) & (x < pieces[:, 1:])).any(0)
        heights = oracle.density(x)
        lowest, highest = np.nanmin(heights[inside]), np.nanmax(heights[~inside], initial=0)
        right = abs(mass - 0.9) < TOLERANCE and highest <= lowest * (1 + 10 * TOLERANCE)
        return right, f"mass {mass}, lowest inside {lowest}, highest outside {highest}"

    return Question(f"hdi({name}, 0.9)", name, judge)


def density(rng, model, name):
    prior = model.priors[name]
    point = _near(rng, model.truth[name], prior.discrete) + 0.00137 * (not prior.discrete)
    point = round(point, 8)
    text = "P({} = {})" if prior.discrete else "pdf({}, {})"
    return _valued(text.format(name, decimal(point)), name, lambda o: (o.density(point), 1e-200))


def evidence(rng, model, name):
    return _valued("evidence()", name, lambda oracle: (oracle.evidence(), 1e-290))


def product(rng, model, name):
    first, second = model.priors
    return _valued(f"E({first} {second})", name, lambda o: o.expect(lambda a: a[first] * a[second]))


def law_in(answer):
    """The law that an answer names, built again from its parameters."""
    family = answer["family"] or ""
    values = {key: entry["value"] for key, entry in answer["parameters"].items()}
    if not family or not values or None in values.values():
        raise NotComparableError
    if family == "Mixture":
        weights = [number(repr(weight)) for weight in values["weights"]]
        return Mixture(tuple(weights), tuple(map(law_in, answer["components"])))
    if family == "Discrete":
        return Points(*(tuple(map(repr, values[key])) for key in ("values", "weights")))
    terms = {k: number(str(_floats(v)).replace("inf", "oo")) for k, v in values.items()}
    if family.startswith("Truncated"):
        rest = {k: v for k, v in answer["parameters"].items() if k not in ("lower", "upper")}
        base = law_in(answer | {"family": family.removeprefix("Truncated"), "parameters": rest})
        return Truncated(base, terms["lower"], terms["upper"])
    if family == "BetaNegativeBinomial" and values["r"] % 1:
        raise NotComparableError  # SciPy's takes a whole number of successes only.
    option = f"counts={answer['counts']}" if "counts" in answer else ""
    for form in forms_of(family):
        if form.ranges.keys() == terms.keys() and form.option == option:
            return Named(form, {key: terms[key] for key in form.ranges})
    raise NotComparableError


def _same(found, wanted):
    if np.isnan(found).any():
        raise UntrustedError("SciPy can't evaluate the law that was named")
    return np.allclose(found, wanted, TOLERANCE, 1e-12), f"{wanted} where the law gives {found}"


def _same_formula(answer, x, wanted):
    """The density that the answer shows, in the product's own arithmetic. A kernel is scaled."""
    found = [*map(answer["density"], x)]
    scale = 1 if answer["normalised"] else np.sum(wanted) / sum(found)
    return _same(np.array([float(height * scale) for height in found]), wanted)


def law(rng, model, name):
    def judge(oracle, answer):
        levels = (0.0501, 0.4001, 0.9001)
        x, prior = np.array([*map(oracle.quantile, levels)]), model.priors[name]
        try:
            named = law_in(answer)
        except NotComparableError:
            atoms = np.isin(x, prior.atoms({})) & (not prior.discrete)
            masses = [oracle.cdf(v) - oracle.cdf(np.nextafter(v, -np.inf)) for v in x[atoms]]
            wanted = [*masses, *oracle.density(x[~atoms])]
            return _same_formula(answer, [*x[atoms], *x[~atoms]], wanted)
        if named.atoms({}) or prior.atoms({}):
            return _same(named.cdf(x, {}), [*map(oracle.cdf, x)])
        return _same(np.exp(named.log_density(x, {})), oracle.density(x))

    return Question(name, name, judge)


def prediction(rng, model, name):
    future, point = model.law, rng.choice(model.data)
    at_point = ("P(z = {})" if future.discrete else "pdf(z, {})").format(decimal(point))

    def height(oracle, x=point):
        return oracle.expect(lambda at: np.exp(future.log_density(x, at)))

    def below(oracle):
        return oracle.expect(lambda at: future.cdf(point, at))

    def judge(oracle, answer):
        # Two pieces of a mixture may meet at a datum, where SciPy would count both.
        x = np.unique(model.data[:2]) * (1 if future.discrete else 1 - 1e-9)
        wanted = [height(oracle, v)[0] for v in x]
        try:
            return _same(np.exp(law_in(answer).log_density(x, {})), wanted)
        except NotComparableError:
            return _same_formula(answer, x, wanted)

    def moment(kind):
        return lambda at: future.form.law.stats(*future.arguments(at), moments=kind)

    family = future.form.family if isinstance(future, Named) else None
    choices = [_valued(at_point, name, height, True), Question("z", name, judge, True)]
    if family not in SLOW_TAILS:
        choices.append(_valued(f"P(z <= {decimal(point)})", name, below, True))
    if family in LIGHT_TAILED:
        choices += [
            _valued("E(z)", name, lambda o: o.expect(moment("m")), True),
            _valued("Var(z)", name, lambda o: _variance(o, moment("m"), moment("v")), True),
        ]
    return rng.choice(choices)


SLOW_TAILS = {
    "GeneralizedInverseGaussian",
    "VonMises",
    "BetaBinomial",
    "BetaNegativeBinomial",
    "Hypergeometric",
}
"""SciPy finds their distribution functions a point at a time, or on the circle."""
LIGHT_TAILED = {
    *("Normal", "Gamma", "Exponential", "Uniform", "Laplace", "Logistic", "Rayleigh", "HalfNormal"),
    *("Bernoulli", "Binomial", "Poisson", "Geometric", "NegativeBinomial", "DiscreteUniform"),
}


def random_questions(rng, model):
    name = rng.choice(list(model.priors))
    prior = model.priors[name]
    kinds = [mean, mean, variance, probability, quantile, law, law]
    if prior.discrete or not prior.atoms(model.truth):
        kinds += [mode, density] + [hdi] * (not prior.discrete)
    if isinstance(prior, Named) and prior.form.family == "VonMises":
        # Where the circle is cut is a convention, and only the density doesn't depend on it.
        kinds = [law, law]
    if all(each.proper for each in model.priors.values()) and not model.summaries:
        kinds.append(evidence)
    if model.covariate is None:
        kinds += [prediction, prediction]
    if len(model.priors) == 2:
        kinds.append(product)
    chosen = rng.sample(kinds, min(rng.choice([2, 3]), len(kinds)))
    return list({q.text: q for q in (kind(rng, model, name) for kind in chosen)}.values())
