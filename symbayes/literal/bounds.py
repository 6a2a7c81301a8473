"""Bounds on a question's true value, from independent copies of its literal evaluation."""

from dataclasses import dataclass

import numpy as np
from sympy import Basic

from symbayes.errors import NoAnswerError, SymbayesError
from symbayes.literal.evaluation import Evaluation
from symbayes.literal.run import COPIES, Frame, Numbers, Run
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask
from symbayes.numerics.environment import Environment, MissingNameError

_STANDARD_ERRORS = 5
"""Student's t on seven degrees of freedom passes this about once in 600 times."""
_WIDEST_SHARP = 0.5
"""Beside the value, or the spread that it is a summary of: a standard error of 5%."""
_ROUNDING, _ROUNDING_OF_LOGS = 1e-9, 2e-14
_INNER_NOISE = 0.015
"""About the relative error of an inner answer, which has a hundred points or so."""
_LATTICE_BIAS = 1e-5
"""Allowed, beside the value, for what all the copies of a simulation may share."""


@dataclass(frozen=True)
class Bounds:
    """The true value lies between `low` and `high`, but for a rare accident."""

    low: Numbers
    high: Numbers
    centre: Numbers
    firm: bool
    """Whether a value outside them counts against an answer. Rough bounds can only confirm one."""
    exact: bool
    """Whether they come from enumeration, so that no other sample would differ."""
    finite: bool
    """Whether the value was seen to be finite. A pole can hide between the points."""
    undefined: bool
    """Whether it is a mean that diverges on both sides."""
    spread: float
    """The usual size of what is summarised, beside which a value near 0 is judged."""

    def gaps(self, answer: Numbers) -> Numbers:
        """How far each entry lies outside. An entry that is not finite is judged by the tails."""
        with np.errstate(all="ignore"):
            outside = np.fmax(np.fmax(self.low - answer, answer - self.high), 0)
            closed = self.finite & np.isfinite(self.high - self.low)
        if self.undefined:
            outside = np.full(answer.shape, np.inf)
        return np.where(np.isfinite(answer), outside, np.where(closed, np.inf, 0))

    def confirm(self, answer: Numbers, error: float) -> bool:
        """Whether it lies inside, and they are close enough together for that to mean something."""
        with np.errstate(all="ignore"):
            width = self.high - self.low
            sharp = width <= _WIDEST_SHARP * np.maximum(np.abs(self.centre), self.spread)
        open_end = np.where(answer > 0, self.high, self.low) == answer
        one_sided = open_end & (np.isfinite(self.low) | np.isfinite(self.high) | self.exact)
        told = np.where(np.isinf(answer), one_sided, sharp | (self.exact & np.isfinite(width)))
        told = np.where(np.isnan(answer), self.undefined, told)
        return bool(np.all(told & (self.gaps(answer) <= error)))

    def refute(self, answer: Numbers, error: float) -> bool:
        return self.firm and bool(np.any(self.gaps(answer) > error))

    def settled(self, earlier: "Bounds", answer: Numbers) -> bool:
        """Whether they lie clear of the answer, and have moved little from a smaller sample."""
        with np.errstate(all="ignore"):
            gaps, width = self.gaps(answer), np.nan_to_num(self.high - self.low, posinf=0)
            drift = np.where(width > 0, np.abs(self.centre - earlier.centre), 0)
        return bool(np.any((gaps > width) & (gaps > 2 * drift) & (earlier.gaps(answer) > 0)))


def meaning(problem: Problem, question: Basic, level: int = 0) -> Bounds:
    """Each level, from 0 to 3, does about five times the work of the last, on other points.

    Every name that the question needs must have a value. Raises `NoAnswerError` where the
    question can't be worked out.
    """
    run, question = Run(level), problem.written_out(question)
    frame = Frame(run, problem, Environment.of(problem), np.arange(COPIES, dtype=float))
    with np.errstate(all="ignore"):
        try:
            values = Evaluation(problem.data).value(question, frame)
        except SymbayesError as error:
            raise NoAnswerError(error.cause) from error
        except MissingNameError as error:
            raise NoAnswerError("The summaries give no value to a single entry.") from error
        single = isinstance(question, Ask) and not any(arg.has(Ask) for arg in question.args)
        least, most = values.min(0), values.max(0)
        low, high = -_upper_bound(-least, most, run), _upper_bound(most, least, run)
        blur = np.nan_to_num(np.abs(values).max((0, 1)), posinf=0) * _blur_of(problem)
        low, high = low - blur, high + blur
        centre = np.where(np.isfinite(values), values, values[::-1]).mean((0, 1))
    firm = not run.rough and (single or not run.sparse)
    finite = run.exact or (single and run.light)
    undefined = single and run.undefined and not run.exact
    return Bounds(low, high, centre, firm, run.exact, finite, undefined, run.spread)


def _blur_of(problem: Problem) -> float:
    """A log density at a count of n has terms near n log n, whose rounding moves the weights."""
    numbers = (abs(float(v)) for v in problem.values.values() if getattr(v, "is_Rational", False))
    return min(_ROUNDING_OF_LOGS * max(numbers, default=0), 1)


def _upper_bound(values: Numbers, other_side: Numbers, run: Run) -> Numbers:
    centre, error = values.mean(0), values.std(0, ddof=1) / np.sqrt(COPIES)
    slack = _ROUNDING * run.largest + np.abs(centre) * (_ROUNDING if run.exact else _LATTICE_BIAS)
    slack += ((_ROUNDING if run.exact else _INNER_NOISE) * run.inner_size) ** 2
    bound = np.where(np.isinf(centre), centre, centre + _STANDARD_ERRORS * error + slack)
    # Beside an open tail the copies are skewed, and all that they show is a value that is passed.
    passed = values.max(0) + slack
    bound = np.where(np.isinf(other_side).any(0), np.minimum(bound, passed), bound)
    return np.where(np.isnan(bound), np.inf, bound)
