"""Values as R and books write them: `c(1, 2)`, `4, 2, 5`, `a, b = 2, 3`, `Σ x_i = 20`."""

import re
from collections.abc import Iterator, Mapping, Sequence

from symbayes.errors import AmbiguityError, NotationError
from symbayes.notation.limits import MOST_GRID_POINTS, at_most
from symbayes.notation.spellings.runs import (
    Line,
    Run,
    bare,
    filled,
    has,
    joined,
    matched,
    names_in,
    parted,
    typed,
)
from symbayes.notation.spellings.survey import Sides, Survey, sides_of
from symbayes.notation.text.lists import check_lists
from symbayes.notation.text.numerals import numerals_in
from symbayes.notation.text.syntax import Token, Tree

_SUM = r"\w+ (?:of )?(?:the )?(?:(?P<below>\[i\] )(?P<above>\^ \S+ )?)?(?P<body>(?:\w|\(\)).*)"
_REDUCTIONS = {word: word for word in ("sum", "prod", "mean", "max", "min")}
_REDUCTIONS |= dict.fromkeys(["Sum", "Sigma", "sum_i", "total"], "sum")
_LENGTH = r"(?P<left>\w+ = )len(?:gth)? (?P<of>\(\) )"
_OF_A_SAMPLE = {"var": "sample_var", "sd": "sample_sd"}


def with_plain_values(lines: Sequence[Line], declared: set[str]) -> list[Line]:
    tokens = (
        pair for line in lines for pair in zip(line.tokens, [*line.tokens[1:], None], strict=False)
    )
    bare_words = {t.value for t, after in tokens if not (after and after.value == "(")} | declared
    lines = [line.saying(with_vectors(line.tokens, bare_words)) for line in lines]
    lines = [each for line in lines for each in _equations(line, declared)]
    equations = filter(None, (sides_of(line, "=") for line in lines))
    values = {each.name: each.right for each in equations if each.name}
    return [_with_length(line, values) for line in lines]


def with_vectors(tokens: Run, names: set[str]) -> list[Token]:
    """R's `c`, `rep` and `seq`. With one argument and a constant called c, it is a product."""
    done: list[Token] = []
    opened: list[int] = []
    for token in tokens:
        done.append(token)
        if token.type in ("OPEN", "INDEX"):
            opened.append(len(done) - 1)
        elif token.type == "CLOSE" and opened and (start := opened.pop()):
            word = done[start - 1]
            if coefficient := _coefficient(word, done[start:]):
                done[start - (word.value == "C") :] = coefficient
                continue
            if (
                word.type == "NAME"
                and word.value in ("c", "rep", "seq")
                and done[start].value == "("
            ):
                items = parted(done[start + 1 : -1], ",")
                is_product = not items[1:] and (word.value in names or names_in(items[0]))
                if all(items) and not is_product and (vector := _vector(word, items)):
                    # In square brackets, two numbers after `in` would be an interval.
                    is_a_set = has(done[start - 2 : start - 1], "in", "on") and items[1:]
                    braced = filled("{ {0} }", word, joined(items))
                    done[start - 1 :] = braced if is_a_set and word.value == "c" else vector
    return done


def _coefficient(word: Token, brackets: Run) -> list[Token]:
    """`C(n, k)` and `(n choose k)`."""
    if brackets[0].value != "(" or any(token[:2] == ("FUNCTION", "choose") for token in brackets):
        return []
    sides = parted(brackets[1:-1], "," if word[:2] == ("NAME", "C") else "choose")
    return filled("choose({0}, {1})", brackets[0], *sides) if len(sides) == 2 and all(sides) else []


def _vector(word: Token, items: list[list[Token]]) -> list[Token]:
    if word.value == "c":
        return (
            items[0]
            if not items[1:] and has(items[0], "..")
            else _list([e for i in items for e in _entries(i)])
        )
    words = [typed(item[:-1]).rstrip(" =") for item in items]
    if word.value == "rep" and words[1:] in ([""], ["times"]) and items[1][-1].value.isdigit():
        entries = _entries(items[0])
        at_most(MOST_GRID_POINTS, float(items[1][-1].value) * len(entries), "values from `rep`")
        return _list(entries * int(items[1][-1].value))
    if (
        word.value == "seq"
        and words[2:] in ([""], ["by"])
        and not any(has(i, "=") for i in items[:2])
    ):
        return filled("({0}..{1} by {2})", word, *items[:2], items[2][-1:])
    return []


def _entries(item: Run) -> list[list[Token]]:
    """Those of a list of plain numbers, or else the item alone."""
    if [token.type for token in item] != ["NUMBERS"]:
        return [[*item]]
    numerals = numerals_in(Tree("numbers", item[0].value, (), (), *item[0].position))
    return [
        [
            *filled("-", item[0]) * (text[0] == "-"),
            item[0]._replace(type="NUMBER", value=text.lstrip("+-")),
        ]
        for text in numerals
    ]


def _list(items: Sequence[Run]) -> list[Token]:
    """Plain numbers make one token, as they do when typed in square brackets."""
    if not items:
        return []
    at = items[0][0]
    if all(_is_plain_number(item) for item in items):
        numerals = ("".join(token.value for token in item) for item in items)
        return [Token("NUMBERS", f"[{', '.join(numerals)}]", *at.position)]
    return filled("[{0}]", at, joined(items))


def _is_plain_number(item: Run) -> bool:
    kinds = [token.type for token in item]
    return kinds in (["NUMBER"], ["SIGN", "NUMBER"]) and not item[-1].value.endswith("%")


def _equations(line: Line, declared: set[str]) -> Iterator[Line]:
    if not line.head and line.tokens and not names_in(line.tokens) and not has(line.tokens, "="):
        yield line.saying(_listed(line.tokens, "x"))
        return
    sides = sides_of(line, "=")
    if sides is None or sides.given or has(sides.right, "=") or not sides.right:
        yield line
        return
    names, values = parted(bare(sides.subject), ","), parted(bare(sides.right), ",")
    if names[1:] and len(names) == len(values) and all(map(_is_a_name, names)):
        if all(value and value[0].value == "(" and has(bare(value), ",") for value in values):
            raise AmbiguityError(
                "Each bracket may hold one observation, or all the values of one name.",
                f"Give each name its own list, as in `{typed(names[0])} = [1, 3]`.",
                *values[0][0].position,
            )
        for name, value in zip(names, values, strict=True):
            yield line.saying([*name, sides.link, *value])
        return
    right = sides.right if names_in(sides.right) else _listed(sides.right, typed(sides.subject))
    yield line.saying(_with_summary(sides, declared)._replace(right=right).tokens)


def _listed(tokens: Run, name: str) -> list[Token]:
    """Values with commas between them and no brackets."""
    items = [item for item in parted(tokens, ",", "and") if item]
    if re.fullmatch(r"0\d+", digits := typed(tokens)):
        raise AmbiguityError(
            f"`{digits[:20]}` may be one number, or a list of digits.",
            f"Leave out the 0 in front, or write `{name} = {', '.join(digits[:20])}`.",
            *tokens[0].position,
        )
    if not items[1:]:
        is_spaced = len(tokens) > 1 and all(token.type == "NUMBER" for token in tokens)
        return _spaced_list(tokens, name) if is_spaced else [*tokens]
    text = "".join(
        " " * (token.position != (before.line, before.column + len(before.value))) + token.value
        for before, token in zip([tokens[0], *tokens], tokens, strict=False)
    ).strip()
    if re.fullmatch(r"[+-]?[\d.]+,\d+%?|[+-]?\d{1,3}(,\d{3})+(\.\d+)?", text):
        raise AmbiguityError(
            f"`{text[:20]}` may be one number, or a list.",
            f"Write one number with a decimal point and no comma, or the list as "
            f"`{name} = {text[:20].replace(',', ', ')}`.",
            *tokens[0].position,
        )
    if worked := next((item for item in items if has(item[1:], "-", "*")), None):
        raise AmbiguityError(
            f"`{typed(worked)[:20]}` may be one value, or a range or a frequency.",
            "Write each value out, or put the list in square brackets.",
            *worked[0].position,
        )
    check_lists([Token("NUMBERS", f"[{text}]", *tokens[0].position)])
    check_lists(filled("[{0}]", tokens[0], tokens))
    return _list(items)


def _with_summary(sides: Sides, declared: set[str]) -> Sides:
    """`sum x_i^2` as `sum(x_i^2)`, and R's `var(x)` as `sample_var(x)`."""
    subject, at = sides.subject, sides.subject[0]
    if at.value in _OF_A_SAMPLE and at.value not in declared and matched(r"\w+ \(\) ", subject):
        return sides._replace(subject=filled(_OF_A_SAMPLE[at.value] + "({0})", at, subject[2:-1]))
    found, word = matched(_SUM, subject), _REDUCTIONS.get(at.value)
    if not (found and word) or at.type != "NAME" or sides.ranges:
        return sides
    if has(found["body"], "+", "-", "/") or (at.value in declared and not found["above"]):
        return sides
    index, *start = parted(found["below"][1:-1], "=")
    if start and found["above"]:
        call = filled(
            word + "({0} for {1} in {2}..{3})",
            at,
            found["body"],
            index,
            start[0],
            found["above"][1:],
        )
        return sides._replace(subject=call)
    is_over_all = not (index[1:] or start or found["above"])
    return (
        sides._replace(subject=filled(word + "({0})", at, found["body"])) if is_over_all else sides
    )


def _with_length(line: Line, values: dict[str, list[Token]]) -> Line:
    """R's `n <- length(y)`."""
    if not (found := None if line.head else matched(_LENGTH, line.tokens)):
        return line
    name, at = typed(bare(found["of"])), found["of"][0]
    if [token.type for token in values.get(name, ())] != ["NUMBERS"]:
        raise NotationError(
            f"The length of {name} is known here only if its numbers are typed out.",
            f"Remove this line: `{name}[i] ~ … for i in 1..{found['left'][0].value}` "
            "takes it from the data.",
            *at.position,
        )
    count = len(_entries(values[name]))
    return line.saying([*found["left"], at._replace(type="NUMBER", value=str(count))])


def with_spreads(line: Line, survey: Survey) -> Line:
    """R's `sd(x)` and `var(x)` of a list, in a formula."""
    done = [*line.tokens]
    for place in reversed([k for k, token in enumerate(done) if token.value in _OF_A_SAMPLE]):
        word, argument = done[place], done[place + 1 : place + 4]
        is_of_a_list = matched(r"\(\) ", argument) and argument[1].value in survey.lists
        if is_of_a_list and not survey.has_own(word.value):
            call = filled(_OF_A_SAMPLE[word.value] + "({0})", word, argument[1:2])
            done[place : place + 4] = call
    return line.saying(done)


def lists_counted(lines: Sequence[Line]) -> dict[str, Run]:
    """For each name that is a list's `length`, that list."""
    found = filter(None, (matched(_LENGTH, line.tokens) for line in lines if not line.head))
    return {each["left"][0].value: bare(each["of"]) for each in found}


def with_lengths_following(survey: Survey, counted: Mapping[str, Run]) -> Iterator[Line]:
    """A length is its list's size, and so follows the list to other values."""
    shaped = {n for line in survey.lines if has(line.tokens, ":") for n in names_in(line.tokens)}
    ranges = {name: parted(law.ranges[3:], "..") for name, law in survey.drawn.items()}
    sizes = {
        name: ends[-1]
        for name, ends in ranges.items()
        if typed(ends[0]) == "1" and len(ends) == 2 and _is_a_name(ends[1])
    }
    for line in survey.lines:
        sides = sides_of(line, "=")
        name = typed(counted.get(sides.name or "", ())) if sides else ""
        if not (sides and name) or (name not in sizes and name in {*shaped, *ranges}):
            yield line
        elif name not in sizes:
            sizes[name] = sides.subject
            yield line.saying(filled("{0}: vector({1})", sides.link, name, sides.subject))
        elif typed(sizes[name]) != sides.name:
            yield line.saying(sides._replace(right=sizes[name]).tokens)


def _is_a_name(run: Run) -> bool:
    return [token.type for token in run] == ["NAME"]


def _spaced_list(numbers: Run, name: str) -> list[Token]:
    """`1 250 000` may be one number, and so may `1 5` with a gap in it."""
    text = " ".join(token.value for token in numbers)
    if not re.fullmatch(
        r"\d{1,3}( \d{3})+(\.\d*)?|\d*\.?\d* \d+|\d+ \d*\.\d+|\d*\.\d{3}( \d{1,3})+", text
    ):
        return _list([[token] for token in numbers])
    raise NotationError(
        f"The numbers {numbers[0].value} and {numbers[1].value} stand side by side.",
        f"For a list, put commas between them: `{name} = {text[:40].replace(' ', ', ')}`. "
        "For one number, close the gap.",
        *numbers[1].position,
    )
