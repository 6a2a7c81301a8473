"""Derived formulas as code. NumPy, SciPy and SQLGlot are imported only when they are needed."""

from collections.abc import Callable
from typing import Any

from symbayes.answers.answer import Answer
from symbayes.families.base import Distribution
from symbayes.model.problem import Problem
from symbayes.numerics.environment import Environment

__all__ = ["lambdify", "to_scipy"]


def lambdify(
    problem: Problem, answer: Answer, what: str | None = None, backend: str = "numpy"
) -> Callable[..., Any]:
    """A numeric function of an answer: one of a distribution's, or with None the formula itself.

    Its arguments are keywords, and the problem's values are their defaults.
    """
    from symbayes.export.objects.callables import callable_for

    return callable_for(problem, answer, what, backend)


def to_scipy(distribution: Distribution, env: Environment) -> Any:
    """The frozen `scipy.stats` distribution. Each of the law's names needs a value."""
    from symbayes.export.objects.frozen import frozen

    return frozen(distribution, env)
