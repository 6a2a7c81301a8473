"""From characters to syntax trees. Nothing here knows what a name means."""
