"""The range of an index: in a loop, as `1:n` or `1, …, n`, or left for the data to settle."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from symbayes.errors import AmbiguityError, NotationError
from symbayes.families.continuous.normal import Normal
from symbayes.families.continuous.student_t import StudentT
from symbayes.families.counts.binomial import Binomial
from symbayes.families.registry import family_named
from symbayes.notation.spellings.runs import (
    ORDERS,
    Line,
    Run,
    end_of,
    filled,
    has,
    indices_in,
    is_word,
    joined,
    matched,
    names_in,
    parted,
    place_of,
    renamed,
    typed,
)
from symbayes.notation.spellings.survey import INDICES, Sides, Survey, sides_of
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import REDUCTIONS

_OF_MATRICES = ("@", "'", "eye", "ones", "zeros", "diag", "inv", "det", "trace", "vector", "matrix")


def without_loops(lines: Sequence[Line]) -> Iterator[Line]:
    """`for (i in 1:n)` before a statement, or before a block in braces, becomes its range."""
    blocks: list[Line] = []
    for line in lines:
        tokens, ranges = with_spans(line.tokens), [block.tokens for block in blocks]
        while not line.head and (loop := _loop_before(tokens)):
            ranges.append(loop[0])
            tokens = loop[1]
            if len(tokens) == 1 and tokens[0].value == "{":
                blocks.append(line.saying(loop[0]))
                tokens = []
        if ranges and tokens and tokens[0].value == "{" and tokens[-1].value == "}":
            tokens = tokens[1:-1]
        while blocks and _closes_a_block(tokens):
            blocks.pop()
            tokens = tokens[:-1]
        if tokens and ranges:
            tokens = filled("{0} for {1}", tokens[-1], tokens, joined(ranges))
        elif (
            line.tokens
            and not tokens
            and len(ranges) > len(blocks)
            and line.tokens[0].value == "for"
        ):
            raise _open_loop(line)
        if tokens or not line.tokens:
            yield line.saying(tokens)
    if blocks:
        raise _open_loop(blocks[-1])


def _open_loop(line: Line) -> NotationError:
    return NotationError(
        "It is not clear where this loop ends.",
        "Put the range after each statement, as in `x[i] ~ Poisson(r) for i in 1..n`.",
        line.source.line,
    )


def _loop_before(tokens: Run) -> tuple[list[Token], list[Token]] | None:
    if len(tokens) < 2 or tokens[0].type != "FOR":
        return None
    if tokens[1].value == "(":
        end = end_of(tokens, 1)
        return [*tokens[2 : end - 1]], [*tokens[end:]]
    end = place_of(tokens, ":", ",") or len(tokens)
    return [*tokens[1:end]], [*tokens[end + 1 :]]


def _closes_a_block(tokens: Run) -> bool:
    values = [token.value for token in tokens]
    return values[-1:] == ["}"] and values.count("}") > values.count("{")


def with_spans(tokens: Run) -> list[Token]:
    """R's `1:n`, and a book's `1, 2, …, n` and `1 to n`, as `1..n`."""
    done: list[Token] = []
    place = 0
    while place < len(tokens):
        token, ahead = tokens[place], tokens[place + 1 : place + 4]
        starts = len(done) > 1 and (is_word(done[-2], "in", "=") or done[-2].type == "INDEX")
        if is_word(token, ":") and starts and done[-1].value.isdigit() and ahead:
            _check_precedence(done[-1], tokens[place + 1 :])
            token = token._replace(type="DOTS", value="..")
        elif is_word(token, "to") and starts and done[-1].value.isdigit() and ahead:
            _check_is_no_value(done, token)
            token = token._replace(type="DOTS", value="..")
        elif is_word(token, "from") and typed(ahead[1:2]) == "to" and ahead[0].value.isdigit():
            token = token._replace(type="RELATION", value="in")
        elif token.type == "DOTS" and (first := _start_of_a_count(done)) is not None:
            del done[first + 1 :]
            place += bool(ahead) and ahead[0].type == "COMMA"
            is_open = place + 1 == len(tokens) or tokens[place + 1].type == "CLOSE"
            if is_open or any(is_word(each, *ORDERS) for each in tokens[place + 2 : place + 3]):
                done += filled("..oo" if is_open else "..oo,", token)
                place += 1
                continue
        done.append(token)
        place += 1
    return done


def _check_is_no_value(before: Run, word: Token) -> None:
    if len(before) == 3 and before[1].value == "=":
        raise AmbiguityError(
            f"`{typed(before)} to …` may be a list, or bounds on one value.",
            "Write the values out, or put `observe` before a condition.",
            *word.position,
        )


def _start_of_a_count(done: Run) -> int | None:
    """Where `0, 1, 2,` starts, if the tokens end with whole numbers that go up by one."""
    place = len(done) - 1 - (bool(done) and done[-1].type == "COMMA")
    is_listed = place < len(done) - 1
    if place < 1 or not _is_whole(done[place]):
        return None
    while place > 2 and done[place - 1].type == "COMMA" and _is_whole(done[place - 2]):
        if int(done[place - 2].value) + 1 != int(done[place].value):
            return None
        place, is_listed = place - 2, True
    return place if is_listed and is_word(done[place - 1], "=", "in", "{", "(", "on") else None


def _is_whole(token: Token) -> bool:
    return token.type == "NUMBER" and token.value.isdigit() and len(token.value) < 10


def _check_precedence(first: Token, after: Run) -> None:
    end = end_of(after, 0)
    if after[end : end + 1] and after[end].type in ("SIGN", "TIMES"):
        last = typed(after[: end + 2])
        raise AmbiguityError(
            f"R reads `{first.value}:{last}` as `({first.value}:{typed(after[:end])}) "
            f"{typed(after[end : end + 2])}`, and books don't.",
            f"Write `{first.value}..{last}` for a range that ends there.",
            *first.position,
        )


def without_idle_indices(line: Line, survey: Survey) -> Line:
    """`sum(x[i]) = 20` is about all of x, where nothing gives i a range."""
    sides, tokens = sides_of(line, "="), line.tokens
    if not (sides and sides.is_summary) or any(t.type in ("FOR", "OPERATOR") for t in tokens):
        return line
    index, *others = {typed(inside) for inside in indices_in(tokens)} or [""]
    laws = (survey.drawn[name] for name in names_in(tokens) if name in survey.drawn)
    has_rows = any(has(inside, ",") for law in laws for inside in indices_in(law.subject))
    if others or has_rows or index not in INDICES or survey.has_own(index):
        return line
    _check_square_of_a_sum(sides.subject)
    if squared := matched(r"sum (?P<terms>\(\) )\^ 2 ", sides.subject):
        subject = filled("sum({0}^2)", tokens[0], squared["terms"])
        tokens = sides._replace(subject=subject).tokens
    return line.saying(renamed(tokens, filled("x[{0}]", tokens[0], index)[1:], []))


def with_draws_indexed(
    survey: Survey, in_r: Collection[int], averaged: Collection[str]
) -> Iterator[Line]:
    """`y ~ Poisson(r t)` is for each entry, where y is a list and the family draws one number.

    `in_r` are the lines with R's names, and `averaged` the names whose mean is given as `ybar`.
    """
    for line in survey.lines:
        law, is_r = sides_of(line, "~"), line.source.line in in_r
        is_sample = (
            law and law.right and (law.name in survey.lists or law.name in survey.summarised)
        )
        is_iid = law and law.name and "iid" in line.source.text and law.name not in survey.values
        is_iid = (
            is_iid
            and "iid" not in survey.names
            and sum(each.source == line.source for each in survey.lines) == 1
        )
        if (
            law
            and (is_sample or is_iid)
            and not law.ranges
            and _draws_one_number(law, survey, is_r, bool(is_iid) or law.name in averaged)
        ):
            _check_is_no_single_draw(law, survey)
            index = survey.spare("j", "k") if survey.has_own("i") else "i"
            family = family_named(law.right[0].value)
            lists = {law.name, *(() if family and family.ranks else survey.lists)}
            subject, right = (_indexed(run, lists, index) for run in (law.subject, law.right))
            line = line.saying(law._replace(subject=subject, right=right).tokens)
        yield line


def _check_is_no_single_draw(law: Sides, survey: Survey) -> None:
    """The distribution may be that of the total or the mean itself, or of one entry."""
    name, used = law.name or "", names_in(law.right)
    has_size = name in survey.lists or f"n_{name}" in survey.data
    entries = (each for each in used if each.endswith(("_i", "_j")) and each in survey.drawn)
    # In `X ~ Binomial(10, p)` with n = 10, the n may well be the number of trials.
    size = typed(survey.values.get("n", []))
    is_of_trials = "n" in used or (
        typed(law.right[2:4]) == f"{size}," and family_named(law.right[0].value) is Binomial
    )
    if (is_of_trials and not has_size) or name.endswith("bar") or any(entries):
        raise AmbiguityError(
            f"This may be the distribution of one number, or of each entry of {name}.",
            f"Give {name} one value, or write `{name}[i] ~ … for i in 1..m`.",
            *law.subject[0].position,
        )


def _draws_one_number(law: Sides, survey: Survey, is_r: bool, is_averaged: bool) -> bool:
    """A normal is for a vector too, so there nothing else in the file may suggest one."""
    words = [
        token.value
        for token, after in zip(law.right, law.right[1:], strict=False)
        if after.value == "("
    ]
    families = [
        family for word in words if (family := family_named(word)) and word not in ("exp", "B")
    ]
    if any(family.rank for family in families) or any(
        t.value in ("Flat", "Jeffreys", "kernel", "det") for t in law.right
    ):
        return False
    if is_r or not {Normal, StudentT}.intersection(families):
        return True
    has_size = "n" in survey.data and "n" not in survey.parents
    return (law.name in survey.lists or is_averaged or has_size) and not _has_arrays(law, survey)


def _has_arrays(law: Sides, survey: Survey) -> bool:
    tokens = [token for each in survey.lines for token in each.tokens]
    indexed = {a.value for a, b in pairwise(tokens) if b.type == "INDEX"}
    families = (family_named(each.right[0].value) for each in survey.laws if each.right)
    arguments = (token for each in survey.laws for token in each.right)
    return (
        any(family and family.rank for family in families)
        or not survey.lists.isdisjoint(survey.parents)
        or not indexed.isdisjoint([law.name, *names_in(law.right)])
        or any(token.value in _OF_MATRICES for token in tokens)
        or any(token.type == "NUMBERS" or token[:2] == ("OPEN", "[") for token in arguments)
    )


def _indexed(tokens: Run, lists: Collection[str | None], index: str) -> list[Token]:
    """With the index on each list, but for keywords and what a sum or `Discrete` takes whole."""
    done, place = list[Token](), 0
    while place < len(tokens):
        token, after = tokens[place], tokens[place + 1 : place + 2]
        end = (
            end_of(tokens, place + 1)
            if token.value in (*REDUCTIONS, "Discrete") and has(after, "(")
            else place + 1
        )
        is_list = token.type == "NAME" and token.value in lists and not has(after, "[", "=")
        done += filled("{0}[{1}]", token, token.value, index) if is_list else tokens[place:end]
        place = end
    return done


def with_implied_ranges(survey: Survey) -> list[Line]:
    """An index with no range runs over the data. Lines that share a list share its range."""
    done = [*survey.lines]
    groups = _open_groups(survey)
    for group in groups:
        spans = [span for sides, index in group.values() if (span := _span_of(sides, index))]
        names = {name for pair in group.values() for name in _lists_along(*pair)}
        defined = {sides.names[0] for sides, _ in group.values() if sides.link.value == "="}
        data = names & survey.data - defined
        if len({*map(typed, spans)}) > 1 or not (spans or data):
            continue
        size = _size(min(data & survey.drawn.keys() or data or names), survey, len(groups) == 1)
        for place, (sides, index) in group.items():
            span = spans[0] if spans else filled("1..{0}", sides.link, size)
            ranges = sides.ranges or filled("for {0} in {1}", sides.link, index, span)
            done[place] = done[place].saying(sides._replace(ranges=ranges).tokens)
    return done


def _own_index(sides: Sides, survey: Survey) -> str:
    """The one letter in the brackets of the subject, unless it is a name of the model."""
    inside = [token for run in indices_in(sides.subject) for token in run]
    is_letter = [token.type for token in inside] == ["NAME"] and not sides.is_summary
    return inside[0].value if is_letter and not survey.has_own(inside[0].value) else ""


def _lists_along(sides: Sides, index: str) -> set[str]:
    tokens = sides.tokens
    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return {
        name.value
        for name, bracket, inside in triples
        if (bracket.type, inside.value) == ("INDEX", index)
    }


def _span_of(sides: Sides, index: str) -> list[Token]:
    return next(
        (part[2:] for part in parted(sides.ranges[1:], ",", "for") if has(part[:1], index)), []
    )


def _size(name: str, survey: Survey, is_alone: bool) -> str:
    """n, or the N that the file gives. If a law uses n, or there are several samples, `n_x`."""
    taken = survey.parents | survey.drawn.keys() | survey.lists
    own = [f"n_{name}", f"n_{name.lower()}", f"n{name.lower()}"]
    usual = [size for size in ("n", "N") if size not in taken and is_alone]
    given = [size for size in (*own, *usual) if size in survey.data and size not in taken]
    return (given or [size for size in usual if size == "n"] or [survey.spare(own[0])])[0]


def _check_square_of_a_sum(subject: Run) -> None:
    """Books write `sum(x_i - m)^2` for the sum of the squares, but `sum(x_i)^2` either way."""
    found = matched(r"sum (?P<terms>\(\) )\^ \S+ ", subject)
    if found and not (has(found["terms"][1:-1], "-") and subject[-1].value == "2"):
        terms, power = re.sub(r"\[\w\]", "", typed(found["terms"][1:-1])), typed(subject[-1:])
        raise AmbiguityError(
            "This may be the sum of the powers, or a power of the sum.",
            f"Write `sum(({terms})^{power})` or `sum({terms})^{power}`.",
            *subject[0].position,
        )


def _open_groups(survey: Survey) -> list[dict[int, tuple[Sides, str]]]:
    """Lines that share lists, by their places, where one is a distribution with no range."""

    def is_open(sides: Sides) -> bool:
        return sides.link.value == "~" and not sides.ranges and bool(_own_index(sides, survey))

    groups: list[tuple[set[str], dict[int, tuple[Sides, str]]]] = []
    for place, line in enumerate(survey.lines if any(map(is_open, survey.laws)) else ()):
        sides = sides_of(line, "~") or sides_of(line, "=")
        if not (sides and (index := _own_index(sides, survey))):
            continue
        names, members = _lists_along(sides, index), {place: (sides, index)}
        for group in [group for group in groups if group[0] & names]:
            groups.remove(group)
            names, members = names | group[0], group[1] | members
        groups.append((names, members))
    return [members for _, members in groups if any(is_open(s) for s, _ in members.values())]
