"""The names that a solution has introduced, put to use in the formulas that come after."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from sympy import Basic, Expr, Mul, Symbol

from symbayes.algebra.facts import spell_out
from symbayes.algebra.matrices import Array, is_matrix, shape_of
from symbayes.algebra.tidy import length
from symbayes.engine.steps import Derivation
from symbayes.render.compose.stages import is_readable

_SHORTEST_REPLACED = 3


class Abbreviations:
    def __init__(self, defined: Mapping[Expr, Symbol]) -> None:
        """`defined` has the problem's own names, by their formulas."""
        self._formulas: dict[Symbol, Expr] = {}
        self._names: dict[Expr, Expr] = {}
        for formula, name in defined.items():
            self._remember(name, formula)

    def introduce(self, names: Mapping[Symbol, Expr]) -> dict[Symbol, Expr]:
        """Those of the names that are new to the reader."""
        new = {n: formula for n, formula in names.items() if self._formulas.get(n) != formula}
        self._formulas |= new
        for name, formula in new.items():
            self._remember(name, spell_out(formula, self._formulas))
        return new

    def _remember(self, name: Symbol, formula: Expr) -> None:
        if length(formula) >= _SHORTEST_REPLACED and not formula.is_number:
            whole = Array(name, *shape_of(formula)) if is_matrix(formula) else name
            self._names = {formula: whole, -formula: -whole, **self._names}

    def short(self, expression: Basic) -> Basic:
        if not is_readable(expression):
            return expression
        runs = {
            product: self._with_named_run(product)
            for product in expression.atoms(Mul)
            if not product.is_commutative
        }
        return expression.xreplace({k: v for k, v in runs.items() if v is not k} | self._names)

    def _with_named_run(self, product: Mul) -> Expr:
        """X V b as X m, where m names V b."""
        scalars, word = product.args_cnc()
        for start, end in combinations(range(len(word) + 1), 2):
            if end - start > 1 and (name := self._names.get(Mul(*word[start:end]))) is not None:
                return self.short(Mul(*scalars, *word[:start], name, *word[end:]))
        return product

    def in_steps(self, derivation: Derivation) -> Derivation:
        steps = (
            replace(step, before=self.short(step.before), after=self.short(step.after))
            for step in derivation.steps
        )
        return replace(derivation, steps=tuple(steps))
