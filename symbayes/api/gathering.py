"""What the priors and the likelihoods of a problem share while it is built from SymPy objects."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from symbayes.algebra.exchange import from_user
from symbayes.algebra.indexed import (
    fresh,
    ordered,
)
from symbayes.algebra.matrices import (
    name_of,
)
from symbayes.algebra.support import Interval
from symbayes.api.distributions import Distribution
from symbayes.api.numbering import Axes, Origin
from symbayes.api.outgoing import originals_in
from symbayes.api.premises import adopted
from symbayes.errors import ModelError
from symbayes.model.demands import InSupport
from symbayes.model.problem import Event, Law, Value


class Gathered:
    """The laws, data and assumptions so far. `taken` are the names that no made-up one may have."""

    def __init__(self, unknowns: Sequence[Any], taken: frozenset[sp.Symbol]) -> None:
        self.subjects = [from_user(unknown) for unknown in unknowns]
        self.names = [name_of(subject) for subject in self.subjects]
        if not self.names or not all(name.is_Symbol for name in self.names):
            raise ModelError("An unknown must be a SymPy Symbol, IndexedBase or MatrixSymbol.")
        if len(set(self.names)) < len(self.names):
            raise ModelError("An unknown is listed twice.", "List each once.")
        _check_no_namesakes(self.names, taken)
        self.taken = set(taken) | set(self.names)
        self.made_up: set[sp.Symbol] = set()
        self.originals = originals_in(unknowns)
        self.laws: list[Law] = []
        self.observed: list[sp.Symbol] = []
        self.events: list[Event] = []
        self.values: dict[sp.Symbol, Value] = {}
        self.assumptions: list[sp.Basic] = []
        self.shapes: dict[sp.Symbol, tuple[sp.Expr, ...]] = {}
        self._spent: set[sp.Symbol] = set()
        """The names that earlier posteriors left open."""
        self._definitions: dict[sp.Symbol, sp.Expr] = {}
        self._from_zero: Axes = frozenset()
        self._origins: set[Origin] = set()
        self._indexed: list[sp.Symbol] = []
        """The unknowns whose priors are for one entry."""

    def _fresh(self, *letters: str) -> sp.Symbol:
        used = {name.name for name in self.taken}
        name = fresh(
            next((letter for letter in letters if letter not in used), letters[0]), self.taken
        )
        self.taken.add(name)
        self.made_up.add(name)
        return name

    def take_in(self, law: Distribution) -> None:
        """The model assumes whatever a law in it was derived under."""
        self.originals |= law._originals
        tests, data, shapes, from_zero, origins = adopted(law._premises, self.taken)
        self._origins |= origins
        self._from_zero |= from_zero
        self.assumptions += tests
        self.values |= data
        self.shapes |= shapes
        self.taken.update(data)
        self.made_up.update(data)


def ranges_of(laws: Sequence[Law]) -> list[sp.Basic]:
    """What their supports say of their variables."""
    ranges = [c.test for each in laws for c in InSupport(each).conditions]
    return ranges + [
        test
        for each in laws
        if isinstance(on := each.distribution.support, Interval) and not each.distribution.atoms
        for test in on.interior(each.subject)
    ]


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
