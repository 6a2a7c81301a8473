"""Where a claim is tried, and the values that are found there."""
