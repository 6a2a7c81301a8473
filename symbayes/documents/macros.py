"""The macros that a document defines. They are only ever expanded inside its formulas."""

import re

from symbayes.documents.formulas import closed_at
from symbayes.errors import SymbayesError
from symbayes.notation.latex.source import Macro, Source, Stream, joined

_DEFINER = re.compile(
    r"\\(?:(?:re)?newcommand|providecommand|def|DeclareMathOperator)(?![A-Za-z])\*?"
)
_LONGEST_MACRO = 2000
_KEPT = (r"\frac", r"\sim", r"\propto", r"\sum", r"\prod", r"\int", r"\left", r"\right")
"""Commands whose redefinition only changes how they look."""


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def with_macros(text: str) -> Source:
    """The text with its definitions blanked, so that positions hold, and those as its macros."""
    macros, kept, place = dict[str, Macro](), list[str](), 0
    plain = Source(text)
    while match := _DEFINER.search(text, place):
        stream = Stream(plain, match.end(), min(match.end() + _LONGEST_MACRO, len(text)))
        try:
            name, macro = _macro(stream, is_operator="Operator" in match[0])
            if name not in macros or "provide" not in match[0]:
                macros[name] = macro._replace(since=match.start(), earlier=macros.get(name))
            end = stream.place
        except SymbayesError:
            end = match.end()  # A formula that uses it is reported as not read.
        kept += [text[place : match.start()], blank(text[match.start() : end])]
        place = end
    source = Source(_without_hidden("".join(kept) + text[place:], macros))
    source.macros = {name: macro for name, macro in macros.items() if name not in _KEPT}
    source.is_document = True
    return source


def _without_hidden(text: str, macros: dict[str, Macro]) -> str:
    r"""What a macro such as `\hide{…}` drops is not on the page."""
    names = [re.escape(name) for name, each in macros.items() if each.arity == 1 and not each.body]
    if not names:
        return text
    calls = re.compile(rf"(?:{'|'.join(names)})\s*(?=\{{)")
    kept, place = list[str](), 0
    while (call := calls.search(text, place)) and (
        end := closed_at(text, call.end(), "{}", len(text))
    ):
        kept += [text[place : call.start()], blank(text[call.start() : end])]
        place = end
    return "".join(kept) + text[place:]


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
