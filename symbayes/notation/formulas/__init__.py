"""From a syntax tree to an expression, a question or a distribution, in a model's names."""
