"""The layout of each kind of expression, whatever the notation."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace

import sympy
from flint import fmpz
from sympy import Add, Dummy, Expr, Mul, S, Symbol, Tuple

from bayes_sym.algebra import nodes
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.evaluate import decimal
from bayes_sym.numeric.nodes import Stored, Switches
from bayes_sym.render.decimals import Rounded, is_huge
from bayes_sym.render.formula.conditions import clauses, condition
from bayes_sym.render.formula.lines import BREAK, group, solid
from bayes_sym.render.formula.notation import Binding, Box, Notation
from bayes_sym.render.formula.order import Order, Power, is_negative, shared_denominator

_OPERATORS = {
    nodes.Sum: "sum",
    nodes.Product: "prod",
    nodes.Integral: "integral",
    nodes.Greatest: "max",
    nodes.Least: "min",
}
_FUNCTIONS = {
    sympy.log: "ln",
    nodes.Abs: "abs",
    nodes.Max: "max",
    nodes.Min: "min",
    nodes.Digamma: "digamma",
    nodes.Delta: "Delta",
    nodes.BetaFunction: "Beta",
    nodes.Factorial: "factorial",
    nodes.Indicator: "indicator",
    nodes.Identity: "identity",
    nodes.Zeros: "zeros",
    nodes.Diag: "diag",
    nodes.Trace: "tr",
    nodes.Det: "det",
}
_FENCES = {nodes.Abs: "||", nodes.Det: "||", sympy.floor: "⌊⌋", sympy.ceiling: "⌈⌉"}
MAX_SPELT = 6
"""A vector of up to this many equal entries is written out."""
_MOMENTS = ("E", "Var", "Cov")


class Shaped(nodes.Node):
    """`Shaped(name, *sizes)`: the statement that a name is a vector or matrix."""


class Running(nodes.Node):
    """`Running(index, low, high)`: the statement `n = 1, …, N`."""


class _Incomplete(nodes.Node):
    """`_Incomplete(Label(letter), a, x)`: `γ(a, x)` or `Γ(a, x)`."""


def _with_incomplete_gammas(product: Expr) -> Expr:
    """A regularised gamma function is a quotient in print, whose `Γ(a)` may cancel."""
    values = {}
    for base, _ in (factor.as_base_exp() for factor in Mul.make_args(product)):
        if isinstance(base, (nodes.GammaP, nodes.GammaQ)):
            letter = nodes.Label("gamma" if isinstance(base, nodes.GammaP) else "Gamma")
            values[nodes.Factorial(base.args[0] - 1)] = complete = nodes.Gamma(base.args[0])
            values[base] = _Incomplete(letter, *base.args) / complete
    return substitute(product, values)


class Printer:
    def __init__(
        self,
        notation: Notation,
        graph: Graph | None = None,
        focus: Iterable[Symbol] = (),
        capital: bool = False,
    ) -> None:
        """`focus` holds the variables that formulas are read as functions of.

        With `capital`, a probability is `P`, and only a density is `p`.
        """
        self.notation = notation
        self.chosen = graph.notation if graph else {}
        self.names = graph.names if graph else {}
        self.axes = graph.axes if graph else {}
        variables = graph.variables if graph else {}
        self.discrete = {symbol for symbol, variable in variables.items() if capital and variable.discrete}
        self.order = Order({symbol: place for place, symbol in enumerate(variables)}, frozenset(focus))

    def __call__(self, expr: Expr) -> str:
        return solid(self.statement(expr))

    def within(self, room: float) -> Printer:
        narrow = copy(self)
        narrow.notation = replace(self.notation, room=room)
        return narrow

    def statement(self, expr: Expr) -> str:
        """A whole formula, which can have its support after it, with the marks for breaking it into lines."""
        if self.notation.abbreviates and isinstance(expr, nodes.Cases) and len(expr.args) == 2:
            return self.notation.sign("support", group(self.show(expr.args[1])), self.items([expr.args[0]]))
        return self.show(expr)

    def show(self, expr: Expr) -> str:
        return self.box(expr).text

    def items(self, exprs: Iterable[Expr]) -> str:
        """With commas between them, which stand for `and` too."""
        boxes = (clauses(self, e) if isinstance(e, nodes.And) and e.args else [self.box(e)] for e in exprs)
        return self.notation.listing(box.text for some in boxes for box in some)

    def box(self, expr: Expr) -> Box:
        notation = self.notation
        match expr:
            case sympy.Rational():
                return self._number(expr)
            case Rounded():
                return self._decimal(expr.text)
            case nodes.Label() if not isinstance(expr, Stored):
                return Box(notation.label(expr.name))
            case Symbol() | nodes.Element() | nodes.Named():
                return self._name(expr, (), not expr.is_commutative)
            case sympy.Add() if notation.abbreviates and (shared := shared_denominator(expr)) != 1:
                return self._shared(Add(*(shared * term for term in expr.args)), shared)
            case sympy.Add():
                return self._sum(self.order.terms(expr))
            case sympy.Pow() if not expr.is_commutative:
                return notation.power(self.box(expr.base), self.box(expr.exp))
            case Mul() | sympy.Pow():
                return self._quotient(expr)
            case nodes.Applied():
                return self._applied(expr)
            case nodes.Condition():
                return condition(self, expr)
            case nodes.Binder():
                return self._binder(self.renamed(expr))
            case Distribution() | Tabulated():
                return self.distribution(expr, [expr.point])
            case nodes.Plus():
                return self._sum(expr.args)
            case nodes.Times():
                return self._times(expr.args)
            case nodes.Over():
                return notation.fraction(*map(self._operand, expr.args))
            case nodes.Cases():
                return self._cases(expr)
            case nodes.Points():
                return self._points(expr)
            case Shaped():
                name, *sizes = map(self.show, expr.args)
                size = notation.sign("by", *sizes) if len(sizes) == 2 else "".join(sizes)
                text = notation.sign("in space", name, size) if size else notation.sign("real", name)
                return Box(text, Binding.RELATION)
            case Running(args=(index, low, high)):
                dots = [] if high - low == 1 else [notation.sign("dots")]
                values = ", ".join([self.show(low), *dots, self.show(high)])
                return Box(self.show(index) + notation.sign("=") + values, Binding.RELATION)
            case nodes.Slice():
                return Box(notation.sign("range", *map(self.show, expr.args)), Binding.RELATION)
            case Tuple():
                return Box(notation.bracket(self.items(expr), "()" if notation.abbreviates else "[]"))
            case nodes.Explicit():
                return notation.matrix([[self.show(entry) for entry in row] for row in expr.args])
            case nodes.Transpose():
                return notation.power(self.box(expr.args[0]), Box(notation.sign("transpose")))
            case nodes.Inverse(args=(nodes.Inverse(args=(matrix,)),)):
                return self.box(matrix)
            case nodes.Inverse():
                return self._reciprocal(expr.args[0])
            case nodes.Trace() if nodes.shape(expr.args[0]) == (1, 1):
                return self.box(expr.args[0])
            case nodes.Choose():
                return notation.choose(*map(self.show, expr.args))
            case sympy.exp():
                return notation.exponential(self.box(expr.args[0]))
        if not expr.args:
            return self._constant(expr)
        return (notation.abbreviates and self._as_books_write(expr)) or self._call(expr)

    def _number(self, number: sympy.Rational) -> Box:
        if number.p < 0:
            return self._negated(self._number(-number))
        if self.notation.abbreviates and is_huge(number):
            return self._decimal(decimal(number, 12), self.notation.sign("dots"))
        top, bottom = (Box(str(fmpz(part))) for part in (number.p, number.q))
        box = top if number.q == 1 else self.notation.fraction(top, bottom)
        return box._replace(text=solid(box.text))

    def _decimal(self, text: str, ending: str = "") -> Box:
        digits, _, power = text.replace("-", self.notation.sign("negative")).partition("e")
        scale = self.notation.sign("scientific") + self.notation.power(Box("10"), Box(power)).text
        is_simple = digits[0].isdigit() and not power and not ending
        return Box(digits + ending + scale * bool(power), Binding.ATOM if is_simple else Binding.SUM)

    def _constant(self, constant: Expr) -> Box:
        if constant is S.NegativeInfinity:
            return self._negated(self.box(S.Infinity))
        if constant is S.Exp1:
            is_clear = self.notation.abbreviates and "e" not in self.names
            return Box("e") if is_clear else self.notation.call(self.notation.function("exp"), "1")
        return Box(self.notation.function(str(constant)))

    def _name(self, expr: Expr, indices: Sequence[str], bold: bool) -> Box:
        notation = self.notation
        if isinstance(expr, nodes.Element):
            return self._name(expr.base, [*map(self.show, expr.indices), *indices], bold)
        if isinstance(expr, nodes.Named):
            return (
                self._name(expr.args[0], indices, bold)
                if notation.abbreviates
                else self._entry(expr.args[1], indices)
            )
        if not expr.is_Symbol:
            return self._entry(expr, indices)
        name, _, written = expr.name.partition("[")  # a member of a plate that was written out
        indices = [*written[:-1].replace(" ", "").split(","), *indices] if written else indices
        if notation.abbreviates and self._is_variance(name):
            return notation.power(Box(notation.name(name.replace("2", "", 1), indices, bold, None)), Box("2"))
        return Box(notation.name(name, indices, bold, self.chosen.get(name)))

    def _is_variance(self, name: str) -> bool:
        """Whether `sigma2` means σ², and is not the second of several σ."""
        rivals = {name.replace("2", digit, 1) for digit in ("", "1")}
        return name.split("_")[0] == "sigma2" and name not in self.chosen and rivals.isdisjoint(self.names)

    def _entry(self, matrix: Expr, indices: Sequence[str]) -> Box:
        box = self.box(matrix)
        return (
            Box(self.notation.subscript(self.notation.enclose(box, Binding.ATOM), indices))
            if indices
            else box
        )

    def _negated(self, box: Box) -> Box:
        return Box(self.notation.sign("negative") + self.notation.enclose(box, Binding.OPERATOR), Binding.SUM)

    def _sum(self, terms: Sequence[Expr]) -> Box:
        if len(terms) < 2:
            return self.box(terms[0] if terms else S.Zero)
        parts = [self.notation.enclose(self.box(terms[0]), Binding.SUM)]
        for term in terms[1:]:
            if is_negative(term):
                box = self._quotient(term, signed=False) if term.is_Mul else self.box(-term)
                parts.append(self.notation.sign("-") + self.notation.enclose(box, Binding.OPERATOR))
            else:
                parts.append(
                    self.notation.sign("+") + self.notation.enclose(self.box(term), Binding.OPERATOR)
                )
        return Box(BREAK.join(parts), Binding.SUM)

    def _signed(self, total: Expr) -> tuple[bool, Box]:
        """Whether all of a sum's terms are negative and, if so, the sum without their signs."""
        negative = all(map(is_negative, total.args))
        return negative, self.box(-total if negative else total)

    def _shared(self, total: Expr, denominator: Expr) -> Box:
        negative, top = self._signed(total)
        box = self.notation.fraction(top, self.box(denominator))
        box = box._replace(binding=Binding.OPERATOR) if box.binding == Binding.PRODUCT else box
        return self._negated(box) if negative else box

    def _exponent(self, exponent: Expr) -> Box:
        negative, box = self._signed(exponent) if exponent.is_Add else (False, self.box(exponent))
        return self._negated(box) if negative else box

    def _quotient(self, product: Expr, signed: bool = True) -> Box:
        product = _with_incomplete_gammas(product) if self.notation.abbreviates else product
        negative, *sides = self.order.quotient(product)
        above, below, after = ([self._power(power) for power in side] for side in sides)
        front = [self.notation.fraction(self._product(above), self._product(below))] if below else above
        box = self._product(front + after)
        return self._negated(box) if negative and signed else box

    def _product(self, factors: Sequence[Box]) -> Box:
        if len(factors) < 2:
            return factors[0] if factors else Box("1")
        *others, last = factors
        texts = [self.notation.enclose(box, Binding.PRODUCT) for box in others]
        binding = Binding.OPERATOR if last.binding == Binding.OPERATOR else Binding.PRODUCT
        return Box(self.notation.product([*texts, self.notation.enclose(last, Binding.OPERATOR)]), binding)

    def _power(self, power: Power) -> Box:
        bases = [self.order.deviation(base) for base in power.above] if power.exponent == 2 else power.above
        base = self._product([self.box(base) for base in bases])
        if power.below:
            base = self.notation.fraction(base, self._product([self.box(base) for base in power.below]))
        if power.exponent is S.Half:
            return self.notation.root(base)
        return base if power.exponent == 1 else self.notation.power(base, self._exponent(power.exponent))

    def _times(self, factors: Sequence[Expr]) -> Box:
        """In the order given. A dot keeps numbers apart, and closes a product over a plate."""
        if is_negative(factors[0]):
            return self._negated(self._times([-factors[0], *factors[1:]]))
        boxes = [self.box(factor) for factor in factors]
        has_number = any(factor.is_Rational for factor in factors[1:])
        tight = Binding.ATOM, Binding.SUM, Binding.POWER
        if not has_number and all(box.binding in tight for box in boxes[factors[0].is_Rational :]):
            return self._product(boxes)
        is_dense = all(isinstance(getattr(f, "body", f), (nodes.Applied, Distribution)) for f in factors)
        texts = [
            self.notation.enclose(box, Binding.OPERATOR if is_dense else Binding.PRODUCT)
            for box in boxes[:-1]
        ]
        texts.append(self.notation.enclose(boxes[-1], Binding.OPERATOR))
        is_open = any(box.binding == Binding.OPERATOR for box in boxes)
        text = (BREAK + self.notation.sign("times")).join(texts)
        return Box(text, Binding.OPERATOR if is_open else Binding.PRODUCT)

    def _operand(self, expr: Expr) -> Box:
        """A part of a quotient that is shown as written: `(1/3) / (11/24)` keeps both pairs of brackets."""
        box = self.box(expr)
        return box._replace(binding=Binding.SUM) if "/" in box.text else box

    def renamed(self, binder: Expr) -> Expr:
        """With primes on the index, if something else in the body has its name."""
        taken = {symbol.name for symbol in free(binder)}
        name = binder.index.name
        while name in taken:
            name += "'"
        if name == binder.index.name:
            return binder
        index = (
            nodes.Array(name, *binder.index.shape) if isinstance(binder.index, nodes.Array) else Dummy(name)
        )
        return binder.func(substitute(binder.body, {binder.index: index}), index, *binder.args[2:])

    def _binder(self, binder: Expr) -> Box:
        index, low, high = map(self.show, binder.plate)
        if isinstance(binder, Switches):
            losses = self.notation.call(self.notation.function("argmin"), self.items(binder.body[1:]))
            return Box(self.notation.bracket(self.notation.sign("switches", index, losses.text), "{}"))
        body = self.box(binder.body)
        if isinstance(binder, nodes.Root):
            return Box(self.notation.sign("root", group(body.text), index, solid(low), solid(high)))
        if isinstance(binder, nodes.Vector) and self._is_whole_plate(binder):
            return self.box(binder.body.base)
        is_constant = binder.index not in free(binder.body) and binder.plate.size in range(1, MAX_SPELT + 1)
        if isinstance(binder, nodes.Vector) and is_constant:
            return self.notation.matrix([[body.text]] * int(binder.plate.size))
        if isinstance(binder, nodes.Vector):
            return Box(self.notation.bracket(self.notation.sign("for", body.text, index, low, high), "[]"))
        if (
            isinstance(binder, nodes.Sum)
            and self.notation.abbreviates
            and binder.plate.low is S.NegativeInfinity
        ):
            low = "" if binder.plate.high is S.Infinity else low  # over all its values
        return self.notation.operator(_OPERATORS[type(binder)], body, index, low, high)

    def _is_whole_plate(self, vector: Expr) -> bool:
        member = vector.body
        is_member = isinstance(member, nodes.Element) and member.indices == (vector.index,)
        return is_member and self.axes.get(member.base) == (tuple(vector.plate[1:]),)

    def _applied(self, applied: nodes.Applied) -> Box:
        name, notation = applied.name, self.notation
        if notation.abbreviates and name in ("diff", "limit"):
            return self._calculus(*applied.subjects)
        if notation.abbreviates and name == "interval" and (percent := 100 * applied.given[-1]).is_Rational:
            level = nodes.Label(decimal(percent, 12) + "%")
            applied = nodes.Applied.of(name, applied.subjects, [*applied.given[:-1], level])
        if name in ("p", "P") and self.discrete:
            is_event = name == "P" and any(
                isinstance(part, nodes.Condition) and not isinstance(part, nodes.Equal)
                for part in applied.subjects
            )
            is_mass = self.order.variables.keys() & free(applied.args[1]) <= self.discrete
            name = "P" if is_event or is_mass else "p"
        function = name if name in ("p", "P") else notation.function(name)
        inside = self._given(self.items(applied.subjects), self.items(applied.given))
        return notation.call(function, inside, "[]" if name in _MOMENTS else "()")

    def _calculus(self, body: Expr, variable: Expr, goal: Expr | None = None) -> Box:
        notation = self.notation
        if goal is None:
            head = notation.sign("partial", self.show(variable))
        else:
            head = notation.sign("limit", self.show(variable), self.show(goal))
        return Box(f"{solid(head)} {notation.enclose(self.box(body), Binding.OPERATOR)}", Binding.OPERATOR)

    def _given(self, subjects: str, given: str) -> str:
        return (BREAK + self.notation.sign("|")).join(group(part) for part in (subjects, given) if part)

    def distribution(self, density: Distribution | Tabulated, point: Sequence[Expr] = ()) -> Box:
        """`N(x | m, v)` or, with no point, `N(m, v)`."""
        notation = self.notation
        if isinstance(density, Tabulated):
            name = "Cat" if notation.abbreviates else "Categorical"
            colon = notation.signs.get(":", ": ")
            arguments = [self.show(value) + colon + self.show(mass) for value, mass in density.masses.items()]
        elif notation.abbreviates:
            name, arguments = density.family.notation, list(map(self._argument, density.printed))
        else:
            family = density.family
            named = {
                choice
                for p in family.parameters
                if len(family.choices(p)) > 1
                for choice in family.choices(p)
            }
            name, arguments = family.name, []
            for keyword, value in density.arguments.items():
                needs_name = keyword in named or any("=" in argument for argument in arguments)
                arguments.append(f"{keyword}={self.show(value)}" if needs_name else self.show(value))
        function = notation.function(name) if name in ("N", "W") else notation.word(name)
        return notation.call(function, self._given(self.items(point), notation.listing(arguments)))

    def _argument(self, value: Expr) -> str:
        """A variance that is given by a precision is `λ⁻¹`, not `1/λ`."""
        if isinstance(value, nodes.Inverse):
            scalars, word = value.args[0].args_cnc()
            if scalars and all(isinstance(letter, nodes.Identity) for letter in word):
                return self._product([self._reciprocal(Mul(*scalars)), self.box(word[0])]).text
        number, factors = value.as_coeff_mul()
        if number == 1 and factors and all(factor.is_Pow and factor.exp == -1 for factor in factors):
            return self._reciprocal(Mul(*(factor.base for factor in factors))).text
        return self.show(value)

    def _reciprocal(self, expr: Expr) -> Box:
        return self.notation.power(self.box(expr), self.box(S.NegativeOne))

    def _cases(self, cases: nodes.Cases) -> Box:
        if len(cases.pieces) == 1:
            test, value = cases.args
            return self._product(
                [*([] if value == 1 else [self.box(value)]), self.box(nodes.Indicator(test))]
            )
        return self.notation.cases([(self.box(value), self.show(test)) for test, value in cases.pieces])

    def _points(self, points: nodes.Points) -> Box:
        def member(point: Expr) -> str:
            if isinstance(point, nodes.Cases) and len(point.args) == 2:
                return self.notation.sign("only if", *(group(self.show(part)) for part in point.args[::-1]))
            return self.show(point)

        if not points.args:
            return Box(self.notation.sign("empty"))
        return Box(self.notation.bracket(self.notation.listing(map(member, points.args)), "{}"))

    def _as_books_write(self, expr: Expr) -> Box | None:
        """The functions that have a notation of their own."""
        notation, (first, *others) = self.notation, expr.args
        if type(expr) in _FENCES:
            return Box(notation.bracket(self.show(first), _FENCES[type(expr)]))
        match expr:
            case nodes.Identity() | nodes.Zeros():
                return Box(notation.sign(_FUNCTIONS[type(expr)]))
            case nodes.Indicator():
                return notation.call(notation.sign("indicator"), self.items([first]), "[]")
            case nodes.Factorial():
                return Box(notation.enclose(self.box(first), Binding.ATOM) + "!", Binding.POWER)
            case sympy.log() if (argument := self.box(first)).binding == Binding.ATOM:
                return Box(f"{notation.function('ln')} {argument.text}", Binding.OPERATOR)
            case nodes.GammaP() | nodes.GammaQ():
                return self._quotient(expr)
            case _Incomplete():
                return notation.call(notation.name(first.name, (), False, None), self.items(others))
            case nodes.MultiGamma() | nodes.BetaI():
                name = notation.sign("Gamma" if isinstance(expr, nodes.MultiGamma) else "BetaI")
                return notation.call(
                    notation.subscript(name, [self.show(others[-1])]), self.items(expr.args[:-1])
                )
        return None

    def _call(self, expr: Expr) -> Box:
        if isinstance(expr, nodes.MultiGamma):
            return self.box(expr.definition)
        arguments = expr.args[:1] if isinstance(expr, nodes.Zeros) and expr.args[1] == 1 else expr.args
        name = self.notation.function(_FUNCTIONS.get(type(expr), type(expr).__name__))
        return self.notation.call(name, self.notation.listing(map(self.show, arguments)))
