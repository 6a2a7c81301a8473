"""A LaTeX, Markdown or notebook file as one text, in which all but prose and formulas is blank."""

import json
import re
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from symbayes.documents.macros import blank, with_macros
from symbayes.errors import NotationError
from symbayes.notation.latex.commands import CODE
from symbayes.notation.latex.source import Source
from symbayes.notation.text.statements import lines_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

KINDS = {
    **dict.fromkeys(["tex", "latex", "rnw"], "tex"),
    **dict.fromkeys(["md", "markdown", "rmd", "qmd"], "md"),
    "ipynb": "ipynb",
}
"""By suffix, in lower case."""

_STRUCK_OUT = re.compile(
    r"(?<!\S)~~(?![\s~])(?:(?!\n\s*\n)[^$~]|\$[^$]+\$){1,2000}+(?<!\s)~~"
    r"|\\(?:sout|xout|st)\{[^${}]*\$[^$]+\$[^${}]*\}"
    r"|(?m:^[ \t]*[-*] \[ \].*)"  # An option that is not ticked.
    r"|<(del|s|strike)>(?s:.{1,2000}?)</\1>"
)
_HIDDEN_IN_TEX = re.compile(
    r"\\[\\%]|(%[^\n]*|\\begin\{(verbatim|comment|lstlisting|minted|knitrout|Schunk)\}"
    r".*?(?:\\end\{\2\}|\Z)|^<<[^\n]*>>=.*?(?:^@|\Z)|\\iffalse\b.*?\\(?:fi|else)\b|\\end\{document\}.*)",
    re.DOTALL | re.MULTILINE,
)
_HIDDEN_IN_MARKDOWN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)|^[ \t]*(?:(?:> ?)+|% ?\\[^\n]*)"
    r"|(?<![\d\\ ])(?<!\d\$)%(?=[ \t]*$)"
    r"|\(\\#eq:[^)\n]*\)|(?<=\])\((?:https?:|/)[^)\s]*\)",
    re.DOTALL | re.MULTILINE,
)
_INLINE_CODE = re.compile(r"(?<!\$)`[^`\n]+`|`(?:r|\{\w+\}) [^`\n]+`|\\Sexpr\{[^\n}]*\}")
_HOLDS_PROSE = re.compile(
    r"\{(=(la)?tex|admonition|note|tip|hint|important|warning|caution|attention|dropdown|toggle"
    r"|solution|exercise|example|proof|theorem|lemma|block2?|prf:\w+|margin|topic|card)\b"
)


@dataclass(frozen=True)
class Document:
    """`source.text` is `prose` with its code, comments and macro definitions blanked."""

    prose: str
    is_markdown: bool
    source: Source
    cells: tuple[tuple[int, int], ...] = ()
    """Of a notebook, the first line and the number of each Markdown cell."""


def document_of(text: str, kind: str) -> Document:
    """A notebook's lines are those of its Markdown cells, with an empty line between two."""
    cells = _markdown_cells(text) if kind == "ipynb" else {0: text}
    texts = ["\n".join(lines_of(cell)) for cell in cells.values()]
    visible = "\n\n".join(map(_visible_tex if kind == "tex" else _visible_markdown, texts))
    visible = _STRUCK_OUT.sub(lambda match: blank(match[0]), visible)
    if kind != "tex":
        texts = [_without_fences(cell, keeps_code=True) for cell in texts]
    starts = accumulate((cell.count("\n") + 2 for cell in texts), initial=1)
    numbered = tuple(zip(starts, cells, strict=False)) if kind == "ipynb" else ()
    return Document("\n\n".join(texts), kind != "tex", with_macros(visible), numbered)


def _markdown_cells(text: str) -> dict[int, str]:
    try:
        cells = enumerate(json.loads(text)["cells"], start=1)
        return {n: "".join(cell["source"]) for n, cell in cells if cell["cell_type"] == "markdown"}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise NotationError(
            "This is no Jupyter notebook of version 4.", "Open it in Jupyter, and save it again."
        ) from None


def _visible_tex(text: str) -> str:
    text = _HIDDEN_IN_TEX.sub(lambda match: blank(match[0]) if match[1] else match[0], text)
    return re.sub(r"\\Sexpr\{[^\n}]*\}", _as_code, text)


def _as_code(match: re.Match[str]) -> str:
    return CODE.ljust(len(match[0]))


@cache
def markdown() -> "MarkdownIt":
    """Formulas are often indented, and may have `=` alone on a line: neither is Markdown here."""
    from markdown_it import MarkdownIt

    return (
        MarkdownIt("commonmark", {"html": False})
        .enable("table")
        .disable(["code", "lheading", "image", "reference"])
    )


def _visible_markdown(text: str) -> str:
    text = _HIDDEN_IN_MARKDOWN.sub(lambda match: blank(match[0]), _without_fences(text))
    # An underscore is often escaped, to keep Markdown from taking it for emphasis.
    return re.sub(r"(?<=[^\\])\\_(?=[{\w\\])", " _", _INLINE_CODE.sub(_as_code, text))


def _without_fences(text: str, keeps_code: bool = False) -> str:
    """Code goes. A fence around mathematics or prose goes, and leaves what it holds."""
    if "```" not in text and "~~~" not in text:
        return text
    # knitr ends a chunk at three backticks, however many have opened it.
    text = re.sub(r"(?m)^````+(?=\{r\b)", lambda match: "```".ljust(len(match[0])), text)
    lines = text.split("\n")
    parser = markdown()
    tokens: list[Token] = []
    parser.block.parse(text, parser, {}, tokens)
    for fence in (token for token in tokens if token.type == "fence"):
        (first, end), info = fence.map or (0, 0), fence.info.strip()
        last = end - 1 if fence.markup in lines[end - 1] and end - 1 > first else end
        inside = "\n".join(lines[first + 1 : last])
        if last == end and "$$" in inside:
            continue  # It is never closed, and would hide all the formulas after it.
        edge = "$$" * (info in ("math", "{math}"))
        if _HOLDS_PROSE.match(info):
            inside = _without_fences(inside, keeps_code)
        elif not edge and keeps_code:
            continue
        elif not edge:
            inside = blank(inside)
        else:
            inside = re.sub(r"(?m)^ *:\w+:.*", lambda option: blank(option[0]), inside)
        lines[first + 1 : last] = inside.split("\n")[: last - first - 1]
        for place in {first, last} - {end}:
            lines[place] = edge.ljust(len(lines[place]))
    return "\n".join(lines)
