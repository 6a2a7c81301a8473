r"""`\sum`, `\prod`, `\max`, `\min` and `\int`."""

import re
from typing import TYPE_CHECKING

from symbayes.notation.latex.ellipses import without_ellipses
from symbayes.notation.latex.likelihoods import parameters_in
from symbayes.notation.latex.pieces import INFIXES, NOTHING, ORDERS, Piece, Pieces, split, within
from symbayes.notation.latex.spelling import INDEX_LETTERS, Decorated, decorated, is_base, spelling
from symbayes.notation.latex.words import is_function
from symbayes.notation.text.names import loose
from symbayes.notation.text.syntax import Token

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_LETTERS = {"Sigma": "sum", "Pi": "prod"}
_POSITIVE = ("R^+", "R_+", "R_>0", "R_>=0")


def written_as_letter(reader: "Translator", item: Decorated) -> list[Token]:
    r"""`\Sigma_i` is a sum where the model has no Σ."""
    lookup = reader.lookup
    if item.stem not in _LETTERS or lookup(item.stem) or lookup(item.name):
        return []
    if not (item.below or is_base(reader.next)) or not reader.known.is_complete:
        return []
    return big_operator(reader, item._replace(base=item.base._replace(text=_LETTERS[item.stem])))


def has_index(reader: "Translator", group: Piece) -> bool:
    r"""Whether `\max(x_i)` runs over an index."""
    scripts = [piece for piece in group.items if piece[:2] == ("script", "_")]
    is_indexed = any(reader.lookup.is_index(spelling(script.items)) for script in scripts)
    return is_indexed and len(split(group.items, ",")) == 1


def rest_of_term(reader: "Translator") -> list[Piece]:
    """Take the pieces up to the next sign that is not a slash."""
    pieces = [reader.waiting.pop()]
    while reader.next.kind not in ("nothing", "link"):
        if reader.next.kind == "sign" and reader.next.text not in ("/", "!", "'"):
            break
        pieces.append(reader.waiting.pop())
    return pieces


def big_operator(reader: "Translator", item: Decorated) -> list[Token]:
    word = item.base.text
    if word == "int":
        return _integral(reader, item)
    below, *conditions = split(without_ellipses(item.below, reader.lookup), ":", "|")
    if pair := _pair_between_ends(below):
        conditions += [pair] * (not pair[1].is_sign(","))
        start, end = below[: below.index(pair[0])], below[below.index(pair[2]) + 1 :]
        spans = [[*start, index, *end] for index in pair[::2]]
    elif not conditions and len(below) > 2 and below[0].kind == "word" and _is_order(below[1]):
        spans, conditions = [below[:1], *_second_index(reader, below)], [below]
    else:
        spans = [below]
    ranges = (each for span in spans for each in _ranges(reader, span, item.above))
    tokens = [reader.token("OPERATOR", word), *reader.bracketed(*ranges)]
    if conditions and word != "sum":
        raise reader.error(f"A condition under \\{word} can't be read.", "Write it as a power.")
    return tokens + [t for part in conditions for t in reader.call("indicator", reader.inner(part))]


def _is_order(piece: Piece) -> bool:
    return piece.is_sign("!=", "<", ">", "<=", ">=")


def _pair_between_ends(below: Pieces) -> list[Piece]:
    """The i < j of 1 ≤ i < j ≤ n, which may have a comma or another sign in its middle."""
    ends = [k for k, piece in enumerate(below) if piece.is_sign("<=")]
    pair = [*below[ends[0] + 1 : ends[-1]]] if ends else []
    is_joined = len(pair) == 3 and (_is_order(pair[1]) or pair[1].is_sign(","))
    return pair if is_joined and all(map(is_base, pair[::2])) else []


def _second_index(reader: "Translator", below: Pieces) -> list[list[Piece]]:
    """Below a sum, i ≠ j is for all the pairs, or for each i beside one j."""
    other = below[2]
    scripts = (p for p in within(reader.waiting) if p[:2] == ("script", "_"))
    is_in_terms = any(other.text in spelling(script.items) for script in scripts)
    is_index = other.text in INDEX_LETTERS or reader.lookup.is_index(other.text)
    if below[3:] or not (is_index and is_in_terms) or other.text in reader.lookup.bound:
        return []
    note = "the sum is over pairs"
    return [[other]] * reader.known.choices.otherwise(reader.at, note, is_last_resort=False)


def _ranges(reader: "Translator", below: Pieces, above: Pieces) -> list[list[Token]]:
    def ranged(index: Pieces, lower: Pieces, upper: Pieces) -> list[list[Token]]:
        ends = [*reader.inner(lower), reader.sign(".."), *reader.inner(upper)]
        return [[reader.token("NAME", spelling(index)), reader.sign("in"), *ends]]

    is_entry = len(below) > 1 and is_base(below[0]) and below[1][:2] == ("script", "_")
    if is_entry and spelling(below[3:]) in ("", "D", "data", below[0].text.upper()):
        below = below[1].items  # x_i ∈ D
    has_start = len(below) > 2 and (below[1].kind == "link" or below[1].is_sign("in"))
    if has_start and above:
        reader.lookup.bound.add(below[0].text)
        return ranged(below[:1], below[2:], above)
    if has_start and spelling(below[2:]) != "1":
        return [
            [reader.token("NAME", spelling(below[:1])), reader.sign("in"), *reader.inner(below[2:])]
        ]
    if len(between := split(below, "<=")) == 3:
        return ranged(between[1], between[0], between[2])
    if above and len(below) == 1 and is_base(below[0]):
        return ranged(below, [Piece("number", "1", reader.at)], above)
    if above and [piece.kind for piece in below] == ["number"] and (index := _first_index(reader)):
        return ranged([index], below, above)
    sizes = [plate.upper for plate in reader.known.plates.values()]
    if spelling(below) in ("", "1") and (not above or reader.lookup(spelling(above)) in sizes):
        return []
    listed = below[:1] if has_start else below
    if above or not all(is_base(piece) or piece.is_sign(",") for piece in listed):
        raise reader.error("This range can't be read.", r"Write \sum_{i=1}^{n}.")
    indices = filter(is_base, listed)
    names = [name for p in indices for name in (p.text if p.kind == "word" else [p.text])]
    return [[reader.token("NAME", name)] for name in names]


def _first_index(reader: "Translator") -> Piece | None:
    r"""The index of `\sum_2^n`, which only its terms show."""
    scripts = (p for p in within(reader.waiting[::-1]) if p[:2] == ("script", "_"))
    letters = (piece for script in scripts for piece in script.items if piece.kind == "word")
    return next(
        (p for p in letters if p.text in INDEX_LETTERS or reader.lookup.is_index(p.text)), None
    )


def _integral(reader: "Translator", item: Decorated) -> list[Token]:
    body, variable = _integrand(reader, bool(item.above))
    reader.lookup.last_differential = variable[:]
    *_, space = split(item.below, "in")
    ends = split(space[0].items, ",") if len(space) == 1 and space[0].is_bracket else []
    if "".join(p.text for p in within(space)) in _POSITIVE and not item.above:
        ends = [[Piece("number", "0", reader.at)], [Piece("sign", "oo", reader.at)]]
    item = item._replace(below=tuple(ends[0]), above=tuple(ends[1])) if len(ends) == 2 else item
    if item.above and item.below:
        variable += [reader.sign("in"), *reader.inner(item.below), reader.sign("..")]
        variable += reader.inner(item.above)
    elif item.above or not (all(map(is_base, item.below)) or _names_a_space(item.below)):
        raise reader.error("The range of this integral can't be read.", "Write both of its ends.")
    elif item.below and not _is_all_of_it(space, variable):
        if not reader.known.in_document:
            raise reader.error("The set below this integral is not known.", "Write its two ends.")
        reader.pass_over(space)
    integrand = reader.inner(body) if body else [reader.token("NUMBER", "1")]
    tokens = reader.call("integral", [*reader.bracketed(integrand), reader.sign("for"), *variable])
    rest = {piece.text for piece in within(reader.waiting)}
    is_alone = not (item.below or reader.done or reader.depth) and reader.next.kind == "link"
    if is_alone and variable[0].value in rest and "int" not in rest:
        reader.known.choices.note("the integral is a definite one", is_guess=True)
    # One sign may serve for several differentials.
    while not reader.lookup("d") and re.fullmatch("d.?", reader.next.text) and is_base(reader.next):
        body, variable = _integrand(reader)
        if body:
            raise reader.error("What follows this integral can't be read.")
        tokens = reader.call("integral", [*tokens, reader.sign("for"), *variable])
    return tokens


def _names_a_space(below: Pieces) -> bool:
    """As ℝ₊, ℝᵈ or θ ∈ Θ do."""
    return is_base(below[0]) and all(
        p.kind == "script" or is_base(p) or p.is_sign("in") for p in below
    )


def _is_all_of_it(space: Pieces, variable: list[Token]) -> bool:
    """Θ, ℝᵈ or the variable's own letter. Θ₀ and C may be any part."""
    spelt, own = spelling(space), variable[0].value if variable else ""
    is_usual = re.fullmatch(r"Theta|Omega|R(\^\w+)?|Delta([_^].*)?", spelt)
    return bool(is_usual) or loose(spelt).lower() == loose(own).lower()


def _integrand(reader: "Translator", has_ends: bool = False) -> tuple[list[Piece], list[Token]]:
    """The pieces up to this integral's own differential, and its variable."""
    body, inner = list[Piece](), 0
    while reader.next.kind not in ("nothing", "link"):
        _split_differential(reader)
        piece = reader.waiting.pop()
        if piece.text == "d" and is_base(piece) and _is_variable_next(reader):
            if not inner:
                waiting = reader.waiting[-3:]
                count = len(waiting)
                decorated(waiting)
                variable = [reader.waiting.pop() for _ in range(count - len(waiting))]
                if not body and reader.next.kind not in ("nothing", "link", "sign"):
                    body = rest_of_term(reader)
                while body and body[-1].is_sign("*"):
                    body.pop()
                return _as_its_parameter(reader, body, variable, has_ends)
            inner -= 1
        inner += piece[:2] == ("operator", "int")
        body.append(piece)
    if reader.known.in_document and body and (meant := _meant_variable(reader, body)):
        return body, meant
    raise reader.error("This integral has no differential.", r"End it with \,d\theta.")


def _meant_variable(reader: "Translator", body: Pieces) -> list[Token]:
    """That of the integral before, or else the one unknown in the integrand."""
    known = reader.known
    names = dict.fromkeys(reader.lookup(piece.text) for piece in within(body) if is_base(piece))
    unknowns = [n for n in names if n is not None and n in known.laws and n not in known.observed]
    known.choices.note("a differential is left out", is_guess=not reader.lookup.last_differential)
    only = [reader.token("NAME", name.name) for name in unknowns] * (len(unknowns) == 1)
    return reader.lookup.last_differential[:] or only


def _as_its_parameter(
    reader: "Translator", body: list[Piece], variable: list[Piece], has_ends: bool
) -> tuple[list[Piece], list[Token]]:
    """The θ′, θ* or θ̃ of `∫ … dθ′` is θ, if the model lacks it and the integrand has no plain θ.

    With no ends to go by, so is any other new letter, where θ is the only parameter.
    """
    item, lookup = decorated(variable[::-1]), reader.lookup
    letter = item.base.items[0] if item.base.kind == "accent" and item.base.items else item.base
    is_new = not lookup(item.marked_name or item.name)
    is_marked = spelling(item.above) in ("'", "star") or letter is not item.base
    names = parameters_in(reader)
    is_other = reader.known.in_document and len(names) == len(variable) == 1
    if is_other := is_other and not (is_marked or has_ends):
        letter = Piece("letter", names[0].name, reader.at)
    if is_new and (is_marked or is_other) and (plain := _replaced(body, variable, letter)):
        reader.known.choices.note("", is_guess=is_other)  # It may be the author's for the data.
        return plain, reader.inner([letter])
    return body, reader.inner(variable)


def _replaced(pieces: Pieces, old: Pieces, letter: Piece) -> list[Piece] | None:
    """The pieces with the letter for the old ones. None if they have the letter already."""
    done, waiting = list[Piece](), list(reversed(pieces))
    while waiting:
        if _unmarked(waiting[: -len(old) - 1 : -1]) == _unmarked(old):
            del waiting[-len(old) :]
            done.append(letter)
            continue
        piece = waiting.pop()
        is_in_a_run = piece.kind == "word" and not is_function(piece.text)
        if piece.text == letter.text or (
            is_in_a_run and {letter.text, old[0].text} & {*piece.text}
        ):
            return None
        if (items := _replaced(piece.items, old, letter)) is None:
            return None
        done.append(piece._replace(items=tuple(items)))
    return done


def _unmarked(pieces: Pieces) -> str:
    """Their spelling, whether or not a prime is typed as a superscript."""
    return spelling(pieces).replace("^'", "'")


def _split_differential(reader: "Translator") -> None:
    """Part the `d` of `dx` or `xd\\theta` from the letters around it."""
    word = reader.next
    before, d, after = word.text.rpartition("d")
    is_run = word.kind == "word" and len(word.text) > 1 and not reader.lookup(word.text)
    if is_run and d and (len(after) <= 1 or reader.lookup(after)):
        reader.waiting[-1:] = [word._replace(text=text) for text in (after, d, before) if text]


def _is_variable_next(reader: "Translator") -> bool:
    """Where the model has a name `d`, it is a differential only at the end of a term."""
    if not (is_base(reader.next) or (reader.next.is_bracket and not reader.lookup("d"))):
        return False
    waiting = reader.waiting[-4:]
    decorated(waiting)
    after = waiting[-1] if waiting else NOTHING
    ends = after.kind in ("nothing", "link", "operator") or after.is_sign(
        *INFIXES, *ORDERS, "on", "for"
    )
    return ends or after.text[:1] == "d" or not reader.lookup("d")
