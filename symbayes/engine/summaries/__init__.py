"""Closed forms for expectations, probabilities, peaks and limits under one law."""
