"""Short names for long parameters, such as μₙ and τₙ."""

import re
from collections.abc import Iterable
from itertools import chain, count

from sympy import Basic, Expr, Mul, S, Symbol

from symbayes.algebra.facts import Facts, spell_out
from symbayes.algebra.indexed import names_in
from symbayes.algebra.matrices import Array, is_matrix, scalar_and_word, shape_of, without_shape
from symbayes.algebra.tidy import length
from symbayes.families.base import Distribution, Family
from symbayes.families.mixture import Mixture
from symbayes.families.transformed import Transformed
from symbayes.families.truncated import Truncated

LONGEST_UNNAMED = 6

_LETTERS = {
    "mean": "m", "loc": "m", "mu": "m", "var": "v", "sd": "s", "precision": "tau", "shape": "a",
    "rate": "b", "scale": "b", "scale2": "v", "df": "nu", "cov": "V", "concentration": "kappa",
}  # fmt: skip
_MATRIX_LETTERS = {"precision": "Lambda", "scale": "S"}


class Namer:
    """Gives out names that clash with none of the model's: one for each formula."""

    def __init__(self, taken: Iterable[Symbol]) -> None:
        self.formulas: dict[Symbol, Expr] = {}
        self._taken = {_spelling(name.name) for name in taken}
        self._known: dict[Expr, Expr] = {}

    def used_in(self, expressions: Iterable[Basic]) -> dict[Symbol, Expr]:
        """The names that the expressions use, directly or not, each after those it needs."""
        wanted = set().union(*map(names_in, expressions))
        for name in reversed(self.formulas):
            if name in wanted:
                wanted |= names_in(self.formulas[name])
        return {name: formula for name, formula in self.formulas.items() if name in wanted}

    def spelt_out(self, expression: Basic) -> Basic:
        return spell_out(expression, self.formulas)

    def abbreviated(
        self,
        law: Distribution,
        like: Distribution | None,
        subscript: str,
        facts: Facts,
        longest: int = LONGEST_UNNAMED,
    ) -> Distribution:
        """The law with each long parameter named, as far as it is free of the unknowns."""
        if isinstance(law, Truncated):
            like = like.base if isinstance(like, Truncated) else like
            return Truncated(
                self.abbreviated(law.base, like, subscript, facts), law.lower, law.upper
            )
        if isinstance(law, Transformed):
            base = self.abbreviated(law.base, None, subscript, facts)
            return Transformed(base, law.forward, law.backward, law.on, law.increasing)
        if isinstance(law, Mixture):
            return self._mixture(law, facts)
        if not isinstance(law, Family) or law.name is None:
            return law
        parts = {key: _constant_part(value, facts) for key, value in law.given.items()}
        if all(length(part) <= longest for part, _ in parts.values()):
            return law
        before = like.given if type(like) is type(law) and isinstance(like, Family) else {}
        given = dict(law.given)
        long = {key: part for key, part in reversed(parts.items()) if length(part[0]) > 1}
        stems = {key: _stem(key, *part, before.get(key), facts) for key, part in long.items()}
        subscript = self._free_subscript(subscript, stems.values())
        for key, (part, rest) in long.items():
            given[key] = self._named(part, stems[key], subscript, rest != 1) * rest
        return type(law)(**given, **law.chosen)

    def _free_subscript(self, wanted: str, stems: Iterable[str]) -> str:
        stems = list(stems)
        suffixes = chain([wanted], map(str, count(1)))
        return next(s for s in suffixes if self._taken.isdisjoint(_spelling(t + s) for t in stems))

    def _mixture(self, law: Mixture, facts: Facts) -> Mixture:
        numbered = list(enumerate(zip(law.components, law.weights, strict=True), 1))
        # Either all the components have names, or none has.
        sizes = [length(value) for part in law.components for value in part.parameters.values()]
        longest = 1 if max(sizes, default=0) > LONGEST_UNNAMED else LONGEST_UNNAMED
        components = [self.abbreviated(p, None, str(k), facts, longest) for k, (p, _) in numbered]
        if not all(map(facts.is_constant, law.weights)) or not any(map(names_in, law.weights)):
            return type(law)(components, law.weights)
        weights = [w if w == 0 else self._named(w, "w", str(k), False) for k, (_, w) in numbered]
        return type(law)(components, weights)

    def _named(self, formula: Expr, stem: str, subscript: str, may_invert: bool) -> Expr:
        if may_invert and formula.is_Pow and formula.exp == -1 and not is_matrix(formula):
            return 1 / self._named(formula.base, stem, subscript, False)
        if formula not in self._known:
            name = Symbol(f"{stem}_{self._free_subscript(subscript, [stem])}")
            self._taken.add(_spelling(name.name))
            self.formulas[name] = self._in_earlier_names(formula)
            rows, columns = shape_of(formula)
            whole = Array(name, rows, columns, columns != 1) if is_matrix(formula) else name
            self._known[formula] = whole
        return self._known[formula]

    def _in_earlier_names(self, formula: Expr) -> Expr:
        recent = sorted(list(self._known)[-4:], key=length, reverse=True)
        for earlier in recent:
            if is_matrix(earlier) and names_in(earlier) <= names_in(formula):
                formula = min(formula, formula.subs(earlier, self._known[earlier]), key=length)
            elif length(earlier) > LONGEST_UNNAMED:
                formula = _in_products(formula, earlier, self._known[earlier])
        return formula


def _in_products(node: Expr, part: Expr, name: Expr) -> Expr:
    """Replace a scalar product wherever all its factors stand together."""
    if not (node.args and part.is_Mul and names_in(part) <= names_in(node)):
        return node
    if node.is_Mul and set(part.args) <= set(node.args):
        return name * Mul(*(arg for arg in node.args if arg not in part.args))
    return node.func(*(_in_products(arg, part, name) for arg in node.args))


def _spelling(name: str) -> str:
    return name.replace("_", "")


def _constant_part(value: Expr, facts: Facts) -> tuple[Expr, Expr]:
    """A parameter as the factor that is free of unknowns, times the rest."""
    if facts.is_constant(value):
        return value, S.One
    scalar, word = scalar_and_word(value)
    whole = [*Mul.make_args(scalar), Mul(*word)]
    constant = Mul(*(factor for factor in whole if facts.is_constant(factor)))
    return constant, Mul(*(factor for factor in whole if not facts.is_constant(factor)))


def _stem(key: str, part: Expr, rest: Expr, before: Expr | None, facts: Facts) -> str:
    """The letter of the prior's own parameter, where it has one."""
    if before is not None:
        former = _constant_part(before, facts)[0]
        former = 1 / former if rest != 1 and former.is_Pow and former.exp == -1 else former
        former = without_shape(former)
        if former.is_Symbol and (plain := re.fullmatch(r"([A-Za-z]+)_?0?", former.name)):
            # A Dirichlet's density shows the entries of α, and αₙ would read as one of them.
            by_entry = key == "alpha" and is_matrix(part) and plain[1] == former.name
            return "c" if by_entry else plain[1]
    if is_matrix(part):
        return _MATRIX_LETTERS.get(key) or _LETTERS.get(key, key)
    return "kappa" if rest != 1 and key in ("var", "cov", "precision") else _LETTERS.get(key, key)
