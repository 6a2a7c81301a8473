"""The syntax tree, which keeps what was typed: nothing in it is worked out."""

from collections.abc import Iterator, Sequence
from functools import cache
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


class _NoLexer(lark.lexer.Lexer):
    """The tokens are fed in from outside."""

    def __init__(self, configuration: Any) -> None:
        pass

    def lex(self, *text: Any) -> Iterator[lark.Token]:
        return iter(())


@cache
def _parser() -> lark.Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", lexer=_NoLexer, maybe_placeholders=False)


def parse(tokens: Sequence[Token]) -> Tree:
    if not tokens:
        raise NotationError("Something is missing here.", "Complete the statement.")
    _check_brackets(tokens)
    parser: Any = _parser().parse_interactive("")
    for place, token in enumerate(tokens):
        if token.type == "COMMA" and [t.type for t in tokens[place + 1 : place + 2]] == ["CLOSE"]:
            continue
        try:
            parser.feed_token(lark.Token(token.type, token.value, 0, token.line, token.column))
        except lark.UnexpectedToken:
            after = f" after `{tokens[place - 1].value[:20]}`" if place else " at the start"
            raise NotationError(
                f"`{token.value[:20]}` can't stand{after}.",
                "Look for something missing or extra.",
                *token[2:],
            ) from None
    try:
        return _converted(parser.feed_eof(), 0)
    except lark.UnexpectedToken:
        raise NotationError(
            f"Something is missing after `{tokens[-1].value[:20]}`.",
            "A statement goes on to the next line only inside a bracket.",
            *tokens[-1][2:],
        ) from None


def _check_brackets(tokens: Sequence[Token]) -> None:
    opened: list[int] = []
    for place, token in enumerate(tokens):
        if token.type in ("OPEN", "INDEX"):
            opened.append(place)
            if len(opened) > MOST_BRACKETS:
                raise too_deep(*token[2:])
        elif token.type == "CLOSE":
            if not opened:
                raise NotationError(
                    f"The bracket `{token.value}` closes nothing.", "Remove it.", *token[2:]
                )
            opener = tokens[opened.pop()]
            half_open = opener.type == "OPEN" and opener.value + token.value in ("(]", "[)")
            if opener.value + token.value not in ("()", "[]", "{}") and not half_open:
                raise NotationError(
                    f"The bracket `{opener.value}` is closed by `{token.value}`.",
                    "Make the two match.",
                    *token[2:],
                )
    if opened:
        bracket, before = tokens[opened[-1]], tokens[opened[-1] - 1]
        after = f" after {before.value}" if before.type in ("NAME", "FUNCTION") else ""
        raise NotationError(
            f"The bracket `{bracket.value}`{after} is never closed.", "Close it.", *bracket[2:]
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
