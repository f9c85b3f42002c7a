"""Exact, step-by-step derivations for Bayesian probability."""
