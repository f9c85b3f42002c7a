"""Formulas as Python source. Nothing that a user wrote becomes code: names are cleaned, and labels quoted."""

import ast
import builtins
import keyword
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import sympy
from sympy import Expr, S, Symbol, Tuple

from bayes_sym.algebra import nodes
from bayes_sym.render.decimals import is_huge
from bayes_sym.render.formula import plain
from bayes_sym.render.formula.order import Order, is_negative
from bayes_sym.syntax.source import BayesSymError

HELPERS = {
    "elementwise": """def elementwise(*whole):
    "Lets each argument be an array of values to try, but for these, which are lists or matrices themselves."
    def decorate(f):
        places = map(f.__code__.co_varnames.index, whole)
        each = np.vectorize(f, [float], excluded={*whole, *places})
        return functools.wraps(f)(lambda *given, **named: each(*given, **named)[()])
    return decorate""",
    "log_sum": """def log_sum(terms):
    "The log of the size of a sum, and its sign. A term (factor, log) is factor * exp(log)."
    factors, logs = np.array([(0, -np.inf), *terms], float).T
    if not factors[logs > -np.inf].any():
        return -np.inf, 0
    return special.logsumexp(logs, b=factors, return_sign=True)""",
    "find_root": """def find_root(f, low, high):
    "Where f changes sign between low and high, by bisection on the order of the floats."
    rank = lambda x: int(np.copysign(1, x)) * int(np.abs(np.float64(x)).view(np.int64))
    point = lambda n: np.copysign(np.int64(abs(n)).view(np.float64), n)
    low, high = rank(max(low, -1e100)) + 1, rank(min(high, 1e100)) - 1
    with np.errstate(all="ignore"):
        is_rising = f(point(low)) < f(point(high))
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if (f(point(middle)) < 0) == is_rising else (low, middle)
    return point(high)""",
}

_TEMPLATES = {
    sympy.erf: "special.erf({})",
    sympy.erfc: "special.erfc({})",
    sympy.sin: "np.sin({})",
    sympy.cos: "np.cos({})",
    sympy.tan: "np.tan({})",
    sympy.atan: "np.arctan({})",
    sympy.floor: "np.floor({})",
    sympy.ceiling: "np.ceil({})",
    nodes.Abs: "abs({})",
    nodes.Max: "max({})",
    nodes.Min: "min({})",
    nodes.Digamma: "special.digamma({})",
    nodes.GammaP: "special.gammainc({})",
    nodes.GammaQ: "special.gammaincc({})",
    nodes.BetaI: "special.betainc({})",
    nodes.Identity: "np.eye({})",
    nodes.Zeros: "np.zeros(({}))",
    nodes.Explicit: "np.array([{}], float)",
    nodes.Transpose: "np.transpose({})",
    nodes.Inverse: "np.linalg.inv({})",
    nodes.Diag: "np.diagflat({})",
    nodes.Trace: "np.trace({})",
    nodes.Indicator: "int({})",
    nodes.Not: "(not {})",
    nodes.Whole: "({} % 1 == 0)",
    nodes.Definite: "(np.allclose({0}, np.transpose({0})) and np.linalg.eigvalsh({0})[0] > 0)",
    Tuple: "[{}]",
}
_REDUCTIONS = {
    nodes.Sum: "sum({})",
    nodes.Greatest: "max(({}), default=-np.inf)",
    nodes.Least: "min(({}), default=np.inf)",
    nodes.ForAll: "all({})",
    nodes.Vector: "np.array([{}], float)[:, None]",
}
_CONSTANTS = {S.Pi: "np.pi", S.Exp1: "np.e", S.Infinity: "np.inf", S.NegativeInfinity: "-np.inf"}
_CONSTANTS |= {nodes.TRUE: "True", nodes.FALSE: "False", S.EulerGamma: "np.euler_gamma"}


class Identifiers:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {"functools", "np", "special", *HELPERS, *keyword.kwlist, *dir(builtins), *taken}
        self.known: dict[Symbol, str] = {}

    def fresh(self, wanted: str) -> str:
        name = re.sub(r"\W", "_", unicodedata.normalize("NFKC", wanted).replace("]", ""))
        name = name if name.isidentifier() else "value"
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def __getitem__(self, symbol: Symbol) -> str:
        if symbol not in self.known:
            self.known[symbol] = self.fresh(symbol.name)
        return self.known[symbol]


class Scaled(NamedTuple):
    """The code for `factor * exp(log)`. All that can overflow is in the log. None stands for 1, or for 0."""

    factor: str | None = None
    log: str | None = None

    def pair(self) -> str:
        return f"({self.factor or 1}, {self.log or 0})"


def _joined(operator: str, parts: Iterable[str | None]) -> str | None:
    found = list(filter(None, parts))
    return f"({operator.join(found)})" if len(found) > 1 else next(iter(found), None)


class _Signs(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.BinOp:
        self.generic_visit(node)
        match node:
            case ast.BinOp(op=ast.Add(), right=ast.UnaryOp(op=ast.USub(), operand=operand)):
                return ast.BinOp(node.left, ast.Sub(), operand)
        return node


def tidied(source: str) -> str:
    """Without the brackets that it does not need, and with `a - b` for `a + -b`."""
    return ast.unparse(_Signs().visit(ast.parse(source)))


class Code:
    """Each piece of code is a call or is in brackets, so it can stand anywhere."""

    def __init__(self, names: Identifiers) -> None:
        self.names = names
        self.starts: dict[Symbol, list[Expr]] = {}
        """The first index along each axis of an array."""
        self.integers: set[Symbol] = set()
        """The indices and sizes that the code itself works out."""

    def result(self, expr: Expr) -> str:
        is_vector = isinstance(expr, Expr) and not expr.is_commutative and nodes.columns(expr) == 1
        return self.value(expr) + ".ravel()" * is_vector

    def value(self, expr: Expr) -> str:
        factor, log = self._scaled(expr)
        return _joined(" * ", [factor, log and f"np.exp({log})"]) or "1"

    def log(self, expr: Expr) -> str:
        factor, log = self._scaled(expr)
        return _joined(" + ", [factor and f"special.xlogy(1, {factor})", log]) or "0.0"

    def is_scaled(self, expr: Expr) -> bool:
        return self._scaled(expr).log is not None

    def _scaled(self, expr: Expr) -> Scaled:
        if isinstance(expr, nodes.Defined):
            return self._scaled(expr.definition)
        if isinstance(expr, nodes.Cases):
            return self._cases(expr.pieces)
        if not isinstance(expr, Expr) or not expr.is_commutative:
            return Scaled(self._plain(expr))
        match expr:
            case sympy.Rational() if is_huge(expr):
                return Scaled("-1" if expr.p < 0 else None, repr(math.log(abs(expr.p)) - math.log(expr.q)))
            case sympy.exp():
                return Scaled(None, self.value(expr.args[0]))
            case nodes.Gamma():
                argument = self.value(expr.args[0])
                return Scaled(None, f"special.loggamma({argument})")
            case nodes.Det():
                matrix = self.value(expr.args[0])
                return Scaled(f"np.linalg.slogdet({matrix})[0]", f"np.linalg.slogdet({matrix})[1]")
            case nodes.Product():
                loop = self._loop(expr)
                factor, log = self._scaled(expr.body)
                size = _joined(" + ", [factor and f"special.xlogy(1, abs({factor}))", log]) or "0"
                return Scaled(factor and f"np.prod([np.sign({factor}) {loop}])", f"sum({size} {loop})")
            case sympy.Mul():
                tests = [part.args[0] for part in expr.args if isinstance(part, nodes.Indicator)]
                if tests:  # the other factors may be undefined where a test fails
                    rest = sympy.Mul(*(part for part in expr.args if not isinstance(part, nodes.Indicator)))
                    return self._cases([(nodes.And(*tests), rest)])
                return self._product(expr)
            case sympy.Pow():
                return self._power(expr.base, expr.exp)
            case sympy.Add() | nodes.Sum():
                return self._total(expr)
        return Scaled(self._plain(expr))

    def _product(self, product: Expr) -> Scaled:
        number, rest = product.as_coeff_Mul(rational=True)
        above, below = ([] if abs(part) == 1 else [S(abs(part))] for part in (number.p, number.q))
        for factor in sympy.Mul.make_args(rest):
            is_below = factor.is_Pow and is_negative(factor.exp) and factor.exp.is_Rational
            (below if is_below else above).append(1 / factor if is_below else factor)
        (top, added), (bottom, taken) = (
            (_joined(" * ", (own.factor for own in side)), _joined(" + ", (own.log for own in side)))
            for side in (list(map(self._scaled, above)), list(map(self._scaled, below)))
        )
        factor = f"({top or 1} / {bottom})" if bottom else top
        factor = f"(-{factor or 1})" if number < 0 else factor
        return Scaled(factor, f"({added or ''} - {taken})" if taken else added)

    def _cases(self, pieces: list[tuple[Expr, Expr]]) -> Scaled:
        tests = [self.value(test) for test, _ in pieces]

        def chosen(values: Iterable[str | None], default: str, otherwise: str) -> str:
            options = [(test, value or default) for test, value in zip(tests, values, strict=True)]
            if len(options) > 50:  # Python's parser cannot nest much deeper
                table = ", ".join(f"({test}, lambda: {value})" for test, value in options)
                return f"next((pair[1]() for pair in [{table}] if pair[0]), {otherwise})"
            return f"({''.join(f'{value} if {test} else ' for test, value in options)}{otherwise})"

        factors, logs = zip(*(self._scaled(value) for _, value in pieces), strict=True)
        if not any(logs):
            return Scaled(chosen(factors, "1", "0"))
        return Scaled(chosen(factors, "1", "0") if any(factors) else None, chosen(logs, "0", "-np.inf"))

    def _power(self, base: Expr, exponent: Expr) -> Scaled:
        (factor, log), power = self._scaled(base), self.value(exponent)
        log = log and f"({power} * {log})"
        if factor is None:
            return Scaled(None, log)
        if exponent is S.Half:
            return Scaled(f"np.sqrt({factor})", log)
        if (exponent.is_Rational and abs(exponent) <= 4) or (base.is_Rational and base < 0):
            return Scaled(f"({factor} ** {power})", log)
        if exponent.is_Integer:
            sign, factor = f"np.sign({factor})" if exponent % 2 else None, f"abs({factor})"
            return Scaled(sign, _joined(" + ", [f"special.xlogy({power}, {factor})", log]))
        return Scaled(None, _joined(" + ", [f"special.xlogy({power}, {factor})", log]))

    def _total(self, total: Expr) -> Scaled:
        loop = " " + self._loop(total) if isinstance(total, nodes.Sum) else ""
        terms = [
            self._scaled(term) for term in ([total.body] if loop else Order({}, frozenset()).terms(total))
        ]
        if not any(term.log for term in terms):
            text = " + ".join(term.factor or "1" for term in terms)
            return Scaled(f"sum({text}{loop})" if loop else f"({text})")
        call = f"log_sum([{', '.join(term.pair() for term in terms)}{loop}])"
        return Scaled(f"{call}[1]" if any(term.factor for term in terms) else None, f"{call}[0]")

    def _loop(self, binder: Expr) -> str:
        index, low, high = binder.plate
        self.integers.add(index)
        return f"for {self.value(index)} in range({self._integer(low)}, {self._integer(high + 1)})"

    def _integer(self, expr: Expr) -> str:
        is_sure = all(term.is_Integer or term in self.integers for term in sympy.Add.make_args(expr))
        return self.value(expr) if is_sure else f"int({self.value(expr)})"

    def _plain(self, expr: Expr) -> str:
        match expr:
            case nodes.Label():
                return repr(expr.name)
            case Symbol():
                return self.names[expr]
            case sympy.Rational():
                return str(expr) if expr.is_Integer and expr >= 0 else f"({expr})"
            case _ if expr in _CONSTANTS:
                return _CONSTANTS[expr]
            case nodes.Element():
                return self._element(expr)
            case sympy.log():
                return self.log(expr.args[0])
            case nodes.Root():
                body, index, low, high = map(self.value, expr.args)
                return f"find_root(lambda {index}: {body}, {low}, {high})"
            case nodes.Binder() if type(expr) in _REDUCTIONS:
                loop = self._loop(expr)
                return _REDUCTIONS[type(expr)].format(f"{self.value(expr.body)} {loop}")
            case nodes.Points():
                members = (
                    point.args if isinstance(point, nodes.Cases) else (nodes.TRUE, point)
                    for point in expr.args
                )
                lists = (f"([{self.value(point)}] if {self.value(test)} else [])" for test, point in members)
                return f"sorted({' + '.join(lists) or '[]'})"
            case sympy.Mul():
                scalars, word = expr.args_cnc()
                scale = self.value(sympy.Mul(*scalars)) if scalars else None
                return _joined(" * ", [scale, _joined(" @ ", map(self.value, word))]) or "1"
            case sympy.Pow():
                return f"np.linalg.matrix_power({self.value(expr.base)}, {self.value(expr.exp)})"
        arguments = list(map(self.value, expr.args))
        if type(expr) in _TEMPLATES:
            return _TEMPLATES[type(expr)].format(", ".join(arguments))
        if isinstance(expr, (nodes.Equal, nodes.Unequal)) and not expr.args[0].is_commutative:
            return f"({'not ' * isinstance(expr, nodes.Unequal)}np.array_equal({', '.join(arguments)}))"
        if expr.is_Add or isinstance(expr, nodes.Condition):
            operator = "+" if expr.is_Add else "==" if expr.sign == "=" else expr.sign
            return "(" + f" {operator} ".join(arguments) + ")"
        raise BayesSymError(f"{plain(expr)} cannot be written as Python")

    def _element(self, element: nodes.Element) -> str:
        starts = [*self.starts.get(element.base, ()), S.One, S.One]
        offsets = (
            self._integer(index - start) for index, start in zip(element.indices, starts, strict=False)
        )
        member = f"{self.value(element.base)}[{', '.join(offsets)}]"
        return f"{member}.item()" if element.is_commutative and not element.base.is_commutative else member
