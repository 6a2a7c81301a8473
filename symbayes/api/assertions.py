"""One line for a test suite: this update in my code is the posterior of this model."""

from typing import Any

from symbayes.api.checks import claim_about, judged, trials_of
from symbayes.api.posteriors import Posterior
from symbayes.api.problems import Problem, parse


def assert_posterior(model: str | Problem | Posterior, update: Any) -> None:
    """Fail, with the verdict as the message, unless `update` is shown to be the posterior.

    `update` is a distribution, a kernel, a claim as text, or your own function. A function's
    arguments are named as in the model; it returns a distribution, or the posterior's parameters.
    """
    __tracebackhide__ = True
    problem = parse(model) if isinstance(model, str) else model
    posterior = problem.posterior() if isinstance(problem, Problem) else problem
    asker, subject = posterior._asker, posterior._question
    if callable(update) and not hasattr(update, "free_symbols"):
        verdicts = list(trials_of(asker, subject, update))
    else:
        verdicts = [judged(asker.problem, claim_about(asker, subject, update))]
    if not verdicts:
        raise AssertionError("undecided: no values were found at which to try the function.")
    for verdict in verdicts:
        if not verdict:
            raise AssertionError(f"{verdict.outcome}: {verdict.message}")
