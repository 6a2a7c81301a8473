"""Letters that the model lacks: short for one of its names, or the author's own."""

from typing import TYPE_CHECKING

from sympy import Symbol

from symbayes.model.questions import Ask
from symbayes.notation.formulas.vocabulary import CONSTANTS
from symbayes.notation.latex import entries
from symbayes.notation.latex.pieces import ORDERS, Piece, Pieces, split
from symbayes.notation.latex.spelling import INDEX_LETTERS, Decorated, decorated, is_base, spelling
from symbayes.notation.text.names import GREEK_WORDS, loose
from symbayes.notation.text.syntax import InWordsError, Token

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_LONGEST_SHOWN = 30


def by_role(reader: "Translator", item: Decorated) -> list[Token]:
    """The part of the model that the letter stands for, as `a` for the prior's 3."""
    lookup, known = reader.lookup, reader.known
    options = lookup.roles.get(item.name, ())
    if item.name in lookup.bound:  # Only a name can vary.
        options = [meaning for meaning in options if meaning.is_Symbol]
    if not options:
        return []
    meaning = known.choices.pick(("role", item.name), options)
    word = f"{item.name} as {options.index(meaning)}"
    known.stand_ins[word] = meaning
    if isinstance(meaning, Ask):
        known.choices.note("it answers the question that the words before it name")
        return [reader.token("NAME", word)]
    shown = str(meaning).replace("**", "^")
    shown = shown if len(shown) <= _LONGEST_SHOWN else "what books mean by it"
    known.choices.note(f"{item.name} is {shown}", is_guess=item.name in lookup.guessed)
    if len(item.name) > 2 and item.name.isupper() and reader.next.is_bracket:
        reader.waiting.pop()  # The β of SSR(β) is in the formula already.
    return [reader.token("NAME", word)]


def by_kinship(reader: "Translator", item: Decorated) -> list[Token]:
    """`y` for `y_A` or `y_B`, also with an index, a label in either case, or a bar above it."""
    stem, below = item.stem.removesuffix("bar"), spelling(item.below)
    options = [
        (name, rest)
        for name in reader.lookup.kindred(stem)
        for rest in _indices_left(reader, name, below)
        if reader.known.shape(name) or not (rest or stem != item.stem)
    ]
    labelled = [(name, rest) for name, rest in options if rest != below]
    if not options:
        return []
    name, rest = reader.known.choices.pick(("kindred", stem, below), labelled or options)
    reader.known.choices.note(f"{stem} is {name}", is_guess=not labelled and not options[1:])
    if stem != item.stem:
        return reader.call("mean", [reader.token("NAME", name.name)])
    if not rest:
        return entries.whole_or_typical(reader, name)
    index = Piece("number" if rest.isdigit() else "word", rest, reader.at)
    return entries.element(reader, name.name, [reader.inner([index])])


def _indices_left(reader: "Translator", name: Symbol, below: str) -> list[str]:
    """What is left of a subscript without the name's own label, if that can be an index."""
    label = loose(name.name)[len(name.name.partition("_")[0].rstrip("0123456789")) :].lower()
    rests = [below]
    rests += [below[len(label) :]] * (bool(label) and below.lower().startswith(label))
    rests += [below[: -len(label)]] * (bool(label) and below.lower().endswith(label))
    is_index = reader.lookup.is_index
    return [r for r in dict.fromkeys(rests) if not r or r in INDEX_LETTERS or is_index(r)]


def note_as_free(reader: "Translator", item: Decorated) -> None:
    """A letter that a document never explains is some constant, unless it is plainly more."""
    position, stem = reader.source.position(reader.at), item.stem
    if item.name in (*CONSTANTS, "rest", "data") or item.name.lower().startswith(
        ("const", "cst", "cte")
    ):
        return
    if len(stem) > 3 and item.base.kind in ("word", "text") and stem not in GREEK_WORDS:
        raise InWordsError(f"`{stem[:30]}` is a word, and no name of the model.", "", *position)
    below = spelling(item.below)
    is_indexed = any(p.text in INDEX_LETTERS or reader.lookup.is_index(p.text) for p in item.below)
    if stem.endswith("bar") or is_indexed or below in reader.lookup.bound or below in ("ij", "ji"):
        raise reader.error(f"The model has no list {stem.removesuffix('bar')}.")
    if reader.next.is_bracket and len(reader.next.items) <= 3:
        reader.known.choices.note("", is_guess=True)  # It may be a function.


def check_cases_apart(reader: "Translator", pieces: Pieces) -> None:
    """In P(X > x) the two letters differ, though either alone would be read as the variable."""
    event = split(pieces, "|")[0]
    if not (reader.known.is_complete and any(piece.is_sign(*ORDERS) for piece in event)):
        return
    waiting, spelt = event[::-1], set[str]()
    while waiting:
        if is_base(waiting[-1]):
            spelt.add(decorated(waiting).name)
        else:
            waiting.pop()
    for name in sorted(name for name in spelt if name[0].isupper()):
        small, stem = name[0].lower() + name[1:], name.partition("_")[0]
        variable = reader.lookup(stem)
        if small in spelt and variable is not None and variable == reader.lookup(stem.lower()):
            remedy = "Give the value a letter of its own."
            raise reader.error(f"{small} is a value of {name} here, and not the data.", remedy)
