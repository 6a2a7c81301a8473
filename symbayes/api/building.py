"""A problem from SymPy objects: the same problem that the notation would build."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from symbayes.algebra.exchange import from_user, is_random
from symbayes.algebra.indexed import (
    Element,
    Reduction,
    names_in,
    ordered,
    substitute,
)
from symbayes.algebra.matrices import (
    Array,
    is_matrix,
    shape_of,
)
from symbayes.answers.updating import Chain
from symbayes.api.asking import Asker
from symbayes.api.assumptions import declared_signs, is_overruled
from symbayes.api.densities import require_shape, shape_of_draw
from symbayes.api.distributions import Distribution, Likelihood
from symbayes.api.entries import with_ranges
from symbayes.api.likelihoods import Likelihoods
from symbayes.api.numbering import bare_names, free_indices, renumbered
from symbayes.api.premises import strongest
from symbayes.api.priors import Priors
from symbayes.api.renaming import renamed, stand_ins
from symbayes.errors import ModelError
from symbayes.model.problem import Law, Problem
from symbayes.model.settling import rewritten
from symbayes.model.structure import validated


class Builder(Priors, Likelihoods):
    """Gathers priors and likelihoods, and checks that they fit together."""

    def asker(self, self_check: bool, chain: Chain) -> Asker:
        """A named prior's support comes before its symbol's assumptions, which then have to go."""
        raw = Problem(
            tuple(with_ranges(self.laws, self._indexed, self.originals, self._fresh)),
            tuple(self.observed),
            tuple(self.events),
            values=self.values,
            assumptions=strongest(self.assumptions),
            shapes=self.shapes,
        )
        if self._definitions:
            raw = rewritten(raw, lambda formula: substitute(formula, self._definitions))
            raw = replace(raw, definitions=self._definitions)
        else:
            self._check_arrays(raw)
        self._check_random_variables()
        _check_no_free_index(raw)
        matrices = [
            name for name, own in self.originals.items() if isinstance(own, sp.MatrixSymbol)
        ]
        raw, numbering = renumbered(raw, self._from_zero, self._origins, matrices)
        parts = (part for law in raw.laws for part in law.distribution.expressions)
        constants = bare_names(sp.Tuple(*parts)).intersection(raw.names) - {*raw.variables}
        signs = declared_signs(ordered(constants - raw.indices))
        raw = replace(raw, assumptions=tuple(dict.fromkeys([*raw.assumptions, *signs])))
        priors = {n: law.distribution for n in self.names for law in raw.laws_of(n)[:1]}
        overruled = [n for n, prior in priors.items() if is_overruled(n, prior)]
        plain = stand_ins(overruled, raw.names.difference(overruled))
        problem = validated(renamed(raw, plain) if plain else raw)
        originals = self.originals | {new: old for old, new in plain.items()}
        made_up = frozenset(self.made_up)
        return Asker(problem, originals, self_check, made_up, None, chain, numbering.renamed(plain))

    def _check_random_variables(self) -> None:
        """One that is not listed would be taken for a constant, and its distribution lost."""
        for name, own in self.originals.items():
            if is_random(own) and name not in (*self.names, *self.observed):
                raise ModelError(
                    f"The random variable {name} is not among the unknowns.",
                    "List it with them, or use a Symbol for a constant.",
                )

    def _check_arrays(self, problem: Problem) -> None:
        """A plain Symbol may name a vector only if no formula would take it for a number."""
        for subject, name in zip(self.subjects, self.names, strict=True):
            shape = shape_of_draw(problem.laws_of(name)[0].distribution)
            if name in self._indexed:
                if any(_takes_as_number(law, name) for law in problem.laws):
                    raise ModelError(f"The array {name} is used as a number.", "Give it an index.")
            elif shape is None:
                if any(_takes_entries(law, name) for law in problem.laws):
                    raise ModelError(
                        f"The unknown {name} is one number, but a formula uses its entries.",
                        f'Give sympy.IndexedBase("{name}") as the unknown.',
                    )
            elif is_matrix(subject):
                require_shape(subject, shape)
            elif any(_takes_as_number(law, name) for law in problem.laws):
                raise ModelError(
                    f"The prior of {name} is for an array, but {name} is a plain Symbol.",
                    f'Make it with sympy.MatrixSymbol("{name}", {shape[0]}, {shape[1]}).',
                )


def _takes_as_number(law: Law, name: sp.Symbol) -> bool:
    return any(name in bare_names(part) for part in law.distribution.expressions)


def _takes_entries(law: Law, name: sp.Symbol) -> bool:
    parts = law.distribution.expressions
    return any(entry.base == name for part in parts for entry in part.atoms(Element))


def names_used(*objects: Any, bound_too: bool = True) -> frozenset[sp.Symbol]:
    """The symbols in whatever a user may pass, with or without the indices of sums."""
    found: set[sp.Symbol] = set()
    for each in objects:
        if isinstance(each, Distribution):
            found |= each._law.names.union(*(part.open_names for part in each._premises))
        elif isinstance(each, sp.Set):
            found |= each.free_symbols
        elif isinstance(each, sp.Basic | sp.MatrixBase):
            expression = from_user(each)
            found |= expression.atoms(sp.Symbol) if bound_too else names_in(expression)
        else:
            found |= names_used(*parts, bound_too=bound_too) if (parts := _parts(each)) else set()
    return frozenset(found)


def _parts(container: Any) -> Sequence[Any]:
    if isinstance(container, Likelihood):
        return [part for sample in container.samples for part in sample]
    if isinstance(container, Mapping):
        return [*container, *container.values()]
    is_listed = isinstance(container, list | tuple) and container
    # Long data are not worth a search, but a support may start with a number.
    is_data = is_listed and len(container) > 2 and isinstance(container[0], int | float)
    return container if is_listed and not is_data else ()


def _check_no_free_index(problem: Problem) -> None:
    """A term for `y[i]` would count one observation, whatever list `y` is given later."""
    parts = sp.Tuple(*(part for law in problem.laws for part in law.distribution.expressions))
    ranges = [node.plate for node in parts.atoms(Reduction)]
    ranges += [plate for law in problem.laws for plate in law.plates]
    sizes = [*(plate.ends for plate in ranges), *(shape_of(array) for array in parts.atoms(Array))]
    settled = names_in(sp.Tuple(*sizes)).union(problem.variables, problem.values)
    for law in (
        law for law in problem.laws if law.variable in (*problem.observed, *problem.values)
    ):
        free = free_indices(sp.Tuple(*law.distribution.expressions))
        for index in ordered(free - settled - {plate.index for plate in law.plates}):
            raise ModelError(
                f"The index {index} in the likelihood has no range.",
                f"Write sympy.Product(…, ({index}, 1, n)), or law.likelihood(y, size=n).",
            )
