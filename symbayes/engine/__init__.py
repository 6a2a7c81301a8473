"""Kernels, recognition and elimination, with each step recorded as data."""
