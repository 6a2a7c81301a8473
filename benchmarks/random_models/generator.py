"""Random models. The same seed gives the same model."""

from dataclasses import replace
from random import Random

import numpy as np
from scipy.special import expit, logit, ndtr

from .forms import FAMILIES, forms_of
from .laws import Kernel, Mixture, Named, Points, Term, Truncated, number
from .models import Model, decimal
from .questions import SLOW_TAILS

CONSTANTS = {
    "real": ["0", "0", "1", "-1", "0.5", "2", "-0.3", "3/2"],
    "positive": ["1", "1", "2", "2", "3", "0.5", "1.5", "2.5", "4", "0.8", "7/3", "10"],
    "unit": ["0.5", "0.3", "0.2", "2/3", "0.75"],
    "count": ["3", "5", "8", "12", "20"],
    "large": ["2", "3", "4.5", "6"],
    "small": ["0.5", "1", "1.5"],
    "middle": ["0.3", "0.5", "0.6"],
    "tiny": ["0.02", "0.05", "0.1"],
    "negative": ["-1", "-2.5"],
    "order": ["-1.5", "-0.5", "1", "2"],
    "few": ["1", "2", "3", "5"],
    "many": ["45", "60"],
    "zero": ["0"],
    "one": ["1"],
}

# From the range of the unknown to that of the argument. `t` is a positive covariate.
LINKS = {
    ("real", "real"): {
        "2 {}": lambda v, t: 2 * v,
        "{} + 1.5": lambda v, t: v + 1.5,
        "1 - {}/2": lambda v, t: 1 - v / 2,
        "{} t[i]": lambda v, t: v * t,
        "1 + {} t[i]": lambda v, t: 1 + v * t,
        "{} - t[i]": lambda v, t: v - t,
    },
    ("positive", "positive"): {
        "2 {}": lambda v, t: 2 * v,
        "{}/3": lambda v, t: v / 3,
        "{} t[i]": lambda v, t: v * t,
        "{}/t[i]": lambda v, t: v / t,
        "1/{}": lambda v, t: 1 / v,
        "t[i]/{}": lambda v, t: t / v,
        "{} + 0.5": lambda v, t: v + 0.5,
        "{}^2": lambda v, t: v**2,
        "sqrt({})": lambda v, t: v**0.5,
    },
    ("unit", "unit"): {
        "1 - {}": lambda v, t: 1 - v,
        "{}/2": lambda v, t: v / 2,
        "{}^2": lambda v, t: v**2,
        "(1 + {})/2": lambda v, t: (1 + v) / 2,
        "0.9 {0} + 0.2 (1 - {0})": lambda v, t: 0.2 + 0.7 * v,
        "{}^t[i]": lambda v, t: v**t,
    },
    ("count", "count"): {"{} + 2": lambda v, t: v + 2, "2 {}": lambda v, t: 2 * v},
    ("real", "positive"): {
        "exp({})": lambda v, t: np.exp(v),
        "t[i] exp(-{})": lambda v, t: t * np.exp(-v),
        "{}^2 + 1": lambda v, t: v**2 + 1,
    },
    ("real", "unit"): {
        "expit({})": lambda v, t: expit(v),
        "Phi({})": lambda v, t: ndtr(v),
        "expit({} t[i])": lambda v, t: expit(v * t),
    },
    ("positive", "real"): {
        "{}": lambda v, t: v,
        "log({})": lambda v, t: np.log(v),
        "{} t[i]": lambda v, t: v * t,
    },
    ("positive", "unit"): {
        "{0}/(1 + {0})": lambda v, t: v / (1 + v),
        "1/(1 + {})": lambda v, t: 1 / (1 + v),
        "exp(-{})": lambda v, t: np.exp(-v),
    },
    ("unit", "positive"): {
        "5 {}": lambda v, t: 5 * v,
        "{0}/(1 - {0})": lambda v, t: v / (1 - v),
        "-log({})": lambda v, t: -np.log(v),
    },
    ("unit", "real"): {"{}": lambda v, t: v, "logit({})": lambda v, t: logit(v)},
    ("count", "positive"): {"{} + 1": lambda v, t: v + 1},
    ("count", "real"): {"{}": lambda v, t: v},
}

BOUNDS = {"real": (-np.inf, np.inf), "positive": (0, np.inf), "unit": (0, 1), "count": (1, np.inf)}
CUTS = {
    "real": [("0", "oo"), ("-oo", "1"), ("-1", "2"), ("0.5", "4")],
    "positive": [("1", "oo"), ("0", "3"), ("0.5", "4"), ("0.2", "oo")],
    "unit": [("0.5", "1"), ("0", "0.6"), ("0.2", "0.9")],
    "count": [("1", "oo"), ("2", "oo"), ("0", "6"), ("1", "9")],
}
PRIOR_FAMILIES = {
    "real": "Normal Normal StudentT Cauchy Laplace Logistic Gumbel Uniform VonMises",
    "positive": "Gamma Gamma Exponential InverseGamma LogNormal ChiSquared ScaledInvChiSquared "
    "Uniform Pareto Lomax Weibull Rayleigh HalfNormal HalfCauchy Nakagami InverseGaussian "
    "BetaPrime F HalfStudentT GeneralizedInverseGaussian",
    "unit": "Beta",
    "count": "Poisson Geometric NegativeBinomial Binomial DiscreteUniform BetaBinomial "
    "BetaNegativeBinomial Hypergeometric",
}
KERNELS = {
    "real": [
        ("kernel(1) on (-oo, oo)", lambda v: 0 * v, False),
        ("kernel(exp({}/2)) on (-oo, oo)", lambda v: v / 2, False),
        ("kernel(exp(-{0}^2 + {0})) on (-oo, oo)", lambda v: v - v**2, True),
        ("kernel(exp(-{}^4)) on (-oo, oo)", lambda v: -(v**4), True),
        ("kernel(1/(2 + {}^2)^2) on (-oo, oo)", lambda v: -2 * np.log(2 + v**2), True),
    ],
    "positive": [
        ("kernel(1/{}) on (0, oo)", lambda v: -np.log(v), False),
        ("kernel(1) on (0, oo)", lambda v: 0 * v, False),
        ("kernel({}^(-1/2)) on (0, oo)", lambda v: -np.log(v) / 2, False),
        ("kernel({}^(-2)) on (0, oo)", lambda v: -2 * np.log(v), False),
        ("kernel({0}^2 exp(-3 {0})) on (0, oo)", lambda v: 2 * np.log(v) - 3 * v, True),
        ("kernel((1 + {0}) exp(-{0})) on (0, oo)", lambda v: np.log1p(v) - v, True),
        ("density(2/(1 + {})^3) on (0, oo)", lambda v: -3 * np.log1p(v), True),
    ],
    "unit": [
        ("kernel(1/({0} (1 - {0}))) on (0, 1)", lambda v: -np.log(v * (1 - v)), False),
        ("kernel(1/{}) on (0, 1)", lambda v: -np.log(v), False),
        ("density(2 {}) on (0, 1)", np.log, True),
        ("kernel(1 + {}^2) on (0, 1)", lambda v: np.log1p(v**2), True),
        ("kernel(exp(-2 {})) on (0, 1)", lambda v: -2 * v, True),
        ("kernel(min({0}, 1 - {0})) on (0, 1)", lambda v: np.log(np.minimum(v, 1 - v)), True),
    ],
    "count": [
        ("kernel(1/{}) on 1..oo", lambda v: -np.log(v), False),
        ("kernel({0} 0.7^{0}) on 1..oo", lambda v: np.log(v) + v * np.log(0.7), True),
    ],
}
JEFFREYS = {"Normal.mean": 0, "Normal.var": -1, "Normal.sd": -1, "Poisson.rate": -0.5}
JEFFREYS |= {"Exponential.rate": -1, "Gamma.scale": -1, "Rayleigh.scale": -1, "Pareto.shape": -1}
"""The power of the argument that Jeffreys's prior is."""

CONJUGATES = {
    "Normal": "Normal.mean LogNormal.mu",
    "Beta": "Bernoulli.p Binomial.p Geometric.p NegativeBinomial.p",
    "Gamma": "Poisson.rate Poisson.mean Exponential.rate Gamma.rate Normal.precision Pareto.shape "
    "LogNormal.precision InverseGamma.scale Lomax.shape InverseGaussian.shape",
    "InverseGamma": "Normal.var Exponential.mean Exponential.scale Gamma.scale Laplace.scale "
    "LogNormal.var Nakagami.spread",
    "Pareto": "Uniform.upper",
}
KINDS = {"Normal": "real", "Beta": "unit"}

SUMS, SQUARES = "sum(x)", "sum(x[i]^2 for i in 1..n)"
LOGS, RECIPROCALS = "sum(log(x[i]) for i in 1..n)", "sum(1/x[i] for i in 1..n)"
SUFFICIENT = {
    "Normal": [(SUMS, SQUARES), ("mean(x)", "sample_var(x)")],
    "LogNormal": [(LOGS, "sum(log(x[i])^2 for i in 1..n)")],
    "Gamma": [(SUMS, LOGS)],
    "InverseGamma": [(RECIPROCALS, LOGS)],
    "InverseGaussian": [(SUMS, RECIPROCALS)],
    "Pareto": [(LOGS, "min(x)")],
    "Uniform": [("min(x)", "max(x)")],
    "DiscreteUniform": [("max(x)",)],
    **{family: [(SQUARES,)] for family in ("Rayleigh", "HalfNormal")},
    **{f: [(SUMS,), ("mean(x)",)] for f in ("Bernoulli", "Poisson", "Geometric", "Exponential")},
}


class Maker:
    """One attempt at a model."""

    def __init__(self, rng):
        self.rng, self.constants = rng, {}
        self.share_named = rng.choice([0, 0, 0.5, 1])

    def chance(self, share):
        return self.rng.random() < share

    def constant(self, kind):
        term = number(self.rng.choice(CONSTANTS[kind]))
        if not self.chance(self.share_named) or kind in ("zero", "one"):
            return term
        name = f"c{len(self.constants) + 1}"
        self.constants[name] = term.text
        return replace(term, text=name)

    def named(self, form, **linked):
        terms = {key: linked.get(key) or self.constant(kind) for key, kind in form.ranges.items()}
        return Named(form, terms)

    def link(self, name, source, target, share=0.35):
        if source == target and not self.chance(share):
            return Term(name, lambda at: at[name])
        text, link = self.rng.choice(list(LINKS[source, target].items()))
        return Term(text.format(name), lambda at: link(at[name], at.get("t")))

    def weights(self, count):
        pairs = [("0.5", "0.5"), ("1/3", "2/3"), ("0.9", "0.1")]
        return ("0.2", "0.3", "0.5") if count == 3 else self.rng.choice(pairs)

    def points(self, kind, count):
        values = self.rng.sample(list(dict.fromkeys(CONSTANTS[kind])), count)
        values = sorted(values, key=lambda v: number(v).value({}))
        values = [{"3/2": "1.5", "7/3": "2.25", "2/3": "0.65"}.get(v, v) for v in values]
        return Points(tuple(values), ("1",) if count == 1 else self.weights(count))

    def named_prior(self, kind, family=None):
        family = family or self.rng.choice(PRIOR_FAMILIES[kind].split())
        if kind == "unit" and self.chance(0.15):
            return Named(forms_of("Uniform")[0], {"lower": number("0"), "upper": number("1")})
        forms = forms_of(family)
        return self.named(forms[kind == "real"] if family == "Uniform" else self.rng.choice(forms))

    def prior(self, name, kind, family=None):
        style = self.rng.choices(
            ["named", "truncated", "mixture", "spike", "points", "kernel", "quantiles"],
            [55, 12, 9, 4 * (kind != "count"), 5, 13, 2],
        )[0]
        if style == "points":
            return self.points(kind, self.rng.choice([2, 3]))
        if style == "kernel":
            text, log_kernel, proper = self.rng.choice(KERNELS[kind])
            return Kernel(text.format(name), log_kernel, *BOUNDS[kind], proper, kind == "count")
        base = self.named_prior(kind, family)
        if style == "named" or base.form.family == "VonMises":
            return base
        if style == "quantiles":
            return _by_quantiles(base) if not self.constants else base
        if style == "truncated":
            return Truncated(base, *map(number, self.rng.choice(CUTS[kind])))
        other = self.points(kind, 1) if style == "spike" else self.named_prior(kind, family)
        if "VonMises" in str(other):
            raise UnfitError
        return Mixture(tuple(map(number, self.weights(2))), (base, other))

    def slot(self, family, key=None):
        """A form of the family, and one of its arguments that an unknown can fill."""
        slots = [
            (form, k)
            for form in forms_of(family)
            for k, kind in form.ranges.items()
            if _range_of(kind) and key in (None, k) and "tiny" not in form.ranges.values()
        ]
        return self.rng.choice(slots)

    def one_unknown(self):
        if self.chance(0.5):
            family = self.rng.choices(list(CONJUGATES), [3, 4, 5, 3, 1])[0]
            form, key = self.slot(*self.rng.choice(CONJUGATES[family].split()).split("."))
            kind = KINDS.get(family, "positive")
        else:
            family, (form, key) = None, self.slot(self.rng.choice(FAMILIES))
            kind = _range_of(form.ranges[key])
            if self.chance(0.25):
                kind = self.rng.choice([a for a, b in LINKS if b == kind])
        term = self.link("theta", kind, _range_of(form.ranges[key]))
        law, slot = self.named(form, **{key: term}), f"{form.family}.{key}"
        if term.text == "theta" and kind == form.ranges[key] and self.chance(0.1):
            if slot in JEFFREYS and self.chance(0.6):
                power = JEFFREYS[slot]
                prior = Kernel("Jeffreys()", lambda v: np.log(v**power), *BOUNDS[kind])
                return {"theta": prior}, law, False
            if slot in " ".join(CONJUGATES.values()) and form.family != "Uniform":
                return {"theta": Kernel("Flat()", lambda v: 0 * v, *BOUNDS[kind])}, law, False
        return {"theta": self.prior("theta", kind, family)}, self.altered(law, key), True

    def altered(self, law, key):
        """Now and then, a truncation of the likelihood or a mixture with it."""
        if law.form.family in SLOW_TAILS or self.chance(0.85):
            return law
        if self.chance(0.5):
            kind = "count" if law.discrete else self.rng.choice(["real", "positive", "unit"])
            return Truncated(law, *map(number, self.rng.choice(CUTS[kind])))
        other = self.named(law.form)
        if law.discrete and self.chance(0.5):
            other = Points(("0",), ("1",))
        return Mixture(tuple(map(number, self.weights(2))), (law, other))

    def unknown_weight(self):
        form = self.rng.choice(forms_of(self.rng.choice(["Normal", "Poisson", "Exponential"])))
        share = Term("theta", lambda at: at["theta"])
        rest = Term("(1 - theta)", lambda at: 1 - at["theta"])
        law = Mixture((share, rest), (self.named(form), self.named(form)))
        return {"theta": self.prior("theta", "unit")}, law, True

    def two_unknowns(self):
        style = self.rng.choice(["normal", "normal", "hierarchy", "line", "any"])
        theta, phi = Term("theta", lambda at: at["theta"]), Term("phi", lambda at: at["phi"])
        if style == "normal":
            key, family = self.rng.choice([("var", "InverseGamma"), ("precision", "Gamma")])
            form = self.slot("Normal", key)[0]
            spread = self.link("phi", "positive", "positive", 0.4) if self.chance(0.7) else None
            priors = {"phi": self.named_prior("positive", family)}
            priors["theta"] = self.named(form, **{key: spread})
            if self.chance(0.2) and not self.constants:
                priors["phi"] = Kernel("kernel(1/phi) on (0, oo)", lambda v: -np.log(v), 0, np.inf)
                priors["theta"] = Kernel("Flat()", lambda v: 0 * v, *BOUNDS["real"])
            return priors, self.named(form, mean=theta, **{key: phi}), True
        if style == "hierarchy":
            top, middle, bottom = self.rng.choice(
                [
                    ("Normal", "Normal.mean", "Normal.mean"),
                    ("Gamma", "Gamma.rate", "Poisson.rate"),
                    ("Gamma", "Exponential.rate", "Exponential.rate"),
                    ("Gamma", "Normal.precision", "Normal.mean"),
                ]
            )
            priors = {"phi": self.named_prior(KINDS.get(top, "positive"), top)}
            form, key = self.slot(*middle.split("."))
            priors["theta"] = self.named(form, **{key: phi})
            form, key = self.slot(*bottom.split("."))
            return priors, self.named(form, **{key: theta}), True
        if style == "line":
            priors = {name: self.named_prior("real", "Normal") for name in ("phi", "theta")}
            line = Term("phi + theta t[i]", lambda at: at["phi"] + at["theta"] * at["t"])
            return priors, self.named(self.rng.choice(forms_of("Normal")), mean=line), True
        family = self.rng.choice(["Normal", "Gamma", "Weibull", "Beta", "LogNormal", "Logistic"])
        form = self.rng.choice([f for f in forms_of(family) if {*f.ranges.values()} <= {*BOUNDS}])
        (first, one), (second, other) = form.ranges.items()
        priors = {"phi": self.named_prior(one), "theta": self.named_prior(other)}
        if "VonMises" in f"{priors['phi']}{priors['theta']}":
            raise UnfitError
        return priors, self.named(form, **{first: phi, second: theta}), True

    def model(self):
        make = self.rng.choices(
            [self.one_unknown, self.two_unknowns, self.unknown_weight], [86, 12, 2]
        )
        priors, law, may_censor = make[0]()
        if any("t[i]" in str(prior) for prior in priors.values()):
            raise UnfitError
        model = self.with_data(priors, law)
        family = law.form.family if isinstance(law, Named) else None
        if model.covariate is not None:
            return model
        if may_censor and family not in SLOW_TAILS and self.chance(0.1):
            lower, upper = decimal(model.data.min()), decimal(model.data.max() + 1)
            ends = self.rng.choice([(lower, "oo"), (lower, "oo"), ("-oo", lower), (lower, upper)])
            model = replace(model, censored=tuple(map(number, ends)))
        if family in SUFFICIENT and len(set(model.data)) > 1 and len(model.data) > 2:
            summaries = self.rng.choice(SUFFICIENT[family]) if self.chance(0.35) else ()
            return replace(model, summaries=summaries)
        return replace(model, scalar=len(model.data) == 1 and self.chance(0.7))

    def with_data(self, priors, law):
        sizes = [1, 1, 2, 3, 3, 5, 5, 8, 12, 30, 100, 300]
        size = self.rng.choice(sizes[: 9 if len(priors) == 2 else None])
        draws, truth = np.random.default_rng(self.rng.getrandbits(32)), {}
        for name, prior in priors.items():
            truth[name] = prior.draw(draws, 1, truth)[0]
            if not abs(truth[name]) < 40 or 0 < abs(truth[name]) < 0.02:
                raise UnfitError
        covariate = draws.integers(5, 30, size) / 10 if "t[i]" in str(law) else None
        drawn = law.draw(draws, size, truth | {"t": covariate})
        data = np.array([float(f"{value:.4g}") for value in drawn])
        lower, upper = law.support(truth | {"t": covariate})
        on_an_end = not law.discrete and ((data == lower) | (data == upper)).any()
        if on_an_end or not (abs(data) < 5000).all() or (abs(data[data != 0]) < 1e-5).any():
            raise UnfitError
        return Model(priors, law, self.constants, truth, data, covariate)


class UnfitError(Exception):
    """This attempt gave no sensible model."""


def _range_of(kind):
    return kind if kind in BOUNDS else {"large": "positive"}.get(kind)


def _by_quantiles(law):
    if law.form.family not in ("Normal", "Gamma", "Beta"):
        return law
    median, high = map(decimal, law.form.law.ppf([0.5, 0.9], *law.arguments({})))
    return replace(law, spelling=f"{law.form.family}(quantiles={{0.5: {median}, 0.9: {high}}})")


def random_model(rng: Random):
    while True:
        try:
            with np.errstate(all="ignore"):
                model = Maker(rng).model()
                if np.isfinite(model.log_likelihood(model.truth)):
                    return model
        except (UnfitError, ValueError):  # SciPy raises the second for impossible arguments.
            continue
