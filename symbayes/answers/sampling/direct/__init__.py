"""Independent draws from a law, given the values of its parameters."""
