"""The line of the user's text that an error points at."""

import re

from symbayes.errors import SymbayesError
from symbayes.render.formats.escaping import visible
from symbayes.render.formula.linear import columns

_WIDTH, _AFTER_THE_CARET = 72, 20


def excerpt(text: str, error: SymbayesError) -> tuple[str, int] | None:
    """The line, cut down to what is near the fault, and how many cells come before the fault."""
    lines = re.split("\r\n?|\n", text)
    if not error.line or error.line > len(lines) or not lines[error.line - 1].strip():
        return None
    line = lines[error.line - 1]
    caret = error.column - 1 if error.column else len(line) - len(line.lstrip())
    start = max(0, caret - _WIDTH + _AFTER_THE_CARET)
    before = "…" * bool(start) + visible(line[start:caret])
    after = visible(line[caret : start + _WIDTH]) + "…" * (len(line) > start + _WIDTH)
    return before + after, columns(before)
