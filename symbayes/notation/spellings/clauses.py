"""One typed line as the statements that it holds, without the words around them."""

import re
from collections.abc import Collection, Sequence

from symbayes.errors import AmbiguityError, NotationError
from symbayes.notation.spellings.arguments import is_family, with_keywords_bracketed
from symbayes.notation.spellings.runs import (
    ORDERS,
    Line,
    Run,
    bare,
    end_of,
    filled,
    has,
    indices_in,
    is_word,
    joined,
    matched,
    names_in,
    outer,
    parted,
    place_of,
    typed,
)
from symbayes.notation.spellings.samples import samples_in
from symbayes.notation.spellings.sentences import with_values_in_signs
from symbayes.notation.spellings.survey import Survey
from symbayes.notation.spellings.tallies import is_an_outcome
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import OTHER_SPELLINGS, QUESTIONS

_OPENING = (
    r"(?P<words>(?:(?:let|suppose|assume|given|that|we|observe|observed|have|know|consider|take|"
    r"use|where|with|and|the|each|every|prior|likelihood|data|known|a(?= priori)|priori) "
    r"(?=\w|\(\) [~|]))+)(?P<rest>.+)"
)
_IID = "iid|ind|indep|independent|independently"
_AS_TILDE = (
    rf"(?P<subject>[^~=]+?)(?P<words>(?:(?:{_IID}|is|are|be|has|have|follows?|an?|the|random|sample|"
    r"from|distributed|as|drawn|prior|observations|draws|with|density|pdf|pmf|,) )+)"
    r"(?P<law>(?:\w+ (?:\(\) |\[i\] |\{\} |with |distribution |prior )|\(\) $).*|)"
)
_AROUND_TILDE = (
    rf"(?P<subject>.+?)(?P<before>(?:(?:,|are|{_IID}) )*)(?P<tilde>~ )"
    rf"(?P<after>(?:\^ (?:\{{\}}|\(\)|{_IID}) |(?:{_IID}) )?)(?P<law>.+)"
)
_REMARK = (
    r"(?:, )?(?:(?:is|are|both|assumed) )*"
    rf"(?P<word>(?:known|unknown|fixed|prior|a priori|distribution|{_IID}) |\(\) )"
)
_STANDARD_NORMAL = r"(?P<left>.+)standard normal (?P<rest>(?:prior |distribution )?)"
_PRIOR_ON = r"(?:an? )?(?P<law>\w+ (?:\(\) )?)prior (?:on |for )(?P<subject>\w+ (?:\^ 2 |\(\) )?)"
_PRIOR_IS = (
    r"(?:the )?prior (?:distribution )?(?:on |for |of )(?P<subject>\w+ (?:\^ 2 )?)"
    r"is (?:an? )?(?P<law>.+)"
)
_UNIFORM_ON = (
    r"(?P<left>.+?(?:~ |is |are |an? ))(?P<discrete>discrete )?uniform(?:ly)? "
    r"(?:distributed |distribution |prior )?"
    r"(?:(?:on |over )(?:the interval )?(?P<range>.+?)"
    r"|(?:between |from )(?P<a>\S+ )(?:and |to )(?P<b>\S+ ))"
    r"(?P<ranges>for .+)?"
)
_GIVEN_FIRST = (
    r"(?:given|conditional on) (?:the )?(?P<given>\w+ ), (?P<subject>[^|~=]+)(?P<law>~ .+)"
)
_UNBRACKETED = r"(?:log |ln |logit )(?P<name>[^\W\d]\w* (?:\[i\] )?)(?P<law>[|~] .+)"
_STAGE = r"(?:day|week|year|study|experiment|sample|batch|stage|group) \d+ : (?P<rest>.+[~=] .+)"
_WITH_ITS_DENSITY = r"(?P<left>.+~ )(?P<density>[fp] \(\) )(?P<formula>= .+)"
_WITH_A_REMARK = (
    r"(?P<body>.*?[~=] .*?(?:[\d.]\S*(?: [a-z]+)??|\(\)|\[\]|\.\. \w+|jeffreys|flat) )"
    rf"{_REMARK}(?P<ranges>(?:for .*)?)"
)
_NOTHING_NEW = (
    rf"(?:\w+ (?:\^ 2 )?(?:is )?)?(?:un)?known |(?:0|zero) (?:otherwise|elsewhere) |(?:{_IID}) "
)
_JOINERS = (",", "and", "with", "where")


def declared_in(lines: Sequence[Line]) -> set[str]:
    """The words that the file uses as names of its own, so that they are no English."""
    found = set()
    for line in lines:
        for place, (token, after) in enumerate(zip(line.tokens, line.tokens[1:], strict=False)):
            is_first = not place or line.tokens[place - 1].type == "COMMA"
            is_head = is_first and is_word(after, "=", ":", "~", "|", ",", "in")
            if token.type == "NAME" and (is_head or after.type == "INDEX"):
                found.add(token.value)
    return found


def clauses_of(line: Line, declared: Collection[str]) -> list[Line]:
    """A condition that follows a statement is an `assume` line."""
    tokens = line.tokens
    if line.head == "observe" and not has(tokens, "for", "and", "or"):
        clauses = clauses_of(line.saying(tokens, ""), declared)
        lefts = (parted(each.tokens, "=") for each in clauses)
        return clauses if all(rest and not has(left, ",") for left, *rest in lefts) else [line]
    if line.head not in ("", "assume") or not tokens or (_is_one_value(tokens) and not line.head):
        return [line]
    if found := matched(_STAGE, tokens):
        tokens = found["rest"]
    if found := matched(_GIVEN_FIRST, tokens):
        tokens = filled("{0} | {1} {2}", tokens[0], found["subject"], found["given"], found["law"])
    if matched(_PRIOR_IS, tokens):
        tokens = _with_tilde(tokens, declared)
    tokens = _without_opening(tokens if line.head else _unbracketed(tokens), declared)
    tokens = with_keywords_bracketed(_with_tilde(with_values_in_signs(tokens, declared), declared))
    is_valued = all(map(_is_one_value, parted(tokens, ",", "and")))
    if line.head and not (is_valued or has(tokens, "~", "propto")):
        return [line]
    lines: list[Line] = []
    if found := matched(_WITH_ITS_DENSITY, tokens):
        lines.append(line.saying([*found["left"], *found["density"]], ""))
        tokens = [*found["density"], *found["formula"]]
    for run in _statements(tokens, declared):
        run = with_values_in_signs(_without_opening(run, declared), declared)
        run = _without_remarks(_with_tilde(run, declared), declared)
        span = _range_in(run) if lines else []
        users = [k for k, each in enumerate(lines if span else ()) if _uses(each, span[0].value)]
        for place in users:
            joint = "{0}, {1}" if has(lines[place].tokens, "for") else "{0} for {1}"
            lines[place] = lines[place].saying(filled(joint, span[0], lines[place].tokens, span))
        if not (users or (lines and matched(_NOTHING_NEW, run))):
            is_condition = lines and has(run, *ORDERS) and not has(run, "~", "=", "propto", "for")
            head = "observe" if _is_of_data(line) else "assume"
            lines.append(line.saying(run, head if is_condition else ""))
    return lines


def _is_of_data(line: Line) -> bool:
    """Whether a bound in it was seen, and is no range."""
    words = re.findall(r"\w+", line.source.text.lower())
    return line.source.label == "data" or not {"observe", "observed"}.isdisjoint(words)


def _is_one_value(tokens: Run) -> bool:
    """Most lines of a long file are, so they are spared the patterns."""
    return len(tokens) == 3 and tokens[1].value == "=" and tokens[2].type in ("NUMBER", "NUMBERS")


def _unbracketed(tokens: Run) -> list[Token]:
    """A whole statement between dollars has come out in brackets, if anything stood beside it."""
    done: list[Token] = []
    for start in outer(tokens):
        unit = tokens[start : (end := end_of(tokens, start))]
        is_whole = unit[0].value == "(" and (end == len(tokens) or tokens[end].value in _JOINERS)
        if is_whole and has(bare(unit), "~", "=", "propto"):
            opening = matched(_OPENING, [*done, *filled("x", unit[0])])
            is_apart = (
                not done or done[-1].value in _JOINERS or (opening and not opening["rest"][1:])
            )
            unit = bare(unit) if is_apart else unit
        done += unit
    return done


def _without_opening(tokens: Run, declared: Collection[str]) -> list[Token]:
    """`Suppose that` and its like. After `prior` must come a distribution, and not `mean = 3`."""
    found = matched(_OPENING, tokens)
    if not found or any(token.value in declared for token in found["words"] if token.value != "a"):
        return [*tokens]
    is_of_a_prior = any(token.value.lower() in ("prior", "priori") for token in found["words"])
    is_a_moment = matched(r"(?:\w+ )+= .*|(?:mean|var|variance|sd|standard) .*", found["rest"])
    return [*tokens] if is_of_a_prior and is_a_moment else found["rest"]


def _with_tilde(tokens: Run, declared: Collection[str]) -> list[Token]:
    """`~` for "are iid" and its like, and with no `iid` beside it."""
    found = matched(_PRIOR_ON, tokens) or matched(_PRIOR_IS, tokens)
    if found and is_family(found["law"][0].value):
        tokens = filled("{0} ~ {1}", tokens[0], found["subject"], found["law"])
    if (found := matched(_UNBRACKETED, tokens)) and tokens[0].value not in declared:
        call = filled(tokens[0].value + "({0})", tokens[0], found["name"])
        tokens = [*call, *found["law"]]
    if found := matched(_UNIFORM_ON, tokens):
        tokens = _uniform_on(found) or tokens
    if found := matched(_STANDARD_NORMAL, tokens):
        tokens = filled("{0} Normal(0, 1) {1}", tokens[0], found["left"], found["rest"])
    if found := matched(_AROUND_TILDE, tokens):
        words = names_in([*found["before"], *found["after"]])
        if words and all(
            word not in declared and re.fullmatch(f"are|{_IID}", word, re.I) for word in words
        ):
            return [*found["subject"], *found["tilde"], *found["law"]]
    elif (found := matched(_AS_TILDE, tokens)) and (words := names_in(found["words"])):
        at, law = found["words"][0], found["law"]
        if any(each in declared for each in words if each != "a"):
            return [*tokens]
        if not law and (sample := next(samples_in(found["subject"]), None)):
            law = filled("f({0})", at, sample.stem.lower())  # Another line gives the distribution.
        if bare(law) and (is_family(word := bare(law)[0].value) or word in ("f", "p")):
            return filled("{0} ~ {1}", at, found["subject"], law)
    return [*tokens]


def _uniform_on(found: dict[str, list[Token]]) -> list[Token]:
    """`uniform on [0, 1]`, or on whole numbers, as in `uniform on 1..N`."""
    at, span = found["all"][0], found["range"]
    if [token.type for token in span] == ["NUMBERS"]:
        span = filled(f"({span[0].value[1:-1]})", span[0])
    is_bracketed = bool(matched(r"\(\) |\[\] |\{\} ", span))
    inside = span[1:-1] if is_bracketed else span
    # `0..1` alone may be meant as an interval.
    if has(inside, "..") and (found["discrete"] or typed(span[:1]) in ("{", "1")):
        family, ends = "DiscreteUniform", parted(inside, "..")
    elif has(span[:1], "{"):
        return filled("{0} Uniform({1}) {2}", at, found["left"], span, found["ranges"])
    elif is_bracketed or not span:
        family = "DiscreteUniform" if found["discrete"] else "Uniform"
        ends = parted(inside, ",") if span else [found["a"], found["b"]]
    else:
        return []
    if (
        len(ends) != 2
        or has(joined(ends, "+"), ",", "by")
        or (found["discrete"] and has(span[:1], "("))
    ):
        return []
    return filled("{0} {1}({2}) {3}", at, found["left"], family, joined(ends), found["ranges"])


def _without_remarks(tokens: list[Token], declared: Collection[str]) -> list[Token]:
    """`sigma = 2 (known)`, or `independently` after a distribution or before its range."""
    while found := matched(_WITH_A_REMARK, tokens):
        words = bare(found["word"])
        if not (matched(_REMARK, words) and words[0].type == "NAME") or words[-1].value in declared:
            break
        tokens = [*found["body"], *found["ranges"]]
    return tokens


def _statements(tokens: Run, declared: Collection[str]) -> list[list[Token]]:
    """The runs between commas, `and`, `with` and `where`, each taken until it says something."""
    cuts = [k for k in outer(tokens) if is_word(tokens[k], *_JOINERS)]
    cuts = [k for k in cuts if tokens[k].value not in declared and 0 < k < len(tokens) - 1]
    if not cuts or _shares_its_ranges(tokens):
        return [[*tokens]]
    runs: list[list[Token]] = [[]]
    link = ""
    for start, end in zip([0, *cuts], [*cuts, len(tokens)], strict=True):
        piece = tokens[start + bool(start) : end]
        if link and not piece:
            continue
        if link and not _goes_on(runs[-1], link, tokens[start], piece):
            runs.append([*piece])
            link = ""
        else:
            runs[-1] += tokens[start:end]
        link = link or _link_of(runs[-1], piece)
    return runs


def _shares_its_ranges(tokens: Run) -> bool:
    """The plain `a[i] = …, b[i] = … for i in 1..n`."""
    body, *ranges = parted(tokens, "for")
    if not ranges or has(tokens, "~", *_JOINERS[1:]):
        return False
    spans = (part for each in ranges for part in parted(each, ","))
    return all(has(part, "=") for part in parted(body, ",")) and all(map(_range_in, spans))


def _link_of(run: Run, piece: Run) -> str:
    """What makes a run a statement, if anything does. The `=` of `x | a = 1` doesn't."""
    if has(piece, "~", "propto"):
        return "~"
    place = place_of(piece, "=", *ORDERS, "known", "unknown", "otherwise")
    return "" if place is None or has(run, "|") else piece[place].value


def _goes_on(run: Run, link: str, joiner: Token, piece: Run) -> bool:
    """Whether a piece is one more value, interval or range of the statement before it."""
    first = parted(piece, "for")[0]
    if not first or not (joiner.type == "COMMA" or (joiner.type == "AND" and not names_in(piece))):
        return False
    if has(first, "~", "propto", "=", *ORDERS, "otherwise"):
        return bool(_range_in(first)) and has(run, "for")
    if not names_in(first) or (link == "=" and matched(r"(?:- )?[\d.].*", first)):
        return True
    if link == "=" and not first[1:] and is_an_outcome(first[0]) and is_an_outcome(run[-1]):
        return True
    if link == "=":
        return has(parted(run, "=")[0], ",")  # a, b = m, s
    is_interval = first[0].type == "OPEN" or has(first, "..")
    return is_interval and has(run, "on") and not has(first, "|")


def is_question(line: Line) -> bool:
    """A line that is only `P(D | T)` or `posterior mean` asks for it."""
    found = None if line.head else matched(r"(?P<word>\w+ )(?:\(\)|\[i\]) ", line.tokens)
    word = found["word"][0].value if found else ""
    is_in_words = not line.head and matched(r"(?:the )?posterior (?:[^~=:]*|: )", line.tokens)
    return bool(is_in_words) or OTHER_SPELLINGS.get(word, word) in QUESTIONS


def with_conditions_headed(survey: Survey) -> list[Line]:
    """A condition alone is assumed. One on the data may be an observation, so its line must say."""
    done = []
    for line in survey.lines:
        tokens = line.tokens
        if not line.head and has(tokens, *ORDERS) and not has(tokens, "~", "=", "propto", ":"):
            is_on_data = not set(survey.leaves).isdisjoint(names_in(tokens))
            _check_is_clear(line, is_on_data)
            line = line.saying(tokens, "observe" if is_on_data else "assume")
        done.append(line)
    return done


def _range_in(run: Run) -> list[Token]:
    """The `i = 1..n` that it is, without any `for` before it, or else nothing."""
    found = matched(r"(?:for )?(?:all |each )?(?P<range>\w+ (?:=|in) .+)", run)
    return found["range"] if found and any(token.type == "DOTS" for token in run) else []


def _uses(line: Line, index: str) -> bool:
    subscripts = (name.partition("_")[2] for name in names_in(line.tokens))
    is_below = any(index in below and len(below) <= 3 for below in subscripts)
    return not line.head and (
        is_below or any(index in names_in(r) for r in indices_in(line.tokens))
    )


def _check_is_clear(condition: Line, is_on_data: bool) -> None:
    shown, at = typed(condition.tokens)[:50], condition.tokens[0]
    if matched(r"\w+ in \{\} ", condition.tokens):
        raise NotationError(
            f"These values of {at.value} have no probabilities.",
            f"Write `{at.value} ~ Discrete([{typed(condition.tokens[3:-1])[:50]}])` if they are "
            "equally likely, or add `weights=[…]` after the list.",
            *at.position,
        )
    if is_on_data and not _is_of_data(condition):
        raise AmbiguityError(
            f"`{shown}` may be what was observed, or the range of a distribution.",
            f"Write `observe {shown}`, or end the distribution with `on (a, b)`.",
            *at.position,
        )
