"""Words beside a number, as in `sigma = 2 cm`, which would be read as a product with a constant.

A word that only says what is counted or measured is left out. Any other is an error, unless the
model uses it as a name.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from symbayes.errors import AmbiguityError
from symbayes.notation.formulas.vocabulary import CONSTANTS
from symbayes.notation.limits import MOST_BRACKETS, too_deep
from symbayes.notation.spellings.arguments import family_of
from symbayes.notation.spellings.runs import (
    Line,
    Run,
    bare,
    end_of,
    has,
    matched,
    names_in,
    outer,
    typed,
)
from symbayes.notation.spellings.survey import Sides, Survey
from symbayes.notation.text.names import GREEK_WORDS, stem_of
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import OTHER_SPELLINGS, RARER_FUNCTIONS

_MEASURES = {
    "time": "ms millisecond|sec second|min minute|hr hour hourly|day daily|week weekly|"
    "month monthly|yr year yearly annual|decade",
    "length": "nm|µm|mm millimetre|cm centimetre|metre|km kilometre|inch inches|ft feet|yard|mile",
    "mass": "µg|mg milligram|gram|kg kilo kilogram|oz ounce|lb pound|ton|tonne",
    "volume": "ml mL millilitre|litre|pint|gallon",
    "temperature": "degC|degF",
    "price": "cent|dollar|euro",
    "pressure": "mmHg|kPa",
}
"""A bar parts the units of each kind, and a space the spellings of one unit."""
_ABBREVIATIONS = frozenset(
    {"nm", "µm", "mm", "cm", "km", "µg", "mg", "kg", "oz", "lb", "ml", "mL", "mmHg", "kPa"}
    | {"degC", "degF"}
)
"""Unlike `years`, these are no names for a covariate, so they may follow an argument too."""
_UNIT_LETTERS = frozenset("msghlkACFJKLMNVW")
_SYMBOLS = {"m": "metre", "s": "second", "g": "gram", "h": "hour"}
"""The letters that are units as often as they are constants."""
_NUMBER_WORD = re.compile(
    r"(zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen|"
    r"(twen|thir|for|fif|six|seven|eigh|nine)ty|dozen|hundred|thousand|[a-z]+illion|lakh|crore|"
    r"half|halve|third|quarter|fif(?=th)|eigh(?=th)|nin(?=th)|percent)(th)?s?",
    re.IGNORECASE,
)
_IN_PLACE_OF_A_NUMBER = re.compile(rf"{_NUMBER_WORD.pattern}|(un)?known")
_IRREGULAR = ("people", "men", "women", "children", "mice", "success", "head", "trial")
ANY_DATA = ("observations", "values", "measurements", "data")
_SCALES = ("degrees", "deviations", "sds", "logs", "odds")
"""Plurals after which the number may need converting."""
_NO_SUCCESSES = ("failures", "tails", "misses", "losses", "trials", "tosses", "flips")
_QUANTITY = (
    r"(?P<value>(?:[-+] )?[^+-]+?)(?:independent |iid )?(?P<word>[a-zµ]+ |\(\) )(?:\^ [23] )?"
)
_NUMBERS = ("NUMBER", "NUMBERS", "CLOSE")
_SEPARATORS = ("COMMA", "RELATION", "LINK", "PAIR", "BAR", "DOTS", "FOR", "ON", "AND", "OR")


def unit_of(word: str) -> tuple[str, str] | None:
    """What it measures, and what all its spellings share."""
    spellings = {word, re.sub("ter$", "tre", word.removesuffix("s"))}
    units = ((kind, unit) for kind, units in _MEASURES.items() for unit in units.split("|"))
    return next((each for each in units if spellings.intersection(each[1].split())), None)


def without_units(
    survey: Survey, asked: Sequence[Line], described: Collection[str]
) -> tuple[list[Line], frozenset[str]]:
    """The lines, and the words that were left out of them."""
    lines = [_with_units_joined(line, survey) for line in survey.lines]
    loose, own = set[str](), set(survey.given)
    for line in lines:
        is_law = has(line.tokens, "~", "propto")
        for word, is_beside in _words_in(line.tokens):
            if not (is_law and is_beside and word in _UNIT_LETTERS):
                is_loose = is_beside and (_is_a_noun(word) if is_law else _is_a_word(word))
                (loose if is_loose else own).add(word)
    in_questions = (pair for line in asked for pair in _words_in(line.tokens))
    own.update(word for word, is_beside in in_questions if len(word) == 1 and not is_beside)
    letters = {letter for letter in _UNIT_LETTERS - own if _is_a_unit(letter, survey, asked, loose)}
    _check_data_have_no_factor(survey, _UNIT_LETTERS & survey.values.keys())
    if not (loose := loose - own):
        return [*survey.lines], frozenset()
    units = _Units(survey, loose, letters & _SYMBOLS.keys(), described)
    return [units.line_without(line) for line in lines], frozenset(units.left_out)


def _is_a_unit(letter: str, survey: Survey, asked: Sequence[Line], loose: Collection[str]) -> bool:
    """For a letter that stands only after numbers: it is one if a value has it, and another line.

    With numbers for data, `N(1.7 m, 1)` or `P(mu > 3 m)` alone may mean a unit or a constant.
    """
    places = [
        (line, place)
        for line in (*survey.lines, *asked)
        for place, token in enumerate(line.tokens)
        if token[:2] == ("NAME", letter)
    ]
    if not places or not all(_ends_a_quantity(line.tokens, place) for line, place in places):
        return False
    if letter in loose:
        # Among counts, m may be millions.
        has_counts = any(map(_is_of_counts, survey.laws))
        return len({line.source for line, _ in places}) > 1 and not has_counts
    numbers = (each for each in survey.equations if {*names_in(each.right)} <= {*loose})
    if any(_is_data(each, survey) for each in numbers):
        line, place = places[0]
        raise _unit_or_constant(*line.tokens[place - 1 : place + 1])
    return False


def _is_of_counts(law: Sides) -> bool:
    family = family_of(typed(law.right[:1]))
    return bool(family and family.discrete)


def _check_data_have_no_factor(survey: Survey, letters: Collection[str]) -> None:
    """`x = 12 m` is in metres as likely as not, even where the model has an m."""
    for each in survey.equations if letters else ():
        is_quantity = matched(r"(?:- )?[\d.]+ \w ", each.right) and each.right[-1].value in letters
        if is_quantity and _is_data(each, survey):
            raise _unit_or_constant(*each.right[-2:])


def _unit_or_constant(number: Token, letter: Token) -> AmbiguityError:
    return AmbiguityError(
        f"In `{number.value} {letter.value}`, {letter.value} may be a unit or a constant.",
        f"Write `{number.value}` for a number in the units of the data, "
        f"or `{number.value} * {letter.value}`.",
        *letter.position,
    )


def _ends_a_quantity(tokens: Run, place: int) -> bool:
    """Whether the word, a gap and the number before it are all of an argument or a side."""
    before = [token for token in tokens[:place] if token.type != "SIGN"][-2:]
    if [token.type for token in before[1:]] not in (["NUMBER"], ["NUMBERS"]):
        return False
    has_gap = tokens[place].column > before[1].column + len(before[1].value)
    is_last = all(t.type in (*_SEPARATORS, "CLOSE") for t in tokens[place + 1 : place + 2])
    is_signed = tokens[place - 1].type == "SIGN"
    return has_gap and is_last and not is_signed and before[0].type in (*_SEPARATORS, "OPEN")


def _is_data(equation: Sides, survey: Survey) -> bool:
    stems = (stem_of(name).removesuffix("bar") for name in names_in(equation.subject))
    return not {*map(stem_of, survey.leaves)}.isdisjoint(stems)


def _with_units_joined(line: Line, survey: Survey) -> Line:
    """LaTeX's `2 cm` comes as c times m, and `2 µg` as mu times g."""
    if [token.type for token in line.tokens[-3:]] != ["NUMBER", "NAME", "NAME"]:
        return line
    *value, first, last = line.tokens
    word = first.value.replace("mu", "µ") + last.value
    if word not in _ABBREVIATIONS or word not in line.source.text.replace("μ", "µ"):
        return line
    in_laws = {name for law in survey.laws for name in names_in(law.tokens)}
    is_a_product = any(letter in in_laws or survey.has_own(letter) for letter in word)
    return line if is_a_product else line.saying([*value, first._replace(value=word)])


def without_known_units(tokens: Run, units: Collection[str]) -> list[Token]:
    """In a question, those that the model's own numbers have."""
    ends = [token.type in (*_SEPARATORS, "CLOSE") for token in tokens[1:]] + [True]
    return [
        token
        for place, token in enumerate(tokens)
        if not (token.value in units and ends[place] and tokens[place - 1].type == "NUMBER")
    ]


def _words_in(tokens: Run) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it stands beside a number with no sign, or in place of one."""
    follows, texts = False, ["", "", *(token.value for token in tokens)]
    for place, (token, after) in enumerate(pairwise([*tokens, *tokens[-1:]])):
        word, before = token.value, texts[place : place + 2]
        if token.type != "NAME":
            goes_on = word in ("(", "[") or (word == "/" and before[1].isalpha())
            follows = follows if goes_on else token.type in _NUMBERS
        elif before != ["counts", "="]:
            is_function = word in OTHER_SPELLINGS or word in RARER_FUNCTIONS
            is_applied = after.type == "INDEX" or (
                after.value == "(" and (is_function or not follows)
            )
            is_the_value = before[1] == "=" and _IN_PLACE_OF_A_NUMBER.fullmatch(word)
            yield word, bool(follows or after.type == "NUMBER" or is_the_value) and not is_applied
            follows = follows and _is_a_word(word)


def _is_a_word(name: str) -> bool:
    is_symbol = name in GREEK_WORDS or name in CONSTANTS or name.endswith(("bar", "hat"))
    is_unit = name in _UNIT_LETTERS or name.rstrip("23") in _ABBREVIATIONS
    return is_unit or (name.isalpha() and len(name) > 1 and not is_symbol)


def _is_a_noun(word: str) -> bool:
    """A unit, or a plural such as `patients`."""
    is_plural = re.fullmatch(r"[A-Za-z]{2,}[^aisu](?<!\wward)s", word) or word in _IRREGULAR
    return bool(is_plural or unit_of(word) or _NUMBER_WORD.fullmatch(word))


def is_a_number_word(word: str) -> bool:
    return bool(_NUMBER_WORD.fullmatch(word))


def is_a_thing(word: str) -> bool:
    """A plural that is no unit, such as `bulbs`."""
    return _is_a_noun(word) and not (unit_of(word) or is_a_number_word(word) or word in _SCALES)


class _Units:
    """`loose` are the words that the model has only beside numbers, `letters` its units, and
    `described` the words that say what its names stand for."""

    def __init__(
        self,
        survey: Survey,
        loose: Collection[str],
        letters: Collection[str],
        described: Collection[str],
    ) -> None:
        self._survey, self._loose, self._letters = survey, loose, letters
        self.left_out: set[str] = set()
        self._measures = [word for word in described if unit_of(word)]
        """The words for what is measured, and not counted."""

    def line_without(self, line: Line) -> Line:
        """`x = 3 boys, 7 girls` is no list of draws."""
        done = line.saying(self._without(line.tokens, line))
        words = set(self._loose) - set(names_in(done.tokens))
        gone = [token for token in line.tokens if token.value in words]
        if len({t.value for t in gone if _is_a_noun(t.value) and not unit_of(t.value)}) > 1:
            raise self._stray(gone[-1], line)
        return done

    def _without(self, tokens: Run, line: Line, depth: int = 0) -> list[Token]:
        if depth > MOST_BRACKETS:
            raise too_deep(line.source.line)
        if not any(name in self._loose for name in names_in(tokens)):
            return [*tokens]
        cuts = [k for k in outer(tokens) if tokens[k].type in _SEPARATORS]
        done: list[Token] = []
        for before, end in pairwise([-1, *cuts, len(tokens)]):
            part, is_an_option = tokens[before + 1 : end], typed(done[-2:]) == "counts ="
            done += part if is_an_option else self._quantity(part, line, depth)
            done += tokens[end : end + 1]
        return done

    def _quantity(self, tokens: Run, line: Line, depth: int) -> list[Token]:
        """A formula in the model's names may have a new constant in it. A number may not."""
        pairs = zip(tokens, [*tokens[1:], *tokens[:1]], strict=True)
        names = [t for t, after in pairs if t.type == "NAME" and after.value != "("]
        words = [token for token in tokens if token.type == "NAME" and token.value in self._loose]
        is_a_number = bool(words) and {*names} <= {*words}
        found = matched(_QUANTITY, tokens) if is_a_number else None
        if found and (word := bare(found["word"])) == words[-1:] and self._is_idle(word[0], line):
            tokens, words = found["value"], words[:-1]
            self._leave_out(word[0], line)
        done: list[Token] = []
        for start in outer(tokens):
            first, *rest = unit = tokens[start : end_of(tokens, start)]
            is_after_a_number = bool(done) and done[-1].type in _NUMBERS
            if is_a_number and (first in words or (is_after_a_number and {*rest} & {*words})):
                raise self._stray(next(word for word in words if word in unit), line)
            done += [first, *self._without(rest[:-1], line, depth + 1), *rest[-1:]]
        return done

    def _is_idle(self, token: Token, line: Line) -> bool:
        """Whether the number means the same without it."""
        word = token.value
        if word in self._letters:
            return True
        if has(line.tokens, "~", "propto"):
            return word in _ABBREVIATIONS
        is_a_multiple = word.removesuffix("s") in self._survey.drawn.keys() | GREEK_WORDS
        if not _is_a_noun(word) or _NUMBER_WORD.fullmatch(word) or word in _SCALES or is_a_multiple:
            return False
        names = [name for name in names_in(line.tokens) if name not in self._loose]
        if not names:  # `Data: 10 trials` doesn't say which name is 10.
            return bool(unit_of(word)) and not any(map(_is_of_counts, self._survey.laws))
        stems = {*map(stem_of, names)}
        laws = (law for name, law in self._survey.drawn.items() if stem_of(name) in stems)
        return all(_may_count(law.right, word) for law in laws)

    def _leave_out(self, token: Token, line: Line) -> None:
        self.left_out.add(token.value)
        unit = unit_of(_SYMBOLS.get(token.value, token.value))
        if not unit and self._is_a_count(line):
            return
        for other in self._measures:
            used = unit_of(_SYMBOLS.get(other, other))
            # A word that is not listed may measure anything.
            if (used[0] == unit[0] and used != unit) if used and unit else other != token.value:
                raise AmbiguityError(
                    f"The file has both {other} and {token.value}, and units are not converted.",
                    f"Give all in {other} or all in {token.value}, or leave the words out.",
                    *token.position,
                )
        self._measures.append(token.value)

    def _is_a_count(self, line: Line) -> bool:
        """Whether it gives a size, or data that are counts."""
        names, survey = {*names_in(line.tokens)}.difference(self._loose), self._survey
        are_counts = all(_is_of_counts(survey.drawn[name]) for name in survey.leaves)
        return "n" in names or (are_counts and names.isdisjoint(survey.parents))

    def _stray(self, word: Token, line: Line) -> AmbiguityError:
        kept = typed([token for token in line.tokens if token.value not in self._loose])
        kept = re.sub(r" ?(\(\)|\[\]|/$)", "", kept)
        remedy = "Give each name one number, in the units that the model uses."
        if re.fullmatch(r"[^=]{1,30} [=<>]+ (- )?[\d.]+", kept):
            remedy = f"If the number is in the units that the model uses, write `{kept}`."
        if any(_NUMBER_WORD.fullmatch(name) for name in names_in(line.tokens)):
            remedy = "Write all of the number in figures, as in `2000` or `5%`."
        return AmbiguityError(
            f"`{word.value}` may change this number, and the model has no such name.",
            f"{remedy} For a product with a new constant, write `*`.",
            *word.position,
        )


def _may_count(law: Run, word: str) -> bool:
    """A binomial counts successes, and a geometric what its `counts=` says."""
    family = family_of(law[0].value) if law else None
    if word in ANY_DATA:  # That is how many there are, and not one of them.
        return False
    if family and "counts" in family.options:
        return word in names_in(law)
    is_of_other = family and ("p" in family.readings[0] or not family.discrete)
    return not (is_of_other and word in _NO_SUCCESSES)
