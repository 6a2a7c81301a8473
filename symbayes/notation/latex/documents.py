"""The formulas of a `.tex` or `.md` file, and the macros that it defines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from symbayes.errors import SymbayesError
from symbayes.notation.latex.source import Macro, Source, Stream, joined

_DISPLAYS = "align|alignat|flalign|eqnarray|equation|gather|multline|displaymath|dmath|IEEEeqnarray"
_OPENER = re.compile(rf"\\begin\{{(?:{_DISPLAYS})\*?\}}|```math|\\[\[(]|\\.|\$\$?", re.DOTALL)
_CLOSERS = {r"\[": r"\]", r"\(": r"\)", "```math": "```"}
_DEFINER = re.compile(
    r"\\(?:(?:re)?newcommand|providecommand|def|DeclareMathOperator)(?![A-Za-z])\*?"
)
_LONGEST_MACRO = 2000
_HIDDEN = {
    "tex": re.compile(
        r"\\[\\%]|(%[^\n]*|\\begin\{(verbatim|comment|lstlisting)\}.*?(?:\\end\{\2\}|\Z)"
        r"|\\end\{document\}.*)",
        re.DOTALL,
    ),
    "md": re.compile(
        r"```math.*?```|(```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)|`[^`\n]+`|^(?:> ?)+)",
        re.DOTALL | re.MULTILINE,
    ),
}


class Formula(NamedTuple):
    start: int
    end: int
    is_displayed: bool
    is_closed: bool = True


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def source_of(text: str, kind: str) -> Source:
    """The text with its comments, code and macro definitions blanked, so that positions hold."""
    text = _HIDDEN[kind].sub(lambda match: _blank(match[0]) if match[1] else match[0], text)
    macros, kept, place = dict[str, Macro](), list[str](), 0
    plain = Source(text)
    while match := _DEFINER.search(text, place):
        stream = Stream(plain, match.end(), min(match.end() + _LONGEST_MACRO, len(text)))
        try:
            name, macros[name] = _macro(stream, is_operator="Operator" in match[0])
            end = stream.take().at
        except SymbayesError:
            end = match.end()  # A formula that uses it is reported as not read.
        kept += [text[place : match.start()], _blank(text[match.start() : end])]
        place = end
    source = Source("".join(kept) + text[place:])
    source.macros = macros
    return source


def _macro(stream: Stream, is_operator: bool) -> tuple[str, Macro]:
    name = joined(stream.argument()).strip()
    declared = joined(stream.optional() or []).strip()
    default = stream.optional()
    count = int(declared) if declared in list("123456789") else 0
    while stream.skip(f"#{count + 1}"):
        count += 1
    body = joined(stream.argument())
    if not re.fullmatch(r"\\([A-Za-z]+|.)", name):
        raise stream.source.error(0, "A macro's name is a command.")
    if is_operator:
        body = f"\\operatorname{{{body}}}"
    return name, Macro(count, body, None if default is None or not count else joined(default))


def formulas_in(text: str) -> Iterator[Formula]:
    place = 0
    while match := _OPENER.search(text, place):
        opener, place = match[0], match.end()
        if opener[0] == "\\" and len(opener) == 2 and opener not in _CLOSERS:
            continue
        closer = _CLOSERS.get(opener, opener.replace("begin", "end"))
        is_displayed = opener not in ("$", r"\(")
        end = _end_of(text, place, closer, is_displayed)
        is_price = (
            opener == "$"
            and text[place : place + 1].isdigit()
            and text[end + 1 : end + 2].isdigit()
        )
        if text.startswith(closer, end) and not is_price:
            is_environment = opener.startswith(r"\begin")
            start, place = match.start() if is_environment else place, end + len(closer)
            yield Formula(start, end, is_displayed)
        elif is_displayed:
            yield Formula(match.start(), end, is_displayed, is_closed=False)
            place = end


def _end_of(text: str, start: int, closer: str, is_displayed: bool) -> int:
    """Where a formula is closed, or else where it plainly has ended."""
    stop = r"\n[ \t]*\n[ \t]*(?:[A-Z][a-z]+ [a-z]|#|\\section)" if is_displayed else r"\n[ \t]*\n"
    ends = re.compile(rf"({re.escape(closer)}|{stop})|\\.", re.DOTALL)
    return next((match.start() for match in ends.finditer(text, start) if match[1]), len(text))
