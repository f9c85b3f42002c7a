"""From the symbols of one side of a relation to its tree.

Notation leaves things open: how far `\\log`, `\\prod` and `/` reach. Each such doubt has a usual reading and
others, and `readings` returns a tree for each, so that the judge can give the author the benefit of it.
"""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import takewhile

from bayes_sym.syntax.latex.atoms import Atoms, Vocabulary
from bayes_sym.syntax.latex.dots import close_dots
from bayes_sym.syntax.latex.macros import Token
from bayes_sym.syntax.latex.trees import Big, is_call, mentions, root
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Call, Index, Name, Number, Operation, Relation, Tree

_BIG = {"\\sum": "sum", "\\prod": "prod"} | {name: name for name in ("lim", "argmax", "argmin", "max", "min")}
_INTEGRALS = {"\\int": 1, "\\iint": 2, "\\iiint": 3}
_PREFIX = {
    "exp",
    "log",
    "ln",
    "sin",
    "cos",
    "tan",
    "arctan",
    "tanh",
    "sinh",
    "cosh",
    "det",
    "tr",
    "Tr",
    "trace",
}
_USUAL_INDICES = "ijnktmdl"


def readings(tokens: list[Token], vocabulary: Vocabulary) -> list[Tree]:
    """The usual reading first. Raises a `BayesSymError` if even that cannot be had."""
    usual = Parser(tokens, vocabulary, {})
    found = [usual.whole()]
    for doubt, count in usual.doubts.items():
        for choice in range(1, count):
            try:
                other = Parser(tokens, vocabulary, {doubt: choice}).whole()
            except BayesSymError:
                continue
            if other not in found:
                found.append(other)
    return found


class Parser(Atoms):
    def __init__(self, tokens: list[Token], vocabulary: Vocabulary, choices: Mapping[str, int]) -> None:
        super().__init__(tokens, vocabulary, choices)
        self.indices: list[Tree | None] = []

    def part(self, tokens: list[Token]) -> Parser:
        inner = Parser(tokens, self.vocabulary, self.choices)
        inner.doubts, inner.depth, inner.differentials = self.doubts, self.depth, self.differentials
        inner.integrals = self.integrals
        return inner

    def expression(self) -> Tree:
        start = self.place
        terms: list[Tree] = []
        while not terms or self.peek() in ("+", "-"):
            terms.append(self.signed())
            if self.at_ends():
                self.place += 1
                first = 0 if self.choose("evaluated terms", 2) else -1
                terms[first:] = [self.between(self.join("+", terms[first:], start), *self.limits(), start)]
        tree = self.join("+", close_dots("sum", self._extend_sums(terms)), start)
        if self.peek() in ("\\over", "\\choose"):
            is_quotient, below = self.take().text == "\\over", self.expression()
            span = self.since(start)
            return self.quotient(tree, below, span) if is_quotient else Call(span, "binomial", (tree, below))
        return tree

    def _extend_sums(self, terms: list[Tree]) -> list[Tree]:
        """In `\\sum_i a_i + b_i`, the second term belongs to the sum, since it holds the index."""
        for place, term in enumerate(terms[:-1]):
            path = [term]
            while isinstance(path[-1], Operation) and path[-1].operator in ("neg", "*"):
                path.append(path[-1].operands[-1])
            big = path[-1]
            if not (isinstance(big, Big) and big.operator == "sum" and big.variable):
                continue
            last = max(
                (k for k in range(place + 1, len(terms)) if mentions(terms[k], big.variable)), default=0
            )
            if last and not self.choose("extent", 2):
                inner = self._extend_sums([big.body, *terms[place + 1 : last + 1]])
                grown: Tree = replace(big, body=Operation(big.span.to(terms[last].span), "+", tuple(inner)))
                for outer in reversed(path[:-1]):
                    assert isinstance(outer, Operation)
                    grown = replace(outer, operands=(*outer.operands[:-1], grown))
                return [*terms[:place], grown, *self._extend_sums(terms[last + 1 :])]
        return terms

    def signed(self) -> Tree:
        start, negative = self.place, False
        while self.peek() in ("+", "-"):
            negative ^= self.take().text == "-"
        term = self.term()
        return Operation(self.since(start), "neg", (term,)) if negative else term

    def term(self) -> Tree:
        start = self.place
        return self.join("*", close_dots("prod", [factor for factor, _ in self.factors()]), start)

    def factors(self) -> list[tuple[Tree, int]]:
        """The factors of a product, each with the place where it ends."""
        found = [(self.factor(), self.place)]
        while True:
            start, operator = self.place, self.peek() if self.peek() in ("*", "/") else ""
            self.place += bool(operator)
            if self._rebinds() or not (self.at_factor() or (operator and self.peek() == "-")):
                self.place = start if self._rebinds() or operator != "*" else self.place
                return found
            negative = self.accept("-")
            factor = self.factor()
            if not operator and _is_mixed(found[-1][0], factor) and self.choose("mixed number", 2):
                factor = Operation(self.since(start), "+", (found.pop()[0], factor))
            if operator == "/" and self._at_run() and self.choose("slash", 2) == isinstance(factor, Number):
                # `a/bc` is usually a/(bc), but `1/2 x` is half of x.
                factor = self.run(factor, start + 1)
            if operator == "/" and self.peek() == "*" and self.choose("slash over dots", 2):
                self.place += 1
                factor = self.join("*", [factor, self.term()], start + 1)
            if negative:
                factor = Operation(self.since(start), "neg", (factor,))
            found.append(
                (Operation(self.since(start), "inv", (factor,)) if operator == "/" else factor, self.place)
            )

    def _rebinds(self) -> bool:
        """Whether a sum or product starts here whose index is in use, and so ends that one's reach."""
        if not self.indices or self.peek() not in ("\\sum", "\\prod"):
            return False
        index = self.peek(2 + (self.peek(2) == "{")) if self.peek(1) == "_" else None
        return index is None or any(known is None or root(known) == index for known in self.indices)

    def _at_run(self) -> bool:
        stops = self.peek() in _BIG or self.peek() in _INTEGRALS or self.peek() in _PREFIX
        return self.at_factor() and not stops

    def run(self, first: Tree, start: int) -> Tree:
        """A factor and those set straight after it."""
        found = [first]
        while self._at_run():
            found.append(self.factor())
        return self.join("*", found, start)

    def factor(self) -> Tree:
        with self.nested():
            text = self.peek()
            if text == "arg" and self.peek(1) in ("max", "min"):
                self.place += 1
                return self._big("arg" + self.peek())
            if text in _BIG and (text[0] == "\\" or self.peek(1) == "_"):
                return self._big(_BIG[text])
            if text in _INTEGRALS:
                return self._integral()
            if text in _PREFIX:
                return self._function()
            return self.derivative() or self.scripted()

    def _function(self) -> Tree:
        start, name = self.place, self.take().text
        base, power = (None if part is None else self.part(part).whole() for part in self.limits())
        name = {"ln": "log", "Tr": "tr", "trace": "tr"}.get(name, name)
        inside = self.place
        if self.peek() in ("(", "[", "\\{", "{"):
            argument = self.atom()
            if self.peek() in ("^", "!") and self.choose("function's power", 2) == (
                name not in ("log", "det")
            ):
                argument = self.scripts(argument, inside)
        else:
            argument = self.signed() if self.peek() == "-" else self.factor()
        if name == "log" and self.at_factor():
            reach = self.choose("logarithm", 3)
            bracketed = self.tokens[inside].text in ("(", "[", "\\{", "{", "\\frac", "|")
            if reach == 2 or (self._at_run() and reach == (bracketed or self.peek() in ("(", "["))):
                argument = self.run(argument, inside)
            if reach == 2 and self.accept("*"):
                argument = self.join("*", [argument, self.term()], inside)
        elif self.tokens[inside].text not in ("(", "[", "\\{", "{") and self._at_run():
            argument = argument if self.choose("function", 2) else self.run(argument, inside)
        span = self.since(start)
        tree: Tree = Call(span, name, (argument,))
        if base is not None:
            tree = self.quotient(tree, Call(span, name, (base,)), span)
        if power is not None and not isinstance(power, Number):
            raise self.unknown(self.tokens[start])
        return self.scripts(tree if power is None else Operation(span, "^", (tree, power)), start)

    def _big(self, operator: str) -> Tree:
        start = self.place
        self.take()
        below, above = self.limits()
        ranges = self.part(below).arguments() if below else ()
        high = self.part(above).whole() if above else None
        bound = [self._bound(item, operator, high) for item in ranges] or [(None, None, high)]
        if len(ranges) > 1 and bound[-1][1] is not None:
            bound = [(variable, bound[-1][1] if low is None else low, top) for variable, low, top in bound]
        self.indices.append(bound[0][0])
        inside = self.place
        factors = [(self.signed(), self.place)] if self.peek() == "-" else self.factors()
        self.indices.pop()
        if bound[0][0] is None:
            bound = [(_usual_index([factor for factor, _ in factors]), None, high)]
        if operator == "prod" and len(factors) > 1 and (index := bound[0][0]):
            last = max((k for k, (factor, _) in enumerate(factors) if mentions(factor, index)), default=0)
            if last + 1 < len(factors) and (reach := self.choose("product", 3)) < 2:
                bracketed = self.tokens[inside].text in ("(", "[", "\\{")
                while (
                    reach == bracketed
                    and last + 1 < len(factors)
                    and self.tokens[factors[last][1]].text != "*"
                ):
                    last += 1
                factors, self.place = factors[: last + 1], factors[last][1]
        tree = self.join("*", [factor for factor, _ in factors], inside)
        for variable, low, top in reversed(bound):
            tree = Big(self.since(start), operator, tree, variable, low, top)
        return tree

    def _bound(
        self, item: Tree, operator: str, high: Tree | None
    ) -> tuple[Tree | None, Tree | None, Tree | None]:
        """The variable and its limits, from `i`, `i = 1`, `x \\in X`, `x \\to 0` or `1 \\le i \\le n`."""
        if root(item):
            return item, None, high
        if isinstance(item, Number):
            return None, item, high
        if isinstance(item, Relation):
            signs, (first, second, *others) = [sign.text for sign in item.signs], item.operands
            if signs in (["="], ["\\to"]) and root(first):
                return first, second, high
            if signs == ["\\in"] and root(first) and (ends := _consecutive(second)):
                return first, *ends
            if signs == ["\\in"] and root(first) and (operator != "sum" or ":cal" in root(second)):
                return first, None, None
            if signs == ["<=", "<="] and root(second):
                return second, first, others[0]
            if signs == [">="] and root(first) and high is None:
                return first, second, Name(item.span, "\\infty")
        raise BayesSymError("cannot read this range", item.span)

    def _integral(self) -> Tree:
        start = self.place
        count = _INTEGRALS[self.take().text]
        below, above = self.limits()
        low, high = (self.part(part).whole() for part in (below, above)) if below and above else (None, None)
        if below and not above:
            region = self.part(below).whole()
            if root(region.operands[0] if isinstance(region, Operation) else region) == "R:bb":
                low, high = (
                    Operation(region.span, "neg", (Name(region.span, "\\infty"),)),
                    Name(region.span, "\\infty"),
                )
            if isinstance(region, Relation) or (
                isinstance(region, Index) and root(region) in ("R", "R:cal", "R:bb")
            ):
                raise BayesSymError("cannot read this range", region.span)
        self.integrals += 1
        one = Number(self.since(start), Fraction(1))
        waiting = len(self.differentials)
        leading = [self.differential() for _ in range(count) if self.at_differential()]
        body = self.expression() if not leading and not self.at_differential() else one
        if leading and self.at_factor():
            body = self.term()
        variables = leading + self.differentials[waiting:]
        del self.differentials[waiting:]
        while self.at_differential() and (len(variables) < count or self.integrals == 1):
            variables.append(self.differential())
        self.integrals -= 1
        if not variables:
            raise BayesSymError("this integral has no differential", self.since(start))
        for variable in variables:
            body = Big(self.since(start), "int", body, variable, low, high)
        return body


def _is_mixed(whole: Tree, part: Tree) -> bool:
    """As `1\\frac{1}{2}`."""
    return isinstance(whole, Number) and isinstance(part, Operation) and not any(map(root, part.walk()))


def _consecutive(tree: Tree) -> tuple[Tree, Tree] | None:
    """The ends of `\\{0, 1\\}` or `\\{1, \\dots, n\\}`."""
    if not (is_call(tree, "set") and isinstance(first := tree.arguments[0], Number)):
        return None
    listed = list(takewhile(lambda item: root(item) != "\\dots", tree.arguments))
    fits = all(isinstance(item, Number) and item.value == first.value + k for k, item in enumerate(listed))
    return (first, tree.arguments[-1]) if fits and first.value.denominator == 1 else None


def _usual_index(trees: list[Tree]) -> Tree | None:
    """The index of a sum that names none."""
    inner = {part.variable for tree in trees for part in tree.walk() if isinstance(part, Big)}
    found = [
        index
        for tree in trees
        for part in tree.walk()
        if isinstance(part, Index)
        for subscript in part.indices
        for index in subscript.walk()
        if isinstance(index, Name) and index.text in _USUAL_INDICES and index not in inner
    ]
    return min(found, key=lambda index: _USUAL_INDICES.index(index.text), default=None)
