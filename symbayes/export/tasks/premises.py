"""What a question takes for granted: that its condition holds, and that its data can occur."""

from collections.abc import Iterator
from itertools import permutations

from sympy import Basic, Expr, Ge, Gt, Le, Lt, S, Symbol, Tuple

from symbayes.algebra.indexed import names_in, uses
from symbayes.algebra.matrices import name_of
from symbayes.algebra.support import conjuncts
from symbayes.answers.context import Context
from symbayes.answers.possible import stated_facts
from symbayes.answers.setting import Setting
from symbayes.engine.eliminate import eliminate
from symbayes.errors import UnsupportedError
from symbayes.export.tasks.inputs import Inputs
from symbayes.export.tasks.requirements import Requirement, data_possible
from symbayes.model.questions import Ask, Kind, Scope, asks_in


class Premises:
    def __init__(self, context: Context, inputs: Inputs) -> None:
        self.context, self.inputs = context, inputs
        self._tests: dict[tuple[Setting, tuple[Symbol, ...]], list[Basic]] = {}

    def of(self, question: Basic, used: frozenset[Symbol]) -> Iterator[Requirement]:
        """`used` are the names in the answer. No other argument is demanded for the data's sake."""
        problem = self.context.problem
        at_hand = set(self.inputs.with_sizes(self.inputs.with_checks(used)))
        for ask in asks_in(written := problem.written_out(question)):
            if ask.args[2].has(Ask):
                raise UnsupportedError("Code can't have a question after a bar.")
            bar = self.context.bar_of(ask)
            for test in filter(names_in, map(bar.outside, _stated(ask, bar.setting))):
                if uses(test, *(names_in(ask) - names_in(written))):
                    raise UnsupportedError("Code can't have a condition on a sum's index in a bar.")
                plates = self.inputs.plates_for(test)
                yield Requirement((test,), "the question is for the case {}", (test,), plates)
            for test in filter(names_in, map(bar.outside, self._possible(ask, bar.setting))):
                if names_in(test) <= at_hand:
                    yield data_possible(test)

    def _possible(self, ask: Ask, setting: Setting) -> Iterator[Basic]:
        if (
            ask.kind.form.of_model
            or ask.kind in (Kind.LIMIT, Kind.ASYMPTOTIC)
            or ask.scope is Scope.REST
        ):
            return
        roots = frozenset().union(*map(setting.roots_of, setting.unknowns_in(Tuple(*ask.operands))))
        for group in dict.fromkeys(group for n, group in setting.groups.items() if n in roots):
            if (setting, group) not in self._tests:
                test = self.inputs.vanishing.excluded(_weight(setting, group))
                self._tests[setting, group] = [*conjuncts(test)]
            yield from self._tests[setting, group]


def _stated(ask: Ask, setting: Setting) -> Iterator[Basic]:
    """What the conditions say of known values. The formula takes that for granted."""
    yield from stated_facts(ask, setting)
    parts = (part for event in setting.given.events for part in conjuncts(event.condition))
    bounds = [part for part in parts if isinstance(part, Ge | Gt | Le | Lt)]
    for below, above in permutations(bounds, 2):
        if below.gts == above.lts and not setting.unknowns_in(Tuple(below.lts, above.gts)):
            laws = setting.problem.laws_of(name_of(below.gts))
            may_meet = all(
                law.distribution.support.discrete or law.distribution.atoms for law in laws
            )
            closed = may_meet and all(isinstance(bound, Ge | Le) for bound in (below, above))
            yield (Le if closed else Lt)(below.lts, above.gts)


def _weight(setting: Setting, group: tuple[Symbol, ...]) -> Expr:
    """The factor that cancels between the joint density of a cluster and its integral."""
    factors = [observation.factor for observation in setting.observations_of(group)]
    if not factors:
        return S.One
    chain = next((c.chain for c in setting.clusters.values() if c.names == group), None)
    unknowns = [*map(setting.unknown, group)]
    return (chain or eliminate(unknowns, factors, setting.facts.afresh())).weight
