"""From results to a document. All the wording is here."""
