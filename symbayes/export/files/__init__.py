"""Source files that stand alone: modules and queries."""
