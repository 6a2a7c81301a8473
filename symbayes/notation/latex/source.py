"""LaTeX source as TeX's own tokens, with macros expanded."""

import re
from bisect import bisect_right
from typing import NamedTuple

from symbayes.errors import NotationError
from symbayes.notation.latex.commands import TYPED_DIRECTLY
from symbayes.notation.limits import MOST_LATEX_CHARACTERS, MOST_MACRO_PIECES, at_most
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.tokens import LOOKALIKES

THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:(?:\\,|\{,\})[0-9]{3}(?![0-9]))+")
_TOKEN = re.compile(
    rf"\\[A-Za-z]+|\\.|[A-Za-z]+|{THOUSANDS.pattern}|[0-9]+\{{,\}}[0-9]+|[0-9]*\.?[0-9]+"
    r"|#[1-9]|[:<>]=|\.{3,}|(?<=,)\.\.|\s+|.",
    re.DOTALL,
)


class Raw(NamedTuple):
    """A command, a run of letters, a number or a character, and its offset in the source."""

    text: str
    at: int


class Macro(NamedTuple):
    arity: int
    body: str
    default: str | None = None
    since: int = 0
    earlier: "Macro | None" = None
    """What it meant before the place `since`, if it was defined again there."""


class Source:
    """A text, the position at which it starts, and the macros that it defines."""

    def __init__(self, text: str, line: int = 1, column: int = 1) -> None:
        self.text, self._line, self._column = text, line, column
        self._breaks = [match.end() for match in re.finditer("\n", text)]
        self.macros: dict[str, Macro] = {}
        self.expanded = 0
        self.is_document = False
        """Whether a misprint or an undefined command is taken for what it plainly is."""
        self.mended: list[int] = []
        """The places of the brackets that didn't match."""
        self.notes: dict[int, str] = {}
        """By place, all that the scanner takes out and that is not layout, as a label or a tag."""

    def position(self, at: int) -> tuple[int, int]:
        row = bisect_right(self._breaks, at)
        return self._line + row, at - self._breaks[row - 1] + 1 if row else at + self._column

    def error(self, at: int, cause: str, remedy: str = "") -> NotationError:
        return NotationError(cause, remedy, *self.position(at))


def between_dollars(token: Token) -> tuple[Source, int, int]:
    """A `LATEX` token's source, and where its formula starts and ends."""
    margin = 2 if token.value.startswith("$$") else 1
    return Source(token.value, *token.position), margin, len(token.value) - margin


def _raw(text: str) -> list[Raw]:
    at_most(MOST_LATEX_CHARACTERS, len(text), "characters in one formula")
    return [Raw(_usual(match[0]), match.start()) for match in _TOKEN.finditer(text)]


def _usual(token: str) -> str:
    if token.startswith(".."):
        return "..."
    return TYPED_DIRECTLY.get(token) or token.translate(LOOKALIKES)


class Stream:
    def __init__(self, source: Source, start: int, end: int) -> None:
        self.source, self.end = source, end
        self._waiting = [Raw(t, start + at) for t, at in reversed(_raw(source.text[start:end]))]

    def push(self, tokens: list[Raw]) -> None:
        self._waiting += reversed(tokens)

    def take(self) -> Raw:
        """The next token that is no space and no macro. At the end its text is empty."""
        while (token := self._take_unexpanded()).text in self.source.macros:
            self._expand(token)
        return token

    def take_with_spaces(self) -> Raw:
        """The same, or a space."""
        is_space = self._waiting and self._waiting[-1].text.isspace()
        return self._waiting.pop() if is_space else self.take()

    def _take_unexpanded(self) -> Raw:
        # A dollar is met where a formula was joined to the next across a family's name.
        while self._waiting and (self._waiting[-1].text.isspace() or self._waiting[-1].text == "$"):
            self._waiting.pop()
        return self._waiting.pop() if self._waiting else Raw("", self.end)

    def skip(self, text: str) -> bool:
        token = self._take_unexpanded()
        if token.text != text:
            self.push([token])
        return token.text == text

    @property
    def place(self) -> int:
        return self._waiting[-1].at if self._waiting else self.end

    def ahead(self, count: int) -> str:
        return "".join(token.text for token in self._waiting[: -count - 1 : -1])

    def first_character(self, token: Raw) -> Raw:
        r"""An argument without braces is one character, as in `\frac12`."""
        if len(token.text) > 1 and token.text[0].isalnum():
            self.push([Raw(text, token.at + 1 + at) for text, at in _raw(token.text[1:])])
            return Raw(token.text[0], token.at)
        return token

    def argument(self) -> list[Raw]:
        """The tokens of one argument, spaces included, without its braces."""
        token = self._take_unexpanded()
        return self.until("}", token) if token.text == "{" else [self.first_character(token)]

    def optional(self) -> list[Raw] | None:
        return self.until("]", Raw("[", self.end)) if self.skip("[") else None

    def skip_optional(self, pattern: str) -> None:
        """Drop square brackets that hold an option. Any others are mathematics."""
        ahead = self._waiting[:-12:-1]
        texts = [token.text for token in ahead]
        count = texts.index("]") + 1 if "]" in texts else 0
        if re.fullmatch(rf"\s*\[(?:{pattern})\]", "".join(texts[:count])):
            del self._waiting[-count:]

    def until(self, closer: str, opener: Raw) -> list[Raw]:
        tokens, depth = list[Raw](), 0
        while self._waiting:
            token = self._waiting.pop()
            if token.text == closer and not depth:
                return tokens
            depth += (token.text == "{") - (token.text == "}")
            tokens.append(token)
        raise self.source.error(opener.at, f"This `{opener.text}` is never closed.", "Close it.")

    def _expand(self, call: Raw) -> None:
        macro = self.source.macros[call.text]
        while macro.earlier and macro.since > call.at:
            macro = macro.earlier
        arguments = []
        if macro.default is not None:
            given = self.optional()
            arguments.append(
                [Raw(t, call.at) for t, _ in _raw(macro.default)] if given is None else given
            )
        while len(arguments) < macro.arity:
            arguments.append(self.argument())
        tokens: list[Raw] = []
        for text, _ in _raw(macro.body):
            is_parameter = text[0] == "#" and text[1:].isdigit() and int(text[1:]) <= macro.arity
            parts = arguments[int(text[1:]) - 1] if is_parameter else [Raw(text, call.at)]
            self.source.expanded += 1 + len(parts)
            at_most(MOST_MACRO_PIECES, self.source.expanded, "symbols made by macros")
            tokens += parts
        self.push(tokens)


def joined(tokens: list[Raw]) -> str:
    return "".join(token.text for token in tokens)
