"""`posterior`, `recognize`, and the object that a derived law is."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import sympy as sp

from symbayes.algebra.exchange import is_random
from symbayes.algebra.indexed import Element, fresh, names_in, ordered, uses
from symbayes.algebra.matrices import Stack, is_matrix, name_of, shape_of, without_shape
from symbayes.answers.answer import Answer
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.posterior.marginals import marginal_of
from symbayes.answers.result import Method
from symbayes.answers.updating import Chain
from symbayes.api import arguments
from symbayes.api.asking import Asker
from symbayes.api.building import Builder, names_used
from symbayes.api.checks import Verdict, claim_about, judged
from symbayes.api.densities import inside_support, require_shape
from symbayes.api.distributions import Distribution, as_distribution, wrapped
from symbayes.api.functions import NumericFunction
from symbayes.api.outgoing import to_user
from symbayes.api.premises import adopted, premises_of
from symbayes.api.renaming import all_names
from symbayes.api.replacements import rounds_of
from symbayes.api.shown import Shown
from symbayes.api.substituting import substituted
from symbayes.engine.steps import Derivation, Step
from symbayes.errors import ImproperError, ModelError, NoAnswerError
from symbayes.families.joint import Joint
from symbayes.families.written import Likelihood, Written
from symbayes.model.problem import Find, Law
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.model.structure import validated
from symbayes.numerics.environment import Environment
from symbayes.render.document import Document
from symbayes.render.writing import document_of


def posterior(
    unknown: Any,
    *,
    prior: Any = None,
    likelihood: Any = None,
    log_likelihood: Any = None,
    support: Any = None,
    self_check: bool = True,
) -> "Posterior":
    """Derive the posterior of a Symbol, IndexedBase or MatrixSymbol, or of a tuple of them.

    `prior` is a distribution (ours, SciPy's or SymPy's), an expression (up to a constant), an
    earlier posterior, or a dict of those. `likelihood` is an expression,
    `distribution.likelihood(data)`, or a list of those, and `log_likelihood` is the log of an
    expression. `support` is needed where neither the prior nor the symbol's assumptions state it.
    """
    unknowns = _listed(unknown)
    asker = asker_for(unknowns, prior, likelihood, log_likelihood, support, self_check)
    subjects = [_subject(asker, each) for each in unknowns]
    if definitions := asker.problem.definitions:  # The unknowns are the entries of one vector.
        subjects = [_subject(asker, name_of(definitions[subjects[0]]))]
    if subjects[1:]:
        subjects = [name_of(each) if each.has(Element) else each for each in subjects]
    return Posterior(asker, Ask.of(Kind.LAW, *subjects))


def _listed(unknown: Any) -> list[Any]:
    return (
        list(unknown) if isinstance(unknown, tuple | list | sp.Tuple | sp.MatrixBase) else [unknown]
    )


def asker_for(
    unknown: Any, prior: Any, likelihood: Any, log_likelihood: Any, support: Any, self_check: bool
) -> Asker:
    """For the model that the arguments of `posterior` state."""
    unknowns = _listed(unknown)
    if prior is None and all(map(is_random, unknowns)):
        prior = {variable: variable for variable in unknowns}
    if prior is None:
        raise ModelError("There is no prior.", "Give prior=…, which may be Flat().")
    if likelihood is None and log_likelihood is None:
        raise ModelError("There is no likelihood.", "Give likelihood=… or log_likelihood=….")
    likelihood, log_likelihood = (_applied(each, unknowns) for each in (likelihood, log_likelihood))
    several = isinstance(prior, Mapping)
    prior = (
        {k: _applied(v, [k]) for k, v in prior.items()} if several else _applied(prior, unknowns)
    )
    priors = [*map(as_distribution, prior.values() if several else [prior])]
    stated = (*map(_open_names, priors), likelihood, log_likelihood, support)
    builder = Builder(unknowns, names_used(*stated, list(prior) if several else None))

    def as_law(each: Any) -> Any:
        if not isinstance(each, Posterior):
            return each
        return builder.carry_over(each.distribution, each._env.values, each._asker.numbering)

    if not several and isinstance(priors[0], Posterior):
        _require_the_same_places(priors[0], builder.names)
    laws = [*map(as_law, priors)]
    builder.add_priors(dict(zip(prior, laws, strict=True)) if several else laws[0], support)
    builder.add_likelihood(1 if likelihood is None else likelihood)
    builder.add_log_likelihood([] if log_likelihood is None else log_likelihood)
    chains = (each._asker.chain for each in priors if isinstance(each, Posterior))
    return builder.asker(self_check, next(chains, None) or Chain())


def _require_the_same_places(earlier: "Posterior", names: list[sp.Symbol]) -> None:
    """A joint law that is matched by place, as a vector's is, must not swap the unknowns' roles."""
    own = earlier._unknowns
    if entries := earlier._asker.problem.definitions:
        by_entry = {entry: name for name, entry in entries.items()}
        own = [by_entry.get(Element(name_of(own[0]), k), own[0]) for k in range(1, len(names) + 1)]
    old, new = ([str(name_of(each)) for each in listed] for listed in (own, names))
    law = earlier.distribution._law
    if len(own) != len(names) or (isinstance(law, Joint) and {*old} == {*new}):
        return
    is_moved = any(name in old and name != there for name, there in zip(new, old, strict=False))
    # Other names for a normal-gamma law are taken to be its mean first.
    has_spread_first = isinstance(law, Joint) and str(name_of(law.parts[0].subject)) == old[0]
    if is_moved or has_spread_first:
        raise ModelError(
            f"This prior is for {', '.join(old)}.", "List those unknowns, in that order."
        )


def _applied(function: Any, unknowns: list[Any]) -> Any:
    """A `Lambda` at the unknowns. Anything else stays."""
    fits = isinstance(function, sp.Lambda) and len(function.signature) == len(unknowns)
    return (
        function(*unknowns) if fits and all(isinstance(u, sp.Expr) for u in unknowns) else function
    )


def _subject(asker: Asker, value: Any) -> Any:
    """The name of a vector or a matrix stands for all of it."""
    expression = asker.incoming(value)
    laws = asker.problem.laws_of(without_shape(expression))
    return laws[0].subject if laws and not laws[0].indices else expression


def _open_names(prior: Any) -> Any:
    """Of an earlier posterior, only the names that have no values go on as they are."""
    if not isinstance(prior, Posterior):
        return prior
    return ordered(names_used(prior.distribution).difference(prior._env.values))


def recognize(kernel: Any, variable: Any, support: Any = None) -> Distribution | None:
    """The distribution whose density is proportional to the kernel, or None if it has no name."""
    found = posterior(variable, prior=kernel, likelihood=1, support=support)
    if not isinstance(found.distribution._law, Written):
        return found.distribution
    try:
        marginal_of(found._conditioned, found._target)
    except NoAnswerError as error:
        if not isinstance(error.__cause__, ImproperError):
            raise
        cause = f"The kernel has no finite mass in {variable}."
        raise ImproperError(cause, "Check its support.") from None
    return None


class Posterior(Shown):
    """A derived law. Its summaries are SymPy expressions: exact where they can be, else floats.

    A summary that has no closed form needs values for all the symbols, or it raises
    `NoAnswerError`.
    """

    def __init__(self, asker: Asker, question: Ask) -> None:
        self._asker, self._numbers = asker, asker.numbers_for(question)
        self._attempt = self._numbers or asker.solver.answer(Find(question))
        self._question: Ask = self._attempt.question
        # A joint law with no formula may still have summaries, conditionals and draws.
        if self._attempt.method is Method.NONE and not self._is_joint:
            raise NoAnswerError(self._attempt.message)

    @property
    def _is_joint(self) -> bool:
        subjects, problem = self._question.operands, self._asker.problem
        laws = (law for each in subjects for law in problem.laws_of(without_shape(each)))
        return self._question.kind is Kind.LAW and (
            subjects[1:] != () or any(a.indices for a in laws)
        )

    @property
    def _outcome(self) -> Answer:
        if self._attempt.method is Method.NONE:
            raise NoAnswerError(self._attempt.message)
        return self._attempt

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._asker, self._attempt.find.question)

    @cached_property
    def _answer(self) -> Answer:
        """With its steps. A later step of updating has only its numbers until they are wanted."""
        return self._asker.answer(self._outcome.find.question) if self._numbers else self._outcome

    def _document(self, steps: str) -> Document:
        return document_of(
            self._answer if self._numbers else self._attempt, self._asker.problem, steps
        )

    def __repr__(self) -> str:
        if self._attempt.method is Method.NONE:
            return f"<posterior: {self._attempt.message}>"
        return f"<posterior {self.distribution!r}>"

    def _latex(self, printer: Any) -> str:
        return self.distribution._latex(printer)

    @cached_property
    def distribution(self) -> Distribution:
        law = self._outcome.distribution
        if law is None:
            raise NoAnswerError(
                "The rows of `vary` have no one distribution. Use `subs` to choose."
            )
        spent = {**self._asker.problem.definitions, **self._env.values}
        by_name = {name.name: value for name, value in spent.items()}
        law = self._asker.numbering.outward_law(law.mapped(self._filled))
        public = wrapped(law, self._asker.originals, by_name)
        public._find_premises = partial(premises_of, self._asker, self._outcome)
        return public

    @property
    def conditions(self) -> tuple[Any, ...]:
        """What the result rests on, beyond the ranges that its families allow."""
        return self._stated(self._outcome.conditions)

    def conditions_of(self, summary: str, *operands: Any) -> tuple[Any, ...]:
        """What a summary's formula rests on, as in `conditions_of("expect", 1/p)`."""
        found = getattr(_Grounds(self._asker, self._question), arguments.text(summary), None)
        found = found(*operands) if callable(found) and summary[0] != "_" else found
        if not isinstance(found, _Conditions):
            raise ModelError(f"{summary} is not a summary.", 'Name one, such as "mode" or "pdf".')
        return tuple(dict.fromkeys([*self.conditions, *found.tests]))

    def _stated(self, conditions: Iterable[sp.Basic]) -> tuple[Any, ...]:
        filled = (c for c in map(self._filled, conditions) if c is not sp.true)
        return tuple(map(self._asker.outgoing, filled))

    @property
    def _conditioned(self) -> ConditionedProblem:
        return self._asker.solver.context.conditioned_by(self._question)

    @property
    def _env(self) -> Environment:
        return self._asker.solver.env

    def _filled(self, expression: sp.Basic) -> Any:
        if expression.is_Rational:
            return expression
        env = self._env
        has_values = not names_in(expression).isdisjoint(env.values) or env.knows(expression)
        exact = env.exact(expression) if has_values else None
        return expression if exact is None else exact

    @property
    def checked(self) -> bool:
        """Whether the law was compared with an independent route. One that differs is withheld."""
        return self._outcome.checked

    @property
    def derivations(self) -> tuple[Derivation, ...]:
        return self._answer.derivations

    @property
    def steps(self) -> tuple[Step, ...]:
        """Each step's `rule`, `relation`, `before` and `after`."""
        return tuple(step for derivation in self.derivations for step in derivation.steps)

    def _require_a_posterior(self) -> None:
        if self._question.kind is not Kind.LAW:
            raise NoAnswerError("A limiting law is no posterior. Ask its `distribution` instead.")

    @property
    def _unknowns(self) -> list[sp.Expr]:
        """As the user counts their entries."""
        return [*map(self._asker.numbering.outward, self._question.operands)]

    @property
    def _target(self) -> sp.Expr:
        self._require_a_posterior()
        targets = self._unknowns
        if len(targets) > 1:
            raise NoAnswerError("This is a joint law. Ask `marginal(name)`, or use `expect`.")
        return targets[0]

    def _meeting(self, *inputs: Any) -> "Posterior":
        """The same law, with none of the user's symbols among the names that were made up."""
        symbols = names_used(*inputs, bound_too=False)
        asker, question = self._asker.making_way(symbols, self._question)
        return self if asker is self._asker else type(self)(asker, question)

    def _ask(self, kind: Kind, *operands: Any) -> Any:
        self._require_a_posterior()
        for operand in () if kind.form.on_event else operands:
            arguments.expression(self._asker.matched(operand))
        if kind.form.at == "level":
            arguments.number(self._asker.matched(operands[-1]))
        own = self._meeting(*operands)
        asked = [own._asker.incoming(operand) for operand in operands]
        if kind.form.on_event or kind.form.at == "level":
            own._asker.require_numbers(asked[-1])
        return own._value(own._question.asking(kind, *asked))

    def _value(self, question: sp.Expr) -> Any:
        return self._asker.value(question)

    def _at_symbol(self, function: Callable[[Distribution, Any], Any], x: Any) -> Any:
        return function(self._meeting(x).distribution, x)

    def _law(self, kind: Kind, *operands: Any) -> "Posterior":
        subjects = (_subject(self._asker, operand) for operand in operands)
        return Posterior(self._asker, self._question.asking(kind, *subjects))

    def _event(self, condition: Any) -> Any:
        if isinstance(condition, sp.Expr) or not isinstance(condition, sp.logic.boolalg.Boolean):
            raise ModelError(
                f"{condition} is not a condition on the unknowns.",
                "Write an inequality, sympy.Eq or sympy.Ne: `==` and `!=` only compare formulas.",
            )
        overruled = [own for own in self._asker.originals.values() if isinstance(own, sp.Symbol)]
        if overruled and not condition.free_symbols:
            raise ModelError(
                f"SymPy has already taken this condition to be {condition}, but the prior of "
                f"{overruled[0]} allows values that the symbol's assumptions don't.",
                f"Make {overruled[0]} without those assumptions.",
            )
        return condition

    @property
    def mean(self) -> Any:
        law, *others = self._asker.problem.laws_of(without_shape(self._target)) or [None]
        if law and len(law.plates) == 1 and not others and not is_matrix(law.subject):
            # A list of any length has a formula only for one entry at a time.
            with suppress(NoAnswerError):
                each = self._question.asking(Kind.MEAN, law.subject)
                if not self._env.knows(law.plates[0].ends):
                    return self._value(Stack(each, *law.plates[0]))
        return self._ask(Kind.MEAN, self._target)

    @property
    def variance(self) -> Any:
        return self._ask(Kind.VARIANCE, self._target)

    @property
    def sd(self) -> Any:
        return self._ask(Kind.SD, self._target)

    @property
    def mode(self) -> Any:
        return self._ask(Kind.MODE, self._target)

    @property
    def median(self) -> Any:
        return self._ask(Kind.MEDIAN, self._target)

    @property
    def evidence(self) -> Any:
        return self._ask(Kind.EVIDENCE)

    @property
    def elbo(self) -> Any:
        """The lower bound that the mean-field approximation puts on the log of the evidence."""
        return self._ask(Kind.ELBO)

    @property
    def weights(self) -> Any:
        """A mixture's updated weights."""
        return self._ask(Kind.WEIGHTS, self._target)

    @property
    def prior_sample_size(self) -> Any:
        return self._ask(Kind.PRIOR_SAMPLE_SIZE, self._target)

    @property
    def sufficient_statistics(self) -> Any:
        return self._ask(Kind.SUFFICIENT, *self._unknowns)

    @property
    def entropy(self) -> Any:
        """In nats."""
        return self._ask(Kind.ENTROPY, *self._unknowns)

    @property
    def kl(self) -> Any:
        """The Kullback-Leibler divergence from the prior, in nats."""
        return self._ask(Kind.DIVERGENCE, *self._unknowns)

    @property
    def likelihood(self) -> Any:
        """The density of the data, as a formula in this law's unknowns."""
        return self._about_parameters(Kind.LIKELIHOOD)

    @property
    def fisher(self) -> Any:
        """The Fisher information of all the data: a formula or, for several unknowns, a matrix."""
        return self._about_parameters(Kind.FISHER)

    @property
    def exponential_family(self) -> Any:
        """The natural parameter, the statistic and the log normaliser of one observation's law."""
        return self._ask(Kind.EXPONENTIAL_FAMILY, *self._unknowns)

    def _about_parameters(self, kind: Kind) -> Any:
        self._require_a_posterior()
        ask = Ask.about_parameters(kind, *self._question.operands)
        return self._value(ask.with_parts(ask.operands, [*ask.given, *self._question.given]))

    def pdf(self, x: Any) -> Any:
        """The density or mass. At a symbol, it is the formula that holds inside the support."""
        is_joint = len(self._question.operands) > 1
        point = None if is_joint else self._point(x)
        if (point is None or point.free_symbols) and self.distribution._law.normalised:
            return self._at_symbol(Distribution.pdf, x)
        return self._ask(Kind.PDF, self._target, x)

    def cdf(self, x: Any) -> Any:
        if (point := self._point(x)).free_symbols or is_matrix(point):
            return self._at_symbol(Distribution.cdf, x)
        return self._ask(Kind.PROBABILITY, self._target <= point)

    def _point(self, x: Any) -> Any:
        point = self._asker.matched(x if isinstance(x, str) else arguments.expression(x))
        require_shape(point, shape_of(self._target) if is_matrix(self._target) else None)
        return point

    def quantile(self, level: Any) -> Any:
        return self._ask(Kind.QUANTILE, self._target, level)

    def interval(self, level: Any = 0.95) -> Any:
        """The central interval."""
        return self._ask(Kind.INTERVAL, self._target, level)

    def hdi(self, level: Any = 0.95) -> Any:
        """The highest-density region: an interval, or a tuple of them."""
        return self._ask(Kind.HDI, self._target, level)

    def probability(self, condition: Any) -> Any:
        return self._ask(Kind.PROBABILITY, self._event(condition))

    def expect(self, expression: Any) -> Any:
        return self._ask(Kind.MEAN, expression)

    def covariance(self, first: Any, second: Any) -> Any:
        return self._ask(Kind.COVARIANCE, first, second)

    def bayes_factor(self, condition: Any) -> Any:
        """The posterior odds of the condition over its prior odds."""
        return self._ask(Kind.BAYES_FACTOR, self._event(condition))

    def marginal(self, expression: Any) -> "Posterior":
        """The law of one unknown, or of a function of the unknowns."""
        return self._meeting(expression)._law(Kind.LAW, expression)

    def conditional(self, unknown: Any) -> "Posterior":
        """The law of one unknown given the others."""
        subject, ask = _subject(self._asker, unknown), self._question
        others = [operand for operand in ask.operands if operand != subject]
        if subject.has(Element) and name_of(subject) in map(without_shape, ask.operands):
            held = [item for item in ask.given if item.is_Equality]
            has_event = any(not (g.is_Equality or isinstance(g, sp.Expr)) for g in ask.given)
            if has_event or ask.scope not in (Scope.DATA, Scope.REST):
                raise NoAnswerError("A full conditional is found under the posterior itself.")
            return Posterior(self._asker, Ask.of(Kind.LAW, subject, given=held, scope=Scope.REST))
        return Posterior(
            self._asker, Ask.of(Kind.LAW, subject, given=[*others, *ask.given], scope=ask.scope)
        )

    def predictive(self, law: Distribution, prior: bool = False) -> "Posterior":
        """The law of a further draw from `law`: given the data or, with `prior`, before them."""
        if not isinstance(law := as_distribution(law), Distribution):
            raise ModelError("A further draw needs a distribution, such as Poisson(rate).")
        asker, question = self._asker.making_way(names_used(law), self._question)
        problem = asker.problem
        inner = law._law.mapped(asker.incoming).mapped(problem.written_out)
        future = Law(fresh("x_new", problem.names | inner.names), inner)
        more = adopted(law._premises, {future.variable, *all_names(problem), *names_used(law)})
        longer = validated(
            replace(
                problem,
                laws=(*problem.laws, future),
                assumptions=(*problem.assumptions, *map(asker.incoming, more.tests)),
                values={**problem.values, **more.data},
                shapes={**more.shapes, **problem.shapes},
            )
        )
        # Of what follows the bar, only the data are left out.
        drawn = [v for v in longer.variables if v in longer.data or not longer.descendants(v)]
        held = [g for g in question.given if not uses(g.lhs if g.is_Equality else g, *drawn)]
        before = Ask.of(Kind.LAW, future.subject, given=held, scope=Scope.PRIOR)
        asked = before if prior else question.asking(Kind.LAW, future.subject)
        return Posterior(asker.about(longer, law._originals), asked)

    def limit(self, constant: Any, destination: Any) -> Distribution:
        arguments.number(self._asker.matched(destination))
        own = self._meeting(destination)
        if (name := own._asker.incoming(constant)) not in all_names(own._asker.problem):
            raise ModelError(f"The model has no name {name}.")
        return own._law(Kind.LIMIT, self._target, constant, destination).distribution

    def asymptotic(self) -> Distribution:
        """The normal at the maximum-likelihood estimate."""
        return self._law(Kind.ASYMPTOTIC, self._target).distribution

    def variational(self) -> "Posterior":
        """The mean-field approximation, with all the summaries and `elbo`."""
        return self._approximated(Scope.VARIATIONAL)

    def laplace(self) -> "Posterior":
        """The normal at the joint posterior mode, with all the summaries and the evidence."""
        return self._approximated(Scope.LAPLACE)

    def _approximated(self, scope: Scope) -> "Posterior":
        self._require_a_posterior()
        ask = self._question
        if not ask.scope.is_posterior:
            raise NoAnswerError("An approximation is made to a posterior.")
        return Posterior(self._asker, Ask.of(Kind.LAW, *ask.operands, given=ask.given, scope=scope))

    def conjugate_prior(self) -> Distribution:
        return self._law(Kind.CONJUGATE_PRIOR, self._target).distribution

    def subs(self, *values: Any, simultaneous: bool = False) -> "Posterior":
        """The same posterior with values, arrays of data or other expressions for its symbols.

        It takes `old, new`, a dict or a list of pairs, as SymPy's does.
        """
        asker, question = self._asker, self._question
        for each in rounds_of(values, simultaneous):
            symbols = names_used(each, bound_too=False)
            asker, question = substituted(*asker.making_way(symbols, question), each)
        return Posterior(asker, question)

    def check(self, claim: Any) -> Verdict:
        """Judge a distribution or a kernel that is said to be this law, or any claim as text."""
        own = self._meeting(claim := as_distribution(claim))
        return judged(own._asker.problem, claim_about(own._asker, own._question, claim))

    def lambdify(self, what: str = "pdf", backend: str = "numpy") -> Callable[..., Any]:
        """A numeric function whose arguments are keywords. See docs/export.md for `what`."""
        from symbayes.export import lambdify

        function = lambdify(self._asker.problem, self._answer, arguments.text(what), backend)
        return NumericFunction(function, self.lambdify, what, backend)

    def plot(self, ax: Any = None, level: float | None = None) -> Any:
        """Draws on `ax` and returns it or, with none, returns a new Matplotlib figure."""
        from symbayes.render.figures import plot

        return plot(self._asker.solver, [self._question], ax, level)

    def to_scipy(self) -> Any:
        """The frozen `scipy.stats` distribution. Every symbol needs a value."""
        return self.distribution.to_scipy()

    def sample(self, draws: int = 4000, seed: int = 0) -> Any:
        """Draws of all the variables that this law's condition leaves unknown."""
        from symbayes.answers.drawing import sample

        self._require_a_posterior()
        draws, seed = arguments.whole(draws), arguments.whole(seed)
        conditioned = self._conditioned
        problem = conditioned.context.stated
        stated = conditioned.given.applied(problem)
        if stated.data:
            return sample(stated, draws, seed)
        # A likelihood that was given as a formula has no data that could be simulated.
        laws = (law for law in problem.laws if not isinstance(law.distribution, Likelihood))
        return sample(replace(stated, laws=tuple(laws)), draws, seed, prior=True)


class _Conditions(NamedTuple):
    tests: tuple[Any, ...]


class _Grounds(Posterior):
    """Takes the same questions, and answers each with the conditions of its formula."""

    def _value(self, question: sp.Expr) -> _Conditions:
        return _Conditions(self._stated(self._asker.answer(question).conditions))

    def _at_symbol(self, function: Callable[[Distribution, Any], Any], x: Any) -> _Conditions:
        super()._at_symbol(function, x)  # It refuses where there is no formula.
        own = self._meeting(x)
        tests = inside_support(own.distribution._law, x)
        return _Conditions(tuple(to_user(test, own._asker.originals) for test in tests))
