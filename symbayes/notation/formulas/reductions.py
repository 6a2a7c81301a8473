"""Sums, means and their kin, over data or over a range."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import prod
from typing import TYPE_CHECKING

from sympy import Expr, Max, Min, S, Symbol, Tuple, sqrt

from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.algebra.indexed import Element, Plate
from symbayes.algebra.matrices import name_and_indices
from symbayes.algebra.support import Interval
from symbayes.errors import ModelError
from symbayes.model.conformity import uses_in
from symbayes.model.questions import Ask
from symbayes.notation.formulas.cancelling import apart, note_over
from symbayes.notation.limits import MOST_ALTERNATIVES, at_most
from symbayes.notation.text.syntax import Tree, quoted

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder

Terms = tuple[Expr, tuple[Plate, ...]]

NODES = {"sum": ix.Total, "prod": ix.Product, "min": ix.Smallest, "max": ix.Largest}
_OF_A_LAW = {"mean": "E", "sample_var": "Var", "sample_sd": "SD"}
_ANY_ENTRY = Symbol("any entry")


def reduction(builder: "Builder", call: Tree) -> Expr:
    arguments = call.contents
    if len(arguments) == 1:
        return reduced(builder, call.text, arguments[0])
    if call.text not in ("min", "max") or not arguments:
        raise call.error(f"{call.text} takes one argument.", f"Write {call.text}(x).")
    at_most(MOST_ALTERNATIVES, len(arguments), f"arguments of {call.text}")
    parts = [builder.formula(argument) for argument in arguments]
    parts = [
        reduced(builder, call.text, tree) if mx.is_matrix(part) else part
        for part, tree in zip(parts, arguments, strict=True)
    ]
    try:
        return (Min if call.text == "min" else Max)(*parts)
    except ValueError:
        raise ModelError("Only real numbers can be compared.", "Check the arguments.") from None


def reduced(builder: "Builder", word: str, argument: Tree) -> Expr:
    inner = replace(apart(builder), elementwise=None)
    body, plates = _terms(inner, word, argument)
    each = {_ANY_ENTRY: plates[0].index} if plates else {}
    note_over(builder, (ix.substitute(part, each) for part in inner.cancelled or ()), plates)
    if mx.is_matrix(body) and word not in ("sum", "mean", "sample_cov"):
        raise ModelError(f"{word} needs numbers, but each term here is a vector or a matrix.")
    if word in NODES:
        return ix.over(NODES[word], body, plates)
    count = _count(plates)
    average = (
        ix.Mean(body, *plates[0]) if len(plates) == 1 else ix.over(ix.Total, body, plates) / count
    )
    if word == "mean":
        return average
    gap = body - average
    spread = mx.multiply(gap, mx.transpose(gap)) if mx.is_matrix(gap) else gap**2
    variance = ix.over(ix.Total, spread, plates) / (count - 1)
    return sqrt(variance) if word == "sample_sd" else variance


def _count(plates: Sequence[Plate]) -> Expr:
    if any(ix.uses(inner.size, outer.index) for outer in plates for inner in plates):
        return ix.over(ix.Total, S.One, plates)
    return prod(plate.size for plate in plates)


def _terms(builder: "Builder", word: str, argument: Tree) -> Terms:
    if argument.kind == "repeated":
        plates = builder.plates(argument.parts[1:])
        return builder.within(plates).formula(argument.parts[0]), plates
    if argument.kind == "given" and word in _OF_A_LAW:
        raise argument.error(f"{word} takes no condition.", _question_instead(word, argument))
    if argument.bare.kind in ("name", "element"):
        whole = builder.formula(argument)
    elif terms := _entry_by_entry(builder, argument):
        return terms
    else:
        whole = builder.formula(argument)
    name, indices = name_and_indices(whole)
    if len(builder.known.shapes.get(name, ())) > len(indices) and name not in builder.known.written:
        # Sums over a law's plate cancel against the mean only if it has that plate's index.
        liked = builder.known.usual_indices.get(name, ()) if word == "mean" else ()
        return _draws(builder, name, indices, liked)
    whole = builder.known.written_out(whole)
    if not mx.is_matrix(whole) or mx.shape_of(whole)[1] != 1:
        remedy = "Give a name that has an index, or a range, as in sum(x[i]^2 for i in 1..n)."
        if word in _OF_A_LAW and builder.known.variables_in(whole):
            remedy = _question_instead(word, argument)
        raise ModelError(f"A list is needed here, but {quoted(argument)} is none.", remedy)
    plate = plate_of(builder, mx.shape_of(whole)[0], ix.names_in(whole))
    return mx.entry(whole, plate.index), (plate,)


def _question_instead(word: str, argument: Tree) -> str:
    question = f"{_OF_A_LAW[word]}({quoted(argument)[1:-1]})"
    return f"{word}(…) is for data. For a distribution, write `{question}`."


def _draws(
    builder: "Builder", name: Symbol, indices: tuple[Expr, ...], liked: Sequence[Expr] = ()
) -> Terms:
    """Every entry of an array, or each row if its law draws whole rows."""
    known = builder.known
    own = known.laws[name][0].indices if name in known.laws else ()
    count = len(own) if len(own) > len(indices) else len(known.shape(name))
    plates: list[Plate] = []
    while len(indices) < count:
        taken = ix.names_in(Tuple(*indices))
        size = known.sizes_after(name, indices)[0]
        plate = plate_of(builder, size, taken, (own or liked)[len(indices) :])
        plates.append(plate)
        indices += (plate.index,)
    return known.part(name, indices), tuple(plates)


def plate_of(
    builder: "Builder", size: Expr, taken: frozenset[Symbol], liked: Sequence[Expr] = ()
) -> Plate:
    """A range from 1, with the index that the model uses for it if that one is free."""
    known = builder.known
    taken = taken | ix.names_in(size)
    usual = chain(liked[:1], (p.index for p in known.plates.values() if p.upper == size))
    index = next((i for i in usual if i.is_Symbol and i not in taken), None)
    if index is None:
        letters = (Symbol(letter) for letter in "ijklrsuv" if known.find(letter))
        others = [name for name in letters if name not in known.plates]
        index = ix.fresh_index([*taken, *others], "ijklrsuv")
    return Plate(index, S.One, size)


def _entry_by_entry(builder: "Builder", argument: Tree) -> Terms | None:
    """The terms of `sum((x - mu)^2)`, in which each vector stands for one of its entries."""
    if any(sign in ("@", "'") for tree in argument.walk() for sign in tree.signs):
        return None
    body = replace(builder, elementwise=_ANY_ENTRY).formula(argument)
    size = size_along(builder, _ANY_ENTRY, [body])
    if size is None:
        return None
    for each in body.atoms(mx.Entry):
        answer, index, _ = each.args
        own = mx.shape_of(answer)[0]
        if index == _ANY_ENTRY and own != size and Tuple(own, size).has(mx.Length):
            # The product has no value unless the answer turns out to have this size.
            body = body.xreplace({each: mx.Entry(mx.Eye(size) * answer, index, 1)})
    plate = plate_of(builder, size, ix.names_in(body))
    return ix.substitute(body, {_ANY_ENTRY: plate.index}), (plate,)


def size_along(builder: "Builder", index: Symbol, terms: Sequence[Expr]) -> Expr | None:
    """The size of the first axis on which the index stands."""
    for term in terms:
        for node, plates, _ in uses_in(term):
            if isinstance(node, Element) and index in node.indices:
                before = node.indices[: node.indices.index(index)]
                if all(plate.index != index for plate in plates):
                    return next(iter(builder.known.sizes_after(node.base, before)), None)
    entries = (use.node for term in terms for use in uses_in(term))
    answers = (e.args[0] for e in entries if isinstance(e, mx.Entry) and e.args[1] == index)
    return next((mx.shape_of(answer)[0] for answer in answers if answer.has(Ask)), None)


def _index(builder: "Builder", written: Tree) -> Symbol:
    return builder.symbol(written.parts[0] if written.kind == "relation" else written)


def under(builder: "Builder", part: Tree) -> "Builder":
    """The builder for the factors after this part, which may be an operator with indices."""
    if part.kind != "operator":
        return builder
    indices = {_index(builder, written) for written in part.contents}
    # A definition may hide the variable that is summed over.
    is_hidden = builder.known.in_document and not indices.isdisjoint(builder.known.laws)
    return replace(
        builder, bound=builder.bound | indices, written_out=builder.written_out or is_hidden
    )


def ranges_of(builder: "Builder", operator: Tree, after: Sequence[Expr]) -> tuple[Plate, ...]:
    r"""The ranges of a `\sum`. What it doesn't say is taken from the model."""
    written = operator.contents
    if written and all(tree.kind == "relation" for tree in written):
        return builder.plates(written)
    indices = [_index(builder, tree) for tree in written] or _free_indices(builder, after)
    plates = []
    for index in indices:
        size = size_along(builder, index, after)
        laws = builder.known.laws.get(index, [])
        if laws and isinstance(on := laws[0].distribution.support, Interval) and on.discrete:
            plates.append(Plate(index, on.lower, on.upper))
            continue
        if size is None and index not in builder.known.plates:
            raise operator.error(f"The range of {index} is not known.", "Write its two ends.")
        plates.append(builder.known.plates[index] if size is None else Plate(index, S.One, size))
    if not plates:
        raise operator.error(f"This \\{operator.text} has no index.", "Write one, with its range.")
    return tuple(plates)


def _free_indices(builder: "Builder", terms: Sequence[Expr]) -> list[Symbol]:
    """The indices of the first term that has any which nothing binds."""
    known = builder.known
    for term in terms:
        free = ix.names_in(term) - builder.bound
        elements = (use.node for use in uses_in(term) if isinstance(use.node, Element))
        indices = dict.fromkeys(i for element in elements for i in element.indices if i in free)
        if found := [i for i in indices if i in known.plates or known.find(i.name) is None]:
            return found
    return []


def note_open_sums(builder: "Builder", trees: Sequence[Tree], terms: Sequence[Expr]) -> None:
    """In `Σ_j a_j + c_j` the sum ends at the plus, but its author may well mean both terms."""
    for place, (tree, term) in enumerate(zip(trees, terms, strict=True)):
        if any(part.kind == "operator" for part in (tree, *tree.parts)):
            indices = (total.plate.index for total in term.atoms(ix.Total))
            if ix.uses(Tuple(*terms[place + 1 :]), *indices):
                builder.known.choices.note("a sum ends at the next + or -", is_guess=True)
