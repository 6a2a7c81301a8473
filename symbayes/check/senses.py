"""What the questions in a line of prose may be conditional on, where its bars don't say it all."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from sympy import Basic, Expr, Integer, Symbol, Tuple

from symbayes.algebra.calculus import Slope
from symbayes.algebra.indexed import Element, Integral, names_in, ordered, uses
from symbayes.algebra.matrices import is_matrix, name_of, without_shape
from symbayes.check.laws import parents_of
from symbayes.check.links import written_names
from symbayes.model.problem import Problem
from symbayes.model.questions import APPROXIMATIONS, Ask, Kind, Scope, asks_in

Change = Callable[[Ask], Ask]

_ABOUT_THE_DATA = (
    Kind.EVIDENCE,
    Kind.BAYES_FACTOR,
    Kind.SUFFICIENT,
    Kind.LIKELIHOOD,
    Kind.FISHER,
    Kind.DIVERGENCE,
    Kind.PRIOR_SAMPLE_SIZE,
    Kind.ASYMPTOTIC,
)
"""Questions that have no meaning for the prior alone."""


class Sense(NamedTuple):
    """What a statement may be about, and the changes to its questions that make it say so."""

    matched: str | None = None
    changes: tuple[Change, ...] = ()
    note: str = ""
    is_last_resort: bool = False

    def __call__(self, side: Basic) -> Basic:
        for change in self.changes:
            side = each_ask(change, side)
        return side


def each_ask(change: Change, side: Basic) -> Basic:
    return side.xreplace({ask: change(ask) for ask in asks_in(side)})


def in_whole_variables(problem: Problem, ask: Ask) -> Ask:
    """p(s, n - s | a b) is p(s | a, b), whether a comma is missing or the law needs only a b."""
    ask = _with_whole_lists(problem, ask)
    if ask.kind is Kind.EVIDENCE and ask.scope is Scope.PRIOR and not ask.given:
        return _given_data(ask)  # That of no data would be 1.
    if ask.kind not in (Kind.DENSITY, Kind.LAW, Kind.PROBABILITY):
        return ask
    variables, given = set(problem.variables), list[Basic]()
    plain = [each for each in ask.operands if without_shape(each).is_Symbol]
    others = [
        each for each in ask.operands if not names_in(each) & variables <= {*map(name_of, plain)}
    ]
    laws = (law for name in names_in(ask.args[1]) for law in problem.laws_of(name))
    arguments = Tuple(*(part for law in laws for part in law.distribution.expressions))
    for item in ask.given:
        parts = [each for each in item.atoms(Element) if each.base in variables]
        parts += [
            name for name in ordered(names_in(item) & variables) if name not in map(name_of, parts)
        ]
        is_apart = item.is_Mul and all(f.as_base_exp()[0] in parts for f in item.args)
        is_argument = isinstance(item, Expr) and arguments.has(item) and not is_matrix(item)
        is_own = uses(item, *problem.data, *names_in(ask.args[1]) & variables)
        given += (
            parts
            if (parts[1:] or item.is_Mul) and (is_apart or is_argument) and not is_own
            else [item]
        )
    operands = [each for each in ask.operands if each in (*plain, *others)]
    return ask.with_parts(operands or ask.operands, [*dict.fromkeys(given)])


def first_entries(ask: Ask) -> dict[Symbol, int]:
    """For each list of which entries 1 to k are given, and no others: k."""
    entries = [item for item in ask.given if isinstance(item, Element)]
    places = {e.base: {o.indices for o in entries if o.base == e.base} for e in entries}
    return {
        name: len(own)
        for name, own in places.items()
        if own == {(Integer(k + 1),) for k in range(len(own))}
    }


def _with_whole_lists(problem: Problem, ask: Ask) -> Ask:
    """Given y₁ and y₂ is given y, where it has just two entries."""
    whole = [
        name
        for name, count in first_entries(ask).items()
        if [problem.values.get(size, size) for size in problem.shapes.get(name, ())] == [count]
    ]
    given = (e.base if isinstance(e, Element) and e.base in whole else e for e in ask.given)
    return ask.with_parts(ask.operands, [*dict.fromkeys(given)]) if whole else ask


class Senses:
    """`about` is "prior" or "posterior" where the author's words leave only that one."""

    def __init__(self, problem: Problem, about: str | None = None) -> None:
        self.problem, self.about = problem, about

    def of(self, sides: Sequence[Basic]) -> list[Sense]:
        """The likeliest first."""
        asks = asks_in(Tuple(*sides))
        if not asks or any(ask.scope in APPROXIMATIONS for ask in Tuple(*sides).atoms(Ask)):
            return [Sense()]
        if all(ask.kind in _ABOUT_THE_DATA and not ask.given for ask in asks):
            return [Sense(None, (_given_data,))]
        written = frozenset().union(*map(written_names, sides))
        plain = self._plain(asks, written)
        found = self._with_known_unknowns(plain, asks, sides, written)
        # A marginal can't have the other unknowns in it, but for a factor that ∝ allows.
        is_unlikely = bool(found) and sum(ask.kind is Kind.DENSITY for ask in asks) < 2
        others = plain if not found or len(asks) > 1 else []
        found += [sense._replace(is_last_resort=is_unlikely) for sense in others]
        resorts = [] if self.about == "prior" else self._last_resorts(asks[0], len(asks) > 1)
        return [*found, *resorts]

    def before_the_data(self, sides: Sequence[Basic]) -> list[Sense]:
        """Beside a probability of the data, as in Bayes' rule, each may mean just what it says."""
        asks, data = asks_in(Tuple(*sides)), self.problem.data
        is_a_rule = all(ask.kind is Kind.PROBABILITY for ask in asks) and any(
            ask.scope is Scope.PRIOR and uses(Tuple(*ask.operands), *data) for ask in asks
        )
        note = "each probability is given only what follows its bar"
        return [Sense(None, (_given_its_bar,), note, True)] if is_a_rule and asks[1:] else []

    def _plain(self, asks: Sequence[Ask], written: frozenset[Symbol]) -> list[Sense]:
        # Where one density is given by others, as in Bayes' rule, each means just what it says.
        related = sum(ask.kind is Kind.DENSITY for ask in asks) > 1
        if related or asks[0].kind.form.binds or any(map(self._names_data, asks)):
            return [Sense()]
        if asks[0].scope is Scope.DATA:
            return [Sense("posterior"), *[Sense("posterior", (_given_data,))] * (len(asks) > 1)]
        subject = Tuple(*asks[0].operands[:1])
        found = self._prior_or_posterior(asks, subject, written)
        parents = self._parents(subject) - self._variables(Tuple(*asks[0].given))
        if len(asks) == 1 and written & parents:
            return [Sense("model", (self._given_parents,)), *found]
        return found

    def _prior_or_posterior(
        self, asks: Sequence[Ask], subject: Basic, written: frozenset[Symbol]
    ) -> list[Sense]:
        problem, data = self.problem, set(self.problem.data)
        about_data = self._variables(subject) <= data or any(uses(a.args[1], *data) for a in asks)
        if not data or about_data:
            return [Sense()]
        prior, posterior = Sense("prior"), Sense("posterior", (_given_data,))
        if self.about:
            return [prior if self.about == "prior" else posterior]
        if written & data:
            return [posterior]
        # Where the data have values, a posterior is all numbers, and so looks like a prior.
        valued = problem.summaries or not data.isdisjoint(problem.values)
        return [posterior, prior] if valued else [prior, posterior]

    def _with_known_unknowns(
        self,
        plain: list[Sense],
        asks: list[Ask],
        sides: Sequence[Basic],
        written: frozenset[Symbol],
    ) -> list[Sense]:
        """An unknown that a formula uses, as σ² in `μ | y ~ N(ȳ, σ²/n)`, is taken as known."""
        whole = Tuple(*sides)
        held = (name for ask in asks if ask.kind is not Kind.DENSITY for name in ask.given)
        by = (slope.args[1] for slope in whole.atoms(Slope))
        used = written | self._variables(Tuple(*held, *by))
        bound = {integral.plate.index for integral in whole.atoms(Integral)}
        subjects = self._variables(Tuple(*(a.args[1] for a in asks if a.kind is Kind.DENSITY)))
        # In Bayes' rule for events, the D of P(T | D) is what P(D | T) asks about.
        events = Tuple(*(ask.args[1] for ask in asks if ask.kind is Kind.PROBABILITY))
        subjects |= self._variables(events) - written
        known = [n for n in self.problem.unknowns if n in used and n not in subjects | bound]
        change = partial(self._given_too, known)
        if all(change(ask) == ask for ask in asks) or plain[0].matched == "model":
            return []
        said = [str(name) for name in known if not uses(asks[0].args[2], name)]
        note = f"{' and '.join(said)} {'are' if said[1:] else 'is'} given" * bool(said)
        return [s._replace(changes=(*s.changes, change), note=note) for s in plain]

    def _given_too(self, names: Iterable[Symbol], ask: Ask) -> Ask:
        own = self._variables(ask.args[1])
        # A mean of the data's function is under their law, so even its own unknowns are known.
        is_sampling = ask.kind not in (Kind.DENSITY, Kind.LAW) and not self._names_data(ask)
        more = [n for n in names if (is_sampling or n not in own) and not uses(ask.args[2], n)]
        if not more or ask.scope is Scope.REST:
            return ask
        return ask.with_parts(ask.operands, [*ask.given, *more])

    def _last_resorts(self, first: Ask, has_others: bool) -> list[Sense]:
        """The first question may be given the data, or all else, though its bar says less."""
        problem = self.problem
        own = self._variables(first.args[1])
        if not own or not own.isdisjoint(problem.data) or first.scope is Scope.REST:
            return []
        found = []
        if has_others and problem.data and not self._names_data(first):
            found.append(Sense("posterior", (partial(_only, first, _given_data),), "", True))
        rest = set(problem.unknowns) - own - self._variables(first.args[2])
        # A spread may be free of what it is given, and yet differ from the marginal one.
        is_located = first.kind in (Kind.LAW, Kind.DENSITY, Kind.PROBABILITY, Kind.MEAN)
        has_more = any(map(problem.descendants, rest)) or first.args[1].has(*problem.shapes)
        if is_located and has_more:
            note = "all the other unknowns are given"
            found.append(Sense(None, (partial(_only, first, _given_the_rest),), note, True))
        return found

    def _names_data(self, ask: Ask) -> bool:
        return ask.scope is Scope.REST or uses(Tuple(*ask.given), *self.problem.data)

    def _variables(self, expression: Basic) -> frozenset[Symbol]:
        return names_in(expression).intersection(self.problem.variables)

    def _parents(self, expression: Basic) -> frozenset[Symbol]:
        names = self._variables(expression)
        return parents_of(self.problem, names) - names

    def _given_parents(self, ask: Ask) -> Ask:
        parents = self._parents(ask.args[1]) - self._variables(Tuple(*ask.given))
        given = [*ask.given, *(name for name in self.problem.variables if name in parents)]
        return Ask.of(ask.kind, *ask.operands, given=given, scope=Scope.PRIOR)


def _only(chosen: Ask, change: Change, ask: Ask) -> Ask:
    return change(ask) if ask == chosen else ask


def _given_data(ask: Ask) -> Ask:
    return Ask.of(ask.kind, *ask.operands, given=ask.given)


def _given_its_bar(ask: Ask) -> Ask:
    return Ask.of(ask.kind, *ask.operands, given=ask.given, scope=Scope.PRIOR)


def _given_the_rest(ask: Ask) -> Ask:
    return Ask.of(ask.kind, *ask.operands, scope=Scope.REST)
