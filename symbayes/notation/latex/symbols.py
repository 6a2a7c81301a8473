"""Letters with their scripts, read against the model: names, entries and summaries of data."""

from typing import TYPE_CHECKING

from sympy import Symbol

from symbayes.notation.latex import densities, functions, operators
from symbayes.notation.latex.pieces import Piece, split
from symbayes.notation.latex.spelling import Decorated, decorated, is_base, spelling
from symbayes.notation.latex.words import is_function
from symbayes.notation.text.names import GREEK_WORDS, loose
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import EITHER, IDENTITY

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_LONGEST_NAME = 40
_ALL_DATA = ("data", "Data", "D")
_ALL_OTHERS = ("rest", "else", "others", "everything else", "all else")


def named(reader: "Translator") -> list[Token]:
    _split_word(reader)
    item = decorated(reader.waiting)
    if item.base.kind == "accent" and not (
        len(item.base.items) == 1 and is_base(item.base.items[0])
    ):
        return _averaged(reader, item)
    tokens = functions.applied(reader, item) or operators.written_as_letter(reader, item)
    return tokens or densities.in_words(reader, item) or _symbol(reader, item)


def _split_word(reader: "Translator") -> None:
    """Letters that run together are a product, of the longest names that fit."""
    word, lookup = reader.next, reader.lookup
    if word.kind != "word":
        return
    after = spelling(reader.waiting[-2:-1])
    if after.isdigit() and not lookup(word.text) and lookup(word.text + after):
        reader.waiting[-2:] = [word._replace(text=word.text + after)]
        return
    if after[:1] == "_" and lookup(word.text + after):
        return
    for length in range(min(len(word.text), _LONGEST_NAME), 0, -1):
        first, rest = word.text[:length], word.text[length:]
        is_word = first in (*_ALL_DATA, *_ALL_OTHERS) or first in GREEK_WORDS or is_function(first)
        is_letter = length == 1 and (len(rest) < 3 or not reader.known.is_complete)
        if lookup(first) or is_word or is_letter:
            remainder = [word._replace(text=rest, at=word.at + length)] if rest else []
            reader.waiting[-1:] = [*remainder, word._replace(text=first)]
            return


def _averaged(reader: "Translator", item: Decorated) -> list[Token]:
    r"""`\overline{x^2}` and `\overline{xy}` are means."""
    if item.base.text != "bar" or item.below:
        raise reader.error("An accent can stand on one letter only.")
    return reader.raised(reader.call("mean", reader.inner(item.base.items)), item.above)


def _symbol(reader: "Translator", item: Decorated) -> list[Token]:
    lookup = reader.lookup
    if item.marked_name and (name := lookup(item.marked_name)):
        return _name(reader, name, item)
    if spelling(item.above) == "2" and (root := _root_of_square(reader, item)):
        return reader.raised(root, item.above)
    return reader.raised(_plain(reader, item), item.above)


def _name(reader: "Translator", name: Symbol, item: Decorated) -> list[Token]:
    """A name. One that an answer defines for each index keeps its index."""
    index = spelling(item.below)
    if reader.lookup.is_index(index) and reader.known.shape(name) and f"_{index}" in name.name:
        return _element(reader, name.name, [reader.inner(item.below)])
    return [reader.token("NAME", name.name)]


def _root_of_square(reader: "Translator", item: Decorated) -> list[Token]:
    """The σ of σ², where the model has only `sigma2`. It stays a square, as a variance is."""
    lookup = reader.lookup
    if name := lookup.square(item):
        return reader.call("sqrt", [reader.token("NAME", name.name)])
    name = lookup.square(item._replace(below=()))
    if name and item.below and not lookup(item.name) and reader.known.shape(name):
        return reader.call("sqrt", _element(reader, name.name, _indices(reader, item)))
    return []


def _plain(reader: "Translator", item: Decorated) -> list[Token]:
    lookup, stem = reader.lookup, item.stem
    if name := lookup(item.name):
        tokens = _name(reader, name, item)
        if item.name == "e" and item.above:
            return reader.call(EITHER, reader.call("exp", [reader.token("NUMBER", "1")]), tokens)
        return tokens
    if tokens := _entry_of_subscripted(reader, item):
        return tokens
    if item.below and (array := lookup.array(stem)):
        return _part_of(reader, array, item)
    if stem.endswith("bar") and (tokens := _mean_of(reader, item)):
        return tokens
    if root := _root_of_square(reader, item) if stem in GREEK_WORDS or stem == "s" else []:
        return root
    if stem == "I" and reader.known.is_complete:
        return reader.call("eye", reader.inner(item.below)) if item.below else reader.call(IDENTITY)
    if not reader.known.is_complete and spelling(item.below) in ("i", "j", "t"):
        return _element(reader, stem, _indices(reader, item))
    word = "data" if item.name in _ALL_DATA else "rest" if item.name in _ALL_OTHERS else item.name
    if "?" in word or " " in word or "(" in word:
        raise reader.error(f"The model has no name that is written like `{word[:30]}`.")
    return [reader.token("NAME", word)]


def _entry_of_subscripted(reader: "Translator", item: Decorated) -> list[Token]:
    """`V_{n,1,2}` is an entry of `V_n`. A name whose definition failed is no entry of `V`."""
    first, *indices = split(item.below, ",")
    spelt, known = f"{item.stem}_{spelling(first)}", reader.known
    if loose(spelt) in known.lost:
        return [reader.token("NAME", spelt)]
    name = reader.lookup(spelt) if indices else None
    if name is None or not (known.shape(name) or name in known.pending):
        return []
    return _element(reader, name.name, [*map(reader.inner, indices)])


def _mean_of(reader: "Translator", item: Decorated) -> list[Token]:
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
    indices = _indices(reader, item._replace(below=below))
    return reader.call("mean", _element(reader, array.name, indices))


def _part_of(reader: "Translator", array: Symbol, item: Decorated) -> list[Token]:
    lookup, below, spelt = reader.lookup, item.below, spelling(item.below)
    whole = [reader.token("NAME", array.name)]
    rank = below[0].items if len(below) == 1 and below[0].kind == "group" else ()
    if spelt in ("(1)", "min"):
        return reader.call("min", whole)
    if spelt == "max" or (rank and lookup.is_size(rank, array)):
        return reader.call("max", whole)
    if spelt.startswith("1:") and lookup.is_size(below[2:], array):
        return whole
    if spelt.strip("()")[:1] == "-":
        return [reader.token("NAME", "rest")]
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
    return _element(reader, array.name, _indices(reader, item))


def _indices(reader: "Translator", item: Decorated) -> list[list[Token]]:
    """`ij` and `i, j` are both two indices, and so is `12` on a matrix."""
    below = item.below
    array = reader.lookup.array(item.stem)
    is_matrix = array is not None and len(reader.known.shape(array)) > 1
    if is_matrix and all(piece.kind in ("word", "number") for piece in below):
        spelt = spelling(below)
        if len(spelt) == 2 or not any(map(str.isdigit, spelt)):
            kinds = ("number" if letter.isdigit() else "word" for letter in spelt)
            return [
                reader.inner([Piece(k, c, below[0].at)]) for k, c in zip(kinds, spelt, strict=True)
            ]
    return [reader.inner(part) for part in split(below, ",")]


def _element(reader: "Translator", name: str, indices: list[list[Token]]) -> list[Token]:
    inside = reader.bracketed(*indices)[1:-1]
    return [reader.token("NAME", name), reader.token("INDEX", "["), *inside, reader.sign("]")]
