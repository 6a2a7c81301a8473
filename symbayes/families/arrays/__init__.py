"""Families of vectors and of matrices."""
