"""LaTeX as statisticians write it: macros, then tokens, then chains of relations, then a tree for each side."""
