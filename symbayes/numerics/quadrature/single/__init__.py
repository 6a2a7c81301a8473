"""One variable, to eight digits or more, with high precision where floats fail.

`integrate` finds the `landmarks`, tests the `tails`, makes a `scan` for peaks, and sums panels.
A `law` reads probabilities, quantiles, `modes` and `regions` off the running total, its `table`.
"""
