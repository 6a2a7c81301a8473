"""The validated problem. Python and the notation both build it."""
