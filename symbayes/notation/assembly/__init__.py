"""From the trees of a file's laws, values and conditions to a validated problem."""
