"""Results as text, LaTeX, Markdown, HTML, PDF and JSON. Importing the package loads no SymPy."""
