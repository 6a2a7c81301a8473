"""The names that a solution has introduced, put to use in the formulas that come after."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from sympy import Basic, Expr, Mul, Symbol, sqrt

from symbayes.algebra.facts import Facts, spell_out
from symbayes.algebra.indexed import Element, Total
from symbayes.algebra.matrices import Array, is_matrix, shape_of
from symbayes.algebra.tidy import length
from symbayes.engine.naming import Namer
from symbayes.engine.steps import Derivation, Rule
from symbayes.families.base import Family
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask
from symbayes.render.compose.stages import is_readable

_SHORTEST_REPLACED = 3


class Abbreviations:
    def __init__(self, defined: Mapping[Expr, Symbol]) -> None:
        """`defined` has the problem's own names, by their formulas."""
        self._formulas: dict[Symbol, Expr] = {}
        self._names: dict[Expr, Expr] = {}
        self._of_entries: list[Symbol] = []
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
            self._names = {**_forms(formula, whole), **self._names}

    def for_an_entry(self, derivation: Derivation, problem: Problem) -> Derivation | None:
        """The law of θⱼ with its long parameters as mⱼ and vⱼ. They serve this derivation only."""
        law, index = derivation.conclusion, _index_of_subject(derivation)
        if index is None or derivation.names or not isinstance(law, Family) or law.ranks:
            return None
        entries = (Symbol(f"{name}_{index}") for name in problem.shapes)
        namer = Namer([*problem.names, *entries, *self._formulas, *self._of_entries])
        named = namer.abbreviated(law, None, index.name, Facts())
        if {name.name.partition("_")[2] for name in namer.formulas} != {index.name}:
            return None
        self._of_entries += namer.formulas
        short: dict[Expr, Expr] = {}
        for name in namer.formulas:
            formula = namer.spelt_out(name)
            short |= {**_forms(formula, name), 1 / formula: 1 / name}
        *earlier, last = derivation.steps
        if last.rule is Rule.COMPLETE_SQUARE:
            last = replace(last, after=last.after.xreplace(short))
        return replace(derivation, steps=(*earlier, last), conclusion=named, names=namer.formulas)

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


def _forms(formula: Expr, name: Expr) -> dict[Expr, Expr]:
    """The shapes that a formula takes within others, each in terms of its name."""
    forms = {formula: name, -formula: -name}
    number, rest = formula.as_coeff_Mul()
    if isinstance(rest, Total):
        forms[rest] = name / number
    if formula.is_Pow and formula.exp == -1:
        forms[1 / sqrt(formula.base)] = sqrt(name)
    return forms


def _index_of_subject(derivation: Derivation) -> Symbol | None:
    """j, if the steps are about θⱼ."""
    match derivation.subject:
        case Ask(operands=(Element(indices=(Symbol() as index,)),)) if derivation.steps:
            return index
    return None
