"""A formula in terms of the posterior's parameters, where they are all that it needs."""

from collections.abc import Collection, Sequence
from functools import cache, reduce

from sympy import Basic, Dummy, Expr, Symbol

from symbayes.algebra.indexed import names_in, ordered, uses
from symbayes.algebra.matrices import Array, is_matrix, shape_of
from symbayes.algebra.tidy import length
from symbayes.export.calls import remade


class Updated:
    """Each parameter takes the place of one of the prior's `constants`, or of its own formula.

    With α' = α + x and β' = β + n - x, the sum α + β + n becomes α' + β' by cancellation.
    """

    def __init__(
        self, fields: Sequence[str], formulas: Sequence[Expr], constants: Collection[Symbol]
    ) -> None:
        self.symbols = [Dummy(field) for field in fields]
        self.shapes: dict[Symbol, tuple[Expr, ...]] = {}
        self._once = cache(self._rewritten)
        self._rules: list[dict[Basic, Basic]] = []
        pairs = sorted(zip(self.symbols, formulas, strict=True), key=lambda pair: length(pair[1]))
        whole: dict[Basic, Basic] = {}
        for symbol, formula in pairs:
            stand_in = symbol
            if is_matrix(formula):
                stand_in = Array(symbol, *shape_of(formula))
                self.shapes[symbol] = tuple(size for size in shape_of(formula) if size != 1)
            if names_in(formula):
                whole |= {-formula: -stand_in, formula: stand_in}
        self._rules.append(whole)
        for symbol, formula in (pair for pair in pairs if not is_matrix(pair[1])):
            for rule in self._rules[1:]:
                formula = formula.xreplace(rule)
            once = (name for name in ordered(constants) if formula.count(name) == 1)
            rules = (_isolated(formula, name, symbol) for name in once)
            self._rules.append(next((rule for rule in rules if rule), {}))

    def __call__(self, formula: Basic) -> Basic:
        return self._once(formula)

    def _rewritten(self, formula: Basic) -> Basic:
        return reduce(_replaced, self._rules, formula)


def _replaced(node: Basic, rule: dict[Basic, Basic]) -> Basic:
    """`node.xreplace(rule)`, without SymPy's search of each power for special cases."""
    if node in rule:
        return rule[node]
    args = tuple(_replaced(arg, rule) for arg in node.args)
    return node if args == node.args else remade(node, args)


def _isolated(formula: Expr, name: Symbol, value: Expr) -> dict[Basic, Basic]:
    """What the name, or a power of it, is if the formula has this value."""
    if formula.is_Pow and formula.exp == -1:
        return _isolated(formula.base, name, 1 / value)
    if formula.is_Add or formula.is_Mul:
        (inner,) = (arg for arg in formula.args if arg.has(name))
        rest = formula.func(*(arg for arg in formula.args if arg != inner))
        return _isolated(inner, name, value - rest if formula.is_Add else value / rest)
    plain = formula.as_base_exp()[0] == name and not uses(value, name)
    return {formula: value} if plain else {}
