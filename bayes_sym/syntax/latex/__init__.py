"""LaTeX as statisticians write it: macros, tokens, chains of relations, then a tree for each side."""
