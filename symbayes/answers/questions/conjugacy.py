"""What the likelihood's statistics say: its conjugate family, and what the data are reduced to."""

from dataclasses import replace

from sympy import Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Element, Reduction, fresh, uses
from symbayes.algebra.kernel import Kernel, Square
from symbayes.algebra.matrices import Array, is_matrix, shape_of, without_shape
from symbayes.algebra.support import REALS, Interval, Space
from symbayes.answers.context import Context
from symbayes.answers.given import Given
from symbayes.answers.posterior.telling import told
from symbayes.answers.selfcheck import verify
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.engine.collecting.collect import collect
from symbayes.engine.integrate import Outcome
from symbayes.engine.narrate import Chainer, in_order
from symbayes.engine.recognise import Named, recognise
from symbayes.engine.steps import Purpose, Rule
from symbayes.errors import NoAnswerError
from symbayes.families.base import Distribution, Family
from symbayes.families.written import Flat, Written


def parameter_in(setting: Setting, target: Expr) -> Symbol:
    name = without_shape(target)
    if name not in setting.problem.variables or setting.unknown(name).plates:
        raise NoAnswerError("This is asked of one unknown that has a law of its own.")
    return name


def with_children_seen(context: Context, theta: Symbol, censoring: bool = True) -> Setting:
    """The setting in which the parameter's children, and all other parameters, are given."""
    problem = context.problem
    children = [law.variable for law in problem.laws if theta in law.names]
    seen = [name for name in children if name in problem.data] or children
    if not seen:
        raise NoAnswerError(f"No law depends on {theta}, so there is no likelihood.")
    if seen[0] in problem.data and problem.has_hidden_path(theta):
        raise NoAnswerError(f"Some of the data depend on {theta} through another unknown.")
    others = frozenset().union(*(law.names for n in (*seen, theta) for law in problem.laws_of(n)))
    events = tuple(event for event in problem.events if censoring and event.variable in seen)
    given = (others | {*seen}).intersection(problem.variables) - {
        theta,
        *(e.variable for e in events),
    }
    return context.setting(Given(frozenset(given), events=events))


def _likelihood(setting: Setting, target: Expr, trail: Trail) -> tuple[Kernel, Setting, Chainer]:
    """The likelihood's kernel, over all the values that it allows."""
    theta = parameter_in(setting, target)
    problem = setting.context.problem
    (prior,) = problem.laws_of(theta)
    whole = prior.distribution.support
    flat = Flat(whole if isinstance(whole, Space) else REALS)
    laws = tuple(replace(law, distribution=flat) if law == prior else law for law in problem.laws)
    local = with_children_seen(setting.context.for_problem(replace(problem, laws=laws)), theta)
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
    found = recognise(general, Facts(None, [parameter_in(setting, target)]))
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
    theta = parameter_in(setting, target)
    data = [o.variable for o in local.observations_of([theta])]
    if any(uses(statistic, *data) for statistic in kernel.terms):
        trail.message = "The data were not reduced: the whole sample is sufficient."
        return Tuple(*data)
    square = (kernel.square.centre, kernel.square.precision) if kernel.square else ()
    parts = (*kernel.terms.values(), *square, *kernel.support.expressions)
    return Tuple(*dict.fromkeys(s for part in parts for s in statistics_in(part, data)))


def statistics_in(node: Basic, data: list[Symbol]) -> list[Basic]:
    if not uses(node, *data):
        return []
    if isinstance(node, Reduction | Element | Array) or node.is_Symbol:
        return [node]
    return [statistic for arg in node.args for statistic in statistics_in(arg, data)]
