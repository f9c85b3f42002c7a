"""Numbers from formulas: the evaluator, quadrature, root isolation and the time budget."""
