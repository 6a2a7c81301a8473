"""Functions, questions, densities, indicators and families, as LaTeX writes them."""

from typing import TYPE_CHECKING

from symbayes.errors import AmbiguityError, SymbayesError
from symbayes.families.registry import FAMILIES, family_named
from symbayes.notation.distributions import DENSITY_OF
from symbayes.notation.families import keyword_of
from symbayes.notation.latex import operators
from symbayes.notation.latex.pieces import INFIXES, NOTHING, Piece, Pieces, has_condition, split
from symbayes.notation.latex.spelling import Decorated, decorated, is_base, spelling
from symbayes.notation.latex.words import DISTRIBUTION_FUNCTIONS, WITHOUT_BRACKETS, function_for
from symbayes.notation.syntax import Token, Tree, parse
from symbayes.notation.words import CALLED, QUESTIONS

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_ROUND = ("()", "[]", "{}")
_LIKELIHOOD = "density of data"
_LONGEST_FAMILY = 9
_SPARE_LETTERS = ("g", "h", "q", "m")
_RENAMED = {"gamma^-1": "InverseGamma", "w^-1": "InverseWishart", "invchi2": "ScaledInvChi2"}
_RENAMED |= {"scaleinvchi2": "ScaledInvChi2", "inversechi2": "ScaledInvChi2"}
_UNNAMED_LAWS = ("Flat", "Jeffreys", "Discrete")


def is_keyword(word: str) -> bool:
    return word in ("counts", "weights") or any(
        keyword_of(family, word) in form for family in FAMILIES for form in family.forms()
    )


def is_likelihood(tokens: list[Token]) -> bool:
    """Whether the tokens are one `L(…)` and nothing else."""
    closes = [place for place, token in enumerate(tokens[:30]) if token.type == "CLOSE"]
    return bool(tokens) and tokens[0].value == _LIKELIHOOD and closes[:1] == [len(tokens) - 1]


def _brackets(reader: "Translator") -> Piece | None:
    return reader.next if reader.next.kind == "group" and reader.next.text in _ROUND else None


def _with_bar(items: Pieces) -> list[Piece]:
    """In `f(x; θ)` the semicolon is a bar."""
    place = next((k for k, piece in enumerate(items) if piece.is_sign("|", ";")), None)
    return [piece._replace(text="|") if k == place else piece for k, piece in enumerate(items)]


def indicator(reader: "Translator") -> list[Token]:
    """`1{cond}`, `I(cond)`, `1_{cond}` and `I_{(a, b)}(x)`."""
    if reader.next.text not in ("1", "I") or reader.next.kind not in ("number", "word", "text"):
        return []
    waiting = reader.waiting[-4:]
    below = decorated(waiting)
    after = waiting[-1] if waiting and waiting[-1].kind == "group" else NOTHING
    where = below.below[0] if len(below.below) == 1 and below.below[0].kind == "group" else NOTHING
    if below.above:
        return []
    if has_condition(where.items or below.below):
        condition = reader.inner(where.items or below.below)
        is_idle = (
            after.kind == "group"
            and len(after.items) == 1
            and after.items[0][:2] in [p[:2] for p in where.items or below.below]
        )
        del waiting[len(waiting) - is_idle :]
    elif where.items and after.items:
        condition = [*reader.inner(after.items), reader.sign("in"), *reader.inner([where])]
        waiting.pop()
    elif not below.below and has_condition(after.items):
        condition = reader.inner(waiting.pop().items)
    else:
        return []
    reader.waiting[-4:] = waiting
    return reader.call("indicator", condition)


def family(reader: "Translator") -> list[Token]:
    r"""A family with its arguments, however its name is set: `\text{Inv-}\chi^2(\nu, s^2)`."""
    if reader.next.kind not in ("word", "text", "letter"):
        return []
    written: list[Piece] = []
    for piece in reader.waiting[: -_LONGEST_FAMILY - 1 : -1]:
        if not (piece.kind in ("word", "text", "letter", "script") or piece.is_sign("-")):
            break
        written.append(piece)
    after = reader.waiting[-len(written) - 1] if len(reader.waiting) > len(written) else NOTHING
    below = next((piece.items for piece in written if piece[:2] == ("script", "_")), ())
    spelt = spelling([piece for piece in written if piece[:2] != ("script", "_")])
    has_brackets = after.kind == "group" and after.text in _ROUND
    name = _family_name(reader, spelt, written, after if has_brackets else None)
    if name is None or not (
        has_brackets or (below and name in ("ChiSquared", "StudentT", "delta"))
    ):
        return []
    del reader.waiting[-len(written) - has_brackets :]
    parts = split(_with_bar(after.items) if has_brackets else (), "|")
    point = [*reader.inner(parts[0]), reader.sign("|")] if len(parts) == 2 else []
    arguments = [reader.inner(parts[-1])] if parts[-1] else []
    if below and name in (
        "ChiSquared",
        "StudentT",
        "MvStudentT",
        "delta",
        "Wishart",
        "InverseWishart",
    ):
        is_dimension = "Wishart" in name and len(split(parts[-1], ",")) > 1
        arguments = arguments if is_dimension else [reader.inner(below), *arguments]
    brackets = reader.bracketed(*arguments)
    if point and not reader.in_law:
        return reader.call(DENSITY_OF + name, point + brackets[1:-1])
    return [reader.token("NAME", name), *brackets]


def _family_name(
    reader: "Translator", spelt: str, written: Pieces, brackets: Piece | None
) -> str | None:
    plain = spelt.replace("^2", "2")
    renamed = _RENAMED.get(plain.lower()) or _RENAMED.get(plain.lower().replace("-", ""))
    found = family_named(renamed or plain)
    if reader.in_law and found is None:
        is_point_mass = spelt == "delta" and not reader.lookup(spelt)
        is_word = (
            len(written) == 1
            and len(spelt) > 3
            and written[0].kind != "letter"
            and not function_for(spelt)
        )
        return (
            spelt
            if is_point_mass or spelt in _UNNAMED_LAWS or (is_word and not reader.lookup(spelt))
            else None
        )
    if found is None or (
        len(written) > 1 and all(reader.lookup(p.text) for p in written if is_base(p))
    ):
        return None
    if reader.in_law:
        return found.name if brackets or not reader.lookup(spelt) else None
    # Outside a law, a family is a density. A short name must show it by its arguments.
    items = brackets.items if brackets else ()
    has_point, has_comma = (any(p.is_sign(*signs) for p in items) for signs in (("|", ";"), (",",)))
    if spelt in ("B", "Beta", "beta", "Gamma", "gamma", "Exp", "exp") and not has_point:
        return found.name if spelt in ("Gamma", "Beta") and has_comma else None
    return (
        found.name
        if (len(spelt) > 2 and brackets and not reader.lookup(spelt))
        or (has_comma and spelt not in "pf")
        else None
    )


def applied(reader: "Translator", item: Decorated) -> list[Token]:
    """A function, a question or a density with its argument, or nothing if the item is a name."""
    group, is_name = _brackets(reader), reader.lookup.exactly(item.name) is not None
    if group and (tokens := _density(reader, item, group)):
        return tokens
    if group and not is_name and (tokens := _special(reader, item, group)):
        return tokens
    word = function_for(item.stem)
    if word is None or (item.below and is_name):
        return []
    if word in ("max", "min") and (item.below or not group or operators.has_index(reader, group)):
        return operators.big_operator(reader, item)
    has_bar = group is not None and any(piece.is_sign("|") for piece in group.items)
    has_comma = group is not None and len(split(group.items, ",")) > 1
    if word in ("B", "choose") and not has_comma:
        return []
    if is_name and not (
        group and (has_bar or has_comma or (item.stem in CALLED and word != "Gamma"))
    ):
        return []
    if group is None and (word not in WITHOUT_BRACKETS or is_name):
        return []
    argument = reader.inner(reader.waiting.pop().items) if group else _bare_argument(reader, word)
    # Brackets around a sum may belong to the power: \log(1 - p)^n.
    is_sum = group is not None and any(
        piece.is_sign(*INFIXES) or piece.kind == "frac" for piece in group.items
    )
    if is_sum and word == "log" and reader.next[:2] == ("script", "^"):
        power = reader.waiting.pop().items
        outside = reader.raised(_with_scripts(reader, word, item, argument), power)
        inside = _with_scripts(reader, word, item, reader.raised(reader.bracketed(argument), power))
        return reader.call("either of", outside, inside)
    return _with_scripts(reader, word, item, argument)


def _with_scripts(
    reader: "Translator", word: str, item: Decorated, argument: list[Token]
) -> list[Token]:
    below, above = spelling(item.below), spelling(item.above)
    if (word, above) in (("Phi", "-1"), ("digamma", "'"), ("logit", "-1")):
        other = {"Phi": "PhiInverse", "digamma": "trigamma", "logit": "expit"}[word]
        return reader.call(other, argument)
    if word == "digamma" and (below or above[:1] == "("):
        return reader.call("polygamma", reader.inner(item.below or item.above), argument)
    if above == "-1" and word not in ("Gamma", "B"):
        raise _two_readings(
            reader, f"{item.stem}^{{-1}}", "a reciprocal or the inverse by its name"
        )
    tokens = reader.call(word, argument)
    if word in QUESTIONS and "|" in below and not any(t.type == "BAR" for t in argument):
        tokens = reader.call(
            word, [*argument, reader.sign("|"), *reader.inner(split(item.below, "|")[-1])]
        )
    elif word in QUESTIONS and below in ("prior", "post", "posterior"):
        given = [reader.sign("|"), reader.token("NAME", "data")]
        tokens = (
            [reader.token("PRIOR", "prior"), *tokens]
            if below == "prior"
            else reader.call(word, argument + given)
        )
    elif word == "Gamma" and below:
        tokens = reader.call("MultiGamma", reader.inner(item.below), argument)
    elif word == "log" and below not in ("", "e"):
        tokens = reader.bracketed(
            [*tokens, reader.sign("/"), *reader.call(word, reader.inner(item.below))]
        )
    elif (
        below
        and word != "log"
        and not (word in QUESTIONS and any(t.type == "BAR" for t in argument))
    ):
        raise reader.error(
            f"The subscript of {item.stem} can't be read.", "Write the condition after a bar."
        )
    return reader.raised(tokens, item.above)


def _two_readings(reader: "Translator", written: str, remedy: str) -> AmbiguityError:
    position = reader.source.position(reader.at)
    return AmbiguityError(f"`{written}` has two readings.", f"Write {remedy}.", *position)


def _bare_argument(reader: "Translator", word: str) -> list[Token]:
    r"""What follows `\log` or `\exp` without brackets."""
    if reader.next.kind == "operator" or (word == "exp" and reader.next.is_sign("-")):
        return reader.inner(operators.rest_of_term(reader))
    after_number = reader.next.kind == "number"
    tokens = reader.nested_factor()
    while _is_plain_factor(reader):
        if not (after_number and is_base(reader.next)):
            raise _two_readings(reader, f"\\{word} a b", "the argument in brackets")
        tokens += reader.nested_factor()
    return tokens


def _is_plain_factor(reader: "Translator") -> bool:
    piece = reader.next
    if piece.kind in ("word", "text") and (
        function_for(piece.text) in WITHOUT_BRACKETS or piece.text in ("and", "or")
    ):
        return False
    return is_base(piece) or piece.kind in ("number", "group", "frac", "sqrt", "binom")


def _special(reader: "Translator", item: Decorated, group: Piece) -> list[Token]:
    """Distribution functions, and Bessel's."""
    below, above = spelling(item.below), spelling(item.above)
    count = len(split(group.items, ",", ";"))
    if word := DISTRIBUTION_FUNCTIONS.get((item.stem, below, above)):
        point, *parameters = map(reader.inner, split(reader.waiting.pop().items, ";", ","))
        return reader.call(word, *parameters, point)
    if item.stem not in ("I", "K") or not below or reader.lookup.array(item.stem) or count > 2:
        return []
    order, argument = reader.inner(item.below), reader.inner(reader.waiting.pop().items)
    if count == 2:
        return reader.raised(reader.call("BetaCdf", argument, order), item.above)
    return reader.raised(reader.call(f"bessel{item.stem.lower()}", order, argument), item.above)


def _density(reader: "Translator", item: Decorated, group: Piece) -> list[Token]:
    lookup, stem = reader.lookup, item.stem
    is_spare = stem in (*_SPARE_LETTERS, "L") and lookup(stem) is None
    if not (stem in lookup.density_letters or is_spare) or item.above or not group.items:
        return []
    items = _with_bar(group.items)
    has_bar = any(piece.is_sign("|") for piece in items)
    is_name = item.below and (lookup(item.name) or lookup.array(stem))
    is_two_pi = stem == "pi" and reader.done[-1:] and reader.done[-1][:2] == ("NUMBER", "2")
    if not has_bar and (is_name or is_two_pi):
        return []
    before = split(items, "|")[0]
    if (
        not has_bar
        and any(
            piece.is_sign("+", "-") or (piece.items[1:] and piece.kind != "script")
            for piece in before
        )
        and not has_condition(before)
    ):
        return []
    targets = reader.inner(before)
    trees = _parsed(targets)
    is_event = has_condition(before) and not all(_is_variable(reader, tree) for tree in trees)
    if not (has_bar or is_event or (trees and all(_is_variable(reader, tree) for tree in trees))):
        return []
    reader.waiting.pop()
    given = reader.inner(items[len(before) :])[1:]
    if stem == "L" and not any(lookup(t.value) in reader.known.observed for t in targets):
        return reader.call(_LIKELIHOOD, targets)
    subscript = spelling(item.below)
    if subscript in ("post", "posterior") and not given:
        given = [reader.token("NAME", "data")]
    elif (
        not has_bar
        and subscript not in ("", "0", "prior")
        and not all(lookup(p.text) in reader.known.laws for p in item.below if not p.is_sign(","))
    ):
        raise reader.error("It is not clear what this density is conditional on.", "Write a bar.")
    return reader.call(
        "P" if is_event else "density of", targets + ([reader.sign("|"), *given] if given else [])
    )


def _parsed(tokens: list[Token]) -> tuple[Tree, ...]:
    try:
        return parse(tokens).items
    except SymbayesError:
        return ()


def _is_variable(reader: "Translator", tree: Tree) -> bool:
    """A bare name with a distribution, one of its entries, its square, or `X = x`."""
    tree = tree.bare
    if tree.is_a("relation", "="):
        return str(tree.parts[0]) == str(tree.parts[1]) and _is_variable(reader, tree.parts[0])
    if tree.kind == "element" or (tree.kind == "power" and str(tree.parts[1].bare) == "2"):
        return _is_variable(reader, tree.parts[0])
    if tree[:2] == ("call", "sqrt") and tree.parts:
        return _is_variable(reader, tree.parts[0])
    name = reader.known.find(tree.text) if tree.kind == "name" else None
    if name is None:
        return tree[:2] == ("name", "data")
    return bool(reader.known.variables_in(name)) or name in reader.known.pending
