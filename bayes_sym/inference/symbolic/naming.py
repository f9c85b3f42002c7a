"""Abbreviations: a posterior's parameters are the prior's, with hats."""

from collections.abc import Sequence, Set
from itertools import count

from sympy import Expr, Mul, S

from bayes_sym.algebra.nodes import Element, Explicit, Inverse, Label, Named, Plate, Sum, owner
from bayes_sym.algebra.rational import factors, product, separate
from bayes_sym.algebra.traversal import contains, free, size
from bayes_sym.families.family import Distribution
from bayes_sym.inference.recognition import Naming
from bayes_sym.inference.request import Request
from bayes_sym.numeric.binding import worked_out

SHORT = 14
"""A formula up to this size is named only after a parameter of the user's."""

_LETTERS = {
    "mean": "m",
    "location": "m",
    "var": "v",
    "sd": "s",
    "precision": "lambda",
    "df": "nu",
    "cov": "S",
    "shape": "a",
    "rate": "b",
    "scale": "s",
    "minimum": "c",
    "success": "p",
    "failure": "q",
}


class Names:
    def __init__(self, request: Request) -> None:
        self._given = request.names
        self._taken = {*request.graph.names, *(owner(named.args[0]).name for named in self._given.values())}

    def name(self, stem: str, value: Expr, plates: Sequence[Plate] = (), accent: str = "_hat") -> Expr:
        if not free(value):
            if value.is_commutative:
                return value
            if not contains(numbers := worked_out(value), Inverse):
                return numbers
        if (stem, value) not in self._given:
            texts = (f"{stem}{f'_{number}' * (number > 1)}{accent}" for number in count(1))
            self._taken.add(text := next(text for text in texts if text not in self._taken))
            indices = [plate.variable for plate in plates if plate.variable in free(value)]
            self._given[stem, value] = Named(
                Element(Label(text), *indices) if indices else Label(text), value
            )
        return self._given[stem, value]

    def after(self, prior: Distribution | None, latents: Set[Expr], plates: Sequence[Plate]) -> Naming:
        """Of a parameter such as `(κ + N) τ`, only the factor that is free of latent variables is named."""

        def naming(keyword: str, value: Expr) -> Expr:
            fixed, moving = _parted(value, latents)
            old = _parted(prior.arguments.get(keyword, S.One), latents)[0] if prior else S.One
            base, power = old.as_base_exp() if old.is_commutative else (old, S.One)
            base = owner(base)
            if fixed == old or fixed.is_Atom or isinstance(fixed, Named):
                return value
            if base.is_Symbol and abs(power) == 1 and base.is_commutative == fixed.is_commutative:
                return self.name(base.name, fixed**power, plates) ** power * moving
            if size(fixed) <= SHORT and not contains(fixed, (Explicit, Sum, Inverse)):
                return value
            letter = _LETTERS.get(keyword, keyword)
            is_matrix = not fixed.is_commutative and keyword in ("precision", "scale")
            return self.name(letter.capitalize() if is_matrix else letter, fixed, plates) * moving

        return naming


def _parted(value: Expr, latents: Set[Expr]) -> tuple[Expr, Expr]:
    if latents.isdisjoint(free(value)):
        return value, S.One
    fixed, moving = separate(product(*factors(value)) if value.is_commutative else value, frozenset(latents))
    is_plain = not any(part.as_base_exp()[0].is_Add for part in Mul.make_args(moving))
    return (fixed, moving) if is_plain and (fixed.is_commutative or moving.is_commutative) else (S.One, value)
