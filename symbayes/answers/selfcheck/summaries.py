"""The self-check of closed-form summaries: quadrature on a density that has been checked."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any

from sympy import Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Integral, Total, names_in, ordered, substitute
from symbayes.algebra.support import Interval
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.selfcheck import verify
from symbayes.answers.selfcheck.points import long_enough, part_of, points
from symbayes.errors import NoAnswerError, OutOfReachError, SelfCheckError, SymbayesError
from symbayes.families.base import VALUE, Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Mixture
from symbayes.families.written import Finite
from symbayes.numerics.environment import Environment

TOLERANCE = 1e-7
_MOST_COMPONENTS = 50
"""The search for peaks grows with the square of their number. A larger mixture's summaries are
left to the literal check, which is then thorough."""


def _divides_by_zero(formula: Expr, found: Any, expected: Any) -> bool:
    """A term of a sum that has no value is infinite in floats. That is no disagreement."""
    return bool(found != found and abs(expected) == inf and not formula.has(S.NaN))


class SummaryCheck:
    """Compares formulas with quadrature under one law, at the file's values or at a test point."""

    def __init__(
        self,
        conditioned: ConditionedProblem,
        law: Distribution,
        conditions: Sequence[Basic],
        meanings: Mapping[Symbol, Expr] | None = None,
    ) -> None:
        self.conditioned, self.conditions, self.meanings = conditioned, conditions, meanings or {}
        self.law = law.mapped(self._plain)

    def _plain(self, expression: Expr) -> Expr:
        return verify.meant(self.conditioned.namer.spelt_out(expression), self.meanings)

    def _environment(self, *formulas: Expr) -> Environment | None:
        conditioned = self.conditioned
        whole = Tuple(*self.law.expressions, *formulas)
        if conditioned.env.with_values({VALUE: S.One}).knows(whole):
            return conditioned.env
        assumed = names_in(Tuple(*conditioned.problem.assumptions))
        used = names_in(whole) & (conditioned.problem.names | assumed)
        named = {name for name in conditioned.problem.variables if name in used}
        problem = part_of(conditioned, named or set(conditioned.problem.variables), used)
        loose = [name >= 1 for name in ordered(names_in(whole) - used - problem.names - {VALUE})]
        indices = dict.fromkeys(names_in(whole) & conditioned.problem.indices, S.One)
        also = [*self.conditions, *loose, *long_enough(whole, problem)]
        for point in points(conditioned, problem, also, free=1):
            if (env := Environment({**point, **indices})).with_values({VALUE: S.One}).knows(whole):
                return env
        return None

    def _compare(self, formulas: Sequence[Expr], test: Callable[[Any, Environment], None]) -> bool:
        law = self.law
        if not self.conditioned.context.self_check or not isinstance(law.support, Interval):
            return False
        if isinstance(law, Mixture) and len(law.components) > _MOST_COMPONENTS:
            return False
        if (env := self._environment(*formulas)) is None:
            return False
        key = (law, env) if env is self.conditioned.env else None
        cache = self.conditioned.numeric_laws
        try:
            from symbayes.numerics.quadrature import NumericLaw

            if key is None or key not in cache:
                cache[key] = NumericLaw(law.density(VALUE), VALUE, law.support, env)
            test(cache[key], env)
        except SelfCheckError:
            raise
        except (NoAnswerError, SymbayesError):
            return False
        return True

    def _disagreement(self, expected: Any, found: Any, env: Environment) -> SelfCheckError:
        if (
            env is self.conditioned.env
            and env.values
            and (edge := verify.on_an_edge(expected, found))
        ):
            return edge
        return verify.disagreement(expected, found, env.values)

    def average(self, g: Expr, x: Symbol, formula: Expr) -> bool:
        if isinstance(self.law, Discrete | Finite):
            return self.conditioned.context.self_check
        g, formula = self._plain(substitute(g, {x: VALUE})), self._plain(formula)
        if isinstance(self.law, Mixture) and self.law.atoms:
            return self._mixed_average(self.law, g, formula)

        def test(numeric: Any, env: Environment) -> None:
            expected, found = numeric.expect(g), env.precise(formula, 15)
            if _divides_by_zero(formula, found, expected.value):
                raise NoAnswerError("The formula has no value to compare.")
            scale = 10 * expected.error / TOLERANCE
            if not verify.close(expected.value, found, TOLERANCE, scale):
                raise self._disagreement(expected.value, found, env)

        return self._compare([g, formula], test)

    def _mixed_average(self, law: Mixture, g: Expr, formula: Expr) -> bool:
        def direct(part: Distribution) -> Expr | None:
            if isinstance(part, Discrete):
                return part.average(lambda value: substitute(g, {VALUE: value}))
            if not isinstance(part.support, Interval) or part.atoms:
                return None
            kind = Total if part.support.discrete else Integral
            return kind(g * part.density(VALUE), VALUE, *part.support.expressions)

        whole = law.average(direct)
        env = None if whole is None else self._environment(whole, formula)
        if env is None or not self.conditioned.context.self_check:
            return False
        try:
            expected, found = env.precise(whole, 12), env.precise(formula, 15)
        except OutOfReachError:
            return False  # As where the mean is 0, and the integral's halves cancel.
        if expected != expected and g.has(Indicator):
            return False  # At a point mass, a zero indicator has met an undefined factor.
        if _divides_by_zero(formula, found, expected):
            return False
        if not verify.close(expected, found, TOLERANCE, 1e-5):
            raise self._disagreement(expected, found, env)
        return True

    def quantile(self, level: Expr, formula: Expr) -> bool:
        level, formula = self._plain(level), self._plain(formula)

        def test(numeric: Any, env: Environment) -> None:
            expected, found = numeric.quantile(env.precise(level)), env.precise(formula, 15)
            if not verify.close(expected.value, found, TOLERANCE, 10 * expected.error / TOLERANCE):
                raise self._disagreement(expected.value, found, env)

        return not self.law.atoms and self._compare([level, formula], test)

    def mode(self, formula: Expr) -> bool:
        formula = self._plain(formula)

        def test(numeric: Any, env: Environment) -> None:
            expected, found = numeric.mode(), env.precise(formula, 15)
            if not verify.close(expected.value, found, 1e-6, 10 * expected.error / 1e-6):
                raise self._disagreement(expected.value, found, env)

        return self._compare([formula], test)
