"""The LaTeX of a `show` line, written afresh so that none of the user's commands get through."""

from symbayes.notation.latex import commands
from symbayes.notation.latex.pieces import Piece, Pieces
from symbayes.notation.latex.scanner import pieces_of
from symbayes.notation.latex.source import Source, between_dollars
from symbayes.notation.latex.spelling import is_base
from symbayes.notation.text.syntax import Token

_FONTS = {
    "mathrm",
    "mathbf",
    "mathit",
    "mathsf",
    "mathtt",
    "mathcal",
    "boldsymbol",
    "vec",
    "mathbb",
}


def rebuilt_name(token: Token) -> str:
    source, start, end = between_dollars(token)
    pieces = pieces_of(source, start, end)
    if not pieces or not is_base(pieces[0]):
        raise source.error(start, "A name is shown as a letter, which may be decorated.")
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
        font = "text" if piece.kind == "text" else font if font in _FONTS else ""
        return f"\\{font}{{{text}}}" if font else text
    raise source.error(
        piece.at,
        f"`{piece.text[:30]}` can't be part of a name.",
        "Use letters, Greek, accents, fonts, subscripts, superscripts and primes.",
    )
