"""What stands inside `P(…)` in a problem about events: `D`, `not D`, `A and B`, `T+`, `X = 2`."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from symbayes.errors import AmbiguityError
from symbayes.notation.spellings.runs import Run, bare, filled, has, joined, matched, parted, typed
from symbayes.notation.text.names import key
from symbayes.notation.text.syntax import Token

TRUE, FALSE = "1", "0"
ANY_STATE = ""
"""That of a variable which stands alone, as in `P(theta | X = 2)`, and is no event."""
_NEGATED = r"(?:!|~|not|no) (?P<rest>.+)|(?P<marked>.+)(?:'|\^ (?:c|\{\}|\(\))) "
_RESULTS = {"+": TRUE, "pos": TRUE, "positive": TRUE, "-": FALSE, "neg": FALSE, "negative": FALSE}


class Proposition(NamedTuple):
    """`and`, `or` or `not` of its parts, or else `is`: that a name has a state."""

    kind: str
    parts: tuple["Proposition", ...] = ()
    name: str = ""
    state: str = TRUE
    is_valued: bool = False
    """Whether it was typed as `X = 2`, and not as an event."""

    def literals(self) -> Iterator["Proposition"]:
        yield from [self] if self.kind == "is" else ()
        for part in self.parts:
            yield from part.literals()

    def repeated(self) -> Iterator[str]:
        """The events that an `and` names twice, as `+, +` does."""
        names = [part.name for part in self.parts if part.kind == "is" and not part.is_valued]
        yield from (name for name in names if self.kind == "and" and names.count(name) > 1)
        for part in self.parts:
            yield from part.repeated()

    def holds(self, states: Mapping[str, str]) -> bool:
        if self.kind == "is":
            return states[self.name] == self.state
        found = [part.holds(states) for part in self.parts]
        return any(found) if self.kind == "or" else all(found) != (self.kind == "not")

    def mapped(self, rule: Callable[["Proposition"], "Proposition"]) -> "Proposition":
        parts = tuple(part.mapped(rule) for part in self.parts)
        return rule(self) if self.kind == "is" else self._replace(parts=parts)

    def negated(self) -> "Proposition":
        if self.kind == "is" and not self.is_valued:
            return self._replace(state=FALSE if self.state == TRUE else TRUE)
        if self.kind in ("and", "or"):
            parts = tuple(part.negated() for part in self.parts)
            return Proposition("or" if self.kind == "and" else "and", parts)
        return self.parts[0] if self.kind == "not" else Proposition("not", (self,))

    @property
    def states(self) -> dict[str, str] | None:
        """The state of each name, if it says no more than that."""
        parts = [{self.name: self.state}] if self.kind == "is" else [p.states for p in self.parts]
        found = {name: state for part in parts for name, state in (part or {}).items()}
        is_plain = self.kind in ("is", "and") and None not in parts
        return found if is_plain and len(found) == len([*self.literals()]) else None

    def tokens(self, at: Token) -> list[Token]:
        """As a condition of the plain notation."""
        if self.kind in ("and", "or"):
            return filled("({0})", at, joined([part.tokens(at) for part in self.parts], self.kind))
        if self.state == ANY_STATE:
            return filled("{0}", at, self.name)
        literal, sign = (self, "=") if self.kind == "is" else (self.parts[0], "!=")
        return filled(f"{{0}} {sign} {literal.state}", at, literal.name)


CERTAIN = Proposition("and")


def proposition_in(tokens: Run) -> Proposition | None:
    """None if the run is no statement about events."""
    tokens = bare(tokens)
    if has(tokens, "or") and (has(tokens, ",", "but") or has(tokens[:1], "no")):
        raise AmbiguityError(
            f"`{typed(tokens)[:50]}` can be grouped in two ways.",
            "Join the events by `and` and `or` alone, with brackets around each group.",
            *tokens[0].position,
        )
    for kind, signs in (("and", (",",)), ("or", ("or",)), ("and", ("and", "but"))):
        if len(runs := parted(tokens, *signs)) > 1:
            parts = [proposition_in(run) for run in runs]
            return Proposition(kind, tuple(filter(None, parts))) if all(parts) else None
    if found := matched(_NEGATED, tokens):
        is_power = typed(tokens[-3:]).strip("{}()").lower() != "c" and tokens[-1].type == "CLOSE"
        inner = proposition_in(found["rest"] or found["marked"])
        return None if not inner or (found["marked"] and is_power) else inner.negated()
    return _literal(tokens)


def _literal(tokens: Run) -> Proposition | None:
    if found := matched(r"(?P<name>[^\W\d]\w* )= (?P<value>(?:- )?[\d.]+ (?:/ \d+ )?)", tokens):
        value = typed(found["value"]).replace(" ", "")
        return Proposition("is", (), key(found["name"][0].value), value, is_valued=True)
    found = matched(r"(?P<words>(?:[^\W\d]\w* )*)(?:= )?(?P<last>[^\W\d]\w* |[+-] |\d+ )", tokens)
    if not found or any(token.type not in ("NAME", "FUNCTION") for token in found["words"]):
        return None
    *words, last = (token.value for token in (*found["words"], *found["last"]))
    if last.lower() in _RESULTS:
        return Proposition("is", (), key("_".join(words)) or "positive", _RESULTS[last.lower()])
    is_name = found["last"][0].type != "NUMBER" or bool(words)
    return Proposition("is", (), key("_".join([*words, last]))) if is_name else None


def check_not_repeated(proposition: Proposition, at: Token) -> None:
    if twice := next(proposition.repeated(), None):
        raise AmbiguityError(
            f"{twice} stands twice here, but it is one event.",
            "For two tests or draws, give each a name and its probabilities, and add a line "
            "such as `T1 and T2 are independent given D`.",
            *at.position,
        )


def with_complements(proposition: Proposition, names: Collection[str]) -> Proposition:
    """`Dbar`, `Dc` and `notD` are the complement of D, where D is one of the names."""

    def rule(literal: Proposition) -> Proposition:
        stems = [literal.name.removesuffix(end).rstrip("_") for end in ("bar", "c")]
        stems += [literal.name.removeprefix(start).lstrip("_") for start in ("not", "no")]
        stem = next((stem for stem in stems if stem != literal.name and stem in names), None)
        return literal._replace(name=stem).negated() if stem and not literal.is_valued else literal

    return proposition.mapped(rule)


def around_bar(brackets: Run) -> tuple[Proposition, Proposition] | None:
    """The event and the condition, of the brackets after a P."""
    before, *after = parted(brackets[1:-1], "|", "given")
    event, given = proposition_in(before), proposition_in(after[0]) if after else CERTAIN
    return (event, given) if event and given and not after[1:] else None
