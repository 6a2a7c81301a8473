"""The posterior of one cluster of unknowns: derived, told, checked and found to be proper."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from sympy import Expr, Mul, Ne, S, Symbol, Tuple, oo

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Product, fresh_index, over, unnested, uses
from symbayes.algebra.powers import with_bases_joined
from symbayes.algebra.quick import times
from symbayes.algebra.support import Interval
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.parameter_validity import valid_parameters
from symbayes.answers.possible import without_probability
from symbayes.answers.posterior.derivation_steps import kernel_law, tell_posterior
from symbayes.answers.posterior.implied_prior import tell_implied_prior
from symbayes.answers.posterior.mixture_steps import Case, components_of
from symbayes.answers.posterior.region import Region
from symbayes.answers.result import Check
from symbayes.answers.selfcheck import verify
from symbayes.answers.singular import require_density
from symbayes.engine.collecting.restrict import restrict
from symbayes.engine.eliminate import Attempt, Chain, Link, eliminate, pooled
from symbayes.engine.naming import LONGEST_UNNAMED
from symbayes.engine.steps import Working
from symbayes.errors import DataError, ImproperConditionalError, ImproperError, NoAnswerError
from symbayes.families.base import Distribution, Family
from symbayes.families.written import Written
from symbayes.model.problem import Law
from symbayes.model.values import has_infinity
from symbayes.numerics.environment import Environment
from symbayes.numerics.wording import describe


def _only_as_a_factor(law: Distribution, names: Sequence[Symbol]) -> bool:
    """Whether the names enter the parameters only as σ² does in σ² (X' X)⁻¹."""
    factors = (f.as_base_exp()[0] for value in law.expressions for f in Mul.make_args(value))
    return all(factor in names or not uses(factor, *names) for factor in factors)


def cluster_of(
    conditioned: ConditionedProblem, name: Symbol, last: Sequence[Symbol] = ()
) -> "Cluster":
    """The cluster that holds the name, with the unknowns in `last` eliminated last."""
    group = conditioned.groups[name]
    key = group[0], tuple(last) if len(group) > len(last) else ()
    if key not in conditioned.clusters:
        conditioned.clusters[key] = Cluster(conditioned, group, key[1])
    return conditioned.clusters[key]


class Cluster:
    """`laws` are the chain's conditionals with their long parameters named."""

    def __init__(
        self, conditioned: ConditionedProblem, names: Sequence[Symbol], last: Sequence[Symbol]
    ) -> None:
        self.conditioned, self.names = conditioned, tuple(names)
        self.unknowns = [conditioned.unknown(name) for name in names]
        for unknown in self.unknowns:
            require_density(unknown.laws[0], conditioned.env)
        self.observations = conditioned.observations_of(names)
        facts = conditioned.facts.afresh()
        factors = [observation.factor for observation in self.observations]
        self.is_coupled = False
        """Whether the one link is a component's law that depends on the other components."""
        single = self._component(factors, facts)
        self.by_component = single is not None
        """Whether the one link is a component's law given the others, and so has no weight."""
        self.chain = single or eliminate(self.unknowns, factors, facts, last)
        if len(self.chain.rest) > 1 and (sharper := self._with_counts_positive(factors)):
            chain = eliminate(self.unknowns, factors, sharper, last)
            if len(chain.rest) < len(self.chain.rest):
                self.chain, facts = chain, sharper
        self.grounds = conditioned.grounds.resting_on(facts.relied_on)
        for name in dict.fromkeys(each.variable for each in self.observations):
            if name not in names:
                self.grounds = self.grounds.after(valid_parameters(conditioned, name))
        self.laws = [self._named(link) for link in self.chain.links]
        for name in (*names, *(observation.variable for observation in self.observations)):
            self.grounds = self.grounds.telling(*conditioned.context.preludes.get(name, ()))
        self._failure = self._first_failure()
        self.working = Working(tell_posterior, self)
        if self._failure is None:
            checked = self.grounds.checked_by(Check.IDENTITY, verify.posterior(self))
            self.grounds = checked.telling(Working(tell_implied_prior, self), self.working)

    def _with_counts_positive(self, factors: Sequence[Expr]) -> Facts | None:
        """An unknown count that the data keep from 0 may be a gamma's shape, as under 1/λ."""
        facts, known = self.conditioned.facts.afresh(), []
        for unknown in self.unknowns:
            support = unknown.prior.support
            if (
                isinstance(support, Interval)
                and support.discrete
                and support.lower == 0
                and not unknown.plates
            ):
                least = restrict(factors, unknown.name, support, facts.afresh()).support.lower
                if least != 0 and facts.is_constant(least) and facts.decide(least >= 1):
                    known.append(unknown.name >= 1)
        return facts.assuming(known) if known else None

    def _component(self, factors: Sequence[Expr], facts: Facts) -> Chain | None:
        (unknown, *others) = self.unknowns
        given, depth = self.conditioned.given.other_components, self.conditioned.given.depth
        is_regrouped = depth not in (0, len(unknown.plates))
        if not is_regrouped and (others or not unknown.plates):
            return None
        factors = [*factors, *pooled([unknown], facts)]
        if is_regrouped:
            index = fresh_index(Tuple(*factors).atoms(Symbol), "jkiuv")
            if others or (parts := unknown.in_parts(depth, index, facts)) is None:
                raise NoAnswerError(
                    f"That part of {unknown.name} can't be singled out here. "
                    f"Ask for `{describe(unknown.law(unknown.prior).subject)} | rest`."
                )
            unknown = parts
        attempt = Attempt(unknown, factors, facts, given)
        outcome = attempt.link.outcome
        if not is_regrouped and (attempt.replacement or not (given or attempt.separable)):
            return None
        law = (outcome.distribution or kernel_law(outcome)) if outcome else None
        if law is None or outcome is None or outcome.integral in (0, oo):
            if given and law is None:
                raise NoAnswerError(f"One component of {unknown.name} can't be singled out here.")
            return None
        self.is_coupled = not attempt.separable
        return Chain((replace(attempt.link, law=unknown.law(law)),), S.One)

    def _named(self, link: Link) -> Law:
        conditioned = self.conditioned
        law = replace(link.law, distribution=conditioned.styled(link.law.distribution, link.before))
        if law.plates or not self.observations:
            return law
        held = [n for n in conditioned.context.problem.unknowns if n not in conditioned.unknowns]
        facts, subscript, longest = conditioned.facts, conditioned.subscript, LONGEST_UNNAMED
        like = link.before
        if like and (like.names & facts.unknowns) - law.distribution.names:
            # Its parents have been averaged out, so the prior's letters mean something else.
            like, subscript = (
                None,
                subscript if any(each.plates for each in self._data_laws) else "1",
            )
        if not held:
            longest = 1  # Later formulas are written in the updated parameters.
        elif law.distribution.names.isdisjoint(held) or _only_as_a_factor(law.distribution, held):
            facts = facts.with_unknowns(held)
        elif (letters := law.variable.name.partition("^")[0]).isalpha():
            subscript = letters
        short = conditioned.namer.abbreviated(
            law.distribution, like, subscript, facts, longest, law.variable
        )
        return replace(law, distribution=short)

    @property
    def _data_laws(self) -> list[Law]:
        return [observation.law for observation in self.observations if observation.law]

    def _first_failure(self) -> Link | None:
        hopeless = (
            each
            for each in self.chain.stuck.values()
            if each.outcome and each.outcome.integral in (0, oo)
        )
        return next(hopeless, None)

    @cached_property
    def components(self) -> list[Case] | None:
        """The working of each component's evidence, if the prior is a mixture."""
        return components_of(self)

    @cached_property
    def region(self) -> Region:
        """The unknowns that could not be eliminated, for numeric work."""
        return Region.of_rest(
            self.chain.rest, self.chain.kernel, self.conditioned, self.chain.stuck
        )

    @property
    def has_proper_priors(self) -> bool:
        if all(law.distribution.normalised for unknown in self.unknowns for law in unknown.laws):
            return True
        if not self.observations:
            return False
        priors = eliminate(self.unknowns, [], self.conditioned.facts.afresh(), ())
        return not priors.rest

    def require_mass(self) -> bool:
        """Refuse a posterior whose mass is zero or infinite. False if that can't be decided."""
        try:
            return self._has_mass
        except ImproperError as error:
            if self.observations and self.conditioned.all_data:
                raise error.at(self.unknowns[0].laws[0].line) from None
            if self.observations:
                raise ImproperConditionalError(error.cause) from error
            names = ", ".join(map(str, self.names))
            raise NoAnswerError(f"The prior of {names} is improper.") from error
        except DataError as error:
            if not self.conditioned.asked_events:
                raise
            raise without_probability() from error

    def require_existence(self) -> None:
        """For a cluster that the answer doesn't need, and whose faults no later work would show.

        Only the file's own data under proper priors get the benefit of the doubt.
        """
        asked = {event.variable for event in self.conditioned.asked_events}
        is_asked = any(each.variable in asked for each in self.observations)
        try:
            is_shown = self._has_mass
            if is_asked and self.chain.rest and not self.region.stays_an_integral:
                is_shown = self.region.computable and self.region.mass[0] > 0
        except (DataError, ImproperError):
            self.require_mass()
            is_shown = False
        except NoAnswerError:
            is_shown = False
        if not is_shown and (is_asked or not self.has_proper_priors):
            raise NoAnswerError(
                f"The answer doesn't depend on {self.names[0]}, but its distribution under this "
                "condition could not be shown to exist. Leave that part out."
            )

    @cached_property
    def _has_mass(self) -> bool:
        chain, env = self.chain, self.conditioned.env
        if self._failure is not None:
            raise self._refusal(self._failure)
        if self._has_an_infinite_parameter():
            raise self._impossible(": an infinite value leaves them no likelihood")
        if self._may_vanish(env) and env.knows(chain.weight):
            weight = with_bases_joined(chain.weight)
            if env.precise(weight, 10) == 0:
                raise self._impossible("")
        if self.by_component and not self.laws[0].distribution.normalised:
            return self.has_proper_priors
        if not chain.rest or (len(chain.rest) > 1 and self.has_proper_priors):
            return True
        if self.region.stays_an_integral:
            return True  # The code divides by the mass, and fails where there is none.
        if self.region.computable:
            try:
                return bool(self.region.mass[0] > 0)
            except NoAnswerError:
                if not self.has_proper_priors:  # With them, chains can take over from quadrature.
                    raise
        return self.has_proper_priors

    def _has_an_infinite_parameter(self) -> bool:
        """A constant may be infinite as a bound, but no other parameter of a posterior may."""
        problem, env = self.conditioned.problem, self.conditioned.env
        parameters = [
            each
            for link in self.chain.links
            if isinstance(law := link.law.distribution, Family)
            for each in law.expressions
            if each not in law.support.expressions
        ]
        given = [*problem.values.values(), *(each.value for each in problem.summaries)]
        if not (any(map(has_infinity, given)) or Tuple(*parameters).has(oo, -oo)):
            return False
        known = (each for each in parameters if each.is_commutative and env.knows(each))
        return any(abs(env.precise(each, 10)) == float("inf") for each in known)

    @property
    def has_infinite_weight(self) -> bool:
        """If so, a kernel that is zero everywhere doesn't show that the data are impossible."""
        weight, env = self.chain.weight, self.conditioned.env
        if not (self.chain.rest and env.knows(weight)):
            return False
        try:
            return not abs(env.precise(weight, 10)) < float("inf")
        except NoAnswerError:
            return True

    def is_regular_at(self, env: Environment) -> bool:
        """Whether it is a chain of named families, under which the data are possible there."""
        return not (self._failure or self.chain.rest or self._may_vanish(env))

    def _may_vanish(self, env: Environment) -> bool:
        plain = all(isinstance(link.law.distribution, Family) for link in self.chain.links)
        # A formula that is written out may have any factor at all, such as t³.
        own = (law for unknown in self.unknowns for law in unknown.laws)
        laws = (*own, *(each.law for each in self.observations if each.law))
        plain &= not any(isinstance(law.distribution, Written) for law in laws)
        # A sum over a count's values, or an event's probability, is no product of plain powers.
        plain &= not any(unknown.prior.support.discrete for unknown in self.unknowns)
        plain &= all(
            each.variable in self.conditioned.problem.observed for each in self.observations
        )
        return not plain or self.chain.weight.has(Indicator) or self._has_a_zero_base(env)

    def _has_a_zero_base(self, env: Environment) -> bool:
        """Whether the weight has a power of a value that is 0, such as an exposure."""
        variables = self.conditioned.problem.variables
        unvalued = [name for name in variables if name not in env.values]
        for factor in Mul.make_args(self.chain.weight):
            body, plates = unnested(Product, factor)
            for power in Mul.make_args(body):
                if power.is_Pow and power.base == 0:
                    return True
                if power.is_Pow and uses(power.exp, *variables) and not power.base.is_number:
                    test = over(Product, Indicator(Ne(power.base, 0, evaluate=False)), plates)
                    if not uses(power.base, *unvalued) and env.knows(test) and not env.quick(test):
                        return True
        return False

    def _refusal(self, link: Link) -> Exception:
        outcome, name, env = link.outcome, link.law.variable, self.conditioned.env
        assert outcome is not None
        if outcome.divergent is None:
            return self._impossible(self._bounds_on(link))
        if len(self.chain.rest) == 1 and self.region.computable:
            try:
                _ = self.region.mass
            except ImproperError as error:
                return error
            except NoAnswerError:
                pass
        family, role, value = outcome.divergent
        shown = env.exact(value) if value.is_commutative else None
        fault = "is singular" if shown is None else f"is {shown}"
        remedy = "Use a proper prior, or more data."
        if self.has_proper_priors:
            remedy = (
                "These data make the likelihood unbounded. Check them, or cut the prior with `on`."
            )
        if not value.is_commutative:
            remedy = "Use a proper prior, or remove columns that are collinear."
        return ImproperError(
            f"The posterior of {name} can't be normalised: it has the form of a {family} "
            f"density in which {role} {fault}.",
            remedy,
        )

    def _bounds_on(self, link: Link) -> str:
        name, env = link.law.variable, self.conditioned.env
        whole = Interval(-oo, oo, link.law.distribution.support.discrete)
        if not link.law.subject.is_Symbol:
            return ""
        factors = [observation.factor for observation in self.observations]
        lower, upper = restrict(
            factors, name, whole, self.conditioned.facts.afresh()
        ).support.expressions
        ends = [(sign, end) for sign, end in (("≥", lower), ("≤", upper)) if end not in (oo, -oo)]
        known = [
            f"{name} {sign} {float(env.precise(end)):g}" for sign, end in ends if env.knows(end)
        ]
        return f": they need {' and '.join(known)}" if known else ""

    def _impossible(self, detail: str) -> DataError:
        names = ", ".join(map(str, self.names))
        data = [observation.variable for observation in self.observations]
        return DataError(
            f"No value of {names} that the prior allows can give these data{detail}.",
            "Check the data, or widen the prior.",
            self.conditioned.problem.lines.get(data[0]) if data else None,
        )

    @property
    def density(self) -> Expr:
        """The chain multiplied up again, which must be prior times likelihood."""
        links = (verify.density_of_law(link.law) for link in self.chain.links)
        return times(self.chain.weight, self.chain.kernel, *links, self.region.indicator)
