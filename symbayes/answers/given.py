"""The problem as a question's condition leaves it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from sympy import Basic, Eq, Expr, Or, Symbol, Tuple

from symbayes.algebra.exchange import from_user
from symbayes.algebra.indexed import Element, names_in, ordered, substitute, uses
from symbayes.algebra.inversion import OneToOne, one_to_one
from symbayes.algebra.left_out import Others, others_in
from symbayes.algebra.matrices import put_in, without_shape
from symbayes.algebra.support import conjuncts
from symbayes.engine.components import distinct_occurrences
from symbayes.engine.ranges import find_ranges
from symbayes.errors import NoAnswerError
from symbayes.model.bars import assignment_in, exact_value, names_outside_questions
from symbayes.model.instances import same
from symbayes.model.problem import Event, Problem, Value
from symbayes.model.questions import Ask, Scope
from symbayes.numerics.environment import Environment
from symbayes.numerics.wording import describe

CONTRADICTION = "The conditions after the bar contradict one another, or the values given."


@dataclass(frozen=True)
class Given:
    """The variables that are given, values for some names, and conditions that hold."""

    variables: frozenset[Symbol]
    values: tuple[tuple[Symbol, Value], ...] = ()
    events: tuple[Event, ...] = ()
    other_components: bool = False
    """Whether, for a component that is asked about, the others of its variable are given."""
    assignments: tuple[tuple[Symbol, Expr], ...] = field(default=(), compare=False)
    """All that the bar sets, as written: by formulas too, and to the file's own values."""
    depth: int = field(default=0, kw_only=True)
    """With `other_components`, how many indices pick the part: 1 for a row, 2 for its entry."""
    left_out: tuple[Others, ...] = field(default=(), kw_only=True)
    """The lists that are given but for one entry. They are not among the `variables`."""

    def applied(self, problem: Problem) -> Problem:
        hidden = set(problem.variables) - self.variables
        values = {name: value for name, value in problem.values.items() if name not in hidden}
        return replace(
            problem,
            observed=tuple(name for name in problem.variables if name in self.variables),
            events=self.events,
            values={**values, **dict(self.values)},
            summaries=tuple(s for s in problem.summaries if not uses(s.statistic, *hidden)),
        )

    def bar(self, problem: Problem) -> tuple[Basic, ...]:
        """What stands after the bar, in full: other unknowns first, then the data."""
        values = {name: value for name, value in self.values if isinstance(value, Expr)}
        names = [name for name in problem.variables if name in self.variables]
        names.sort(key=lambda name: name in problem.data)
        shown = [Eq(n, values[n], evaluate=False) if n in values else n for n in names]
        return (*shown, *(event.condition for event in self.events))


def everything_observed(problem: Problem) -> Given:
    return Given(frozenset(problem.observed), events=problem.events)


def given_in(ask: Ask, problem: Problem, averaged: Collection[Symbol] = ()) -> Given:
    """`averaged` are the names that outer questions average over. A value may use them."""
    variables, formulas, events = set[Symbol](), dict[Symbol, Expr](), list[Event]()
    as_censored = set[Symbol]()
    for item in _items_after_bar(ask, problem):
        random = [name for name in names_outside_questions(item) if name in problem.variables]
        random = sorted(random, key=problem.variables.index) if random[1:] else random
        if isinstance(item, Eq) and (pair := _assignment(item, ask, random, problem, averaged)):
            if formulas.setdefault(*pair) != pair[1]:
                raise NoAnswerError(CONTRADICTION)
            variables.update([pair[0]] if pair[0] in problem.variables else [])
        elif not isinstance(item, Expr):
            _refuse_datum_set_to_data(item, ask, problem)
            events += [_event(item, random, problem)] if random else []
        elif random and not isinstance(item, Others):
            name = _whole_variable(item, random, problem)
            # After an inner bar, a name that the outer question averages over is that very value.
            censored = [e for e in problem.events if e.variable == name and name not in averaged]
            events += censored
            (as_censored if censored else variables).add(name)
    for name in ordered(as_censored.intersection(formulas)):
        raise NoAnswerError(
            f"After the bar, {name} alone is the event that was observed, and a value takes its "
            "place. Keep one of the two."
        )
    left_out = tuple(others_in(ask.given))
    named = [*variables, *(e.variable for e in events), *(each.base for each in left_out)]
    names_data = not set(problem.data).isdisjoint(named)
    if ask.scope is Scope.REST:
        asked = names_in(problem.written_out(ask.args[1]))
        censored_names = {event.variable for event in problem.events}
        variables |= set(problem.variables) - asked - censored_names
    if ask.scope is Scope.REST or (ask.scope.is_posterior and not names_data):
        _refuse_doubtful_data(events, problem)
        variables |= set(problem.observed)
        events = [*problem.events, *events]
    still_open = (_on_open_variable(event, variables, problem) for event in events)
    events = list(dict.fromkeys(filter(None, still_open)))
    numbers = ((name, exact_value(formulas[name], lambda _: None)) for name in ordered(formulas))
    kept = tuple((n, v) for n, v in numbers if v is not None and not same(problem.values.get(n), v))
    single = ask.scope is Scope.REST and problem.written_out(ask.args[1]).has(Element)
    depth = _depth_of_part(problem.written_out(ask.args[1]), problem) if single else 0
    for name in ordered(asked.intersection(formulas, problem.variables)) if depth else ():
        raise NoAnswerError(
            f"The value of {name} is also one for the part that is asked about. To use it for the "
            f"other entries alone, write `{name}[-i]` and the other unknowns in place of `rest`."
        )
    given = Given(
        frozenset(variables), kept, tuple(events), single, tuple(formulas.items()), depth=depth
    )
    return replace(given, other_components=True, left_out=left_out) if left_out else given


def _refuse_datum_set_to_data(condition: Basic, ask: Ask, problem: Problem) -> None:
    """In `x = y` for two data, x may be set to y's value, or the two be known only to be equal."""
    if not (isinstance(condition, Eq) and ask.scope.is_posterior):
        return
    name, observed = without_shape(condition.lhs), set(problem.observed)
    others = names_outside_questions(condition.rhs).intersection(problem.variables) - {name}
    if name in observed and others and others <= observed:
        other = ordered(others)[0]
        raise NoAnswerError(
            f"It isn't clear whether what was observed of {other} still counts here. To set {name} "
            f"from it, put {other} after the bar as well. For the event alone, write `prior` first."
        )


def _refuse_doubtful_data(events: list[Event], problem: Problem) -> None:
    """In `x < 5 or z > 2`, an observed x may keep its value, or be known by this event alone."""
    for either in (event.condition for event in events if isinstance(event.condition, Or)):
        for part in (part for case in either.args for part in conjuncts(case)):
            used = names_outside_questions(part).intersection(problem.variables)
            if used and used.isdisjoint(problem.unknowns):
                name = ordered(used)[0]
                raise NoAnswerError(
                    f"It isn't clear whether what was observed of {name} still counts here. If it "
                    f"does, put {name} after the bar as well. If not, write `prior` first."
                )


def replaced_observations(ask: Ask, problem: Problem) -> list[Event]:
    """The censored observations of which an event after the bar takes the place."""
    if not problem.events or not ask.scope.is_posterior:
        return []
    events = given_in(ask, problem).events
    names = {event.variable for event in events}
    return [event for event in problem.events if event.variable in names and event not in events]


def with_values_in(expression: Basic, values: Mapping[Symbol, Value]) -> Basic:
    """A list is summed up where that can be shown, and otherwise stands written out."""
    used = {name: values[name] for name in names_in(expression) if name in values}
    if all(isinstance(value, Expr) for value in used.values()):
        return substitute(expression, used)
    if (exact := Environment(used).exact(expression)) is not None and not uses(exact, *used):
        return exact
    return put_in(expression, {name: from_user(value) for name, value in used.items()})


def _depth_of_part(targets: Basic, problem: Problem) -> int:
    """`rest` includes the other components. Those asked about must not depend on one another."""
    asked = [name for name in problem.variables if uses(targets, name)]
    parts = [element for element in targets.atoms(Element) if element.base in asked]
    if not parts:
        return 0
    depth = max(len(part.indices) for part in parts)
    several = parts[1:] or distinct_occurrences(targets, asked[0], depth) is None
    if asked[1:] or (several and has_tied_entries(asked[0], depth, problem)):
        raise NoAnswerError(
            "`| rest` is answered for one component, or for whole variables. "
            "Ask about each part by itself."
        )
    return depth


def has_tied_entries(name: Symbol, depth: int, problem: Problem) -> bool:
    """Whether some law uses several of its entries at once."""
    used = (Tuple(law.subject, *law.distribution.expressions) for law in problem.laws)
    places = (distinct_occurrences(each, name, depth) for each in used)
    return any(each is None or len(each) > 1 for each in places)


def _items_after_bar(ask: Ask, problem: Problem) -> Iterator[Basic]:
    """An `and` is taken apart, unless it is one of the file's own observations."""
    observed = {event.condition for event in problem.events}
    for item in map(problem.written_out, ask.given):
        yield from (item,) if item in observed else conjuncts(item)


def _event(condition: Basic, random: list[Symbol], problem: Problem) -> Event:
    known = (event for event in problem.events if event.condition == condition)
    # Beside an unknown, a datum is only a bound: what the file observes of it still counts.
    last = max(random[::-1], key=lambda n: (n in problem.unknowns, n not in problem.observed))
    return next(known, Event(last, condition))


def _on_open_variable(event: Event, given: set[Symbol], problem: Problem) -> Event | None:
    """The event as one on a variable that is not given. With none, it is a fact about values."""
    if event.variable not in given:
        return event
    used = names_in(event.condition)
    still_open = [name for name in problem.variables if name in used and name not in given]
    if not still_open:
        return None
    own = {plate.index for law in problem.laws_of(still_open[-1]) for plate in law.plates}
    others = problem.indices - own
    if not used.isdisjoint(others):
        raise NoAnswerError(
            f"A condition on each entry of {event.variable} can't be combined with its value."
        )
    return replace(event, variable=still_open[-1])


def _assignment(
    equation: Eq, ask: Ask, random: list[Symbol], problem: Problem, averaged: Collection[Symbol]
) -> tuple[Symbol, Expr] | None:
    """A number for a one-to-one function of a variable gives that variable its value too."""
    if pair := assignment_in(equation, ask, problem, averaged):
        return pair
    left, right = equation.args[::-1] if names_in(equation.rhs) else equation.args
    if not names_in(right) and random and names_in(left) == {random[0]}:
        function = _one_to_one(left, random[0], problem)
        solved = function and function.backward(right)
        if solved is not None and not names_in(solved):
            return random[0], solved
    return None


def _is_running(index: Expr, problem: Problem) -> bool:
    """Whether it is a letter for every position, and not a size, a constant or a variable."""
    running = problem.indices - {*problem.values}
    return bool(index.is_Symbol and (index in running or index not in problem.names))


def _one_to_one(function: Expr, name: Symbol, problem: Problem) -> OneToOne | None:
    """Within the model's ranges: σ² gives a positive σ, but μ² doesn't give μ."""
    return one_to_one(function, name, find_ranges(problem, None).facts)


def _whole_variable(item: Expr, random: list[Symbol], problem: Problem) -> Symbol:
    """The variable that a name, all of its components or a one-to-one function of it gives."""
    name = without_shape(item)
    if name.is_Symbol:
        return name
    if isinstance(name, Element) and all(_is_running(i, problem) for i in name.indices):
        return name.base
    if len(random) == 1 and _one_to_one(item, random[0], problem):
        return random[0]
    raise NoAnswerError(
        f"A question can be conditional on whole variables, but not on {describe(item)} alone. "
        "Give that part a name and a law of its own."
    )
