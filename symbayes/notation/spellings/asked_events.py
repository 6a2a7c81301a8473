"""Events in a question or a claim, as conditions on the variables that `events` made of them."""

from collections.abc import Mapping

from symbayes.errors import AmbiguityError, ModelError
from symbayes.notation.spellings.events import PROBABILITY
from symbayes.notation.spellings.propositions import (
    ANY_STATE,
    TRUE,
    Proposition,
    around_bar,
    check_not_repeated,
    proposition_in,
    with_complements,
)
from symbayes.notation.spellings.runs import (
    ORDERS,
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
from symbayes.notation.text.names import key
from symbayes.notation.text.syntax import Token


def with_events_as_conditions(
    tokens: Run, events: Mapping[str, bool], has_data: bool
) -> list[Token]:
    """In a question or a claim, `P(D | not T)` as `P(D = 1 | T = 0)`."""

    def left_open(each: Proposition) -> Proposition:
        is_alone = each.state == TRUE and not (each.is_valued or events.get(each.name, True))
        return each._replace(state=ANY_STATE) if is_alone else each

    done: list[Token] = []
    for token in tokens:
        done.append(token)
        opened = (k for k in range(len(done) - 1, 0, -1) if done[k].type in ("OPEN", "INDEX"))
        starts = (k for k in opened if matched(PROBABILITY, done[k - 1 :]) and _is_closed(done[k:]))
        start = next(starts, None) if token.type == "CLOSE" else None
        if start is None:
            continue
        _check_no_arithmetic(done[start + 1 : -1], events)
        if not (sides := around_bar(done[start:])):
            continue
        event, given = (with_complements(side, events).mapped(left_open) for side in sides)
        literals, at = [*event.literals(), *given.literals()], done[start - 1]
        if not any(each.name in events for each in literals):
            continue
        if strays := [
            each.name for each in literals if not (each.name in events or each.is_valued)
        ]:
            raise ModelError(
                f"There is no event {strays[0]}.",
                f"The events are {', '.join(sorted(events))}.",
                *at.position,
            )
        for side in (event, given):
            check_not_repeated(side, at)
        has_bar, is_prior = (
            given.kind == "is" or given.parts,
            has_data or typed(done[start - 2 : start - 1]) == "prior",
        )
        template = "P({0} | {1})" if has_bar else "P({0})" if is_prior else "(prior P({0}))"
        if any(each.state == ANY_STATE for each in literals):
            done[start - 1 :] = filled(template, at, _listed(event, at), _listed(given, at))
        else:
            done[start - 1 :] = filled(
                template, at, event.tokens(at), given.tokens(at) if has_bar else []
            )
    return done


def _listed(side: Proposition, at: Token) -> list[Token]:
    """With commas for `and`, since a name that stands alone is no condition."""
    return joined([part.tokens(at) for part in (side.parts if side.kind == "and" else [side])])


def _check_no_arithmetic(inside: Run, events: Mapping[str, bool]) -> None:
    """The plain notation would take `P(D - T)` or `P(D T)` for the distribution of a number."""
    parts = parted(bare(inside), "|", "given", ",", "and", "or", "but")
    for part in parts if parts[1:] else ():
        _check_no_arithmetic(part, events)
    named = [name for name in map(key, names_in(inside)) if events.get(name)]
    if parts[1:] or not named or has(parts[0], "=", "!=", *ORDERS):
        return
    found = proposition_in(inside)
    if not found or all(
        each.name not in events for each in with_complements(found, events).literals()
    ):
        first, second = [*named, "B"][:2]
        raise AmbiguityError(
            f"`{typed(inside)}` is not read as an event.",
            f"Write it with `and`, `or` and `not`, as in `P({first} and not {second})`.",
            *inside[0].position,
        )


def _is_closed(tokens: Run) -> bool:
    return sum((t.type in ("OPEN", "INDEX")) - (t.type == "CLOSE") for t in tokens) == 0
