r"""Decorated letters such as `\hat\sigma_0^2`: how they are spelt, and which name they are."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from sympy import Expr, Symbol

from symbayes.families.registry import family_shown
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.latex.pieces import Piece, Pieces
from symbayes.notation.latex.scanner import pieces_of
from symbayes.notation.latex.source import Source
from symbayes.notation.text.names import GREEK_WORDS, loose
from symbayes.notation.text.syntax import Token

_FUTURE = ("xtilde", "xstar", "xpred", "xrep", "x'", "xnew", "xn+1", "xf", "xast")
_LOW_STAR = "ast"
"""So that x_* and x^* can be two names."""
INDEX_LETTERS = ("i", "j", "k", "t")
_SPELT_SIGNS = {"*": "star", "'": "'", ",": "", "-": "-", "+": "+", "oo": "oo", "|": "|", ":": ":"}


class Decorated(NamedTuple):
    """A base with whatever follows it above and below."""

    base: Piece
    below: tuple[Piece, ...] = ()
    above: tuple[Piece, ...] = ()

    @property
    def stem(self) -> str:
        return spelling([self.base])

    @property
    def name(self) -> str:
        below = spelling(self.below)
        return f"{self.stem}_{_LOW_STAR if below == 'star' else below}" if below else self.stem

    @property
    def marked_name(self) -> str | None:
        """The name with a superscript that may be part of it: a prime, a star or a word."""
        mark = spelling(self.above)
        if mark and not mark.strip("'"):
            return self.name + mark
        is_word = len(self.above) == 1 and len(mark) > 1 and self.above[0].kind in ("word", "text")
        if is_word or mark == "star" or mark[:1] == "(":
            return f"{self.name}_{mark.strip('()')}"
        return None


def spelling(pieces: Pieces) -> str:
    """Pieces as the letters of a name. What no name can hold is `?`."""
    return "".join(map(_spelt, pieces))


def _spelt(piece: Piece) -> str:
    if piece.kind in ("word", "letter", "number", "text"):
        return piece.text
    if piece.kind == "accent":
        return spelling(piece.items) + piece.text
    if piece.kind == "script":
        return piece.text + spelling(piece.items)
    if piece[:2] == ("group", "()"):
        return f"({spelling(piece.items)})"
    return _SPELT_SIGNS.get(piece.text, "?") if piece.kind == "sign" else "?"


def decorated(waiting: list[Piece]) -> Decorated:
    """Take a base and its scripts from a stack of pieces. A power after a star is left."""
    base, scripts = waiting.pop(), dict[str, tuple[Piece, ...]]()
    if base.kind == "accent" and len(base.items) == 2 and base.items[1][:2] == ("script", "_"):
        base, scripts["_"] = base._replace(items=base.items[:1]), base.items[1].items
    while waiting:
        piece = waiting[-1]
        if piece.kind == "script" and piece.text not in scripts:
            scripts[piece.text] = waiting.pop().items
        elif piece.is_sign("'") and not spelling(scripts.get("^", ())).strip("'"):
            scripts["^"] = (*scripts.get("^", ()), waiting.pop())
        else:
            break
    above = scripts.get("^", ())
    if len(above) > 1 and above[0].is_sign("*", "'") and not above[1].is_sign("'"):
        waiting.append(Piece("script", "^", above[1].at, above[1:]))
        above = above[:1]
    return Decorated(base, scripts.get("_", ()), above)


def is_base(piece: Piece) -> bool:
    return piece.kind in ("word", "letter", "text", "accent")


class OwnFunction(NamedTuple):
    parameters: tuple[Pieces, ...]
    body: Pieces
    line: int


class Lookup:
    """Finds the model's name for a spelling."""

    def __init__(self, known: Vocabulary) -> None:
        self.known = known
        self._shown = {loose(_shown_spelling(latex)): name for name, latex in known.shown.items()}
        shown = known.shown.get("density")
        self.density_letters = {"p", "f", "pi", *([_shown_spelling(shown)] if shown else [])}
        self.families = {
            loose(_shown_spelling(latex)): family
            for word, latex in known.shown.items()
            if (family := family_shown(word)) and not known.find(word)
        }
        """Those that a `show` line has given a symbol, by its spelling."""
        self.renamed: Mapping[str, Symbol] = {}
        """The model's variables, by the letters that an author has for them."""
        self.roles: Mapping[str, Sequence[Expr]] = {}
        """For other letters of the author's, the parts of the model that each may stand for."""
        self.guessed: Collection[str] = ()
        """Those of both kinds that were matched by custom, and not by the author's own words."""
        self.functions: Mapping[str, Sequence[OwnFunction]] = {}
        self.expanding: set[str] = set()
        """The functions whose formulas are being read."""
        self.last_differential: list[Token] = []
        self.last_density = ""
        self.bound: set[str] = set()
        """The letters that the sums, products and derivatives so far have varied."""
        self.subscripted: set[Symbol | None] = set()
        """The lists of which the chain names an entry."""

    def exactly(self, spelt: str) -> Symbol | None:
        is_greek = "_" in spelt and loose(spelt) in GREEK_WORDS  # x_i is not ξ.
        near = None if is_greek else self.known.loosely.get(loose(spelt))
        return self._as_shown(spelt) or self.known.find(spelt) or near

    def _as_shown(self, spelt: str) -> Symbol | None:
        return self.known.find(self._shown.get(loose(spelt), ""))

    def __call__(self, spelt: str) -> Symbol | None:
        """Also `X` for the variable `x`, and a marked `x` for the one future observation."""
        if (name := self._renamed(spelt) or self.exactly(spelt)) is not None:
            return name
        starred = spelt.endswith(_LOW_STAR) and self.exactly(spelt.removesuffix(_LOW_STAR) + "star")
        if starred and starred not in self.known.authors:
            return starred
        stem = spelt.partition("_")[0].removesuffix("bar").rstrip("0123456789")
        if len(stem) == 1 or stem == "Theta":
            other = spelt[0].swapcase() + spelt[1:]
            name = self.exactly(other) or self._renamed(other)
            if name in self.known.laws or (self.known.in_document and name in self.known.shapes):
                return name
        if "x" + loose(spelt[1:]) in _FUTURE:
            data = self.renamed.get(spelt[0].lower(), spelt[0].lower())
            return self.exactly(f"{data}_new") or self._future_of(self(spelt[0]))
        return None

    def _renamed(self, spelt: str) -> Symbol | None:
        if (name := self.renamed.get(spelt)) is not None:
            self.known.choices.note(f"{spelt} is the model's {name}", spelt in self.guessed)
        return name

    def _future_of(self, data: Symbol | None) -> Symbol | None:
        """The one variable that nothing observes or depends on, however the model calls it."""
        laws, observed = self.known.laws, self.known.data
        used = {name for each in laws.values() for law in each for name in law.names}
        leaves = [name for name in laws if name not in used and name not in observed]
        is_meant = self.known.in_document and data in observed and len(leaves) == 1
        return leaves[0] if is_meant else None

    def kindred(self, stem: str) -> list[Symbol]:
        """The names that a bare letter may be short for, as `n` for `n_A` or `n_B`."""
        known = self.known
        found = [name for name in known.symbols.values() if _stem_of(name) in (stem, stem.lower())]
        own = [name for name in found if name not in known.pending and name not in known.authors]
        is_labelled = len(own) > 1 or (known.in_document and any(n in known.laws for n in own))
        return own if is_labelled and known.choices.are_open else []

    def square(self, item: Decorated) -> Symbol | None:
        """The name that stands for this one's square, as `sigma2` does."""
        if name := self._as_shown(f"{item.name}^2"):
            return name
        below = spelling(item.below)
        if self(item.name) or (not below and self.exactly(f"{item.stem}1")):
            return None
        spellings = (f"{item.stem}2_{below}", f"{item.stem}{below}_2", f"{item.stem}{below}sq")
        return next(filter(None, map(self.exactly, spellings)), None)

    def array(self, spelt: str) -> Symbol | None:
        name = self(spelt)
        return name if name is not None and self.known.shape(name) else None

    def is_observed(self, spelt: str) -> bool:
        return self(spelt) in self.known.observed

    def is_index(self, spelt: str) -> bool:
        return self.known.find(spelt) in self.known.plates

    def is_size(self, pieces: Pieces, array: Symbol) -> bool:
        """Whether a subscript names the array's length."""
        size = self.known.shape(array)[0]
        spelt = spelling(pieces)
        if self(spelt) == size or spelt == str(self.known.values.get(size, size)):
            return True
        # An author's letter for the length may be another, or that of another axis.
        is_letter = self.known.in_document and spelt[:1].isalpha() and not {*"+-?"} & {*spelt}
        is_other = self(spelt) is not None and self(spelt) not in self.known.sizes
        return is_letter and not (self.is_index(spelt) or is_other or spelt in INDEX_LETTERS)


def _stem_of(name: Symbol) -> str:
    return name.name.partition("_")[0].rstrip("0123456789")


@lru_cache(maxsize=1024)
def _shown_spelling(latex: str) -> str:
    waiting = pieces_of(Source(latex), 0, len(latex))[::-1]
    item = decorated(waiting)
    if waiting:
        return spelling(pieces_of(Source(latex), 0, len(latex)))
    return item.marked_name or item.name + (f"^{spelling(item.above)}" if item.above else "")
