"""What the model says about the range of each name, before any question is asked.

A constant may take any value that its families allow. A flat prior covers the values that the
likelihood allows. Any other prior must stay within them, or the model is refused.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sympy import Basic, Expr, Ge, Gt, Le, Lt, Mul, S, Symbol, Tuple, log, oo, pi

from symbayes.algebra.conditions import Condition, whole
from symbayes.algebra.constraints import Constraint, Range
from symbayes.algebra.facts import Facts, Oracle
from symbayes.algebra.functions import Alias, Indicator
from symbayes.algebra.indexed import (
    Element,
    Plate,
    Plates,
    Product,
    indices_of,
    names_in,
    ordered,
    over,
    split_factors,
    substitute,
    uses,
    uses_of,
)
from symbayes.algebra.matrices import is_matrix, name_of
from symbayes.algebra.quick import compared
from symbayes.algebra.signs import ANY_INDEX
from symbayes.algebra.support import Interval, Points, PositiveDefinite, Simplex, Space, equal
from symbayes.engine.collecting.restrict import restrict
from symbayes.engine.collecting.sums import extreme_over
from symbayes.engine.extremes import (
    constant_parts,
    each_unknown_out,
    telling_values,
    values_at_ends,
)
from symbayes.engine.factors import widest_support
from symbayes.engine.inequalities import definite_in, inequalities_of
from symbayes.engine.written_ranges import needed_by
from symbayes.errors import ModelError
from symbayes.families.written import Flat, Written
from symbayes.model.demands import Parameter, parameters_of
from symbayes.model.problem import Law, Problem


@dataclass(frozen=True)
class Ranges:
    """`problem` has its flat priors cut to size. `guards` keep a law's parameters valid where
    that could be neither proved nor put into a prior's support."""

    problem: Problem
    facts: Facts
    guards: dict[Symbol, list[Expr]]


def find_ranges(problem: Problem, oracle: Oracle | None) -> Ranges:
    return _Finder(problem, oracle).run()


def support_facts(law: Law, facts: Facts) -> Facts:
    """What a draw's own support says of it, leaving out bounds that depend on an unknown."""
    support, subject = widest_support(law.distribution, facts), law.subject
    if support.discrete and not isinstance(support, Points):
        facts = facts.with_integers([law.variable])
    if isinstance(support, Space):
        each = Element(law.variable, *law.indices, ANY_INDEX)
        ranged = isinstance(support, Simplex) or support.discrete
        return facts.assuming([each >= 0 if support.discrete else each > 0]) if ranged else facts
    if isinstance(support, Points):
        if all(map(facts.is_integer, support.values)):
            facts = facts.with_integers([law.variable])
        if (hull := support.hull) is None:
            positive = all(facts.holds(value > 0) for value in support.values)
            return facts.assuming([subject > 0]) if positive else facts
        return facts.assuming([subject >= hull.lower, subject <= hull.upper])
    closed = bool(law.distribution.atoms)
    bounds = support.bounds_on(subject) if closed else support.interior(subject)
    if not support.discrete and support.lower != -oo and facts.holds(support.lower > 0):
        bounds += [subject > 0, Ge(log(subject), log(support.lower))]
    return facts.assuming(bounds, law.plates)


class _Finder:
    def __init__(self, problem: Problem, oracle: Oracle | None) -> None:
        self.problem = problem
        self.laws = list(problem.laws)
        self.facts = Facts(oracle, set(problem.variables) - set(problem.observed))
        self.guards: dict[Symbol, list[Expr]] = {}
        self.demands: list[Basic] = []

    def run(self) -> Ranges:
        demands = parameters_of(*self.laws)
        covariances = (matrix for each in demands for matrix in definite_in(each.constraint))
        self.facts = self.facts.within_model(self.problem.names - self.problem.indices, covariances)
        self._learn_constants(demands)
        self._learn_supports(law for law in self.laws if not isinstance(law.distribution, Flat))
        open_demands = [d for d in demands if not self.facts.is_constant(d.constraint.expression)]
        for demand in open_demands:
            self._fit_kind(demand.constraint, demand.law)
        self._wrap_angles()
        self._learn_supports(law for law in self.laws if isinstance(law.distribution, Flat))
        for demand in open_demands:
            self._keep_whole(demand.constraint, demand.law)
        for assumption in self.problem.assumptions:
            if assumption.is_Relational and not self.facts.is_constant(assumption):
                self._meet(assumption, None, "it")
        for law in self.problem.laws:
            self._fit_written(law)
            if _is_a_root_or_a_square(law.variable) and law.variable in self.facts.unknowns:
                self._meet(Ge(law.subject, 0), None, "it")
        for demand in _simplest_first(open_demands):
            for inequality in inequalities_of(demand.constraint):
                self._meet(inequality, demand.law, demand.constraint.role)
        assumptions = (*self.problem.assumptions, *self.demands)
        problem = replace(self.problem, laws=tuple(self.laws), assumptions=assumptions)
        return Ranges(problem, self.facts, self.guards)

    def _learn_constants(self, demands: Sequence[Parameter]) -> None:
        plates = [plate for law in self.laws for plate in law.plates]
        sizes = [size for shape in self.problem.shapes.values() for size in shape]
        never_empty = {*sizes, *(plate.size for plate in plates if plate.lower == 1)}
        sizes = list(dict.fromkeys([*sizes, *(plate.size for plate in plates)]))
        counts = [
            *sizes,
            *(d.constraint.expression for d in demands if d.constraint.range.is_whole),
        ]
        names = [name for name in (_name_of(size) for size in counts) if name is not None]
        facts = self.facts.with_integers([*names, *indices_of(plates)])
        # A later stretch such as 2..T may be empty, and so may a row of length T - first[i].
        never_empty = {s for s in never_empty if isinstance(s, Element) or not s.has(Element)}
        least = {size: int(size in never_empty) for size in sizes}
        facts = facts.assuming(size >= least[size] for size in sizes if facts.is_constant(size))
        facts = facts.assuming(a for a in self.problem.assumptions if facts.is_constant(a))
        for demand in _simplest_first(demands):
            if facts.is_constant(demand.constraint.expression):
                facts = facts.assuming(inequalities_of(demand.constraint), demand.law.plates)
        self.facts = facts

    def _learn_supports(self, laws: Iterable[Law]) -> None:
        for law in laws:
            siblings = {other.distribution.support for other in self.problem.laws_of(law.variable)}
            if len(siblings) == 1:
                self.facts = support_facts(law, self.facts)

    def _prior_of(self, name: Symbol) -> Law:
        return next(law for law in self.laws if law.variable == name)

    def _cut(self, prior: Law, support: Interval | Space) -> None:
        assert isinstance(prior.distribution, Flat)
        cut = replace(prior, distribution=replace(prior.distribution, on=support))
        self.laws[self.laws.index(prior)] = cut
        self.facts = support_facts(cut, self.facts)

    def _wrap_angles(self) -> None:
        """A flat prior on the centre of a law on the circle is flat on the circle."""
        for law in self.problem.laws:
            turn = law.distribution.support
            centre = (
                (turn.lower + turn.upper) / 2
                if isinstance(turn, Interval) and turn.periodic
                else None
            )
            if centre in self.facts.unknowns and self._prior_of(centre).distribution == Flat():
                self._cut(self._prior_of(centre), Interval(-pi, pi, periodic=True))

    def _fit_kind(self, constraint: Constraint, law: Law) -> None:
        """A count needs a prior on whole numbers, and probabilities need one on the simplex."""
        value = constraint.expression
        if constraint.range.is_whole and (smooth := self._smooth_unknowns(value)):
            raise self._conflict(smooth[0], law, constraint.role, "a whole number")
        name = _name_of(value)
        if name is None or name not in self.facts.unknowns:
            return
        prior = self._prior_of(name)
        support, flat = prior.distribution.support, isinstance(prior.distribution, Flat)
        if constraint.range.is_whole and not support.discrete:
            if not (flat and isinstance(support, Interval)):
                raise self._conflict(name, law, constraint.role, "a whole number")
            self._cut(prior, replace(support, discrete=True))
        kind = {Range.SIMPLEX: Simplex, Range.POSITIVE_DEFINITE: PositiveDefinite}.get(
            constraint.range
        )
        if kind is not None and isinstance(support, Space) and not isinstance(support, kind):
            if not flat:
                raise self._conflict(name, law, constraint.role, constraint.range.value)
            self._cut(prior, kind(support.size))

    def _keep_whole(self, constraint: Constraint, law: Law) -> None:
        """A formula in counts, such as c k, must be whole for each value that they can take."""
        value = constraint.expression
        if not constraint.range.is_whole or is_matrix(value) or self.facts.is_integer(value):
            return
        name = ordered(names_in(value) & self.facts.unknowns)[0]
        telling = each_unknown_out(value, self.laws, self.facts, telling_values)
        needed = constant_parts(value, self.facts) if telling is None else telling
        tests = [self._whole_throughout(part, law.plates) for part in dict.fromkeys(needed or ())]
        if needed is not None and all(self.facts.afresh().decide(t) is not False for t in tests):
            self.demands += [test for test in tests if test is not S.true]
        elif telling is not None:
            raise self._conflict(name, law, constraint.role, "a whole number")
        else:
            raise ModelError(
                f"In the law of {law.variable}, {constraint.role} could not be shown to be a "
                f"whole number for every {name}.",
                "Round it with `floor`.",
                law.line,
            )

    def _whole_throughout(self, value: Expr, plates: Plates) -> Basic:
        if value.is_Rational or self.facts.is_integer(value):
            return S(self.facts.is_integer(value))
        condition = Condition(whole(value)).under(plates)
        return equal(condition.indicator, S.One) if condition.plates else condition.test

    def _smooth_unknowns(self, value: Expr) -> list[Symbol]:
        """The unknowns with continuous priors in plain arithmetic, which is then seldom whole."""
        if value.is_Add or value.is_Mul or value.is_Pow:
            return [name for part in value.args for name in self._smooth_unknowns(part)]
        if (name := _name_of(value)) is None or name not in self.facts.unknowns:
            return []
        prior = self._prior_of(name).distribution
        return [] if prior.support.discrete or isinstance(prior, Flat) else [name]

    def _fit_written(self, law: Law) -> None:
        """Cut flat priors to where a written formula can be a density."""
        if not isinstance(law.distribution, Written):
            return
        flat = {each.variable for each in self.laws if isinstance(each.distribution, Flat)}
        if flat.isdisjoint(law.names - {law.variable}):
            return
        needs = [need for need in needed_by(law.distribution, self.facts) if need.is_Relational]
        for need in sorted(needs, key=lambda need: len(names_in(need))):
            factors = Mul.make_args(need.gts - need.lts)
            gap = Mul(*(factor for factor in factors if not self.facts.holds(factor >= 0)))
            gap = gap.base if gap.is_Pow and gap.exp.is_odd else gap
            names = {*names_in(gap)} & self.facts.unknowns
            if len(names) == 1 and names <= flat and not self.facts.holds(gap >= 0):
                order = Gt if isinstance(need, Gt | Lt) else Ge
                self._meet_by(names.pop(), order(gap, 0), law.plates)

    def _meet(self, inequality: Basic, law: Law | None, role: str) -> None:
        """Make an inequality on unknowns hold, by a prior's support or by the constants."""
        if not isinstance(inequality, Gt | Ge | Lt | Le):
            return
        gap, plates = inequality.gts - inequality.lts, law.plates if law else ()
        if self.facts.holds(compared(Ge, gap, 0)):
            return
        if gap.is_Pow and gap.exp.is_odd:
            return self._meet(Gt(gap.base, 0), law, role)
        if self.facts.is_constant(gap):
            self.facts = self.facts.assuming([inequality], plates)
            return
        outside, inside = split_factors(gap, *self.facts.unknowns)
        side = 1 if self.facts.holds(inside >= 0) else -1 if self.facts.holds(inside <= 0) else 0
        name, *others = ordered(names_in(gap) & self.facts.unknowns)
        met: bool | None
        if side:
            met = self._demand(side * outside, plates)
        else:
            met = None if others else self._meet_by(name, inequality, plates)
        if met is False:
            raise self._conflict(name, law, role, _wording(inequality))
        if met is None:
            guard = over(Product, Indicator(inequality), plates)
            self.guards.setdefault(law.variable if law else name, []).append(guard)

    def _meet_by(self, name: Symbol, inequality: Basic, plates: Plates) -> bool | None:
        prior = self._prior_of(name)
        use, *other_uses = uses_of(inequality, name)
        support = widest_support(prior.distribution, self.facts)
        if other_uses or isinstance(support, Space):
            return None
        x = name if use == name else Alias(use)
        places = dict(zip(prior.indices, use.args[1:], strict=False))
        if all(index.is_Symbol for index in places):
            support = support.mapped(lambda end: substitute(end, places))
        stated, inequality = inequality, substitute(inequality, {use: x})
        gap = inequality.gts - inequality.lts
        if isinstance(support, Points):
            return all(self._demand(substitute(gap, {x: v}), plates) for v in support.values)
        facts = self.facts.with_unknowns([x])
        outside = split_factors(gap, x)[0]
        if not facts.sign(outside):
            side = next((side for side in (1, -1) if self._demand(side * outside, plates)), None)
            if side is None:
                return None
            facts = self.facts.with_unknowns([x]).assuming([side * outside > 0])
        if isinstance(prior.distribution, Flat):
            if prior.plates and not self._binds_all(stated, use, prior, plates):
                return None
            test = over(Product, Indicator(inequality), () if prior.plates else plates)
            cut, left = restrict([test], x, support, facts)
            by_row = uses(Tuple(*cut.expressions), *indices_of(plates))
            own_row = plates == prior.plates and use.args[1:] == prior.indices
            if any(uses(factor, x) for factor in left) or (by_row and not own_row):
                return None
            self._cut(prior, cut)
            return True
        ends = None if support.discrete else values_at_ends(gap, x, support, facts)
        return None if ends is None else all(self._demand(end, plates) for end in ends)

    def _binds_all(self, inequality: Basic, use: Expr, prior: Law, plates: Plates) -> bool:
        """Whether it is demanded of every component: by a running index, a label, or one by one."""
        if not isinstance(use, Element):
            return True
        size = prior.plates[0].upper
        if use.indices[0].is_Integer and size.is_Integer and not prior.plates[1:]:
            constraints = (demand.constraint for demand in parameters_of(*self.laws))
            demanded = {each for constraint in constraints for each in inequalities_of(constraint)}
            entries = (Element(use.base, place + 1) for place in range(size))
            return all(substitute(inequality, {use: entry}) in demanded for entry in entries)
        ends = {plate.index: plate.ends for plate in plates}

        def covers(index: Expr, plate: Plate) -> bool:
            pairs = zip(ends.get(index, ()), plate.ends, strict=False)
            return index in ends and all(self.facts.decide(equal(*pair)) for pair in pairs)

        places = zip(use.indices, prior.plates, strict=False)
        return all(isinstance(index, Element) or covers(index, plate) for index, plate in places)

    def _demand(self, gap: Expr, plates: Plates) -> bool:
        """Take it that constants make the gap zero or more, unless their values say otherwise."""
        least = Ge(extreme_over(False, gap, plates, self.facts), 0)
        if self.facts.afresh().decide(least) is False:
            return False
        if not self.facts.holds(least):
            self.demands.append(least)
        self.facts = self.facts.assuming([Ge(gap, 0), least], plates)
        return True

    def _conflict(self, name: Symbol, law: Law | None, role: str, wanted: str) -> ModelError:
        where = f"{role} of {law.variable}" if law else str(name)
        return ModelError(
            f"The prior of {name} allows values for which {where} is not {wanted}.",
            f"Give {name} a prior within that range, for instance with `on (lower, upper)`, "
            "or check the constants.",
            self._prior_of(name).line,
        )


def _simplest_first(demands: Iterable[Parameter]) -> list[Parameter]:
    """What is learnt of one name then serves to prove what is demanded of several."""
    return sorted(demands, key=lambda demand: len(names_in(demand.constraint.expression)))


def _is_a_root_or_a_square(name: Symbol) -> bool:
    power = name.meaning.as_base_exp()[1] if isinstance(name, Alias) else S.One
    return bool(power.is_Rational and not power.is_odd)


def _name_of(value: Expr) -> Symbol | None:
    return name if (name := name_of(value)).is_Symbol else None


def _wording(inequality: Basic) -> str:
    if inequality.lts == 0:
        return "positive" if isinstance(inequality, Gt | Lt) else "zero or more"
    return f"at most {inequality.gts}" if inequality.gts.is_number else f"such that {inequality}"
