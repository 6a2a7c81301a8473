"""Letters with their scripts, read against the model: names, entries and summaries of data."""

import re
from typing import TYPE_CHECKING

from sympy import S, Symbol

from symbayes.errors import NotationError
from symbayes.notation.latex import densities, entries, functions, letters, operators
from symbayes.notation.latex.ellipses import WHOLE
from symbayes.notation.latex.pieces import Piece, split
from symbayes.notation.latex.spelling import Decorated, decorated, is_base, spelling
from symbayes.notation.latex.words import is_function
from symbayes.notation.text.names import GREEK_WORDS, loose
from symbayes.notation.text.syntax import InWordsError, Token
from symbayes.notation.text.words import EITHER, IDENTITY

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_LONGEST_NAME = 40
_CIRCLE = "the number pi"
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
        is_word |= (
            first.lower() in ("const", "constant", "prior", "posterior", "likelihood")
            or first in lookup.roles
            or any(first == f.split("_")[0] for f in lookup.functions)
        )
        is_word |= length > 1 and reader.known.in_document and _is_abbreviation(word, first, reader)
        is_letter = length == 1 and (len(rest) < 3 or not reader.known.is_complete)
        is_letter |= length == 1 and any(map(rest.endswith, ("exp", "log", "ln")))
        if lookup(first) or is_word or is_letter:
            remainder = [word._replace(text=rest, at=word.at + length)] if rest else []
            reader.waiting[-1:] = [*remainder, word._replace(text=first)]
            return


def _is_abbreviation(word: Piece, first: str, reader: "Translator") -> bool:
    """Capitals such as SSR or MLE, or a word in a font of its own, are no product."""
    is_whole = first == word.text and not any(map(reader.lookup, first))
    return is_whole and (first.isupper() or word.font in ("mathrm", "operatorname"))


def _averaged(reader: "Translator", item: Decorated) -> list[Token]:
    r"""`\overline{x^2}` and `\overline{xy}` are means."""
    if item.base.text != "bar" or item.below:
        raise reader.error("An accent can stand on one letter only.")
    return reader.raised(reader.call("mean", reader.inner(item.base.items)), item.above)


def _symbol(reader: "Translator", item: Decorated) -> list[Token]:
    lookup = reader.lookup
    if item.marked_name and (name := lookup(item.marked_name)):
        return _name(reader, name, item)
    if entry := _entry_of_marked(reader, item):
        return entry
    if spelling(item.above) == "2" and (root := _root_of_square(reader, item)):
        return reader.raised(root, item.above)
    if others := _others_above(reader, item):
        return others
    if _is_the_sample(reader, item):
        return [reader.token("NAME", str(lookup(item.name)))]
    if _counts_draws(reader, item):
        reader.known.choices.note("a bracket above an unknown counts a sampler's draws")
        return _symbol(reader, item._replace(above=()))
    if item.marked_name and reader.known.in_document and _is_marked_letter(reader, item):
        reader.known.choices.note("", is_guess=True)  # A prime may transpose, or differentiate.
        return [reader.token("NAME", item.marked_name)]
    return _entry_of_power(reader, item) or reader.raised(_plain(reader, item), item.above)


def _entry_of_power(reader: "Translator", item: Decorated) -> list[Token]:
    """Q⁻¹₁₂ is an entry of the inverse. Only Q₁₂⁻¹, typed in that order, may be one over Q₁₂."""
    array = None if reader.lookup(item.name) else reader.lookup.array(item.stem)
    shape = reader.known.shape(array) if array else ()
    is_inverse = spelling(item.above) == "-1" and len(shape) == 2
    if not (array and item.below and is_inverse) or array in reader.known.observed:
        return []
    sizes = (reader.known.values.get(size, size) for size in shape)
    if len(places := entries.indices(reader, item)) != 2 or len({*sizes}) > 1:
        return []
    if item.below[0].at < item.above[0].at:
        if not reader.known.choices.are_open:
            raise reader.error(
                "This may be an entry of the inverse, or one over an entry.",
                f"Write ({array}^{{-1}})_{{ij}} or 1/{array}_{{ij}}.",
            )
        if not reader.known.choices.pick(reader.at, (True, False)):
            return []
    inverse = reader.call("inv", [reader.token("NAME", array.name)])
    return [*inverse, *entries.element(reader, array.name, places)[1:]]


def _entry_of_marked(reader: "Translator", item: Decorated) -> list[Token]:
    """α′₁ is an entry of the author's α′, and not of α."""
    whole, known = item._replace(below=()).marked_name, reader.known
    name = reader.lookup.exactly(whole) if whole and item.below else None
    if name is None or reader.lookup(item.name) or not (known.shape(name) or name in known.pending):
        return []
    return entries.element(reader, name.name, entries.indices(reader, item))


def _others_above(reader: "Translator", item: Decorated) -> list[Token]:
    """z⁻ⁱ after a bar, for a list of draws."""
    array, above = reader.lookup.array(item.name), item.above
    above = above[0].items if len(above) == 1 and above[0].kind == "group" else above
    is_negated = len(above) > 1 and above[0].is_sign("-") and above[1].kind != "number"
    if array not in reader.known.laws or item.below or not (is_negated and reader.is_after_bar):
        return []
    return entries.other_entries(reader, array, item._replace(below=above, above=()))


def _is_the_sample(reader: "Translator", item: Decorated) -> bool:
    """Xⁿ, for a list of n observations."""
    sample, known = reader.lookup.array(item.name), reader.known
    if not (item.above and known.in_document and sample in known.observed and sample is not None):
        return False
    is_size = (reader.lookup(spelling(item.above)),) == known.shape(sample)
    return is_size and known.choices.pick(("sample", sample), (True, False))


def _counts_draws(reader: "Translator", item: Decorated) -> bool:
    """θ^(s + 1), where s is no name of the model."""
    found = re.fullmatch(r"\((?:([a-z])(?:[-+]1)?|(\d+))\)", spelling(item.above))
    name = reader.lookup(item.name) or reader.lookup(item.stem) or reader.lookup.square(item)
    if not (found and name and reader.known.in_document and reader.known.variables_in(name)):
        return False
    if found[2] not in (None, "0", "1"):  # θ^(2) may be a square, or the second draw.
        return reader.known.choices.pick(("draw", name, found[2]), (False, True))
    return not found[1] or reader.lookup.is_index(found[1]) or not reader.lookup(found[1])


def _is_marked_letter(reader: "Translator", item: Decorated) -> bool:
    """α* and α′ are letters of their own, where a number has no transpose."""
    name = reader.lookup(item.name)
    is_array = name is not None and (reader.known.shape(name) or name in reader.known.pending)
    table = reader.lookup.array(item.stem) if name is None else None
    is_array = is_array or (table is not None and len(reader.known.shape(table)) > 1)  # A row.
    return spelling(item.above) == "star" or (spelling(item.above)[0] == "'" and not is_array)


def _name(reader: "Translator", name: Symbol, item: Decorated) -> list[Token]:
    """A name. One that an answer defines for each index keeps its index."""
    index = spelling(item.below)
    if reader.lookup.is_index(index) and reader.known.shape(name) and f"_{index}" in name.name:
        return entries.element(reader, name.name, [reader.inner(item.below)])
    return [reader.token("NAME", name.name)]


def _root_of_square(reader: "Translator", item: Decorated) -> list[Token]:
    """The σ of σ², where the model has only `sigma2`. It stays a square, as a variance is."""
    lookup = reader.lookup
    if name := lookup.square(item):
        return reader.call("sqrt", [reader.token("NAME", name.name)])
    name = lookup.square(item._replace(below=()))
    if name and item.below and not lookup(item.name) and reader.known.shape(name):
        return reader.call(
            "sqrt", entries.element(reader, name.name, entries.indices(reader, item))
        )
    return []


def _plain(reader: "Translator", item: Decorated) -> list[Token]:
    lookup, stem = reader.lookup, item.stem
    if item.name == "pi" and lookup.array("pi") and densities.is_two_pi(reader, item):
        reader.known.stand_ins[_CIRCLE] = S.Pi  # The weights of a mixture are π too.
        return [reader.token("NAME", _CIRCLE)]
    if name := lookup(item.name):
        own = None if item.below or item.name in lookup.renamed else reader.known.find(item.name)
        if own and not reader.known.shape(own):
            name = own  # Where m[i] is shown as n_i, a bare n is still n.
        tokens = _name(reader, name, item)
        if item.name == "e" and item.above:
            return reader.call(EITHER, reader.call("exp", [reader.token("NUMBER", "1")]), tokens)
        is_plain = tokens[1:] or item.base.font == WHOLE
        return tokens if is_plain else entries.whole_or_typical(reader, name)
    if tokens := _entry_of_subscripted(reader, item) or letters.by_role(reader, item):
        return tokens
    if item.below and (array := lookup.array(stem)):
        return entries.part_of(reader, array, item)
    if tokens := _entry_of_indexed(reader, item):
        return tokens
    if stem.endswith("bar") and (tokens := entries.mean_of(reader, item)):
        return tokens
    if root := _root_of_square(reader, item) if stem in GREEK_WORDS or stem == "s" else []:
        return root
    if tokens := letters.by_kinship(reader, item):
        return tokens
    if stem == "I" and reader.known.is_complete:
        return reader.call("eye", reader.inner(item.below)) if item.below else reader.call(IDENTITY)
    if not reader.known.is_complete and spelling(item.below) in ("i", "j", "t"):
        return entries.element(reader, stem, entries.indices(reader, item))
    word = "data" if item.name in _ALL_DATA else "rest" if item.name in _ALL_OTHERS else item.name
    if "?" in word or " " in word or "(" in word:
        kind = InWordsError if item.base.kind == "text" else NotationError
        cause = f"The model has no name that is written like `{word[:30]}`."
        raise kind(cause, "", *reader.source.position(reader.at))
    if word == "d" and reader.known.in_document and is_base(reader.next):
        if item.base.kind == "text" or item.base.font:
            raise reader.error("A differential is read only in an integral or a derivative.")
        reader.known.choices.note("d is a number, and no differential", is_guess=True)
    if item.base.kind == "text" and word not in ("data", "rest", "const"):
        reader.pass_over([item.base])  # Such as "not" or "given", which would become a factor.
    if reader.known.in_document and word == item.name:
        letters.note_as_free(reader, item)
    return [reader.token("NAME", word)]


def _entry_of_indexed(reader: "Translator", item: Decorated) -> list[Token]:
    """Where n is taken, an author's list keeps its index in its name. n_1 is an entry of n_k."""
    known, below = reader.known, spelling(item.below)
    is_a_place = below in reader.lookup.bound or reader.lookup.is_index(below)
    is_a_place |= (below.isdigit() and below != "0") or reader.lookup.exactly(below) in known.sizes
    for index in known.plates if is_a_place else ():
        name = known.find(f"{item.stem}_{index}")
        if name is None or name not in known.authors or not known.shape(name):
            continue
        if reader.lookup.exactly(below) not in {*known.sizes} - {*known.shape(name)}:
            known.choices.note(f"{item.name} is an entry of {name}", is_guess=below.isdigit())
            return entries.element(reader, name.name, [reader.inner(item.below)])
    return []


def _entry_of_subscripted(reader: "Translator", item: Decorated) -> list[Token]:
    """`V_{n,1,2}` is an entry of `V_n`. A name whose definition failed is no entry of `V`."""
    first, *indices = split(item.below, ",")
    spelt, known = f"{item.stem}_{spelling(first)}", reader.known
    if loose(spelt) in known.lost:
        return [reader.token("NAME", spelt if item.below else item.stem)]
    name = reader.lookup(spelt) if indices else None
    if name is None or not (known.shape(name) or name in known.pending):
        return []
    return entries.element(reader, name.name, [*map(reader.inner, indices)])
