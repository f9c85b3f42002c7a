"""One spelling for each name."""

import unicodedata

_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_SMALL = dict(zip(_NAMES.split(), "αβγδεζηθικλμνξοπρστυφχψω", strict=True))

GREEK = _SMALL | {name.title(): letter.upper() for name, letter in _SMALL.items()}
"""The letter for each name."""

_SPELLED = str.maketrans({letter: name for name, letter in GREEK.items()} | {"∞": "oo"})


def normalise(name: str) -> str:
    """`λ_μ` is `lambda_mu`. A word in Greek stays as it is."""
    if name.isascii():
        return name
    parts = unicodedata.normalize("NFKC", name).split("_")
    return "_".join(
        part.translate(_SPELLED) if len(part.rstrip("0123456789'")) == 1 else part for part in parts
    )
