"""Draws from a posterior, and summaries made from them. It loads NumPy, so import it late."""

from symbayes.answers.sampling.draws import Draws
from symbayes.answers.sampling.problems import draw, sample
from symbayes.answers.sampling.summaries import draws_of, mean, quantile

__all__ = ["Draws", "draw", "draws_of", "mean", "quantile", "sample"]
