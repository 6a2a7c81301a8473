"""How each language spells a plan."""
