"""A formula with the data put in: entries are looked up, and sums over them are worked out."""

from collections.abc import Callable, Mapping

from sympy import Add, Basic, Expr, Integer, Max, Min, Symbol, ceiling, floor

from symbayes.algebra.exchange import from_user
from symbayes.algebra.indexed import Element, Largest, Mean, Reduction, Smallest, Total, names_in
from symbayes.algebra.nodes import rebuilt
from symbayes.model.problem import Value
from symbayes.model.values import MOST_EXACT_NUMBERS

_MOST_BITS = 100_000
_JOINED: Mapping[type, Callable[[list[Expr]], Expr]] = {
    Total: lambda terms: Add(*terms),
    Mean: lambda terms: Add(*terms) / len(terms),
    Largest: lambda terms: max(terms) if _are_rational(terms) else Max(*terms, evaluate=False),
    Smallest: lambda terms: min(terms) if _are_rational(terms) else Min(*terms, evaluate=False),
}


class Evaluator:
    """A part that the values don't settle, or that would be costly, keeps its names."""

    def __init__(self, values: Mapping[Symbol, Value]) -> None:
        self.values = values
        self._reduced: dict[Basic, Basic] = {}

    def __call__(self, node: Basic, at: Mapping[Symbol, Expr]) -> Basic:
        """`at` has the values of the indices."""
        if node in at:
            return at[node]
        if not node.args:
            return self.values[node] if isinstance(self.values.get(node), Expr) else node
        if isinstance(node, Element):
            return self._entry(node.base, [self(index, at) for index in node.indices])
        if isinstance(node, Reduction):
            if not names_in(node).isdisjoint(at):
                return node
            if node not in self._reduced:
                self._reduced[node] = self._reduction(node)
            return self._reduced[node]
        args = [self(arg, at) for arg in node.args]
        return node if _is_costly(node, args) else rebuilt(node, args)

    def _entry(self, name: Symbol, indices: list[Expr]) -> Expr:
        value = self.values.get(name)
        for index in indices:
            if not (index.is_Integer and 1 <= index <= length_of(value)):
                return Element(name, *indices)
            value = value[int(index) - 1]  # type: ignore[index]
        return Element(name, *indices) if length_of(value) else from_user(value)

    def _reduction(self, node: Reduction) -> Basic:
        index, first, last = node.plate.index, *(self(end, {}) for end in node.plate[1:])
        is_range = first.is_Integer and last.is_Integer and first <= last
        if type(node) not in _JOINED or not is_range or not node.is_commutative:
            return node
        if not names_in(node).issubset(self.values):
            return node
        is_list = isinstance(node.body, Element) and node.body.indices == (index,)
        data: Value = self.values.get(node.body.base, ()) if is_list else ()
        if (first, last) == (1, length_of(data)) and not length_of(data[0]):
            return _JOINED[type(node)]([*map(from_user, data)])
        if last - first >= MOST_EXACT_NUMBERS:
            return node
        terms = [self(node.body, {index: Integer(k)}) for k in range(first, last + 1)]
        return node if any(map(names_in, terms)) else _JOINED[type(node)](terms)


def length_of(value: Value) -> int:
    """The number of rows of a list, and 0 for anything else."""
    return len(value) if hasattr(value, "__len__") else 0


def _are_rational(terms: list[Expr]) -> bool:
    return all(term.is_Rational for term in terms)


def _is_costly(node: Basic, args: list[Expr]) -> bool:
    if isinstance(node, floor | ceiling):
        return not names_in(args[0]) and not args[0].is_Rational
    if not (node.is_Pow and args[1].is_Rational):
        return False
    digits = (max(abs(r.p), r.q).bit_length() for r in args[0].atoms() if r.is_Rational)
    return bool(sum(digits) * abs(args[1]) > _MOST_BITS)
