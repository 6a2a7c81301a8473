"""A document, written out in each format."""
