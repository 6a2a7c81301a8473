"""Putting questions to one problem, and handing the answers back in the user's terms."""

from typing import Any

import sympy as sp

from symbayes.algebra.exchange import from_user
from symbayes.answers.results import Answer, Method
from symbayes.answers.solver import Solver
from symbayes.api.outgoing import Originals, shown
from symbayes.errors import NoAnswerError
from symbayes.model.problem import Find, Problem


class Asker:
    def __init__(self, problem: Problem, originals: Originals, self_check: bool = True) -> None:
        self.problem, self.originals, self.self_check = problem, originals, self_check
        self.solver = Solver(problem, self_check)

    def about(self, problem: Problem, originals: Originals | None = None) -> "Asker":
        return Asker(problem, {**self.originals, **(originals or {})}, self.self_check)

    def answer(self, question: sp.Expr) -> Answer:
        answer = self.solver.answer(Find(question))
        if answer.method is Method.NONE:
            raise NoAnswerError(answer.message)
        return answer

    def value(self, question: sp.Expr) -> Any:
        return self.value_of(self.answer(question))

    def value_of(self, answer: Answer) -> Any:
        """Under `vary`, a list with a value for each row."""
        if answer.rows:
            return [self.value_of(row) for row in answer.rows]
        return shown(answer.quantity, self.originals)

    def incoming(self, value: Any) -> Any:
        """A user's expression in the problem's own symbols, which are matched by name."""
        expression = (
            sp.Symbol(value)
            if isinstance(value, str) and value.isidentifier()
            else from_user(value)
        )
        own = {name.name.replace("_", ""): name for name in self.problem.names}
        foreign = expression.atoms(sp.Symbol) - self.problem.names
        return expression.xreplace({s: own.get(s.name.replace("_", ""), s) for s in foreign})
