"""Expressions, what is known of them, and their normal forms. Knows no probability."""
