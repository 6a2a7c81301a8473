"""Whether the sentence around a formula is plain: made only of words that leave its meaning alone.

"After two more successes, the posterior is …" is not about the model's posterior. There is no end
to such phrases, so it is the harmless words that are listed, and any other counts as a change.
"""

import re
from typing import NamedTuple

from symbayes.families.base import Family
from symbayes.families.registry import family_named

FORMULA = "∎"
"""Stands in the prose for each formula."""

_CONNECTIVES = (
    "so hence thus therefore then now and also finally again still just simply clearly"
    " consequently similarly likewise here since because as which that this these it its i.e e.g"
    " where we i our my their the a an is are be was has have will must can equals equal becomes"
    " to of on by get gets got gives give giving yields yielding obtain obtained find found see"
    " know note recall follows following means implies shows conclude compute calculate write"
    " leads results result answer solution proof exactly approximately about roughly draw"
    " combining multiplying substituting simplifying simplifies normalising normalizing"
    " rearranging expanding integrating recognise recognize proportional distributed let put need"
    " written"
)
_TERMS = (
    "posterior prior predictive marginal joint full conditional conditionals likelihood"
    " distribution density pdf pmf function law kernel mean expectation expected value variance"
    " standard deviation sd mode median precision probability parameter parameters shape rate"
    " scale bayes bayes' bayes's bayesian rule theorem formula definition conjugacy conjugate"
    " family exact resulting central equal-tailed credible interval region hdi hpd highest"
    " shortest quantile percentile factor evidence weights sufficient statistic statistics fisher"
    " information entropy kl divergence estimate estimator map minimiser maximiser natural"
    " truncated smallest such limit limiting asymptotic large-sample"
)
_WORDS = frozenset(f"{_CONNECTIVES} {_TERMS}".split())
_INSTRUCTIONS = (
    "what derive determine show state identify explain verify prove deduce report does do for in"
    " form closed expression terms step steps working data observe observed observations sample"
    " given independent independently iid i.i.d model suppose assume consider known unknown"
    " marks points"
)
_ASKING = frozenset(_INSTRUCTIONS.split())
_AN_ARGUMENT = re.compile(
    r"\b(?:with|and) (?:mean|variance|standard deviation|precision|shape|rate|scale)\b(?: [\d.]+)?"
)
_OF_A_LAW = "posterior distribution density kernel parameters parameter shape rate with or"
_SECOND_THOUGHTS = "maybe perhaps correction actually sorry rather"
_LEADING_ON = frozenset(f"{_CONNECTIVES} {_OF_A_LAW} {_SECOND_THOUGHTS}".split()) - {
    "and",
    "where",
    "since",
    "because",
}
_LABEL = (
    r"^[ -]*(?:(?:exercise|problem|question|part|solution) )?"
    r"(?:(?:q?\d+(?:\.\d+)*[a-z]?|[a-z]|[ivx]+)\b(?! -) ?){0,2}"
)
_SET_PHRASES = re.compile(
    r"\b(?:"
    r"(?:given|after (?:seeing|observing)|before (?:seeing|observing)|from) (?:the|any) data"
    r"|after (?:\w+ )?(?:algebra|calculations?|simplif\w+|normali[sz]\w+)|given by"
    r"|(?:using|from|with|under) (?:bayes\S*|conjugacy|this|these"
    r"|the (?:prior|posterior|formula|kernel))"
    r"|a p(?:rio|osterio)ri|in other words|in (?:fact|particular|summary)|(?:works|comes) out"
    r"|up to a (?:\w+ )?constant|as (?:required|claimed|before|above)|log.(?:likelihood|posterior)"
    r"|to \w+ (?:decimals?(?: places?)?|significant \w+|d\.?p)|under (?:squared|quadratic)\S*"
    r"(?: error)? loss|(?:maximum|empirical).(?:likelihood|bayes)|(?:prior|effective) sample size"
    r"|(?:substituting|plugging)(?: in)?(?: (?:our|the) (?:values|numbers))?|log.normali[sz]er"
    r"|(?:first|next)(?=,| we| note)|when normali[sz]ed(?: to one)?"
    r"|data (?:bear|enter)|only through|arrive at|binomial coefficient"
    r"|(?:laplace|normal) approximation|^for(?= the bayes)"
    r"|with (?:mean|shape|parameters?)"
    r"|[\d.]+(?:th)?(?= (?:cent|cred|equal|h[dpi]|int|p[oer]|quant))"
    rf")(?!\w)|(?:\b(?:against|favou?r of|at|(?:is|runs) (?:from|between))|(?<=\w )for"
    rf"|(?<={FORMULA} )(?:for|given|or)|\bwith) {FORMULA}|\bin(?= favou?r)"
    rf"|(?<={FORMULA} )or\s*$|{_LABEL}"
)
_CIRCUMSTANCE = re.compile(
    r"(?:^|[,;:] |\b(?:so|then|now|and|but|thus|hence) )"
    r"((?:after|before|with|without|for|if|when|once|had|were|given|under|in|on|from|suppose"
    r"|assume|\w+ing)\b[^,;:]*)"
)
_INNER_NOUN = re.compile(
    rf"(?:(?<!, )(?<!{FORMULA} )\b(?:of|and|to)|{FORMULA}) the (?:\w+ )?"
    rf"(?:mean|variance|deviation|mode|median|factor|entropy|quantile) [^,:{FORMULA}]*$"
)
_COMMENT = re.compile(r"(?:[,;] ?|\b)(?:which (?:is|has|gives|means)|so(?! long)|hence|i\.e)\b.*")
_UNIT = (
    r"(?:(?:milli|centi|kilo)?(?:met(?:re|er)|gram|lit(?:re|er)|second)s?|[mck]?[mgls]|nats|bits"
    r"|(?:minute|hour|day|week|month|year|degree|pound|dollar|euro|point|unit)s?|inches|feet)"
)
_END_OF_AN_ANSWER = re.compile(
    rf"prior\b|(?:distribution|density) with\b|(?:(?:{_UNIT}|(?:\w+ )?per {_UNIT}|distribution) ?)?"
    r"(?:$|[;:]|,? ?(?:and(?! an? )|so|which|since|because|while|whereas|where|i\.e)\b"
    r"|, (?:as|the)\b)"
)
_ARGUMENT = re.compile(
    r"(?:\b(?:is|being) (?:the|an?) |^(?:shape,? (?:and )?)?(?=scale$|rate$))"
    r"(?:(var|prec|rate|scale)|sd\b|standard dev)[a-z]*(?! of)"
)


class Sentence(NamedTuple):
    """Its words before a formula and after it, in lower case and without markup or headings."""

    lead: str = ""
    tail: str = ""
    is_touched: bool = False
    """Whether a sign or a number outside the formula's dollars seems to be part of it."""

    @property
    def is_plain(self) -> bool:
        return _is_understood(self.lead) and _is_understood(f", {_COMMENT.sub('', self.tail)}")

    @property
    def may_change_the_model(self) -> bool:
        """Whether it has an opening clause, as "with twice the data", that is not understood."""
        return not all(map(_is_understood, _CIRCUMSTANCE.findall(self.lead)))

    @property
    def leads_to_an_answer(self) -> bool:
        """Whether what it names is its whole subject, unlike the mean of "half the mean is"."""
        return _is_understood(self.lead) and not _INNER_NOUN.search(self.lead)

    @property
    def ends_with_the_answer(self) -> bool:
        """Whether only a unit or a new clause follows, and not "higher than the prior mean"."""
        is_ended = _END_OF_AN_ANSWER.match(self.tail) is not None
        is_operand = self.tail.startswith(("of ", "by the ", "to the "))
        return is_ended or (_is_understood(f", {self.tail}") and not is_operand)

    def may_change(self, family: type[Family]) -> bool:
        """Whether the words after a stated law cut it."""
        is_cut = re.match(rf"\W*(\w+ed (to|at|below|above)|cut|on {FORMULA})", self.tail)
        is_bounded = family.name in ("Beta", "Uniform") and "on " in self.tail[:5]
        return bool(is_cut and not is_bounded) or "truncated" in self.lead

    @property
    def argument_named(self) -> str | None:
        """The start of a keyword, as "var" after "N(0, 5), where 5 is the variance"."""
        found = _ARGUMENT.search(self.tail)
        return found and (found[1] or "sd")


def leads_on(words: str) -> bool:
    """Whether they only go on to another form of what was just said, as "which is a" does."""
    return _is_understood(words, _LEADING_ON)


def is_an_instruction(sentence: str) -> bool:
    """Whether it is plain, or only asks for something, as "what is the posterior mean?" does."""
    return _is_understood(_AN_ARGUMENT.sub(" ", sentence), _WORDS | _ASKING)


def _is_understood(words: str, harmless: frozenset[str] = _WORDS) -> bool:
    rest = re.findall(r"\w(?:[\w.'-]*[\w'])?", _SET_PHRASES.sub(" ", words))
    return all(word in harmless or _is_a_family(word) for word in rest)


def _is_a_family(word: str) -> bool:
    """Priors such as Jeffreys' are whole distributions, so their names may change the model."""
    return word not in ("uniform", "flat", "jeffreys") and family_named(word) is not None
