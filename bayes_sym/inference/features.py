"""What a kernel looks like, in the terms in which families differ: its statistics and their coefficients.

A polynomial inside a logarithm is made monic first, so that a parameter in it can be read off.
"""

from collections import Counter
from functools import reduce
from operator import mul
from typing import NamedTuple

from sympy import Add, Expr, S, log

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Abs, Det, Gamma, Inverse, columns, rows, shape
from bayes_sym.algebra.rational import expand, simplify
from bayes_sym.algebra.statistics import collect, logs, outer, polynomial
from bayes_sym.algebra.terms import Term, canonical, exponential, single
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free
from bayes_sym.algebra.words import determinant, inverse, spell, trace, transpose, words

MAX_REPEATS = 3


class Feature(NamedTuple):
    kind: object
    values: tuple[Expr, ...]
    """What sits inside the statistic, and last its coefficient."""


Powers = dict[Expr, Expr]


class Kernel(NamedTuple):
    """A formula as `constant` times the function that its features describe."""

    features: tuple[Feature, ...]
    scale: tuple[Term, ...]
    facts: Facts

    @property
    def constant(self) -> Expr:
        whole = reduce(mul, self.scale)
        return (Term(whole.number, whole.powers) * single(exponential(whole.exponent), self.facts)).formula


def describe(term: Term, variable: Expr, discrete: bool, facts: Facts) -> Kernel | None:
    """None if it has a part that no family could have. The facts include the variable's range."""
    if not variable.is_commutative:
        term = _shed_updates(term, variable, facts)
    constant, term = term.split(variable)
    statistics = collect(term.log, variable, facts)
    scale = [constant, Term(exponent=statistics.pop(S.One, S.Zero))]
    if not variable.is_commutative:
        read = _of_array
    elif discrete:
        return _of_counts(statistics, variable, scale, facts)
    else:
        read = _of_real
    features = []
    for statistic, coefficient in statistics.items():
        if (found := read(statistic, coefficient, variable, facts)) is None:
            return None
        features.append(found[0])
        scale.append(Term(powers=found[1]))
    return Kernel(tuple(features), tuple(scale), facts)


def _of_real(statistic: Expr, weight: Expr, variable: Expr, facts: Facts) -> tuple[Feature, Powers] | None:
    base, power = statistic.as_base_exp()
    if base == variable and variable not in free(power):
        return Feature("power", (power, weight)), {}
    if isinstance(statistic, Abs) and variable not in free(centre := variable - statistic.args[0]):
        return Feature("distance", (centre, weight)), {}
    if isinstance(base, log) and base.args[0] == variable and power == 2:
        return Feature("squared log", (weight,)), {}
    match polynomial(statistic.args[0], variable, facts) if isinstance(statistic, log) else None:
        case [shift, slope]:
            # Only a whole power makes sense of a negative base.
            side = facts.side(statistic.args[0]) or (0 if facts.whole(weight) else 1)
            if side:
                scale = {side * canonical(Abs(slope), facts): weight}
                return Feature("line", (simplify(-shift / slope), weight)), scale
        case [c, b, a] if facts.side(a) != -1 and (facts.side(a) or not facts.whole(weight)):
            centre = simplify(-b / (2 * a))
            return Feature("quadratic", (centre, simplify(c / a - centre**2), weight)), {a: weight}
    return None


def _of_counts(
    statistics: dict[Expr, Expr], variable: Expr, scale: list[Term], facts: Facts
) -> Kernel | None:
    """A power of a ratio, and gamma functions that rise or fall with the count. `k + c` is a ratio of two."""
    ratio = single(exponential(statistics.pop(variable, S.Zero)), facts).formula
    gammas: Counter[tuple[Expr, Expr]] = Counter()
    for statistic, weight in statistics.items():
        inner = statistic.args[0] if isinstance(statistic, log) else S.Zero
        line = polynomial(inner.args[0] if isinstance(inner, Gamma) else inner, variable, facts)
        if not line or len(line) != 2 or not weight.is_Integer or abs(weight) > MAX_REPEATS:
            return None
        shift, slope = line
        if isinstance(inner, Gamma) and abs(slope) == 1:
            gammas[slope, expand(shift)] += int(weight)
        elif slope.is_Rational and not isinstance(inner, Gamma):
            gammas[slope / abs(slope), expand(shift / abs(slope) + 1)] += int(weight)
            gammas[slope / abs(slope), expand(shift / abs(slope))] -= int(weight)
            scale.append(Term(abs(slope) ** weight))
        else:
            return None
    features = [
        gamma_feature(slope, shift, 1 if count > 0 else -1)
        for (slope, shift), count in gammas.items()
        for _ in range(abs(count))
    ]
    return Kernel((Feature("ratio", (ratio,)), *features), tuple(scale), facts)


def gamma_feature(slope: Expr | int, shift: Expr, power: int) -> Feature:
    """`Γ(slope · k + shift) ^ power`."""
    return Feature(("gamma", int(slope), power), (shift,))


def _of_array(statistic: Expr, weight: Expr, variable: Expr, facts: Facts) -> tuple[Feature, Powers] | None:
    plain = {variable: "value", Inverse(variable): "inverse", log(Det(variable)): "log determinant"}
    if columns(variable) == 1:
        plain = {variable: "value", outer(variable): "square", logs(variable): "logs"}
    if statistic in plain:
        return Feature(plain[statistic], (weight,)), {}
    found = collect(statistic.args[0], variable, facts) if isinstance(statistic, log) else {}
    if outer(variable) not in found or found.keys() - {S.One, variable, outer(variable)}:
        return None
    # As `floor · (1 + (v - centre)ᵀ form (v - centre))`.
    form = tidy(found[outer(variable)], facts)
    centre = tidy(-inverse(form) * found[variable] / 2, facts) if variable in found else zeros(variable)
    floor = tidy(found.get(S.One, S.Zero) - trace(transpose(centre) * form * centre), facts)
    if floor == 0:
        return None
    return Feature("quadratic form", (centre, form / floor, weight)), {floor: weight}


def zeros(like: Expr) -> Expr:
    return spell({}, shape(like))


def _shed_updates(term: Term, variable: Expr, facts: Facts) -> Term:
    """The determinant lemma: `det(A + c u uᵀ) = det A · (1 + c uᵀ A⁻¹ u)`, where only `u` holds the variable."""
    for base, power in term.powers.items():
        if isinstance(base, Det) and base.args[0].is_Add and columns(variable) == 1:
            moving = Add(*(part for part in base.args[0].args if variable in free(part)))
            if moving == 0 or (fixed := base.args[0] - moving) == 0:
                continue
            found = list(words(moving, frozenset()).items())
            if len(found) == 1 and len(word := found[0][0]) == 2 and rows(word[1]) == 1:
                inner = 1 + found[0][1] * trace(word[1] * inverse(fixed) * word[0], frozenset())
                opened = single(determinant(fixed, frozenset()) ** power, facts) * Term(powers={inner: power})
                return _shed_updates(term / Term(powers={base: power}) * opened, variable, facts)
    return term
