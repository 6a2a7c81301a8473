"""A model with its data: the text that the product reads, and the density that the oracle uses."""

import re
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import fsum, log

import numpy as np

from .laws import Law, Term

STATISTICS = {
    "sum(x)": sum,
    "mean(x)": lambda x: sum(x) / len(x),
    "sum(x[i]^2 for i in 1..n)": lambda x: sum(v**2 for v in x),
    "sample_var(x)": lambda x: (sum(v**2 for v in x) - sum(x) ** 2 / len(x)) / (len(x) - 1),
    "sum(1/x[i] for i in 1..n)": lambda x: fsum(1 / v for v in x),
    "sum(log(x[i]) for i in 1..n)": lambda x: fsum(map(log, x)),
    "sum(log(x[i])^2 for i in 1..n)": lambda x: fsum(log(v) ** 2 for v in x),
    "min(x)": min,
    "max(x)": max,
}


def decimal(value):
    return np.format_float_positional(value, trim="-")


def listed(values):
    return f"[{', '.join(map(decimal, values))}]"


@dataclass(frozen=True)
class Model:
    priors: dict[str, Law]
    """A prior may use the unknowns before it."""
    law: Law
    constants: dict[str, str]
    truth: dict[str, float]
    """The values that the data were drawn from."""
    data: np.ndarray = field(default_factory=lambda: np.zeros(0))
    covariate: np.ndarray | None = None
    scalar: bool = False
    summaries: tuple[str, ...] = ()
    censored: tuple[Term, Term] | None = None
    """One more observation, known only to lie above the first and at or below the second."""

    def statements(self):
        lines = [f"{name} ~ {prior}" for name, prior in self.priors.items()]
        lines.append(f"x ~ {self.law}" if self.scalar else f"x[i] ~ {self.law} for i in 1..n")
        used = re.findall(r"\w+", " ".join(lines))
        lines += [f"{name} = {value}" for name, value in self.constants.items() if name in used]
        if self.covariate is not None:
            lines.append(f"t = {listed(self.covariate)}")
        if self.censored:
            lower, upper = (end.text for end in self.censored)
            event = f"{lower} < y <= {upper}".removeprefix("-oo < ")
            lines += [f"y ~ {self.law}", f"observe {f'y > {lower}' if upper == 'oo' else event}"]
        return lines + self._data_lines()

    def _data_lines(self):
        if not self.summaries:
            return [f"x = {decimal(self.data[0]) if self.scalar else listed(self.data)}"]
        exact = [Fraction(decimal(value)) for value in self.data]
        return [f"n = {len(exact)}", *(f"{s} = {STATISTICS[s](exact)}" for s in self.summaries)]

    def rows(self, chosen):
        """The same model with some of its data, or with them in another order."""
        covariate = None if self.covariate is None else self.covariate[chosen]
        return replace(self, data=self.data[chosen], covariate=covariate)

    def log_likelihood(self, at):
        data, counts = self.data, 1
        if self.covariate is None:
            data, counts = np.unique(data, return_counts=True)
        by_row = {name: np.asarray(value)[..., None] for name, value in at.items()}
        total = (counts * self.law.log_density(data, by_row | {"t": self.covariate})).sum(-1)
        if self.censored:
            total = total + self.law.log_between(*(end.value(at) for end in self.censored), at)
        return total
