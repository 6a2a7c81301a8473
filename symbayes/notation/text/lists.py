"""Lists in which a comma is missing, or may mark thousands or decimals."""

import re
from collections.abc import Sequence

from symbayes.errors import AmbiguityError
from symbayes.notation.text.syntax import Token

_PADDED = re.compile(r"[0-9],0[0-9]{2}(?![0-9])")
_THOUSANDS = re.compile(r"(?<![0-9.,])[0-9]{1,2}(?:,[0-9]{3})+(?![0-9])")
_TIGHT_COMMA = re.compile(r",(?![0-9]{3}(?![0-9])|\s|\])")
_SPACED_COMMA = re.compile(r", +[-+.0-9]")
_WITH_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+")


def check_lists(tokens: Sequence[Token]) -> None:
    opened: list[Token] = []
    for place, token in enumerate(tokens):
        if token.type in ("OPEN", "INDEX"):
            opened.append(token)
        elif token.type == "CLOSE" and opened:
            opened.pop()
        elif token.type == "NUMBERS":
            _check_commas(token)
        elif token.type == "SIGN" and opened and opened[-1][:2] == ("OPEN", "["):
            _check_sign(tokens[place - 1 : place + 3])


def _check_commas(token: Token) -> None:
    """In `[1,250, 2,500]` only the commas with a space after them seem to part the values."""
    text = token.value
    found = _PADDED.search(text)
    if not found and not _TIGHT_COMMA.search(text) and _SPACED_COMMA.search(text):
        found = _THOUSANDS.search(text)
    if found:
        raise AmbiguityError(
            f"The comma in `{found[0][:20]}` may part two values, or mark thousands.",
            "Write each number without commas, and put a space after every comma between them.",
            *token.position,
        )
    items = re.split(r"\s*,\s+", text[1:-1].strip())
    decimals = [*filter(_WITH_DECIMAL_COMMA.fullmatch, items)]
    if len(decimals) > max(1, len(items) / 2) and "." not in text:
        raise AmbiguityError(
            f"The comma in `{decimals[0][:20]}` may part two values, or mark decimals.",
            "Write decimals with a point, and put a space after every comma between values.",
            *token.position,
        )


def _check_sign(near: Sequence[Token]) -> None:
    """`[1.2 -0.5]` is two numbers to some, and a difference to others."""
    if len(near) < 4:
        return
    before, sign, after, following = near
    is_apart = sign.position != (before.line, before.column + len(before.value))
    is_attached = after.position == (sign.line, sign.column + 1)
    is_factor = following.type in ("NAME", "FUNCTION", "OPEN")
    if before.type == after.type == "NUMBER" and is_apart and is_attached and not is_factor:
        raise AmbiguityError(
            f"`{before.value[:20]} {sign.value}{after.value[:20]}` may be two values, or one.",
            f"Put a comma between them, or a space on each side of the `{sign.value}`.",
            *sign.position,
        )
