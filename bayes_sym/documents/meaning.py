"""The meaning of probabilities, expectations and named densities.

All come down to the joint distribution of some outcomes, so the rules of probability hold by algebra.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from sympy import Expr, S, Symbol, Tuple

from bayes_sym.algebra.nodes import Array, Label, Zeros, rows
from bayes_sym.algebra.rational import order
from bayes_sym.algebra.traversal import free
from bayes_sym.documents.analysis import Analysis
from bayes_sym.documents.arithmetic import (
    Misfit,
    add,
    logarithm,
    multiply,
    negative,
    power,
    reciprocal,
    scalar,
    transpose,
)
from bayes_sym.documents.lowering import Doubt
from bayes_sym.documents.notation import (
    Outcome,
    Probability,
    family_of,
    letter,
    moment,
    random_variable,
    spelled,
    subject_of,
)
from bayes_sym.families.family import FAMILIES, Family
from bayes_sym.syntax.latex.trees import Apply, is_operation, root
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Index, Name, Relation, Tree
from bayes_sym.verify import nodes as open_nodes
from bayes_sym.verify.claim import written

MAX_RANDOM = 4
"""Random variables under one expectation."""
MAX_EVENTS = 64
"""Terms of an inclusion and exclusion."""

NORMALISED = Doubt("an expectation's weight has the total 1", 2)
GUESSED = "a moment holds no letter that is known to be random"
DISCRETE = Doubt("a uniform distribution is over whole numbers", 2)
_MULTIVARIATE = {"Normal": "MultivariateNormal", "StudentT": "MultivariateT"}

Events = Counter[frozenset[Expr]]
"""An indicator, as a polynomial in those of outcomes."""


class Meaning(Analysis):
    def apply(self, tree: Apply) -> Expr:
        if tree.primes:
            return self.primed(tree)
        if name := family_of(tree):
            return self._density(tree, name)
        if probability := self.notation.probability(tree):
            result = self._probability(probability)
        elif moment(tree):
            result = self._moment(tree)
        elif "KL" in spelled(tree.head).replace("_", "") and (divergence := self._divergence(tree)):
            result = divergence
        else:
            return super().apply(tree)
        self.shown.setdefault(result, written(tree.span))
        return result

    def _probability(self, probability: Probability) -> Expr:
        measure, subjects, given = probability
        return self._ratio(measure, list(map(self._events, subjects)), list(map(self._events, given)))

    def _ratio(self, measure: str, subjects: list[Events], given: list[Events]) -> Expr:
        def joint(events: list[Events]) -> Expr:
            masses = (
                (weight, open_nodes.Joint.of(measure, sorted(outcomes, key=order)) if outcomes else S.One)
                for outcomes, weight in _all(events).items()
            )
            return add(*(mass if weight == 1 else multiply(S(weight), mass) for weight, mass in masses))

        return multiply(joint(subjects + given), reciprocal(joint(given))) if given else joint(subjects)

    def _events(self, outcome: Outcome) -> Events:
        tree, value = outcome
        if value is None:
            if is_operation(tree, "and", "or", "not"):
                parts = [self._events(self.notation.outcome(part)) for part in tree.operands]
                if tree.operator == "or":
                    return _not(_all(map(_not, parts)))
                return _all(parts) if tree.operator == "and" else _not(parts[0])
            if (opposite := _complemented(tree)) is not None:
                return _not(self._events(Outcome(opposite, None)))
        if root(tree) == "\\dots":
            raise BayesSymError("cannot tell what the dots stand for")
        name, indices = self.notation.split(tree) if isinstance(tree, Name | Index) else (spelled(tree), ())
        places = list(map(self.value, indices))
        if len(places) == 1 and (value is None or letter(tree) == "m"):
            # The classes `C_k` are the values of one variable.
            count = self.range(self.notation.index_of(tree))[1]
            return _only(open_nodes.Outcome(Label(name), places[0], count))
        variable = Tuple(Label(name), *places) if places else Label(name)
        if value is None:
            return _only(open_nodes.Outcome(variable, S.Zero, S.One))
        # In `p(y)`, the `y` is any value, whatever formula the text gives for the variable.
        is_any = (
            isinstance(value, Name | Index) and random_variable(value) == tree and value not in self.bound
        )
        return _only(
            open_nodes.Outcome(variable, self.meaning(value) if is_any else self.value(value), S.Zero)
        )

    def _moment(self, tree: Apply) -> Expr:
        kind = moment(tree)
        if len(tree.arguments) not in {"E": (1,), "Var": (1,), "Cov": (1, 2)}[kind or ""]:
            raise BayesSymError(f"cannot read {written(tree.head.span)} with these arguments")
        first, last = self.value(tree.arguments[0]), self.value(tree.arguments[-1])
        if kind == "E":
            return self._mean(first, tree)
        first, last = (add(own, negative(self._mean(own, tree))) for own in (first, last))
        return self._mean(multiply(first, transpose(last)), tree)

    def _mean(self, body: Expr, tree: Apply) -> Expr:
        marks = tree.head.indices if isinstance(tree.head, Index) else ()
        law = (
            marks[0].operands[-1] if marks and isinstance(marks[0], Relation) else marks[0] if marks else None
        )
        if isinstance(law, Apply) and (self.notation.probability(law) or family_of(law)):
            return self._weighted(body, law, list(map(subject_of, law.arguments)))
        if isinstance(law, Apply) and family_of(law, bare=True):
            point = tuple(self._random(body, tree, most=1))
            return (
                self._weighted(body, replace(law, arguments=point, given=law.arguments), point)
                if point
                else body
            )
        variables = self._random(body, tree, MAX_RANDOM)
        head = Name(tree.span, "q" if law and letter(law) in "qQ" else "p")
        if law and root(law) and letter(law) not in "pqPQ":
            variables = [
                own for own in variables if letter(own).lower() in (letter(m).lower() for m in marks)
            ] or variables
        values = tuple(Relation(own.span, (own, own), (Name(own.span, "="),)) for own in variables)
        given = tuple(
            Relation(own.span, (own, own), (Name(own.span, "="),)) if root(own) else own for own in tree.given
        )
        return self._weighted(body, Apply(tree.span, head, values, given), variables) if variables else body

    def _random(self, body: Expr, tree: Apply, most: int) -> list[Tree]:
        """The random variables of a formula that are not given."""
        fixed = {self.value(own) for own in tree.given if root(own)}
        found = [s for s in sorted(free(body) - fixed, key=order) if self.notation.is_random(s.name)]
        if len(found) > most or any(isinstance(own, Array) and own.depth for own in found):
            raise BayesSymError("this expectation is over too many variables")
        if not found:
            self.choose(GUESSED)
        self.variables.update((own.name, own) for own in found)
        return [Name(tree.span, own.name) for own in found]

    def _weighted(self, body: Expr, density: Apply, variables: Sequence[Tree]) -> Expr:
        with ExitStack() as stack:
            symbols = [stack.enter_context(self.binding(variable)) for variable in variables]
            weight = scalar(self.value(density))
        totals = [multiply(weight, body)]
        if family_of(density) and self.choose(NORMALISED):
            totals.append(weight)
        for symbol in symbols:
            totals = [self.total(total, symbol, continuous=True) for total in totals]
        return multiply(totals[0], *map(reciprocal, totals[1:]))

    def _divergence(self, tree: Apply) -> Expr | None:
        densities = tree.arguments + tree.given
        if len(densities) != 2 or not all(
            self.notation.probability(own) or family_of(own) for own in densities
        ):
            return None
        first, second = densities
        assert isinstance(first, Apply)
        variables = list(map(subject_of, first.arguments))
        with ExitStack() as stack:
            for variable in variables:
                stack.enter_context(self.binding(variable))
            body = logarithm(multiply(self.value(first), reciprocal(self.value(second))))
        return self._weighted(body, first, variables)

    def _density(self, tree: Apply, name: str) -> Expr:
        if tree.given and len(tree.arguments) == 1:
            point, parameters = self.value(tree.arguments[0]), tree.given
        else:
            point, parameters = None, tree.arguments
        values = list(map(self.value, parameters))
        if point is None:
            is_vector = name in _MULTIVARIATE and not values[-1].is_commutative
            point = Array("the point", rows(values[-1])) if is_vector else Symbol("the point")
            self.shown[point] = "the point"
        name = "DiscreteUniform" if name == "Uniform" and self.choose(DISCRETE) else name
        family = FAMILIES[name if point.is_commutative else _MULTIVARIATE.get(name, name)]
        forms = _forms(family, parameters)
        if not forms:
            raise BayesSymError(f"cannot read {family.name} with these arguments")
        form = forms[(self.choose(Doubt(f"the parameters of {name}", len(forms))) or 0) if forms[1:] else 0]
        arguments = dict(zip(form, values, strict=True))
        if family.name == "StudentT" and "scale" in arguments:
            arguments["scale"] = power(arguments["scale"], S.Half)
        for key, value in [("", point), *arguments.items()]:
            declared = family.keywords.get(key, family.point)
            if value.is_commutative != declared.is_commutative and value != 0:
                raise Misfit(f"an argument of {family.name} has the wrong shape")
            if value == 0 and not declared.is_commutative:
                arguments[key] = Zeros(rows(point), S.One)
        return family(point, arguments)


def _forms(family: Family, parameters: Sequence[Tree]) -> list[list[str]]:
    """The ways in which books list a family's parameters, the commonest first."""
    names = [parameter.name for parameter in family.parameters]
    forms = [names]
    # A square or an inverse in the last place of a Normal is a variance.
    if not (is_operation(parameters[-1], "^") and "mean" in names[:1]):
        forms += [[*names[:-1], other] for other in family.choices(family.parameters[-1])[1:]]
    if "df" in names[:1] and len(names) == 3:
        forms += [[*form[1:], "df"] for form in forms]
    elif "df" in names[:1]:
        forms.append(names[::-1])
    return [form for form in forms if len(form) == len(parameters)]


def _complemented(tree: Tree) -> Tree | None:
    """The `A` of `\\bar A` or `A^c`."""
    if is_operation(tree, "^") and root(tree.operands[1]) in ("c", "C"):
        return tree.operands[0]
    base = tree.base if isinstance(tree, Index) else tree
    if not (isinstance(base, Name) and base.text.endswith(":bar")):
        return None
    plain = replace(base, text=base.text.removesuffix(":bar"))
    return replace(tree, base=plain) if isinstance(tree, Index) else plain


def _only(outcome: Expr) -> Events:
    return Counter({frozenset([outcome]): 1})


def _not(events: Events) -> Events:
    result = Counter({frozenset[Expr](): 1})
    result.subtract(events)
    return result


def _all(parts: Iterable[Events]) -> Events:
    result = Counter({frozenset[Expr](): 1})
    for events in parts:
        product: Events = Counter()
        for ours, weight in result.items():
            for theirs, other in events.items():
                product[ours | theirs] += weight * other
        result = Counter({outcomes: weight for outcomes, weight in product.items() if weight})
        if len(result) > MAX_EVENTS:
            raise BayesSymError("this event is made of too many others")
    return result
