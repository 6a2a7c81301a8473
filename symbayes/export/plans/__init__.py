"""From formulas to a program in no language."""
