"""One spelling for each name, however it was typed."""

import re
import unicodedata

_LOWER = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma sigma tau upsilon phi chi psi omega"
)
GREEK = {chr(ord("α") + place): word for place, word in enumerate(_LOWER.split())}
GREEK |= {letter.upper(): word.capitalize() for letter, word in GREEK.items()}
GREEK_WORDS = frozenset(GREEK.values())

ACCENTS = {"\u0304": "bar", "\u0305": "bar", "\u0302": "hat", "\u0303": "tilde"}
SUBSCRIPTS = "₀-₉ₐ-ₜᵢ-ᵥⱼ"
EACH = "_each"
"""Ends the name of the list n[i], in a model that also has a size n."""


def spelt(typed: str) -> str:
    """The name with Greek letters, subscripts and an accent spelt out: `μ₀` is `mu_0`."""
    if typed.isascii():
        return typed
    text = unicodedata.normalize("NFKD", re.sub(f"_?([{SUBSCRIPTS}]+)", r"_\1", typed))
    if text[1:2] in ACCENTS and not text[2:3].isalpha():
        text = text[0] + ACCENTS[text[1]] + text[2:]
    return "".join(GREEK.get(letter, letter) for letter in unicodedata.normalize("NFC", text))


def key(name: str) -> str:
    """What all the spellings of one name share: `mu_0` and `mu0` have one key."""
    return re.sub(r"(?<=[^\W\d_])_(?=\d)", "", name) if "_" in name else name


def loose(name: str) -> str:
    """LaTeX can't tell `xnew` from `x_new`."""
    return name.replace("_", "")


def stem_of(name: str) -> str:
    """`x` for `X_i` and `x_1`."""
    return name.partition("_")[0].rstrip("0123456789").lower()


def other_case(name: str) -> str:
    return name[:1].swapcase() + name[1:]
