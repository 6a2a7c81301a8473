"""Which of the remarks beside a formula can be passed over without changing what it says.

Prose is not understood. Beside a lone result, a remark is idle only if all its words are those of a
step of algebra. Beside a chain it is nearly always a step's reason, unless it supposes something.
"""

import re

from symbayes.families.base import Family
from symbayes.notation.formulas.vocabulary import Vocabulary

_IDLE_WORD = re.compile(
    r"an?|the|and|or|of|in|into|on|to|by|for|all|each|if|when(ever)?|where|with|from|that|is|we|i"
    r"|e|d|so|then|hence|thus|therefore|since|because|us(e|ing)|giv(es|ing)|provided|out|above"
    r"|bayes'?s?|rule|theorem|def(inition)?|iid|ind(ep\w*)?|conjugacy|linearity|algebra|eq\w*"
    r"|posterior|step|line|(power|term|factor|exponent|square|bracket|log|sum|product)s?"
    r"|(collect|gather|group|combin|complet|expand|simplif|cancel|factor|multipl|rearrang"
    r"|substitut|drop|integrat|tak|ignor|normali[sz]|recogni[sz]|constant|kernel|densit)\w*"
)
_SUPPOSING = re.compile(
    r"\b(if|when\w*|for(?! all| each)|under|given|provided|assum\w*|suppos\w*|let|set\w*|only|case"
    r"|uniform|flat|jeffreys|priori|before|up to|approx\w*|roughly|asymptot\w*|large|small|limit"
    r"|struck|other|wrong|false|mistake|error)\b|[=<>≈]|\\(to|le|ge|approx)|^\W*(a|prior)\W*$"
)
_KEYWORDS = {"rate": "rate", "scale": "scale", "precision": "precision", "variance": "var"}
_KEYWORDS |= {"sd": "sd", "deviation": "sd"}
"""The arguments that books disagree about, by a word for each."""


def _words(remark: str) -> list[str]:
    return re.findall(r"(?:[^\W\d]|')+|[-+=<>](?!\w*[a-z])", remark.lower())


def is_idle(remark: str) -> bool:
    """A lone "a", as on a tilde, is short for "asymptotically"."""
    return remark != "a" and all(map(_IDLE_WORD.fullmatch, _words(remark)))


def is_a_reason(remark: str) -> bool:
    """Whether it only says why a step holds."""
    return is_idle(remark) or not _SUPPOSING.search(remark.lower())


def names_another_form(remark: str, known: Vocabulary) -> bool:
    """Whether it names an argument that the model has nowhere, as "(shape, scale)" may."""
    laws = (law.distribution for each in known.laws.values() for law in each)
    used = {keyword for law in laws if isinstance(law, Family) for keyword in law.given}
    return any(_KEYWORDS[word] not in used for word in _words(remark) if word in _KEYWORDS)
