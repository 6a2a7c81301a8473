"""The LaTeX commands that are read, by what they do."""

from symbayes.notation.text.names import GREEK, GREEK_WORDS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CODE = "\ufffc"
"""Stands in a document for inline code, whose value only running it would give."""

SILENT = _words(
    r", ; : ! > / thinspace medspace thickspace enspace negthinspace space displaystyle textstyle "
    "scriptstyle limits nolimits nonumber notag left right middle big Big bigg Bigg bigl bigr bigm "
    "Bigl Bigr Bigm biggl biggr biggm Biggl Biggr mleft mright rm bf it cal sf tt boldmath small "
    "large Large normalsize footnotesize allowbreak displaybreak strut mathstrut qedhere relax "
    "ensuremath mathop mathrel mathbin mathord mathopen mathclose xspace qed blacksquare square "
    "checkmark protect noindent centering scriptsize tiny LARGE huge Huge scriptscriptstyle "
    "nobreak hfil par medskip smallskip bigskip pause Box"
) | {" ", "\n", "\t", "(", ")"}
SILENT_WITH_ARGUMENT = _words(
    "label tag hspace vspace phantom hphantom vphantom color footnote eqref ref everymath"
)
SETTINGS = {"textcolor": 1, "mathcolor": 1, "colorbox": 1, "scalebox": 1, "raisebox": 1}
SETTINGS |= {"fcolorbox": 2, "resizebox": 2}
"""How many arguments each has, before the one that it only colours, sizes or moves."""
GAPS = _words("quad qquad hfill eqno leqno")
BREAKS = _words("\\ newline cr intertext shortintertext")
FONTS = _words(
    "mathrm mathbf mathit mathsf mathtt mathcal mathscr mathbb mathbbm mathds mathfrak mathnormal "
    "boldsymbol bm pmb operatorname vec underline bold Bbb symbf mathbfit utilde undertilde"
)
TEXTS = _words("text textrm textit textbf textsf texttt textnormal textup textsc mbox hbox emph")
WRAPPERS = _words(
    "boxed underbrace overbrace smash cancel mathclap lefteqn shoveleft shoveright "
    "fbox bcancel xcancel substack mathlarger mathsmaller mathllap mathrlap cramped hl uline "
    "underbracket overbracket"
)
TRANSPARENT = _words("displaylines alert uncover only onslide visible")
"""Their argument may hold whole rows, and follow the <2-> of a slide."""
LABELLED_ARROWS = _words("xrightarrow xRightarrow")
STACKS = _words("overset underset stackrel")
ACCENTS = {"bar": "bar", "overline": "bar", "hat": "hat", "widehat": "hat"}
ACCENTS |= {"tilde": "tilde", "widetilde": "tilde", "check": "check", "dot": "dot"}
DOTTED = "dot"
"""The font of a tilde with a dot over it, which says that a law is approximate."""
TWO_ARGUMENTS = {
    **dict.fromkeys(["frac", "dfrac", "tfrac", "cfrac", "nicefrac", "sfrac"], "frac"),
    **dict.fromkeys(["binom", "dbinom", "tbinom"], "binom"),
}
INFIXES = {"over": "frac", "choose": "binom"}
LETTERS = {word: word for word in GREEK_WORDS | {"ell"}}
LETTERS |= {
    f"var{word}": word for word in ("epsilon", "theta", "phi", "rho", "sigma", "kappa", "pi")
}
FUNCTION_WORDS = _words(
    "exp log ln sin cos tan arctan arcsin arccos sinh cosh tanh det max min Pr arg lim"
)
OPERATORS = _words("sum prod int")
CONNECTIVES = _words("where and for with if so then or since thus hence therefore when")
"""Words that are typed in a formula without `\\text`, and are no product of letters."""

EQUIVALENT = "equiv"
"""The font of an `=` that was typed so. Between densities it may mean "up to a constant"."""
LINKS = {"=": "=", ":=": "=", "coloneqq": "=", "equiv": "=", "triangleq": "=", "sim": "~"}
LINKS |= {"propto": "propto", "varpropto": "propto", "approx": "approx", "simeq": "approx"}
LINKS |= {"doteq": "approx", "cong": "approx", "thicksim": "~", "textasciitilde": "~"}
LINKS |= {"eqqcolon": "=", "coloneq": "=", "backsim": "~", "approxeq": "approx"}
SIGNS = {
    **{sign: sign for sign in (*"+-/*!',;:<>.|", "<=", ">=")},
    **dict.fromkeys(["cdot", "times", "ast", "star", "cdotp"], "*"),
    **dict.fromkeys(["le", "leq", "leqslant"], "<="),
    **dict.fromkeys(["ge", "geq", "geqslant"], ">="),
    **dict.fromkeys(["dots", "ldots", "cdots", "dotsc", "dotsb", "dotsm", "hdots", "..."], "…"),
    **dict.fromkeys(["vert", "lvert", "rvert"], "|"),
    **dict.fromkeys(["Vert", "lVert", "rVert"], "‖"),
    **dict.fromkeys(["top", "intercal"], "⊤"),
    **dict.fromkeys(["Rightarrow", "implies", "Longrightarrow", "therefore", "iff"], "⇒"),
    **dict.fromkeys(
        ["Leftrightarrow", "Longleftrightarrow", "longrightarrow", "leftrightarrow", "leadsto"], "⇒"
    ),
    **dict.fromkeys(["Leftarrow", "Longleftarrow", "impliedby"], "⇒"),
    **dict.fromkeys(["downarrow", "uparrow", "searrow", "nearrow"], "->"),
    **{"ne": "!=", "neq": "!=", "lt": "<", "gt": ">", "in": "in", "div": "/", "mid": "∣"},
    **{"to": "->", "rightarrow": "->", "prime": "'", "infty": "oo", "%": "%", "colon": ":"},
    **{"setminus": "-", "backslash": "-", "neg": "-", "bullet": "*", "centerdot": "*", "pm": "±"},
    **{"langle": "⟨", "rangle": "⟩"},
    **{"land": "and", "wedge": "and", "cap": "and", "lor": "or", "vee": "or", "cup": "or"},
}
BRACKETS = {"lbrace": "{", "rbrace": "}", "{": "{", "}": "}", "lbrack": "[", "rbrack": "]"}
BRACKETS |= {"lfloor": "⌊", "rfloor": "⌋", "lceil": "⌈", "rceil": "⌉"}

TRANSPARENT_ENVIRONMENTS = _words(
    "align aligned alignat alignedat flalign eqnarray equation gather gathered multline multlined "
    "split displaymath math dmath IEEEeqnarray"
)
TABLES = _words("array cases dcases rcases matrix pmatrix bmatrix vmatrix smallmatrix")

TYPED_DIRECTLY = {letter: f"\\{word}" for letter, word in GREEK.items()} | {
    **{"µ": r"\mu", "ϕ": r"\phi", "ϵ": r"\epsilon", "∝": r"\propto", "≈": r"\approx"},
    **{"∼": r"\sim", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "∈": r"\in", "∞": r"\infty"},
    **{"∑": r"\sum", "∏": r"\prod", "∫": r"\int", "…": r"\dots", "→": r"\to", "⇒": r"\implies"},
    **{"∂": r"\partial", "ℓ": r"\ell", "√": r"\sqrt", "±": r"\pm"},
}

LATIN_LOOKALIKES = {
    f"\\{GREEK[greek]}": latin
    for greek, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)
}
"""TeX has no commands for these Greek letters."""
