"""Draws from a posterior, and summaries made from them. It loads NumPy, so import it late.

`posterior` chooses how each unknown is drawn: by `direct` where its law is known, and by `chains`
where it is not. Both compute their formulas on a `compiler`.
"""

from symbayes.answers.sampling.draws import Draws
from symbayes.answers.sampling.summaries import draws_of, mean, quantile

__all__ = ["Draws", "draws_of", "mean", "quantile"]
