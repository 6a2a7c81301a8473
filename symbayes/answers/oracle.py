"""The problem's values, as the engine may consult them."""

from functools import cache

from sympy import Basic, Gt, Lt, S, Symbol

from symbayes.algebra.constraints import Constraint
from symbayes.algebra.indexed import Element, Largest, Plate, Smallest, over
from symbayes.algebra.signs import ANY_INDEX
from symbayes.model.problem import Problem
from symbayes.numerics.density import satisfied
from symbayes.numerics.environment import Environment


class ValueOracle:
    def __init__(self, problem: Problem, env: Environment) -> None:
        self.shapes, self.env = problem.shapes, env
        self.truth = cache(self._truth)

    def _truth(self, condition: Basic) -> bool | None:
        return self.env.holds(condition) if self.env.knows(condition) else None

    def allows(self, constraint: Constraint) -> bool | None:
        return satisfied(constraint, self.env) if self.env.knows(constraint.expression) else None

    def hints(self, name: Symbol) -> list[tuple[Basic, Basic]]:
        if name not in self.env.values:
            return []
        sizes = self.shapes.get(name, ())
        if len(sizes) > 1:
            return []
        plates = [Plate(Symbol("k"), S.One, size) for size in sizes]
        each = Element(name, plates[0].index) if plates else name
        least, most = over(Smallest, each, plates), over(Largest, each, plates)
        bounds = [(Gt(each, 0), Gt(least, 0)), (Lt(each, 0), Lt(most, 0)), (each >= 0, least >= 0)]
        found = [next((b for b in bounds if self.truth(b[1])), None), (each < 1, most < 1)]
        held = (bound for bound in found if bound and self.truth(bound[1]))
        anywhere = {each: Element(name, ANY_INDEX)} if plates else {}
        return [(fact.xreplace(anywhere), test) for fact, test in held]
