"""Proof that an expression is zero, by bringing it to a form in which equal things are spelled alike."""

from collections.abc import Iterator
from itertools import islice

from sympy import Add, Expr, Mul, S, erf, erfc, floor, log

from bayes_sym.algebra import nodes
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Det, Gamma, Inverse, Plate, Sum, Trace, columns, rows, shape
from bayes_sym.algebra.rational import expand, factors, order, product, separate, vanishes
from bayes_sym.algebra.regions import regions
from bayes_sym.algebra.sums import entry, is_vector, members, plate_sum, unit
from bayes_sym.algebra.terms import Term, canonical, logarithm, single, terms, total
from bayes_sym.algebra.traversal import contains, free, rewrite, substitute, unfold, walk
from bayes_sym.algebra.woodbury import Leads, choices, reduced, reduced_trace, updates
from bayes_sym.algebra.words import Word, determinant, letters, mirror, rotations, spell, trace, words
from bayes_sym.syntax.source import BayesSymError

MAX_REGIONS = 200
MAX_SHIFT = 50
MAX_VARIANTS = 12


def is_zero(expr: Expr, facts: Facts) -> bool:
    """True only if a scalar or matrix is zero wherever it is defined and the facts hold."""
    if expr == 0:
        return True
    try:
        expr = unfold(expr)
        if expr.is_commutative and contains(expr, nodes.Product):
            expr = total(terms(expr, facts))
        pieces = list(islice(regions(expr, facts), MAX_REGIONS))
        return len(pieces) < MAX_REGIONS and all(_is_zero(piece, facts.with_(*c)) for c, piece in pieces)
    except ZeroDivisionError, BayesSymError:
        return False


def _is_zero(expr: Expr, facts: Facts) -> bool:
    if expr.is_commutative and vanishes(expr):
        return True
    for variant in islice(_variants(_Speller(facts, {}).inside(expr)), MAX_VARIANTS):
        if any(_Speller(facts, leads).is_zero(variant) for leads in choices(variant)):
            return True
    return False


def _variants(expr: Expr) -> Iterator[Expr]:
    """The expression, then what Woodbury's identity and the determinant lemma make of it."""
    queue = [expr]
    for current in queue:
        yield current
        sums = {p.args[0] for p in walk(current) if isinstance(p, (Inverse, Det)) and p.args[0].is_Add}
        for matrix in sorted(sums, key=order):
            queue += [_Speller(Facts(), {}).inside(substitute(current, update)) for update in updates(matrix)]


class _Power(nodes.Defined):
    """`exp` of a canonical exponent: an atom, so that nothing merges it with its neighbours."""

    @property
    def definition(self) -> Expr:
        return Term(exponent=self.args[0]).formula


class _Speller:
    def __init__(self, facts: Facts, leads: Leads) -> None:
        self.facts, self.leads = facts, leads

    def is_zero(self, expr: Expr) -> bool:
        if not expr.is_commutative:
            found = reduced(words(expr), self.leads)
            if all(self.is_zero(number) for number in found.values()):
                return True
            if not (is_vector(expr) and contains(expr, (nodes.Vector, nodes.Explicit))):
                return False
            plate = unit(S.One, rows(expr)).plate
            place = members(plate.variable, plate) or [plate.variable]
            return all(is_zero(entry(spell(found, shape(expr)), i), self.facts.inside(plate)) for i in place)
        for _ in range(3):
            number, powers = factors(self.inside(expr))
            numerator = product(
                number, {base: power for base, power in powers.items() if power > 0 and base.is_Add}
            )
            if number == 0:
                return True
            previous, expr = expr, Add(*map(self.monomial, Add.make_args(expand(numerator))))
            if vanishes(expr):
                return True
            if expr == previous:
                break
        return False

    def monomial(self, expr: Expr) -> Expr:
        """A rational function times one atom, which holds all the fractional and symbolic powers."""
        term = single(expr, self.facts)
        rational, exponent = [term.number], [term.exponent]
        for base, power in term.powers.items():
            power = expand(self.inside(power))
            whole = (
                floor(power.as_coeff_Add(rational=True)[0]) if not isinstance(base, nodes.Product) else S.Zero
            )
            rational.append(base**whole)
            if power != whole:
                exponent.append((power - whole) * Term(powers={base: S.One}).log)
        logged = expand(self.inside(Add(*exponent)))
        return Mul(*rational, _Power(logged) if logged != 0 else 1)

    def inside(self, expr: Expr) -> Expr:
        """With the arguments of functions, and all sums and matrices, spelled canonically."""
        return rewrite(canonical(expr, self.facts), self._part)

    def _part(self, expr: Expr) -> Expr:
        match expr:
            case Sum() if expr.is_commutative:
                return self._sum(expr.body, expr.plate)
            case Trace():
                return reduced_trace(expr.args[0], self.leads)
            case Inverse() | Det() if found := words(expr.args[0]):
                scale = found[min(found, key=lambda word: order(Mul(*word)))]
                monic = spell({w: expand(number / scale) for w, number in found.items()}, shape(expr.args[0]))
                if isinstance(expr, Det):
                    return scale ** rows(monic) * determinant(monic)
                return spell(words(Inverse(monic)), expr.shape) / scale if expr.shape else 1 / scale
            case Gamma():
                return _lowest_gamma(expand(expr.args[0]))
            case erfc():
                return 1 - self._part(erf(expr.args[0]))
            case erf():
                return erf(expand(expr.args[0]))
            case nodes.GammaQ():
                return 1 - nodes.GammaP(*map(expand, expr.args))
            case nodes.GammaP() | nodes.BetaI() | nodes.Digamma():
                return expr.func(*map(expand, expr.args))
            case nodes.Max() | nodes.Min():
                return expr.func(*sorted(map(expand, expr.args), key=order))
            case log():
                return logarithm(expr.args[0], self.facts)
        return expr

    def _sum(self, body: Expr, plate: Plate) -> Expr:
        """Monomial by monomial, over a range that ends at a bare symbol."""
        if (written := members(body, plate)) is not None:
            return Add(*written)
        shift, end = plate.high.as_coeff_Add(rational=True)
        if shift and end != 0 and shift.is_Integer and abs(shift) <= MAX_SHIFT:
            extra = [
                substitute(body, {plate.variable: end + i})
                for i in range(min(shift, 0) + 1, max(shift, 0) + 1)
            ]
            return self._sum(body, plate._replace(high=end)) + (1 if shift > 0 else -1) * Add(*extra)
        if plate.low.is_Integer and 1 < plate.low <= MAX_SHIFT:
            skipped = [substitute(body, {plate.variable: S(i)}) for i in range(1, plate.low)]
            return self._sum(body, plate._replace(low=S.One)) - Add(*skipped)
        return Add(*(self._summand(part, plate) for part in Add.make_args(expand(body))))

    def _summand(self, part: Expr, plate: Plate) -> Expr:
        """Constant matrices leave a sum of one trace, or of a product of two inner products."""
        index = plate.variable
        constant, varying = separate(part, {index})
        powers = [factor.as_base_exp() for factor in Mul.make_args(varying)]
        traces = [b for b, n in powers if isinstance(b, Trace) and n in (1, 2) for _ in range(n)]
        spelled = [letters(one.args[0]) for one in traces]
        if len(spelled) == 2 and all(rows(word[0]) == 1 for word in spelled):
            turns = [t for second in (spelled[1], mirror(spelled[1])) for t in rotations(spelled[0] + second)]
        elif len(spelled) == 1:
            turns = rotations(spelled[0])
        else:
            return plate_sum(part, plate, self.facts)

        def span(word: Word) -> int:
            return max(place for place, letter in enumerate(word) if index in free(letter)) + 1

        def rank(word: Word) -> tuple[object, ...]:
            return span(word), rows(word[0]) == 1, order(Mul(*word[: span(word)]))

        word = min(turns, key=rank)
        inner, rest = word[: span(word)], word[span(word) :]
        if any(columns(letter) == 1 for letter in inner[1:-1]) or (rows(inner[0]) == 1 == columns(inner[-1])):
            return plate_sum(part, plate, self.facts)
        summed = plate_sum(Mul(varying / Mul(*traces), *inner), plate, self.facts)
        return constant * trace(Mul(summed, *rest))


def _lowest_gamma(argument: Expr) -> Expr:
    """By the recurrence, down to an argument whose constant lies in (0, 1]."""
    shift = -floor(-argument.as_coeff_Add(rational=True)[0]) - 1
    if abs(shift) > MAX_SHIFT:
        return Gamma(argument)
    core = argument - shift
    return Gamma(core) * Mul(*(core + i for i in range(shift))) / Mul(*(core + i for i in range(shift, 0)))
