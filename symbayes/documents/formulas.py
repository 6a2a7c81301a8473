"""Where a document's formulas are: between delimiters, TeX's or a macro's, or in its prose."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from symbayes.families.registry import family_abbreviated, family_named
from symbayes.notation.latex.source import Source

_DISPLAYS = "align|alignat|flalign|eqnarray|equation|gather|multline|displaymath|dmath|IEEEeqnarray"
_BEGIN = rf"\\begin\{{(?:{_DISPLAYS}|aligned|split)\*?\}}"
_END = re.compile(_BEGIN.replace("begin", "end") + r"|\\\]|\$\$")
_CLOSERS = {r"\[": r"\]", r"\(": r"\)", r"\\(": r"\\)", r"\\[": r"\\]"}
_PLAIN_LAW = re.compile(
    r"(?:(?<![\w\\])[^\W\d]\w{0,7}(?: ?\| ?[\w, ]{1,20}?)? ?[~∼] ?)?"
    r"(?<![\w\\])([A-Za-z][A-Za-z-]*) ?\((?:[^()\n]|\([^()\n]*\)){1,80}\)"
)
_NUMBER = r"-?\d*\.?\d+"
_PLAIN_NUMBER = re.compile(
    r"(?:(?:[Pp]osterior (?:mean|mode|median|variance|standard deviation)|Bayes factor|interval|HDI"
    r"|, (?:which|that)|: it|[Aa]nswer) is|[Aa]nswer\**:\**|with (?:parameters|shape)|, i\.e\.,?"
    r"|(?<=\d) and(?: rate| scale)?) (?:approximately |about )?"
    rf"({_NUMBER}%?|[(\[]{_NUMBER}, {_NUMBER}[)\]])(?=[.,*]*(?:\s|$))"
)
_FAMILY_AHEAD = re.compile(
    r"[ \t~]*(?:\\[a-z]+\{|\*{1,2})?([A-Za-z][A-Za-z -]{0,24}?)[}*]{0,2} ?\$?"
    r"(?=\s*(?:\\left|\\[bB]ig+l?)?\()"
)
_LINK = r"(?:\\math[a-z]+\{)?(?:=|\\propto|\\sim)\}?"
_SLIGHT_GAP = re.compile(r"[ \t]*=?[ \t]*\n?[ \t]*=?[ \t]*")
_ENDING = re.compile(rf"(?<=\d\$)(?: |\\,)?\\?%|(?<=[^$]\$) ?[=≈] ?{_NUMBER}%?(?=[.,;]?(?:\s|$))")
"""What belongs to a formula, though it stands after the dollars."""
_SIGN_BEFORE = re.compile(
    r"(?:(?:(?<![\w.])[\d.]+|\$) ?[-+*/×·−] ?|\w [-−]|\d|\b(?:log|ln|exp|sqrt|logit) ?\(?)\Z"
)
_SIGN_AFTER = re.compile(
    r"\d|[eE][-+−]?\d|[²³]| ?(?:[/^×·÷]|[-+*x−] ?[\d$]|\\?%|per ?cent\b"
    r"|\$ ?(?:\\times|\\cdot|[/^])|(?:~|\\[ ;:!])\\?%|(?:squared|cubed)\b(?! ?-?[a-z])"
    r"|\\text(?:times|div|minus|superscript|perthousand)\b|<sup>|&(?:times|divide|minus);)"
)
_LONGEST_ARGUMENTS, _LONGEST_DISPLAY = 400, 4000


class Formula(NamedTuple):
    """`start` and `end` are those of the mathematics, and `whole` takes in its delimiters."""

    start: int
    end: int
    whole: tuple[int, int]
    is_displayed: bool = False
    is_closed: bool = True
    is_plain: bool = False
    """Whether it is a family in the running text, such as Beta(2, 3), with no delimiters."""


def formulas_in(source: Source, is_markdown: bool) -> Iterator[Formula]:
    text, place = source.text, 0
    for formula in _joined(text, _delimited(source, is_markdown)):
        if formula.whole[0] < place:
            continue
        formula = _with_its_family(text, formula, place)
        if sign := _ENDING.match(text, formula.whole[1]):
            formula = formula._replace(end=sign.end(), whole=(formula.whole[0], sign.end()))
        yield from _plain_laws(text, place, formula.whole[0])
        yield formula
        place = formula.whole[1]
    yield from _plain_laws(text, place, len(text))


def is_touched(formula: Formula, text: str) -> bool:
    """Whether it goes on outside its dollars, as in `$E(p) = 9$/15` or `1 - $E(p) = 0.4$`."""
    first, after = formula.whole
    before = text[max(first - 30, 0) : first]
    is_beside = _SIGN_BEFORE.search(before) or _SIGN_AFTER.match(text, after)
    return bool(is_beside) and not formula.is_displayed


def _joined(text: str, formulas: Iterable[Formula]) -> Iterator[Formula]:
    """`p($y$) = $a$ $\\propto$ $b$` is one formula, though its dollars open and close."""
    last = None
    for formula in (_with_density_letter(text, each) for each in formulas):
        if last is not None and _goes_on(text, last, formula):
            last = last._replace(end=formula.end, whole=(last.whole[0], formula.whole[1]))
        else:
            yield from [last] if last else []
            last = formula
    yield from [last] if last else []


def _with_density_letter(text: str, formula: Formula) -> Formula:
    first, after = formula.whole
    is_wrapped = re.search(r"(?<![\w\\])[pfP]\($", text[max(first - 3, 0) : first])
    if not (is_wrapped and text[after : after + 1] == ")" and text[first] == "$"):
        return formula
    return formula._replace(start=first - 2, end=after + 1, whole=(first - 2, after + 1))


def _goes_on(text: str, last: Formula, formula: Formula) -> bool:
    gap = text[last.whole[1] : formula.whole[0]]
    before, after = (text[each.start : each.end].strip() for each in (last, formula))
    if last.is_displayed or formula.is_displayed:
        return False
    if re.search(rf"{_LINK}$", before) and not gap.strip():
        return True
    if re.fullmatch(r"[ \t]*[∝≈∼][ \t]*", gap):
        return True
    if re.fullmatch(r"[ \t]*~[ \t]*", gap):  # Before anything but a family it is TeX's space.
        name = _FAMILY_AHEAD.match(re.sub(r"^\\(?=[A-Z])", "", after))
        return bool(name and family_named(name[1]))
    is_factor = text[last.whole[1] - 2 : last.whole[1]] == "$)" and "\n" not in gap
    # On a line of its own, a link starts a row of the chain anyway.
    is_linked = (re.fullmatch if "\n" in gap else re.match)(_LINK, after)
    return bool(_SLIGHT_GAP.fullmatch(gap) and ("=" in gap or is_factor or is_linked))


def _delimited(source: Source, is_markdown: bool) -> Iterator[Formula]:
    text, place = source.text, 0
    doubled = r"\\\\\(|(?<!\S)\\\\\[(?!\d)|" if is_markdown else ""
    openers = re.compile(rf"{_BEGIN}|{doubled}\\[\[(]|\\[A-Za-z]+|\\.|\$\$?", re.DOTALL)
    while match := openers.search(text, place):
        place = match.end()
        formula = _opened(text, match) or _opened_by_macro(source, match)
        formula = formula or _opened_by_unknown_macro(source, match)
        if formula is not None:
            yield formula
            place = formula.whole[1]


def _opened(text: str, match: re.Match[str]) -> Formula | None:
    opener, start = match[0], match.end()
    is_environment = opener.startswith(r"\begin{")
    if opener[0] == "\\" and not (opener in _CLOSERS or is_environment):
        return None
    closer = _CLOSERS.get(opener, opener.replace("begin", "end"))
    is_displayed = opener not in ("$", r"\(", r"\\(")
    end = _end_of(text, start, re.escape(closer), is_displayed)
    if not text.startswith(closer, end):
        return (
            Formula(match.start(), end, (match.start(), end), True, False) if is_displayed else None
        )
    if opener == "$" and _is_no_delimiter(text, start, end):
        return None
    whole = (match.start(), end + len(closer))
    return Formula(match.start() if is_environment else start, end, whole, is_displayed)


def _is_no_delimiter(text: str, start: int, end: int) -> bool:
    """A price, or a column of R's, as in `data$y`."""
    is_price = text[start].isdigit() and text[end + 1 : end + 2].isdigit()
    is_column = re.fullmatch(r"\w\w\$[A-Za-z]\w", text[max(start - 3, 0) : start + 2])
    return is_price or bool(is_column)


def _opened_by_macro(source: Source, match: re.Match[str]) -> Formula | None:
    r"""Between `\beq` and `\eeq`, or in the argument of one that has both ends."""
    macro, text = source.macros.get(match[0]), source.text
    opener = macro and re.search(rf"{_BEGIN}|\\\[|\$\$", macro.body)
    if not (macro and opener):
        return None
    if _END.search(macro.body, opener.end()):
        start = text.find("{", match.end(), match.end() + 3) if macro.arity == 1 else -1
        end = closed_at(text, start, "{}", len(text)) if start >= 0 else None
        return Formula(start + 1, end - 1, (match.start(), end), True) if end else None
    names = [name for name, each in source.macros.items() if _END.search(each.body)]
    closers = "|".join([_END.pattern, *(re.escape(name) + "(?![A-Za-z])" for name in names)])
    end = _end_of(text, match.end(), closers, True)
    closer = re.compile(closers).match(text, end)
    whole = (match.start(), closer.end() if closer else end)
    return Formula(match.end(), end, whole, True, closer is not None)


def _opened_by_unknown_macro(source: Source, match: re.Match[str]) -> Formula | None:
    r"""Between `\be` and `\ee` or the like, whose definitions are in another file."""
    text, name = source.text, re.fullmatch(r"\\(?:begin|b)(a|e|[ae][aeqn][a-z]{0,3})", match[0])
    if not name or match[0] in source.macros:
        return None
    closer = re.compile(rf"\\e(?:nd)?{name[1]}(?![A-Za-z])")
    end = closer.search(text, match.end(), match.end() + _LONGEST_DISPLAY)
    inside = text[match.end() : end.start()] if end else "$"
    if end is None or re.search(r"\$|\\item\b|\\\(", re.sub(r"\\text\{[^{}]*\}", "", inside)):
        return None
    return Formula(match.end(), end.start(), (match.start(), end.end()), True)


def _end_of(text: str, start: int, closer: str, is_displayed: bool) -> int:
    """Where a formula is closed, or else where it plainly has ended."""
    stop = r"\n[ \t]*\n[ \t]*(?:[A-Z][a-z]+ [a-z]|#|\\section)" if is_displayed else r"\n[ \t]*\n"
    # The dollars of `\text{… $x$ …}` close nothing.
    ends = re.compile(rf"({closer}|{stop})|\\text\{{[^{{}}\n]*\}}|\\.", re.DOTALL)
    return next((match.start() for match in ends.finditer(text, start) if match[1]), len(text))


def closed_at(text: str, start: int, pair: str, longest: int) -> int | None:
    """Just past the bracket that closes the first one from here."""
    depth = 0
    for match in re.compile(rf"\\[{{}}]|[{re.escape(pair)}]").finditer(
        text, start, start + longest
    ):
        depth += (match[0] == pair[0]) - (match[0] == pair[1])
        if not depth and match[0] == pair[1]:
            return match.end()
    return None


def _with_its_family(text: str, formula: Formula, earliest: int) -> Formula:
    r"""`$θ \sim$ Gamma$(a, b)$`, `$θ$ ~ Gamma($a$, 2)` and `Gamma$(a, b)$` are each one formula."""
    if formula.is_displayed:
        return formula
    inside, (first, after) = text[formula.start : formula.end].strip(), formula.whole
    is_cut_short = inside.endswith((r"\sim", r"\sim}", "=", r"\propto"))
    if is_cut_short or re.match(r"\s*[~∼] ?[A-Z]", text[after : after + 6]):
        name = _FAMILY_AHEAD.match(text, after + (text[after : after + 2].strip() == "∼") * 2)
        if name and family_abbreviated(name[1]):
            end = closed_at(text, name.end(), "()", _LONGEST_ARGUMENTS)
            return _through(text, formula, first, end) if end else formula
    name = re.search(r"([A-Za-z][A-Za-z-]*) ?(\(?)$", text[max(earliest, first - 30) : first])
    if name and _is_spelt_out(name[1]) and (name[2] or re.match(r"(\\left)?\(", inside)):
        start = first - len(name[0])
        end = closed_at(text, start, "()", _LONGEST_ARGUMENTS)
        return _through(text, formula._replace(start=start), start, end) if end else formula
    return formula


def _through(text: str, formula: Formula, first: int, end: int) -> Formula:
    """The formula up to `end`, and on to the next dollar if that leaves one open."""
    closing = text.find("$", end) if text.count("$", first, end) % 2 else -1
    return formula._replace(end=max(end, closing), whole=(first, max(end, closing + 1)))


def _is_spelt_out(word: str) -> bool:
    return family_named(word) is not None and (len(word) > 2 or word in ("N", "Be", "Ga", "IG"))


def _plain_laws(text: str, start: int, end: int) -> Iterator[Formula]:
    """Families in the running text, and numbers that it calls a posterior's summary."""
    laws = (m for m in _PLAIN_LAW.finditer(text, start, end) if _is_spelt_out(m[1]))
    spans = [m.span() for m in laws if "$" not in m[0]]
    spans += [m.span(1) for m in _PLAIN_NUMBER.finditer(text, start, end)]
    return (Formula(*span, span, is_plain=True) for span in sorted(spans))
