"""Factors, elimination rules, recognition and tables."""
