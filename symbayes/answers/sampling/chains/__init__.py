"""Markov chains, for the unknowns that can be neither eliminated nor tabulated."""
