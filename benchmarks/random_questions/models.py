"""The grammar of models: a layout of unknowns, their priors, and a way to give the data.

In a template, `<domain>` is a number or a named constant, and `@` is the unknown. Any values of the
domains make a valid model with possible data, so a question or a route may change them freely.
"""

import re
from fractions import Fraction
from typing import NamedTuple

from .formulas import Row
from .trees import Model, Variable, spelt

DOMAINS = {
    name: [*map(Fraction, values.split())]
    for name, values in {
        "unit": "0.2 0.4 0.5 0.75",
        "positive": "0.5 1 1.5 2 3",
        "real": "-0.5 0 0.4 1 1.5",
        "shape": "1.5 2 2.5 3 4",
        "weight": "1 2 3 5",
        "trials": "3 4 5",
        "bit": "0 1",
        "count": "0 1 2 3",
        "label": "1 2 3",
    }.items()
}
FINITE_PRIORS = {
    "unit": [
        "Discrete([0.2, 0.5, 0.75], weights=[<weight>, <weight>, 2])",
        "Discrete({0.25: 1/4, 0.5: 1/8, 0.9: 5/8})",
    ],
    "positive": [
        "Discrete([0.5, 2, 3], weights=[<weight>, 1, <weight>])",
        "DiscreteUniform(1, <trials>)",
        "Poisson(<positive>) on 1..4",
    ],
    "real": [
        "Discrete([-1, 0.5, 2], weights=[1, <weight>, <weight>])",
        "Binomial(2, <unit>)",
        "0.3 * Binomial(2, <unit>) + 0.7 * Binomial(3, <unit>)",
    ],
}
CONJUGATE_PRIORS = {
    "unit": "Beta(<shape>, <shape>)",
    "positive": "Gamma(<shape>, rate=<shape>)",
    "real": "Normal(<real>, sd=<positive>)",
}
OTHER_PRIORS = {
    "unit": [
        "Uniform(0, 1)",
        "0.3 * Beta(<shape>, 2) + 0.7 * Beta(2, <shape>)",
        "Beta(<shape>, <shape>) on (0.1, 0.8)",
        "Normal(<unit>, sd=0.3) on (0, 1)",
    ],
    "positive": [
        "Exponential(rate=<positive>)",
        "0.5 * Gamma(<shape>, rate=2) + 0.5 * Gamma(4, rate=<shape>)",
        "Gamma(<shape>, rate=<positive>) on (0.5, oo)",
        "LogNormal(<real>, sd=0.5)",
        "HalfNormal(<shape>)",
        "Uniform(0.5, <trials>)",
    ],
    "real": [
        "0.4 * Normal(<real>, sd=1) + 0.6 * Normal(1, sd=<positive>)",
        "Normal(<real>, sd=<positive>) on (-1, oo)",
        "Laplace(<real>, <positive>)",
        "StudentT(12, loc=<real>, scale=1)",
        "Uniform(-2, <trials>)",
    ],
}


class Likelihood(NamedTuple):
    law: str
    domain: str
    """That of a datum."""
    sufficient: tuple[str, ...] = ()
    has_moments: bool = True
    """Whether a further draw has them all, under every prior."""


LISTABLE_LIKELIHOODS = {
    "unit": [
        Likelihood("Bernoulli(@)", "bit", ("sum(x)",)),
        Likelihood("Binomial(<trials>, @)", "count", ("mean(x)",)),
    ],
    "positive": [Likelihood("Poisson(@)", "count", ("sum(x)",))],
    "real": [Likelihood("Normal(@, sd=<positive>)", "real", ("mean(x)",))],
}
OTHER_LIKELIHOODS = {
    "unit": [Likelihood("Geometric(@, counts=failures)", "count", ("sum(x)",), False)],
    "positive": [
        Likelihood("Exponential(rate=@)", "positive", ("mean(x)",), False),
        Likelihood("Gamma(<shape>, rate=@)", "positive", ("sum(x)",), False),
        Likelihood("Normal(0, precision=@)", "real", (), False),
    ],
    "real": [
        Likelihood("Bernoulli(expit(@))", "bit", ("sum(x)",)),
        Likelihood("Logistic(@, 1)", "real"),
    ],
}


class Quantity(NamedTuple):
    """A number that a question can be about."""

    text: str
    domain: str
    continuous: bool
    has_moments: bool = True


class RandomModel(Model):
    def __init__(self, rng):
        super().__init__()
        self.rng, self.finite = rng, rng.random() < 0.35
        self.domains = {}
        """That of each name which may be given another value."""
        self.parameters, self.futures, self.vectors = [], [], {}
        self.has_free_length = False
        """Whether x may be a list of any length."""
        layouts = {self._single: 10, self._arms: 2, self._hierarchy: 2, self._groups: 3}
        if not self.finite:
            layouts |= {self._simplex: 2, self._regression: 1, self._location_and_spread: 1}
        rng.choices([*layouts], [*layouts.values()])[0]()
        first = self.parameters[0]
        if rng.random() < 0.25:
            self.definitions["h"] = self._filled("<positive> * @ + <real>", first.text)
            self.parameters.append(first._replace(text="h", domain="defined"))

    def drawn(self, domain, length=None):
        if length is None:
            return self.rng.choice(DOMAINS[domain])
        return Row(self.drawn(domain) for _ in range(length))

    def other_value(self, name):
        old = new = self.values[name]
        while new == old:
            length = len(old) if isinstance(old, Row) else None
            if name == "x" and self.has_free_length:
                length = self.rng.randint(2, 4)
            new = self.drawn(self.domains[name], length)
        return new

    def _given(self, name, domain, length=None):
        self.values[name], self.domains[name] = self.drawn(domain, length), domain
        return name

    def _filled(self, template, unknown=""):
        def constant(match):
            if self.rng.random() < 0.35:
                return spelt(self.drawn(match[1]))
            return self._given(f"c{len(self.values) + 1}", match[1])

        return re.sub(r"<(\w+)>", constant, template).replace("@", unknown)

    def _add(self, name, law, *plates):
        self.variables[name] = Variable(name, law, plates)

    def _unknown(self, name, domain, plain=False):
        """With `plain`, the prior keeps a model of several unknowns quick to answer."""
        laws = [CONJUGATE_PRIORS[domain]]
        if self.finite or (not plain and self.rng.random() < 0.45):
            laws = (FINITE_PRIORS if self.finite else OTHER_PRIORS)[domain]
        self._add(name, self._filled(self.rng.choice(laws)))
        self.parameters.append(Quantity(name, domain, not self.finite))

    def _domain(self):
        # Only data on a proportion can be listed, so they are what nested questions are tested on.
        return self.rng.choice(["unit"] * (4 if self.finite else 1) + ["positive", "real"])

    def _likelihood(self, domain, plain=False):
        others = [] if self.finite or plain else OTHER_LIKELIHOODS[domain]
        chosen = self.rng.choice(LISTABLE_LIKELIHOODS[domain] * 2 + others)
        return chosen._replace(law=self._filled(chosen.law, "@"))

    def _future(self, likelihood, parameter):
        law, domain = likelihood.law.replace("@", parameter), likelihood.domain
        continuous = domain in ("real", "positive")
        if self.rng.random() < 0.2:
            self._add("z", law, ("l", "2"))
            total = Quantity("sum(z)", domain, continuous, likelihood.has_moments)
            self.futures += [total, total._replace(text="z[2]")]
        else:
            self._add("z", law)
            self.futures.append(Quantity("z", domain, continuous, likelihood.has_moments))

    def _sample(self, law, domain, length=None):
        self._add("x", law, ("i", "n"))
        self.sizes["n"] = self._given("x", domain, length or self.rng.randint(2, 3))

    def _single(self):
        domain = self._domain()
        self._unknown("p", domain)
        likelihood = self._likelihood(domain)
        law, datum, further = likelihood.law.replace("@", "p"), likelihood.domain, "p"
        ways = ["one", "list", "list", "censored"] + ["summaries"] * bool(likelihood.sufficient)
        ways += ["covariate"] * (domain != "unit") + ["worked out"] * (datum != "positive")
        match self.rng.choice(ways), datum:
            case "one", _:
                self._add(self._given("x", datum), law)
            case "covariate", _:
                self._sample(likelihood.law.replace("@", "p * t[i]"), datum, 3)
                self._given("t", "positive", 3)
                further = f"p * {self._given('u', 'positive')}"
            case "worked out", "real":
                self._add("x", law, ("i", "3"))
                for name, length in ("y", 3), ("t", 3), ("c", None):
                    self._given(name, "real", length)
                self.worked_out["x"] = "y - c * t"
            case "worked out", "count":
                self._add("x", law)
                self.worked_out["x"] = f"sum({self._given('y', 'bit', 3)})"
            case "summaries", _:
                self._sample(law, datum)
                self.summarised["x"] = likelihood.sufficient
                del self.domains["x"]
            case way, _:
                self._sample(law, datum)
                self.has_free_length = True
                if way == "censored":
                    self._add("w", law)
                    self.censored["w"] = self.rng.choice(["w >= 1", "w < 1"])
        self._future(likelihood, further)

    def _arms(self):
        domain = self._domain()
        likelihood = self._likelihood(domain, plain=True)
        for unknown, data in "px", "ry":
            self._unknown(unknown, domain, plain=True)
            self._add(self._given(data, likelihood.domain), likelihood.law.replace("@", unknown))
        self._future(likelihood, "r")

    def _hierarchy(self):
        domain = "unit" if self.finite else "real"
        self._unknown("r", domain, plain=True)
        law = (
            "Discrete([0.25, 0.7], weights=[r, 1 - r])" if self.finite else "Normal(r, sd=<shape>)"
        )
        self._add("p", self._filled(law))
        self.parameters.append(Quantity("p", domain, not self.finite))
        likelihood = self._likelihood(domain, plain=True)
        self._sample(likelihood.law.replace("@", "p"), likelihood.domain)
        self.has_free_length = True
        self._future(likelihood, "p")

    def _groups(self):
        domain, count = self._domain(), 2 if self.finite else 3
        self._unknown("p", domain, plain=True)
        self._add("p", self.variables["p"].law, ("j", str(count)))
        self._entries("p", count, self.parameters.pop())
        likelihood = self._likelihood(domain, plain=True)
        match self.rng.choice(["one each", "labelled"] + ["ragged"] * (not self.finite)):
            case "one each":
                self._add("x", likelihood.law.replace("@", "p[j]"), ("j", str(count)))
                self._given("x", likelihood.domain, count)
            case "labelled":
                self._sample(likelihood.law.replace("@", "p[g[i]]"), likelihood.domain, 3)
                self.values["g"] = Row(Fraction(self.rng.randint(1, count)) for _ in range(3))
            case "ragged":
                self._add("x", likelihood.law.replace("@", "p[j]"), ("j", "3"), ("i", "n[j]"))
                lengths = self.rng.choices([1, 2, 3], k=count)
                self.values["x"] = Row(self.drawn(likelihood.domain, n) for n in lengths)
        self._future(likelihood, "p[2]")

    def _entries(self, name, count, entry):
        self.vectors[name] = count
        self.parameters += [entry._replace(text=f"{name}[{k + 1}]") for k in range(count)]

    def _simplex(self):
        self._add("p", f"Dirichlet({self._given('a', 'shape', 3)})")
        self._entries("p", 3, Quantity("", "unit", True))
        if self.rng.random() < 0.5:
            self._sample("Categorical(p)", "label")
            self.has_free_length = True
        else:
            self._add(self._given("x", "weight", 3), "Multinomial(n, p)")
            self.worked_out["n"] = "sum(x)"
        self._add("z", "Categorical(p)")
        self.futures.append(Quantity("z", "label", False))

    def _regression(self):
        self._add("p", self._filled("MvNormal([<real>, 0], cov=<positive> * eye(2))"))
        self._entries("p", 2, Quantity("", "real", True))
        self._add("x", self._filled("MvNormal(X @ p, cov=<positive> * eye(3))", "@"))
        self.values["X"] = Row(Row([Fraction(1), self.drawn("real")]) for _ in range(3))
        self._given("x", "real", 3)
        further = f"p[1] + p[2] * {self._given('u', 'real')}"
        self._future(Likelihood("Normal(@, sd=1)", "real"), further)

    def _location_and_spread(self):
        # With this shape, p and a further draw have at least eight moments.
        self._add("r", self._filled("Gamma(5, rate=<shape>)"))
        self._add("p", self._filled("Normal(<real>, precision=<positive> * r)"))
        self.parameters += [Quantity("p", "real", True), Quantity("r", "positive", True)]
        self._sample("Normal(p, precision=r)", "real")
        self.has_free_length = True
        self._future(Likelihood("Normal(@, precision=r)", "real"), "p")
