r"""`p(x \mid \theta)` and its kin, told apart from products such as `p(1 - p)`."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from symbayes.errors import SymbayesError
from symbayes.model.questions import APPROXIMATIONS, Scope
from symbayes.notation.latex import calculus, entries
from symbayes.notation.latex.events import as_events
from symbayes.notation.latex.likelihoods import LIKELIHOODS, parameters_in
from symbayes.notation.latex.pieces import (
    ORDERS,
    Piece,
    Pieces,
    has_condition,
    sides_of,
    split,
    with_bar,
    within,
)
from symbayes.notation.latex.spelling import Decorated, decorated, is_base, spelling
from symbayes.notation.text.parser import parse
from symbayes.notation.text.syntax import Token, Tree
from symbayes.notation.text.words import AT, DENSITY, LIKELIHOOD, SLOPE

if TYPE_CHECKING:
    from symbayes.notation.latex.translation import Translator

_SPARE_LETTERS = ("g", "h", "q", "m", "L", "ell", "l", "xi", "Pi", "P", "Pr")
"""These too are densities, where the model has no such name."""
_SCALES = ("log", "ln", "logit")
"""A prior is often stated for one of these functions of its unknown."""
_WORDS = {word: word for word in ("posterior", "likelihood", "prior", "evidence")}
_WORDS["marginal likelihood"] = "evidence"
_NOUNS = ("density", "distribution", "function", "pdf", "probability")


def is_likelihood(tokens: list[Token]) -> bool:
    """Whether the tokens are one `L(…)` and nothing else."""
    closes = [place for place, token in enumerate(tokens[:30]) if token.type == "CLOSE"]
    return bool(tokens) and tokens[0].value == LIKELIHOOD and closes[:1] == [len(tokens) - 1]


def density(reader: "Translator", item: Decorated, brackets: Piece) -> list[Token]:
    """The density that a letter and its brackets are, or else nothing."""
    lookup, stem = reader.lookup, item.stem
    if (
        item.name in ("P", "Pr", "p")
        and not lookup.exactly(stem)
        and (events := as_events(reader, brackets.items))
    ):
        reader.waiting.pop()
        chance = reader.call("P", reader.inner(events))
        is_prior = not (reader.known.data or reader.known.in_document or split(events, "|")[1:])
        return reader.bracketed([reader.token("PRIOR", "prior"), *chance]) if is_prior else chance
    is_spare = (
        stem in _SPARE_LETTERS and (lookup.exactly if stem.isupper() else lookup)(stem) is None
    )
    is_spare &= stem[0] != "P" or (reader.known.in_document and not has_condition(brackets.items))
    is_marked = stem in LIKELIHOODS or spelling(item.above) in ("star", "J")
    if not (stem in lookup.density_letters or is_spare):
        return []
    if item.above and not is_marked:
        if not lookup(stem) and all(is_base(p) or p.is_sign(",", "|") for p in brackets.items):
            reader.pass_over(item.above)  # π²(θ) may be no multiple of θ.
        return []
    items = with_bar(brackets.items, *[":"] * (stem in LIKELIHOODS))
    items = _with_all_parts(reader, _with_bar_for_slash(reader, stem, items))
    items = _with_its_subject(reader, _without_background(reader, items))
    if factors := _by_the_product_rule(reader, item, items):
        reader.waiting.pop()
        return reader.bracketed(reader.inner(factors))
    before = split(items, "|")[0]
    has_bar, is_relation = len(before) < len(items), has_condition(before)
    is_formula = _has_brackets(before) and not (is_relation or before[0].text in _SCALES)
    if not has_bar and (_is_factor(reader, item) or is_formula):
        return []
    before, points = _without_points(reader, before)
    if stem == "ell" and not (has_bar or points):
        before, points = _without_an_estimate(reader, before)
    is_relation = has_condition(before)
    targets = reader.inner(before)
    are_variables = _are_variables(reader, targets) and not (
        before[0].text in _SCALES and lookup.exactly(stem) and not has_bar
    )
    if not (has_bar or is_relation or are_variables):
        return []
    reader.waiting.pop()
    # Beside p(θ | y), f(θ) may be any function.
    is_second, lookup.last_density = lookup.last_density not in ("", stem, *LIKELIHOODS), stem
    is_of_data = any(lookup(token.value) in reader.known.observed for token in targets)
    if is_of_data and not has_bar and (scope := approximation_in(reader, item)):
        return reader.bracketed([*scope, *reader.call("evidence")])
    if stem in LIKELIHOODS and not is_of_data:
        tokens = reader.call(LIKELIHOOD, targets)
    else:
        after = _with_points_given(reader, split(items, "|")[1:])
        given = reader.inner(after) if has_bar else _given_by_subscript(reader, item)
        inside = entries.whole_for_entry(reader, targets + given)
        tokens = reader.call("P" if is_relation and not are_variables else DENSITY, inside)
    if not _is_understood(reader, item, items, is_of_data):
        reader.pass_over(item.below)
    if stem in LIKELIHOODS:
        parameters = split(items, "|")[-1] if is_of_data else before
        tokens = _as_likelihood(reader, item, tokens, split(parameters, ",")[0])
    elif has_bar and stem in ("g", "h") and not item.above and reader.next.text == "propto":
        pass  # Whether it is a density or a kernel makes no difference here.
    elif item.above or stem in ("g", "h", "q") or (stem == "f" and not has_bar and is_second):
        is_any_function = stem != "f" and not has_bar and reader.known.choices.are_open
        reader.known.choices.note("", is_guess=reader.known.in_document or is_any_function)
        reader.pass_over(item.above)
    if not (has_bar or is_of_data) and (scope := fitted_by(reader, [item.base])):
        if split(before, ",")[1:]:
            raise reader.error("A joint q is the document's own, and no density of the model.")
        tokens = reader.bracketed([*scope, *tokens])
    return reader.call(AT, tokens, *points) if points else tokens


def approximation_in(reader: "Translator", item: Decorated) -> list[Token]:
    """The word for the approximation that a subscript names, as an upright L does Laplace's."""
    below = spelling(item.below)
    return [
        reader.token("PRIOR", scope.value)
        for scope, (_, letter) in APPROXIMATIONS.items()
        if below.lower() == scope.value or (below == letter and item.below[0].font)
    ]


def fitted_by(reader: "Translator", name: Pieces) -> list[Token]:
    """The word for the mean-field fit, where a document names q, q(θ), θ ~ q or -j as the law.

    A q may be any approximation or proposal, so this is a guess. It is never the exact law.
    """
    is_q = any(p.text in ("q", "Q") and not reader.lookup.exactly(p.text) for p in name)
    if not (reader.known.in_document and (is_q or name[0].is_sign("-"))):
        return []
    reader.known.choices.note("q is the mean-field approximation", is_guess=True)
    return [reader.token("PRIOR", Scope.VARIATIONAL.value)]


def _with_bar_for_slash(reader: "Translator", stem: str, items: list[Piece]) -> list[Piece]:
    """p(y/θ), where p is no number and y is a variable."""
    signs = [piece.text for piece in items if piece.kind == "sign" and piece.text != ","]
    is_meant = signs == ["/"] and reader.known.in_document and not reader.lookup(stem)
    if not (is_meant and stem != "pi" and reader.lookup(items[0].text) in reader.known.laws):
        return items
    reader.known.choices.note("the slash is a bar")
    return [piece._replace(text="|") if piece.is_sign("/") else piece for piece in items]


def _with_all_parts(reader: "Translator", items: list[Piece]) -> list[Piece]:
    """A bare θ is θ_1 and θ_2 together, where the model has those."""
    first, *rest = items
    if (rest and not rest[0].is_sign("|")) or reader.lookup(first.text) or not is_base(first):
        return items
    parts = [n for n in reader.lookup.kindred(first.text) if n in reader.known.laws]
    if not parts[1:] or reader.known.choices.pick(("parts", first.text), (False, True)):
        return items
    pairs = ((Piece("sign", ",", first.at), Piece("text", n.name, first.at)) for n in parts)
    return [*[piece for pair in pairs for piece in pair][1:], *rest]


def _by_the_product_rule(reader: "Translator", item: Decorated, items: Pieces) -> list[Piece]:
    """p(y = k, θ) is of an event and a variable, so it is p(y = k | θ) p(θ). Else nothing."""
    before, *after = split(items, "|")
    parts = split(before, ",")
    events = [part for part in parts if has_condition(part)]
    others = [part for part in parts if part and not has_condition(part)]
    are_variables = all(reader.lookup(part[0].text) in reader.known.laws for part in others)
    if not (reader.known.in_document and events and others and are_variables) or item.below:
        return []

    def factor(subjects: Sequence[Pieces], given: Sequence[Pieces]) -> list[Piece]:
        signs = ["", *[","] * (len(subjects) - 1), "|", *[","] * len(given)]
        pairs = zip(signs, [*subjects, *given], strict=False)
        inside = [p for sign, part in pairs for p in (Piece("sign", sign, reader.at), *part)]
        return [item.base, Piece("group", "()", reader.at, tuple(inside[1:]))]

    return [*factor(events, [*others, *after]), *factor(others, after)]


def _without_background(reader: "Translator", items: list[Piece]) -> list[Piece]:
    """Physicists end each condition with I, for all that is known beforehand."""
    is_last = len(items) > 2 and items[-1][:2] == ("word", "I") and items[-2].is_sign(",", "|")
    has_bar = len(split(items, "|")) > 1
    if not (reader.known.in_document and is_last and has_bar) or reader.lookup.exactly("I"):
        return items
    reader.known.choices.note("I after the bar is the background information")
    return items[:-2]


def _with_its_subject(reader: "Translator", items: list[Piece]) -> list[Piece]:
    """p(· | y) is of the one parameter, and p(3 | θ) is of the one observed variable."""
    known, (first, *rest) = reader.known, items
    if not (known.in_document and rest and rest[0].is_sign("|")):
        return items
    if first.is_sign("*") and len(names := parameters_in(reader)) == 1:
        return [Piece("text", names[0].name, first.at), *rest]
    is_given_a_parameter = any(reader.lookup(p.text) in parameters_in(reader) for p in rest)
    if first.kind == "number" and len(known.observed) == 1 and is_given_a_parameter:
        (data,) = known.observed
        known.choices.note(f"{first.text} is a value of {data}", is_guess=True)
        return [Piece("text", data.name, first.at), Piece("link", "=", first.at), *items]
    return items


def _as_likelihood(
    reader: "Translator", item: Decorated, tokens: list[Token], parameter: Pieces
) -> list[Token]:
    """ℓ is the log of L, though not in every book. ℓ′ and ℓ_θ are its derivatives."""
    is_log = item.stem != "L"
    note = f"{item.stem} is the {'likelihood' if is_log else 'log likelihood'}"
    if reader.known.in_document and reader.known.choices.otherwise(("log", item.stem), note):
        is_log = not is_log
    tokens = reader.call("log", tokens) if is_log else tokens
    for piece in item.below:
        name = reader.lookup(piece.text)
        if name is not None and name in reader.known.laws.keys() - reader.known.observed:
            tokens = reader.call(SLOPE, tokens, [reader.token("NAME", name.name)])
    if spelling(item.above)[:1] == "'":
        return calculus.marked_derivative(reader, item, tokens, reader.inner(parameter))
    return reader.raised(tokens, item.above)


def _variable_at(reader: "Translator", pieces: Pieces) -> list[Piece]:
    """The θ of a point such as θ_a, θ* or θ̂, which is no variable itself."""
    waiting = list(reversed(pieces))
    if not (reader.known.in_document and waiting and is_base(waiting[-1])):
        return []
    item = decorated(waiting)
    base = item.base.items[0] if item.base.kind == "accent" and item.base.items else item.base
    name, own = reader.lookup(base.text), reader.lookup(item.marked_name or item.name)
    is_point = item.below or item.base.kind == "accent" or spelling(item.above) in ("star", "'")
    is_number = name in reader.known.laws and not reader.known.shape(name)
    is_apart = own is None or not reader.known.variables_in(own) or own in reader.known.authors
    is_unknown = is_number and name not in reader.known.observed
    return [base] if is_point and is_unknown and is_apart and not waiting else []


def _without_points(
    reader: "Translator", before: list[Piece]
) -> tuple[list[Piece], list[list[Token]]]:
    if variable := _variable_at(reader, before):
        return variable, [reader.inner(variable), reader.inner(before)]
    (name, *values), known = sides_of(before), reader.known
    laws = known.laws.get(reader.lookup(spelling(name)), ()) if known.in_document else ()
    is_smooth = any(not (x.distribution.support.discrete or x.distribution.atoms) for x in laws)
    is_value = len(values) == 1 and spelling(values[0]).lower() != spelling(name).lower()
    if is_smooth and is_value and not any(piece.is_sign(",", *ORDERS) for piece in before):
        return name, [reader.inner(name), reader.inner(values[0])]  # p(y = 1) is a density there.
    return before, []


def _without_an_estimate(
    reader: "Translator", before: list[Piece]
) -> tuple[list[Piece], list[list[Token]]]:
    """In ℓ″(x̄), a statistic of the data is a value of the one parameter."""
    known, names, point = reader.known, parameters_in(reader), reader.inner(before)
    is_of_data = any(known.find(token.value) in known.observed for token in point)
    is_one = known.in_document and len(names) == 1 and len(split(before, ",")) == 1
    if not (is_one and is_of_data) or _are_variables(reader, point):
        return before, []
    known.choices.note("", is_guess=True)
    variable = [Piece("text", names[0].name, reader.at)]
    return variable, [reader.inner(variable), point]


def _with_points_given(reader: "Translator", after: Sequence[Pieces]) -> list[Piece]:
    """The bar and what follows it, with θ = θ_a for θ_a. A second bar is a comma."""
    done: list[Piece] = []
    for part in (part for run in after for part in split(run, ",", ";")):
        variable = _variable_at(reader, part)
        if [piece.kind for piece in part] == ["number"] and len(
            names := parameters_in(reader)
        ) == 1:
            variable = [Piece("text", names[0].name, reader.at)] * (len(after[0]) == 1)
        is_data = spelling(part) == "D" and reader.lookup("D") not in reader.known.laws
        if spelling(part).lower() == "posterior" or (is_data and reader.known.in_document):
            part = [part[0]._replace(text="data")]
        done.append(Piece("sign", "," if done else "|", reader.at))
        done += [*variable, *[Piece("link", "=", reader.at)] * bool(variable), *part]
    return done


def in_words(reader: "Translator", item: Decorated) -> list[Token]:
    """The words of "posterior ∝ likelihood × prior", which are about all the parameters."""
    known, word = reader.known, word_for_a_density(item)
    if word is None or reader.lookup(item.stem) or item.above or reader.next.is_bracket:
        return []
    if not (names := parameters_in(reader)):
        return []
    if reader.next.kind in ("word", "text") and reader.next.text.lower() in _NOUNS:
        reader.waiting.pop()
    known.stand_ins.update({f"all of {name}": known.part(name) for name in names})
    targets = reader.bracketed(*([reader.token("NAME", f"all of {name}")] for name in names))[1:-1]
    data = [reader.token("NAME", "data")]
    if word == "evidence":
        return reader.call(DENSITY, data)
    given = [reader.sign("|"), *data] if word == "posterior" else []
    return reader.call(LIKELIHOOD if word == "likelihood" else DENSITY, targets + given)


def word_for_a_density(item: Decorated) -> str | None:
    """As a word, as the label of a P, or as a lone 𝓛."""
    if item.name == "L" and item.base.font == "mathcal":
        return "likelihood"
    is_label = item.stem in ("P", "p", "f", "pi")
    *words, last = (spelling(item.below) if is_label else item.name).lower().split() or [""]
    return _WORDS.get(" ".join(words if last in _NOUNS else [*words, last]))


def _is_factor(reader: "Translator", item: Decorated) -> bool:
    """`p_1` may be a name, and the π of 2π is the number."""
    if item.below and (reader.lookup(item.name) or reader.lookup.array(item.stem)):
        return True
    return is_two_pi(reader, item)


def is_two_pi(reader: "Translator", item: Decorated) -> bool:
    return item.stem == "pi" and [token[:2] for token in reader.done[-1:]] == [("NUMBER", "2")]


def _has_brackets(pieces: Pieces) -> bool:
    return any(piece.kind == "group" or _has_brackets(piece.items) for piece in pieces)


def only_repeats(reader: "Translator", below: Pieces, inside: Collection[str]) -> bool:
    """Whether a subscript names only variables that stand in the brackets, as in f_X(x)."""
    names = {reader.lookup(piece.text) for piece in below if not piece.is_sign(",", "|")}
    return names <= reader.known.laws.keys() & map(reader.lookup, inside)


def _is_understood(reader: "Translator", item: Decorated, items: Pieces, is_of_data: bool) -> bool:
    """Whether its subscript is read. Any other may label another law, such as a mixture's part."""
    spelt, has_bar = spelling(item.below), bool(split(items, "|")[1:])
    if item.stem in LIKELIHOODS:
        return spelt == "n" or all(reader.lookup(p.text) in reader.known.laws for p in item.below)
    if not has_bar and (spelt in ("post", "posterior", "prior") or split(item.below, "|")[1:]):
        return True
    is_usual = spelt == "n" if has_bar else spelt == "0" and not is_of_data
    return is_usual or only_repeats(reader, item.below, [piece.text for piece in within(items)])


def _given_by_subscript(reader: "Translator", item: Decorated) -> list[Token]:
    subscript = spelling(item.below)
    if subscript in ("post", "posterior"):
        return [reader.sign("|"), reader.token("NAME", "data")]
    if given := split(item.below, "|")[1:]:
        return reader.inner(_with_points_given(reader, given))
    names = {reader.lookup(piece.text) for piece in item.below if not piece.is_sign(",")}
    is_usual = subscript in ("0", "prior", "J", "Jeffreys") or names <= reader.known.laws.keys()
    if is_usual or item.stem in LIKELIHOODS or reader.known.in_document:
        return []
    raise reader.error("It is not clear what this density is conditional on.", "Write a bar.")


def _are_variables(reader: "Translator", tokens: list[Token]) -> bool:
    try:
        trees = parse(tokens).items
        found = [_is_variable(reader, tree) for tree in trees]
        return all(found) or (reader.known.in_document and any(found) and _are_names(trees))
    except SymbayesError:
        return False


def _are_names(trees: Sequence[Tree]) -> bool:
    return all(tree.kind in ("name", "element", "power") for tree in trees)


def _is_variable(reader: "Translator", tree: Tree) -> bool:
    """A bare name with a distribution, one of its entries, its square or log, or `X = x`."""
    tree = tree.bare
    if tree.is_a("relation", "="):
        return str(tree.parts[0]) == str(tree.parts[1]) and _is_variable(reader, tree.parts[0])
    is_square = tree.kind == "power" and str(tree.parts[1].bare) == "2"
    is_rescaled = tree.kind == "call" and tree.text in ("sqrt", *_SCALES) and tree.parts
    if tree.kind == "element" or is_square or is_rescaled:
        return _is_variable(reader, tree.parts[0])
    name = reader.known.find(tree.text) if tree.kind == "name" else None
    if name is None:
        return tree[:2] == ("name", "data")
    return bool(reader.known.variables_in(name)) or name in reader.known.pending
