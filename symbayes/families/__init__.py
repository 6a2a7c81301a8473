"""The families of distributions, one to a file."""
