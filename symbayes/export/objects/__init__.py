"""Functions and SciPy distributions for use in this process."""
