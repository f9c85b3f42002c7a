"""The few things that are taken from a section's words. They excuse steps; none makes a step wrong."""

import re
from collections.abc import Sequence

from bayes_sym.documents.statements import Statement
from bayes_sym.syntax.latex.macros import spell

_CUES = {
    "independent": r"ind[eéi]pend|\bi\.?i\.?d\b|uncorrelated|unabhängig|独立|독립|независим",
    "symmetric": r"s[iy]m?m[eé]tr|positive?[ -]*(semi-?)?definit|projection|idempot|hessian"
    "|対称|对称|正定|대칭|симметр",
    "special matrices": r"idempot|proje[ck]t|hat matrix|orth?o[gn]o|unitar|commut|diagonal"
    "|直交|正交|射影|投影|冪等",
    "rescaled": r"up to|(constant|common|overall) (factor|multiple)|proportional|absorb|\bdrop|ignor|\bomit"
    "|rescal|negative|minus|bis auf|定数倍",
    "solving": r"\bsolv|solution|\broots?\b|intersect|\bmeets?\b|\blös|résou|を解",
    "binary": r"binary|binär|indicator|bernoulli|one-hot|二値|二值",
}
_PATTERNS = {name: re.compile(words, re.IGNORECASE) for name, words in _CUES.items()}
_LINK = re.compile(r"\]\([^()]*\)")


def topics(statements: Sequence[Statement]) -> set[str]:
    formulas = dict.fromkeys(own.formula for own in statements)
    words = _LINK.sub("", " ".join(formula.lead + " " + formula.tail for formula in formulas))
    found = {name for name, pattern in _PATTERNS.items() if pattern.search(words)}
    return found | {"binary" for formula in formulas if "\\{0,1\\}" in spell(formula.tokens)}
