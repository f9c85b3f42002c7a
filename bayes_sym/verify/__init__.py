"""Proof, refutation and repairs."""
