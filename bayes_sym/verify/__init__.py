"""Verdicts with their evidence: proof, tests at points, witnesses and repairs."""
