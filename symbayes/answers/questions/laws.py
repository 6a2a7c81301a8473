"""Questions whose answer is a distribution."""

from sympy import Expr, Symbol

from symbayes.algebra.matrices import without_shape
from symbayes.answers.posterior.marginals import marginal_of
from symbayes.answers.posterior.network import network_of
from symbayes.answers.questions.conjugacy import conjugate_law
from symbayes.answers.questions.joints import joint_law
from symbayes.answers.questions.large_samples import asymptotic_law
from symbayes.answers.questions.limits import limit_law
from symbayes.answers.results import Method
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.engine.narrate import integral_over
from symbayes.errors import ImproperError, NoAnswerError
from symbayes.families.base import VALUE, Distribution
from symbayes.families.written import Written
from symbayes.model.questions import Ask, Kind


def law_asked(setting: Setting, ask: Ask, labels: tuple[Expr, ...], trail: Trail) -> Distribution:
    """`ask` has its definitions written out, and `labels` are its operands as they were typed."""
    if ask.kind is Kind.LIMIT:
        return limit_law(setting, ask, trail)
    if ask.kind is Kind.ASYMPTOTIC:
        return asymptotic_law(setting, ask, trail)
    if ask.kind is Kind.CONJUGATE_PRIOR:
        return conjugate_law(setting, ask.operands[0], trail)
    targets = ask.operands
    if not all(map(setting.unknowns_in, targets)):
        raise NoAnswerError("What is asked about is given, so it has no distribution here.")
    whole = without_shape(targets[0])
    if len(targets) > 1 or (
        setting.unknown_is_plated(whole) and not _as_one_vector(setting, whole)
    ):
        return joint_law(setting, targets, trail)
    return _scalar_law(setting, targets[0], labels[0], trail)


def _as_one_vector(setting: Setting, name: Symbol) -> bool:
    """Whether an indexed unknown was eliminated whole."""
    return any(law.variable == name and not law.plates for law in network_of(setting, name).laws)


def _scalar_law(setting: Setting, target: Expr, label: Expr, trail: Trail) -> Distribution:
    try:
        marginal = marginal_of(setting, target, label)
    except NoAnswerError as reason:
        improper = isinstance(reason.__cause__, ImproperError)
        if not improper or (own := _improper_prior(setting, target, trail)) is None:
            raise
        return own
    trail.follow(marginal.trail)
    if not marginal.proper:
        trail.message = "This is the posterior provided that it has finite mass."
    has_mass_one = marginal.distribution is not None and marginal.distribution.normalised
    if marginal.region is not None and marginal.region.computable and not has_mass_one:
        trail.weaken(Method.NUMERIC)
        mass, error = marginal.region.mass
        trail.estimate(1, float(error / mass))
    return marginal.distribution or _as_integral(setting, target)


def _improper_prior(setting: Setting, target: Expr, trail: Trail) -> Distribution | None:
    if target not in setting.groups or setting.observations_of(setting.groups[target]):
        return None
    law = setting.problem.laws_of(target)[0].distribution
    if len(setting.groups[target]) > 1:
        return None
    trail.derivations += setting.context.preludes.get(target, ())
    trail.message = "This prior is improper: it has no finite mass."
    return Written(law.density(VALUE), law.support, normalised=False)


def _as_integral(setting: Setting, target: Expr) -> Distribution:
    """A marginal whose other unknowns have no closed-form integral, left as that integral."""
    network = network_of(setting, target)
    region, x = network.region(network.expression), network.expression
    own = region.axes.get(x)
    if own is None or not all(region.axes.values()):
        raise NoAnswerError(
            "The distribution has no closed form. Its mean, quantiles and probabilities may "
            "still be asked for."
        )
    kernel = region.kernel
    for name, axis in region.axes.items():
        kernel = kernel if name == x else integral_over(kernel, name, axis)
    return Written.of(kernel, x, own, normalised=False)
