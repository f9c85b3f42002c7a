"""The expressions that only claims and documents hold. `worlds` gives them their values."""

from sympy import Add, Expr, S

from bayes_sym.algebra import nodes
from bayes_sym.algebra.nodes import Applied, Binder, Node, Shape, shape


class Outcome(Node):
    """`Outcome(variable, value, count)`, inside a `Joint`: a variable takes a value.

    The variable is a label, or a tuple of one and its indices. Its values are 1 to `count`; any, for 0.
    """


class Joint(Applied):
    """The probability, or the density, of some outcomes together."""


class Ones(nodes.Zeros):
    """A vector or matrix of ones."""


class Surd(Node):
    """The positive definite square root of a matrix."""

    def _shape(self) -> Shape:
        return shape(self.args[0])


class Blocks(Node):
    """`Blocks(Tuple(row), ...)`: a matrix made of matrices. A scalar among them fills its block."""

    def _shape(self) -> Shape:
        heights = (max(map(nodes.rows, row), key=lambda size: size != 1) for row in self.args)
        widths = (
            max(map(nodes.columns, own), key=lambda size: size != 1) for own in zip(*self.args, strict=True)
        )
        return Add(*heights), Add(*widths)


class _Own(Binder):
    """Its index may be a vector or a matrix, which cannot be renamed as a scalar is."""

    def _hashable_content(self) -> tuple[Expr, ...]:
        return tuple(self.args)

    def _shape(self) -> Shape:
        return shape(self.body)


class Total(_Own, nodes.Integral):
    """An integral of a scalar or a matrix, over a scalar or a vector."""


class Tally(_Own):
    """A sum over all the values of a variable, whatever they are."""


class Slope(_Own):
    """The derivative, or gradient, at the point `low`."""

    def _shape(self) -> Shape:
        return shape(self.body) or shape(self.index)


class Approach(_Own):
    """The limit towards `low`."""


class Solution(_Own):
    """The vector at which a formula that is affine in it is zero."""

    def _shape(self) -> Shape:
        return shape(self.index)


class Rounded(Node):
    """`Rounded(value, error)`: a decimal that stands for any number this near to it."""


def is_series(expr: Expr) -> bool:
    return isinstance(expr, nodes.Sum) and any(
        end in (S.Infinity, S.NegativeInfinity) for end in expr.plate[1:]
    )
