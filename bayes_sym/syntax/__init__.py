"""The `.bayes` and LaTeX grammars, which build one kind of tree; source spans and diagnostics."""
