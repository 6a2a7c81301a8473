"""Whether a question makes sense for a problem."""

from collections.abc import Iterable
from functools import cached_property

from sympy import Basic, Expr, Symbol, Tuple

from symbayes.algebra.indexed import Integral, Reduction, names_in, ordered, uses
from symbayes.algebra.matrices import Array, Length, without_shape
from symbayes.algebra.support import conjuncts
from symbayes.errors import AmbiguityError, ModelError
from symbayes.families.base import Distribution
from symbayes.model.conformity import (
    equal_argument_sizes,
    equal_sizes,
    families_in,
    uses_in,
    worked_out,
)
from symbayes.model.indices import check_element
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope, asks_in
from symbayes.model.sizes import disagreement
from symbayes.model.spelling import suggestion

_ALL_ARE_TARGETS = (Kind.LAW, Kind.DENSITY)


class Examiner:
    """Checks the questions and formulas that are put to one validated problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.values = problem.first_values
        self.observed = frozenset(problem.observed)
        self.parents = frozenset().union(*(law.names - {law.variable} for law in problem.laws))
        self._random = {name: frozenset([name]) for name in problem.variables}
        for name, formula in problem.definitions.items():
            self._random[name] = self.variables_in(formula)

    def variables_in(self, expression: Basic) -> frozenset[Symbol]:
        """The variables that an expression depends on, also through definitions."""
        return frozenset().union(*(self._random.get(name, ()) for name in names_in(expression)))

    def check(self, expression: Basic) -> None:
        # A list after a bar may have another length, which is tried when the question is answered.
        bars = (
            part for ask in expression.atoms(Ask) for item in ask.given for part in conjuncts(item)
        )
        set_anew = {item for item in bars if item.is_Equality and isinstance(item.lhs, Array)}
        for use in uses_in(expression):
            check_element(use, self.problem, self.values)
            for sizes in () if use.node in set_anew else equal_sizes(use.node):
                self.check_equal(*sizes)
            if isinstance(use.node, Ask) and not use.node.kind.form.binds:
                self._check_ask(use.node)
            elif isinstance(use.node, Reduction) and not isinstance(use.node, Integral):
                self._check_running_index(use.node)

    def check_entries(self, expression: Basic) -> None:
        """That its indices stay inside their arrays, once sizes or indices have other values."""
        for use in uses_in(expression):
            check_element(use, self.problem, self.values)

    def check_law(self, distribution: Distribution) -> None:
        for expression in distribution.expressions:
            self.check(expression)
        for family in families_in(distribution):
            for sizes in equal_argument_sizes(family):
                self.check_equal(*sizes)

    def check_equal(self, first: Expr, second: Expr) -> None:
        if first.has(Length) or second.has(Length):
            return  # They are compared once the answer is known.
        one, other = (worked_out(size, self.values) for size in (first, second))
        if one != other and one.is_Symbol and other.is_Symbol:
            raise ModelError(
                f"The shapes disagree: one size is {one}, but the other is {other}.",
                "They must be equal here. If they are, give them one name in the model, as in "
                f"`a: vector({one})` and `b: vector({one})`; or else check the transposes and the "
                "order of the factors.",
            )
        if one != other:
            raise disagreement(f"one size is {one}", f"the other is {other}")

    def _check_running_index(self, node: Reduction) -> None:
        """An index is a number of its own, even where the model has a name that is spelt alike."""
        index, asks = node.plate.index, [*asks_in(node.body)]
        if index in self.problem.indices:
            return
        in_model = index in self.parents or index in self.problem.used_up or index in self._random
        summaries = (ask for ask in node.body.atoms(Ask) if ask.kind is not Kind.DENSITY)
        # Beside its own density, as in the tower rule, a variable is what is summed over.
        is_weighted = any(ask.kind is Kind.DENSITY and index in ask.operands for ask in asks)
        is_subject = any(
            index in ask.operands[:1] or (index in ask.given and not is_weighted)
            for ask in summaries
        )
        is_ignored = in_model and asks and (is_subject or not uses(Tuple(*asks), index))
        if is_ignored or index in self._reached(names_in(node)) - names_in(node):
            raise AmbiguityError(
                f"{index} is a running index here, so it doesn't set the model's own {index}.",
                "Use a letter that the model lacks, and set the name to it after a bar, as in "
                "`[E(p | x = k) for k in 0..3]`.",
            )

    def _check_values_of_definitions(self, ask: Ask) -> None:
        """With `b = 2a` and both in the model, `b = 1` may set a, or overrule the definition."""
        problem = self.problem
        equations = [e for item in ask.given for e in conjuncts(item) if e.is_Equality]
        valued = {*self.values, *(without_shape(equation.lhs) for equation in equations)}
        typed = problem.typed | names_in(ask.args[1])
        for equation in equations:
            name = without_shape(equation.lhs)
            for defined in ordered(names_in(equation).intersection(problem.definitions)):
                sources = self._reached([defined]).difference(problem.definitions)
                if self.variables_in(defined) or defined not in self._reached(typed):
                    continue
                if defined != name and name in sources:
                    raise AmbiguityError(
                        f"After the bar {name} is set by {defined}, which is defined by {name}.",
                        f"Give {name} a number, or give {defined} a value in place of its formula.",
                    )
                shared = ordered(sources & valued & self._reached(typed, short_of=defined))
                if defined == name and shared:
                    raise AmbiguityError(
                        f"{name} is defined by {shared[0]}, so its value after the bar may change "
                        f"{shared[0]} too, or {name} alone.",
                        f"Set {shared[0]} after the bar, or give {name} a value in place of its "
                        "formula.",
                    )

    def _check_values_used(self, ask: Ask) -> None:
        """As in a file, a value or a bound for a name that nothing uses is meant for another."""
        items = [part for item in ask.given for part in conjuncts(item)]
        for item in items:
            if not item.is_Relational or self.variables_in(item):
                continue
            names = {item.lhs} if item.is_Equality and item.lhs.is_Symbol else names_in(item)
            others = (each for each in items if each is not item)
            used = self._in_the_model | names_in(Tuple(*ask.operands, *others))
            for name in ordered(names) if used.isdisjoint(names) else ():
                raise ModelError(
                    f"{name} stands after the bar, but neither the model nor the question uses it.",
                    suggestion(name, used) + "Check its spelling, or remove it.",
                )

    @cached_property
    def _in_the_model(self) -> frozenset[Symbol]:
        problem = self.problem
        parts = Tuple(
            *problem.definitions.values(),
            *problem.assumptions,
            *(event.condition for event in problem.events),
            *(part for each in problem.summaries for part in (each.statistic, each.value)),
            *(size for shape in problem.shapes.values() for size in shape),
        )
        own = (problem.variables, problem.definitions, problem.used_up, problem.worked_out)
        return names_in(parts).union(self.parents, problem.indices, *own)

    def _reached(self, names: Iterable[Symbol], short_of: Symbol | None = None) -> set[Symbol]:
        """The names with all that their definitions use."""
        found = set(names)
        for name, formula in reversed([*self.problem.definitions.items()]):
            if name in found and name != short_of:
                found |= names_in(formula)
        return found

    def _check_ask(self, ask: Ask) -> None:
        self._check_values_of_definitions(ask)
        self._check_values_used(ask)
        form = ask.kind.form
        all_count = ask.kind in _ALL_ARE_TARGETS or form.takes_several
        targets = ask.operands if all_count else ask.operands[:1]
        for target in targets:
            in_a_law = form.of_parameters and self._reached(names_in(target)) & self.parents
            if not (self.variables_in(target) or in_a_law):
                raise self._no_distribution(target)
        if form.of_parameters:
            return
        about = frozenset().union(*map(self.variables_in, targets))
        if not ask.scope.is_posterior or ask.given or ask.kind is Kind.CONDITIONALS:
            return
        if about and about <= self.observed:
            name = ordered(about)[0]
            raise ModelError(
                f"{name} is observed, so nothing about it is uncertain.",
                f"Write `prior` before the question, or add a future observation `{name}_new ~ …`.",
            )
        if (
            not self.problem.data
            and ask.scope is not Scope.VARIATIONAL
            and ask.kind is not Kind.ELBO
        ):
            self._check_nothing_forgotten(ask, about or frozenset(self.problem.variables))

    def _no_distribution(self, target: Basic) -> ModelError:
        names = ordered(names_in(target))
        if not names:
            return ModelError("The question is about nothing that has a distribution.")
        return ModelError(
            f"{names[0]} has no distribution.",
            suggestion(names[0], self._random) + f"Give it one with `{names[0]} ~ …`.",
        )

    def _check_nothing_forgotten(self, ask: Ask, about: frozenset[Symbol]) -> None:
        parameters = ordered(about & self.parents)
        if not parameters and ask.kind is not Kind.EVIDENCE:
            return
        last = [name for name in self.problem.variables if name not in self.parents][-1]
        remedy = f"Add `observe {last}` or a value for {last}"
        if ask.kind is Kind.EVIDENCE:
            raise ModelError("Nothing is observed, so there is no evidence.", remedy + ".")
        raise AmbiguityError(
            f"Nothing is observed, so this would give the prior of {parameters[0]}.",
            f"{remedy}; for the prior, write `find prior {parameters[0]}`.",
        )
