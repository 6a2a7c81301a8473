"""Right answers rewritten into equal forms, and changed into unequal ones: are the verdicts true?

Each model's posterior is written here as a textbook gives it. Before a claim counts, its truth is
confirmed with no help from symbayes: by Python's own arithmetic on the claim's formulas, against
a sum of prior times likelihood over a grid.
"""
