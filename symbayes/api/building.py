"""A problem from SymPy objects: the same problem that the notation would build."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from symbayes.algebra.exchange import from_user
from symbayes.algebra.indexed import Element, Plate, fresh, fresh_index, names_in, ordered
from symbayes.algebra.matrices import without_shape
from symbayes.algebra.support import REALS, Interval, rank_of
from symbayes.api.distributions import Distribution, Likelihood, by_its_name
from symbayes.api.outgoing import originals_in
from symbayes.api.supports import interval_of, support_of
from symbayes.errors import ModelError
from symbayes.families import base, written
from symbayes.families.joint import NormalCompound
from symbayes.families.truncated import truncated
from symbayes.model.problem import Law, Problem, Value
from symbayes.model.structure import validated
from symbayes.model.values import as_value


class Builder:
    """Gathers priors and likelihoods. `taken` are the names that no made-up one may have."""

    def __init__(self, unknowns: Sequence[Any], taken: frozenset[sp.Symbol]) -> None:
        self.subjects = [from_user(unknown) for unknown in unknowns]
        self.names = [without_shape(subject) for subject in self.subjects]
        if not self.names or not all(name.is_Symbol for name in self.names):
            raise ModelError("An unknown must be a SymPy Symbol or MatrixSymbol.")
        _check_no_namesakes(self.names, taken)
        self.taken = set(taken) | set(self.names)
        self.originals = originals_in(unknowns)
        self.laws: list[Law] = []
        self.observed: list[sp.Symbol] = []
        self.values: dict[sp.Symbol, Value] = {}
        self.assumptions: list[sp.Basic] = []

    def problem(self) -> Problem:
        raw = Problem(
            tuple(self.laws),
            tuple(self.observed),
            values=self.values,
            assumptions=tuple(self.assumptions),
        )
        return validated(raw)

    def _fresh(self, *letters: str) -> sp.Symbol:
        used = {name.name for name in self.taken}
        name = fresh(
            next((letter for letter in letters if letter not in used), letters[0]), self.taken
        )
        self.taken.add(name)
        return name

    def add_priors(self, prior: Any, support: Any) -> None:
        supports = self._supports(support)
        if isinstance(prior, Mapping):
            given = {from_user(name): law for name, law in prior.items()}
            if set(given) != set(self.subjects):
                raise ModelError("The priors must be for the unknowns, one for each.")
            for subject, name, own in zip(self.subjects, self.names, supports, strict=True):
                self._add_prior(name, given[subject], own)
        elif len(self.names) > 1 and isinstance(prior, Distribution):
            self._add_joint(prior, support)
        else:
            # A joint kernel is the last unknown's, with the others flat.
            for name, own in zip(self.names[:-1], supports, strict=False):
                self.laws.append(Law(name, written.Flat(support_of(name, own))))
            self._add_prior(self.names[-1], prior, supports[-1])

    def _supports(self, support: Any) -> list[Any]:
        """What was given for each unknown in turn, or None."""
        if not isinstance(support, Mapping):
            return [support] * len(self.names)
        given = {from_user(name): each for name, each in support.items()}
        if strangers := [name for name in given if name not in self.subjects]:
            raise ModelError(f"A support is given for {strangers[0]}, which is not an unknown.")
        return [given.get(subject) for subject in self.subjects]

    def _add_joint(self, prior: Distribution, support: Any) -> None:
        law = by_its_name(prior._law)
        if not isinstance(law, NormalCompound) or len(self.names) != 2:
            raise ModelError("Several unknowns need a prior each.", "Give prior={name: law, ...}.")
        if support is not None:
            raise ModelError(
                f"A {law.name} prior has its own support, and can't be cut to another.",
                "Leave out `support`, or give prior={name: law, ...}.",
            )
        self.originals |= prior._originals
        second = Law(self.names[1], law.spread)
        first = law.joint(self.subjects[0], second.subject).parts[1]
        self.laws += [second, Law(self.names[0], first.distribution)]

    def _add_prior(self, name: sp.Symbol, prior: Any, support: Any) -> None:
        if not isinstance(prior, Distribution):
            self.originals |= originals_in([prior])
            law = written.Written.of(from_user(prior), name, support_of(name, support), False)
            self.laws.append(Law(name, law))
            return
        self.originals |= prior._originals
        self.laws.append(Law(name, _cut_to(prior._law, name, support)))

    def add_likelihood(self, likelihood: Any) -> None:
        if isinstance(likelihood, list | tuple):
            for part in likelihood:
                self.add_likelihood(part)
        elif isinstance(likelihood, Likelihood):
            for sample in likelihood.samples:
                self._add_sample(*sample)
        elif isinstance(likelihood, Distribution):
            raise ModelError("A law is no likelihood without data.", "Write law.likelihood(data).")
        elif (formula := from_user(likelihood)) != 1:
            self.originals |= originals_in([likelihood])
            data = self._fresh("data")
            self.laws.append(Law(data, written.Likelihood.given(formula)))
            self.values[data] = sp.S.Zero

    def _add_sample(self, public: Distribution, data: Any, size: Any) -> None:
        law = public._law
        self.originals |= public._originals | originals_in([data])
        name = without_shape(from_user(data)) if isinstance(data, sp.Basic) else None
        if isinstance(name, sp.Symbol):
            self.observed.append(name)
        else:
            name = self._fresh("x", "y", "z", "w")
            self.values[name] = as_value(data)
            if _depth(self.values[name]) > rank_of(law.support) and size is None:
                size = self._fresh("n", "m", "N")
        if size is None:
            self.laws.append(Law(name, law))
            return
        free = {i for part in law.expressions for i in _free_indices(part)}
        index = ordered(free)[0] if len(free) == 1 else fresh_index(self.taken, "ijk")
        self.laws.append(Law(name, law, (index,), (Plate(index, sp.S.One, from_user(size)),)))


def _cut_to(law: base.Distribution, name: sp.Symbol, support: Any) -> base.Distribution:
    """A flat prior has no support of its own, so it heeds the symbol's assumptions too."""
    if isinstance(law, written.Flat) and law.on == REALS and name.assumptions0.get("real"):
        return replace(law, on=support_of(name, support))
    if support is None:
        return law
    on_integers = isinstance(law.support, Interval) and law.support.discrete
    return truncated(law, interval_of(support, on_integers))


def _check_no_namesakes(unknowns: Sequence[sp.Symbol], used: frozenset[sp.Symbol]) -> None:
    """To SymPy, `Symbol("p")` and `Symbol("p", positive=True)` are two symbols."""
    for unknown in unknowns:
        for other in ordered(used.difference(unknowns)):
            if str(other) == str(unknown):
                raise ModelError(
                    f"Two different symbols are called {unknown}: the unknown is "
                    f"{sp.srepr(unknown)}, but the model uses {sp.srepr(other)}.",
                    "Make the symbol once, and use it throughout.",
                )


def names_used(*objects: Any) -> frozenset[sp.Symbol]:
    found: set[sp.Symbol] = set()
    for each in objects:
        if isinstance(each, Distribution):
            found |= each._law.names
        elif isinstance(each, Likelihood):
            found |= names_used(*(part for sample in each.samples for part in sample))
        elif isinstance(each, Mapping):
            found |= names_used(*each.values())
        elif isinstance(each, list | tuple) and each and not isinstance(each[0], int | float):
            found |= names_used(*each)
        elif isinstance(each, sp.Basic):
            found |= from_user(each).atoms(sp.Symbol)
    return frozenset(found)


def _free_indices(expression: sp.Basic) -> frozenset[sp.Symbol]:
    return names_in(expression) & {i for each in expression.atoms(Element) for i in each.indices}


def _depth(value: Value) -> int:
    if isinstance(value, tuple):
        return 1 + (_depth(value[0]) if value else 0)
    return getattr(value, "ndim", 0)
