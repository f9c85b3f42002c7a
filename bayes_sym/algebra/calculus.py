"""Derivatives, and how a formula behaves at the end of a range."""

from sympy import Add, Dummy, Expr, Function, Mul, S, exp, log, polygamma

from bayes_sym.algebra import nodes
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import cases
from bayes_sym.algebra.nodes import Gamma, Inverse, Sum, Trace
from bayes_sym.algebra.rational import factors, simplify
from bayes_sym.algebra.regions import branches
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.statistics import polynomial
from bayes_sym.algebra.traversal import free, substitute


def derivative(expr: Expr, variable: Expr) -> Expr:
    """With respect to a scalar symbol. A piecewise formula is differentiated piece by piece."""

    def d(part: Expr) -> Expr:
        return derivative(part, variable)

    if variable not in free(expr):
        return S.Zero
    if expr == variable:
        return S.One
    args = expr.args
    if expr.is_Add:
        return Add(*map(d, args))
    if expr.is_Mul:
        return Add(
            *(
                Mul(*args[:i], d(part), *args[i + 1 :])
                for i, part in enumerate(args)
                if variable in free(part)
            )
        )
    if expr.is_Pow and expr.is_commutative:
        base, power = args
        return power * base ** (power - 1) * d(base) + (
            expr * log(base) * d(power) if variable in free(power) else 0
        )
    if isinstance(expr, Function) and not any(variable in free(part) for part in args[:-1]):
        return expr.fdiff(len(args)) * d(args[-1])
    fixed = not any(variable in free(part) for part in args[:-1])
    match expr:
        case nodes.MultiGamma(args=(a, order)) if variable not in free(order):
            index = Dummy("d")
            return expr * Sum(nodes.Digamma(a + (1 - index) / 2), index, S.One, order) * d(a)
        case nodes.Defined():
            return d(expr.definition)
        case nodes.Integral():
            ends = (
                substitute(expr.body, {expr.index: end}) * d(end) if variable in free(end) else 0
                for end in args[2:]
            )
            inner = d(expr.body)
            return (expr.func(inner, *expr.plate) if inner != 0 else 0) - next(ends) + next(ends)
        case Sum() | nodes.Product() if not any(variable in free(end) for end in args[2:]):
            if isinstance(expr, Sum):
                return Sum(d(expr.body), *expr.plate)
            return expr * Sum(d(expr.body) / expr.body, *expr.plate)
        case nodes.Cases():
            return cases((condition, d(value)) for condition, value in expr.pieces)
        case nodes.Indicator() | nodes.Abs() | nodes.Max() | nodes.Min():
            (condition, value), (_, otherwise) = branches(expr)
            return cases([(condition, d(value)), (nodes.Not(condition), d(otherwise))])
        case Gamma():
            return expr * nodes.Digamma(*args) * d(args[0])
        case nodes.Digamma():
            return polygamma(1, *args) * d(args[0])
        case nodes.GammaP() | nodes.GammaQ() if fixed:
            a, x = args
            return (1 if isinstance(expr, nodes.GammaP) else -1) * x ** (a - 1) * exp(-x) / Gamma(a) * d(x)
        case nodes.BetaI() if fixed:
            a, b, x = args
            return x ** (a - 1) * (1 - x) ** (b - 1) / nodes.BetaFunction(a, b) * d(x)
        case Trace() | nodes.Transpose():
            return expr.func(d(args[0]))
        case Inverse():
            return -expr * d(args[0]) * expr
        case nodes.Det():
            return expr * Trace(Inverse(args[0]) * d(args[0]))
    raise Unsolved


def leading_power(expr: Expr, variable: Expr, end: Expr, facts: Facts) -> tuple[Expr, Expr] | None:
    """`(c, n)` such that a rational function is about `c · t^n` as `t -> 0`.

    `t` is `variable - end`, or `1 / variable` at an infinite end. `c` is zero at most for special parameters.
    """
    number, powers = factors(expr)
    order = S.Zero
    for base, power in powers.items():
        shifted = base if end.is_infinite else substitute(base, {variable: variable + end})
        coefficients = polynomial(shifted, variable, facts)
        if coefficients is None:
            return None
        present = [degree for degree, coefficient in enumerate(coefficients) if coefficient != 0]
        degree = present[-1] if end.is_infinite else present[0]
        number *= coefficients[degree] ** power
        order += power * (-degree if end.is_infinite else degree)
    return simplify(number), order
