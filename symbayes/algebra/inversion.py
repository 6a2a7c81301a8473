"""One-to-one functions of a name: their inverses, directions and ranges."""

from dataclasses import dataclass

from sympy import Add, Expr, S, Symbol, atan, exp, log, oo, pi, tan

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Expit, Logit
from symbayes.algebra.indexed import uses
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.tidy import tidy

_INVERSES = {exp: log, log: exp, Expit: Logit, Logit: Expit, tan: atan, atan: tan}


@dataclass(frozen=True)
class _Line:
    slope: Expr
    offset: Expr
    direction: int

    def backward(self, value: Expr) -> Expr:
        return (value - self.offset) / self.slope

    def end(self, value: Expr) -> Expr:
        return self.direction * value if value in (oo, -oo) else self.slope * value + self.offset


@dataclass(frozen=True)
class _Power:
    """A power of a base whose sign is `side`."""

    exponent: Expr
    side: int
    rising: int

    @property
    def _parity(self) -> Expr:
        return S.One if self.side > 0 else S.NegativeOne**self.exponent

    @property
    def direction(self) -> int:
        return self.rising * self.side * int(self._parity)

    def backward(self, value: Expr) -> Expr:
        return self.side * (self._parity * value) ** (1 / self.exponent)

    def end(self, value: Expr) -> Expr:
        if value in (0, oo, -oo):
            return self._parity * oo if (value != 0) == (self.rising > 0) else S.Zero
        return value**self.exponent


@dataclass(frozen=True)
class _Function:
    function: type
    direction = 1

    def backward(self, value: Expr) -> Expr:
        return _INVERSES[self.function](value)

    def end(self, value: Expr) -> Expr:
        if self.function is tan and value in (pi / 2, -pi / 2):
            return value * oo
        return -oo if self.function is log and value == 0 else self.function(value)


_Stage = _Line | _Power | _Function


@dataclass(frozen=True)
class OneToOne:
    """A monotone function as a sequence of simple maps, the outermost first."""

    stages: tuple[_Stage, ...]

    @property
    def increasing(self) -> bool:
        return sum(stage.direction < 0 for stage in self.stages) % 2 == 0

    @property
    def straight(self) -> bool:
        return all(isinstance(stage, _Line) for stage in self.stages)

    def backward(self, value: Expr) -> Expr:
        for stage in self.stages:
            value = stage.backward(value)
        return value if self.straight else tidy(value)

    def image(self, lower: Expr, upper: Expr) -> tuple[Expr, Expr]:
        for stage in reversed(self.stages):
            lower, upper = (stage.end(lower), stage.end(upper))[:: stage.direction]
        return tidy(lower), tidy(upper)


def one_to_one(expression: Expr, name: Symbol, facts: Facts | None) -> OneToOne | None:
    """The expression as a monotone function of the name, if the facts show that it is one.

    Without facts every sign is taken to be positive where it is not plainly negative.
    """
    stages: list[_Stage] = []
    while expression != name:
        if (peeled := _peel(expression, name, facts)) is None:
            return None
        stage, expression = peeled
        stages.append(stage)
    return OneToOne(tuple(stages))


def invert(expression: Expr, name: Symbol, value: Expr) -> Expr | None:
    """Solve expression = value for the name, taking positive roots."""
    function = one_to_one(expression, name, None)
    return function and function.backward(value)


def _sign(expression: Expr, facts: Facts | None, strictly: bool) -> int:
    if facts is None:
        return -1 if expression.is_negative else 1
    return facts.sign(expression, strictly)


def _peel(node: Expr, name: Symbol, facts: Facts | None) -> tuple[_Stage, Expr] | None:
    if not uses(node, name):
        return None
    if isinstance(node, tan):
        # It rises only between two poles.
        within = (pi / 2 - side * node.args[0] >= 0 for side in (1, -1))
        if facts is None or not all(map(facts.holds, within)):
            return None
    if type(node) in _INVERSES:
        return _Function(type(node)), node.args[0]
    if node.is_Pow and not uses(node.base, name):
        return None if node.base.is_negative else (_Function(exp), node.exp * log(node.base))
    if node.is_Pow and not uses(node.exp, name):
        side, rising = _sign(node.base, facts, False), _sign(node.exp, facts, True)
        if not (side and rising) or (side < 0 and not node.exp.is_Integer):
            return None
        return _Power(node.exp, side, rising), node.base
    if not (node.is_Add or node.is_Mul):
        return None
    for core in _cores(node, name):
        if (line := slope_and_offset(node, core, name)) is not None:
            direction = _sign(line[0], facts, True)
            return (_Line(*line, direction), core) if direction else None
    simpler = _occurring_once(node, name)
    return None if simpler is None else _peel(simpler, name, facts)


def _cores(node: Expr, name: Symbol) -> list[Expr]:
    """The parts of which a sum or product might be a straight line, outermost first."""
    inner = [arg for arg in node.args if uses(arg, name)]
    if len(inner) == 1 and not inner[0].is_Add and not inner[0].is_Mul:
        return inner
    if node.is_Mul and len(inner) > 1:
        whole = node.func(*inner)
        return [] if whole == node else [whole]
    first = inner[0]
    return _cores(first, name) or [first] if first.is_Add or first.is_Mul else [first]


def _occurring_once(node: Expr, name: Symbol) -> Expr | None:
    """Rewrite (a u + b)/(c u + d) as a/c + (b - a d/c)/(c u + d), and log a - log b as one log."""
    logs = [term.as_coeff_Mul() for term in Add.make_args(node) if uses(term, name)]
    if len(logs) == 2 and all(isinstance(f, log) for _, f in logs) and logs[0][0] == -logs[1][0]:
        (scale, top), (_, bottom) = logs
        rest = node - scale * (top - bottom)
        return rest + scale * log(top.args[0] / bottom.args[0])
    top, bottom = node.as_numer_denom()
    for core in (name, *sorted(node.atoms(exp), key=str)):
        above, below = (slope_and_offset(part, core, name) for part in (top, bottom))
        if above and below and below[0] != 0 and uses(core, name):
            (a, b), (c, d) = above, below
            rewritten = a / c + tidy(b - a * d / c) / bottom
            return None if rewritten == node else rewritten
    return None
