"""A list of the model with a subscript, or with none: an entry, a summary, or all of it."""

from typing import TYPE_CHECKING

from sympy import Symbol, Tuple

from symbayes.algebra.indexed import Element
from symbayes.notation.latex.pieces import Piece, split
from symbayes.notation.latex.spelling import Decorated, spelling
from symbayes.notation.text.syntax import Token

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator


def whole_or_typical(reader: "Translator", name: Symbol) -> list[Token]:
    """A bare letter is the whole list, or else one typical entry, as in `y ~ Poisson(θ)`."""
    known, own = reader.known, _own_indices(reader, name)
    note = f"{name} stands for one entry"
    # Beside x_i, a bare x is all of it: p(x | θ) = f(x_i) has lost its product.
    may_be_one = own and (known.in_document or name not in reader.lookup.subscripted)
    if may_be_one and known.choices.otherwise(("entry", name), note):
        return element(reader, name.name, [[reader.token("NAME", index)] for index in own])
    return [reader.token("NAME", name.name)]


def _own_indices(reader: "Translator", name: Symbol) -> list[str]:
    """Those of its law or, for a list of constants, those with which the laws use it."""
    known = reader.known
    if not known.choices.are_open or name not in known.shapes:
        return []
    uses = [law.indices for law in known.laws.get(name, [])] or [
        entry.indices
        for law in known.users.get(name, [])
        for entry in Tuple(*law.distribution.expressions).atoms(Element)
        if entry.base == name
    ]
    running = [each for each in uses if all(index in known.plates for index in each)]
    return [index.name for index in running[0]] if running else []


def _with_missing_indices(
    reader: "Translator", array: Symbol, places: list[list[Token]]
) -> list[list[Token]]:
    """y_j for y_ij, where the other index is plain from the rest of the line."""
    own, written = _own_indices(reader, array), [place[0].value for place in places]
    if len(own) <= len(places) or not set(written) <= set(own) or any(p[1:] for p in places):
        return places
    note = f"{array}_{''.join(written)} stands for one entry"
    if not reader.known.choices.otherwise(("entry", array), note):
        return places
    return [[reader.token("NAME", index)] for index in own]


def _in_either_order(
    reader: "Translator", array: Symbol, places: list[list[Token]]
) -> list[list[Token]]:
    """Books write both y_ij and y_ji for unit i of group j. In a square table the order counts."""
    known, written = reader.known, [place[0].value for place in places]
    is_lettered = all(len(place) == 1 and place[0].type == "NAME" for place in places)
    own = _own_indices(reader, array)
    if not (known.in_document and is_lettered and len(own) == len({*written}) == len(places) == 2):
        return places
    if written == own or len({*known.shape(array)}) < 2:
        return places
    note = f"{array}_{''.join(written)} is the model's {array}[{', '.join(written[::-1])}]"
    is_turned = known.choices.otherwise(("order", array), note, written[::-1] != own)
    return places[::-1] if is_turned else places


def whole_for_entry(reader: "Translator", tokens: list[Token]) -> list[Token]:
    """In p(θ | y_i) ∝ ∏ …, the entry stands for all of the list."""
    done: list[Token] = []
    for token in tokens:
        done.append(token)
        kinds = [each.type for each in done[-4:]]
        if kinds != ["NAME", "INDEX", "NAME", "CLOSE"] or not reader.known.in_document:
            continue
        array, index = done[-4].value, done[-2].value
        note = f"{array}_{index} stands for all of {array}"
        is_size = reader.lookup(index) in reader.known.sizes
        if reader.known.choices.otherwise(("whole", array), note, is_last_resort=not is_size):
            del done[-3:]
    return done


def mean_of(reader: "Translator", item: Decorated) -> list[Token]:
    stem = item.stem.removesuffix("bar")
    if (array := reader.lookup.array(stem)) is None:
        is_product = len(stem) == 2 and all(map(reader.lookup.array, stem)) and not item.below
        return reader.call("mean", reader.inner(item.base.items)) if is_product else []
    below = tuple(piece for piece in item.below if not piece.is_sign("*", ".", ","))
    starts_with_dot = bool(below) and item.below[0].is_sign("*", ".")
    if starts_with_dot and len(reader.known.shape(array)) > 1:
        raise reader.error("A mean over the first index can't be read.", r"Write it with \sum.")
    if not below or reader.lookup.is_size(below, array):
        return reader.call("mean", [reader.token("NAME", array.name)])
    places = indices(reader, item._replace(below=below))
    return reader.call("mean", element(reader, array.name, places))


def part_of(reader: "Translator", array: Symbol, item: Decorated) -> list[Token]:
    lookup, below, spelt = reader.lookup, item.below, spelling(item.below)
    whole = [reader.token("NAME", array.name)]
    rank = below[0].items if len(below) == 1 and below[0].kind == "group" else ()
    if spelt in ("(1)", "min"):
        return reader.call("min", whole)
    if spelt == "max" or (rank and lookup.is_size(rank, array)):
        return reader.call("max", whole)
    if spelt.startswith("1:") and lookup.is_size(below[2:], array):
        return whole
    if spelt.strip("()")[:1] == "-" or any(piece.is_sign("!=") for piece in rank or below):
        return other_entries(reader, array, item._replace(below=rank or below))
    if rank or ":" in spelt:
        raise reader.error(
            f"Of {array}, only the whole, one entry, the least and the greatest can be read."
        )
    if (
        spelt.endswith("+1")
        and lookup.is_size(below[:-2], array)
        and (new := lookup(f"{array}_new"))
    ):
        return [reader.token("NAME", new.name)]
    if any(piece.kind == "text" or (piece.font and len(piece.text) > 1) for piece in below):
        return [reader.token("NAME", item.name)]
    places = _with_missing_indices(reader, array, indices(reader, item))
    return element(reader, array.name, _in_either_order(reader, array, places))


def other_entries(reader: "Translator", array: Symbol, item: Decorated) -> list[Token]:
    """z₋ᵢ is every entry but one. Books also write θ₋ⱼ for all the unknowns but θⱼ."""
    below = [*item.below[1:]] if item.below[0].is_sign("-", "!=") else []
    if len(below) == 1 and below[0].kind == "group":
        below = [*below[0].items]
    is_drawn = any(law.indices for law in reader.known.laws.get(array, ()))
    # All else has the entry that is left out, unless the question is about that entry.
    may_be_rest = array.name in (token.value for token in reader.done)
    if not (below and is_drawn) or (
        may_be_rest and reader.known.choices.otherwise("others", "all else is given")
    ):
        return [reader.token("NAME", "rest")]
    places = reader.bracketed(*indices(reader, item._replace(below=tuple(below))))
    return element(reader, array.name, [[reader.sign("-"), *places]])


def indices(reader: "Translator", item: Decorated) -> list[list[Token]]:
    """`ij` and `i, j` are both two indices, and so is `12` on a matrix."""
    below = item.below
    array = reader.lookup.array(item.stem)
    is_matrix = array is not None and len(reader.known.shape(array)) > 1
    if is_matrix and [piece[:2] for piece in below[1:]] == [("script", "_")]:
        return [reader.inner(below[:1]), reader.inner(below[1].items)]
    if is_matrix and all(piece.kind in ("word", "number") for piece in below):
        spelt = spelling(below)
        if len(spelt) == 2 or not any(map(str.isdigit, spelt)):
            kinds = ("number" if letter.isdigit() else "word" for letter in spelt)
            return [
                reader.inner([Piece(k, c, below[0].at)]) for k, c in zip(kinds, spelt, strict=True)
            ]
    return [reader.inner(part) for part in split(below, ",")]


def element(reader: "Translator", name: str, places: list[list[Token]]) -> list[Token]:
    inside = reader.bracketed(*places)[1:-1]
    return [reader.token("NAME", name), reader.token("INDEX", "["), *inside, reader.sign("]")]
