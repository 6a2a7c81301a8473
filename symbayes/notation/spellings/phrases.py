"""Questions in words, such as `the posterior mean and variance of theta`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from symbayes.errors import AmbiguityError, NotationError
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.spellings.hypotheses import check_one_alternative
from symbayes.notation.spellings.runs import (
    Run,
    filled,
    has,
    joined,
    matched,
    names_in,
    parted,
    typed,
)
from symbayes.notation.spellings.stray_words import is_stray
from symbayes.notation.text.numerals import number
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import QUESTIONS

_LAW = "{0}{1}"
_MODE, _MLE = "mode({0}{1})", "argmax(likelihood({0}) for {0})"
_LEVEL = r"(?P<level>[\d.]+%? )(?:percent )?"
_KIND = r"(?:(?:central|equal (?:- )?tail(?:ed)?|bayesian|posterior|predictive|prediction) )*"
_BOUND = r"(?:credible )?(?:bound|limit) "
_UNDER = r"(?:under |with |for |using |with respect to )(?:the |a )?"
_NOUNS = {
    _LAW: r"(?:probability )?(?:distributions?|density|pdf|pmf) (?:function )?|",
    "E({0}{1})": r"(?:mean|expectation|expected value|(?-i:E)) |"
    rf"bayes estimat\w+ {_UNDER}(?:squared?|quadratic) (?:- )?(?:error )?loss ",
    "median({0}{1})": rf"median |bayes estimat\w+ {_UNDER}absolute (?:- )?(?:error )?loss ",
    "Var({0}{1})": r"var(?:iance)? ",
    "1/Var({0}{1})": r"precision ",
    "SD({0}{1})": r"sd |std |standard deviation ",
    _MODE: r"mode |most (?:probable|likely) value |(?:map|maximum a posteriori) (?:estimat\w+ )?",
    "interval({0}, {2}{1})": rf"{_KIND}{_LEVEL}{_KIND}"
    r"(?:(?:credible |credibility |probability )?interval|credible set|cr?i) ",
    "hdi({0}, {2}{1})": rf"{_LEVEL}(?:hpdi?|hdi|hdr|highest (?:posterior )?density) "
    r"(?:credible )?(?:interval |region |set )?",
    "quantile({0}, {2}{1})": rf"{_LEVEL}(?:posterior )?quantile ",
    "quantile({0}, ({2}){1})": rf"(?=.*upper )(?:upper )?{_LEVEL}(?:upper )?{_BOUND}",
    "quantile({0}, 1 - {2}{1})": rf"(?=.*lower )(?:lower )?{_LEVEL}(?:lower )?{_BOUND}",
    _MLE: r"mle |maximum likelihood estimat\w+ ",
    "likelihood({0}{1})": r"likelihood (?:function )?",
    "fisher({0}{1})": r"fisher information ",
    "sufficient({0}{1})": r"sufficient statistics? ",
    "conjugate_prior({0}{1})": r"conjugate prior ",
    "{0} | rest": r"full conditional (?:distribution )?",
    "conditionals": r"(?:all )?(?:the )?full (?:conditionals|conditional distributions) ",
    "evidence()": r"marginal likelihood |evidence ",
    "P({0}{1})": r"probability |prob |chance ",
    "P({0}{1})/(1 - P({0}{1}))": r"odds ",
    "bayes_factor({0}{1})": r"bayes factor ",
}
"""The plain form of each, with places for its subject, its bar and its level."""
_SCOPE = (
    r"(?:the |an? |its )?"
    r"(?P<scope>(?:(?:joint|marginal(?! likelihood)|conditional|posterior|prior|predictive) )*)"
)
_PHRASE = (
    r"(?P<nouns>.+?)"
    r"(?:(?:of |for |that |about )(?:the |a (?=new|future|next))?(?P<subject>.+?))?"
    rf"(?P<loss>{_UNDER}(?:\w+ |- )+loss )?"
    r"(?:(?:\| |given |conditional on |when |if )(?:that )?(?P<given>.+))?"
)
_WITH_NO_PREPOSITION = r"(?P<nouns>(?:\w+ )+?)(?P<subject>\w+ (?:\[i\] |\^ 2 )?)"
_A_NEW_DRAW = r"(?:new|future|next) (?:observation|value|draw) (?P<name>\w+ )?"
_OF_THE_POSTERIOR = re.compile(r"\b(map|hpdi?|posteriori?|bayes estimat\w+)\b", re.IGNORECASE)
_LEAST_LEVEL = 0.5
_COMPARISONS = {
    ">": r"(?:is )?(?:(?:greater|more|larger|bigger|higher) than|above|exceeds) ",
    "<": r"(?:is )?(?:(?:less|smaller|lower|fewer) than|below) ",
    ">=": r"(?:is )?at least ",
    "<=": r"(?:is )?at most ",
    "=": r"(?:equals|is equal to|is) ",
}


class Noun(NamedTuple):
    """`form` is its plain form, and `scope` the words such as `prior` that stand before it."""

    form: str
    level: list[Token]
    scope: tuple[str, ...]
    is_estimate: bool = False
    """Whether it is a MAP estimate or an MLE, which for several unknowns is one point."""

    def names(self, word: str) -> bool:
        """Whether a question with this word may follow as its formula."""
        return self.form == _LAW or self.form.startswith(f"{word}(")


def questions_in_words(tokens: Run, known: Vocabulary) -> list[list[Token]]:
    """Each in the plain notation, or none if the tokens are no such phrase."""
    found = matched(_PHRASE, tokens)
    if not found or typed(parted(tokens, "|")[0]) in ("posterior", "prior", "evidence"):
        return []
    if not found["subject"]:
        short = matched(_WITH_NO_PREPOSITION, found["nouns"])
        if short and known.find(short["subject"][0].value):
            found |= short
        is_plain = typed(found["nouns"]) in ("a", "prior")
        if is_plain or any(known.find(word) for word in names_in(found["nouns"]) if word != "a"):
            return []
    if more := matched(r"(?P<subject>.+?)(?P<nouns>(?:, |and )+its .+)", found["subject"]):
        found |= {"subject": more["subject"], "nouns": [*found["nouns"], *more["nouns"]]}
    nouns: list[Noun] = []
    scopes: list[tuple[str, ...]] = [()]
    for part in filter(None, parted(found["nouns"], ",", "and")):
        noun = noun_in([*part, *found["loss"]])
        if noun is None or not _has_room(noun, found["subject"], found["given"], known):
            _check_is_complete(part, typed(found["subject"]) or "theta")
            return []
        # `prior and posterior mean` leaves out the first noun, which is then no distribution.
        is_cut_short = nouns and nouns[-1].form == _LAW and noun.form != _LAW and noun.scope
        if is_cut_short and nouns[-1].scope != noun.scope:
            scopes = [nouns.pop().scope, noun.scope]
        elif noun.scope:
            scopes = [noun.scope]
        nouns += [noun._replace(scope=scope) for scope in scopes]
    given = found["given"][typed(found["given"]) == "the data" :]
    bar = (
        [tokens[0]._replace(type="BAR", value="|"), *joined(parted(given, "and"))] if given else []
    )
    return [
        each for noun in nouns for each in _asked(noun, found["subject"], bar, known, tokens[0])
    ]


def _has_room(noun: Noun, subject: Run, given: Run, known: Vocabulary) -> bool:
    """The evidence is of all the data, and takes no other subject."""
    parts = {known.find(typed(part)) for part in parted(subject, ",", "and")}
    is_implied = typed(subject) in ("", "data", "model") or parts == {*known.data}
    return ("{0}" in noun.form or is_implied) and ("{1}" in noun.form or not given)


def noun_in(tokens: Run) -> Noun | None:
    for form, pattern in _NOUNS.items():
        if found := matched(f"{_SCOPE}(?:{pattern})", tokens):
            scope = tuple(token.value.lower() for token in found["scope"])
            scope += ("predictive",) * has(tokens, "predictive", "prediction")
            scope += ("posterior",) * (not scope and bool(_OF_THE_POSTERIOR.search(typed(tokens))))
            is_estimate = form in (_MODE, _MLE) and typed(tokens[-1:]).lower() != "mode"
            unit = "%" * has(tokens, "percent")
            level = [token._replace(value=token.value + unit) for token in found.get("level", [])]
            is_only_an_article = (
                len(tokens) == 1 and form == _LAW and tokens[0].value in ("a", "an", "the")
            )
            return None if is_only_an_article else Noun(form, level, scope, is_estimate)
    return None


def _check_is_complete(noun: Run, name: str) -> None:
    if matched(rf"{_SCOPE}(?:bayes |point )?estimat(?:e|or) ", noun):
        raise AmbiguityError(
            "An estimate depends on the loss.",
            f"Write `find E({name})` for squared error, "
            f"or `find median({name})` for absolute error.",
            *noun[0].position,
        )
    if found := matched(rf"{_SCOPE}(?P<kind>(?:credible|hpd) interval )", noun):
        remedy = f"Write `find 95% {typed(found['kind'])} for {name}`."
        raise NotationError("An interval needs its level.", remedy, *noun[0].position)


def _asked(
    noun: Noun, subject: Run, bar: Run, known: Vocabulary, at: Token
) -> Iterator[list[Token]]:
    is_event = noun.form.startswith(("P(", "bayes_factor("))
    subjects = [with_signs(subject, known)] if is_event else parted(subject, ",", "and")
    if new := matched(_A_NEW_DRAW, subject):
        subjects, noun = [new["name"]], noun._replace(scope=(*noun.scope, "predictive", "new"))
    if not subjects[0] and "{0}" in noun.form:
        subjects = [filled(name, at) for name in _subjects(noun, known, at)]
    if "predictive" in noun.scope and "prior" not in noun.scope:
        _check_is_still_to_come(joined(subjects), bar, known)
    if is_event and known.letters.hypotheses:
        _check_one_hypothesis(subject, known)
    _check_level(noun)
    if "/(1 - " in noun.form:
        check_one_alternative(known.letters.hypotheses, at)
    for each in (each for each in subjects[1:] if each and each[0].value in QUESTIONS):
        remedy = "Ask it on a line of its own."
        raise AmbiguityError(
            f"`{typed(each)}` may be a second question.", remedy, *each[0].position
        )
    is_joint, is_marginal = "joint" in noun.scope or noun.is_estimate, "marginal" in noun.scope
    is_one_law = noun.form == _LAW and (is_joint or not is_marginal)
    if is_one_law or (noun.form in (_MODE, _MLE) and is_joint and not is_marginal):
        subjects = [joined(subjects)]
    for each in subjects if noun.form == _MLE else ():
        _check_no_nuisance(each, known)
    for each in subjects:
        is_of_data = any(known.find(name) in known.data for name in names_in(each))
        is_prior = "prior" in noun.scope or (
            is_of_data and noun.scope in (("marginal",), ("joint",))
        )
        form = "prior " + noun.form.replace("- P(", "- prior P(") if is_prior else noun.form
        yield filled(form, at, each, bar, noun.level)


def _check_is_still_to_come(subject: Run, bar: Run, known: Vocabulary) -> None:
    """What has been seen, if only by a bound, has no predictive distribution."""
    seen = {*map(str, known.data), *names_in(bar)}
    for name in (n for n in names_in(subject) if n in seen and known.find(n) in known.laws):
        raise AmbiguityError(
            f"{name} is given, so a prediction may be of {name} itself or of a new draw.",
            f"Leave out `predictive`, or give `{name}_new` a distribution and ask about it.",
            *subject[0].position,
        )


def _check_one_hypothesis(subject: Run, known: Vocabulary) -> None:
    """The words have been replaced by their conditions, each in its brackets."""
    own = [typed(each) for each in known.letters.hypotheses.values()]
    if sum(typed(part) in own for part in parted(subject, "and")) > 1:
        raise AmbiguityError(
            "This may ask for one probability, or for one for each hypothesis.",
            "Write `find P(H0), P(H1)`.",
            *subject[0].position,
        )


def _check_level(noun: Noun) -> None:
    """Books give an interval or a bound by what it holds, and also by what it leaves out."""
    is_a_quantile = noun.form == "quantile({0}, {2}{1})"
    if noun.level and not is_a_quantile and number(noun.level[0].value) < _LEAST_LEVEL:
        raise AmbiguityError(
            f"{noun.level[0].value} may be the probability inside, or outside.",
            "Give the probability inside, as in 95%, or ask for a quantile.",
            *noun.level[0].position,
        )


def _check_no_nuisance(subject: Run, known: Vocabulary) -> None:
    """`likelihood` integrates out a parameter beside it, which a book would maximise over too."""
    named = {known.find(word) for word in names_in(subject)}
    for law in (law for name in known.data for law in known.laws.get(name, ())):
        unknowns = {name for name in law.names if name in known.laws} - {*known.data}
        if unknowns & named and (others := sorted(map(str, unknowns - named))):
            own = typed(subject)
            raise AmbiguityError(
                f"{others[0]} may be estimated together with {own}, or integrated out.",
                f"Write `find MLE of {', '.join([own, *others])}`, or `find {_MLE.format(own)}`.",
                *subject[0].position,
            )


def _subjects(noun: Noun, known: Vocabulary, at: Token) -> list[str]:
    """What a question with no subject is about: the unknown, or the future observation."""
    parents = {
        name: {parent for law in laws for parent in law.names if parent in known.laws} - {name}
        for name, laws in known.laws.items()
    }
    unknowns = [name for name in known.laws if name not in known.data]
    used = set().union(*parents.values())
    futures = [name for name in unknowns if parents[name] and name not in used]
    names = [name for name in unknowns if name not in futures]
    if "predictive" in noun.scope:
        is_of_a_draw = "new" in noun.scope or (futures and noun.form != _LAW)
        is_of_data = "prior" in noun.scope and known.data and not is_of_a_draw
        names = [*known.data] if is_of_data else futures
        if not names:
            raise NotationError(
                "The model has no future observation.",
                "Give it a distribution, as in `x_new ~ Binomial(m, p)`, and write `find x_new`.",
                *at.position,
            )
    if len(names) == 1 or (noun.form == _LAW and names):
        return [name.name for name in names]
    example = noun.form.format(names[0] if names else "theta", "", typed(noun.level))
    remedy = f"Name it, as in `find {example}`."
    raise NotationError("It is not clear which unknown is meant.", remedy, *at.position)


def with_signs(event: Run, known: Vocabulary) -> list[Token]:
    """`theta is greater than 0.5`."""
    if found := matched(r"(?P<x>.+?)(?:is |lies )?between (?P<a>.+)and (?P<b>.+)", event):
        names = (known.find(word) for word in names_in(found["x"]))
        drawn = (variable for name in names if name for variable in known.variables_in(name))
        laws = (law.distribution for variable in drawn for law in known.laws[variable])
        if any(law.support.discrete or law.atoms for law in laws):
            low, subject, high = (typed(found[part]) for part in "axb")
            raise AmbiguityError(
                f"`between` may or may not take in {low} and {high} themselves.",
                f"Write `P({low} <= {subject} <= {high})`, or the same with `<`.",
                *event[0].position,
            )
        ends = [found["a"], found["b"]]
        if all(matched(r"[\d.]+ ", end) for end in ends):
            ends.sort(key=lambda end: number(end[0].value))
        return filled("{1} < {0} < {2}", event[0], found["x"], *ends)
    for sign, pattern in _COMPARISONS.items():
        found = matched(rf"(?P<x>.+?){pattern}(?P<a>[^<>=]+)", event)
        # In `y is even` the word is no new constant.
        if found and not any(is_stray(word, known) for word in names_in(found["a"][-1:])):
            return filled(f"{{0}} {sign} {{1}}", event[0], found["x"], found["a"])
    return [*event]
