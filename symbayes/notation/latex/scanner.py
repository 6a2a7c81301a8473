"""From TeX's tokens to pieces, with everything that is only typesetting taken out.

Whatever else is taken out goes through `_note`, so that a claim can't be called wrong without it.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from symbayes.families.registry import family_named
from symbayes.notation.latex import commands
from symbayes.notation.latex.pieces import INFIXES, NOTHING, ORDERS, Piece, Pieces, within
from symbayes.notation.latex.source import THOUSANDS, Raw, Source, Stream, joined
from symbayes.notation.latex.undefined_commands import ONLY_STYLE, SHORT_FOR, presumed_meaning
from symbayes.notation.latex.words import function_for, is_function
from symbayes.notation.limits import MOST_BRACKETS, too_deep
from symbayes.notation.text.words import QUESTIONS

_CLOSERS = {"(": ")]", "[": "])", "{": "}", "⌊": "⌋", "⌈": "⌉"}
_BARS = ("|", "∣", "‖")
_NO_OPERAND = (*INFIXES, *ORDERS, *_BARS, ",", ";", ":")
_TAKE_BRACES = ("exp", "log", "ln", "Gamma")
_TAKE_A_SUBSCRIPT = ("argmax", "argmin", "max", "min", "lim")
_BEFORE_BRACKETS = re.compile(r"[\s$]*(?:\\[a-z]+\{)?\\?([A-Za-z]+)\}?\s*(?:\\left)?\(")
_ROLES = re.compile(r"(?i)\b(prior|likelihood|kernel|evidence|mean|const(ant)?|normali[sz]\w+)\b")
"""Below a density or a formula these change nothing. Below θ or E(θ), "prior" does."""


def pieces_of(source: Source, start: int, end: int) -> list[Piece]:
    scanner = _Scanner(Stream(source, start, end))
    pieces, closer = scanner.sequence(0)
    while source.is_document and _closes(closer):
        source.mended.append(closer.at)
        more, closer = scanner.sequence(0)
        pieces += more
    if closer.text:
        raise source.error(closer.at, f"`{closer.text}` closes nothing.", "Remove it.")
    return [part for p in pieces for part in (p.items if _is_layout(p) else [p])]


def _is_layout(piece: Piece) -> bool:
    """A table of equations, and not of numbers."""
    has_links = any(item.kind == "link" for item in piece.items)
    has_laws = piece.kind == "table" and any(item[:2] == ("link", "~") for item in piece.items)
    is_matrix = piece[:2] == ("table", "matrix")
    return piece[:2] == ("table", "array") or (is_matrix and has_links) or has_laws


def _bracket(token: Raw) -> str:
    if token.text in ("(", ")", "[", "]"):
        return token.text
    return commands.BRACKETS.get(token.text[1:], "") if token.text[:1] == "\\" else ""


def _closes(token: Raw) -> bool:
    return _bracket(token) in (")", "]", "}", "⌋", "⌉")


def _takes_braces(piece: Piece) -> bool:
    is_operator = piece.font == "operatorname" and is_function(piece.text)
    return piece.text in _TAKE_BRACES or (is_operator and piece.text not in _TAKE_A_SUBSCRIPT)


def _as_argument(pieces: Pieces, at: int) -> list[Piece]:
    r"""The braces of `\exp{-a + b}` are not seen on the page, but they show what was meant."""
    inside = _without_layout(pieces)
    is_bracketed = len(inside) == 1 and inside[0].is_bracket
    return list(inside) if is_bracketed or not inside else [Piece("group", "()", at, inside)]


def _without_layout(pieces: Pieces) -> tuple[Piece, ...]:
    """Inside a bracket, a row may end, with a remark, and go on below."""
    kept, in_remark = list[Piece](), False
    ends_row = any(piece.kind == "break" for piece in pieces)
    for before, piece, after in zip(
        [NOTHING, *pieces], pieces, [*pieces[1:], NOTHING], strict=False
    ):
        is_set_off = ends_row and before.kind == "gap" and piece.kind == "text"
        starts_remark = is_set_off and after.kind not in ("link", "group")
        in_remark = (in_remark or starts_remark) and piece.kind != "break"
        if not in_remark and piece.kind not in ("gap", "break"):
            kept.append(piece)
    return tuple(kept)


class _Scanner:
    def __init__(self, stream: Stream) -> None:
        self.stream, self.error = stream, stream.source.error
        self._left_over: list[Piece] = []

    def sequence(self, depth: int, opener: str = "") -> tuple[list[Piece], Raw]:
        """The pieces up to a closing token, and that token."""
        pieces: list[Piece] = []
        while True:
            token = self.stream.take()
            if token.text in (r"\left", r"\right") and self.stream.skip("."):
                if opener == "{" and [p.kind for p in _without_layout(pieces)] == ["table"]:
                    return pieces, Raw("cases", token.at)
                if opener == "{" and any(piece.kind == "break" for piece in pieces):
                    return [Piece("table", "cases", token.at, tuple(pieces))], Raw(
                        "cases", token.at
                    )
            elif token.text == r"\end" and self._leaves_transparent():
                continue
            elif token.text in ("", "}", r"\end") or _closes(token):
                return _with_bars_paired(
                    _with_infix(_with_prescripts(_with_stars_raised(pieces)))
                ), token
            elif token.text == "{" and pieces and _takes_braces(pieces[-1]):
                pieces += _as_argument(self._inside(token, depth), token.at)
            elif token.text == "~" and self._is_tilde(pieces):
                pieces.append(Piece("link", "~", token.at))
            else:
                found = self.pieces(token, depth)
                is_on_a_link = [p.kind for p in (*pieces[-1:], *found[:1])] == ["link", "script"]
                # On a link, as in `\sim_{iid}`, it is only a note.
                is_a_minus = is_on_a_link and [p.text for p in found[0].items] == ["-"]
                if not is_on_a_link or is_a_minus or self.stream.ahead(1) == "C":
                    pieces += found
                else:
                    self._note(pieces[-1].at, " ".join(piece.text for piece in found[0].items))

    def _note(self, at: int, text: str) -> None:
        notes, plain = self.stream.source.notes, re.sub(r"\\(text|math)\w*|[{}]", "", text)
        notes[at] = f"{notes.get(at, '')} {plain}".strip()

    def _in_one_row(self, pieces: Pieces) -> tuple[Piece, ...]:
        """What stands in a bracket, without its layout and the remarks that end its rows."""
        kept = _without_layout(pieces)
        for piece in pieces if len(kept) < len(pieces) else ():
            if piece.kind == "text" and piece not in kept:
                self._note(piece.at, piece.text)
        if len(kept) == 2 and any(piece.kind == "break" for piece in pieces):
            self._note(kept[0].at, "one above the other")  # It may be a binomial coefficient.
        return kept

    def _is_tilde(self, before: Pieces) -> bool:
        """TeX takes `~` for a space, but between a name and a family its author didn't."""
        name = _BEFORE_BRACKETS.match(self.stream.ahead(12))
        is_after_subject = before and not any(piece.kind == "link" for piece in before)
        return bool(name and is_after_subject and family_named(name[1]))

    def _leaves_transparent(self) -> bool:
        name = self.stream.argument()
        if joined(name).rstrip("*") in commands.TRANSPARENT_ENVIRONMENTS:
            return True
        self.stream.push([Raw("{", 0), *name, Raw("}", 0)])
        return False

    def pieces(self, token: Raw, depth: int) -> list[Piece]:
        text, at = token
        if depth > MOST_BRACKETS:
            raise too_deep(*self.stream.source.position(at))
        if text == "{":
            return self._braced(self._inside(token, depth), at)
        if opener := _bracket(token):
            found = [self._group(token, opener, depth), *self._left_over]
            self._left_over = []
            return found
        if text in ("^", "_"):
            return [Piece("script", text, at, self.argument(depth))]
        if text[0] == "\\":
            return self._command(token, depth)
        if text.isascii() and text.isalpha():
            return [Piece("text" if text in commands.CONNECTIVES else "word", text, at)]
        if text[-1] in "0123456789" and text[0] != "#":
            digits = text if THOUSANDS.fullmatch(text) else text.replace("{,}", ".")
            return [Piece("number", re.sub(r"[^0-9.]", "", digits), at)]
        if text in ("&", "~"):
            return [Piece("gap", text, at)] if text == "&" else []
        if text in commands.LINKS:
            return [Piece("link", "=", at)]
        sign = "%" if text == "%" else commands.SIGNS.get(text)
        return [Piece("sign", sign, at) if sign else Piece("unknown", text, at)]

    def _inside(self, brace: Raw, depth: int) -> tuple[Piece, ...]:
        pieces, closer = self.sequence(depth + 1)
        while self.stream.source.is_document and _closes(closer):
            self.stream.source.mended.append(closer.at)
            more, closer = self.sequence(depth + 1)
            pieces += more
        remedy = "Make the brackets match."
        if not closer.text:
            raise self.error(brace.at, "`{` is never closed.", remedy)
        if closer.text != "}":
            raise self.error(closer.at, f"`{closer.text}` closes nothing.", remedy)
        return tuple(pieces)

    def _braced(self, pieces: Pieces, at: int) -> list[Piece]:
        """Braces are not seen on the page, so they group only what carries a power."""
        if len(pieces) > 1 and self.stream.skip("^"):
            self.stream.push([Raw("^", at)])
            return [Piece("group", "()", at, _without_layout(pieces))]
        return [piece._replace(at=at) for piece in pieces[:1]] + list(pieces[1:])

    def _group(self, token: Raw, opener: str, depth: int) -> Piece:
        pieces, closer = self.sequence(depth + 1, opener)
        if closer.text == "cases":
            return _without_layout(pieces)[0]._replace(text="cases")
        if (_bracket(closer) or "?") not in _CLOSERS[opener]:
            if not self.stream.source.is_document:
                raise self.error(
                    token.at, f"The bracket `{token.text}` is never closed.", "Close it."
                )
            return self._closed_early(pieces, token, closer)
        items = self._in_one_row(pieces)
        if [piece[:2] for piece in items] in ([("table", "array")], [("table", "matrix")]):
            return items[0]._replace(text="pmatrix")
        return Piece("group", opener + _bracket(closer), token.at, items)

    def _closed_early(self, pieces: Pieces, opener: Raw, closer: Raw) -> Piece:
        """A bracket that was left open ends with its side, or with the bracket around it."""
        self.stream.source.mended.append(opener.at)
        self.stream.push([closer])
        end = next((k for k, piece in enumerate(pieces) if piece.kind == "link"), len(pieces))
        self._left_over = list(pieces[end:])
        return Piece("group", "()", opener.at, _without_layout(pieces[:end]))

    def argument(self, depth: int) -> tuple[Piece, ...]:
        token = self.stream.take()
        if token.text == "{":
            return self._in_one_row(self._inside(token, depth))
        if token.text in ("", "}", "^", "_") or _closes(token):
            raise self.error(token.at, "An argument is missing here.", "Put it in braces.")
        pieces = self.pieces(self.stream.first_character(token), depth + 1)
        return tuple(pieces) if pieces else self.argument(depth + 1)

    def _command(self, token: Raw, depth: int) -> list[Piece]:
        name, at = token.text[1:], token.at
        if name in SHORT_FOR and self.stream.source.is_document and self.stream.skip("{"):
            self.stream.push([Raw("{", at)])
            name = SHORT_FOR[name]
        if name in commands.SILENT:
            return []
        if name in commands.SILENT_WITH_ARGUMENT or name in commands.SETTINGS:
            self.stream.skip("*")
            for _ in range(commands.SETTINGS.get(name, 1)):
                words = joined(self.stream.argument())
                if name in ("tag", "footnote"):
                    self._note(at, words)
            return []
        if name in commands.BREAKS:
            self._skip_after_break(name, at)
            return [Piece("break", name, at)]
        if name in commands.FONTS:
            self.stream.skip("*")
            return self._in_font(name, at, self.argument(depth))
        if name in commands.TEXTS:
            return self._text(token)
        if name in commands.WRAPPERS or name in commands.STACKS:
            return self._wrapped(name, at, depth)
        if name == "begin":
            return self._environment(token, depth)
        if name in commands.TRANSPARENT:
            if self.stream.skip("<"):
                while self.stream.take().text not in (">", ""):
                    pass
            if self.stream.ahead(1) == "{":
                self.stream.push(self.stream.argument())
            return []
        if name in commands.LABELLED_ARROWS:
            label = joined([*(self.stream.optional() or []), *self.stream.argument()])
            self.stream.push([after := self.stream.take()])
            self._note(after.at, label)
            return [Piece("sign", "⇒", at)]
        if name == "forall":
            return [Piece("gap", name, at), Piece("text", "for all", at)]
        if name in ("iint", "iiint"):
            return [Piece("operator", "int", at)] * name.count("i")
        found = self._symbol(name, at, depth)
        if found.kind == "unknown" and self.stream.source.is_document:
            return [] if ONLY_STYLE.fullmatch(name) else presumed_meaning(name, at) or [found]
        return [found]

    def _in_font(self, font: str, at: int, pieces: Pieces) -> list[Piece]:
        if len(pieces) > 1 and all(piece.kind == "word" for piece in pieces):
            pieces = [Piece("word", "".join(piece.text for piece in pieces), at)]
        return [piece._replace(font=font) for piece in self._braced(pieces, at)]

    def _skip_after_break(self, name: str, at: int) -> None:
        if name.endswith("intertext"):
            self._note(at, joined(self.stream.argument()))
        else:
            self.stream.skip_optional(r"\s*-?[\d.]+\s*(pt|ex|em|[cm]m|in|\\\w+)\s*")

    def _symbol(self, name: str, at: int, depth: int) -> Piece:
        if name in commands.ACCENTS:
            below = self.argument(depth)
            if name == "dot" and [piece[:2] for piece in below] == [("link", "~")]:
                return Piece("link", "~", at, font=commands.DOTTED)
            return Piece("accent", commands.ACCENTS[name], at, below, name)
        if name in commands.TWO_ARGUMENTS or name == "sqrt":
            root = name == "sqrt" and self.stream.skip("[")
            first = [self._group(Raw("[", at), "[", depth)] if root else []
            count = 1 if name == "sqrt" else 2
            groups = [Piece("group", "()", at, self.argument(depth)) for _ in range(count)]
            return Piece(commands.TWO_ARGUMENTS.get(name, name), name, at, (*groups, *first))
        if name == "partial":
            return Piece("word", "d", at, font=name)
        if name == "|":
            return Piece("sign", "‖", at)
        for kind, table in (
            ("letter", commands.LETTERS),
            ("link", commands.LINKS),
            ("sign", commands.SIGNS),
        ):
            if name in table and (name.isalpha() or name == "%"):
                return Piece(kind, table[name], at, font=name * (name == commands.EQUIVALENT))
        for kind, words in (
            ("word", commands.FUNCTION_WORDS),
            ("operator", commands.OPERATORS),
            ("gap", commands.GAPS),
            ("infix", commands.INFIXES),
        ):
            if name in words:
                return Piece(kind, name, at)
        return Piece("word", "_", at) if name == "_" else Piece("unknown", f"\\{name}", at)

    def _text(self, command: Raw) -> list[Piece]:
        """Words. Mathematics in them counts only after a word such as `for`."""
        tokens = self.stream.argument()
        text = " ".join(re.sub(r"\\[ ,;]|~", " ", joined(tokens)).split())
        text = re.sub(r"^(i\.? ?i\.? ?d\.?|ind(ep)?\.) (?=[A-Za-z])", "", text)
        if re.fullmatch(r"(for( all)?|if|when) \$[^$]+\$[.,]?", text):
            first, last = (k for k, token in enumerate(tokens) if token.text == "$")
            self.stream.push(tokens[first + 1 : last])
            text = text.partition(" $")[0]
        elif re.fullmatch(r"\$[^$]+\$|\\[A-Za-z]+|[-+=|()~\d.]*[\d+=|()~]|[\d. ]*\\?%", text):
            self.stream.push([Raw(r"\sim", command.at)] if text == "~" else tokens)
            return []
        elif re.fullmatch("[A-Zb-z]", text) and command.text != r"\emph":
            return [Piece("word", text, command.at, font=command.text[1:])]
        elif re.fullmatch(r"\w+ ?=", text):
            self.stream.push([Raw("=", command.at)])
            text = text.rstrip(" =")
        elif re.fullmatch(r"[A-Za-z]{5,}( ?[*×/] ?[A-Za-z]{5,})+", text):
            self.stream.push(tokens)
            return []
        elif re.fullmatch(r".*\b(?i:let|if|where|with) [A-Za-z]", text):
            self.stream.push([Raw(text[-1], command.at)])
            text = text[:-2]
        elif re.fullmatch(r"(?i)(an? |some )?(normali[sz]\w+ )?const(ant|\.)?", text):
            text = "const"
        elif text in ("truncated to", "restricted to"):
            text = "on"
        elif text == "-":
            return [Piece("sign", "-", command.at, font="text")]
        return [Piece("text", text.replace("\\_", "_"), command.at)] if text.strip(".,;") else []

    def _wrapped(self, name: str, at: int, depth: int) -> list[Piece]:
        stacked = self.stream.argument() if name in commands.STACKS else []
        while name.endswith("bracket") and self.stream.optional() is not None:
            pass  # The line's thickness and height.
        if name == "substack":
            rows = self.stream.argument()
            if any(token.text == "\\\\" for token in rows):
                return [Piece("unknown", "a stack of several rows", at)]
            self.stream.push([Raw("{", at), *rows, Raw("}", at)])
        note, pieces = joined(stacked), list(self.argument(depth))
        if name == "underset" and pieces and pieces[-1].text.replace(" ", "") in _TAKE_A_SUBSCRIPT:
            self.stream.push([Raw("_", at), Raw("{", at), *stacked, Raw("}", at)])
            return pieces
        if name.endswith(("brace", "bracket")) and (self.stream.skip("_") or self.stream.skip("^")):
            note = re.sub(r"^(?=[\d.]+$)", "= ", joined(self.stream.argument()))
        is_law = [piece[:2] for piece in pieces] == [("link", "~")]
        if is_law and not re.search(r"i\W*i\W*d|ind", note):
            return [Piece("unknown", r"a \sim that may be approximate", at)]
        is_formula = any(piece.items for piece in pieces) or len(pieces) > 1
        is_formula &= self.stream.ahead(2).split()[:1] != [r"\sim"]
        if is_formula and not any(function_for(p.text) in QUESTIONS for p in within(pieces)):
            note = _ROLES.sub("", note)
        if not is_law:
            self._note((*pieces, NOTHING)[0].at or at, "struck out" if "cancel" in name else note)
        return pieces

    def _environment(self, token: Raw, depth: int) -> list[Piece]:
        name = joined(self.stream.argument()).rstrip("*")
        if name in ("array", "alignat", "alignedat", "IEEEeqnarray"):
            self.stream.optional()
            self.stream.argument()
        elif name in ("aligned", "gathered"):
            self.stream.skip_optional("[tbc]")
        if name in commands.TRANSPARENT_ENVIRONMENTS:
            return []
        pieces, closer = self.sequence(depth + 1)
        if closer.text != r"\end":
            raise self.error(token.at, f"The environment {name[:30]} is never ended.", "End it.")
        self.stream.argument()
        if name not in commands.TABLES:
            return [Piece("unknown", f"the environment {name[:30]}", token.at)]
        return [Piece("table", name, token.at, tuple(pieces))]


def _with_stars_raised(pieces: list[Piece]) -> list[Piece]:
    """The star of `a*` belongs to its letter, where no factor follows."""
    done = list(pieces)
    for place in range(1, len(pieces)):
        before, star, after = (*pieces[place - 1 : place + 2], NOTHING)[:3]
        ends = (
            after.kind in ("nothing", "script") or after.is_sign("+", "/", ",") or after.text == "="
        )
        if star.is_sign("*") and before.kind in ("word", "letter") and ends:
            done[place] = Piece("script", "^", star.at, (star,))
    return done


def _with_prescripts(pieces: list[Piece]) -> list[Piece]:
    """ₙCₖ or ⁿCₖ, where nothing before it could own the n."""
    done: list[Piece] = []
    for piece in pieces:
        done.append(piece)
        before, n, letter, k = [*[NOTHING] * 3, *done[-4:]][-4:]
        is_free = before.kind in ("nothing", "link", "sign", "gap")
        if (
            is_free
            and n.kind == "script"
            and letter[:2] == ("word", "C")
            and k[:2] == ("script", "_")
        ):
            parts = tuple(Piece("group", "()", each.at, each.items) for each in (n, k))
            done[-3:] = [Piece("binom", "binom", n.at, parts)]
    return done


def _with_infix(pieces: list[Piece]) -> list[Piece]:
    r"""`{a \over b}` and `{n \choose k}`."""
    for place, piece in enumerate(pieces):
        if piece.kind == "infix":
            sides = (pieces[:place], pieces[place + 1 :])
            groups = tuple(Piece("group", "()", piece.at, _without_layout(side)) for side in sides)
            return [Piece(commands.INFIXES[piece.text], piece.text, piece.at, groups)]
    return pieces


def _segments(pieces: Pieces) -> Iterator[list[Piece]]:
    segment: list[Piece] = []
    for piece in pieces:
        segment.append(piece)
        if piece.kind == "link":
            yield segment
            segment = []
    yield segment


def _scripts_after(pieces: Pieces) -> Iterator[str]:
    for place in range(1, len(pieces) + 1):
        scripts = takewhile(lambda piece: piece.kind == "script", pieces[place : place + 2])
        yield "".join(script.text for script in scripts)


def _if_evaluating(piece: Piece, scripts: str) -> Piece:
    """A bar with a subscript takes a formula at a point, or between two."""
    return piece._replace(text="at") if piece.is_sign("|", "∣") and "_" in scripts else piece


def _with_bars_paired(pieces: list[Piece]) -> list[Piece]:
    """Bars that come in pairs are brackets. One that is left over means "given"."""
    paired: list[Piece] = []
    for segment in _segments([*map(_if_evaluating, pieces, _scripts_after(pieces))]):
        left = sum(piece.is_sign("|", "‖") for piece in segment)
        opened: tuple[int, Piece] | None = None
        for piece in segment:
            before = paired[-1] if paired else NOTHING
            starts = before.kind in ("nothing", "link", "operator") or before.is_sign(*_NO_OPERAND)
            if not piece.is_sign(*_BARS):
                paired.append(piece)
            elif opened and opened[1].text == piece.text:
                items = _without_layout(paired[opened[0] + 1 :])
                brackets = "‖‖" if piece.text == "‖" else "||"
                paired[opened[0] :] = [Piece("group", brackets, opened[1].at, items)]
                opened = None
            else:
                if starts or (piece.text != "∣" and left % 2 == 0):
                    opened = len(paired), piece
                paired.append(piece._replace(text="|"))
            left -= piece.is_sign("|", "‖")
    return paired
