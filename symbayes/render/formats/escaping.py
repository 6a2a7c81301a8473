"""Users' text, made to come out as the characters that were typed."""

import re
import unicodedata

from symbayes.render.formula.names import COMMANDS

_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")

_SIGN_SOURCES = r"""\le \ge \ne \approx \propto \infty - \times \cdot \pm \to \Sigma \Pi \surd \in
^\circ \mu \sim \ldots '"""
_SIGNS = dict(zip("≤≥≠≈∝∞−×·±→∑∏√∈°µ∼…′", _SIGN_SOURCES.split(), strict=True))
# TeX's default text font lacks these, and the typewriter font has them all.
_FROM_TYPEWRITER = '\\{}_^~"<>|`'
_TEX = {
    **{c: rf"\texttt{{\char{ord(c)}}}" for c in _FROM_TYPEWRITER},
    **{c: f"\\{c}" for c in "%&#"},
    **{c: f"{{{c}}}" for c in "[]*"},
    **{letter: rf"\ensuremath{{\{name}}}" for letter, name in COMMANDS.items()},
    **{sign: rf"\ensuremath{{{source}}}" for sign, source in _SIGNS.items()},
    **{c: rf"\ensuremath{{^{k}}}" for k, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{c: rf"\ensuremath{{_{k}}}" for k, c in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **dict(
        zip(
            "øØåÅæÆœŒßłŁ",
            (f"{{\\{c}}}" for c in ["o", "O", "aa", "AA", "ae", "AE", "oe", "OE", "ss", "l", "L"]),
            strict=True,
        )
    ),
    **{"$": r"{\char36}", "£": r"\textit{\char36}", "–": "--", "—": "---", "\u00a0": "~"},
    **{"‘": "`", "’": "'", "“": "``", "”": "''"},
}
_TEX_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_LONGEST_UNBROKEN = 24


def _code(character: str) -> str:
    return f"<U+{ord(character):04X}>"


def visible(text: str) -> str:
    """Control characters are named, so that none can act on a terminal or reorder a page."""

    def shown(c: str) -> str:
        acts = unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp")
        return _code(c) if acts or unicodedata.bidirectional(c) in _REORDERING else c

    return text if text.isprintable() else "".join(map(shown, re.sub("[\t\n]", " ", text)))


def for_tex(text: str) -> str:
    """A character that TeX's own fonts lack is named by its code."""
    pieces = []
    for word in re.split("( )", unicodedata.normalize("NFC", visible(text))):
        letters = [*map(_tex_character, word)]
        long = len(word) > _LONGEST_UNBROKEN or "U+" in "".join(letters)
        for before, letter in zip(["", *letters], letters, strict=False):
            ligature = before == letter and letter in "-'"
            pieces += [r"\allowbreak{}" * long + "{}" * ligature, letter]
    return "".join(pieces)


def _tex_character(character: str) -> str:
    if character in _TEX or character.isascii():
        return _TEX.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _TEX_ACCENTS:
        return f"\\{_TEX_ACCENTS[marks[0]]}{{{letter}}}"
    return " " if character.isspace() else "".join(map(_tex_character, _code(character)))


def for_markdown(text: str) -> str:
    """Entities for what starts HTML, and a span for `$`, which GitHub won't have escaped."""
    text = re.sub(r"([\\`*_\[\]#|~])", r"\\\1", visible(text))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace("$", "<span>$</span>")
