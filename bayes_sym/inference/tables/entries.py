"""What the entries of the tables are: whole numbers, polynomials, or formulas that are left nested."""

from collections.abc import Iterable, Iterator, Sequence
from math import comb, prod
from typing import Any

from flint import fmpq
from sympy import Expr, Rational

from bayes_sym.algebra.nodes import Named
from bayes_sym.algebra.rational import MAX_MONOMIALS, Field, TooLarge, simplify
from bayes_sym.algebra.traversal import free, size
from bayes_sym.inference.tables.factors import Factor, Fault
from bayes_sym.inference.tables.table import Entry, Row, Table, contract
from bayes_sym.inference.tables.values import Value, is_symbolic, to_expr

FEW_ROWS = 24
"""Up to so many factors, and rows in those with formulas, an answer keeps the form that the model gave."""
MAX_SIMPLIFIED = 3000
"""The size of formula above which no shorter form is sought."""
MAX_KEPT = 80
"""The size up to which `q u + (1 - q) v` is worth more than a slightly shorter `q u + v - q v`."""
MAX_UNNAMED = 90
MAX_ATOMS = 64
FORMULA_BYTES = 512


class Numbers:
    """Whole numbers. Each table has a denominator of its own, and no gcd is taken until the end."""

    nested = False

    def rows(self, factor: Factor) -> dict[Row, Entry]:
        return factor.rows()

    def length(self, factor: Factor) -> float:
        """About how many bytes the factor adds to an entry."""
        return factor.denominator.bit_length() / 8

    def denominator(self, factors: Iterable[Factor]) -> Value:
        return prod(factor.denominator for factor in factors)

    def sum_out(self, tables: Sequence[Table], field: int) -> Table:
        return contract(tables, field)

    def value(self, entry: Entry) -> Value:
        if isinstance(entry, Fault):
            raise entry.error()
        return entry


class Formulas(Numbers):
    """Sums of products of sums, as elimination makes them: multiplied out, they would be exponential."""

    nested = True

    def __init__(self, names: Iterator[Expr]) -> None:
        self.names = names

    def sum_out(self, tables: Sequence[Table], field: int) -> Table:
        """A long partial sum gets a name, so that it is written once."""
        table = contract(tables, field)
        for row, entry in table.rows.items():
            if is_symbolic(entry) and size(entry) > MAX_UNNAMED:
                table.rows[row] = Named(next(self.names), entry)
        return table

    def length(self, factor: Factor) -> float:
        return FORMULA_BYTES if factor.formulas else super().length(factor)


class Polynomials(Numbers):
    """Polynomials on FLINT, in the parameters and in whatever else is not a sum or a product."""

    def __init__(self, field: Field, factors: Sequence[Factor]) -> None:
        self.field = field
        quotients = {formula: field.read(formula) for factor in factors for formula in factor.formulas}
        self.cleared: dict[frozenset[Expr], tuple[dict[Expr, Any], Any]] = {}
        for formulas in {factor.formulas for factor in factors} - {frozenset()}:
            common = field.one
            for _, bottom in map(quotients.__getitem__, formulas):
                common *= bottom / common.gcd(bottom)
            tops = {formula: quotients[formula][0] * (common / quotients[formula][1]) for formula in formulas}
            self.cleared[formulas] = tops, common

    def monomials(self, factors: Sequence[Factor]) -> int:
        """The most that an entry can come to have."""
        degrees, total = [0] * len(self.field.atoms), 0
        for factor in factors:
            if factor.formulas:
                tops, common = self.cleared[factor.formulas]
                highest = map(
                    max, *(polynomial.degrees() for polynomial in (common, *tops.values())), strict=False
                )
                degrees = [degree + int(more) for degree, more in zip(degrees, highest, strict=True)]
                total += max(int(polynomial.total_degree()) for polynomial in (common, *tops.values()))
        return min(prod(degree + 1 for degree in degrees), comb(total + len(degrees), total))

    def rows(self, factor: Factor) -> dict[Row, Entry]:
        rows = factor.rows()
        if factor.formulas:
            tops, common = self.cleared[factor.formulas]
            for row, entry in rows.items():
                if not isinstance(entry, Fault):
                    rows[row] = tops[entry] if entry in tops else common * fmpq(entry.p, entry.q)
        return rows

    def denominator(self, factors: Iterable[Factor]) -> Value:
        return prod(
            self.field.write(self.cleared[factor.formulas][1]) if factor.formulas else factor.denominator
            for factor in factors
        )

    def value(self, entry: Entry) -> Value:
        entry = super().value(entry)
        return entry if isinstance(entry, int) else self.field.write(entry)


def arithmetic(factors: Sequence[Factor], names: Iterator[Expr]) -> Numbers:
    symbolic = [factor for factor in factors if factor.formulas]
    if not symbolic:
        return Numbers()
    if max(len(factors), sum(len(factor.rows()) for factor in symbolic)) <= FEW_ROWS:
        return Formulas(names)
    field = Field(*frozenset().union(*(factor.formulas for factor in symbolic)))
    if 0 < len(field.atoms) < MAX_ATOMS:
        try:
            polynomials = Polynomials(field, symbolic)
            if polynomials.monomials(symbolic) <= MAX_MONOMIALS:
                return polynomials
        except TooLarge:
            pass
    return Formulas(names)


def quotient(top: Value, bottom: Value) -> Expr:
    """In lowest terms."""
    if is_symbolic(top) or is_symbolic(bottom):
        ratio = to_expr(top) / to_expr(bottom)
        if size(ratio) > MAX_SIMPLIFIED:
            return ratio
        simple = simplify(ratio)
        gains_little = 3 * size(simple) > 2 * size(ratio) and free(simple) == free(ratio)
        return ratio if gains_little and size(ratio) <= MAX_KEPT else simple
    reduced = fmpq(top.numerator * bottom.denominator, top.denominator * bottom.numerator)
    return Rational.from_coprime_ints(int(reduced.p), int(reduced.q))
