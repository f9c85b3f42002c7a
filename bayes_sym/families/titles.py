"""Families' names in running text."""

import re


def spelled(words: str) -> str:
    """`a InverseGamma density` is an Inverse Gamma density, and `StudentT` is Student t."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])(?!Py)", " ", words).replace("Log ", "Log-")
    return re.sub(r"\ba (?=[AEIO])", "an ", re.sub(r" T\b", " t", words))
