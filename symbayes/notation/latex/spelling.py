r"""Decorated letters such as `\hat\sigma_0^2`: how they are spelt, and which name they are."""

from functools import lru_cache
from typing import NamedTuple

from sympy import Symbol

from symbayes.notation.latex import commands
from symbayes.notation.latex.pieces import Piece, Pieces, pieces_of
from symbayes.notation.latex.source import Source
from symbayes.notation.names import loose
from symbayes.notation.syntax import Token
from symbayes.notation.vocabulary import Vocabulary

_FUTURE = ("xtilde", "x_star", "x_pred", "x_rep", "x'")
_SPELT_SIGNS = {"*": "star", "'": "'", ",": "", "-": "-", "+": "+", "oo": "oo", "|": "|", ":": ":"}
_PLAIN_FONTS = {"mathrm", "mathbf", "mathit", "mathsf", "mathtt", "mathcal", "boldsymbol", "vec"}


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
        return f"{self.stem}_{spelling(self.below)}" if self.below else self.stem

    @property
    def marked_name(self) -> str | None:
        """The name with a superscript that may be part of it: a prime, a star or a word."""
        mark = spelling(self.above)
        if mark and not mark.strip("'"):
            return self.name + mark
        is_word = len(self.above) == 1 and len(mark) > 1 and self.above[0].kind in ("word", "text")
        return (
            f"{self.name}_{mark.strip('()')}"
            if is_word or mark == "star" or mark[:1] == "("
            else None
        )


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


class Lookup:
    """Finds the model's name for a spelling."""

    def __init__(self, known: Vocabulary) -> None:
        self.known = known
        self._shown = {loose(_shown_spelling(latex)): name for name, latex in known.shown.items()}
        shown = known.shown.get("density")
        self.density_letters = {"p", "f", "pi", *([_shown_spelling(shown)] if shown else [])}

    def exactly(self, spelt: str) -> Symbol | None:
        return (
            self._as_shown(spelt) or self.known.find(spelt) or self.known.loosely.get(loose(spelt))
        )

    def _as_shown(self, spelt: str) -> Symbol | None:
        return self.known.find(self._shown.get(loose(spelt), ""))

    def __call__(self, spelt: str) -> Symbol | None:
        """Also `X` for the variable `x`, and a marked `x` for the one future observation."""
        if (name := self.exactly(spelt)) is not None:
            return name
        stem = spelt.partition("_")[0].removesuffix("bar").rstrip("0123456789")
        if len(stem) == 1 or stem == "Theta":
            name = self.exactly(spelt[0].swapcase() + spelt[1:])
            if name in self.known.laws:
                return name
        is_future = "x" + spelt[1:] in _FUTURE
        return self.exactly(spelt[0].lower() + "_new") if is_future else None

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

    def is_index(self, spelt: str) -> bool:
        return self.known.find(spelt) in self.known.plates

    def is_size(self, pieces: Pieces, array: Symbol) -> bool:
        """Whether a subscript names the array's length."""
        size = self.known.shape(array)[0]
        spelt = spelling(pieces)
        return self(spelt) == size or spelt == str(self.known.values.get(size, size))


@lru_cache(maxsize=1024)
def _shown_spelling(latex: str) -> str:
    waiting = pieces_of(Source(latex), 0, len(latex))[::-1]
    item = decorated(waiting)
    if waiting:
        return spelling(pieces_of(Source(latex), 0, len(latex)))
    return item.marked_name or item.name + (f"^{spelling(item.above)}" if item.above else "")


def rebuilt_name(token: Token) -> str:
    """The LaTeX of a `show` line, written afresh from the pieces that were read."""
    source = Source(token.value, token.line, token.column)
    margin = 2 if token.value.startswith("$$") else 1
    pieces = pieces_of(source, margin, len(token.value) - margin)
    if not pieces or not is_base(pieces[0]):
        raise source.error(margin, "A name is shown as a letter, which may be decorated.")
    return _rebuilt(pieces, source)


def _rebuilt(pieces: Pieces, source: Source) -> str:
    parts, scripts = list[str](), ""
    for piece in pieces:
        is_prime = piece.is_sign("'") and parts
        script = piece.text if piece.kind == "script" else "^" if is_prime else ""
        if script and (not parts or (script in scripts and not (is_prime and parts[-1] == "'"))):
            raise source.error(piece.at, "A letter takes one subscript and one superscript.")
        scripts = scripts + script if script else ""
        parts.append("'" if is_prime else _rebuilt_piece(piece, source))
    return "".join(
        part + (" " if part[-1].isalpha() and "\\" in part and after[0].isalpha() else "")
        for part, after in zip(parts, [*parts[1:], "$"], strict=False)
    )


def _rebuilt_piece(piece: Piece, source: Source) -> str:
    inside = _rebuilt(piece.items, source)
    if piece.kind == "script" and inside:
        return f"{piece.text}{{{inside}}}"
    if piece.kind == "accent" and inside:
        return f"\\{piece.font if piece.font in commands.ACCENTS else piece.text}{{{inside}}}"
    if piece[:2] == ("group", "()"):
        return f"({inside})"
    if piece.is_sign("*", "'", ",", "+", "-", "oo"):
        return {"'": r"\prime", "oo": r"\infty"}.get(piece.text, piece.text)
    is_plain = piece.text.isascii() and piece.text.replace(" ", "").replace(".", "").isalnum()
    if piece.kind in ("word", "letter", "number", "text") and is_plain:
        text = f"\\{piece.text}" if piece.kind == "letter" else piece.text
        text = commands.LATIN_LOOKALIKES.get(text, text)
        font = {"bm": "boldsymbol", "operatorname": "mathrm"}.get(piece.font, piece.font)
        font = "text" if piece.kind == "text" else font if font in _PLAIN_FONTS | {"mathbb"} else ""
        return f"\\{font}{{{text}}}" if font else text
    raise source.error(
        piece.at,
        f"`{piece.text[:30]}` can't be part of a name.",
        "Use letters, Greek, accents, fonts, subscripts, superscripts and primes.",
    )
