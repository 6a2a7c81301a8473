"""Whether a link holds: at one point, at all those of a tier, and in every tier."""
