"""The self-check: results beside numbers that come from the model alone."""
