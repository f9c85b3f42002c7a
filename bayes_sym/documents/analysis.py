"""The meaning of sums, integrals, limits, derivatives and named functions."""

from collections.abc import Callable
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol, Tuple, log

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Applied, AtMost, Element, Less, Whole
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.documents.arithmetic import add, function, logarithm, multiply, negative, reciprocal, scalar
from bayes_sym.documents.derivatives import differentiated, slope_by_member
from bayes_sym.documents.lowering import Doubt, Lowering, members
from bayes_sym.documents.notation import letter, spelled
from bayes_sym.families.family import Distribution
from bayes_sym.syntax.latex.trees import (
    Apply,
    Big,
    Raised,
    is_operation,
    mentions,
    number,
    operation,
    root,
    substituted,
)
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Call, Index, Name, Relation, Tree
from bayes_sym.verify.claim import written
from bayes_sym.verify.nodes import Approach, Slope, Tally, Total

REAL = Doubt("integrals are worked out", 2)
RANGE = Doubt("the range of an integral", 3)
LINE = (S.NegativeInfinity, S.Infinity)


def _sigmoid(x: Expr) -> Expr:
    return reciprocal(add(S.One, function(sympy.exp, negative(x))))


def _normal_cdf(x: Expr) -> Expr:
    return multiply(S.Half, function(sympy.erfc, multiply(-1 / sympy.sqrt(2), x)))


_NAMED: dict[tuple[str, int], Callable[..., Expr]] = {
    ("Gamma", 1): nodes.Gamma,
    ("B", 2): nodes.BetaFunction,
    ("Beta", 2): nodes.BetaFunction,
    ("B", 3): lambda x, a, b: multiply(nodes.BetaFunction(a, b), nodes.BetaI(a, b, x)),
    ("psi", 1): nodes.Digamma,
    ("Phi", 1): _normal_cdf,
    ("sigma", 1): _sigmoid,
    ("sigmoid", 1): _sigmoid,
    ("logit", 1): lambda p: logarithm(multiply(p, reciprocal(add(S.One, negative(p))))),
    ("erf", 1): lambda x: function(sympy.erf, x),
    ("erfc", 1): lambda x: function(sympy.erfc, x),
    ("max", 2): nodes.Max,
    ("min", 2): nodes.Min,
}


class Analysis(Lowering):
    def apply(self, tree: Apply) -> Expr:
        head, written_arguments = tree.head, tree.arguments + tree.given
        if letter(head) in ("1", "I") and isinstance(tree.arguments[0], Relation):
            return nodes.Indicator(nodes.And(*map(self.condition, tree.arguments)))
        arguments = list(map(self._argument, written_arguments))
        named = _NAMED.get((head.text, len(arguments))) if isinstance(head, Name) else None
        if named and all(isinstance(own, Expr) and own.is_commutative for own in arguments):
            return named(*arguments)
        if (
            root(head) == "diag"
            and len(arguments) == 1
            and nodes.columns(arguments[0]) == 1 != nodes.rows(arguments[0])
        ):
            return nodes.Diag(arguments[0])
        name, indices = self.notation.split(head)
        result = Applied.of(name, [*map(self.value, indices), *arguments])
        self.shown.setdefault(result, written(tree.span))
        return result

    def _argument(self, tree: Tree) -> Expr:
        return Tuple(*map(self.value, tree.operands)) if isinstance(tree, Relation) else self.value(tree)

    def primed(self, tree: Apply) -> Expr:
        """`f'(a)`."""
        if len(tree.arguments) != 1:
            raise BayesSymError("cannot tell what a prime differentiates by")
        variable = Name(tree.span, f"t:{tree.primes}")
        inner = replace(tree, arguments=(variable,), primes=tree.primes - 1)
        return self._slope(inner, variable, tree.arguments[0])

    def call(self, tree: Call) -> Expr:
        if tree.function != "diff":
            return super().call(tree)
        body, variable = tree.arguments
        if not root(variable):
            own = self._inside_of(variable, body)
            rise, run = (self.call(replace(tree, arguments=(part, own))) for part in tree.arguments)
            return multiply(rise, reciprocal(scalar(run)))
        inner = differentiated(body)
        # In `dL(\hat\mu)/d\mu`, the estimate is where the derivative is taken.
        if isinstance(inner, Apply) and not mentions(inner, variable):
            for place in inner.arguments:
                place = place.operands[0] if is_operation(place, "^") else place
                if letter(place) == letter(variable):
                    return self._slope(substituted(body, {place: variable}), variable, place)
        return self._slope(body, variable, variable)

    def _slope(self, body: Tree, variable: Tree, place: Tree) -> Expr:
        assert isinstance(variable, Name | Index)
        own = self.name(variable)
        if isinstance(own, Element) and place == variable and _is_summed(own, whole := self.value(body)):
            return slope_by_member(whole, own)
        with self.binding(variable) as symbol:
            formula = self.value(body)
        if symbol not in free(formula):
            raise BayesSymError(f"cannot tell how {written(body.span)} depends on {written(variable.span)}")
        if isinstance(own, Element) and any(
            map(free, (i for m in members(formula, own.base) for i in m.indices))
        ):
            raise BayesSymError("cannot differentiate by one member of a family")
        return Slope(formula, symbol, self.value(place), S.Zero)

    def big(self, tree: Big) -> Expr:
        if tree.operator in ("argmax", "argmin", "max", "min"):
            raise BayesSymError("cannot work out a maximum or a minimum")
        if tree.operator == "int" and tree.variable and not root(tree.variable):
            return self.big(self._substituted(tree, tree.variable))
        variable = tree.variable or self._unnamed(tree)
        ends = [scalar(self.value(end)) for end in (tree.low, tree.high) if end]
        if tree.operator == "between":
            high, low = (self._at(tree.body, variable, end) for end in ends[::-1])
            return add(high, negative(low))
        with self.binding(variable) as symbol:
            body = self.value(tree.body)
        if tree.operator == "lim":
            if not ends:
                raise BayesSymError("this limit does not say where to")
            return Approach(body, symbol, ends[0], S.Zero)
        if tree.operator == "int":
            return Total(body, symbol, *ends) if ends else self.total(body, symbol, continuous=True)
        if len(ends) < 2:
            if variable not in self.notation.ranges and not _is_subscript(variable, tree.body):
                if tree.operator == "prod" or ends:
                    raise BayesSymError("cannot tell what this runs over")
                return self.total(body, symbol, continuous=False)
            low, high = self.range(variable)
            ends = [ends[0] if tree.low else low, ends[0] if tree.high else high]
        if not symbol.is_commutative:
            raise BayesSymError("cannot tell what this runs over")
        return (
            nodes.Sum(body, symbol, *ends)
            if tree.operator == "sum"
            else nodes.Product(scalar(body), symbol, *ends)
        )

    def _substituted(self, tree: Big, differential: Tree) -> Big:
        """`d(z + m)` is `dz`, times the derivative by `z`."""
        variable = self._inside_of(differential, tree.body)
        if tree.low is None and is_operation(differential, "^"):  # over all the values of a variance
            if not self.choose(REAL):
                return replace(tree, variable=variable)
            tree = replace(tree, low=number(0, tree), high=Name(tree.span, "\\infty"))
        slope = Call(differential.span, "diff", (differential, variable))
        return replace(tree, body=operation("*", tree.body, slope), variable=variable)

    def _inside_of(self, differential: Tree, body: Tree) -> Tree:
        """The name that varies in `d\\sigma^2` or `d(z + m)`."""
        names = set(_names(differential))
        used = {own for own in names if mentions(body, own)}
        for likely in (names, used & self.notation.summed, {own for own in used if letter(own) in "tuxyz"}):
            if len(likely) == 1:
                return likely.pop()
        raise BayesSymError(f"cannot take {written(differential.span)} for a variable")

    def range(self, index: Tree) -> tuple[Expr, Expr]:
        if index in self.notation.ranges:
            low, high = (scalar(self.value(end)) for end in self.notation.ranges[index])
            return low, high
        return S.One, self.length(self.shapes.group(("terms", spelled(index))))

    def _unnamed(self, tree: Big) -> Tree:
        """The variable of `[F]_a^b` is the one that the section integrates over."""
        found = [variable for variable in self.notation.summed if mentions(tree.body, variable)]
        if tree.operator != "between" or len(found) != 1:
            raise BayesSymError("cannot tell what this runs over")
        return found[0]

    def _at(self, body: Tree, variable: Tree, end: Expr) -> Expr:
        with self.binding(variable) as symbol:
            return Approach(self.value(body), symbol, end, S.Zero)

    def total(self, body: Expr, symbol: Symbol, continuous: bool) -> Expr:
        """Over all the values of a variable. To work it out, they must be told from the formula."""
        if not self.choose(REAL):
            return Tally(body, symbol, *LINE)
        laws = [own for own in walk(body) if isinstance(own, Distribution) and own.point == symbol]
        if laws:
            support = conjuncts(laws[0].fill(laws[0].family.support))
            bounds = [own.args for own in support if isinstance(own, Less | AtMost)]
            low = next((own for own, other in bounds if other == symbol), LINE[0])
            high = next((other for own, other in bounds if own == symbol), LINE[1])
            return (nodes.Sum if Whole(symbol) in support else Total)(body, symbol, low, high)
        if not continuous:
            raise BayesSymError("cannot tell what this sum runs over")
        bases = (
            own.args[0]
            for own in walk(body)
            if isinstance(own, log) or (own.is_Pow and not own.exp.is_Integer)
        )
        positive = {base.is_Add for base in bases if free(base) == {symbol}}
        likeliest = 2 if True in positive else len(positive)
        ranges = (LINE, (S.Zero, S.Infinity), (S.Zero, S.One))
        return Total(body, symbol, *ranges[(likeliest + (self.choose(RANGE) or 0)) % 3])


def _is_summed(member: Element, formula: Expr) -> bool:
    """Whether a sum or a product in the formula runs over this member's family."""
    loops = (part for part in walk(formula) if isinstance(part, nodes.Sum | nodes.Product))
    return any(loop.index in free(own) for loop in loops for own in members(loop.body, member.base))


def _names(tree: Tree) -> list[Tree]:
    return [tree] if root(tree) else [own for child in tree.children() for own in _names(child)]


def _is_subscript(variable: Tree, body: Tree) -> bool:
    indices = (index for part in body.walk() if isinstance(part, Index) for index in part.indices)
    return any(mentions(index.label if isinstance(index, Raised) else index, variable) for index in indices)
