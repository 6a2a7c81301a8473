"""A user's likelihoods as laws and data: samples from a family, formulas and their logs."""

from collections.abc import Iterable, Sequence
from typing import Any

import sympy as sp

from symbayes.algebra.exchange import from_user
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import (
    Plate,
    Plates,
    Product,
    fresh_index,
    names_in,
    ordered,
    over,
)
from symbayes.algebra.matrices import (
    name_and_indices,
)
from symbayes.algebra.support import rank_of
from symbayes.api import arguments
from symbayes.api.densities import is_joint
from symbayes.api.distributions import Distribution, Likelihood
from symbayes.api.entries import range_of
from symbayes.api.formulas import (
    as_formula,
    exponentiated,
    in_matrices,
    logged,
    require_every_case,
    with_indicators,
)
from symbayes.api.gathering import Gathered, ranges_of
from symbayes.api.numbering import free_indices
from symbayes.api.outgoing import originals_in
from symbayes.errors import DataError, ModelError
from symbayes.families import base, written
from symbayes.model.demands import InSupport, as_assumption, parameters_of
from symbayes.model.problem import Event, Law, Value
from symbayes.model.values import as_value


class Likelihoods(Gathered):
    """Adds a law for each set of data."""

    def add_log_likelihood(self, logarithm: Any) -> None:
        for part in logarithm if isinstance(logarithm, list | tuple) else [logarithm]:
            if isinstance(part, Likelihood | Distribution):
                raise ModelError("`log_likelihood` takes formulas.", "Give this as `likelihood`.")
            self.originals |= originals_in([part])
            require_every_case(part)
            formula = as_formula(part, "log likelihood")
            self._add_written(exponentiated(formula), dict.fromkeys(logged(formula)))

    def add_likelihood(self, likelihood: Any) -> None:
        if isinstance(likelihood, list | tuple):
            for part in likelihood:
                self.add_likelihood(part)
        elif isinstance(likelihood, Likelihood):
            for sample in likelihood.samples:
                self._add_sample(*sample)
        elif isinstance(likelihood, Distribution):
            raise ModelError("A law is no likelihood without data.", "Write law.likelihood(data).")
        else:
            self.originals |= originals_in([likelihood])
            self._add_written(as_formula(likelihood, "likelihood"))

    def _add_written(self, formula: sp.Expr, logs_of: Iterable[sp.Expr] = ()) -> None:
        if formula == 1:
            return
        if names_in(formula).isdisjoint([*self.names, *self.observed]):
            raise ModelError(
                f"The likelihood is no formula in {' or '.join(map(str, self.names))}.",
                "Give one, or law.likelihood(data), or 1 for no data.",
            )
        parts = (with_indicators(formula), *logs_of)
        self._add_formula(*(in_matrices(part, self.originals.values()) for part in parts))

    def _add_sample(self, public: Distribution, data: Any, size: Any) -> None:
        law = public._law
        self.take_in(public)
        self.originals |= originals_in([data, size])
        if isinstance(law, written.Flat) or is_joint(law):
            raise ModelError(f"{public!r} is no distribution for data.")
        if isinstance(size, sp.Idx):
            if not isinstance(data, sp.IndexedBase):
                raise ModelError("An Idx can be the size only of an IndexedBase.", "Give a number.")
            data, size = data[size], None
        if isinstance(data, list | tuple) and any(getattr(x, "free_symbols", 0) for x in data):
            if size is not None and size != len(data):
                raise DataError("A list with symbols has its own size.", "Leave out `size`.")
            for each in data:
                self._add_sample(public, each, None)
            return
        subject = from_user(data) if getattr(data, "free_symbols", None) else None
        event, subject = (subject, subject.lhs) if isinstance(subject, sp.Rel) else (None, subject)
        name, indices = name_and_indices(subject)
        if name in self._spent and not (event or indices) and self._add_again(law, name, size):
            return
        if isinstance(name, sp.Symbol):
            if name in self.names:
                raise ModelError(f"{name} is an unknown, so it can't be data.", "Rename one.")
            if name in self.observed and not any(index.is_Integer for index in indices):
                raise ModelError(
                    f"Two likelihoods call their data {name}.", "Give each its own name."
                )
            if event is not None:
                self.events.append(Event(name, event))
            elif name not in self.observed:
                self.observed.append(name)
        else:
            name = self._fresh("x", "y", "z", "w")
            self.values[name] = as_value(data)
            if _depth(self.values[name]) > rank_of(law.support):
                size = self._size_of(self.values[name], size)
        self.laws.append(Law(name, law, *self._ranges(name, law, indices, size)))

    def _ranges(
        self, name: sp.Symbol, law: base.Distribution, indices: Sequence[sp.Expr], size: Any
    ) -> tuple[tuple[sp.Expr, ...], Plates]:
        """The indices of data, each over the range of its `Idx`, or else from 1 to its size."""
        own: Any = self.originals.get(name)
        is_list = isinstance(own, sp.IndexedBase) and not rank_of(law.support)
        stated = 0 if size is None else len(size) if type(size) is tuple else 1
        if indices and stated > sum(not index.is_Integer for index in indices):
            raise ModelError(f"The data {name} have too few indices for `size`.", "Leave it out.")
        if size is None and is_list and own.shape:
            size = tuple(own.shape)
        sizes = (
            []
            if size is None
            else [*map(arguments.number, size if type(size) is tuple else [size])]
        )
        free = {i for part in law.expressions for i in free_indices(part)} - {*self.names}
        free -= names_in(sp.Tuple(*sizes))
        if not indices and len(free) == 1 and len(sizes) < 2 and (sizes or is_list):
            indices = ordered(free)
        elif not indices:
            indices = [self._fresh(*"ijk") for _ in range(len(sizes) or is_list)]
        plates = []
        for index, length in zip(indices, [*sizes, *[None] * len(indices)], strict=False):
            if index.is_Integer:
                continue
            plate = range_of(index, self.originals)
            if not index.is_Symbol or (plate and length is not None and plate.size != length):
                raise ModelError(
                    f"The index {index} of the data {name} doesn't fit their size.",
                    "Write a letter for it, and give either its range or `size`.",
                )
            upper = plate.upper if plate else length or self._fresh("n", "m", "N")
            plates.append(plate or Plate(index, sp.S.One, upper))
        return tuple(indices), tuple(plates)

    def _add_again(self, law: base.Distribution, name: sp.Symbol, size: Any) -> bool:
        """Data whose name is in an earlier posterior are constants now, and can have no law.

        Their density is the likelihood. False if the priors might not keep its parameters valid.
        """
        if rank_of(law.support) or any(map(free_indices, law.expressions)):
            return False
        sample = Law(name, law)
        if size is not None:
            index = fresh_index(self.taken, "ijk")
            sample = Law(name, law, (index,), (Plate(index, sp.S.One, from_user(size)),))
        needs = [c for demand in parameters_of(sample) for c in demand.conditions]
        bounds = InSupport(sample).conditions
        known = [c for c in (*needs, *bounds) if c.names.isdisjoint(self.names)]
        ranges = ranges_of(self.laws)
        facts = Facts().assuming([*self.assumptions, *ranges, *(c.test for c in known)])
        if not all(c in known or facts.holds(c.test) for c in needs):
            return False
        self.assumptions += map(as_assumption, known)
        inside = [c.indicator for c in bounds if c not in known]
        self._add_formula(
            sp.Mul(*inside, over(Product, law.density(sample.subject), sample.plates))
        )
        return True

    def _add_formula(self, formula: sp.Expr, *logs_of: sp.Expr) -> None:
        data = self._fresh("data")
        self.laws.append(Law(data, written.Likelihood.given(formula, logs_of)))
        self.values[data] = sp.S.Zero

    def _size_of(self, data: Value, stated: Any) -> Any:
        if stated is None:
            return self._fresh("n", "m", "N")
        if (arguments.number(stated) - len(data)).is_nonzero:
            raise DataError(f"There are {len(data)} data, but size={stated}.", "Leave out `size`.")
        return stated


def _depth(value: Value) -> int:
    if isinstance(value, tuple):
        return 1 + (_depth(value[0]) if value else 0)
    return getattr(value, "ndim", 0)
