"""Bayesian algebra with every step shown and checked."""
