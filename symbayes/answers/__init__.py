"""From questions to checked results."""
