"""Sampling a whole problem."""

from functools import partial
from math import ceil, sqrt

import numpy as np
from sympy import Expr, Symbol

from symbayes.algebra.indexed import Largest, Smallest
from symbayes.answers.context import Context
from symbayes.answers.given import Given, everything_observed
from symbayes.answers.sampling.draws import Draws
from symbayes.answers.sampling.posterior import Run
from symbayes.answers.solver import Solver
from symbayes.errors import DataError, ImproperError, ModelError, NoAnswerError, UnsupportedError
from symbayes.model.problem import Problem
from symbayes.numerics.environment import Refill
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.validate import describe

_ROUNDING = 1e-3
"""A draw that rounding moves by less than this share of its size or spread is still of use."""
_NOISE = 1e-12
"""What rounding leaves of a formula that is always 0, such as a sum of centred effects."""


def sample(
    problem: Problem,
    draws: int = 4000,
    seed: int = 0,
    prior: bool = False,
    chains: int = 4,
) -> Draws:
    """Draws from the posterior or, with `prior`, from the prior and its predictive.

    `draws` is the total, rounded up to a multiple of `chains`.
    """
    if draws < 1 or chains < 1 or seed < 0:
        raise ValueError("draws and chains must be at least 1, and the seed at least 0.")
    if problem.rows:
        raise UnsupportedError(
            "A file with `vary` holds several posteriors.", "Give the names one value each."
        )
    context = Solver(problem).context
    given = Given(frozenset()) if prior else everything_observed(context.problem)
    _require_something_to_draw(problem, prior)
    chains = min(chains, draws)

    def run_in(context: Context) -> Run:
        run = Run(context.conditioned(given), chains, ceil(draws / chains), seed)
        _complete(run, prior)
        return run

    run = run_in(context)
    for statistic in context.guessed:
        far = int(isinstance(statistic, Largest | Smallest))
        if not _alike(run, run_in(context.refilled(Refill(statistic, far)))):
            raise DataError(
                f"The summaries don't determine {describe(statistic)}, which the draws need.",
                f"Add `{describe(statistic)} = …` or an equivalent summary, or give the data.",
                problem.summaries[0].line,
            )
    return _draws(run)


def _require_something_to_draw(problem: Problem, prior: bool) -> None:
    if prior:
        return
    if not problem.data and any(
        name in problem.variables for law in problem.laws for name in law.names
    ):
        raise ModelError(
            "Nothing is observed, so there is no posterior to sample.",
            "Give the data their values, or ask for the prior (--prior).",
        )
    if not problem.unknowns:
        raise ModelError("Every variable is observed, so there is nothing to sample.")


def _complete(run: Run, prior: bool) -> None:
    names = run.conditioned.unknowns
    if missing := run.missing(names):
        raise DataError(
            f"Sampling needs values for {', '.join(map(str, missing))}.",
            f"Add a line such as `{missing[0]} = …` for each.",
        )
    try:
        run.include(names)
    except NoAnswerError as error:
        left = (law for law in run.conditioned.problem.laws if law.variable not in run.values)
        improper = next((law for law in left if not law.distribution.normalised), None)
        if not prior or improper is None or not isinstance(error.__cause__, ImproperError):
            raise
        remedy = "Nothing can be drawn from it. Use a proper prior."
        raise ImproperError(str(error), remedy, improper.line) from None


def _alike(first: Run, second: Run) -> bool:
    return all(
        np.allclose(mine, second.values[name], 1e-5, 1e-4 * mine.std(axis=0), equal_nan=True)
        for name, mine in first.values.items()
    )


def _definition(run: Run, name: Symbol, formula: Expr) -> Floats:
    """Refused where rounding moves more draws than a sample's own noise would hide."""
    values = run.values_of(formula)
    moved = run.perturbed_values_of(formula)
    with np.errstate(all="ignore"):
        spread = np.median(np.abs(values - np.median(values, (0, 1))), (0, 1))
        slack = np.fmax(_ROUNDING * spread, _NOISE)
        in_doubt = ~np.isclose(moved, values, _ROUNDING, slack, equal_nan=True)
    if (in_doubt.sum((0, 1)) > sqrt(run.count) / 2).any():
        raise NoAnswerError(
            f"Rounding would decide the draws of {name}: many draws of the unknowns are too "
            "close to a bound, or to each other, for floating point."
        )
    return values


def _draws(run: Run) -> Draws:
    conditioned, problem = run.conditioned, run.conditioned.problem
    formulas = {name: problem.written_out(name) for name in problem.definitions}
    formulas = {
        name: formula
        for name, formula in formulas.items()
        if conditioned.unknowns_in(formula) and not run.region.missing(formula)
    }
    unknowns: dict[str, Floats] = {}
    for variable in conditioned.unknowns:
        # A law's own line may define names: `sigma^2 ~` does sigma, and `a, b ~` both of its own.
        line = problem.laws_of(variable)[0].line
        own = {n: f for n, f in formulas.items() if line and problem.lines.get(n) == line}
        shown = own if len(own) > 1 else {variable: variable, **own}
        unknowns |= {str(name): run.values_of(formula) for name, formula in shown.items()}
    definitions = {
        str(name): partial(_definition, run, name, formula)
        for name, formula in formulas.items()
        if str(name) not in unknowns
    }
    return Draws(unknowns, definitions, run.independent, next(iter(run.warnings.values()), None))
