"""What all the questions about one problem share."""

from collections.abc import Hashable
from dataclasses import replace

from sympy import Expr, Symbol

from symbayes.answers.given import Given, everything_observed, given_in
from symbayes.answers.oracle import ValueOracle
from symbayes.answers.possible import require_possible
from symbayes.answers.setting import Setting
from symbayes.engine.jeffreys import jeffreys_prior
from symbayes.engine.naming import Namer
from symbayes.engine.narrate import density_of
from symbayes.engine.ranges import find_ranges
from symbayes.engine.steps import Derivation, Purpose
from symbayes.families.base import Family
from symbayes.families.written import Jeffreys
from symbayes.model.problem import Law, Problem
from symbayes.model.questions import Ask, Scope
from symbayes.numerics.environment import Environment, Refill


class Context:
    """`problem` has every prior in full: flat ones cut to size, and Jeffreys's derived."""

    def __init__(
        self,
        problem: Problem,
        env: Environment,
        self_check: bool = True,
        refills: tuple[Refill, ...] = (),
    ) -> None:
        self.env, self.self_check, self._given, self._refills = env, self_check, problem, refills
        self.namer = Namer(problem.names)
        self.ranges = find_ranges(problem, ValueOracle(problem, env))
        self.preludes: dict[Symbol, list[Derivation]] = {}
        """For a variable, the derivations that lead to its law."""
        laws = tuple(map(self._in_full, self.ranges.problem.laws))
        self.problem = replace(self.ranges.problem, laws=laws)
        self._settings: dict[Given, Setting] = {}
        self._by_bar: dict[Hashable, Setting] = {}

    def _in_full(self, law: Law) -> Law:
        prior = law.distribution
        if isinstance(prior, Jeffreys):
            law, working = jeffreys_prior(self.ranges.problem, law, self.ranges.facts)
            self.preludes[law.variable] = working
        elif isinstance(prior, Family) and (usual := prior.restated()) is not prior:
            subject = density_of([law.subject], ())
            restated = Derivation(Purpose.PRIOR_FROM_SUMMARIES, subject, (), usual, source=prior)
            self.preludes[law.variable] = [restated]
        return law

    def _environment(self, problem: Problem) -> Environment:
        env = Environment.of(problem)
        for refill in self._refills:
            env = env.refilled(refill)
        return env

    def refilled(self, refill: Refill) -> "Context":
        """The same problem with other guesses at the missing statistics."""
        return Context(self._given, self.env.refilled(refill), False, (*self._refills, refill))

    def for_problem(self, problem: Problem) -> "Context":
        return Context(problem, self.env, self.self_check, self._refills)

    @property
    def guessed(self) -> list[Expr]:
        environments = [self.env, *(setting.env for setting in self._settings.values())]
        return list(dict.fromkeys(statistic for env in environments for statistic in env.guessed))

    def setting_of(self, ask: Ask) -> Setting:
        # Apart from `rest`, a bar means the same whatever stands before it.
        key = ask if ask.scope is Scope.REST else (ask.scope, ask.given)
        if key not in self._by_bar:
            setting = self.setting(given_in(ask, self.problem))
            require_possible(ask, setting)
            self._by_bar[key] = setting
        return self._by_bar[key]

    def setting(self, given: Given) -> Setting:
        if given not in self._settings:
            problem, observed = given.applied(self.problem), everything_observed(self.problem)
            unchanged = problem.values.keys() == self.problem.values.keys() and not given.values
            same = unchanged and problem.summaries == self.problem.summaries
            env = self.env if same else self._environment(problem)
            whole = given == observed
            self._settings[given] = Setting(self, problem, env, given, whole)
        return self._settings[given]
