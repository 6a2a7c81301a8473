"""Long statements broken into lines, at their brackets, commas and loosest operators."""

import re
from dataclasses import dataclass

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_OPERATORS = (
    (" if ", " else "), (" | ",), (" & ",), (" <= ", " >= ", " < ", " > ", " == ", " != "),
    (" + ", " - "), (" * ", " / ", " @ ", " %*% "),
)  # fmt: skip
_LEAD = re.compile(r"(?:return |[\w, ]+ (?:=|<-) |\w+=(?!=)|[-+*/&|@] |(?:if|else|[<>=!]=?) )?")


@dataclass(frozen=True)
class Breaker:
    """With `brackets`, an operator starts a line inside brackets; without, it ends one."""

    width: int
    step: str
    brackets: bool

    def __call__(self, text: str, indent: str, end: str = "") -> list[str]:
        if len(indent + text + end) <= self.width:
            return [indent + text + end]
        lead = _LEAD.match(text)[0]  # type: ignore[index]
        body, inner = text[len(lead) :], indent + self.step
        if not _operands(body, self.brackets)[1:]:
            return self._opened(text, indent, end)
        if self.brackets:
            if lead.endswith(("return ", " = ")):
                return [f"{indent}{lead}(", *self._inside(body, inner), f"{indent}){end}"]
            inner = indent
        first, *others, last = _operands(body, self.brackets)
        lines = self(lead + first, indent) + [line for part in others for line in self(part, inner)]
        return lines + self(last, inner, end)

    def _opened(self, text: str, indent: str, end: str) -> list[str]:
        """Break inside the longest pair of outermost brackets."""
        pairs = list(re.finditer(r"[(\[]\0+[)\]]", _hidden(text)))
        if not pairs:
            return [indent + text + end]
        start, stop = max(reversed(pairs), key=lambda pair: len(pair[0])).span()
        inside = self._inside(text[start + 1 : stop - 1], indent + self.step)
        return [indent + text[: start + 1], *inside, indent + text[stop - 1 :] + end]

    def _inside(self, text: str, indent: str) -> list[str]:
        items = _split(text, (", ",), keep=None)
        if len(indent + text) <= self.width or len(items) == 1:
            return self(text, indent)
        ends = [","] * (len(items) - 1) + ["," * self.brackets]
        return [
            line for item, end in zip(items, ends, strict=True) for line in self(item, indent, end)
        ]


def _hidden(text: str) -> str:
    """The text with all that is inside strings and brackets blanked out."""
    depth, shown = 0, []
    for character in _STRING.sub(lambda string: "_" * len(string[0]), text):
        depth -= character in ")]"
        shown.append("\0" if depth else character)
        depth += character in "(["
    return "".join(shown)


def _operands(text: str, leading: bool) -> list[str]:
    for operators in _OPERATORS:
        if len(parts := _split(text, operators, keep=leading)) > 1:
            return parts
    return [text]


def _split(text: str, separators: tuple[str, ...], keep: bool | None) -> list[str]:
    """A separator starts a part if `keep` is true, ends one if false, and else is dropped."""
    parts, start = [], 0
    for found in re.finditer("|".join(map(re.escape, separators)), _hidden(text)):
        parts.append(text[start : found.end() if keep is False else found.start()].strip())
        start = found.start() if keep else found.end()
    return [*parts, text[start:].strip()]
