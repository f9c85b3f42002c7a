"""The families of distributions, each declared once. Where two fit one density, the earlier one names it."""

from bayes_sym.families import continuous, discrete, multivariate

__all__ = ["continuous", "discrete", "multivariate"]
