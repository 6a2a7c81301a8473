"""The syntax tree, which keeps what was typed: nothing in it is worked out."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import lark

from symbayes.errors import NotationError
from symbayes.notation.limits import MOST_BRACKETS, MOST_LEVELS, too_deep


class Token(NamedTuple):
    """`type` is one of the grammar's terminals."""

    type: str
    value: str
    line: int
    column: int

    @property
    def position(self) -> tuple[int, int]:
        return self.line, self.column


class Tree(NamedTuple):
    """`kind` is a rule of the grammar, or `name`, `number`, `numbers` or `string`.

    `signs` are the tokens among the parts. A product has one before each part but the first,
    which is empty for juxtaposition. A group's `text` is its two brackets.
    """

    kind: str
    text: str
    parts: tuple["Tree", ...]
    signs: tuple[str, ...]
    line: int
    column: int

    @property
    def position(self) -> tuple[int, int]:
        return self.line, self.column

    @property
    def items(self) -> tuple["Tree", ...]:
        """The members of a list that commas separate, or else the tree alone."""
        return self.parts if self.kind == "items" else (self,)

    @property
    def contents(self) -> tuple["Tree", ...]:
        """What a group or a call holds between its brackets."""
        return self.parts[0].items if self.parts else ()

    @property
    def bare(self) -> "Tree":
        """The tree without the round or curly brackets around it."""
        tree = self
        while tree.kind == "group" and tree.text in ("()", "{}") and len(tree.contents) == 1:
            tree = tree.parts[0]
        return tree

    def is_a(self, kind: str, *signs: str) -> bool:
        return self.kind == kind and self.signs == signs

    def walk(self) -> Iterator["Tree"]:
        waiting = [self]
        while waiting:
            tree = waiting.pop()
            yield tree
            waiting += reversed(tree.parts)

    def error(self, cause: str, remedy: str = "") -> NotationError:
        return NotationError(cause, remedy, *self.position)

    def __str__(self) -> str:
        """Roughly what was typed, for messages."""
        parts = [str(part) for part in self.parts]
        if self.kind in ("group", "call", "operator"):
            opener, closer = tuple(self.text) if self.kind == "group" else (f"{self.text}(", ")")
            return opener + "".join(parts) + closer
        if self.kind == "element":
            return f"{parts[0]}[{parts[1]}]"
        if self.kind in ("signed", "prior"):
            return f"{self.signs[0]}{' ' * (self.kind == 'prior')}{parts[0]}"
        spaced = {",": ", ", "": " "} | {sign: sign for sign in ("^", "/", "..", "!", "'")}
        signs = [spaced.get(sign, f" {sign} ") for sign in self.signs] + [""]
        return "".join(part + sign for part, sign in zip(parts, signs, strict=False)) or self.text


def quoted(tree: Tree) -> str:
    text = str(tree)
    return f"`{text if len(text) <= 50 else text[:50] + '…'}`"


_LEAVES = frozenset({"NAME", "NUMBER", "NUMBERS", "STRING"})


class _Feed(lark.lexer.Lexer):
    """Gives Lark tokens that are made already. Each one's `start_pos` is its place among them."""

    def __init__(self, configuration: Any) -> None:
        pass

    def lex(self, tokens: Any, *state: Any) -> Iterator[lark.Token]:
        for place, (token, after) in enumerate(zip_longest(tokens, tokens[1:])):
            is_trailing_comma = token.type == "COMMA" and after and after.type == "CLOSE"
            if not is_trailing_comma:
                yield lark.Token(token.type, token.value, place, token.line, token.column)


@cache
def _parser() -> Any:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", lexer=_Feed, maybe_placeholders=False)


def parse(tokens: Sequence[Token]) -> Tree:
    if not tokens:
        raise NotationError("Something is missing here.", "Complete the statement.")
    _check_brackets(tokens)
    try:
        return _converted(_parser().parse(tokens), 0)
    except lark.UnexpectedToken as error:
        if error.token.type == "$END":
            raise _unfinished(tokens[-1]) from None
        raise _misplaced(tokens, error.token.start_pos or 0) from None


def _unfinished(last: Token) -> NotationError:
    return NotationError(
        f"Something is missing after `{last.value[:20]}`.",
        "A statement goes on to the next line only inside a bracket.",
        *last.position,
    )


def _misplaced(tokens: Sequence[Token], place: int) -> NotationError:
    after = f" after `{tokens[place - 1].value[:20]}`" if place else " at the start"
    return NotationError(
        f"`{tokens[place].value[:20]}` can't stand{after}.",
        "Look for something missing or extra.",
        *tokens[place].position,
    )


def _check_brackets(tokens: Sequence[Token]) -> None:
    opened: list[int] = []
    for place, token in enumerate(tokens):
        if token.type in ("OPEN", "INDEX"):
            opened.append(place)
            if len(opened) > MOST_BRACKETS:
                raise too_deep(*token.position)
        elif token.type == "CLOSE":
            if not opened:
                raise NotationError(
                    f"The bracket `{token.value}` closes nothing.", "Remove it.", *token.position
                )
            opener = tokens[opened.pop()]
            half_open = opener.type == "OPEN" and opener.value + token.value in ("(]", "[)")
            if opener.value + token.value not in ("()", "[]", "{}") and not half_open:
                raise NotationError(
                    f"The bracket `{opener.value}` is closed by `{token.value}`.",
                    "Make the two match.",
                    *token.position,
                )
    if opened:
        bracket, before = tokens[opened[-1]], tokens[opened[-1] - 1]
        after = f" after {before.value}" if before.type in ("NAME", "FUNCTION") else ""
        raise NotationError(
            f"The bracket `{bracket.value}`{after} is never closed.", "Close it.", *bracket.position
        )


def _converted(node: Any, depth: int) -> Tree:
    if isinstance(node, lark.Token):
        return Tree(node.type.lower(), node.value, (), (), node.line or 0, node.column or 0)
    if depth > MOST_LEVELS:
        raise too_deep()
    kind, parts, signs = str(node.data), list[Tree](), list[str]()
    for child in node.children:
        if isinstance(child, lark.Token) and child.type not in _LEAVES:
            signs.append(child.value)
        else:
            if kind == "product" and len(signs) < len(parts):
                signs.append("")
            parts.append(_converted(child, depth + 1))
    first = node.children[0] if isinstance(node.children[0], lark.Token) else parts[0]
    line, column = first.line or 0, first.column or 0
    if kind in ("call", "operator"):
        return Tree(kind, signs[0], parts[0].parts, (), line, column)
    if kind == "group":
        return Tree(kind, "".join(signs), tuple(parts), (), line, column)
    return Tree(kind, "", tuple(parts), tuple(signs), line, column)
