"""A file's text as statements, without its comments."""

import re
from typing import NamedTuple

from symbayes.model.positions import on_line
from symbayes.notation.limits import MOST_STATEMENTS, MOST_UNCLOSED, at_most, check_length

_NO_SHAPE = r"(?!\s*(?:vector|matrix)\s*\()"
_HEAD = re.compile(
    # `part: vector(3)` declares a name.
    r"\s*(?:(title|text|convention|part(?!\s*:\s*(?:vector|matrix)\s*\())\s*:"
    r"|(find|claim|observe|assume|vary|show)\b(?!\[|\s*[=~|]):?)",
    re.IGNORECASE,
)
MODEL_BLOCK = r"model(?:[ \t]*<-[ \t]*function[ \t]*\(\)|;|[ \t]+\w+;)?(?:\s|#[^\n]*+)*+(?=\{)"
"""What opens a BUGS model, up to its brace."""
_BUGS = re.compile(rf"(?:^|[;}}]|\*/)[ \t]*+(?:{MODEL_BLOCK}|model[ \t]+\w+;)", re.MULTILINE)
_ASKING = re.compile(
    r"\s*(?:\(?(?:[a-z]|[ivx]+|\d+)[.)]\s*)?(?:hence )?(?:question\s*:|(?:find|compute|calculate|"
    r"determine|derive|obtain|evaluate|give|state|get|construct|report|write down|"
    r"what (?:is|are))(?::|(?= +[^\s=~|:,^*/<\[])))" + _NO_SHAPE,
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"\s*(?:(prior|likelihood|data)(?: distributions?| function| density| (?:for|on) \w+)?|"
    r"priors|hyperpriors?|"
    r"(?:sampling |data )?model|given|known|observed(?: data)?|observations?|sample)"
    r"\s*:(?!=)" + _NO_SHAPE,
    re.IGNORECASE,
)
_ITEM = re.compile(
    r"\s*(?:\d{1,2}\.(?![eE][-+\d])\s*|(?:\d?\(?(?:\d{1,2}|[a-z]|[ivx]+)\)|[•*]|Q\d+[.:]?)\s+)"
    r"(?=[^\W\d]|\$)"
)
"""The number, the letter or the bullet of an item in a list."""
_LOOP = re.compile(r"\s*for\s*\(.*\)\s*\{\s*(?:#.*)?")
_MARKS = re.compile(r"""\\.|\$\$?|[()\[\]{}#]|["“][^"“”]*["”]|(?<![\w)\]}'’])'[^'$]*'""")
_ASSIGNMENT = re.compile(r"\s*\w+\s*=")
_INVISIBLE = re.compile("[\ufeff\u200b-\u200f\u2060-\u2063\u00ad]")


class Statement(NamedTuple):
    """`head` is the opening keyword, if any. `text` follows it, and starts at the position."""

    head: str
    text: str
    line: int = 1
    column: int = 1
    label: str = ""
    """`prior`, `likelihood` or `data`, if the line starts so; any other label is `model`."""
    is_item: bool = False
    """Whether it has a number or a letter before it, as the parts of an exercise do."""


def opening_of(line: str) -> tuple[str, str, int]:
    """A line's head, its label, and where the rest of it starts."""
    skipped = _after_label(line, 0)
    head, label, start = _opening_of_item(line[skipped:])
    return head, label, _after_label(line, skipped + start) if head == "find" else skipped + start


def _after_label(line: str, start: int) -> int:
    return match.end() if (match := _ITEM.match(line, start)) else start


def _opening_of_item(line: str) -> tuple[str, str, int]:
    if match := _HEAD.match(line):
        return (match[1] or match[2]).lower(), "", match.end()
    if match := _ASKING.match(line):
        return "find", "", match.end()
    match = _LABEL.match(line)
    return ("", (match[1] or "model").lower(), match.end()) if match else ("", "", 0)


def lines_of(text: str) -> list[str]:
    check_length(text)
    return re.split(r"\r\n|[\n\r\u2028\u2029]", _INVISIBLE.sub("", text))


def has_bugs_model(text: str) -> bool:
    lines = (line.partition("#")[0] for line in lines_of(text) if not _HEAD.match(line))
    return "model" in text and bool(_BUGS.search("\n".join(lines)))


def statements_in(text: str) -> list[Statement]:
    lines = lines_of(text)
    found, place, cut_short = list[Statement](), 0, 0
    while place < len(lines):
        head, label, start = opening_of(lines[place])
        if head in ("title", "text", "part"):
            kept = [re.split(r"\s#", lines[place][start:], maxsplit=1)[0].strip()]
        elif _LOOP.fullmatch(lines[place], start):
            kept = [lines[place][start:].partition("#")[0]]
        else:
            kept, is_closed = _continued(lines, place, start)
            if not is_closed and (end := _next_assignment(kept)):
                # What follows an unreadable claim must still be read.
                kept, cut_short = kept[:end], cut_short + 1
                with on_line(place + 1):
                    at_most(MOST_UNCLOSED, cut_short, "unclosed brackets", "Close them.")
        if head or kept[0].strip():
            is_item = _ITEM.match(lines[place]) is not None
            found.append(Statement(head, "\n".join(kept), place + 1, start + 1, label, is_item))
            at_most(MOST_STATEMENTS, len(found), "statements", "Use lists and `for`.")
        place += len(kept)
    return found


def _continued(lines: list[str], first: int, start: int) -> tuple[list[str], bool]:
    """A statement's lines, which go on while a bracket or `$$` is open, and whether it closes."""
    kept: list[str] = []
    depth, maths = 0, ""
    for place in range(first, len(lines)):
        line = lines[place][start if place == first else 0 :]
        if kept and (_HEAD.match(line) or (not maths and "~" in line.partition("#")[0])):
            break
        for mark in _MARKS.finditer(line):
            if mark[0] == "#":
                line = line[: mark.start()]
                break
            if mark[0][0] == "$":
                maths = _after_dollars(maths, mark[0])
            elif not maths:
                depth += (mark[0] in "([{") - (mark[0] in ")]}")
        kept.append(line)
        if depth <= 0 and maths != "$$":
            return kept, True
    return kept, False


def _after_dollars(opened: str, mark: str) -> str:
    """Which of `$` and `$$` is open now, if either. A lone `$` inside a display closes nothing."""
    if not opened:
        return mark
    return opened if (opened, mark) == ("$$", "$") else ""


def _next_assignment(lines: list[str]) -> int | None:
    return next((k for k, line in enumerate(lines) if k and _ASSIGNMENT.match(line)), None)
