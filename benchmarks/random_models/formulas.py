"""Numbers from the formulas in an answer, where its JSON has none for the oracle to judge."""

from dataclasses import replace

from sympy import Rational

from symbayes.families.base import VALUE
from symbayes.numerics.density import guarded_density
from symbayes.render.json_lines import number_json


def without_values(problem):
    return replace(problem, values={})


def with_density(answer, record, env):
    """The answer's JSON, and for a law its density as a function."""
    law = answer.distribution
    if law is None:
        return record

    def density(x):
        return env.with_values({VALUE: Rational(str(x))}).precise(guarded_density(law, VALUE), 12)

    return record | {"density": density, "normalised": law.normalised}


def with_values_put_in(answer, record, env):
    """The same for an answer in symbols, which holds only where its conditions do."""
    record = with_density(answer, record, env) | {"family": None, "parameters": {}}
    if not all(map(env.holds, answer.conditions)):
        return record | {"applies": False}
    formula = answer.quantity.formula
    return record if formula is None else record | {"value": number_json(env.precise(formula))}
