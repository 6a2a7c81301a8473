"""The names that a solution has brought in, put to use in the formulas that come after."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations

from sympy import Add, Basic, Expr, Mul, S, Symbol, Tuple, beta, exp, gamma, sqrt

from symbayes.algebra.facts import Facts, spell_out
from symbayes.algebra.indexed import Element, Reduction, names_in, substitute
from symbayes.algebra.kernel import Square
from symbayes.algebra.matrices import (
    Array,
    Inverse,
    inverse,
    is_matrix,
    name_and_indices,
    scalar_and_word,
    shape_of,
)
from symbayes.algebra.nodes import Evaluated, Terms, rebuilt
from symbayes.algebra.quick import remembered
from symbayes.algebra.tidy import length
from symbayes.engine.naming import Namer
from symbayes.engine.steps import Derivation, Note, Rule, Step
from symbayes.families.arrays.mv_normal import MvNormal
from symbayes.families.base import Distribution, Family
from symbayes.families.mixture import Shares
from symbayes.model.gaps import cancelled
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask
from symbayes.render.compose.stages import is_readable


class Glossary:
    """A name is offered, by the file or by a derivation, until a formula has a use for it."""

    def __init__(self, problem: Problem, shown: Mapping[Symbol, Expr]) -> None:
        """`shown` are the file's definitions that the statement of the problem has listed."""
        self._problem = problem
        self._formulas: dict[Symbol, Expr] = dict(shown)
        self._offered: dict[Symbol, Expr] = {}
        self._forms: dict[Expr, Expr] = {}
        self._renamed: dict[Symbol, Symbol] = {}
        self._shares: set[Symbol] = set()
        self._of_entries: list[Symbol] = []
        in_laws = Tuple(*(e for law in problem.laws for e in law.distribution.expressions))
        for name, formula in problem.definitions.items():
            whole = cancelled(problem.written_out(name))
            if name in shown:
                self._remember(name, whole)
            elif names_in(whole).isdisjoint(problem.unknowns) and not in_laws.has(whole):
                self._offered[name] = formula
                self._remember(name, whole)

    def spelt_out(self, expression: Basic) -> Basic:
        return spell_out(expression, {**self._offered, **self._formulas})

    def is_a_root(self, name: Basic) -> bool:
        """Whether it is s, which was brought in as s²."""
        formula = self._formulas.get(name)
        return formula is not None and formula.is_Pow and formula.exp == S.Half

    def _remember(self, name: Symbol, formula: Expr) -> None:
        if length(formula) > 1 and not formula.is_number:
            whole = Array(name, *shape_of(formula)) if is_matrix(formula) else name
            self._forms = {**_forms(_unindexed(formula), whole), **self._forms}

    def retold(self, derivation: Derivation) -> tuple[Derivation, dict[Symbol, Expr]]:
        """The derivation in the names that the reader knows, and those of them that are new."""
        new = self._new_in(derivation)
        own = frozenset(self._renamed[name] for name in new if name in self._renamed)
        new = {name: formula for name, formula in new.items() if name not in self._renamed}
        held_back, self._forms = self._forms, self._without(own)
        in_view = {k: v for k, v in held_back.items() if derivation.in_view.isdisjoint(names_in(k))}
        self._forms = {k: v for k, v in self._forms.items() if k in in_view}
        steps = tuple(map(self._step, derivation.steps))
        new = {name: self._as_an_update(name, formula) for name, formula in new.items()}
        self._forms = in_view
        law = derivation.conclusion and derivation.conclusion.mapped(self.short)
        opening, because, closing = (
            note and note.mapped(self.short)
            for note in (derivation.opening, derivation.because, derivation.closing)
        )
        self._forms = held_back
        retold = replace(derivation, steps=steps, conclusion=law, because=because)
        retold = replace(retold, opening=opening, closing=closing)
        self._learn(new, retold)
        new.pop(derivation.subject, None)
        return retold, {**self.taken_up([*_formulas_of(retold), *new.values()]), **new}

    def _as_an_update(self, name: Symbol, formula: Expr) -> Expr:
        """β₂ as β₁ and what the new data add to it."""
        stem = name.name.partition("_")[0]
        for earlier, before in reversed(self._formulas.items()):
            if earlier.name.partition("_")[0] == stem and before.is_Add and formula.is_Add:
                whole = self.spelt_out(before)
                gain = self.spelt_out(formula) - whole
                if names_in(gain) and names_in(gain).isdisjoint(names_in(whole)):
                    return earlier + self.short(gain)
        return self.short(_with_one_divisor(formula))

    def _new_in(self, derivation: Derivation) -> dict[Symbol, Expr]:
        """A name for what the file has defined gives way to the file's."""
        known = {*self._formulas, *self._renamed}
        new = {name: formula for name, formula in derivation.names.items() if name not in known}
        for name, formula in new.items():
            whole = _unindexed(spell_out(formula, derivation.names))
            other = self._forms.get(whole)
            other = other.name if isinstance(other, Array) else other
            if other in self._problem.definitions or other in self._offered:
                self._renamed |= {name: other} if other != name else {}
        return {name: formula for name, formula in new.items() if name not in self._offered}

    def _without(self, names: frozenset[Symbol]) -> dict[Expr, Expr]:
        return {
            form: short for form, short in self._forms.items() if names_in(short).isdisjoint(names)
        }

    def _learn(self, new: Mapping[Symbol, Expr], derivation: Derivation) -> None:
        self._formulas |= new
        law = derivation.conclusion
        if isinstance(law, Shares) and {*law.weights} <= new.keys():
            self._shares.update(law.weights)
            self._forms[Add(*law.weights)] = S.One
        for name in new.keys() - self._shares - {derivation.subject}:
            self._remember(name, self.spelt_out(new[name]))
        for value in law.given.values() if isinstance(law, Family) else ():
            if length(whole := self.spelt_out(value)) > length(value) > 1:
                self._forms.setdefault(_unindexed(whole), value)
        for name, formula in derivation.offers.items():
            self._offered[name] = self.short(formula)
            self._forms = {**_forms(_unindexed(formula), name), **self._forms}
            self._remember(name, self.spelt_out(formula))

    def taken_up(self, expressions: Iterable[Basic]) -> dict[Symbol, Expr]:
        """The offered names that the expressions use, each after those that it needs."""
        wanted = set().union(*map(names_in, expressions))
        for name in reversed([*self._offered]):
            wanted |= names_in(self._offered[name]) if name in wanted else set()
        new = {name: self._offered.pop(name) for name in [*self._offered] if name in wanted}
        self._formulas |= new
        return new

    def _step(self, step: Step) -> Step:
        rule = step.rule.mapped(self.short) if isinstance(step.rule, Note) else step.rule
        lead = step.lead and step.lead.mapped(self.short)
        return replace(
            step, rule=rule, lead=lead, before=self.short(step.before), after=self.short(step.after)
        )

    def short(self, expression: Basic) -> Basic:
        if not is_readable(expression):
            return expression
        return self._shortened(substitute(expression, self._renamed))

    def _shortened(self, node: Basic) -> Basic:
        if not node.args or isinstance(node, Element | Array | Evaluated):
            return node
        if isinstance(node, Ask):
            return node.with_parts([*map(self._shortened, node.operands)], node.given)
        if (known := self._forms.get(_unindexed(node))) is not None:
            return known
        if node.is_Add and (rest := self._with_named_terms(node)) is not None:
            return rest
        if node.is_Mul and is_matrix(node) and (rest := self._with_named_run(node)) is not None:
            return rest
        args = [self._shortened(arg) for arg in node.args]
        if tuple(args) == node.args:
            return node
        return (
            node.func(*args, evaluate=False)
            if isinstance(node, beta | gamma)
            else rebuilt(node, args)
        )

    def _with_named_terms(self, node: Add) -> Expr | None:
        """a + n - 1 as aₙ - 1."""
        terms = {_unindexed(term): term for term in node.args}
        sums = sorted((form for form in self._forms if form.is_Add), key=length, reverse=True)
        for form in sums:
            if all(term in terms or term.is_Number for term in form.args):
                used = [terms.get(term, term) for term in form.args]
                rest = Add(node, *(-term for term in used))
                if length(rest) + length(self._forms[form]) + (rest != 0) < length(node):
                    return self._shortened(rest) + self._forms[form]
        return None

    def _with_named_run(self, product: Mul) -> Expr | None:
        """X V b as X m, where m names V b."""
        scalars, word = product.args_cnc()
        for start, end in combinations(range(len(word) + 1), 2):
            if end - start > 1 and (name := self._forms.get(Mul(*word[start:end]))) is not None:
                return self._shortened(Mul(*scalars, *word[:start], name, *word[end:]))
        return None

    def for_an_entry(self, derivation: Derivation) -> Derivation | None:
        """The law of θⱼ with its long parameters as mⱼ and vⱼ. They serve this derivation only."""
        law, index, problem = derivation.conclusion, _index_of_subject(derivation), self._problem
        if index is None or derivation.names or not isinstance(law, Family):
            return None
        entries = (Symbol(f"{name}_{index}") for name in problem.shapes)
        namer = Namer([*problem.names, *entries, *self._of_entries])
        if law.ranks:
            return self._for_a_vector(derivation, index, namer)
        named = namer.abbreviated(law, None, index, Facts())
        if {name.name.partition("_")[2] for name in namer.formulas} != {index}:
            return None
        self._of_entries += namer.formulas
        short: dict[Expr, Expr] = {}
        for name in namer.formulas:
            short |= _forms(namer.spelt_out(name), name)
        *earlier, last = derivation.steps
        if last.rule is Rule.COMPLETE_SQUARE:
            last = replace(last, after=last.after.xreplace(short))
        return replace(derivation, steps=(*earlier, last), conclusion=named, names=namer.formulas)

    def _for_a_vector(self, derivation: Derivation, index: str, namer: Namer) -> Derivation | None:
        law, (*earlier, last) = derivation.conclusion, derivation.steps
        if not isinstance(law, MvNormal) or last.rule is not Rule.COMPLETE_SQUARE:
            return None
        cov, mean = law.cov, law.mean
        if len(scalar_and_word(cov)[1]) == 1 and cov.has(Add):
            cov = namer.parameter(cov, [f"{letter}_{index}" for letter in "VCPS"])
        mean = namer.parameter(mean, [f"{letter}_{index}" for letter in "mabh"])
        self._of_entries += namer.formulas
        square = Square(derivation.subject.operands[0], inverse(cov), mean)
        steps = (*earlier, replace(last, after=exp(square.exponent, evaluate=False)))
        named = MvNormal(mean=mean, cov=cov)
        return replace(derivation, steps=steps, conclusion=named, names=namer.formulas)


def _with_one_divisor(formula: Expr) -> Expr:
    """s/(σ² (1/τ² + t/σ²)) as s/(σ²/τ² + t)."""
    below = [
        f for f in Mul.make_args(formula) if f.is_Pow and f.exp.is_negative and f.is_commutative
    ]
    sums = [f for f in below if f.base.is_Add and f.exp == -1]
    if len(sums) != 1 or len(below) < 2:
        return formula
    scale = sums[0] / Mul(*below)
    divisor = Add(*(scale * term for term in sums[0].base.args))
    return min(formula, formula / Mul(*below) / divisor, key=length)


def _formulas_of(derivation: Derivation) -> list[Basic]:
    law: Distribution | None = derivation.conclusion
    notes = [derivation.opening, derivation.because, *(step.lead for step in derivation.steps)]
    said = [formula for note in notes if note for formula in note.formulas]
    return [*(step.after for step in derivation.steps), *(law.expressions if law else ()), *said]


@remembered
def _unindexed(node: Basic) -> Basic:
    """With one letter for the index of every sum that has no other inside it."""
    if not node.has(Reduction) or node.has(Terms):
        return node
    sums = [each for each in node.atoms(Reduction) if not each.body.has(Reduction)]
    index = Symbol("#index")
    return node.xreplace(
        {s: s.func(s.body.xreplace({s.plate.index: index}), index, *s.plate[1:]) for s in sums}
    )


def _forms(formula: Expr, name: Expr) -> dict[Expr, Expr]:
    """The shapes that a formula takes within others, each in terms of its name."""
    if formula.is_Pow and formula.exp == S.Half:
        return {formula: name, formula.base: name**2}
    forms = {formula: name, -formula: -name}
    number, rest = formula.as_coeff_Mul()
    if isinstance(rest, Reduction):
        forms[rest] = name / number
    if isinstance(formula, Inverse) and formula.args[0].is_Add:
        forms[formula.args[0]] = Inverse(name)
    elif formula.is_Add and not is_matrix(formula):
        forms[1 / formula] = 1 / name
    elif formula.is_Pow and formula.exp == -1:
        forms |= {1 / sqrt(formula.base): sqrt(name), formula.base: 1 / name}
    return forms


def _index_of_subject(derivation: Derivation) -> str | None:
    """j, if the steps are about θⱼ, and jk if they are about θⱼₖ."""
    match derivation.subject:
        case Ask(operands=(target,)) if derivation.steps:
            indices = name_and_indices(target)[1]
            if indices and all(index.is_Symbol for index in indices):
                return "".join(index.name for index in indices)
    return None
