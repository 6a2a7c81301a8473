"""Marks that the plain notation lacks, replaced in the text. Columns are kept where they can be."""

import re
from collections.abc import Callable, Iterator, Sequence

from symbayes.notation.text.statements import Statement, opening_of

_KEPT = r"""\$\$(?s:.*?)\$\$|\$[^$]+\$|["“][^"“”\n]*["”]|(?<![\w)\]}'’])['‘][^'’$\n]*['’]"""
"""LaTeX and the names of files and columns."""
_DOTTED = r"[A-Za-z]\w*(?:\.[A-Za-z]\w*)+"
_GIVEN_A_MEANING = re.compile(rf"(?<![\w.])({_DOTTED})(?:\[[^\]\n]*\])? *(?:=|<-|~)")
_ARROW = re.compile(
    r"((?:^|,|\)(?= +\w))\s*[^\W\d][\w.]*(?:\[[^\]\n]*\]|\([\w\[\], ]*\))? *)(?:<-|←)"
)
_CLOSING_MARK = re.compile(r"(?:,|=?\s*\?|(?<![.\d])\.|(?<=[^\W\d]\d)\.)\s*$|(?<=\d)(\.\d+)\.\s*$")
_BEFORE_PARAMETERS = r"\b[fpL]\(\w+ ?;(?=[^();|\n]+\))"
"""The semicolon of f(x; θ)."""
_LONGEST_ENDING = 200
_PROBABILITY = re.compile(r"\s*P(?:r|rob)?\s*[(\[]")


def _replaced(text: str, pattern: str, by: Callable[[re.Match[str]], str]) -> str:
    def each(found: re.Match[str]) -> str:
        return found[0] if found["kept"] else by(found).ljust(len(found[0]))

    return re.sub(rf"(?P<kept>{_KEPT})|{pattern}", each, text) if re.search(pattern, text) else text


def dotted_names(statements: Sequence[Statement]) -> set[str]:
    """R's names such as `n.obs`, with underscores. Any other dot may be meant to multiply."""
    found = (name for s in statements for name in _GIVEN_A_MEANING.findall(s.text[:1000]))
    return {name.replace(".", "_") for name in found}


def at_semicolons(statement: Statement) -> Iterator[Statement]:
    """Inside a bracket a semicolon ends nothing."""
    text, start, depth = statement.text, 0, 0
    for mark in re.finditer(rf"{_KEPT}|[()\[\]{{}};]|$", text) if ";" in text else ():
        depth += (mark[0] in ("(", "[", "{")) - (mark[0] in (")", "]", "}"))
        if (mark[0] == ";" and not depth) or not mark[0]:
            above, _, before = text[:start].rpartition("\n")
            column = len(before) + (1 if above else statement.column)
            line = statement.line + text.count("\n", 0, start)
            part = text[start : mark.start()]
            head, label, skipped = opening_of(part) if start else ("", statement.label, 0)
            if part.strip():
                head = head or ("" if label and start else statement.head)
                yield Statement(head, part[skipped:], line, column + skipped, label)
            start = mark.end()
    if ";" not in text:
        yield statement


def plainly_typed(statement: Statement, is_name: Callable[[str], object]) -> Statement:
    text = _with_dollars(statement.text)
    text = _replaced(text, r"\bi\. ?i\. ?d\b\.?", lambda _: "iid")
    text = _replaced(
        text, r"√(?:[\d.]+|[^\W\d]|[a-z]{2,}\d*)(?![\w.(\[^])", lambda m: f"√({m[0][1:]})"
    )
    text = _replaced(text, r"° ?(?P<scale>[CF])\b", lambda found: f" deg{found['scale']}")
    text = _replaced(text, r"(?<=Jeffreys)['’]s?", lambda _: "")
    text = _replaced(text, r"(?<=[^\W_])_\{(?!\()(?P<below>[^{}\n]+)\}", _subscript)
    text = _replaced(text, _DOTTED, lambda m: n if is_name(n := m[0].replace(".", "_")) else m[0])
    text = _replaced(text, _BEFORE_PARAMETERS, lambda found: found[0][:-1] + "|")
    if not statement.head and not re.search(r"[~∝=]", text.partition("<-")[0]):
        text = _ARROW.sub(lambda found: f"{found[1]}=".ljust(len(found[0])), text)
    if "~" in text and text.rstrip().endswith("?") and not _PROBABILITY.search(text):
        return statement._replace(text=text)
    head = statement.head or "find" * text.rstrip().endswith("?")
    if not head and _PROBABILITY.match(text):
        text = with_logic(text)
    ending = _CLOSING_MARK.sub(lambda found: found[1] or "", text[-_LONGEST_ENDING:])
    return statement._replace(head=head, text=text[:-_LONGEST_ENDING] + ending)


def with_logic(text: str) -> str:
    """Among events, `!` is every way to negate, a test's + and − are words, and quotes go."""
    text = _replaced(
        text, r"[+\-−](?= *[|),\]])", lambda found: " pos" if found[0] == "+" else " neg"
    )
    text = re.sub(r"""["“]([^\W\d][\w ]*)["”](?= *[|),\]])""", r" \1 ", text)
    signs = {"∩": "&", "∧": "&", "∪": " or ", "∨": " or ", "ᶜ": "'"}
    return _replaced(text, r"\bnot\b|[¬∩∧∪∨ᶜ]", lambda found: signs.get(found[0], "!"))


def _with_dollars(text: str) -> str:
    """LaTeX that has other delimiters, or none."""
    if "\\" not in text or "$" in text:
        return text
    text = _replaced(text, r"(?<!\\)\\[()\[\]]", lambda _: "$")
    is_latex = "$" not in text and re.search(r"\\[A-Za-z]{2}", re.sub(_KEPT, "", text))
    return f"${text}$" if is_latex and not re.search(r"[A-Za-z]{4} [a-z]{2,} ", text) else text


def _subscript(found: re.Match[str]) -> str:
    below = found["below"]
    return f"_{below}" if below.isalnum() else f" [{below}]"
