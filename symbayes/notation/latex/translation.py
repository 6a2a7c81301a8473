"""Pieces of LaTeX as the tokens of the one grammar."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from symbayes.errors import LimitError, NotationError, SymbayesError
from symbayes.model.questions import Scope
from symbayes.notation.latex import (
    calculus,
    densities,
    families,
    indicators,
    letters,
    operators,
    symbols,
)
from symbayes.notation.latex.commands import CODE, DOTTED, EQUIVALENT
from symbayes.notation.latex.ellipses import general_entry, without_ellipses
from symbayes.notation.latex.extremes import extreme
from symbayes.notation.latex.pieces import (
    NOTHING,
    OPENING,
    ORDERS,
    Piece,
    Pieces,
    has_condition,
    is_lone_bracket,
    split,
)
from symbayes.notation.latex.quantiles import quantile
from symbayes.notation.latex.source import Source
from symbayes.notation.latex.spelling import Lookup, decorated, is_base, spelling
from symbayes.notation.limits import MOST_BRACKETS, MOST_LATEX_CHARACTERS, at_most, too_deep
from symbayes.notation.text.parser import parse
from symbayes.notation.text.syntax import InWordsError, Token
from symbayes.notation.text.tokens import SIGNS
from symbayes.notation.text.words import BARS, DENSITY, IN_WORDS, NORM, UNREAD

_BRACKETED = {"||": BARS, "‖‖": NORM, "⌊⌋": "floor", "⌈⌉": "ceil"}
_INEQUALITIES = ("<", "<=", ">", ">=", "!=")
_WORDS = (("text", "and"), ("text", "or"), ("text", "on"))
_TRANSPOSES = (("sign", "⊤"), ("sign", "'"))


class Translator:
    """Translates one run of pieces. Each bracket's contents get a translator of their own."""

    def __init__(self, source: Source, lookup: Lookup, pieces: Pieces, depth: int = 0) -> None:
        self.source, self.lookup, self.known, self.depth = source, lookup, lookup.known, depth
        self.waiting = calculus.with_slashes_as_fractions(without_ellipses(pieces, lookup))[::-1]
        self.done: list[Token] = []
        self.in_law = False
        self._after_bar = self._in_a_condition = False
        self._side_start = 0
        self.at = pieces[0].at if pieces else 0
        if depth > MOST_BRACKETS:
            raise too_deep(*source.position(self.at))
        if depth:
            letters.check_cases_apart(self, pieces)

    @property
    def next(self) -> Piece:
        return self.waiting[-1] if self.waiting else NOTHING

    @property
    def follows_a_factor(self) -> bool:
        return bool(self.done) and self.done[-1].value in ("*", ")")

    @property
    def is_after_bar(self) -> bool:
        return self._after_bar

    def token(self, kind: str, value: str) -> Token:
        if kind == "NAME" and "?" in value:  # Its spelling had a sign that no name can hold.
            raise self.error("A subscript here can't be read.", "Write it as one name.")
        return Token(kind, value, *self.source.position(self.at))

    def sign(self, sign: str) -> Token:
        return self.token(SIGNS[sign], sign)

    def error(self, cause: str, remedy: str = "") -> NotationError:
        return self.source.error(self.at, cause, remedy)

    def pass_over(self, marks: Pieces) -> None:
        """Every script or word that is given no meaning, or one of several, comes here. A claim
        that then fails is undecided."""
        if marks and self.known.choices.are_open:
            note = f'the mark "{spelling(marks)}" has no meaning of its own'
            self.known.choices.note("" if "?" in note else note, is_guess=True)

    def inner(self, pieces: Pieces) -> list[Token]:
        return Translator(self.source, self.lookup, pieces, self.depth + 1).tokens()

    def bracketed(self, *parts: list[Token]) -> list[Token]:
        """The parts in round brackets, with commas between them."""
        inside = [token for part in parts for token in (self.sign(","), *part)][1:]
        at_most(MOST_LATEX_CHARACTERS, len(inside), "symbols in one formula")
        return [self.sign("("), *inside, self.sign(")")]

    def call(self, word: str, *arguments: list[Token]) -> list[Token]:
        return [self.token("FUNCTION", word), *self.bracketed(*arguments)]

    def tokens(self) -> list[Token]:
        while self.waiting:
            self._advance()
        return self.done

    def sides(self) -> list[Token]:
        """A whole chain. A side that can't be read is a call that gives the reason."""
        while self.waiting:
            if self._is_at_a_link:
                self._advance()
            self._side_start = len(self.done)
            try:
                if self.next.is_sign("…") and [p.kind for p in self.waiting[-2:-1]] == ["link"]:
                    raise InWordsError("Steps are left out.", "", *self.source.position(self.at))
                while self.waiting and not self._is_at_a_link:
                    self._advance()
                if self.done[self._side_start :]:
                    parse(self.done[self._side_start :])
            except LimitError:
                raise
            except SymbayesError as error:
                self._leave_unread(error)
        return self.done

    def _leave_unread(self, error: SymbayesError) -> None:
        while self.waiting and not self._is_at_a_link:
            self.waiting.pop()
        reason = Token("STRING", error.message, error.line or 0, error.column or 0)
        word = IN_WORDS if isinstance(error, InWordsError) else UNREAD
        self.done[self._side_start :] = self.call(word, [reason])

    @property
    def _is_at_a_link(self) -> bool:
        """The `=` of `θ | y = 9 ~ …` is none, and neither is the `<` of a trailing support."""
        piece = self.next
        if self.depth or not (piece.kind == "link" or piece.is_sign(*_INEQUALITIES)):
            return False
        if piece.kind == "link" and piece.text != "=":
            return True
        is_in_subject = self._after_bar and any(
            p.kind == "link" for p in self.waiting[:-1] if p.text != "="
        )
        return not (is_in_subject or (self._in_a_condition and piece.kind == "sign"))

    def _advance(self) -> None:
        self.at = self.next.at
        if self._is_at_a_link:
            if self.next[:2] == ("link", "~") and self.next.font == DOTTED:
                self._approximate()
            if self.next.font == EQUIVALENT and DENSITY in (token.value for token in self.done):
                self.known.choices.note("≡ is =, with no constant left out", is_guess=True)
            self._link(self.waiting.pop().text)
        elif self._starts_another_formula:
            while self.waiting and not self._is_at_a_link:
                self.waiting.pop()
        elif self.next.kind == "link":
            self.in_law = self.in_law or self.next.text == "~"
            self.done.append(self.sign(self.waiting.pop().text))
        elif (self.next.kind == "sign" and self.next.text != "oo") or self.next[:2] in _WORDS:
            self._sign(self.waiting.pop().text)
        elif self.depth and (keyword := self._keyword()):
            self.done += keyword
        else:
            self.done += self.factor()

    @property
    def _starts_another_formula(self) -> bool:
        note = "what is below it is another formula"
        may = self.next.font == OPENING and bool(self.done)
        if may and not self.known.in_document:
            self.known.choices.note("what is below it goes on with it", is_guess=True)
            return False
        return may and self.known.choices.otherwise(self.at, note, is_last_resort=False)

    def _approximate(self) -> None:
        """The sign doesn't say which approximation is meant, so another is not wrong."""
        self.known.choices.note("the law is Laplace's approximation", is_guess=True)
        self.done.insert(0, self.token("PRIOR", Scope.LAPLACE.value))

    def _link(self, link: str) -> None:
        self.in_law = self.in_law or link == "~"
        # A likelihood is defined only up to a constant.
        if link == "=" and densities.is_likelihood(self.done):
            link = "propto"
        self._after_bar = self._in_a_condition = False
        self.done.append(self.token("LINK", link))

    def _sign(self, sign: str) -> None:
        follows_bar = bool(self.done) and self.done[-1].type in ("BAR", "COMMA")
        ends = self.next.kind in ("nothing", "link")
        if follows_bar and self._after_bar and sign in ("*", "-", "…", ".") and ends:
            self.done.append(self.token("NAME", "rest"))
        elif sign == "at":
            self._evaluate()
        elif sign == "…" and not self.known.is_complete:
            self.done.append(self.sign(".."))  # A model's own lines say what X_1, …, X_n is.
        elif sign in ("⟨", "⟩") and self._after_bar:
            pass  # Here they only make a list. Elsewhere they may be a mean or a product.
        elif sign == "⟨" and (product := self._inner_product()):
            self.done += product
        elif sign in SIGNS or sign == ";":
            self.in_law = self.in_law and sign not in ("on", "for")
            self._after_bar = self._after_bar or sign == "|"
            self._in_a_condition = self._in_a_condition or sign in ("on", "for")
            self.done.append(self.sign("," if sign == ";" else sign))
        else:
            raise self.error(f"`{sign}` can't be read here.")

    def _inner_product(self) -> list[Token]:
        """What follows the first bracket of ⟨u, v⟩, or else nothing."""
        inside, *after = split(self.waiting[::-1], "⟩")
        if not after or len(parts := split(inside, ",")) != 2:
            return []
        del self.waiting[-len(inside) - 1 :]
        left, right = (self.bracketed(self.inner(part)) for part in parts)
        return self.bracketed([*left, self.sign("'"), *right])

    def _evaluate(self) -> None:
        """A bar with limits ends its side's last term, or all of the side so far."""
        signs = [k for k in _outer_places(self.done, "SIGN") if k > self._side_start]
        start = self.known.choices.pick(self.at, [self._side_start, *(k + 1 for k in signs[-1:])])
        self.done[start:] = calculus.evaluated(
            self, self.done[start:], *calculus.scripts_after(self)
        )

    def _keyword(self) -> list[Token]:
        r"""The `\text{rate}` of `\text{rate} = b`."""
        starts = not self.done or self.done[-1].type == "COMMA"
        if not starts or self.next.kind not in ("word", "text") or len(self.next.text) < 2:
            return []
        count = 2 if spelling(self.waiting[-2:-1]) in ("^2", "2") else 1
        equals = self.waiting[-count - 1] if len(self.waiting) > count else NOTHING
        word = spelling(self.waiting[: -count - 1 : -1]).replace("^", "")
        if equals[:2] != ("link", "=") or self.lookup(word) or not families.is_keyword(word):
            return []
        del self.waiting[-count - 1 :]
        tokens = [self.token("NAME", word), self.sign("=")]
        if word == "counts" and self.waiting:
            tokens.append(self.token("NAME", self.waiting.pop().text))
        return tokens

    def factor(self) -> list[Token]:
        """One factor, with its powers and marks."""
        piece = self.next
        self.at = piece.at
        if piece.kind == "operator":
            return operators.big_operator(self, decorated(self.waiting))
        tokens = extreme(self) or indicators.indicator(self) or quantile(self)
        tokens = tokens or families.family(self)
        if not tokens and is_base(piece):
            tokens = symbols.named(self)
        tokens = tokens or self._atom(self.waiting.pop() if self.waiting else piece)
        if piece.is_bracket and self.next[:2] == ("script", "_"):
            tokens = self._for_each_index(tokens) or tokens
        if piece.is_bracket and self._has_limits:
            return calculus.evaluated(self, tokens, *calculus.scripts_after(self))
        for _ in range(MOST_BRACKETS):
            if self.next[:2] == ("script", "^"):
                tokens = self.raised(tokens, self.waiting.pop().items)
            elif piece[:2] == ("group", "‖‖") and spelling([self.next]) == "_2":
                self.waiting.pop()
            elif self.next[:2] == ("script", "_") and piece.kind == "group":
                tokens = self._lowered(tokens, self.waiting.pop().items)
            elif self.next.is_sign("!", "'"):
                tokens = [*self._closed(tokens), self.sign(self.waiting.pop().text)]
            else:
                return tokens
        raise too_deep(*self.source.position(self.at))

    def _for_each_index(self, entry: list[Token]) -> list[Token]:
        """A bracket with 1 ≤ k ≤ d below it is a list, or else nothing."""
        if len(parts := split(self.next.items, "<=")) != 3:
            return []
        self.waiting.pop()
        lower, index, upper = self.inner(parts[0]), spelling(parts[1]), self.inner(parts[2])
        span = [self.token("NAME", index), self.sign("in"), *lower, self.sign(".."), *upper]
        return [self.sign("["), *entry, self.sign("for"), *span, self.sign("]")]

    @property
    def _has_limits(self) -> bool:
        """Whether a bracket's scripts are a point or two, and no index and power."""
        ahead = takewhile(lambda piece: piece.kind == "script", self.waiting[:-3:-1])
        scripts = {piece.text: piece.items for piece in ahead}
        is_after_integral = len(scripts) == 2 and bool(self.lookup.last_differential)
        return has_condition(scripts.get("_", ())) or is_after_integral

    def nested_factor(self) -> list[Token]:
        """A factor that is the argument of a function without brackets."""
        self.depth += 1
        if self.depth > MOST_BRACKETS:
            raise too_deep(*self.source.position(self.at))
        tokens = self.factor()
        self.depth -= 1
        return tokens

    def raised(self, tokens: list[Token], above: Pieces) -> list[Token]:
        if not above:
            return tokens
        is_transpose = self.known.in_document and spelling(above) == "T" and not self.lookup("T")
        if is_transpose or (len(above) == 1 and above[0][:2] in _TRANSPOSES):
            return [*self._closed(tokens), self.sign("'")]
        if len(above) == 2 and above[0].is_sign("-") and above[1].text in ("⊤", "T"):
            return self.call("inv", [*tokens, self.sign("'")])
        is_marked = is_lone_bracket(above[0]) or above[0].font == "underline"
        if is_marked and len(above) == 1 and tokens[0].value != "e":
            self.pass_over(above)  # It may be a rising or falling power, a derivative or a label.
        return [*self._closed(tokens), self.sign("^"), *self.bracketed(self.inner(above))]

    def _lowered(self, tokens: list[Token], below: Pieces) -> list[Token]:
        """An entry of a bracket. In (Vₙ)₁₂ and (Vₙ)ᵢⱼ, each character is an index."""
        spelt = spelling(below)
        is_pair = len(below) == 1 and len(spelt) == 2 and below[0].kind in ("number", "word")
        if is_pair and self.known.choices.pick(self.at, (True, False)):
            first, second = (below[0]._replace(text=character) for character in spelt)
            below = [first, Piece("sign", ",", self.at), second]
        return [*self._closed(tokens), self.token("INDEX", "["), *self.inner(below), self.sign("]")]

    def _closed(self, tokens: list[Token]) -> list[Token]:
        """A power in brackets, so that what follows applies to all of it."""
        return self.bracketed(tokens) if any(_outer_places(tokens, "POWER")) else tokens

    def _atom(self, piece: Piece) -> list[Token]:
        if piece.kind == "number":
            return self._number(piece)
        if piece.kind == "group":
            return self._group(piece)
        if piece.kind == "table":
            return self._table(piece)
        if piece.is_sign("oo"):
            return [self.token("NAME", "oo")]
        if piece.kind not in ("frac", "binom", "sqrt"):
            kind = InWordsError if piece.text == CODE else NotationError
            raise kind(_unreadable(piece), "", *self.source.position(self.at))
        if piece.kind == "frac" and (tokens := calculus.derivative(self, piece)):
            return tokens
        first, *second = (self.bracketed(self.inner(_one_number(p.items))) for p in piece.items)
        if piece.kind == "binom":
            return self.call("choose", first, *second)
        if piece.kind == "frac":
            return self.bracketed([*first, self.sign("/"), *second[0]])
        if not second:
            return self.call("sqrt", first)
        root = self.bracketed([self.token("NUMBER", "1"), self.sign("/"), *second[0]])
        return self.bracketed([*first, self.sign("^"), *root])

    def _number(self, piece: Piece) -> list[Token]:
        if piece.font and piece.text in ("0", "1") and self.next[:2] == ("script", "_"):
            size = self.inner(self.waiting.pop().items)
            return self.call("ones" if piece.text == "1" else "zeros", size)
        if piece.text.isdigit() and _is_a_proper_fraction(self.next):
            self._doubt_a_mixed_number()
        percent = self.waiting.pop().text if self.next.is_sign("%") else ""
        return [self.token("NUMBER", piece.text + percent)]

    def _doubt_a_mixed_number(self) -> None:
        """2½ is taken for a product only among other factors or terms, and is then never wrong."""
        after = self.waiting[-2] if self.waiting[1:] else NOTHING
        before = [token.type for token in self.done[-2:] if token.value != "-"][-1:]
        is_first = before in ([], ["LINK"], ["COMMA"])
        if is_first and (after.kind in ("nothing", "link") or after.is_sign(",")):
            raise self.error(
                "A whole number before a fraction may be added to it, or multiply it.",
                r"Put + or \cdot between them.",
            )
        self.known.choices.note("", is_guess=True)

    def _group(self, group: Piece) -> list[Token]:
        if general := general_entry(group.items, self.lookup):
            self.lookup.bound.add(split(general, "for")[-1][0].text)
            return [self.sign("["), *self.inner(general), self.sign("]")]
        inside = self.inner(group.items)
        if self._is_a_density(group):
            self.lookup.last_density = "[]"
            return self.call(DENSITY, inside)
        if group.text in _BRACKETED:
            return self.call(_BRACKETED[group.text], inside)
        is_list = any(piece.is_sign(",") for piece in group.items)
        if group.text == "[]" and not is_list and any(p.is_sign(*ORDERS) for p in group.items):
            return self.call("indicator", inside)
        if is_list and spelling(self.waiting[-1:]) in ("^T", "^?", "'") and group.text != "{}":
            self.waiting.pop()  # A list is a column already.
        opener, closer = tuple(group.text if is_list or group.text != "[]" else "()")
        return [self.sign(opener), *inside, self.sign(closer)]

    def _is_a_density(self, group: Piece) -> bool:
        """As [y | θ] is in some books, and then [θ] too."""
        has_bar = any(piece.is_sign("|") for piece in group.items)
        is_name = len(group.items) == 1 and self.lookup.last_density == "[]"
        return self.known.in_document and group.text == "[]" and (has_bar or is_name)

    def _table(self, table: Piece) -> list[Token]:
        rows: list[list[list[Piece]]] = [[[]]]
        for piece in table.items:
            if piece.kind == "break":
                rows.append([[]])
            elif piece[:2] == ("gap", "&"):
                rows[-1].append([])
            elif piece.kind != "gap":
                rows[-1][-1].append(piece)
        rows = [row for row in rows if any(row)]
        if table.text.endswith("cases"):
            return self.call("cases", *map(self._case, rows))
        lists = [self.bracketed(*map(self.inner, row)) for row in rows]
        if [len(row) for row in rows] == [1] and table.text != "vmatrix":
            return lists[0]
        is_pair = [len(row) for row in rows] == [1, 1] and table.text != "bmatrix"
        if is_pair and self.known.in_document != self.known.choices.otherwise("pair", ""):
            return self.call("choose", *lists)
        if any(len(row) > 1 for row in rows):
            lists = [_as_list(row) for row in lists]
        matrix = _as_list(self.bracketed(*lists))
        return self.call("det", matrix) if table.text == "vmatrix" else matrix

    def _case(self, row: list[list[Piece]]) -> list[Token]:
        first = split(row[0], ",", ";")[0]
        value = self.inner(first)
        rest = [piece for cell in (row[0][len(first) :], *row[1:]) for piece in cell]
        words = " ".join(p.text.lower() for p in rest if p.kind in ("text", "word"))
        if any(word in words for word in ("otherwise", "else", "o.w")):
            if has_condition(rest):
                raise self.error("A case with a condition and `else` can't be read.", "Drop one.")
            return [*value, self.sign("otherwise")]
        condition = [
            p for p in rest if p.kind != "text" or p.text.strip(" ,") not in ("if", "for", "when")
        ]
        condition = [*dropwhile(lambda piece: piece.is_sign(",", ":"), condition)]
        while condition and condition[-1].is_sign(",", ".", ";"):
            condition.pop()
        return [*value, self.sign("if"), *self.bracketed(self.inner(condition))]


def _is_a_proper_fraction(piece: Piece) -> bool:
    parts = [group.items for group in piece.items] if piece.kind == "frac" else []
    digits = [part[0].text for part in parts if len(part) == 1 and part[0].text.isdecimal()]
    return len(digits) == 2 and float(digits[0]) < float(digits[1])


def _one_number(pieces: Pieces) -> Pieces:
    """Above or below a fraction's line, 8,400 is no list."""
    typed = "".join(piece.text for piece in pieces)
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", typed)
    return [pieces[0]._replace(text=typed.replace(",", ""))] if is_grouped else pieces


def _unreadable(piece: Piece) -> str:
    if piece is NOTHING:
        return "Something is missing here."
    if piece.kind == "unknown" and " " in piece.text:
        return f"{piece.text[0].upper()}{piece.text[1:]} can't be checked."
    if piece.text.startswith("\\"):
        return f"The command `{piece.text[:30]}` is not known."
    return f"`{piece.text[:30]}` can't be read here."


def _as_list(tokens: list[Token]) -> list[Token]:
    return [tokens[0]._replace(value="["), *tokens[1:-1], tokens[-1]._replace(value="]")]


def _outer_places(tokens: list[Token], kind: str) -> Iterator[int]:
    depth = 0
    for place, token in enumerate(tokens):
        depth += (token.type in ("OPEN", "INDEX")) - (token.type == "CLOSE")
        if token.type == kind and not depth:
            yield place
