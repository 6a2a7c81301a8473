"""Functions and questions, as LaTeX writes them."""

from typing import TYPE_CHECKING

from symbayes.errors import AmbiguityError
from symbayes.notation.latex import calculus, densities, operators, own_functions
from symbayes.notation.latex.ellipses import without_ellipses
from symbayes.notation.latex.pieces import INFIXES, NOTHING, Piece, has_condition, split, with_bar
from symbayes.notation.latex.spelling import Decorated, is_base, spelling
from symbayes.notation.latex.words import (
    DISTRIBUTION_FUNCTIONS,
    WITHOUT_BRACKETS,
    function_for,
    measure_of_information,
)
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import CALLED, EITHER, FAMILY_DENSITY, QUESTIONS

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_MARKED = {("Phi", "-1"): "PhiInverse", ("logit", "-1"): "expit", ("digamma", "'"): "trigamma"}


def applied(reader: "Translator", item: Decorated) -> list[Token]:
    """A function, a question or a density with its argument, or nothing if the item is a name."""
    group = reader.next if reader.next.is_bracket else NOTHING
    is_name = reader.lookup.exactly(item.name) is not None
    if group.items and (tokens := own_functions.applied(reader, item, group)):
        return tokens
    if group.items and (tokens := densities.density(reader, item, group)):
        return tokens
    if group.items and not is_name and (tokens := calculus.information(reader, item, group)):
        return tokens
    if group.items and not is_name and _is_constant_in_the_data(reader, item, group):
        reader.waiting.pop()
        return [reader.token("NAME", "const")]
    if group.items and not is_name and (tokens := _special(reader, item, group)):
        return tokens
    if group.items and not is_name and (word := _by_its_argument(reader, item, group)):
        return _with_scripts(reader, word, item, reader.inner(reader.waiting.pop().items))
    word = function_for(item.stem)
    if word is None or (item.below and (is_name or reader.lookup.array(item.stem))):
        return []
    is_over_an_index = item.below or group is NOTHING or operators.has_index(reader, group)
    if word in ("max", "min") and is_over_an_index:
        return operators.big_operator(reader, item)
    if is_name and _is_a_factor(reader, item, group):
        return []
    if item.stem in ("binom", "binomial", "beta") or (item.stem == "C" and group.items):
        # It may be the family, or its constant.
        reader.known.choices.note("", is_guess=reader.known.in_document)
    is_bare = (
        word in ("E", "Gamma") and not is_name and reader.known.in_document and is_base(reader.next)
    )
    if not (is_bare or _is_call(word, item, group, is_name)):
        return []
    if group is NOTHING:
        return _with_scripts(reader, word, item, _bare_argument(reader, word))
    if word == "Cov" and len(split(split(group.items, "|")[0], ",")) == 1:
        word = "Var"
    items = reader.waiting.pop().items
    argument = reader.inner(with_bar(items) if word == "P" else items)
    is_compound = any(piece.is_sign(*INFIXES) or piece.kind == "frac" for piece in group.items)
    if not (word == "log" and is_compound and reader.next[:2] == ("script", "^")):
        return _with_scripts(reader, word, item, argument)
    # In \log(1 - p)^n the brackets may belong to the logarithm, or to the power.
    power = reader.waiting.pop().items
    outside = reader.raised(_with_scripts(reader, word, item, argument), power)
    inside = _with_scripts(reader, word, item, reader.raised(reader.bracketed(argument), power))
    return reader.call(EITHER, outside, inside)


def _by_its_argument(reader: "Translator", item: Decorated, group: Piece) -> str | None:
    """The function that a letter is only before such a bracket: β(a, b), B(α), H(θ | y)."""
    if item.below or not reader.known.choices.are_open:
        return None
    if word := measure_of_information(item.stem, group.items, reader.lookup.is_observed):
        reader.known.choices.note("", is_guess=word == "entropy")  # H may be a Hessian.
        return word
    parts = split(without_ellipses(group.items, reader.lookup), ",")
    if item.stem not in ("B", "beta") or any(piece.is_sign("|", ";") for piece in group.items):
        return None
    first, after = (*parts[0], NOTHING, NOTHING)[:2]
    vector = reader.lookup.array(first.text) if after.kind != "script" else None
    is_of_a_vector = item.stem == "B" and len(parts) == 1 and vector is not None
    if is_of_a_vector or (item.stem == "beta" and len(parts) == 2):
        reader.known.choices.note("", is_guess=item.stem == "beta")  # It may be the family.
        return "B"
    return None


def _is_constant_in_the_data(reader: "Translator", item: Decorated, group: Piece) -> bool:
    """C(y), which a derivation writes for all that is free of the unknowns."""
    if item.stem not in ("C", "c", "K", "k", "h", "Z") or not reader.known.choices.are_open:
        return False
    parts = split(without_ellipses(group.items, reader.lookup), ",")
    names = [reader.lookup(spelling(part)) for part in parts]
    known = reader.known
    is_fixed = all(n and {*known.variables_in(n)} <= {*known.observed} for n in names)
    is_binomial = item.stem == "C" and len(parts) == 2
    return (
        is_fixed and not is_binomial and not item.above and any(n in known.observed for n in names)
    )


def _is_a_factor(reader: "Translator", item: Decorated, group: Piece) -> bool:
    """A matrix called P or E, or the P of P(1 - P), before a bracket with no bar and no event."""
    name = reader.lookup.array(item.name)
    is_asked = has_condition(group.items) or any(piece.is_sign("|") for piece in group.items)
    is_matrix = name is not None and len(reader.known.shape(name)) == 2
    is_a_sum = any(piece.is_sign("+", "-") for piece in group.items)
    return (is_matrix or (item.stem == "P" and is_a_sum)) and not is_asked


def _is_call(word: str, item: Decorated, group: Piece, is_name: bool) -> bool:
    """A name of the model is a function only if it is spelt like one, or no product would do."""
    if group is NOTHING:
        return word in WITHOUT_BRACKETS and not is_name
    if any(piece.is_sign(",", "|") for piece in group.items):
        return True
    return word not in ("B", "choose") and (
        not is_name or (item.stem in CALLED and word != "Gamma")
    )


def _with_scripts(
    reader: "Translator", word: str, item: Decorated, argument: list[Token]
) -> list[Token]:
    below, above = spelling(item.below), spelling(item.above)
    if (word, above) in _MARKED and not below:
        return reader.call(_MARKED[word, above], argument)
    if word == "digamma" and (below or above[:1] == "("):
        return reader.call("polygamma", reader.inner(item.below or item.above), argument)
    if word in QUESTIONS and above and not above.isdigit() and above != "-1":
        # In E^π it names the distribution.
        reader.known.choices.note(f"the superscript of {item.stem} is a label", is_guess=True)
        item, above = item._replace(above=()), ""
    if above == "-1" and word not in ("Gamma", "B"):
        raise _two_readings(reader, f"{item.stem}^{{-1}}", "a fraction, or the inverse by its name")
    if (word in QUESTIONS or word == "Phi") and not above.isdigit():
        reader.pass_over(item.above)  # It may name a law, or a complement.
    tokens = reader.call(word, argument)
    if word in QUESTIONS and below:
        tokens = _question_with_subscript(reader, word, item, argument)
    elif word == "Gamma" and below:
        tokens = reader.call("MultiGamma", reader.inner(item.below), argument)
    elif word == "log" and below not in ("", "e"):
        base = reader.call(word, reader.inner(item.below))
        tokens = reader.bracketed([*tokens, reader.sign("/"), *base])
    elif below and word != "log":
        raise reader.error(f"The subscript of {item.stem} can't be read.")
    return reader.raised(tokens, item.above)


def _question_with_subscript(
    reader: "Translator", word: str, item: Decorated, argument: list[Token]
) -> list[Token]:
    """`E_{θ|x}[…]`. A bar inside the brackets says all that is needed."""
    below = spelling(item.below)
    if scope := densities.approximation_in(reader, item) or densities.fitted_by(reader, item.below):
        return reader.bracketed([*scope, *reader.call(word, argument)])
    if any(token.type == "BAR" for token in argument):
        if not densities.only_repeats(reader, item.below, [token.value for token in argument]):
            reader.pass_over(item.below)
        return reader.call(word, argument)
    if below == "prior":
        return [reader.token("PRIOR", "prior"), *reader.call(word, argument)]
    if below in ("post", "posterior"):
        return reader.call(word, [*argument, reader.sign("|"), reader.token("NAME", "data")])
    if "|" not in below and reader.known.in_document:
        reader.pass_over(item.below)  # It may name any law.
        return reader.call(word, argument)
    if "|" not in below:
        raise reader.error(f"The subscript of {item.stem} can't be read.", "Write a bar.")
    subject = split(item.below, "|")[0]
    if not all(is_base(p) or p.kind == "script" or p.is_sign(",") for p in subject):
        reader.pass_over(subject)
    given = reader.inner(split(item.below, "|")[-1])
    return reader.call(word, [*argument, reader.sign("|"), *given])


def _two_readings(reader: "Translator", written: str, remedy: str) -> AmbiguityError:
    position = reader.source.position(reader.at)
    return AmbiguityError(f"`{written}` has two readings.", f"Write {remedy}.", *position)


def _bare_argument(reader: "Translator", word: str) -> list[Token]:
    r"""What follows `\log` or `\exp` without brackets. After a number it goes on: `\log 2\pi`."""
    if reader.next.kind == "operator" or (word == "exp" and reader.next.is_sign("-")):
        return reader.inner(operators.rest_of_term(reader))
    after_number = reader.next.kind == "number"
    tokens = reader.nested_factor()
    if reader.next.is_sign("/") and not reader.known.in_document:
        reader.known.choices.note(f"the {word} ends before the `/`", is_guess=True)
    while _is_plain_factor(reader.next):
        if reader.known.in_document:
            if reader.known.choices.pick(reader.next.at, (after_number, not after_number)):
                tokens += reader.nested_factor()
                continue
            break
        if not (after_number and is_base(reader.next)):
            raise _two_readings(reader, f"\\{word} a b", "the argument in brackets")
        tokens += reader.nested_factor()
    return tokens


def _is_plain_factor(piece: Piece) -> bool:
    if function_for(piece.text) in WITHOUT_BRACKETS or piece.text in ("and", "or"):
        return False
    return is_base(piece) or piece.kind in ("number", "group", "frac", "sqrt", "binom")


def _special(reader: "Translator", item: Decorated, group: Piece) -> list[Token]:
    """Distribution functions, the standard normal density, and Bessel's functions."""
    below, above = spelling(item.below), spelling(item.above)
    count = len(split(group.items, ",", ";"))
    if word := DISTRIBUTION_FUNCTIONS.get((item.stem, below, above)):
        point, *parameters = map(reader.inner, split(reader.waiting.pop().items, ";", ","))
        return reader.call(word, *parameters, point)
    if item.name == "phi" and count == 1 and reader.known.is_complete and not above:
        zero, one = ([reader.token("NUMBER", digit)] for digit in "01")
        point = reader.bracketed(reader.inner(reader.waiting.pop().items))
        return reader.call(FAMILY_DENSITY + "Normal", [*point, reader.sign("|"), *zero], one)
    if item.stem not in ("I", "K") or not below or reader.lookup.array(item.stem) or count > 2:
        return []
    order = [reader.token("NUMBER", "0")] if below == "o" else reader.inner(item.below)
    argument = reader.inner(reader.waiting.pop().items)
    if count == 2:
        return reader.raised(reader.call("BetaCdf", argument, order), item.above)
    return reader.raised(reader.call(f"bessel{item.stem.lower()}", order, argument), item.above)
