"""Two variables, to six digits, in floats.

A `plane` is integrated by a `sweep` along many inner `lines` at once, and then along the outer one.
The result is a `grid`, from which a `pair` takes its summaries.
"""
