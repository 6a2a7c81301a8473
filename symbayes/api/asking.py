"""Putting questions to one problem, and handing the answers back in the user's terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from keyword import iskeyword
from typing import Any

import sympy as sp

from symbayes.algebra.exchange import from_user, is_random
from symbayes.algebra.indexed import Element, ordered, substitute
from symbayes.answers.answer import Answer, Quantity
from symbayes.answers.result import Method
from symbayes.answers.solver import Solver
from symbayes.answers.updating import Chain, Step
from symbayes.api.numbering import Numbering, bare_names
from symbayes.api.outgoing import Originals, originals_in, shown, to_user
from symbayes.api.renaming import all_names, renamed, stand_ins
from symbayes.errors import ModelError, NoAnswerError
from symbayes.model.problem import Find, Problem
from symbayes.model.questions import Ask, Kind

_ROUGH = 1e-3
"""The largest relative error that quadrature lets pass. A larger one comes from cancellation."""


@dataclass(frozen=True, eq=False)
class Asker:
    problem: Problem
    originals: Originals
    self_check: bool = True
    made_up: frozenset[sp.Symbol] = frozenset()
    """Names that the user never chose, such as those of listed data and their size."""
    general: Solver | None = None
    """For the problem that this one came from by `subs`."""
    chain: Chain | None = None
    """Shared with the posteriors that this one's prior came from."""
    numbering: Numbering = field(default_factory=Numbering)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has the problem, and derives afresh what it is asked."""
        kept = (self.problem, self.originals, self.self_check, self.made_up)
        return Asker, (*kept, None, None, self.numbering)

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.problem, self.self_check, self.general)

    @cached_property
    def _step(self) -> Step | None:
        if self.chain is None or self.general is not None:
            return None
        return Step(self.chain, self.problem, self.self_check)

    def about(self, problem: Problem, originals: Originals | None = None) -> "Asker":
        return replace(self, problem=problem, originals={**self.originals, **(originals or {})})

    def making_way(self, symbols: frozenset[sp.Symbol], question: Any) -> tuple["Asker", Any]:
        """The same problem and question, with no made-up name that is spelt like these."""
        spellings = {symbol.name for symbol in symbols}
        if not (clashes := [name for name in self.made_up if name.name in spellings]):
            return self, question
        names = stand_ins(clashes, all_names(self.problem) | symbols)
        return self.renaming(names), substitute(question, names)

    def renaming(self, names: Mapping[sp.Symbol, sp.Symbol]) -> "Asker":
        """With made-up names in place of these."""
        return replace(
            self,
            problem=renamed(self.problem, names),
            made_up=self.made_up.difference(names).union(names.values()),
            numbering=self.numbering.renamed(names),
        )

    def answer(self, question: sp.Expr) -> Answer:
        answer = self.solver.answer(Find(question))
        if answer.method is Method.NONE:
            raise NoAnswerError(answer.message)
        return answer

    def numbers_for(self, question: sp.Expr) -> Answer | None:
        """An answer with no steps, where a formula from earlier in the chain gives it."""
        return self._step.numbers_for(question) if self._step else None

    def value(self, question: sp.Expr) -> Any:
        return self.value_of(self.numbers_for(question) or self.answer(question))

    def value_of(self, answer: Answer) -> Any:
        """Under `vary`, a list with a value for each row."""
        if answer.rows:
            return [self.value_of(row) for row in answer.rows]
        is_sampled = answer.method is Method.SAMPLED
        quantity = answer.quantity if is_sampled else self._without_noise(answer)
        return shown(quantity, self.outgoing, is_sampled or _is_rough(quantity))

    def _without_noise(self, answer: Answer) -> Quantity:
        """A bare number can't show that its error is as large as it is.

        A mean of 0 comes out so, and is 0 to within a small share of the function's size. Nothing
        of the kind can be said of a spread, or of arithmetic on summaries.
        """
        quantity, question = answer.quantity, answer.question
        value, error = quantity.value, quantity.error or 0
        if not _is_rough(quantity) or not 0 < abs(value) <= error:
            return quantity
        if not isinstance(question, Ask) or not self._is_negligible(error, question):
            raise NoAnswerError(
                f"No digit of this value is known: it came out as {float(value):.1g} ± {error:.1g}."
            )
        return replace(quantity, value=0 * value)

    def _is_negligible(self, error: float, question: Ask) -> bool:
        """A covariance is as large as the product of the two standard deviations allows."""
        if question.kind is not Kind.COVARIANCE:
            return question.kind not in (Kind.VARIANCE, Kind.SD)
        asked = (Find(question.asking(Kind.SD, each)) for each in question.operands)
        spreads = [self.solver.answer(each).quantity for each in asked]
        if any(each.value is None or _is_rough(each) for each in spreads):
            return False
        return bool(error < _ROUGH * spreads[0].value * spreads[1].value)

    def outgoing(self, expression: Any) -> Any:
        return to_user(self.numbering.outward(expression), self.originals)

    def incoming(self, value: Any) -> Any:
        """A user's expression in the problem's own symbols and numbering."""
        expression = self.numbering.inward(self.matched(value))
        for entry in expression.atoms(Element):
            places = (index for index in entry.indices if index.is_Number)
            if entry.base in self.problem.shapes and any(index < 1 for index in places):
                raise ModelError(
                    f"The model's {entry.base} has no entry {self.outgoing(entry)}.",
                    "It counts from 0 if the model uses its entry 0, and otherwise from 1.",
                )
        return expression

    def matched(self, value: Any) -> Any:
        """A user's expression in the problem's own symbols, which are matched by name."""
        if isinstance(value, str) and value.isidentifier():
            return self._called(value, loosely=True) or sp.Symbol(value)
        expression, in_notation = from_user(value), self.problem.text is not None
        for name, own in originals_in([value]).items():
            if is_random(own) and self._called(name.name, False) not in self.problem.variables:
                raise ModelError(
                    f"The random variable {name} is not in the model.",
                    "For a further draw, use `predictive`.",
                )
        foreign = (s for s in expression.atoms(sp.Symbol) - self.problem.names if not s.is_Dummy)
        return expression.xreplace({s: self._called(s.name, in_notation) or s for s in foreign})

    def require_numbers(self, expression: sp.Basic) -> None:
        """Refuse the bare name of an array where a number is needed."""
        for name in ordered(bare_names(expression)):
            if self.problem.shapes.get(name):
                raise ModelError(
                    f"A number is needed here, but the model's {name} is an array.",
                    f'Pick one entry, as in sympy.IndexedBase("{name}")[1].',
                )

    def _called(self, spelling: str, loosely: bool) -> sp.Symbol | None:
        """Loosely, `mu_0` is `mu0`, as in the notation, and `lambda_` is `lambda`."""
        names = [name for name in ordered(all_names(self.problem)) if loosely or not name.is_Dummy]
        found = [name for name in names if name.name == spelling]
        if loosely and (iskeyword(spelling[:-1]) or not spelling.endswith("_")):
            bare = spelling.replace("_", "")
            found += [name for name in names if name.name.replace("_", "") == bare]
        return found[0] if found else None


def _is_rough(quantity: Quantity) -> bool:
    value, error = quantity.value, quantity.error
    return bool(error and not isinstance(value, list | None) and error > _ROUGH * abs(value))
