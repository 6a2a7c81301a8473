"""What the words around a formula say of it. They only ever choose among readings."""

import re
from typing import NamedTuple

from symbayes.documents.sentences import FORMULA, Sentence
from symbayes.families.base import Family
from symbayes.families.registry import family_named

LOG_LIKELIHOOD = "log-likelihood"

_MARKUP = re.compile(
    r"\\(?:begin|end|label|ref|eqref|cite)\{[^}]*\}|\\[A-Za-z]+|<[^<>\n]*>|[^\w∎.,:;?'\n-]"
)
SENTENCE_END = re.compile(r"(?<!i\.e)(?<!e\.g)(?<!s\.t)[.?](?=\s)|\n\s*\n")
_ASSUMING = re.compile(
    r"\b(let|assum\w+|suppos\w+|if|pick\w*|choos\w+|choice|tak(e|ing)|us(e|ing)|consider\w*|"
    r"priors?|with|say|plac(e|ing)|set\w*|given|under|model\w*)\b"
)
_DERIVED = re.compile(
    r"\b(posteriors?|predictive|marginal|conditionals?|jeffre\w+|jefferys|induce[sd]|impl(y|ies))\b"
)
_QUESTION = re.compile(
    r"(^|[,:] |\b(and|then|hence|thus|also|now|please|\w|\d+)\.? )"
    r"((show|prove|verify|deduce|confirm|check|explain|justify|argue) (that|why|how)|hint)\b"
    r"|\b(want|need|goal|aim|task|tr(y|ied)|not|n't|unable|cannot|asked|supposed)\b.{,20}\b(show|prove)\b"
)
_LIMITING = (
    rf"\b(in the limit|as (?={FORMULA})|special case|mistake|incorrect\w*|tempting"
    r"|true or false|not (true|the case)|common error|might (think|guess|expect)"
    rf"|(second|new|another|further) (sample|study|data\w*|batch)|(if|when) (all|no|none|there)\b)"
)
_ASKS = re.compile(r"[^.]*\?")
_EVENT = rf"(\b(probability|chance|odds|event) that|{FORMULA} given)( {FORMULA} ?(,|and))*$"
_BOUND_OF_EVENT = (
    r"\b(probability|chance|odds)\b.*"
    r"\b(than( or equal to)?|exceed(s|ing)?|above|below|over|under|at (least|most))$"
)
_CONDITION_AFTER = re.compile(r"[\s,]*(if|when|whenever|unless|otherwise)\b")
_ASIDE = (
    r"\b(suppos|instead|if\b|another|other|alternativ|consider|us(e|ing)\b|try|tak(e|ing)\b|cho[oi]"
    r"|pick|now\b|example|uniform|flat|jeff|with\b|under\b)"
)
_ONE = r"\b(single|one|an|each|first) (\w+ )?(observation|data ?point|sample|draw|measurement)\b"
_ALL = r"\b(sample|data ?set|observations|all( of)? the data|whole|total|joint)\b"
_CHARACTER = (
    r"\b(uniform|flat|vague|diffuse|improper|reference|objective|haldane|jeff"
    r"|(non|un).?informative)"
)
_PRIOR_IN_WORDS = re.compile(rf"{_CHARACTER}[^.]{{,60}}\bprior|prior\b[^.]{{,60}}{_CHARACTER}")
_LIST_ITEM = re.compile(r"[\s,.:;-]*(and )?(\w|i+v?)?[\s.]*")
_SUMMARIES = {
    **dict.fromkeys(["mean", "expectation", "expected value"], "E"),
    **{"variance": "Var", "standard deviation": "SD", "mode": "mode", "median": "median"},
}
_LINKING = (
    r"(?:\s|[,:]|\b(?:is|be|becomes|then|thus|therefore|now|given by|equal to|equals|will|an?|the"
    r"|simply|again|also|follows|proportional to)\b)*$"
)
_NAMED = re.compile(
    rf"\b(posterior|prior)(?: (distribution|density|pdf|{'|'.join(_SUMMARIES)}))?"
    rf"(?: (?:of|for|on) ({FORMULA}))?{_LINKING}"
)
_JOINS = "so|thus|hence|then|therefore|that|but|while|whereas|since|because|where|now|here"
_CLAUSE = rf"(?:^(?:[\w-]{{1,3}} )??|[,:;] (?:and )?|\b(?:(?:is|equals) {FORMULA} and|{_JOINS}) )"
"""What comes before a clause's subject. A bare "and" may only join two nouns."""
_WHEN = r"(?:prior|posterior)(?:[ -]predictive)?|predictive"
_QUANTITIES = _SUMMARIES | {"sd": "SD", "probability": "P", "likelihood": "likelihood"}
_QUANTITY = "|".join([*_QUANTITIES, r"log(?:arithm)?(?:.| of the )likelihood"])
_FORM = r"distribution|density|pdf|pmf|function|law|precision|odds"
_ARITHMETIC = "times|plus|minus|multiplied|divided"
_COMPLEMENT = (
    rf"(?: (?!(?:{_JOINS}|{_ARITHMETIC}|and|by|with|given|after|is|are)\b)[\w{FORMULA}]+){{1,6}}"
)
_NOUN_PHRASE = (
    r"(?:(?:the|its|our|my|their|an?) )?(?:(?:marginal(?! lik)|exact|resulting) )?"
    rf"(?P<when>(?:{_WHEN})(?:'s)? ?)?(?:(?:{_FORM}) )??(?P<has>has (?:an? )?)?"
    rf"(?P<quantity>{_QUANTITY})?(?: ?(?:{_FORM}))*"
    rf"(?: (?:of|under) the (?P<whose>{_WHEN})(?: (?:{_FORM}))?)?"
    rf"(?: (?:of|for|on|that)(?:(?P<of> {FORMULA})|{_COMPLEMENT})| {FORMULA})?"
)
_SUBJECT = re.compile(
    rf"(?:{_CLAUSE}|(?P<gets>\b(?:find|get|obtain|gives?|yields?) )){_NOUN_PHRASE}"
    r"(?P<verb>(?: (?:then|thus|therefore|now))?"
    r" (?:is|was|equals|becomes|(?:will|must) be|(?:works|comes) out (?:to|as|at))"
    r"| ?:|(?(has)(?: of)?|(?(gets)(?: of| to be| as)?|(?!))))"
    r"(?:[ ,:]|\b(?:then|thus|therefore|now|given by|(?:equal|proportional) to|simply|just|again"
    r"|also|still|exactly|approximately|about|roughly|an?|the)\b)*"
    rf"(?:\w+(?: distribution)? with [a-z ]+ {FORMULA},? and[a-z ]*)?$"
)
_TOPIC = re.compile(
    r"(?:\w{1,2}\.? )?(?:what is|find|compute|calculate|derive)? ?"
    r"((?:the )?(?:prior|posterior).*?)[.?:]?"
)
_OPENING = re.compile(
    r"(?:a|(before)|(after)|(given)) "
    r"(?:(priori)|(posteriori)|(?:seeing |observing )?(?:the|any) data)\b,? ?"
)
_DENIAL = (
    r"(?:(?:\bnot|n't|\bcannot|\bnever|\bno longer)"
    r"(?: (?:be|have|get|equal|to|given by|simply|just|say|write|conclude|follow|mean|hold|true"
    r"|correct|the case|that))*"
    r"|\b(?:rather than|instead of|differs? from|different from|neither|nor)"
    r"|\b(?:false|untrue|wrong)(?: to \w+)?(?: that)?):?$"
)
_DENIAL_AFTER = re.compile(
    r"(?:is|would be) (?:false|wrong|incorrect|not (?:true|right|correct))|does(?: not|n't) hold"
)
_UPDATED_PRIOR = re.compile(
    r"\b(?:(?:as|becomes?|is) (?:an?|the|our|today's) (?:\w+ )?prior|(?:new|updated) prior|next"
    r"|second|tomorrow|sequential\w*|(?:new|another|further|more) (?:data|stud|sampl|exper|batch))"
)
_POSING = re.compile(r"\b(?:to (?:zero|0)|solv|m(?:ax|in)imi|stationary|first.order|vanish)")
_BAYES_ESTIMATE = re.compile(
    rf"\bbayes estimat\w+( under (squared|quadratic)[\w -]*?loss)?{_LINKING}"
)
_HAS_LAW = re.compile(
    rf"{FORMULA} (?:is|are|has|have|follows?|(?:to )?be)(?: (?:an?|the|distributed|as|prior|iid))*$"
)
_OBJECT = rf"\b(of|for|on|in|to|with|given|about|under|from) {_HAS_LAW.pattern}"
_GIVEN = rf"\b(given|conditional(ly)? on) {_HAS_LAW.pattern}"
_PRIOR_AFTER = re.compile(
    rf"\s*(?:distribution )?(?:as (?:a|the|our) )?prior(?: \w+)??(?: (?:on|for) ({FORMULA}))?(?!\w)"
)


class Naming(NamedTuple):
    """What a phrase such as "the posterior mean of θ is" makes of the formula beside it."""

    is_posterior: bool
    summary: str | None
    subject: int
    """Where its subject is: -1 for the formula before, 1 for the one after, 0 if it has none."""


class Subject(NamedTuple):
    """The noun phrase of which a sentence says that it is the formula."""

    when: str | None
    """Either "prior" or "posterior", if it says."""
    quantity: str | None = None
    """The word of a summary, as "Var" or "P", or else "likelihood" or "log-likelihood"."""
    is_predictive: bool = False
    is_proportional: bool = False
    is_of_a_formula: bool = False
    """Whether the formula before says what it is about, as in "the mean of θ is"."""


class Prose(NamedTuple):
    """The sentence up to a formula, and the words after it, in lower case and without markup."""

    before: str = ""
    after: str = ""
    words_since_the_last: int = 0
    """Since the last display or equation."""
    is_adjacent: bool = True
    """Whether the words lead straight to it, and not to an earlier chain of the same formula."""
    sentence: Sentence = Sentence()
    heading: str = ""
    """The heading or the question that it stands right below, with no words between."""

    @property
    def topic(self) -> Subject | None:
        """What the heading asks for. Working below "Posterior" may well start from the prior."""
        found = _TOPIC.fullmatch(self.heading)
        subject = found and Prose(f"{found[1]} is").subject
        return subject if subject and (subject.when == "prior" or subject.quantity) else None

    @property
    def subject(self) -> Subject | None:
        """Only the clause's own: "using the prior, the mean is" names a mean, and no prior."""
        if not self.is_adjacent or re.match(rf"({_ARITHMETIC})\b", self.after):
            return None
        opening = _OPENING.match(self.before)
        clause = self.before[opening.end() if opening else 0 :]
        stage = opening and ("prior" if opening[1] or opening[4] else "posterior")
        found = _SUBJECT.search(clause)
        if not found or not (found["when"] or found["quantity"]):
            return Subject(stage) if stage and not clause else None
        if ":" in found["verb"] and found.start() and not found["gets"]:
            return None  # It may end a list of nouns, as in "from the data, and the prior:".
        words, noun = found["when"] or found["whose"] or "", found["quantity"]
        when = next((word for word in ("prior", "posterior") if word in words), None)
        if when == "prior" and re.search(r"\b(becomes|now)\b", found[0]):
            return None  # What the prior has become is a posterior.
        return Subject(
            when or (None if found.start() else stage),
            noun and _QUANTITIES.get(noun, LOG_LIKELIHOOD),
            is_predictive="predictive" in words,
            is_proportional="proportional" in found[0],
            is_of_a_formula=bool(found["of"]),
        )

    @property
    def denies(self) -> bool:
        return self.mentions(_DENIAL) or _DENIAL_AFTER.match(self.after) is not None

    @property
    def assumes(self) -> bool:
        """Whether the nearest cue sets a model up, and doesn't announce a result."""
        return (
            _last(_ASSUMING, self.before) > _last(_DERIVED, self.before) or self._says_prior_after
        )

    @property
    def _says_prior_after(self) -> bool:
        return _PRIOR_AFTER.match(self.after) is not None

    @property
    def derives(self) -> bool:
        cue = _last(_DERIVED, self.before)
        assumed = _last(re.compile(r"\b(priors?|let|assum\w+|suppos\w+|likelihood)\b"), self.before)
        is_sought = self.mentions(r"\b(what is|derive|find)( the)? jeff")
        return (cue > assumed or is_sought) and not self._says_prior_after

    @property
    def announces_the_posterior(self) -> bool:
        if (subject := self.subject) and subject.when:
            return subject.when == "posterior"
        naming = self.naming
        is_apart = self.mentions(r"proportional|\b(before|unlike|than|compar\w+)\b[^,]*posterior")
        is_named = naming is not None and naming.is_posterior and not is_apart
        return is_named or self.mentions(r"\b(given|after \w+ing) the data,?$")

    @property
    def may_name_another_subject(self) -> bool:
        """In "the proposal for θ is N(0, 1)", the law is the proposal's and not θ's."""
        if named := _NAMED.search(self.before):
            return self.before[: named.start()].endswith(("for the ", "to the ", "from the "))
        return self.mentions(_OBJECT)

    @property
    def is_the_question(self) -> bool:
        return _QUESTION.search(self.before) is not None

    @property
    def is_asked(self) -> bool:
        """Whether the exercise says it and not the student, or it ends in a question mark."""
        return self.is_the_question or _ASKS.match(self.after) is not None

    @property
    def turns_aside(self) -> bool:
        """Whether it brings in a case of its own, and doesn't just restate the exercise."""
        return self.mentions(_ASIDE) or self.after.startswith("with ")

    @property
    def defines(self) -> bool:
        return self.mentions(r"\b(let|write|define|put|set|denote)( now)?$")

    @property
    def limits(self) -> bool:
        """Whether words alone, which can't be tested, tie the formula to a case or deny it."""
        is_open = _CONDITION_AFTER.match(self.after) or _ASKS.match(self.after)
        return self.mentions(_LIMITING) or self.denies or is_open is not None

    @property
    def qualifies(self) -> bool:
        """Whether the formula is a condition on the one just before it."""
        words = "for( all)?|if|when(ever)?|where|with|on|provided( that)?|as long as"
        return self.mentions(rf"{FORMULA}[ ,]*({words})$")

    @property
    def poses(self) -> bool:
        """Whether they bring the formula in as an equation to be solved."""
        fixed = rf"fixed.point equations?( {FORMULA})?( and)?"
        return self.mentions(rf"\b((at|for) which|such that|solves?|solving|is where|{fixed})$")

    @property
    def supposes(self) -> bool:
        return self.mentions(r"\b(suppose|assume|assuming|if|when)( that)?\s*$")

    @property
    def sets_a_case(self) -> bool:
        words = r"let\w*|with|set\w*|tak\w+|put\w*|as|for|if|when|suppose|assume|and|case|limit"
        return self.mentions(rf"\b({words})( that| now| where)?,?$")

    @property
    def conditions(self) -> bool:
        """Whether the formula is an event, or what a question is given, and so is not claimed."""
        return self.mentions(_EVENT)

    @property
    def runs_into_it(self) -> bool:
        """In "the probability that θ is less than 2/7 = 0.56", the = is not about 2/7."""
        return self.mentions(_BOUND_OF_EVENT)

    @property
    def speaks_of_one_observation(self) -> bool:
        return self.mentions(_ONE)

    @property
    def speaks_of_the_sample(self) -> bool:
        return self.mentions(_ALL) and not self.speaks_of_one_observation

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, self.before) is not None

    @property
    def naming(self) -> Naming | None:
        if (found := _NAMED.search(self.before)) and not self._says_prior_after:
            return Naming(found[1] == "posterior", _SUMMARIES.get(found[2]), -bool(found[3]))
        if _BAYES_ESTIMATE.search(self.before):
            return Naming(True, "E", 0)
        found = _PRIOR_AFTER.match(self.after)
        if not found and _HAS_LAW.search(self.before) and not self.mentions(_GIVEN):
            return Naming(self.derives, None, -1)
        return found and Naming(False, None, int(bool(found[1])))


def _last(pattern: re.Pattern[str], text: str) -> int:
    return max((match.start() for match in pattern.finditer(text)), default=-1)


def words_of(text: str) -> str:
    return re.sub(r"[ \t_]+", " ", _MARKUP.sub(" ", text)).lower()


def last_sentence(words: str) -> str:
    """A display belongs to the sentence before it, even across an empty line."""
    return " ".join(SENTENCE_END.split(words.rstrip())[-1].split())


def first_sentence(words: str) -> str:
    return " ".join(SENTENCE_END.split(f"{words} ")[0].split())


def families_named_in(words: str) -> list[type[Family]]:
    names = re.findall(
        r"\b(?:(?:inverse|inv|negative|multivariate|log|von)[ -])?[a-z]{4,}\b", words
    )
    found = (family_named(name) for name in names)
    return list(dict.fromkeys(family for family in found if family))


def describes_a_prior(words: str) -> bool:
    """Whether they give a prior by its character, and not by a formula."""
    return _PRIOR_IN_WORDS.search(words) is not None


def updates_the_prior(words: str) -> bool:
    """Whether "the prior" may by now be the posterior of an earlier stage."""
    return _UPDATED_PRIOR.search(words) is not None


def poses_an_equation(words: str) -> bool:
    return _POSING.search(words) is not None


def is_a_list_item(words: str) -> bool:
    """Whether the words between two formulas are no more than a label such as (b)."""
    return _LIST_ITEM.fullmatch(words) is not None
