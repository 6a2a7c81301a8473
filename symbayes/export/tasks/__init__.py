"""What each function is to compute and to check, as formulas."""
