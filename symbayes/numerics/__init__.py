"""Numbers from formulas: the independent check on the engine, and quadrature."""
