r"""Families, however their names are set: `\mathcal{N}_p`, `t_\nu`, `\text{Inv-}\chi^2`."""

from itertools import takewhile
from typing import TYPE_CHECKING

from symbayes.families.base import Family
from symbayes.families.joint import NormalCompound
from symbayes.families.registry import FAMILIES, family_abbreviated
from symbayes.notation.formulas.families import keyword_of
from symbayes.notation.latex.pieces import (
    NOTHING,
    Piece,
    Pieces,
    has_condition,
    split,
    with_bar,
    within,
)
from symbayes.notation.latex.spelling import Lookup, is_base, spelling
from symbayes.notation.latex.words import is_function
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import DENSITY, FAMILY_DENSITY

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_MOST_PIECES = 9
_RENAMED = {"gamma^1": "InverseGamma", "w^1": "InverseWishart"}
_RENAMED |= dict.fromkeys(["invchi2", "inversechi2", "scaleinvchi2"], "ScaledInvChi2")
_ARGUMENT_BELOW = ("ChiSquared", "StudentT", "MvStudentT", "delta")
_ALSO_FUNCTIONS = ("B", "Beta", "beta", "Gamma", "gamma", "Exp", "exp", "binom", "binomial")


def is_keyword(word: str) -> bool:
    return word in ("counts", "weights", "probs") or any(
        keyword_of(family, word) in form for family in FAMILIES for form in family.forms()
    )


def _is_in_a_name(piece: Piece) -> bool:
    return piece.kind in ("word", "text", "letter", "script") or piece.is_sign("-")


def family(reader: "Translator") -> list[Token]:
    """A family with its arguments, or else nothing. With a point, as in N(x | m, v), a density."""
    if reader.next.kind not in ("word", "text", "letter"):
        return []
    ahead = reader.waiting[: -_MOST_PIECES - 2 : -1]
    written = list(takewhile(_is_in_a_name, ahead[:_MOST_PIECES]))
    brackets = next((p for p in ahead[len(written) :][:1] if p.is_bracket), NOTHING)
    below = next((piece.items for piece in written if piece[:2] == ("script", "_")), ())
    letters = [piece for piece in written if piece[:2] != ("script", "_")]
    name = (_in_a_law if reader.in_law else _in_a_formula)(letters, brackets, reader.lookup)
    is_a_weight = below and spelling(letters) == "w"  # Wishart's letter is a capital.
    if is_a_weight or spelling(letters) in reader.lookup.functions:
        return []
    if name is None or (brackets is NOTHING and not (below and name in _ARGUMENT_BELOW)):
        return []
    del reader.waiting[-len(written) - (brackets is not NOTHING) :]
    *point, inside = split(with_bar(brackets.items), "|")
    if point and reader.known.in_document and not any(map(is_base, point[0])):
        point, inside = [], [p._replace(text=",") if p.is_sign(";") else p for p in brackets.items]
    if name == "Uniform" and [piece.is_bracket for piece in inside] == [True]:
        brackets, inside = inside[0], list(inside[0].items)  # U([0, 1])
    if name == "Uniform" and brackets.text == "{}":
        name = _uniform_on_a_set(reader, inside)
    if name not in _ARGUMENT_BELOW and _is_a_range(below):
        remedy = r"Write `\text{ on } (a, b)` after the arguments."
        raise reader.error("This subscript may cut the distribution to a range.", remedy)
    family_type = family_abbreviated(name)
    takes_a_list = family_type and family_type.ranks and len(family_type.readings[0]) == 1
    if takes_a_list and len(split(inside, ",")) > 1:
        inside = [Piece("group", "()", reader.at, tuple(inside))]
    arguments = [reader.inner(inside)] if inside else []
    is_size = _is_a_size(spelling(below), family_type, reader)
    is_compound = family_type is not None and issubclass(family_type, NormalCompound)
    is_labelled = below and not (is_size or name in _ARGUMENT_BELOW or "Wishart" in name)
    if is_labelled or spelling(letters) == "chi" or (is_compound and reader.known.in_document):
        reader.known.choices.note("", is_guess=True)  # It may be another form.
    if below and (name in _ARGUMENT_BELOW or ("Wishart" in name and len(split(inside, ",")) == 1)):
        arguments.insert(0, reader.inner(below))
    if not (point or reader.in_law) and (subject := _model_subject(reader, family_type)):
        point = [subject]
    if point and reader.in_law and not _is_the_subject(reader, point[0]):
        remedy = "Leave out what stands before the family's own arguments."
        raise reader.error("This density is of something other than what is before `~`.", remedy)
    if not point or reader.in_law:
        return [reader.token("NAME", name), *reader.bracketed(*arguments)]
    given = reader.bracketed(*arguments)[1:-1]
    return reader.call(FAMILY_DENSITY + name, [*reader.inner(point[0]), reader.sign("|"), *given])


def _is_the_subject(reader: "Translator", point: Pieces) -> bool:
    """Whether the x of `~ N(x | m, v)` only repeats what is before the `~`, or holds its place."""
    if not any(map(is_base, within(point))):
        return not any(piece.kind == "number" for piece in within(point))
    typed = [token for token in reader.inner(point) if token.value not in ("(", ")")]
    before = takewhile(lambda token: token.value not in ("|", "~"), reader.done)
    subject = [token.value for token in before if token.value not in ("(", ")", DENSITY)]
    if [token.value for token in typed] == subject:
        return True
    first, *others = typed
    if first.type != "NAME" or (others and (others[0].value, others[-1].value) != ("[", "]")):
        return False
    is_in_the_model = reader.known.is_complete and reader.lookup(first.value) is not None
    is_its_name = subject[:2] in ([first.value], [first.value, "["])
    return is_its_name or not (subject and is_in_the_model)


def _is_a_size(below: str, family: type[Family] | None, reader: "Translator") -> bool:
    """As in N₂ and N_p. While a model is being read, its sizes are not known yet."""
    if family is None or not (family.rank or family.name in ("Normal", "StudentT")):
        return False
    if reader.known.is_complete:
        return below.isdigit() or reader.lookup(below) in reader.known.sizes
    return below.isdigit() or (len(below) == 1 and below != "T")


def _is_a_range(below: Pieces) -> bool:
    """As in N₊ and N_{(0, ∞)}, where a size or a name might stand."""
    is_interval = any(p.kind == "group" and len(split(p.items, ",")) == 2 for p in below)
    return is_interval or has_condition(below) or any(p.is_sign("+", "-") for p in below[:1])


def _uniform_on_a_set(reader: "Translator", inside: Pieces) -> str:
    """U{a, b} is discrete, but books differ on whether the numbers between count."""
    if len(split(inside, ",")) != 2:
        return "Uniform"
    if not reader.known.choices.are_open:
        raise reader.error(
            "This may be all the whole numbers between its two, or only those two.",
            "Write `DiscreteUniform(a, b)` or `Discrete([a, b])`.",
        )
    reader.known.choices.note("its braces hold the ends of a run of whole numbers", is_guess=True)
    return "DiscreteUniform"


def _model_subject(reader: "Translator", family: type[Family] | None) -> list[Piece]:
    """In Beta(a, b) × Binomial(n, p), each is of the variable that the model gives that family."""
    laws = (law for each in reader.known.laws.values() for law in each)
    names = [law.variable.name for law in laws if type(law.distribution) is family]
    is_factor = reader.next.is_sign("*") or is_base(reader.next) or reader.follows_a_factor
    if not (reader.known.in_document and names and is_factor):
        return []
    note = "a family with no point is the density of its variable in the model"
    if not reader.known.choices.otherwise("pointless", note):
        return []
    reader.known.choices.note("", is_guess=True)
    return [Piece("text", reader.known.choices.pick(reader.at, names), reader.at)]


def _named(letters: Pieces, lookup: Lookup) -> str | None:
    """The family that the pieces spell, unless they are a product of the model's names."""
    if shown := lookup.families.get(spelling(letters)):
        return shown.name
    if len(letters) > 1 and all(lookup(piece.text) for piece in letters if is_base(piece)):
        return None
    found = family_spelt(letters)
    return found.name if found else None


def family_spelt(letters: Pieces) -> type[Family] | None:
    plain = spelling([piece for piece in letters if piece[:2] != ("script", "_")]).replace(
        "^2", "2"
    )
    if is_function(plain) and plain not in _ALSO_FUNCTIONS:
        return None
    return family_abbreviated(_RENAMED.get(plain.lower().replace("-", ""), plain))


def _in_a_law(letters: Pieces, brackets: Piece, lookup: Lookup) -> str | None:
    """After `~`, a long word that is nothing else is passed on, to be named if it is no family."""
    spelt = spelling(letters)
    is_function_of_one = spelt == "Gamma" and len(split(brackets.items, ",")) == 1
    if is_function_of_one or (spelt == "exp" and (brackets.items or [NOTHING])[0].is_sign("-")):
        return None
    if spelt == "Discrete" and (brackets.items or [NOTHING])[0].is_bracket:
        return spelt  # With lists it is the notation's own, and not short for DiscreteUniform.
    if name := _named(letters, lookup):
        return name if brackets is not NOTHING or not lookup(spelt) else None
    is_word = len(letters) == 1 and len(spelt) > 3 and letters[0].kind != "letter"
    is_free = not lookup(spelt) and not is_function(spelt)
    return spelt if is_free and (is_word or spelt == "delta") else None


def _in_a_formula(letters: Pieces, brackets: Piece, lookup: Lookup) -> str | None:
    """Here a name that could be something else must show by its arguments that it is a family."""
    spelt = spelling(letters)
    has_point = any(piece.is_sign("|", ";") for piece in brackets.items)
    has_comma = any(piece.is_sign(",") for piece in brackets.items)
    if spelt in _ALSO_FUNCTIONS and not has_point:
        is_word = spelt == "beta" and letters[0].kind != "letter"
        is_word |= spelt.startswith("binom") and lookup.known.choices.otherwise(spelt, "")
        is_family = has_comma and (spelt in ("Gamma", "Beta", "gamma") or is_word)
    elif len(spelt) > 2 and not lookup(spelt):
        is_family = brackets is not NOTHING
    else:
        is_family = has_comma and spelt not in ("g", "F")
    return _named(letters, lookup) if is_family else None
