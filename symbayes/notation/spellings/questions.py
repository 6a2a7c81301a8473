"""A question as it was typed, as one or more in the plain notation."""

import re
from itertools import pairwise

from symbayes.errors import AmbiguityError
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.spellings.asked_events import with_events_as_conditions
from symbayes.notation.spellings.hypotheses import with_alternatives
from symbayes.notation.spellings.model import with_letters
from symbayes.notation.spellings.phrases import noun_in, questions_in_words, with_signs
from symbayes.notation.spellings.runs import (
    ORDERS,
    Run,
    before_bar,
    end_of,
    filled,
    has,
    matched,
    names_in,
    outer,
    parted,
    typed,
)
from symbayes.notation.spellings.values import with_vectors
from symbayes.notation.text.names import loose
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import OTHER_SPELLINGS, QUESTIONS

_CALL = r"(?P<word>\w+ )(?:\(\)|\[i\]) "
_OF_AN_UNKNOWN = {"mean": "E", "V": "Var", "variance": "Var", "MAP": "mode"}
_ENTRY = re.compile(r"(\w+?)_?([1-9]\d{0,5})")


def in_the_models_letters(tokens: Run, known: Vocabulary) -> list[Token]:
    """A question or a claim, with the file's ways of naming entries, values and events."""
    _check_cases_apart(tokens, known)
    tokens = _with_round_brackets(with_letters(tokens, known.letters), known)
    tokens = with_alternatives(_with_last_entries(tokens, known), known.letters.hypotheses)
    if known.letters.events:
        tokens = with_events_as_conditions(tokens, known.letters.events, bool(known.data))
    return tokens


def plain_questions(tokens: Run, known: Vocabulary) -> list[list[Token]]:
    _check_cases_apart(tokens, known)
    tokens = with_vectors(with_letters(tokens, known.letters), set(known.symbols))
    tokens = _without_its_name(tokens, known)
    parts = _at_each_level(tokens) or parted(tokens, ",", "and")
    others = [part for part in parts if not _is_a_question(part, known)]
    # In `p, E(p) and Var(p)` the first is a question too. Several names could be a joint one.
    is_a_name = parts[1:] and others == parts[:1] and known.find(typed(parts[0])) in known.laws
    if others and not is_a_name:
        parts = questions_in_words(tokens, known) or [tokens]
    else:
        _check_scope_is_clear(parts)
    parts = [_with_comparison(part, known) for part in parts]
    parts = [
        _with_entries(_with_usual_words(_without_density(p, known), known), known) for p in parts
    ]
    return [in_the_models_letters(part, known) for part in parts]


def _check_cases_apart(tokens: Run, known: Vocabulary) -> None:
    """In `P(X > x)` the x is a value, though elsewhere the file writes it for X itself."""
    capitals = known.letters.capitals
    as_typed = with_letters(tokens, known.letters._replace(capitals={})) if capitals else []
    for start in (k for k, token in enumerate(as_typed) if token.type in ("OPEN", "INDEX")):
        formula = before_bar(as_typed[start + 1 : end_of(as_typed, start) - 1])
        names = {*names_in(formula)} if has(formula, *ORDERS, "+", "-", "/") else set()
        for name in sorted(names & capitals.keys()):
            if (own := capitals[name].removesuffix("bar")) in names - {name}:
                raise AmbiguityError(
                    f"Beside {own}, {name} may be its value, or {own} itself.",
                    "Write the value as a number, or under a name of its own.",
                    *formula[0].position,
                )


def _check_scope_is_clear(parts: list[list[Token]]) -> None:
    """In `prior E(p), Var(p)` the word may cover both. In `prior E(p), E(p)` it can't."""
    for first, second in pairwise(parts):
        is_repeated = typed(first[1:]) == typed(second)
        if has(first[:1], "prior") and not (has(second[:1], "prior") or is_repeated):
            raise AmbiguityError(
                f"`prior` may or may not cover {typed(second)}.",
                f"Write `prior {typed(second)}`, or ask it on a line of its own.",
                *second[0].position,
            )


def _with_last_entries(tokens: Run, known: Vocabulary) -> list[Token]:
    """`x_n`, in a file that writes `x_i` for the entries of a list of that length."""
    done: list[Token] = []
    for token in tokens:
        stem, _, below = token.value.partition("_")
        name = known.letters.lists.get(stem, "")
        is_last = below in known.letters.lengths.get(name.lower(), ()) and known.find(below)
        is_entry = token.type == "NAME" and is_last and not known.find(token.value)
        done += filled("{0}[{1}]", token, name, below) if is_entry else [token]
    return done


def _with_comparison(tokens: list[Token], known: Vocabulary) -> list[Token]:
    """`P(x_new is 1)`, `P(mu exceeds 3)`."""
    if not matched(r"(?:P|Pr) \(\) ", tokens) or known.letters.events:
        return tokens
    event = before_bar(tokens[2:-1])
    signed = with_signs(event, known) if event and not has(event, "=", *ORDERS) else event
    if any(map(known.find, {*names_in(event)} - {*names_in(signed)})):
        return tokens
    return [*tokens[:2], *signed, *tokens[2 + len(event) :]]


def _question_called(word: str) -> str | None:
    own = OTHER_SPELLINGS.get(word) or _OF_AN_UNKNOWN.get(word, word)
    return own if own in QUESTIONS else None


def _is_a_question(tokens: Run, known: Vocabulary) -> bool:
    found = matched(f"(?:prior )?{_CALL}", tokens)
    word = found["word"][0] if found else None
    is_free = word is not None and (word.type == "FUNCTION" or not known.find(word.value))
    return bool(word and is_free and _question_called(word.value))


def _with_round_brackets(tokens: list[Token], known: Vocabulary) -> list[Token]:
    """`E[p | x]`."""
    done = [*tokens]
    for place, (word, bracket) in enumerate(pairwise(tokens)):
        is_applied = word.type == "NAME" and bracket.type == "INDEX" and not known.find(word.value)
        own = _question_called(word.value) if is_applied else None
        if own and tokens[end := end_of(tokens, place + 1) - 1].value == "]":
            done[place] = word._replace(type="FUNCTION", value=own)
            done[place + 1] = bracket._replace(type="OPEN", value="(")
            done[end] = tokens[end]._replace(value=")")
    return done


def _without_its_name(tokens: list[Token], known: Vocabulary) -> list[Token]:
    """In `the posterior mean E(theta | x)`, the words only name the formula."""
    if matched(r"(?:posterior|credible)_[a-z]+ \(\) ", tokens) and not known.find(tokens[0].value):
        words = tokens[0].value.replace("_", " ")
        tokens = filled(words + "({0})", tokens[0], tokens[2:-1])
    if matched(r"posterior : ", tokens):
        return filled("posterior", tokens[0])
    found = matched(
        rf"(?P<words>(?:the |posterior |credible )(?:\w+ )*)(?:, )?(?P<call>{_CALL})", tokens
    )
    if not found or has(tokens, "prior") or any(map(known.find, names_in(found["words"]))):
        return tokens
    if (
        typed([*found["words"][-1:], *found["word"]]) == "credible interval"
        and not found["words"][2:]
    ):
        return found["call"]
    noun = noun_in(found["words"][has(tokens[:1], "the") :])
    is_call = _is_a_question(found["call"], known) or has(found["call"][2:-1], "|")
    return found["call"] if noun and noun.names(found["word"][0].value) and is_call else tokens


def _at_each_level(tokens: Run) -> list[list[Token]]:
    """R's `quantile(p, c(0.025, 0.975))`."""
    is_listed = matched(r"quantile \(\) ", tokens) and tokens[-2].type == "NUMBERS"
    if not is_listed or has(tokens[2:-1], "|", "given"):
        return []
    *before, levels, closing = tokens
    texts = levels.value[1:-1].replace(",", " ").split()
    return [[*before, *filled(text, levels), closing] for text in texts]


def _without_density(tokens: list[Token], known: Vocabulary) -> list[Token]:
    """`p(theta | x)` and `posterior(theta)` ask for a distribution, and `p(x > 1)` is `P`."""
    found = matched(r"(?:[pfg]|pi|posterior) (?P<inside>\(\) )", tokens)
    if not found or tokens[0].value == "P" or known.letters.events:
        return tokens
    inside = found["inside"][1:-1]
    # f(θ = 1) is a density, and π(θ > 1) may be before the data.
    is_a_chance = tokens[0].value in ("p", "posterior") or (
        has(inside, "|") and not has(before_bar(inside), "=")
    )
    if is_a_chance and has(before_bar(inside), "<", ">", "<=", ">=", "="):
        return filled("P({0})", tokens[0], inside)
    is_word = tokens[0].value == "posterior" and not known.find("posterior")
    if has(before_bar(inside), "=", *ORDERS) and not known.find(tokens[0].value):
        remedy = "Write `P(…)`, `prior P(…)` or, for a density, `pdf(theta, 0.5)`."
        raise AmbiguityError(
            f"`{typed(tokens)}` has several meanings.", remedy, *tokens[0].position
        )
    if not (is_word or has(inside, "|") or known.find(tokens[0].value)) and len(inside) == 1:
        raise AmbiguityError(
            f"`{typed(tokens)}` may be the distribution before the data, or after them.",
            f"Write `find prior {typed(inside)}` or `find {typed(inside)}`.",
            *tokens[0].position,
        )
    return inside if has(inside, "|") or is_word else tokens


def _with_usual_words(tokens: Run, known: Vocabulary) -> list[Token]:
    """`mean(theta)` of an unknown number is its expectation, and `given` is a bar."""
    done = [*tokens]
    for place, token in enumerate(tokens):
        if token.type == "STRING" or known.find(token.value):
            continue
        opening, inside, closing = [each.value for each in tokens[place + 1 : place + 4]] + [
            ""
        ] * max(place + 4 - len(tokens), 0)
        name = known.find(inside) if opening == "(" and closing in (")", "|") else None
        first = known.find(inside) if opening == "(" and closing in (")", "|", "[") else None
        is_doubtful = ("var", "sd") if first and known.shape(first) else ("mean",)
        if first in known.laws and token.value in is_doubtful and place not in outer(tokens):
            raise AmbiguityError(
                f"Here `{token.value}({inside})` may be over a sample, or over the distribution.",
                "Write `E`, `Var` or `SD`; or, for a list, `mean`, `sample_var` or `sample_sd`.",
                *token.position,
            )
        if token.value in _OF_AN_UNKNOWN and name in known.laws and not known.shape(name):
            done[place] = token._replace(type="FUNCTION", value=_OF_AN_UNKNOWN[token.value])
        elif token.value == "given" and place and opening not in (")", ""):
            done[place] = token._replace(type="BAR", value="|")
    return done


def _with_entries(tokens: Run, known: Vocabulary) -> list[Token]:
    """`theta_1` is an entry and `ỹ` is `y_tilde`, where the question would be about nothing."""
    if any(
        known.variables_in(name)
        for word in names_in(before_bar(tokens))
        if (name := known.find(word))
    ):
        return [*tokens]
    done: list[Token] = []
    for token in tokens:
        if token.type == "NAME" and (own := known.loosely.get(loose(token.value))) in known.laws:
            token = token._replace(value=str(own))
        found = _ENTRY.fullmatch(token.value) if token.type == "NAME" else None
        stem = known.find(found[1]) if found and not known.find(token.value) else None
        is_entry = stem in known.laws and known.shape(stem)
        done += filled(f"{{0}}[{found[2]}]", token, found[1]) if found and is_entry else [token]
    return done
