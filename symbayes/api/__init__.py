"""The Python face: SymPy expressions go in, and come back in the user's own symbols."""
