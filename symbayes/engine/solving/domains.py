"""The values that a name may take, and how a condition narrows them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sympy import And, Basic, Expr, Ge, Gt, Le, Lt, Max, Min, Mul, S, Symbol, ceiling, floor, oo

from symbayes.algebra.breaks import Kind, breaks_of
from symbayes.algebra.conditions import Condition, whole, whole_subject
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Largest, Over, Product, Smallest, indices_of, over, uses
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.matrices import is_matrix, without_shape
from symbayes.algebra.nodes import Factors
from symbayes.algebra.quick import compared
from symbayes.algebra.support import Space, conjuncts
from symbayes.errors import NoAnswerError
from symbayes.model.conformity import uses_in


@dataclass(frozen=True)
class Domain:
    """An interval, the whole numbers in it, some listed `points`, or a `space` of arrays."""

    subject: Expr
    lower: Expr = -oo
    upper: Expr = oo
    closed: tuple[bool, bool] = (False, False)
    whole: bool = False
    points: tuple[Expr, ...] | None = None
    space: Space | None = None

    @staticmethod
    def written(written: Over) -> "Domain":
        subject, lower, upper, _ = written.args
        if written.brackets == "{}":
            return Domain(subject, points=tuple(dict.fromkeys(lower)))
        brackets = {"": "()", "..": "[]"}.get(written.brackets, written.brackets)
        closed = (brackets[0] == "[" and lower != -oo, brackets[1] == "]" and upper != oo)
        return Domain(subject, lower, upper, closed, written.brackets == "..")

    @property
    def name(self) -> Symbol:
        return without_shape(self.subject)

    @property
    def is_real(self) -> bool:
        return not (self.whole or self.points is not None or is_matrix(self.subject))

    def bounds_on(self, value: Expr, inside: bool = False) -> list[Basic]:
        """With `inside`, the ends of an interval of reals are left out."""
        low, high = (closed and not (inside and self.is_real) for closed in self.closed)
        found = [compared(Ge if low else Gt, value, self.lower)] if self.lower != -oo else []
        return found + (
            [compared(Le if high else Lt, value, self.upper)] if self.upper != oo else []
        )

    def narrowed(self, condition: Condition, facts: Facts) -> "Domain | None":
        """None unless the condition is a bound that is free of the facts' unknowns."""
        test, name = condition.test, self.name
        if whole_subject(test) == name:
            return replace(self, whole=True)
        if not isinstance(test, Ge | Gt | Le | Lt) or is_matrix(self.subject):
            return None
        line = slope_and_offset(test.gts - test.lts, name, name)
        side = line and facts.sign(line[0], strictly=True)
        if not (line and side) or any(uses(plate.ends, name) for plate in condition.plates):
            return None
        end = -line[1] / line[0]
        if uses(end, *indices_of(condition.plates)):
            end = over(Largest if side > 0 else Smallest, end, condition.plates)
        if not facts.is_constant(end):
            return None
        return self.bounded(end, side, isinstance(test, Ge | Le), facts)

    def bounded(self, end: Expr, side: int, closed: bool, facts: Facts) -> "Domain":
        """From below if `side` is 1, and from above if it is -1."""
        place = int(side < 0)
        old, was_closed = (self.lower, self.upper)[place], self.closed[place]
        if old == end:
            closed &= was_closed
        elif not old.is_infinite:
            if facts.decide(compared(Ge if closed else Gt, side * old, side * end)):
                return self
            if facts.decide(compared(Ge if was_closed else Gt, side * end, side * old)):
                pass
            elif closed and not was_closed:
                end = (Max if side > 0 else Min)(old, end, evaluate=False)
            else:
                end, closed = (
                    (Max if side > 0 else Min)(old, end, evaluate=False),
                    closed and was_closed,
                )
        ends = (closed, self.closed[1]) if side > 0 else (self.closed[0], closed)
        return replace(self, closed=ends, **{"upper" if place else "lower": end})

    def _allows(self, value: Expr, facts: Facts) -> bool:
        tests = [*self.bounds_on(value), *[whole(value)] * self.whole]
        return facts.insist(And(*tests))

    def counted(self, facts: Facts) -> "Domain":
        """Those of the listed points that are allowed, or whole numbers by the first and last."""
        if self.points is not None:
            return replace(self, points=tuple(at for at in self.points if self._allows(at, facts)))
        if not self.whole:
            return self
        lower, upper = self.lower, self.upper
        if lower != -oo:
            lower = ceiling(lower) if self.closed[0] else floor(lower) + 1
        if upper != oo:
            upper = floor(upper) if self.closed[1] else ceiling(upper) - 1
        lower, upper = facts.resolve(S(lower)), facts.resolve(S(upper))
        return replace(self, lower=lower, upper=upper, closed=(lower != -oo, upper != oo))


@dataclass(frozen=True)
class Region:
    """The domains of some names, and the conditions that are no bound on one of them alone."""

    domains: tuple[Domain, ...]
    others: tuple[Condition, ...] = ()

    @property
    def names(self) -> list[Symbol]:
        return [domain.name for domain in self.domains]

    def facts(self, around: Facts, inside: bool = True) -> Facts:
        bounds = (test for d in self.domains for test in d.bounds_on(d.name, inside))
        whole = (domain.name for domain in self.domains if domain.whole)
        return around.with_unknowns(self.names).with_integers(whole).assuming(bounds)

    def require_values(self, around: Facts) -> None:
        """That no range is empty, since anything could be proved inside one that is."""
        for domain in self.domains:
            ends = domain.lower, domain.upper
            is_endless = any(end.is_infinite for end in ends)
            in_order = S.true if is_endless else compared(Le if all(domain.closed) else Lt, *ends)
            if domain.points == () or not around.insist(in_order):
                raise NoAnswerError(f"The model allows no value of {domain.name} in that range.")

    def where(self, conditions: Iterable[Condition], around: Facts) -> "Region":
        """The part in which the conditions hold."""
        domains, left = list(self.domains), list(self.others)
        facts = around.with_unknowns(self.names)
        for condition in (each for each in conditions if uses(each.indicator, *self.names)):
            for place, domain in enumerate(domains):
                if (narrower := domain.narrowed(condition, facts)) is not None:
                    domains[place] = narrower
                    break
            else:
                left.append(condition)
        region = Region(tuple(domain.counted(around) for domain in domains))
        # The facts around may have learnt a condition from the very demand that it is.
        plain = region.facts(Facts(), inside=False)
        others = (each for each in dict.fromkeys(left) if not plain.holds(each.test))
        return replace(region, others=tuple(others))


def where_real(formula: Basic) -> Iterator[Condition]:
    """What keeps each log and each root in the formula real."""
    for use in uses_in(formula):
        for test, kind in () if use.guarded else breaks_of(use.node):
            if kind is Kind.BRANCH and not (use.node.is_Pow and use.node.base.is_Pow):
                is_root = use.node.is_Pow and not use.node.exp.is_negative
                test = Ge(*test.args, evaluate=False) if is_root else test
                yield Condition(test).under(use.plates)


def without_cutoffs(formula: Expr, worthless: Sequence[Expr]) -> tuple[Expr, list[Condition]]:
    """The formula where it is not cut off, and the conditions for that.

    It is cut off by a case whose value is `worthless`, and by an indicator if 0 is so.
    """
    if isinstance(formula, When):
        test, then, otherwise = formula.args
        if otherwise in worthless or then in worthless:
            test, kept = (test, then) if otherwise in worthless else (~test, otherwise)
            rest, conditions = without_cutoffs(kept, worthless)
            return rest, [*map(Condition, conjuncts(test)), *conditions]
    if S.Zero not in worthless:
        return formula, []
    if isinstance(formula, Indicator):
        return S.One, [*map(Condition, conjuncts(formula.condition))]
    if isinstance(formula, Product):
        body, conditions = without_cutoffs(formula.body, worthless)
        rest = S.One if body == 1 else Product(body, *formula.plate)
        return rest, [condition.under([formula.plate]) for condition in conditions]
    if isinstance(formula, Mul | Factors):
        parts = [without_cutoffs(factor, worthless) for factor in formula.args]
        return Mul(*(rest for rest, _ in parts)), [c for _, each in parts for c in each]
    return formula, []
