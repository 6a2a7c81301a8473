"""What the likelihood's statistics say: its conjugate family, and what the data are reduced to."""

from dataclasses import replace

from sympy import Add, Basic, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Element, Reduction, fresh, names_in, total, uses
from symbayes.algebra.kernel import Kernel, Square
from symbayes.algebra.matrices import Array, is_matrix, shape_of
from symbayes.algebra.support import REALS, Interval, Space
from symbayes.algebra.tidy import has_minus_sign, is_zero, length, tidy
from symbayes.answers import verify
from symbayes.answers.cluster import cluster_of
from symbayes.answers.context import Context
from symbayes.answers.given import Given
from symbayes.answers.results import WeightedAverage
from symbayes.answers.setting import Setting
from symbayes.answers.telling import told
from symbayes.answers.trail import Trail
from symbayes.engine.collect import collect
from symbayes.engine.integrate import Outcome
from symbayes.engine.narrate import Chainer, in_order
from symbayes.engine.recognise import Named, recognise
from symbayes.engine.steps import Purpose, Rule
from symbayes.errors import NoAnswerError
from symbayes.families.base import Distribution, Family
from symbayes.families.dirichlet import Dirichlet
from symbayes.families.written import Flat, Written


def _parameter(setting: Setting, target: Expr) -> Symbol:
    name = target.name if isinstance(target, Array) else target
    if name not in setting.problem.variables or setting.unknown(name).plates:
        raise NoAnswerError("This is asked of one unknown that has a law of its own.")
    return name


def _with_children_seen(context: Context, theta: Symbol) -> Setting:
    """The setting in which the parameter's children, and all other parameters, are given."""
    problem = context.problem
    children = [law.variable for law in problem.laws if theta in law.names]
    seen = [name for name in children if name in problem.data] or children
    if not seen:
        raise NoAnswerError(f"No law depends on {theta}, so there is no likelihood.")
    others = frozenset().union(*(law.names for n in (*seen, theta) for law in problem.laws_of(n)))
    events = tuple(event for event in problem.events if event.variable in seen)
    given = (others | {*seen}).intersection(problem.variables) - {
        theta,
        *(e.variable for e in events),
    }
    return context.setting(Given(frozenset(given), events=events))


def _likelihood(setting: Setting, target: Expr, trail: Trail) -> tuple[Kernel, Setting, Chainer]:
    """The likelihood's kernel, over all the values that it allows."""
    theta = _parameter(setting, target)
    problem = setting.context.problem
    (prior,) = problem.laws_of(theta)
    whole = prior.distribution.support
    flat = Flat(whole if isinstance(whole, Space) else REALS)
    laws = tuple(replace(law, distribution=flat) if law == prior else law for law in problem.laws)
    local = _with_children_seen(setting.context.for_problem(replace(problem, laws=laws)), theta)
    observations = local.observations_of([theta])
    factors = [observation.factor for observation in observations]
    support = local.problem.laws_of(theta)[0].distribution.support
    kernel = collect(factors, prior.subject, support, local.facts.afresh())
    if kernel is None:
        raise NoAnswerError(f"No value of {theta} can give these data.")
    chainer = Chainer(in_order([observation.label for observation in observations]))
    subject = chainer.last
    chainer.add(Rule.WRITE_OUT, True, in_order(factors))
    chainer.drop_constants(factors, theta)
    chainer.collect(Outcome(None, None, kernel, factors=tuple(factors)), None)
    trail.derivations.append(told(local, Purpose.LIKELIHOOD, subject, chainer))
    trail.checked &= verify.proportional(local, theta, kernel)
    return kernel, local, chainer


def conjugate_law(setting: Setting, target: Expr, trail: Trail) -> Distribution:
    """The family whose kernel has the likelihood's statistics, with free coefficients."""
    kernel, local, _ = _likelihood(setting, target, trail)
    data, taken = local.problem.data + local.problem.observed, set(setting.problem.names)
    if any(uses(statistic, *data) for statistic in kernel.terms):
        raise NoAnswerError(
            "The data don't enter through a fixed number of statistics, so no family with a "
            "fixed number of parameters is conjugate."
        )

    def letter(name: str, like: Expr = S.One) -> Expr:
        symbol = fresh(name, taken)
        taken.add(symbol)
        rows, columns = shape_of(like)
        return Array(symbol, rows, columns, columns != 1) if is_matrix(like) else symbol

    support = kernel.support
    if isinstance(support, Interval):
        ends = zip(support.expressions, "lu", strict=True)
        lower, upper = (letter(name) if uses(end, *data) else end for end, name in ends)
        support = replace(support, lower=lower, upper=upper)
    terms = {s: letter(f"c_{k}", c) for k, (s, c) in enumerate(kernel.terms.items(), 1)}
    square = kernel.square and Square(
        kernel.square.basis,
        letter("tau_0", kernel.square.precision),
        letter("m_0", kernel.square.centre),
    )
    general = Kernel(kernel.variable, support, S.One, terms, square)
    found = recognise(general, Facts(None, [_parameter(setting, target)]))
    if (
        not isinstance(found, Named)
        or not isinstance(member := found.distribution, Family)
        or not member.name
    ):
        return Written.of(general.expression, kernel.variable, support, normalised=False)
    bounds = support.expressions if isinstance(support, Interval) else ()
    keep = set(bounds) | ({square.precision, square.centre} if square and not terms else set())
    letters = iter(("a_0", "b_0", "c_0"))
    given = {k: v if v in keep else letter(next(letters), v) for k, v in member.given.items()}
    return type(member)(**given, **member.chosen)


def sufficient_statistics(setting: Setting, target: Expr, trail: Trail) -> Expr:
    kernel, local, _ = _likelihood(setting, target, trail)
    theta = _parameter(setting, target)
    data = [o.variable for o in local.observations_of([theta])]
    if any(uses(statistic, *data) for statistic in kernel.terms):
        trail.message = "The data were not reduced: the whole sample is sufficient."
        return Tuple(*data)
    square = (kernel.square.centre, kernel.square.precision) if kernel.square else ()
    parts = (*kernel.terms.values(), *square, *kernel.support.expressions)
    return Tuple(*dict.fromkeys(s for part in parts for s in _statistics_in(part, data)))


def _statistics_in(node: Basic, data: list[Symbol]) -> list[Basic]:
    if not uses(node, *data):
        return []
    if isinstance(node, Reduction | Element | Array) or node.is_Symbol:
        return [node]
    return [statistic for arg in node.args for statistic in _statistics_in(arg, data)]


def _counting(
    prior: Distribution, posterior: Distribution, data: tuple[Symbol, ...]
) -> tuple[Expr, Expr] | None:
    """The prior's value of the parameter that counts observations, and what the data add to it."""
    if not isinstance(posterior, Family) or not isinstance(prior, type(posterior)):
        return None
    for key in ("precision", "concentration", *posterior.readings[0]):
        before, after = getattr(prior, key, None), getattr(posterior, key, None)
        if before is None or is_matrix(before) or before.is_Piecewise:
            continue
        gain = after - before
        gain = tidy(gain) if uses(gain, *data) else gain
        if gain != 0 and not _statistics_in(gain, list(data)) and not is_zero(gain):
            return before, gain
    return None


def prior_sample_size(setting: Setting, target: Expr, trail: Trail) -> Expr:
    theta = _parameter(setting, target)
    local = _with_children_seen(setting.context, theta)
    cluster = cluster_of(local, theta)
    laws = [law for o in cluster.observations for law in local.problem.laws_of(o.variable)]
    link = cluster.chain.links[0] if cluster.chain.links else None
    prior = (
        _as_member(cluster.unknowns[0].prior, link.law.distribution, theta, local) if link else None
    )
    if link and isinstance(prior, Dirichlet) and isinstance(link.law.distribution, Dirichlet):
        # Each observation adds one to one of the concentrations.
        return prior.concentration
    counting = (
        link
        and prior
        and _counting(prior, link.law.distribution, tuple(each.variable for each in laws))
    )
    if not counting:
        raise NoAnswerError(
            "The prior is not conjugate, so it is worth no fixed number of observations."
        )
    trail.follow(cluster.trail)
    size = Add(*(total(law.distribution.parameters.get("n", S.One), law.plates) for law in laws))
    return tidy(counting[0] * size / counting[1])


def _as_member(
    prior: Distribution, posterior: Distribution, theta: Symbol, setting: Setting
) -> Distribution | None:
    """The prior as a member of the posterior's family, as Uniform(0, 1) is Beta(1, 1)."""
    if isinstance(prior, type(posterior)) or not isinstance(posterior, Family):
        return prior
    if not isinstance(prior.support, Interval) or prior.support != posterior.support:
        return None
    kernel = collect([prior.density(theta)], theta, prior.support, setting.facts.afresh())
    match = type(posterior).recognise(kernel) if kernel else None
    return match.distribution if match else None


def weighted_average(setting: Setting, target: Expr) -> WeightedAverage | None:
    """The posterior mean as a compromise between the data and the prior, where it is one."""
    if target not in setting.groups or len(setting.groups[target]) > 1:
        return None
    cluster = cluster_of(setting, target)
    if not cluster.chain.links or not cluster.observations or cluster.unknowns[0].plates:
        return None
    prior, posterior = cluster.unknowns[0].prior, cluster.chain.links[0].law.distribution
    data = tuple(observation.variable for observation in cluster.observations)
    counting = _counting(prior, posterior, data)
    if counting is None or posterior.mean is None or posterior.mean.has(S.Infinity, S.NaN):
        return None
    below = (
        part for part in Mul.make_args(posterior.mean) if has_minus_sign(part.as_base_exp()[1])
    )
    if any(uses(part, *data) and uses(part, *prior.names) for part in below):
        return None
    before, gain = counting
    estimate = tidy((posterior.mean * (before + gain) - before * prior.mean) / gain)
    if (
        not names_in(estimate).isdisjoint(prior.names)
        or length(estimate) > 10
        or not uses(estimate, *data)
    ):
        return None
    return WeightedAverage(estimate, prior.mean, gain / (before + gain))
