"""The order in which the methods of integration are tried."""

from collections.abc import Callable
from dataclasses import replace

from sympy import Add, Expr, Mul, S, Tuple

from bayes_sym.algebra import nodes
from bayes_sym.algebra.calculus import derivative
from bayes_sym.algebra.logic import between, conjunction, guarded
from bayes_sym.algebra.nodes import Abs, Delta, Equal, Plate, Product
from bayes_sym.algebra.rational import expand, simplify
from bayes_sym.algebra.regions import regions
from bayes_sym.algebra.solving import Unsolved, roots
from bayes_sym.algebra.statistics import MAX_POWER, polynomial
from bayes_sym.algebra.sums import members, plate_sum
from bayes_sym.algebra.terms import Term
from bayes_sym.algebra.traversal import contains, free, size, substitute
from bayes_sym.families.family import Distribution
from bayes_sym.inference.integration import convergence
from bayes_sym.inference.integration.elementary import by_antiderivative, by_residues
from bayes_sym.inference.integration.kernels import by_cdf, by_moments, by_normaliser, by_tilting, expectation
from bayes_sym.inference.integration.pieces import MAX_ATTEMPTS, Divergent, Over, Piece, pieces
from bayes_sym.inference.integration.projections import projected
from bayes_sym.inference.integration.search import by_search
from bayes_sym.inference.integration.substitutions import changed
from bayes_sym.inference.integration.swaps import as_series, doubled

MAX_DEPTH = 2
"""How many changes of variable may follow each other."""
MAX_CHANGED = 150
"""The size of the longest kernel whose variable is changed."""
MAX_EXPANDED = 200
SHORT_SUM = 12


def integrate(expr: Expr, over: Over, depth: int = 0) -> Expr:
    """Over all real numbers, vectors or matrices, or all whole numbers. Raises `Divergent`."""
    density = [
        part for part in Mul.make_args(expr) if isinstance(part, Distribution) and part.point == over.variable
    ]
    if len(density) == 1:
        weight = Mul(*(part for part in expr.args if part != density[0])) if expr.is_Mul else S.One
        if (value := _mean(density[0], weight, over)) is not None:
            return value
        if image := projected(density[0], weight, over):
            return integrate(*image)
    parts, divergent, unsolved = [], [], []
    for constant, piece in pieces(expr, over):
        try:
            value = _of_piece(replace(piece, depth=depth))
        except Divergent:
            if over.facts.allows(over.opened(constant.conditions)):
                divergent.append((constant, piece))
            continue
        if isinstance(value, nodes.Binder) and value == piece.unevaluated:
            unsolved.append((constant, piece))
        else:
            parts.append(_times(constant, value))
    if (joint := _under_one_sign([*divergent, *unsolved])) is not None:
        return Add(*parts, joint)
    if divergent:
        raise Divergent
    return Add(*parts, *(_times(constant, piece.unevaluated) for constant, piece in unsolved))


def _times(constant: Term, value: Expr) -> Expr:
    return guarded(conjunction(*constant.conditions), constant.formula * value)


def _mean(distribution: Distribution, weight: Expr, over: Over) -> Expr | None:
    """A vector's child may be linear in it, as `Categorical(z | π)` is."""
    if not (
        isinstance(weight, Distribution) and weight.family.mean is None and not over.variable.is_commutative
    ):
        return expectation(distribution, weight, over)
    mean = expectation(distribution, weight.fill(weight.family.density), over)
    return None if mean is None else guarded(weight.fill(weight.family.support), mean)


def _under_one_sign(found: list[tuple[Term, Piece]]) -> Expr | None:
    """Parts on one range stay in one integral if their signs differ, as infinite ones may cancel."""
    ranges = {(piece.low, piece.high, constant.conditions) for constant, piece in found}
    if len(found) < 2 or len(ranges) > 1 or not found[0][1].variable.is_commutative:
        return None
    if {piece.facts.side(constant.formula * piece.kernel.formula) for constant, piece in found} in (
        {1},
        {-1},
    ):
        return None
    (first, piece), body = found[0], Add(*(constant.formula * own.kernel.expr for constant, own in found))
    return guarded(
        conjunction(*first.conditions), piece.give_up().func(body, piece.variable, piece.low, piece.high)
    )


def _of_piece(piece: Piece) -> Expr:
    variable, over = piece.variable, piece.over
    if piece.point is not None:
        over.methods.append("only one value counts")
        return substitute(piece.kernel.expr, {variable: piece.point})
    if any(isinstance(base, Delta) for base in piece.kernel.powers):
        return _at_roots(piece)
    is_plain = variable.is_commutative and not piece.kernel.conditions
    for rule in (
        RULES
        if is_plain
        else (_written_out,)
        if variable.is_commutative
        else (by_normaliser, by_moments, by_tilting)
    ):
        marks = len(over.needs), len(over.methods)
        if (value := rule(piece)) is not None:
            return value
        del over.needs[marks[0] :], over.methods[marks[1] :]
    return piece.give_up()


def _at_roots(piece: Piece) -> Expr:
    """A delta picks out the solutions of its equation, each over the size of the derivative there."""
    variable, kernel = piece.variable, piece.kernel
    if piece.over.discrete:
        written = _written_out(piece)
        return piece.give_up() if written is None else written
    delta = next(base for base in kernel.powers if isinstance(base, Delta))
    rest = (kernel / Term(powers={delta: S.One})).on([*piece.bounds, *kernel.conditions])
    try:
        slope, solutions = (
            derivative(delta.args[0], variable),
            roots(delta.args[0], variable, piece.over.facts.with_(*piece.bounds)),
        )
    except Unsolved:
        return piece.give_up()
    parts = []
    for root, condition in solutions:
        place = {variable: simplify(root)}
        value = substitute(rest.formula, place) / Abs(simplify(substitute(slope, place)))
        if not value.has(S.NaN, S.ComplexInfinity) and simplify(substitute(slope, place)) != 0:
            parts.append(guarded(substitute(conjunction(condition, *rest.conditions), place), value))
    flat = Equal(slope, S.Zero)
    if (
        variable not in free(slope)
        and free(slope) & piece.over.random
        and piece.over.facts.allows(piece.over.opened([flat]))
    ):
        # The variable drops out of the equation with positive probability, which leaves a point mass.
        mass = Delta(substitute(delta.args[0], {variable: S.Zero})) * integrate(rest.expr, piece.over)
        parts.append(guarded(flat, mass))
    piece.over.methods.append("change of variable, with its Jacobian")
    return Add(*parts)


def _written_out(piece: Piece, limit: int = MAX_EXPANDED) -> Expr | None:
    plate = Plate(piece.variable, piece.low, piece.high)
    parts = members(piece.kernel.expr, plate, limit) if piece.over.discrete else None
    piece.over.methods.append("add the terms")
    return None if parts is None else Add(*parts)


def _if_short(piece: Piece) -> Expr | None:
    return _written_out(piece, SHORT_SUM)


def _if_divergent(piece: Piece) -> None:
    convergence.conditions(piece)


def _attempt(expr: Expr, over: Over, depth: int) -> Expr | None:
    """Its integral if the rules can do all of it. Else it leaves no trace."""
    if next(over.attempts, None) is None:
        return None
    own = replace(over, searching=False, needs=[], methods=[], left=[])
    try:
        value = integrate(expr, own, depth)
    except Divergent:
        return None
    if own.left:
        return None
    over.needs.extend(own.needs)
    over.methods.extend(own.methods)
    return value


def _may_rewrite(piece: Piece) -> bool:
    return piece.depth < MAX_DEPTH and not piece.is_opaque


def _may_change(piece: Piece) -> bool:
    """Leaving polynomial factors aside, no continuous family's kernel has more than two parts."""
    variable, powers = piece.variable, piece.kernel.powers
    held = [base for base in powers if variable in free(base)]
    hard = [
        b
        for b in held
        if not (powers[b].is_Integer and powers[b] > 0 and polynomial(b, variable, piece.facts))
    ]
    has_exponent = variable in free(simplify(piece.kernel.exponent)) or len(held) < len(powers)
    is_simple = piece.over.discrete or len(hard) + has_exponent <= 2
    return _may_rewrite(piece) and is_simple and size(piece.kernel.formula) <= MAX_CHANGED


def _in_range(piece: Piece, body: Expr) -> Expr:
    return nodes.Cases(piece.range, body)


def _by_expanding(piece: Piece) -> Expr | None:
    """Multiply out the sums among the factors, and short products of polynomials."""
    variable, kernel = piece.variable, piece.kernel
    front = {}
    for base, power in kernel.powers.items():
        if power.is_Integer and 0 < power <= MAX_POWER and base.is_Add:
            front[base] = base**power
        elif isinstance(base, Product) and power == 1 and polynomial(base.body, variable, piece.facts):
            written = members(base.body, base.plate, SHORT_SUM)
            front |= {} if written is None else {base: Mul(*written)}
    if not front:
        return None
    whole = Mul(*front.values())
    coefficients = polynomial(whole, variable, piece.facts)
    parts = (
        [c * variable**n for n, c in enumerate(coefficients)]
        if coefficients
        else Add.make_args(expand(whole))
    )
    if not 1 < len(parts) <= MAX_EXPANDED:
        return None
    rest = (kernel / Term(powers={base: kernel.powers[base] for base in front})).formula
    values = []
    for part in parts:
        if (
            value := _attempt(
                _in_range(piece, part * rest),
                replace(piece.over, attempts=iter(range(MAX_ATTEMPTS))),
                piece.depth,
            )
        ) is None:
            return None
        values.append(value)
    return Add(*values)


def _by_substitution(piece: Piece) -> Expr | None:
    for body, over in changed(piece) if _may_change(piece) else ():
        if (value := _attempt(body, over, piece.depth + 1)) is not None:
            piece.over.methods.insert(0, "change of variable")
            return value
    return None


def _by_swapping(piece: Piece) -> Expr | None:
    for body, other in doubled(piece) if _may_rewrite(piece) else ():
        outer = replace(piece.over, variable=other, discrete=False, like=())
        inner = _attempt(body, replace(piece.over, random=piece.over.random | {other}), piece.depth + 1)
        if inner is not None and (value := _attempt(inner, outer, piece.depth + 1)) is not None:
            piece.over.methods.insert(0, "change the order of integration")
            return value
    return None


def _by_series(piece: Piece) -> Expr | None:
    """The sum is finite, so it may stay."""
    for body, plate in as_series(piece) if _may_rewrite(piece) else ():
        inside = replace(
            piece.over, facts=piece.over.facts.inside(plate), random=piece.over.random | {plate.variable}
        )
        if (value := _attempt(body, inside, piece.depth + 1)) is not None:
            piece.over.methods.insert(0, "with a whole parameter, the special function is a finite sum")
            return plate_sum(value, plate, inside.facts)
    return None


def _by_ends(piece: Piece) -> Expr | None:
    """An end that is the greater or lesser of several values is each of them in turn."""
    if not contains(span := Tuple(piece.low, piece.high), (nodes.Max, nodes.Min)) or piece.over.discrete:
        return None
    parts = []
    for conditions, (low, high) in regions(span, piece.over.facts) if _may_rewrite(piece) else ():
        body = nodes.Cases(between(low, piece.variable, high, nodes.Less), piece.kernel.formula)
        inside = replace(piece.over.given(*conditions), attempts=iter(range(MAX_ATTEMPTS)))
        if (value := _attempt(body, inside, piece.depth + 1)) is not None:
            parts.append(guarded(conjunction(*conditions), value))
        elif piece.over.facts.allows(piece.over.opened(conditions)):
            return None
    return Add(*parts) if parts else None


def _by_halves(piece: Piece) -> Expr | None:
    """Each side of 0 by itself, where powers of the variable can be substituted for."""
    variable = piece.variable
    if piece.over.discrete or piece.facts.side(variable) == 1 or not _may_change(piece):
        return None
    if not any(polynomial(p, variable, piece.facts) for p in (piece.kernel.exponent, *piece.kernel.powers)):
        return None
    whole = _in_range(piece, piece.kernel.formula)
    both = whole + substitute(whole, {variable: -variable})
    return _attempt(nodes.Cases(nodes.Less(S.Zero, variable), both), piece.over, piece.depth)


RULES: tuple[Callable[[Piece], Expr | None], ...] = (
    _if_short,
    by_normaliser,
    _if_divergent,
    by_antiderivative,
    by_moments,
    by_cdf,
    by_residues,
    _written_out,
    _by_expanding,
    by_tilting,
    _by_swapping,
    _by_series,
    _by_substitution,
    _by_halves,
    _by_ends,
    by_search,
)
"""The first that gives a value is taken. If none does, the integral stays."""
