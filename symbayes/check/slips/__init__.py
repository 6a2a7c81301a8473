"""The common mistake that explains a wrong link."""
