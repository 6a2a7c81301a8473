"""Variables that are 0 or 1, written as events: P(H | not T)."""

from itertools import groupby
from typing import TYPE_CHECKING

from symbayes.families.counts.bernoulli import Bernoulli
from symbayes.notation.latex.pieces import Piece, Pieces, has_condition
from symbayes.notation.latex.spelling import spelling
from symbayes.notation.text.names import loose

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_NEGATED = ("not{}", "-{}", "{}^c", "{}^C", "{}bar", "{}'")


def as_events(reader: "Translator", items: Pieces) -> list[Piece]:
    """Each name with its value, or nothing if they are no events.

    Events are those that the model states and, in a document, capitals with a Bernoulli law.
    """
    known, done = reader.known, list[Piece]()
    stated = [name for name, is_event in known.letters.events.items() if is_event]
    is_stated = any(loose(name) in loose(spelling(items)) for name in stated)
    names = [
        name.name
        for name, (law, *_) in known.laws.items()
        if isinstance(law.distribution, Bernoulli) and not law.plates and name.name.isupper()
    ]
    names += stated
    values = {form.format(loose(name)): (name, "0") for name in names for form in _NEGATED}
    values |= {loose(name): (name, "1") for name in names}
    for is_sign, run in groupby(items, lambda piece: piece.text in ("|", ",", "and", "or")):
        part = [*run]
        if is_sign or (is_stated and has_condition(part)):
            done += part
        elif (spelt := loose(spelling(part))) in values:
            name, value = values[spelt]
            equation = zip(("text", "link", "number"), (name, "=", value), strict=True)
            done += [Piece(kind, text, part[0].at) for kind, text in equation]
        elif is_stated and not known.in_document:
            raise reader.error("This is not read as an event.", r"Use \cap, \cup and D^c.")
        else:
            return []
    is_density = known.choices.otherwise("events", "a bare name is any value of it")
    return done if (is_stated or known.in_document) and not is_density else []
