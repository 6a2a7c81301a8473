r"""`p(x \mid \theta)` and its kin, told apart from products such as `p(1 - p)`."""

from typing import TYPE_CHECKING

from symbayes.errors import SymbayesError
from symbayes.notation.latex.pieces import Piece, Pieces, has_condition, split, with_bar
from symbayes.notation.latex.spelling import Decorated, spelling
from symbayes.notation.text.parser import parse
from symbayes.notation.text.syntax import Token, Tree
from symbayes.notation.text.words import DENSITY, LIKELIHOOD

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_SPARE_LETTERS = ("g", "h", "q", "m", "L", "ell")
"""These too are densities, where the model has no such name."""


def is_likelihood(tokens: list[Token]) -> bool:
    """Whether the tokens are one `L(…)` and nothing else."""
    closes = [place for place, token in enumerate(tokens[:30]) if token.type == "CLOSE"]
    return bool(tokens) and tokens[0].value == LIKELIHOOD and closes[:1] == [len(tokens) - 1]


def density(reader: "Translator", item: Decorated, brackets: Piece) -> list[Token]:
    """The density that a letter and its brackets are, or else nothing."""
    lookup, stem = reader.lookup, item.stem
    is_spare = stem in _SPARE_LETTERS and (lookup.exactly if stem == "L" else lookup)(stem) is None
    if not (stem in lookup.density_letters or is_spare) or item.above or not brackets.items:
        return []
    items = with_bar(brackets.items)
    before = split(items, "|")[0]
    has_bar, is_relation = len(before) < len(items), has_condition(before)
    if not has_bar and (_is_factor(reader, item) or (_has_brackets(before) and not is_relation)):
        return []
    targets = reader.inner(before)
    are_variables = _are_variables(reader, targets)
    if not (has_bar or is_relation or are_variables):
        return []
    reader.waiting.pop()
    is_of_data = any(lookup(token.value) in reader.known.observed for token in targets)
    if stem == "ell" and any(
        lookup(p.text) in reader.known.laws and lookup(p.text) not in reader.known.observed
        for p in item.below
    ):
        raise reader.error("A parameter below ℓ marks a derivative, which is not read.", "")
    if stem in ("L", "ell") and not is_of_data:
        tokens = reader.call(LIKELIHOOD, targets)
    else:
        given = reader.inner(items[len(before) :]) if has_bar else _given_by_subscript(reader, item)
        tokens = reader.call("P" if is_relation and not are_variables else DENSITY, targets + given)
    return reader.call("log", tokens) if stem == "ell" else tokens


def in_words(reader: "Translator", item: Decorated) -> list[Token]:
    """The words of "posterior ∝ likelihood × prior", which are about all the parameters."""
    known, word = reader.known, item.name.lower()
    if word not in ("posterior", "likelihood", "prior") or reader.lookup(item.name) or item.above:
        return []
    parents = {name for laws in known.laws.values() for law in laws for name in law.names}
    names = [name for name in known.laws if name in parents and name not in known.observed]
    if not names or reader.next.is_bracket:
        return []
    targets = reader.bracketed(*([reader.token("NAME", name.name)] for name in names))[1:-1]
    given = [reader.sign("|"), reader.token("NAME", "data")] if word == "posterior" else []
    return reader.call(LIKELIHOOD if word == "likelihood" else DENSITY, targets + given)


def _is_factor(reader: "Translator", item: Decorated) -> bool:
    """`p_1` may be a name, and the π of 2π is the number."""
    if item.below and (reader.lookup(item.name) or reader.lookup.array(item.stem)):
        return True
    return item.stem == "pi" and [token[:2] for token in reader.done[-1:]] == [("NUMBER", "2")]


def _has_brackets(pieces: Pieces) -> bool:
    return any(piece.kind == "group" or _has_brackets(piece.items) for piece in pieces)


def _given_by_subscript(reader: "Translator", item: Decorated) -> list[Token]:
    subscript = spelling(item.below)
    if subscript in ("post", "posterior"):
        return [reader.sign("|"), reader.token("NAME", "data")]
    names = [reader.lookup(piece.text) for piece in item.below if not piece.is_sign(",")]
    if subscript in ("0", "prior") or all(name in reader.known.laws for name in names):
        return []
    raise reader.error("It is not clear what this density is conditional on.", "Write a bar.")


def _are_variables(reader: "Translator", tokens: list[Token]) -> bool:
    try:
        return all(_is_variable(reader, tree) for tree in parse(tokens).items)
    except SymbayesError:
        return False


def _is_variable(reader: "Translator", tree: Tree) -> bool:
    """A bare name with a distribution, one of its entries, its square, or `X = x`."""
    tree = tree.bare
    if tree.is_a("relation", "="):
        return str(tree.parts[0]) == str(tree.parts[1]) and _is_variable(reader, tree.parts[0])
    is_square = tree.kind == "power" and str(tree.parts[1].bare) == "2"
    if tree.kind == "element" or is_square or (tree[:2] == ("call", "sqrt") and tree.parts):
        return _is_variable(reader, tree.parts[0])
    name = reader.known.find(tree.text) if tree.kind == "name" else None
    if name is None:
        return tree[:2] == ("name", "data")
    return bool(reader.known.variables_in(name)) or name in reader.known.pending
