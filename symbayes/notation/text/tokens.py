"""Plain text as the grammar's tokens. LaTeX is left whole, to be read once the names are known."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from symbayes.errors import NotationError
from symbayes.families.registry import family_named
from symbayes.notation.limits import MOST_TOKENS, at_most
from symbayes.notation.text.habits import check_habits
from symbayes.notation.text.lists import check_lists
from symbayes.notation.text.names import SUBSCRIPTS, spelt
from symbayes.notation.text.statements import Statement
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import BARS, CALLED

LOOKALIKES = str.maketrans(
    "−–—‐‑﹣－×·⋅∙•∗÷⁄∕’′‘“”∼˜～∣（），：＝＋", "-------******///'''\"\"~~~|(),:=+"
)
_BUT_THE_TIMES_SIGNS = LOOKALIKES | {ord(sign): ord(sign) for sign in "·×"}

SIGNS = {
    **dict.fromkeys("([{", "OPEN"),
    **dict.fromkeys(")]}", "CLOSE"),
    **dict.fromkeys(["=", "<", ">", "<=", ">=", "!=", "in"], "RELATION"),
    **dict.fromkeys(["~", "propto", "approx"], "LINK"),
    **dict.fromkeys([":", "->", "if"], "PAIR"),
    **dict.fromkeys("+-", "SIGN"),
    **dict.fromkeys("*/@", "TIMES"),
    **dict.fromkeys("!'", "MARK"),
    **{word: word.upper() for word in ("for", "on", "otherwise", "or", "and", "by")},
    **{"|": "BAR", ",": "COMMA", "..": "DOTS", "^": "POWER"},
}
SAME_SIGNS = {
    **{"**": "^", "==": "=", ":=": "=", "≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "≠": "!="},
    **{"∝": "propto", "≈": "approx", "→": "->", "∈": "in", "&": "and", "else": "otherwise"},
    **{"...": "..", "…": "..", "ᵀ": "'", "⊤": "'", "∞": "oo", "√": "sqrt", "∑": "sum", "∏": "prod"},
}

RAISED = "⁰¹²³⁴-⁹"
NUMBER = r"(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_GREEK = "Α-Ωα-ωµϑϕϵϱϖ\U0001d6a8-\U0001d7c9"
_LETTER = rf"[^\W\d_{_GREEK}{RAISED}¼-¾ᵀ{SUBSCRIPTS}]"
_ACCENT = "[\u0300-\u036f]"
_SUFFIX = rf"(?:[0-9{SUBSCRIPTS}]|_[^\W{RAISED}ᵀ]*+)*+"
# A Greek letter is a name by itself, so that `2πσ²` is a product.
_NAME = (
    rf"[{_GREEK}]{_ACCENT}?(?:[a-z]{{3,}}+(?!\())?{_SUFFIX}"
    rf"|{_LETTER}(?:{_LETTER}|{_ACCENT}|[0-9])*+{_SUFFIX}"
)
_TOKEN = re.compile(
    rf"(?P<space>\s+)|(?P<NUMBER>{NUMBER}%?)|(?P<NAME>{_NAME})|(?P<raised>[⁺⁻]?[{RAISED}]+)"
    r'|(?P<STRING>"[^"\n]*")|(?P<LATEX>\$\$(?s:.*?)\$\$|\$[^$]+\$)'
    r"|(?P<sign>\.\.\.?|\*\*|[<>=:]=|!=(?!=)|->|.)"
)
_NUMBERS = re.compile(rf"\[(?:\s*+[+-]?{NUMBER}\s*+(?:,|(?=\])))++\s*+\]")
_SINGLY_QUOTED = re.compile(r"'[^'\n]*'")
_JOINED_WORDS = re.compile(r"[A-Za-z]+(?:[- ](?:[A-Za-z0-9]+|χ[²2])){1,3}(?=\s*\()")
_ENDS_A_VALUE = frozenset({"NAME", "NUMBER", "NUMBERS", "CLOSE", "MARK", "LATEX"})


def tokens_of(statement: Statement) -> list[Token]:
    typed, line = statement.text, statement.line
    text = typed.translate(LOOKALIKES)
    found: list[Token] = []
    place, line_start, spaced = 0, 1 - statement.column, False
    in_law = statement.head == "convention"
    while place < len(text):
        kind, end = _next(text, place, found[-1].type if found else "", spaced, in_law)
        piece = text[place:end]
        if kind != "space":
            # File names, headers and LaTeX keep their own characters.
            value = typed[place:end] if kind in ("STRING", "LATEX") else piece
            found += _as_tokens(kind, value, line, place - line_start + 1)
            in_law = in_law or piece == "~"
            at_most(MOST_TOKENS, len(found), "symbols in one statement")
        if "\n" in piece:
            line, line_start = line + piece.count("\n"), place + piece.rindex("\n") + 1
        place, spaced = end, kind == "space"
    check_lists(found)
    check_habits(typed.translate(_BUT_THE_TIMES_SIGNS), statement)
    return list(_with_bars_paired(_with_calls(found)))


def _next(text: str, place: int, before: str, spaced: bool, in_law: bool) -> tuple[str, int]:
    """The kind and the end of the token that starts here."""
    if text[place] == "[":
        scaled_matrix = spaced and text[place + 1 : place + 20].lstrip().startswith("[")
        is_attached = before in ("CLOSE", "MARK", "NUMBERS") and not spaced
        if (before == "NAME" and not scaled_matrix) or is_attached:
            return "INDEX", place + 1
        if match := _NUMBERS.match(text, place):
            return "NUMBERS", match.end()
    elif text[place] == "'" and before not in _ENDS_A_VALUE:
        if match := _SINGLY_QUOTED.match(text, place):
            return "STRING", match.end()
    elif in_law and (match := _JOINED_WORDS.match(text, place)) and family_named(spelt(match[0])):
        return "NAME", match.end()
    match = _TOKEN.match(text, place)
    assert match and match.lastgroup
    return match.lastgroup, match.end()


def _as_tokens(kind: str, text: str, line: int, column: int) -> list[Token]:
    if kind == "raised":
        power = unicodedata.normalize("NFKC", text).translate(LOOKALIKES)
        sign = [("SIGN", power[0])] if power[0] in "+-" else []
        parts = [("POWER", "^"), *sign, ("NUMBER", power.lstrip("+-"))]
        return [Token(*part, line, column) for part in parts]
    if kind not in ("sign", "NAME"):
        return [Token(kind, text[1:-1] if kind == "STRING" else text, line, column)]
    text = SAME_SIGNS.get(text, text)
    if text in SIGNS:
        return [Token(SIGNS[text], text, line, column)]
    if kind == "sign" and not (text.isascii() and text.isalpha()):
        raise NotationError(*_stray(text), line, column)
    return [Token("NAME", spelt(text), line, column)]


def _stray(character: str) -> tuple[str, str]:
    if character in '$"':
        return f"This `{character}` is never closed.", "Close it."
    remedies = {
        "\\": "LaTeX goes between `$` signs.",
        ";": "Write one statement a line, and commas between values.",
        "_": "A name starts with a letter.",
        ".": "A name holds letters, digits and `_` only.",
    }
    shown = f"`{character}`" if character.isprintable() else f"U+{ord(character):04X}"
    return f"The character {shown} can't stand here.", remedies.get(character, "Remove it.")


def _with_bars_paired(tokens: Iterable[Token]) -> Iterator[Token]:
    """A bar where a value should start opens `|x|`."""
    before, is_open = "", False
    for token in tokens:
        if token.type == "BAR" and is_open:
            token, is_open = token._replace(type="CLOSE", value=")"), False
        elif token.type == "BAR" and before not in _ENDS_A_VALUE:
            yield token._replace(type="FUNCTION", value=BARS)
            token, is_open = token._replace(type="OPEN", value="("), True
        before = token.type
        yield token


def _with_calls(tokens: list[Token]) -> Iterator[Token]:
    """Mark the words whose meaning depends on what follows them."""
    for token, after in zip(tokens, [*tokens[1:], Token("", "", 0, 0)], strict=False):
        if token.type == "NAME" and token.value in CALLED and after.value == "(":
            yield token._replace(type="FUNCTION")
        elif token[:2] == ("NUMBER", "1") and after.value == "{":
            yield token._replace(type="FUNCTION", value="indicator")
        elif token[:2] == ("NAME", "prior") and after.type in ("NAME", "OPEN", "NUMBER", "LATEX"):
            yield token._replace(type="PRIOR")
        else:
            yield token
