"""Integrals, derivatives, values at a point and Fisher information, from their syntax trees."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sympy import Expr, S, log

from symbayes.algebra.calculus import At, Slope
from symbayes.algebra.indexed import (
    Element,
    Integral,
    Plate,
    fresh,
    names_in,
    substitute,
    uses,
    uses_of,
)
from symbayes.algebra.inversion import invert
from symbayes.algebra.matrices import is_matrix, name_of, put_in
from symbayes.algebra.support import REALS, Interval
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.notation.formulas.asks import as_function_of_parameters
from symbayes.notation.formulas.cancelling import apart, may_not_be_real, note
from symbayes.notation.text.syntax import Tree, quoted

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder

OF_ONE = "the information is that of one observation"


def integral(builder: "Builder", call: Tree) -> Expr:
    """`integral(f for t in a..b)`. With only `for t`, it is over the support of `t`."""
    argument, *others = call.contents or (call,)
    if others or argument.kind != "repeated":
        raise call.error("An integral needs its variable.", "Write integral(f for t in 0..1).")
    body, *lists = argument.parts
    written, *inner = (item for each in lists for item in each.items)
    if inner:  # A later range may use the names before it.
        body = call._replace(parts=(argument._replace(parts=(body, *inner)),))
    known = builder.known
    variable, *ends = written.parts if written.is_a("relation", "in") else (written,)
    # A definition may hide the variable, and σ² may be one.
    written_out = replace(builder, written_out=True)
    name = builder.symbol(variable) if variable.kind == "name" else written_out.formula(variable)
    if isinstance(name, Element) and name.base in known.laws:
        own = builder.interval(ends[0]) if ends else known.laws[name.base][0].distribution.support
        if isinstance(own, Interval) and (ends or not own.discrete):
            return _over_an_entry(written_out.scalar(body), name, own, written)
    support = known.laws[name][0].distribution.support if name in known.laws else None
    is_whole_array = known.shape(name) and (
        (name in known.laws and known.choices.are_open)
        or (len(known.shape(name)) == 1 and not ends)
    )
    if not name.is_Symbol or (known.shape(name) and not is_whole_array):
        raise written.error(f"An integral over {quoted(variable)} can't be read.")
    if is_whole_array:
        support = REALS
    elif ends:
        support = builder.interval(ends[0])
    elif not isinstance(support, Interval) or support.discrete:
        raise written.error(f"The range of {name} is not known.", "Write its two ends.")
    plate = Plate(name, support.lower, support.upper)
    inside = [] if is_whole_array else [plate]
    integrand = (reader := apart(builder).within(inside)).scalar(body)
    # Single points bear on no integral.
    note(builder, (part for part in reader.cancelled or () if not uses(part, name)))
    if any(uses(known.written.get(other, S.One), name) for other in names_in(integrand)):
        integrand = (reader := apart(written_out).within(inside)).scalar(body)
    if any(may_not_be_real(part, plate) for part in reader.cancelled or ()):
        raise body.error(
            f"A root or a logarithm cancels here, but may have no value at some {name}.",
            "Write the integrand without it, or narrow the range.",
        )
    # The variable would be renamed, and a question depends on it without naming it.
    if integrand.has(Ask) and uses(plate.ends, name):
        raise written.error(f"The range of {name} uses {name} itself.", "Give that end a new name.")
    return Integral(integrand, *plate)


def _over_an_entry(integrand: Expr, entry: Element, support: Interval, written: Tree) -> Expr:
    """A new name takes the place of the entry, which must be the only one of its list there."""
    if uses_of(integrand, entry.base) != {entry}:
        raise written.error(f"An integral over {entry} can't be read.")
    name = fresh(f"{entry.base}_{'_'.join(map(str, entry.indices))}", names_in(integrand))
    is_worked = not integrand.has(Ask, Slope)
    body = substitute(integrand, {entry: name}) if is_worked else At(integrand, entry, name)
    return Integral(body, name, support.lower, support.upper)


def slope(builder: "Builder", call: Tree) -> Expr:
    body, variable = call.contents
    by = builder.formula(variable)
    if is_matrix(by):
        raise variable.error("A derivative by a vector or a matrix can't be read.")
    return Slope(builder.scalar(body), by)


def value_at(builder: "Builder", call: Tree) -> Expr:
    """A formula with values for some of its names, which may stand in a function, as in σ²."""
    builder = replace(builder, written_out=True)
    body, *pairs = map(builder.formula, call.contents)
    values = {}
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        name = old if isinstance(old, Element) else name_of(old)
        if not (name.is_Symbol or isinstance(name, Element)) and len(names := names_in(old)) == 1:
            (name,) = names
            new = invert(old, name, new)
        if new is None or is_matrix(old) != is_matrix(new) or not names_in(name):
            raise call.error("This formula can't be taken at that point.")
        values[name] = new
    if not body.has(Ask, Slope):
        return put_in(body, values) if any(map(is_matrix, pairs)) else substitute(body, values)
    if len(values) > 1 and any(uses(new, *values) for new in values.values()):
        raise call.error("This formula can't be taken at that point.")
    for name, new in values.items():
        body = At(body, name, new)
    return body


def information(builder: "Builder", call: Tree) -> Expr:
    """A document's I(θ): the Fisher information, of all the data or of one, or the observed."""
    known, (*trees, label) = builder.known, call.contents
    theta, *others = map(builder.scalar, trees)
    about = known.variables_in(theta) or names_in(theta)
    laws = [law for name in known.observed for law in known.laws[name] if law.names & {*about}]
    if not laws:
        raise call.error(f"No data depend on {theta}, so there is no information about it.")
    parents = [name for name in known.laws if any(name in law.names for law in laws)]
    data = dict.fromkeys(known.part(law.variable) for law in laws)
    density = Ask.of(Kind.DENSITY, *data, given=parents, scope=Scope.PRIOR)
    curvature = Slope(Slope(log(density), theta), theta)
    topic, note = ("information", str(label)), "the information is the observed one"
    if not others and known.choices.otherwise(("observed", *topic), note):
        return -curvature
    whole = as_function_of_parameters(builder, Ask.of(Kind.FISHER, theta, *others))
    is_a_sample = len(laws) == 1 and len(laws[0].plates) == 1
    size = str(label).strip('"').partition("_")[2]  # Iₙ is the sample's, and I₁ is one draw's.
    if is_a_sample and (
        size == "1" or (not size and known.choices.otherwise(topic, OF_ONE, False))
    ):
        return whole / laws[0].plates[0].size
    return whole
