"""The same formulas in statistics, in the posterior's parameters and in log space."""
