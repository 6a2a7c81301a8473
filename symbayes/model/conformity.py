"""What an expression demands of the sizes of its arrays."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from sympy import Basic, Expr, Symbol

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Plate, Reduction, names_in, ordered, substitute
from symbayes.algebra.matrices import (
    Det,
    Inverse,
    Trace,
    is_matrix,
    scalar_and_word,
    shape_of,
)
from symbayes.families.base import Distribution, Family
from symbayes.families.joint import Joint
from symbayes.families.mixture import Mixture
from symbayes.families.truncated import Truncated


class Use(NamedTuple):
    """A node, with the plates around it. A guarded one counts only where a condition holds."""

    node: Basic
    plates: tuple[Plate, ...]
    guarded: bool = False


def uses_in(node: Basic, plates: tuple[Plate, ...] = (), guarded: bool = False) -> Iterator[Use]:
    """Every node that has parts, outermost first."""
    if not node.args:
        return
    yield Use(node, plates, guarded)
    if isinstance(node, Reduction):
        yield from uses_in(node.body, (*plates, node.plate), guarded)
        parts = node.args[2:]
    else:
        parts = node.args
    masked = node.is_Mul and any(isinstance(part, Indicator) for part in parts)
    for part in parts:
        yield from uses_in(part, plates, guarded or masked or isinstance(node, When))


def equal_sizes(node: Basic) -> Iterator[tuple[Expr, Expr]]:
    """The pairs of sizes that must be equal for this one operation to make sense."""
    if isinstance(node, Inverse | Det | Trace):
        yield shape_of(node.args[0])
    elif node.is_Mul and is_matrix(node):
        for left, right in pairwise(scalar_and_word(node)[1]):
            yield shape_of(left)[1], shape_of(right)[0]
    elif node.is_Pow and is_matrix(node):
        yield shape_of(node.base)
    elif node.is_Add or node.is_Relational:
        for left, right in pairwise(filter(is_matrix, node.args)):
            yield from zip(shape_of(left), shape_of(right), strict=True)


def families_in(distribution: Distribution) -> list[Family]:
    """The named families that a law is made from."""
    if isinstance(distribution, Truncated):
        return families_in(distribution.base)
    if isinstance(distribution, Mixture):
        return [family for part in distribution.components for family in families_in(part)]
    if isinstance(distribution, Joint):
        return [family for part in distribution.parts for family in families_in(part.distribution)]
    return [distribution] if isinstance(distribution, Family) else []


def equal_argument_sizes(family: Family) -> Iterator[tuple[Expr, Expr]]:
    """A family's vector and matrix arguments all have one dimension."""
    arrays = [
        (family.given[key], rank) for key, rank in family.ranks.items() if key in family.given
    ]
    yield from pairwise(
        size for array, rank in arrays if is_matrix(array) for size in shape_of(array)[:rank]
    )


def reach(index: Expr, plates: tuple[Plate, ...]) -> tuple[Expr, Expr] | None:
    """The first and last value of an index that is fixed, or is a plate's index plus a constant."""
    by_index = {plate.index: plate for plate in plates}
    if index in by_index:
        return by_index[index][1:]
    running = [by_index[name] for name in ordered(names_in(index)) if name in by_index]
    if not running:
        return index, index
    plate = running[0]
    offset = index - plate.index
    if not names_in(offset).isdisjoint(by_index):
        return None
    return plate.lower + offset, plate.upper + offset


def worked_out(size: Expr, values: Mapping[Symbol, object]) -> Expr:
    """The size with every known number put in."""
    known = {name: values[name] for name in names_in(size) if isinstance(values.get(name), Expr)}
    return substitute(size, known) if known else size


def is_below(first: Expr, second: Expr) -> bool:
    """Whether they differ by a number, so that `first` is less whatever their names stand for."""
    if first == second or names_in(first) != names_in(second):
        return False
    return bool((first - second).is_negative)
